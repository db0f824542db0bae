# SPDX-License-Identifier: MIT
"""Small float models with seeded weights, and a way to quantise them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from tflite_model import Model, Tensor
from tflite_writer import table
from tool import NPU, ROOT, ToolTest

SHARED = ROOT.parent / "shared"


class Net(Model):
    def __init__(self) -> None:
        super().__init__()
        self.random = np.random.RandomState(1)

    def named(self, tensor: Tensor, name: str) -> Tensor:
        self.graph.tensors[tensor.index].name = name
        return tensor

    def source(self, *shape: int, name: str = "x") -> Tensor:
        return self.named(self.input(shape, "float32"), name)

    def apply(
        self,
        operator: str,
        *inputs: Tensor,
        shape: list[int] | None = None,
        dtype: str = "float32",
        options: Any = None,
        name: str = "",
    ) -> Tensor:
        output = self.named(self.tensor(shape or inputs[0].shape, dtype), name)
        self.add(operator, list(inputs), [output], options)
        return output

    def floats(self, values: Any) -> Tensor:
        return self.constant(values, "float32")

    def dense(self, x: Tensor, units: int, bias: Any = 0, gain: Any = 1, name: str = "") -> Tensor:
        """The gain is by output, if it is a column, or by input."""
        size = int(np.prod(x.shape))
        weights = self.floats(self.random.normal(0, size**-0.5, (units, size)) * gain)
        biases = self.floats(np.zeros(units) + bias)
        return self.apply("FULLY_CONNECTED", x, weights, biases, shape=[1, units], name=name)

    def binary(self, operator: str, a: Tensor, b: Any, name: str = "") -> Tensor:
        b = b if isinstance(b, Tensor) else self.floats(b)
        shape = list(np.broadcast_shapes(tuple(a.shape), tuple(b.shape)))
        return self.apply(operator, a, b, shape=shape, name=name)

    def mean(self, x: Tensor, *axes: int) -> Tensor:
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        options = table("ReducerOptions", keepDims=True)
        return self.apply("MEAN", x, self.constant(list(axes)), shape=shape, options=options)

    def project(self, x: Tensor, weights: Any, bias: Any = 0, name: str = "") -> Tensor:
        """A dense layer on the last axis, which for an image is a 1x1 convolution."""
        shape, biases = [*x.shape[:-1], len(weights)], self.floats(np.zeros(len(weights)) + bias)
        if len(shape) == 4:
            operator, weights = "CONV_2D", weights[:, None, None]
            options = table("Conv2DOptions", strideH=1, strideW=1)
        else:
            operator, options = "FULLY_CONNECTED", table("FullyConnectedOptions", keepNumDims=True)
        inputs = x, self.floats(weights), biases
        return self.apply(operator, *inputs, shape=shape, options=options, name=name)

    def weights(self, outputs: int, inputs: int) -> Any:
        return self.random.normal(0, inputs**-0.5, (outputs, inputs))

    def softmax(self, x: Tensor) -> Tensor:
        return self.apply("SOFTMAX", x, options=table("SoftmaxOptions", beta=1.0))

    def top_class(self, x: Tensor) -> Tensor:
        return self.apply("ARG_MAX", x, self.constant(1), shape=[1], dtype="int32")

    def spoil(self, x: Tensor) -> Tensor:
        """Gives x back in float. In 8 bits, all but its first feature drown beside that one."""
        size = x.shape[1]
        gains = np.array([3000.0] + [1] * (size - 1))
        wide = self.apply("MUL", x, self.floats(gains), name="widened")
        weights, biases = self.floats(np.diag(1 / gains)), self.floats(np.zeros(size))
        return self.apply("FULLY_CONNECTED", wide, weights, biases, name="narrowed")


class QuantizeCase(ToolTest):
    def setUp(self) -> None:
        super().setUp()
        self.random = np.random.RandomState(2)
        self.result = self.folder / "result.npu"

    def store(self, net: Net, *outputs: Tensor) -> Path:
        return self.write("model.tflite", net.finish(*outputs))

    def normal(self, *shape: int) -> Any:
        return self.random.normal(size=shape).astype(np.float32)

    def quantize(self, model: Any, samples: Any, *options: Any, status: int = 0) -> Any:
        """An array of samples is saved as one stack."""
        if isinstance(samples, np.ndarray):
            samples = self.save(samples, "stack.npy")
        self.result.unlink(missing_ok=True)
        arguments = model, "--calibrate", samples, "-o", self.result, *options
        done = self.call(NPU, "quantize", *arguments, status=status)
        self.assertEqual(self.result.exists(), status == 0)
        return done

    def verdict(self, model: Any, samples: Any, *options: Any, status: int = 0) -> Any:
        report = json.loads(self.quantize(model, samples, "--json", *options, status=status).stdout)
        self.assertEqual(report["written"], status == 0)
        return report

    def figures(self, model: Any, samples: Any) -> Any:
        """Of the result's first output against the float model's, on other samples."""
        if isinstance(samples, np.ndarray):
            samples = self.save(samples, "others.npy")
        done = self.call(NPU, "eval", self.result, samples, "--against", model, "--json")
        return json.loads(done.stdout)["outputs"][0]

    def refusal(self, model: Any, samples: Any, *options: Any) -> Any:
        return self.quantize(model, samples, *options, status=1).stderr
