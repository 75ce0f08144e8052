"""Runs mpv user shaders in `shoal filter` and in mpv on llvmpipe, and compares their pictures or their speed.

The picture becomes a clip of 4:2:0 video. `plain` is how near mpv's window is to that with no hook, which
tells a shader that both ran from one that both left out. The status is 1 if any is under 40 dB.

With --speed, a frame's processor time is the difference between a long and a short clip, so compiling is left
out. What a hook that changes nothing takes is then subtracted, which leaves out decoding, encoding and the
display.
"""

import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bench.runners import RESULTS, argument_parser, processor_seconds, share
from tests import harness, mpv
from tests.video.media import ffmpeg

FOLDER = RESULTS / "mpv"
NOTHING = "//!HOOK MAIN\n//!BIND HOOKED\nvec4 hook() { return HOOKED_tex(HOOKED_pos); }\n"
SHORT_FRAMES = 2
Size = tuple[int, int]


def make_clip(arguments: Namespace, frames: int) -> Path:
    clip = FOLDER / f"{frames}.y4m"
    scale = f"scale={arguments.size.replace('x', ':')},format=yuv420p"
    ffmpeg("-loop", 1, "-i", arguments.picture, "-vf", scale, "-frames:v", frames, clip)
    return clip


def run_shoal(shader: Path, clip: Path, window: Size, output: Path) -> None:
    size, cache = "{}x{}".format(*window), {"SHOAL_CACHE": str(FOLDER / "cache")}
    result = harness.run("filter", shader, clip, "--size", size, "-o", output, env=cache, timeout=600)
    if result.returncode:
        raise harness.ShoalFailedError("cpu", result.returncode, result.stderr)


def compare(shaders: list[Path], clip: Path, window: Size, nothing: Path, renderer: str) -> bool:
    plain = mpv.screenshot(nothing, clip, window, output=renderer) / 255
    agreeing = 0
    print(f"{'dB':>6} {'plain':>6}")
    for shader in shaders:
        output = FOLDER / f"{shader.stem}.png"
        try:
            run_shoal(shader, clip, window, output)
        except harness.ShoalFailedError as failure:
            print(f"failed: {failure.message}")
            continue
        theirs = mpv.screenshot(shader, clip, window, output=renderer)
        Image.fromarray(theirs).save(FOLDER / f"{shader.stem}.mpv.png")
        expected = (theirs / 255).astype(np.float32)
        with Image.open(output) as file:
            decibels = harness.psnr((np.asarray(file.convert("RGB")) / 255).astype(np.float32), expected)
        print(
            f"{decibels:6.1f} {harness.psnr(plain.astype(np.float32), expected):6.1f}  {shader.name}",
            flush=True,
        )
        agreeing += decibels >= 40
    print(f"within 40 dB: {share(agreeing, len(shaders))}")
    return agreeing == len(shaders)


def time_frames(arguments: Namespace, window: Size, nothing: Path) -> None:
    short, long = make_clip(arguments, SHORT_FRAMES), make_clip(arguments, SHORT_FRAMES + arguments.frames)
    untimed = ["--untimed", "--framedrop=no"]
    players: dict[str, Callable[[Path, Path], None]] = {
        "shoal": lambda shader, clip: run_shoal(shader, clip, window, FOLDER / "out.y4m"),
        "gpu": lambda shader, clip: mpv.play(shader, clip, window, untimed),
        "gpu-next": lambda shader, clip: mpv.play(shader, clip, window, untimed, "gpu-next"),
    }

    def milliseconds(name: str, shader: Path) -> float:
        play = players[name]
        play(shader, short)  # fills the cache of compiled code, which both runs then use alike
        extra = processor_seconds(partial(play, shader, long)) - processor_seconds(
            partial(play, shader, short)
        )
        return float(1000 * extra / arguments.frames)

    idle = {name: milliseconds(name, nothing) for name in players}
    print("processor ms a frame, and how many times as fast as the faster of mpv's two outputs")
    print(*(f"{name:>9}" for name in players), f"{'ratio':>6}")
    print(*(f"{value:9.1f}" for value in idle.values()), f"{'':6}", "a hook that changes nothing")
    for shader in arguments.shaders:
        ours, *theirs = times = [milliseconds(name, shader) - idle[name] for name in players]
        print(*(f"{value:9.1f}" for value in times), f"{min(theirs) / ours:6.1f}", shader.name, flush=True)


def main() -> int:
    parser = argument_parser(__doc__, jobs=False)
    parser.add_argument("picture", type=Path)
    parser.add_argument("shaders", nargs="+", type=Path, metavar="SHADER")
    parser.add_argument("--size", default="128x96", metavar="WxH", help="the clip's; default %(default)s")
    parser.add_argument("--zoom", type=float, default=2, help="of the window; default %(default)s")
    parser.add_argument(
        "--vo", default="gpu", choices=["gpu", "gpu-next"], help="mpv's output to compare with"
    )
    parser.add_argument("--speed", action="store_true", help="time the frames, rather than compare them")
    parser.add_argument("--frames", type=int, default=60, metavar="N", help="to time; default %(default)s")
    arguments = parser.parse_args()
    width, height = (round(int(side) * arguments.zoom) for side in arguments.size.split("x"))
    FOLDER.mkdir(parents=True, exist_ok=True)
    nothing = FOLDER / "nothing.glsl"
    nothing.write_text(NOTHING)
    if arguments.speed:
        time_frames(arguments, (width, height), nothing)
        return 0
    return (
        0
        if compare(arguments.shaders, make_clip(arguments, 1), (width, height), nothing, arguments.vo)
        else 1
    )


if __name__ == "__main__":
    sys.exit(main())
