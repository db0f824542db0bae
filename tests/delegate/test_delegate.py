# SPDX-License-Identifier: MIT
"""The delegate's options and messages, and models that are built for one case each."""

import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from unittest import mock

import numpy as np
from harness import (
    LIBRARY,
    MODELS,
    DelegateTest,
    captured_stderr,
    delegated,
    invoke,
    load_delegate,
    make_inputs,
    random_int8,
    reference,
)
from tflite_model import Model
from tflite_schema import TYPES
from tflite_writer import table
from tool import FLOAT_MODEL, INT8_MODEL, NPU, ROOT

SCALE = 1 / 16


class Chain(Model):
    """A model in which each operator reads the last one's output."""

    def __init__(self, *shape):
        super().__init__()
        self.last = self.input(shape, "int8", SCALE)

    def then(self, name, shape, constants=(), options=None, dtype="int8"):
        inputs = [self.last, *map(self.constant, constants)]
        self.last = self.tensor(shape, dtype, SCALE if dtype == "int8" else 0)
        self.add(name, inputs, [self.last], options)
        return self

    def conv(self, shape, name="CONV_2D", **fields):
        kind = "Conv2DOptions" if name == "CONV_2D" else "DepthwiseConv2DOptions"
        weights = random_int8(shape[3] if name == "CONV_2D" else 1, 3, 2, self.last.shape[3])
        inputs = [
            self.last,
            self.constant(weights, "int8", 1 / 512),
            self.constant(random_int8(shape[3]), "int32", SCALE / 512),
        ]
        self.last = self.tensor(shape, "int8", SCALE)
        self.add(name, inputs, [self.last], table(kind, **{"strideW": 1, "strideH": 1} | fields))
        return self

    def foreign(self):
        """Adds three nodes that the engine cannot run."""
        shape = self.last.shape
        self.then("DEQUANTIZE", shape, dtype="float32")
        return self.then("CUMSUM", shape, [1], table("CumsumOptions"), "float32").then(
            "QUANTIZE", shape
        )

    def end(self):
        return self.finish(self.last)


def cycles(lines):
    return sum(map(int, re.findall(r"(\d+) cycles", "\n".join(lines))))


