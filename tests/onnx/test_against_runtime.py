# SPDX-License-Identifier: MIT
"""Compares with ONNX Runtime: operators with random attributes, and its own operators."""

import unittest

import numpy as np
import onnxruntime
from builder import MICROSOFT, Builder
from numpy.testing import assert_allclose
from onnx.reference import ReferenceEvaluator
from tool import ToolTest

TRIALS = 60
random = np.random.default_rng(1)
onnxruntime.set_default_logger_severity(4)


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def between(low, high, count=None):
    return random.integers(low, high, count, endpoint=True).tolist()


def pick(*choices):
    return choices[between(0, len(choices) - 1)]


def stored(dtype, *shape):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def windows(axes):
    size = between(1, 3, axes)
    pads = [between(0, taps - 1) for taps in size * 2]
    return {"kernel_shape": size, "strides": between(1, 3, axes), "pads": pads}


def convolution(b):
    axes, groups, kind = between(1, 3), between(1, 3), pick("Conv", "ConvTranspose")
    inputs, outputs, options = between(1, 3), between(1, 3), windows(axes)
    sizes = [groups * outputs, inputs] if kind == "Conv" else [groups * inputs, outputs]
    if kind == "ConvTranspose":
        options["output_padding"] = [between(0, stride - 1) for stride in options["strides"]]
    if kind == "Conv" and pick(True, False):
        options = {**options, "pads": None, "auto_pad": pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    else:
        options["dilations"] = between(1, 2, axes)
    x = b.input(normal(2, groups * inputs, *between(5, 8, axes)))
    weights = normal(*sizes, *options["kernel_shape"]), normal(groups * outputs)
    return b(kind, x, *weights, group=groups, **options)


def pool(b):
    axes, kind = between(1, 3), pick("MaxPool", "AveragePool")
    options = {**windows(axes), "ceil_mode": between(0, 1), "dilations": [pick(1, 1, 2)] * axes}
    if kind == "AveragePool":
        options["count_include_pad"] = between(0, 1)
    outputs = 1 + (kind == "MaxPool")
    return b.several(kind, outputs, b.input(normal(2, 3, *between(5, 9, axes))), **options)


def resize(b):
    axes, mode = between(1, 2), pick("nearest", "linear", "cubic")
    axes = 2 if mode == "cubic" else axes
    grid = pick("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    rounding = pick("floor", "round_prefer_floor") if mode == "nearest" else None
    target = None, np.int64([1, 2, *(pick(2, 4, 8, 16) for _ in range(axes))])
    if grid in ("asymmetric", "align_corners") and pick(True, False):
        target = (np.float32([1, 1, *(pick(0.5, 1.5, 2, 3) for _ in range(axes))]),)
    x = b.input(normal(1, 2, *between(3, 9, axes)))
    return b(
        "Resize",
        x,
        None,
        *target,
        mode=mode,
        nearest_mode=rounding,
        coordinate_transformation_mode=grid,
    )


def cut_and_pad(b):
    x = b.input(normal(4, 5, 6))
    if pick(True, False):
        mode = pick("constant", "reflect", "edge", "wrap")
        return b("Pad", x, np.int64(between(-1 if mode == "constant" else 0, 3, 6)), mode=mode)
    ends = [pick(-(2**63) + 1, -3, 0, 4, 2**40) for _ in range(2)]
    steps = [pick(-2, -1, 1, 3) for _ in range(2)]
    return b(
        "Slice", x, np.int64(between(-9, 8, 2)), np.int64(ends), np.int64([-1, 0]), np.int64(steps)
    )


def einsum(b):
    sizes = dict(zip("bhijk", between(1, 4, 5), strict=True))
    equation = pick(
        "bhik,bhjk->bhij", "bik,kh->bhi", "bi,bj,bk->kb", "ij,jk", "bii,ih->hb", "i,j->ji"
    )
    terms = equation.split("->")[0].split(",")
    return b(
        "Einsum", *(b.input(normal(*map(sizes.get, term))) for term in terms), equation=equation
    )


def sampling(b):
    axes, mode = between(2, 3), pick("linear", "nearest", "cubic")
    axes = 2 if mode == "cubic" else axes
    aligned, sizes = between(0, 1), between(2, 5, axes)
    x, grid = b.input(normal(2, 3, *between(2, 6, axes))), b.input(normal(2, *sizes, axes))
    padding = pick("zeros", "border", "reflection")
    theta, shape = b.input(normal(2, axes, axes + 1)), np.int64([2, 3, *sizes])
    return [
        b("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=aligned),
        b("AffineGrid", theta, shape, align_corners=aligned),
    ]


def columns(b):
    axes = between(2, 3)
    options, image, dilation = windows(axes), np.int64(between(5, 7, axes)), between(1, 2)
    taps = np.int64(options.pop("kernel_shape"))
    room = image + np.reshape(options["pads"], (2, -1)).sum(0) - dilation * (taps - 1) - 1
    x = b.input(normal(2, 3 * taps.prod(), (room // options["strides"] + 1).prod()))
    return b("Col2Im", x, image, taps, dilations=[dilation] * axes, **options)


def spectra(b):
    parts, length = between(1, 2), between(4, 9)
    one_sided = between(0, 1) if parts == 1 else 0
    signals, sound = b.input(normal(2, 6, 7, parts)), b.input(normal(2, 20, 1))
    given, axis = pick(None, np.int64(length)), pick([], [np.int64(1)], [np.int64(-2)])
    inverse = 0 if one_sided else between(0, 1)
    return [
        b("DFT", signals, given, *axis, onesided=one_sided, inverse=inverse),
        b("STFT", sound, np.int64(between(1, 4)), normal(length), onesided=between(0, 1)),
    ]


def integer_product(b):
    zero = pick(b.input, b.value)
    x, zeros = b.input(stored(np.uint8, 2, 3, 5, 6)), [zero(stored(np.uint8)) for _ in range(2)]
    if pick(True, False):
        return b("ConvInteger", x, stored(np.uint8, 4, 3, 2, 2), *zeros, pads=between(0, 1, 4))
    zeros[1] = pick(zeros[1], stored(np.uint8, 4))
    return b("MatMulInteger", x, stored(np.uint8, 6, 4), *zeros)


def fused(b):
    def call(kind, *inputs, **attributes):
        return b(kind, *inputs, domain=MICROSOFT, **attributes)

    x, table = b.input(normal(2, 5, 8)), normal(9, 8)
    tokens = b.input(np.int32(between(0, 8, (2, 5))))
    mask = b.input(np.int32(pick([3, 5], [[1, 1, 1, 0, 0], [1] * 5])))
    embedding = tokens, tokens, table, table, table, normal(8), normal(8), np.int32(np.tri(2, 5))
    image, filters = b.input(normal(1, 2, 4, 4)), normal(3, 2, 2, 2)
    return [
        call("Gelu", x),
        call("BiasGelu", x, normal(8)),
        call("FastGelu", x, normal(8)),
        call("QuickGelu", x),
        b("SimplifiedLayerNormalization", x, normal(8), axis=-1, epsilon=1e-6),
        call("SkipLayerNormalization", x, x, normal(8), normal(8), normal(8)),
        call("SkipSimplifiedLayerNormalization", x, x, normal(8)),
        *b.several("EmbedLayerNormalization", 2, *embedding, domain=MICROSOFT),
        call(
            "Attention", x, normal(8, 24), normal(24), mask, num_heads=2, unidirectional=pick(0, 1)
        ),
        call("MultiHeadAttention", x, x, x, normal(24), mask, num_heads=4),
        call("FusedMatMul", x, x, transB=1, alpha=0.5),
        call("FusedConv", image, filters, activation="Clip", activation_params=[-1.0, 0.5]),
        call(
            "FusedGemm",
            b("Flatten", x),
            normal(40, 3),
            activation="LeakyRelu",
            activation_alpha=0.1,
        ),
    ]


def quantized(b):
    def call(kind, *inputs, **attributes):
        return b(kind, *inputs, domain=MICROSOFT, **attributes)

    def encoding(scale):
        return np.float32(scale), np.uint8(between(100, 150))

    x, y = ((b.input(stored(np.uint8, 1, 4, 6, 8)), *encoding(0.02)) for _ in range(2))
    rows = b.input(stored(np.uint8, 1, 5, 8))
    # Without VNNI, ONNX Runtime on x86 saturates the sums of products with larger weights.
    weights, columns = stored(np.int8, 8, 24) // 2, stored(np.int8, 32, 3) // 2
    floats, scales = b.input(normal(5, 32)), normal(24) ** 2 / 500
    matrix = (
        b.input(stored(np.uint8, 3, 8)),
        *encoding(0.02),
        weights,
        scales,
        np.zeros(24, np.int8),
    )
    packed = stored(np.uint8, 3, 2, 8), normal(6), pick(None, stored(np.uint8, 3))
    return [
        call("QLinearAdd", *x, *y, *encoding(0.04)),
        call("QLinearMul", *x, *y, *encoding(0.04)),
        call("QLinearSigmoid", *x, *encoding(0.01)),
        call("QLinearLeakyRelu", *x, *encoding(0.02), alpha=0.1),
        call("QLinearSoftmax", *x, np.float32(1 / 256), np.uint8(0), axis=-1, opset=13),
        call("QLinearGlobalAveragePool", *x, *encoding(0.005), channels_last=pick(0, 1)),
        call("QLinearAveragePool", *x, *encoding(0.01), kernel_shape=[2, 2]),
        call("QLinearConcat", *encoding(0.03), *x, *y, axis=1),
        call("QLinearWhere", b.input(normal(1, 4, 6, 8) > 0), *x, *y, *encoding(0.03)),
        call("QGemm", *matrix, np.int32(between(-999, 999, 24)), *encoding(0.05)),
        call("MatMulIntegerToFloat", rows, weights, np.float32(0.02), scales, np.uint8(9)),
        call("DynamicQuantizeMatMul", floats, columns, np.float32(0.01)),
        call("QAttention", rows, weights, normal(24), np.float32(0.002), scales, num_heads=2),
        call("MatMulNBits", floats, *packed, K=32, N=3, bits=4, block_size=16),
    ]


def runtime(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def reference(path):
    return ReferenceEvaluator(str(path))


class AgainstRuntime(ToolTest):
    def compare(self, make, trials=TRIALS, oracle=runtime):
        for _ in range(trials):
            b = Builder(opset=20, producer="pytorch")
            outputs = np.atleast_1d(make(b)).tolist()
            arguments = b.save(self.folder, *outputs)
            expected = oracle(arguments[0]).run(None, b.feeds)
            self.output(*arguments)
            for k, (name, want) in enumerate(zip(outputs, expected, strict=True)):
                node = next(node for node in b.nodes if name in node.output)
                with self.subTest(node=" ".join(str(node).split())):
                    got = np.load(self.folder / f"out/output_{k}.npy")
                    self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
                    tolerance = 1 if want.dtype == np.uint8 else 1e-4
                    assert_allclose(np.float64(got), np.float64(want), 1e-5, tolerance)

    def test_convolutions(self):
        self.compare(convolution)

    def test_pools(self):
        self.compare(pool)

    def test_resizes(self):
        self.compare(resize)

    def test_slices_and_pads(self):
        self.compare(cut_and_pad)

    def test_einsum(self):
        self.compare(einsum)

    def test_sampling(self):
        self.compare(sampling)

    def test_columns(self):
        """ONNX Runtime 1.31 departs from ONNX's own evaluator on dilated volumes."""
        self.compare(columns, 20, reference)

    def test_spectra(self):
        self.compare(spectra)

    def test_integer_products(self):
        self.compare(integer_product)

    def test_fused_operators(self):
        self.compare(fused, 6)

    def test_quantized_operators(self):
        self.compare(quantized, 6)


if __name__ == "__main__":
    unittest.main()
