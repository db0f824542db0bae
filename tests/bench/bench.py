# SPDX-License-Identifier: MIT
"""Prints libnpu's benchmark tables. Every simulated run is checked against reference outputs."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import cpu_times
import interface_times
import peer
import survey
from chart import write_chart
from dpu_figures import DPUS
from harness import CACHE, ROOT, Bench, BenchError, Table, input_options, measure
from refusals import refusals

BOARDS = ["fpga-256", "soc-256"]
NETWORKS = ["mobilenet_v3_large", "resnet18", "unet", "ssdlite", "audio", "pytorch_export"]
CONVERTED = ["efficientnet_b0", "mobilenet_v3_small", "densenet121", "yolov8n"]
WIDE = ["deit_tiny", "bert_mini", "convnext_atto", "resnet18_16x8", "mobilenet_v2_16x8"]
LARGE_INTERFACE_MODEL = "mobilenet_v3_small"
SIMULATION_MODELS = ["mobilenet_v2_224_u8"]


def yardstick_names(bench: Bench) -> list[str]:
    with (bench.corpus / "yardstick.tsv").open() as file:
        return [row["name"] for row in csv.DictReader(file, delimiter="\t")]


def estimate(folder: Path, which: peer.Peer, board: str) -> peer.Estimate:
    return peer.estimate(folder / "model.tflite", which, board, CACHE / "vela")


def tabulate(table: Table, names: list[str], row: Callable[[str], list[str | float]]) -> None:
    """The first cell of each row is a ratio, whose geometric mean ends a complete table."""
    ratios = []
    for name in names:
        try:
            cells = row(name)
        except BenchError as error:
            table.fail(name, error)
            continue
        ratios.append(float(cells[0]))
        table.row(name, *cells)
    if len(ratios) == len(names) > 1:
        table.row("geometric mean", geometric_mean(ratios))


def against_peers(bench: Bench, title: str, folders: dict[str, Path], cases: list[str]) -> None:
    """A peer's mean leaves out the models that it has no estimate for."""
    columns = [*(f"{name}/ours" for name in peer.PEERS), *peer.PEERS, *cases]
    columns += "DRAM bytes", "% on engine", "jobs", "on the CPU"
    for board in bench.boards if folders else []:
        table = Table(
            f"{title} on {board}, in cycles, the peers' by Vela {peer.VELA_VERSION}",
            "model",
            *columns,
        )
        ratios: dict[str, list[float]] = {name: [] for name in peer.PEERS}
        notes, failures = [], Table.failures
        for model, folder in folders.items():
            try:
                runs = [bench.infer(folder, board, case) for case in cases]
            except BenchError as error:
                table.fail(model, error)
                continue
            ours, report = runs[0].cycles, runs[0].report
            theirs = {name: estimate(folder, each, board) for name, each in peer.PEERS.items()}
            for name, each in theirs.items():
                if each.cycles:
                    ratios[name].append(each.cycles / ours)
                else:
                    notes.append(f"The {name} has no figure for {model}: {each.objection}.")
            estimates = [each.cycles for each in theirs.values()]
            table.row(
                model,
                *(cycles and cycles / ours for cycles in estimates),
                *estimates,
                *(run.cycles for run in runs),
                report["dram_bytes"],
                100 * report["npu_macs"] / report["macs"],
                report["jobs"],
                " " + ",".join(sorted(set(report["cpu_ops"]))),
            )
        if Table.failures == failures and len(folders) > 1:
            means = (geometric_mean(column) if column else None for column in ratios.values())
            table.row("geometric mean", *means)
        for note in notes:
            print(note)


def yardstick(bench: Bench) -> None:
    names = bench.chosen(yardstick_names(bench))
    folders = {name: bench.corpus / "models" / name for name in names}
    against_peers(bench, "Yardstick", folders, bench.cases)


def draw(bench: Bench, path: Path) -> None:
    def ratio(name: str, board: str) -> float:
        folder = bench.corpus / "models" / name
        theirs = estimate(folder, peer.PEERS["U65"], board)
        if not theirs.cycles:
            sys.exit(f"The chart needs a figure for {name}, but {theirs.objection}")
        return theirs.cycles / bench.infer(folder, board).cycles

    ratios = {name: [ratio(name, board) for board in BOARDS] for name in yardstick_names(bench)}
    write_chart(path, BOARDS, ratios)


def make_networks(names: list[str]) -> dict[str, Path]:
    folders = {name: CACHE / "networks" / name for name in names}
    missing = [name for name, folder in folders.items() if not (folder / "model.tflite").exists()]
    if missing:
        requirements = ROOT / "scripts/requirements-tensorflow.txt"
        subprocess.run([ROOT / "scripts/install-venv", "tensorflow", requirements], check=True)
        maker = CACHE / "tensorflow/bin/python", ROOT / "tests/bench/make_networks.py"
        subprocess.run([*maker, CACHE / "networks", *missing], stdout=sys.stderr, check=True)
    return folders


