"""The public headers, restated for ctypes. tests/python/test_python_layout.py checks every word."""

import ctypes
import os
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

ERROR_TEXT_SIZE = 4096
MAX_RANK = 8
EVERY_SUBGROUP_SIZE = 2**31 - 1
SAMPLE_RATE = 44100
DEFAULT_WIDTH = 1280
DEFAULT_HEIGHT = 720
DEFAULT_FPS = 60
DEFAULT_PSNR = 40

# Python's word for each value of an enum, in order, with the header's name for it. None is the default.
Enum = dict[Any, str]
CANCEL_STATES: Enum = {"running": "RUNNING", "interrupted": "INTERRUPTED", "timed out": "TIMED_OUT"}
DEVICES: Enum = {name: f"DEVICE_{name.upper()}" for name in ("cpu", "interp", "gl", "mncore2")}
FORMATS: Enum = {"uint8": "RGBA8", "float32": "RGBA32F"}
FORMAT_OF_INPUT = 2
FILTERS: Enum = {None: "FILTER_DEFAULT", "nearest": "NEAREST", "linear": "LINEAR", "mipmap": "MIPMAP"}
WRAPS: Enum = {None: "WRAP_DEFAULT", "repeat": "REPEAT", "clamp": "CLAMP", "mirror": "MIRROR"}
FLIPS: Enum = {None: "FLIP_DEFAULT", True: "FLIP", False: "NO_FLIP"}
OUTPUT_KINDS: Enum = {name: f"OUTPUT_{name.upper()}" for name in ("picture", "sequence", "video", "sound")}
TENSOR_FORMATS: Enum = {"torch": "TORCH", "onnx": "ONNX"}
HOSTS: Enum = {name: f"HOST_{name.upper()}" for name in ("gl", "unity", "webgl", "mpv")}
PRECISIONS: Enum = {"fp16": "FP16", "fp32": "FP32"}
CHAINS: Enum = {name: f"CHAIN_{name.upper()}" for name in ("grabpass", "cameras", "crt", "staged")}
FITS: Enum = {None: "FIT_DEFAULT"} | {
    n: f"FIT_{n.upper()}" for n in ("stretch", "letterbox", "centre", "crop")
}
ORDERS: Enum = {None: "ORDER_DEFAULT", "rgb": "ORDER_RGB", "bgr": "ORDER_BGR"}
DETECTORS: Enum = {
    None: "DETECT_NONE",
    "yolox": "DETECT_YOLOX",
    "yunet": "DETECT_YUNET",
    "yolo": "DETECT_YOLO",
}
RESULTS: Enum = {None: "RESULT_DEFAULT"} | {n: f"RESULT_{n.upper()}" for n in ("picture", "depth", "classes")}
TENSOR_TYPES: Enum = {"float32": "TENSOR_FLOAT", "int64": "TENSOR_INTEGER", "bool": "TENSOR_BOOL"}
ACCUMULATORS: Enum = {None: "ACCUMULATORS_DEFAULT", "agpr": "ACCUMULATORS_AGPR", "vgpr": "ACCUMULATORS_VGPR"}
MEMORIES: Enum = {
    name: f"MEMORY_{name.upper()}" for name in ("grf0", "grf1", "lm0", "lm1", "l1bm", "l2bm", "pdm", "dram")
}
REPORTS: Enum = {name: f"REPORT_{name.upper()}" for name in ("text", "json", "html")}
VERDICTS: Enum = {
    "agree": "AGREE", "size": "DIFFER_IN_SIZE", "length": "DIFFER_IN_LENGTH",
    "not_finite": "DIFFER_NOT_FINITE", "values": "DIFFER_IN_VALUES",
}  # fmt: skip
METHODS: Enum = {name: f"METHOD_{name.upper()}" for name in ("auto", "gradient", "search")}

TextCallback = CFUNCTYPE(None, c_void_p, c_char_p)
ComplaintCallback = CFUNCTYPE(None, c_void_p, c_uint32, c_char_p, c_char_p)
Texts = POINTER(c_char_p)


