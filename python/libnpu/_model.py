# SPDX-License-Identifier: MIT
import collections
import concurrent.futures
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from ctypes import byref, c_void_p
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _structs as c
from ._device import Device
from ._graph import Fitted, Graph, PictureOptions, Port, Source, open_graph, recognise
from ._heads import Head, Labels
from ._library import (
    Array,
    FilePath,
    Memory,
    call,
    create,
    dtype_of,
    encode,
    lib,
    pool_of,
    shape_of,
)
from ._picture import Box, Picture
from ._request import Request
from ._results import Accuracy, Explanation, Outputs, Profile, Stats, stats_of

if TYPE_CHECKING:
    from typing import Unpack

# One run is on the engine, the next is being prepared, and the last is finishing on the CPU.
IN_FLIGHT = 3


def load(
    source: Source,
    device: Device | FilePath | None = None,
    *,
    signature: str | None = None,
    **options: "Unpack[PictureOptions]",
) -> "Model":
    """Loads a .tflite file, an .onnx file or a stored program, and compiles it for a device.

    The source is the file's path or its content. The device is a :class:`Device` or the name of
    one. The signature chooses among a .tflite file's functions, and the other keywords are
    :class:`PictureOptions`.
    """
    return Model(open_graph(source, signature, options), device)


def spread(sample: Any, graph: Graph) -> Sequence[Any]:
    """An item of an iterable is one value, or a tuple or a dictionary of several."""
    several = isinstance(sample, tuple) or (isinstance(sample, list) and len(graph.inputs) > 1)
    return graph.arrange(sample if several else (sample,), {})


def snapshot(value: Any) -> Any:
    value = recognise(value)
    if isinstance(value, Picture):
        return Picture(value.pixels.copy())
    return value.copy() if isinstance(value, np.ndarray) and not pool_of(value) else value


