"""Transitions, twigl, Bonzomatic, Ghostty and glslViewer's camera; other outputs; and other languages."""

import colorsys
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.helpers import assert_green, require_tool

GREEN_IF = "({}) ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1)".format
OUTPUTS = """#version 450
layout(location = 0) out vec4 colour;
layout(location = 1) out uvec2 label;
layout(location = 2) out float depths[2];
void main() { colour = vec4(1); label = uvec2(7, 9); depths[0] = 2.; depths[1] = 3.; }
"""


@pytest.mark.parametrize(
    "case",
    [
        "bonzomatic-uniforms.glsl",
        "ghostty-cursor.glsl",
        "glslviewer-camera.frag",
        "isf-defaults.fs",
        "mirror-wrap.glsl",
        "transition-defaults.glsl",
        "twigl-geek.glsl",
        "twigl-geekest.glsl",
    ],
)
def test_shared_cases(shoal, shared, case):
    assert_green(shoal.render(shared / "cases/dialects" / case, "--time", 2))


def test_a_transition_mixes_its_pictures(shoal, host):
    pictures = np.random.default_rng(0).integers(0, 256, (3, 9, 13, 3), np.uint8)
    options = ["--set", "progress=0.25"]
    for i, picture in enumerate(pictures):
        Image.fromarray(picture).save(shoal.folder / f"{i}.png")
        options += ["--channel", f"{i}={shoal.folder}/{i}.png"]
    source = """uniform sampler2D luma;
        vec4 mainImage(vec2 uv) { return getToColor(uv); }
        vec4 transition(vec2 uv) {
            vec4 from = getFromColor(uv);
            return mix(from, mainImage(uv), progress) + ratio * texture2D(luma, uv);
        }"""
    expected = (0.75 * pictures[0] + 0.25 * pictures[1] + 13 / 9 * pictures[2]) / 255
    np.testing.assert_allclose(shoal.render(source, *options, device=host)[..., :3], expected, atol=1e-4)


def test_a_transitions_comments_are_defaults(shoal, host):
    declarations = """
        uniform float time; // = 0.5 ; // not the clock
        uniform ivec2 size;// = ivec2(4, -2) cells
        /* é */ uniform vec3 a /* = vec3(1, 2, 3) */, b /* = 2 */;
        uniform highp float c, d; // = -1.0 / 4.0 (a quarter)
        uniform bool on; /* = true */
        uniform float none; // a comment
    """
    condition = (
        "time == .5 && size == ivec2(4, -2) && a.z == 3. && b == vec3(2) && c + d == -.5 && on && none == 0."
    )
    source = f"{declarations} vec4 transition(vec2 uv) {{ return {GREEN_IF(condition)}; }}"
    assert_green(shoal.render(source, "--time", 2, device=host))


def test_a_function_called_transition_beside_main_is_only_a_function(shoal):
    source = f"""uniform float k; // = 1.0
        vec4 transition(vec2 uv) {{ return {GREEN_IF("k == 0.")}; }}
        void main() {{ gl_FragColor = transition(vec2(0)); }}"""
    assert_green(shoal.render(source))


@pytest.mark.parametrize(
    "source",
    [
        "uniform vec2 resolution, mouse; uniform float frame, time; uniform sampler2D backbuffer;"
        "void main() { gl_FragColor = texture2D(backbuffer, mouse)"
        "+ vec4(frame, resolution.x * mouse.x * 2., time, 0); }",
        "uniform vec2 r, m; uniform float f, t; uniform sampler2D b; out vec4 o;"
        "void main() { o = texture(b, m) + vec4(f, r.x + m.x, t, 0); }",
        "void main() { o += texture(b, m) + vec4(f, r.x + m.x, t + s, 0); }",
        "float i; for (; i++ < 2.;) o.r += f / 2.; o += texture(b, FC.xy / r);"
        "float t = t; o.gb += vec2(r.x, t);",
    ],
    ids=["classic", "geek", "geeker", "geekest"],
)
def test_twigls_modes_add_up_three_frames(shoal, host, source):
    picture = shoal.render(source, "--frame", 2, "--fps", 1, device=host)
    np.testing.assert_allclose(
        picture[..., :3], np.broadcast_to([1 + 2 + 3, 3 * 13, 0 + 1 + 2], (9, 13, 3)), atol=1e-4
    )


def test_twigls_two_targets_see_only_the_frame_before(shoal):
    """Fibonacci's numbers."""
    source = "vec4 p = texture(b0, m), q = texture(b1, m); o0 = f == 1. ? vec4(1) : p + q; o1 = p;"
    assert shoal.render(source, "--frame", 6)[0, 0, 0] == 13
    assert shoal.render(source, "--frame", 6, "--target", "o1")[0, 0, 0] == 8


