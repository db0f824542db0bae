# SPDX-License-Identifier: MIT
"""Where the range of a picture's values comes from, and when it is refused."""

import unittest

import numpy as np
from models import SHAPE, arithmetic, identity, metadata, passed_on, through_convolution
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from tflite_model import Model
from tflite_writer import table
from tool import NPU, ToolTest

PIXELS = np.random.default_rng(1).integers(0, 256, SHAPE[1:], dtype=np.uint8)
MEANS, STDS = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])
BGR_MEANS = [103.939, 116.779, 123.68]
USUAL = {
    "0..1": PIXELS / 255,
    "-1..1": PIXELS / 127.5 - 1,
    "0..255": PIXELS,
    "imagenet": (PIXELS - MEANS) / STDS,
    "caffe": PIXELS[..., ::-1] - BGR_MEANS,
}


def calibrated(low, high):
    scale = (high - low) / 255
    return "int8", scale, round(-128 - low / scale)


class PixelTest(ToolTest):
    def setUp(self):
        super().setUp()
        (self.folder / "photos").mkdir()
        Image.fromarray(PIXELS).save(self.folder / "photos/p.png")

    def file(self, model):
        return self.write("model.tflite", model) if isinstance(model, bytes) else model

    def check(self, model, want, *options, steps=0.51):
        """The model's real output for the picture, to so many steps if it is quantised."""
        report = self.report("run", self.file(model), "-i", "photos/p.png", *options, "-o", "out")
        got, port = np.load(self.folder / "out/output_0.npy")[0], report["outputs"][0]
        if port["scale"]:
            got = port["scale"] * (np.float64(got) - port["zero_point"])
        assert_allclose(got, want, atol=steps * port["scale"] or 1e-4)

    def unknown(self, model, why=""):
        self.refuse(["p.png", "--pixels", why], self.file(model), "-i", "photos/p.png")


class Options(PixelTest):
    def test_a_float_model_that_says_nothing(self):
        for shape in SHAPE, [1, 3, 6, 10], [1, 6, 10, 1]:
            self.unknown(identity("float32", shape=shape), "nothing in the model")

    def test_names(self):
        for name, want in USUAL.items():
            self.check(identity("float32"), want, "--pixels", name)
        planes = identity("float32", shape=[1, 3, 6, 10])
        self.check(planes, USUAL["caffe"].transpose(2, 0, 1), "--pixels", "caffe")

    def test_channel_order(self):
        model = identity("float32")
        self.check(model, PIXELS[..., ::-1] - [1, 2, 3], "--mean", "1,2,3", "--channels", "bgr")
        self.check(model, USUAL["caffe"][..., ::-1], "--channels", "RGB", "--pixels", "caffe")
        self.check(identity("uint8"), PIXELS[..., ::-1], "--channels", "bgr")
        self.refuse(["--pixels"], self.file(model), "-i", "photos/p.png", "--channels", "bgr")

    def test_a_range_that_leaves_nothing_of_the_picture(self):
        for high, name in (1, "0..255"), (255, "0..1"), (255, "-1..1"):
            model = self.file(identity(*calibrated(0, high)))
            self.refuse([f"for 0 to {high}"], model, "-i", "photos/p.png", "--pixels", name)
        for dtype, name in ("uint8", "-1..1"), ("uint8", "imagenet"), ("int8", "0..255"):
            plain = self.file(identity(dtype))
            self.refuse(["plain integers"], plain, "-i", "photos/p.png", "--pixels", name)
        wide = self.file(identity("int16", 1 / 32767, 0))
        self.refuse(["for -1 to 1"], wide, "-i", "photos/p.png", "--pixels", "0..255")
        self.check(identity("int16", 1, 0), PIXELS, "--pixels", "0..255")
        Image.fromarray(PIXELS % 4).save(self.folder / "photos/p.png")
        self.check(identity(*calibrated(0, 3)), PIXELS % 4, "--pixels", "0..255")

    def test_one_channel_has_no_range_for_each_colour(self):
        model = self.file(identity("float32", shape=[1, 6, 10, 1]))
        for option in ["--pixels", "imagenet"], ["--pixels", "caffe"], ["--std", "1,2,3"]:
            self.refuse(["one channel"], model, "-i", "photos/p.png", *option)

    def test_wrong_calls(self):
        model = self.file(identity("float32"))
        for options in "--pixels 0..2", "--pixels 0..1 --std 3", "--channels gbr", "--std 0":
            self.call(NPU, "run", model, *options.split(), status=2)


