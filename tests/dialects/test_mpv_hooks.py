"""mpv user shaders under `shoal filter`, judged by real mpv's window where its version has the feature."""

import struct
from typing import Any

import numpy as np
import pytest
from PIL import Image

from tests import mpv
from tests.bake import vision
from tests.helpers import slow_after
from tests.video.media import ffmpeg

WIDTH, HEIGHT = 44, 30


def hook(point, colour, *headers, before=""):
    lines = "".join(f"//!{header}\n" for header in (f"HOOK {point}", "BIND HOOKED", *headers))
    return f"{lines}{before}\nvec4 hook() {{ return {colour}; }}\n"


def texture(name, size, kind, data, *headers):
    lines = "".join(
        f"//!{line}\n" for line in (f"TEXTURE {name}", f"SIZE {size}", f"FORMAT {kind}", *headers)
    )
    return f"{lines}{bytes(data).hex()}\n"


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


HERE = "HOOKED_tex(HOOKED_pos)"
SAME = hook("MAIN", HERE)
DOUBLE = ("WIDTH HOOKED.w 2 *", "HEIGHT 2 HOOKED.height *")

PLANES = (
    hook("LUMA", "(HOOKED_texOff(vec2(1, -2)) - HOOKED_texOff(0.5)) * .5 + .5", "SAVE EDGES", "COMPONENTS 1")
    + hook(
        "LUMA", f"{HERE} * .5 + EDGES_tex(EDGES_pos).x * HOOKED_pos.y", "BIND EDGES", *DOUBLE, "OFFSET -1.5 3"
    )
    + hook("CHROMA", f"mix({HERE}.yxzw, LUMA_tex(LUMA_pos).xxxx, .3)", "BIND LUMA")
)
ALIGNED = hook("CHROMA", HERE, "OFFSET 2 -1") + hook(
    "CHROMA", f"1. - {HERE}", "BIND LUMA", "WIDTH LUMA.w", "HEIGHT LUMA.h", "OFFSET ALIGN"
)
POINTS = (
    hook("CHROMA_SCALED", f".25 + .5 * {HERE}")
    + hook("NATIVE", f"{HERE}.xzyw")
    + hook("MAINPRESUB", f"{HERE} * vec4(1, .8, .6, 1)", "WIDTH HOOKED.w 1.5 *")
    + hook("MAIN", f"{HERE} + .2 * NATIVE_tex(NATIVE_pos).x", "BIND NATIVE")
    + hook("PREKERNEL", "PREKERNEL_texOff(-1)")
    + hook("POSTKERNEL", f"mix({HERE}, PREKERNEL_tex(1. - HOOKED_pos), .3)", "BIND PREKERNEL")
    + hook("SCALED", f"{HERE} * (.5 + .5 * HOOKED_pos.y)")
    + hook("OUTPUT", f"vec4({HERE}.rg, dot(vec4(input_size, target_size), vec4(.001, .002, .003, .001)), 1)")
)
CONDITIONS = (
    hook("MAIN", "vec4(1)", "SAVE NEVER", "WHEN OUTPUT.w MAIN.w / 3 >")
    + hook("MAIN", "vec4(0)", "BIND NEVER")
    + hook("MAIN", "vec4(.1, .2, .3, .4)", "SAVE FEW", "COMPONENTS 2", "WIDTH 3", "HEIGHT OUTPUT.h 7 / 1 -")
    + hook(
        "MAIN",
        f"{HERE} * .5 + FEW_tex(FEW_pos).bgar * .3 + FEW_size.y * .01",
        "BIND FEW",
        "WHEN OUTPUT.w NATIVE_CROPPED.w < ! FEW.w 3 = * LUMA.h CHROMA.h - *",
    )
    + hook("MAIN", "vec4(HOOKED_gather(HOOKED_pos + .5 * HOOKED_pt, 1).xyz, 1) * gl_FragCoord.y / 30.")
)
TEXTURES = (
    texture("CURVE", "4", "r8", [0, 200, 40, 255], "FILTER LINEAR")
    + texture(
        "TILE", "2 2", "rg32f", floats(0, 1, 1, 0, 0.5, 0.2, -1, 0.7), "FILTER NEAREST", "BORDER REPEAT"
    )
    + texture("CUBE", "2 2 2", "rgba16", range(0, 256, 4), "FILTER LINEAR", "BORDER CLAMP")
    + texture("HALF", "1 1", "rgba16f", floats(0.25, 0.5, 0.125, 1))
    + hook(
        "MAIN",
        f"vec4(texture(CURVE, {HERE}.r).r, texture(TILE, HOOKED_pos * 1.93).g,"
        f" texture(CUBE, {HERE}.rgb).b, 1) * .7 + texelFetch(HALF, ivec2(0), 0) * .5",
        *(f"BIND {name}" for name in ("CURVE", "TILE", "CUBE", "HALF")),
    )
)
# Each group mirrors its block through shared memory, and each invocation writes two pixels. The last groups
# overhang the picture.
COMPUTE = """\
//!HOOK LUMA
//!BIND HOOKED
//!WIDTH HOOKED.w 2 *
//!COMPUTE 24 7 12 7
shared float tile[7][12];
void hook() {
    uvec2 own = gl_LocalInvocationID.xy;
    ivec2 at = ivec2(gl_GlobalInvocationID);
    tile[own.y][own.x] = HOOKED_mul * texelFetch(HOOKED_raw, min(at, ivec2(HOOKED_size) - 1), 0).x;
    barrier();
    imageStore(out_image, at * ivec2(2, 1), vec4(tile[6u - own.y][11u - own.x]));
    float dimmed = tile[own.y][own.x] * float(gl_NumWorkGroups.y) / 6.;
    imageStore(out_image, at * ivec2(2, 1) + ivec2(1, 0), vec4(dimmed));
}
//!HOOK MAIN
//!BIND HOOKED
//!COMPUTE 16 16
void hook() {
    vec4 colour = HOOKED_texOff(ivec2(0, 1)) + HOOKED_tex(HOOKED_map(gl_WorkGroupID.xy * 16u) * .9);
    imageStore(out_image, ivec2(gl_GlobalInvocationID), colour * float(imageSize(out_image).y) / 60.);
}
"""
LIGHT = hook("LINEAR", f"{HERE} * .5") + hook("SIGMOID", f"{HERE} + .1") + hook("SCALED", f"{HERE} + .05")