def test_twigls_colours_and_rotations(shoal):
    row = shoal.render("o.rgb = hsv(FC.x / 7., .6, .8);", size="13x1")[0, :, :3]
    np.testing.assert_allclose(
        row, [colorsys.hsv_to_rgb((x + 0.5) / 7 % 1, 0.6, 0.8) for x in range(13)], atol=1e-5
    )
    turns = "distance(rotate2D(PI / 2.) * vec2(1, 0), vec2(0, 1))"
    turns += "+ distance(rotate3D(PI2 / 3., vec3(2)) * vec3(1, 2, 3), vec3(3, 1, 2))"
    assert_green(shoal.render(f"o = {GREEN_IF(turns + ' < 1e-3')};"))


def test_twigls_noise_is_the_published_simplex_noise(shoal):
    """The values are those of Ashima Arts' snoise at these points."""
    source = "vec4 p = FC.x * vec4(.37, -1.13, 2.71, .59);"
    source += "o.rgb = vec3(snoise2D(p.xy), snoise3D(p.xyz), snoise4D(p));"
    expected = [
        [-0.55251, 0.61485, 0.03608],
        [0.644, -0.0186, 0.00628],
        [-0.38277, 0.24397, -0.0221],
        [0.32986, 0.03553, 0.67855],
    ]
    np.testing.assert_allclose(shoal.render(source, size="4x1")[0, :, :3], expected, atol=1e-4)


@pytest.mark.parametrize("declaration", ["uniform float k;", "#version 330\n"])
def test_a_slip_in_a_plain_shader_is_not_taken_for_twigl(shoal, declaration):
    source = shoal.write("a.frag", declaration + "void main() { gl_FragColor = vec4(t); }")
    assert "undeclared identifier 't'" in shoal("check", source, status=1).stderr


def test_bonzomatic_has_its_spectrum_and_last_frame(shoal, host):
    source = """#version 410 core
        uniform float fGlobalTime, fFrameTime; uniform vec2 v2Resolution;
        uniform sampler1D texFFT, texFFTIntegrated;
        uniform sampler2D texPreviousFrame;
        layout(location = 0) out vec4 out_color;
        float read(sampler1D row) { return texelFetch(row, 4, 0).x; }
        void main() {
            float before = texture(texPreviousFrame, gl_FragCoord.xy / v2Resolution).x;
            bool sums = read(texFFTIntegrated) > read(texFFT) && texture(texFFT, 4.5 / 1024.).x > 0.;
            out_color = vec4(before + fFrameTime, sums && textureSize(texFFT, 0) == 1024, fGlobalTime, 1);
        }"""
    picture = shoal.render(source, "--frame", 2, "--fps", 5, device=host)
    np.testing.assert_allclose(picture[0, 0, :3], [0.6, 1, 0.4], atol=1e-6)


def test_ghosttys_cursor_comes_from_where_it_was(shoal):
    source = """void mainImage(out vec4 c, vec2 p) {
        c = vec4(p.x < 1. ? iCurrentCursor.xy : iPreviousCursor.xy, iTimeCursorChange, 1);
    }"""
    before, after = (shoal.render(source, "--time", time, size="2x1")[0] for time in (1.5, 2.25))
    assert list(after[1, :3]) == [*before[0, :2], 2]
    assert list(after[0, :2]) != list(after[1, :2])


def test_the_camera_and_the_light_yield_to_an_initialiser(shoal):
    condition = "abs(length(u_camera) - u_cameraDistance) < 1e-3 && u_camera.y > 0. && u_light == vec3(0)"
    declarations = "uniform vec3 u_camera, u_light = vec3(0); uniform float u_cameraDistance;"
    assert_green(shoal.render(f"{declarations} void main() {{ gl_FragColor = {GREEN_IF(condition)}; }}"))


@pytest.mark.parametrize("filtering", ["nearest", "linear"])
def test_mirrored_wrap_is_the_picture_beside_its_reflections(shoal, host, filtering):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)
    Image.fromarray(pixels).save(shoal.folder / "a.png")
    Image.fromarray(np.pad(pixels, [(6, 6), (10, 10), (0, 0)], "symmetric")).save(shoal.folder / "wide.png")
    source = "void mainImage(out vec4 c, vec2 p) {{ c = texture(iChannel0, p / vec2(50, 30){}); }}".format
    mirrored, wide = (
        shoal.render(
            source(at), "--channel", f"0={shoal.folder}/{name},filter={filtering}", size="50x30", device=host
        )
        for at, name in [("* 5. - 2.", "a.png,wrap=mirror"), ("", "wide.png,wrap=clamp")]
    )
    # llvmpipe filters a clamped picture in 8 bits, and a mirrored one in floats.
    np.testing.assert_allclose(mirrored, wide, atol=1e-4 if host == "cpu" else 1 / 255)