class Records(PixelTest):
    def test_compile_records_the_options_and_keeps_them(self):
        model = self.file(identity("float32", described=metadata(([0], [255]))))
        self.call(NPU, "compile", model, "-o", "a.npu", "--pixels", "caffe")
        self.call(NPU, "compile", "a.npu", "-o", "b.npu")
        for name in "a.npu", "b.npu":
            self.check(name, USUAL["caffe"])
        self.check("b.npu", USUAL["-1..1"], "--pixels", "-1..1")
        self.check("b.npu", PIXELS[..., ::-1] / 2, "--std", 2)

    def test_compile_keeps_the_metadata_and_invents_nothing(self):
        model = self.file(identity("float32", described=metadata(([10], [2]))))
        self.call(NPU, "compile", model, "-o", "a.npu")
        self.check("a.npu", (PIXELS - 10.0) / 2)
        self.call(NPU, "compile", self.file(identity("float32")), "-o", "a.npu")
        self.unknown("a.npu")

    def test_quantize_records_the_options(self):
        """The concatenation widens the input's range, so that alone would mislead."""
        model = Model()
        x, y = model.input(SHAPE, "float32"), model.tensor([1, 6, 10, 6], "float32")
        parts = [x, through_convolution(model, x, -1.5)]
        model.add("CONCATENATION", parts, [y], table("ConcatenationOptions", axis=3))
        path = self.file(model.finish(y))
        call = NPU, "quantize", path, "--calibrate", "photos", "-o", "q.npu", "--int8-outputs"
        self.assertIn("--pixels", self.call(*call, status=1).stderr)
        for options, want in (
            ("--std 255", USUAL["0..1"]),
            ("--mean 103.9,116.8,123.7", PIXELS - [103.9, 116.8, 123.7]),
            ("--pixels caffe --int8-inputs", USUAL["caffe"]),
        ):
            self.call(*call, *options.split())
            self.check("q.npu", np.dstack([want, -1.5 * want]), steps=2)


class Metadata(PixelTest):
    def test_it_states_the_range(self):
        described = metadata((list(MEANS), list(STDS)))
        self.check(identity("float32", described=described), USUAL["imagenet"])
        self.check(identity("float32", described=described), USUAL["0..1"], "--pixels", "0..1")
        described = metadata(([0], [255]))
        self.check(identity(*calibrated(-1, 1), described=described), USUAL["0..1"])
        self.check(identity(*calibrated(0, 5), described=described), USUAL["0..1"])

    def test_bytes_stay_bytes_where_they_span_the_range(self):
        for encoding in ("uint8", 1 / 128, 128), ("uint8",):
            model = self.file(identity(*encoding, described=metadata(([127.5], [127.5]))))
            assert_array_equal(self.output(model, "-i", "photos/p.png")[0], PIXELS)

    def test_a_flaw_refuses_pictures_alone(self):
        array = self.save(np.zeros(SHAPE, np.int8))
        for described in (
            metadata(([0], [0])),
            metadata(([0], [1])),
            metadata(([0, 0], [255])),
            metadata(([0], [255]), ([0], [255])),
            metadata(([0], [255]))[:40],
        ):
            model = self.file(identity(*calibrated(0, 1), described=described))
            self.unknown(model, "metadata")
            self.check(model, USUAL["0..1"], "--pixels", "0..1")
            assert_array_equal(self.output(model, "-i", array), 0)


