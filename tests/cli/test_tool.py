# SPDX-License-Identifier: MIT
"""The tool's contracts on the CPU, and what the library exports."""

import re
import unittest

import numpy as np
from corpus import numbered
from numpy.testing import assert_allclose, assert_array_equal
from tool import BUILD, INT8_MODEL, NPU, ROOT, ToolTest, plain_build_only

PROGRAMS = ROOT / "tests/runtime/programs"


class Calls(ToolTest):
    def test_wrong_calls_give_2(self):
        for arguments in (
            [],
            ["frob"],
            ["run"],
            ["run", INT8_MODEL, "extra"],
            ["run", INT8_MODEL, "--frob"],
            ["run", INT8_MODEL, "-i"],
            ["run", INT8_MODEL, "--repeat", "0"],
            ["run", INT8_MODEL, "--repeat", "-1"],
            ["run", INT8_MODEL, "--std", "0"],
            ["run", INT8_MODEL, "--mean", "1,2"],
            ["compile", INT8_MODEL],
            ["devices", "extra"],
        ):
            done = self.call(NPU, *arguments, status=2)
            self.assertEqual(done.stdout, "")
            self.assertIn("help", done.stderr)

    def test_a_missing_picture_is_named(self):
        done = self.call(NPU, "run", INT8_MODEL, "gone.jpg", status=2)
        self.assertIn("gone.jpg: No such file", done.stderr)

    def test_every_command_has_help_with_examples(self):
        commands = re.findall(r"^  (\w+)  ", self.call(NPU, "--help").stdout, re.M)
        self.assertIn("selftest", commands)
        for command in commands:
            self.assertRegex(
                self.call(NPU, command, "--help").stdout, r"Examples?:\n  npu " + command
            )

    def test_bad_models_and_devices(self):
        whole = INT8_MODEL.read_bytes()
        for content in (b"", b"text", whole[:20], whole[: len(whole) // 2]):
            self.refuse(["bad.tflite"], self.write("bad.tflite", content))
        self.refuse(["absent.tflite", "No such file"], "absent.tflite")
        self.refuse(["Is a directory"], self.folder)
        with open(self.folder / "huge.tflite", "wb") as file:
            file.truncate(3 << 30)
        self.refuse(["huge.tflite", "limit"], "huge.tflite")
        self.refuse(["unknown device 'tpu'"], INT8_MODEL, "-d", "tpu")
        self.refuse(["accel0", "No such file"], INT8_MODEL, "-d", self.folder / "accel0")

    def test_json_on_the_cpu(self):
        report = self.report("run", INT8_MODEL, "-i", self.garment(), "--repeat", 3)
        self.assertEqual(report["device"], "cpu")
        for key in ("cycles", "npu_macs", "dram_bytes", "jobs"):
            self.assertEqual(report[key], 0)
        for key in ("macs", "compile_ms", "run_ms"):
            self.assertGreater(report[key], 0)
        self.assertIn("CONV_2D", report["cpu_ops"])
        scores = self.output(INT8_MODEL, "-i", self.garment())[0].astype(int)
        best = sorted(range(10), key=lambda index: -scores[index])[:5]
        self.assertEqual([rank["index"] for rank in report["top"]], best)

    def test_inputs_that_are_not_given_are_seeded_random_values(self):
        model = self.model([1, 1000])
        first = self.output(model)
        self.assertGreater(len(np.unique(first)), 200)
        assert_array_equal(self.output(model), first)

    def test_a_stored_program_is_a_model(self):
        want = self.output(INT8_MODEL, "-i", self.garment())
        self.call(NPU, "compile", INT8_MODEL, "-o", "a.npu")
        self.call(NPU, "compile", "a.npu", "-o", "b.npu")
        assert_array_equal(self.output("b.npu", "-i", self.garment()), want)


class EarlierReleases(ToolTest):
    """The files are what each release stored and computed. Never make them again."""

    def test_the_demo_model(self):
        pixels = (np.arange(784) * 7 % 251 - 128).astype(np.int8).reshape(28, 28, 1)
        got = self.output(PROGRAMS / "format-1.npu", "-i", self.save(pixels))
        assert_array_equal(got[0], [-10, -70, -27, -31, -30, -30, -25, -38, 48, -7])

    def test_each_operator_and_type_of_0_1(self):
        self.run_archive("operators-0.1.0.tar.xz", 342)

    def test_what_0_2_added(self):
        self.run_archive("operators-0.2.0.tar.xz", 98)

    def run_archive(self, name, count):
        """Each program has a plan for fpga-256 if the engine took it."""
        self.call("tar", "-xf", PROGRAMS / name)
        cases = sorted(self.folder.iterdir())
        self.assertEqual(len(cases), count)
        for case in cases:
            files = *numbered(case, "input"), *case.glob("*.png")
            inputs = [f"--input={path}" for path in files]
            report = self.report("run", case / "program.npu", *inputs, "-o", "out")
            self.assertEqual(len(report["outputs"]), len(numbered(case, "output")), case.name)
            for path in numbered(case, "output"):
                got, want = np.load(self.folder / "out" / path.name), np.load(path)
                self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape), case.name)
                if want.dtype.kind == "f":
                    assert_allclose(got, want, 1e-4, 1e-4, err_msg=case.name)
                else:
                    assert_array_equal(got, want, case.name)


