# SPDX-License-Identifier: MIT
"""Finds the sentence that answers a question, with MiniLM on the engine.

Usage: search.py [QUESTION]
"""

import sys
from typing import Any

import libnpu
import numpy as np
import torch
import transformers

NAME = "sentence-transformers/all-MiniLM-L6-v2"
LENGTH = 16
SENTENCES = [
    "The cat sleeps on the warm windowsill all afternoon.",
    "Bread needs flour, water, salt and a hot oven.",
    "The last train to the coast leaves at midnight.",
    "An FPGA is a chip whose logic can be rewired.",
    "Heavy rain flooded the lower streets of the town.",
    "She scored twice in the final minutes of the match.",
]
TYPICAL = [
    f"{who} {what}"
    for who in ["Why has nobody", "My neighbour's dog", "In 1990, two engineers", "We"]
    for what in ["found it?", "crossed the river by boat.", "paid far too much for a red piano."]
]

tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)


def tokens(sentence: str) -> dict[str, Any]:
    """Quantising fixes the shapes, so every sentence gets the same length."""
    made = tokenizer([sentence], padding="max_length", truncation=True, max_length=LENGTH)
    return {name: torch.tensor(made[name]) for name in ("input_ids", "attention_mask")}


def meaning(sentence: str, outputs: libnpu.Outputs) -> Any:
    """The mean over the sentence's own tokens, as a vector of length 1."""
    mean = tokens(sentence)["attention_mask"].numpy()[0] @ outputs[0][0]
    return mean / np.linalg.norm(mean)


network = transformers.AutoModel.from_pretrained(NAME, add_pooling_layer=False).eval()
exported = torch.onnx.export(network, kwargs=tokens(SENTENCES[0]), verbose=False)
model = libnpu.quantize(exported.model_proto.SerializeToString(), map(tokens, TYPICAL))

index = np.array(list(map(meaning, SENTENCES, model.map(map(tokens, SENTENCES)))))
question = sys.argv[1] if len(sys.argv) > 1 else "How do I bake a loaf?"
scores = index @ meaning(question, model.run(tokens(question)))
print(f"{scores.max():.2f}  {SENTENCES[scores.argmax()]}")
print(f"{model.stats.cycles:,} cycles a sentence on {model.device.name}")
