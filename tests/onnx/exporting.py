# SPDX-License-Identifier: MIT
"""Writes a PyTorch module as ONNX with both exporters, beside its inputs and its results."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch


@dataclass
class Network:
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    outputs: list[str]
    open_axes: dict[int, str] = field(default_factory=dict)  # of every input
    other_inputs: dict[str, torch.Tensor] | None = None  # to test with, if not those above


def pink_noise(*shape: int) -> torch.Tensor:
    """Values of unit variance, with the 1/f spectrum of photographs along the last two axes."""
    rows, columns = np.meshgrid(*(np.fft.fftfreq(n, 1.0) for n in shape[-2:]), indexing="ij")
    frequency = np.maximum(np.hypot(rows, columns), 1 / max(shape))
    noise = np.fft.ifft2(np.fft.fft2(torch.randn(shape).numpy()) / frequency).real
    return torch.from_numpy((noise / noise.std()).astype(np.float32))


def export_with(exporter: str, network: Network, path: Path) -> None:
    arguments = tuple(network.inputs.values())
    options: dict[str, object] = {"dynamo": exporter == "dynamo"}
    if network.open_axes and exporter == "dynamo":
        shapes = torch.export.ShapesCollection()
        for argument in arguments:
            shapes[argument] = dict.fromkeys(network.open_axes, torch.export.Dim.DYNAMIC)
        options["dynamic_shapes"] = shapes.dynamic_shapes(network.module, arguments)
    elif network.open_axes:
        options["dynamic_axes"] = dict.fromkeys(network.inputs, network.open_axes)
    torch.onnx.export(
        network.module,
        arguments,
        path,
        input_names=list(network.inputs),
        output_names=network.outputs,
        verbose=False,
        **options,
    )


def export(make: Callable[[], Network], folder: Path) -> None:
    """outputs.npz is written last, so a folder that has it is complete."""
    if (folder / "outputs.npz").exists():
        return
    print(f"Exporting {folder.name}", flush=True)
    torch.manual_seed(1)
    network = make()
    network.module.eval()
    folder.mkdir(parents=True, exist_ok=True)
    inputs = network.other_inputs or network.inputs
    with torch.no_grad():
        results = network.module(*inputs.values())
    if isinstance(results, torch.Tensor):
        results = (results,)
    for exporter in ("torchscript", "dynamo"):
        export_with(exporter, network, folder / f"{exporter}.onnx")
    np.savez(folder / "inputs.npz", **{name: x.numpy() for name, x in inputs.items()})
    named = zip(network.outputs, results, strict=True)
    np.savez(folder / "outputs.npz", **{name: y.numpy() for name, y in named})
