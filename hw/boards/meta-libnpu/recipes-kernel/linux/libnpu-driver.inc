# SPDX-License-Identifier: MIT
# Builds the driver into a kernel whose recipe takes configuration fragments. It has to be in the
# kernel's tree, for only a Kconfig entry can select the DRM helpers that it needs.
FILESEXTRAPATHS:prepend := "${LIBNPU_TOP}/kernel:"
SRC_URI:append = " file://npu.cfg"

add_libnpu_driver() {
	"${LIBNPU_TOP}/kernel/add-to-tree" "${S}"
}
do_patch[postfuncs] += "add_libnpu_driver"
do_patch[file-checksums] += "${@' '.join(d.getVar('LIBNPU_TOP') + '/' + name + ':True' \
    for name in ('Kbuild', 'kernel', 'uapi/npu_accel.h', 'hw/spec/npu_regs.h'))}"
