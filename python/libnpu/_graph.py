# SPDX-License-Identifier: MIT
"""A model before it is compiled: its ports, and fitting the caller's values to its inputs."""

import errno
import os
from collections.abc import Mapping, Sequence
from ctypes import byref, c_float, c_size_t, c_void_p, pointer
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np

from . import _structs as c
from ._library import (
    TENSOR_TYPES,
    Array,
    Error,
    FilePath,
    adopt_array,
    call,
    create,
    describe,
    dtype_of,
    encode,
    failure,
    lib,
    read_file,
    shape_of,
    text,
)
from ._picture import Picture, is_pillow_image

Source: TypeAlias = FilePath | bytes | bytearray | memoryview
# An input's values, the shape to bind them with, where a picture lies on them, and if it was one.
Fitted: TypeAlias = tuple[Array, tuple[int, ...], c.npu_frame, bool]


class PictureOptions(TypedDict, total=False):
    """The keywords that say how a picture becomes an input, as the tool's options do."""

    pixels: str
    """``"0..1"``, ``"-1..1"``, ``"0..255"``, ``"0..65535"``, ``"imagenet"`` or ``"caffe"``."""
    mean: float | Sequence[float]
    """For any other range: a pixel from 0 to 255 becomes (pixel - mean) / std."""
    std: float | Sequence[float]
    channels: str
    """The model's order of colours: ``"rgb"`` or ``"bgr"``."""
    layout: str
    """``"nhwc"`` or ``"nchw"``, if the model does not show where its channels are."""
    fit: str
    """``"stretch"``, ``"crop"`` or ``"letterbox"``."""


@dataclass(frozen=True)
class Port:
    """One of a model's inputs or outputs."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[Any, ...]
    """The size of each dimension, or None where the model leaves it open."""
    scale: float
    """The real size of a step if the values are quantised, and otherwise 0."""
    zero_point: int

    def dequantize(self, array: Array) -> Array:
        """Returns the real values that an array of this port stands for."""
        return (array.astype(np.float32) - self.zero_point) * self.scale if self.scale else array


def port_of(info: c.npu_operand_info) -> Port:
    shape = tuple(size or None for size in shape_of(info))
    return Port(text(info.name), dtype_of(info), shape, info.scale, info.zero_point)


def per_channel(name: str, value: Any) -> Any:
    numbers = np.asarray(value, np.float32).ravel()
    if len(numbers) not in (1, 3, 4):
        raise ValueError(f"{name} takes one number, or one for each channel")
    return (c_float * 4)(*np.resize(numbers, 4))


def open_graph(source: Source, signature: str | None, options: Mapping[str, Any]) -> "Graph":
    said = c.npu_picture_options()
    for name, value in options.items():
        if name not in PictureOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if value is not None:
            setattr(
                said, name, per_channel(name, value) if name in ("mean", "std") else encode(value)
            )
    if isinstance(source, bytes | bytearray | memoryview):
        content, name = bytes(source), "model"
        load, file = lib.npu_model_load_memory_signature, [content, c_size_t(len(content))]
    else:
        name = os.path.basename(source)
        load, file = lib.npu_model_load_signature, [encode(source)]
    handle = create(load, lib.npu_model_destroy, *file, encode(signature))
    call(lib.npu_model_set_picture_options, handle, byref(said))
    return Graph(handle, name)


def recognise(value: Any) -> Any:
    """Makes a value a path, a file's content, a Picture, or an array that C can read."""
    if isinstance(value, str | os.PathLike | bytes | Picture):
        return value
    if is_pillow_image(value):
        return Picture(value)
    array = np.asarray(value)
    dtype = array.dtype.newbyteorder("=")
    if dtype == np.uint64 and not (array >> np.uint64(63)).any():
        dtype = np.dtype(np.int64)
    if dtype not in TENSOR_TYPES:
        raise TypeError(
            f"an input is an array of numbers or a picture, not {type(value).__name__} of {dtype}"
        )
    return np.require(array, dtype, ["C", "A"])


def offer(value: Any, index: int) -> c.npu_offer:
    """The value has been recognised, and must outlive the offer."""
    if isinstance(value, np.ndarray):
        return c.npu_offer(array=pointer(describe(value)), input=index)
    if isinstance(value, Picture):
        return c.npu_offer(picture=pointer(value._describe()), input=index)
    content = value if isinstance(value, bytes) else read_file(value)
    return c.npu_offer(file=content, bytes=len(content), input=index)


