# SPDX-License-Identifier: MIT
"""Counts the instructions of one inference on the boards' Arm cores, beside those of LiteRT.

Both run under qemu-user, on one thread, where they cannot be timed. XNNPACK chooses its kernels by
/proc/cpuinfo, so it is shown that of the core. The newest wheel for 32-bit Arm is built without
XNNPACK, so there the peer is TFLite's own NEON kernels.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from harness import CACHE, ROOT, Command, Table, input_options

MODELS = ["tiny_kws", "tiny_vww", "tiny_resnet8", "tiny_ad", "tiny_resnet8_float"]
MODELS += ["mobilenet_v1_025_128_u8", "mobilenet_v2_224_i8", "yolo_fastest_face"]
# Two system calls with the plugin's mark enclose each model's second run.
PEER = """
import importlib, os, sys, numpy
for folder in sys.argv[2:]:
    model = importlib.import_module(sys.argv[1] + ".interpreter").Interpreter(
        folder + "/model.tflite", num_threads=1)
    model.allocate_tensors()
    for k, details in enumerate(model.get_input_details()):
        model.set_tensor(details["index"], numpy.load(f"{folder}/case0/input_{k}.npy"))
    for _ in range(2):
        model.invoke()
        os.isatty(0x6E7075)
"""


@dataclass
class Core:
    name: str
    peer_runs_on: str  # the 32-bit wheel has instructions that a Cortex-A9 lacks
    machine: str
    qemu: str
    part: int
    features: str
    module: str
    wheel: str
    platform: str


CORES = {
    "arm64": Core(
        "cortex-a53",
        "cortex-a53",
        "aarch64-linux-gnu",
        "qemu-aarch64",
        0xD03,
        "fp asimd aes pmull sha1 sha2 crc32 cpuid",
        "ai_edge_litert",
        "ai-edge-litert==2.4.1",
        "manylinux_2_27_aarch64",
    ),
    "armhf": Core(
        "cortex-a9",
        "cortex-a15",
        "arm-linux-gnueabihf",
        "qemu-arm",
        0xC09,
        "half thumb fastmult vfp edsp neon vfpv3 tls vfpd32",
        "tflite_runtime",
        "tflite-runtime==2.14.0",
        "manylinux_2_34_armv7l",
    ),
}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def count(core: Core, cpu: str, plugin: Path, root: Path, command: Command) -> list[int]:
    qemu: Command = [core.qemu, "-cpu", cpu, "-plugin", plugin, "-L", root]
    done = subprocess.run([*qemu, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return [int(number) for number in re.findall(r"^instructions (\d+)", done.stderr, re.M)]


def peer_counts(architecture: str, plugin: Path, folders: list[Path]) -> list[int]:
    core = CORES[architecture]
    unpack = ROOT / "scripts/unpack-debian", f"litert-{architecture}", architecture
    root = Path(output_of(*unpack, "python3-numpy", "libstdc++6"))
    site = root / core.wheel
    if not site.exists():
        pip = sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--only-binary=:all:"
        target = f"--platform={core.platform}", "--python-version=3.11", f"--target={site}"
        output_of(*pip, *target, core.wheel)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(
        "".join(
            f"processor\t: {k}\nFeatures\t: {core.features}\nCPU implementer\t: 0x41\n"
            f"CPU architecture: {8 if architecture == 'arm64' else 7}\nCPU variant\t: 0x0\n"
            f"CPU part\t: {core.part:#x}\nCPU revision\t: 4\n\n"
            for k in range(os.cpu_count() or 1)
        )
    )
    libraries = ":".join(f"{root}/usr/lib/{core.machine}/{name}" for name in ("blas", "lapack"))
    settings = f"LD_LIBRARY_PATH={libraries}", f"PYTHONHOME={root}/usr", f"PYTHONPATH={site}"
    python: Command = [root / "usr/bin/python3", "-c", PEER, core.module, *folders]
    marks = count(core, core.peer_runs_on, plugin, root, ["-E", ",".join(settings), *python])
    return [marks[2 * k + 1] - marks[2 * k] for k in range(len(folders))]


def our_count(architecture: str, plugin: Path, build: Path, folder: Path) -> int:
    """The difference of two commands leaves out loading and compiling."""
    command: Command = [build / architecture / "lib/cli/npu", "run", folder / "model.tflite"]
    command = [*command, *input_options(folder / "case0"), "-dcpu", "--threads=1"]
    core, root = CORES[architecture], CACHE / f"cross-{architecture}/root"
    once, twice = (
        count(core, core.name, plugin, root, [*command, f"--repeat={n}"])[-1] for n in (1, 2)
    )
    return twice - once


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="holds the cross builds")
    parser.add_argument("--corpus", type=Path, default=ROOT.parent / "shared/corpus")
    parser.add_argument("--architectures", nargs="+", choices=CORES, default=list(CORES))
    parser.add_argument("--models", nargs="+", metavar="NAME", default=MODELS)
    options = parser.parse_args()
    plugin = options.build.resolve() / "tests/bench/count-instructions.so"
    folders = [options.corpus.resolve() / "models" / name for name in options.models]
    for architecture in options.architectures:
        core = CORES[architecture]
        title = f"Instructions on a {core.name}, beside {core.wheel}"
        table, ratios = Table(title, "model", "ours/peer", "ours", "peer"), []
        for folder, theirs in zip(folders, peer_counts(architecture, plugin, folders), strict=True):
            ours = our_count(architecture, plugin, options.build, folder)
            ratios.append(ours / theirs)
            table.row(folder.name, ours / theirs, ours, theirs)
        table.row("geometric mean", geometric_mean(ratios))


if __name__ == "__main__":
    main()
