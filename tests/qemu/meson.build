# SPDX-License-Identifier: MIT
# For "make test-stock-kernels" and "make test-board-kernel".
shared_module('npu-qemu', 'device.c', name_prefix: '', dependencies: sim_core,
  gnu_symbol_visibility: 'hidden')
