# SPDX-License-Identifier: MIT
"""Hands a run's outputs to the library's readers of boxes and masks."""

from collections.abc import Mapping, Sequence
from ctypes import byref, c_float
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _structs as c
from ._graph import Graph
from ._library import Array, adopt_array, call, describe, encode, lib
from ._picture import Box
from ._results import Outputs

Labels: TypeAlias = Sequence[str] | Mapping[int, str]


class Head:
    def __init__(
        self, graph: Graph, outputs: Outputs, name: str | None, anchors: ArrayLike = ()
    ) -> None:
        if not isinstance(outputs, Outputs) or outputs._graph is not graph:
            raise TypeError("this takes the outputs that a run of the same model returned")
        # The frame is that of the first picture, or else of the first array of a picture's shape.
        frames = sorted(outputs._frames, key=lambda each: (not each[1], not each[0].input_width))
        self.frame = frames[0][0] if frames else c.npu_frame()
        self.values = [
            np.ascontiguousarray(array, port.dtype)
            for array, port in zip(outputs, graph.outputs, strict=True)
        ]
        self.arrays = (c.npu_array * len(outputs))(*map(describe, self.values, graph.output_infos))
        sizes = np.asarray(anchors, np.float32).reshape(-1, 2)
        numbers = (c_float * sizes.size).from_buffer_copy(sizes.tobytes())
        self.options = c.npu_head_options(encode(name), numbers, len(sizes))
        self.head = c.npu_head()
        found = byref(self.frame), byref(self.options), byref(self.head)
        call(lib.npu_head_find, graph.handle, self.arrays, *found)

    def boxes(
        self, labels: Labels | None, threshold: float | None, overlap: float | None
    ) -> list[Box]:
        head = self.head
        if isinstance(labels, str) or (
            isinstance(labels, Sequence) and len(labels) != head.classes
        ):
            raise ValueError(f"labels takes a list with a name for each of {head.classes} classes")
        names = labels if isinstance(labels, Mapping) else dict(enumerate(labels or ()))
        head.threshold = head.threshold if threshold is None else threshold
        head.overlap = head.overlap if overlap is None else overlap
        found = (c.npu_found_box * c.NPU_MAX_DETECTIONS)()
        count = call(lib.npu_head_read_boxes, byref(head), self.arrays, byref(self.frame), found)
        return [
            Box(
                box.left, box.top, box.right, box.bottom, box.score, box.index, names.get(box.index)
            )
            for box in found[:count]
        ]

    def mask(self) -> Array:
        mask = c.npu_array()
        call(lib.npu_head_read_mask, byref(self.head), self.arrays, byref(self.frame), byref(mask))
        return adopt_array(mask)
