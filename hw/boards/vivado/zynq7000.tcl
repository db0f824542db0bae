# SPDX-License-Identifier: MIT
# The Zynq-7000 side of the block design. Linux runs in the secure state here, and the DDR
# controller may refuse accesses that are not secure.

array set ps {
	clock ps/FCLK_CLK0
	master_clock ps/M_AXI_GP0_ACLK
	reset ps/FCLK_RESET0_N
	interrupt interrupts/In1
	master ps/M_AXI_GP0
	m_axi {ps/S_AXI_HP0 ps/S_AXI_HP0_ACLK ps/S_AXI_HP0}
	secure 1
	bif_attributes {}
}

proc add_processor {megahertz ports} {
	apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
		-config {make_external "FIXED_IO, DDR" apply_board_preset 1} \
		[add_ip processing_system7 ps]
	configure ps [list \
		PCW_USE_M_AXI_GP0 1 PCW_USE_S_AXI_HP0 1 PCW_S_AXI_HP0_DATA_WIDTH 64 \
		PCW_USE_FABRIC_INTERRUPT 1 PCW_IRQ_F2P_INTR 1 PCW_IRQ_F2P_MODE DIRECT \
		PCW_EN_CLK0_PORT 1 PCW_FPGA0_PERIPHERAL_FREQMHZ $megahertz]
	# The engine takes the second line, and the first stays low.
	add_ip xlconcat interrupts {NUM_PORTS 2}
	add_ip xlconstant low {CONST_VAL 0}
	connect low/dout interrupts/In0
	connect interrupts/dout ps/IRQ_F2P
}

# The kernel wants the words byte-swapped. bootgen names its output after the bitstream.
proc convert_bitstream {bif output} {
	exec -ignorestderr bootgen -image $bif -arch zynq -w -process_bitstream bin
}
