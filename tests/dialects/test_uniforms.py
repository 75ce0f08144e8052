"""What each dialect's host supplies, what --set overrides, and how the final pass reaches the output."""

import numpy as np
import pytest

from tests.dialects.projects import assert_filled, image, save_picture
from tests.helpers import Shoal


def columns(*values: str, output: str = "c") -> str:
    """Shows one vec4 in each column."""
    return "".join(f"if (int(gl_FragCoord.x) == {i}) {output} = vec4({v});" for i, v in enumerate(values))


def plain(declarations: str, *values: str) -> str:
    return f"{declarations}\nvoid main() {{ {columns(*values, output='gl_FragColor')} }}"


def test_shadertoy_uniforms(shoal: Shoal, host: str) -> None:
    code = columns("iResolution, iSampleRate", "iTime, iTimeDelta, iFrame, iFrameRate", "iMouse", "iDate")
    options = ["--alpha", "--time", 40, "--fps", 4, "--frame", 3, "--mouse", "2,5"]
    picture = shoal.render(image(code), *options, "--date", "2024-02-28T23:59:30", size="4x7", device=host)
    assert picture[0].tolist() == [[4, 7, 1, 44100], [40.75, 0.25, 3, 4], [2, 5, 2, -5], [2024, 1, 29, 10.75]]


def test_defaults_and_the_first_frame_of_a_press(shoal: Shoal) -> None:
    shader = image(columns("iMouse", "iDate"))
    assert shoal.render(shader, "--alpha", size="2x1")[0].tolist() == [[0, 0, 0, 0], [2000, 0, 1, 0]]
    pressed = shoal.render(shader, "--alpha", "--mouse", "3,4", "--time", -1, size="2x1")
    assert pressed[0].tolist() == [[3, 4, 3, 4], [1999, 11, 31, 86399]]


def test_book_of_shaders_uniforms_take_the_declared_type(shoal: Shoal, host: str) -> None:
    shader = plain(
        "uniform vec3 u_resolution; uniform vec2 u_mouse; uniform float u_time, u_delta, u_frame;"
        "uniform ivec4 u_date; uniform sampler2D u_tex0; uniform vec2 u_tex0Resolution;",
        "u_resolution, u_time", "u_mouse, u_delta, u_frame", "u_date", "u_tex0Resolution, 0, 0",
    )  # fmt: skip
    texture = save_picture(shoal.folder / "t.png", np.zeros((3, 5, 4)))
    options = ["--alpha", "--fps", 2, "--frame", 5, "--mouse", "1.5,2", "--channel", f"0={texture}"]
    picture = shoal.render(shader, *options, size="4x2", device=host)
    assert picture[0].tolist() == [[4, 2, 1, 2.5], [1.5, 2, 0.5, 5], [2000, 0, 1, 2], [5, 3, 0, 0]]


@pytest.mark.parametrize(("options", "mouse"), [([], [0.5, 0.5]), (["--mouse", "1,1"], [0.5, 0.25])])
def test_sandbox_uniforms(shoal: Shoal, options: list[str], mouse: list[float]) -> None:
    shader = plain(
        "uniform vec2 resolution, mouse, surfaceSize; uniform float time;",
        "resolution, mouse", "surfaceSize, time, 0",
    )  # fmt: skip
    picture = shoal.render(shader, "--alpha", "--time", 3, *options, size="2x4")
    assert picture[0].tolist() == [[2, 4, *mouse], [0.5, 1, 3, 0]]


SETTABLE = image(
    columns("m[0], m[1]", "a[0], a[1]", "n, u, on, kept", "light.color, light.power", "iTime, buffer, 0, 0"),
    """uniform mat2 m; uniform vec2 a[2]; uniform int n; uniform uint u; uniform bool on;
    uniform float kept = 9., unused, buffer;
    struct Light { vec3 color; float power; }; uniform Light light;""",
)


def test_set_reaches_every_kind_of_uniform(shoal: Shoal, host: str) -> None:
    settings = "m=1,2,3,4 a=5,6,0,0 a[1]=7,8 n=-3 u=4000000000 on=true light=1,2,3,0 light.power=4"
    settings += " unused=1 iTime=12 iMouse=1,2,3,4 buffer=2"
    options = [word for setting in settings.split() for word in ("--set", setting)]
    picture = shoal.render(SETTABLE, "--alpha", *options, size="5x1", device=host)
    assert picture[0].tolist() == [[1, 2, 3, 4], [5, 6, 7, 8], [-3, 4e9, 1, 9], [1, 2, 3, 4], [12, 2, 0, 0]]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("colour=1", "no uniform 'colour'; it has:"),
        ("a[2]=1,2", "no uniform 'a[2]'"),
        ("m=1,2", "'m' takes 4 values, not 2"),
        ("n=1.5", "whole numbers"),
        ("u=-1", "from 0 to 4294967295"),
    ],
)
def test_set_refuses_what_does_not_fit(shoal: Shoal, setting: str, message: str) -> None:
    shoal.write("s.glsl", SETTABLE)
    assert message in shoal("render", "s.glsl", "-o", "o.png", "--set", setting, status=1).stderr


