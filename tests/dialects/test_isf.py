"""ISF: the header's inputs, render passes and buffers, and vertex shaders."""

import json
import wave

import numpy as np
import pytest
from PIL import Image

from tests.helpers import assert_green

COPY = "void main() { gl_FragColor = IMG_THIS_PIXEL(inputImage); }"
IMAGE = {"NAME": "inputImage", "TYPE": "image"}


def isf(code, **header):
    return f"/*{json.dumps({'ISFVSN': '2', **header}, indent=1)}*/\n{code}\n"


def verdict(condition):
    return f"void main() {{ gl_FragColor = {condition} ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1); }}"


def photo(shoal, name="photo.png", size=(13, 9), seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)
    Image.fromarray(pixels).save(shoal.folder / name)
    return shoal.folder / name, pixels / 255


def test_inputs_start_at_their_defaults(shoal, host):
    inputs = [
        {"NAME": "time", "TYPE": "float", "DEFAULT": 0.0},  # other hosts' name for the clock
        {"NAME": "filter", "TYPE": "float", "MIN": 2, "MAX": 4},  # a reserved word
        {"NAME": "mode", "TYPE": "long", "VALUES": [7, 8]},
        {"NAME": "on", "TYPE": "bool", "DEFAULT": 1},
        {"NAME": "go", "TYPE": "event"},
        {"NAME": "at", "TYPE": "point2D", "DEFAULT": [0.25, "3"]},
        {"NAME": "tint", "TYPE": "color", "DEFAULT": [0.5, 0, 1]},
        {"NAME": "given", "TYPE": "float", "DEFAULT": 1},
    ]
    own = "time == 0. && filter == 3. && mode == 7 && on && !go && at == vec2(.25, 3) && given == 5."
    hosts = "TIME == 2. && TIMEDELTA == 0. && FRAMEINDEX == 0 && DATE.xyz == vec3(2000, 1, 1)"
    place = "distance(isf_FragNormCoord * RENDERSIZE, gl_FragCoord.xy) < 1e-4"
    source = isf(verdict(f"{own} && tint == vec4(.5, 0, 1, 1) && {hosts} && {place}"), INPUTS=inputs)
    assert_green(shoal.render(source, "--time", 2, "--set", "given=5", device=host))


def test_numbers_count_the_image_inputs(shoal):
    (first, a), (second, b) = photo(shoal), photo(shoal, "mask.png", seed=1)
    code = (
        "void main() { gl_FragColor = IMG_PIXEL(inputImage, gl_FragCoord.xy) - IMG_THIS_NORM_PIXEL(mask); }"
    )
    source = shoal.write("a.fs", isf(code, INPUTS=[{"NAME": "mask", "TYPE": "image"}, IMAGE]))
    picture = shoal.render(source, "--channel", f"0={first}", "--channel", f"1={second}")
    np.testing.assert_allclose(picture[..., :3], a - b, atol=1e-5)
    assert "has 2 inputs" in shoal("check", source, "--channel", f"2={first}", status=1).stderr


def test_an_unbound_image_is_a_stand_in_of_the_pictures_size(shoal):
    code = """void main() {
        gl_FragColor = IMG_THIS_PIXEL(inputImage) * float(IMG_SIZE(inputImage) == RENDERSIZE);
    }"""
    shoal.write("a.fs", isf(code, INPUTS=[IMAGE, {"NAME": "unread", "TYPE": "image"}]))
    warning = shoal("render", "a.fs", "--size", "32x18", "-o", "a.npy").stderr
    assert "stand-in for 'inputImage';" in warning
    assert np.load(shoal.folder / "a.npy")[..., :3].std() > 0.2


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"PASSES": [{"TARGET": "sum", "PERSISTENT": True, "FLOAT": True}]}, 4 * 0.3),
        ({"PASSES": [{"TARGET": "sum", "PERSISTENT": 1}]}, 1),
        ({"PASSES": [{"TARGET": "sum", "FLOAT": True}]}, 0.3),
        ({"PASSES": [{"TARGET": "sum", "FLOAT": True}, {"TARGET": "sum"}, {}]}, 3 * 0.3),
        ({"PASSES": [{"TARGET": "sum", "FLOAT": True}], "PERSISTENT_BUFFERS": ["sum"]}, 4 * 0.3),
        (
            {"PASSES": [{"TARGET": "sum"}], "PERSISTENT_BUFFERS": {"sum": {"FLOAT": True, "WIDTH": 1}}},
            4 * 0.3,
        ),
    ],
)
def test_what_a_buffer_keeps(shoal, header, expected):
    source = isf("void main() { gl_FragColor = IMG_NORM_PIXEL(sum, vv_FragNormCoord) + .3; }", **header)
    np.testing.assert_allclose(shoal.render(source, "--frame", 3)[..., :3], expected, atol=1e-6)