def made_networks(bench: Bench, title: str, names: list[str]) -> None:
    against_peers(bench, title, make_networks(bench.chosen(names)), ["case0"])


def networks(bench: Bench) -> None:
    made_networks(bench, "Other networks", NETWORKS)


def converted(bench: Bench) -> None:
    made_networks(bench, "Large converted networks", CONVERTED)


def wide(bench: Bench) -> None:
    made_networks(bench, "Transformers and 16 bits", WIDE)
    made_networks(bench, "One transformer block", ["deit_tiny_block"])


def dpu(bench: Bench) -> None:
    """We have no clock for these chips, so the table gives the one that would draw level."""
    for board, rival in DPUS.items():
        title = f"{board} against AMD's DPU, {rival.description}"
        table = Table(title, "model", "our cycles", "DPU frames/s", "level at MHz")
        for model in bench.chosen(list(rival.frames_per_second)):
            try:
                cycles = bench.infer(bench.corpus / "models" / model, board).cycles
            except BenchError as error:
                table.fail(model, error)
                continue
            frames = rival.frames_per_second[model]
            table.row(model, cycles, f"{frames:g}", round(frames * cycles / 1e6))


def drawn(bench: Bench) -> None:
    for board in bench.drawn_boards:
        survey.print_ranking(bench, board)


def simulation(bench: Bench) -> None:
    def row(name: str) -> list[str | float]:
        run = bench.infer(bench.corpus / "models" / name, "fpga-256")
        return [round(run.cycles / run.cpu_seconds), run.cpu_seconds]

    table = Table("Simulation of fpga-256, whole command", "model", "cycles/CPU s", "CPU s")
    tabulate(table, bench.chosen(SIMULATION_MODELS), row)


def compilation(bench: Bench) -> None:
    def row(name: str) -> list[str | float]:
        model = bench.corpus / "models" / name / "model.tflite"
        with tempfile.TemporaryDirectory() as folder:
            ours = measure([bench.npu, "compile", model, "-d", "sim", "-o", Path(folder, "out")])
            vela = measure(peer.vela_command(model, peer.PEERS["U65"], "fpga-256", Path(folder)))
        return [
            vela.cpu_seconds / ours.cpu_seconds,
            1000 * vela.cpu_seconds,
            1000 * ours.cpu_seconds,
            vela.peak_mib,
            ours.peak_mib,
            64 + 4 * model.stat().st_size / 2**20,
        ]

    columns = "Vela/ours", "Vela ms", "our ms", "Vela MiB", "our MiB", "budget MiB"
    table = Table("Compiling for fpga-256: CPU time and peak memory", "model", *columns)
    tabulate(table, bench.chosen(yardstick_names(bench)), row)


def growth(bench: Bench) -> None:
    """Each pair of jobs differs about tenfold in size."""
    pairs = {
        "compile 500, 5000 ops": ("sim 500 32 1", "sim 5000 32 1"),
        "the same in many jobs": ("sim 500 32 100", "sim 5000 32 1000"),
        "compile 640, 2048 pixels": ("sim 30 640 1", "sim 30 2048 1"),
        "cpu run 500, 5000 ops": ("cpu 500 32 1 run", "cpu 5000 32 1 run"),
        "cpu run 640, 2048 pixels": ("cpu 30 640 1 run", "cpu 30 2048 1 run"),
    }
    columns = "time ratio", "small ms", "large ms", "small MiB", "large MiB"
    table = Table("Growth with the job: CPU time and peak memory", "job", *columns)
    program = bench.build / "tests/bench/growth-bench"
    for name, pair in pairs.items():
        small, large = (measure([program, *arguments.split()]) for arguments in pair)
        times = 1000 * small.cpu_seconds, 1000 * large.cpu_seconds
        table.row(name, times[1] / times[0], *times, small.peak_mib, large.peak_mib)


def interfaces(bench: Bench) -> None:
    (large,) = make_networks([LARGE_INTERFACE_MODEL]).values()
    interface_times.print_tables(bench, large / "model.tflite")


def in_flight(bench: Bench) -> None:
    interface_times.print_engine_waits(bench)


def loading(bench: Bench) -> None:
    def row(name: str) -> list[str | float]:
        model = bench.corpus / "models" / name / "model.tflite"
        times = interface_times.api_times(bench, model, "sim:soc-256", "--no-runs")
        read, load = times["read the stored file"], times["load the stored program"]
        return [load / read, read / 1000, load / 1000]

    table = Table("Loading a stored program, CPU time", "model", "load/read", "read ms", "load ms")
    tabulate(table, bench.chosen(["resnet50_randw"]), row)


