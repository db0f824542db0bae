# SPDX-License-Identifier: MIT
"""Our own steps of "make bitstream", on a design and a database that are small enough to read."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "hw/synth"))

import bitstream
import fasm
import timing

# The clock reaches the second flip-flop 0.2 ns after the other two cells.
ROUTED = r"""(TIMESCALE 1ps)
(CELL
 (CELLTYPE "top") (INSTANCE )
 (INTERCONNECT clock/O a\[0\]/CK (900:950:1000) (900:950:1000))
 (INTERCONNECT clock/O dsp/CLK (1000:1000:1000) (1000:1000:1000))
 (INTERCONNECT clock/O b/CK (1200:1200:1200) (1200:1200:1200))
 (INTERCONNECT a\[0\]/Q dsp/A7 (2000:2000:2000) (2000:2000:2000))
 (INTERCONNECT dsp/P12 b/D (1000:1000:1000) (1000:1000:1000)))
(CELL
 (CELLTYPE "BUFGCTRL") (INSTANCE clock)
(CELL
 (CELLTYPE "DSP48E1_DSP48E1") (INSTANCE dsp)
(CELL
 (CELLTYPE "SLICE_FFX") (INSTANCE a\[0\])
 (IOPATH CK Q (300:325:350) (300:325:350)))
(CELL
 (CELLTYPE "SLICE_FFX") (INSTANCE b)
 (SETUPHOLD (posedge D) (posedge CK) (100:100:100) (200:200:200)))
"""
DSP = """(TIMESCALE 1ns)
(CELL
 (CELLTYPE "DSP48E1_PREG_0_USE_MULT_MULTIPLY") (INSTANCE DSP48E1)
 (IOPATH A P (0.7::1.0)(3.0::4.0)))
(CELL
 (CELLTYPE "DSP48E1_PREG_1") (INSTANCE DSP48E1)
 (IOPATH CLK P (0.1::0.2)(0.3::0.4))
 (SETUP A (posedge CLK) (2.5::3.5)))
"""


class Timing(unittest.TestCase):
    def longest(self, registered):
        settings = {"PREG": f"{registered:032b}", "USE_MULT": "MULTIPLY"}
        block = timing.block_delays("DSP48E1", settings, list(timing.read_sdf(DSP)))
        period, pin = timing.longest_path(list(timing.read_sdf(ROUTED)), {"dsp": block})
        return round(period, 3), pin

    def test_a_path_through_a_dsp(self):
        self.assertEqual(self.longest(0), (7.25, ("b", "D")))

    def test_a_path_that_ends_in_a_dsp(self):
        self.assertEqual(self.longest(1), (5.85, ("dsp", "A")))

    def test_a_lut_is_not_timed_from_its_neighbours_pins(self):
        lut = timing.Cell("SLICE_LUTX", "lut", [("A1", "O6", 0.1), ("A2", "O6", 0.1)])
        timing.drop_idle_pins([lut], {"lut": {"attributes": {"X_ORIG_PORT_A2": "I0"}}})
        self.assertEqual(lut.paths, [("A2", "O6", 0.1)])

    def test_a_block_without_delays_is_an_error(self):
        self.assertRaisesRegex(ValueError, "no delays", self.longest, 2)

    def test_the_clock_is_a_rate_of_the_pll_within_the_margin(self):
        for routed_mhz, hertz in (60, 50_000_000), (59.9, 47_619_048), (87, 71_428_572):
            self.assertEqual(bitstream.safe_hertz(routed_mhz), hertz)


class Frames(unittest.TestCase):
    def assemble(self, *lines):
        family = Path(self.enterContext(tempfile.TemporaryDirectory()))
        place = {"CLB_IO_CLK": {"baseaddr": "0x00400100", "offset": 2}}
        (family / "chip").mkdir()
        (family / "chip/tilegrid.json").write_text(
            json.dumps({"T_X1": {"type": "T", "bits": place}})
        )
        (family / "ppips_t.db").write_text("T.WIRE always\n")
        (family / "segbits_t.db").write_text(
            "T.INIT[00] 01_00\nT.INIT[01] 01_01\nT.INIT[02] 02_33\nT.MODE !01_00 03_05\n"
        )
        return fasm.assemble(lines, family, "chip")

    def test_bits_lie_at_their_tile_s_frame_and_word(self):
        bits = self.assemble("T_X1.INIT[2:0] = 3'b101", "", "T_X1.WIRE # no bits")
        self.assertEqual(bits, {(0x400101, 64), (0x400102, 97)})
        address, words = fasm.frames_text(bits).splitlines()[1].split()
        self.assertEqual(address, "0x00400102")
        self.assertEqual([int(word, 16) for word in words.split(",")], [0, 0, 0, 2] + [0] * 97)

    def test_no_feature_is_dropped_or_overruled(self):
        self.assertRaisesRegex(ValueError, "lacks", self.assemble, "T_X1.INIT[3]")
        self.assertRaisesRegex(ValueError, "disagrees", self.assemble, "T_X1.INIT[0]", "T_X1.MODE")


if __name__ == "__main__":
    unittest.main()
