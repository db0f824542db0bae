# SPDX-License-Identifier: MIT
"""Makes samples for the trained models: some to calibrate with, and others to judge on.

Pictures are random crops of scikit-image's and of any in a folder of the caller's. Sentences come
from Python's reference manual and Debian's licence texts, and speech is espeak-ng reading them.
"""

import importlib.util
import pydoc_data.topics
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Sample = dict[str, NDArray[np.generic]]
Maker = Callable[[int, np.random.RandomState], Sample]

PICTURES = [
    "astronaut.png",
    "brick.png",
    "camera.png",
    "chelsea.png",
    "clock_motion.png",
    "coffee.png",
    "coins.png",
    "grass.png",
    "gravel.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "moon.png",
    "motorcycle_left.png",
    "page.png",
    "retina.jpg",
    "rocket.jpg",
]
TOKENS = 64
SPEECH_RATE, ESPEAK_RATE = 16000, 22050


def pictures(name: str, photos: Path) -> Maker:
    package = importlib.util.find_spec("skimage")
    assert package and package.origin
    paths = [Path(package.origin).parent / "data" / each for each in PICTURES]
    # Classifiers are sure of few of those, so the caller's photos count three times.
    paths += 3 * sorted(
        path for path in photos.glob("*") if path.suffix in (".png", ".jpg", ".bmp")
    )
    sources = [Image.open(path).convert("RGB") for path in paths]

    def make(_index: int, random: np.random.RandomState) -> Sample:
        source = sources[random.randint(len(sources))]
        side = int(min(source.size) * random.uniform(0.4, 1))
        left, top = (random.randint(size - side + 1) for size in source.size)
        crop = source.crop((left, top, left + side, top + side)).resize((224, 224))
        values = np.asarray(crop)[:, :: random.choice([1, -1])] / 255
        values = (values - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return {name: values.transpose(2, 0, 1)[None].astype(np.float32)}

    return make


def sentences() -> list[str]:
    texts = list(pydoc_data.topics.topics.values())
    texts += [path.read_text() for path in sorted(Path("/usr/share/common-licenses").iterdir())]
    found = re.findall(r"(?<=\. )[A-Z][a-zA-Z ,'-]{25,280}\.", " ".join(" ".join(texts).split()))
    return [str(each) for each in np.random.RandomState(0).permutation(sorted(set(found)))]


def text() -> Maker:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    lines = sentences()

    def make(index: int, _random: np.random.RandomState) -> Sample:
        tokens = tokenizer(
            lines[index],
            padding="max_length",
            truncation=True,
            max_length=TOKENS,
            return_tensors="np",
            return_token_type_ids=True,
        )
        return {key: tokens[key] for key in ("input_ids", "attention_mask", "token_type_ids")}

    return make


def speech() -> Maker:
    import transformers

    extractor = transformers.WhisperFeatureExtractor()
    lines = sentences()

    def make(index: int, random: np.random.RandomState) -> Sample:
        voice = f"{random.choice(['en-us', 'en-gb'])}+{random.choice(['m1', 'm3', 'f2', 'f4'])}"
        words = " ".join(lines[3 * index : 3 * index + random.randint(1, 4)])
        wave = subprocess.check_output(["espeak-ng", "--stdout", "-v", voice, words])
        sound = np.frombuffer(wave, np.int16, offset=44) / 32768 * random.uniform(0.2, 1)
        times = np.arange(0, len(sound), ESPEAK_RATE / SPEECH_RATE)
        sound = np.interp(times, np.arange(len(sound)), sound) + random.normal(0, 0.002, len(times))
        features = extractor(sound, sampling_rate=SPEECH_RATE, return_tensors="np")
        return {"input_features": features["input_features"]}

    return make


def write(maker: Callable[[], Maker], folder: Path, counts: dict[str, int]) -> None:
    """Fills a subfolder for each count with a .npz file for each sample, unless it is there."""
    if all((folder / part / f"{count - 1:03}.npz").exists() for part, count in counts.items()):
        return
    make, index = maker(), 0
    for part, count in counts.items():
        (folder / part).mkdir(parents=True, exist_ok=True)
        for place in range(count):
            sample = make(index, np.random.RandomState(index))
            np.savez(folder / part / f"{place:03}.npz", allow_pickle=False, **sample)
            index += 1
