# SPDX-License-Identifier: MIT
"""ONNX files as users have them, in every command, and files that must be refused."""

import ctypes
import os
import unittest
from pathlib import Path

import numpy as np
from builder import MICROSOFT, Builder, move_out
from numpy.testing import assert_allclose, assert_array_equal
from onnx import AttributeProto, StringStringEntryProto, TensorProto, helper
from PIL import Image
from tool import BUILD, NPU, ToolTest, plain_build_only

FIELD = Path(__file__).resolve().parents[3] / "shared/field/onnx"
random = np.random.default_rng(1)


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def load_memory(data):
    """Returns the result of npu_model_load_memory(), and its message."""
    library = ctypes.CDLL(str(BUILD / "lib/libnpu.so"))
    model, diag = ctypes.c_void_p(), ctypes.create_string_buffer(512)
    size = ctypes.c_size_t(len(data))
    result = library.npu_model_load_memory(data, size, ctypes.byref(model), diag)
    library.npu_model_destroy(model)
    return result, diag.value.decode()


class OnnxTest(ToolTest):
    def result(self, builder, *outputs, **options):
        return self.output(*builder.save(self.folder, *outputs, **options))

    def refuse_model(self, words, model):
        self.refuse(words, self.write("model.onnx", model.SerializeToString()))


class ExternalData(OnnxTest):
    def setUp(self):
        super().setUp()
        self.x, self.weights = normal(2, 3), normal(3, 4)
        self.save(self.x)

    def write_model(self, path, location, **more):
        """Returns the data that belongs at the location."""
        b = Builder()
        model = b.model(b("MatMul", b.input(self.x), self.weights))
        data = move_out(model.graph.initializer[0], location, **more)
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        self.write(path, model.SerializeToString())
        return data

    def assert_runs(self, path):
        assert_allclose(self.output(path, "-i", "input.npy"), self.x @ self.weights, atol=1e-5)

    def test_it_is_found_from_the_model_and_not_from_the_working_folder(self):
        data = self.write_model("m/model.onnx", "sub/weights", offset=3, length=48)
        (self.folder / "m/sub").mkdir()
        self.write("m/sub/weights", b"abc" + data + b"more")
        self.assert_runs("m/model.onnx")

    def test_a_stored_program_no_longer_needs_it(self):
        weights = self.write("weights", self.write_model("model.onnx", "weights"))
        self.call(NPU, "compile", "model.onnx", "-o", "model.npu")
        weights.unlink()
        self.assert_runs("model.npu")

    def test_links_into_a_cache_of_blobs(self):
        self.write("blobs/2", self.write_model("blobs/1", "model.onnx_data"))
        (self.folder / "snapshot").mkdir()
        (self.folder / "snapshot/model.onnx").symlink_to("../blobs/1")
        (self.folder / "snapshot/model.onnx_data").symlink_to("../blobs/2")
        self.assert_runs("snapshot/model.onnx")

    def test_it_cannot_lie_outside_the_folder(self):
        outside = self.write("outside", self.weights.tobytes())
        for location in "../outside", "./../outside", outside:
            self.write_model("m/model.onnx", location)
            self.refuse(["outside the model's folder"], "m/model.onnx")
        (self.folder / "m/link").symlink_to(outside)
        (self.folder / "m/up").symlink_to(self.folder)
        for location in "link", "up/outside":
            self.write_model("m/model.onnx", location)
            self.refuse([location, "leads out of the model's folder"], "m/model.onnx")

    def test_faults_name_the_file(self):
        data = self.write_model("model.onnx", "weights.bin")
        self.refuse(["weights.bin", "No such file"], "model.onnx")
        self.write("weights.bin", data[:-1]).rename(self.folder / "short")
        os.mkfifo(self.folder / "weights.bin")
        self.refuse(["weights.bin", "no regular file"], "model.onnx")
        self.write_model("model.onnx", "short")
        self.refuse(["short", "truncated", "47 bytes"], "model.onnx")
        self.write_model("model.onnx", "short", offset="-1")
        self.refuse(["offset '-1'"], "model.onnx")

    def test_no_command_writes_over_it(self):
        data = self.write_model("model.onnx", "weights.npu")
        weights = self.write("weights.npu", data)
        for command in ["compile"], ["quantize", "--calibrate", "input.npy"]:
            done = self.call(NPU, *command, "model.onnx", "-o", weights, status=1)
            self.assertIn("the model's weights", done.stderr)
        self.assertEqual(weights.read_bytes(), data)

    @plain_build_only
    def test_bytes_alone_ask_for_the_path(self):
        self.write_model("model.onnx", "weights.bin")
        result, message = load_memory((self.folder / "model.onnx").read_bytes())
        self.assertLess(result, 0)
        self.assertIn("'weights.bin', so load the model from its path", message)
        b = Builder()
        self.assertEqual(load_memory(b.model(b("Relu", b.input(self.x))).SerializeToString())[0], 0)


