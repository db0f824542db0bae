# SPDX-License-Identifier: MIT
"""The structures and constants of the public headers. A test compares them with the compiler's."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

NPU_DIAG_BYTES = 512
NPU_MAX_RANK = 8
NPU_MAX_THREADS = 256
NPU_MAX_DETECTIONS = 300
NPU_MAX_INPUT_FILE_BYTES = (1 << 30) + 65536
NPU_NO_INPUT = 0xFFFFFFFF
NPU_TENSOR_FLOAT16, NPU_TENSOR_COMPLEX64 = 32, 43
NPU_CONTENT_PICTURE = 3
NPU_PIXELS_RECORDED = 1
NPU_REPORT_TABLE, NPU_REPORT_JSON, NPU_REPORT_PAGE, NPU_REPORT_TRACE = range(4)
NPU_QUANTIZE_INT8_INPUTS, NPU_QUANTIZE_INT8_OUTPUTS = 1, 2
NPU_QUANTIZE_ACCEPT_LOSS, NPU_QUANTIZE_ACCEPT_STRAYS = 4, 8
NPU_QUANTIZE_PLAIN = 16
NPU_PRECISION_INT8, NPU_PRECISION_INT16, NPU_PRECISION_FLOAT = 1, 2, 3


def fields(**types: Any) -> list[Any]:
    return list(types.items())


class npu_diag(Structure):
    _fields_ = fields(message=c_char * NPU_DIAG_BYTES)


class npu_operand_info(Structure):
    _fields_ = fields(
        name=c_char_p,
        type=c_int,
        rank=c_uint32,
        dims=c_uint32 * NPU_MAX_RANK,
        scale=c_float,
        zero_point=c_int32,
        channel_axis=c_uint32,
        channel_scales=POINTER(c_float),
        bytes=c_size_t,
        flexible=c_uint32,
        consumers=c_uint32,
        reserved=c_uint32 * 4,
    )


class npu_array(Structure):
    _fields_ = fields(info=npu_operand_info, data=c_void_p)


class npu_device_info(Structure):
    _fields_ = fields(
        name=c_char_p,
        multipliers=c_uint32,
        on_chip_bytes=c_uint32,
        clock_hz=c_uint64,
        boot_ns=c_uint64,
        simulated=c_bool,
        coherent=c_bool,
        caches_compilations=c_bool,
        reserved=c_uint32 * 8,
    )


class npu_stats(Structure):
    _fields_ = fields(
        cycles=c_uint64,
        macs=c_uint64,
        engine_macs=c_uint64,
        dram_bytes=c_uint64,
        run_ns=c_uint64,
        jobs=c_uint32,
        cpu_operations=c_uint32,
        reserved=c_uint64 * 8,
    )


class npu_program_config(Structure):
    _fields_ = fields(
        deferred=c_bool, keep_tensors=c_bool, max_job_cycles=c_uint32, reserved=c_uint32 * 8
    )


class npu_new_file(Structure):
    _fields_ = fields(
        stream=c_void_p, path=c_void_p, temporary=c_void_p, in_place=c_bool, reserved=c_uint32 * 4
    )


class npu_picture(Structure):
    _fields_ = fields(
        height=c_uint32, width=c_uint32, channels=c_uint32, deep=c_bool, pixels=c_void_p
    )


class npu_picture_options(Structure):
    _fields_ = fields(
        pixels=c_char_p,
        mean=POINTER(c_float),
        std=POINTER(c_float),
        channels=c_char_p,
        layout=c_char_p,
        fit=c_char_p,
        reserved=c_void_p * 4,
    )


class npu_offer(Structure):
    _fields_ = fields(
        file=c_char_p,
        bytes=c_size_t,
        array=POINTER(npu_array),
        picture=POINTER(npu_picture),
        input=c_uint32,
        reserved=c_uint32 * 3,
    )


class npu_frame(Structure):
    _fields_ = fields(
        picture_width=c_uint32,
        picture_height=c_uint32,
        input_width=c_uint32,
        input_height=c_uint32,
        left=c_float,
        top=c_float,
        width=c_float,
        height=c_float,
        channels_first=c_bool,
        reserved=c_uint32 * 3,
    )


class npu_head(Structure):
    _fields_ = fields(
        kind=c_int,
        classes=c_uint32,
        threshold=c_float,
        overlap=c_float,
        outputs=c_uint32 * 4,
        output_count=c_uint32,
        channels_first=c_bool,
        anchors=POINTER(c_float),
        anchor_count=c_uint32,
        reserved=c_uint32 * 4,
    )


class npu_head_options(Structure):
    _fields_ = fields(
        name=c_char_p, anchors=POINTER(c_float), anchor_count=c_uint32, reserved=c_uint32 * 5
    )


class npu_found_box(Structure):
    _fields_ = fields(
        left=c_float, top=c_float, right=c_float, bottom=c_float, score=c_float, index=c_uint32
    )


class npu_quantized_output(Structure):
    _fields_ = fields(
        name=c_char_p,
        kind=c_int,
        samples=c_uint32,
        wrong_samples=c_uint32,
        same_top=c_int32,
        error=c_double,
        worst_error=c_double,
        lost_variation=c_double,
        why_ruined=c_char_p,
        jump_layer=c_int32,
        cosine=c_float,
        allowed_error=c_float,
        reserved=c_uint32 * 6,
    )
