# SPDX-License-Identifier: MIT
"""Converts networks with random weights to full int8, and stores reference outputs for them.

Those whose names end in _16x8 get activations of 16 bits.

Usage: make_networks.py FOLDER NAME...
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from architectures import ARCHITECTURES

CALIBRATION_IMAGES = 4


def pink_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Pixels of 0 to 255 with the 1/f spectrum of photographs."""
    axes = sorted(np.argsort(shape)[-2:].tolist())
    grids = np.meshgrid(*(np.fft.fftfreq(n, 1.0) for n in shape), indexing="ij")
    frequency = np.maximum(np.hypot(grids[axes[0]], grids[axes[1]]), 1 / max(shape))
    noise = np.fft.ifft2(np.fft.fft2(rng.normal(size=shape), axes=axes) / frequency, axes=axes).real
    return np.clip(128 + 55 * noise / noise.std(), 0, 255).astype(np.float32)


def settle(model: keras.Model, images: np.ndarray, rng: np.random.Generator) -> None:
    """Fits each batch normalisation to the images, so that no activation dies or saturates."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(rng.uniform(0.7, 1.3, layer.gamma.shape))
            layer.beta.assign(rng.normal(0, 0.2, layer.beta.shape))
        elif isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
        elif getattr(layer, "bias", None) is not None:
            layer.bias.assign(rng.normal(0, 0.1, layer.bias.shape))
    model(images, training=True)


def converter_for(model: keras.Model) -> tf.lite.TFLiteConverter:
    image = keras.Input(model.input_shape[1:], batch_size=1)
    return tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, model(image)))


def convert(model: keras.Model, images: np.ndarray, is_wide: bool) -> bytes:
    converter = converter_for(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample[None]] for sample in images)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    if is_wide:
        wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [wide]
        converter.inference_input_type = converter.inference_output_type = tf.int16
    # The reference kernels refuse dense layers with a scale for each channel.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    return converter.convert()


def write_case(flatbuffer: bytes, image: np.ndarray, folder: Path) -> None:
    interpreter = tf.lite.Interpreter(
        model_content=flatbuffer,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    (source,) = interpreter.get_input_details()
    scale, zero_point = source["quantization"]
    limits = np.iinfo(source["dtype"])
    values = np.clip(np.round(image[None] / scale) + zero_point, limits.min, limits.max)
    values = values.astype(source["dtype"])
    interpreter.set_tensor(source["index"], values)
    interpreter.invoke()

    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "input_0.npy", values)
    for index, details in enumerate(interpreter.get_output_details()):
        output = interpreter.get_tensor(details["index"])
        if len(np.unique(output)) < min(output.size, 64) // 2:
            sys.exit(f"{folder}: output {index} has collapsed to a few values")
        np.save(folder / f"output_{index}.npy", output)


def make_network(name: str, folder: Path) -> None:
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    rng = np.random.default_rng(1)
    model = ARCHITECTURES[name]()
    shape = model.input_shape[1:]
    images = np.stack([pink_noise(rng, shape) for _ in range(CALIBRATION_IMAGES)])
    settle(model, images, rng)
    flatbuffer = convert(model, images, name.endswith("_16x8"))
    write_case(flatbuffer, pink_noise(rng, shape), folder / "case0")
    (folder / "float.tflite").write_bytes(converter_for(model).convert())
    # Written last: the benchmark takes it as the sign that the folder is complete.
    (folder / "model.tflite").write_bytes(flatbuffer)


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    for name in sys.argv[2:]:
        make_network(name, Path(sys.argv[1]) / name)


if __name__ == "__main__":
    main()
