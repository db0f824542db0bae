# SPDX-License-Identifier: MIT
import os
from collections.abc import Iterable
from ctypes import byref, c_size_t
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _structs as c
from ._library import Array, FilePath, address_of, adopt, call, describe, encode, lib, read_file


@dataclass(frozen=True)
class Box:
    """Something that a detector has found. Its edges count in the pixels of the picture."""

    left: float
    top: float
    right: float
    bottom: float
    score: float
    index: int
    """The number of its class."""
    label: str | None = None


class Picture:
    """Pixels that a model fits to its input as it would those of a file, such as a video's frame.

    The source is a picture's path or content, a Pillow image, or an array. An array is uint8 or
    uint16, with the shape (height, width) or (height, width, channels), and its colours are in the
    order RGB. It is not copied if it is contiguous. A Pillow image of mode ``I`` is taken to have
    16 bits, and one of mode ``F`` is refused.
    """

    pixels: Array
    """The array of shape (height, width, channels)."""

    def __init__(self, source: Any) -> None:
        if isinstance(source, str | os.PathLike):
            source = read_file(source)
        if isinstance(source, bytes):
            decoded = c.npu_picture(channels=3)
            call(lib.npu_picture_decode, source, c_size_t(len(source)), byref(decoded))
            shape = (decoded.height, decoded.width, decoded.channels)
            source = adopt(decoded.pixels, shape, np.uint16 if decoded.deep else np.uint8)
        elif is_pillow_image(source):
            source = pixels_of(source)
        self.pixels = np.asarray(source)
        if self.pixels.ndim == 2:
            self.pixels = self.pixels[..., np.newaxis]
        self._describe()

    def _describe(self) -> c.npu_picture:
        pixels = self.pixels = np.asarray(self.pixels, order="C")
        if pixels.ndim != 3 or pixels.dtype not in (np.uint8, np.uint16):
            raise TypeError(
                "a picture is uint8 or uint16 of the shape (height, width, channels), "
                f"not {pixels.dtype} {pixels.shape}"
            )
        return c.npu_picture(*pixels.shape, pixels.dtype == np.uint16, address_of(pixels))

    def draw(self, found: Iterable[Box] | Array) -> "Picture":
        """Returns a copy of an RGB picture with boxes, or a mask, drawn on it."""
        drawn = Picture(self.pixels.copy())
        canvas = byref(drawn._describe())
        if isinstance(found, np.ndarray):
            mask = np.ascontiguousarray(found, np.int32)
            call(lib.npu_picture_draw_mask, canvas, byref(describe(mask)))
            return drawn
        for box in sorted(found, key=lambda box: box.score):
            edges = c.npu_found_box(box.left, box.top, box.right, box.bottom, box.score, box.index)
            call(lib.npu_picture_draw_box, canvas, byref(edges), encode(box.label))
        return drawn

    def save(self, path: FilePath) -> None:
        """Writes a .png or .jpg file. A failure leaves the old file, or none."""
        call(lib.npu_picture_save, byref(self._describe()), encode(path))


def is_pillow_image(value: Any) -> bool:
    return hasattr(value, "getbands")


def pixels_of(image: Any) -> Array:
    """Pillow's own conversion would clip its deep modes at 255, so they go without it."""
    if image.mode in ("L", "RGB", "RGBA", "F"):
        return np.asarray(image)
    if not image.mode.startswith("I"):
        return np.asarray(image.convert("RGB"))
    values = np.asarray(image)
    pixels = values.astype(np.uint16)
    if (pixels != values).any():
        raise ValueError("a picture has at most 16 bits, so its values lie from 0 to 65535")
    return pixels
