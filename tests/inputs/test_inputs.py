# SPDX-License-Identifier: MIT
"""Arrays, pictures and labels, as people save them."""

import struct
import unittest
import zlib

import numpy as np
from models import passed_on
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from tflite_model import Model
from tool import NPU, ToolTest

PIXELS = np.random.default_rng(1).integers(0, 256, (6, 10, 3), dtype=np.uint8)
DEEP = np.random.default_rng(2).integers(0, 65536, (6, 10, 3), dtype=np.uint16)
ORIENTATION = 0x0112
ADAM7 = (
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
)


def deep_png(samples, interlaced=False):
    """Pillow writes neither 16-bit colour nor interlacing."""
    height, width, channels = samples.shape
    passes = [samples[y::down, x::across] for y, x, down, across in ADAM7]
    rows = [row for part in (passes if interlaced else [samples]) for row in part]
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, channels - 1, 0, 0, interlaced),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in rows)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


class Arrays(ToolTest):
    def test_every_way_that_numpy_writes(self):
        model = self.model([1, 2, 3, 4], "FLOAT32")
        clean = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4)
        for array in (clean, clean[0], clean[None]):
            for stored in (array, np.asfortranarray(array), np.asfortranarray(array, ">f4")):
                for version in ((1, 0), (2, 0), (3, 0)):
                    with open(self.folder / "a.npy", "wb") as file:
                        np.lib.format.write_array(file, stored, version)
                    assert_array_equal(self.output(model, "-i", "a.npy"), clean, strict=True)

    def test_output_is_the_file_that_numpy_would_write(self):
        for shape in ([7], [2, 3]):
            path = self.save(np.ones(shape, np.uint8))
            self.output(self.model(shape), "-i", path)
            self.assertEqual((self.folder / "out/output_0.npy").read_bytes(), path.read_bytes())

    def test_an_open_batch_follows_the_file(self):
        batch = np.arange(15, dtype=np.uint8).reshape(5, 3)
        assert_array_equal(self.output(self.model([0, 3]), "-i", self.save(batch)), batch)

    def test_values_that_no_integer_holds_saturate(self):
        """There are enough for both the vector loop and its tail. NaN stands for 0."""
        values = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**32), 1e-45, 2] * 9)
        for kind, zero, low, high in ("_SIGNED", -5, -128, 127), ("", 7, 0, 255):
            model = self.model([81], "QUANT8_ASYMM" + kind, (0.5, zero), "QUANTIZE")
            want = [zero, high, low, high, low, high, low, zero, zero + 4] * 9
            assert_array_equal(self.output(model, "-i", self.save(values)), want)

    def test_scores_that_are_no_numbers_leave_the_json_valid(self):
        scores = self.save(np.float32([[np.nan, -np.inf, 1, np.inf]]))
        top = self.report("run", self.model([1, 4], "FLOAT32"), "-i", scores)["top"]
        ranks = [(rank["index"], rank["score"]) for rank in top]
        self.assertEqual(ranks, [(3, None), (2, 1), (1, None)])

    def test_bad_arrays(self):
        model = self.model([2, 3])
        good = self.save(np.zeros((2, 3), np.uint8)).read_bytes()
        for array, words in (
            (np.zeros((3, 2), np.uint8), ["wrong shape", "[2, 3]", "[3, 2]"]),
            (np.full((2, 3), 300.0), ["0 to 255", "300"]),
            (np.full((2, 3), -1, np.int8), ["uint8", "-1", "does not fit"]),
            (np.full((2, 3), 2**63, np.uint64), ["uint64"]),
            (np.zeros((2, 3), np.complex64), ["'<c8'"]),
            (np.array([None]), ["'|O'"]),
        ):
            self.refuse(["input.npy", "input 0 'a'", *words], model, "-i", self.save(array))
        for content, words in (
            (good[:-1], "promises 6 bytes of data, but 5"),
            (good[:40], "cut short"),
            (good.replace(b"(2, 3), }" + b" " * 12, b"(99999999999999, 3),}"), "shape"),
            (b"", "not a .npy"),
        ):
            self.refuse(["bad.npy", words], model, "-i", self.write("bad.npy", content))
        self.refuse(["absent.npy", "No such file"], model, "-i", "absent.npy")

    def test_values_convert_when_they_fit(self):
        for kind, values, want in (
            ("INT32", np.int64([101, -(2**31), 2**31 - 1]), np.int32),
            ("INT32", np.float64([1, -2, 3]), np.int32),
            ("INT32", np.uint64([0, 101, 2**31 - 1]), np.int32),
            ("INT64", np.int32([1, -2, 3]), np.int64),
            ("FLOAT32", np.float64([0.1, -np.inf, np.nan]), np.float32),
            ("FLOAT32", np.int64([1, -2, 2**24]), np.float32),
            ("FLOAT32", np.bool_([1, 0, 1]), np.float32),
            ("FLOAT16", np.float32([0.1, 65504, -3]), np.float16),
            ("BOOL8", np.int64([1, 0, 1]), np.bool_),
        ):
            got = self.output(self.model([1, 3], kind), "-i", self.save(values))
            assert_array_equal(got[0], values.astype(want), strict=True)

    def test_values_that_do_not_fit_are_named(self):
        for kind, values, words in (
            ("INT32", np.int64([0, 2**31, 0]), ["element 1", "2147483648", "does not fit"]),
            ("INT32", np.int64([0, 2**32 + 5, 0]), ["4294967301"]),
            ("INT32", np.float32([0, 1, 2.5]), ["element 2", "not a whole number"]),
            ("INT32", np.float32([np.nan, 1, 2]), ["element 0"]),
            ("INT64", np.float64([0, 2**63, 0]), ["does not fit"]),
            ("FLOAT32", np.float64([0, 1e39, 0]), ["1e+39"]),
            ("FLOAT32", np.int64([0, 2**24 + 1, 0]), ["16777217"]),
            ("FLOAT32", np.uint8([0, 128, 255]), ["uint8", "scaled first"]),
            ("FLOAT32", np.int16([0, 128, 255]), ["int16", "scaled first"]),
            ("BOOL8", np.int64([1, 0, 2]), ["element 2"]),
        ):
            self.refuse(words, self.model([3], kind), "-i", self.save(values))

    def test_floats_are_quantised(self):
        model = self.model([1, 4], "QUANT8_ASYMM_SIGNED", (1 / 255, -128))
        for dtype in np.float16, np.float32, np.float64:
            values = self.save(dtype([0, 0.2, 1, 1.05]))
            assert_array_equal(self.output(model, "-i", values)[0], [-128, -77, 127, 127])
        for value in 255, -1, np.nan, np.inf:
            values = self.save(np.float32([0, 0, value, 0]))
            self.refuse(["0 to 1", "element 2"], model, "-i", values)
        for dtype in np.uint8, np.int64:
            self.refuse(["real or stored"], model, "-i", self.save(dtype([0, 1, 1, 0])))

        model = self.model([1, 6, 10, 3])
        assert_array_equal(self.output(model, "-i", self.save(np.float32(PIXELS)))[0], PIXELS)
        self.refuse(["0 to 255", "no value is above"], model, "-i", self.save(PIXELS / 255))

    def test_pixel_options_are_not_ignored(self):
        model, array = self.model([1, 6, 10, 3], "FLOAT32"), self.save(np.float32(PIXELS))
        self.refuse(["apply only to pictures"], model, "-i", array, "--std", 255)
        self.refuse(["takes none"], self.model([3], "FLOAT32"), "--pixels", "0..1")

    def test_inputs_by_name(self):
        model = self.model([1], "FLOAT32", operation="SUB")
        self.save(np.float32([5]), "five.npy")
        self.save(np.float32([2]), "n=2.npy")
        for first, second in (
            ("five.npy", "n=2.npy"),
            ("b=n=2.npy", "a=five.npy"),
            ("n=2.npy", "a=five.npy"),
        ):
            assert_array_equal(self.output(model, "-i", first, "-i", second), [3])
        self.refuse(["no input 'c'", "'a', 'b'"], model, "-i", "c=five.npy")
        self.refuse(["input 1 'b'", "missing"], model, "-i", "five.npy")
        self.refuse(["input 0 'a'", "twice"], model, *["-i", "a=five.npy"] * 2)
        self.refuse(["2 inputs, not 3"], model, *["-i", "five.npy"] * 3)