def _fields(reserved: int = 0, **types: Any) -> list[tuple[str, Any]]:
    return [*types.items(), *([("reserved", c_uint64 * reserved)] if reserved else [])]


class Error(Structure):
    _fields_ = _fields(
        failed=c_bool, message=c_char * 1024, file=c_char * 1024, line=c_uint32, column=c_uint32,
        source_line=c_char * 512, kind=c_uint64, reserved=3,
    )  # fmt: skip


class Channel(Structure):
    _fields_ = _fields(
        name=c_char_p, path=c_char_p, filter=c_int, wrap=c_int, flip=c_int, pixels=c_void_p, width=c_uint32,
        height=c_uint32, format=c_int, reserved=4,
    )  # fmt: skip


class Date(Structure):
    _fields_ = _fields(year=c_int, month=c_int, day=c_int, seconds=c_double)


class Ramp(Structure):
    _fields_ = _fields(name=c_char_p, start=c_void_p, end=c_void_p, count=c_size_t)


class Animation(Structure):
    _fields_ = _fields(
        script=c_char_p, script_text=c_char_p, ramps=POINTER(Ramp), ramp_count=c_size_t, first_frame=c_uint32,
        frame_count=c_uint32, reserved=4,
    )  # fmt: skip


class Options(Structure):
    _fields_ = _fields(
        width=c_uint32, height=c_uint32, format=c_int, alpha=c_bool, samples=c_uint32, time=c_double,
        fps=c_double, date=Date, real_date=c_bool, channels=POINTER(Channel), channel_count=c_size_t,
        defines=Texts, define_count=c_size_t, include_dirs=Texts, include_dir_count=c_size_t,
        media_dir=c_char_p, device=c_int, precise=c_bool, threads=c_uint32, lanes=c_uint32, cpu=c_char_p,
        unoptimized=c_bool, max_iterations=c_uint32, cancel=c_void_p, on_warning=TextCallback,
        on_file=TextCallback, user=c_void_p, on_compiler_pass=c_void_p, confine_dir=c_char_p,
        force=c_bool, target=c_char_p,
        animation=POINTER(Animation), asserts=c_bool, allows_library=c_bool, tier=c_uint32, inputs=Texts,
        input_count=c_size_t, duration=c_double, free_names=Texts, free_count=c_size_t, reserved=5,
    )  # fmt: skip


class UniformShape(Structure):
    _fields_ = _fields(count=c_size_t, rank=c_uint32, shape=c_size_t * 3, is_float=c_bool, reserved=4)


class Info(Structure):
    _fields_ = _fields(
        width=c_uint32, height=c_uint32, frame=c_uint32, time=c_double, has_image=c_bool, has_sound=c_bool,
        has_keyboard=c_bool, has_feedback=c_bool, device=c_char_p, is_library=c_bool, alpha=c_bool,
        format=c_int, fps=c_double, frame_count=c_uint64, reserved=5,
    )  # fmt: skip


class Rows(Structure):
    _fields_ = _fields(pixels=c_void_p, first=c_uint32, count=c_uint32, stride=c_size_t)


class OutputFormat(Structure):
    _fields_ = _fields(kind=c_int, extension=c_char_p, floats=c_bool, alpha=c_bool, sound=c_bool, reserved=2)


class Output(Structure):
    _fields_ = _fields(
        path=c_char_p, format=POINTER(OutputFormat), first_frame=c_uint32, frame_count=c_uint32, reserved=4
    )


class WriterOptions(Structure):
    _fields_ = _fields(
        extension=c_char_p, width=c_uint32, height=c_uint32, fps=c_double, first_frame=c_uint32, alpha=c_bool,
        quality=c_uint32, sample_rate=c_uint32, depth=c_uint32, mute=c_bool, sound_file=c_char_p,
        encoder_options=Texts, encoder_option_count=c_size_t, reserved=4,
    )  # fmt: skip


