# SPDX-License-Identifier: MIT
"""Fixes the multipliers and block RAMs of fpga-64 on an ECP5-85.

nextpnr moves them to their rows only after it has placed the logic, which may then be half a chip
away. With them fixed, the logic gathers round them.

Each row is 13 blocks of four sites. The array lies at the top, with two columns in each half of the
chip, the weight ring between the two, and the output lanes in the middle. The activation memory
lies at the bottom, with the same bytes of all banks in one block.
"""

import re
import sys
from collections import Counter
from typing import Any

ENGINE = "fpga-64"
BLOCK_X = [4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114]
ARRAY_ROWS = 10, 34
RING_ROW = 22
ACTIVATION_ROWS = 70, 82
# For each two bytes of a word. Those that are 8 and 4 bytes apart share the most wires.
PAIR_BLOCKS = 2, 6, 4, 8, 3, 7, 5, 9
LANE_BLOCK = 4  # the first of two, after those of the four quads

# A cell's name, or for a multiplier that of the register behind it.
QUAD = r"u_array\.g_column\[(\d)\]\.g_quad\[(\d)\].*\.g_single\."
OUTPUT_LANE = r"u_columns\.g_column\[(\d)\]\.u_(?:rescale|vector)\."
RING = r"u_weights\.g_lane\[(\d+)\]\.u_ram\.memory\.0\.(\d)"
BANK = r"u_activations\.g_bank\[(\d)\]\.u_ram\.memory\.0\.(\d)"


def mirrored(block: int, half: int) -> int:
    return 11 - block if half else block


def places_for(name: str, is_ram: bool) -> list[tuple[int, int]]:
    """Returns the rows and blocks that suit a cell, or none if the placer is to choose."""
    if found := re.search(QUAD, name):
        column, quad = map(int, found.groups())
        return [(ARRAY_ROWS[column % 2], mirrored(quad, column // 2))]
    if found := re.search(OUTPUT_LANE, name):
        column = int(found[1])
        row = RING_ROW if is_ram else ARRAY_ROWS[column % 2]
        return [(row, mirrored(LANE_BLOCK + i, column // 2)) for i in (1, 0)]
    if found := re.search(RING, name):
        lane, half = map(int, found.groups())
        return [(RING_ROW, mirrored(lane % 4, half))]
    if found := re.search(BANK, name):
        bank, pair = map(int, found.groups())
        return [(ACTIVATION_ROWS[bank % 2], PAIR_BLOCKS[pair])]
    return []


def site(row: int, block: int, index: int, is_ram: bool) -> str:
    if is_ram:
        return f"X{BLOCK_X[block] + 2 * index}/Y{row}/EBR{index}"
    offset = (0, 1, 4, 5)[index]
    return f"X{BLOCK_X[block] + offset}/Y{row}/MULT18_{offset}"


def check_names(names: list[str], patterns: list[str]) -> None:
    for pattern in patterns:
        if not any(re.search(pattern, name) for name in names):
            sys.exit(f"The floorplan does not fit the RTL: no cell is named like {pattern}")


def fix_cells(module: dict[str, Any]) -> None:
    """Gives the cells of a module in Yosys's JSON the attribute that fixes them for nextpnr."""
    cells = module["cells"]
    register_of = {
        cell["connections"]["DI"][0]: name
        for name, cell in cells.items()
        if cell["type"] == "TRELLIS_FF"
    }
    used: Counter[tuple[int, int]] = Counter()
    names = []
    for name, cell in cells.items():
        is_ram = cell["type"] == "DP16KD"
        if cell["type"] == "MULT18X18D":
            outputs = (bits[0] for port, bits in cell["connections"].items() if port[0] == "P")
            name = " ".join(register_of.get(bit, "") for bit in outputs)
        elif not is_ram:
            continue
        if free := [place for place in places_for(name, is_ram) if used[place] < 4]:
            cell["attributes"]["BEL"] = site(*free[0], used[free[0]], is_ram)
            used[free[0]] += 1
            names.append(name)
    check_names(names, [QUAD, OUTPUT_LANE, RING, BANK])
