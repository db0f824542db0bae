# SPDX-License-Identifier: MIT
"""What each way of using libnpu costs the host, on a tiny and a large model."""

import json
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import ROOT, Bench, BenchError, Command, Table, Usage, measure

Times = dict[str, float]

TINY = ROOT / "demo/fashion_int8.tflite"
# Its port is coherent. On the others the simulator plays the CPU's cache in the caller's thread.
DEVICE = "sim:soc-256"


def api_times(bench: Bench, model: Path, device: str, *options: str) -> Times:
    guest = [f"{bench.build}/sim/npu-guest", "--"] if device.startswith("/dev/") else []
    with tempfile.TemporaryDirectory() as folder:
        command = [f"{bench.build}/tests/bench/api-bench", str(model), device, f"{folder}/stored"]
        return json.loads(measure([*guest, *command, *options]).stdout)


def litert_run(bench: Bench, *arguments: str | Path) -> Usage:
    library = bench.build / "lib/delegate/libnpu_delegate.so"
    return measure([sys.executable, ROOT / "tests/bench/litert_run.py", library, *arguments])


def delegate_cycles(bench: Bench, folder: Path) -> int:
    usage = litert_run(bench, "sim:fpga-256", folder / "model.tflite", folder / "case0")
    return sum(map(int, re.findall(r"(\d+) cycles", "\n".join(usage.messages))))


def tool_times(bench: Bench, model: Path) -> Times:
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder, "stored")
        commands: dict[str, Command] = {
            "compile": ["compile", model, "-d", DEVICE, "-o", stored],
            "explain": ["explain", model, "-d", DEVICE],
            "disasm": ["disasm", model, "-d", DEVICE],
            "run on cpu": ["run", model, "-d", "cpu", "-o", folder],
            "run on sim": ["run", model, "-d", DEVICE, "-o", folder],
            "run a stored program": ["run", stored, "-d", DEVICE],
            "run --check": ["run", model, "-d", DEVICE, "--check"],
            "profile": ["profile", model, "-d", DEVICE, "--html", Path(folder, "page.html")],
        }
        return {
            name: 1000 * measure([bench.npu, *command]).cpu_seconds
            for name, command in commands.items()
        }


def quantize_times(bench: Bench, model: Path, shape: tuple[int, ...]) -> Times:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        for index in range(200):
            np.save(f"{folder}/{index}.npy", rng.random(shape, np.float32))
        command: Command = ["quantize", model, "--calibrate", folder, "-o", Path(folder, "result")]
        return {"quantize, 200 samples": 1000 * measure([bench.npu, *command]).cpu_seconds}


def print_table(title: str, times: Callable[[Path], Times], large: Path) -> None:
    table = Table(title, "step", "demo", large.parent.name)
    try:
        columns = times(TINY), times(large)
    except BenchError as error:
        table.fail("", error)
        return
    for step in columns[0]:
        table.row(step, *(round(column[step]) for column in columns))


def print_tables(bench: Bench, large: Path) -> None:
    def api(device: str) -> Callable[[Path], Times]:
        return lambda model: api_times(bench, model, device)

    def delegate(model: Path) -> Times:
        return json.loads(litert_run(bench, DEVICE, model).stdout)

    def quantize(model: Path) -> Times:
        if model == TINY:
            return quantize_times(bench, model.with_name("fashion_float.tflite"), (28, 28, 1))
        return quantize_times(bench, model.with_name("float.tflite"), (224, 224, 3))

    unit = "microseconds of the caller's CPU time"
    print_table(f"C API on {DEVICE}, in {unit}", api(DEVICE), large)
    print_table(f"C API on cpu, in {unit}", api("cpu"), large)
    print_table(
        "C API on the driver in the guest, in elapsed microseconds with the simulation",
        api("/dev/accel/accel0"),
        large,
    )
    print_table(f"LiteRT delegate on {DEVICE}, in {unit}", delegate, large)
    print_table(
        "The npu tool, in milliseconds of CPU time with the simulation",
        lambda model: tool_times(bench, model) | quantize(model),
        large,
    )


def print_engine_waits(bench: Bench) -> None:
    script = ROOT / "tests/bench/in_flight.py"
    usage = measure(["env", f"PYTHONPATH={bench.build}/python", sys.executable, script, TINY])
    title = "Microseconds that an engine waits in each run of the demo, from Python"
    table = Table(title, "input, engines x in flight", "wait")
    for name, wait in json.loads(usage.stdout).items():
        table.row(name, round(wait))
