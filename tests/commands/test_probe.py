"""shoal probe."""

import json
from typing import Any

import numpy as np
import pytest

import shoal as package
from tests.dialects.projects import image, project, reads, tab
from tests.helpers import Shoal

SHADER = """struct Hit { vec2 at; int id; bool inside; };
void mainImage(out vec4 color, in vec2 position) {
    vec2 uv = position / iResolution.xy;
    float sum = 0.;
    for (int i = 0; i < 3; i++)
        sum += uv.x;
    Hit hit = Hit(uv, -7, true);
    uv.y = dFdx(position.x * 3.), uv.x = iTime;
    if (position.x > 4.)
        sum = 99.;
    color = vec4(sum, uv, hit.id);
}
"""


def probe(shoal: Shoal, source: str, *options: object, name: str = "s.glsl") -> Any:
    shoal.write(name, source)
    return json.loads(shoal("probe", name, "--size", "8x4", "--json", *options).stdout)


def histories(result: Any) -> dict[tuple[int, str], list[Any]]:
    return {
        (entry["line"], entry["name"] + entry["values"][0]["part"]): [
            value["value"] for value in entry["values"]
        ]
        for entry in result["variables"]
    }


def test_values_by_line(shoal: Shoal) -> None:
    result = probe(shoal, SHADER, "--pixel", "1,3", "--time", 2)
    assert (result["color"], result["discarded"], result["not_finite"]) == ([0.5625, 2, 3, -7], False, [])
    assert histories(result) == {
        (2, "color"): [[0, 0, 0, 0]],
        (2, "position"): [[1.5, 3.5]],
        (3, "uv"): [[0.1875, 0.875]],
        (4, "sum"): [[0]],
        (5, "i"): [[0], [1], [2], [3]],
        (6, "sum"): [[0.1875], [0.375], [0.5625]],
        (7, "hit"): [[0.1875, 0.875, -7, True]],
        (8, "uv"): [[2, 3]],
        (11, "color"): [[0.5625, 2, 3, -7]],
    }


def test_parts_of_a_variable(shoal: Shoal) -> None:
    body = "vec3 a[2];\na[int(p.x)] = vec3(1, 2, 3);\na[0].z = 4., a[0].x = 5.;\nc.w = a[0].x;"
    found = histories(probe(shoal, image(body), "--pixel", "1,0"))
    assert (found[4, "a[1]"], found[5, "a[0].xz"], found[6, "c.w"]) == ([[1, 2, 3]], [[5, 4]], [[5]])


def test_text(shoal: Shoal) -> None:
    shoal.write("s.glsl", SHADER)
    text = shoal("probe", "s.glsl", "--size", "8x4", "--pixel", "1,3", "--var", "sum").stdout
    assert text.splitlines() == [
        "pixel 1,3 of s.glsl, frame 0",
        "color = (0.5625, 0, 3, -7)",
        "",
        "s.glsl",
        "    4  float sum = 0.;",
        "         sum = 0",
        "    6  sum += uv.x;",
        "         #0    sum = 0.1875",
        "         #1    sum = 0.375",
        "         #2    sum = 0.5625",
    ]
    text = shoal("probe", "s.glsl", "--size", "8x4", "--pixel", "1,3", "--line", 7).stdout
    assert text.endswith("hit = (.at: 0.1875, 0.875, .id: -7, .inside: true)\n")


def test_the_first_infinity_and_nan_are_found_even_when_hidden(shoal: Shoal) -> None:
    body = """float zero = p.x - 2.5;
        float tame = min(1. / zero, 1.);
        tame += max(sqrt(zero - 1.), 0.);
        c = vec4(tame, zero / zero, 0, 1);"""
    result = probe(shoal, image(body), "--pixel", "2,0")
    assert [(fault["line"], fault["value"]) for fault in result["not_finite"]] == [
        (4, "Infinity"),
        (5, "NaN"),
    ]
    assert result["color"] == [1, "NaN", 0, 1]
    assert probe(shoal, image(body), "--pixel", "3,0")["not_finite"] == []
    assert "first NaN at s.glsl:5: tame += max" in shoal("probe", "s.glsl", "--pixel", "2,0").stdout


