# SPDX-License-Identifier: MIT
"""npu quantize recognises the parts of a transformer, however an exporter spells them."""

import unittest

import numpy as np
from float_models import Net, QuantizeCase
from tflite_writer import table

TOKENS, WIDTH = 12, 16
GAINS, OFFSETS = np.linspace(-1, 2, WIDTH), np.linspace(0.5, -0.5, WIDTH)


def textbook(net, x):
    centred = net.binary("SUB", x, net.mean(x, 2))
    variance = net.mean(net.binary("POW", centred, [2]), 2)
    y = net.binary("DIV", centred, net.apply("SQRT", net.binary("ADD", variance, [1e-3])))
    return net.binary("ADD", net.binary("MUL", y, GAINS), OFFSETS)


def keras(net, x):
    mean = net.mean(x, 2)
    variance = net.mean(net.binary("SQUARED_DIFFERENCE", x, mean), 2)
    factor = net.binary("MUL", net.apply("RSQRT", net.binary("ADD", variance, [1e-3])), GAINS)
    shift = net.binary("SUB", net.floats(OFFSETS), net.binary("MUL", mean, factor))
    return net.binary("ADD", net.binary("MUL", x, factor), shift)


def mean_of_squares(net, x):
    mean, squares = net.mean(x, 2), net.mean(net.apply("SQUARE", x), 2)
    variance = net.binary("SUB", squares, net.binary("MUL", mean, mean))
    factor = net.apply("RSQRT", net.binary("ADD", variance, [1e-5]))
    return net.binary("MUL", net.binary("SUB", x, mean), factor)


def rms(net, x):
    squares = net.binary("ADD", net.mean(net.binary("MUL", x, x), 2), [1e-6])
    return net.binary("MUL", net.binary("MUL", x, net.binary("POW", squares, [-0.5])), GAINS)


def across_tokens(net, x):
    squares = net.binary("ADD", net.mean(net.binary("MUL", x, x), 1), [1e-6])
    return net.binary("MUL", x, net.apply("RSQRT", squares))


def gains_by_token(net, x):
    squares = net.binary("ADD", net.mean(net.binary("MUL", x, x), 2), [1e-6])
    factor = net.binary("MUL", net.apply("RSQRT", squares), np.linspace(1, 2, TOKENS)[:, None])
    return net.binary("MUL", x, factor)


def unit_length(net, x):
    options = table("ReducerOptions", keepDims=True)
    total = net.apply(
        "SUM", net.apply("SQUARE", x), net.constant([1]), shape=[1, 1], options=options
    )
    return net.binary("MUL", x, net.apply("RSQRT", net.binary("ADD", total, [1e-5])))


def epsilon_after_root(net, x, epsilon=1e-4):
    size = net.apply("SQRT", net.mean(net.apply("SQUARE", x), len(x.shape) - 1))
    return net.binary("DIV", x, net.binary("ADD", size, [epsilon]))


def gelu_by_tanh(net, x, cubic=0.044715):
    inner = net.binary("ADD", x, net.binary("MUL", net.binary("POW", x, [3]), [cubic]))
    gate = net.apply("TANH", net.binary("MUL", inner, [np.sqrt(2 / np.pi)]))
    return net.binary("MUL", net.binary("MUL", x, [0.5]), net.binary("ADD", gate, [1]))


def hard_swish(net, x):
    gate = net.apply("RELU6", net.binary("ADD", x, [3]))
    return net.binary("DIV", net.binary("MUL", x, gate), [6])


def product(net, a, b, flip=False):
    shape = [*a.shape[:-1], b.shape[-2 if flip else -1]]
    options = table("BatchMatMulOptions", adjY=flip)
    return net.apply("BATCH_MATMUL", a, b, shape=shape, options=options)


def attention(net, hide):
    x, mask = net.source(1, TOKENS, WIDTH), net.source(1, 1, TOKENS, name="mask")
    queries, keys, values = (net.project(x, net.weights(WIDTH, WIDTH)) for _ in range(3))
    scores = net.binary("MUL", product(net, queries, keys, flip=True), [WIDTH**-0.5])
    return product(net, hide(net, scores, mask), values)


def by_sum(net, scores, mask, low=-3.4e38):
    hidden = net.binary("MUL", net.binary("SUB", net.floats([1]), mask), [low])
    return net.softmax(net.binary("ADD", scores, hidden))


def by_filling(net, scores, mask):
    hidden = net.apply("EQUAL", mask, net.floats([0]), dtype="bool")
    filled = net.apply("SELECT_V2", hidden, net.floats([-np.inf]), scores, shape=scores.shape)
    shares = net.softmax(filled)
    undefined = net.apply("NOT_EQUAL", shares, shares, dtype="bool")
    return net.apply("SELECT_V2", undefined, net.floats([0]), shares)


