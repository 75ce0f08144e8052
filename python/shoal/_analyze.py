"""What a shader or a baked network would cost on other machines."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Unpack

from . import _kernel, _native, _options, _values
from ._errors import call, call_for_text
from ._handle import Handle
from ._native import lib
from ._network import Network
from ._options import Options, Source
from ._output import check_apart, write_file
from ._shader import Shader
from ._values import StrPath

_DEFAULT_GROUPS = 1024


class Analysis(dict[str, dict[str, Any]]):
    """What `shoal analyze --json` prints, by machine. `str` gives the command's table."""

    _table = ""

    def __str__(self) -> str:
        return self._table


def machines() -> list[str]:
    """The names of the built-in machines."""
    names = itertools.takewhile(bool, map(lib.shoal_machine_name, itertools.count()))
    return [name.decode() for name in names]


def machine_files(names: Iterable[StrPath]) -> list[StrPath]:
    return [name for name in names if os.fspath(name) not in ("all", *machines())]


def analyze(
    source: Source,
    machine: StrPath | Iterable[StrPath] = "all",
    *,
    frame: int = 0,
    tiles: int | None = None,
    html: StrPath | None = None,
    groups: int | Sequence[int] | None = None,
    buffers: _kernel.Buffers | None = None,
    **options: Unpack[Options],
) -> Analysis:
    """Analyses a shader, a compute kernel, or a folder that was baked for OpenGL.

    `html` names a page to write as well. `groups` (1024) and `buffers` are for a kernel, as in `dispatch`.
    """
    names = _values.texts(machine.split(",") if isinstance(machine, str) else machine)
    check_apart(html, machine_files(map(os.fsdecode, names)))
    wanted = _native.AnalyzeOptions(
        names, len(names), _values.whole("frame", frame), _values.count("tiles", tiles), html is not None
    )
    if groups is not None or buffers is not None or _kernel.is_kernel(source, options):
        counts = _kernel.group_counts(_DEFAULT_GROUPS if groups is None else groups)
        arrays = _kernel.plain_buffers(buffers)
        with _kernel.open_to_inspect(source, options) as kernel:
            files = [value for value in (buffers or {}).values() if isinstance(value, str | os.PathLike)]
            check_apart(html, [*kernel._files, *files])

            def bind_and_analyze(pointer: int, *rest: object) -> Any:
                for key, array in arrays.items():
                    kernel._bind(key, array)
                return lib.shoal_kernel_analyze(pointer, *counts, *rest)

            return _report(kernel._handle, bind_and_analyze, wanted, html)
    path, text = _options.split_source(source, None)
    if text is None and os.path.isdir(path):  # noqa: PTH112, as Path("") is a folder
        _values.check_keywords(options, _options.DeviceOptions.__annotations__)
        math, timeout = options.get("math", "fast"), options.get("timeout")
        with Network(
            path, device="interp", math=math, threads=options.get("threads"), timeout=timeout
        ) as network:
            check_apart(html, network._files)
            return _report(network._handle, lib.shoal_network_analyze, wanted, html)
    options.setdefault("dtype", "uint8")
    with Shader(source, **options) as shader:
        check_apart(html, shader.files)
        return _report(shader._handle, lib.shoal_analyze, wanted, html)


def _report(
    handle: Handle, function: Callable[..., Any], wanted: _native.AnalyzeOptions, html: StrPath | None
) -> Analysis:
    def work() -> Analysis:
        native = call(function, handle.pointer, wanted)

        def report(kind: str) -> bytes:
            return call_for_text(lib.shoal_analysis_report, native, list(_native.REPORTS).index(kind))

        try:
            analysis = Analysis(json.loads(report("json")))
            analysis._table = report("text").decode(errors="replace")
            if html is not None:
                write_file(html, report("html"))
            return analysis
        finally:
            lib.shoal_analysis_free(native)

    return handle.run(work)
