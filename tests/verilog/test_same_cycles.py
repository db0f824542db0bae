# SPDX-License-Identifier: MIT
"""Usage: test_same_cycles.py FOLDER BOARD

The plain Verilog, whose library is in FOLDER, must give the RTL's bytes in the RTL's cycles.
"""

import sys
import unittest
from pathlib import Path

from tool import INT8_MODEL, NPU, ROOT, ToolTest

FOLDER, BOARD = Path(sys.argv.pop(1)), sys.argv.pop(1)
REFERENCE = ROOT / "tests/reference"


class SameCycles(ToolTest):
    def run_on(self, side, model, *inputs):
        self.environment["LD_LIBRARY_PATH"] = str(FOLDER) if side == "plain" else ""
        output = self.folder / side / model.stem
        output.parent.mkdir(exist_ok=True)
        report = self.report("run", model, *inputs, "-d", f"sim:{BOARD}", "-o", output)
        return report["cycles"], [path.read_bytes() for path in sorted(output.iterdir())]

    def compare(self, *arguments):
        cycles, outputs = self.run_on("rtl", *arguments)
        self.assertTrue(outputs)
        self.assertEqual(self.run_on("plain", *arguments), (cycles, outputs))
        return cycles

    def test_the_plain_engine_is_the_one_that_loads(self):
        self.environment |= {"LD_LIBRARY_PATH": str(FOLDER), "LD_DEBUG": "files"}
        loaded = self.call(NPU, "selftest", "-d", f"sim:{BOARD}").stderr
        self.assertIn(f"{FOLDER}/npu/npu-engine-", loaded)

    def test_the_demo(self):
        picture = ROOT / "demo/pictures/sneaker.png"
        self.assertGreater(self.compare(INT8_MODEL, "-i", picture), 0)

    def test_each_operator_that_the_engine_takes(self):
        for line in (REFERENCE / "on-engine.txt").read_text().splitlines():
            if not line.startswith("#"):
                with self.subTest(line):
                    self.compare(REFERENCE / f"models/{line.split()[0]}.tflite")


if __name__ == "__main__":
    unittest.main()