def delegate(bench: Bench) -> None:
    def row(name: str) -> list[str | float]:
        folder = bench.corpus / "models" / name
        ours = bench.infer(folder, "fpga-256").cycles
        delegated = interface_times.delegate_cycles(bench, folder)
        return [delegated / ours, delegated, ours]

    table = Table("The delegate on fpga-256, in cycles", "model", "ratio", "delegate", "npu run")
    tabulate(table, bench.chosen(yardstick_names(bench)), row)


def against_cpu_peer(
    bench: Bench,
    peer_name: str,
    arguments: dict[str, list[str]],
    peer_seconds: Callable[[str, int], float],
) -> None:
    ratios: list[list[float]] = []
    columns = [
        f"{what} on {threads}" for what in ("ratio", "our ms", "its ms") for threads in (1, 2)
    ]
    table = Table(f"The CPU back end over {peer_name}, by threads", "model", *columns, "our gain")
    for name in bench.chosen(list(arguments)):
        theirs = [peer_seconds(name, threads) for threads in (1, 2)]
        ours = [cpu_times.our_seconds(bench, arguments[name], n, theirs[0]) for n in (1, 2)]
        ratios.append([ours[0] / theirs[0], ours[1] / theirs[1]])
        times = (1000 * seconds for seconds in ours + theirs)
        table.row(name, *ratios[-1], *times, ours[0] / ours[1])
    table.row("geometric mean", *map(geometric_mean, zip(*ratios, strict=True)))


def cpu(bench: Bench) -> None:
    def xnnpack_seconds(name: str, threads: int) -> float:
        return cpu_times.median_seconds(cpu_times.open_xnnpack(folders[name], threads))

    folders = {folder.name: folder for folder in sorted((bench.corpus / "models").iterdir())}
    arguments = {
        name: [f"{folder}/model.tflite", *input_options(folder / "case0")]
        for name, folder in folders.items()
    }
    against_cpu_peer(bench, "XNNPACK", arguments, xnnpack_seconds)


def onnx(bench: Bench) -> None:
    def runtime_seconds(name: str, threads: int) -> float:
        model, _, inputs = arguments[name]
        return cpu_times.onnx_runtime_seconds(CACHE / "pytorch/bin/python", model, inputs, threads)

    arguments = {
        model.parent.name: [str(model), "-i", str(model.with_name("inputs.npz"))]
        for model in sorted(CACHE.glob("onnx/*/dynamo.onnx"))
    }
    if arguments:
        against_cpu_peer(bench, "ONNX Runtime", arguments, runtime_seconds)
    else:
        print('\nSkipped onnx: "make onnx-models" has not been run')


SECTIONS = {
    section.__name__: section
    for section in (
        yardstick,
        networks,
        converted,
        wide,
        dpu,
        drawn,
        simulation,
        compilation,
        growth,
        refusals,
        loading,
        cpu,
        onnx,
        delegate,
        interfaces,
        in_flight,
    )
}
NEED_NO_CORPUS = {
    "networks",
    "converted",
    "wide",
    "drawn",
    "growth",
    "refusals",
    "onnx",
    "interfaces",
    "in_flight",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="Meson's build folder")
    parser.add_argument(
        "--corpus",
        type=Path,
        default=ROOT.parent / "shared/corpus",
        help="holds yardstick.tsv, and models/NAME/ with model.tflite and the cases",
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--boards", nargs="+", choices=BOARDS, default=BOARDS)
    parser.add_argument("--models", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--cases", nargs="+", default=["case0", "case1"], help="of the yardstick")
    parser.add_argument("--seed", type=int, default=1, help="of the drawn models")
    parser.add_argument("--draws", type=int, default=200, help="how many models to draw")
    parser.add_argument(
        "--drawn-boards", nargs="+", choices=survey.BOARDS, default=list(survey.BOARDS)
    )
    parser.add_argument("--chart", type=Path, help="also draw the whole yardstick, as an SVG file")
    options = parser.parse_args()

    # With a cache, an earlier section's compilation would be timed as the compiler's work.
    os.environ.pop("NPU_CACHE_DIR", None)
    build = options.build.resolve()
    bench = Bench(
        build,
        options.corpus,
        options.boards,
        options.models,
        options.cases,
        options.seed,
        options.draws,
        options.drawn_boards,
    )
    for name in options.sections:
        if name in NEED_NO_CORPUS or bench.corpus.is_dir():
            SECTIONS[name](bench)
        else:
            print(f"\nSkipped {name}: there is no corpus in {bench.corpus}")
    if options.chart and not Table.failures:
        draw(bench, options.chart)
    if Table.failures:
        sys.exit(f"{Table.failures} rows failed")


if __name__ == "__main__":
    main()
