# SPDX-License-Identifier: MIT
"""Keras definitions of the networks that are timed beside the yardstick."""

from collections.abc import Callable

import keras
import normalised
from keras import KerasTensor as Tensor
from keras import layers

Size = int | tuple[int, int]

# Expansion, channels, repeats and stride of each stage.
MOBILENET_V2 = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
MOBILENET_V2_TAIL = [(6, 160, 3, 2), (6, 320, 1, 1)]


def normalise(x: Tensor, activation: str | None) -> Tensor:
    x = layers.BatchNormalization()(x)
    return layers.Activation(activation)(x) if activation else x


def conv(
    x: Tensor,
    channels: int,
    kernel: Size = 1,
    stride: Size = 1,
    activation: str | None = "relu",
    padding: str = "same",
) -> Tensor:
    x = layers.Conv2D(channels, kernel, stride, padding, use_bias=False)(x)
    return normalise(x, activation)


def depthwise(x: Tensor, kernel: int, stride: int, activation: str, padding: str) -> Tensor:
    return normalise(layers.DepthwiseConv2D(kernel, stride, padding, use_bias=False)(x), activation)


def resnet18() -> keras.Model:
    image = keras.Input((224, 224, 3))
    x = layers.MaxPooling2D(3, 2, "same")(conv(image, 64, 7, 2))
    for channels, first_stride in (64, 1), (128, 2), (256, 2), (512, 2):
        for stride in first_stride, 1:
            shortcut = x if stride == 1 else conv(x, channels, 1, stride, None)
            x = conv(conv(x, channels, 3, stride), channels, 3, 1, None)
            x = layers.ReLU()(x + shortcut)
    return keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


def unet() -> keras.Model:
    image = x = keras.Input((128, 128, 3))
    skips = []
    for channels in 16, 32, 64, 128:
        skips.append(conv(conv(x, channels, 3), channels, 3))
        x = layers.MaxPooling2D()(skips[-1])
    x = conv(conv(x, 256, 3), 256, 3)
    for skip in reversed(skips):
        channels = skip.shape[-1]
        x = layers.Concatenate()([layers.Conv2DTranspose(channels, 2, 2)(x), skip])
        x = conv(conv(x, channels, 3), channels, 3)
    return keras.Model(image, layers.Conv2D(2, 1)(x))


def inverted_residuals(x: Tensor, stages: list[tuple[int, int, int, int]]) -> Tensor:
    for expansion, channels, repeats, stride in stages:
        for repeat in range(repeats):
            y = conv(x, x.shape[-1] * expansion, activation="relu6") if expansion > 1 else x
            y = depthwise(y, 3, 1 if repeat else stride, "relu6", "same")
            y = conv(y, channels, activation=None)
            x = x + y if repeat else y
    return x


def ssd_head(features: list[Tensor], values: int) -> Tensor:
    rows = []
    for level, feature in enumerate(features):
        anchors = 6 if level else 3
        x = layers.Conv2D(anchors * values, 1)(depthwise(feature, 3, 1, "relu6", "same"))
        rows.append(layers.Reshape((-1, values))(x))
    return layers.Concatenate(axis=1)(rows)


