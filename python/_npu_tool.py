# SPDX-License-Identifier: MIT
"""The command "npu". It lies outside the package so as to start without importing NumPy."""

import os
import signal
import sys


def main() -> None:
    tool = os.path.join(os.path.dirname(__file__), "libnpu", "bin", "npu")
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(tool, ["npu", *sys.argv[1:]])
