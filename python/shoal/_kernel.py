"""Running compute kernels on arrays."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _options, _values
from ._errors import call
from ._findings import CheckError, Finding
from ._handle import Closable, Handle
from ._native import lib
from ._options import Options, Source, SourceOptions, Uniforms
from ._values import StrPath

Buffers: TypeAlias = Mapping[Any, StrPath | ArrayLike]
Push: TypeAlias = bytes | bytearray | memoryview | NDArray[Any] | np.generic


class KernelOptions(SourceOptions, total=False):
    """The options of `shoal dispatch`. `uniforms` is its `--set`, and so has specialisation constants too."""

    subgroup: Literal[4, 8, 16, 32, 64, 128, "all"]
    check: bool
    samplers: Mapping[Any, str] | None
    entry: str | None
    ignore: str | Sequence[str]
    uniforms: Mapping[Any, ArrayLike] | None


class Kernel(Closable):
    """A compute shader, in GLSL or SPIR-V, that is compiled once and dispatched many times."""

    __module__ = "shoal"

    def __init__(self, source: Source, **options: Unpack[KernelOptions]) -> None:
        _values.check_keywords(options, KernelOptions.__annotations__)
        size, self._checks = options.pop("subgroup", None), options.pop("check", False)
        subgroup = _native.EVERY_SUBGROUP_SIZE if size == "all" else _values.count("subgroup", size)
        rules = _values.texts(options.pop("ignore", ()) or ())
        values = _options.plain_uniforms(
            {str(key): item for key, item in (options.get("uniforms") or {}).items()}
        )
        constants = [
            _native.Constant(_values.text(key), item.ctypes.data, item.size) for key, item in values.items()
        ]
        samplers = [_native_sampler(*item) for item in (options.pop("samplers", None) or {}).items()]
        own = _native.KernelOptions(
            subgroup, self._checks, (_native.Constant * len(values))(*constants), len(values),
            rules, len(rules), (_native.Sampler * len(samplers))(*samplers), len(samplers),
            _values.optional_text(options.pop("entry", None)),
        )  # fmt: skip
        native = _options.native_options(cast("Options", options), {})
        self.name, text = _options.split_source(source, options.get("name"))
        self._constants = values  # which `own` points into
        self._arrays: dict[Any, tuple[np.dtype[Any], tuple[int, ...]]] = {}
        self._faults = 0

        name = _values.text(self.name)
        handle = self._handle = Handle("kernel", options.get("timeout"))
        native.cancel, native.on_warning = handle.cancel, handle.on_warning
        self._files = _options.collect_files(native)
        if text is None:
            handle.open(lambda: call(lib.shoal_kernel_open, name, own, native), lib.shoal_kernel_close)
        else:
            handle.open(
                lambda: call(lib.shoal_kernel_open_source, name, text, len(text), own, native),
                lib.shoal_kernel_close,
            )

    def dispatch(
        self,
        groups: int | Sequence[int],
        buffers: Buffers | None = None,
        *,
        uniforms: Uniforms | None = None,
        push: Push | None = None,
    ) -> dict[Any, NDArray[Any]]:
        """Runs so many work groups, and returns a copy of every buffer and image under its key.

        A key is a binding's number, "SET.NUMBER" or a name, and a value is an array, a .npy file or, for an
        image, a picture's file. `push` is all the push constants, as bytes or an array. The arrays are not
        changed. As on a GPU, buffers and push constants stay until they are given again.
        """
        counts, arrays = group_counts(groups), plain_buffers(buffers)
        constants = _options.plain_uniforms(uniforms)
        pushed = None if push is None else _plain_bytes(push)

        def work() -> dict[Any, NDArray[Any]]:
            pointer = self._handle.pointer
            if pushed is not None:
                call(lib.shoal_kernel_push, pointer, pushed, len(pushed))
            for key, array in arrays.items():
                self._bind(key, array)
            for name, values in constants.items():
                call(lib.shoal_kernel_set, pointer, _values.text(name), values.ctypes.data, values.size)
            call(lib.shoal_kernel_dispatch, pointer, *counts)
            self._raise_findings()
            return {key: self._read(key) for key in self._arrays}

        return self._handle.run(work)

    def save(self, key: Any, path: StrPath) -> None:
        """Writes a buffer or an image as it is now, to a .npy file or a picture."""
        name, file = _values.text(str(key)), _values.text(path)
        self._handle.run(lambda: call(lib.shoal_kernel_save_binding, self._handle.pointer, name, file))

    # The rest are for work that the handle is running.

    def _bind(self, key: Any, array: NDArray[Any] | str) -> None:
        name = _values.text(str(key))
        if isinstance(array, str):
            call(lib.shoal_kernel_load, self._handle.pointer, name, _values.text(array))
        else:
            kind, shape = ("bytes", (array.nbytes,)) if array.dtype.names else (array.dtype.name, array.shape)
            native = _native.Array(kind.encode(), len(shape), shape[: _native.MAX_RANK], array.ctypes.data)
            call(lib.shoal_kernel_bind, self._handle.pointer, name, native)
        held = self._held(key)
        self._arrays = {
            other: form for other, form in self._arrays.items() if self._held(other).data != held.data
        }
        if isinstance(array, str) or not array.dtype.names:
            self._arrays[key] = np.dtype(held.type.decode()), tuple(held.shape[: held.rank])
        else:
            self._arrays[key] = array.dtype, array.shape

    def _held(self, key: Any) -> _native.Array:
        held = _native.Array()
        call(lib.shoal_kernel_array, self._handle.pointer, _values.text(str(key)), held)
        return held

    def _read(self, key: Any) -> NDArray[Any]:
        held, (dtype, shape) = self._held(key), self._arrays[key]
        return _values.copy_of(held.data, [held.size], np.uint8).view(dtype).reshape(shape)

    def _raise_findings(self) -> None:
        """Findings add up over dispatches, so only a rise is this one's fault."""
        count = ctypes.c_size_t()
        findings = [
            Finding(
                found.kind_name.decode(),
                found.message.decode(errors="replace"),
                os.fsdecode(found.file),
                found.line or None,
                found.source_line.decode(errors="replace") or None,
                found.count,
            )
            for found in lib.shoal_kernel_findings(self._handle.pointer, count)[: count.value]
        ]
        earlier, self._faults = self._faults, sum(finding.count for finding in findings)
        if self._faults > earlier and not self._checks:
            for finding in findings:
                self._handle.on_warning(None, finding.message.encode())
        elif self._faults > earlier:
            raise CheckError._of(findings)


