# SPDX-License-Identifier: MIT
"""Prints how many microseconds an engine waits for the host in each inference, as JSON.

Usage: in_flight.py MODEL

A simulated engine is a thread that sleeps when it has no job. So it has waited for the time that
it neither ran nor stood in line for a core.
"""

import itertools
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import libnpu
import numpy as np
from interface_times import DEVICE

SECONDS = 4


def engines_awake_ns() -> int:
    tasks = Path("/proc/self/task").iterdir()
    engines = [task for task in tasks if (task / "comm").read_text() == "npu-engine\n"]
    return sum(sum(map(int, (task / "schedstat").read_text().split()[:2])) for task in engines)


def waiting_us(models: list[libnpu.Model], sample: object, in_flight: int) -> float:
    def feed(model: libnpu.Model) -> int:
        samples = itertools.takewhile(lambda _: time.monotonic() < end, itertools.repeat(sample))
        return sum(1 for _ in model.map(samples, in_flight))

    # The engines that this trial leaves out are asleep, and add nothing.
    awake, start = engines_awake_ns(), time.monotonic()
    end = start + SECONDS
    with ThreadPoolExecutor() as threads:
        runs = sum(threads.map(feed, models))
    elapsed_ns = 1e9 * (time.monotonic() - start) * len(models)
    return (elapsed_ns - (engines_awake_ns() - awake)) / runs / 1000


def video_frame() -> bytes:
    """Blocks of colour with some grain give a JPEG file of a photo's size."""
    random = np.random.default_rng(1)
    blocks = random.integers(0, 232, (54, 96, 3)).repeat(20, 0).repeat(20, 1)
    pixels = (blocks + random.integers(0, 24, blocks.shape)).astype(np.uint8)
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        libnpu.Picture(pixels).save(file.name)
        return Path(file.name).read_bytes()


def main() -> None:
    models = [libnpu.load(sys.argv[1], DEVICE) for _ in range(2)]
    (port,) = models[0].inputs
    samples = {"array": np.ones(port.shape, port.dtype), "1080p JPEG": video_frame()}
    for model in models:
        model.run(samples["array"])
    trials = itertools.product(samples.items(), (1, 2), (1, 3))
    waits = {
        f"{name}, {engines} x {in_flight}": waiting_us(models[:engines], sample, in_flight)
        for (name, sample), engines, in_flight in trials
    }
    print(json.dumps(waits))


if __name__ == "__main__":
    main()