def test_sizes_follow_the_picture_and_the_inputs(shoal, host):
    passes = [
        {"TARGET": "small", "FLOAT": True, "WIDTH": "max($WIDTH / $part, 2^1) - -1", "HEIGHT": "$HEIGHT%5*2"},
        {},
    ]
    code = """void main() {
        gl_FragColor = PASSINDEX < 1 ? RENDERSIZE.xyxy : vec4(IMG_THIS_PIXEL(small).xy, IMG_SIZE(small).x, 1);
    }"""
    source = isf(code, INPUTS=[{"NAME": "part", "TYPE": "float", "DEFAULT": 2}], PASSES=passes)
    np.testing.assert_allclose(shoal.render(source, device=host)[4, 6, :3], [7, 8, 7], atol=1e-5)
    np.testing.assert_allclose(
        shoal.render(source, "--set", "part=4", device=host)[4, 6, :3], [4, 8, 4], atol=1e-5
    )
    np.testing.assert_allclose(
        shoal.render(source, "--target", "small", device=host)[0, 0, :3], [7, 8, 7], atol=1e-5
    )


@pytest.mark.parametrize(
    "imported", [{"inputImage": {"PATH": "photo.png"}}, [{"NAME": "inputImage", "PATH": "photo.png"}]]
)
def test_an_imported_image_is_upright(shoal, imported):
    _, pixels = photo(shoal)
    np.testing.assert_allclose(
        shoal.render(shoal.write("a.fs", isf(COPY, IMPORTED=imported)))[..., :3], pixels, atol=1e-5
    )


def test_two_cubemaps_may_share_their_first_face(shoal):
    for color in ("red", "blue"):
        Image.new("RGB", (2, 2), color).save(shoal.folder / f"{color}.png")
    imported = {"one": {"PATH": ["red.png"] * 6}, "two": {"PATH": ["red.png"] + ["blue.png"] * 5}}
    code = verdict("textureCube(one, vec3(0, 1, 0)).r > .9 && textureCube(two, vec3(0, 1, 0)).b > .9")
    assert_green(shoal.render(shoal.write("a.fs", isf(code, IMPORTED=imported))))


