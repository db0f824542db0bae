# SPDX-License-Identifier: MIT
"""Compares exported models with PyTorch, and their quantised forms with ONNX Runtime.

$ONNX_MODELS names the folder that the export scripts and quantize_trained.py have filled.
"""

import os
import sys
import unittest
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tool import BUILD, ToolTest

MODELS = Path(os.environ["ONNX_MODELS"])
TOLERANCE = 1e-4  # of the output's range
# Prints the most memory that the process has had, in KiB.
LOAD = """
import ctypes, re, sys
model = ctypes.c_void_p()
assert ctypes.CDLL(sys.argv[1]).npu_model_load(sys.argv[2].encode(), ctypes.byref(model), None) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def runtime_results(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, dict(np.load(inputs)))


def cosine(a, b):
    return float(a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b))


class Trained(ToolTest):
    def results(self, model, inputs, *options):
        report = self.report("run", model, "-i", inputs, "-o", "out", *options)
        paths = sorted((self.folder / "out").iterdir())
        return report, [np.load(path) for path in paths]

    def assert_close(self, model, inputs, expected):
        for got, want in zip(self.results(model, inputs)[1], expected, strict=True):
            self.assertEqual(got.shape, want.shape)
            error = np.abs(got - want).max() / np.ptp(want)
            print(f"{model.parent.name}/{model.name}: {error:.1e} of the range")
            self.assertLess(error, TOLERANCE)

    def assert_similar(self, model, inputs, least):
        similarity = cosine(self.results(model, inputs)[1][0], runtime_results(model, inputs)[0])
        print(f"{model.parent.name}/{model.name}: a cosine of {similarity:.4f}")
        self.assertGreater(similarity, least)

    def test_float_models_match_pytorch(self):
        forms = "dynamo", "torchscript", "optimized"
        models = sorted(path for path in MODELS.glob("*/*.onnx") if path.stem in forms)
        self.assertTrue(models)
        for model in models:
            with self.subTest(model=model):
                expected = np.load(model.with_name("outputs.npz")).values()
                self.assert_close(model, model.with_name("inputs.npz"), expected)

    def test_published_files_match_onnx_runtime(self):
        inputs = MODELS / "minilm/inputs.npz"
        model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
        self.assert_close(model, inputs, runtime_results(model, inputs))
        model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"))
        self.assert_similar(model, inputs, 0.99)

    def test_loading_takes_little_memory(self):
        sizes = {
            model: sum(path.stat().st_size for path in model.parent.glob(f"{model.name}*"))
            for model in sorted(MODELS.glob("*/[dt]*.onnx"))
        }
        large = {model: size for model, size in sizes.items() if size > 50e6}
        self.assertTrue(large)
        for model, size in large.items():
            peak = int(self.call(sys.executable, "-c", LOAD, BUILD / "lib/libnpu.so", model).stdout)
            print(f"{model.parent.name}/{model.name}: {peak * 1024 / size:.2f} times its size")
            self.assertLess(peak * 1024, 2.5 * size)

    def test_quantised_models_match_onnx_runtime(self):
        for name in "qdq", "qdq_unsigned", "qlinear", "dynamic":
            with self.subTest(name):
                folder = MODELS / "resnet18"
                self.assert_similar(folder / f"{name}.onnx", folder / "inputs.npz", 0.99)
        self.assert_similar(MODELS / "minilm/dynamic.onnx", MODELS / "minilm/inputs.npz", 0.99)

    def test_quantised_networks_are_one_job(self):
        for network in "resnet18", "mobilenetv3":
            for name in "qdq", "qdq_dynamo", "qdq_unsigned", "qlinear":
                with self.subTest(network=network, name=name):
                    report = self.report("explain", MODELS / network / f"{name}.onnx", "-d", "sim")
                    on_cpu = [op["type"] for op in report["operations"] if op["place"] == "cpu"]
                    self.assertEqual((report["jobs"], on_cpu), (1, ["QUANTIZE", "DEQUANTIZE"]))


if __name__ == "__main__":
    unittest.main()
