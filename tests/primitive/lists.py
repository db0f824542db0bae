#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Runs benchdnn lists at --mb=1 in every direction: f32 on cpu, and 8-bit on any other device."""

import argparse
import math
import re
import subprocess
import sys
from pathlib import Path

FLOAT_RUNS = [(direction, "f32") for direction in ("FWD_B", "BWD_D", "BWD_WB")]
ENGINE_RUNS = [("FWD_B", "u8s8u8s32"), ("BWD_D", "s32s8u8s32"), ("BWD_WB", "u8s32s8s32")]
MORE_FLOAT_RUNS = [(direction, "f32") for direction in ("FWD_D", "FWD_I", "BWD_W", "BWD_DW")]
MORE_ENGINE_RUNS = [
    ("FWD_D", "u8s8s32s32"),
    ("FWD_I", "u8s8u8s32"),
    ("BWD_W", "u8s32s8s32"),
    ("BWD_DW", "s32s32s8s32"),
]


def outputs(sizes: dict[str, int], axis: str) -> int:
    span = (sizes["k" + axis] - 1) * (sizes.get("d" + axis, 0) + 1) + 1
    padded = sizes["i" + axis] + 2 * sizes.get("p" + axis, 0)
    return sizes.get("o" + axis) or (padded - span) // sizes.get("s" + axis, 1) + 1


def macs(sizes: dict[str, int]) -> int:
    axes = [axis for axis in "dhw" if "i" + axis in sizes]
    copies = [] if "w" in axes else [axes[-1]] * (2 if axes == ["d"] else 1)
    positions = math.prod(outputs(sizes, axis) * sizes["k" + axis] for axis in axes + copies)
    return sizes["ic"] * sizes["oc"] // sizes.get("g", 1) * positions


def shrink(descriptor: str, limit: float) -> str:
    """Halves the outputs of each axis down to 3 or 4, and then the channels."""
    text, _, name = descriptor.partition("n")
    sizes = {key: int(value) for key, value in re.findall(r"([a-z]+)(-?\d+)", text)}
    if macs(sizes) <= limit:
        return descriptor
    while macs(sizes) > limit:
        axis = max((a for a in "dhw" if "i" + a in sizes), key=lambda a: outputs(sizes, a))
        cut = outputs(sizes, axis) // 2
        channels = max("ic", "oc", key=sizes.__getitem__)
        groups = sizes.get("g", 1)
        if outputs(sizes, axis) > 4:
            sizes["o" + axis] = outputs(sizes, axis) - cut
            sizes["i" + axis] -= cut * sizes.get("s" + axis, 1)
        elif sizes[channels] >= 2 * groups:
            sizes[channels] = sizes[channels] // groups // 2 * groups
        else:
            break
    return "".join(f"{key}{value}" for key, value in sizes.items()) + "n" + name


def run_list(path: Path, arguments: argparse.Namespace) -> bool:
    whole = re.findall(r"^[a-z]\S*?n.*", path.read_text(), re.M)[:: arguments.every]
    problems = [shrink(descriptor, arguments.max_macs) for descriptor in whole]
    on_cpu = arguments.device == "cpu"
    runs = FLOAT_RUNS if on_cpu else ENGINE_RUNS
    if not arguments.main_directions:
        runs = runs + (MORE_FLOAT_RUNS if on_cpu else MORE_ENGINE_RUNS)
    command = [arguments.npu, "conv", "-d", arguments.device, "--mb=1"]
    command += [] if on_cpu else ["--alg=engine"]
    for direction, types in runs:
        command += [f"--dir={direction}", f"--cfg={types}", *problems]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    shrunk = sum(a != b for a, b in zip(whole, problems, strict=True))
    summary = "\n".join(line for line in done.stdout.splitlines() if ":PASSED" not in line)
    print(f"{path.name}: {len(problems)} problems, {shrunk} shrunk: {summary}", flush=True)
    return done.returncode == 0 and summary == f"{len(problems) * len(runs)} passed, 0 failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npu", help="the tool")
    parser.add_argument("lists", type=Path, help="a folder of .txt files with a descriptor a line")
    parser.add_argument("-d", "--device", default="sim")
    parser.add_argument("--max-macs", type=float, default=math.inf, help="shrink larger problems")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem of a list")
    parser.add_argument("--main-directions", action="store_true", help="FWD_B, BWD_D and BWD_WB")
    arguments = parser.parse_args()
    results = [run_list(path, arguments) for path in sorted(arguments.lists.glob("*.txt"))]
    sys.exit(0 if results and all(results) else "a list failed, or there is none")


if __name__ == "__main__":
    main()