class RenderOptions(Structure):
    _fields_ = _fields(
        frame_count=c_uint32, duration=c_double, sound_only=c_bool, on_progress=c_void_p, user=c_void_p,
        reserved=8,
    )  # fmt: skip


class ProbeOptions(Structure):
    _fields_ = _fields(
        x=c_uint32, y=c_uint32, frame=c_uint32, **{"pass": c_char_p}, face=c_uint32, variable=c_char_p,
        file=c_char_p, line=c_uint32, max_values=c_uint32, reserved=4,
    )  # fmt: skip


class CompareOptions(Structure):
    _fields_ = _fields(
        psnr=c_double, diff=c_char_p, cancel=c_void_p, on_progress=c_void_p, user=c_void_p, reserved=8
    )


class Comparison(Structure):
    _fields_ = _fields(
        verdict=c_int, widths=c_uint32 * 2, heights=c_uint32 * 2, frame_counts=c_uint64 * 2,
        frames_compared=c_uint64, frames_failed=c_uint64, worst_frame=c_uint64, psnr=c_double,
        mean_psnr=c_double, differing_pixels=c_uint64, not_finite_pixels=c_uint64, max_difference=c_double,
        x=c_uint32, y=c_uint32, channel=c_uint32, reserved=8,
    )  # fmt: skip


class Slope(Structure):
    _fields_ = _fields(name=c_char_p, values=c_void_p, count=c_size_t, is_reached=c_bool, reserved=4)


class SlopeShape(Structure):
    _fields_ = _fields(count=c_size_t, width=c_uint32, height=c_uint32, reserved=4)


class GradientOptions(Structure):
    _fields_ = _fields(no_edges=c_bool, reserved=8)


class Bounds(Structure):
    _fields_ = _fields(name=c_char_p, least=c_void_p, most=c_void_p, count=c_size_t)


class FitOptions(Structure):
    _fields_ = _fields(
        target=c_char_p, pixels=c_void_p, width=c_uint32, height=c_uint32, floats=c_bool, frame=c_uint32,
        method=c_int, bounds=POINTER(Bounds), bounds_count=c_size_t, max_draws=c_uint32, on_progress=c_void_p,
        user=c_void_p, reserved=8,
    )  # fmt: skip


class Fitted(Structure):
    _fields_ = _fields(
        name=c_char_p, start=c_void_p, values=c_void_p, count=c_size_t, has_effect=c_bool, reserved=4
    )


class FitResult(Structure):
    _fields_ = _fields(
        names=POINTER(Fitted), name_count=c_size_t, start_loss=c_double, loss=c_double, converged=c_bool,
        draws=c_uint64, width=c_uint32, height=c_uint32, strip=c_void_p,
    )  # fmt: skip


class TensorOptions(Structure):
    _fields_ = _fields(
        format=c_int, is_static=c_bool, tile=c_uint32, max_iterations=c_uint32, lower_math=c_bool,
        max_nodes=c_uint32, frame=c_uint32, bit_cast=c_uint64, reserved=7,
    )  # fmt: skip


class TensorExport(Structure):
    """Only its start, as the library allocates it."""

    _fields_ = _fields(bytes=c_void_p, size=c_size_t)


class Vsm(Structure):
    """Only its start, as the library allocates it."""

    _fields_ = _fields(program=c_char_p)


class EmulateOptions(Structure):
    _fields_ = _fields(
        skip_check=c_bool, skip_run=c_bool, threads=c_uint32, cancel=c_void_p, on_complaint=ComplaintCallback,
        on_output=TextCallback, user=c_void_p, board=c_void_p, reserved=7,
    )  # fmt: skip


class Emulation(Structure):
    _fields_ = _fields(steps=c_uint64, mau_ops=c_uint64, alu_ops=c_uint64, complaints=c_uint64, reserved=4)


class PictureOptions(Structure):
    _fields_ = _fields(
        fit=c_int, order=c_int, mean=c_float * 3, scale=c_float * 3, linear=c_bool, has_pad=c_bool,
        pad=c_float, result_range=c_float * 2, result=c_int, reserved=3,
    )  # fmt: skip