class Graph:
    def __init__(self, handle: c_void_p, name: str) -> None:
        self.handle, self.name = handle, name
        self.input_infos = self.describe(lib.npu_model_input_count, lib.npu_model_get_input)
        self.output_infos = self.describe(lib.npu_model_output_count, lib.npu_model_get_output)
        self.inputs = tuple(map(port_of, self.input_infos))
        self.outputs = tuple(map(port_of, self.output_infos))
        indexes = range(len(self.inputs))
        self.inputs_decide_shapes = any(
            lib.npu_model_input_decides_shapes(handle, k) for k in indexes
        )
        self.is_shuffled = any(lib.npu_model_input_position(handle, k, None) != k for k in indexes)
        self.has_variables = lib.npu_model_has_operation(handle, b"READ_VARIABLE")
        self.has_loops = lib.npu_model_has_operation(handle, b"WHILE")
        # What the library has answered before, so that a repeated run need not ask again.
        self.known_shapes: list[dict[Any, tuple[Any, c.npu_frame]]] = [{} for _ in indexes]
        self.known_names: dict[str, int] = {}
        self.known_orders: dict[Any, list[int]] = {}

    def describe(self, count: Any, get: Any) -> list[c.npu_operand_info]:
        infos = [c.npu_operand_info() for _ in range(count(self.handle))]
        for k, info in enumerate(infos):
            call(get, self.handle, k, byref(info))
        return infos

    def arrange(self, unnamed: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """Returns a value for each input, in the order of their indexes."""
        count = len(self.inputs)
        first: Any = unnamed[0] if len(unnamed) == 1 else None
        if type(first) is not np.ndarray and hasattr(first, "keys"):
            unnamed, named = (), dict(**first, **named)
        if len(unnamed) == count and not named and not self.is_shuffled:
            return unnamed
        values = {}
        for name, value in named.items():
            if name not in self.known_names:
                self.known_names[name] = call(lib.npu_model_find_input, self.handle, encode(name))
            values[self.known_names[name]] = value
        if len(values) != len(named) or len(values) + len(unnamed) != count:
            names = ", ".join(repr(port.name) for port in self.inputs)
            given = len(named) + len(unnamed)
            raise failure(
                -errno.EINVAL, f"the model's inputs are {names}: {given} values do not fill them"
            )
        if unnamed:
            unnamed = [
                value if type(value) is np.ndarray else recognise(value) for value in unnamed
            ]
            values.update(zip(self.place(unnamed, tuple(values)), unnamed, strict=True))
        return [values[k] for k in range(count)]

    def place(self, unnamed: Sequence[Any], taken: tuple[int, ...]) -> list[int]:
        forms = tuple((v.dtype, v.shape) if type(v) is np.ndarray else None for v in unnamed)
        if order := self.known_orders.get((forms, taken)):
            return order
        values = [recognise(value) for value in unnamed]
        offers = [offer(value, c.NPU_NO_INPUT) for value in values]
        placed = (c.npu_offer * len(self.inputs))(*offers, *(c.npu_offer(input=k) for k in taken))
        call(lib.npu_model_place_offers, self.handle, placed)
        order = [each.input for each in placed[: len(offers)]]
        # Where the forms alone do not settle it, the values may have.
        exact = tuple((self.inputs[k].dtype, self.inputs[k].shape) for k in order)
        if not self.is_shuffled or (forms == exact and len(set(forms)) == len(forms)):
            self.known_orders[forms, taken] = order
        return order

    def fit(self, index: int, value: Any) -> Fitted:
        dtype, known = self.inputs[index].dtype, self.known_shapes[index]
        value = recognise(value)
        if isinstance(value, np.ndarray) and value.dtype == dtype and value.shape in known:
            return value, *known[value.shape], False
        path = os.fspath(value) if isinstance(value, str | os.PathLike) else None
        value = value if path is None else read_file(path)
        offered, array, frame = offer(value, index), c.npu_array(), c.npu_frame()
        try:
            call(
                lib.npu_model_fit_offer,
                self.handle,
                index,
                byref(offered),
                byref(array),
                byref(frame),
            )
        except Error as error:
            if path:
                error.args = (f"{path}: {error}",)
            raise
        fitted = adopt_array(array)
        if isinstance(value, np.ndarray):
            if value.dtype != dtype:
                return fitted, fitted.shape, frame, False
            known[value.shape] = fitted.shape, frame
            return value, fitted.shape, frame, False
        is_picture = isinstance(value, Picture) or (
            lib.npu_content_identify(value, c_size_t(len(value))) == c.NPU_CONTENT_PICTURE
        )
        return fitted, fitted.shape, frame, is_picture
