# SPDX-License-Identifier: MIT
"""Float layers between DequantizeLinear and QuantizeLinear. Usage: test_pairs.py DEVICE

The reference is the same model with its scales as inputs, which leaves all its arithmetic float.
"""

import sys
import unittest

import numpy as np
from builder import MICROSOFT, Builder
from numpy.testing import assert_allclose, assert_array_equal
from tflite_model import Model
from tool import NPU, ToolTest

DEVICE = sys.argv.pop(1)


class Quantized(Builder):
    def __init__(self, dtype, has_constant_scales):
        super().__init__()
        self.dtype, self.has_constant_scales = dtype, has_constant_scales
        self.random = np.random.default_rng(1)

    def encoding(self, scale, zero=0, dtype=None):
        dtype = dtype or self.dtype
        scale = np.float32(scale)
        zeros = np.full(scale.shape, zero + 128 * (dtype == np.uint8), dtype)
        return self.value(scale) if self.has_constant_scales else self.input(scale), zeros

    def bytes(self, *shape, dtype=None):
        limits = np.iinfo(dtype or self.dtype)
        return self.random.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)

    def data(self, *shape, scale=0.02, zero=3, dtype=None):
        stored = self.input(self.bytes(*shape, dtype=dtype))
        return self("DequantizeLinear", stored, *self.encoding(scale, zero, dtype))

    def weights(self, *shape, axis=0):
        encoding = self.encoding(self.random.uniform(1e-3, 2e-3, shape[axis]), dtype=np.int8)
        return self("DequantizeLinear", self.bytes(*shape, dtype=np.int8), *encoding, axis=axis)

    def floats(self, *shape):
        return self.random.normal(0, 0.2, shape).astype(np.float32)

    def trained_weights(self, *shape):
        """As quantisation-aware training leaves them."""
        encoding = self.encoding(np.linspace(4e-3, 6e-3, shape[0]), dtype=np.int8)
        stored = self("QuantizeLinear", self.floats(*shape), *encoding, axis=0)
        return self("DequantizeLinear", stored, *encoding, axis=0)

    def quantize(self, x, scale=0.03, zero=-5):
        return self("QuantizeLinear", x, *self.encoding(scale, zero))


def image(q, **options):
    return q.data(1, 8, 6, 6, **options)


def conv(q, **attributes):
    return q("Conv", image(q), q.weights(16, 8, 3, 3), q.floats(16), **attributes)


def with_dead_channels(q):
    scales = np.float32([1e-8, 5e-8, 1e-3, 1e-3])
    stored = q.bytes(4, 8, 3, 3, dtype=np.int8), np.int32([-(2**31), 2**31 - 1, 5, 9])
    filters = q("DequantizeLinear", stored[0], q.encoding(scales)[0], axis=0)
    bias = q("DequantizeLinear", stored[1], q.encoding(0.02 * scales)[0], axis=0)
    return q("Conv", image(q), filters, bias)


def other_type(q):
    return np.int8 if q.dtype == np.uint8 else np.uint8


LAYERS = {
    "conv": lambda q: conv(q, pads=[1, 0, 1, 2], strides=[2, 1]),
    "conv and relu": lambda q: q("Relu", conv(q)),
    "conv and wide clip": lambda q: q("Clip", conv(q), np.float32(-9), np.float32(9)),
    "conv, flatten and relu6": lambda q: q(
        "Clip", q("Flatten", conv(q)), np.float32(0), np.float32(6)
    ),
    "conv of a sequence": lambda q: q("Conv", q.data(1, 8, 20), q.weights(8, 8, 3)),
    "depthwise": lambda q: q("Conv", image(q), q.weights(8, 1, 3, 3), group=8),
    "trained weights": lambda q: q("Conv", image(q), q.trained_weights(8, 8, 1, 1)),
    "transposed": lambda q: q(
        "ConvTranspose", image(q), q.weights(8, 4, 2, 2, axis=1), strides=[2, 2]
    ),
    "gemm": lambda q: q("Gemm", q.data(2, 32), q.weights(8, 32), q.floats(8), transB=1),
    "matmul": lambda q: q("MatMul", q.data(1, 5, 32), q.weights(32, 8, axis=1)),
    "two tensors": lambda q: q("MatMul", q.data(2, 8, 16, scale=0.004), q.data(2, 16, 8)),
    "add and relu": lambda q: q("Relu", q("Add", image(q), image(q, scale=0.01))),
    "add of both types": lambda q: q("Add", image(q), image(q, dtype=other_type(q))),
    "mul": lambda q: q("Mul", image(q), q.data(1, 8, 1, 1, scale=0.01)),
    "concat": lambda q: q("Concat", image(q), image(q, scale=0.01), axis=1),
    "max pool": lambda q: q("MaxPool", image(q), kernel_shape=[3, 3], pads=[1] * 4),
    "average pool": lambda q: q(
        "AveragePool", image(q, scale=0.07), kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1
    ),
    "global pool": lambda q: q("GlobalAveragePool", image(q, scale=0.2)),
    "mean of a function": lambda q: q("ReduceMean", q("HardSwish", image(q, scale=0.08)), axes=[3]),
    "dead channels": with_dead_channels,
    "resize": lambda q: q("Resize", image(q), None, np.float32([1, 1, 2, 2])),
    "hard swish and flatten": lambda q: q("Flatten", q("HardSwish", image(q))),
    "pad": lambda q: q("Pad", image(q), np.int64([0, 0, 1, 1, 0, 0, 1, 1])),
}


