#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Plants each fault of faults.toml in a copy of the project, where its part's tests must fail."""

import argparse
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PARTS = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())


def copy_project(copy: Path) -> None:
    shutil.rmtree(copy, ignore_errors=True)
    names = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True)
    for name in names.splitlines():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    subprocess.run(["meson", "setup", "build"], cwd=copy, check=True, stdout=subprocess.DEVNULL)


def first_failure(copy: Path, options: list[str]) -> str | None:
    """Builds the copy and runs its tests. A fault that does not build has shown nothing."""
    subprocess.run(["ninja", "-C", "build"], cwd=copy, check=True, stdout=subprocess.DEVNULL)
    command = ["meson", "test", "-C", "build", "--no-rebuild", "--maxfail", "1", *options]
    run = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=False)
    if found := re.search(r" / (.*?) +(FAIL|ERROR|TIMEOUT) ", run.stdout):
        return found[1] + (", by a timeout" if found[2] == "TIMEOUT" else "")
    run.check_returncode()
    return None


def is_caught(copy: Path, options: list[str], fault: list[str]) -> bool:
    what, file, text, replacement = fault
    source = (copy / file).read_text()
    (copy / file).write_text(source.replace(text, replacement))
    if file.startswith("kernel/"):
        kernel = subprocess.check_output(["sim/guest/build-kernel", "plain"], cwd=copy, text=True)
        command = ["sim/guest/build-module", kernel.strip(), "."]
        subprocess.run(command, cwd=copy, check=True, stdout=subprocess.DEVNULL)
    failure = first_failure(copy, options)
    (copy / file).write_text(source)
    print(f"PASS: {what}: caught by {failure}" if failure else f"FAIL: {what}", flush=True)
    return bool(failure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--match", default="", help="only faults whose name has this pattern")
    parser.add_argument("--check", action="store_true", help="only check that each still applies")
    arguments = parser.parse_args()
    parts = [PARTS[name] for name in arguments.parts]

    for part in parts:
        for what, file, text, _ in part["faults"]:
            if (ROOT / file).read_text().count(text) != 1:
                sys.exit(f"faults.toml: {what}: {file} must have this once: {text}")
    if arguments.check:
        return

    copy = arguments.build / "faults"
    copy_project(copy)
    results = []
    for part in parts:
        if failure := first_failure(copy, part["tests"]):
            sys.exit(f"{failure} fails with no fault planted")
        faults = [fault for fault in part["faults"] if re.search(arguments.match, fault[0])]
        results += [is_caught(copy, part["tests"], fault) for fault in faults]
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
