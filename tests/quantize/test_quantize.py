# SPDX-License-Identifier: MIT
"""Tests npu quantize. Usage: test_quantize.py NPU FASHION DEVICE

The MobileNet beside this file is from "demo/train.py --mobilenet --epochs 3".
"""

import gzip
import json
import re
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

NPU, FASHION, DEVICE = (sys.argv.pop(1) for _ in range(3))
ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
DEMO = ROOT / "demo/fashion_float.tflite"

with gzip.open("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz") as file:
    PIXELS = np.frombuffer(file.read(16 + 200 * 784), np.uint8, offset=16).reshape(-1, 28, 28, 1)


def npu(*arguments, status=0):
    done = subprocess.run([NPU, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def accuracy(model):
    printed = subprocess.check_output([FASHION, model, "cpu", "10000"], text=True)
    return float(re.search(r"right \((.*) %\)", printed)[1])


def write_bmp(path, grey):
    rows = np.repeat(grey[::-1], 3, axis=2).tobytes()
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(rows), 54, 40, 28, 28, 1, 24)
    path.write_bytes(header + rows)


class QuantizeTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.samples = self.folder / "samples"
        self.samples.mkdir()
        self.result = self.folder / "result.npu"

    def save_samples(self, count):
        for index, pixels in enumerate(PIXELS[:count]):
            np.save(self.samples / f"{index}.npy", pixels / np.float32(255))

    def quantize(self, model, *options, status=0):
        arguments = model, "--calibrate", self.samples, "-o", self.result, "-d", DEVICE
        return npu("quantize", *arguments, *options, status=status)

    def run_model(self, model, inputs, *options):
        """Returns the report, and the outputs."""
        with tempfile.TemporaryDirectory() as folder:
            given = [f"--input={path}" for path in inputs]
            report = npu("run", model, *given, "-d", DEVICE, "-o", folder, "--json", *options)
            return json.loads(report), [np.load(path) for path in sorted(Path(folder).iterdir())]

    def assert_near(self, actual, expected, tolerance):
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        self.assertLess(np.linalg.norm(actual - expected), tolerance * np.linalg.norm(expected))

    def test_accuracy_is_within_half_a_point_of_tensorflows_converter(self):
        self.save_samples(200)
        for prefix in ROOT / "demo/fashion", ROOT / "tests/quantize/mobilenet":
            self.quantize(f"{prefix}_float.tflite")
            ours, theirs = accuracy(self.result), accuracy(f"{prefix}_int8.tflite")
            print(f"{prefix.name}: {ours} %, against {theirs} %")
            self.assertGreaterEqual(ours, theirs - 0.5)

    def test_the_last_error_is_that_of_the_output(self):
        self.save_samples(1)
        layers = json.loads(self.quantize(DEMO, "--json"))["layers"]
        _, (exact,) = self.run_model(DEMO, [self.samples / "0.npy"])
        _, (rough,) = self.run_model(self.result, [self.samples / "0.npy"])
        error = np.linalg.norm(rough - exact) / np.linalg.norm(exact)
        self.assertAlmostEqual(layers[-1]["error"], error, places=5)
        self.assertTrue(all(0 < layer["error"] < 0.05 for layer in layers))

    def test_int8_ports_leave_nothing_to_the_cpu(self):
        self.save_samples(4)
        write_bmp(self.folder / "0.bmp", PIXELS[0])
        self.quantize(DEMO, "--int8-inputs", "--int8-outputs")
        report, (scores,) = self.run_model(self.result, [self.folder / "0.bmp"])
        self.assertEqual((scores.dtype, scores.argmax()), (np.int8, 9))
        if DEVICE != "cpu":
            self.assertEqual(report["cpu_ops"], [])

    def test_dim_pictures_keep_their_pixel_range(self):
        (self.samples / "class/.thumbnails").mkdir(parents=True)
        (self.samples / "class/.thumbnails/0.png").write_text("not a picture")
        (self.samples / "README.txt").write_text("not a sample")
        for index in range(4):
            write_bmp(self.samples / f"class/{index}.BMP", PIXELS[index] // 2)
        self.assertIn("with 4 samples", self.quantize(DEMO, "--std", 255))
        picture = [self.samples / "class/0.BMP"]
        _, (exact,) = self.run_model(DEMO, picture, "--std", 255)
        self.assert_near(self.run_model(self.result, picture)[1][0], exact, 0.05)

    def test_bad_input_is_named_and_leaves_no_file(self):
        self.assertIn("has no .npy", self.quantize(DEMO, status=1))
        self.save_samples(2)
        self.assertIn("no float", self.quantize(ROOT / "demo/fashion_int8.tflite", status=1))
        for bad, cause in (np.zeros((9, 9)), "shape"), (np.full((28, 28, 1), np.nan), "NaN"):
            np.save(self.samples / "bad.npy", bad.astype(np.float32))
            self.assertRegex(self.quantize(DEMO, status=1), f"bad.npy.*{cause}")
        self.assertFalse(self.result.exists())
        self.assertIn("--calibrate", npu("quantize", DEMO, "-o", self.result, status=2))

    def test_the_model_is_not_overwritten(self):
        self.save_samples(1)
        self.result.write_bytes(DEMO.read_bytes())
        self.assertIn("the model itself", self.quantize(self.result, status=1))
        self.assertEqual(self.result.read_bytes(), DEMO.read_bytes())

    @unittest.skipUnless(SHARED.is_dir(), "there is no corpus")
    def test_outside_models(self):
        for name, left_to_cpu in [
            ("corpus/models/tiny_resnet8_float", ["QUANTIZE", "DEQUANTIZE", "SOFTMAX"]),
            ("converted/effnet_dynrange", None),
            ("converted/unet_dynrange", None),
            ("converted/text_dynrange", None),
            ("converted/lstm_float", None),
            ("converted/lstm_stateful_float", None),
        ]:
            with self.subTest(name):
                model, case = SHARED / name / "model.tflite", SHARED / name / "case0"
                (self.samples / "0.npy").write_bytes((case / "input_0.npy").read_bytes())
                self.quantize(model)
                # The second run of a stateful model depends on the first.
                _, (exact,) = self.run_model(model, [case / "input_0.npy"], "--repeat", 2)
                report, (rough,) = self.run_model(
                    self.result, [case / "input_0.npy"], "--repeat", 2
                )
                self.assert_near(rough, exact, 0.1)
                if left_to_cpu and DEVICE != "cpu":
                    self.assertEqual(report["cpu_ops"], left_to_cpu)


if __name__ == "__main__":
    unittest.main(verbosity=2)