def test_channels_go_by_number_then_declaration_or_by_name(shoal: Shoal, host: str) -> None:
    shader = plain(
        "uniform sampler2D first, idle, third, u_tex7, named, unbound;",
        *(f"texture2D({name}, vec2(.5))" for name in ("u_tex7", "third", "named", "first", "unbound")),
    )
    options = []
    for key, level in {"0": 1, "1": 2, "2": 3, "7": 4, "named": 5, "3": 6, "9": 7}.items():
        path = save_picture(shoal.folder / f"{level}.png", np.full((1, 1, 4), level))
        options += ["--channel", f"{key}={path}"]
    picture = shoal.render(shader, "--alpha", *options, size="5x1", device=host)
    assert np.rint(picture[0, :, ::3] * 255).tolist() == [[4, 4], [3, 3], [5, 5], [1, 1], [0, 255]]


def test_bad_channels_are_named(shoal: Shoal) -> None:
    shoal.write("s.glsl", plain("uniform sampler2D photo;", "texture2D(photo, vec2(0))"))
    save_picture(shoal.folder / "t.png", np.zeros((1, 1, 4)))
    for channel, message in [("foto=t.png", "no sampler 'foto'; it has: photo"), ("0=gone.png", "gone.png")]:
        assert message in shoal("check", "s.glsl", "--channel", channel, status=1).stderr


def test_alpha_and_discarded_pixels(shoal: Shoal, host: str) -> None:
    shader = image("if (p.x < 1.) discard; c = vec4(.25);")
    assert shoal.render(shader, size="2x1", device=host).tolist() == [[[0, 0, 0, 1], [0.25, 0.25, 0.25, 1]]]
    assert shoal.render(shader, "--alpha", size="2x1", device=host).tolist() == [[[0] * 4, [0.25] * 4]]


@pytest.mark.parametrize("count", [4, 5])
def test_samples_measure_coverage_and_stay_centred(shoal: Shoal, host: str, count: int) -> None:
    shader = image(f"c = vec4(p.x < 1. / {count}., gl_FragCoord.y < 3. / {count}., p);")
    picture = shoal.render(shader, "--samples", count, "--alpha", size="2x1", device=host)
    expected = [[1 / count, 3 / count, 0.5, 0.5], [0, 3 / count, 1.5, 0.5]]
    np.testing.assert_allclose(picture[0], expected, atol=1e-6)


def test_softpipe_runs_the_same_pipeline(shoal: Shoal, mesa: None) -> None:
    shader = image("c = texelFetch(iChannel0, ivec2(p), 0) + vec4(1, iTime, 0, 0);", '#iChannel0 "self"')
    assert_filled(shoal.render(shader, "--frame", 2, "--fps", 1, device="softpipe"), 3, 3, 0, 1)


def test_only_the_gl_device_needs_a_driver(shoal: Shoal) -> None:
    shoal.write("s.glsl", image("c = vec4(1);"))
    no_driver = {"__EGL_VENDOR_LIBRARY_FILENAMES": str(shoal.folder / "none.json")}
    shoal("check", "s.glsl", env=no_driver)
    assert "no OpenGL driver" in shoal("check", "s.glsl", "--device", "gl", env=no_driver, status=1).stderr


def test_gl_reports_the_users_line(shoal: Shoal, mesa: None) -> None:
    shoal.write("s.glsl", image("c = vec4(0);\nc = sin(c, c);"))
    assert "s.glsl:4:" in shoal("check", "s.glsl", "--device", "gl", status=1).stderr


def test_reading_an_unbound_channel_draws_one_warning(shoal, host):
    source = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p) + texture(iChannel1, p); }"
    line = ["render", shoal.write("s.glsl", source), "--size", "2x2", "--frames", 3, "-o", "%d.png"]
    line += ["--device", "cpu" if host == "cpu" else "gl", "--channel", "0=stock:bayer"]
    warnings = shoal(*line).stderr
    assert warnings.count("nothing is bound") == 1
    assert "nothing is bound to 'iChannel1'," in warnings
    assert "nothing is bound" not in shoal(*line, "--channel", "1=self").stderr