class FormsTest(QuantizeCase):
    def middle_of(self, spell):
        """The types of the layers that are left between two dense ones."""
        net = Net()
        x = net.project(net.source(1, TOKENS, WIDTH), net.weights(WIDTH, WIDTH), bias=1)
        y = net.apply("TANH", net.project(x, net.weights(WIDTH, WIDTH)))
        y = net.binary(
            "ADD", y, net.project(spell(net, net.project(x, np.eye(WIDTH))), np.eye(WIDTH))
        )
        model = self.store(net, y)
        report = self.verdict(model, self.normal(16, TOKENS, WIDTH))
        self.assertGreater(self.figures(model, self.normal(4, TOKENS, WIDTH))["cosine"], 0.995)
        return [layer["type"] for layer in report["layers"][4:-2]]

    def test_each_spelling_becomes_one_operation(self):
        for spell, expected in [
            (textbook, "LAYER_NORM"),
            (keras, "LAYER_NORM"),
            (mean_of_squares, "LAYER_NORM"),
            (rms, "RMS_NORM"),
            (gelu_by_tanh, "GELU"),
            (hard_swish, "HARD_SWISH"),
        ]:
            with self.subTest(spell.__name__):
                self.assertEqual(self.middle_of(spell), [expected])

    def test_a_norm_that_is_read_in_two_shapes_leaves_nothing_behind(self):
        net = Net()
        x = keras(net, net.project(net.source(1, TOKENS, WIDTH), net.weights(WIDTH, WIDTH)))
        rows = net.apply("RESHAPE", x, net.constant([TOKENS, WIDTH]), shape=[TOKENS, WIDTH])
        y = net.binary("ADD", x, net.project(rows, net.weights(WIDTH, WIDTH)))
        layers = self.verdict(self.store(net, y), self.normal(8, TOKENS, WIDTH))["layers"]
        self.assertNotIn("MEAN", [layer["type"] for layer in layers])

    def test_what_only_looks_alike_is_left(self):
        for spell in across_tokens, gains_by_token, lambda net, x: gelu_by_tanh(net, x, 0.05):
            self.assertFalse({"LAYER_NORM", "RMS_NORM", "GELU"} & set(self.middle_of(spell)))

    def test_one_quiet_row_shows_where_the_epsilon_stands(self):
        for spell, gain, limit in (unit_length, 1e-3, 0.02), (epsilon_after_root, 1e-4, 0.2):
            with self.subTest(spell.__name__):
                net = Net()
                x = spell(net, net.dense(net.source(1, 16), 256, gain=gain))
                model, samples = self.store(net, net.dense(x, 16)), self.normal(24, 16)
                self.verdict(model, samples)
                self.assertLess(self.figures(model, samples)["largest_difference"], limit)

    def test_an_epsilon_after_the_root_still_guards_a_row_of_zeros(self):
        net = Net()
        x = net.project(net.source(1, TOKENS, WIDTH), net.weights(WIDTH, WIDTH))
        y = net.project(epsilon_after_root(net, x, 1e-6), net.weights(WIDTH, WIDTH))
        model, samples = self.store(net, y), self.normal(8, TOKENS, WIDTH)
        samples[:, -1] = 0
        layers = self.verdict(model, samples)["layers"]
        self.assertGreater(self.figures(model, samples)["cosine"], 0.99)
        self.assertEqual([layer["reads"] for layer in layers], ["int8"] * 3)

    def test_the_verdict_sees_what_a_rewrite_has_changed(self):
        net = Net()
        x = net.project(net.source(1, TOKENS, WIDTH), net.weights(WIDTH, WIDTH))
        y = net.project(epsilon_after_root(net, x, 1e-6), net.weights(WIDTH, WIDTH))
        samples = 1e-6 * self.normal(8, TOKENS, WIDTH)
        self.assertEqual(self.verdict(self.store(net, y), samples, status=1)["verdict"], "ruined")

    def test_a_mask_hides_all_even_if_no_sample_had_one(self):
        masks = np.float32(np.arange(TOKENS) < np.arange(8, 12).repeat(2)[:, None])[:, None]
        for hide in by_sum, lambda *given: by_sum(*given, -10000), by_filling:
            for seen in masks, np.ones_like(masks):
                net = Net()
                model = self.store(net, attention(net, hide))
                np.savez(self.folder / "seen.npz", x=self.normal(8, TOKENS, WIDTH), mask=seen)
                np.savez(self.folder / "new.npz", x=self.normal(8, TOKENS, WIDTH), mask=masks)
                layers = self.verdict(model, "seen.npz")["layers"]
                integer = [each["type"] for each in layers if each["reads"] == "int8"]
                self.assertEqual(integer[3:], ["BATCH_MATMUL", "ADD", "SOFTMAX", "BATCH_MATMUL"])
                self.assertGreater(self.figures(model, "new.npz")["cosine"], 0.995)

    def test_a_row_that_is_filled_throughout_stays_level(self):
        net = Net()
        x = net.project(net.source(1, TOKENS, WIDTH), 3 * net.weights(WIDTH, WIDTH))
        hidden = net.constant(np.arange(TOKENS).repeat(WIDTH).reshape(x.shape) > 5, "bool")
        filled = net.apply("SELECT_V2", hidden, net.floats([-10000]), x)
        model = self.store(net, net.project(net.softmax(filled), net.weights(WIDTH, WIDTH)))
        samples = self.normal(8, TOKENS, WIDTH)
        self.assertTrue(self.verdict(model, samples)["meets_goal"])
        self.assertGreater(self.figures(model, samples)["cosine"], 0.999)

    def test_an_embedding_has_8_bits_and_a_scale_for_each_row(self):
        rows = self.normal(2000, 64) * np.geomspace(1, 1e-4, 2000)[:, None]
        for operator in "GATHER", "EMBEDDING_LOOKUP":
            net = Net()
            inputs, options = [net.floats(rows), net.input([4], "int32")], table("GatherOptions")
            if operator == "EMBEDDING_LOOKUP":
                inputs, options = inputs[::-1], None
            model = self.store(net, net.apply(operator, *inputs, shape=[4, 64], options=options))
            self.verdict(model, np.int32([[0, 1, 2, 3], [4, 5, 6, 7]]))
            self.assertLess(self.result.stat().st_size, model.stat().st_size / 3)
            last_rows = np.int32([[1999, 1998, 1990, 1900]])
            self.assertGreater(self.figures(model, last_rows)["cosine"], 0.999)


if __name__ == "__main__":
    unittest.main(verbosity=2)
