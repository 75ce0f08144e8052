"""Times shoal and Mesa's llvmpipe in turn on the same shaders and the same cores.

A ratio above 1 means that shoal is faster. Times are in milliseconds, and each is the best of the rounds.
The first frame includes compiling, with every cache off. Where llvmpipe is faster the pictures are compared,
because it drops the work behind some undefined results, such as a division by zero.
"""

import argparse
import json
import os
import statistics
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import runners
from tests import harness


@dataclass(frozen=True)
class Timing:
    frame: float
    first_frame: float


def measure(shader: Path, device: str, arguments: argparse.Namespace) -> Timing:
    options = ["--size", arguments.size, "--frames", arguments.frames, *runners.shader_options(arguments)]
    if arguments.cpu and device == "cpu":
        options += ["--cpu", arguments.cpu]
    output = harness.run_on(device, "bench", shader, "--json", *options, timeout=runners.patience(arguments))
    figures = json.loads(output)
    return Timing(figures["frame_ms"], figures["first_frame_ms"])


def compare(shader: Path, devices: list[str], arguments: argparse.Namespace) -> list[Timing]:
    """Alternates between the devices, so that a busy spell on the machine falls on all."""
    rounds = [[measure(shader, device, arguments) for device in devices] for _ in range(arguments.rounds)]
    return [
        Timing(min(timing.frame for timing in timings), min(timing.first_frame for timing in timings))
        for timings in zip(*rounds, strict=True)
    ]


def columns(timings: list[Timing]) -> str:
    ours, *peers = timings
    frame = "".join(f" {peer.frame:9.2f} {peer.frame / ours.frame:6.2f}x" for peer in peers)
    first = "".join(f" {peer.first_frame:9.0f} {peer.first_frame / ours.first_frame:6.2f}x" for peer in peers)
    return f"{ours.frame:9.2f}{frame}  {ours.first_frame:9.0f}{first}"


def likeness(shader: Path, device: str, arguments: argparse.Namespace) -> str:
    options = runners.shader_options(arguments)
    pictures = [harness.render(shader, *options, size="320x180", device=each) for each in ("cpu", device)]
    return f"  slower than {device}; the pictures agree to {harness.psnr(*pictures):.0f} dB"


def geometric_mean(timings: tuple[Timing, ...]) -> Timing:
    return Timing(
        statistics.geometric_mean(timing.frame for timing in timings),
        statistics.geometric_mean(timing.first_frame for timing in timings),
    )


def parse_arguments() -> argparse.Namespace:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.prog = "./dev bench"
    runners.add_shader_arguments(parser, size="1280x720", timeout=300)
    parser.add_argument("--frames", type=int, default=5, metavar="N", help="default %(default)s")
    parser.add_argument("--rounds", type=int, default=1, metavar="N", help="default %(default)s")
    parser.add_argument("--mesa", type=Path, metavar="PREFIX", help="also time the Mesa installed there")
    parser.add_argument("--cpu", metavar="NAME", help="hold shoal to this processor, such as haswell")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the times as JSON")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    shaders = runners.chosen_shaders(arguments)
    devices = ["cpu", "llvmpipe", *([f"llvmpipe@{arguments.mesa.resolve()}"] if arguments.mesa else [])]

    # llvmpipe counts the machine's cores, even those that taskset or a container withholds.
    cores = len(os.sched_getaffinity(0))
    os.environ.setdefault("LP_NUM_THREADS", str(cores))
    width = max(len(name) for name in ["geometric mean of 999", *(shader.name for shader in shaders)])
    heading = f"{'shoal':>9}" + "".join(
        f" {name:>9} {'ratio':>7}" for name in ["llvmpipe", "--mesa"][: len(devices) - 1]
    )
    titles = "  ".join(title.rjust(len(heading)) for title in ("frame, ms", "first frame, ms"))
    print(f"{f'{arguments.size}, {cores} cores':{width}} {titles}")
    print(f"{'':{width}} {heading}  {heading}")

    results = {}
    for shader in shaders:
        try:
            timings = results[str(shader)] = compare(shader, devices, arguments)
            print(f"{shader.name:{width}} {columns(timings)}", flush=True)
            for device, timing in zip(devices, timings, strict=True):
                if timing.frame < timings[0].frame:
                    print(likeness(shader, device, arguments), flush=True)
        except harness.ShoalFailedError as failure:
            print(f"{shader.name:{width}} failed on {failure.device}: {failure.kind}", flush=True)
    if results:
        means = [geometric_mean(timings) for timings in zip(*results.values(), strict=True)]
        print(f"{f'geometric mean of {len(results)}':{width}} {columns(means)}")
    if arguments.save:
        arguments.save.write_text(json.dumps(results, default=asdict, indent=1))
    return 0 if len(results) == len(shaders) else 1


if __name__ == "__main__":
    sys.exit(main())
