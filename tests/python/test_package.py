# SPDX-License-Identifier: MIT
"""The Python package, from the build tree or as installed. $NPU_TEST_DEVICE names its engine."""

import asyncio
import errno
import gc
import importlib.util
import json
import os
import pickle
import signal
import tempfile
import threading
import unittest
from pathlib import Path

import heads
import libnpu
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from tflite_model import Model
from tflite_writer import table
from tool import FLOAT_MODEL, INT8_MODEL, ROOT

DEVICE = os.environ.get("NPU_TEST_DEVICE", "sim")
BAG, BAG_CLASS = ROOT / "demo/pictures/bag.png", 8
PICTURES = sorted(BAG.parent.glob("*.png"))
on_an_engine = unittest.skipIf(DEVICE == "cpu", "there is no engine")


def garment(seed):
    return np.random.default_rng(seed).integers(-128, 128, (1, 28, 28, 1), dtype=np.int8)


def operate(model, name, *inputs, dtype="float32"):
    result = model.tensor(inputs[0].shape, dtype)
    model.add(name, list(inputs), [result])
    return result


def difference(file_order="ab", b_shape=(1, 4)):
    """Gives a - b and a + b, for any batch of a. The signature lists a first."""
    model, tensors = Model(), {}
    for name in file_order:
        tensors[name] = model.input([1, 4] if name == "a" else b_shape, "float32")
        if name == "a":
            model.graph.tensors[-1].shapeSignature = [-1, 4]
    results = {name: operate(model, name, tensors["a"], tensors["b"]) for name in ("SUB", "ADD")}
    inputs, outputs = (
        [table("TensorMap", name=name, tensorIndex=x.index) for name, x in sorted(side.items())]
        for side in (tensors, results)
    )
    model.model.signatureDefs = [
        table("SignatureDef", signatureKey="serving_default", inputs=inputs, outputs=outputs)
    ]
    return model.finish(*results.values())


def running_total():
    model = Model()
    x, handle = model.input([1], "float32"), model.tensor([], "resource")
    model.add("VAR_HANDLE", [], [handle], table("VarHandleOptions", sharedName="total"))
    before = model.tensor([1], "float32")
    model.add("READ_VARIABLE", [handle], [before])
    total = operate(model, "ADD", before, x)
    model.add("ASSIGN_VARIABLE", [handle, total], [])
    return model.finish(total)


