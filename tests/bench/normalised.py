# SPDX-License-Identifier: MIT
"""Keras definitions of the networks that need the math unit."""

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import layers, ops


def norm(x: Tensor) -> Tensor:
    return layers.LayerNormalization(epsilon=1e-6)(x)


def pixel_norm(x: Tensor) -> Tensor:
    """On a list of pixels, since Vela takes no mean over the channels of an image."""
    return layers.Reshape(x.shape[1:])(norm(layers.Reshape((-1, x.shape[-1]))(x)))


def feed_forward(x: Tensor) -> Tensor:
    width = x.shape[-1]
    return layers.Dense(width)(layers.Dense(4 * width, activation="gelu")(x))


def learned(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(0, 0.5, shape).astype(np.float32)


def deit_block(x: Tensor) -> Tensor:
    y = norm(x)
    x = x + layers.MultiHeadAttention(3, 64)(y, y)
    return x + feed_forward(norm(x))


def deit_tiny_block() -> keras.Model:
    tokens = keras.Input((197, 192))
    return keras.Model(tokens, deit_block(tokens))


def deit_tiny() -> keras.Model:
    image = keras.Input((224, 224, 3))
    x = layers.Reshape((196, 192))(layers.Conv2D(192, 16, 16)(layers.Rescaling(1 / 64, -2)(image)))
    # The class token is learned together with its position.
    x = layers.ZeroPadding1D((1, 0))(x) + learned(1, 197, 192)
    for _ in range(12):
        x = deit_block(x)
    return keras.Model(image, layers.Dense(1000)(norm(x)[:, 0]))


def masked_attention(x: Tensor, heads: int, mask: np.ndarray) -> Tensor:
    """As PyTorch's models spell it."""
    tokens, width = x.shape[1:]
    query, key, value = (
        ops.transpose(layers.Reshape((tokens, heads, -1))(layers.Dense(width)(x)), order)
        for order in ((0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3))
    )
    weights = ops.softmax(ops.matmul(query, key) * (heads / width) ** 0.5 + mask)
    mixed = ops.transpose(ops.matmul(weights, value), (0, 2, 1, 3))
    return layers.Dense(width)(layers.Reshape((tokens, width))(mixed))


def bert_mini() -> keras.Model:
    """Its four layers, on the embeddings of 128 tokens of which the last 28 are padding."""
    embeddings = keras.Input((128, 256))
    mask = np.where(np.arange(128) < 100, 0, -20).astype(np.float32).reshape(1, 1, 1, -1)
    x = norm(embeddings)
    for _ in range(4):
        x = norm(x + masked_attention(x, 4, mask))
        x = norm(x + feed_forward(x))
    return keras.Model(embeddings, x)


def convnext_atto() -> keras.Model:
    image = keras.Input((224, 224, 3))
    x = pixel_norm(layers.Conv2D(40, 4, 4)(image))
    for channels, blocks in (40, 2), (80, 2), (160, 6), (320, 2):
        if channels != x.shape[-1]:
            x = layers.Conv2D(channels, 2, 2)(pixel_norm(x))
        for _ in range(blocks):
            y = pixel_norm(layers.DepthwiseConv2D(7, padding="same")(x))
            x = x + layers.Conv2D(channels, 1)(layers.Conv2D(4 * channels, 1, activation="gelu")(y))
    return keras.Model(image, layers.Dense(1000)(norm(layers.GlobalAveragePooling2D()(x))))
