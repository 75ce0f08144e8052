"""Measures how the time to a first result grows with a shader's size, and that time for the largest projects.

Each kind of large shader or kernel is run at the size near its limit and at a tenth of that, and its values
are checked. With --projects, the largest files in a folder each draw one frame at 64x36 instead. Times are
the processor time of the whole command, with the cache off. The status is 1 if one is wrong or too slow.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from bench import runners
from tests import harness
from tests.compiler import large_shaders
from tests.compiler.large_shaders import KERNEL_KINDS, KINDS

MAX_RATIO = 14
MAX_SECONDS = 10


def processor_seconds(*arguments: object) -> float:
    return runners.processor_seconds(lambda: harness.run_on("cpu", *arguments, timeout=600))


def time_shader(name: str, n: int, folder: Path) -> tuple[float, bool]:
    """Returns the seconds, and whether the values are right."""
    source, picture = folder / "large.glsl", folder / "picture.npy"
    source.write_text(KINDS[name].source(n))
    seconds = processor_seconds("render", source, "--size", "16x8", "-o", picture)
    return seconds, np.array_equal(np.load(picture)[..., 0], KINDS[name].picture(n, 16, 8))


def time_kernel(name: str, n: int, folder: Path) -> tuple[float, bool]:
    source, given, results = folder / "large.comp", folder / "given.npy", folder / "results.npz"
    source.write_text(large_shaders.kernel_source(name, n))
    np.save(given, large_shaders.numbers(2 * n).astype(np.float32))
    buffers = ["--zeros", "1=8", *(["--buffer", f"0={given}"] if "Input" in source.read_text() else [])]
    seconds = processor_seconds("dispatch", source, "--groups", 1, *buffers, "-o", results)
    with np.load(results) as arrays:
        return seconds, np.array_equal(arrays["1"], large_shaders.kernel_results(name, n))


def measure_kind(name: str, scale: float, folder: Path) -> bool:
    n = int((KINDS | KERNEL_KINDS)[name].largest * scale)
    time = time_shader if name in KINDS else time_kernel
    (small, small_is_right), (large, large_is_right) = time(name, n // 10, folder), time(name, n, folder)
    verdict = "WRONG" if not (small_is_right and large_is_right) else "SLOW" * (large > MAX_RATIO * small)
    print(
        f"{name:18} {n // 10:6} {small:5.2f} s {n:7} {large:5.2f} s {large / small:5.1f}x {verdict}",
        flush=True,
    )
    return not verdict


def measure_project(path: Path, folder: Path) -> bool:
    seconds = processor_seconds("render", path, "--size", "64x36", "-o", folder / "frame.png")
    print(f"{path.stem:18} {path.stat().st_size >> 10:4} KiB {seconds:5.2f} s", flush=True)
    return seconds <= MAX_SECONDS


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS | KERNEL_KINDS))
    parser.add_argument("--scale", type=float, default=1, metavar="F", help="multiply every size by F")
    parser.add_argument("--projects", type=Path, metavar="FOLDER")
    parser.add_argument("--count", type=int, default=30, metavar="N", help="of projects; default %(default)s")
    arguments = parser.parse_args()
    if unknown := set(arguments.kinds) - set(KINDS | KERNEL_KINDS):
        parser.error(f"there is no kind named {min(unknown)}")
    with tempfile.TemporaryDirectory() as name:
        if arguments.projects:
            paths = sorted(arguments.projects.iterdir(), key=lambda path: -path.stat().st_size)
            passed = [measure_project(path, Path(name)) for path in paths[: arguments.count]]
        else:
            kinds = arguments.kinds or KINDS | KERNEL_KINDS
            passed = [measure_kind(kind, arguments.scale, Path(name)) for kind in kinds]
    print(f"{runners.share(sum(passed), len(passed))} pass")
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