class QuantisedRange(PixelTest):
    def test_usual_ranges(self):
        for encoding, name in (
            (calibrated(0, 1), "0..1"),
            (calibrated(-1, 1), "-1..1"),
            (calibrated(0, 255), "0..255"),
            (calibrated(-2.118, 2.64), "imagenet"),
            (("uint8", 1 / 128, 128), "-1..1"),
            (("uint8", 1 / 256, 0), "0..1"),
            (("int8", 1 / 128, 0), "-1..1"),
            (("int16", 255 / 32767, 0), "0..255"),
            (("int16", 2.64 / 32767, 0), "imagenet"),
        ):
            self.check(identity(*encoding), USUAL[name], steps=1.01)

    def test_calibration_pictures_need_not_reach_white(self):
        self.check(identity(*calibrated(0, 0.985)), np.minimum(USUAL["0..1"], 0.985))

    def test_other_ranges(self):
        for low, high in (0, 5.4), (0, 0.8), (0, 1.1), (-1.1, 1.1), (-0.42, 2.82), (0, 200):
            self.unknown(identity(*calibrated(low, high)), "not a usual one")
        self.unknown(identity(*calibrated(-123.68, 151.06)), "caffe, which is BGR")
        for encoding in ("int16", 1 / 32767, 0), ("int8", 1 / 127, 0):
            self.unknown(identity(*encoding), "both 0..1 and -1..1")

    def joined(self, encoding, float_input):
        model = Model()
        x = model.input(SHAPE, *(["float32"] if float_input else encoding))
        if float_input:
            model.add("QUANTIZE", [x], [x := model.tensor(SHAPE, *encoding)])
        other = model.constant(np.zeros(SHAPE), *encoding)
        y = model.tensor([1, 6, 10, 6], *encoding)
        parts = [other, passed_on(model, x)]
        model.add("CONCATENATION", parts, [y], table("ConcatenationOptions", axis=3))
        return model.finish(y)

    def test_a_range_that_another_tensor_may_have_widened(self):
        for float_input in False, True:
            self.unknown(self.joined(calibrated(-1, 1), float_input), "shared")
            model = self.file(self.joined(calibrated(0, 1), float_input))
            got = self.output(model, "-i", "photos/p.png")
            assert_array_equal(got[0, ..., 3:], np.int16(PIXELS) - 128)


class FirstLayer(PixelTest):
    def chain(self, *steps):
        model = Model()
        x = passed_on(model, model.input(SHAPE, "float32"))
        for name, values in steps:
            if name == "REVERSE_V2":
                model.add(name, [x, model.constant(values)], [x := model.tensor(SHAPE, "float32")])
            elif name == "CONV_2D":
                x = through_convolution(model, x, values)
            else:
                x = arithmetic(model, name, x, values)
        return model.finish(x)

    def test_plain_rescaling(self):
        for steps, name in (
            ([("MUL", 1 / 255)], "0..1"),
            ([("DIV", [255])], "0..1"),
            ([("MUL", 1 / 127.5), ("ADD", -1)], "-1..1"),
            ([("SUB", 127.5), ("DIV", 127.5)], "-1..1"),
            ([("SUB", MEANS), ("MUL", 1 / STDS)], "imagenet"),
            ([("MUL", 1 / 255), ("SUB", MEANS / 255), ("DIV", STDS / 255)], "imagenet"),
            ([("REVERSE_V2", [3]), ("SUB", BGR_MEANS)], "caffe"),
            ([("SUB", BGR_MEANS)], "caffe"),
        ):
            self.check(self.chain(*steps), USUAL[name])

    def test_naming_the_range_keeps_the_order_of_the_colours(self):
        model = self.file(self.chain(("SUB", BGR_MEANS)))
        self.call(NPU, "compile", model, "-o", "a.npu", "--pixels", "0..255")
        for path in model, "a.npu":
            self.check(path, USUAL["caffe"], "--pixels", "0..255")
        self.check(model, PIXELS - BGR_MEANS, "--pixels", "0..255", "--channels", "rgb")

    def test_a_float16_constant(self):
        model = Model()
        x, factor = model.input(SHAPE, "float32"), model.tensor([1], "float32")
        model.add("DEQUANTIZE", [model.constant([1 / 256], "float16")], [factor])
        model.add("MUL", [factor, x], [y := model.tensor(SHAPE, "float32")])
        self.check(model.finish(y), PIXELS / 256)

    def test_other_first_layers_say_nothing(self):
        for steps in (
            [("CONV_2D", 1 / 255)],
            [("CONV_2D", 1), ("MUL", 1 / 255)],
            [("MUL", 0.5)],
            [("MUL", 0.001)],
            [("MUL", 255), ("SUB", MEANS)],
            [("SUB", 20)],
            [("ADD", 127.5)],
            [("MUL", 0)],
        ):
            self.unknown(self.chain(*steps))


if __name__ == "__main__":
    unittest.main()
