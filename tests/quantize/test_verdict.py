# SPDX-License-Identifier: MIT
"""npu quantize passes good models, and refuses ruined ones and samples on another scale."""

import unittest

import numpy as np
from float_models import Net, QuantizeCase
from tflite_writer import table
from tool import FLOAT_MODEL, NPU


def top_three(net, x):
    values, indexes = net.tensor([1, 3], "float32"), net.tensor([1, 3], "int32")
    net.add("TOPK_V2", [net.dense(x, 200), net.constant(3)], [values, indexes])
    return indexes


def whole_numbers(net, x):
    return net.apply("CAST", net.dense(x, 4, gain=1000), dtype="int32")


def sparse_mask(net, x):
    return net.apply("GREATER", net.dense(x, 400), net.floats([2]), dtype="bool")


HEADS = {
    "logits": ("values", lambda net, x: net.dense(x, 10)),
    "softmax": ("probabilities", lambda net, x: net.softmax(net.dense(x, 10, gain=4))),
    "sigmoid": ("values", lambda net, x: net.apply("LOGISTIC", net.dense(x, 1, gain=3))),
    "one value": ("values", lambda net, x: net.dense(x, 1)),
    "offset": ("values", lambda net, x: net.dense(x, 1, bias=10)),
    "class": ("labels", lambda net, x: net.top_class(net.dense(x, 10))),
    "mask": ("labels", sparse_mask),
    "top three": ("values", top_three),
    "whole numbers": ("values", whole_numbers),
}