def test_one_sound_serves_both_audio_inputs(shoal):
    """A tone of 2,756 Hz is a quarter of the way along the spectrum."""
    with wave.open(str(shoal.folder / "tone.wav"), "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes((16384 * np.sin(np.arange(44100) * np.pi / 8)).astype("<i2").tobytes())
    inputs = [{"NAME": "wave", "TYPE": "audio"}, {"NAME": "bins", "TYPE": "audioFFT", "MAX": 256}]
    code = """void main() {
        gl_FragColor = vec4(IMG_THIS_PIXEL(wave).g, IMG_THIS_PIXEL(bins).b, IMG_SIZE(bins).x, 1);
    }"""
    options = ["--channel", f"0={shoal.folder / 'tone.wav'}", "--time", 0.5]
    row = shoal.render(isf(code, INPUTS=inputs), *options, size="512x1")[0]
    np.testing.assert_allclose([row[:, 0].min(), row[:, 0].max()], [0.25, 0.75], atol=0.02)
    assert abs(row[:, 1].argmax() - 128) <= 3
    assert row[0, 2] == 256


def test_varyings_are_interpolated_from_the_corners(shoal, host):
    """u * u is 0 or 1 at the corners, so it arrives as u. Both files have a `scale` and a `K`."""
    shoal.write(
        "a.vs",
        """#define K 1.
        varying float square; varying vec2 pair[2]; varying mat2 turn;
        const float scale = 3.;
        void main() {
            isf_vertShaderInit();
            square = K * isf_FragNormCoord.x * isf_FragNormCoord.x;
            pair[1] = scale * isf_FragNormCoord;
            turn = mat2(RENDERSIZE.x);
        }""",
    )
    code = """#define K 2.
        varying float square; varying vec2 pair[2]; varying mat2 turn;
        const float scale = K;
        void main() { gl_FragColor = vec4(square, pair[1].y * scale, turn[1][1], 1); }"""
    picture = shoal.render(shoal.write("a.fs", isf(code)), device=host)
    u, v = np.meshgrid((np.arange(13) + 0.5) / 13, (np.arange(9)[::-1] + 0.5) / 9)
    np.testing.assert_allclose(picture[..., :3], np.stack([u, 6 * v, 13 + 0 * u], axis=-1), atol=1e-5)


def test_a_moved_quad_is_drawn_in_perspective(shoal, host):
    """The right edge is twice as far, so x = (2u - 1) / (1 + u), and the height is 1 / (1 + u)."""
    shoal.write("a.vs", "void main() { isf_vertShaderInit(); gl_Position.w = 1. + isf_FragNormCoord.x; }")
    source = shoal.write("a.fs", isf("void main() { gl_FragColor = vec4(isf_FragNormCoord, 1, 1); }"))
    picture = shoal.render(source, "--alpha", size="32x18", device=host)
    x, y = np.meshgrid((np.arange(32) + 0.5) / 16 - 1, (np.arange(18)[::-1] + 0.5) / 9 - 1)
    u = (x + 1) / (2 - x)
    v = (y * (1 + u) + 1) / 2
    covered = (u <= 1) & (v >= 0) & (v <= 1)
    expected = np.stack([u, v, 1 + 0 * u, 1 + 0 * u], axis=-1) * covered[..., None]
    np.testing.assert_allclose(picture, expected, atol=1e-5)


def test_a_header_as_people_save_it(shoal):
    header = '// A licence\r\n/*\r\n{ "DESCRIPTION": "two\r\nlines, ]",'
    header += '"INPUTS": [{"NAME": "k", "TYPE": "long", "DEFAULT": 2,},],}\r\n*/'
    code = "uniform int k; out vec4 color; void main() { uint n = 2; color = vec4(0, n == k, 0, 1); }"
    assert_green(shoal.render(shoal.write("a.fs", b"\xef\xbb\xbf" + (header + code).encode())))


def test_another_hosts_json_is_only_a_comment(shoal):
    source = '/*{ "PASSES": [{"TARGET": "a b"}] }*/ uniform float time;' + verdict("time == 2.")
    assert_green(shoal.render(source, "--time", 2))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('\n/*{ "INPUTS":\n [1 2] }*/ void main() {}', "a.fs:3:5: the ISF header is not valid JSON"),
        (isf(COPY, INPUTS=[{"NAME": "a; float b", "TYPE": "float"}]), "'a; float b' in INPUTS is not a name"),
        (isf(COPY, INPUTS=[{"TYPE": "float"}]), 'has no "NAME"'),
        (isf(COPY, INPUTS=[{"NAME": "a", "TYPE": "text"}]), "the types are"),
        (isf(COPY, INPUTS={}), "must be an array"),
        (isf(COPY, PASSES=[{"TARGET": "a", "WIDTH": "$WIDTH / $none"}]), "at 'none'"),
        (isf(COPY, PASSES=[{"TARGET": "a", "WIDTH": "(" * 10000}]), 'cannot read the "WIDTH"'),
        (isf(verdict("true"), PASSES=[{"TARGET": "a", "WIDTH": "1e9"}]), "over the limit"),
        (isf(COPY, IMPORTED={"inputImage": {"PATH": "absent.png"}}), "absent.png"),
        (isf("\nvoid main() { gl_FragColor = absent; }"), "a.fs:5:30: undeclared identifier 'absent'"),
    ],
    ids=range(10),
)
def test_a_fault_is_named(shoal, source, message):
    assert message in shoal("check", shoal.write("a.fs", source), status=1).stderr


