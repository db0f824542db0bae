# SPDX-License-Identifier: MIT
"""Exports small networks of many kinds, with seeded weights, by both of PyTorch's exporters.

Usage: export_architectures.py FOLDER [NAME...]

The folders are like those of export_trained.py. The inputs that are stored differ from those of
the export in each open dimension.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch
from exporting import Network, export, pink_noise
from torch import Tensor, nn
from torch.nn import functional

IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}


def from_timm(name: str, **options: object) -> Network:
    model = timm.create_model(name, num_classes=10, **options)
    for part, values in model.named_parameters():
        if "gamma" in part:
            values.data.uniform_(0.5, 1)
    model.train()(pink_noise(4, 3, 64, 64))
    network = Network(model, {"image": pink_noise(2, 3, 64, 64)}, ["logits"], {0: "batch"})
    network.other_inputs = {"image": pink_noise(3, 3, 64, 64)}
    return network


def block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class Detector(nn.Module):
    """The parts of YOLOv8: split blocks, a pyramid of pools, and boxes from distributions."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.inner = block(3, 16, stride=2), block(8, 8)
        self.down, self.pooled = block(24, 16, stride=2), block(64, 16, 1)
        self.head, self.bins = nn.Conv2d(40, 69, 1), nn.Conv2d(16, 1, 1, bias=False)

    def forward(self, image: Tensor) -> Tensor:
        halves = self.stem(image).chunk(2, 1)
        fine = torch.cat([*halves, halves[1] + self.inner(halves[1])], 1)
        pools = [self.down(fine)]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = functional.interpolate(self.pooled(torch.cat(pools, 1)), scale_factor=2.0)
        sides, classes = self.head(torch.cat([coarse, fine], 1)).flatten(2).split((64, 5), 1)
        sides = self.bins(sides.unflatten(1, (4, 16)).transpose(1, 2).softmax(1))[:, 0]
        axes = (torch.arange(size, dtype=torch.float32) + 0.5 for size in fine.shape[2:])
        anchors = torch.stack(torch.meshgrid(*axes, indexing="ij")).flatten(1)
        return torch.cat([anchors - sides[:, :2], anchors + sides[:, 2:], classes.sigmoid()], 1)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.top = nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3), nn.InstanceNorm2d(8))
        self.middle = nn.Sequential(nn.MaxPool2d(2), block(8, 16), nn.GroupNorm(4, 16), nn.PReLU())
        self.bottom = nn.Sequential(nn.AvgPool2d(3, 2, 1, ceil_mode=True), block(16, 16))
        self.up = nn.Sequential(nn.ConvTranspose2d(32, 8, 3, 2, 1, 1), nn.BatchNorm2d(8), nn.ReLU())
        self.last = nn.Sequential(nn.Conv2d(16, 8, 1), nn.PixelShuffle(2))

    def forward(self, image: Tensor) -> Tensor:
        top = self.top(image)
        middle = self.middle(top)
        bottom = functional.interpolate(
            self.bottom(middle), middle.shape[2:], mode="bilinear", align_corners=True
        )
        grown = self.up(torch.cat([bottom, middle], 1))
        lacking = [0, top.shape[3] - grown.shape[3], 0, top.shape[2] - grown.shape[2]]
        return self.last(torch.cat([functional.pad(grown, lacking), top], 1))


class Recurrent(nn.Module):
    def __init__(self, kind: type[nn.RNNBase]) -> None:
        super().__init__()
        self.layers = kind(6, 10, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, sequence: Tensor) -> tuple[Tensor, Tensor]:
        states, last = self.layers(sequence)
        return states, last[1] if isinstance(last, tuple) else last


def on_images(module: nn.Module, *sizes: int) -> Network:
    network = Network(module, {"image": pink_noise(2, 3, 32, 48)}, ["result"], IMAGE_AXES)
    network.other_inputs = {"image": pink_noise(1, 3, *sizes)}
    return network


def on_sequences(kind: type[nn.RNNBase]) -> Network:
    return Network(Recurrent(kind), {"sequence": pink_noise(2, 7, 6)}, ["states", "last"])


NETWORKS: dict[str, Callable[[], Network]] = {
    "efficientnet": lambda: from_timm("tf_efficientnet_b0"),
    "convnext": lambda: from_timm("convnextv2_atto", depths=(1, 1, 1, 1)),
    "vit": lambda: from_timm("vit_tiny_patch16_224", img_size=64, depth=2),
    "swin": lambda: from_timm(
        "swin_tiny_patch4_window7_224", img_size=64, window_size=4, depths=(2, 1), num_heads=(3, 6)
    ),
    "yolo": lambda: on_images(Detector(), 64, 40),
    "unet": lambda: on_images(UNet(), 37, 51),
    "lstm": lambda: on_sequences(nn.LSTM),
    "gru": lambda: on_sequences(nn.GRU),
}

if __name__ == "__main__":
    for chosen in sys.argv[2:] or NETWORKS:
        export(NETWORKS[chosen], Path(sys.argv[1]) / chosen)