def is_kernel(source: Source, options: Mapping[str, Any]) -> bool:
    path, text = _options.split_source(source, options.get("name"))
    native = _options.native_options(
        cast("Options", {key: options.get(key) for key in ("defines", "include_dirs", "confine")}), {}
    )
    return bool(lib.shoal_is_kernel_with(_values.text(path), text, len(text or b""), native))


def open_to_inspect(source: Source, options: Mapping[str, Any]) -> Kernel:
    """For checking, exporting or analysing. It is not run, so by default no machine code is made."""
    _values.check_keywords(options, {*SourceOptions.__annotations__, "uniforms"})
    return Kernel(source, **cast("KernelOptions", {"device": "interp", **options}))


def group_counts(groups: int | Sequence[int]) -> list[int]:
    counts = [_values.whole("a count of groups", count) for count in np.atleast_1d(groups)]
    if not 1 <= len(counts) <= 3:
        raise ValueError(f"groups must be one to three numbers, not {groups!r}")
    return [*counts, 1, 1][:3]


def plain_buffers(buffers: Buffers | None) -> dict[Any, NDArray[Any] | str]:
    return {key: _plain_array(key, value) for key, value in (buffers or {}).items()}


def _is_npy(path: StrPath) -> bool:
    with Path(path).open("rb") as file:
        return file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX


def _plain_bytes(push: Push) -> bytes:
    if isinstance(push, np.ndarray | np.generic):
        return push.astype(push.dtype.newbyteorder("=")).tobytes()
    if not isinstance(push, bytes | bytearray | memoryview):
        raise TypeError("push must be bytes, as from struct.pack, or a NumPy array")
    return bytes(push)


def _native_sampler(key: Any, settings: str) -> _native.Sampler:
    """`settings` is what follows the equals sign in `--sampler`, as in "nearest,repeat"."""
    words = [word.strip() for word in str(settings).split(",")]
    filters = [word for word in words if word in _native.FILTERS]
    wraps = [word for word in words if word in _native.WRAPS]
    if len(filters) > 1 or len(wraps) > 1 or len(filters) + len(wraps) < len(words):
        raise ValueError(
            f"sampler {key} takes nearest, linear or mipmap, and repeat, clamp or mirror, not {settings!r}"
        )
    return _native.Sampler(
        _values.text(str(key)),
        _values.choice("filter", next(iter(filters), None), _native.FILTERS),
        _values.choice("wrap", next(iter(wraps), None), _native.WRAPS),
    )


def reference(number: int) -> int:
    """The address of the buffer that is bound as f"@{number}", for a buffer reference to hold."""
    return _values.whole("a referenced buffer's number", number) << 32


def _plain_array(key: Any, value: StrPath | ArrayLike) -> NDArray[Any] | str:
    """The library reads pictures, so their names are kept."""
    if isinstance(value, str | os.PathLike) and not _is_npy(value):
        return os.fspath(value)
    array = np.asarray(np.load(value) if isinstance(value, str | os.PathLike) else value)
    if array.dtype.hasobject:
        raise TypeError(f"buffer {key} must hold numbers, not Python objects")
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


def dispatch(
    source: Source,
    groups: int | Sequence[int],
    buffers: Buffers,
    *,
    push: Push | None = None,
    **options: Unpack[KernelOptions],
) -> dict[Any, NDArray[Any]]:
    """Compiles a compute shader and runs it once. See `Kernel.dispatch`."""
    with Kernel(source, **options) as kernel:
        return kernel.dispatch(groups, buffers, push=push)
