# SPDX-License-Identifier: MIT
"""Runs neural networks on an FPGA engine, on its simulation or on the CPU.

model = libnpu.load("model.tflite", device="sim")
outputs = model.run("photo.jpg")
print(outputs[0].argmax(), model.stats.cycles)
"""

from ._device import Device, devices, get_threads, set_threads
from ._graph import PictureOptions, Port
from ._library import Error
from ._library import version as __version__
from ._model import Model, load
from ._picture import Box, Picture
from ._quantize import quantize
from ._results import Accuracy, Explanation, Outputs, Profile, Stats

__all__ = [
    "Accuracy",
    "Box",
    "Device",
    "Error",
    "Explanation",
    "Model",
    "Outputs",
    "Picture",
    "PictureOptions",
    "Port",
    "Profile",
    "Stats",
    "__version__",
    "devices",
    "get_threads",
    "load",
    "quantize",
    "set_threads",
]
