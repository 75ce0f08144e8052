"""shoal.probe gives what the command does, and values that NumPy works out too."""

import json
from typing import Any

import numpy as np
import pytest

import shoal

SUMS = """uniform float gain = 1.;
void mainImage(out vec4 color, vec2 p) {
    vec2 sum = vec2(0);
    for (int i = 1; i <= 50; i++)
        sum += p * gain / float(i);
    if (p.y > 3.) discard;
    color = vec4(sum, iTime, sqrt(1. - p.x));
}
"""
CUBE = "void mainCubemap(out vec4 color, vec2 p, vec3 from, vec3 ray) { color = vec4(ray, iFrame); }"
SHOWN = "void mainImage(out vec4 color, vec2 p) { color = texture(iChannel0, vec3(1, 0, 0)); }"


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"frame": 30, "time": 2, "uniforms": {"gain": 3}}, "--frame 30 --time 2 --set gain=3"),
        ({"variable": "sum.x"}, "--var sum.x"),
        ({"file": "a.glsl", "line": 5, "iterations": 4}, "--line a.glsl:5 --iterations 4"),
    ],
)
def test_the_report_is_the_commands(cli, keywords, flags):
    cli.write("a.glsl", SUMS)
    printed = cli("probe", "a.glsl", "--size", "4x4", "--pixel", "2,1", "--json", *flags.split()).stdout
    assert shoal.probe("a.glsl", (2, 1), size=(4, 4), **keywords) == json.loads(printed)


def test_the_colour_and_a_history_are_arrays():
    found: Any = shoal.probe(SUMS, (2, 1), size=(4, 4), frame=30, variable="sum")
    sums = np.cumsum([2.5, 1.5] / np.arange(1, 51)[:, None], axis=0)
    np.testing.assert_allclose(found.history("sum", line=5), sums, rtol=1e-5)
    np.testing.assert_allclose(found.color, [*sums[-1], 0.5, np.nan], rtol=1e-5)
    assert [(cause["kind"], cause["line"]) for cause in found["causes"]] == [("nan", 7)]
    with pytest.raises(ValueError, match=r":3, .*:5; choose one line"):
        found.history("sum")
    with pytest.raises(KeyError, match=r"no value of 'color'; it has: sum \(line 3\), sum \(line 5\)"):
        found.history("color")
    assert shoal.probe(SUMS, (0, 3), size=(4, 4)).color is None
    assert np.isnan(shoal.probe(SUMS, (2, 1), size=(4, 4)).history("color", 7)[0, 3])


def test_a_shader_probes_what_it_would_draw_with_the_same_keywords():
    with shoal.Shader(SUMS, size=(2, 2), alpha=True) as shader:
        before = shader.render()
        keywords: Any = {"time": 4, "size": (8, 3), "uniforms": {"gain": 2}}
        drawn = shader.render(**keywords)[-1, 7]
        assert shader.probe((7, 0), **keywords).color == pytest.approx(drawn, rel=1e-5, nan_ok=True)
        np.testing.assert_array_equal(shader.render(), before)


def test_a_face_of_a_cubemap_pass(cli):
    cube = {"type": "cubemap", "name": "Cube A", "code": CUBE, "inputs": [], "outputs": [{"id": 41}]}
    reads = [{"id": 41, "channel": 0, "ctype": "cubemap", "src": "/media/previz/cubemap00.png"}]
    image = {"type": "image", "name": "Image", "code": SHOWN, "inputs": reads, "outputs": []}
    cli.write("a.json", json.dumps({"renderpass": [image, cube]}))
    found: Any = shoal.probe("a.json", (512, 512), size=(2, 2), render_pass="Cube A", face="-y")
    np.testing.assert_allclose(found.color, [0, -1, 0, 0], atol=2e-3)


def test_errors_are_in_pythons_terms():
    with shoal.Shader(SUMS, size=(4, 4)) as shader:
        with pytest.raises(TypeError, match=r"pixel must be \(x, y\)"):
            shader.probe(3)  # type: ignore[arg-type]
        with pytest.raises(ValueError, match="face must be one of"):
            shader.probe((0, 0), face="up")  # type: ignore[arg-type]
        with pytest.raises(shoal.ShoalError, match="4x4") as outside:
            shader.probe((4, 0))
        assert outside.value.kind == "argument"
        with pytest.warns(shoal.ShoalWarning, match="no assignment"):
            shader.probe((0, 0), line=1)
