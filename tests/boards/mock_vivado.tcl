# SPDX-License-Identifier: MIT
# Usage: tclsh mock_vivado.tcl SCRIPT BOARD FOLDER
# Runs the script with each of Vivado's commands printed and not done. That exercises our Tcl, and
# proves nothing about Vivado. BOARD_PARTS, CLOCK_HZ and SLACK in the environment are its answers.

proc unknown {args} {
	puts [join $args]
	return [lindex $args end]
}

proc get_board_parts {args} {
	return $::env(BOARD_PARTS)
}

proc get_bd_pins {name} {
	return $name
}
foreach kind {bd_intf_pins bd_cells bd_addr_spaces} {
	interp alias {} get_$kind {} get_bd_pins
}

proc get_bd_addr_segs {pattern} {
	if {[string match npu/* $pattern]} {
		return $pattern
	}
	return [list [string map {* HP0_DDR_LOW} $pattern] [string map {* HP0_QSPI} $pattern]]
}

proc get_property {name object} {
	return [dict get [list PART_NAME part PROGRESS 100% SLACK $::env(SLACK) \
		CONFIG.FREQ_HZ $::env(CLOCK_HZ)] $name]
}

proc wait_on_run {run} {
	file mkdir $::folder/project/npu.runs/$run
	close [open $::folder/project/npu.runs/$run/system_wrapper.bit w]
}

rename exec real_exec
proc exec {args} {
	if {"bootgen" ni $args} {
		return [real_exec {*}$args]
	}
	set output [expr {"-o" in $args ? [lindex $args end] : "$::name.bit.bin"}]
	file copy -force $::name.bit $output
}

set argv [lassign $argv script]
source $script
