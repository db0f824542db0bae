# SPDX-License-Identifier: MIT
"""npu quantize mends what plain 8 bits ruin, as cheaply as it can, and does as it is told."""

import json
import re
import unittest

import numpy as np
from float_models import SHARED, Net, QuantizeCase
from tflite_writer import table

SIZES = np.geomspace(1, 1 / 200, 16)


def widths(report):
    return [(layer["reads"], layer["writes"]) for layer in report["layers"]]


def stream_with_an_outlier():
    """Nothing can take the large channel out of a residual stream that a tanh reads."""
    net = Net()
    x = net.project(net.source(1, 8, 16), net.weights(16, 16), name="first")
    y = net.project(x, net.weights(16, 16), bias=[300] + [0] * 15, name="block/second")
    y = net.binary("SUB", net.binary("ADD", x, y, name="block/sum"), [300] + [0] * 15)
    return net, net.project(net.apply("TANH", y), net.weights(16, 16), name="last")


class EightBitsTest(QuantizeCase):
    def assert_mended_in_8_bits(self, model, shape, scale=1):
        samples = self.normal(64, *shape) * np.float32(scale)
        self.verdict(model, samples, "--plain", status=1)
        report = self.verdict(model, samples)
        self.assertNotIn("int16", np.ravel(widths(report)))
        self.assertTrue(report["meets_goal"])
        others = self.normal(16, *shape) * np.float32(scale)
        self.assertGreater(self.figures(model, others)["cosine"], 0.99)
        return report

    def test_channels_are_equalised_through_a_relu_and_a_sum(self):
        net = Net()
        x = net.source(1, 32, 16)
        a, b = (net.project(x, net.weights(16, 16) * SIZES[:, None]) for _ in range(2))
        y = net.apply("RELU", net.binary("ADD", a, b))
        model = self.store(net, net.project(y, net.weights(16, 16) / SIZES))
        self.assert_mended_in_8_bits(model, (32, 16))

    def test_channels_are_equalised_through_hard_swish_and_silu(self):
        for name in "hard-swish", "SiLU":
            with self.subTest(name):
                net = Net()
                x = net.project(net.source(1, 8, 8, 16), net.weights(16, 16) * 8 * SIZES[:, None])
                if name == "SiLU":
                    x = net.binary("MUL", x, net.apply("LOGISTIC", x))
                else:
                    x = net.apply("HARD_SWISH", x)
                model = self.store(net, net.project(x, net.weights(16, 16) / SIZES))
                report = self.assert_mended_in_8_bits(model, (8, 8, 16))
                self.assertIn("gate", report["layers"][1]["why"])

    def test_an_output_that_a_hard_swish_reads_keeps_its_size(self):
        net = Net()
        sizes = np.geomspace(1, 1 / 40, 16)
        x = net.project(net.source(1, 8, 8, 16), net.weights(16, 16) * 8 * sizes[:, None])
        y = net.project(net.apply("HARD_SWISH", x), net.weights(16, 16) / sizes)
        model, samples = self.store(net, x, y), self.normal(16, 8, 8, 16)
        self.verdict(model, samples)
        self.assertLess(self.figures(model, samples)["largest_difference"], 1)

    def test_a_resize_does_not_drift(self):
        net = Net()
        x = net.project(net.source(1, 4, 100, 8), net.weights(8, 8))
        x = net.apply("RESIZE_BILINEAR", x, net.constant([4, 300]), shape=[1, 4, 300, 8])
        model, samples = (
            self.store(net, net.project(x, net.weights(8, 8))),
            self.normal(8, 4, 100, 8),
        )
        layers = self.verdict(model, samples, "--plain")["layers"]
        self.assertEqual([layer["reads"] for layer in layers], ["int8"] * 3)
        self.assertGreater(self.figures(model, samples)["cosine"], 0.9995)

    def test_features_of_any_sizes_keep_their_bits(self):
        net, sizes = Net(), np.geomspace(1e-3, 1e5, 16)
        model = self.store(net, net.project(net.source(1, 16), net.weights(16, 16) / sizes))
        report = self.assert_mended_in_8_bits(model, (16,), sizes)
        self.assertEqual(report["float_macs"], 0)

    def test_no_steps_are_spent_where_an_activation_is_flat(self):
        net = Net()
        x = net.project(net.source(1, 256, 16), np.eye(16), bias=[-300] + [0] * 15)
        model = self.store(net, net.apply("GELU", x))
        samples, errors = self.normal(24, 256, 16), []
        for options in ["--plain"], ["--precision", "*=int8"]:
            report = self.verdict(model, samples, "--accept-loss", *options)
            errors.append(report["outputs"][0]["error"])
        self.assertLess(errors[1], errors[0] / 2)

    def test_rounding_errors_of_weights_cancel(self):
        """The inputs are nearly one value, and the small weights are all under half a step."""
        net, weights = Net(), np.full((8, 128), 0.003)
        weights[:, 0] = np.linspace(1, 1.2, 8)
        model = self.store(net, net.project(net.source(1, 16, 128), weights))
        for offset, varies in (3, 0), (0, 1):
            samples = offset + varies * self.normal(64, 16, 1) + self.normal(64, 16, 128) / 4
            plain = self.verdict(model, samples, "--plain", status=1)["outputs"][0]["error"]
            self.assertLess(self.verdict(model, samples)["outputs"][0]["error"], plain / 5)

    def test_a_value_that_is_always_rounded_one_way_leaves_no_offset(self):
        """Every channel rests at 0.45 of a step, apart from a few spikes of 255 steps."""
        net = Net()
        x = net.project(net.source(1, 256, 64), np.eye(64), bias=0.45 / 255)
        model = self.store(net, net.project(x, np.ones((8, 64))))
        samples, errors = np.float32(self.normal(16, 256, 64) > 2.6), []
        for options in ["--plain"], ["--precision", "*=int8"]:
            report = self.verdict(model, samples, "--accept-loss", *options)
            errors.append(report["outputs"][0]["error"])
        self.assertLess(errors[1], errors[0] / 5)


