# SPDX-License-Identifier: MIT
"""Quantises trained models with libnpu and with other tools, and compares each with float.

It prints a row for each model and tool, and fails if one of libnpu's misses its target.
"""

import argparse
import functools
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import samples

HERE = Path(__file__).resolve().parent
MIN_COSINE, MIN_SURE_AGREEMENT, MAX_CYCLES = 0.98, 0.97, 1.35
TOOLS = {
    "onnx": "onnx",
    "tflite": "tflite",
    "plain": "onnx",
    "tensorflow": "tflite",
    "ai-edge": "tflite",
    "onnxruntime": "onnx",
}


@dataclass
class Data:
    name: str
    maker: Callable[[], samples.Maker]
    calibrating: int
    judging: int


def data_for(model: str, photos: Path) -> Data:
    """The two largest models get fewer samples, since each of theirs holds far more values."""
    if model == "minilm":
        return Data("text", samples.text, 200, 128)
    if model == "whisper":
        return Data("speech", samples.speech, 32, 12)
    if model == "dinov2":
        return Data(
            "few-pictures", functools.partial(samples.pictures, "pixel_values", photos), 64, 32
        )
    return Data("pictures", functools.partial(samples.pictures, "image", photos), 200, 128)


def run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


class Bench:
    def __init__(self, options: argparse.Namespace, model: str) -> None:
        self.npu, self.cache, self.model = options.npu, options.cache, model
        self.folder = options.cache / "accuracy" / model
        self.folder.mkdir(parents=True, exist_ok=True)
        data = data_for(model, options.photos)
        self.samples = options.cache / "accuracy" / data.name
        samples.write(
            data.maker, self.samples, {"calibrate": data.calibrating, "judge": data.judging}
        )

    def source(self, form: str) -> Path:
        if form == "onnx":
            return Path(self.cache / "onnx" / self.model / "torchscript.onnx")
        path: Path = self.folder / "float.tflite"
        if not path.exists():
            sample = self.samples / "calibrate/000.npz"
            run(sys.executable, "-B", HERE / "export_tflite.py", self.model, sample, path)
        return path

    def by_libnpu(self, tool: str, source: Path, figures: dict[str, Any]) -> Path:
        result: Path = self.folder / f"{tool}.npu"
        options = ["--plain"] if tool == "plain" else []
        timing = self.folder / "time"
        command = self.npu, "quantize", source, "--calibrate", self.samples / "calibrate"
        report = json.loads(
            run(
                "time",
                "-f%U %S %M",
                "-o",
                timing,
                *command,
                "-o",
                result,
                "--json",
                "--accept-loss",
                *options,
            )
        )
        user, system, kib = map(float, timing.read_text().split())
        explanation = json.loads(run(self.npu, "explain", result, "--json"))
        figures |= {
            "cycles": report["cycles"] / report["plain_cycles"],
            "jobs": explanation["jobs"],
            "on_engine": report["engine_macs"] / report["macs"],
            "seconds": user + system,
            "mib": kib / 1024,
        }
        return result

    def by_peer(self, tool: str, source: Path) -> Path:
        """Its result is kept, since it does not change with libnpu."""
        result: Path = self.folder / f"{tool}{source.suffix}"
        python = self.cache / "tensorflow/bin/python" if tool == "tensorflow" else sys.executable
        if not result.exists():
            run(python, "-B", HERE / "peers.py", tool, source, self.samples / "calibrate", result)
        return result

    def measure(self, tool: str) -> dict[str, Any]:
        source, figures = self.source(TOOLS[tool]), dict[str, Any]()
        ours = tool in ("onnx", "tflite", "plain")
        result = self.by_libnpu(tool, source, figures) if ours else self.by_peer(tool, source)
        judging = self.samples / "judge"
        report = run(self.npu, "eval", result, judging, "--against", source, "--json", "-d", "cpu")
        return dict(json.loads(report)["outputs"][0] | figures)


def describe(figures: dict[str, Any]) -> str:
    text = f"cosine {figures['cosine']:.4f}"
    if figures["sure_samples"]:
        sure = figures["sure_samples"]
        text += f", top-1 {100 * figures['agreement']:.1f} %"
        text += f", {round(figures['sure_agreement'] * sure)} of {sure} when sure"
    if "jobs" in figures:
        text += f", {figures['cycles']:.2f}x cycles, {figures['jobs']} jobs"
        text += f", {100 * figures['on_engine']:.1f} % on the engine"
        text += f", {figures['seconds']:.0f} s, {figures['mib']:.0f} MiB"
    return text


def meets_targets(figures: dict[str, Any]) -> bool:
    return bool(
        figures["cosine"] >= MIN_COSINE
        and (not figures["sure_samples"] or figures["sure_agreement"] >= MIN_SURE_AGREEMENT)
        and figures["cycles"] <= MAX_CYCLES
        and figures["on_engine"] == 1
    )


def main() -> int:
    models = ["resnet18", "resnet50", "mobilenetv3", "dinov2", "minilm", "whisper"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npu", type=Path)
    parser.add_argument("cache", type=Path, help="libnpu's cache folder")
    parser.add_argument("--photos", type=Path, default=HERE, help="more pictures to crop")
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    options, failures = parser.parse_args(), 0
    for model in options.models:
        bench = Bench(options, model)
        for tool in options.tools:
            try:
                figures = bench.measure(tool)
                text, good = describe(figures), tool not in TOOLS.values() or meets_targets(figures)
            except subprocess.CalledProcessError as error:
                cause = error.stderr.strip().rpartition("\n")[2]
                text, good = f"failed: {cause}", tool not in TOOLS.values()
            print(f"{model:12} {tool:12} {text}{'' if good else '  MISSED'}", flush=True)
            failures += not good
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