# The shader, the video's pixel format, the window, and mpv's options.
CASES: dict[str, tuple[Any, ...]] = {
    "planes": (PLANES, "yuv420p", (88, 60)),
    "compute": (COMPUTE, "yuv420p", (88, 30)),
    "points": (POINTS, "yuv420p", (99, 50)),
    "conditions": (CONDITIONS, "yuv420p", (88, 60)),
    "textures": (TEXTURES, "rgb24", (WIDTH, HEIGHT)),
    "aligned": (ALIGNED, "yuv420p", (WIDTH, HEIGHT)),
    "deep": (PLANES, "yuv422p10le", (70, 41)),
    "grey": (hook("LUMA", "1. - HOOKED_texOff(1)"), "gray", (WIDTH, HEIGHT)),
    "rgb": (hook("RGB", f"{HERE}.gbra", *DOUBLE, "OFFSET 1 2"), "rgb24", (88, 60)),
    "light": (LIGHT, "yuv444p", (88, 60), "--sigmoid-upscaling=yes"),
}


def make_video(shoal, pixel_format="yuv420p"):
    photo = shoal.folder / "photo.png"
    vision.make_photo(photo, WIDTH, HEIGHT)
    if pixel_format == "rgb24":
        return photo
    ffmpeg("-i", photo, "-pix_fmt", pixel_format, "-strict", -1, shoal.folder / "video.y4m")
    return shoal.folder / "video.y4m"


def filtered(shoal, source, *options, video=None):
    """The picture, and what was said."""
    video = video or make_video(shoal, "rgb24")
    said = shoal("filter", shoal.write("hooks.glsl", source), video, "-o", "out.npy", *options).stderr
    return np.load(shoal.folder / "out.npy").squeeze() * 255, said


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", slow_after(5, CASES))
def test_the_window_is_mpvs(shoal, mesa, name):
    source, pixel_format, window, *options = CASES[name]
    video, size = make_video(shoal, pixel_format), "{}x{}".format(*window)
    expected = mpv.screenshot(
        shoal.write("hooks.glsl", source), video, window, "--fbo-format=rgba32f", *options
    )
    assert abs(filtered(shoal, SAME, "--size", size, video=video)[0][..., :3] - expected).mean() > 10
    for device in ("cpu", "interp") if name in ("compute", "textures") else ("cpu", "gl"):
        picture, said = filtered(shoal, source, "--size", size, "--device", device, video=video)
        np.testing.assert_allclose(picture[..., :3].clip(0, 255), expected, atol=2)
        assert not said


def test_a_baked_network_gives_what_onnx_runtime_does(shoal):
    shoal("bake", vision.UPSCALER, "--to", "mpv", "-o", "out")
    source = (shoal.folder / "out/upscaler.glsl").read_text()
    picture, said = filtered(shoal, source, "--size", f"{2 * WIDTH}x{2 * HEIGHT}")
    photo = vision.read_photo(shoal.folder / "photo.png")
    expected = vision.as_picture(vision.run_onnx(vision.UPSCALER, vision.as_tensor(photo) / 255)[0])
    np.testing.assert_allclose(picture[..., :3].clip(0, 255), expected, atol=0.6)
    assert not said


