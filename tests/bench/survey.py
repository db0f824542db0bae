# SPDX-License-Identifier: MIT
"""Ranks drawn models by their cycles over their limit, to find the shapes that run badly.

A model's limit is the larger of two times: its MACs over the multipliers, and its inputs, outputs
and weights over the bus.
"""

import json
import math
from pathlib import Path
from statistics import geometric_mean, quantiles

import numpy as np
from harness import Bench, BenchError, Table, input_options, measure
from kinds import KINDS
from layers import Network

# Multipliers, and bytes of DRAM in a cycle.
BOARDS = {"fpga-256": (256, 8), "kv260": (2048, 24)}
# These keep the simulation short, and a job's fixed time small beside its limit.
MACS = range(500_000, 200_000_000)
LARGEST_TENSOR = 8 << 20
GOAL = 3


def draw_model(seed: int, index: int, folder: Path) -> int:
    """Writes a model and its input. Returns the bytes that have to cross the bus."""
    random = np.random.default_rng([seed, index])
    while True:
        net = Network(random)
        output = KINDS[index % len(KINDS)](net)
        if net.macs in MACS and net.largest <= LARGEST_TENSOR:
            break
    (folder / "case0").mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(net.model.finish(output))
    np.save(folder / "case0/input_0.npy", net.inputs[0])
    return net.inputs[0].size + net.weight_bytes + math.prod(output.shape)


def rate(bench: Bench, folder: Path, moved_bytes: int, board: str) -> tuple[float, int, int, int]:
    """Gives the ratio, the cycles, the limit and the jobs. The CPU supplies the right outputs."""
    case = folder / "case0"
    run: list[str | Path] = [bench.npu, "run", folder / "model.tflite", *input_options(case)]
    macs = json.loads(measure([*run, "-d", "cpu", "-o", case, "--json"]).stdout)["macs"]
    report = bench.infer(folder, board).report
    if report["cpu_ops"]:
        raise BenchError(f"{', '.join(report['cpu_ops'])} ran on the CPU")
    multipliers, bus_bytes = BOARDS[board]
    # A resize need not read all of its input.
    limit = max(macs // multipliers, min(moved_bytes, report["dram_bytes"]) // bus_bytes)
    return report["cycles"] / limit, report["cycles"], limit, report["jobs"]


def print_ranking(bench: Bench, board: str) -> None:
    """The models stay in the build folder, so that the worst can be profiled."""
    kept = bench.build / "drawn"
    title = f"{bench.draws} drawn models on {board}, with seed {bench.seed}, kept in {kept}"
    table = Table(title, "model", "cycles/limit", "cycles", "limit", "jobs")
    names = [f"{KINDS[index % len(KINDS)].__name__}_{index}" for index in range(bench.draws)]
    rows = {}
    for name in bench.chosen(names):
        folder = kept / name
        try:
            moved_bytes = draw_model(bench.seed, names.index(name), folder)
            rows[name] = rate(bench, folder, moved_bytes, board)
        except BenchError as error:
            table.fail(name, error)
    for name in sorted(rows, key=rows.__getitem__, reverse=True):
        table.row(name, *rows[name])
    ratios = [row[0] for row in rows.values()]
    if len(ratios) > 1:
        table.row("geometric mean", geometric_mean(ratios))
        table.row("nine in ten are within", quantiles(ratios, n=10, method="inclusive")[-1])
        print(f"{sum(ratio <= GOAL for ratio in ratios)} of {len(ratios)} are within {GOAL}x.")
