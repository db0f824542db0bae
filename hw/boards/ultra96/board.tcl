# SPDX-License-Identifier: MIT
source $here/zynqmp.tcl
# The vendor is avnet.com in older board files, and Avnet-tria in newer ones.
set board_part *avnet*:ultra96v2:part0:*
set engine ultra96

proc add_board_parts {} {}
