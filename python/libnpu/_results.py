# SPDX-License-Identifier: MIT
"""What a model gives back: outputs, figures and reports."""

import ctypes
import html
import json
from ctypes import c_void_p
from dataclasses import dataclass, fields
from typing import Any

from . import _structs as c
from ._graph import Graph
from ._library import Array, FilePath, call, create, encode, free, lib, write_file


@dataclass(frozen=True)
class Stats:
    """The figures of one run."""

    cycles: int
    """The engine's cycle counter, summed over the jobs."""
    macs: int
    """The model's dense multiply-accumulates."""
    engine_macs: int
    """Those of them that are placed on the engine."""
    dram_bytes: int
    run_ns: int
    """How long the run took by the host's clock."""
    jobs: int
    cpu_operations: int


def stats_of(raw: c.npu_stats) -> Stats:
    return Stats(*(getattr(raw, field.name) for field in fields(Stats)))


@dataclass(frozen=True)
class Accuracy:
    """How well one output of a quantised model follows the float model's."""

    name: str
    samples: int
    """The number of samples that were compared."""
    cosine: float
    """The mean of the samples' cosines to the float output."""
    error: float
    """The RMS difference over the spread of the float values, as a mean over the samples."""
    worst_error: float
    why_ruined: str | None
    """None if the output is good."""


class Outputs(list[Array]):
    """The list of arrays that a run returns. It takes an output's name as an index too."""

    __slots__ = ("_frames", "_graph", "_stats")
    _frames: list[tuple[c.npu_frame, bool]]
    _graph: Graph
    _stats: c.npu_stats

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            key = call(lib.npu_model_find_output, self._graph.handle, encode(key))
        return list.__getitem__(self, key)

    def __reduce__(self) -> Any:
        return list, (list(self),)

    @property
    def stats(self) -> Stats:
        """The figures of the run that made these outputs."""
        return stats_of(self._stats)


class Report:
    def _report(self, form: int) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._report(c.NPU_REPORT_TABLE).rstrip()

    def to_dict(self) -> dict[str, Any]:
        """Returns the object that the tool prints with ``--json``."""
        return json.loads(self._report(c.NPU_REPORT_JSON))


def report(function: Any, *arguments: Any) -> str:
    written = create(function, free, *arguments)
    return ctypes.string_at(written).decode()


class Explanation(Report):
    """Says where each operation runs, and why. Printing it shows the table of ``npu explain``."""

    def __init__(self, handle: c_void_p) -> None:
        self._handle = handle

    def _report(self, form: int) -> str:
        return report(lib.npu_explanation_report, self._handle, form)


class Profile(Report):
    """Says where one run's cycles went. Printing it shows the table of ``npu profile``.

    A notebook shows it as a page with a timeline, a roofline plot and a table of the layers.
    """

    def __init__(self, handle: c_void_p, title: str) -> None:
        self._handle, self._title = handle, title

    def _report(self, form: int) -> str:
        return report(lib.npu_profile_report, self._handle, form, encode(self._title))

    def _repr_html_(self) -> str:
        page = html.escape(self._report(c.NPU_REPORT_PAGE))
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def save_html(self, path: FilePath) -> None:
        """Writes the page, which needs no other file."""
        write_file(path, self._report(c.NPU_REPORT_PAGE).encode())

    def save_trace(self, path: FilePath) -> None:
        """Writes a trace that Perfetto opens."""
        write_file(path, self._report(c.NPU_REPORT_TRACE).encode())
