"""Valid inputs for each fuzz target, made from the examples and from what the other tests use."""

import io
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, helper

from tests import harness
from tests.bake.operator_cases import FAMILIES, Cases
from tests.compiler.generator import generate
from tests.dialects import projects
from tests.dialects.projects import image, medium, reads, tab
from tests.helpers import ROOT, require_tool
from tests.language.spirv import ENVIRONMENTS, with_main
from tests.mncore import programs

Seeds = Iterator[bytes]
FINDINGS = Path(__file__).parent / "findings"
SHADERS = ROOT / "tests" / "shaders"

PREPROCESSED = """#version 300 es
#extension GL_OES_standard_derivatives : enable
#define JOIN(a, b) a ## b
#define TWICE(f, x) f(f(x)) \\
    + 0.
#if defined(GL_ES) && (__VERSION__ >= 300 || 1 << 2 == 4) && !(7 % 3 - 1) && (~0 & 3) / 1
precision highp float;
#elif 0
#error never
#endif
#ifndef ABSENT
#line 20 1
#undef ABSENT
#else
#pragma optimize(off)
#endif
out vec4 JOIN(col, or); /* a comment */
void main() { color = vec4(TWICE(sin, gl_FragCoord.x), __LINE__, 0x1fu, 1e-3); } // another
"""
DIRECTED = """#include "bath.glsl"
#iChannel0 "file://../textures/tile.png"
#iChannel0::WrapMode "Repeat"
#iChannel1 "self"
#iKeyboard
#iUniform vec2 shift = vec2(1, 2) in {0, 4}
#pragma map tile=image:../textures/tile.png
void mainImage(out vec4 c, vec2 p) {
    c = texture(iChannel0, p + shift) + texture(iChannel1, p) + texture(tile, p) + float(isKeyDown(65));
}
"""
OLD = """varying vec2 uv; uniform sampler2D backbuffer; uniform float time;
void main() { gl_FragColor = texture2D(backbuffer, uv) * time; if (uv.x > .5) discard; }
"""
SAMPLING = """layout(binding = 1) uniform sampler2D flat_; layout(binding = 2) uniform samplerCube sky;
void mainImage(out vec4 c, vec2 p) {
    c = texture(flat_, p) + textureLod(sky, p.xyx, 1.) + texelFetch(flat_, ivec2(p), 0) + dFdx(p.x);
    c += textureGrad(flat_, p, p, p) + vec2(textureSize(flat_, 0)).xyxy + mat4(iTime) * c;
    if (c.x > 3.) discard;
}
"""


def examples() -> list[Path]:
    return sorted(ROOT.glob("examples/*.glsl"))


def kernels() -> list[Path]:
    return sorted(ROOT.glob("examples/compute/*.comp"))


def self_checking(folder: str) -> list[str]:
    check = (SHADERS / "check.glsl").read_text()
    paths = sorted(SHADERS.glob(f"{folder}/*.glsl"))
    return [path.read_text().replace('#include "../check.glsl"', check) for path in paths]


