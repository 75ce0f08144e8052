"""Tells how near the gradient by the time comes to the truth, with edge terms and without.

The truth is a central difference of pictures with 16 samples in a pixel, over a step that moves them by a
fraction of a pixel. The loss is the blurred difference from a picture a few such steps later. Shaders that do
not move, or that have buffers or inputs, are passed over.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import runners
from bench.gradients import shoal

NEAR = 0.25


def is_plain(path: Path) -> bool:
    return path.suffix != ".json" or runners.is_one_plain_pass(path)


def shown(shader: shoal.Shader, time: float) -> NDArray[Any]:
    return np.nan_to_num(shader.render(time=time)[..., :3]).clip(0, 1)


def ratios(path: Path, arguments: argparse.Namespace) -> list[float] | None:
    """Of each gradient to the truth."""
    width, height = map(int, arguments.size.split("x"))
    options, time = shoal.Options(size=(width, height), timeout=arguments.timeout), arguments.time
    with shoal.Shader(path, **options) as shader:
        start = shown(shader, time)
        detail = sum(np.abs(np.diff(start, axis=axis)).mean() for axis in (0, 1))
        steps = (0.05 / 2**halving for halving in range(10))
        step = next((s for s in steps if np.abs(shown(shader, time + s) - start).mean() < 0.15 * detail), 0)
        by_pixel = start - shown(shader, time + 6 * step)
        for axis in (0, 1, 0, 1):
            by_pixel = (np.roll(by_pixel, 1, axis) + 2 * by_pixel + np.roll(by_pixel, -1, axis)) / 4
        by_pixel *= np.abs(shader.render(time=time)[..., :3] - 0.5) <= 0.5
        if not by_pixel.any():
            return None
        found = [shader.gradient(by_pixel, time=time, edges=edges, names="iTime") for edges in (True, False)]
    with shoal.Shader(path, **options | shoal.Options(samples=16)) as shader, np.errstate(invalid="ignore"):
        change = shader.render(time=time + step) - shader.render(time=time - step)
        truth = float(np.nansum(change[..., :3] * by_pixel, dtype=float)) / (2 * step)
    return [float(each["iTime"]) / truth for each in found] if 0 < abs(truth) < np.inf else None


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    runners.add_shader_arguments(parser, size="128x72", timeout=120)
    arguments = parser.parse_args()
    if arguments.texture:
        parser.error("this runner binds no texture")
    rows, failures = [], 0
    for path in runners.chosen_shaders(arguments, is_plain):
        try:
            row = ratios(path, arguments)
        except shoal.ShoalError as error:
            print(f"{path.name:16} {error}")
            failures += 1
            continue
        if row:
            print(f"{path.name:16} {row[0]:9.3g} with edges, {row[1]:9.3g} without", flush=True)
            rows.append(row)
    for title, column in zip(("with edges", "without"), np.reshape(rows, (-1, 2)).T, strict=True):
        near, signed = int(np.sum(np.abs(column - 1) < NEAR)), int(np.sum(column > 0))
        print(f"{title}: {runners.share(near, len(rows))} within {NEAR:.0%}, {signed} of the right sign")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
