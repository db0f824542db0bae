# SPDX-License-Identifier: MIT
"""Exports trained models from Hugging Face with both of PyTorch's exporters.

Usage: export_trained.py FOLDER [NAME...]

FOLDER/NAME gets dynamo.onnx and torchscript.onnx, the inputs as inputs.npz, and PyTorch's results
as outputs.npz. What is there already is kept.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import transformers
from exporting import Network, export, pink_noise


class Results(torch.nn.Module):
    """Calls a model of the transformers package by keyword, and returns some of its results."""

    def __init__(self, model: torch.nn.Module, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = self.model(**dict(zip(self.inputs, values, strict=True)))
        return tuple(results[name] for name in self.outputs)


def by_keyword(
    model: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str]
) -> Network:
    return Network(Results(model, list(inputs), outputs), inputs, outputs)


def classifier(name: str) -> Network:
    model = timm.create_model(name, pretrained=True)
    return Network(model, {"image": pink_noise(1, 3, 224, 224)}, ["logits"])


def dinov2() -> Network:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    inputs = {"pixel_values": pink_noise(1, 3, 224, 224)}
    return by_keyword(model, inputs, ["last_hidden_state", "pooler_output"])


def minilm() -> Network:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    sentences = ["A cat sleeps on the warm windowsill all afternoon.", "The engine is idle."]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(
        sentences, padding=True, return_tensors="pt", return_token_type_ids=True
    )
    inputs = {key: tokens[key] for key in ("input_ids", "attention_mask", "token_type_ids")}
    model = transformers.AutoModel.from_pretrained(name)
    network = by_keyword(model, inputs, ["last_hidden_state"])
    network.open_axes = {0: "batch", 1: "sequence"}
    return network


def whisper_encoder() -> Network:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    inputs = {"input_features": 0.4 * pink_noise(1, 80, 3000)}
    return by_keyword(model, inputs, ["last_hidden_state"])


def detr() -> Network:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    inputs = {"pixel_values": pink_noise(1, 3, 320, 416)}
    return by_keyword(model, inputs, ["logits", "pred_boxes"])


NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet18": lambda: classifier("resnet18.a1_in1k"),
    "mobilenetv3": lambda: classifier("mobilenetv3_small_100.lamb_in1k"),
    "minilm": minilm,
    "dinov2": dinov2,
    "whisper": whisper_encoder,
    "resnet50": lambda: classifier("resnet50.a1_in1k"),
    "detr": detr,
}

if __name__ == "__main__":
    for chosen in sys.argv[2:] or NETWORKS:
        export(NETWORKS[chosen], Path(sys.argv[1]) / chosen)