class DetectOptions(Structure):
    _fields_ = _fields(
        kind=c_int, threshold=c_float, overlap=c_float, max_boxes=c_uint32, labels=c_char_p, reserved=4
    )


class BakeOptions(Structure):
    _fields_ = _fields(
        host=c_int, precision=c_int, shapes=Texts, shape_count=c_size_t, max_texture_size=c_uint32,
        one_value_per_texel=c_bool, picture=PictureOptions, detect=DetectOptions, chain=c_int,
        cancel=c_void_p, force=c_bool, constants=Texts, states=Texts, samples=Texts, constant_count=c_uint32,
        state_count=c_uint32, sample_count=c_uint32, reserved=2,
    )  # fmt: skip


class BakeSummary(Structure):
    _fields_ = _fields(
        passes=c_uint32, shaders=c_uint32, grabs=c_uint32, decoding_grabs=c_uint32, buffer_width=c_uint32,
        buffer_height=c_uint32, buffer_bytes=c_uint64, weight_bytes=c_uint64, multiply_adds=c_uint64,
        texel_reads=c_uint64, notes=c_char * 2048, sample_error=c_double, float_tensors=c_uint64, reserved=6,
    )  # fmt: skip


class Tensor(Structure):
    _fields_ = _fields(
        name=c_char_p, type=c_int, rank=c_uint32, shape=c_size_t * MAX_RANK, count=c_size_t, values=c_void_p,
        fed_by=c_char_p, reserved=1,
    )  # fmt: skip


class NetworkInfo(Structure):
    _fields_ = _fields(
        inputs=POINTER(Tensor), outputs=POINTER(Tensor), input_count=c_size_t, output_count=c_size_t,
        passes=c_void_p, pass_count=c_size_t, grab_seconds=c_double, device=c_char_p, saturated=c_char_p,
        frame_rate=c_double, reserved=2,
    )  # fmt: skip


class Picture(Structure):
    _fields_ = _fields(
        pixels=c_void_p, width=c_uint32, height=c_uint32, floats=c_bool, input=c_char_p, reserved=1
    )


class Mask(Structure):
    _fields_ = _fields(pixels=c_void_p, width=c_uint32, height=c_uint32, reserved=2)


class Detection(Structure):
    _fields_ = _fields(
        box=c_float * 4, score=c_float, class_index=c_uint32, label=c_char_p, point_count=c_uint32,
        points=c_float * 2 * 5, key_point_count=c_size_t, has_mask=c_bool, reserved=2,
    )  # fmt: skip


class AnalyzeOptions(Structure):
    _fields_ = _fields(
        machines=Texts,
        machine_count=c_size_t,
        frame=c_uint32,
        tiles=c_uint32,
        with_picture=c_bool,
        reserved=8,
    )


class MatrixOptions(Structure):
    _fields_ = _fields(
        form=c_char_p, wave_size=c_uint32, m=c_uint32, n=c_uint32, k=c_uint32, a_is_unsigned=c_bool,
        b_is_unsigned=c_bool, b_is_transposed=c_bool, accumulators=c_int, reserved=8,
    )  # fmt: skip


class Constant(Structure):
    _fields_ = _fields(name=c_char_p, values=c_void_p, count=c_size_t)


class Sampler(Structure):
    _fields_ = _fields(binding=c_char_p, filter=c_uint32, wrap=c_uint32, reserved=4)


class KernelOptions(Structure):
    _fields_ = _fields(
        subgroup_size=c_uint32, check=c_bool, constants=POINTER(Constant), constant_count=c_size_t,
        ignored=Texts, ignored_count=c_size_t,
        samplers=POINTER(Sampler), sampler_count=c_size_t, entry=c_char_p, reserved=3,
    )  # fmt: skip


class Array(Structure):
    _fields_ = _fields(
        type=c_char_p, rank=c_uint32, shape=c_size_t * MAX_RANK, data=c_void_p, size=c_size_t, reserved=4
    )


