# SPDX-License-Identifier: MIT
"""Small .tflite models with metadata and signatures."""

from typing import Any

import numpy as np
from tflite_model import Model, Tensor
from tflite_writer import Writer, table

SHAPE = [1, 6, 10, 3]


def passed_on(model: Model, x: Tensor) -> Tensor:
    y = model.tensor(x.shape, *x.encoding)
    model.add("RESHAPE", [x, model.constant(x.shape)], [y])
    return y


def arithmetic(model: Model, name: str, x: Tensor, other: Any) -> Tensor:
    y = model.tensor(x.shape, "float32")
    model.add(name, [x, other if isinstance(other, Tensor) else constant(model, other)], [y])
    return y


def constant(model: Model, values: Any) -> Tensor:
    return model.constant(values, "float32")


def metadata(*ranges: tuple[list[float], list[float]]) -> bytes:
    """A (means, stds) for each input."""
    tensors = [
        table(
            "TensorMetadata",
            processUnits=[
                table("ProcessUnit", optionsType=3),
                table(
                    "ProcessUnit",
                    optionsType=1,
                    options=table("NormalizationOptions", mean=mean, std=std),
                ),
            ],
        )
        for mean, std in ranges
    ]
    file = Writer()
    subgraph = table("SubGraphMetadata", inputTensorMetadata=tensors)
    content = file.with_root(file.pack(table("ModelMetadata", subgraphMetadata=[subgraph])))
    return content[:4] + b"M001" + content[8:]


def identity(*encoding: Any, described: bytes = b"", shape: list[int] = SHAPE) -> bytes:
    """Returns its picture. described is the content of the metadata."""
    model = Model()
    y = passed_on(model, model.input(shape, *encoding))
    if described:
        model.model.buffers.append(table("Buffer", data=described))
        model.model.metadata = [
            table("Metadata", name="min_runtime_version", buffer=0),
            table("Metadata", name="TFLITE_METADATA", buffer=len(model.model.buffers) - 1),
        ]
    return model.finish(y)


def through_convolution(model: Model, x: Tensor, gain: float = 1) -> Tensor:
    y = model.tensor(x.shape, "float32")
    weights = constant(model, gain * np.eye(3).reshape(3, 1, 1, 3))
    options = table("Conv2DOptions", padding=1, strideW=1, strideH=1)
    model.add("CONV_2D", [x, weights, constant(model, [0, 0, 0])], [y], options)
    return y


def signature(key: str, inputs: dict[str, Tensor], output: Tensor, subgraph: int = 0) -> Any:
    """inputs has a tensor for each name, in the signature's order."""
    return table(
        "SignatureDef",
        signatureKey=key,
        subgraphIndex=subgraph,
        inputs=[table("TensorMap", name=name, tensorIndex=x.index) for name, x in inputs.items()],
        outputs=[table("TensorMap", name=key + "_result", tensorIndex=output.index)],
    )


def signatures(*keys: str) -> bytes:
    """The first adds 100, the second doubles in an IF's branch, and a third cannot run."""
    model = Model()
    x = model.input([1, 4], "float32")
    y = arithmetic(model, "ADD", x, [100])
    model.graph.outputs = [y.index]
    listed = [signature(keys[0], {"x": x}, y)]

    model.next_subgraph()
    model.graph.outputs = [arithmetic(model, "MUL", model.input([1, 4], "float32"), [2]).index]

    model.next_subgraph()
    x, y = model.input([1, 4], "float32"), model.tensor([1, 4], "float32")
    branches = table("IfOptions", thenSubgraphIndex=1, elseSubgraphIndex=0)
    model.add("IF", [model.constant([True], "bool"), x], [y], branches)
    model.graph.outputs = [y.index]
    listed.append(signature(keys[1], {"z": x}, y, 2))

    model.next_subgraph()
    x, y = model.input([1, 4], "float32"), model.tensor([1, 4], "float32")
    model.add("FlexSave", [x], [y])
    model.graph.outputs = [y.index]
    model.model.signatureDefs = listed + [signature(key, {"x": x}, y, 3) for key in keys[2:]]
    return model.serialise()


def difference(file_order: str, shapes: Any = (), types: Any = ()) -> bytes:
    """Returns a - b as float32, with any input c unused. The signature lists them by name."""
    model, inputs = Model(), {}
    for name in file_order:
        shape, dtype = dict(shapes).get(name, [1, 4]), dict(types).get(name, "float32")
        inputs[name] = model.input(shape, dtype)
        model.graph.tensors[-1].name = f"serving_default_{name}:0"
    b = model.tensor(inputs["b"].shape, "float32")
    model.add("CAST", [inputs["b"]], [b])
    y = arithmetic(model, "SUB", inputs["a"], b)
    model.model.signatureDefs = [signature("serving_default", dict(sorted(inputs.items())), y)]
    return model.finish(y)


def picture_difference() -> bytes:
    """A convolution of a, less b. The file lists b first."""
    model = Model()
    b, a = model.input(SHAPE, "float32"), model.input(SHAPE, "float32")
    y = arithmetic(model, "SUB", through_convolution(model, a), b)
    model.model.signatureDefs = [signature("compare", {"a": a, "b": b}, y)]
    return model.finish(y)