class Graphs(OnnxTest):
    def test_ports_keep_their_names_order_and_types(self):
        b = Builder()
        half = b.input(np.float16([1.5, 2]), "z")
        counts = b.input(np.int64([2**40, 3]), "a")
        outputs = [b("Add", counts, counts), counts, b("Cast", half, to=TensorProto.DOUBLE)]
        model = b.model(*outputs)
        model.graph.output[2].type.tensor_type.elem_type = TensorProto.DOUBLE
        self.write("model.onnx", model.SerializeToString())
        files = [self.save(value, f"{name}.npy") for name, value in b.feeds.items()]
        report = self.report("run", "model.onnx", "-i", files[0], "-i", files[1], "-o", "out")
        self.assertEqual([each["name"] for each in report["outputs"]], outputs)
        results = [np.load(self.folder / f"out/output_{k}.npy") for k in range(3)]
        self.assertEqual([each.dtype for each in results], [np.int64, np.int64, np.float64])
        self.assertEqual([each.tolist() for each in results], [[2**41, 6], [2**40, 3], [1.5, 2]])

    def test_a_layer_is_named_after_its_pytorch_module(self):
        b = Builder()
        output = b("Relu", b.input(normal(2, 2)))
        for scopes, module in [
            ("['', 'a', 'a.0', 'relu']", "a.0/"),
            ("['', 'relu']", ""),
            ("[", ""),
        ]:
            model = b.model(output)
            # Debian's ONNX is older than a node's metadata, which is its field 9.
            entry = StringStringEntryProto(key="pkg.torch.onnx.name_scopes", value=scopes)
            field = bytes([9 << 3 | 2, entry.ByteSize()]) + entry.SerializeToString()
            model.graph.node[0].MergeFromString(field)
            path = self.write("model.onnx", model.SerializeToString())
            self.assertEqual(self.report("explain", path)["operations"][0]["name"], module + output)
            self.assertEqual(self.report("run", path)["outputs"][0]["name"], output)

    def test_open_dimensions_follow_the_input_also_once_stored(self):
        b = Builder()
        x = b.input(normal(1, 2, 2), shape=["batch", "length", 2])
        size = b("ReduceProd", b("Shape", x, start=1))
        b.save(self.folder, b("Reshape", x, b("Concat", np.int64([0]), size, axis=0)))
        self.call(NPU, "compile", "model.onnx", "-o", "model.npu")
        for model, shape in ("model.onnx", (3, 5, 2)), ("model.npu", (2, 7, 2)):
            value = normal(*shape)
            assert_array_equal(
                self.output(model, "-i", self.save(value)), value.reshape(shape[0], -1)
            )
        layers = self.report("explain", "model.onnx", "-i", "input.npy")["operations"]
        self.assertEqual(
            [layer["type"] for layer in layers if layer["place"] == "cpu"], ["RESHAPE"]
        )

    def test_nodes_may_come_in_any_order(self):
        b = Builder()
        result = b("Neg", b("Abs", b.input(np.float32([-2, 3]))))
        b.nodes.reverse()
        assert_array_equal(self.result(b, result), [-2, -3])

    def test_weights_that_are_shared_are_not_rearranged_under_another_reader(self):
        b, x, weights = Builder(), normal(3, 3), normal(3, 3)
        shared = b.value(weights)
        result = b("MatMul", b("MatMul", b.input(x), shared), b("Transpose", shared))
        assert_allclose(self.result(b, result), x @ weights @ weights.T, atol=1e-4)

    def test_every_way_of_storing_numbers(self):
        cases = [
            (TensorProto.FLOAT16, "int32_data", [0x3C00, 0xC000, 0], [1, -2, 0]),
            (TensorProto.BFLOAT16, "int32_data", [0x3F80, 0xC000, 0], [1, -2, 0]),
            (TensorProto.DOUBLE, "double_data", [1, -2, 0.5], [1, -2, 0.5]),
            (TensorProto.INT8, "int32_data", [1, -2, 127], [1, -2, 127]),
            (TensorProto.UINT32, "uint64_data", [1, 2**31, 0], [1, 2**31, 0]),
            (22, "int32_data", [0xE1, 0x07], [1, -2, 7]),
        ]
        for kind, field, stored, values in cases:
            b = Builder()
            b.initializers.append(
                TensorProto(name="c", data_type=kind, dims=[3], **{field: stored})
            )
            result = b("Add", b.input(np.float32(0)), b("Cast", "c", to=TensorProto.FLOAT))
            assert_array_equal(self.result(b, result), values)

    def test_branches_read_the_values_around_them(self):
        for taken in True, False:
            b, first, second = Builder(), Builder(prefix="a"), Builder(prefix="b")
            x, y = b.input(np.float32([1, 2])), b.input(np.float32([10, 20]))
            then = first.graph(first("Mul", x, b.value(np.float32(3))))
            result = b("If", b.input(taken), then_branch=then, else_branch=second.graph(y))
            assert_array_equal(self.result(b, result), [3, 6] if taken else [10, 20])

    def test_branches_within_branches(self):
        b, outer, first, second = (Builder(prefix=prefix) for prefix in "tabc")
        x, y, taken = b.input(np.float32([1])), b.input(np.float32([10])), b.input(False)
        branches = {"then_branch": first.graph(x), "else_branch": second.graph(second("Sub", y, x))}
        other = outer.graph(outer("Mul", outer("If", taken, **branches), y))
        result = b("If", taken, then_branch=Builder().graph(x), else_branch=other)
        assert_array_equal(self.result(b, result), [90])

    def test_functions_of_the_model(self):
        leaky = helper.make_node("LeakyRelu", ["x"], ["y"])
        leaky.attribute.add(name="alpha", type=AttributeProto.FLOAT, ref_attr_name="slope")
        b = Builder()
        x = b("Leak", b.input(np.float32([-8, 8])), domain="own", slope=0.5)
        model = b.model(b("Leak", x, domain="own", slope=0.25))
        model.functions.append(helper.make_function("own", "Leak", ["x"], ["y"], [leaky], []))
        path = self.write("model.onnx", model.SerializeToString())
        assert_array_equal(self.output(path, "-i", self.save(np.float32([-8, 8]))), [-1, 8])
        model.functions[0].node[0].CopyFrom(helper.make_node("Leak", ["x"], ["y"], domain="own"))
        self.refuse_model(["nest above the limit of 16"], model)

    def test_sequences_of_their_own_lengths(self):
        x, lengths = normal(5, 3, 2), np.int32([5, 2, 3])
        for kind, gates, outputs in ("LSTM", 4, 3), ("GRU", 3, 2), ("RNN", 1, 2):
            weights = normal(2, 4 * gates, 2), normal(2, 4 * gates, 4), normal(2, 8 * gates)

            def run(*more, sequence, kind=kind, outputs=outputs, weights=weights):
                b = Builder()
                inputs = b.input(sequence), *weights, *more
                self.result(b, *b.several(kind, outputs, *inputs, direction="bidirectional"))
                return [np.load(self.folder / f"out/output_{k}.npy") for k in range(outputs)]

            together = run(lengths, sequence=x)
            for k, length in enumerate(lengths):
                alone = run(sequence=x[:length, k : k + 1])
                alone[0] = np.concatenate([alone[0], np.zeros((5 - length, 2, 1, 4))])
                for whole, part in zip(together, alone, strict=True):
                    assert_allclose(whole[..., k : k + 1, :], part, atol=1e-5)

    def test_a_layer_takes_in_its_batch_norm_and_relu(self):
        b, x, filters = Builder(), normal(1, 3, 5, 5), normal(4, 3, 1, 1)
        gamma, beta, mean, variance = normal(4), normal(4), normal(4), normal(4) ** 2 + 1
        normalized = b(
            "BatchNormalization", b("Conv", b.input(x), filters), gamma, beta, mean, variance
        )
        arguments = b.save(self.folder, b("Relu", normalized))
        want = (x.transpose(0, 2, 3, 1) @ filters[..., 0, 0].T - mean) / np.sqrt(variance + 1e-5)
        want = np.maximum(want * gamma + beta, 0).transpose(0, 3, 1, 2)
        assert_allclose(self.output(*arguments), want, atol=1e-5)
        self.assertEqual(
            self.report("run", *arguments)["cpu_ops"], ["TRANSPOSE", "CONV_2D", "TRANSPOSE"]
        )

    @unittest.skipUnless(FIELD.exists(), "the field's files are not here")
    def test_the_pair_from_the_field(self):
        want = np.load(FIELD / "output.npy")
        for name, tolerance in ("model.onnx", 1e-4), ("qdq.onnx", 0.05):
            got = self.output(FIELD / name, "-i", FIELD / "input.npy")
            assert_allclose(got, want, atol=tolerance * np.ptp(want))


