#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Runs every model under some folders, and compares its outputs with those stored beside it.

A model is NAME/model.tflite, with NAME/case*/input_K.npy and output_K.npy.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from tool import NPU

FLOAT_TOLERANCE = 1e-4
# TFLite quantises these models' activations as it runs, which libnpu need not.
DYNAMIC_RANGE_TOLERANCE = 2e-2


def numbered(case: Path, stem: str) -> list[Path]:
    return [case / f"{stem}_{k}.npy" for k in range(len(list(case.glob(f"{stem}_*.npy"))))]


def difference(got: Any, want: Any, tolerance: float) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
    allowed = tolerance * np.ptp(want) if want.dtype.kind == "f" else 0
    errors = np.abs(got.astype(np.float64) - want)
    if (errors <= allowed).all():
        return None
    return f"differs in {np.count_nonzero(~(errors <= allowed))} values, by up to {errors.max():g}"


def check(model: Path, case: Path, device: str) -> tuple[bool, str]:
    tolerance = DYNAMIC_RANGE_TOLERANCE if "dynrange" in case.parent.name else FLOAT_TOLERANCE
    outputs = numbered(case, "output")
    if not outputs:
        return False, "it has no output to compare with"
    inputs = [f"--input={path}" for path in numbered(case, "input")]
    with tempfile.TemporaryDirectory() as folder:
        command = [str(NPU), "run", str(model), *inputs, "-d", device, "-o", folder, "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return False, done.stderr.strip() or f"status {done.returncode}"
        for want in outputs:
            problem = difference(np.load(Path(folder, want.name)), np.load(want), tolerance)
            if problem:
                return False, f"{want.name} {problem}"
    report = json.loads(done.stdout)
    share = 100 * report["npu_macs"] / max(report["macs"], 1)
    return True, f"{report['cycles']} cycles, {report['jobs']} jobs, {share:.1f} % on the engine"


def worst_cycles(model: Path, device: str) -> int:
    command = [str(NPU), "explain", str(model), "-d", device, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return 0 if done.returncode else int(json.loads(done.stdout)["worst_cycles"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-d", "--device", default="sim")
    parser.add_argument("--cases", default="case*", help="a pattern for the cases to run")
    parser.add_argument("--max-cycles", type=int, help="skip models whose worst case is longer")
    parser.add_argument("--stored", action="store_true", help="run what 'npu compile' stores")
    arguments = parser.parse_args()

    results = []
    with tempfile.NamedTemporaryFile() as stored:
        for model in sorted(
            m for folder in arguments.folders for m in folder.rglob("model.tflite")
        ):
            cases = sorted(model.parent.glob(arguments.cases))
            limit = arguments.max_cycles
            if not cases or (limit and worst_cycles(model, arguments.device) > limit):
                continue
            if arguments.stored:
                command = [str(NPU), "compile", str(model), "-o", stored.name]
                subprocess.run([*command, "-d", arguments.device], check=True, capture_output=True)
            for case in cases:
                path = Path(stored.name) if arguments.stored else model
                passed, text = check(path, case, arguments.device)
                print("pass" if passed else "FAIL", model.parent.name, case.name, text, flush=True)
                results.append(passed)
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
