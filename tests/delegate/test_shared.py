# SPDX-License-Identifier: MIT
"""The outside models in ../shared, where that folder exists."""

import contextlib
import csv
import os
import re
import unittest

import numpy as np
from harness import DelegateTest, captured_stderr, delegated, interpreter_for, invoke, random_int8
from tool import ROOT

SHARED = ROOT.parent / "shared"
# The larger corpus models take minutes to simulate; NPU_TEST_MACS=inf runs them too.
MAX_MACS = float(os.environ.get("NPU_TEST_MACS", 2e7))


def default_case(name):
    return (SHARED / f"field/defaults/delegate/{name}.tflite").read_bytes()


def model_folders():
    with (SHARED / "corpus/peers.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    large = {row["name"] for row in rows if int(row["macs"]) > MAX_MACS}
    patterns = "corpus/models/*", "converted/*", "converted/no-reference/*", "field/*"
    files = (path for pattern in patterns for path in SHARED.glob(f"{pattern}/model.tflite"))
    return sorted(path.parent for path in files if path.parent.name not in large)


def first_case(folder, interpreter):
    if (folder / "case0").is_dir():
        return [np.load(path) for path in sorted(folder.glob("case0/input_*.npy"))]
    return [random_int8(*d["shape"]).astype(d["dtype"]) for d in interpreter.get_input_details()]


def kernels_that_run(model, folder):
    """None if LiteRT cannot run the model by itself."""
    for kernels in "BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES":
        with contextlib.suppress(RuntimeError, ValueError), captured_stderr():
            interpreter = interpreter_for(model, kernels)
            invoke(interpreter, first_case(folder, interpreter))
            return kernels
    return None


def stacked(first, second):
    return [np.concatenate(pair) for pair in zip(first, second, strict=True)]


@unittest.skipUnless(SHARED.is_dir(), "there is no ../shared")
class SharedTest(DelegateTest):
    def test_flatten(self):
        printed = self.check(default_case("flatten"), *([random_int8(n, 8, 8, 1)] for n in (1, 4)))
        self.assertIn("took 7 of 7", printed)

    def test_resize_like_input(self):
        runs = [random_int8(1, 1, 1, 3)], [random_int8(1, 16, 16, 3)], [random_int8(1, 9, 14, 3)]
        self.assertIn("took 6 of 6", self.check(default_case("resize_like_input"), *runs))

    def test_slice_at_run_time(self):
        inputs = [random_int8(1, 8, 8, 4), np.int32([1, 6, 4, 4])]
        printed = self.check(default_case("slice_at_run_time"), inputs, shaped_early=False)
        self.assertIn("took 3 of 4", printed)

    def test_models(self):
        for folder in model_folders():
            with self.subTest(model=folder.name):
                self.check_model(folder)

    def check_model(self, folder):
        model = (folder / "model.tflite").read_bytes()
        kernels = kernels_that_run(model, folder)
        if not kernels:
            self.skipTest("LiteRT cannot run this model by itself")
        alone = interpreter_for(model, kernels)
        with captured_stderr() as printed:
            interpreter = delegated(model, kernels, explain=True)
        inputs = first_case(folder, alone)
        outputs = invoke(interpreter, inputs)
        # The stored results are TensorFlow 2.19's, which LiteRT's dense layers no longer match.
        expected = [np.load(path) for path in sorted(folder.glob("case0/output_*.npy"))]
        if not expected or not re.search("took [1-9]", "\n".join(printed)):
            expected = invoke(alone, inputs)
        self.assert_close(outputs, expected)

        if all(details["shape_signature"][0] < 0 for details in alone.get_input_details()):
            others = [np.ascontiguousarray(array[:, ::-1]) for array in inputs]
            expected = stacked(outputs, invoke(interpreter, others))
            self.assert_close(invoke(interpreter, stacked(inputs, others)), expected)

    def assert_close(self, outputs, expected):
        for output, right in zip(outputs, expected, strict=True):
            self.assert_same(
                [output], [right], 1e-4 * np.ptp(right) if right.dtype.kind == "f" else 0
            )
