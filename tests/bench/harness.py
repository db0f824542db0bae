# SPDX-License-Identifier: MIT
"""Runs and measures commands for the benchmarks, and prints their tables."""

import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "libnpu"

Command = Sequence[str | Path]


class BenchError(Exception):
    """A command failed or gave wrong bytes, so that there is no figure to report."""


@dataclass
class Usage:
    stdout: str
    messages: list[str]
    cpu_seconds: float
    peak_mib: float


@dataclass
class Inference:
    report: dict[str, Any]  # what "npu run --json" printed
    cpu_seconds: float

    @property
    def cycles(self) -> int:
        return self.report["cycles"]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Command) -> Usage:
    # A child of this process would inherit its peak memory, so GNU time stands in between.
    before = children_cpu_seconds()
    done = subprocess.run(["time", "-qf", "%M", *command], capture_output=True, text=True)
    *messages, peak_kib = done.stderr.splitlines()
    if done.returncode:
        raise BenchError(messages[-1] if messages else f"exit status {done.returncode}")
    return Usage(done.stdout, messages, children_cpu_seconds() - before, int(peak_kib) / 1024)


def numbered_files(folder: Path, stem: str) -> list[Path]:
    count = len(list(folder.glob(f"{stem}_*.npy")))
    return [folder / f"{stem}_{index}.npy" for index in range(count)]


def input_options(case: Path) -> list[str]:
    return [word for path in numbered_files(case, "input") for word in ("-i", str(path))]


@dataclass
class Bench:
    build: Path
    corpus: Path
    boards: list[str]
    models: list[str] | None
    cases: list[str]
    seed: int
    draws: int
    drawn_boards: list[str]
    inferences: dict[tuple[Path, str], Inference] = field(default_factory=dict)

    @property
    def npu(self) -> Path:
        return self.build / "lib/cli/npu"

    def chosen(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if not self.models or name in self.models]

    def infer(self, folder: Path, board: str, case: str = "case0") -> Inference:
        """Runs a model once for each board and case, and checks every output byte."""
        key = folder / case, board
        if key in self.inferences:
            return self.inferences[key]

        with tempfile.TemporaryDirectory() as outputs:
            command = [
                str(self.npu),
                "run",
                f"{folder}/model.tflite",
                *input_options(folder / case),
            ]
            usage = measure([*command, "-d", f"sim:{board}", "-o", outputs, "--json"])
            references = numbered_files(folder / case, "output")
            if len(references) != len(numbered_files(Path(outputs), "output")):
                raise BenchError(f"{case} does not have a reference for each output")
            for expected in references:
                if not np.array_equal(np.load(expected), np.load(Path(outputs, expected.name))):
                    raise BenchError(f"{case}/{expected.name} differs from the reference")
        self.inferences[key] = Inference(json.loads(usage.stdout), usage.cpu_seconds)
        return self.inferences[key]


class Table:
    """Prints each row as soon as it is measured."""

    failures = 0

    def __init__(self, title: str, *columns: str) -> None:
        self.widths = [max(len(column), 10) + 2 for column in columns[1:]]
        print(f"\n{title}")
        self.row(*columns)

    def row(self, name: str, *cells: str | float | None) -> None:
        text = "".join(map(str.rjust, map(format_cell, cells), self.widths))
        print(f"{name:<26}{text}".rstrip(), flush=True)

    def fail(self, name: str, error: BenchError) -> None:
        Table.failures += 1
        self.row(f"{name:<26}  FAILED: {error}")


def format_cell(cell: str | float | None) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, float):
        return f"{cell:,.2f}"
    return cell if isinstance(cell, str) else f"{cell:,}"
