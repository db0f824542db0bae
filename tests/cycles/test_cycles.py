# SPDX-License-Identifier: MIT
"""Fails when a small network takes over 2 % more cycles than recorded.json says.

"make record-cycles" runs this with --record, which writes today's figures to that file.
"""

import json
import sys
import unittest
from pathlib import Path

import numpy as np
from networks import NETWORKS, Network, dead_channels
from numpy.testing import assert_array_equal
from tool import NPU, ToolTest

BOARDS = "fpga-256", "soc-256"
RECORDED = Path(__file__).with_name("recorded.json")
TOLERANCE = 0.02


class Cycles(ToolTest):
    def measure(self, make):
        """Cycles count only if the engine did all the work, and did it right."""
        net, result = make()
        run = self.write("model.tflite", net.finish(result)), "-i", self.save(net.example)
        want = self.output(*run, "-d", "cpu")
        self.assertGreater(len(np.unique(want)), 32, "the activations have collapsed")
        cycles = {}
        for board in BOARDS:
            report = self.report("run", *run, "-d", "sim:" + board, "-o", board)
            assert_array_equal(np.load(self.folder / board / "output_0.npy"), want)
            self.assertEqual(report["cpu_ops"], [], make.__name__)
            cycles[board] = report["cycles"]
        return cycles

    def test_dead_channels_are_still_counted_and_checked(self):
        net, result = dead_channels()
        model = self.write("model.tflite", net.finish(result))
        report = self.report("run", model, "-i", self.save(net.example), "-d", "sim", "--check")
        self.assertEqual(report["macs"], 24 * 24 * 128 * (9 * 16 + 128 + 128 + 32))
        self.assertIn("[1, 24, 24, 32]", self.call(NPU, "explain", model).stdout.splitlines()[1])

    def test_addends_wait_for_short_sums(self):
        """A sum of one step has three vectors of addends, so their queue is the first to fill."""

        def short_sums():
            net = Network(1, 12, 12, 3)
            addends = net.conv(net.source, 48, 3)
            return net, net.sum(net.conv(net.source, 48, 1, relu=False), addends)

        self.measure(short_sums)

    def test_no_network_has_become_slower(self):
        measured = {make.__name__: self.measure(make) for make in NETWORKS}
        recorded = json.loads(RECORDED.read_text())
        slower = []
        for name, boards in measured.items():
            for board, cycles in boards.items():
                change = cycles / recorded.get(name, {}).get(board, 1) - 1
                print(f"{name:12} {board:9} {cycles:9,} cycles {100 * change:+6.1f} %")
                if change > TOLERANCE:
                    slower.append(f"{name} on {board}")
        if "--record" in sys.argv:
            RECORDED.write_text(json.dumps(measured, indent=2) + "\n")
        else:
            self.assertEqual(slower, [], 'If that is intended, run "make record-cycles".')


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
