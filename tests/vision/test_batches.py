# SPDX-License-Identifier: MIT
"""npu run on folders and on many pictures."""

import json
import shutil
import unittest

import heads
import numpy as np
from PIL import Image
from tool import FLOAT_MODEL, INT8_MODEL, NPU, ROOT, ToolTest

PICTURES = sorted((ROOT / "demo/pictures").glob("*.png"))


class Batches(ToolTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "demo/pictures", self.folder / "in")

    def lines(self, *arguments, status=0):
        done = self.call(NPU, "run", *arguments, "--json", status=status)
        self.assertIn("pictures a second", done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def test_each_picture_gives_what_it_gives_alone(self):
        self.write("in/notes.txt", b"not a picture\n")
        self.save(np.zeros(10), "in/labels.npy")
        lines = self.lines(INT8_MODEL, "-i", "in", "-o", "many")
        self.assertEqual([line["file"] for line in lines], [f"in/{p.name}" for p in PICTURES])
        for line, picture in zip(lines, PICTURES, strict=True):
            alone = self.report("run", INT8_MODEL, "-i", picture, "-o", "one")
            self.assertEqual(line["top"], alone["top"])
            self.assertEqual(line.keys(), {"file", "error", *alone})
            saved = [
                self.folder / name / "output_0.npy" for name in (f"many/{picture.name}", "one")
            ]
            self.assertEqual(saved[0].read_bytes(), saved[1].read_bytes())

    def test_the_ways_to_name_several(self):
        a, b = "in/coat.png", "in/bag.png"
        for words in [["-i", a, "-i", b], ["-i", a, b], [a, b]]:
            self.assertEqual([line["file"] for line in self.lines(INT8_MODEL, *words)], [a, b])
        printed = self.call(
            NPU, "run", INT8_MODEL, a, b, "--labels", ROOT / "demo/labels.txt"
        ).stdout
        self.assertRegex(
            printed, r"\nin/bag.png: +[\d.]+  [Bb]ag \(8\)\n2 pictures in .* a second\n$"
        )

    def test_a_broken_picture_costs_only_itself(self):
        self.write("in/a.png", PICTURES[0].read_bytes()[:60])
        lines = self.lines(INT8_MODEL, "in", status=1)
        self.assertIn("in/a.png", lines[0]["error"])
        self.assertEqual([line["error"] for line in lines[1:]], [None] * len(PICTURES))

    def test_a_fault_of_the_call_is_said_once(self):
        self.assertEqual(self.call(NPU, "run", FLOAT_MODEL, "in", status=1).stderr.count("\n"), 1)
        (self.folder / "empty").mkdir()
        self.refuse(["empty has no"], INT8_MODEL, "in", "empty")
        self.refuse(["choose another"], INT8_MODEL, "in/bag.png", ROOT / "demo/pictures/bag.png")

    def test_drawings_keep_their_names(self):
        (self.folder / "in/deep").mkdir()
        Image.new("RGB", (128, 64)).save(self.folder / "in/deep/wide.bmp")
        model = self.write("m.tflite", heads.tflite())
        boxes = {line["file"]: line["boxes"] for line in self.lines(model, "in", "--draw=drawn")}
        self.assertEqual(
            [boxes[name][0]["right"] for name in ("in/bag.png", "in/deep/wide.bmp")], [21, 96]
        )
        self.assertEqual(Image.open(self.folder / "drawn/deep/wide.bmp.png").size, (128, 64))
        self.refuse(["is an input"], model, "in", "--draw=in")
        self.refuse(["takes a folder"], model, "in", "--draw=one.png")

    def test_one_of_several_inputs_takes_a_folder(self):
        model = self.model([1, 28, 28, 1], "FLOAT32", operation="SUB")
        ones = self.save(np.ones((1, 28, 28, 1), np.float32))
        self.refuse(["NAME=FOLDER"], model, "-i", "in", "-i", ones)
        self.lines(model, "-i", "b=in", "-i", ones, "--pixels=0..255", "-o", "many")
        want = 1.0 - np.asarray(Image.open(self.folder / "in/bag.png"))
        np.testing.assert_array_equal(
            np.load(self.folder / "many/bag.png/output_0.npy").squeeze(), want
        )


if __name__ == "__main__":
    unittest.main()