class Operators(OnnxTest):
    """What Debian's node cases leave out."""

    def apply(self, kind, x, *others, builder=None, **attributes):
        b = builder or Builder(opset=20)
        return self.result(b, b(kind, b.input(x), *others, **attributes))

    def test_aligned_corners_are_those_of_the_producer(self):
        x, scales = np.float32([[0, 1, 2, 3, 4, 5, 6]]), np.float32([1, 0.5])
        options = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        for producer, want in ("pytorch", [0, 3, 6]), ("", [0, 2.4, 4.8]):
            b = Builder(producer=producer)
            assert_allclose(self.apply("Resize", x, None, scales, builder=b, **options)[0], want)

    def test_a_norm_whose_factors_differ_by_row(self):
        x, factors, terms = normal(2, 4, 4), normal(4, 1), normal(2, 1, 4)
        want = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        got = self.apply("LayerNormalization", x, factors, terms)
        assert_allclose(got, want * factors + terms, atol=1e-5)

    def test_a_backward_slice_from_before_the_start_has_the_first_cell(self):
        lists = (np.int64([value]) for value in (-9, -99, 0, -1))
        assert_array_equal(self.apply("Slice", np.float32([1, 2, 3]), *lists), [1])

    def test_an_addend_with_no_weight_is_not_read(self):
        ones = np.ones((1, 1), np.float32)
        assert_array_equal(self.apply("Gemm", ones, ones, ones * np.inf, beta=0.0), ones)

    def test_computed_scales_lie_on_the_default_axis(self):
        x = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
        for scales in np.float32([1, 2, 4]), np.float32(2):
            b = Builder()
            got = self.apply("DequantizeLinear", x, b("Abs", scales), builder=b)
            assert_array_equal(got, x * scales.reshape(-1, 1))

    def test_attention_takes_heads_that_have_an_axis_already(self):
        def joined(x):
            return x.swapaxes(1, 2).reshape(1, x.shape[2], -1)

        for length in 2, 3:
            q, k, v = normal(1, 2, 5, 4), normal(1, 2, length, 4), normal(1, 2, length, 6)
            weights = np.exp(q @ k.swapaxes(2, 3) / 2)
            want = weights / weights.sum(-1, keepdims=True) @ v
            heads = {"q_num_heads": 2, "kv_num_heads": 2}
            assert_allclose(self.apply("Attention", q, k, v, **heads), want, atol=1e-5)
            got = self.apply("Attention", *map(joined, (q, k, v)), **heads)
            assert_allclose(got, joined(want), atol=1e-5)
            got = self.apply("MultiHeadAttention", joined(q), k, v, num_heads=2, domain=MICROSOFT)
            assert_allclose(got, joined(want), atol=1e-5)

    def test_the_last_query_of_causal_attention_sees_all_keys(self):
        values = np.eye(4, dtype=np.float32)[None]
        options = {"num_heads": 1, "unidirectional": 1, "domain": MICROSOFT}
        for want in [[0.25] * 4], [[1, 0, 0, 0], [0.25] * 4]:
            queries = np.zeros((1, len(want), 4), np.float32)
            got = self.apply("MultiHeadAttention", queries, values, values, **options)
            assert_allclose(got[0], want, atol=1e-6)

    def test_the_oldest_resize_rounds_up_where_it_shrinks(self):
        x, scales = np.arange(14, dtype=np.float32).reshape(2, 7), np.float32([1.5, 0.6])
        got = self.apply("Resize", x, scales, builder=Builder(opset=10))
        assert_array_equal(got, x[[0, 0, 1]][:, [0, 2, 4, 5]])

    def test_area_functions_of_huge_numbers(self):
        x = np.float32([1.5, 1e8, 1e10, 1e20, 3e38])
        assert_allclose(self.apply("Asinh", -x), np.arcsinh(-x), rtol=1e-6)
        assert_allclose(self.apply("Acosh", x), np.arccosh(x), rtol=1e-6)

    def test_bits(self):
        for dtype in np.int8, np.uint32, np.int64:
            limits = np.iinfo(dtype)
            x = np.array(
                [limits.min, limits.max, *random.integers(limits.min, limits.max, 9)], dtype
            )
            assert_array_equal(self.apply("BitwiseAnd", x[:, None], x), x[:, None] & x)
            assert_array_equal(self.apply("BitwiseOr", x[:, None], x), x[:, None] | x)

    def test_an_affine_grid_can_mirror_a_picture(self):
        x, mirror = normal(1, 2, 3, 5), np.float32([[[-1, 0, 0], [0, 1, 0]]])
        for aligned in 0, 1:
            b = Builder(opset=20)
            grid = b("AffineGrid", mirror, np.int64(x.shape), align_corners=aligned)
            got = self.apply("GridSample", x, grid, builder=b, align_corners=aligned)
            assert_allclose(got, x[..., ::-1], atol=1e-5)

    def test_a_grid_that_is_not_finite_reads_zeros(self):
        grid = np.float32([[[[np.nan, 0], [np.inf, 0], [0, -1e30]]]])
        assert_array_equal(self.apply("GridSample", normal(1, 1, 2, 2), grid), [[[[0, 0, 0]]]])

    def test_columns_that_overlap_add_up(self):
        x = np.float32([[[1, 2, 3], [10, 20, 30]]])
        got = self.apply("Col2Im", x, np.int64([1, 3]), np.int64([1, 2]), pads=[0, 1, 0, 0])
        assert_array_equal(got, [[[[12, 23, 30]]]])

    def test_half_a_spectrum_gives_its_signal_back(self):
        for length in 6, 7:
            b, x = Builder(opset=20), normal(2, length, 1)
            spectrum = b("DFT", b.input(x), onesided=1)
            signal = b("DFT", spectrum, np.int64(length), onesided=1, inverse=1)
            assert_allclose(self.result(b, signal, spectrum), x, atol=1e-5)
            got = np.load(self.folder / "out/output_1.npy").view(np.complex64)
            assert_allclose(got, np.fft.rfft(x, axis=1), atol=1e-5)

    def test_windows_must_fit_their_tensors(self):
        for kind, attributes, words in [
            ("Conv", {"strides": [2]}, "'strides' has 1 values, but needs 2"),
            ("Conv", {"pads": [1, 1, 1]}, "'pads' has 3 values, but needs 4"),
            ("Conv", {"kernel_shape": [3, 3]}, "window has 3 taps, but its filter has 2"),
            ("ConvTranspose", {"kernel_shape": [3, 3]}, "window has 3 taps"),
            ("MaxPool", {"kernel_shape": [2, 2, 2]}, "more axes than the shape [1, 1, 4, 4]"),
        ]:
            b, filters = Builder(), [normal(1, 1, 2, 2)] * ("Conv" in kind)
            result = b(kind, b.input(normal(1, 1, 4, 4)), *filters, **attributes)
            self.refuse_model([words], b.model(result))


