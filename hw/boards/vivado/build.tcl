# SPDX-License-Identifier: MIT
# Usage: vivado -mode batch -source hw/boards/vivado/build.tcl -tclargs BOARD FOLDER
# Builds a board's block design and bitstream in FOLDER. The files for the board go to
# FOLDER/npu-BOARD, and only if the design meets timing.

if {[llength $argv] != 2} {
	error "usage: -tclargs kv260|ultra96|pynq-z2 FOLDER"
}
set here [file dirname [file normalize [info script]]]
set board [lindex $argv 0]
set board_folder [file join [file dirname $here] $board]
set folder [file normalize [lindex $argv 1]]
set name npu-$board

proc add_ip {type name {properties {}}} {
	set cell [create_bd_cell -type ip -vlnv xilinx.com:ip:$type $name]
	configure $name $properties
	return $cell
}

proc configure {name properties} {
	set settings {}
	foreach {key value} $properties {
		lappend settings CONFIG.$key $value
	}
	if {[llength $settings]} {
		set_property -dict $settings [get_bd_cells $name]
	}
}

proc connect {from args} {
	foreach to $args {
		connect_bd_net [get_bd_pins $from] [get_bd_pins $to]
	}
}

proc connect_bus {from to} {
	connect_bd_intf_net [get_bd_intf_pins $from] [get_bd_intf_pins $to]
}

# A board sets `board_part` and `engine`, and defines `add_board_parts`. Its family fills the `ps`
# array with the names of the processor's pins, and defines `add_processor` and `convert_bitstream`.
# For each of the engine's masters, `ps` has a slave port, its clock and its address segments.
if {![file exists $board_folder/board.tcl]} {
	error "$board is no board: choose kv260, ultra96 or pynq-z2"
}
source $board_folder/board.tcl

# The overlay states the clock's rate, the registers' address and the bitstream's name.
file mkdir $folder
file delete -force $folder/$name
set overlay $folder/$name.dtbo
exec -ignorestderr dtc -@ -o $overlay $board_folder/overlay.dtso
set overlay_text [exec dtc -q -I dtb -O dts $overlay]
regexp {npu@([0-9a-f]+)} $overlay_text -> registers
regexp {firmware-name = "([^"]+)"} $overlay_text -> firmware
set node /fragment@1/__overlay__/npu@$registers
set hertz [exec fdtget -t u $overlay $node assigned-clock-rates]
set max_hertz [exec fdtget -t u $overlay $node libnpu,max-clock-hz]

set found [lsearch -all -inline -nocase [get_board_parts -quiet -latest_file_version] $board_part]
if {![llength $found]} {
	error "Vivado lacks the board files for $board_part"
}
set found [lindex $found end]
create_project -force npu $folder/project -part [get_property PART_NAME $found]
set_property board_part $found [current_project]
set hw [file dirname [file dirname $here]]
source $hw/spec/npu_engines.tcl
set ports [dict get $engines $engine ports]

# The block design reads a module's ports from its file alone, so the macro goes into a copy.
set wrapper [open $folder/npu_vivado.v w]
if {$ports == 2} {
	puts $wrapper "`define NPU_TWO_PORTS"
}
set original [open $here/npu_vivado.v]
fcopy $original $wrapper
close $original
close $wrapper
add_files -norecurse [concat [glob -directory $hw spec/*.sv rtl/*.sv] [list $folder/npu_vivado.v]]
update_compile_order -fileset sources_1

create_bd_design system
add_processor [expr {$hertz / 1e6}] $ports
create_bd_cell -type module -reference npu_vivado npu
configure npu [list ENGINE $engine BUS_BYTES [dict get $engines $engine bus_bytes] SECURE $ps(secure)]
add_ip proc_sys_reset reset
add_ip smartconnect control {NUM_SI 1 NUM_MI 1}

connect $ps(clock) $ps(master_clock) reset/slowest_sync_clk control/aclk npu/aclk
connect $ps(reset) reset/ext_reset_in
connect reset/interconnect_aresetn control/aresetn
connect reset/peripheral_aresetn npu/aresetn
connect npu/irq $ps(interrupt)
connect_bus $ps(master) control/S00_AXI
connect_bus control/M00_AXI npu/s_axil
set masters [lrange {m_axi m_axi1} 0 $ports-1]
foreach master $masters {
	lassign $ps($master) slave slave_clock
	add_ip smartconnect ${master}_link {NUM_SI 1 NUM_MI 1}
	connect $ps(clock) $slave_clock ${master}_link/aclk
	connect reset/interconnect_aresetn ${master}_link/aresetn
	connect_bus npu/$master ${master}_link/S00_AXI
	connect_bus ${master}_link/M00_AXI $slave
}
add_board_parts

assign_bd_address -target_address_space [get_bd_addr_spaces ps/Data] \
	-offset 0x$registers -range 4K [get_bd_addr_segs npu/s_axil/*]
# The engine has no business with flash, PCIe or on-chip memory.
foreach master $masters {
	foreach segment [get_bd_addr_segs [lindex $ps($master) 2]/*] {
		set is_dram [string match *_DDR_* $segment]
		set action [expr {$is_dram ? "assign_bd_address" : "exclude_bd_addr_seg"}]
		$action -target_address_space [get_bd_addr_spaces npu/$master] $segment
	}
}
validate_bd_design
save_bd_design

# Timing is checked at the rate that the dividers give, and Linux must end up at no higher one.
set divided [get_property CONFIG.FREQ_HZ [get_bd_pins $ps(clock)]]
if {abs($divided - $hertz) > $hertz / 1000} {
	error "the PLL cannot give $hertz Hz: put $divided in $board_folder/overlay.dtso"
}

# One run for the whole design, in which the engine's modules see their packages.
set design [get_files system.bd]
set_property synth_checkpoint_mode None $design
generate_target all $design
add_files -norecurse [list [make_wrapper -top -files $design]]
set_property top system_wrapper [current_fileset]
launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
if {[get_property PROGRESS [get_runs impl_1]] ne "100%"} {
	error "the build failed: see the logs in $folder/project/npu.runs"
}

open_run impl_1
report_utilization -hierarchical -file $folder/utilization.txt
report_timing_summary -file $folder/timing.txt
set setup [get_property SLACK [get_timing_paths -setup]]
set hold [get_property SLACK [get_timing_paths -hold]]
set allowed [expr {1e9 / (1e9 / $divided - $setup)}]
puts [format "The longest path allows %.0f MHz" [expr {$allowed / 1e6}]]
if {$setup < 0 || $hold < 0 || $allowed < $max_hertz} {
	error "the design misses timing (setup $setup ns, hold $hold ns): lower the overlay's two rates"
}

cd $folder
file copy -force project/npu.runs/impl_1/system_wrapper.bit $name.bit
set bif [open $name.bif w]
puts $bif "all: { $ps(bif_attributes) $name.bit }"
close $bif
convert_bitstream $name.bif $firmware
file mkdir $name
file copy $firmware $overlay {*}[glob -nocomplain -directory $board_folder shell.json] $name
puts "The files for the board are in $folder/$name"
