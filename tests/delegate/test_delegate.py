# SPDX-License-Identifier: MIT
"""Runs models in the real LiteRT interpreter with the delegate. Usage: test_delegate.py BUILD"""

import contextlib
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv.pop(1)).resolve()
LIBRARY = str(BUILD / "lib/delegate/libnpu_delegate.so")
SHARED = ROOT.parent / "shared"
DEMO = ROOT / "demo/fashion_int8.tflite"
# The larger corpus models take minutes to simulate; NPU_TEST_MACS=inf runs them too.
MAX_MACS = float(os.environ.get("NPU_TEST_MACS", 2e7))
Op = schema.BuiltinOperator


@contextlib.contextmanager
def captured_stderr():
    lines = []
    with tempfile.TemporaryFile("w+") as file:
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            lines += file.read().splitlines()


def invoke(interpreter, inputs):
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        if tuple(details["shape"]) != value.shape:
            interpreter.resize_tensor_input(details["index"], value.shape)
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]


def delegated(model, **options):
    delegate = load_delegate(LIBRARY, {"device": "sim", **options})
    return Interpreter(model_content=model, experimental_delegates=[delegate])


def reference(model):
    return Interpreter(
        model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )


def random_int8(*shape):
    return np.random.default_rng(sum(shape)).integers(-127, 128, shape, np.int8)


def filled(table, **fields):
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


