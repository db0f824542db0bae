# SPDX-License-Identifier: MIT
"""Takes a trained ResNet-18 from PyTorch to the engine, and names the cat in a photo."""

import libnpu
import timm
import torch
from skimage import data

network = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
exported = torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), verbose=False)

# Corners of a few photos stand in for the 200 typical pictures that you would give.
photos = [data.astronaut(), data.coffee(), data.rocket(), *data.stereo_motorcycle()[:2]]
samples = [libnpu.Picture(photo[at:, at:]) for photo in photos for at in range(0, 300, 100)]
onnx = exported.model_proto.SerializeToString()
model = libnpu.quantize(onnx, samples, pixels="imagenet", fit="crop")

(scores,) = model.run(libnpu.Picture(data.cat()))
print(timm.data.ImageNetInfo().index_to_description(scores.argmax()))
print(f"{model.stats.cycles:,} cycles on {model.device.name}")
