#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: test_same_as_sim.py BUILD MODEL.tflite...

The driver in the guest must give the same bytes as the sim device, in nearly the same cycles.
A model's inputs are case0/input_K.npy beside it, or else the tool's own seeded ones.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

build = Path(sys.argv[1]).resolve()


def run(prefix, device, model, inputs, folder):
    command = [*prefix, build / "lib/cli/npu", "run", model, "-d", device, "-o", folder, "--json"]
    command += [f"--input={path}" for path in inputs]
    report = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
    return json.loads(report.stdout)["cycles"], [p.read_bytes() for p in sorted(folder.iterdir())]


for model in map(Path, sys.argv[2:]):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = sorted(model.parent.glob("case0/input_*.npy"))
        sim_cycles, sim_bytes = run([], "sim", model, inputs, folder / "sim")
        guest = [build / "sim/npu-guest", "--"]
        cycles, outputs = run(guest, "/dev/accel/accel0", model, inputs, folder / "guest")
    print(f"{model}: {sim_cycles} cycles on sim, {cycles} in the guest", flush=True)
    assert outputs and outputs == sim_bytes
    assert sim_cycles and abs(cycles - sim_cycles) <= sim_cycles / 20