def test_a_layer_with_its_weights_in_the_code_is_compiled_to_the_interpreters_bits(shoal):
    weights = np.random.default_rng(1).normal(0, 0.1, (9, 16))
    taps = [
        f"mat4({', '.join(map(str, row))}) * HOOKED_texOff(ivec2({i % 3 - 1}, {i // 3 - 1}))"
        for i, row in enumerate(weights)
    ]
    source = hook("MAIN", " + ".join(taps))
    compiled, interpreted = (filtered(shoal, source, "--device", name)[0] for name in ("cpu", "interp"))
    assert compiled[..., :3].std() > 10
    np.testing.assert_array_equal(compiled, interpreted)


def test_a_picture_is_split_into_planes_for_hooks_that_need_them(shoal):
    picture, _ = filtered(shoal, hook("CHROMA", "vec4(128. / 255.)") + hook("LUMA", f"1. - {HERE}"))
    with Image.open(shoal.folder / "photo.png") as photo:
        grey = np.asarray(photo.convert("L"))
    np.testing.assert_allclose(picture[..., :3], np.dstack([255 - grey] * 3), atol=0.6)


def test_hooks_see_colour_times_alpha(shoal):
    Image.new("RGBA", (8, 8), (200, 100, 40, 128)).save(shoal.folder / "clear.png")
    source = hook("ALPHA", f"{HERE} * .5") + hook("MAIN", f"{HERE} + vec4(0, 0, 32. / 255., 0)")
    picture, _ = filtered(shoal, source, video="clear.png")
    np.testing.assert_allclose(picture[3, 3], [200, 100, 40 + 32 * 255 / 64, 64], atol=0.01)


PARAMETERS = """\
//!PARAM gain
//!DESC how bright
//!TYPE float
//!MINIMUM 0
//!MAXIMUM 2
0.5

//!PARAM steps
//!TYPE CONSTANT int
2

//!PARAM mode
//!TYPE ENUM DEFINE
DIM
BRIGHT

//!PARAM zoom
//!TYPE uint
1

//!HOOK MAIN
//!BIND HOOKED
//!WIDTH HOOKED.w zoom *
//!WHEN zoom DIM >
vec4 hook() { return vec4(0); }

//!HOOK MAIN
//!BIND HOOKED
#if mode == BRIGHT
#define LEVEL 2.
#else
#define LEVEL 1.
#endif
float room[steps + 1];
vec4 hook() { return vec4(gain, float(room.length()) / 8., LEVEL * HOOKED_size.x / 440., 1); }
"""


@pytest.mark.parametrize(
    ("settings", "expected"),
    [([], [0.5, 3 / 8, 0.1]), (["gain=0.25", "steps=4", "mode=1", "zoom=3"], [0.25, 5 / 8, 0.6])],
)
def test_parameters_are_set_like_uniforms(shoal, settings, expected):
    picture, _ = filtered(shoal, PARAMETERS, *(f"--set={setting}" for setting in settings))
    np.testing.assert_allclose(picture[5, 5, :3] / 255, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("setting", "message"),
    [("gain=3", "from 0 to 2, not 3"), ("mode=2", "from 0 to 1"), ("steps=1.5", "whole"), ("gian=1", "gain")],
)
def test_a_setting_must_suit_its_parameter(shoal, setting, message):
    shader, video = shoal.write("a.glsl", PARAMETERS), make_video(shoal, "rgb24")
    assert message in shoal("filter", shader, video, "--set", setting, "-o", "a.png", status=1).stderr


def test_frames_are_counted_and_timed(shoal):
    ffmpeg("-f", "lavfi", "-i", "testsrc=16x8:d=0.3:r=10", "-pix_fmt", "yuv420p", shoal.folder / "clip.y4m")
    source = "//!PARAM PTS\n//!TYPE float\n0\n" + hook("MAIN", "vec4(frame, PTS, random, 1)")
    shoal("filter", shoal.write("a.glsl", source), "clip.y4m", "-o", "f%d.npy")
    values = np.array([np.load(path)[0, 0] for path in sorted(shoal.folder.glob("f?.npy"))])
    np.testing.assert_allclose(values[:, :2], np.array([[1, 0], [2, 0.1], [3, 0.2]]), atol=1e-6)
    assert len(set(values[:, 2])) == 3 and (values[:, 2] >= 0).all() and (values[:, 2] < 1).all()


