# SPDX-License-Identifier: MIT
"""Exports a trained model with litert-torch, for the shapes of a sample.

Usage: export_tflite.py NAME SAMPLE.npz FILE.tflite
"""

import sys
from pathlib import Path

import litert_torch
import numpy as np
import torch

sys.path.append(str(Path(__file__).resolve().parents[2] / "onnx"))
from export_trained import NETWORKS


class Named(torch.nn.Module):
    """Takes its inputs by name, so that the file has those of the samples."""

    def __init__(self, module: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        return self.module(*(inputs[name] for name in self.names))


if __name__ == "__main__":
    network = NETWORKS[sys.argv[1]]()
    sample = {name: torch.from_numpy(values) for name, values in np.load(sys.argv[2]).items()}
    module = Named(network.module, list(network.inputs)).eval()
    litert_torch.convert(module, sample_kwargs=sample).export(sys.argv[3])
