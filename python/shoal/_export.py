"""A shader in another form."""

import ctypes
import os
from typing import Literal, Unpack, overload

from . import _kernel, _native, _values
from ._analyze import machine_files
from ._errors import call, call_for_text
from ._native import lib
from ._options import Options, Source
from ._output import check_apart, write_file
from ._shader import Shader
from ._values import StrPath


class ExportOptions(Options, total=False):
    """The options of `shoal export`. `pass_name` is its `--pass`."""

    frame: int
    static: bool
    tile: int
    lower_math: bool
    bit_cast: bool
    max_nodes: int
    inputs: StrPath
    machine: StrPath
    pass_name: str
    force: bool


class _ForcefulShader(Shader):
    _force = True


_TENSOR_OPTIONS = {"static", "tile", "lower_math", "max_nodes", "inputs"}
_TARGET_OPTIONS = {
    "ir": set[str](),
    "torch": _TENSOR_OPTIONS,
    "onnx": {*_TENSOR_OPTIONS, "bit_cast"},
    "vsm": set[str](),
    "isa": {"machine", "pass_name"},
}


@overload
def export(
    source: Source, to: Literal["onnx"], path: StrPath | None = None, **options: Unpack[ExportOptions]
) -> bytes: ...
@overload
def export(
    source: Source,
    to: Literal["ir", "torch", "vsm", "isa"],
    path: StrPath | None = None,
    **options: Unpack[ExportOptions],
) -> str: ...
def export(
    source: Source, to: str, path: StrPath | None = None, **options: Unpack[ExportOptions]
) -> str | bytes:
    """Returns what `shoal export --to` writes: bytes for ONNX, otherwise text. With a path, writes it too."""
    _values.choice("to", to, _TARGET_OPTIONS)
    _values.check_keywords(options, {*Options.__annotations__, "frame", "force", *_TARGET_OPTIONS[to]})
    if to == "isa" and "machine" not in options:
        raise TypeError("exporting to 'isa' needs a machine; shoal.machines() lists them")
    if to == "isa":
        check_apart(path, machine_files([options["machine"]]))
    force = bool(options.pop("force", False))
    if _kernel.is_kernel(source, options):
        return _export_kernel(source, to, path, options)
    frame = _values.whole("frame", options.pop("frame", 0))
    tensors = _native.TensorOptions(
        format=_values.choice("to", to, _native.TENSOR_FORMATS) if to in _native.TENSOR_FORMATS else 0,
        is_static=bool(options.pop("static", False)),
        tile=_values.count("tile", options.pop("tile", None)),
        max_iterations=_values.count("max_iterations", options.get("max_iterations")),
        lower_math=bool(options.pop("lower_math", False)),
        max_nodes=_values.count("max_nodes", options.pop("max_nodes", None)),
        frame=frame,
        bit_cast=bool(options.pop("bit_cast", False)),
    )
    inputs, machine, pass_name = (
        options.pop("inputs", None),
        options.pop("machine", None),
        options.pop("pass_name", None),
    )
    if to == "vsm":
        options["alpha"] = True
    else:
        options.setdefault("dtype", "uint8")
    if to != "ir":
        options["device"] = "interp"  # nothing is drawn, so machine code would be wasted

    def work() -> bytes:
        pointer = shader._handle.pointer
        if to == "vsm":
            return _export_vsm(pointer, frame, path)
        if to == "ir":
            content = call_for_text(lib.shoal_export_ir, pointer)
        elif to == "isa":
            content = call_for_text(
                lib.shoal_export_isa, pointer, *map(_values.optional_text, (machine, pass_name))
            )
        else:
            content = _export_tensors(pointer, tensors, inputs)
        if path is not None:
            write_file(path, content)
        return content

    shared: Options = options
    if path is not None and inputs is not None and os.path.realpath(path) == os.path.realpath(inputs):
        raise ValueError(f"inputs needs a file of its own, not {os.fspath(inputs)!r}")
    with (_ForcefulShader if force else Shader)(source, **shared) as shader:
        for output in (path, inputs):
            check_apart(output, shader.files)
        content = shader._handle.run(work)
    return content if to == "onnx" else content.decode(errors="replace")


def _export_kernel(source: Source, to: str, path: StrPath | None, options: ExportOptions) -> str:
    if to not in ("ir", "isa"):
        raise ValueError(f"a compute kernel can be exported to 'isa' or 'ir', but not {to!r}")
    function = lib.shoal_kernel_export_isa if to == "isa" else lib.shoal_kernel_export_ir
    machine = [_values.text(options.pop("machine"))] if to == "isa" else []
    options.setdefault("device", "cpu" if to == "ir" else "interp")  # the IR is that of a device
    with _kernel.open_to_inspect(source, options) as kernel:
        check_apart(path, kernel._files)
        content = kernel._handle.run(lambda: call_for_text(function, kernel._handle.pointer, *machine))
    if path is not None:
        write_file(path, content)
    return content.decode(errors="replace")


def _export_tensors(shader: int | None, options: _native.TensorOptions, inputs: StrPath | None) -> bytes:
    tensors = call(lib.shoal_export_tensors, shader, options)
    try:
        if inputs is not None:
            call(lib.shoal_tensor_save_inputs, tensors, _values.text(inputs))
        return ctypes.string_at(tensors.contents.bytes, tensors.contents.size)
    finally:
        lib.shoal_tensor_free(tensors)


def _export_vsm(shader: int | None, frame: int, path: StrPath | None) -> bytes:
    vsm = call(lib.shoal_export_vsm_frame, shader, frame)
    try:
        if path is not None:
            call(lib.shoal_vsm_save, vsm, _values.text(path))
        return bytes(vsm.contents.program)
    finally:
        lib.shoal_vsm_free(vsm)
