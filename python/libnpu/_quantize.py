# SPDX-License-Identifier: MIT
import errno
import os
import threading
from collections.abc import Iterable, Mapping
from ctypes import CFUNCTYPE, byref, c_char_p, c_double, c_float, c_int, c_void_p
from typing import TYPE_CHECKING, Any

from . import _structs as c
from ._device import Device
from ._graph import Graph, PictureOptions, Source, open_graph
from ._library import Errand, Error, FilePath, call, create, describe, encode, lib, text
from ._model import Model, spread
from ._results import Accuracy

if TYPE_CHECKING:
    from typing import Unpack

PRECISIONS = {
    "int8": c.NPU_PRECISION_INT8,
    "int16": c.NPU_PRECISION_INT16,
    "float": c.NPU_PRECISION_FLOAT,
}
ADVICE = {
    errno.EDOM: "Give typical samples, all prepared alike, or use accept_strays=True",
    errno.ERANGE: "With accept_loss=True you get the model anyway",
}


def add_sample(quantizer: c_void_p, graph: Graph, sample: Any, name: str) -> set[int]:
    """Returns the inputs that were given a picture."""
    fitted = [graph.fit(k, value) for k, value in enumerate(spread(sample, graph))]
    arrays = [describe(array.reshape(shape)) for array, shape, _, _ in fitted]
    pictures = {k for k, each in enumerate(fitted) if each[3]}
    for k in set(range(len(arrays))) - pictures:
        call(lib.npu_model_check_pixel_span, graph.handle, k, byref(arrays[k]))
    inputs = (c.npu_array * len(arrays))(*arrays)
    call(lib.npu_quantizer_calibrate_named, quantizer, encode(name), inputs, len(arrays))
    return pictures


def calibrate(quantizer: c_void_p, graph: Graph, samples: Iterable[Any]) -> None:
    if isinstance(samples, str | bytes | os.PathLike) or hasattr(samples, "keys"):
        raise TypeError("samples takes an iterable of inputs, such as Path('photos').glob('*.jpg')")
    pictures: set[int] = set()
    number = -1
    for number, sample in enumerate(samples):
        name = os.fspath(sample) if isinstance(sample, str | os.PathLike) else f"sample {number}"
        try:
            pictures |= add_sample(quantizer, graph, sample, name)
        except Error as error:
            if name not in str(error):
                error.args = (f"{name}: {error}",)
            raise
    # A picture may be brighter or darker than any sample, and must not be clipped.
    for k in range(len(graph.inputs) if number >= 0 else 0):
        low, high = c_float(), c_float()
        source = lib.npu_model_get_pixel_span(graph.handle, k, byref(low), byref(high), None)
        if source == c.NPU_PIXELS_RECORDED or k in pictures:
            call(lib.npu_quantizer_widen_input, quantizer, k, low, high)


def finish(quantizer: c_void_p, flags: int) -> c_void_p:
    interrupted = threading.Event()
    progress = CFUNCTYPE(c_int, c_void_p, c_char_p, c_double)(lambda *_: interrupted.is_set())

    def work() -> c_void_p:
        lib.npu_quantizer_set_progress(quantizer, progress, None)
        return create(lib.npu_quantizer_finish, lib.npu_model_destroy, quantizer, flags)

    try:
        return Errand(work, interrupted.set).result()
    except Error as error:
        if error.errno in ADVICE:
            error.args = (f"{error}. {ADVICE[error.errno]}",)
        raise


def accuracy_of(quantizer: c_void_p, output: int) -> Accuracy:
    info = c.npu_quantized_output()
    call(lib.npu_quantizer_get_output, quantizer, output, byref(info))
    return Accuracy(
        text(info.name),
        info.samples,
        info.cosine,
        info.error,
        info.worst_error,
        text(info.why_ruined) or None,
    )


def quantize(
    model: Model | Source,
    samples: Iterable[Any],
    device: Device | FilePath | None = None,
    *,
    goal: float | None = None,
    precision: Mapping[str, str] | None = None,
    plain: bool = False,
    int8_inputs: bool = False,
    int8_outputs: bool = False,
    accept_loss: bool = False,
    accept_strays: bool = False,
    signature: str | None = None,
    **options: "Unpack[PictureOptions]",
) -> Model:
    """Converts a float model to integers, which the engine runs, and returns the new model.

    The model is a :class:`Model`, or what :func:`load` takes. The samples are typical inputs, and
    about 200 are enough. Each is what :meth:`Model.run` takes for one input, or a tuple or a
    dictionary of several. They are read once, so a generator will do.

    The goal is the cosine that each output must keep with the float model's. The precision maps
    layers' names or patterns to ``"int8"``, ``"int16"`` or ``"float"``. The other keywords are the
    options of ``npu quantize``. If the outputs are ruined, an :class:`Error` says where.
    """
    if not isinstance(model, Model):
        graph = open_graph(model, signature, options)
    elif signature or options:
        raise TypeError("a Model has its signature and picture options from load()")
    else:
        graph, device = model._graph, device or model.device
    device = device if isinstance(device, Device) else Device(device)
    flags = (
        c.NPU_QUANTIZE_INT8_INPUTS * bool(int8_inputs)
        | c.NPU_QUANTIZE_INT8_OUTPUTS * bool(int8_outputs)
        | c.NPU_QUANTIZE_PLAIN * bool(plain)
        | c.NPU_QUANTIZE_ACCEPT_LOSS * bool(accept_loss)
        | c.NPU_QUANTIZE_ACCEPT_STRAYS * bool(accept_strays)
    )
    quantizer = create(lib.npu_quantizer_create, lib.npu_quantizer_destroy, graph.handle)
    call(lib.npu_quantizer_set_device, quantizer, device._handle)
    if goal is not None:
        call(lib.npu_quantizer_set_goal, quantizer, c_double(goal))
    for name, kind in (precision or {}).items():
        if kind not in PRECISIONS:
            raise ValueError(f"a layer is 'int8', 'int16' or 'float', not {kind!r}")
        call(lib.npu_quantizer_force_layer, quantizer, encode(name), PRECISIONS[kind])
    calibrate(quantizer, graph, samples)
    result = Model(Graph(finish(quantizer, flags), graph.name), device)
    result.accuracy = tuple(accuracy_of(quantizer, k) for k in range(len(graph.outputs)))
    return result