class Model:
    """A model that is compiled for a device. :func:`load` and :func:`quantize` make one.

    Threads may share it. Its memory is released once nothing refers to it.
    """

    device: Device
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    accuracy: tuple[Accuracy, ...] = ()
    """For a model that :func:`quantize` returned, how well each output follows the float model."""

    def __init__(self, graph: Graph, device: Device | FilePath | None) -> None:
        self.device = device if isinstance(device, Device) else Device(device)
        self.inputs, self.outputs = graph.inputs, graph.outputs
        self._graph = graph
        # The shapes that a converter writes for flexible dimensions may never be run.
        self._is_deferred = any(info.flexible for info in graph.input_infos)
        self._program = self._compile(self._is_deferred)
        # Variables live in one request. Without them, each run under way has its own.
        self._first = Request(graph, self._program)
        self._requests, self._idle = [self._first], [self._first]
        self._stats = c.npu_stats()
        self._threads = ThreadPoolExecutor(1 if graph.has_variables else IN_FLIGHT, "libnpu")
        self._queued: set[Future[Outputs]] = set()

    def __repr__(self) -> str:
        ports = [
            ", ".join(f"{port.name!r}: {port.dtype}{list(port.shape)}" for port in side)
            for side in (self.inputs, self.outputs)
        ]
        return f"<libnpu.Model on {self.device.name}: {ports[0]} -> {ports[1]}>"

    def _compile(self, deferred: bool) -> c_void_p:
        config = byref(c.npu_program_config(deferred=deferred))
        arguments = self._graph.handle, self.device._handle, config
        return create(lib.npu_program_compile_with, lib.npu_program_destroy, *arguments)

    def _declared_program(self) -> c_void_p:
        return self._compile(False) if self._is_deferred else self._program

    def _fit(self, values: Sequence[Any]) -> list[Fitted]:
        return list(map(self._graph.fit, range(len(values)), values))

    def _await_turn(self) -> None:
        """A model's variables pass through its runs in the order that they were asked for."""
        if self._graph.has_variables:
            concurrent.futures.wait(self._queued.copy())

    def _run(self, values: Sequence[Any], out: Sequence[Array] | None) -> Outputs:
        try:
            request = self._first if self._graph.has_variables else self._idle.pop()
        except IndexError:
            self._requests.append(request := Request(self._graph, self._program))
        try:
            with request.lock:
                outputs = request.repeat(values, out)
                if outputs is None:
                    outputs = request.run(self._fit(values), out)
        finally:
            if not self._graph.has_variables:
                self._idle.append(request)
        self._stats = outputs._stats
        return outputs

    def run(self, /, *inputs: Any, out: Sequence[Array] | None = None, **named: Any) -> Outputs:
        """Runs the model, and returns a new array for each output.

        Give the inputs by position, by keyword or as one dictionary. Each is an array, the path or
        the content of a picture or a .npy file, or a :class:`Picture`. With ``out``, the run writes
        to those arrays instead. Other threads go on meanwhile, and Ctrl-C interrupts the run.
        """
        if self._queued:
            self._await_turn()
        return self._run(self._graph.arrange(inputs, named), out)

    def submit(
        self, /, *inputs: Any, out: Sequence[Array] | None = None, **named: Any
    ) -> Future[Outputs]:
        """Starts a run in the background, as :meth:`run` would make it, and returns its future.

        Arrays are copied first, so you may change them at once, unless they are in a device's
        memory. A model with variables takes its runs one at a time, in order.
        """
        return self._start(self._graph.arrange(inputs, named), out)

    def _start(self, values: Sequence[Any], out: Sequence[Array] | None) -> Future[Outputs]:
        future = self._threads.submit(self._run, [snapshot(value) for value in values], out)
        self._queued.add(future)
        future.add_done_callback(self._queued.discard)
        return future

    def map(self, samples: Iterable[Any], in_flight: int = IN_FLIGHT) -> Iterator[Outputs]:
        """Yields the outputs for each sample in order, while the next few are already under way.

        A sample is one input, or a tuple or a dictionary of several. Ctrl-C interrupts all of the
        model's runs that are under way.
        """
        futures: collections.deque[Future[Outputs]] = collections.deque()
        try:
            for sample in samples:
                futures.append(self._start(spread(sample, self._graph), None))
                if len(futures) >= in_flight:
                    yield futures[0].result()
                    futures.popleft()
            while futures:
                yield futures[0].result()
                futures.popleft()
        except KeyboardInterrupt:
            self._interrupt([future for future in futures if not future.cancel()])
            raise
        finally:
            for future in futures:
                future.cancel()

    def _interrupt(self, running: list[Future[Outputs]]) -> None:
        """It tries for a second, since a run that is still fitting its inputs takes no notice.

        A job that is on the engine ends in the background.
        """
        for _ in range(20):
            if not concurrent.futures.wait(running, 0.05).not_done:
                break
            for request in self._requests:
                lib.npu_request_cancel(request.handle)

    @property
    def stats(self) -> Stats:
        """The figures of the run that ended last. They are all 0 before the first."""
        return stats_of(self._stats)

    @property
    def variables(self) -> list[Array]:
        """A copy of each of the model's variables, which carry over from run to run.

        The list is empty before the first run.
        """
        self._await_turn()
        values: list[Array] = []
        array, request = c.npu_array(), self._first
        with request.lock:
            request.settle()
            while not lib.npu_request_get_variable(request.handle, len(values), byref(array), None):
                values.append(
                    np.array(Memory(array.data, shape_of(array.info), dtype_of(array.info)))
                )
        return values

    def reset(self) -> None:
        """Gives the model's variables their first values again."""
        self._await_turn()
        with self._first.lock:
            self._first.settle()
            call(lib.npu_request_reset_state, self._first.handle)

    def save(self, path: FilePath) -> None:
        """Stores the program with its picture options, for :func:`load`, the tool and C to open.

        A failure leaves the old file, or none.
        """
        call(lib.npu_program_check_path, encode(path))
        call(lib.npu_program_save, self._declared_program(), encode(path))

    def _inspect(self, function: Any, release: Any, inputs: Any, named: Any) -> c_void_p:
        fitted = self._fit(self._graph.arrange(inputs, named))
        self._await_turn()
        request = self._first
        with request.lock:
            request.bind_inputs(fitted)
            request.prepare()
            return request.interruptibly(partial(create, function, release, request.handle), fitted)

    def explain(self, /, *inputs: Any, **named: Any) -> Explanation:
        """Says where each operation runs, and why. Inputs are needed only if shapes are open."""
        release = lib.npu_explanation_destroy
        if inputs or named:
            return Explanation(self._inspect(lib.npu_request_explain, release, inputs, named))
        return Explanation(create(lib.npu_program_explain, release, self._declared_program()))

    def profile(self, /, *inputs: Any, **named: Any) -> Profile:
        """Runs the model as :meth:`run` does, and measures where the cycles go."""
        handle = self._inspect(lib.npu_request_profile, lib.npu_profile_destroy, inputs, named)
        return Profile(handle, self._graph.name)

    def boxes(
        self,
        outputs: Outputs,
        head: str | None = None,
        *,
        labels: Labels | None = None,
        threshold: float | None = None,
        overlap: float | None = None,
        anchors: ArrayLike = (),
    ) -> list[Box]:
        """Returns a detector's boxes, best first, on the picture that it ran on.

        The labels are a list with a name for each class, or a dictionary. The other arguments are
        the tool's options of the same names.
        """
        return Head(self._graph, outputs, head, anchors).boxes(labels, threshold, overlap)

    def mask(self, outputs: Outputs) -> Array:
        """Returns the class of each pixel of the picture that a segmenter ran on.

        The array is int32, with the picture's height and width. It holds -1 where a crop hid the
        picture from the model.
        """
        return Head(self._graph, outputs, "mask").mask()
