"""Projects written by hand, and the buffers of GLSL Sandbox and glslViewer."""

import numpy as np
import pytest

from tests.dialects.projects import assert_filled, image, save_picture
from tests.helpers import ROOT, Shoal, psnr

FETCH = "#define AT(s) texelFetch(s, ivec2(p), 0)\n"


def test_files_run_after_what_they_read_and_only_once(shoal: Shoal, host: str) -> None:
    shoal.write("parts/count.glsl", image("c = AT(iChannel0) + 1.;", FETCH + '#iChannel0 "self"'))
    shoal.write(
        "parts/tens.glsl", image("c = AT(iChannel1) * 10.;", FETCH + '#iChannel1 "file://count.glsl"')
    )
    directives = '#iChannel0 "parts/tens.glsl"\n#iChannel9 "parts/../parts/count.glsl"'
    shader = image("c = vec4(AT(iChannel0).x, AT(iChannel9).x, 0, 0);", FETCH + directives)
    assert_filled(shoal.render(shader, "--frame", 2, device=host), 30, 3)


def test_a_buffer_may_read_the_last_picture(shoal: Shoal) -> None:
    shoal.write("double.glsl", image("c = AT(iChannel0) * 2.;", FETCH + '#iChannel0 "shader.glsl"'))
    shader = image("c = AT(iChannel0) + 1.;", FETCH + '#iChannel0 "double.glsl"')
    assert_filled(shoal.render(shader, "--frame", 3), 15, 15, 15, 1)


def test_options_and_uniforms(shoal: Shoal) -> None:
    save_picture(shoal.folder / "ramp.png", [[[0] * 4, [255] * 4]])
    directives = """
        #iChannel0 "file://ramp.png"
        #iChannel1::MinFilter "Nearest"
        #iChannel1 "file://ramp.png"
        #iChannel2 "file://ramp.png"
        #iChannel2::WrapMode "Clamp"
        #iUniform float gain = 2.5 in {0., 5.}
        #iKeyboard
    """
    reads = ", ".join(f"textureLod(iChannel{n}, vec2(1., .5), 0.).x" for n in range(3))
    shader = image(f"c = vec4({reads}, isKeyDown(Key_A) ? 0. : gain);", directives)
    assert_filled(shoal.render(shader, "--alpha"), 0.5, 0, 1, 2.5)


def test_shady_maps_and_stock_names(shoal: Shoal) -> None:
    shoal.write("small.glsl", image("c = iResolution.xyxy;"))
    directives = """
        #pragma map small=buffer:small.glsl;6x2
        #pragma map noise=builtin:RGBA Noise Small
        #iChannel0 "stock:rgba-noise-medium"
    """
    shader = image("c = vec4(texture(small, vec2(.5)).xy, noiseSize.x, iChannelResolution[0].x);", directives)
    assert_filled(shoal.render(shader, "--alpha"), 6, 2, 64, 256)


def test_cubemap_wildcard(shoal: Shoal) -> None:
    for level, face in enumerate(["px", "nx", "py", "ny", "pz", "nz"]):
        save_picture(shoal.folder / f"sky_{face}.png", np.full((1, 1, 4), level))
    directives = '#iChannel0 "file://sky_{}.png"\n#iChannel0::Type "CubeMap"'
    shader = image("c = round(texture(iChannel0, vec3(0, -1, 0)) * 255.);", directives)
    assert_filled(shoal.render(shader), 3)


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ('#iChannel0 "gone.png"', "gone.png"),
        ('#iChannel0 "gone.glsl"', "gone.glsl"),
        ('#iChannel0 "stock:marble"', "no stock medium 'marble'; there are:"),
        ('#iChannel0 "https://example.invalid/a.png"', "does not use the network"),
        ('#iChannel0::WrapMode "Spiral"', "it takes: Repeat, Clamp"),
        ("#pragma map a=kinect:on", "no loader 'kinect'"),
    ],
)
def test_a_bad_directive_is_shown(shoal: Shoal, directive: str, message: str) -> None:
    shoal.write("s.glsl", image("c = vec4(0);", "\n" + directive))
    errors = shoal("check", "s.glsl", status=1).stderr
    assert errors.startswith("s.glsl:2:")
    assert message in errors


@pytest.mark.parametrize("name", ["backbuffer", "previous"])
def test_the_sandbox_backbuffer_rounds_to_bytes(shoal: Shoal, host: str, name: str) -> None:
    shader = f"""uniform vec2 resolution; uniform sampler2D {name};
        void main() {{
            gl_FragColor = texture2D({name}, gl_FragCoord.xy / resolution) + vec4(1.4, .4, 300., 0.) / 255.;
        }}"""
    picture = shoal.render(shader, "--frame", 4, device=host)
    assert_filled(np.round(picture * 255, 3), 5, 0, 255)


def test_glslviewer_buffers(shoal: Shoal, host: str) -> None:
    shader = """
        uniform sampler2D u_buffer0; // 0.5
        uniform sampler2D u_doubleBuffer0; // 4x2
        uniform vec2 u_resolution;
        void main() {
        #if defined(BUFFER_0)
            gl_FragColor = u_resolution.xyxy;
        #elif defined(DOUBLE_BUFFER_0)
            gl_FragColor = texture2D(u_doubleBuffer0, vec2(.5));
            gl_FragColor += vec4(texture2D(u_buffer0, vec2(.5)).xy, u_resolution);
        #else
            gl_FragColor = texture2D(u_doubleBuffer0, vec2(.5));
        #endif
        }"""
    assert_filled(shoal.render(shader, "--frame", 2, "--alpha", size="16x20", device=host), 24, 30, 12, 6)


@pytest.mark.usefixtures("mesa")
def test_the_marbling_example_agrees_with_llvmpipe(shoal: Shoal) -> None:
    first, ours, theirs = (
        shoal.render(ROOT / "examples/marbling/main.glsl", "--frame", frame, size="160x90", device=device)
        for frame, device in [(0, "cpu"), (60, "cpu"), (60, "llvmpipe")]
    )
    assert psnr(ours, first) < 15
    assert psnr(ours, theirs) > 45


def test_one_file_holds_a_picture_and_its_sound(shoal: Shoal) -> None:
    save_picture(shoal.folder / "level.png", [[[255, 0, 0, 0]]])
    sound = "vec2 mainSound(float time) { return texture(iChannel0, vec2(time)).xy - .5; }"
    shoal.write("s.glsl", image("c = vec4(1);", sound))
    shoal("render", "s.glsl", "-o", "o.wav", "--frames", 1, "--channel", "0=level.png")
    last = np.frombuffer((shoal.folder / "o.wav").read_bytes()[-4:], "<i2")
    np.testing.assert_allclose(last, [16384, -16384], atol=1)


@pytest.mark.unsanitized
def test_a_cubemap_alone_is_shown_as_a_panorama(shoal: Shoal) -> None:
    picture = shoal.render(
        "void mainCubemap(out vec4 c, vec2 p, vec3 o, vec3 ray) { c.xyz = ray; }", size="2x1"
    )
    np.testing.assert_allclose(picture[0, :, :3], [[-1, 0, 0], [1, 0, 0]], atol=1e-3)
