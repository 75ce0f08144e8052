"""Compares shoal's pictures with llvmpipe's.

Many shaders amplify rounding until two correct drivers disagree, so a shader is judged only when llvmpipe
and softpipe agree to 40 dB. It passes when shoal and llvmpipe agree to 30 dB. Each miss is saved as one
picture: shoal, llvmpipe, softpipe, and four times the difference between the first two.
"""

import argparse
import sys
from collections import Counter
from enum import Enum
from pathlib import Path

import numpy as np
from PIL import Image

from bench import runners
from tests import harness
from tests.harness import Picture

STABLE_DB = 40
AGREED_DB = 30


class Verdict(Enum):
    AGREES = "agrees"
    MISSES = "MISSES"
    FAILS = "FAILS"
    UNSTABLE = "unstable"
    NO_REFERENCE = "no reference"


def has_no_inputs(shader: Path) -> bool:
    """Whether a Shadertoy project is an Image pass, with at most a Common tab, that reads no channel."""
    if shader.suffix != ".json":
        return b"iChannel" not in shader.read_bytes()
    passes = runners.render_passes(shader)
    return bool(passes) and all(p.get("type") in ("image", "common") and not p.get("inputs") for p in passes)


def save_miss(path: Path, pictures: list[Picture]) -> None:
    difference = 4 * np.abs(np.clip(pictures[0], 0, 1) - np.clip(pictures[1], 0, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack([harness.displayed(picture) for picture in [*pictures, difference]])).save(path)


def judge(shader: Path, arguments: argparse.Namespace) -> tuple[Verdict, str]:
    def render(device: str) -> Picture:
        options = ["--frame", arguments.frame, *runners.shader_options(arguments)]
        timeout = runners.patience(arguments)
        return harness.render(shader, *options, size=arguments.size, device=device, timeout=timeout)

    try:
        ours = render("cpu")
    except harness.ShoalFailedError as failure:
        return Verdict.FAILS, failure.kind
    try:
        llvmpipe, softpipe = render("llvmpipe"), render("softpipe")
    except harness.ShoalFailedError as failure:
        return Verdict.NO_REFERENCE, f"{failure.device}: {failure.kind}"

    agreement, stability = harness.psnr(ours, llvmpipe), harness.psnr(llvmpipe, softpipe)
    figures = f"{agreement:5.1f} dB (softpipe {stability:5.1f} dB)"
    if stability < STABLE_DB:
        return Verdict.UNSTABLE, figures
    if agreement >= AGREED_DB:
        return Verdict.AGREES, figures
    path = arguments.output / f"{shader.name}.png"
    save_miss(path, [ours, llvmpipe, softpipe])
    return Verdict.MISSES, f"{figures} {path}"


def main() -> int:
    parser = runners.argument_parser(__doc__)
    runners.add_shader_arguments(parser, size="128x72", timeout=60)
    parser.add_argument("--frame", type=int, default=0, metavar="N", help="the frame to compare")
    parser.add_argument("--no-inputs", action="store_true", help="leave out shaders with channels or buffers")
    parser.add_argument("--output", type=Path, default=runners.RESULTS / "agreement", metavar="FOLDER")
    arguments = parser.parse_args()
    shaders = runners.chosen_shaders(
        arguments, lambda shader: not arguments.no_inputs or has_no_inputs(shader)
    )

    counts: Counter[Verdict] = Counter()
    width = max(len(shader.name) for shader in shaders)
    verdicts = runners.in_parallel(lambda shader: judge(shader, arguments), shaders, arguments.jobs)
    for shader, (verdict, detail) in zip(shaders, verdicts, strict=True):
        counts[verdict] += 1
        print(f"{shader.name:{width}}  {verdict.value:12}  {detail}", flush=True)

    judged = counts[Verdict.AGREES] + counts[Verdict.MISSES]
    print(f"\n{runners.share(len(shaders) - counts[Verdict.FAILS], len(shaders))} render")
    print(f"{counts[Verdict.UNSTABLE]} are unstable, and Mesa cannot draw {counts[Verdict.NO_REFERENCE]}")
    print(
        f"{runners.share(counts[Verdict.AGREES], judged)} of the rest agree with llvmpipe to {AGREED_DB} dB"
    )
    return 1 if counts[Verdict.MISSES] or counts[Verdict.FAILS] else 0


if __name__ == "__main__":
    sys.exit(main())
