# SPDX-License-Identifier: MIT
import math
import operator
from collections.abc import Sequence
from ctypes import CFUNCTYPE, byref, c_char_p, c_size_t, c_void_p

import numpy as np
from numpy.typing import DTypeLike

from . import _structs as c
from ._library import TENSOR_TYPES, Array, FilePath, Memory, call, create, encode, lib, text


def devices() -> list[str]:
    """Lists the names that can be opened: real engines, then simulated boards, then ``"cpu"``."""
    names: list[str] = []
    found = CFUNCTYPE(None, c_void_p, c_char_p)(lambda _, name: names.append(text(name)))
    call(lib.npu_device_list, found, None)
    return names


def set_threads(count: int) -> None:
    """Sets how many threads share the host's work, for the whole process.

    The default is 0, which means one for each core. No result depends on the count.
    """
    if not 0 <= count <= c.NPU_MAX_THREADS:
        raise ValueError(f"the number of threads lies from 0 to {c.NPU_MAX_THREADS}, not {count}")
    call(lib.npu_set_threads, operator.index(count))


def get_threads() -> int:
    """Returns how many threads share the host's work."""
    return lib.npu_get_threads()


class Device:
    """An engine, a simulated engine or the CPU. Models and threads may share one.

    The name is ``"cpu"``, ``"sim"``, ``"sim:BOARD"`` or the path of a device node. Without one, the
    device is ``$NPU_DEVICE``, else the first real engine, else the simulator, else the CPU.
    """

    name: str
    multipliers: int
    """The number of multipliers in the engine, which is 0 for the CPU."""
    clock_hz: int
    simulated: bool

    def __init__(self, name: FilePath | None = None) -> None:
        self._handle = create(lib.npu_device_open, lib.npu_device_close, encode(name))
        info = c.npu_device_info()
        lib.npu_device_get_info(self._handle, byref(info))
        self.name, self.multipliers = text(info.name), info.multipliers
        self.clock_hz, self.simulated = info.clock_hz, info.simulated

    def __repr__(self) -> str:
        return f"libnpu.Device({self.name!r})"

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike) -> Array:
        """Makes an array in the device's memory, which runs read and write without a copy.

        The memory lasts as long as the array or any view of it, whatever becomes of the device.
        """
        shape, dtype = np.broadcast_shapes(shape), np.dtype(dtype)
        if dtype not in TENSOR_TYPES:
            raise TypeError(f"no tensor has the type {dtype}")
        size = c_size_t(min(max(math.prod(shape) * dtype.itemsize, 1), c_size_t(-1).value))
        pool = create(lib.npu_pool_create, lib.npu_pool_destroy, self._handle, size)
        return np.asarray(Memory(lib.npu_pool_data(pool), shape, dtype, pool))