class Pictures(OnnxTest):
    def save_model(self, shape):
        """It returns the picture's channels in reverse."""
        b = Builder()
        x = b.input(normal(1, 3, 4, 4), shape=shape)
        b.save(self.folder, b("Conv", x, np.float32(np.eye(3)[::-1]).reshape(3, 3, 1, 1)))

    def test_the_first_convolution_shows_the_channels(self):
        Image.new("RGB", (7, 9), (10, 20, 30)).save(self.folder / "picture.png")
        for shape, size in (
            ([1, 3, 4, 4], (4, 4)),
            (["batch", "colours", "rows", "columns"], (9, 7)),
        ):
            self.save_model(shape)
            got = self.output("model.onnx", "-i", "picture.png", "--pixels", "0..255")
            self.assertEqual(got.shape, (1, 3, *size))
            assert_array_equal(got[0, :, 2, 2], [30, 20, 10])

    def test_a_mask_shows_through_a_reshape_and_a_cast(self):
        Image.new("RGB", (10, 6), "blue").save(self.folder / "blue.png")
        for kind, argument in ("Unsqueeze", [1]), ("Reshape", [1, 6, 10]):
            b = Builder()
            classes = b("ArgMax", b.input(normal(1, 3, 6, 10)), axis=1, keepdims=0)
            mask = b("Cast", b(kind, classes, np.int64(argument)), to=TensorProto.FLOAT)
            model = b.save(self.folder, mask)[0]
            (found,) = self.report("run", model, "-i", "blue.png", "--pixels=0..1")["mask"]
            self.assertEqual((found["index"], found["pixels"]), (2, 60))

    def test_quantising_with_pictures(self):
        self.save_model(["batch", 3, 4, 4])
        (self.folder / "pictures").mkdir()
        for k in range(8):
            pixels = random.integers(0, 256, (4, 4, 3), np.uint8)
            Image.fromarray(pixels).save(self.folder / f"pictures/{k}.png")
        options = "--calibrate", "pictures", "--pixels", "0..1", "-o", "model.npu"
        self.call(NPU, "quantize", "model.onnx", *options)
        got = np.float32(self.output("model.npu", "-i", "pictures/7.png")).ravel()
        self.assertGreater(np.corrcoef(got, pixels.transpose(2, 0, 1)[::-1].ravel())[0, 1], 0.999)


