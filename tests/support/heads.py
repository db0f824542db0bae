# SPDX-License-Identifier: MIT
"""Models that take a picture of 64 x 64 pixels, and give outputs that are chosen here.

Each detector sees class 1 in the box BOX of its input, with the score 0.9.
"""

import struct
from typing import Any

import numpy as np
from tflite_model import Model, Tensor
from tflite_writer import table

SIDE = 64
BOX = (16, 24, 48, 40)
CENTRED = np.array([32, 32, 32, 16])
CELLS = 8 * 8 + 4 * 4 + 2 * 2
CLASSES = 3


def logit(probability: float) -> float:
    return float(np.log(probability / (1 - probability)))


def start(channels_first: bool = False) -> Model:
    model = Model()
    model.input([1, 3, SIDE, SIDE] if channels_first else [1, SIDE, SIDE, 3], "uint8")
    return model


def given(model: Model, values: Any, name: str = "output") -> Tensor:
    values = np.asarray(values, np.float32)
    made = model.tensor(values.shape, "float32")
    model.graph.tensors[-1].name = name
    model.add("RESHAPE", [model.constant(values, "float32"), model.constant(values.shape)], [made])
    return made


def giving(channels_first: bool = False, **outputs: Any) -> bytes:
    model = start(channels_first)
    return model.finish(*(given(model, values, name) for name, values in outputs.items()))


def yolo_rows(count: int, objectness: bool, unit: float) -> Any:
    """Besides the box, there is a weaker twin of it, and a candidate below the threshold."""
    rows = np.zeros((count, 4 + objectness + CLASSES))
    rows[:, :4] = [8, 8, 4, 4]
    rows[5, :4], rows[6, :4] = CENTRED + 1, CENTRED
    rows[[5, 6, 7], -2] = 0.8, 0.9, 0.2
    if objectness:
        rows[[5, 6, 7], 4], rows[[5, 6, 7], -2] = rows[[5, 6, 7], -2], 1
    rows[:, :4] /= unit
    return rows[np.newaxis]


def yolov8(unit: float = 1) -> bytes:
    return giving(output=yolo_rows(CELLS, False, unit).transpose(0, 2, 1))


def yolov5() -> bytes:
    return giving(output=yolo_rows(3 * CELLS, True, 1))


YOLOV3_ANCHORS = "4,4,5,5,6,6,16,32"


def yolov3() -> bytes:
    """The coarse grid comes first, and its second anchor has the box."""
    coarse, fine = (np.full((1, side, side, 2, 5 + CLASSES), -30.0) for side in (2, 4))
    coarse[0, 1, 1, 1] = [-30, -30, np.log(2), np.log(0.5), logit(0.9), -30, 30, -30]
    return giving(coarse=coarse.reshape(1, 2, 2, -1), fine=fine.reshape(1, 4, 4, -1))


def detr(sigmoid: bool = False) -> bytes:
    logits = np.full((1, 5, CLASSES + (not sigmoid)), -30.0)
    if not sigmoid:
        logits[..., -1] = 0
    logits[0, 2, 1] = logit(0.9)
    return giving(pred_boxes=np.tile(CENTRED / SIDE, (1, 5, 1)), logits=logits)


def flexbuffer(values: dict[str, float]) -> list[int]:
    """A map of 32-bit floats."""
    names = sorted(values)
    keys = b"".join(name.encode() + b"\0" for name in names)
    data = keys + bytes(-len(keys) % 4) + struct.pack("<I", len(names))
    vector = len(data)
    for name in names:
        data += struct.pack("<I", len(data) - keys.index(name.encode() + b"\0"))
    data += struct.pack("<3I", len(data) - vector, 4, len(names))
    root = len(data)
    data += struct.pack(f"<{len(names)}f", *(values[name] for name in names))
    data += bytes([3 << 2 | 2] * len(names))
    return list(data + bytes([len(data) - root, 9 << 2 | 2, 1]))


def tflite() -> bytes:
    """Its outputs are in another order than the operator's, as TensorFlow 2 writes them."""
    model = start()
    scores = [[[0, 0, 0.9, 0], [0, 0.3, 0, 0]]]
    anchors = model.constant([[0.5, 0.5, 0.25, 0.5], [0.1, 0.1, 0.1, 0.1]], "float32")
    outputs = [model.tensor([], "float32") for _ in range(4)]
    inputs = [given(model, np.zeros((1, 2, 4))), given(model, scores), anchors]
    model.add("TFLite_Detection_PostProcess", inputs, outputs).customOptions = flexbuffer(
        {"max_detections": 4, "max_classes_per_detection": 1, "num_classes": CLASSES}
        | {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5}
        | {"y_scale": 10, "x_scale": 10, "h_scale": 5, "w_scale": 5}
    )
    return model.finish(*(outputs[k] for k in (2, 0, 3, 1)))


def segmenter(arg_max: bool = False, channels_first: bool = False, cast: str = "") -> bytes:
    """Class 2 fills BOX, on a grid of 8 x 8 cells."""
    scores = np.zeros((1, 8, 8, CLASSES))
    scores[0, 3:5, 2:6, 2] = 1
    if not arg_max:
        return giving(
            channels_first, scores=np.moveaxis(scores, 3, 1) if channels_first else scores
        )
    model = start()
    inputs, classes = [given(model, scores), model.constant(3)], model.tensor([1, 8, 8], "int64")
    model.add("ARG_MAX", inputs, [classes], table("ArgMaxOptions", outputType=4))
    if cast:
        model.add("CAST", [classes], [classes := model.tensor([1, 8, 8], cast)])
    return model.finish(classes)