class Pairs(ToolTest):
    device = DEVICE

    def run_both(self, make, dtype=np.int8):
        """Returns the fused model's arguments, once its result is within a step of the other's."""
        q = Quantized(dtype, False)
        want = self.output(*q.save(self.folder, make(q)), "-d", "cpu")
        q = Quantized(dtype, True)
        arguments = q.save(self.folder, make(q))
        got = self.output(*arguments)
        self.assertEqual(got.dtype, want.dtype)
        self.assertGreater(len(np.unique(want)), 4)
        assert_allclose(np.float32(got), np.float32(want), atol=1 if want.dtype == dtype else 1e-5)
        return arguments

    def assert_integer(self, arguments):
        layers = self.report("explain", *arguments)["operations"]
        places = [(layer["type"], layer["place"]) for layer in layers]
        self.assertNotIn(
            "DEQUANTIZE", [kind for kind, place in places if place in ("cpu", "engine")]
        )
        if DEVICE != "cpu":
            self.assertEqual([kind for kind, place in places if place == "cpu"], [])

    def test_layers_become_integer_ones(self):
        for name, layer in LAYERS.items():
            for dtype in np.int8, np.uint8:
                with self.subTest(name, dtype=dtype):
                    self.assert_integer(self.run_both(lambda q, f=layer: q.quantize(f(q)), dtype))

    def test_a_linear_resize_does_not_drift(self):
        def make(q):
            x = q.data(1, 8, 4, 50, scale=0.05, zero=3)
            y = q("Resize", x, None, np.float32([1, 1, 3, 3]), mode="linear")
            return q.quantize(y, 0.05, 3)

        self.assert_integer(self.run_both(make))

    def test_qlinear_operators(self):
        def make(q):
            x, middle = (q.input(q.bytes(1, 8, 6, 6)), *q.encoding(0.02)), q.encoding(0.03, 7)
            filters = q.bytes(8, 8, 3, 3, dtype=np.int8), *q.encoding([1e-3] * 8, dtype=np.int8)
            y = q(
                "QLinearConv",
                *x,
                *filters,
                *middle,
                np.arange(8, dtype=np.int32) * 999,
                pads=[1] * 4,
            )
            return q("QLinearAdd", y, *middle, *x, *q.encoding(0.1), domain=MICROSOFT)

        self.assert_integer(self.run_both(make, np.uint8))

    def test_softmax_and_norm(self):
        self.run_both(lambda q: q.quantize(q("Softmax", q.data(4, 16)), 1 / 255, -128))
        self.run_both(
            lambda q: q.quantize(q("LayerNormalization", q.data(4, 16), q.floats(16) + 1))
        )

    def test_what_cannot_be_fused_stays_right(self):
        self.run_both(lambda q: q.quantize(q("Conv", image(q), q.floats(8, 8, 1, 1))))
        self.run_both(lambda q: q.quantize(q("Clip", conv(q), np.float32(-0.5), np.float32(0.7))))
        self.run_both(lambda q: q.quantize(q("MatMul", q.data(5, 32), q.weights(32, 8, axis=0))))
        self.run_both(
            lambda q: q(
                "Add",
                q("MatMul", q.data(5, 32), q.weights(32, 8, axis=1)),
                q("Cast", q.quantize(q.data(5, 8), 9), to=1),
            )
        )

    def test_halves_round_to_even(self):
        q = Quantized(np.int8, True)
        x = q.quantize(q.input(np.float32([0.5, 1.5, 2.5, -0.5, -2.5, 999])), 1, 0)
        assert_array_equal(self.output(*q.save(self.folder, x)), [0, 2, 2, 0, -2, 127])

    def test_other_commands(self):
        q = Quantized(np.int8, True)
        model, *inputs = q.save(self.folder, q.quantize(conv(q)))
        self.call(NPU, "compile", model, "-o", "model.npu")
        assert_array_equal(self.output("model.npu", *inputs), self.output(model, *inputs))
        if DEVICE != "cpu":
            self.assertIn("CONV_2D", self.call(NPU, "profile", model, *inputs).stdout)
            self.call(NPU, "run", model, *inputs, "--check")

    def test_a_tflite_file(self):
        model, shape = Model(), [1, 64]
        stored = [model.input(shape, "int8", scale, 0) for scale in (0.02, 0.05)]
        floats = [model.tensor(shape, "float32") for _ in range(3)]
        result = model.tensor(shape, "int8", 0.07, 0)
        for source, target in zip(stored, floats, strict=False):
            model.add("DEQUANTIZE", [source], [target])
        model.add("ADD", floats[:2], floats[2:])
        model.add("QUANTIZE", floats[2:], [result])
        values = [Quantized(np.int8, True).bytes(k + 1, 64)[k:] for k in range(2)]
        arguments = [self.write("model.tflite", model.finish(result))]
        for k, value in enumerate(values):
            arguments += ["-i", self.save(value, f"{k}.npy")]
        want = np.round((0.02 * values[0] + 0.05 * values[1]) / 0.07)
        assert_allclose(self.output(*arguments), want, atol=1)
        self.assert_integer(arguments)


if __name__ == "__main__":
    unittest.main()