class Finding(Structure):
    _fields_ = _fields(
        kind=c_int, message=c_char_p, file=c_char_p, line=c_uint32, source_line=c_char_p, count=c_uint64,
        kind_name=c_char_p, reserved=3,
    )  # fmt: skip


_object, _text, _error = c_void_p, c_char_p, POINTER(Error)

# The result, then the arguments. Text that must be freed is an object.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (_text,),
    "error_text": (_text, _error, _text),
    "free": (None, _object),
    "cancel_create": (_object, _error),
    "cancel_destroy": (None, _object),
    "cancel_request": (None, _object),
    "cancel_after": (None, _object, c_double),
    "cancel_reset": (None, _object),
    "cancel_state": (c_int, _object),
    "cancel_wait": (c_bool, _object, c_double),
    "open": (_object, _text, POINTER(Options), _error),
    "open_source": (_object, _text, _text, c_size_t, POINTER(Options), _error),
    "list_files": (c_bool, _text, _text, c_size_t, POINTER(Options), _error),
    "close": (None, _object),
    "check": (c_bool, _object, _error),
    "info": (Info, _object),
    "set_uniform": (c_bool, _object, _text, _object, c_size_t, _error),
    "uniform_shape": (c_bool, _object, _text, POINTER(UniformShape), _error),
    "get_uniform": (c_bool, _object, _text, _object, c_size_t, _error),
    "reset_uniforms": (None, _object),
    "set_channel": (c_bool, _object, POINTER(Channel), _error),
    "set_time": (c_bool, _object, c_double, _error),
    "set_mouse": (None, _object, c_double, c_double, c_bool),
    "resize": (c_bool, _object, c_uint32, c_uint32, _error),
    "seek": (c_bool, _object, c_uint32, _error),
    "draw": (c_bool, _object, POINTER(Rows), _error),
    "sound": (c_bool, _object, c_uint32, c_uint32, _object, _error),
    "output_format": (c_bool, _text, _text, POINTER(OutputFormat), _error),
    "sequence_name": (_object, _text, c_uint32, _error),
    "writer_open": (_object, _text, POINTER(WriterOptions), _error),
    "writer_add_rows": (c_bool, _object, _object, c_uint32, _error),
    "render": (c_bool, _object, _object, POINTER(RenderOptions), _error),
    "writer_finish": (c_bool, _object, _error),
    "writer_cancel": (None, _object),
    "writer_free": (None, _object),
    "check_output": (c_bool, POINTER(Output), Texts, c_size_t, _error),
    "write_file": (c_bool, _text, _text, c_size_t, _error),
    "probe": (_object, _object, POINTER(ProbeOptions), _error),
    "probe_json": (_object, _object, _error),
    "probe_free": (None, _object),
    "compare": (c_bool, _text, _text, POINTER(CompareOptions), POINTER(Comparison), _error),
    "slope_shape": (c_bool, _object, _text, POINTER(SlopeShape), _error),
    "gradient": (c_bool, _object, _object, POINTER(Slope), c_size_t, POINTER(GradientOptions), _error),
    "fit": (POINTER(FitResult), _object, POINTER(FitOptions), _error),
    "fit_free": (None, POINTER(FitResult)),
    "fitted_source": (_object, _object, POINTER(c_size_t), _error),
    "export_ir": (_object, _object, _error),
    "export_isa": (_object, _object, _text, _text, _error),
    "export_tensors": (POINTER(TensorExport), _object, POINTER(TensorOptions), _error),
    "tensor_save_inputs": (c_bool, POINTER(TensorExport), _text, _error),
    "tensor_free": (None, POINTER(TensorExport)),
    "export_vsm_frame": (POINTER(Vsm), _object, c_uint32, _error),
    "vsm_save": (c_bool, POINTER(Vsm), _text, _error),
    "vsm_free": (None, POINTER(Vsm)),
    "board_create": (_object, _error),
    "board_free": (None, _object),
    "board_write": (c_bool, _object, c_int, c_uint32, c_uint32, _object, c_size_t, _error),
    "board_read": (c_bool, _object, c_int, c_uint32, c_uint32, _object, c_size_t, _error),
    "emulate": (c_bool, _text, POINTER(EmulateOptions), POINTER(Emulation), _error),
    "emulate_source": (c_bool, _text, _text, c_size_t, POINTER(EmulateOptions), POINTER(Emulation), _error),
    "bake": (c_bool, _text, _text, POINTER(BakeOptions), POINTER(BakeSummary), _error),
    "network_open": (_object, _text, POINTER(Options), _error),
    "network_close": (None, _object),
    "network_info": (NetworkInfo, _object),
    "network_set_input": (c_bool, _object, POINTER(Tensor), _error),
    "network_load_input": (c_bool, _object, _text, _text, _error),
    "network_set_picture": (c_bool, _object, POINTER(Picture), _error),
    "network_load_picture": (c_bool, _object, _text, _error),
    "network_next_frame": (c_bool, _object, POINTER(c_bool), _error),
    "network_run": (c_bool, _object, c_bool, _error),
    "network_reset": (None, _object),
    "network_watch": (None, _object, c_bool),
    "network_key_points": (c_bool, _object, c_size_t, c_void_p),
    "network_mask": (c_bool, _object, c_size_t, POINTER(Mask), _error),
    "network_detection": (c_bool, _object, c_size_t, POINTER(Detection)),
    "network_picture": (c_bool, _object, POINTER(Picture), _error),
    "machine_name": (_text, c_size_t),
    "analyze": (_object, _object, POINTER(AnalyzeOptions), _error),
    "network_analyze": (_object, _object, POINTER(AnalyzeOptions), _error),
    "analysis_report": (_object, _object, c_int, _error),
    "analysis_free": (None, _object),
    "kernel_open": (_object, _text, POINTER(KernelOptions), POINTER(Options), _error),
    "kernel_open_source": (_object, _text, _text, c_size_t, POINTER(KernelOptions), POINTER(Options), _error),
    "is_kernel_with": (c_bool, _text, _text, c_size_t, POINTER(Options)),
    "kernel_export_ir": (_object, _object, _error),
    "kernel_export_isa": (_object, _object, _text, _error),
    "kernel_analyze": (_object, _object, c_uint32, c_uint32, c_uint32, POINTER(AnalyzeOptions), _error),
    "kernel_close": (None, _object),
    "kernel_set": (c_bool, _object, _text, _object, c_size_t, _error),
    "kernel_bind": (c_bool, _object, _text, POINTER(Array), _error),
    "kernel_load": (c_bool, _object, _text, _text, _error),
    "kernel_push": (c_bool, _object, _text, c_size_t, _error),
    "kernel_save_binding": (c_bool, _object, _text, _text, _error),
    "kernel_dispatch": (c_bool, _object, c_uint32, c_uint32, c_uint32, _error),
    "kernel_array": (c_bool, _object, _text, POINTER(Array), _error),
    "kernel_findings": (POINTER(Finding), _object, POINTER(c_size_t)),
    "matrix_report": (_object, _text, POINTER(MatrixOptions), c_int, _error),
    "matrix_gemm": (_object, _text, POINTER(MatrixOptions), c_int, _error),
}


def _load() -> ctypes.CDLL:
    # An editable install keeps the library apart from the sources, in another folder of the package.
    from . import __path__ as folders

    found = [path for folder in folders if (path := Path(folder, "libshoal.so.0")).exists()]
    try:
        library = ctypes.CDLL(os.environ.get("SHOAL_LIBRARY") or str(found[0] if found else "libshoal.so.0"))
    except OSError as error:
        raise ImportError(
            f"cannot load shoal's library: {error}. A library that pip compiled needs those of the system "
            "that it was built on; in a checkout, set SHOAL_LIBRARY to build/lib/libshoal.so"
        ) from None
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(library, f"shoal_{name}")
        function.restype, function.argtypes = result, arguments
    return library


lib = _load()
