"""Times the shaders that people wait for: those of a random sample that take 5 to 250 ms a frame.

Each is drawn for about two seconds, with every cache off, so the second tier has to earn its place within the
run. An earlier build of shoal and Mesa's llvmpipe are timed in turn with it. A ratio above 1 means that this
build is faster. "Frame" is the median frame, "run" is the whole run, and "first" is the first frame.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench import runners
from tests import harness

LIGHTEST_MS, HEAVIEST_MS = 5, 250
MESA_FRAMES = 4


def measure(
    shader: Path, frames: int, arguments: argparse.Namespace, program: Path, device: str = "cpu"
) -> dict[str, float]:
    options = ["--size", arguments.size, "--frames", frames, *runners.shader_options(arguments)]
    options += ["--cpu", arguments.cpu] if arguments.cpu and device == "cpu" else []
    environment = harness.device_environment(device)
    began = time.monotonic()
    result = harness.run(
        *("bench", shader, "--json", *options, *harness.device_options(device)),
        env=environment,
        timeout=runners.patience(arguments),
        program=program,
    )
    if result.returncode:
        raise harness.ShoalFailedError(device, result.returncode, result.stderr.strip())
    figures = json.loads(result.stdout)
    return {"frame": figures["frame_ms"], "run": time.monotonic() - began, "first": figures["first_frame_ms"]}


def heavy_shaders(arguments: argparse.Namespace) -> Iterator[tuple[Path, float]]:
    """The earlier build chooses, so that making a shader faster does not take it out of the sample."""
    for shader in runners.chosen_shaders(arguments):
        try:
            frame = measure(shader, 3, arguments, arguments.earlier)["frame"]
        except harness.ShoalFailedError:
            continue
        if LIGHTEST_MS <= frame <= HEAVIEST_MS:
            yield shader, frame


def compare(shader: Path, frame_ms: float, arguments: argparse.Namespace) -> dict[str, float]:
    frames = round(1000 * arguments.seconds / frame_ms)
    ours, earlier = (measure(shader, frames, arguments, each) for each in (harness.SHOAL, arguments.earlier))
    ratios = {name: earlier[name] / ours[name] for name in ours}
    if arguments.mesa:
        mesa = measure(shader, MESA_FRAMES, arguments, harness.SHOAL, f"llvmpipe@{arguments.mesa.resolve()}")
        ratios["against Mesa"] = mesa["frame"] / ours["frame"]
    return ratios


def describe(ratios: dict[str, float]) -> str:
    return "  ".join(f"{name} {ratio:5.2f}x" for name, ratio in ratios.items())


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    runners.add_shader_arguments(parser, size="640x360", timeout=20)
    parser.add_argument("--earlier", type=Path, required=True, metavar="PROGRAM", help="the build to beat")
    parser.add_argument("--count", type=int, default=50, metavar="N", help="shaders; default %(default)s")
    parser.add_argument("--seconds", type=float, default=2, metavar="S", help="default %(default)s")
    parser.add_argument("--mesa", type=Path, metavar="PREFIX", help="also time the Mesa installed there")
    parser.add_argument("--cpu", metavar="NAME", help="hold shoal to this processor, such as haswell")
    arguments = parser.parse_args()

    results: list[dict[str, float]] = []
    for shader, frame_ms in heavy_shaders(arguments):
        try:
            results.append(compare(shader, frame_ms, arguments))
            print(f"{shader.name} {frame_ms:6.1f} ms  {describe(results[-1])}", flush=True)
        except harness.ShoalFailedError as failure:
            print(f"{shader.name} failed on {failure.device}: {failure.kind}", flush=True)
        if len(results) == arguments.count:
            break
    for title, summary in (("geometric mean", statistics.geometric_mean), ("lowest", min)) if results else ():
        ratios = {name: summary([each[name] for each in results]) for name in results[0]}
        print(f"{title} of {len(results)}: {describe(ratios)}")
    return 0 if results else 1


if __name__ == "__main__":
    sys.exit(main())