def test_a_saved_texture_can_be_the_target(shoal):
    source = hook("MAIN", "vec4(HOOKED_pos, 0, 1)", "SAVE PLACE") + SAME * 3
    picture, _ = filtered(shoal, source, "--target", "PLACE")
    np.testing.assert_allclose(picture[0, -1, :2] / 255, [1 - 0.5 / WIDTH, 0.5 / HEIGHT], atol=1e-6)


def test_render_takes_the_picture_from_channel_0(shoal):
    photo = make_video(shoal, "rgb24")
    picture = shoal.render(hook("MAIN", f"1. - {HERE}"), "--channel", f"0={photo}", size=f"{WIDTH}x{HEIGHT}")
    np.testing.assert_allclose(picture[..., :3] * 255, 255 - vision.read_photo(photo), atol=0.01)
    assert "shoal filter" in shoal("render", "shader.glsl", "--size", "16x9", "-o", "a.png").stderr


def test_channel_0_is_read_only_as_mpv_reads_it(shoal):
    shader, channel = shoal.write("a.glsl", hook("MAIN", HERE)), f"0={make_video(shoal, 'rgb24')}"
    shoal("check", shader, "--channel", f"{channel},filter=linear,wrap=clamp,vflip=true")
    for setting in ("filter=nearest", "filter=mipmap", "wrap=repeat", "wrap=mirror", "vflip=false"):
        assert (
            "no other filter" in shoal("check", shader, "--channel", f"{channel},{setting}", status=1).stderr
        )


def test_a_file_may_be_saved_on_windows(shoal):
    source = "\ufeff" + TEXTURES.replace("\n", " \r\n")
    np.testing.assert_array_equal(filtered(shoal, source)[0], filtered(shoal, TEXTURES)[0])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (hook("MAIN", HERE, "WHEN OUTPUT.w MAIN.w >"), "the WHEN of line 3 is false for a 44x30 video"),
        (hook("MAIN", HERE, *DOUBLE), "enlarge the picture to 88x60"),
        (SAME + hook("MAIN", HERE, "BIND TYPO"), "line 7 binds TYPO, which nothing saves"),
        (hook("XYZ", HERE), "no hook ran"),
    ],
)
def test_what_mpv_would_pass_over_gets_a_warning(shoal, source, message):
    assert message in filtered(shoal, source)[1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SAME + hook("LUMA", "missing", "WHEN 0"), "9:22: undeclared identifier"),
        (SAME + COMPUTE.replace("barrier", "barier"), "14:5: undeclared function"),
        (hook("MIAN", HERE), "1: mpv has no hook point MIAN"),
        (hook("MAIN", HERE, "WIDHT 2"), "3: '//!WIDHT' is not known"),
        (hook("MAIN", HERE, "WIDTH HOOKED.w * 2"), "'*' lacks an operand"),
        (hook("MAIN", HERE, "WIDTH 1 2"), "leaves 2 values"),
        (hook("MAIN", HERE, "WIDTH HOOKED.x"), "'HOOKED.x' is not a number"),
        (hook("MAIN", HERE, "WIDTH NONE.w"), "there is no texture NONE at MAIN"),
        (hook("MAIN", HERE, "HEIGHT 1 0 /"), "must be from 1 to 16384"),
        (hook("MAIN", HERE, "HEIGHT 1e9"), "must be from 1 to 16384"),
        (hook("OUTPUT", HERE, *DOUBLE), "cannot resize or move OUTPUT"),
        (hook("MAIN", HERE, "COMPUTE 8"), "COMPUTE takes"),
        (hook("MAIN", HERE, *["BIND MAIN"] * 16), "limit of 16 BIND"),
        ("//!HOOK MAIN\n\n//!BIND HOOKED\nvec4 hook() { return vec4(0); }", "needs vec4 hook()"),
        (texture("T", "2 2", "rgba8", [1, 2, 3]) + SAME, "need 16 bytes, but it has 3"),
        (texture("T", "1", "bgr8", [1, 2, 3]) + SAME, "the FORMAT 'bgr8' is not"),
        ("//!PARAM p\n//!TYPE float\n//!MAXIMUM 1\n2\n" + SAME, "to 1, not 2"),
        ("//!BUFFER B\n//!VAR int x\n" + SAME, "//!BUFFER is not supported"),
    ],
)
def test_check_finds_faults_even_in_hooks_that_would_not_run(shoal, source, message):
    assert message in shoal("check", shoal.write("a.glsl", source), status=1).stderr


@pytest.mark.parametrize("command", ["analyze", "export --to torch -o a.py"])
def test_a_compute_hook_is_only_run(shoal, command):
    said = shoal(*command.split(), shoal.write("a.glsl", COMPUTE), "--size", "16x16", status=1).stderr
    assert "a COMPUTE hook can be run, but not exported" in said
