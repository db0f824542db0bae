# SPDX-License-Identifier: MIT
"""Small networks with random weights, each of which leans on another part of the engine."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from tflite_model import Model, Tensor
from tflite_writer import table

WEIGHT_SPREAD = 40
# These span 0 to 4 after a ReLU, and -4 to 4 without one. Activations have a spread of about 1.
RECTIFIED = "int8", 1 / 64, -128
LINEAR = "int8", 1 / 32, 0
HALVES = "int16", 5 / 32767, 0

Encoding = tuple[str, float, int]


class Network(Model):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        # Unlike NumPy's newer generators, this one gives the same numbers in every release.
        self.random = np.random.RandomState(1)
        self.source = self.input(shape, *LINEAR)
        self.example = self.normal(shape, 32)
        self.live_share = 1.0  # of the filters of later convolutions; the others are zeros

    def normal(self, shape: Any, spread: float) -> Any:
        return self.random.normal(0, spread, shape).round().clip(-127, 127).astype(np.int8)

    def layer(
        self, name: str, x: Tensor, weights: list[int], shape: list[int], options: Any, relu: bool
    ) -> Tensor:
        """The weights' scale keeps the activations from dying out or saturating."""
        channels = shape[-1]
        scale = (1.4 if relu else 1) / WEIGHT_SPREAD / (prod(weights) / channels) ** 0.5
        values = self.normal(weights, WEIGHT_SPREAD)
        if name == "CONV_2D":
            values[int(channels * self.live_share) :] = 0
            scale /= self.live_share**0.5
        taps = self.constant(values, "int8", scale)
        is_wide = x.dtype == "int16"
        bias_type = "int64" if is_wide else "int32"
        bias = self.constant(self.normal(channels, 50), bias_type, scale * x.scale)
        output = self.tensor(shape, *(HALVES if is_wide else RECTIFIED if relu else LINEAR))
        options.fusedActivationFunction = int(relu)
        self.add(name, [x, taps, bias], [output], options)
        return output

    def conv(
        self, x: Tensor, filters: int, size: int, stride: int = 1, relu: bool = True
    ) -> Tensor:
        options = table("Conv2DOptions", strideH=stride, strideW=stride)
        shape = [1, x.shape[1] // stride, x.shape[2] // stride, filters]
        return self.layer("CONV_2D", x, [filters, size, size, x.shape[3]], shape, options, relu)

    def depthwise(self, x: Tensor, size: int, stride: int = 1) -> Tensor:
        options = table("DepthwiseConv2DOptions", strideH=stride, strideW=stride, depthMultiplier=1)
        shape = [1, x.shape[1] // stride, x.shape[2] // stride, x.shape[3]]
        return self.layer("DEPTHWISE_CONV_2D", x, [1, size, size, x.shape[3]], shape, options, True)

    def dense(self, x: Tensor, units: int, relu: bool = True) -> Tensor:
        options = table("FullyConnectedOptions", keepNumDims=1)
        shape = [*x.shape[:-1], units]
        return self.layer("FULLY_CONNECTED", x, [units, x.shape[-1]], shape, options, relu)

    def pool(self, x: Tensor, name: str, size: int) -> Tensor:
        window = dict.fromkeys(["strideH", "strideW", "filterHeight", "filterWidth"], size)
        output = self.tensor([1, x.shape[1] // size, x.shape[2] // size, x.shape[3]], *x.encoding)
        self.add(name, [x], [output], table("Pool2DOptions", **window))
        return output

    def function(self, x: Tensor, name: str, scale: float) -> Tensor:
        output = self.tensor(x.shape, "int8", scale, 0)
        self.add(name, [x], [output], None)
        return output

    def sum(self, a: Tensor, b: Tensor) -> Tensor:
        output = self.tensor(a.shape, *RECTIFIED)
        self.add("ADD", [a, b], [output], table("AddOptions", fusedActivationFunction=1))
        return output

    def apply(
        self, name: str, inputs: list[Tensor], like: Encoding, shape: Any = None, **fields: Any
    ) -> Tensor:
        """Unless it is given, the shape is that of the first input."""
        output = self.tensor(shape or inputs[0].shape, *like)
        self.add(name, inputs, [output], table(**fields) if fields else None)
        return output

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.apply("RESHAPE", [x, self.constant(shape)], x.encoding, shape)

    def transpose(self, x: Tensor, *axes: int) -> Tensor:
        shape = [x.shape[axis] for axis in axes]
        return self.apply("TRANSPOSE", [x, self.constant(axes)], x.encoding, shape)

    def layer_norm(self, x: Tensor) -> Tensor:
        """As Keras's converter spells it."""

        def mean(y: Tensor) -> Tensor:
            inputs, shape = [y, self.constant([2])], [*y.shape[:2], 1]
            return self.apply("MEAN", inputs, y.encoding, shape, kind="ReducerOptions", keepDims=1)

        centre, positive = mean(x), ("int8", 1 / 16, -128)
        variance = mean(self.apply("SQUARED_DIFFERENCE", [x, centre], positive))
        variance = self.apply("ADD", [variance, self.constant(-127, *positive)], positive)
        root = self.apply("RSQRT", [variance], RECTIFIED)
        return self.apply(
            "SUB", [self.apply("MUL", [y, root], LINEAR) for y in (x, centre)], LINEAR
        )

    def attention(self, x: Tensor, heads: int) -> Tensor:
        """The last quarter of the tokens are masked."""
        batch, tokens, width = x.shape
        split = batch, tokens, heads, width // heads
        query, key, value = (
            self.transpose(self.reshape(self.dense(x, width, False), *split), *order)
            for order in ((0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3))
        )
        mask = self.constant(np.arange(tokens) < tokens * 3 // 4, "int8", 64, 1)
        logits = "int8", 1 / 2, 0
        y = self.apply("BATCH_MATMUL", [query, key], logits, [batch, heads, tokens, tokens])
        y = self.apply("ADD", [y, mask], logits)
        y = self.apply("SOFTMAX", [y], ("int8", 1 / 256, -128), kind="SoftmaxOptions", beta=0.3)
        y = self.apply("BATCH_MATMUL", [y, value], LINEAR, value.shape)
        return self.dense(self.reshape(self.transpose(y, 0, 2, 1, 3), *x.shape), width, False)


def plain() -> tuple[Network, Tensor]:
    net = Network(1, 48, 48, 3)
    x = net.source
    for filters in 16, 32, 64:
        x = net.pool(net.conv(net.conv(x, filters, 3), filters, 3), "MAX_POOL_2D", 2)
    return net, x


def depthwise() -> tuple[Network, Tensor]:
    net = Network(1, 96, 96, 3)
    x = net.conv(net.source, 16, 3, 2)
    for filters, size, stride in (16, 3, 1), (24, 3, 2), (40, 5, 2), (40, 3, 1):
        x = net.conv(
            net.depthwise(net.conv(x, 4 * x.shape[3], 1), size, stride), filters, 1, 1, False
        )
    return net, x


def residual() -> tuple[Network, Tensor]:
    net = Network(1, 24, 24, 32)
    x = net.source
    for _ in range(2):
        x = net.sum(x, net.conv(net.conv(x, 32, 3), 32, 3, relu=False))
    return net, net.pool(x, "AVERAGE_POOL_2D", 6)


def strided_1x1() -> tuple[Network, Tensor]:
    """A shortcut whose input and weights are both too large to stay on chip."""
    net = Network(1, 20, 20, 16)
    x = net.conv(net.source, 512, 1)
    return net, net.sum(net.conv(x, 512, 1, 2, relu=False), net.depthwise(x, 3, 2))


def pooled() -> tuple[Network, Tensor]:
    """A pool may change places with TANH, which never falls, but not with HARD_SWISH."""
    net = Network(1, 16, 16, 32)
    x = net.source
    for name, scale in ("HARD_SWISH", 1 / 32), ("TANH", 1 / 128):
        x = net.function(net.conv(x, 64, 3, relu=False), name, scale)
        x = net.pool(x, "MAX_POOL_2D", 2)
    return net, x


def pixel_shuffle() -> tuple[Network, Tensor]:
    """PyTorch's order of channels takes more transfers than a queue holds."""
    net = Network(1, 16, 64, 16)
    x = net.conv(net.source, 64, 1)
    cells = net.tensor([16, 64, 16, 2, 2], *x.encoding)
    turned = net.tensor([16, 2, 64, 2, 16], *x.encoding)
    joined = net.tensor([1, 32, 128, 16], *x.encoding)
    net.add("RESHAPE", [x, net.constant(cells.shape)], [cells])
    net.add("TRANSPOSE", [cells, net.constant([0, 3, 1, 4, 2])], [turned])
    net.add("RESHAPE", [turned, net.constant(joined.shape)], [joined])
    return net, net.conv(joined, 3, 1)


def dense() -> tuple[Network, Tensor]:
    net = Network(1, 640)
    x = net.source
    for units in 256, 128, 16, 128:
        x = net.dense(x, units)
    return net, net.dense(x, 640, relu=False)


def dead_channels() -> tuple[Network, Tensor]:
    net = Network(1, 24, 24, 16)
    net.live_share = 0.2
    x = net.conv(net.conv(net.conv(net.source, 128, 3), 128, 1), 128, 1)
    net.live_share = 1
    return net, net.conv(x, 32, 1)


def transformer(tokens: int = 65, width: int = 96, heads: int = 3) -> tuple[Network, Tensor]:
    net = Network(1, tokens, width)
    x = net.apply("ADD", [net.source, net.attention(net.layer_norm(net.source), heads)], LINEAR)
    y = net.function(net.dense(net.layer_norm(x), 4 * width, False), "GELU", 1 / 32)
    return net, net.apply("ADD", [x, net.dense(y, width, False)], LINEAR)


def long_attention() -> tuple[Network, Tensor]:
    """Neither the keys nor the values of one head fit the weight ring."""
    tokens, queries, heads, depth = 2040, 120, 2, 112
    net = Network(1, tokens, heads, depth)
    x, shape = net.source, [1, queries, heads, depth]
    query = net.apply("SLICE", [x, net.constant([0] * 4), net.constant(shape)], LINEAR, shape)
    query = net.transpose(net.dense(query, depth, False), 0, 2, 1, 3)
    inputs = [query, net.transpose(x, 0, 2, 3, 1)]
    y = net.apply("BATCH_MATMUL", inputs, ("int8", 1 / 2, 0), [1, heads, queries, tokens])
    y = net.apply("SOFTMAX", [y], ("int8", 1 / 256, -128), kind="SoftmaxOptions", beta=0.3)
    y = net.apply("BATCH_MATMUL", [y, net.transpose(x, 0, 2, 1, 3)], LINEAR, query.shape)
    return net, net.transpose(y, 0, 2, 1, 3)


def sixteen_bits() -> tuple[Network, Tensor]:
    """TensorFlow's converter leaves a HARD_SWISH in float."""
    net = Network(1, 24, 24, 16)
    x = net.conv(net.apply("QUANTIZE", [net.source], HALVES), 32, 3)
    y = net.conv(x, 64, 1, relu=False)
    for name in "DEQUANTIZE", "HARD_SWISH":
        y = net.apply(name, [y], ("float32", 0, 0))
    y = net.depthwise(net.apply("QUANTIZE", [y], ("int16", 4.3 / 32767, 0)), 3)
    x = net.apply("ADD", [x, net.conv(y, 32, 1, relu=False)], HALVES)
    return net, net.pool(x, "AVERAGE_POOL_2D", 2)


NETWORKS: list[Callable[[], tuple[Network, Tensor]]] = [
    plain,
    depthwise,
    residual,
    strided_1x1,
    pooled,
    pixel_shuffle,
    dense,
    dead_channels,
    transformer,
    long_attention,
    sixteen_bits,
]
