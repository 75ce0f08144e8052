"""Measures how time grows with threads, pixels and source size, and how soon a cached still appears.

The shader must be one file of GLSL with a `mainImage`. Each time is the best of the rounds.
"""

import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import runners
from tests import harness

SIZES = ((640, 360), (1280, 720), (1920, 1080), (3840, 2160), (7680, 4320))
COPIES = (1, 2, 5, 10)


def bench(shader: Path, key: str, *options: object) -> float:
    output = harness.run_on("cpu", "bench", shader, "--json", "--time", 10, *options, timeout=600)
    return float(json.loads(output)[key])


def best_in_turn(rounds: int, trials: list[Callable[[], float]]) -> list[float]:
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [min(times) for times in zip(*results, strict=True)]


def enlarged(source: str, copies: int) -> str:
    """Copies of the whole shader under other names, each at another position so that they share no work."""
    names = set(
        re.findall(r"^(?:const\s+)?(?:#define|void|bool|int|float|[iu]?vec\d|mat\d)\s+(\w+)", source, re.M)
    )
    pattern = re.compile(rf"(?<![.\w])({'|'.join(names)})\b")
    renamed = [pattern.sub(rf"\1_{copy}", source) for copy in range(copies)]
    calls = "".join(f"mainImage_{copy}(part, p + {copy}.); color += part;" for copy in range(copies))
    return "\n".join([*renamed, f"void mainImage(out vec4 color, vec2 p) {{ vec4 part; {calls} }}"])


def compile_time(shader: Path, lanes: list[object]) -> float:
    """The picture is just too large to be compiled as a thumbnail, and its own time is taken off."""
    output = harness.run_on("cpu", "bench", shader, "--json", "--size", "160x90", "--frames", 2, *lanes)
    figures = json.loads(output)
    return float(figures["first_frame_ms"] - figures["frame_ms"])


def whole_process(shader: Path, folder: Path) -> float:
    started = time.perf_counter()
    result = harness.run(
        "render",
        shader,
        "--size",
        "160x90",
        "-o",
        folder / "still.png",
        env={"SHOAL_CACHE": str(folder / "cache")},
    )
    result.check_returncode()
    return 1e3 * (time.perf_counter() - started)


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("shader", type=Path)
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default %(default)s")
    arguments = parser.parse_args()
    shader, best = arguments.shader, partial(best_in_turn, arguments.rounds)

    one, two = best(
        [partial(bench, shader, "frame_ms", "--frames", 6, "--threads", count) for count in (1, 2)]
    )
    print(f"one thread {one:.1f} ms, two {two:.1f} ms: {one / two:.2f}x", flush=True)

    times = best([partial(bench, shader, "frame_ms", "--frames", 2, "--size", f"{w}x{h}") for w, h in SIZES])
    for (width, height), milliseconds in zip(SIZES, times, strict=True):
        print(
            f"{width}x{height}: {milliseconds:.0f} ms, {1e6 * milliseconds / width / height:.1f} ns a pixel"
        )

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = [folder / f"{copies}.glsl" for copies in COPIES]
        for path, copies in zip(paths, COPIES, strict=True):
            path.write_text(enlarged(shader.read_text(), copies))
        lane_options: dict[str, list[object]] = {"chosen lanes": [], "--lanes 32": ["--lanes", 32]}
        for label, lanes in lane_options.items():
            times = best([partial(compile_time, path, lanes) for path in paths])
            figures = (
                f"{copies}x {milliseconds:.0f} ms" for copies, milliseconds in zip(COPIES, times, strict=True)
            )
            print(f"compiling, {label}:", ", ".join(figures), flush=True)
        cold = whole_process(shader, folder)
        (warm,) = best([partial(whole_process, shader, folder)])
        print(f"a 160x90 still, whole process: {cold:.0f} ms, and {warm:.0f} ms with the cache")
    return 0


if __name__ == "__main__":
    sys.exit(main())