def count_down():
    """Takes 1 from its input until that is 0, which from 0.5 is never.

    Each pass also negates some ballast, or the limit on passes would soon end the loop.
    """
    model = Model()
    x, y = model.input([1], "float32"), model.tensor([1], "float32")
    ballast = model.constant(np.ones(1 << 21), "float32")
    options = table("WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2)
    model.add("WHILE", [x, ballast], [y, model.tensor(ballast.shape, "float32")], options)
    model.graph.outputs = [y.index]
    for name, operand, dtype in [("NOT_EQUAL", 0, "bool"), ("SUB", 1, "float32")]:
        model.next_subgraph()
        inputs = model.input([1], "float32"), model.constant([operand], "float32")
        model.graph.outputs = [operate(model, name, *inputs, dtype=dtype).index]
        carried = model.input(ballast.shape, "float32")
    model.graph.outputs.append(operate(model, "NEG", carried).index)
    return model.serialise()


class PackageTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.cpu = libnpu.load(INT8_MODEL, "cpu")

    def refuses(self, words, function, *arguments, **keywords):
        with self.assertRaisesRegex(libnpu.Error, words) as caught:
            function(*arguments, **keywords)
        return caught.exception


class Running(PackageTest):
    @on_an_engine
    def test_the_engine_agrees_with_the_cpu(self):
        model = libnpu.load(str(INT8_MODEL), device=DEVICE)
        self.assertIn("sim:fpga-256", libnpu.devices())
        for seed in range(2):
            outputs = model.run(garment(seed))
            self.assertIsInstance(outputs, list)
            assert_array_equal(outputs[0], self.cpu.run(garment(seed))[0])
        self.assertGreater(model.stats.cycles, 1000)
        self.assertEqual((model.stats, model.stats.jobs), (outputs.stats, 1))

    @unittest.skipUnless(importlib.util.find_spec("PIL"), "Pillow is not installed")
    def test_a_deep_pillow_image_is_not_clipped(self):
        from PIL import Image

        def picture(mode, dtype, *values):
            return libnpu.Picture(Image.frombytes(mode, (2, 1), np.array(values, dtype).tobytes()))

        for mode, dtype in ("I", "=i4"), ("I;16", "<u2"), ("I;16B", ">u2"):
            assert_array_equal(picture(mode, dtype, 300, 60000).pixels, [[[300], [60000]]])
        self.assertRaises(ValueError, picture, "I", "=i4", 0, 70000)
        self.assertRaises(TypeError, picture, "F", "=f4", 0, 0.5)

    def test_each_form_of_a_picture(self):
        (want,), picture = self.cpu.run(BAG), libnpu.Picture(BAG)
        self.assertEqual(want.argmax(), BAG_CLASS)
        grey = picture.pixels[..., 0]
        stored = (grey ^ 128).view(np.int8)[..., np.newaxis]
        np.save(self.folder / "bag.npy", stored)
        forms = [str(BAG), BAG.read_bytes(), picture, libnpu.Picture(grey), self.folder / "bag.npy"]
        forms += [libnpu.Picture(grey * np.uint16(257)), stored, stored, np.asfortranarray(stored)]
        forms += [grey[..., np.newaxis] / 255, (grey[..., np.newaxis] / 255).astype(">f4")]
        for form in forms:
            assert_array_equal(self.cpu.run(form)[0], want)
        port = self.cpu.outputs[0]
        self.assertEqual((port.dtype, port.shape), (np.int8, (1, 10)))
        assert_allclose(
            port.dequantize(want), (want.astype(int) - port.zero_point) * port.scale, 1e-6
        )

    def test_a_repeated_run_takes_any_array(self):
        model, values = libnpu.load(INT8_MODEL, "cpu"), garment(1)
        (want,), frozen = self.cpu.run(values), np.frombuffer(values.tobytes(), np.int8)
        out, strided = np.zeros((1, 10), np.int8), np.repeat(values, 2, axis=2)[:, :, ::2]
        for form in [values, values[:], frozen.reshape(values.shape), strided, values[0]]:
            model.run(garment(0))
            assert_array_equal(model.run(form)[0], want)
        model.run(garment(0))
        self.assertIs(model.run(values, out=[out])[0], out)
        assert_array_equal(out, want)
        for wrong in [[], [out, out], [np.broadcast_to(out, out.shape)]]:
            model.run(values)
            self.assertRaises(ValueError, model.run, values, out=wrong)

    def test_outputs_outlive_later_runs_and_the_model(self):
        model = libnpu.load(INT8_MODEL.read_bytes(), DEVICE)
        first = model.run(BAG)
        model.run(garment(1))
        del model
        gc.collect()
        assert_array_equal(pickle.loads(pickle.dumps(first))[0], self.cpu.run(BAG)[0])

    def test_names_positions_and_changing_shapes(self):
        model, b = libnpu.load(difference(), "cpu"), np.ones((1, 4), np.float32)
        for rows in [1, 3, 3, 2]:
            a = np.arange(4 * rows, dtype=np.float32).reshape(rows, 4)
            for outputs in [
                model.run(a, b),
                model.run(b=b, a=a),
                model.run({"a": a, "b": b}),
                model.run(b, a=a),
            ]:
                assert_array_equal(outputs["SUB"], a - b)
                assert_array_equal(outputs[1], a + b)
        assert_array_equal(model.run(outputs[0], [[1, 1, 1, 1]])[0], a - 2)
        self.refuses("'a', 'b'", model.run, a)
        self.refuses("'c'", model.run, a=a, c=b)

    def test_positions_that_could_be_swapped_are_refused(self):
        ones = np.ones((1, 4), np.float32)
        model = libnpu.load(difference("ba"), "cpu")
        model.run(ones, ones)
        self.refuses("give their names", model.run, 10 * ones, ones)
        model = libnpu.load(difference("ba", [1, 1]), "cpu")
        for _ in range(2):
            assert_array_equal(model.run(10 * ones, ones[:, :1])["SUB"], 9 * ones)

    def test_errors_have_the_library_s_reason(self):
        self.assertEqual(self.refuses("no.tflite", libnpu.load, "no.tflite").errno, errno.ENOENT)
        self.refuses("none", libnpu.load, INT8_MODEL, "sim:none")
        self.refuses("wrong shape", self.cpu.run, np.zeros(5, np.int8))
        self.refuses("wrong type", self.cpu.run, garment(0).view(np.uint8))
        self.refuses("labels.txt: .*not a", self.cpu.run, ROOT / "demo/labels.txt")
        self.refuses("not a", self.cpu.run, b"")
        self.refuses("is empty", self.cpu.run, libnpu.Picture(np.zeros((0, 4), np.uint8)))
        self.refuses("pixels= 0..1", libnpu.load(FLOAT_MODEL, "cpu").run, BAG)
        self.refuses("fit= takes", libnpu.load, INT8_MODEL, fit="pad")
        self.assertRaises(TypeError, self.cpu.run, None)
        self.assertRaises(TypeError, libnpu.load, INT8_MODEL, pixel="0..1")
        self.assertRaises(ValueError, self.cpu.run, BAG, out=[np.zeros((1, 10), np.float32)])
        self.assertEqual(self.cpu.run(BAG)[0].argmax(), BAG_CLASS)

    def test_the_number_of_threads(self):
        self.addCleanup(libnpu.set_threads, 0)
        libnpu.set_threads(3)
        self.assertEqual(libnpu.get_threads(), 3)
        self.assertEqual(self.cpu.run(BAG)[0].argmax(), BAG_CLASS)
        self.assertRaises(ValueError, libnpu.set_threads, 1 << 32)

    def test_variables(self):
        model, one = libnpu.load(running_total(), "cpu"), np.ones(1, np.float32)
        futures = [model.submit(one) for _ in range(20)]
        self.assertEqual(model.run(one)[0], 21)
        self.assertEqual([future.result()[0] for future in futures], list(range(1, 21)))
        self.assertEqual(model.variables, [21])
        model.reset()
        self.assertEqual(model.run(one)[0], 1)

    def test_futures_take_their_inputs_at_once(self):
        model, frame, futures = libnpu.load(INT8_MODEL, DEVICE), garment(0), []
        for seed in range(4):
            frame[:] = garment(seed)
            futures.append(model.submit(frame))
        for seed, future in enumerate(futures):
            assert_array_equal(future.result()[0], self.cpu.run(garment(seed))[0])
        self.assertIsInstance(model.submit(frame[0, 0]).exception(), libnpu.Error)

        async def classify():
            return await asyncio.wrap_future(self.cpu.submit(BAG))

        self.assertEqual(asyncio.run(classify())[0].argmax(), BAG_CLASS)
        for outputs, picture in zip(self.cpu.map(iter(PICTURES)), PICTURES, strict=True):
            assert_array_equal(outputs[0], self.cpu.run(picture)[0])

    def test_device_memory_is_used_in_place(self):
        model = libnpu.load(INT8_MODEL, DEVICE)
        frames, scores = (
            model.device.zeros((2, 28, 28, 1), "int8"),
            model.device.zeros((1, 10), "int8"),
        )
        frames[1] = garment(3)[0]
        self.assertIs(model.run(frames[1:], out=[scores])[0], scores)
        view = scores[0]
        del model, scores, frames
        gc.collect()
        assert_array_equal(view, self.cpu.run(garment(3))[0][0])

    def test_ctrl_c_ends_a_run_that_holds_no_gil(self):
        model = libnpu.load(count_down(), "cpu")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for _ in range(2):
            self.assertEqual(model.run([3.0])[0], 0)
            with self.assertRaises(KeyboardInterrupt):
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                model.run([0.5])
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            list(model.map([[0.5]] * 4))
        self.assertEqual(model.submit([3.0]).result()[0], 0)


class Quantizing(PackageTest):
    def test_from_pictures_to_a_stored_program(self):
        model = libnpu.quantize(FLOAT_MODEL, iter(PICTURES), DEVICE, pixels="0..1", fit="crop")
        self.assertLess(model.accuracy[0].error, 0.1)
        model.save(self.folder / "model.npu")
        wide = libnpu.Picture(np.pad(libnpu.Picture(BAG).pixels, [(0, 0), (9, 9), (0, 0)]))
        (want,) = model.run(BAG)
        assert_array_equal(libnpu.load(self.folder / "model.npu", "cpu").run(wide)[0], want)
        self.assertEqual(want.argmax(), BAG_CLASS)
        self.assertEqual(model.stats.engine_macs, 0 if DEVICE == "cpu" else model.stats.macs)
        self.refuses("end the name in .npu", model.save, self.folder / "model.tflite")

    def test_from_arrays_and_dictionaries(self):
        stack = np.array([libnpu.Picture(path).pixels[..., :1] / 255 for path in PICTURES])
        model = libnpu.quantize(libnpu.load(FLOAT_MODEL, "cpu"), stack, int8_outputs=True)
        self.assertEqual((model.device.name, model.outputs[0].dtype), ("cpu", np.int8))
        self.assertEqual(model.run(stack[PICTURES.index(BAG)])[0].argmax(), BAG_CLASS)
        samples = ({model.inputs[0].name: sample} for sample in stack)
        wide = libnpu.quantize(FLOAT_MODEL, samples, "cpu", goal=0.99, precision={"#0": "float"})
        self.assertGreater(wide.accuracy[0].cosine, 0.99)
        self.refuses("absent", libnpu.quantize, FLOAT_MODEL, stack, precision={"absent": "int16"})

    def test_bad_samples_are_named(self):
        bright = np.full((3, 28, 28, 1), 255.0)
        self.refuses("sample 0: it holds 255", libnpu.quantize, FLOAT_MODEL, bright, pixels="0..1")
        self.refuses("sample", libnpu.quantize, FLOAT_MODEL, [], pixels="0..1")
        self.assertRaises(TypeError, libnpu.quantize, FLOAT_MODEL, BAG.parent)


class Looking(PackageTest):
    @on_an_engine
    def test_reports(self):
        model = libnpu.load(INT8_MODEL, DEVICE)
        rows = model.explain().to_dict()["operations"]
        self.assertEqual(len({tuple(row) for row in rows}), 1)
        self.assertIn("100.0 % on the engine", str(model.explain(BAG)))
        profile = model.profile(BAG)
        self.assertEqual(profile.to_dict()["steps"][0]["end_cycle"], profile.to_dict()["cycles"])
        self.assertRegex(profile._repr_html_(), r'^<iframe [^<]*fashion_int8[^<]*"></iframe>$')
        profile.save_trace(self.folder / "trace.json")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertIn("job 1", [event["name"] for event in events])

    def test_boxes_and_masks(self):
        picture = libnpu.Picture(np.zeros((128, 256, 3), np.uint8))
        model = libnpu.load(heads.yolov8(), "cpu", fit="letterbox")
        outputs = model.run(picture)
        self.refuses("head= yolo", model.boxes, outputs)
        self.assertRaises(ValueError, model.boxes, outputs, "yolo", labels=["ant"])
        (box,) = model.boxes(outputs, "yolo", labels=["ant", "bee", "cat"])
        self.assertEqual(
            (box.label, box.left, box.top, box.right, box.bottom), ("bee", 64, 32, 192, 96)
        )
        picture.draw([box]).save(self.folder / "drawn.png")
        self.assertTrue(
            libnpu.Picture(self.folder / "drawn.png").pixels[32:96, 64].any(axis=1).all()
        )
        self.assertFalse(picture.pixels.any())

        model = libnpu.load(heads.segmenter(), "cpu", fit="crop")
        mask = model.mask(model.run(picture))
        self.assertEqual([mask[64, x] for x in (63, 64, 96)], [-1, 0, 2])
        assert_array_equal(picture.draw(mask).pixels.any(axis=2), mask > 0)


if __name__ == "__main__":
    unittest.main()
