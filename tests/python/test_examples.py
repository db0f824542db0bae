# SPDX-License-Identifier: MIT
"""The examples give the right answers on the RTL. They need PyPI's packages and trained models."""

import sys
import unittest

import imageio.v3 as imageio
from skimage import data
from tool import ROOT, ToolTest


class Examples(ToolTest):
    device = "sim"

    def example(self, name, *arguments):
        printed = self.call(sys.executable, ROOT / "python/examples" / name, *arguments).stdout
        print(printed, end="", flush=True)
        self.assertRegex(printed, r"\d,\d{3} cycles .*on sim\n$")
        return printed

    def test_classify(self):
        self.assertRegex(self.example("classify.py"), r"\bcat\b")

    def test_search(self):
        self.assertIn("Bread needs flour", self.example("search.py"))

    def test_detect(self):
        frames = [data.coffee()[:, left : left + 560] for left in (0, 20, 40)]
        imageio.imwrite(self.folder / "pan.mp4", frames, plugin="pyav", codec="mpeg4")
        self.assertRegex(self.example("detect.py", "pan.mp4"), r"(frame \d:.* cup .*\n){3}")
        self.assertEqual(imageio.imread(self.folder / "detected.jpg").shape, frames[0].shape)


if __name__ == "__main__":
    unittest.main()
