# SPDX-License-Identifier: MIT
"""Fixes the DSPs and block RAMs of fpga-64 on an XC7Z020, for the reason of floorplan_ecp5.py.

The chip's full-height columns have 30 rows, each with one RAM or two DSPs. The two DSP columns at
the right hold the array, with each lane of the weight ring beside the DSPs that it feeds, and the
output lanes below. The activation memory lies at the left, with the same bytes of all banks
together.
"""

import re
from collections import Counter, defaultdict
from typing import Any

from floorplan_ecp5 import BANK, OUTPUT_LANE, check_names

ENGINE = "fpga-64"
DSP_X = 147, 158
RING_X = 138, 167
ACTIVATION_X = 59, 93
ROWS_PER_GROUP = 5  # for a quad, or for an output lane
FIRST_LANE_ROW = 20
FIRST_ACTIVATION_ROW = 7
BANKS = 8

# A RAM's name, or for a DSP that of the register behind it.
QUAD = r"u_array\.g_column\[(\d)\]\.g_quad\[(\d)\]\.g_set\[0\]\.g_half\[(\d)\]"
RING = r"u_weights\.g_lane\[(\d+)\]\.u_ram\.memory"

# nextpnr runs this before it places. Its packer would take any cell with a BEL for an I/O buffer.
PRE_PLACE = """
for name, cell in ctx.cells:
    for key, value in cell.attrs:
        if key == "SITE":
            ctx.bindBel(value, cell, STRENGTH_USER)
"""


def place_for(name: str, is_ram: bool) -> tuple[int, int] | None:
    """Returns the column and the first row for a cell, or None if the placer is to choose."""
    if found := re.search(QUAD, name):
        column, quad, half = map(int, found.groups())
        return DSP_X[half], ROWS_PER_GROUP * quad + column
    if found := re.search(OUTPUT_LANE, name):
        pair, side = divmod(int(found[1]), 2)
        return (RING_X if is_ram else DSP_X)[side], FIRST_LANE_ROW + ROWS_PER_GROUP * pair
    if found := re.search(RING, name):
        half, lane = divmod(int(found[1]), 8)
        return RING_X[half], ROWS_PER_GROUP * (lane % 4) + 1
    if found := re.search(BANK, name):
        side, group = divmod(int(found[2]), 2)
        return ACTIVATION_X[side], FIRST_ACTIVATION_ROW + BANKS * group
    return None


def site(x: int, first_row: int, index: int, is_ram: bool) -> str:
    row = first_row + (index if is_ram else index // 2)
    block = "RAMB36_X0Y0.RAMB36E1" if is_ram else f"DSP48_X0Y{index % 2}.DSP48E1"
    return f"X{x}Y{5 + 5 * row + row // 5}/{block}"


def cascade_order(dsp: dict[str, Any]) -> tuple[bool, bool]:
    ports = dsp["connections"]
    return not ports.get("PCOUT"), not isinstance(ports["PCIN"][0], int)


def fix_cells(module: dict[str, Any]) -> None:
    """Gives the cells of a module in Yosys's JSON the attribute that PRE_PLACE reads."""
    names_of = defaultdict(list)
    for name, net in module["netnames"].items():
        names_of[net["bits"][0]].append(name)
    cells = module["cells"]
    blocks = {name: cell for name, cell in cells.items() if cell["type"] == "RAMB36E1"}
    dsps = [cell for cell in cells.values() if cell["type"] == "DSP48E1"]
    # A cascade runs from a row's first DSP to its second, so those two choose first.
    for cell in sorted(dsps, key=cascade_order):
        blocks[" ".join(names_of[cell["connections"]["P"][0]])] = cell

    used: Counter[tuple[int, int]] = Counter()
    for name, cell in blocks.items():
        is_ram = cell["type"] == "RAMB36E1"
        if place := place_for(name, is_ram):
            cell["attributes"]["SITE"] = site(*place, used[place], is_ram)
            used[place] += 1
    check_names(list(blocks), [QUAD, OUTPUT_LANE, RING, BANK])
