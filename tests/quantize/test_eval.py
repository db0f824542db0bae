# SPDX-License-Identifier: MIT
"""npu eval counts rightly, and never guesses which class a subfolder stands for."""

import json
import unittest

import numpy as np
from float_models import Net, QuantizeCase
from tflite_writer import table
from tool import NPU

CLASSES = 12
NAMES = [f"class {letter}" for letter in "lkjihgfedcba"]


class EvalTest(QuantizeCase):
    def setUp(self):
        super().setUp()
        self.model = self.scaled("model.tflite", np.ones(CLASSES))

    def scaled(self, name, gains):
        net = Net()
        return self.write(name, net.finish(net.project(net.source(1, CLASSES), np.diag(gains))))

    def sort_samples(self, names):
        """Each class has two samples that rank it first, one fifth, and one sixth."""
        for index, name in enumerate(names):
            (self.folder / "data" / name).mkdir(parents=True)
            for place, rank in enumerate([4, 5, 0, 0]):
                scores = np.roll(-np.arange(CLASSES, dtype=np.float32), index - rank)
                self.save(scores, f"data/{name}/{place}.npy")

    def evaluate(self, *options, status=0):
        done = self.call(NPU, "eval", self.model, "data", "--json", *options, status=status)
        return done.stderr if status else json.loads(done.stdout)["outputs"][0]

    def assert_right(self, *options):
        output = self.evaluate(*options)
        self.assertEqual((output["top1"], output["top5"]), (0.5, 0.75))

    def test_numbered_folders(self):
        self.sort_samples([f"{index}_thing" for index in range(CLASSES)])
        self.assert_right()
        self.assertIn(
            "top-5        75.0 % (36 of 48)", self.call(NPU, "eval", self.model, "data").stdout
        )
        self.assertLess(self.evaluate("--classes", "sorted")["top1"], 0.2)

    def test_some_of_the_classes_counted_from_one(self):
        self.sort_samples(["1", "2", "3"])
        self.assertIn("--classes", self.evaluate(status=1))
        self.assert_right("--classes", "from-1")

    def test_folders_in_the_order_of_their_names(self):
        self.sort_samples(sorted(NAMES))
        self.assert_right()

    def test_folders_in_another_order_need_labels(self):
        self.sort_samples([name.upper().replace(" ", "_") for name in NAMES])
        self.assertIn("--labels", self.evaluate(status=1))
        self.assertIsNone(self.evaluate("--against", self.model)["top1"])
        self.assert_right("--labels", self.write("labels.txt", "\n".join(NAMES).encode()))
        wrong = self.write("wrong.txt", "\n".join(["other", *NAMES[1:]]).encode())
        self.assertIn(
            "'CLASS_L' has the name of no label", self.evaluate("--labels", wrong, status=1)
        )

    def test_a_heading_is_no_label(self):
        self.sort_samples(NAMES[:3])
        self.assert_right("--labels", self.write("a.txt", "\n".join(["Label", *NAMES]).encode()))
        short = self.write("b.txt", "\n".join(["class_name", *NAMES[:-1]]).encode())
        self.assertRegex(self.evaluate("--labels", short, status=1), "heading.*has 11 labels")

    def test_samples_without_classes_need_another_model(self):
        (self.folder / "data").mkdir()
        samples, gains = 3 * self.normal(50, CLASSES), np.linspace(0.5, 1.5, CLASSES)
        self.save(samples, "data/stack.npy")
        self.assertIn("--against", self.evaluate(status=1))
        output = self.evaluate("--against", self.scaled("other.tflite", gains))

        other = samples * gains
        lengths = np.linalg.norm(samples, axis=1) * np.linalg.norm(other, axis=1)
        cosines = (samples * other).sum(1) / lengths
        same = samples.argmax(1) == other.argmax(1)
        sure = np.exp(other).max(1) / np.exp(other).sum(1) > 0.5
        self.assertEqual((output["top1"], output["sure_samples"]), (None, sure.sum()))
        for key, expected in [
            ("cosine", cosines.mean()),
            ("worst_cosine", cosines.min()),
            ("agreement", same.mean()),
            ("sure_agreement", same[sure].mean()),
            ("largest_difference", abs(samples - other).max()),
        ]:
            self.assertAlmostEqual(output[key], expected, places=5)

    def test_a_model_with_integer_ports_is_compared_by_real_values(self):
        samples = self.normal(20, CLASSES)
        self.verdict(self.model, samples, "--int8-inputs", "--int8-outputs")
        self.assertGreater(self.figures(self.model, samples / 2)["worst_cosine"], 0.999)

    def test_a_nan_is_no_small_difference(self):
        (self.folder / "data").mkdir()
        self.save(self.normal(4, CLASSES), "data/stack.npy")
        other = self.scaled("other.tflite", [np.nan] + [1] * (CLASSES - 1))
        done = self.call(NPU, "eval", self.model, "data", "--against", other)
        self.assertIn("difference   inf at most", done.stdout)

    def test_variables_start_afresh_for_each_file(self):
        net = Net()
        handle = net.tensor([], "resource")
        net.add("VAR_HANDLE", [], [handle], table("VarHandleOptions", sharedName="total"))
        x = net.source(1, CLASSES)
        total = net.binary("ADD", net.apply("READ_VARIABLE", handle, shape=x.shape), x)
        net.add("ASSIGN_VARIABLE", [handle, total], [])
        plain, self.model = self.model, self.write("summing.tflite", net.finish(total))
        self.sort_samples([str(index) for index in range(CLASSES)])
        self.assert_right("--classes", "from-0")
        self.model, summing = plain, self.model
        self.assertEqual(self.evaluate("--against", summing)["largest_difference"], 0)

        stack = self.save(np.ones((3, CLASSES), np.float32), "stack.npy")
        report = self.report("eval", summing, stack, "--against", plain)
        self.assertEqual(report["outputs"][0]["largest_difference"], 2)

    def test_wrong_calls(self):
        self.call(NPU, "eval", self.model, status=2)
        self.call(NPU, "eval", self.model, "a", "b", status=2)
        self.assertIn("data", self.evaluate(status=1))


if __name__ == "__main__":
    unittest.main(verbosity=2)
