# SPDX-License-Identifier: MIT
"""The median time of one inference on the CPU: ours, and that of a peer on as many threads.

Run by itself, in an environment with ONNX Runtime, it prints that peer's time in seconds:
cpu_times.py MODEL INPUTS.npz THREADS
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import Bench, measure, numbered_files

SECONDS = 0.3
MIN_REPEATS = 5


def median_seconds(run: Callable[[], object]) -> float:
    times: list[float] = []
    run()
    while len(times) < MIN_REPEATS or sum(times) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def open_xnnpack(folder: Path, threads: int) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(folder / "model.tflite"), num_threads=threads)
    interpreter.allocate_tensors()
    files = numbered_files(folder / "case0", "input")
    for details, path in zip(interpreter.get_input_details(), files, strict=True):
        interpreter.set_tensor(details["index"], np.load(path))
    return interpreter.invoke


def open_onnx_runtime(model: str, inputs: str, threads: int) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session, feeds = onnxruntime.InferenceSession(model, options), dict(np.load(inputs))
    return lambda: session.run(None, feeds)


def onnx_runtime_seconds(python: Path, model: str, inputs: str, threads: int) -> float:
    return float(subprocess.check_output([python, "-B", __file__, model, inputs, str(threads)]))


def our_seconds(bench: Bench, arguments: list[str], threads: int, estimate: float) -> float:
    repeats = max(MIN_REPEATS, round(SECONDS / estimate))
    options = "-dcpu", f"--threads={threads}", f"--repeat={repeats}", "--json"
    return json.loads(measure([bench.npu, "run", *arguments, *options]).stdout)["run_ms"] / 1000


if __name__ == "__main__":
    print(median_seconds(open_onnx_runtime(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
