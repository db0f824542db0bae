# SPDX-License-Identifier: MIT
"""Builds small ONNX models, a node at a time."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MICROSOFT = "com.microsoft"


def element_type(dtype: Any) -> int:
    return int(numpy_helper.from_array(np.zeros(1, dtype)).data_type)


class Builder:
    """Values are known by their names. An array in the place of one becomes an initializer."""

    def __init__(self, opset: int = 17, prefix: str = "t", producer: str = "") -> None:
        self.opset, self.prefix, self.producer = opset, prefix, producer
        self.nodes: list[Any] = []
        self.ports: list[Any] = []
        self.initializers: list[Any] = []
        self.feeds: dict[str, Any] = {}
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"{self.prefix}{self.count}"

    def input(self, value: Any, name: str = "", shape: Any = None) -> str:
        name, value = name or self.name(), np.asarray(value)
        declared = value.shape if shape is None else shape
        self.ports.append(helper.make_tensor_value_info(name, element_type(value.dtype), declared))
        self.feeds[name] = value
        return name

    def value(self, given: Any) -> str:
        if given is None or isinstance(given, str):
            return given or ""
        self.initializers.append(numpy_helper.from_array(np.asarray(given), self.name()))
        return str(self.initializers[-1].name)

    def several(self, kind: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        outputs = [self.name() for _ in range(count)]
        names = [self.value(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, f"/{outputs[0]}", **attributes))
        return outputs

    def __call__(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.several(kind, 1, *inputs, **attributes)[0]

    def graph(self, *outputs: str, dtype: Any = None) -> Any:
        """With no dtype, the outputs' types are left unsaid."""
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        if dtype:
            ports = [helper.make_tensor_value_info(x, element_type(dtype), None) for x in outputs]
        return helper.make_graph(self.nodes, "graph", self.ports, ports, self.initializers)

    def model(self, *outputs: str, dtype: Any = None) -> Any:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        graph = self.graph(*outputs, dtype=dtype)
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=8, producer_name=self.producer
        )

    def save(self, folder: Path, *outputs: str, dtype: Any = None) -> list[Any]:
        """Writes the model and its inputs, and returns the arguments that run them."""
        (folder / "model.onnx").write_bytes(self.model(*outputs, dtype=dtype).SerializeToString())
        np.savez(folder / "inputs.npz", **self.feeds)
        return [folder / "model.onnx", "-i", folder / "inputs.npz"]


def move_out(tensor: Any, location: str, **more: Any) -> bytes:
    """Makes a tensor's data external, and returns it."""
    data = bytes(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **more}.items():
        tensor.external_data.add(key=key, value=str(value))
    return data
