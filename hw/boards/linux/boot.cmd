# SPDX-License-Identifier: MIT
# U-Boot's script. The tree describes the engine, and reading an empty FPGA hangs the processor,
# so Linux starts only once the bitstream is in. The root is the card's second partition.
setenv npu_card ${devtype} ${devnum}:${distro_bootpart}
if load ${npu_card} 0x10000000 npu-fpga.bin && fpga load 0 0x10000000 ${filesize}; then
	@PORT_WIDTHS@
	part uuid ${devtype} ${devnum}:2 npu_root
	setenv bootargs root=PARTUUID=${npu_root} rw rootwait clk_ignore_unused
	load ${npu_card} 0x10000000 npu-linux.itb && bootm 0x10000000
fi
echo libnpu: npu-fpga.bin or npu-linux.itb could not be loaded