class Chain:
    """Builds a model in which each operator reads the last one's output."""

    def __init__(self, *shape):
        self.graph = filled(schema.SubGraphT(), tensors=[], operators=[], inputs=[0])
        self.model = filled(
            schema.ModelT(),
            version=3,
            subgraphs=[self.graph],
            operatorCodes=[],
            buffers=[schema.BufferT()],
        )
        self.last = self.tensor(shape, schema.TensorType.INT8, 1 / 16)

    def tensor(self, shape, kind, scale=None, buffer=0):
        tensor = filled(schema.TensorT(), shape=list(shape), type=kind, buffer=buffer)
        if scale:
            quantization = schema.QuantizationParametersT()
            tensor.quantization = filled(quantization, scale=[scale], zeroPoint=[0])
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, value, scale=None):
        self.model.buffers.append(filled(schema.BufferT(), data=value.reshape(-1).view(np.uint8)))
        kind = getattr(schema.TensorType, value.dtype.name.upper())
        return self.tensor(value.shape, kind, scale, len(self.model.buffers) - 1)

    def add(self, code, shape, inputs=None, options=None, scale=1 / 16):
        opcode = schema.OperatorCodeT()
        self.model.operatorCodes.append(
            filled(opcode, builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        )
        inputs = inputs or [self.last]
        self.last = self.tensor(shape, schema.TensorType.INT8, scale)
        operator = filled(schema.OperatorT(), inputs=inputs, outputs=[self.last])
        operator.opcodeIndex = len(self.model.operatorCodes) - 1
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        self.graph.operators.append(operator)
        return self

    def conv(self, shape, channels, code=Op.CONV_2D, **fields):
        depthwise = code == Op.DEPTHWISE_CONV_2D
        weights = random_int8(*((1, 3, 2, channels) if depthwise else (shape[3], 3, 2, channels)))
        bias = random_int8(shape[3]).astype(np.int32)
        options = schema.DepthwiseConv2DOptionsT() if depthwise else schema.Conv2DOptionsT()
        inputs = [self.last, self.constant(weights, 1 / 512), self.constant(bias, 1 / 8192)]
        return self.add(
            code, shape, inputs, filled(options, **{"strideW": 1, "strideH": 1} | fields)
        )

    def finish(self):
        self.graph.outputs = [self.last]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


class DelegateTest(unittest.TestCase):
    def check(self, model, *runs):
        """Compares each run with the reference kernels, and returns what the delegate printed."""
        with captured_stderr() as printed:
            interpreter = delegated(model, explain=True, stats=True)
            results = [invoke(interpreter, [value]) for value in runs]
        for value, outputs in zip(runs, results, strict=True):
            np.testing.assert_array_equal(outputs, invoke(reference(model), [value]), strict=True)
        return "\n".join(printed)

    def test_cycles_are_those_of_npu_run(self):
        image = random_int8(1, 28, 28, 1)
        with captured_stderr() as printed:
            (scores,) = invoke(delegated(DEMO.read_bytes(), stats=True), [image])
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/image.npy", image)
            command = [BUILD / "lib/cli/npu", "run", DEMO, "-i", f"{folder}/image.npy"]
            report = subprocess.check_output([*command, "-d", "sim", "-o", folder, "--json"])
            np.testing.assert_array_equal(scores, np.load(f"{folder}/output_0.npy"))
        self.assertAlmostEqual(cycles(printed) / json.loads(report)["cycles"], 1, delta=0.05)

    def test_options_of_each_kind_reach_the_importer(self):
        chain = Chain(1, 19, 14, 5)
        chain.conv((1, 9, 13, 8), 5, padding=1, strideH=2, fusedActivationFunction=1)
        chain.conv((1, 9, 13, 8), 8, Op.DEPTHWISE_CONV_2D, depthMultiplier=1, dilationWFactor=2)
        pool = filled(schema.Pool2DOptionsT(), strideW=2, strideH=1, filterWidth=3, filterHeight=2)
        chain.add(Op.MAX_POOL_2D, (1, 9, 7, 8), options=pool)
        resize = filled(schema.ResizeNearestNeighborOptionsT(), halfPixelCenters=True)
        inputs = [chain.last, chain.constant(np.int32([18, 14]))]
        chain.add(Op.RESIZE_NEAREST_NEIGHBOR, (1, 18, 14, 8), inputs, resize)
        chain.add(
            Op.SUB,
            (1, 18, 14, 8),
            [chain.last, chain.constant(random_int8(8), 1 / 32)],
            schema.SubOptionsT(),
        )
        leaky = filled(schema.LeakyReluOptionsT(), alpha=0.25)
        chain.add(Op.LEAKY_RELU, (1, 18, 14, 8), options=leaky)
        reshape = filled(schema.ReshapeOptionsT(), newShape=[18, 112])
        chain.add(Op.RESHAPE, (18, 112), options=reshape)
        self.assertIn("took 7 of 7 nodes", self.check(chain.finish(), random_int8(1, 19, 14, 5)))

    def test_resized_inputs(self):
        model = Chain(1, 8, 8, 3).conv((1, 8, 8, 16), 3).conv((1, 8, 8, 4), 16).finish()
        shapes = (1, 8, 8, 3), (1, 21, 5, 3), (3, 4, 9, 3), (1, 8, 8, 3)
        printed = self.check(model, *(random_int8(*shape) for shape in shapes))
        self.assertEqual(printed.count("ran 2 nodes"), len(shapes))

    def test_a_foreign_node_splits_the_graph_and_is_explained(self):
        chain = Chain(1, 8, 8, 3).conv((1, 8, 8, 4), 3)
        inputs = [chain.last, chain.constant(np.int32([3, 1]))]
        chain.add(Op.GATHER, (1, 2, 8, 4), inputs, filled(schema.GatherOptionsT(), axis=1))
        printed = self.check(chain.conv((1, 2, 8, 6), 4).finish(), random_int8(1, 8, 8, 3))
        self.assertRegex(
            printed, r"left node 1 \(GATHER\) to LiteRT: the engine has no such operator"
        )
        self.assertEqual(printed.count("ran 1 nodes"), 2)

    def test_a_node_that_does_not_import_leaves_its_neighbours_taken(self):
        chain = Chain(1, 8, 8, 3).conv((1, 8, 8, 4), 3)
        for shape in (1, 1, 1, 1, 1, 1, 8, 8, 4), (1, 8, 8, 4):
            chain.add(Op.RESHAPE, shape, [chain.last, chain.constant(np.int32(shape))])
        printed = self.check(chain.conv((1, 8, 8, 6), 4).finish(), random_int8(1, 8, 8, 3))
        self.assertRegex(printed, r"left node 1 \(RESHAPE\) to LiteRT: .*rank 9 is above the limit")
        self.assertIn("took 2 of 4 nodes", printed)

    def test_a_float_model_is_left_with_the_reason(self):
        with captured_stderr() as printed:
            model = (ROOT / "demo/fashion_float.tflite").read_bytes()
            invoke(delegated(model, explain=1), [np.ones((1, 28, 28, 1), np.float32)])
        self.assertRegex("\n".join(printed), r"(?s)left node 0 \(CONV_2D\).*float.*took 0 of")

    def test_it_prints_nothing_unless_asked(self):
        with captured_stderr() as printed:
            invoke(delegated(DEMO.read_bytes()), [random_int8(1, 28, 28, 1)])
        self.assertEqual([line for line in printed if "libnpu" in line], [])

    def test_the_manuals_example(self):
        page = (ROOT / "Documentation/delegate.rst").read_text()
        code = textwrap.dedent(re.search(r"code-block:: python\n((?:\n|   .*\n)+)", page)[1])
        environment = os.environ | {"LD_LIBRARY_PATH": os.path.dirname(LIBRARY)}
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
        (scores,) = invoke(reference(DEMO.read_bytes()), [np.zeros((1, 28, 28, 1), np.int8)])
        self.assertEqual(int(printed), scores.argmax())

    def test_bad_options_are_named(self):
        for key, value, cause in [
            ("devise", "sim", "unknown option 'devise'"),
            ("explain", "maybe", "'maybe'"),
            ("device", "sim:no-such-board", "no-such-board"),
        ]:
            with self.assertRaisesRegex(ValueError, cause):
                load_delegate(LIBRARY, {key: value})

    @unittest.skipUnless(SHARED.is_dir(), "there is no corpus")
    def test_corpus(self):
        with (SHARED / "corpus/peers.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        for row in rows:
            if int(row["macs"]) > MAX_MACS or row["name"].endswith("_float"):
                continue
            folder = SHARED / "corpus/models" / row["name"]
            for case in sorted(folder.glob("case*")):
                with self.subTest(case=case):
                    self.check_case((folder / "model.tflite").read_bytes(), case)

    def check_case(self, model, case):
        inputs = [np.load(path) for path in sorted(case.glob("input_*.npy"))]
        for index, output in enumerate(invoke(delegated(model), inputs)):
            expected = np.load(case / f"output_{index}.npy")
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(output, expected, 0, 1e-4 * np.ptp(expected))
            else:
                np.testing.assert_array_equal(output, expected)


def cycles(lines):
    return sum(map(int, re.findall(r"(\d+) cycles", "\n".join(lines))))


if __name__ == "__main__":
    unittest.main(verbosity=2)
