# SPDX-License-Identifier: MIT
"""No output destroys an input or another output, and -o leaves no outputs of an earlier model."""

import os
import shutil
import unittest
from pathlib import Path

from tool import BUILD, FLOAT_MODEL, INT8_MODEL, NPU, ROOT, ToolTest

BOARD = BUILD / "sim/fpga-256.dtb"
PROBLEM = "mb1ic4ih4oc4kh1"


class Folder(ToolTest):
    def setUp(self):
        super().setUp()
        for name in "samples", "out", "other":
            (self.folder / name).mkdir()
        for name, source in {
            "m.tflite": INT8_MODEL,
            "f.tflite": FLOAT_MODEL,
            "a.png": ROOT / "demo/pictures/bag.png",
            "samples/a.png": ROOT / "demo/pictures/bag.png",
            "samples/z.png": ROOT / "demo/pictures/coat.png",
            "labels.txt": ROOT / "demo/labels.txt",
        }.items():
            shutil.copy(source, self.folder / name)
        (self.folder / "here").symlink_to(".")

    def contents(self):
        paths = [Path(folder, name) for folder, _, names in os.walk(self.folder) for name in names]
        return {path: path.exists() and path.read_bytes() for path in paths}

    def refused(self, words, *command):
        before = self.contents()
        done = self.call(*command, status=1)
        self.assertRegex(done.stderr, words)
        self.assertEqual(done.stdout, "")
        self.assertEqual(self.contents(), before)

    def spellings(self, name):
        """The links among them are made afresh."""
        for link in "soft", "hard":
            (self.folder / link).unlink(missing_ok=True)
        (self.folder / "soft").symlink_to(name)
        yield from (name, f"./other/../{name}", f"here//{name}", self.folder / name, "soft")
        if (self.folder / name).exists():
            os.link(self.folder / name, self.folder / "hard")
            yield "hard"