def test_the_line_that_discards_is_named(shoal: Shoal) -> None:
    source = """void cut(float x) {
        if (x > 3.) discard;
        if (x > 1.) discard;
    }
    void main() { cut(gl_FragCoord.x); }"""
    assert "discarded_at" not in probe(shoal, source, "--pixel", "0,0")
    assert probe(shoal, source, "--pixel", "3,0")["discarded_at"]["line"] == 2
    assert "discarded at s.glsl:3: if (x > 1.) discard;" in shoal("probe", "s.glsl", "--pixel", "2,0").stdout


def test_an_unbound_channel_is_pointed_out(shoal: Shoal) -> None:
    shoal.write("s.glsl", image("c = texture(iChannel0, p) * texture(iChannel1, p);"))
    warnings = shoal("probe", "s.glsl", "--pixel", "0,0", "--channel", "0=self").stderr
    assert "nothing is bound to 'iChannel1'" in warnings
    assert "iChannel0" not in warnings


def test_a_part_selects_its_variable(shoal: Shoal) -> None:
    assert list(histories(probe(shoal, SHADER, "--pixel", "0,0", "--var", "hit.at"))) == [(7, "hit")]


def test_a_long_loop_keeps_its_first_values_and_its_last(shoal: Shoal) -> None:
    shader = image("int n = 0;\nwhile (n < 100000)\nn++;\nc = vec4(n);")
    (entry,) = probe(shoal, shader, "--pixel", "0,0", "--line", 5, "--iterations", 3)["variables"]
    assert entry["count"] == 100000
    assert [(value["iteration"], *value["value"]) for value in entry["values"]] == [
        (0, 1),
        (1, 2),
        (99999, 100000),
    ]


def test_a_buffer_sees_its_own_last_frame(shoal: Shoal) -> None:
    source = project(
        tab("common", "float twice(float x) {\nfloat y = 2. * x;\nreturn y; }"),
        tab("A", image("float old = texture(iChannel0, p).x;\nc = vec4(twice(old) + 1.);"), reads(0, "A")),
        tab("image", image("if (p.x > 4.) discard;\nc = -texture(iChannel0, p);"), reads(0, "A")),
    )
    options = ["--pixel", "0,0", "--frame", 3]
    assert probe(shoal, source, *options, name="p.json")["color"] == [-15] * 4
    result = probe(shoal, source, *options, "--pass", "A", "--line", "Common:2", name="p.json")
    assert (result["pass"], result["color"], histories(result)) == ("Buffer A", [15] * 4, {(2, "y"): [[14]]})
    assert probe(shoal, source, "--pixel", "5,0", name="p.json")["discarded"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "--pixel X,Y"),
        (["--pixel", "1280,0"], 1, "which is 1280x720"),
        (["--pixel", "0,0", "--var", "total"], 1, "variable 'total'"),
        (["--pixel", "0,0", "--pass", "B"], 1, "no pass 'B'"),
    ],
)
def test_refusals(shoal: Shoal, options: list[str], status: int, message: str) -> None:
    assert message in shoal("probe", shoal.write("s.glsl", SHADER), *options, status=status).stderr


def test_an_endless_loop_times_out(shoal: Shoal) -> None:
    shoal.write("s.glsl", image("for (c = vec4(0); c.x < 2.;) c.x = fract(c.x + p.x);"))
    assert "timed out" in shoal("probe", "s.glsl", "--pixel", "0,0", "--timeout", 0.5, status=1).stderr


MARCHER = """uniform vec3 eye;
uniform float scale, zoom = 2., glow;
vec3 aim(vec3 from) {
    return normalize(-from * zoom);
}
vec3 shade(vec3 from) { return aim(from) * glow; }
void mainImage(out vec4 color, in vec2 position) {
    vec3 points[2] = vec3[2](vec3(iTime + 1.), eye * scale);
    color = vec4(shade(points[0]) + shade(points[int(position.x)]), 1);
}
"""


