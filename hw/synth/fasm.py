# SPDX-License-Identifier: MIT
"""Turns the features that nextpnr lists into a 7-series FPGA's frames, by Project X-Ray's database.

A feature belongs to a tile, and stands for some bits. The database gives those as FRAME_BIT,
counted from the tile's own first frame and word, with a "!" before each that must be 0.
"""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

FRAME_WORDS = 101
LINE = re.compile(r"([\w.]+)(?:\[(?:\d+:)?(\d+)\])?(?: *= *(?:\d*'([bhd]))?([\da-fA-F_]+))?")
BASES = {"b": 2, "h": 16, "d": 10, None: 10}

Feature = tuple[str, int]  # a name, and an index within it
Bit = tuple[int, int]  # a frame's address, and a bit of that frame


def features(lines: Iterable[str]) -> Iterator[Feature]:
    """Yields the features that are 1."""
    for line in filter(None, (line.partition("#")[0].strip() for line in lines)):
        if not (match := LINE.fullmatch(line)):
            raise ValueError(f"this is no feature: {line}")
        name, low, base, digits = match.groups()
        value = int(digits or "1", BASES[base])
        yield from ((name, int(low or 0) + i) for i in range(value.bit_length()) if value >> i & 1)


@functools.cache
def tile_features(family: Path, kind: str) -> dict[Feature, tuple[str, list[str]]]:
    """Gives each feature's bus and bits. A connection that is always there has no bits."""
    found = {}
    for bus, name in (
        ("", f"ppips_{kind.lower()}.db"),
        ("CLB_IO_CLK", f"segbits_{kind.lower()}.db"),
        ("BLOCK_RAM", f"segbits_{kind.lower()}.block_ram.db"),
    ):
        path = family / name
        for line in path.read_text().splitlines() if path.exists() else []:
            tag, *bits = line.split()
            (feature,) = features([tag.partition(".")[2]])
            found[feature] = bus, bits if bus else []
    return found


def assemble(lines: Iterable[str], family: Path, fabric: str) -> set[Bit]:
    """Returns the bits that are 1. An unknown feature, or two that disagree, are errors."""
    tiles = json.loads((family / fabric / "tilegrid.json").read_text())
    values: dict[Bit, bool] = {}
    for name, index in features(lines):
        tile_name, _, feature = name.partition(".")
        tile = tiles[tile_name]
        if not (known := tile_features(family, tile["type"]).get((feature, index))):
            raise ValueError(f"the database lacks {name}[{index}]")
        bus, bits = known
        for text in bits:
            place, value = tile["bits"][bus], not text.startswith("!")
            frame, bit = map(int, text.lstrip("!").split("_"))
            position = int(place["baseaddr"], 16) + frame, 32 * place["offset"] + bit
            if values.setdefault(position, value) != value:
                raise ValueError(f"{name} disagrees with an earlier feature")
    return {position for position, value in values.items() if value}


def frames_text(bits: set[Bit]) -> str:
    """Writes the bits as xc7frames2bit reads them. It fills the other frames with zeros."""
    frames = {address: [0] * FRAME_WORDS for address in sorted({address for address, _ in bits})}
    for address, bit in bits:
        frames[address][bit // 32] |= 1 << bit % 32
    return "".join(
        f"0x{address:08X} {','.join(f'0x{word:08X}' for word in words)}\n"
        for address, words in frames.items()
    )