class WidthsTest(QuantizeCase):
    def setUp(self):
        super().setUp()
        self.model, self.samples = self.store(*stream_with_an_outlier()), self.normal(64, 8, 16)

    def by_name(self, *options, status=0):
        report = self.verdict(self.model, self.samples, *options, status=status)
        return dict(zip((each["name"] for each in report["layers"]), widths(report), strict=True))

    def test_only_what_needs_it_is_widened(self):
        self.verdict(self.model, self.samples, "--plain", status=1)
        layers = self.by_name()
        self.assertEqual(layers["block/second"], ("int8", "int16"))
        self.assertEqual(layers["block/sum"], ("int16", "int16"))
        self.assertEqual(layers["last"], ("int8", "int8"))
        self.assertGreater(self.figures(self.model, self.normal(16, 8, 16))["cosine"], 0.99)

    def test_a_good_model_stays_as_it_is(self):
        net = Net()
        model = self.store(net, net.project(net.source(1, 8, 16), net.weights(16, 16)))
        report = self.verdict(model, self.samples)
        self.assertEqual(widths(report), [("int8", "int8")])
        self.assertEqual(report["cycles"], report["plain_cycles"])
        self.assertGreater(report["cycles"], 0)

    def test_float_is_the_last_resort(self):
        net = Net()
        x = net.project(net.source(1, 8, 16), net.weights(16, 16), name="first")
        self.model = self.store(net, net.project(x, net.weights(16, 16), bias=1e6, name="lifted"))
        layers = self.by_name()
        self.assertEqual((layers["first"][0], layers["lifted"][0]), ("int8", "float"))

    def test_a_higher_goal_is_met_or_refused(self):
        report = self.verdict(self.model, self.samples, "--goal", 0.9998)
        self.assertLess(report["outputs"][0]["error"], 0.02)
        self.assertIn("misses the goal", self.refusal(self.model, self.samples, "--goal", 1 - 1e-9))
        for goal in "1", "0.2", "99%", "nan":
            self.quantize(self.model, self.samples, "--goal", goal, status=2)

    def test_a_lower_goal_passes_what_the_default_would_not(self):
        net = Net()
        model = self.store(net, net.project(net.source(1, 8, 16), net.weights(16, 16), bias=220))
        self.verdict(model, self.samples, "--plain", status=1)
        self.assertEqual(widths(self.verdict(model, self.samples, "--goal", 0.9)), [("int8",) * 2])

    def test_precisions_are_forced_by_name_pattern_and_number(self):
        layers = self.by_name("--precision", "last=int16", "--precision", "#0=float")
        self.assertEqual((layers["last"], layers["first"]), (("int16",) * 2, ("float",) * 2))
        layers = self.by_name("--precision", "block/*=int8", status=1)
        self.assertEqual(layers["block/sum"], ("int8", "int8"))
        for wrong in "lost", "#99":
            refusal = self.refusal(self.model, self.samples, "--precision", f"{wrong}=int8")
            self.assertIn(f"no layer '{wrong}'", refusal)
        self.quantize(self.model, self.samples, "--precision", "last=int4", status=2)

    def test_the_judged_samples_set_no_range(self):
        net = Net()
        model = self.store(net, net.project(net.source(1, 8, 16), net.weights(16, 16)))
        files = set()
        for index in range(6):
            samples = self.samples.copy()
            samples[index] *= 2
            report = self.verdict(model, samples, "--plain")
            files.add(self.result.read_bytes())
        self.assertTrue(report["held_out"])
        self.assertEqual(report["outputs"][0]["samples"], 16)
        self.verdict(model, self.samples, "--plain")
        self.assertIn(self.result.read_bytes(), files)
        self.assertGreater(len(files), 3)
        self.assertFalse(self.verdict(model, self.samples[:31])["held_out"])

    def test_the_same_inputs_give_the_same_file_on_any_number_of_threads(self):
        """The tensors are large enough to be shared out."""
        net = Net()
        x = net.project(net.source(1, 384, 128), net.weights(300, 128))
        model = self.store(net, net.project(net.apply("GELU", x), net.weights(64, 300)))
        samples, results = self.normal(8, 384, 128), []
        for threads in 1, 2, 3:
            report = self.verdict(model, samples, "--goal", 0.99985, "--threads", threads)
            results.append((report, self.result.read_bytes()))
        self.assertGreater(report["cycles"], report["plain_cycles"])
        self.assertTrue(results[0] == results[1] == results[2])

    def test_the_report_leads_with_the_verdict_and_fits_a_terminal(self):
        lines = self.quantize(self.model, self.samples).stdout.splitlines()
        self.assertIn("good: it meets the goal of 0.99", lines[0])
        self.assertRegex(lines[1], r"cycles +about \d+")
        self.assertRegex("\n".join(lines), r"Widened, because.*\n(  .*\n)*.*8 > 16.* block/second")
        self.assertLessEqual(max(map(len, lines[1:])), 80)
        self.assertIn(" last\n", self.quantize(self.model, self.samples, "--layers").stdout)

    def test_the_page_holds_the_report_and_names_stay_text(self):
        net = Net()
        y = net.project(net.source(1, 8, 16), net.weights(4, 16), name="</script><b>")
        model, page = self.store(net, y), self.folder / "page.html"
        report = self.verdict(model, self.samples, "--html", page)
        data = re.search(r'id="data">(.*?)</script>', page.read_text())[1]
        self.assertEqual(json.loads(data)["report"]["layers"][0]["name"], "</script><b>")
        self.assertEqual(json.loads(data)["report"].keys(), report.keys())
        self.assertIn("the model itself", self.refusal(model, self.samples, "--html", model))

    def test_coordinates_are_not_rounded(self):
        net = Net()
        x = net.source(1, 16)
        place = net.binary("ADD", net.binary("MUL", net.apply("TANH", net.dense(x, 8)), 400), 500)
        index = net.apply("CAST", net.apply("FLOOR", place), dtype="int32")
        values = net.floats(np.sin(np.arange(1000) / 20))
        y = net.apply("GATHER", values, index, shape=[1, 8], options=table("GatherOptions"))
        layers = self.verdict(self.store(net, y), self.normal(24, 16), "--accept-loss")["layers"]
        self.assertEqual(layers[0]["writes"], "int16")
        self.assertEqual({each["why"] for each in layers[1:-1]}, {"coordinates are never rounded"})

    @unittest.skipUnless(SHARED.is_dir(), "there are no outside models")
    def test_outside_models(self):
        for name in "tabular", "grid_sample", "outlier_channel", "max_pool_pad":
            with self.subTest(name):
                case = SHARED / f"field/float_{name}"
                self.assertTrue(
                    self.verdict(case / "model.tflite", case / "calibrate")["meets_goal"]
                )
                figures = self.figures(case / "model.tflite", case / "case0/input_0.npy")
                self.assertGreater(figures["cosine"], 0.99)


if __name__ == "__main__":
    unittest.main(verbosity=2)
