"""Compares exported shaders, run in ONNX Runtime and in PyTorch, with shoal's own picture.

Each graph must also pass ONNX's full checks. A shader that falls short is compared with llvmpipe too, which
tells a fault of the export from a shader that magnifies the last bit of its arithmetic.
"""

import math
import shlex
import sys
import tempfile
from pathlib import Path

import onnx

from bench import runners
from tests import harness
from tests.harness import Picture
from tests.tensor import tensors

GOOD_DB = 30


def exported_picture(shader: Path, target: str, size: str, options: list[object]) -> Picture:
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        path = tensors.export(shader, target, Path(folder), "--size", size, *options)
        if target == "onnx":
            onnx.checker.check_model(path, full_check=True)
        program = tensors.Program(path)
        return program.tiled(*map(int, size.split("x"))) if "--tile" in options else program()


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    runners.add_shader_arguments(parser, size="160x90", timeout=60)
    parser.add_argument("--to", choices=tensors.TARGETS, help="only this target")
    parser.add_argument("--export", default="", metavar="OPTIONS", help="such as --export='--tile 4096'")
    arguments = parser.parse_args()
    options = runners.shader_options(arguments)
    targets = [arguments.to] if arguments.to else tensors.TARGETS
    good = dict.fromkeys(targets, 0)
    rendered = 0
    for shader in runners.chosen_shaders(arguments):
        try:
            expected = harness.render(shader, *options, size=arguments.size)
        except harness.ShoalFailedError as failure:
            print(f"{shader.name:36} does not render: {failure.kind}", flush=True)
            continue
        rendered += 1
        cells, worst = [], math.inf
        for target in targets:
            try:
                picture = exported_picture(
                    shader, target, arguments.size, [*options, *shlex.split(arguments.export)]
                )
            except harness.ShoalFailedError as failure:
                cells.append(f"{target} refused: {failure.kind}")
                continue
            decibels = harness.psnr(expected, picture)
            good[target] += decibels >= GOOD_DB
            worst = min(worst, decibels)
            cells.append(f"{target} {decibels:5.1f} dB")
        if worst < GOOD_DB:
            try:
                mesa = harness.render(shader, *options, size=arguments.size, device="llvmpipe")
                cells.append(f"SHORT; llvmpipe {harness.psnr(expected, mesa):5.1f} dB")
            except harness.ShoalFailedError:
                cells.append("SHORT")
        print(f"{shader.name:36} {'  '.join(cells)}", flush=True)
    for target, count in good.items():
        print(f"{target}: {runners.share(count, rendered)} reach {GOOD_DB} dB")
    return 0 if set(good.values()) == {rendered} else 1


if __name__ == "__main__":
    sys.exit(main())