class Pictures(ToolTest):
    def picture(self, image, name="picture.png", **options):
        image.save(self.folder / name, **options)
        return name

    def test_formats_and_modes(self):
        model = self.model([1, 6, 10, 3])
        colour = Image.fromarray(PIXELS)
        for suffix, modes in (("png", "RGB RGBA L LA P 1"), ("bmp", "RGB RGBA L P 1")):
            for mode in modes.split():
                image = colour.convert(mode)
                got = self.output(model, "-i", self.picture(image, "p." + suffix))
                assert_array_equal(got[0], image.convert("RGB"), f"{mode} {suffix}")
        deep = Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257)
        assert_array_equal(self.output(model, "-i", self.picture(deep))[0, ..., 2], PIXELS[..., 0])
        for mode, progressive in (("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)):
            options = {"progressive": progressive, "subsampling": 0}
            name = self.picture(colour.convert(mode), "p.jpg", **options)
            with Image.open(self.folder / name) as decoded:
                colours, grey = np.int16(decoded.convert("RGB")), np.int16(decoded.convert("L"))
            assert_allclose(self.output(model, "-i", name)[0], colours, atol=mode == "CMYK")
            if mode != "RGB":
                got = self.output(self.model([1, 6, 10, 1]), "-i", name)
                assert_allclose(got[0, ..., 0], grey, atol=1)
            assert_array_equal(self.output(self.model([1, 6, 10, 4]), "-i", name)[..., 3], 255)
            model = self.model([1, 6, 10, 3])

    def test_webp(self):
        clear = np.dstack([PIXELS, PIXELS[..., 0] | 1])
        for pixels, options in (PIXELS, {}), (PIXELS, {"lossless": True}), (clear, {}):
            name = self.picture(Image.fromarray(pixels), "p.webp", **options)
            with Image.open(self.folder / name) as decoded:
                for mode in "L", "RGB", "RGBA":
                    want = np.atleast_3d(decoded.convert(mode))
                    assert_array_equal(
                        self.output(self.model([1, *want.shape]), "-i", name)[0], want
                    )
        frames = [Image.fromarray(PIXELS), Image.fromarray(255 - PIXELS)]
        name = self.picture(frames[0], "p.webp", save_all=True, append_images=frames[1:])
        self.refuse([name, "animated"], self.model([1, 6, 10, 3]), "-i", name)

    def test_transparency_and_interlacing(self):
        model = self.model([1, 6, 10, 4])
        for mode, clear in ("P", 3), ("L", int(PIXELS[0, 0, 0])), ("RGB", (*PIXELS[0, 0],)):
            image = Image.fromarray(PIXELS[..., 0] if mode == "L" else PIXELS).convert(mode)
            name = self.picture(image, transparency=clear)
            with Image.open(self.folder / name) as decoded:
                assert_array_equal(self.output(model, "-i", name)[0], decoded.convert("RGBA"))
            got = self.output(self.model([1, 6, 10, 3]), "-i", name)
            assert_array_equal(got[0], image.convert("RGB"))
            model = self.model([1, 6, 10, 4])
        name = self.write("p.png", deep_png(DEEP, interlaced=True))
        got = self.output(self.model([1, 6, 10, 3], "UINT16"), "-i", name)
        assert_array_equal(got[0], DEEP)

    def test_sixteen_bits_are_kept(self):
        for samples in DEEP, DEEP[..., :1]:
            name, shape = self.write("p.png", deep_png(samples)), [1, *samples.shape]
            model = self.model(shape, "FLOAT32")
            for options, divisor in ("--std 1", 257), ("--pixels 0..1", 65535):
                got = self.output(model, "-i", name, *options.split())
                assert_allclose(got[0], samples / divisor, rtol=1e-6)
            assert_array_equal(self.output(model, "-i", name, "--pixels", "0..65535")[0], samples)

            model = self.model(shape, "UINT16")
            for options in "", "--std 1", "--pixels 0..65535":
                assert_array_equal(self.output(model, "-i", name, *options.split())[0], samples)
            model = self.model(shape, "QUANT16_SYMM", (1 / 32767, 0))
            got = self.output(model, "-i", name, "--pixels", "0..1")
            assert_allclose(got[0], samples / 65535 * 32767, atol=0.51)

        self.refuse(["does not fit int16"], self.model(shape, "INT16"), "-i", name)
        model = self.model(shape, "INT32")
        self.refuse(["16 bits", "--pixels"], model, "-i", name)
        assert_array_equal(self.output(model, "-i", name, "--pixels", "0..65535")[0], samples)

    def test_sixteen_bits_survive_scaling_turning_and_grey(self):
        exif = Image.Exif()
        exif[ORIENTATION] = 6
        grey = DEEP[..., 0]
        name = self.picture(Image.fromarray(grey), exif=exif)
        want = Image.fromarray(np.float32(np.rot90(grey, -1))).resize((4, 7), Image.BILINEAR)
        got = self.output(self.model([1, 7, 4, 1], "UINT16"), "-i", name)
        assert_allclose(got[0, ..., 0], want, atol=1.1)
        name = self.write("p.png", deep_png(DEEP))
        got = self.output(self.model([1, 6, 10, 1], "UINT16"), "-i", name)
        assert_allclose(got[0, ..., 0], DEEP @ [0.299, 0.587, 0.114], atol=0.51)

    def test_content_tells_the_format(self):
        model, image = self.model([1, 6, 10, 3]), Image.fromarray(PIXELS)
        for kind in "PNG", "BMP", "WEBP":
            name = self.picture(image, "wrong.jpg", format=kind, lossless=True)
            assert_array_equal(self.output(model, "-i", name)[0], PIXELS)
        for kind in "GIF", "TIFF", "PPM":
            name = self.picture(image, "wrong.png", format=kind)
            self.refuse([name, kind + " pictures cannot be read"], model, "-i", name)
        for brand, kind in (b"heic", "HEIC"), (b"avif", "AVIF"), (b"mif1", "HEIF"):
            name = self.write("phone.jpg", b"\0\0\0\x18ftyp" + brand + bytes(12))
            self.refuse(["phone.jpg", kind], model, "-i", name)
        self.refuse(
            ["not a .npy"], model, "-i", self.write("cars.txt", b"BMW, Fiat, Volvo and more")
        )

    def test_exif_orientation(self):
        for orientation in range(1, 9):
            for suffix in ("jpg", "png", "webp"):
                exif = Image.Exif()
                exif[ORIENTATION] = orientation
                name = self.picture(
                    Image.fromarray(PIXELS), "p." + suffix, exif=exif, subsampling=0
                )
                with Image.open(self.folder / name) as stored:
                    upright = np.int16(ImageOps.exif_transpose(stored))
                got = self.output(self.model([1, *upright.shape]), "-i", name)
                assert_allclose(got[0], upright, atol=3, err_msg=f"{orientation} {suffix}")

    def test_exif_data_need_not_be_the_first_segment(self):
        exif = Image.Exif()
        exif[ORIENTATION] = 6
        name = self.picture(Image.fromarray(PIXELS), "p.jpg", exif=exif)
        model, file = self.model([1, 10, 6, 3]), (self.folder / name).read_bytes()
        want = self.output(model, "-i", name)
        comment, restarts, other = b"\xff\xfe\0\4hi", b"\xff\xdd\0\4\0\0", b"\xff\xe1\0\2"
        for first in comment, restarts, other, b"\xff" + comment:
            self.write("q.jpg", file[:2] + first + file[2:])
            assert_array_equal(self.output(model, "-i", "q.jpg"), want)

    def test_scaling_is_bilinear(self):
        image = Image.fromarray(PIXELS).resize((301, 173), Image.BICUBIC)
        for height, width in ((24, 40), (200, 350), (1, 350), (200, 2)):
            model = self.model([1, height, width, 3])
            got = self.output(model, "-i", self.picture(image), "--layout", "nhwc")
            want = np.int16(image.resize((width, height), Image.BILINEAR))
            assert_allclose(got[0], want, atol=1)

    def test_thin_pictures_are_scaled(self):
        for size in (3, 200000), (200000, 3), (1, 1):
            name = self.picture(Image.new("L", size, 77))
            model = self.model([1, 1, 500, 3])
            assert_array_equal(self.output(model, "-i", name, "--layout", "nhwc"), 77)

    def test_a_picture_may_not_make_a_tensor_too_large(self):
        name = self.picture(Image.new("L", (1, 100000)))
        model = self.model([1, 0, 100000, 3], "FLOAT32")
        self.refuse([name, "limit"], model, "-i", name, "--pixels", "0..1")

    def test_layouts(self):
        name = self.picture(Image.fromarray(PIXELS))
        planes = self.output(self.model([1, 3, 6, 10]), "-i", name)
        assert_array_equal(planes[0], PIXELS.transpose(2, 0, 1))
        assert_array_equal(self.output(self.model([1, 0, 10, 3]), "-i", name)[0], PIXELS)
        grey = np.int16(Image.fromarray(PIXELS).convert("L"))
        assert_allclose(self.output(self.model([1, 6, 10]), "-i", name)[0], grey, atol=2)
        self.refuse([name, "[1, 640]", "not one picture"], self.model([1, 640]), "-i", name)

    def test_a_shape_that_fits_both_layouts_is_not_guessed(self):
        model, pixels = self.model([1, 3, 4, 4]), PIXELS[:4, :4]
        name = self.picture(Image.fromarray(pixels))
        assert_array_equal(self.output(model, "-i", name)[0], pixels.transpose(2, 0, 1))
        name = self.picture(Image.fromarray(pixels[:3]))
        assert_array_equal(self.output(model, "-i", name)[0, :, :, :3], pixels[:3])
        name = self.picture(Image.new("RGB", (9, 9), (10, 20, 30)))
        self.refuse(["[1, 3, 4, 4]", "--layout"], model, "-i", name)
        self.call(NPU, "compile", model, "-o", "planar.npu", "--layout", "nchw")
        assert_array_equal(self.output("planar.npu", "-i", name)[0, :, 1, 1], [10, 20, 30])
        last = self.output("planar.npu", "-i", name, "--layout", "nhwc")
        assert_array_equal(last[0, 1, 1], [10, 20, 30, 255])

    def test_value_ranges(self):
        name, shape = self.picture(Image.fromarray(PIXELS)), [1, 6, 10, 3]
        for quantisation in ((1 / 255, -128), (1 / 127.5, -1), (1, -128)):
            model = self.model(shape, "QUANT8_ASYMM_SIGNED", quantisation)
            assert_array_equal(self.output(model, "-i", name)[0], np.int16(PIXELS) - 128)

        normalised = (PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        model = self.model(shape, "QUANT8_ASYMM_SIGNED", (0.018658, -14))
        assert_allclose(self.output(model, "-i", name)[0], normalised / 0.018658 - 14, atol=1)
        model = self.model(shape, "QUANT8_ASYMM_SIGNED", (1, 0))
        got = self.output(model, "-i", name, "--mean", 0)
        assert_array_equal(got[0], np.minimum(PIXELS, 127))

        got = self.output(model, "-i", name, "--mean", 100.5, "--std", 1e-37)
        assert_array_equal(got[0], np.where(PIXELS > 100, 127, -128))

        model = self.model(shape, "FLOAT32")
        got = self.output(model, "-i", name, "--mean", "1,2,3", "--std", 4)
        assert_allclose(got[0], (PIXELS - np.float32([1, 2, 3])) / 4)
        self.refuse([name, "--pixels"], model, "-i", name)

    def test_bad_pictures(self):
        model = self.model([1, 6, 10, 3])
        image = Image.fromarray(PIXELS).resize((100, 60))
        for name in ("p.png", "p.jpg", "p.bmp", "p.webp"):
            whole = (self.folder / self.picture(image, name)).read_bytes()
            self.refuse(
                [name, "cut short"], model, "-i", self.write(name, whole[: -len(whole) // 4])
            )
        whole = (self.folder / self.picture(image, "p.jpg", progressive=True)).read_bytes()
        without_tables = self.write("p.jpg", whole.replace(b"\xff\xc4", b"\xff\xfe"))
        self.refuse(["p.jpg", "Huffman table"], model, "-i", without_tables)
        size = struct.pack(">HH", 60, 100)
        huge = self.write("p.jpg", whole.replace(size, struct.pack(">HH", 30000, 30000), 1))
        self.refuse(["30000 x 30000", "limit"], model, "-i", huge)
        header = b"IHDR" + struct.pack(">IIBBBBB", 30000, 30000, 8, 0, 0, 0, 0)
        huge = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header))
        self.refuse(["30000 x 30000", "limit"], model, "-i", self.write("huge.png", huge))


class Labels(ToolTest):
    def ranked(self, content, scores=(1, 3, 2), *options):
        arguments = ["-i", self.save(np.uint8([scores])), "--labels", self.write("l.txt", content)]
        report = self.report("run", self.model([1, len(scores)]), *arguments, *options)
        return [rank["label"] for rank in report["top"]]

    def test_ways_to_save_the_same_labels(self):
        clean = "ant\nbee, bumble\ncafé\n"
        for content in (
            clean.encode(),
            clean.strip().encode(),
            clean.replace("\n", "\r\n").encode("utf-8-sig"),
            clean.replace("\n", "\r").encode(),
            clean.encode("utf-16"),
            clean.replace("\n", " \n\n").encode(),
            ("background\n" + clean).encode(),
            "0 ant\n1  bee, bumble\n2\tcafé".encode(),
            "2: café\n0: ant\n1:bee, bumble\n".encode("utf-8-sig"),
            "1. ant\n2. bee, bumble\n3. café\n".encode(),
        ):
            self.assertEqual(self.ranked(content), ["bee, bumble", "café", "ant"], content)

    def test_numbers_may_be_labels(self):
        self.assertEqual(self.ranked(b"7\n8\n9"), ["8", "9", "7"])
        self.assertEqual(self.ranked(b"1 euro\n2 euro\n5 euro"), ["2 euro", "5 euro", "1 euro"])
        self.assertEqual(self.ranked(b"1 star\n2 star\n3 star"), ["2 star", "3 star", "1 star"])

    def test_numbers_that_can_be_read_two_ways(self):
        def lines(numbers):
            return "".join(f"{number}. class{number}\n" for number in numbers).encode()

        scores = [0, 0, 9] + [0] * 9
        for numbers, readings in (
            (sorted(range(1, 13), key=str), {"text": "11. class11", "from-1": "class3"}),
            (sorted(range(12), key=str), {"text": "10. class10", "from-0": "class2"}),
            ([10, 11, *range(1, 10), 12], {"text": "1. class1", "from-1": "class3"}),
            (range(1, 12), {"from-0": "class2", "from-1": "class3"}),
            ([2, 3, 7], {"from-0": "class2", "from-1": "class3"}),
        ):
            labels = self.write("l.txt", lines(numbers))
            words = ["l.txt", "--numbered-labels", *readings]
            self.refuse(words, self.model([1, 12]), "--labels", labels)
            for how, label in readings.items():
                got = self.ranked(lines(numbers), scores, "--numbered-labels", how)
                self.assertEqual(got[0], label)

        labels = self.write("l.txt", b"0 background\n" + lines(sorted(range(1, 13), key=str)))
        self.refuse(["--numbered-labels"], self.model([1, 12]), "--labels", labels)
        told = ["--labels", self.write("l.txt", lines(range(3))), "--numbered-labels", "from-1"]
        self.refuse(["'0. class0'", "from 1 to 3"], self.model([1, 3]), *told)

    def test_numbers_in_other_forms(self):
        for form in "{0}-{1}", "{0}) {1}", "{0}={1}", "{0}_{1}", "{1},{0}", "{1} {0}":
            ant, bee, cat = (form.format(*pair) for pair in enumerate(["ant", "bee", "cat"]))
            self.assertEqual(self.ranked(f"{ant}\n{bee}\n{cat}".encode()), [bee, cat, ant])
            mixed, option = f"{bee}\n{cat}\n{ant}".encode(), "--numbered-labels"
            self.refuse([option], self.model([1, 3]), "--labels", self.write("l.txt", mixed))
            self.assertEqual(self.ranked(mixed, (1, 3, 2), option, "from-0"), [bee, cat, ant])
            self.assertEqual(self.ranked(mixed, (1, 3, 2), option, "text"), [cat, ant, bee])
        for labels in ["size 2", "size 0", "size 1"], ["2-3", "0-1", "1-2"], ["B 7", "A 3", "C 1"]:
            self.assertEqual(self.ranked("\n".join(labels).encode(), (3, 2, 1)), labels)

    def test_indexes_may_have_gaps(self):
        self.assertEqual(self.ranked(b"0 ant\n2 cat\n"), [None, "cat", "ant"])

    def test_labels_go_to_the_output_that_they_fit(self):
        model = Model()
        outputs = [passed_on(model, model.input([1, size], "uint8")) for size in (8, 3)]
        call = ["run", self.write("m.tflite", model.finish(*outputs)), "--labels", "l.txt"]
        for k, scores in enumerate(([9] + [0] * 7, [0, 0, 9])):
            call += ["-i", self.save(np.uint8(scores), f"{k}.npy")]
        for content in b"0 ant\n1 bee\n2 cat", b"1 ant\n2 bee\n3 cat":
            self.write("l.txt", content)
            self.assertEqual(self.report(*call)["top"][0]["label"], "cat")

    def test_imagenet_with_and_without_background(self):
        names = "".join(f"class{index}\n" for index in range(1000)).encode()
        self.assertEqual(self.ranked(names, [0] * 1000 + [9])[:2], ["class999", "background"])

    def test_labels_for_another_model(self):
        labels = self.write("l.txt", b"ant\nbee\n")
        self.refuse(["l.txt", "2 labels", "3 classes"], self.model([1, 3]), "--labels", labels)
        labels = self.write("l.txt", b"\0\1\2")
        self.refuse(["l.txt", "not a text file"], self.model([1, 3]), "--labels", labels)

    def test_text_stays_text(self):
        content = b'"a\\b"\n\x1b[2J\xc2\x9b\n\xff</b>\n'
        self.assertEqual(self.ranked(content), ["\x1b[2J\x9b", "\ufffd</b>", '"a\\b"'])
        shown = self.call(NPU, "run", "model.npu", "--labels", "l.txt").stdout
        self.assertIn(r"\x1b[2J\xc2\x9b", shown)
        self.assertTrue(shown.replace("\n", "").isprintable())


if __name__ == "__main__":
    unittest.main()