def test_a_uniform_that_is_read_and_never_set_is_named_once(shoal):
    shoal.write(
        "a.frag",
        """uniform float forgotten, given, unread, zero = 0., u_time; uniform vec2 also[2];
        void main() { gl_FragColor = vec4(forgotten + given + zero + u_time, also[1], 1); }""",
    )
    command = ["render", "a.frag", "--size", "2x2", "--frames", 2, "-o", "%d.png", "--set", "given=0"]
    (warning,) = shoal(*command).stderr.splitlines()
    assert sorted(warning.split("'")[1::2]) == ["also", "forgotten"]
    assert "never set" in warning
    assert not shoal(*command, "--set", "forgotten=1", "--set", "also[1]=1,2").stderr


@pytest.mark.parametrize(("target", "expected"), [("label", [7, 9, 0, 1]), ("depths[1]", [3, 0, 0, 1])])
def test_a_target_is_an_output(shoal, host, target, expected):
    assert list(shoal.render(OUTPUTS, "--target", target, "--alpha", device=host)[0, 0]) == expected


def test_a_target_in_old_glsl_and_in_spirv(shoal):
    source = "void main() { gl_FragData[0] = vec4(1); gl_FragData[2] = vec4(0, 1, 0, 1); }"
    assert_green(shoal.render(source, "--target", "gl_FragData[2]"))
    command = [
        require_tool("glslangValidator"),
        "-V",
        shoal.write("a.frag", OUTPUTS),
        "-o",
        shoal.folder / "a.spv",
    ]
    subprocess.run(command, check=True, capture_output=True)
    assert list(shoal.render(shoal.folder / "a.spv", "--target", "label")[0, 0]) == [7, 9, 0, 1]
    assert "no output 'absent'" in shoal("check", "a.spv", "--target", "absent", status=1).stderr


def test_a_target_is_a_pass(shoal):
    shoal.write(
        "count.glsl",
        '#iChannel0 "self"\nvoid mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p) + 1.; }',
    )
    main = shoal.write(
        "main.glsl", '#iChannel0 "count.glsl"\nvoid mainImage(out vec4 c, vec2 p) { c = vec4(0); }'
    )
    assert shoal.render(main, "--target", "count.glsl", "--frame", 2)[0, 0, 0] == 3


@pytest.mark.parametrize(
    ("target", "message"),
    [("absent", "the outputs are: colour, label, depths"), ("depths[2]", "no element [2]")],
)
def test_a_wrong_target_is_refused(shoal, target, message):
    assert message in shoal("check", shoal.write("a.frag", OUTPUTS), "--target", target, status=1).stderr


HLSL = "float4 main(float4 p : SV_Position) : SV_Target { return float4(0, p.x > 0, 0, 1); }"


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("Godot", "shader_type canvas_item;\nvoid fragment() { COLOR = vec4(1); }"),
        ("WGSL", "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }"),
        ("HLSL", HLSL),
        ("ReShade", '#include "ReShade.fxh"\n' + HLSL),
        ("libretro", "#version 450\n#pragma stage vertex\nvoid main() { gl_Position = vec4(0); }"),
        (
            "libretro",
            "#define A 1\n#if defined(VERTEX)\nvoid main() {}\n#endif",
        ),
    ],
)
def test_another_language_is_refused_by_name(shoal, name, source):
    assert name in shoal("check", shoal.write("a.txt", source), status=1).stderr


def test_the_command_for_hlsl_works(shoal):
    command = shoal("check", shoal.write("shader.hlsl", HLSL), status=1).stderr.split("'")[1].split()
    subprocess.run(
        [require_tool(command[0]), *command[1:]], cwd=shoal.folder, check=True, capture_output=True
    )
    assert_green(shoal.render(shoal.folder / "shader.spv"))


def test_a_comment_does_not_make_another_language(shoal):
    source = shoal.write("a.frag", "// from HLSL: SV_Target\nvoid main() { gl_FragColor = absent; }")
    assert "undeclared identifier" in shoal("check", source, status=1).stderr


@pytest.mark.parametrize(
    "code",
    [
        "void mainImage(out vec4 c, vec2 p) { c = vec4(0, 1, 0, 1); }",
        "vec4 hook() { return vec4(0, 1, 0, 1); }\nvoid main() { gl_FragColor = hook(); }",
    ],
)
def test_a_port_from_mpv_may_keep_its_header(shoal, code):
    assert_green(shoal.render(f"//!HOOK MAIN\n//!BIND HOOKED\n{code}"))


def test_a_port_from_isf_may_keep_its_header(shoal):
    source = """/*{"CATEGORIES": [], "INPUTS": [{"NAME": "level", "TYPE": "float", "DEFAULT": 0.2}]}*/
uniform float level;
void main() { gl_FragColor = vec4(0, level, 0, 1); }"""
    assert_green(shoal.render(source, "--set", "level=1"))


def test_a_frame_counter_does_not_move_sandboxs_mouse(shoal):
    source = """uniform vec2 resolution, mouse; uniform float frame;
        void main() { gl_FragColor = vec4(0, mouse == vec2(.5), 0, 1); }"""
    assert_green(shoal.render(source))
