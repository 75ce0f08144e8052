"""Times shoal and Mesa's llvmpipe in turn on the same shaders and the same cores.

A ratio above 1 means that shoal is faster. Times are in milliseconds, and each is the best of the rounds.
The first frame includes compiling, with every cache off.
"""

import argparse
import json
import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from bench import harness

DEVICES = ("cpu", "llvmpipe")


@dataclass(frozen=True)
class Timing:
    frame: float
    first_frame: float


def measure(shader: Path, device: str, arguments: argparse.Namespace) -> Timing:
    options = ["--size", arguments.size, "--frames", arguments.frames, *harness.shader_options(arguments)]
    output = harness.run_on(device, "bench", shader, "--json", *options, timeout=harness.patience(arguments))
    figures = json.loads(output)
    return Timing(figures["frame_ms"], figures["first_frame_ms"])


def compare(shader: Path, arguments: argparse.Namespace) -> list[Timing]:
    """Alternates between the devices, so that a busy spell on the machine falls on both."""
    rounds = [[measure(shader, device, arguments) for device in DEVICES] for _ in range(arguments.rounds)]
    return [
        Timing(min(timing.frame for timing in timings), min(timing.first_frame for timing in timings))
        for timings in zip(*rounds, strict=True)
    ]


def columns(ours: Timing, theirs: Timing) -> str:
    frame = f"{ours.frame:9.2f} {theirs.frame:9.2f} {theirs.frame / ours.frame:6.2f}x"
    first = f"{ours.first_frame:9.0f} {theirs.first_frame:9.0f} {theirs.first_frame / ours.first_frame:6.2f}x"
    return f"{frame}  {first}"


def geometric_mean(timings: tuple[Timing, ...]) -> Timing:
    return Timing(
        statistics.geometric_mean(timing.frame for timing in timings),
        statistics.geometric_mean(timing.first_frame for timing in timings),
    )


def main() -> int:
    parser = harness.argument_parser(__doc__, jobs=False)
    parser.prog = "./dev bench"
    harness.add_shader_arguments(parser, size="1280x720", timeout=300)
    parser.add_argument("--frames", type=int, default=5, metavar="N", help="default %(default)s")
    parser.add_argument("--rounds", type=int, default=1, metavar="N", help="default %(default)s")
    arguments = parser.parse_args()
    shaders = harness.chosen_shaders(arguments)

    # llvmpipe counts the machine's cores, even those that taskset or a container withholds.
    cores = len(os.sched_getaffinity(0))
    os.environ.setdefault("LP_NUM_THREADS", str(cores))
    width = max(len(name) for name in ["geometric mean of 999", *(shader.name for shader in shaders)])
    heading = f"{'shoal':>9} {'llvmpipe':>9} {'ratio':>7}"
    print(f"{f'{arguments.size}, {cores} cores':{width}} {'frame, ms':>27}  {'first frame, ms':>27}")
    print(f"{'':{width}} {heading}  {heading}")

    results = []
    for shader in shaders:
        try:
            results.append(compare(shader, arguments))
            print(f"{shader.name:{width}} {columns(*results[-1])}", flush=True)
        except harness.ShoalFailedError as failure:
            print(f"{shader.name:{width}} failed on {failure.device}: {failure.kind}", flush=True)
    if results:
        means = map(geometric_mean, zip(*results, strict=True))
        print(f"{f'geometric mean of {len(results)}':{width}} {columns(*means)}")
    return 0 if len(results) == len(shaders) else 1


if __name__ == "__main__":
    sys.exit(main())
