# SPDX-License-Identifier: MIT
"""Prints what a repeated run costs from Python, beyond the time that the library itself counts.

Usage: overhead.py [MODEL]

The library's count leaves out its own checks, so the cost beyond a C program's is a little less.
"""

import statistics
import sys
import time

import libnpu
import numpy as np
from tool import INT8_MODEL

RUNS = 5000

model = libnpu.load(sys.argv[1] if len(sys.argv) > 1 else INT8_MODEL, "cpu")
inputs = [np.zeros(port.shape, port.dtype) for port in model.inputs]
extra = []
for _ in range(RUNS):
    start = time.perf_counter_ns()
    outputs = model.run(*inputs)
    extra.append(time.perf_counter_ns() - start - outputs.stats.run_ns)
print(f"Python adds {statistics.median(extra) / 1000:.1f} microseconds to a repeated run")
