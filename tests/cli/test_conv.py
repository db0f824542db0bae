# SPDX-License-Identifier: MIT
"""npu conv, as its users call it."""

import json
import os
import re
import unittest

from tool import NPU, ToolTest

SMALL = "mb1ic4oc4ih6kh3"
LIST = '--dir=BWD_D\nic2oc2ih4kh3n"one two #3"\n--reset --attr=post_ops=\'relu\' ic2oc2iw4kw1n"é"\n'
HAS_SIM = os.environ.get("NPU_HAS_SIM") == "true"


class ConvTest(ToolTest):
    def conv(self, *arguments, status=0):
        done = self.call(NPU, "conv", *arguments, status=status)
        return done.stderr if status else done.stdout

    def test_lists_as_they_are_saved(self):
        clean = self.conv(f"--batch={self.write('clean', LIST.encode())}")
        self.assertRegex(
            clean, r'0:PASSED --dir=BWD_D .*"one two #3".*\n1:PASSED --dir=FWD_B .*relu'
        )
        self.assertTrue(clean.endswith("2 passed, 0 failed\n"))
        noted = '# a 6" list\n\n' + LIST.replace("\n", "\t# note\n  \n")
        windows = noted.replace("\n", "\r\n")
        for content in [
            windows.encode(),
            windows.encode("utf-8-sig"),
            windows.encode("utf-16"),
            LIST.replace("\n", "\r").rstrip().encode(),
        ]:
            self.assertEqual(self.conv(f"--batch={self.write('saved', content)}"), clean)

    def test_lists_include_lists(self):
        (self.folder / "lists").mkdir()
        self.write("lists/shapes", b"mb7ic2oc2ih4kh3na\nmb7ic2oc2ih4kh1nb\n")
        self.write("lists/all", b"--conv --mb=3 -v1 --skip-impl=ref --match=b --batch=shapes\n")
        self.assertRegex(self.conv("--batch=lists/all"), "mb3.*nb.*\n1 passed")
        self.assertIn("mb1ic2", self.conv("--batch=lists/shapes", "--mb=1"))
        self.write("lists/shapes", b"--batch=all\n")
        self.assertIn("include each other", self.conv("--batch=lists/all", status=1))

    def test_faults_are_located(self):
        for content, words in [
            (
                b"ic2oc2ih4kh3\r\n\r\nic2oc2ih4kk3\r\n",
                "bad:3: descriptor 'ic2oc2ih4kk3', column 10",
            ),
            (b"--cfg=u8s8\n", "bad:1: --cfg=u8s8: expected f32"),
            (b"--deconv\n", "no option --deconv"),
            (b"# nothing\n", "no problem"),
            (b"\0\1", "not a text file"),
        ]:
            self.assertIn(words, self.conv(f"--batch={self.write('bad', content)}", status=1))
        self.assertIn("column 8", self.conv("--attr=irmode=up", SMALL, status=1))
        self.assertIn("'UP'", self.conv("--dir=UP", SMALL, status=2))
        self.assertIn("GPU", self.conv("-o", "compiler_options=-O2", SMALL, status=2))
        self.assertNotIn("\x1b", self.conv(SMALL + "n\x1b[2J"))

    def test_algorithms_and_measures(self):
        printed = self.conv("--alg=wino", "--mode=P", SMALL, "ic2oc2ih4kh1")
        self.assertRegex(printed, r"winograd_2x3 on cpu, .* ms, .* GFLOPS.*\n1:SKIPPED .*3 wide")
        self.assertIn("none of the problems", self.conv("--alg=engine", SMALL, status=1))

    def test_tuning_modes(self):
        cache = self.folder / "cache.json"
        use, tune = "-otuning_config=tuning_use_cache", "-otuning_config=tuning_tune_and_cache"
        self.conv(use, SMALL)
        self.assertFalse(cache.exists())
        self.conv(tune, "-oengine_log=log", SMALL)
        self.assertEqual((self.folder / "log").read_text().count("timed "), 3)
        (problem,) = json.loads(cache.read_text())["winners"]
        cache.write_text(json.dumps({"version": 1, "winners": {problem: "winograd_6x3"}}))
        self.assertIn("winograd_6x3", self.conv(use, SMALL))
        self.assertIn("gemm", self.conv(SMALL))
        self.assertIn("winograd_6x3", self.conv(tune, SMALL, "ic2oc2ih4kh1"))
        self.assertEqual(len(json.loads(cache.read_text())["winners"]), 2)
        cache.write_text("{\n  oops")
        self.assertIn("cache.json: line 2", self.conv(tune, SMALL, status=1))
        self.assertEqual(cache.read_text(), "{\n  oops")

    @unittest.skipUnless(HAS_SIM, "no simulator")
    def test_engine_and_dumps(self):
        options = ["-oengine_log=log", "-osources_dumps_dir=dumps", "-ograph_dumps_dir=dumps"]
        problem = "mb1ic64oc64ih14kh3ph1"
        printed = self.conv("-dsim", *options, "--cfg=u8s8u8s32", "--mode=P", problem)
        cycles, percent = re.search(r"in (\d+) cycles, utilisation (\S+) %\n", printed).groups()
        self.assertGreater(float(percent), 80)
        self.assertIn(f"{cycles} cycles", (self.folder / "log").read_text())
        self.assertIn("compute", next(self.folder.glob("dumps/*.txt")).read_text().lower())
        self.assertGreater(next(self.folder.glob("dumps/*.dot")).read_text().count("digraph"), 1)

    @unittest.skipUnless(HAS_SIM, "no simulator")
    def test_operands_are_not_loaded_again_and_again(self):
        for options in [
            ("--dir=FWD_B", "--cfg=u8s8u8s32", "mb1ic1024oc256ih14kh1sh2"),
            ("--dir=BWD_W", "--cfg=u8s32s8s32", "mb1ic1024oc128ih14kh1"),
            ("--dir=BWD_D", "--cfg=s32s8u8s32", "mb1ic2048oc256ih7kh1"),
            ("--dir=FWD_B", "--cfg=u8s8u8s32", "mb64ic9216oc256ih1kh1"),
        ]:
            printed = self.conv("-dsim", "--mode=P", *options)
            self.assertGreater(float(re.search(r"utilisation (\S+)", printed)[1]), 45)

    @unittest.skipUnless(HAS_SIM, "no simulator")
    def test_the_engine_applies_scales_that_give_no_ties(self):
        for attr, on_host in [
            ("oscale=common:0.01", False),
            ("oscale=per_oc:0.0123;post_ops='relu'", False),
            ("oscale=common:0.015625", True),
            ("irmode=down;oscale=common:0.01", True),
        ]:
            for problem in "mb1ic32oc48ih9kh3ph1", "g24mb1ic24oc24ih9kh3", "mb1ic800oc8ih3kh3":
                with self.subTest(attr=attr, problem=problem):
                    options = "-dsim", "--mode=P", "--cfg=u8s8s8s32", f"--attr={attr}", problem
                    self.assertEqual("arithmetic" in self.conv(*options), on_host)

    @unittest.skipUnless(HAS_SIM, "no simulator")
    def test_a_kernel_whose_rows_fit_on_chip_only_once(self):
        printed = self.conv("-dsim", "--cfg=u8s8u8s32", "mb1ic16oc2ih26kh15iw700kw1")
        self.assertIn("engine on sim", printed)


if __name__ == "__main__":
    unittest.main()
