# SPDX-License-Identifier: MIT
"""Parts of the .tflite format that the random models lack."""

import unittest

import numpy as np
from limit_models import one_graph
from tflite_model import Model
from tflite_writer import Writer, table
from tool import ToolTest


class ImportTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.file = Writer()

    def result(self, model, *options):
        return self.output(self.write("model.tflite", model), *options).tolist()

    def assert_refused(self, model, cause):
        self.refuse([cause], self.write("model.tflite", model))

    def handle(self, container, tensor):
        names = self.file.string(container), self.file.string(b"total")
        return self.file.operator("VAR_HANDLE", [], [tensor], *names)

    def test_variables_are_initialised_once_and_found_by_name(self):
        file = self.file
        handle, value = file.tensor([], "resource"), file.tensor([1], "int32")
        start = [
            self.handle(b"b", 0),
            self.handle(b"a", 1),
            file.operator("ASSIGN_VARIABLE", [0, 2], []),
            file.operator("ASSIGN_VARIABLE", [1, 3], []),
        ]
        step = [
            file.operator("CALL_ONCE", [], [], 1),
            self.handle(b"a", 0),
            self.handle(b"b", 1),
            file.operator("READ_VARIABLE", [0], [2]),
            file.operator("READ_VARIABLE", [1], [3]),
            file.operator("ADD", [2, 3], [4]),
            file.operator("ASSIGN_VARIABLE", [0, 4], []),
        ]
        main = file.subgraph([handle, handle, value, value, value], [], [4], step)
        constants = file.integers(7), file.integers(100)
        model = file.finish([main, file.subgraph([handle, handle, *constants], [], [], start)])
        self.assertEqual(self.result(model, "--repeat", "3"), [121])

    def test_a_constant_condition_picks_its_branch(self):
        file = self.file
        value = file.tensor([1], "int32")
        branches = [
            file.subgraph([value] * 2, [0], [1], [file.operator(name, [0, 0], [1])])
            for name in ("ADD", "MUL")
        ]
        choose = file.operator("IF", [0, 1], [2], 1, 2)
        for condition, result in (b"\1", 10), (b"\0", 25):
            tensors = [file.tensor([1], "bool", condition), file.integers(5), value]
            model = file.finish([file.subgraph(tensors, [], [2], [choose]), *branches])
            self.assertEqual(self.result(model), [result])

    def test_int4_has_its_first_value_in_the_low_half(self):
        constant = self.file.tensor([5], "int4", b"\x87\x1f\x03")
        model = one_graph(self.file, [self.file.tensor([1]), constant], [])
        self.assertEqual(self.result(model), [7, -8, -1, 1, 3])

    def test_the_first_converters_scalar_shape(self):
        file = self.file
        tensors = [file.tensor([1]), file.integers(4), file.tensor([], "int32")]
        reshape = file.operator("RESHAPE", [1], [2], file.numbers([0]))
        self.assertEqual(self.result(one_graph(file, tensors, [reshape])), 4)

    def test_a_tensor_listed_twice_has_two_names(self):
        file = self.file
        tensors = [file.tensor([1], name=file.string(b"own"))] * 3
        steps = [file.operator("NEG", [0], [k]) for k in (1, 2)]
        graph = file.subgraph(tensors, [0], [2, 1, 2, 0], steps)
        names = [(2, "first"), (99, "stray"), (2, "second"), (1, "third")]
        model = self.write("model.tflite", file.finish([graph], names))
        outputs = self.report("run", model)["outputs"]
        self.assertEqual([port["name"] for port in outputs], ["first", "third", "second", "own"])

    def test_bad_tensors_are_explained(self):
        file = self.file
        uneven = file.table({2: file.numbers([1, 1], "f"), 3: file.numbers([0, 1], "q")})
        for tensor, cause in [
            (file.tensor([3], data=bytes(8)), "its 8 bytes do not make float32 [3]"),
            (file.table({2: 99}), "its buffer 99 does not exist"),
            (file.table({1: 5}), "type string is not supported"),
            (file.table({10: 1}), "its data lies in another file"),
            (file.tensor([2], "int4"), "only constants can be int4"),
            (file.tensor([2], "int8", quantisation=uneven), "zero points that differ by channel"),
            (file.tensor([2], "int8", quantisation=file.table({4: 2})), "blockwise"),
        ]:
            self.assert_refused(one_graph(file, [file.tensor([1]), tensor], []), cause)

    def test_bad_operators_are_explained(self):
        file = self.file
        for operator, cause in [
            (file.operator("WHERE", [0], [1]), "this operator is not supported: WHERE; run the"),
            (file.operator("NEG", [5], [1]), "it names tensor 5, but there are only 2"),
            (file.operator("ADD", [0, 0], [1], 5), "activation 5 is not supported"),
            (file.operator("FULLY_CONNECTED", [0, 0], [1], 0, 1), "the variant that option 1"),
            (file.operator("READ_VARIABLE", [0], [1]), "not named by a VAR_HANDLE"),
        ]:
            self.assert_refused(one_graph(file, [file.tensor([1])] * 2, [operator]), cause)

    def test_all_missing_operators_are_named_at_once(self):
        model = Model()
        x = model.input([1], "float32")
        for name in "UNIQUE", "NEG", "Mine", "UNIQUE", "FlexSave", "NEG":
            model.add(name, [x], [model.tensor([1], "float32")])
        model.model.operatorCodes[-1].builtinCode = 999
        options = table("StableHLOCompositeOptions", decompositionSubgraphIndex=1)
        model.add("STABLEHLO_COMPOSITE", [x], [x], options)
        # The first of these is called, and the second is not.
        for name in "STABLEHLO_SORT", "WHERE":
            model.next_subgraph()
            model.add(name, [], [])
        for cause in (
            "not supported: UNIQUE, custom 'Mine', custom 'FlexSave', "
            "builtin 999 (newer than libnpu), STABLEHLO_SORT;",
            "SELECT_TF_OPS",
            "delegate",
        ):
            self.assert_refused(model.serialise(), cause)

    def run_on(self, model, x):
        self.save(np.float32(x), "x.npy")
        return self.result(model, "-i", "x.npy")

    def test_mediapipe_transposed_convolution(self):
        model = Model()
        x, y = model.input([1, 1, 2, 1], "float32"), model.tensor([1, 1, 4, 1], "float32")
        taps = model.constant(np.reshape([1, 10, 100], [1, 1, 3, 1]), "float32")
        inputs = [x, taps, model.constant([0.5], "float32")]
        operator = model.add("Convolution2DTransposeBias", inputs, [y])
        operator.customOptions = np.int32([1, 2, 1]).tobytes()  # SAME, and the strides
        got = self.run_on(model.finish(y), [[[[1], [2]]]])
        self.assertEqual(np.ravel(got).tolist(), [1.5, 10.5, 102.5, 20.5])

    def test_blockwise_weights(self):
        model = Model()
        x, y = model.input([1, 4], "float32"), model.tensor([1, 2], "float32")
        scales = model.constant([[1, 10], [0.5, 100]], "float16")
        zeros = model.constant([[0, 1], [0, 0]])
        weights = model.constant([0x21, 0xF3, 0x87, 0x10], "uint8")  # 1 2 3 -1, and 7 -8 0 1
        details = table("BlockwiseQuantization", scales=scales.index, zeroPoints=-1, blockSize=2)
        vars(model.graph.tensors[-1]).update(
            type=17,
            shape=[2, 4],
            quantization=table("QuantizationParameters", detailsType=2, details=details),
        )
        model.add("FULLY_CONNECTED", [x, weights, None], [y])
        self.assertEqual(self.run_on(model.finish(y), [[1, 1, 1, 1]]), [[23, 99.5]])
        details.zeroPoints = zeros.index
        self.assertEqual(self.run_on(model.finish(y), [[1, 1, 1, 1]]), [[3, 99.5]])
        for size, cause in (3, "blocks of 3 do not divide"), (4, "not a constant of 2 floats"):
            details.blockSize = size
            self.assert_refused(model.finish(y), cause)

    def test_stablehlo_element_wise_operators_agree_with_numpy(self):
        reals, others = np.float32([0.3, 1.5, 2.75]), np.float32([2, -0.5, 3])
        truths, more = np.array([True, False, True]), np.array([False, False, True])
        cases = {
            "ABS": (np.abs, others),
            "AND": (np.logical_and, truths, more),
            "CONVERT": (lambda x: x.astype(np.int32), reals),
            "COSINE": (np.cos, reals),
            "DIVIDE": (np.divide, reals, others),
            "EXPONENTIAL": (np.exp, reals),
            "FLOOR": (np.floor, others),
            "LOG": (np.log, reals),
            "LOGISTIC": (lambda x: 1 / (1 + np.exp(-x)), others),
            "NEGATE": (np.negative, others),
            "OR": (np.logical_or, truths, more),
            "POWER": (np.power, reals, others),
            "RSQRT": (lambda x: x**-0.5, reals),
            "SELECT": (np.where, truths, reals, others),
            "SUBTRACT": (np.subtract, reals, others),
            "TANH": (np.tanh, others),
        }
        for name, (function, first, *rest) in cases.items():
            with self.subTest(name):
                model, want = Model(), function(first, *rest)
                inputs = [model.input([3], first.dtype.name)]
                inputs += [model.constant(each, each.dtype.name) for each in rest]
                result = model.tensor([3], want.dtype.name)
                model.add(f"STABLEHLO_{name}", inputs, [result])
                self.save(first, "x.npy")
                got = self.result(model.finish(result), "-i", "x.npy")
                np.testing.assert_allclose(got, want, rtol=1e-5)

    def test_a_window_with_an_unknown_body_is_refused(self):
        model = Model()
        x, y = model.input([4], "float32"), model.tensor([3], "float32")
        options = table("StablehloReduceWindowOptions", windowDimensions=[2], bodySubgraphIndex=0)
        model.add("STABLEHLO_REDUCE_WINDOW", [x, model.constant(0, "float32")], [y], options)
        self.assert_refused(model.finish(y), "is not one sum, product, maximum")


if __name__ == "__main__":
    unittest.main()