class Overwriting(Folder):
    def test_inputs_of_every_command(self):
        quantize = ["quantize", "f.tflite", "--calibrate", "samples", "--pixels", "0..1", "-o"]
        self.call(NPU, "compile", "m.tflite", "-o", "m.npu")
        for victim, words, command in (
            ("m.tflite", "the model itself", ["compile", "m.tflite", "-o"]),
            ("m.npu", "the model itself", ["compile", "m.npu", "-o"]),
            ("m.npu", "the model itself", ["profile", "m.npu", "--html"]),
            ("m.tflite", "the model itself", ["profile", "m.tflite", "--trace"]),
            ("a.png", "an input", ["profile", "m.tflite", "-i", "a.png", "--html"]),
            ("a.png", "an input", ["profile", "m.tflite", "-i", "image=a.png", "--trace"]),
            ("samples/z.png", "a sample|not a .png file", quantize),
        ):
            for spelling in self.spellings(victim):
                with self.subTest(command=command, output=spelling):
                    self.refused(words, NPU, *command, spelling)

    def test_two_outputs_whether_they_exist_or_not(self):
        for _ in "new", "old":
            for spelling in self.spellings("p"):
                for first, second in ("--html", "--trace"), ("--trace", "--html"):
                    command = ["profile", "m.tflite", first, "p", second, spelling]
                    self.refused("the file of --trace", NPU, *command)
            self.write("p", b"old")

    def test_the_outputs_of_run(self):
        output = self.folder / "out/output_0.npy"
        command = [NPU, "run", "m.tflite", "-i", "a.png", "--labels", "labels.txt", "-o"]
        for victim, words in (
            ("m.tflite", "the model itself"),
            ("a.png", "an input"),
            ("labels.txt", "the label file"),
        ):
            for link in os.symlink, os.link:
                link(self.folder / victim, output)
                for folder in "out", "here/out/", "new/../out":
                    self.refused(words, *command, folder)
                output.unlink()
        self.assertFalse((self.folder / "new").exists())

    def test_stdout(self):
        for redirection, command in (
            (">>a.png", ["run", "m.tflite", "-i", "a.png"]),
            (">>m.tflite", ["explain", "m.tflite"]),
            (">>labels.txt", ["profile", "m.tflite", "--json", "--trace", "labels.txt"]),
        ):
            self.refused("stdout", "sh", "-c", f'"$@" {redirection}', "-", NPU, *command)
        # It prints nothing else there.
        self.call("sh", "-c", '"$@" >m.npu', "-", NPU, "compile", "m.tflite", "-o", "/dev/stdout")
        self.call(NPU, "run", "m.npu")

    @unittest.skipUnless(BOARD.exists(), "there is no simulator")
    def test_a_board(self):
        shutil.copy(BOARD, self.folder / "b.dtb")
        self.refused("device tree", NPU, "compile", "m.tflite", "-d", "sim:b.dtb", "-o", "b.dtb")
        self.environment["NPU_DEVICE"] = "sim:./b.dtb"
        self.refused("device tree", NPU, "profile", "m.tflite", "--html", "b.dtb")
        self.environment["NPU_SIM_TRACE"] = "m.tflite"
        self.refused("the model itself", NPU, "run", "m.tflite")

    def test_conv(self):
        self.write("outer", b"--batch=inner\n")
        self.write("inner", PROBLEM.encode())
        tuning = ["-o", "tuning_config=tuning_tune_and_cache"]
        for words, options in (
            ("a list of problems", ["-o", "engine_log=outer"]),
            ("a list of problems", ["-o", "engine_log=./inner"]),
            ("a list of problems", [*tuning, "-o", "tuning_cache_path=inner"]),
            ("the engine_log", [*tuning, "-o", "engine_log=cache.json"]),
        ):
            self.refused(words, NPU, "conv", *options, "--batch=outer")

    def test_what_loses_nothing_is_allowed(self):
        self.call(NPU, "profile", "m.tflite", "--html", "/dev/null", "--trace", "/dev/null")
        self.call(NPU, "profile", "m.tflite", "--html", "out/p", "--trace", "other/p")
        twice = ["-i", self.save([[0.5]]), "-i", "input.npy"]
        self.call(NPU, "run", self.model([1, 1], "FLOAT32", operation="SUB"), *twice, "-o", ".")


class OldOutputs(Folder):
    def test_only_old_outputs_go(self):
        others = ["output_01.npy", "output_1.npy.bak", "output_.npy", "output_x.npy", "input_1.npy"]
        others += ["output_20240131.npy", "my_output_1.npy", "output_-1.npy"]
        for name in ["output_0.npy", "output_1.npy", "output_12.npy", *others]:
            self.write("out/" + name, b"old")
        (self.folder / "out/output_2.npy").mkdir()
        (self.folder / "out/output_3.npy").symlink_to("../labels.txt")
        self.assertEqual(self.output("m.tflite").shape, (1, 10))
        left = sorted(os.listdir(self.folder / "out"))
        self.assertEqual(left, sorted(["output_0.npy", "output_2.npy", *others]))
        self.assertTrue((self.folder / "labels.txt").exists())

    def test_a_failed_run_removes_nothing(self):
        self.write("out/output_1.npy", b"old")
        self.refused("absent.npy", NPU, "run", "m.tflite", "-i", "absent.npy", "-o", "out")

    def test_an_input_is_never_removed(self):
        self.garment().rename(self.folder / "out/output_1.npy")
        for spelling in self.spellings("out/output_1.npy"):
            for folder in "out", "new/../out":
                self.refused("would remove", NPU, "run", "m.tflite", "-i", spelling, "-o", folder)

    def test_nor_is_the_target_of_a_new_output(self):
        self.write("out/output_1.npy", b"old")
        (self.folder / "out/output_0.npy").symlink_to("output_1.npy")
        self.refused("would remove", NPU, "run", "m.tflite", "-o", "out")


if __name__ == "__main__":
    unittest.main()
