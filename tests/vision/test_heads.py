# SPDX-License-Identifier: MIT
"""Boxes and masks in the picture's own coordinates, from each head."""

import unittest

import heads
import numpy as np
from PIL import Image
from tool import INT8_MODEL, NPU, ToolTest

# Where heads.BOX lies on a picture of 256 x 128 pixels.
ON_PICTURE = {
    "stretch": [64, 48, 192, 80],
    "crop": [96, 48, 160, 80],
    "letterbox": [64, 32, 192, 96],
}
DETECTORS = [
    (heads.tflite(), []),
    (heads.yolov8(), ["--head=yolo"]),
    (heads.yolov8(heads.SIDE), ["--head=yolov8"]),
    (heads.giving(output=heads.yolo_rows(heads.CELLS, False, 1)), ["--head=yolov8"]),
    (heads.yolov5(), ["--head=yolo"]),
    (heads.yolov3(), ["--anchors", heads.YOLOV3_ANCHORS]),
    (heads.detr(), ["--head=detr"]),
    (heads.detr(sigmoid=True), ["--head=detr-sigmoid"]),
]


class Heads(ToolTest):
    def setUp(self):
        super().setUp()
        Image.new("RGB", (256, 128)).save(self.folder / "p.png")
        self.write("labels.txt", "ant\nbée\ncat\n".encode())

    def call_for(self, model):
        return [self.write("m.tflite", model), "-i", "p.png", "--labels=labels.txt"]

    def drawn(self, name):
        return np.asarray(Image.open(self.folder / name)).any(axis=2)

    def test_each_head_with_each_fit(self):
        for number, (model, options) in enumerate(DETECTORS):
            for fit, edges in ON_PICTURE.items():
                with self.subTest(number=number, fit=fit):
                    (box,) = self.report("run", *self.call_for(model), *options, "--fit", fit)[
                        "boxes"
                    ]
                    self.assertEqual((box["index"], box["label"]), (1, "bée"))
                    found = [box[key] for key in ("score", "left", "top", "right", "bottom")]
                    np.testing.assert_allclose(found, [0.9, *edges], atol=1e-3)

    def test_the_limits_choose_the_boxes(self):
        call = ["run", *self.call_for(heads.yolov8()), "--head=yolo"]
        for option, count in [
            ("--threshold=0.95", 0),
            ("--threshold=0.1", 2),
            ("--overlap=0.9", 2),
        ]:
            self.assertEqual(len(self.report(*call, option)["boxes"]), count)

    def test_boxes_of_two_classes_may_overlap(self):
        rows = heads.yolo_rows(heads.CELLS, False, 1)
        rows[0, 5, 4:] = 0.8, 0, 0
        report = self.report("run", *self.call_for(heads.giving(output=rows)), "--head=yolov8")
        self.assertEqual([box["label"] for box in report["boxes"]], ["bée", "ant"])

    def test_a_stored_program_shows_its_head(self):
        self.call(NPU, "compile", self.write("m.tflite", heads.tflite()), "-o", "m.npu")
        printed = self.call(NPU, "run", "m.npu", "-i", "p.png", "--labels=labels.txt").stdout
        self.assertIn(
            "1 box on 256 x 128 pixels\n  0.9000  from   64,   48 to  192,   80  bée", printed
        )

    def test_a_head_is_asked_for_and_never_guessed(self):
        for model, advice in [(heads.yolov8(), "--head yolo"), (heads.detr(), "--head detr")]:
            self.assertIn(advice, self.call(NPU, "run", *self.call_for(model)).stderr)
            self.assertIsNone(self.report("run", *self.call_for(model))["boxes"])
            self.refuse([advice], *self.call_for(model), "--draw=d.png")
        self.refuse(["--head"], *self.call_for(heads.segmenter()), "--draw=d.png")
        self.refuse(["--head"], INT8_MODEL, "-i", "p.png", "--draw=d.png")
        unclear = heads.giving(output=heads.yolo_rows(heads.CELLS, True, 1))
        self.refuse(["yolov8 or yolov5"], *self.call_for(unclear), "--head=yolo")
        self.assertFalse((self.folder / "d.png").exists())

    def test_a_wrong_head_is_refused(self):
        self.refuse(["detr needs", "[1, 7, 84]"], *self.call_for(heads.yolov8()), "--head=detr")
        self.refuse(["--anchors"], *self.call_for(heads.yolov3()), "--anchors=1,2,3,4,5,6")
        key_points = heads.giving(output=np.full((1, 7, heads.CELLS), 20))
        self.refuse(["no probability"], *self.call_for(key_points), "--head=yolo")
        self.call(NPU, "run", *self.call_for(key_points), "--head=rcnn", status=2)

    def test_values_that_are_not_numbers_give_no_box(self):
        model = heads.giving(boxes=np.full((1, 5, 4), np.nan), logits=np.full((1, 5, 3), 9))
        self.assertEqual(
            self.report("run", *self.call_for(model), "--head=detr-sigmoid")["boxes"], []
        )

    def test_a_box_is_drawn_where_it_is(self):
        self.call(NPU, "run", *self.call_for(heads.tflite()), "--draw=d.png")
        drawn = self.drawn("d.png")
        self.assertTrue(drawn[48:80, [64, 191]].all() and drawn[[48, 79], 64:192].all())
        self.assertFalse(drawn[50:78, 66:190].any() or drawn[80:].any() or drawn[:, :64].any())
        caption = np.asarray(Image.open(self.folder / "d.png"))[36:48]
        self.assertGreater((caption == 255).all(axis=2).sum(), 30)
        self.call(NPU, "run", *self.call_for(heads.tflite()), "--draw=d.JPG")
        self.assertEqual(Image.open(self.folder / "d.JPG").format, "JPEG")

    def test_drawing_harms_no_input(self):
        self.refuse(["is an input"], *self.call_for(heads.tflite()), "--draw=./p.png")
        self.refuse([".png or .jpg"], *self.call_for(heads.tflite()), "--draw=d.gif")
        self.refuse(["needs a picture"], "m.tflite", "--draw=d.png")

    def test_masks(self):
        for model, options in [
            (heads.segmenter(arg_max=True), []),
            (heads.segmenter(arg_max=True, cast="float32"), []),
            (heads.segmenter(), ["--head=mask"]),
            (heads.segmenter(channels_first=True), ["--head=mask"]),
        ]:
            for fit, (left, top, right, bottom) in ON_PICTURE.items():
                call = [*self.call_for(model), *options, "--fit", fit, "--draw=d.png"]
                want = np.zeros((128, 256), bool)
                want[top:bottom, left:right] = True
                last = self.report("run", *call)["mask"][-1]
                self.assertEqual(last, {"index": 2, "label": "cat", "pixels": want.sum()})
                np.testing.assert_array_equal(self.drawn("d.png"), want)


if __name__ == "__main__":
    unittest.main()