def unset(found: Any) -> dict[str, bool]:
    return {uniform["name"]: uniform["never_set"] for uniform in found["uniforms"]}


def test_a_nan_has_its_operands_calls_and_uniforms(shoal: Shoal) -> None:
    result = probe(shoal, MARCHER, "--pixel", "1,0", "--set", "scale=3")
    (cause,) = result["causes"]
    assert (cause["line"], cause["operation"], cause["operands"]) == (4, "normalize", [[0, 0, 0]])
    assert (cause["result"], cause["reaches_color"]) == (["NaN"] * 3, True)
    assert [(call["function"], call["line"]) for call in cause["calls"]] == [("aim", 6), ("shade", 9)]
    assert unset(cause) == {"eye": True, "scale": False, "zoom": False}
    assert unset(result) == {"eye": True, "glow": True, "scale": False, "zoom": False, "iTime": False}
    assert package.probe(MARCHER, (1, 0), name="s.glsl", size=(8, 4), uniforms={"scale": 3}) == result


def test_the_cause_leads_and_the_history_is_an_option(shoal: Shoal) -> None:
    command = [
        "probe",
        shoal.write("s.glsl", MARCHER).name,
        "--pixel",
        "1,0",
        "--set",
        "scale=3",
        "--set",
        "glow=1",
    ]
    text = shoal(*command).stdout
    assert text.splitlines()[3:9] == [
        "first NaN at s.glsl:4: return normalize(-from * zoom);",
        "  normalize((-0, -0, -0)) = (NaN, NaN, NaN), which goes into the color",
        "  in aim, called at s.glsl:6: vec3 shade(vec3 from) { return aim(from) * glow; }",
        "  in shade, called at s.glsl:9: color = vec4(shade(points[0]) + shade(points[int(position.x)]), 1);",
        "  never set: eye = (0, 0, 0), first read at s.glsl:8: " + MARCHER.splitlines()[7].strip(),
        "  other uniforms: zoom = 2, scale = 3",
    ]
    assert "points = " not in text
    assert "points = " in shoal(*command, "--history").stdout


def test_the_nan_in_the_color_comes_first_with_its_infinity(shoal: Shoal) -> None:
    body = "float idle = sqrt(-p.x);\nfloat far = 1. / (p.x - .5);\nc = vec4(p.y > 9. ? idle : far - far);"
    causes = probe(shoal, image(body), "--pixel", "0,0")["causes"]
    assert [(cause["line"], cause["text"], cause["first"], cause["reaches_color"]) for cause in causes] == [
        (5, "Infinity - Infinity = NaN", False, True),
        (4, "1 / 0 = Infinity", True, True),
        (3, "sqrt(-0.5) = NaN", True, False),
    ]


def test_a_black_pixel_names_the_uniforms_that_nothing_set(shoal: Shoal) -> None:
    body = "float idle = unused;\nc = tint;\nfor (int i = 0; i < count; i++) c += 1.;"
    result = probe(
        shoal, "uniform vec4 tint; uniform int count; uniform float unused;" + image(body), "--pixel", "0,0"
    )
    found = [
        (uniform["name"], uniform["never_set"], uniform["only_steers"]) for uniform in result["uniforms"]
    ]
    assert (result["causes"], found) == ([], [("tint", True, False), ("count", True, True)])


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("c = vec4(given);", "a uniform = NaN"),
        ("c = vec4(0. / 0.);", "0 / 0 = NaN"),
        ("c = texelFetch(iChannel0, ivec2(p), 0);", "texelFetch(iChannel0, (0, 0)) = (NaN, NaN, NaN, 1)"),
        ("st_assert(given == 1.);", "st_assert(false)"),
    ],
)
def test_other_causes(shoal: Shoal, body: str, text: str) -> None:
    np.save(shoal.folder / "nan.npy", np.full((1, 1), np.nan, np.float32))
    options = ["--pixel", "0,0", "--set", "given=nan", "--channel", "0=nan.npy"]
    cause = probe(shoal, "uniform float given;" + image(body), *options)["causes"][0]
    assert (cause["line"], cause["text"]) == (3, text)
