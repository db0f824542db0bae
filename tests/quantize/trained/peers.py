# SPDX-License-Identifier: MIT
"""Quantises a model to int8 with another tool, with a weight scale for each channel.

Usage: peers.py tensorflow|ai-edge|onnxruntime MODEL SAMPLES RESULT

The tools live in different environments, so each is imported only when it is wanted.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

Samples = list[dict[str, Any]]

FLOAT32, PADV2 = 0, 60  # in TFLite's schema


def make_finite(model: Any) -> None:
    """TensorFlow's quantiser crashes on the lowest floats, so they get the kindest stand-ins.

    A max pool after a ReLU can be padded with 0, and -30 is enough to hide an attention score.
    """
    graph = model.subgraphs[0]
    codes = [code.builtinCode for code in model.operatorCodes]
    paddings = {op.inputs[2] for op in graph.operators if codes[op.opcodeIndex] == PADV2}
    for index, tensor in enumerate(graph.tensors):
        buffer = model.buffers[tensor.buffer]
        if tensor.type == FLOAT32 and buffer.data is not None:
            values = buffer.data.view(np.float32).copy()
            values[values < -1e30] = 0 if index in paddings else -30
            buffer.data = values.view(np.uint8)


def tensorflow(model: str, samples: Samples, result: str) -> None:
    """These are the two steps that TFLiteConverter takes once it has a float model."""
    from tensorflow.lite.python import convert
    from tensorflow.lite.python.optimize import calibrator
    from tensorflow.lite.tools import flatbuffer_utils

    # TensorFlow does not quantise weights that lie behind the FlatBuffer, as litert-torch's do.
    inlined = flatbuffer_utils.read_model(model)
    for buffer in inlined.buffers:
        if isinstance(buffer.data, bytes | bytearray):
            buffer.data = np.frombuffer(buffer.data, np.uint8)
    make_finite(inlined)
    content = flatbuffer_utils.convert_object_to_bytearray(inlined)
    tool = calibrator.Calibrator(calibrator.add_intermediate_tensors(content))
    calibrated = tool.calibrate(lambda: iter(samples))
    Path(result).write_bytes(convert.mlir_quantize(calibrated))


def ai_edge(model: str, samples: Samples, result: str) -> None:
    from ai_edge_quantizer import quantizer, recipe

    tool = quantizer.Quantizer(model)
    tool.load_quantization_recipe(recipe.static_wi8_ai8())
    tool.quantize(tool.calibrate({"serving_default": samples})).export_model(result, overwrite=True)


def onnxruntime(model: str, samples: Samples, result: str) -> None:
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return samples.pop(0) if samples else None

    quantization.quantize_static(model, result, Reader(), per_channel=True)


if __name__ == "__main__":
    name, source, folder, target = sys.argv[1:]
    tools = {"tensorflow": tensorflow, "ai-edge": ai_edge, "onnxruntime": onnxruntime}
    given = [dict(np.load(path)) for path in sorted(Path(folder).iterdir())]
    # litert-torch turns int64 inputs into int32.
    for sample in given if source.endswith(".tflite") else []:
        sample |= {key: x.astype(np.int32) for key, x in sample.items() if x.dtype == np.int64}
    tools[name](source, given, target)
