# SPDX-License-Identifier: MIT
"""Every operator and type: the reference models, with the results of TensorFlow 2.19."""

import re

import numpy as np
from harness import IS_OLD_RUNTIME, DelegateTest, captured_stderr, delegated, invoke, reference
from tool import ROOT

REFERENCE = ROOT / "tests/reference"
# In these, all that the engine would run is a copy.
COPIES = re.compile(
    r"(expand_dims|reshape|squeeze)-|reverse_v2-int16-0|transpose-int8-0|upsampling-uint8-0"
)


def stored_arrays(path, interpreter):
    """The bytes of the inputs, and then of the outputs, end the file."""
    inputs = interpreter.get_input_details()
    ports = inputs + interpreter.get_output_details()
    sizes = [np.prod(port["shape"], dtype=int) * port["dtype"]().nbytes for port in ports]
    data = np.split(np.fromfile(path, np.uint8)[-sum(sizes) :], np.cumsum(sizes))
    arrays = [data[k].view(port["dtype"]).reshape(port["shape"]) for k, port in enumerate(ports)]
    return arrays[: len(inputs)], arrays[len(inputs) :]


def models_on_the_engine():
    lines = (REFERENCE / "on-engine.txt").read_text().splitlines()
    return {line.split()[0] for line in lines if not line.startswith("#")}


def second_call(interpreter, inputs):
    """The stored results are those of the second call, so that state counts."""
    invoke(interpreter, inputs)
    return invoke(interpreter, inputs)


class OperatorTest(DelegateTest):
    def test_reference_models(self):
        """Whatever the engine runs for a file, it runs for the delegate, with the same result."""
        on_engine, checked = models_on_the_engine(), 0
        for path in sorted((REFERENCE / "models").glob("*.tflite")):
            with self.subTest(model=path.stem):
                checked += self.check_stored_case(path, path.stem in on_engine)
        self.assertGreater(checked, len(on_engine) / (3 if IS_OLD_RUNTIME else 1.25))

    def check_stored_case(self, path, on_engine):
        model = path.read_bytes()
        try:
            alone = reference(model)
            alone.allocate_tensors()
            inputs, expected = stored_arrays(path, alone)
            old_results = IS_OLD_RUNTIME and second_call(alone, inputs)
        except (RuntimeError, ValueError):
            if IS_OLD_RUNTIME:
                return False
            raise
        with captured_stderr() as lines:
            interpreter = delegated(model, "BUILTIN_REF", explain=True)
        printed = "\n".join(lines)
        if not re.search("took [1-9]", printed):
            if on_engine and not COPIES.match(path.stem):
                self.assertTrue(IS_OLD_RUNTIME, printed)
                self.assertRegex(printed, "needs a graph of two nodes|needs version")
            return False
        outputs = second_call(interpreter, inputs)
        # An old runtime's own kernels may differ, in the nodes that are left to them.
        if IS_OLD_RUNTIME and not all(map(np.array_equal, outputs, expected)):
            expected = old_results
        self.assert_same(outputs, expected)
        return True
