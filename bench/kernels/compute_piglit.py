"""Runs piglit's generated compute tests of built-in functions, for GLSL 4.30 and for 64-bit integers.

A test makes one dispatch for each set of uniforms and writes green or red to an image. Here one invocation
takes each set, so the operands vary, and the image is a buffer.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench import runners
from tests import harness
from tests.kernels import kernels

PRELUDE = """#version 450
#extension GL_ARB_gpu_shader_int64 : enable
layout(binding = 0) buffer Colors { vec4 colors[]; };
#define imageStore(image, at, color) colors[at.x] = color
#define main test
"""


def literal(kind: str, text: str) -> str:
    if "64" in kind:
        return f"{int(text, 0) % 2**64}ul"
    return f"{int(text, 0) % 2**32}u" if kind[0] in "iu" else text


def adapt(text: str) -> tuple[str, list[list[float]]]:
    """Returns the kernel, and the colour that each invocation must give."""
    shader, commands = text.split("[compute shader]")[1].split("[test]")
    shader = re.sub(r"^(#extension|writeonly uniform image2D).*|^uniform ", "", shader, flags=re.MULTILINE)
    assignments: dict[str, str] = {}
    colors: list[list[float]] = []
    cases = ""
    for words in map(str.split, commands.splitlines()):
        if words[:1] == ["uniform"] and words[2] != "tex":
            values = ", ".join(literal(words[1], word) for word in words[3:])
            declared = re.findall(rf"^(\w+) {words[2]};", shader, re.MULTILINE)[0]
            assignments[words[2]] = f"{words[2]} = {declared}({values});"
        elif words[:1] == ["probe"]:
            cases += f"if (gl_LocalInvocationIndex == {len(colors)}) {{ {''.join(assignments.values())} }}\n"
            colors.append([float(word) for word in words[4:7]])
    return f"{PRELUDE}{shader}\n#undef main\nvoid main() {{\n{cases}test();\n}}\n", colors


def passes(path: Path) -> bool:
    source, colors = adapt(path.read_text())
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder) / "test.comp"
        kernel.write_text(source)
        job = kernels.Job(kernel, (1,), {0: np.full((len(colors), 4), -1, np.float32)})
        try:
            fault = "" if np.array_equal(kernels.dispatch(job)[0][0][:, :3], colors) else "a probe fails"
        except harness.ShoalFailedError as failure:
            fault = failure.message.splitlines()[0]
    if fault:
        print(f"{path.parents[2].name}/{path.stem}: {fault}", flush=True)
    return not fault


def main() -> int:
    parser = runners.argument_parser(__doc__)
    parser.add_argument("folder", type=Path, help="a folder with piglit's generated_tests somewhere below it")
    parser.add_argument("--match", default="", metavar="REGEX", help="run only tests whose paths match")
    parser.add_argument("--sample", type=int, help="run only this many, chosen at random with a fixed seed")
    arguments = parser.parse_args()
    found = arguments.folder.glob("**/execution/built-in-functions/cs-*.shader_test")
    suites = ("glsl-4.30", "arb_gpu_shader_int64")
    paths = sorted(p for p in found if p.parents[2].name in suites and re.search(arguments.match, str(p)))
    if not paths:
        sys.exit(f"{arguments.folder}: no tests were found")
    paths = random.Random(0).sample(paths, min(arguments.sample or len(paths), len(paths)))
    passed = sum(runners.in_parallel(passes, paths, arguments.jobs))
    print(f"{runners.share(passed, len(paths))} tests pass")
    return 0 if passed == len(paths) else 1


if __name__ == "__main__":
    sys.exit(main())
