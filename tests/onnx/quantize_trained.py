# SPDX-License-Identifier: MIT
"""Makes the quantised and optimised forms of the trained models with ONNX Runtime's own tools.

Usage: quantize_trained.py FOLDER

It reads what export_trained.py has left in FOLDER, and keeps the files that are there already.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

CALIBRATION_SAMPLES = 4


class Samples(quantization.CalibrationDataReader):
    """The model's test inputs, with the floats shifted along their last axis."""

    def __init__(self, folder: Path) -> None:
        inputs = np.load(folder / "inputs.npz")
        self.samples = (
            {name: np.roll(x, 37 * k * (x.dtype.kind == "f"), -1) for name, x in inputs.items()}
            for k in range(CALIBRATION_SAMPLES)
        )

    def get_next(self) -> Any:
        return next(self.samples, None)


def static(source: Path, path: Path, **options: Any) -> None:
    quantization.quantize_static(source, path, Samples(source.parent), **options)


def dynamic(source: Path, path: Path) -> None:
    quantization.quantize_dynamic(source, path, weight_type=QuantType.QUInt8)


def optimized(source: Path, path: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(source, options)


QDQ = partial(static, per_channel=True)
UNSIGNED = partial(static, activation_type=QuantType.QUInt8)
QLINEAR = partial(UNSIGNED, quant_format=QuantFormat.QOperator, per_channel=True)
CNN_FORMS: dict[str, Callable[[Path, Path], None]] = {
    "qdq": QDQ,
    "qdq_dynamo": QDQ,
    "qdq_unsigned": UNSIGNED,
    "qlinear": QLINEAR,
    "optimized": optimized,
}
FORMS: dict[str, dict[str, Callable[[Path, Path], None]]] = {
    "resnet18": {**CNN_FORMS, "dynamic": dynamic},
    "mobilenetv3": CNN_FORMS,
    "minilm": {"qdq": QDQ, "dynamic": dynamic, "optimized": optimized},
}

if __name__ == "__main__":
    for name, forms in FORMS.items():
        for form, make in forms.items():
            made = Path(sys.argv[1]) / name / f"{form}.onnx"
            if not made.exists():
                print(f"Making {name}/{form}", flush=True)
                exporter = "dynamo" if "dynamo" in form else "torchscript"
                make(made.with_name(f"{exporter}.onnx"), made.with_suffix(".part"))
                made.with_suffix(".part").rename(made)
