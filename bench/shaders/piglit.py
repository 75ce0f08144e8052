"""Runs piglit's generated fs-* tests of the built-in functions of GLSL 1.10 to 1.50.

A test draws one rectangle for each set of uniforms, and probes its colour. Starting the program for each
of some 17,000 draws is slow, so by default a test takes two runs. One is its own shader, unchanged, on one
of the draws. The other wraps the shader to make every draw at once, twice: with the operands varying
from pixel to pixel, and with them uniform. --every-draw runs the unchanged shader on all the draws too.
"""

import argparse
import random
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import runners
from tests import harness
from tests.harness import Picture

TOLERANCE = 0.01  # piglit's default for a probe
_UNIFORM = re.compile(r"^uniform (\w+) (\w+);$", re.MULTILINE)


@dataclass(frozen=True)
class Draw:
    uniforms: dict[str, list[str]]
    colour: list[float]


@dataclass(frozen=True)
class ShaderTest:
    version: str
    source: str
    draws: list[Draw]


def parse(text: str) -> ShaderTest:
    """Refuses any command that it does not know, and any draw that is not probed."""
    pieces = re.split(r"^\[(.+)\]\n", text, flags=re.MULTILINE)
    sections = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    uniforms: dict[str, list[str]] = {}
    rectangles: dict[tuple[str, ...], dict[str, list[str]]] = {}
    draws = []
    for line in sections["test"].splitlines():
        match re.sub(r"[(),]", " ", line).split():
            case [] | ["clear", *_]:
                pass
            case ["uniform", _, name, *values]:
                uniforms[name] = values
            case ["draw", "rect", "ortho", *rectangle]:
                rectangles[tuple(rectangle)] = dict(uniforms)
            case ["probe", "rect", "rgba", x, y, width, height, *colour]:
                draws.append(Draw(rectangles.pop((x, y, width, height)), list(map(float, colour))))
            case _:
                raise ValueError(f"unknown command: {line}")
    if rectangles or not draws:
        raise ValueError("a draw is not probed")
    major, minor = re.findall(r"GLSL >= (\d)\.(\d\d)", sections["require"])[0]
    return ShaderTest(f"#version {major}{minor}\n", sections["fragment shader"], draws)


def all_draws_shader(test: ShaderTest) -> str:
    """Column N makes draw N. Two rows fetch its uniforms by pixel, and two by loop counter."""
    count = len(test.draws)
    body = _UNIFORM.sub(rf"uniform \1 every_\2[{count}];\n\1 \2;", test.source).replace("main()", "tested()")
    fetches = " ".join(f"{name} = every_{name}[draw];" for _, name in _UNIFORM.findall(test.source))
    return f"""{test.version}{body}
        void make(int draw) {{ {fetches} gl_FragColor = vec4(0.5); tested(); }}
        void main() {{
            int column = int(gl_FragCoord.x);
            vec4 colour = vec4(0.5);
            for (int draw = 0; draw < {count}; draw++) {{
                make(draw);
                if (draw == column) colour = gl_FragColor;
            }}
            make(column);
            if (gl_FragCoord.y > 2.0) gl_FragColor = colour;
        }}"""


def check(test: ShaderTest, arguments: argparse.Namespace) -> str | None:
    def render(source: str, uniforms: dict[str, list[str]], width: int) -> Picture:
        options = [
            word for name, values in uniforms.items() for word in ("--set", f"{name}={','.join(values)}")
        ]
        with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
            shader = Path(folder) / "test.frag"
            shader.write_text(source)
            options += ["--alpha", "--math", arguments.math]
            return harness.render(shader, *options, size=f"{width}x4", device=arguments.device)

    def probe(pixels: Picture, draw: Draw, how: str) -> str | None:
        if np.all(np.abs(np.clip(pixels, 0, 1) - draw.colour) <= TOLERANCE):
            return None
        return f"{how}, {draw.uniforms} gives {np.unique(pixels.reshape(-1, 4), axis=0).tolist()}"

    names = test.draws[0].uniforms
    tables = {
        f"every_{name}": [value for draw in test.draws for value in draw.uniforms[name]] for name in names
    }
    picture = render(all_draws_shader(test), tables, len(test.draws))
    faults = [probe(picture[:, column], draw, "wrapped") for column, draw in enumerate(test.draws)]
    for draw in test.draws if arguments.every_draw else [random.Random(test.source).choice(test.draws)]:
        faults.append(probe(render(test.version + test.source, draw.uniforms, 4), draw, "unchanged"))
    return next(filter(None, faults), None)


def main() -> int:
    parser = runners.argument_parser(__doc__)
    parser.add_argument("folder", type=Path, help="a folder with piglit's generated_tests somewhere below it")
    parser.add_argument("--match", default="", metavar="REGEX", help="run only tests whose names match")
    parser.add_argument("--every-draw", action="store_true")
    parser.add_argument("--math", default="fast", choices=["fast", "precise"])
    parser.add_argument("--device", default="cpu", choices=["cpu", "interp", *harness.MESA_DRIVERS])
    arguments = parser.parse_args()
    found = arguments.folder.glob("**/glsl-1.[1-5]0/execution/built-in-functions/fs-*.shader_test")
    paths = sorted(path for path in found if re.search(arguments.match, path.name))
    if not paths:
        sys.exit(f"{arguments.folder}: no tests were found")

    def passes(path: Path) -> bool:
        try:
            fault = check(parse(path.read_text()), arguments)
        except harness.ShoalFailedError as failure:
            fault = str(failure)
        if fault:
            print(f"{path.parents[2].name}/{path.stem}: {fault}", flush=True)
        return fault is None

    passed = sum(runners.in_parallel(passes, paths, arguments.jobs))
    print(f"{runners.share(passed, len(paths))} tests pass")
    return 0 if passed == len(paths) else 1


if __name__ == "__main__":
    sys.exit(main())
