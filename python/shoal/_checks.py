"""Looking for what is wrong with a shader."""

from typing import Any, Unpack

from ._options import Options, Source
from ._shader import Shader


class _Checked(Shader):
    _allows_library = True


def check(source: Source, **options: Unpack[Options]) -> None:
    """Compiles every pass of a shader, or every function of a library, and raises the first error."""
    with _Checked(source, **options) as shader:
        shader.check()


def probe(
    source: Source, pixel: tuple[int, int], *, frame: int = 0, **options: Unpack[Options]
) -> dict[str, Any]:
    """Why a pixel has its colour. `Shader.probe` can also look into other passes, and narrow the history."""
    with Shader(source, **options) as shader:
        return shader.probe(pixel, frame=frame)
