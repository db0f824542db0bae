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


def tensorflow(model: str, samples: Samples, result: str) -> None:
    """These are the two steps that TFLiteConverter takes once it has a float model."""
    from tensorflow.lite.python import convert
    from tensorflow.lite.python.optimize import calibrator

    calibrated = calibrator.Calibrator(
        calibrator.add_intermediate_tensors(Path(model).read_bytes())
    ).calibrate(lambda: iter(samples))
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
