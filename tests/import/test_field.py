# SPDX-License-Identifier: MIT
"""Models from real use, if there are any, against the outputs that come with them.

Usage: test_field.py DEVICE
"""

import csv
import sys
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from tool import ROOT, ToolTest

CASES = ROOT.parent / "shared/field"
DEVICE = sys.argv.pop(1)
# Rounding in float moves these by some steps of their 8-bit results.
STEPS = {"stft_front_end": 3}
# LiteRT also quantises the activations of these as it runs.
SHARE_OF_RANGE = {"blockwise_int4": 0.03}


def tolerance(name, want):
    if name in STEPS:
        # No two results can be closer than one step.
        return STEPS[name] * np.diff(np.unique(want)).min() * 1.001
    if name in SHARE_OF_RANGE:
        return SHARE_OF_RANGE[name] * np.ptp(want)
    return 1e-4 * np.abs(want).max() if want.dtype.kind == "f" else 0


class Field(ToolTest):
    device = DEVICE

    def test_every_case(self):
        with open(CASES / "cases.tsv") as table:
            names = [row["name"] for row in csv.DictReader(table, delimiter="\t")]
        self.assertTrue(names)
        for name in names:
            with self.subTest(name):
                case = CASES / name / "case0"
                got = self.output(CASES / name / "model.tflite", "-i", case / "input_0.npy")
                want = np.load(case / "output_0.npy")
                self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
                assert_allclose(got.astype(float), want, rtol=0, atol=tolerance(name, want))

    @unittest.skipIf(DEVICE == "cpu", "the CPU has no jobs")
    def test_attention_norms_and_16_bits_are_one_job(self):
        for name in "converted/attention_int8", "converted/effnet_int16x8", "field/layer_norm":
            with self.subTest(name):
                folder = CASES.parent / name
                run = folder / "model.tflite", "-i", folder / "case0/input_0.npy", "-o", "out"
                report = self.report("run", *run)
                self.assertEqual((report["jobs"], report["npu_macs"]), (1, report["macs"]))
                self.assertLessEqual(set(report["cpu_ops"]), {"QUANTIZE", "DEQUANTIZE"})
                assert_array_equal(
                    np.load(self.folder / "out/output_0.npy"),
                    np.load(folder / "case0/output_0.npy"),
                )


if __name__ == "__main__":
    unittest.main()
