"""SPIR-V files as input: as glslangValidator and spirv-opt write them, and damaged."""

import random
import subprocess

import numpy as np
import pytest

from tests import harness
from tests.compiler.generator import generate
from tests.helpers import ROOT, assert_green, require_tool, slow_after
from tests.language.spirv import ENVIRONMENTS, with_main

SHADERS = ROOT / "tests" / "shaders"
LANGUAGE = sorted(SHADERS.glob("language/*.glsl"))


def assemble(shoal, source, target="opengl", optimize=False, stage="frag"):
    text, module = shoal.write(f"module.{stage}", f"#version 450\n{source}"), shoal.folder / "module.spv"
    subprocess.run([require_tool("glslangValidator"), *ENVIRONMENTS[target], text, "-o", module], check=True)
    if optimize:
        subprocess.run([require_tool("spirv-opt"), "-O", module, "-o", module], check=True)
    return module


def self_checking(path):
    return with_main(
        path.read_text().replace('#include "../check.glsl"', (SHADERS / "check.glsl").read_text())
    )


@pytest.mark.parametrize(
    "optimize", [pytest.param(False, marks=pytest.mark.unsanitized), True], ids=["plain", "optimized"]
)
@pytest.mark.parametrize("shader", LANGUAGE, ids=lambda path: path.stem)
def test_the_language_shaders_are_green(shoal, shader, optimize):
    target = list(ENVIRONMENTS)[(LANGUAGE.index(shader) + 3 * optimize) % len(ENVIRONMENTS)]
    # With an even height, the 2x2 blocks are the same whichever edge the rows are counted from.
    assert_green(shoal.render(assemble(shoal, self_checking(shader), target, optimize), size="13x8"))


@pytest.mark.parametrize("seed", slow_after(2, range(8)))
def test_spirv_opt_does_not_change_a_random_program(shoal, seed):
    """Its output has what glslang's lacks: many phis, and switches that stand for early returns."""
    source = generate(seed, portable=True)
    module = assemble(shoal, with_main(source), optimize=True)
    np.testing.assert_array_equal(shoal.render(module), shoal.render(source, device="interp"))


@pytest.mark.parametrize("target", ENVIRONMENTS)
def test_uniforms_discard_and_the_origin(shoal, device, target):
    source = """
        layout(binding = 0) uniform Inputs { float iTime; vec2 offsets[2]; mat2 turn; };
        layout(location = 0) out vec4 color;
        void main() {
            if (gl_FragCoord.x < 1.0) discard;
            color = vec4(turn * gl_FragCoord.xy + offsets[int(gl_FragCoord.x) % 2], iTime, 1);
        }"""
    options = ["--time", 7, "--set", "offsets=10,20,30,40", "--set", "turn=1,0,2,1"]
    picture = shoal.render(assemble(shoal, source, target), *options, device=device)

    row, column = np.mgrid[:9, :13]
    x, y = column + 0.5, 8.5 - row if target == "opengl" else row + 0.5  # Vulkan counts rows from the top
    expected = np.dstack([x + 2 * y + 10 + 20 * (column % 2), y + 20 + 20 * (column % 2), np.full_like(x, 7)])
    expected[:, 0] = 0
    np.testing.assert_array_equal(picture[..., :3], expected)


def test_push_constants_and_specialization_defaults(shoal):
    source = """
        layout(push_constant) uniform Inputs { vec3 iResolution; };
        layout(constant_id = 0) const int COUNT = 3;
        const int TWICE = 2 * COUNT;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(iResolution.xy, TWICE, 1); }"""
    assert np.all(shoal.render(assemble(shoal, source, "vulkan-1.0")) == (13, 9, 6, 1))


def test_a_loose_bool_uniform(shoal):
    source = """
        layout(location = 0) uniform bool on;
        layout(location = 1) uniform bvec2 pair = bvec2(false, true);
        layout(binding = 0) uniform sampler2D unbound;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(on, pair, 1) * texture(unbound, vec2(0)).a; }"""
    assert np.all(shoal.render(assemble(shoal, source), "--set", "on=true") == (1, 0, 1, 1))


def test_a_vertex_shader_is_refused(shoal):
    module = assemble(shoal, "void main() { gl_Position = vec4(0); }", stage="vert")
    assert "fragment" in shoal("check", module, status=1).stderr.lower()


@pytest.mark.parametrize("kept", [0, 3, 4, 20, 202, 400, -4])
def test_a_truncated_module_is_refused(shoal, kept):
    module = assemble(shoal, self_checking(SHADERS / "language" / "mod.glsl"))
    module.write_bytes(module.read_bytes()[:kept])
    assert "module.spv" in shoal("render", module, "-o", "out.png", status=1).stderr
    assert not (shoal.folder / "out.png").exists()


def test_a_corrupted_module_never_crashes(shoal):
    module = assemble(shoal, self_checking(SHADERS / "language" / "structs.glsl"))
    words = np.frombuffer(module.read_bytes(), np.uint32)
    statuses = []
    for seed in range(40):
        choose, damaged = random.Random(seed), words.copy()
        place = choose.randrange(len(words))
        damaged[place] = choose.choice([0, 0xFFFFFFFF, words[place] ^ 1, choose.randrange(words[3])])
        module.write_bytes(damaged.tobytes())
        command = ["render", module, "-o", shoal.folder / "out.ppm", "--size", "4x4", "--timeout", 5]
        result = harness.run(*command, "--device", "interp")
        assert result.returncode == 0 or (result.returncode == 1 and result.stderr), f"{seed}: {result}"
        statuses.append(result.returncode)
    assert 1 in statuses
