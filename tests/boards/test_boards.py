# SPDX-License-Identifier: MIT
"""What can be checked of the FPGA boards' files without Vivado.

Usage: test_boards.py FOLDER, which holds each board's tree with its overlay applied.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BOARDS = ROOT / "hw/boards"
TREES = Path(sys.argv.pop(1))

# Bus bytes, the registers' address, the interrupt's pin and number, and the clock's pin and number.
WIRING = {
    "kv260": (16, 0xA0000000, ("ps/pl_ps_irq1", 104), ("pl_clk0", 71)),
    "ultra96": (16, 0xA0000000, ("ps/pl_ps_irq1", 104), ("pl_clk0", 71)),
    "pynq-z2": (8, 0x40000000, ("interrupts/In1", 30), ("FCLK_CLK0", 15)),
}
PARTS = "xilinx.com:kv260_som:part0:1.4 avnet.com:ultra96v2:part0:1.2 tul.com.tw:pynq-z2:part0:1.0"


def cells(board, node, name):
    text = subprocess.check_output(["fdtget", "-t", "u", TREES / f"{board}.dtb", node, name])
    return [int(word) for word in text.split()]


def node_of(board):
    return f"/axi/npu@{WIRING[board][1]:x}"


def clock_hz(board):
    return cells(board, node_of(board), "assigned-clock-rates")[0]


class Boards(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" with spaces")))

    def build(self, board, slack=0.1, clock_error=0.0, parts=PARTS):
        reported = {"SLACK": str(slack), "CLOCK_HZ": str(clock_hz(board) * (1 + clock_error))}
        reported["BOARD_PARTS"] = parts
        command = ["tclsh", HERE / "mock_vivado.tcl", BOARDS / "vivado/build.tcl", board]
        return subprocess.run(
            [*command, self.folder], env=os.environ | reported, capture_output=True, text=True
        )

    def test_the_design_and_the_overlay_agree(self):
        for board, (bus_bytes, address, interrupt, clock) in WIRING.items():
            with self.subTest(board):
                run = self.build(board)
                self.assertEqual(run.returncode, 0, run.stderr)
                node = node_of(board)
                self.assertIn(f"CONFIG.ENGINE {board} CONFIG.BUS_BYTES {bus_bytes} ", run.stdout)
                self.assertIn(f"-offset {address:#x} ", run.stdout)
                self.assertEqual(max(cells(board, node, "reg")), address)
                self.assertIn(f"connect_bd_net npu/irq {interrupt[0]}\n", run.stdout)
                self.assertEqual(cells(board, node, "interrupts"), [0, interrupt[1], 4])
                self.assertIn(f"connect_bd_net ps/{clock[0]} npu/aclk\n", run.stdout)
                self.assertIn(f"FREQMHZ {clock_hz(board) / 1e6} ", run.stdout)
                self.assertEqual(cells(board, node, "clocks")[1], clock[1])
                self.assertEqual(
                    cells(board, node, "clocks"), cells(board, node, "assigned-clocks")
                )
                self.assertEqual(cells(board, node, "libnpu,max-clock-hz"), [clock_hz(board)])
                self.assertRegex(run.stdout, r"\nassign_bd_address .*DDR_LOW\nexclude_bd.*QSPI\n")

                top = (self.folder / "npu_vivado.v").read_text()
                self.assertEqual("`define NPU_TWO_PORTS" in top, board == "kv260")
                if board != "kv260":
                    top = re.sub(r"`ifdef.*?`(else|endif)", "", top, flags=re.S)
                declared = re.findall(r'X_INTERFACE_INFO = "\S+ (\w+)', top)
                used = re.findall(r" npu/(\w+)", run.stdout)
                self.assertEqual(set(used), set(declared))

    def test_the_zynq_7000_leaves_its_first_interrupt_to_pynq(self):
        wires = (
            "connect_bd_net low/dout interrupts/In0\nconnect_bd_net interrupts/dout ps/IRQ_F2P\n"
        )
        self.assertIn(wires, self.build("pynq-z2").stdout)

    def test_the_fabric_is_reset_by_the_node_that_sets_the_widths(self):
        for board in "kv260", "ultra96":
            self.assertEqual(cells(board, "/axi/npu-ports", "resets")[1], 116)

    def test_the_ultra96_is_found_under_each_name_of_its_vendor(self):
        for part in (
            "avnet.com:ultra96v2:part0:1.2",
            "em.avnet.com:ultra96v2:part0:1.0",
            "Avnet-tria:Ultra96v2:part0:1.3",
        ):
            run = self.build("ultra96", parts=f"avnet.com:ultra96v1:part0:1.2 {part}")
            self.assertIn(f"set_property board_part {part} ", run.stdout)
        self.assertIn("lacks the board files", self.build("ultra96", parts="").stderr)

    def test_a_kernel_that_cannot_take_the_driver_is_refused_in_a_sentence(self):
        options = ["COMMON_CLK=y", "DRM=m", "DRM_SCHED=m", "DRM_GEM_SHMEM_HELPER=m"]
        version = self.folder / "include/generated/uapi/linux/version.h"
        config = self.folder / "include/config/auto.conf"
        version.parent.mkdir(parents=True)
        config.parent.mkdir()
        for code, count, refusal in (
            (0x060100, 4, ""),
            (0x050FFF, 4, "is Linux 5.15 and the driver needs 6.1"),
            (0x06060A, 2, "Linux 6.6 lacks CONFIG_DRM_SCHED, CONFIG_DRM_GEM_SHMEM_HELPER,"),
        ):
            version.write_text(f"#define LINUX_VERSION_CODE {code}\n")
            config.write_text("".join(f"CONFIG_{option}\n" for option in options[:count]))
            command = [ROOT / "kernel/check-kernel", self.folder]
            run = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual([run.returncode, run.stderr.count("\n")], [bool(refusal)] * 2)
            self.assertIn(refusal, run.stderr)

    def test_the_kria_gets_an_app_and_its_fan(self):
        run = self.build("kv260")
        self.assertIn("connect_bd_net fan/Dout fan_en_b\n", run.stdout)
        self.assertIn("kv260/pins.xdc\n", run.stdout)
        app = self.folder / "npu-kv260"
        self.assertEqual(
            {path.name for path in app.iterdir()},
            {"npu-kv260.bit.bin", "npu-kv260.dtbo", "shell.json"},
        )
        self.assertEqual(json.loads((app / "shell.json").read_text())["shell_type"], "XRT_FLAT")

    def test_a_design_that_may_be_too_slow_is_not_packaged(self):
        for trouble, message in ({"slack": -0.01}, "timing"), ({"clock_error": -0.06}, "PLL"):
            self.assertEqual(self.build("ultra96").returncode, 0)
            run = self.build("ultra96", **trouble)
            self.assertIn(message, run.stderr.splitlines()[0])
            self.assertFalse((self.folder / "npu-ultra96").exists())

    def test_the_fit_check_names_what_is_short(self):
        report = {"luts": 1000, "ffs": 1000, "dsps": 360, "bram36": 10, "urams": 0}
        for change, short in ({}, ""), ({"dsps": 361}, "dsps"), ({"luts": 70000}, "luts"):
            (self.folder / "ultra96.json").write_text(json.dumps(report | change))
            command = [BOARDS / "fit.py", "ultra96", "--reports", self.folder]
            run = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual(run.returncode, 1 if short else 0)
            self.assertIn(short, run.stderr)

    def test_the_core_file_lists_the_sources_in_order(self):
        built = re.findall(r"(\w+\.sv)'", (ROOT / "hw/rtl/meson.build").read_text())
        listed = re.findall(r"- (\S+\.sv)$", (ROOT / "hw/npu.core").read_text(), re.M)
        self.assertEqual([Path(name).name for name in listed], built)


if __name__ == "__main__":
    unittest.main()
