# SPDX-License-Identifier: MIT
"""Builds int8 networks with seeded weights, a layer at a time, as a converter would write them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from tflite_model import Model, Tensor
from tflite_writer import table

SCALE = 0.04  # of every activation, whose values spread about as far as 1.5
WEIGHT_SPREAD = 32
SAME, VALID = 0, 1

Pair = tuple[int, int]


def encoding(rectified: bool) -> tuple[str, float, int]:
    return "int8", SCALE, -128 if rectified else 0


def outputs_of(inputs: int, span: int, stride: int, padding: int) -> int:
    return -((span - 1 - inputs if padding == VALID else -inputs) // stride)


class Network:
    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.model = Model()
        self.inputs: list[np.ndarray] = []
        self.weight_bytes = 0
        self.macs = 0
        self.largest = 0  # of the tensors, in bytes

    def choose(self, *options: Any) -> Any:
        return options[self.random.integers(len(options))]

    def between(self, low: int, high: int) -> int:
        """Small sizes are as common as large ones."""
        return round(math.exp(self.random.uniform(math.log(low), math.log(high))))

    def bytes(self, shape: Sequence[int]) -> np.ndarray:
        return self.random.normal(0, WEIGHT_SPREAD, shape).clip(-127, 127).astype(np.int8)

    def input(self, *shape: int) -> Tensor:
        self.inputs.append(self.random.integers(-64, 64, shape, np.int8))
        return self.model.input(shape, *encoding(False))

    def apply(
        self, name: str, inputs: list[Any], shape: Sequence[int], like: Any, options: Any = None
    ) -> Tensor:
        """Lists among the inputs become constants. "like" is the result's encoding."""
        inputs = [self.model.constant(x) if isinstance(x, list) else x for x in inputs]
        result = self.model.tensor(shape, *like)
        self.model.add(name, inputs, [result], options)
        self.largest = max(self.largest, math.prod(shape))
        return result

    def parameters(self, shape: list[int], axis: int, outputs: int) -> list[Tensor]:
        """A filter and its bias, for so many outputs in all."""
        channels = shape[axis]
        length = math.prod(shape) // channels
        scales = self.random.uniform(1, 1.8, channels) / WEIGHT_SPREAD / math.sqrt(length)
        self.weight_bytes += math.prod(shape) + 4 * channels
        self.macs += outputs * length
        return [
            self.model.constant(self.bytes(shape), "int8", scales, 0, axis),
            self.model.constant(self.bytes([channels]), "int32", scales * SCALE),
        ]

    def conv(
        self,
        x: Tensor,
        channels: int | None,
        size: Pair,
        stride: Pair = (1, 1),
        dilation: Pair = (1, 1),
        relu: bool = True,
        padding: int = SAME,
    ) -> Tensor:
        """With no number of channels, it is depthwise."""
        batch, *sides, depth = x.shape
        spans = [(taps - 1) * step + 1 for taps, step in zip(size, dilation, strict=True)]
        shape = [batch, *map(outputs_of, sides, spans, stride, [padding] * 2), channels or depth]
        options = table(
            "Conv2DOptions" if channels else "DepthwiseConv2DOptions",
            padding=padding,
            strideH=stride[0],
            strideW=stride[1],
            dilationHFactor=dilation[0],
            dilationWFactor=dilation[1],
            fusedActivationFunction=int(relu),
        )
        if not channels:
            options.depthMultiplier = 1
        kernel = [channels or 1, *size, depth]
        inputs = [x, *self.parameters(kernel, 0 if channels else 3, math.prod(shape))]
        name = "CONV_2D" if channels else "DEPTHWISE_CONV_2D"
        return self.apply(name, inputs, shape, encoding(relu), options)

    def transpose_conv(self, x: Tensor, channels: int, size: int, stride: int) -> Tensor:
        batch, rows, columns, depth = x.shape
        shape = [batch, rows * stride, columns * stride, channels]
        kernel, bias = self.parameters(
            [channels, size, size, depth], 0, batch * rows * columns * channels
        )
        options = table("TransposeConvOptions", padding=SAME, strideH=stride, strideW=stride)
        return self.apply(
            "TRANSPOSE_CONV", [shape, kernel, x, bias], shape, encoding(False), options
        )

    def dense(self, x: Tensor, channels: int, relu: bool = True) -> Tensor:
        shape = [*x.shape[:-1], channels]
        options = table("FullyConnectedOptions", fusedActivationFunction=int(relu), keepNumDims=1)
        inputs = [x, *self.parameters([channels, x.shape[-1]], 0, math.prod(shape))]
        return self.apply("FULLY_CONNECTED", inputs, shape, encoding(relu), options)

    def pool(self, name: str, x: Tensor, size: Pair, stride: Pair) -> Tensor:
        batch, *sides, channels = x.shape
        fits = all(side >= taps for side, taps in zip(sides, size, strict=True))
        padding = VALID if size == stride and fits else SAME
        options = table(
            "Pool2DOptions",
            padding=padding,
            strideH=stride[0],
            strideW=stride[1],
            filterHeight=size[0],
            filterWidth=size[1],
        )
        shape = [batch, *map(outputs_of, sides, size, stride, [padding] * 2), channels]
        return self.apply(f"{name}_POOL_2D", [x], shape, x.encoding, options)

    def reduce(self, name: str, x: Tensor, axes: list[int], keep: bool = False) -> Tensor:
        shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keep or i not in axes]
        options = table("ReducerOptions", keepDims=int(keep))
        return self.apply(name, [x, axes], shape, x.encoding, options)

    def binary(self, name: str, a: Tensor, b: Tensor) -> Tensor:
        shape = np.broadcast_shapes(a.shape, b.shape)
        return self.apply(name, [a, b], shape, encoding(False), table(f"{name.title()}Options"))

    def affine(self, x: Tensor) -> Tensor:
        for name in "MUL", "ADD":
            self.weight_bytes += x.shape[-1]
            x = self.binary(name, x, self.model.constant(self.bytes(x.shape[-1:]), "int8", SCALE))
        return x

    def function(self, name: str, x: Tensor) -> Tensor:
        if name == "SILU":
            return self.binary("MUL", x, self.function("LOGISTIC", x))
        like = ("int8", 1 / 256, -128) if name == "LOGISTIC" else ("int8", SCALE, -110)
        return self.apply(name, [x], x.shape, like)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.apply("RESHAPE", [x, list(shape)], shape, x.encoding)

    def transpose(self, x: Tensor, *axes: int) -> Tensor:
        return self.apply("TRANSPOSE", [x, list(axes)], [x.shape[i] for i in axes], x.encoding)

    def pad(self, x: Tensor, widths: list[int]) -> Tensor:
        shape = [size + 2 * width for size, width in zip(x.shape, widths, strict=True)]
        return self.apply("PAD", [x, [[width, width] for width in widths]], shape, x.encoding)

    def concatenate(self, a: Tensor, b: Tensor) -> Tensor:
        if b.encoding != a.encoding:
            b = self.apply("QUANTIZE", [b], b.shape, a.encoding)
        shape = [*a.shape[:-1], a.shape[-1] + b.shape[-1]]
        options = table("ConcatenationOptions", axis=len(shape) - 1)
        return self.apply("CONCATENATION", [a, b], shape, a.encoding, options)

    def resize(self, name: str, x: Tensor, rows: int, columns: int) -> Tensor:
        kind = name.title().replace("_", "")
        options = table(f"Resize{kind}Options", halfPixelCenters=1)
        shape = [x.shape[0], rows, columns, x.shape[3]]
        return self.apply(f"RESIZE_{name}", [x, [rows, columns]], shape, x.encoding, options)

    def depth_to_space(self, x: Tensor, block: int) -> Tensor:
        batch, rows, columns, depth = x.shape
        shape = [batch, rows * block, columns * block, depth // block**2]
        options = table("DepthToSpaceOptions", blockSize=block)
        return self.apply("DEPTH_TO_SPACE", [x], shape, x.encoding, options)
