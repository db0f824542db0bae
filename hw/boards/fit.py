#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Holds Yosys's figures for a board's engine against the board's FPGA. Fails if they do not fit."""

import argparse
import json
import sys
from pathlib import Path
from typing import NamedTuple

RESOURCES = ("luts", "ffs", "dsps", "bram36", "urams")
# Set aside for the SmartConnects and the reset block, which Yosys does not see.
INTERCONNECT = (6000, 9000, 0, 0, 0)


class Board(NamedTuple):
    part: str
    capacity: tuple[int, ...]


BOARDS = {
    "kv260": Board("XCK26", (117120, 234240, 1248, 144, 64)),
    "ultra96": Board("XCZU3EG", (70560, 141120, 360, 216, 0)),
    "pynq-z2": Board("XC7Z020", (53200, 106400, 220, 140, 0)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board", choices=BOARDS)
    parser.add_argument(
        "--reports",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "build/synth",
        help="the folder of synthesis reports",
    )
    arguments = parser.parse_args()
    board = BOARDS[arguments.board]
    path = arguments.reports / f"{arguments.board}.json"
    if not path.exists():
        sys.exit(f"{path} is missing: run make synth BOARD={arguments.board}")
    report = json.loads(path.read_text())

    short = []
    print(f"{'':8}{'engine':>8}{'others':>8}{board.part:>9}")
    for name, others, capacity in zip(RESOURCES, INTERCONNECT, board.capacity, strict=True):
        print(f"{name:8}{report[name]:8g}{others:8}{capacity:9}")
        if report[name] + others > capacity:
            short.append(name)
    if short:
        sys.exit(f"the {board.part} has too few {', '.join(short)}")


if __name__ == "__main__":
    main()
