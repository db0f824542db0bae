# SPDX-License-Identifier: MIT
# The Zynq UltraScale+ side of the block design. zynqmp.dtsi describes the same ports to Linux.

array set ps {
	clock ps/pl_clk0
	master_clock ps/maxihpm0_fpd_aclk
	reset ps/pl_resetn0
	interrupt ps/pl_ps_irq1
	master ps/M_AXI_HPM0_FPD
	m_axi {ps/S_AXI_HP0_FPD ps/saxihp0_fpd_aclk ps/SAXIGP2}
	m_axi1 {ps/S_AXI_HP1_FPD ps/saxihp1_fpd_aclk ps/SAXIGP3}
	secure 0
	bif_attributes {[destination_device = pl]}
}

proc add_processor {megahertz ports} {
	apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} \
		[add_ip zynq_ultra_ps_e ps]
	configure ps [list \
		PSU__USE__M_AXI_GP0 1 PSU__MAXIGP0__DATA_WIDTH 128 \
		PSU__USE__M_AXI_GP1 0 PSU__USE__M_AXI_GP2 0 \
		PSU__USE__S_AXI_GP2 1 PSU__SAXIGP2__DATA_WIDTH 128 \
		PSU__USE__IRQ0 0 PSU__USE__IRQ1 1 PSU__FPGA_PL0_ENABLE 1 \
		PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL \
		PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $megahertz]
	# HP0 and HP1 reach the DDR controller through different ports of its own.
	if {$ports == 2} {
		configure ps {PSU__USE__S_AXI_GP3 1 PSU__SAXIGP3__DATA_WIDTH 128}
	}
}

proc convert_bitstream {bif output} {
	exec -ignorestderr bootgen -image $bif -arch zynqmp -w -o $output
}