def ssdlite() -> keras.Model:
    image = keras.Input((300, 300, 3))
    features = [inverted_residuals(conv(image, 32, 3, 2, "relu6"), MOBILENET_V2)]
    features.append(conv(inverted_residuals(features[0], MOBILENET_V2_TAIL), 1280, 1, 1, "relu6"))
    for channels in 512, 256, 256, 128:
        x = conv(features[-1], channels // 2, activation="relu6")
        features.append(conv(depthwise(x, 3, 2, "relu6", "same"), channels, activation="relu6"))
    scores = layers.Activation("sigmoid")(ssd_head(features, 91))
    return keras.Model(image, [ssd_head(features, 4), scores])


def audio() -> keras.Model:
    """Keyword spotting on 98 frames of 40 mel bands, with tall and wide kernels."""
    spectrogram = keras.Input((98, 40, 1))
    x = layers.MaxPooling2D()(conv(spectrogram, 64, (20, 8)))
    x = conv(x, 64, (10, 4))
    for channels in 96, 128:
        x = conv(conv(x, channels, (9, 1), (2, 1)), channels, (1, 7), (1, 2))
    x = layers.Dense(128, activation="relu")(layers.Flatten()(x))
    return keras.Model(spectrogram, layers.Dense(12)(x))


def pytorch_export() -> keras.Model:
    """MnasNet as exporters leave it: NCHW at both ends, and a PAD before each wide kernel."""
    image = keras.Input((3, 224, 224))
    x = conv(layers.ZeroPadding2D(1)(layers.Permute((2, 3, 1))(image)), 32, 3, 2, padding="valid")
    x = conv(depthwise(layers.ZeroPadding2D(1)(x), 3, 1, "relu", "valid"), 16, activation=None)
    for channels, kernel, stride, expansion, repeats in [
        (24, 3, 2, 3, 3),
        (40, 5, 2, 3, 3),
        (80, 5, 2, 6, 3),
        (96, 3, 1, 6, 2),
        (192, 5, 2, 6, 4),
        (320, 3, 1, 6, 1),
    ]:
        for repeat in range(repeats):
            y = layers.ZeroPadding2D(kernel // 2)(conv(x, x.shape[-1] * expansion))
            y = depthwise(y, kernel, 1 if repeat else stride, "relu", "valid")
            y = conv(y, channels, activation=None)
            x = x + y if repeat else y
    x = layers.Permute((3, 1, 2))(conv(x, 1280))
    return keras.Model(image, layers.Dense(1000)(keras.ops.mean(x, axis=(2, 3))))


def silu(x: Tensor, channels: int, kernel: int = 1, stride: int = 1) -> Tensor:
    if stride == 1:
        return conv(x, channels, kernel, activation="silu")
    return conv(layers.ZeroPadding2D(1)(x), channels, kernel, stride, "silu", "valid")


def c2f(x: Tensor, channels: int, repeats: int, shortcut: bool = False) -> Tensor:
    parts = list(keras.ops.split(silu(x, channels), 2, axis=-1))
    for _ in range(repeats):
        y = silu(silu(parts[-1], channels // 2, 3), channels // 2, 3)
        parts.append(parts[-1] + y if shortcut else y)
    return silu(layers.Concatenate()(parts), channels)


def yolo_head(features: list[Tensor], values: int) -> Tensor:
    rows = [layers.Conv2D(values, 1)(silu(silu(x, values, 3), values, 3)) for x in features]
    return layers.Concatenate(axis=1)([layers.Reshape((-1, values))(x) for x in rows])


def yolov8n() -> keras.Model:
    """YOLOv8-nano up to its box distributions and class scores."""

    def merge_up(coarse: Tensor, fine: Tensor) -> Tensor:
        coarse = layers.Resizing(*fine.shape[1:3], interpolation="nearest")(coarse)
        return c2f(layers.Concatenate()([coarse, fine]), fine.shape[-1], 1)

    def merge_down(fine: Tensor, coarse: Tensor) -> Tensor:
        fine = silu(fine, fine.shape[-1], 3, 2)
        return c2f(layers.Concatenate()([fine, coarse]), coarse.shape[-1], 1)

    image = keras.Input((640, 640, 3))
    p3 = c2f(silu(c2f(silu(silu(image, 16, 3, 2), 32, 3, 2), 32, 1, True), 64, 3, 2), 64, 2, True)
    p4 = c2f(silu(p3, 128, 3, 2), 128, 2, True)
    pools = [silu(c2f(silu(p4, 256, 3, 2), 256, 1, True), 128)]
    for _ in range(3):
        pools.append(layers.MaxPooling2D(5, 1, "same")(pools[-1]))
    p5 = silu(layers.Concatenate()(pools), 256)
    p4 = merge_up(p5, p4)
    p3 = merge_up(p4, p3)
    p4 = merge_down(p3, p4)
    features = [p3, p4, merge_down(p4, p5)]
    scores = layers.Activation("sigmoid")(yolo_head(features, 80))
    return keras.Model(image, [yolo_head(features, 64), scores])


def application(factory: Callable[..., keras.Model]) -> Callable[[], keras.Model]:
    return lambda: factory(weights=None, input_shape=(224, 224, 3), classifier_activation=None)


ARCHITECTURES: dict[str, Callable[[], keras.Model]] = {
    "mobilenet_v3_large": application(keras.applications.MobileNetV3Large),
    "resnet18": resnet18,
    "unet": unet,
    "ssdlite": ssdlite,
    "audio": audio,
    "pytorch_export": pytorch_export,
    "efficientnet_b0": application(keras.applications.EfficientNetB0),
    "mobilenet_v3_small": application(keras.applications.MobileNetV3Small),
    "densenet121": application(keras.applications.DenseNet121),
    "yolov8n": yolov8n,
    "deit_tiny": normalised.deit_tiny,
    "deit_tiny_block": normalised.deit_tiny_block,
    "bert_mini": normalised.bert_mini,
    "convnext_atto": normalised.convnext_atto,
    "resnet18_16x8": resnet18,
    "mobilenet_v2_16x8": application(keras.applications.MobileNetV2),
}