class Refusals(OnnxTest):
    def small(self):
        b = Builder()
        return b.model(b("Relu", b("Add", b.input(normal(4)), normal(4))))

    def test_all_missing_operators_are_named_at_once(self):
        b, branch = Builder(), Builder(prefix="a")
        x = b("Blur", b("NonZero", b("NonZero", b.input(normal(4)))), domain="my.ops")
        inner = branch.graph(branch("Det", x))
        model = b.model(b("If", b.input(True), then_branch=inner, else_branch=inner))
        names = (
            "NonZero (ai.onnx, node '/t2'), Blur (my.ops, node '/t4'), Det (ai.onnx, node '/a1')"
        )
        self.refuse_model([names], model)
        for k in range(25):
            x = b(f"Op{k}", x)
        self.refuse_model([f"Op{k}" for k in range(25)], b.model(x))

    def test_a_long_name_of_a_node_shows_its_end(self):
        b = Builder(prefix="a" * 99)
        self.refuse_model(["node '...aaa", "aaa2')"], b.model(b("Det", b.input(normal(2, 2)))))

    def test_what_is_not_understood_is_not_passed_over(self):
        model = self.small()
        model.graph.node[1].attribute.append(helper.make_attribute("leak", 1))
        self.refuse_model(["node Relu '/t4'", "attribute 'leak'"], model)
        model = self.small()
        model.opset_import[0].version = 99
        self.refuse_model(["opset 99 is newer"], model)
        model = self.small()
        model.graph.input[0].type.tensor_type.elem_type = TensorProto.STRING
        self.refuse_model(["input 't1'", "string is not supported"], model)

    def test_damage_is_named(self):
        data = self.small().SerializeToString()
        for size in 12, len(data) // 2, len(data) - 1:
            self.refuse(["truncated or corrupt"], self.write("model.onnx", data[:size]))
        model = self.small()
        model.graph.initializer[0].raw_data = b"short"
        self.refuse_model(["tensor 't3'", "5 bytes", "need 16"], model)
        for name, words in (
            ("nothing", "'nothing' is never written"),
            ("t4", "before it is written"),
        ):
            model = self.small()
            model.graph.node[0].input[0] = name
            self.refuse_model([words], model)
        model = self.small()
        model.graph.node[1].output[0] = "t2"
        self.refuse_model(["'t2' is defined twice"], model)

    def test_the_limits(self):
        model = self.small()
        model.graph.initializer[0].dims.extend([1] * 8)
        self.refuse_model(["rank 9 is above the limit of 8"], model)
        model = self.small()
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 2**28 + 1
        self.refuse_model(["limit of 1024 MiB a tensor"], model)
        model = self.small()
        model.graph.initializer[0].dims[0] = 2**29
        move_out(model.graph.initializer[0], "weights")
        self.refuse_model(["external data is above the limit of 2 GiB"], model)
        b = Builder()
        x = b.input(normal(1))
        self.refuse_model(["limit of 4096 inputs"], b.model(b("Concat", *[x] * 4097, axis=0)))
        b.nodes.clear()
        for _ in range(17):
            x = b("Sum", *[x] * 4096)
        self.refuse_model(["limit of 65536 operations"], b.model(x))
        b.nodes.clear()
        huge = b("Resize", "t1", None, None, np.int64([2**27]), mode="cubic")
        self.refuse_model(["tables of positions are above the limit of 64 MiB"], b.model(huge))

    def test_a_small_file_cannot_expand_without_bound(self):
        b = Builder()
        model = b.model(b("F0", b.input(normal(1)), domain="own"))
        for depth in range(15):
            calls = [
                helper.make_node(f"F{depth + 1}", ["x"], [f"y{k}"], domain="own") for k in range(9)
            ]
            calls = calls if depth < 14 else [helper.make_node("Identity", ["x"], ["y0"])]
            model.functions.append(
                helper.make_function("own", f"F{depth}", ["x"], ["y0"], calls, [])
            )
        self.refuse_model(["expands above the limit"], model)
        graph = b"\x0a\x00" * (1 << 20)
        data = b"\x08\x08\x3a\x80\x80\x80\x01" + graph
        self.refuse(["expands above the limit"], self.write("model.onnx", data))

    def test_branches_cannot_nest_without_bound(self):
        inner = Builder().graph("t1")
        for depth in range(17):
            b = Builder(prefix=f"n{depth}_")
            inner = b.graph(b("If", "t1", then_branch=inner, else_branch=Builder().graph("t1")))
        b = Builder()
        b.input(True)
        b.nodes = list(inner.node)
        self.refuse_model(["nest above the limit of 16"], b.model(inner.output[0].name))


if __name__ == "__main__":
    unittest.main()
