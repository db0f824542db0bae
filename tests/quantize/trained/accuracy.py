# SPDX-License-Identifier: MIT
"""Quantises trained models with libnpu and with other tools, and compares each with float.

It prints a row for each model and tool, and fails if one of libnpu's misses its target. The
exported models, the samples and the other tools' figures are kept in the cache folder.
"""

import argparse
import functools
import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import samples

Figures = dict[str, Any]

HERE = Path(__file__).resolve().parent
MIN_COSINE, MIN_SURE_AGREEMENT, MAX_CYCLES = 0.98, 0.97, 1.35
FORMATS = ["onnx", "tflite"]
PEERS = {"tensorflow": "tflite", "ai-edge": "tflite", "onnxruntime": "onnx"}
TOOLS = [*FORMATS, *PEERS]
MAX_JOBS = {"resnet18": 1, "resnet50": 1, "mobilenetv3": 1, "dinov2": 3, "minilm": 3, "whisper": 3}


@dataclass
class Data:
    name: str
    maker: Callable[[], samples.Maker]
    calibrating: int
    judging: int


def data_for(model: str, photos: Path) -> Data:
    """The two largest models get fewer samples, since each of theirs holds far more values."""
    if model == "minilm":
        return Data("text", samples.text, 200, 64)
    if model == "whisper":
        return Data("speech", samples.speech, 32, 4)
    if model == "dinov2":
        return Data(
            "few-pictures", functools.partial(samples.pictures, "pixel_values", photos), 64, 16
        )
    return Data("pictures", functools.partial(samples.pictures, "image", photos), 200, 128)


def run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


class Bench:
    def __init__(self, options: argparse.Namespace, model: str) -> None:
        self.options, self.model = options, model
        self.folder: Path = options.cache / "accuracy" / model
        self.folder.mkdir(parents=True, exist_ok=True)
        data = data_for(model, options.photos)
        self.samples: Path = options.cache / "accuracy" / data.name
        samples.write(
            data.maker, self.samples, {"calibrate": data.calibrating, "judge": data.judging}
        )

    def npu(self, *arguments: object) -> Figures:
        return dict(json.loads(run(self.options.npu, *arguments, "--json")))

    def source(self, form: str) -> Path:
        if form == "onnx":
            return Path(self.options.cache / "onnx" / self.model / "torchscript.onnx")
        path = self.folder / "float.tflite"
        if not path.exists():
            sample = self.samples / "calibrate/000.npz"
            run(sys.executable, "-B", HERE / "export_tflite.py", self.model, sample, path)
        return path

    def compare(self, result: Path, source: Path) -> Figures:
        report = self.npu("eval", result, self.samples / "judge", "--against", source, "-d", "cpu")
        return dict(min(report["outputs"], key=lambda output: output["cosine"]))

    def count_cycles(self, program: Path) -> int:
        sample = self.samples / "judge/000.npz"
        return int(self.npu("run", program, "-i", sample, "-d", "sim")["cycles"])

    def quantize(self, source: Path, result: Path, *options: str) -> Figures:
        timing = result.with_suffix(".time")
        command = self.options.npu, "quantize", source, "--calibrate", self.samples / "calibrate"
        report = run("time", "-f%U %S %M", "-o", timing, *command, "-o", result, "--json", *options)
        result.with_suffix(".json").write_text(report)
        user, system, kib = map(float, timing.read_text().split())
        return dict(json.loads(report), seconds=user + system, mib=kib / 1024)

    def by_libnpu(self, form: str) -> Figures:
        source, result = self.source(form), self.folder / f"{form}.npu"
        figures = self.quantize(source, result)
        if self.options.simulate:
            plain = self.folder / f"plain-{form}.npu"
            self.quantize(source, plain, "--plain", "--accept-loss")
            figures |= {
                "cycles": self.count_cycles(result),
                "plain_cycles": self.count_cycles(plain),
            }
        plan = self.npu("explain", result)
        places = (op["place"] for op in plan["operations"])
        stretches = sum(place == "engine" for place, _ in itertools.groupby(places))
        figures |= {"jobs": plan["jobs"], "stretches": stretches}
        return figures | self.compare(result, source)

    def by_peer(self, tool: str) -> Figures:
        kept = self.folder / f"{tool}.json"
        if not kept.exists():
            source = self.source(PEERS[tool])
            result = kept.with_suffix(source.suffix)
            tensorflow = self.options.cache / "tensorflow/bin/python"
            python = tensorflow if tool == "tensorflow" else sys.executable
            if not result.exists():
                run(
                    python,
                    "-B",
                    HERE / "peers.py",
                    tool,
                    source,
                    self.samples / "calibrate",
                    result,
                )
            kept.write_text(json.dumps(self.compare(result, source)))
        return dict(json.loads(kept.read_text()))

    def measure(self, tool: str) -> Figures:
        return self.by_peer(tool) if tool in PEERS else self.by_libnpu(tool)


def describe(figures: Figures) -> str:
    text = f"cosine {figures['cosine']:.4f}"
    if figures["sure_samples"]:
        sure = figures["sure_samples"]
        text += f", top-1 {100 * figures['agreement']:.1f} %"
        text += f", {round(figures['sure_agreement'] * sure)} of {sure} when sure"
    if "jobs" in figures:
        text += f", {figures['cycles']} cycles ({figures['cycles'] / figures['plain_cycles']:.2f}x)"
        text += f", {figures['jobs']} jobs"
        text += f", {100 * figures['engine_macs'] / figures['macs']:.1f} % on the engine"
        text += f", {figures['seconds']:.0f} s of CPU, {figures['mib']:.0f} MiB"
    return text


def meets_targets(model: str, figures: Figures) -> bool:
    is_classifier = MAX_JOBS[model] == 1
    # With no host step between two jobs, only the watchdog can have parted them.
    is_parted_by_watchdog = not is_classifier and figures["stretches"] == 1
    return bool(
        figures["cosine"] >= MIN_COSINE
        and (not is_classifier or figures["sure_agreement"] >= MIN_SURE_AGREEMENT)
        and figures["cycles"] <= MAX_CYCLES * figures["plain_cycles"]
        and figures["engine_macs"] == figures["macs"]
        and (figures["jobs"] <= MAX_JOBS[model] or is_parted_by_watchdog)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npu", type=Path)
    parser.add_argument("cache", type=Path, help="libnpu's cache folder")
    parser.add_argument("--photos", type=Path, default=HERE, help="more pictures to crop")
    parser.add_argument("--models", nargs="+", choices=MAX_JOBS, default=list(MAX_JOBS))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument(
        "--simulate", action="store_true", help="count cycles on the RTL, and do not estimate them"
    )
    options, failures = parser.parse_args(), 0
    for model in options.models:
        bench = Bench(options, model)
        for tool in options.tools:
            try:
                figures = bench.measure(tool)
                text, good = describe(figures), tool not in FORMATS or meets_targets(model, figures)
            except subprocess.CalledProcessError as error:
                cause = error.stderr.strip().rpartition("\n")[2]
                text, good = f"failed: {cause}", tool not in FORMATS
            print(f"{model:12} {tool:12} {text}{'' if good else '  MISSED'}", flush=True)
            failures += not good
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