def test_a_fault_in_the_vertex_shader_names_that_file(shoal):
    shoal.write("a.vs", "void main() {\n  gl_Position = absent;\n}")
    assert "a.vs:2:17:" in shoal("check", shoal.write("a.fs", isf(verdict("true"))), status=1).stderr


def test_a_lasting_buffer_of_bytes_is_read_exactly(shoal, host):
    """A checkerboard that inverts itself, and turns grey wherever a neighbour leaks into a read."""
    code = """void main() {
        float old = IMG_PIXEL(state, gl_FragCoord.xy).r, first = mod(gl_FragCoord.x + gl_FragCoord.y, 2.);
        gl_FragColor = vec4(FRAMEINDEX == 0 ? first : old == 0. ? 1. : old == 1. ? 0. : .5, .301, 0, 1);
    }"""
    picture = shoal.render(
        isf(code, PASSES=[{"TARGET": "state", "PERSISTENT": True}]), "--frame", 3, size="97x53", device=host
    )
    assert set(picture[..., 0].flat) == {0, 1}
    np.testing.assert_allclose(picture[..., 1], 77 / 255, atol=1e-6)


@pytest.mark.parametrize("link", ["a.vs", "photo.png"])
def test_confinement_holds_for_the_vertex_shader_and_imports(shoal, link):
    photo(shoal)
    shoal.write("a.vs", "void main() { isf_vertShaderInit(); }")
    source = shoal.write("jail/a.fs", isf(COPY, IMPORTED={"inputImage": {"PATH": "photo.png"}}))
    for name in ("a.vs", "photo.png"):
        shoal.write(f"jail/{name}", (shoal.folder / name).read_bytes())
    shoal("check", source, "--confine", "jail")
    (source.parent / link).unlink()
    (source.parent / link).symlink_to(shoal.folder / link)
    shoal("check", source)
    assert "--confine" in shoal("check", source, "--confine", "jail", status=1).stderr


def test_filter_gives_a_transition_its_ends_in_order(shoal):
    (first, a), (second, b) = photo(shoal), photo(shoal, "second.png", seed=1)
    inputs = [
        {"NAME": "endImage", "TYPE": "image"},
        {"NAME": "startImage", "TYPE": "image"},
        {"NAME": "progress", "TYPE": "float"},
    ]
    code = (
        "void main() { gl_FragColor = mix(IMG_THIS_PIXEL(startImage), IMG_THIS_PIXEL(endImage), progress); }"
    )
    shoal(
        "filter",
        shoal.write("a.fs", isf(code, INPUTS=inputs)),
        first,
        second,
        "--set",
        "progress=0.25",
        "-o",
        "a.npy",
    )
    np.testing.assert_allclose(np.load(shoal.folder / "a.npy")[..., :3], 0.75 * a + 0.25 * b, atol=1e-5)


@pytest.mark.parametrize(
    ("declaration", "is_ported"),
    [
        ("uniform float level;", True),
        ("  uniform highp float level;", True),
        ("uniform /* both */ float other,\n level;", True),
        ("/*\nuniform float level;\n*/", False),
        ("// uniform float level;", False),
    ],
)
def test_a_file_that_declares_its_inputs_was_ported(shoal, declaration, is_ported):
    """The header's default then means nothing."""
    code = f"{declaration}\nvoid main() {{ gl_FragColor = vec4(level); }}"
    source = isf(code, INPUTS=[{"NAME": "level", "TYPE": "float", "DEFAULT": 0.5}])
    assert shoal.render(shoal.write("a.fs", source))[0, 0, 0] == (0 if is_ported else 0.5)
