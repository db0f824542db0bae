# SPDX-License-Identifier: MIT
"""Loads the C library that lies in this package, and calls it. ctypes frees the GIL in each call.

A call gets no declared types, since checking them would take most of the time that a run may add.
So pointers go as c_void_p or by reference, sizes as c_size_t, and only an int as a plain number.
"""

import ctypes
import os
import re
import threading
import weakref
from collections.abc import Callable
from ctypes import byref, c_bool, c_char, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _structs as c

FilePath: TypeAlias = str | os.PathLike[str]
Array: TypeAlias = NDArray[Any]

lib = ctypes.CDLL(str(Path(__file__).with_name("lib") / "libnpu.so"))
lib.npu_version.restype = lib.npu_type_element_name.restype = c_char_p
lib.npu_pool_data.restype = c_void_p
lib.npu_model_has_operation.restype = lib.npu_model_input_decides_shapes.restype = c_bool
free = ctypes.CDLL(None).free

version: str = lib.npu_version().decode()

# The library's messages name the tool's options, which are keywords here.
TOOL_OPTION = re.compile(r"(?<= )--(pixels|mean|std|channels|layout|fit|head|anchors)\b(?![-./])")
C_ADVICE = re.compile(r" \(in C, \w+\(\)\)")


class Error(Exception):
    """A call of the library failed. The text is its reason, and ``errno`` is its kind."""

    __module__ = "libnpu"
    errno: int = 0


def failure(result: int, reason: str) -> Error:
    error = Error(TOOL_OPTION.sub(r"\1=", C_ADVICE.sub("", " " + reason)).lstrip())
    error.errno = -result
    return error


def call(function: Callable[..., int], *arguments: Any) -> int:
    """Calls a function whose last parameter is a diag, and raises what that reports."""
    diag = c.npu_diag()
    result = function(*arguments, byref(diag))
    if result < 0:
        raise failure(result, text(diag.message))
    return result


def text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


def encode(value: FilePath | None) -> bytes | None:
    encoded = None if value is None else os.fsencode(value)
    if encoded and b"\0" in encoded:
        raise ValueError(f"{value!r} holds a null character")
    return encoded


def own(owner: object, release: Callable[[c_void_p], Any], address: int | None) -> None:
    """Releases what is at the address with its owner. At exit, threads may still be using it."""
    weakref.finalize(owner, release, c_void_p(address)).atexit = False


def create(function: Callable[..., int], release: Any, *arguments: Any) -> c_void_p:
    """Calls a constructor. Its object is released once Python lets go of the pointer."""
    handle = c_void_p()
    call(function, *arguments, byref(handle))
    own(handle, release, handle.value)
    return handle


def read_file(path: FilePath) -> bytes:
    data, size, limit = c_void_p(), c_size_t(), c_size_t(c.NPU_MAX_INPUT_FILE_BYTES)
    call(lib.npu_file_read, encode(path), limit, byref(data), byref(size))
    own(data, free, data.value)
    return ctypes.string_at(data, size.value)


def write_file(path: FilePath, content: bytes) -> None:
    """A failure leaves the old file, or none."""
    file = c.npu_new_file()
    call(lib.npu_new_file_open, byref(file), encode(path))
    ctypes.CDLL(None).fwrite(content, c_size_t(1), c_size_t(len(content)), c_void_p(file.stream))
    call(lib.npu_new_file_commit, byref(file))


class Errand(threading.Thread):
    """A long call on a thread of its own, since only a thread that waits in Python sees Ctrl-C."""

    def __init__(self, work: Callable[[], Any], cancel: Callable[[], Any]) -> None:
        super().__init__(name="libnpu", daemon=True)
        self.work, self.cancel = work, cancel
        self.done = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.value = self.work()
        except Exception as error:
            self.error = error
        self.done.set()

    def result(self) -> Any:
        """An interrupted call ends in the background, and keeps its memory until then."""
        try:
            self.start()
            while not self.done.wait(0.1):
                pass
        except BaseException:
            self.cancel()
            raise
        if self.error:
            raise self.error
        return self.value

    def abandon(self) -> None:
        while self.is_alive():
            self.cancel()
            self.done.wait(0.1)


def dtype_of(info: c.npu_operand_info) -> np.dtype[Any]:
    return np.dtype(lib.npu_type_element_name(info.type).decode())


def shape_of(info: c.npu_operand_info) -> tuple[int, ...]:
    return tuple(info.dims[: info.rank])


TENSOR_TYPES = {
    dtype_of(c.npu_operand_info(type=type)): type
    for type in range(c.NPU_TENSOR_FLOAT16, c.NPU_TENSOR_COMPLEX64 + 1)
}


class Memory:
    """The base of an array whose memory is the library's. A pool stays for as long as it does."""

    def __init__(self, address: int, shape: Any, dtype: Any, pool: c_void_p | None = None) -> None:
        self.address, self.pool = address, pool
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": np.dtype(dtype).str,
        }


def adopt(address: int, shape: tuple[int, ...], dtype: Any) -> Array:
    """Takes over memory that the library made for its caller."""
    memory = Memory(address, shape, dtype)
    own(memory, free, address)
    return np.asarray(memory)


def adopt_array(array: c.npu_array) -> Array:
    return adopt(array.data, shape_of(array.info), dtype_of(array.info))


def address_of(array: Array) -> int:
    """The first way is the quicker, but it takes no empty or read-only array."""
    if array.flags.writeable and array.size:
        return ctypes.addressof(c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def pool_of(array: Array) -> Memory | None:
    base: Any = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, Memory) and base.pool else None


def describe(array: Array, info: c.npu_operand_info | None = None) -> c.npu_array:
    """The array must be contiguous, and outlive the result. info may give its type and scale."""
    described = c.npu_array(info or c.npu_operand_info(type=TENSOR_TYPES[array.dtype]))
    if array.ndim > c.NPU_MAX_RANK:
        raise ValueError(f"an array has at most {c.NPU_MAX_RANK} dimensions, not {array.ndim}")
    described.info.rank = array.ndim
    described.info.dims[: array.ndim] = array.shape
    described.info.bytes = array.nbytes
    described.data = address_of(array)
    return described