def exported(source: str, kind: str, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        shader, output = Path(folder, "seed.glsl"), Path(folder, f"seed.{kind}")
        shader.write_text(source)
        harness.run("export", shader, "--to", kind, "-o", output, *options).check_returncode()
        return output.read_bytes()


def glsl() -> Seeds:
    for path in [*examples(), *kernels(), ROOT / "examples/marbling/main.glsl"]:
        yield path.read_bytes().replace(b"file://textures", b"file://../textures")
    texts = [PREPROCESSED, DIRECTED, OLD, generate(1), *self_checking("language"), *self_checking("host")]
    yield from (text.encode() for text in texts)
    yield OLD.replace("\n", "\r\n").encode("utf-16")


def shadertoy() -> Seeds:
    plain, sampled = image("c = p.xyxy;"), image("c = texture(iChannel0, p);")
    cube = "void mainCubemap(out vec4 c, vec2 p, vec3 o, vec3 d) { c = d.xyzz; }"
    sound = "vec2 mainSound(int s, float t) { return vec2(t); }"
    feedback = [tab("image", sampled, reads(0, "A")), tab("A", sampled, reads(0, "A", filter="linear"))]
    media = [
        medium(
            0, "texture", "/media/a/0c7bf5fe9462d5bffbd11126e82908e39be3ce56220d900f633d58fb432e56f5.png", 30
        ),
        medium(1, "keyboard", "/presets/tex00.jpg", 33),
        medium(2, "music", "/media/a/song.mp3", 18, wrap="repeat"),
        medium(3, "volume", "/media/a/noise.bin", 39, filter="mipmap"),
    ]
    for tabs in (
        feedback,
        [tab("image", sampled, *media)],
        [tab("image", plain, reads(1, "cube")), tab("cube", cube), tab("sound", sound)],
        [tab("common", "#define X 1"), tab("image", plain, medium(0, "video"), medium(1, "webcam"))],
    ):
        yield projects.project(*tabs).encode()
    yield json.dumps([projects.browser_project(*feedback)]).encode()


def spirv() -> Seeds:
    targets = list(ENVIRONMENTS.values())
    with tempfile.TemporaryDirectory() as folder:
        text, module = Path(folder, "seed.frag"), Path(folder, "seed.spv")
        for index, source in enumerate([SAMPLING, image("c = sin(p.xyxy);"), *self_checking("language")]):
            text.write_text(f"#version 450\n{with_main(source)}")
            command = [require_tool("glslangValidator"), *targets[index % len(targets)], "-o", str(module)]
            subprocess.run([*command, text], check=True, capture_output=True)
            if index % 2:
                subprocess.run(
                    [require_tool("spirv-opt"), "-O", "--strip-debug", module, "-o", module], check=True
                )
            yield module.read_bytes()
        for kernel in kernels():
            command = [require_tool("glslangValidator"), *ENVIRONMENTS["vulkan-1.3"], "-o", str(module)]
            subprocess.run([*command, kernel], check=True, capture_output=True)
            yield module.read_bytes()
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/kernels/*.spv")))


def cut(model: ModelProto, output: str) -> ModelProto:
    """Only what one output needs: a fuzzer does better with many small inputs than with a few large ones."""
    needed, nodes = {output}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    constants = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    outputs = [helper.make_empty_tensor_value_info(output)]
    graph = helper.make_graph(nodes[::-1], "seed", model.graph.input, outputs, constants)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def onnx() -> Seeds:
    for opset in (9, 21):
        for family in FAMILIES:
            cases = Cases(opset, opset)
            family(cases)
            model = cases.model()
            yield from (cut(model, output).SerializeToString() for output in cases.outputs)


def vsm() -> Seeds:
    place = programs.PE
    for opcode, x, y, _, _ in programs.INSTRUCTIONS:
        lines = (
            f"d set $lr0{place} 1 {x}\n{opcode} $lr0 {'$ls0' if y else ''} $ln0 $omr1\nd getd $ln0{place} 1\n"
        )
        yield lines.encode()
    yield from (program.encode() for program in (programs.MASKS, programs.TRANSFERS))
    whole = exported(image("c = vec4(p.x > 2. ? sin(p.y) : iTime);"), "vsm").splitlines(keepends=True)
    yield from (b"".join(whole[at : at + 12]) for at in range(0, len(whole), 12))


def npy() -> Seeds:
    picture = np.arange(24).reshape(2, 3, 4)
    arrays: list[Any] = [
        picture.astype(kind) for kind in ("?", "u1", ">u2", "<i4", ">i8", "<f2", "<f4", ">f8")
    ]
    arrays.append(np.zeros(3, [("position", "<f4", (3,)), ("more", [("id", "<u4"), ("pad", "V4")])]))
    for index, array in enumerate([*arrays, np.asfortranarray(picture), np.array(1.5), np.zeros((0, 2))]):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, version=(index % 3 + 1, 0))
        yield stream.getvalue()


def ir() -> Seeds:
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/passes/*.ir")))
    yield (ROOT / "tests/shaders/every-immediate.ir").read_bytes()
    arrays = "const int t[40] = int[](" + "1, 2, " * 19 + "3, 4); float a[40]; a[int(p.x)] = iTime;"
    yield exported(image(f"{arrays} c = vec4(a[t[int(p.y)]]);"), "ir")
    yield exported((ROOT / "examples/fractal.glsl").read_text(), "ir", "--device", "interp")
    yield from (exported(kernel.read_text(), "ir", "--device", "interp") for kernel in kernels())


TARGETS: dict[str, Callable[[], Seeds]] = {
    make.__name__: make for make in (glsl, onnx, vsm, shadertoy, npy, ir, spirv)
}


def write(target: str, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for index, seed in enumerate(TARGETS[target]()):
        paths.append(folder / f"seed-{index:03}")
        paths[-1].write_bytes(seed)
    return paths
