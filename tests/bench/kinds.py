# SPDX-License-Identifier: MIT
"""Ordinary kinds of network. Each function draws one of its kind, in a size of its own."""

import math
from collections.abc import Callable

from layers import VALID, Network, Pair
from tflite_model import Tensor


def square(side: int) -> Pair:
    return side, side


def usual_channels(net: Network, most: int = 128) -> int:
    return net.choose(*(n for n in (8, 12, 16, 24, 32, 48, 64, 96, 128) if n <= most))


def classify(net: Network, x: Tensor) -> Tensor:
    if math.prod(x.shape[1:]) < 8000 and net.choose(True, False):
        x = net.reshape(x, x.shape[0], math.prod(x.shape[1:]))
    else:
        x = net.reduce(net.choose("MEAN", "MEAN", "REDUCE_MAX"), x, [1, 2])
    if net.choose(True, False):
        x = net.dense(x, net.between(16, 128))
    return net.dense(x, net.choose(1, 2, 10, net.between(3, 100)), relu=False)


def block(net: Network, x: Tensor, channels: int, stride: int) -> Tensor:
    """One of the blocks that image networks are made of."""
    kind = net.choose("plain", "pooled", "residual", "separable", "inverted", "fire", "dilated")
    if kind == "plain":
        return net.conv(x, channels, square(net.choose(3, 3, 5)), square(stride))
    if kind == "pooled":
        x = net.conv(x, channels, (3, 3))
        return net.pool(net.choose("MAX", "AVERAGE"), x, square(net.choose(2, 3)), square(stride))
    if kind == "separable":
        x = net.conv(x, None, square(net.choose(3, 3, 5, 7)), square(stride))
        return net.conv(x, channels, (1, 1))
    x = net.conv(x, channels, square(3 if stride > 1 else 1), square(stride))
    if kind == "fire":
        return net.concatenate(net.conv(x, channels, (1, 1)), net.conv(x, channels, (3, 3)))
    if kind == "dilated":
        return net.conv(x, channels, (3, 3), dilation=square(net.choose(2, 3, 4, 6)))
    if kind == "residual":
        return net.binary(
            "ADD", x, net.conv(net.conv(x, channels, (3, 3)), channels, (3, 3), relu=False)
        )
    wide = net.conv(net.conv(x, channels * net.choose(2, 4, 6), (1, 1)), None, (3, 3))
    if net.choose(True, False):
        gate = net.conv(net.reduce("MEAN", wide, [1, 2], keep=True), channels, (1, 1))
        gate = net.conv(gate, wide.shape[3], (1, 1), relu=False)
        wide = net.binary("MUL", wide, net.function("LOGISTIC", gate))
    return net.binary("ADD", x, net.conv(wide, channels, (1, 1), relu=False))


def backbone(net: Network, x: Tensor, channels: int, grow: Callable[[int], int]) -> Tensor:
    x = net.conv(x, channels, square(net.choose(3, 3, 5, 7)), square(net.choose(1, 2, 2)))
    for _ in range(net.between(2, 5)):
        stride = net.choose(1, 2, 2)
        channels = grow(channels) if stride > 1 else channels
        x = block(net, x, channels, stride)
    return x


def signal(net: Network) -> Tensor:
    batch, length = net.choose(1, 1, 1, 4), net.between(500, 64000)
    x = net.input(batch, length, net.choose(1, 1, 2, 3, 6, 12))
    x = net.reshape(x, batch, 1, *x.shape[1:])
    channels, labels = usual_channels(net, 64), net.choose(True, False)
    stride = net.choose(1, 2, 4) if labels else 1
    x = net.conv(x, channels, (1, net.between(3, 64)), (1, stride))
    for level in range(net.between(2, 6)):
        kind, size = net.choose("plain", "separable", "dilated"), (1, net.choose(3, 3, 5, 7, 9, 15))
        if kind == "dilated":
            y = net.conv(x, x.shape[3], (1, 3), dilation=(1, 2 << level), relu=False)
            x = net.binary("ADD", x, y)
        elif kind == "separable":
            x = net.conv(net.conv(x, None, size), channels, (1, 1))
        else:
            x = net.conv(x, channels, size)
        if labels:
            size = 1, net.choose(2, 3, 4)
            x = net.pool(net.choose("MAX", "AVERAGE"), x, size, size)
            channels = min(channels * net.choose(1, 2), 128)
    return classify(net, x) if labels else net.conv(x, net.choose(1, 2), (1, 1), relu=False)


def points(net: Network) -> Tensor:
    x = net.input(1, net.between(500, 100000), net.choose(3, 4, 6))
    for _ in range(net.between(2, 4)):
        x = net.dense(x, usual_channels(net))
    if net.choose(True, False):
        return net.dense(x, net.between(1, 20), relu=False)
    return net.dense(net.reduce("REDUCE_MAX", x, [1]), net.between(2, 40), relu=False)


def grey(net: Network) -> Tensor:
    x = picture = net.input(1, net.between(28, 480), net.between(28, 640), 1)
    channels = usual_channels(net, 32)
    if net.choose(True, True, False):
        return classify(net, backbone(net, x, channels, lambda n: 2 * n))
    for _ in range(net.between(1, 4)):
        x = net.conv(x, channels, (3, 3), dilation=square(net.choose(1, 1, 2)))
    return net.binary("SUB", picture, net.conv(x, 1, (3, 3), relu=False))


