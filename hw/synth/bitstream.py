#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Builds the PYNQ-Z2's bitstream and overlay with Yosys, nextpnr and Project X-Ray."""

import argparse
import hashlib
import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import fasm
import floorplan_xc7z020
import timing
from synth import ROOT, run_yosys

BOARD = "pynq-z2"
ENGINES = ("fpga-64", "pynq-z2")  # both fit the chip, but nextpnr routes only the first
FABRIC, PART = "xc7z020", "xc7z020clg400-1"
TOP = "npu_zynq7000"
PLL_HZ = 1_000_000_000  # the board's I/O PLL, which Linux divides
LEAST_MHZ = 50
# The delays are those of an open database, and nextpnr's for LUTs and flip-flops are round figures.
# So the clock's period is to be this many times the longest path.
MARGIN = 1.2


def run(*command: str | Path, folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True)


def find(tools: Path, pattern: str) -> Path:
    return next((tools / "usr/share").rglob(pattern))


def synthesise(engine: str, work: Path) -> None:
    sources = ROOT / "hw/boards/zynq7000"
    commands = [
        f"read_verilog -sv {sources / TOP}.sv",
        f"synth_xilinx -family xc7 -top {TOP} -flatten -noiopad -noclkbuf -nosrl",
        f"write_json {work}/netlist.json",
    ]
    run_yosys(sources / f"{TOP}_glue.sv", engine, commands, work / "yosys")
    if engine == floorplan_xc7z020.ENGINE:
        netlist = json.loads((work / "netlist.json").read_text())
        floorplan_xc7z020.fix_cells(netlist["modules"][TOP])
        (work / "netlist.json").write_text(json.dumps(netlist))


def route(tools: Path, work: Path) -> None:
    """A netlist that has been routed already is not routed again."""
    options = (
        f"--device {PART} --json netlist.json -o xdc=empty.xdc -o fasm=routed.fasm --placer static "
        f"--freq {LEAST_MHZ} --timing-allow-fail --threads 1 --report routed.json --sdf routed.sdf "
        "--write cells.json --pre-place pre_place.py -q -l nextpnr.log"
    )
    key = hashlib.sha256((work / "netlist.json").read_bytes() + options.encode()).hexdigest()
    stamp = work / "routed.key"
    if not stamp.exists() or stamp.read_text() != key:
        stamp.unlink(missing_ok=True)
        (work / "empty.xdc").write_text("")
        (work / "pre_place.py").write_text(floorplan_xc7z020.PRE_PLACE)
        database = find(tools, f"chipdb-{FABRIC}.bin")
        run("nextpnr-himbaechel-xilinx", "--chipdb", database, *options.split(), folder=work)
        stamp.write_text(key)


def measure(tools: Path, work: Path) -> dict[str, Any]:
    netlist = json.loads((work / "netlist.json").read_text())
    blocks = timing.hard_blocks(netlist, TOP, find(tools, PART).parent / "timings")
    cells = list(timing.read_sdf((work / "routed.sdf").read_text()))
    (placed,) = json.loads((work / "cells.json").read_text())["modules"].values()
    timing.drop_idle_pins(cells, placed["cells"])
    period_ns, end = timing.longest_path(cells, blocks)
    routed = json.loads((work / "routed.json").read_text())
    nextpnr_mhz = min(clock["achieved"] for clock in routed["fmax"].values())
    return {
        "fmax_mhz": round(min(1000 / period_ns, nextpnr_mhz), 1),
        "nextpnr_fmax_mhz": round(nextpnr_mhz, 1),
        "longest_path_end": "/".join(end),
        "used": {name: use["used"] for name, use in routed["utilization"].items() if use["used"]},
    }


def write_bitstream(tools: Path, work: Path, name: str) -> None:
    part = find(tools, PART)
    lines = (work / "routed.fasm").read_text() + (part / "required_features.fasm").read_text()
    bits = fasm.assemble(lines.splitlines(), part.parent, FABRIC)
    (work / "routed.frames").write_text(fasm.frames_text(bits))
    options = f"--part_name {PART} --frm_file routed.frames --output_file {name}.bit"
    run("xc7frames2bit", "--part_file", part / "part.yaml", *options.split(), folder=work)

    options = f"-y -z -o read.bits {name}.bit"
    run("bitread", "--part_file", part / "part.yaml", *options.split(), folder=work)
    found = re.findall(r"bit_(\w+)_(\d+)_(\d+)", (work / "read.bits").read_text())
    if {(int(frame, 16), 32 * int(word) + int(bit)) for frame, word, bit in found} != bits:
        sys.exit(f"{work}/{name}.bit does not read back as the bits that were assembled")

    (work / "image.bif").write_text(f"all: {{ {name}.bit }}\n")
    options = "-image image.bif -arch zynq -w -process_bitstream bin"
    run("bootgen", *options.split(), folder=work)


def safe_hertz(routed_mhz: float) -> int:
    """The highest rate within the margin that the PLL divides to. Linux rounds such a rate up."""
    divisor = math.ceil(PLL_HZ * MARGIN / (routed_mhz * 1e6))
    return math.ceil(PLL_HZ / divisor)


def write_overlay(hertz: int, path: Path) -> None:
    board = ROOT / "hw/boards" / BOARD
    rates = f"&npu {{ assigned-clock-rates = <{hertz}>; libnpu,max-clock-hz = <{hertz}>; }};"
    source = (board / "overlay.dtso").read_text() + rates
    subprocess.run(["dtc", "-q", "-@", "-i", board, "-o", path], input=source.encode(), check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board", choices=[BOARD])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tools", type=Path, help="where nextpnr and Project X-Ray are unpacked")
    parser.add_argument("--engine", choices=ENGINES, default=ENGINES[0])
    arguments = parser.parse_args()
    name = f"npu-{BOARD}"
    folder, tools = arguments.folder.resolve(), arguments.tools.resolve()
    work, for_board = folder / "open-tools", folder / name
    work.mkdir(parents=True, exist_ok=True)

    print(f"Building the engine {arguments.engine}; the logs are in {work}", flush=True)
    synthesise(arguments.engine, work)
    route(tools, work)
    report = measure(tools, work)
    if report["fmax_mhz"] < LEAST_MHZ:
        sys.exit(f"the design routes at only {report['fmax_mhz']} MHz, and needs {LEAST_MHZ}")
    write_bitstream(tools, work, name)
    hertz = safe_hertz(report["fmax_mhz"])
    write_overlay(hertz, work / f"{name}.dtbo")

    # The files lie where the Vivado script leaves its own.
    for_board.mkdir(exist_ok=True)
    for suffix, target in (".bit", folder), (".bit.bin", for_board), (".dtbo", for_board):
        shutil.copy(work / f"{name}{suffix}", target)
    report = {"engine": arguments.engine, "clock_mhz": round(hertz / 1e6, 1), **report}
    (folder / "route.json").write_text(json.dumps(report, indent=2) + "\n")
    print(f"The design allows {report['fmax_mhz']} MHz, and the overlay sets {report['clock_mhz']}")
    print(f"The files for the board are in {for_board}")


if __name__ == "__main__":
    main()
