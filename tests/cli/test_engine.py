# SPDX-License-Identifier: MIT
"""The tool on the simulated engine."""

import itertools
import json
import os
import pty
import re
import signal
import subprocess
import unittest

import numpy as np
import test_tool
from numpy.testing import assert_array_equal
from tflite_model import Model
from tool import FLOAT_MODEL, INT8_MODEL, NPU, ToolTest

# The last is a byte that is not UTF-8, and that an 8-bit terminal takes for an escape.
AWKWARD_NAME = "</script><!--<b>&lt;\"'\x1b[2J\\\n\r\x07\x9b\u202e%n\udc9b"


class Examples(test_tool.Examples):
    device = "sim"


class EarlierReleases(test_tool.EarlierReleases):
    device = "sim"


class Engine(ToolTest):
    device = "sim"

    def test_run_equals_the_cpu(self):
        arguments = [INT8_MODEL, "-i", self.garment()]
        assert_array_equal(self.output(*arguments), self.output(*arguments, "-d", "cpu"))
        report = self.report("run", *arguments, "--check")
        self.assertEqual((report["device"], report["jobs"]), ("sim", 1))
        self.assertEqual(report["npu_macs"], report["macs"])
        self.assertGreater(report["checked_layers"], 2)
        done = self.call(NPU, "run", *arguments, "--repeat", 2)
        self.assertRegex(done.stdout, r"cycles +\d+ in 1 job.*\nutilisation +[\d.]+ %")
        self.assertEqual(done.stderr, "")

    def test_the_math_unit_leaves_the_next_layer_alone(self):
        """The short sums of that layer come in several vectors for each pixel."""
        random = np.random.default_rng(1)
        source = self.save(random.integers(-128, 128, (9, 4), np.int8))

        def dense(model, x, dtype, scale):
            y = model.tensor([9, 64], dtype, scale)
            weights = model.constant(random.integers(-127, 128, (64, 4)), "int8", 1 / 128)
            model.add("FULLY_CONNECTED", [x, weights, None], [y])
            return y

        for reads, writes in ("int8", "int16"), ("int16", "int16"), ("int16", "int8"):
            with self.subTest(reads=reads, writes=writes):
                model = Model()
                x, converted = model.input([9, 4], "int8", 1), model.tensor([9, 4], reads, 1)
                model.add("QUANTIZE", [x], [converted])
                first = dense(model, converted, writes, 2)
                path = self.write("model.tflite", model.finish(dense(model, x, "int8", 2), first))
                assert_array_equal(
                    self.output(path, "-i", source), self.output(path, "-i", source, "-d", "cpu")
                )

    def test_a_fault_fails_the_run(self):
        self.environment["NPU_SIM_BUS_ERROR_PERIOD"] = "20"
        self.refuse(["fashion_int8.tflite", "bus answered"], INT8_MODEL)

    def test_devices(self):
        del self.environment["NPU_DEVICE"]
        devices = {device["name"]: device for device in self.report("devices")["devices"]}
        self.assertEqual(devices["sim:fpga-256"]["multipliers"], 256)
        self.assertEqual(sum(device["default"] for device in devices.values()), 1)
        self.assertFalse(devices["cpu"]["default"])
        self.assertRegex(self.call(NPU, "devices", "-v", "-d", "sim").stdout, "us on the engine")
        self.assertIn("on 3 threads", self.call(NPU, "devices", "--threads", "3").stdout)
        self.refuse(["fpga-7", "fpga-256"], INT8_MODEL, "-d", "sim:fpga-7")

    def test_plans_are_reused(self):
        self.call(NPU, "compile", INT8_MODEL, "-o", "a.npu")
        self.assertEqual(self.report("run", "a.npu")["plan"], "stored")
        self.environment["NPU_CACHE_DIR"] = str(self.folder / "new/cache")
        plans = [self.report("run", INT8_MODEL)["plan"] for _ in range(2)]
        self.assertEqual(plans, ["compiled", "cached"])

    def test_a_float_model_is_told_how_to_reach_the_engine(self):
        notes = self.call(NPU, "run", FLOAT_MODEL).stderr
        self.assertRegex(notes, r"(?s)nothing of this model.*CONV_2D.*float32.*npu quantize")
        self.assertNotIn("quantize", self.call(NPU, "run", FLOAT_MODEL, "-d", "cpu").stderr)

    def test_no_model_is_sent_to_a_quantiser_that_would_refuse_it(self):
        def notes(*arguments):
            return self.call(NPU, "run", *arguments).stderr

        # No engine sums so many 16-bit values.
        model = Model()
        x = model.input([1, 70000], "int16", 0.01)
        y = model.tensor([1, 1], "int16", 0.01)
        model.add("FULLY_CONNECTED", [x, model.constant(np.ones((1, 70000)), "int8", 0.01)], [y])
        self.assertRegex(notes(self.write("a", model.finish(y))), "16-bit activations.*int8.*\n$")

        # The quantiser needs fixed shapes, and here an input's value decides one.
        model = Model()
        x, shape = model.input([1, 8], "float32"), model.input([2], "int32")
        y, z = model.tensor([1, 4], "float32"), model.tensor([2, 2], "float32")
        model.add("FULLY_CONNECTED", [x, model.constant(np.ones((4, 8)), "float32")], [y])
        model.add("RESHAPE", [y, shape], [z])
        inputs = ["-i", self.save(np.ones((1, 8), np.float32))]
        inputs += ["-i", self.save(np.array([2, 2], np.int32), "shape.npy")]
        self.assertRegex(notes(self.write("b", model.finish(z)), *inputs), "npu explain.*\n$")

        for kind in "FLOAT32", "INT32":
            self.assertRegex(notes(self.model([4, 64], kind, operation="SUB")), "npu explain.*\n$")

    def test_explain_and_disasm(self):
        report = self.report("explain", INT8_MODEL)
        self.assertGreaterEqual(report["worst_cycles"], self.report("run", INT8_MODEL)["cycles"])
        self.assertEqual(sum(op["macs"] for op in report["operations"]), report["macs"])
        self.assertRegex(
            self.call(NPU, "explain", FLOAT_MODEL).stdout, r"CONV_2D .* CPU .*\n.*float32"
        )
        self.assertRegex(self.call(NPU, "disasm", INT8_MODEL).stdout, r"(?s); job 0.*conv.*store")

    def test_profile_accounts_for_every_cycle(self):
        arguments = [INT8_MODEL, "-i", self.garment()]
        report = self.report("profile", *arguments, "--trace", "trace.json")
        self.assertEqual(sum(layer["cycles"] for layer in report["layers"]), report["cycles"])
        run = self.report("run", *arguments)
        self.assertEqual(report["run_cycles"], run["cycles"])
        counters = report["run_counters"]
        self.assertEqual(counters["read_bytes"] + counters["write_bytes"], run["dram_bytes"])
        self.assertRegex(
            self.call(NPU, "profile", *arguments).stdout,
            rf"cycles +{run['cycles']}; the table adds up to {report['cycles']} .*\n"
            rf"utilisation +{100 * run['utilisation']:.1f} %",
        )
        for layer in report["layers"]:
            self.assertGreaterEqual(layer["cycles"] * 256 * 4, layer["macs"])
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        tracks = {event["tid"] for event in events if event["ph"] == "X" and event["dur"] > 0}
        self.assertEqual(len(tracks), 5)

    def test_the_timeline_has_jobs_and_the_host_s_steps(self):
        model = Model()
        x, y = model.input([1, 64], "float32"), model.tensor([1, 64], "int8", 0.1, 0)
        z, real = model.tensor([1, 64], "int8", 0.2, 0), model.tensor([1, 64], "float32")
        model.add("QUANTIZE", [x], [y])
        model.add("ADD", [y, y], [z])
        model.add("DEQUANTIZE", [z], [real])
        report = self.report("profile", self.write("m", model.finish(real)), "--trace", "t.json")
        self.assertEqual([step["place"] for step in report["steps"]], ["cpu", "engine", "cpu"])
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        steps = [event for event in events if event["ph"] == "X" and event["tid"] > 4]
        self.assertEqual([step["name"] for step in steps], ["0 QUANTIZE", "job 1", "2 DEQUANTIZE"])
        for before, after in itertools.pairwise(steps):
            self.assertAlmostEqual(before["ts"] + before["dur"], after["ts"], delta=0.01)

    def test_long_names_are_shortened(self):
        for name, short in [
            ("net/block_1_relu/Relu6;net/block_1_BN/FusedBatchNormV3", "net/block_1_relu/Relu6"),
            ("/layer1/layer1.0/conv1/Conv_output_0", "layer1/layer1.0/conv1/Conv"),
            (
                "net/expanded_conv_2/project/norm/FusedBatchNormV3",
                "net/expanded_conv_2/project/norm",
            ),
            (
                "/encoder/layer.2/intermediate/intermediate_act_fn/Gelu",
                "layer.2/*/intermediate_act_fn",
            ),
            ("timm.models.Net/torch.nn.Sequential_layer1/torch.nn.Conv2d_0;", "Net/layer1/0"),
            (
                "model.encoder.layer.0.attention.self.key/val_15",
                "encoder.layer.0.attention.self.key",
            ),
            ("é" * 30 + "x", "é" * 17 + "x"),
        ]:
            model = self.model([4, 64], operation="SUB", name=name)
            for command in "explain", "profile":
                self.assertIn(f" {short}\n", self.call(NPU, command, model).stdout)

    def test_names_stay_text_in_the_terminal(self):
        model = self.model([4, 64], operation="SUB", name=re.sub("[;/]", "", AWKWARD_NAME))
        for command in ("run", "explain", "disasm", "profile"):
            shown = self.call(NPU, command, model).stdout
            self.assertIn(r"\x1b[2J\\x0a\x0d\x07\xc2\x9b\xe2\x80\xae%n\x9b", shown)
            self.assertTrue(shown.replace("\n", "").replace("\t", "").isprintable())
        path = model.rename(self.folder / AWKWARD_NAME.replace("/", ""))
        for arguments, status in (
            (["compile", path, "-o", f"{path}2"], 0),
            (["compile", path, "-o", path], 1),
            (["run", path, "-i", path, "-i", path], 1),
            (["run", path, "-i", AWKWARD_NAME + "=x"], 1),
            (["run", path, "-d", AWKWARD_NAME], 1),
        ):
            shown = self.call(NPU, *arguments, status=status).stderr
            self.assertIn("<b>", shown)
            self.assertTrue(shown.removesuffix("\n").isprintable(), shown)

    def test_names_stay_text_in_json_and_html(self):
        model = self.model([4, 64], operation="SUB", name=AWKWARD_NAME)
        model = model.rename(self.folder / "<script>PROFILE_DATA")
        name = AWKWARD_NAME.replace("\udc9b", "\ufffd")
        self.assertEqual(self.report("run", model)["outputs"][0]["name"], name)
        self.assertEqual(self.report("explain", model)["operations"][0]["name"], name)
        report = self.report("profile", model, "--html", "page.html", "--trace", "trace.json")
        self.assertEqual(report["layers"][0]["name"], name)
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual(events[-1]["args"]["tensor"], name)

        page = (self.folder / "page.html").read_text()
        data = re.search(r'id="data">(.*?)</script>', page).group(1)
        self.assertNotIn("<", data)
        self.assertEqual(json.loads(data)["layers"][0]["name"], name)
        self.assertEqual(json.loads(data)["model"], model.name)
        self.assertNotRegex(page, r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|https?:")

    def test_progress_bar_and_interrupt(self):
        self.environment["NPU_SIM_MILLIBYTES_PER_CYCLE"] = "10"
        reader, terminal = pty.openpty()
        command = [NPU, "run", INT8_MODEL, "--repeat", "1000", "-o", self.folder / "out"]
        with subprocess.Popen(command, stderr=terminal, env=self.environment) as run:
            os.close(terminal)
            shown = b""
            while not re.search(rb"\r\[#*\.+\] +\d+ %  \d+ cycles", shown):
                shown += os.read(reader, 1000)
            run.send_signal(signal.SIGINT)
        os.close(reader)
        self.assertEqual(run.returncode, -signal.SIGINT)
        self.assertEqual(list(self.folder.iterdir()), [])


class Selftest(ToolTest):
    def test_sound_boards_pass(self):
        for board in ("fpga-256", "soc-256"):
            lines = self.call(NPU, "selftest", "-d", "sim:" + board).stdout.splitlines()
            self.assertEqual([line.split()[1] for line in lines], ["ok"] * 5)

    def test_the_report_is_complete_on_stdout(self):
        self.environment["NPU_SIM_BUS_ERROR_PERIOD"] = "1"
        report = self.call(NPU, "selftest", "-d", "sim", "--report", status=1).stdout
        self.assertRegex(report, f"(?m)^kernel +{re.escape(os.uname().release)} ")
        self.assertRegex(report, "\nDMA +FAILED\nerror +.*bus.*\ncause +.*address map\n")
        labels = {line.split()[0] for line in report.splitlines() if line}
        self.assertLessEqual({"libnpu", "board", "system", "fpga", "driver", "node", "irq"}, labels)

    def test_broken_boards_are_diagnosed(self):
        for board, setting, value, stage, cause in (
            ("fpga-256", "LOST_IRQ_PERIOD", 1, "interrupt", "interrupt is not wired"),
            ("fpga-256", "STALL_PERCENT", 100, "interrupt", "gets no answer"),
            ("fpga-256", "BUS_ERROR_PERIOD", 1, "DMA", "address map"),
            ("soc-256", "SNOOPING", 0, "DMA", "dma-coherent"),
        ):
            self.environment["NPU_SIM_" + setting] = str(value)
            done = self.call(NPU, "selftest", "-d", "sim:" + board, status=1)
            self.assertRegex(done.stdout, stage + " +FAILED\n$")
            self.assertRegex(done.stderr, "likely cause: .*" + cause)
            del self.environment["NPU_SIM_" + setting]
        done = self.call(NPU, "selftest", "-d", self.folder / "accel0", status=1)
        self.assertIn("driver is not loaded", done.stderr)


if __name__ == "__main__":
    unittest.main()
