# SPDX-License-Identifier: MIT
"""Finds objects in a video with DETR, with several frames in flight, and draws the last frame.

Usage: detect.py [VIDEO]

Without a video, a camera pans across a photo. The drawing is written to detected.jpg.
"""

import itertools
import sys
from collections.abc import Iterator

import imageio.v3 as imageio
import libnpu
import torch
import transformers
from skimage import data

HEIGHT, WIDTH = 224, 320


def frames() -> Iterator[libnpu.Picture]:
    if len(sys.argv) > 1:
        return map(libnpu.Picture, imageio.imiter(sys.argv[1]))
    return (libnpu.Picture(data.coffee()[:, left : left + 560]) for left in (0, 20, 40))


network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
example = torch.zeros(1, 3, HEIGHT, WIDTH)
exported = torch.onnx.export(network, (example,), output_names=["logits", "boxes"], verbose=False)

photos = [data.astronaut(), data.cat(), data.rocket(), *data.stereo_motorcycle()[:2]]
samples = [*map(libnpu.Picture, photos), *itertools.islice(frames(), 0, 100, 10)]
model = libnpu.quantize(exported.model_proto.SerializeToString(), samples, pixels="imagenet")

# While this loop has one frame's outputs, map() has already started the next frames.
shown, running = itertools.tee(frames())
for number, (frame, outputs) in enumerate(zip(shown, model.map(running), strict=True)):
    boxes = model.boxes(outputs, "detr", labels=network.config.id2label, threshold=0.9)
    print(f"frame {number}:", ", ".join(f"{box.label} {box.score:.2f}" for box in boxes))
    frame.draw(boxes).save("detected.jpg")
print(f"{model.stats.cycles:,} cycles a frame on {model.device.name}")
