# SPDX-License-Identifier: MIT
"""Finds a routed 7-series design's longest path, with the DSPs and the processor in it.

nextpnr knows the delay of every wire, but nothing of those two blocks, so it leaves out each path
that touches one. Project X-Ray has their delays. Both sets are SDF files, and together they form
one graph of pins. The clock enters it at its buffer, so that its skew counts too.
"""

import functools
import graphlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Pin = tuple[str, str]  # a cell and its port
Arc = tuple[str, str, float]  # two ports, and nanoseconds

DELAYS = r"((?: ?\([-\d.:e+]+\))+)"


@dataclass
class Cell:
    kind: str
    name: str
    paths: list[Arc] = field(default_factory=list)
    setups: list[Arc] = field(default_factory=list)  # from an input to its clock
    wires: list[Arc] = field(default_factory=list)


def read_sdf(text: str) -> Iterator[Cell]:
    """Gives each delay at its slowest."""
    unit = 0.001 if "(TIMESCALE 1ps)" in text else 1

    def arcs(pattern: str, body: str) -> list[Arc]:
        return [
            (first, second, unit * max(map(float, re.findall(r"[-\d.e+]+", delays))))
            for first, second, delays in re.findall(pattern, body)
        ]

    for body in text.replace("\\", "").split("(CELL\n")[1:]:
        ((kind, name),) = re.findall(r'\(CELLTYPE "(.*)"\)\s*\(INSTANCE (.*)\)', body)
        yield Cell(
            kind,
            name,
            arcs(rf"\(IOPATH (\S+) (\S+) {DELAYS}", body),
            arcs(r"\(SETUP(?:HOLD \(posedge)? (\w+)\)? \(posedge (\w+)\) (\(\S+?\))", body),
            arcs(rf"\(INTERCONNECT (\S+) (\S+) {DELAYS}", body),
        )


def block_delays(kind: str, parameters: dict[str, str], variants: list[Cell]) -> Cell:
    """A variant is named after the settings that it holds for, as in DSP48E1_AREG_1_MREG_0."""
    settings = [
        f"_{name}_{int(value, 2) if re.fullmatch('[01]+', value) else value}"
        for name, value in parameters.items()
    ]
    pattern = re.compile(f"{kind}({'|'.join(map(re.escape, settings))})*")
    chosen = [variant for variant in variants if pattern.fullmatch(variant.kind)]
    if not chosen:
        raise ValueError(f"the database has no delays for this {kind}")
    paths = [arc for variant in chosen for arc in variant.paths]
    return Cell(kind, "", paths, [arc for variant in chosen for arc in variant.setups])


def hard_blocks(netlist: dict[str, Any], top: str, database: Path) -> dict[str, Cell]:
    """Returns the delays of each DSP and of the processor, by its name in Yosys's netlist."""
    blocks = {}
    for kind, file in ("DSP48E1", "DSP_R.sdf"), ("PS7", "PSS2.sdf"):
        variants = list(read_sdf((database / file).read_text()))
        defaults = netlist["modules"][kind].get("parameter_default_values", {})
        for name, cell in netlist["modules"][top]["cells"].items():
            if cell["type"] == kind:
                parameters = defaults | cell["parameters"]
                blocks[name.replace("\\", "")] = block_delays(kind, parameters, variants)
    return blocks


def drop_idle_pins(routed: list[Cell], placed: dict[str, Any]) -> None:
    """Two LUTs in one site share their pins, so nextpnr times each from the other's inputs too.

    Those are no paths, and some form loops. In nextpnr's JSON, a pin that is read has an origin.
    """
    attributes = {name.replace("\\", ""): cell["attributes"] for name, cell in placed.items()}
    for cell in routed:
        if cell.kind == "SLICE_LUTX":
            origins = attributes[cell.name]
            cell.paths = [
                arc for arc in cell.paths if origins.get(f"X_ORIG_PORT_{arc[0]}", "").strip()
            ]


def longest_path(routed: list[Cell], blocks: dict[str, Cell]) -> tuple[float, Pin]:
    """Returns the shortest period in nanoseconds, and the pin that needs it."""
    if lost := blocks.keys() - {cell.name for cell in routed}:
        raise ValueError(f"the routed design lacks {min(lost)}")
    ports = {
        name: {port for arc in block.paths + block.setups for port in arc[:2]}
        for name, block in blocks.items()
    }

    @functools.cache
    def pin_of(text: str) -> Pin:
        """The database has one delay for a whole bus, so a block's bus is one pin here."""
        name, _, port = text.rpartition("/")
        return name, port.rstrip("0123456789") if port not in ports.get(name, [port]) else port

    sources: defaultdict[Pin, list[tuple[Pin, float]]] = defaultdict(list)
    setups = []
    for cell in routed:
        known = blocks.get(cell.name, cell)
        for first, second, delay in known.paths:
            sources[cell.name, second].append(((cell.name, first), delay))
        for first, second, delay in cell.wires:
            sources[pin_of(second)].append((pin_of(first), delay))
        setups += [((cell.name, pin), (cell.name, clock), ns) for pin, clock, ns in known.setups]

    arrivals = {(cell.name, "O"): 0.0 for cell in routed if cell.kind.startswith("BUFG")}
    graph = {pin: [source for source, _ in arcs] for pin, arcs in sources.items()}
    for pin in graphlib.TopologicalSorter(graph).static_order():
        if times := [arrivals[source] + ns for source, ns in sources[pin] if source in arrivals]:
            arrivals[pin] = max(times)
    return max(
        (arrivals[pin] + setup - arrivals[clock], pin)
        for pin, clock, setup in setups
        if pin in arrivals and clock in arrivals
    )