def video_frame(net: Network) -> Tensor:
    rows, columns = net.choose((1080, 1920), (1080, 1920), (720, 1280))
    x = net.input(1, rows, columns, net.choose(1, 3, 3))
    start, factor = net.choose("pool", "resize", "patches", "filter"), net.choose(4, 5, 8)
    if start == "filter":
        x = net.conv(x, None, square(net.choose(3, 5)), relu=False)
        return net.pool(net.choose("MAX", "AVERAGE"), x, (2, 2), (2, 2))
    if start == "patches":
        x = net.conv(x, usual_channels(net, 24), square(factor), square(factor))
    elif start == "pool":
        x = net.affine(net.pool("AVERAGE", x, square(factor), square(factor)))
    else:
        x = net.affine(net.resize("NEAREST_NEIGHBOR", x, rows // factor, columns // factor))
    x = net.conv(x, usual_channels(net, 16), (3, 3), (2, 2))
    return net.conv(
        block(net, x, usual_channels(net, 32), 2), net.between(1, 30), (1, 1), relu=False
    )


def batch(net: Network) -> Tensor:
    if net.choose(True, False):
        x = net.input(net.between(2, 32), *square(net.between(16, 64)), net.choose(1, 3))
        return classify(net, backbone(net, x, usual_channels(net, 32), lambda n: 2 * n))
    x = net.input(net.between(2, 1000), net.between(8, 1000))
    for _ in range(net.between(1, 4)):
        x = net.dense(x, net.between(16, 512))
    return net.dense(x, net.between(1, 30), relu=False)


def odd_channels(net: Network) -> Tensor:
    x = net.input(1, net.between(32, 224), net.between(32, 224), net.choose(2, 3, 5, 7))
    x = backbone(net, x, net.between(5, 40) | 1, lambda n: n + net.between(2, n) | 1)
    return classify(net, x)


def channels_first(net: Network) -> Tensor:
    x = net.input(1, net.choose(1, 3, 3), net.between(48, 320), net.between(48, 320))
    channels, activation = usual_channels(net, 32), net.choose("RELU", "SILU", "HARD_SWISH")
    for level in range(net.between(2, 5)):
        size, stride = net.choose(3, 3, 5), net.choose(1, 2, 2) if level else 2
        x = net.transpose(net.pad(x, [0, 0, size // 2, size // 2]), 0, 2, 3, 1)
        x = net.conv(x, channels, square(size), square(stride), relu=False, padding=VALID)
        x = net.function(activation, net.transpose(x, 0, 3, 1, 2))
        channels *= stride
    if net.choose(True, False):
        return net.dense(net.reduce("MEAN", x, [2, 3]), net.between(2, 1000), relu=False)
    x = net.conv(net.transpose(x, 0, 2, 3, 1), net.between(1, 85), (1, 1), relu=False)
    return net.transpose(x, 0, 3, 1, 2)


def super_resolution(net: Network) -> Tensor:
    rows, columns, depth = net.between(32, 270), net.between(32, 480), net.choose(1, 3)
    x = picture = net.input(1, rows, columns, depth)
    channels, factor = usual_channels(net, 48), net.choose(2, 2, 3, 4)
    for level in range(net.between(1, 4)):
        x = net.conv(x, channels, square(3 if level else net.choose(3, 5)))
    way = net.choose("shuffle", "shuffle", "transposed", "resize")
    if way == "shuffle":
        x = net.depth_to_space(net.conv(x, depth * factor**2, (3, 3), relu=False), factor)
    elif way == "transposed":
        x = net.transpose_conv(x, depth, net.choose(2 * factor, 9), factor)
    else:
        x = net.resize("NEAREST_NEIGHBOR", x, rows * factor, columns * factor)
        x = net.conv(x, depth, (3, 3), relu=False)
    if net.choose(True, False):
        return x
    method = "NEAREST_NEIGHBOR" if factor == 3 else net.choose("NEAREST_NEIGHBOR", "BILINEAR")
    return net.binary("ADD", x, net.resize(method, picture, *x.shape[1:3]))


def mixer(net: Network) -> Tensor:
    patch, channels = net.choose(4, 7, 8, 16), net.between(24, 256)
    x = net.input(1, patch * net.between(4, 16), patch * net.between(4, 16), 3)
    x = net.conv(x, channels, square(patch), square(patch), relu=False)
    tokens = x.shape[1] * x.shape[2]
    x = net.reshape(x, 1, tokens, channels)

    def mix(y: Tensor, hidden: int) -> Tensor:
        return net.dense(net.function("GELU", net.dense(y, hidden, False)), y.shape[2], False)

    for _ in range(net.between(1, 4)):
        across = mix(net.transpose(net.affine(x), 0, 2, 1), net.between(32, 256))
        x = net.binary("ADD", x, net.transpose(across, 0, 2, 1))
        x = net.binary("ADD", x, mix(net.affine(x), channels * net.choose(2, 4)))
    return net.dense(net.reduce("MEAN", x, [1]), net.between(2, 100), relu=False)


def segmentation(net: Network) -> Tensor:
    x = net.input(1, 8 * net.between(6, 32), 8 * net.between(6, 32), net.choose(1, 3))
    channels, skipped = net.choose(4, 6, 8, 12, 16), []
    for level in range(net.between(1, 3)):
        skipped.append(net.conv(x, channels << level, (3, 3)))
        x = net.pool("MAX", skipped[-1], (2, 2), (2, 2))
    way = net.choose("transposed", "NEAREST_NEIGHBOR", "BILINEAR")
    for skip in reversed(skipped):
        x = net.conv(x, skip.shape[3], (3, 3))
        if way == "transposed":
            x = net.transpose_conv(x, skip.shape[3], 2, 2)
        else:
            x = net.resize(way, x, *skip.shape[1:3])
        x = net.concatenate(skip, x)
    return net.conv(net.conv(x, channels, (3, 3)), net.between(1, 21), (1, 1), relu=False)


KINDS = [
    signal,
    points,
    grey,
    video_frame,
    batch,
    odd_channels,
    channels_first,
    super_resolution,
    mixer,
    segmentation,
]
