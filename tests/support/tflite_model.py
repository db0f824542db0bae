# SPDX-License-Identifier: MIT
"""Builds a .tflite model an operator at a time. It needs NumPy, and no part of TensorFlow.

    model = Model()
    x = model.input([1, 4], "float32")
    y = model.tensor([1, 4], "float32")
    model.add("LEAKY_RELU", [x], [y], table("LeakyReluOptions", alpha=0.1))
    path.write_bytes(model.finish(y))

Tables and their fields have the schema's names, and may be changed until the model is written.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tflite_schema import OPERATORS, OPTIONS, OPTIONS_2, TYPES
from tflite_writer import Writer, table


@dataclass
class Tensor:
    index: int
    dtype: str
    shape: list[int]
    scale: float = 0
    zero: int = 0

    @property
    def encoding(self) -> tuple[str, float, int]:
        return self.dtype, self.scale, self.zero


class Model:
    def __init__(self) -> None:
        self.model = table(
            "Model", version=3, operatorCodes=[], subgraphs=[], buffers=[table("Buffer")]
        )
        self.next_subgraph()

    def next_subgraph(self) -> None:
        """Tensors and operators go into a new subgraph from now on."""
        self.graph = table("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(
        self, shape: Sequence[int], dtype: str, scale: Any = 0, zero: int = 0, axis: int = 0
    ) -> Tensor:
        """A list of scales has one for each index of the axis."""
        made = table("Tensor", shape=list(shape), type=TYPES.index(dtype))
        scales = np.atleast_1d(scale)
        if scales[0]:
            made.quantization = table(
                "QuantizationParameters",
                scale=list(scales),
                zeroPoint=[zero] * len(scales),
                quantizedDimension=axis,
            )
        self.graph.tensors.append(made)
        return Tensor(len(self.graph.tensors) - 1, dtype, list(shape), float(scales[0]), zero)

    def constant(self, data: Any, dtype: str = "int32", *quantisation: Any) -> Tensor:
        data = np.asarray(data, dtype)
        made = self.tensor(data.shape, dtype, *quantisation)
        self.graph.tensors[-1].buffer = len(self.model.buffers)
        self.model.buffers.append(table("Buffer", data=data.tobytes()))
        return made

    def input(self, shape: Sequence[int], dtype: str, *quantisation: Any) -> Tensor:
        made = self.tensor(shape, dtype, *quantisation)
        self.graph.inputs.append(made.index)
        return made

    def variable(self, shape: Sequence[int], *encoding: Any) -> Tensor:
        made = self.tensor(shape, *encoding)
        self.graph.tensors[-1].isVariable = True
        return made

    def add(self, name: str, inputs: list[Any], outputs: list[Tensor], options: Any = None) -> Any:
        """None omits an input. A name that is not a builtin operator's makes a custom one."""
        number = OPERATORS.index(name if name in OPERATORS else "CUSTOM")
        code = table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
        if name not in OPERATORS:
            code.customCode = name
        code.version = 2 if name == "BROADCAST_TO" else 1
        operator = table(
            "Operator",
            opcodeIndex=len(self.model.operatorCodes),
            inputs=[-1 if tensor is None else tensor.index for tensor in inputs],
            outputs=[tensor.index for tensor in outputs],
        )
        if options and options.kind in OPTIONS_2:
            operator.builtinOptions2 = options
            operator.builtinOptions2Type = OPTIONS_2.index(options.kind)
        elif options:
            operator.builtinOptions = options
            operator.builtinOptionsType = OPTIONS.index(options.kind)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator

    def serialise(self) -> bytes:
        file = Writer()
        return file.with_root(file.pack(self.model))

    def finish(self, *outputs: Tensor) -> bytes:
        self.graph.outputs = [tensor.index for tensor in outputs]
        return self.serialise()
