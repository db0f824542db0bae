#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Writes a board's engine as one Verilog-2001 module, for tools that read no SystemVerilog."""

import argparse
from pathlib import Path

from synth import BOARDS, RTL, engine_of, run_yosys

# With fewer passes, each RAM is written bit by bit. Without -nordff, its reads gain logic for
# collisions. The attributes stay, since ram_style is one of them.
PASSES = "opt; memory -nomap -nordff; opt_reduce; wreduce; bwmuxmap; opt_clean -purge"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("board", choices=BOARDS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    engine = engine_of(arguments.board)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    stem = arguments.folder.resolve() / f"npu-{arguments.board}"
    draft = Path(f"{stem}.part")
    commands = [PASSES, "setattr -unset src", "setattr -mod -unset src", f"write_verilog {draft}"]
    run_yosys(RTL / "npu_top.sv", engine, commands, stem)
    header = f"// SPDX-License-Identifier: MIT\n// The libnpu engine {engine}, from make verilog.\n"
    Path(f"{stem}.v").write_text(header + draft.read_text())
    draft.unlink()
    print(f"{stem}.v holds the module npu_top")


if __name__ == "__main__":
    main()
