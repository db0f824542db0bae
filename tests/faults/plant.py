#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Plants each fault of faults.toml in a copy of the project, where its part's tests must fail."""

import argparse
import functools
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PARTS = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())
# Most faults show on the default engine, so the others are built only for those that survive.
ROUNDS = ["256", "256,64,pynq-z2,ultra96,kv260"]


def copy_project(copy: Path) -> None:
    shutil.rmtree(copy, ignore_errors=True)
    names = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True)
    for name in names.splitlines():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)


@functools.cache
def prepare_build(copy: Path, engines: str) -> str:
    build = "build-" + engines.replace(",", "-")
    command = ["meson", "setup", build, f"-Dsim_engines={engines}"]
    subprocess.run(command, cwd=copy, check=True, stdout=subprocess.DEVNULL)
    return build


def first_failure(copy: Path, engines: str, options: list[str]) -> str | None:
    """Builds the copy and runs its tests. A fault that does not build has shown nothing."""
    build = prepare_build(copy, engines)
    subprocess.run(["ninja", "-C", build], cwd=copy, check=True, stdout=subprocess.DEVNULL)
    command = ["meson", "test", "-C", build, "--no-rebuild", *options]
    # Meson's --maxfail goes on after a timeout, and a fault can hang every test in turn.
    with subprocess.Popen(command, cwd=copy, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout or []:
            if found := re.search(r" / (.*?) +(FAIL|ERROR|TIMEOUT) ", line):
                run.terminate()
                run.communicate()
                return found[1] + (", by a timeout" if found[2] == "TIMEOUT" else "")
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    return None


def is_caught(copy: Path, engines: str, options: list[str], fault: list[str]) -> bool:
    what, file, text, replacement = fault
    source = (copy / file).read_text()
    (copy / file).write_text(source.replace(text, replacement))
    if file.startswith("kernel/"):
        kernel = subprocess.check_output(["sim/guest/build-kernel", "plain"], cwd=copy, text=True)
        command = ["sim/guest/build-module", kernel.strip(), "."]
        subprocess.run(command, cwd=copy, check=True, stdout=subprocess.DEVNULL)
    failure = first_failure(copy, engines, options)
    (copy / file).write_text(source)
    if failure:
        print(f"PASS: {what}: caught by {failure}", flush=True)
    return bool(failure)


def find_survivors(copy: Path, options: list[str], faults: list[list[str]]) -> list[list[str]]:
    for engines in ROUNDS:
        if faults and (failure := first_failure(copy, engines, options)):
            sys.exit(f"{failure} fails with no fault planted")
        faults = [fault for fault in faults if not is_caught(copy, engines, options, fault)]
    return faults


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
    planted = missed = 0
    for part in parts:
        faults = [fault for fault in part["faults"] if re.search(arguments.match, fault[0])]
        planted += len(faults)
        for what, *_ in find_survivors(copy, part["tests"], faults):
            print(f"FAIL: {what}", flush=True)
            missed += 1
    print(f"{planted - missed} passed, {missed} failed")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
