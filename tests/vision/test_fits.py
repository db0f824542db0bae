# SPDX-License-Identifier: MIT
"""Stretching, cropping and letterboxing, and that a stored program remembers which."""

import unittest

import numpy as np
from PIL import Image
from tool import FLOAT_MODEL, NPU, ROOT, ToolTest


class Fits(ToolTest):
    def picture(self, height, width):
        pixels = np.random.default_rng(1).integers(0, 256, (height, width, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(self.folder / "p.png")
        return pixels

    def fitted(self, model, *options):
        return self.output(model, "-i", "p.png", *options)[0]

    def test_a_crop_takes_the_middle(self):
        model = self.model([1, 5, 6, 3])
        pixels = self.picture(5, 10)
        np.testing.assert_array_equal(self.fitted(model, "--fit", "crop"), pixels[:, 2:8])
        pixels = self.picture(9, 6)
        np.testing.assert_array_equal(self.fitted(model, "--fit", "crop"), pixels[2:7])

    def test_a_letterbox_has_grey_bars(self):
        pixels = self.picture(2, 6)
        want = np.pad(pixels, [(2, 2), (0, 0), (0, 0)], constant_values=114)
        np.testing.assert_array_equal(
            self.fitted(self.model([1, 6, 6, 3]), "--fit=letterbox"), want
        )
        self.assertTrue(
            (self.fitted(self.model([1, 6, 6, 4]), "--fit=letterbox")[..., 3] == 255).all()
        )

    def test_scaling_agrees_with_pillow(self):
        image, model = Image.fromarray(self.picture(40, 80)), self.model([1, 10, 10, 3])
        cropped = image.crop((20, 0, 60, 40)).resize((10, 10), Image.BILINEAR)
        np.testing.assert_allclose(self.fitted(model, "--fit=crop").astype(int), cropped, atol=1)
        boxed = self.fitted(model, "--fit=letterbox").astype(int)[2:7]
        np.testing.assert_allclose(boxed, image.resize((10, 5), Image.BILINEAR), atol=1)

    def test_a_thin_picture_keeps_a_line(self):
        self.picture(1, 500)
        for fit in ["crop", "letterbox"]:
            self.assertTrue((self.fitted(self.model([1, 6, 6, 3]), "--fit", fit) != 114).any())

    def test_a_stored_program_remembers_the_fit_apart_from_the_range(self):
        pixels = self.picture(5, 10)
        self.call(NPU, "compile", self.model([1, 5, 6, 3], "FLOAT32"), "--fit=crop", "-o", "c.npu")
        self.refuse(["pixel range is not known"], "c.npu", "-i", "p.png")
        np.testing.assert_array_equal(self.fitted("c.npu", "--pixels=0..255"), pixels[:, 2:8])
        stretched = self.fitted("c.npu", "--pixels=0..255", "--fit=stretch")
        np.testing.assert_array_equal(stretched, self.fitted("model.npu", "--pixels=0..255"))

    def test_a_quantised_model_inherits_it(self):
        Image.open(ROOT / "demo/pictures/bag.png").crop((-28, 0, 56, 28)).save(
            self.folder / "p.png"
        )
        samples = ["--calibrate", ROOT / "demo/pictures", "--pixels=0..1"]
        self.call(NPU, "quantize", FLOAT_MODEL, *samples, "--fit=crop", "-o", "q.npu")
        whole = self.output("q.npu", "-i", ROOT / "demo/pictures/bag.png")[0]
        np.testing.assert_array_equal(self.fitted("q.npu"), whole)

    def test_wrong_uses(self):
        model = self.model([1, 5, 6, 3])
        self.assertIn("letterbox", self.call(NPU, "run", model, "--fit=pad", status=2).stderr)
        array = self.save(np.zeros((1, 5, 6, 3), np.uint8))
        self.refuse(["only to pictures"], model, "-i", array, "--fit=crop")


if __name__ == "__main__":
    unittest.main()