class Library(ToolTest):
    def symbols(self, which):
        table = self.call("nm", "-D", which, BUILD / "lib/libnpu.so").stdout
        return set(re.findall(r" [TU] (\w+)", table))

    def test_it_exports_its_headers_and_nothing_else(self):
        headers = "".join(path.read_text() for path in (ROOT / "lib/include/npu").glob("*.h"))
        declared = re.findall(r"^(?!typedef)[a-z][^(\n]*\b(npu_\w+)\(", headers, re.M)
        self.assertEqual(self.symbols("--defined-only"), set(declared))

    @plain_build_only
    def test_it_cannot_abort_or_print(self):
        ending = r"abort|(quick_|_)?[eE]xit|assert\w*|raise|t?g?kill|pthread_(exit|kill)"
        printing = r"stdout|stderr|puts|putchar|v?d?printf|perror|psignal|v?syslog|json_dumpfd"
        both = r"v?(err|warn)x?|error(_at_line)?|argp_\w+|getopt\w*"
        meddling = r"signal|sigaction|setlocale|chdir|umask|setenv|s?rand|strtok"
        banned = re.compile(f"(__)?({ending}|{printing}|{both}|{meddling})(_chk)?")
        self.assertTrue(all(map(banned.fullmatch, ["__assert_fail", "__printf_chk", "_exit"])))
        imported = self.symbols("--undefined-only")
        self.assertIn("calloc", imported)
        self.assertEqual(list(filter(banned.fullmatch, imported)), [])


class Conformance(ToolTest):
    def test_the_runner_tells_right_from_wrong(self):
        runner = BUILD / "tests/conformance/npu-conformance"
        case = (ROOT / "tests/conformance/cases/open_batch.json").read_bytes()
        self.assertIn("no .json cases", self.call(runner, ".", status=1).stdout)
        self.write("right.json", case)
        self.assertTrue(self.call(runner, ".").stdout.endswith("\n1 passed, 0 failed\n"))
        self.write("value.json", case.replace(b"0, 23]", b"0, 25]"))
        self.write("shape.json", case.replace(b"[3, 1]", b"[1, 3]"))
        self.write("cut.json", case[:100])
        shown = self.call(runner, ".", status=1).stdout
        self.assertIn("element 2 is 23, not 25", shown)
        self.assertTrue(shown.endswith("\n1 passed, 3 failed\n"))


class Examples(ToolTest):
    def example(self, name, *arguments, status=0):
        return self.call(BUILD / "Documentation/examples" / name, *arguments, status=status)

    def test_classify_and_pipeline(self):
        frames = [self.garment(seed) for seed in range(2)]
        frames += [self.save(self.stripe(column), f"{column}.npy") for column in (3, 10)]
        want = [self.output(INT8_MODEL, "-i", frame, "-d", "cpu").argmax() for frame in frames]
        self.assertGreater(len(set(want)), 1)
        self.assertEqual(
            self.example("classify", INT8_MODEL, frames[3]).stdout.split()[0], str(want[3])
        )
        lines = self.example("pipeline", INT8_MODEL, *frames).stdout.splitlines()
        self.assertEqual(lines, [f"frame {index}: class {best}" for index, best in enumerate(want)])
        self.assertIn(
            "absent.npy", self.example("classify", INT8_MODEL, "absent.npy", status=1).stderr
        )

    def stripe(self, column):
        pixels = np.full((28, 28, 1), -128, np.int8)
        pixels[:, column : 28 - column] = 100
        return pixels

    def test_inspect(self):
        arguments = [INT8_MODEL, self.garment()]
        shown = self.example("inspect", *arguments).stdout
        cycles = self.report("run", INT8_MODEL, "-i", self.garment())["cycles"]
        self.assertIn(f"one inference: {cycles} cycles", shown)
        self.assertIn("CONV_2D on the " + ("CPU" if self.device == "cpu" else "engine"), shown)

    def test_graph(self):
        self.assertEqual(self.example("graph").stdout, "edges: 0 36 36 0\n")


if __name__ == "__main__":
    unittest.main()
