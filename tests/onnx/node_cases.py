# SPDX-License-Identifier: MIT
"""Runs ONNX's own node tests. Every case whose operators and types libnpu claims must pass.

Each case runs twice: as it is, and with all its inputs but the first made constants, as they are
in real models. The cases are those of Debian's libonnx-testdata, or with --generated those that
the installed onnx package makes.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from tool import BUILD, NPU

DEBIAN_CASES = Path("/usr/share/libonnx-testdata/data/node")
TYPES = {
    getattr(TensorProto, name)
    for name in (
        "FLOAT",
        "FLOAT16",
        "DOUBLE",
        "BOOL",
        "INT8",
        "UINT8",
        "INT16",
        "INT32",
        "UINT32",
        "INT64",
    )
}
TYPE_ATTRIBUTES = {"to", "dtype", "output_dtype"}
# ONNX 1.17, which Debian 13 has, expects wrong results here. ONNX Runtime differs from them too,
# and later releases have mended them.
WRONG_IN_1_17 = re.compile(
    "qlinearmatmul_.D_int8|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


@dataclass
class Case:
    name: str
    model: Any
    inputs: list[Any]
    outputs: list[Any]


def claimed_operators() -> set[tuple[str, str]]:
    lines = subprocess.check_output(BUILD / "tests/onnx/list-operators", text=True).splitlines()
    return {(domain, name) for domain, name in map(str.split, lines)}


def all_nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def operators_of(model: Any) -> set[tuple[str, str]]:
    return {(node.domain or "ai.onnx", node.op_type) for node in all_nodes(model.graph)}


def is_claimed(model: Any, operators: set[tuple[str, str]]) -> bool:
    """Dropout is claimed for inference alone, and its third input asks for training."""
    types = {port.type.tensor_type.elem_type for port in [*model.graph.input, *model.graph.output]}
    for node in all_nodes(model.graph):
        types |= {each.i for each in node.attribute if each.name in TYPE_ATTRIBUTES and each.i}
        if node.op_type == "Dropout" and len(node.input) == 3:
            return False
    return types <= TYPES and operators_of(model) <= operators


def as_array(value: Any) -> Any:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def stored_cases(operators: set[tuple[str, str]]) -> Iterator[Case | None]:
    def read(folder: Path, stem: str, count: int) -> list[Any]:
        paths = (folder / f"test_data_set_0/{stem}_{k}.pb" for k in range(count))
        return [as_array(onnx.load_tensor(str(path))) for path in paths]

    for folder in sorted(DEBIAN_CASES.iterdir()):
        model = onnx.load(str(folder / "model.onnx"))
        if not is_claimed(model, operators):
            yield None
            continue
        inputs = read(folder, "input", len(model.graph.input))
        yield Case(folder.name, model, inputs, read(folder, "output", len(model.graph.output)))


def generated_cases(operators: set[tuple[str, str]]) -> Iterator[Case | None]:
    from onnx.backend.test.case.node import collect_testcases

    with np.errstate(all="ignore"):
        cases = collect_testcases(None)
    for case in cases:
        if not is_claimed(case.model, operators):
            yield None
            continue
        inputs, outputs = ([as_array(each) for each in side] for side in case.data_sets[0])
        yield Case(case.name, case.model, inputs, outputs)


def check(case: Case, variable_inputs: int, folder: Path) -> None:
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    command = [str(NPU), "run", "-d", "cpu", "model.onnx", "-o", "out"]
    for k, (port, value) in enumerate(zip(case.model.graph.input, case.inputs, strict=True)):
        if k < variable_inputs:
            np.save(folder / f"{k}.npy", value)
            command += ["-i", f"{port.name}={k}.npy"]
        else:
            model.graph.initializer.append(numpy_helper.from_array(value, port.name))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr or f"status {done.returncode}"
    for k, expected in enumerate(case.outputs):
        actual = np.load(folder / f"out/output_{k}.npy")
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
            f"output {k} is {actual.dtype} {actual.shape}, not {expected.dtype} {expected.shape}"
        )
        if expected.dtype.kind == "f":
            # ONNX rounds to float16 after each node, and libnpu at the end.
            tolerance = 2e-3 if expected.dtype == np.float16 else 1e-3
            # ONNX's DFT results come from NumPy in float32, with 2e-7 where the exact value is 0.
            floor = 1e-6 if ("ai.onnx", "DFT") in operators_of(model) else 1e-7
            np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=floor)
        else:
            np.testing.assert_array_equal(actual, expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generated", action="store_true")
    parser.add_argument("--counts", type=Path, help="write the numbers of passed cases as JSON")
    parser.add_argument("words", nargs="*", help="run only the cases with one of these in the name")
    options = parser.parse_args()
    cases = list((generated_cases if options.generated else stored_cases)(claimed_operators()))
    by_operator: Counter[str] = Counter()
    passed = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            if not case or not any(word in case.name for word in options.words or [""]):
                continue
            if onnx.__version__.startswith("1.17.") and WRONG_IN_1_17.search(case.name):
                print(f"SKIP {case.name}: its expected result is wrong")
                continue
            try:
                for count in {len(case.inputs), min(len(case.inputs), 1)}:
                    check(case, count, Path(scratch))
            except AssertionError as error:
                print(
                    f"FAIL {case.name}, with {count} inputs: {' '.join(str(error).split())[:400]}"
                )
                failed += 1
                continue
            passed += 1
            by_operator.update(" ".join(operator) for operator in operators_of(case.model))
    print(f"{passed} passed, {failed} failed, {cases.count(None)} not claimed")
    if options.counts:
        counts = {"version": onnx.__version__, "cases": len(cases), "passed": passed}
        options.counts.write_text(json.dumps({**counts, "operators": by_operator}))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
