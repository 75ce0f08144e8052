"""Looking for what is wrong with a shader."""

from typing import Unpack

from . import _kernel
from ._options import Options, Source
from ._probe import Face, Probe
from ._shader import Shader


class _Checked(Shader):
    _allows_library = True


def check(source: Source, **options: Unpack[Options]) -> None:
    """Compiles all of a shader, a kernel or a library of functions, and raises the first error."""
    if _kernel.is_kernel(source, options):
        _kernel.open_to_inspect(source, {"device": "cpu", **options}).close()
        return
    with _Checked(source, **options) as shader:
        shader.check()


def probe(
    source: Source,
    pixel: tuple[int, int],
    *,
    frame: int = 0,
    render_pass: str | None = None,
    face: Face = "+x",
    variable: str | None = None,
    file: str | None = None,
    line: int | None = None,
    iterations: int | None = None,
    **options: Unpack[Options],
) -> Probe:
    """Why a pixel, counted from the bottom left, has its colour. See `Shader.probe`."""
    with Shader(source, **options) as shader:
        return shader.probe(
            pixel, frame=frame, render_pass=render_pass, face=face, variable=variable, file=file, line=line,
            iterations=iterations,
        )  # fmt: skip