class UseTest(DelegateTest):
    def test_cycles_are_those_of_npu_run(self):
        image = random_int8(1, 28, 28, 1)
        with captured_stderr() as printed:
            (scores,) = invoke(delegated(INT8_MODEL.read_bytes(), stats=True), [image])
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/image.npy", image)
            command = [NPU, "run", INT8_MODEL, "-i", f"{folder}/image.npy"]
            report = subprocess.check_output([*command, "-d", "sim", "-o", folder, "--json"])
            np.testing.assert_array_equal(scores, np.load(f"{folder}/output_0.npy"))
        self.assertAlmostEqual(cycles(printed) / json.loads(report)["cycles"], 1, delta=0.05)

    def test_options_of_each_kind_reach_the_importer(self):
        chain = Chain(1, 19, 14, 5)
        chain.conv((1, 9, 13, 8), padding=1, strideH=2, fusedActivationFunction=1)
        chain.conv((1, 9, 13, 8), "DEPTHWISE_CONV_2D", depthMultiplier=1, dilationWFactor=2)
        pool = table("Pool2DOptions", strideW=2, strideH=1, filterWidth=3, filterHeight=2)
        chain.then("MAX_POOL_2D", (1, 9, 7, 8), options=pool)
        resize = table("ResizeNearestNeighborOptions", halfPixelCenters=True)
        chain.then("RESIZE_NEAREST_NEIGHBOR", (1, 18, 14, 8), [[18, 14]], resize)
        chain.then("LEAKY_RELU", (1, 18, 14, 8), options=table("LeakyReluOptions", alpha=0.25))
        chain.then("RESHAPE", (18, 112), options=table("ReshapeOptions", newShape=[18, 112]))
        self.assertIn("took 6 of 6 nodes", self.check(chain.end(), [random_int8(1, 19, 14, 5)]))

    def test_an_option_that_is_newer_than_the_stated_version_is_heeded(self):
        for alone in False, True:
            chain = Chain(1, 4, 4, 3)
            if not alone:
                chain.conv((1, 4, 4, 3))
            weights = chain.constant(random_int8(4, 3, 3, 3), "int8", 1 / 512)
            inputs = [chain.constant([1, 8, 8, 4]), weights, chain.last]
            chain.last = chain.tensor((1, 8, 8, 4), "int8", SCALE)
            options = table("TransposeConvOptions", strideW=2, strideH=2, fusedActivationFunction=1)
            chain.add("TRANSPOSE_CONV", inputs, [chain.last], options)
            printed = self.check(chain.end(), [random_int8(1, 4, 4, 3)])
            self.assertNotIn("left node", printed)

    def test_a_single_node_is_taken(self):
        model = Chain(1, 8, 8, 3).conv((1, 8, 8, 4)).end()
        self.assertIn("ran 1 nodes", self.check(model, [random_int8(1, 8, 8, 3)]))

    def test_inputs_that_the_model_does_not_leave_open_may_be_resized(self):
        model = Chain(1, 8, 8, 3).conv((1, 8, 8, 16)).conv((1, 8, 8, 4)).end()
        shapes = (1, 8, 8, 3), (1, 21, 5, 3), (3, 4, 9, 3), (1, 8, 8, 3)
        printed = self.check(model, *([random_int8(*shape)] for shape in shapes))
        self.assertEqual(printed.count("ran 2 nodes"), len(shapes))

    def test_an_empty_batch(self):
        model = (MODELS / "classifier.tflite").read_bytes()
        self.check(model, *([random_int8(batch, 10, 10, 1)] for batch in (2, 0, 1)))

    def test_a_shape_that_does_not_fit_is_refused_and_the_next_one_works(self):
        model = Chain(1, 8, 8, 3).conv((1, 8, 8, 4)).conv((1, 8, 8, 4)).end()
        interpreter, image = delegated(model), random_int8(2, 5, 5, 3)
        with self.assertRaisesRegex(RuntimeError, "libnpu: .*CONV_2D"):
            invoke(interpreter, [random_int8(1, 8, 8, 5)])
        self.assert_same(invoke(interpreter, [image]), invoke(reference(model), [image]))

    def test_a_slice_of_a_size_that_is_an_input(self):
        chain = Chain(1, 8, 8, 4).conv((1, 8, 8, 4)).conv((1, 8, 8, 4))
        inputs = [chain.last, chain.constant([0, 0, 0, 0]), chain.input([4], "int32")]
        chain.last = chain.tensor((1, 8, 8, 4), "int8", SCALE)
        chain.graph.tensors[-1].shapeSignature = [1, -1, -1, 4]
        chain.add("SLICE", inputs, [chain.last])
        model = chain.conv((1, 8, 8, 8)).conv((1, 8, 8, 8)).end()
        sizes = [1, 6, 4, 4], [1, 8, 8, 4], [1, 2, 7, 4]
        printed = self.check(
            model, *([random_int8(1, 8, 8, 4), np.int32(s)] for s in sizes), shaped_early=False
        )
        self.assertRegex(printed, r"\(SLICE\) to LiteRT: its shape is known only at run time")
        self.assertEqual(printed.count("ran 2 nodes"), 2 * len(sizes))

    def test_a_shape_that_is_worked_out_in_two_partitions(self):
        """The middle one cannot fold it, so the last is shaped only when it runs."""
        chain = Chain(1, 4, 6, 3)
        shapes = []
        for _ in range(2):
            shapes.append(chain.tensor([4], "int32"))
            options = table("ShapeOptions", outType=TYPES.index("int32"))
            chain.add("SHAPE", [chain.last], shapes[-1:], options)
            chain.conv((1, 4, 6, 3)).foreign()
        shape = chain.tensor([4], "int32")
        chain.add("MAXIMUM", shapes, [shape])
        inputs, chain.last = [chain.last, shape], chain.tensor((1, 4, 6, 3), "int8", SCALE)
        chain.add("RESHAPE", inputs, [chain.last])
        runs = [[random_int8(batch, 4, 6, 3)] for batch in (1, 3, 2)]
        printed = self.check(chain.conv((1, 4, 6, 3)).end(), *runs, shaped_early=False)
        self.assertEqual(printed.count(" in 1 jobs"), 3 * len(runs))

    def test_the_body_of_a_loop(self):
        """LiteRT lends a body its inputs, and frees its memory between runs."""
        shape = 1, 6, 6, 4
        model = Chain(*shape).conv(shape)
        inputs = [model.last, model.constant([0])]
        outputs = [model.tensor(shape, "int8", SCALE), model.tensor([1], "int32")]
        model.add(
            "WHILE",
            inputs,
            outputs,
            table("WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2),
        )
        model.last = outputs[0]
        model.conv(shape).graph.outputs = [model.last.index]
        for name, kind, operand in ("LESS", "bool", 3), ("ADD", "int32", 1):
            model.next_subgraph()
            model.last, count = model.input(shape, "int8", SCALE), model.input([1], "int32")
            results = [model.tensor([1], kind)]
            model.add(
                name, [count, model.constant([operand])], results, table(f"{name.title()}Options")
            )
            if name == "ADD":
                results.insert(0, model.conv(shape).conv(shape).last)
            model.graph.outputs = [tensor.index for tensor in results]
        runs = [[random_int8(batch, 6, 6, 4)] for batch in (1, 1, 3, 2)]
        printed = self.check(model.serialise(), *runs, shaped_early=False)
        self.assertEqual(printed.count("ran 2 nodes in 1 jobs"), 3 * len(runs))

    def test_a_foreign_node_splits_the_graph_and_is_explained(self):
        model = Chain(1, 8, 8, 3).conv((1, 8, 8, 4)).foreign().conv((1, 8, 8, 6)).end()
        printed = self.check(model, [random_int8(1, 8, 8, 3)])
        self.assertRegex(printed, r"left node 1 \(DEQUANTIZE\) to LiteRT: the engine has no")
        self.assertEqual(printed.count("ran 1 nodes"), 2)

    def test_a_plain_copy_gets_no_job(self):
        chain = Chain(1, 8, 8, 3).foreign().then("RESHAPE", (1, 4, 16, 3), [[1, 4, 16, 3]])
        printed = self.check(chain.foreign().end(), [random_int8(1, 8, 8, 3)])
        self.assertRegex(printed, r"(?s)\(RESHAPE\) to LiteRT: .*nothing near it.*took 0 of")

    def test_a_node_that_does_not_import_leaves_its_neighbours_taken(self):
        chain = Chain(1, 8, 8, 3).conv((1, 8, 8, 4))
        for shape in (1, 1, 1, 1, 1, 1, 8, 8, 4), (1, 8, 8, 4):
            chain.then("RESHAPE", shape, [shape])
        printed = self.check(chain.conv((1, 8, 8, 6)).end(), [random_int8(1, 8, 8, 3)])
        self.assertRegex(printed, r"left node 1 \(RESHAPE\) to LiteRT: .*rank 9 is above the limit")
        self.assertIn("took 2 of 4 nodes", printed)

    def test_a_partition_is_compiled_once_and_for_the_real_shape(self):
        """Each compilation leaves a plan in the cache."""
        model = (MODELS / "crop_between.tflite").read_bytes()
        with tempfile.TemporaryDirectory() as folder:
            with mock.patch.dict(os.environ, NPU_CACHE_DIR=folder):
                interpreter = delegated(model)
                invoke(interpreter, make_inputs(interpreter, (2, 9, 9, 3), [[5, 6]]))
            self.assertEqual(sum(path.is_file() for path in Path(folder).rglob("*")), 2)

    def test_a_float_model_is_left_with_the_reason(self):
        with captured_stderr() as printed:
            model = FLOAT_MODEL.read_bytes()
            invoke(delegated(model, explain=1), [np.ones((1, 28, 28, 1), np.float32)])
        self.assertRegex("\n".join(printed), r"(?s)left node 0 \(CONV_2D\).*float.*took 0 of")

    def test_it_prints_nothing_unless_asked(self):
        with captured_stderr() as printed:
            invoke(delegated(INT8_MODEL.read_bytes()), [random_int8(1, 28, 28, 1)])
        self.assertEqual([line for line in printed if "libnpu" in line], [])

    def test_the_manuals_example(self):
        page = (ROOT / "Documentation/delegate.rst").read_text()
        code = textwrap.dedent(re.search(r"code-block:: python\n((?:\n|   .*\n)+)", page)[1])
        environment = os.environ | {"LD_LIBRARY_PATH": os.path.dirname(LIBRARY)}
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
        (scores,) = invoke(reference(INT8_MODEL.read_bytes()), [np.zeros((1, 28, 28, 1), np.int8)])
        self.assertEqual(int(printed), scores.argmax())

    def test_bad_options_are_named(self):
        for key, value, cause in [
            ("devise", "sim", "unknown option 'devise'"),
            ("explain", "maybe", "'maybe'"),
            ("device", "sim:no-such-board", "no-such-board"),
        ]:
            with self.assertRaisesRegex(ValueError, cause):
                load_delegate(LIBRARY, {key: value})
