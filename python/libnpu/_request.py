# SPDX-License-Identifier: MIT
"""The working memory for runs of a program."""

import threading
from collections.abc import Callable, Sequence
from ctypes import byref, c_char, c_size_t, c_uint32, c_void_p
from functools import partial
from typing import Any, TypeAlias

from numpy import empty, ndarray

from . import _structs as c
from ._graph import Fitted, Graph
from ._library import Array, Errand, address_of, create, failure, lib, pool_of, shape_of, text
from ._results import Outputs

# Ctrl-C can wait for a run that is this short, which spares the run a thread of its own.
SHORT_RUN_NS = 250_000_000

INPUT = lib.npu_request_set_input, lib.npu_request_set_input_in_pool
OUTPUT = lib.npu_request_set_output, lib.npu_request_set_output_in_pool
set_output = OUTPUT[0]
pointer_to: Callable[[Any], Any] = (c_char * 0).from_buffer

# An array's index, shape, type and size.
Form: TypeAlias = tuple[int, tuple[int, ...], Any, c_size_t]


def forms_of(arrays: Sequence[Array]) -> list[Form]:
    return [(k, array.shape, array.dtype, c_size_t(array.nbytes)) for k, array in enumerate(arrays)]


class Request:
    """Hold the lock in each use. The library keeps the addresses of arrays that may be gone, so
    each use binds all inputs and outputs anew."""

    def __init__(self, graph: Graph, program: c_void_p) -> None:
        self.graph = graph
        self.handle = create(lib.npu_request_create, lib.npu_request_destroy, program)
        self.lock = threading.Lock()
        self.diag = c.npu_diag()
        self.reason = byref(self.diag)
        self.input_shapes: list[Any] = [None] * len(graph.inputs)
        self.output_shapes: list[tuple[int, ...]] | None = None
        self.is_short = False
        self.errand: Errand | None = None
        self.frames: list[tuple[c.npu_frame, bool]] = []
        # Those of the last run's inputs and outputs, if it can be repeated.
        self.forms: tuple[list[Form], list[Form]] | None = None

    def check(self, result: int) -> None:
        if result < 0:
            raise failure(result, text(self.diag.message))

    def settle(self) -> None:
        if self.errand:
            self.errand.abandon()
            self.errand = None

    def interruptibly(self, work: Callable[[], Any], *memory: Any) -> Any:
        """The errand keeps the memory alive, since its work may outlast an interrupted caller."""
        if threading.current_thread() is not threading.main_thread():
            return work()
        cancel = partial(lib.npu_request_cancel, self.handle)
        self.errand = Errand(lambda: (work(), memory)[0], cancel)
        result = self.errand.result()
        self.errand = None
        return result

    def bind(self, setters: Any, index: int, array: Array) -> None:
        address, size = address_of(array), c_size_t(array.nbytes)
        if array.base is not None and (memory := pool_of(array)):
            offset = c_size_t(address - memory.address)
            result = setters[1](self.handle, index, memory.pool, offset, size, self.reason)
        else:
            result = setters[0](self.handle, index, c_void_p(address), size, self.reason)
        if result:
            self.check(result)

    def bind_inputs(self, inputs: list[Fitted]) -> None:
        self.settle()
        self.forms = None
        for k, (array, shape, _, _) in enumerate(inputs):
            if shape != self.input_shapes[k]:
                self.output_shapes = self.input_shapes[k] = None
                dims = (c_uint32 * len(shape))(*shape)
                self.check(
                    lib.npu_request_set_input_shape(self.handle, k, dims, len(shape), self.reason)
                )
                self.input_shapes[k] = shape
            self.bind(INPUT, k, array)

    def prepare(self) -> list[tuple[int, ...]]:
        """Unbinds the outputs, and returns their shapes for the inputs that are bound."""
        indexes, output, shapes = range(len(self.graph.outputs)), c.npu_array(), []
        for k in indexes:
            lib.npu_request_set_output(self.handle, k, None, c_size_t(0), None)
        self.check(lib.npu_request_prepare(self.handle, self.reason))
        for k in indexes:
            lib.npu_request_get_output(self.handle, k, byref(output), None)
            shapes.append(shape_of(output.info))
        if shapes != self.output_shapes:
            self.output_shapes, self.is_short = shapes, False
        return shapes

    def check_outputs(self, out: Sequence[Array], shapes: list[tuple[int, ...]]) -> None:
        if isinstance(out, ndarray) or len(out) != len(shapes):
            raise ValueError(f"out takes a list with an array for each of {len(shapes)} outputs")
        for array, port, shape in zip(out, self.graph.outputs, shapes, strict=True):
            if not (
                isinstance(array, ndarray)
                and array.dtype == port.dtype
                and array.shape == shape
                and array.flags.carray
            ):
                raise ValueError(
                    f"output {port.name!r} needs a writable, contiguous {port.dtype} array "
                    f"of the shape {shape}"
                )

    def run(self, inputs: list[Fitted], out: Sequence[Array] | None) -> Outputs:
        graph = self.graph
        self.bind_inputs(inputs)
        shapes = self.output_shapes
        if shapes is None or graph.inputs_decide_shapes:
            shapes = self.prepare()
        if out is not None:
            self.check_outputs(out, shapes)
        outputs = Outputs()
        for k, shape in enumerate(shapes):
            array = empty(shape, graph.outputs[k].dtype) if out is None else out[k]
            self.bind(OUTPUT, k, array)
            outputs.append(array)

        self.frames = [each[2:] for each in inputs]
        work = partial(lib.npu_request_run, self.handle, self.reason)
        self.finish(work() if self.is_short else self.interruptibly(work, inputs, outputs), outputs)
        if not graph.inputs_decide_shapes and not any(each[3] for each in inputs):
            self.forms = forms_of([each[0] for each in inputs]), forms_of(outputs)
        return outputs

    def rebind(self, setters: Any, forms: list[Form], arrays: Sequence[Any]) -> bool:
        for k, shape, dtype, size in forms:
            array = arrays[k]
            if type(array) is not ndarray or array.shape != shape or array.dtype != dtype:
                return False
            flags = array.flags
            if flags.carray and array.base is None:
                if result := setters[0](self.handle, k, pointer_to(array), size, self.reason):
                    self.check(result)
            elif flags.carray or (setters is INPUT and flags.c_contiguous and flags.aligned):
                self.bind(setters, k, array)
            else:
                return False
        return True

    def repeat(self, values: Sequence[Any], out: Sequence[Array] | None) -> Outputs | None:
        """Runs with the least delay if the arrays are like the last run's. Otherwise it is None."""
        forms, handle, reason = self.forms, self.handle, self.reason
        if not (forms and self.is_short and self.rebind(INPUT, forms[0], values)):
            return None
        outputs = Outputs()
        if out is None:
            for k, shape, dtype, size in forms[1]:
                outputs.append(array := empty(shape, dtype))
                if result := set_output(handle, k, pointer_to(array), size, reason):
                    self.check(result)
        elif len(out) == len(forms[1]) and self.rebind(OUTPUT, forms[1], out):
            outputs += out
        else:
            return None
        self.finish(lib.npu_request_run(handle, reason), outputs)
        return outputs

    def finish(self, result: int, outputs: Outputs) -> None:
        if result:
            self.check(result)
        outputs._graph, outputs._frames = self.graph, self.frames
        outputs._stats = stats = c.npu_stats()
        lib.npu_request_get_stats(self.handle, byref(stats), None)
        self.is_short = stats.run_ns < SHORT_RUN_NS and not self.graph.has_loops
