# SPDX-License-Identifier: MIT
require recipes-kernel/linux/libnpu-driver.inc
