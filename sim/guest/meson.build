# SPDX-License-Identifier: MIT
guest_data = get_option('datadir') / 'npu'

install_data('build-kernel', 'build-module', 'find-source', 'init', install_mode: 'rwxr-xr-x',
  install_dir: guest_data / 'guest')
install_data('amx.patch', 'debug.config', 'plain.config', 'smp.config', 'smp.patch',
  install_dir: guest_data / 'guest')
install_data('../../Kbuild', install_dir: guest_data / 'module')
install_subdir('../../kernel', exclude_files: '.clang-format', install_dir: guest_data / 'module')
install_data('../../uapi/npu_accel.h', install_dir: guest_data / 'module/uapi')
install_data('../../hw/spec/npu_regs.h', install_dir: guest_data / 'module/hw/spec')

# Relative to bin/, so that the installed tree can move.
configure_file(input: 'npu-guest.in', output: 'npu-guest',
  configuration: {
    'SIM_DIR': '..' / sim_install_dir,
    'SCRIPT_DIR': '..' / guest_data / 'guest',
    'MODULE_DIR': '..' / guest_data / 'module',
  },
  install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