class VerdictTest(QuantizeCase):
    """These quantise plainly, since the default would mend what they ruin."""

    def quantize(self, model, samples, *options, status=0):
        return super().quantize(model, samples, "--plain", *options, status=status)

    def test_few_class_indexes_may_change(self):
        net = Net()
        weights, biases = net.floats(np.eye(2)), net.floats([0, 0])
        scores = net.apply("FULLY_CONNECTED", net.source(1, 2), weights, biases)
        model = self.store(net, net.top_class(scores))
        for ties, status in (2, 0), (4, 1):
            samples = np.float32([[0.7, 0.7001]] * ties + [[2, 0], [0, 2]] * (15 - ties // 2))
            report = self.verdict(model, samples, status=status)
            self.assertAlmostEqual(report["outputs"][0]["error"], ties / 30)

    def test_each_kind_of_output_passes_when_good_and_fails_when_ruined(self):
        for name, (kind, head) in HEADS.items():
            for spoiled in False, True:
                with self.subTest(name, spoiled=spoiled):
                    net = Net()
                    x = net.dense(net.source(1, 16), 16)
                    model = self.store(net, head(net, net.spoil(x) if spoiled else x))
                    report = self.verdict(model, self.normal(256, 16), status=int(spoiled))
                    (output,) = report["outputs"]
                    self.assertEqual(report["verdict"], "ruined" if spoiled else "good")
                    self.assertEqual(output["kind"], kind)
                    if spoiled:
                        self.assertEqual(report["layers"][output["jump_layer"]]["name"], "narrowed")

    def test_a_ruined_output_is_named_beside_a_good_one(self):
        net = Net()
        x = net.dense(net.source(1, 16), 16)
        model = self.store(net, net.dense(x, 500, gain=100), net.dense(net.spoil(x), 2, name="y"))
        samples = self.normal(30, 16)
        done = self.quantize(model, samples, status=1)
        for text in done.stdout.splitlines()[0], done.stderr:
            self.assertRegex(text, "ruin output 1 'y'.*FULLY_CONNECTED 'narrowed'")
        self.assertIn("--accept-loss", done.stderr)
        report = self.verdict(model, samples, "--accept-loss")
        self.assertEqual(report["verdict"], "ruined")
        self.assertEqual([bool(each["why_ruined"]) for each in report["outputs"]], [False, True])

    def test_a_layer_that_does_not_feed_an_output_is_not_blamed(self):
        net = Net()
        x = net.source(1, 16)
        model = self.store(net, x, net.dense(x, 8))
        report = self.verdict(model, self.normal(16, 16) + 1000, "--int8-outputs", status=1)
        self.assertEqual(report["layers"][report["outputs"][0]["jump_layer"]]["macs"], 0)

    def test_an_older_file_outlives_a_refusal(self):
        net = Net()
        model = self.store(net, net.spoil(net.source(1, 16)))
        self.result.write_text("older")
        samples = self.save(self.normal(8, 16))
        arguments = model, "--calibrate", samples, "--plain", "-o", self.result
        self.call(NPU, "quantize", *arguments, status=1)
        self.assertEqual(self.result.read_text(), "older")

    def test_offsets_and_large_neighbours_hide_nothing(self):
        for name, units, head in [
            ("one offset", 1, {"bias": 1e4}),
            ("a shared offset", 300, {"bias": 1e4}),
            ("an offset each", 300, {"bias": np.arange(300) * 30}),
            ("a small target", 2, {"gain": [[1], [3000]]}),
        ]:
            with self.subTest(name):
                net = Net()
                y = net.dense(net.dense(net.source(1, 16), 16), units, name="y", **head)
                refusal = self.refusal(self.store(net, y), self.normal(30, 16))
                self.assertIn("layer 1, FULLY_CONNECTED 'y'", refusal)

    def test_a_few_ruined_samples_are_not_averaged_away(self):
        net = Net()
        model = self.store(net, net.dense(net.spoil(net.source(1, 16)), 10))
        samples = self.normal(250, 16) * 0.001
        samples[:, 0] = 1 - 2 * (np.arange(250) % 2)
        self.verdict(model, samples)
        samples[::10] = self.normal(25, 16)
        (output,) = self.verdict(model, samples, status=1)["outputs"]
        self.assertLess(output["error"], 0.2)
        self.assertEqual(output["why_ruined"], "too many samples are wrong")

    def test_int8_ports_are_judged_too(self):
        net = Net()
        y = net.apply("EXP", net.dense(net.source(1, 16), 1, gain=5))
        model, samples = self.store(net, y), self.normal(30, 16)
        self.verdict(model, samples)
        self.verdict(model, samples, "--int8-outputs", status=1)

    def test_a_sigmoid_that_stays_near_zero_is_good(self):
        net = Net()
        y = net.apply("LOGISTIC", net.dense(net.source(1, 16), 8, bias=-9))
        self.verdict(self.store(net, y), self.normal(32, 16))

    def test_samples_past_those_kept_are_judged_evenly(self):
        net = Net()
        model = self.store(net, net.dense(net.spoil(net.source(1, 16)), 10))
        samples = self.normal(2000, 16)
        samples[:1000, 1:] = 0
        report = self.verdict(model, samples, status=1)
        (output,) = report["outputs"]
        self.assertEqual(report["samples"], 2000)
        self.assertIn(output["samples"], range(50, 80))
        self.assertAlmostEqual(output["wrong_samples"] / output["samples"], 0.5, delta=0.15)

    def test_a_function_between_8_bit_layers_is_not_said_to_be_float(self):
        net = Net()
        x = net.apply("EXP", net.dense(net.source(1, 16), 16, gain=0.3))
        model = self.store(net, net.apply("EXP", net.dense(x, 4, gain=0.3)))
        layers = self.verdict(model, self.normal(32, 16))["layers"]
        self.assertIsNone(layers[1]["why_float"])
        self.assertIn("not between 8-bit layers", layers[3]["why_float"])

    def test_a_maximum_and_a_pool_stay_8_bit(self):
        net = Net()
        x = net.source(1, 16)
        y = net.apply("MAXIMUM", net.dense(x, 16), net.dense(x, 16))
        y = net.apply("RESHAPE", y, net.constant([1, 4, 4, 1]), shape=[1, 4, 4, 1])
        window = dict.fromkeys(["strideH", "strideW", "filterHeight", "filterWidth"], 2)
        options = table("Pool2DOptions", **window)
        y = net.apply("MAX_POOL_2D", y, shape=[1, 2, 2, 1], options=options)
        layers = self.verdict(self.store(net, y), self.normal(32, 16))["layers"]
        self.assertEqual([layer["why_float"] for layer in layers], [None] * 5)

    def test_names_that_promise_another_format_are_refused(self):
        samples = self.save(self.random.rand(4, 28, 28))
        (self.folder / "link").symlink_to("target.tflite")
        for command in ["compile"], ["quantize", "--calibrate", samples]:
            for name in "q.tflite", "Q.TFLITE", "q.lite", "q.onnx", "q.npu.pt", "link":
                done = self.call(NPU, *command, FLOAT_MODEL, "-o", name, status=1)
                self.assertIn("end the name in .npu", done.stderr)
                self.assertFalse((self.folder / name).exists())
            for name in "q.tflite.npu", "q", "q.bin":
                self.call(NPU, *command, FLOAT_MODEL, "-o", name)


class StraysTest(QuantizeCase):
    def setUp(self):
        super().setUp()
        net = Net()
        self.net = self.store(net, net.dense(net.source(1, 8, 8, 1), 10))

    def pictures(self, count):
        return self.random.randint(0, 256, (count, 8, 8, 1)).astype(np.float32)

    def test_strays_are_named(self):
        for count, strays, usual, odd in [
            (200, [77], 1 / 255, 1),
            (200, [3, 50, 199], 1 / 255, 1),
            (200, [77], 1, 1 / 255),
            (200, [0, 1, 2], 1, 1 / 255),
            (200, [9], 1 / 255, 1 / 255**2),
            (200, [9], 1, -20),
            (3, [1], 1 / 255, 1),
        ]:
            with self.subTest(count=count, strays=strays, odd=odd):
                samples = self.pictures(count) * usual
                samples[strays] *= odd / usual
                refusal = self.refusal(self.net, samples, "--accept-loss")
                self.assertEqual(refusal.count("stack.npy["), len(strays), refusal)
                for index in strays:
                    self.assertIn(f"stack.npy[{index}]", refusal)
                self.verdict(self.net, samples, "--accept-strays", "--accept-loss")

    def test_a_signed_sample_among_unsigned_ones_is_named(self):
        samples = self.pictures(40) / 255
        samples[5, 0, 0] = -1
        self.verdict(self.net, samples)
        samples[17] = 2 * samples[17] - 1
        self.assertRegex(self.refusal(self.net, samples), r": \S*stack.npy\[17\] is on another")
        self.verdict(self.net, 2 * self.pictures(40) / 255 - 1)

    def test_a_stray_file_is_named(self):
        (self.folder / "samples").mkdir()
        for index, sample in enumerate(self.pictures(20)):
            self.save(sample / (1 if index == 7 else 255), f"samples/{index}.npy")
        self.assertIn("samples/7.npy is on another scale", self.refusal(self.net, "samples"))

    def test_values_that_are_not_finite_are_named(self):
        for value in np.nan, np.inf, -np.inf:
            samples = self.pictures(9)
            samples[4, 0, 0] = value
            self.assertRegex(self.refusal(self.net, samples), r"stack.npy\[4\].*NaN")

    def test_samples_of_nothing_but_zeros_are_refused(self):
        self.assertIn("0 in every sample", self.refusal(self.net, self.pictures(9) * 0))

    def test_dark_pictures_are_no_strays(self):
        for dark in 1, 5, 49:
            for levels in 1, 2, 4, 16:
                if dark == 49 and levels < 4:
                    continue
                samples = self.pictures(50)
                samples[:dark] %= levels
                self.verdict(self.net, samples / 255, "--accept-loss")

    def test_a_dimmed_picture_is_no_stray(self):
        samples = self.pictures(50) / 255
        samples[7] *= 0.01
        self.verdict(self.net, samples)

    def test_heavy_tails_are_no_strays(self):
        for _ in range(10):
            for samples in [
                self.random.standard_t(2, (200, 8, 8, 1)),
                self.random.lognormal(0, 2, (200, 8, 8, 1)),
                self.normal(200, 8, 8, 1) * self.random.lognormal(0, 1.5, (200, 1, 1, 1)),
            ]:
                self.verdict(self.net, samples, "--accept-loss")


if __name__ == "__main__":
    unittest.main(verbosity=2)
