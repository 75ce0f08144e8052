"""shoal probe."""

import json
from typing import Any

import pytest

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
