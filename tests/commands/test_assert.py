"""--assert, and checking a library."""

import numpy as np
import pytest
from PIL import Image

import shoal as package
from tests.dialects.projects import image, project, reads, tab
from tests.helpers import Shoal


def failure(shoal: Shoal, source: str, *options: object, name: str = "s.glsl") -> str:
    """The message. Without the flag, the same command succeeds."""
    command = ["render", shoal.write(name, source).name, "--size", "300x10", *options]
    shoal(*command, "-o", "plain.png")
    message = shoal(*command, "-o", "out.png", "--assert", status=1).stderr
    assert not (shoal.folder / "out.png").exists()
    return message


@pytest.mark.parametrize("number", ["", ", 2"])
def test_a_failed_assertion_names_its_line(shoal, device, number):
    body = f"st_assert(p.x > 0.);\nst_assert(ivec2(p) != ivec2(271, 3){number});\nc = vec4(1);"
    message = failure(shoal, image(body), "--device", device)
    assert message.startswith("s.glsl:4: st_assert failed at pixel 271,3 of s.glsl, frame 0\n")


def test_an_assertion_fails_in_main_and_before_a_discard(shoal):
    source = "void need(bool ok) {\nst_assert(ok); }\nvoid main() { need(gl_FragCoord.x < 9.); discard; }"
    assert failure(shoal, source).startswith("s.glsl:2: st_assert failed at pixel 9,9")


def test_a_nan_is_traced_to_where_it_was_made(shoal):
    body = "float hidden = max(log(-p.x), 0.);\nfloat root = sqrt(299. - p.x);\nc = vec4(hidden, root, 0, 1);"
    message = failure(shoal, image(body))
    assert message.startswith("s.glsl:4: a NaN is drawn at pixel 299,9 of s.glsl, frame 0: sqrt(-0.5) = NaN")


def test_a_nan_in_one_sample_is_found(shoal):
    assert "s.glsl:3: a NaN" in failure(shoal, image("c = vec4(sqrt(299.6 - p.x));"), "--samples", 4)


@pytest.mark.parametrize("fault", ["c.w = asin(c.x);", "st_assert(c.x < 2.);"])
def test_buffers_and_earlier_frames_are_checked(shoal, fault):
    source = project(
        tab("A", image(f"c = vec4(texture(iChannel0, p).x + 1.);\n{fault}"), reads(0, "A")),
        tab("image", image("c = vec4(texture(iChannel0, p).x);"), reads(0, "A")),
    )
    message = failure(shoal, source, "--frame", 5, name="p.json")
    assert "(Buffer A):4:" in message
    assert "of Buffer A, frame 1" in message


def test_a_buffer_of_bytes_is_checked(shoal):
    source = """uniform vec2 resolution; uniform sampler2D backbuffer;
    void main() { gl_FragColor = texture2D(backbuffer, resolution) + sqrt(5. - gl_FragCoord.x); }"""
    assert failure(shoal, source).startswith("s.glsl:2: a NaN is drawn at pixel 5,9")


def test_only_assertions_count_in_a_sound(shoal):
    shoal.write("s.glsl", "vec2 mainSound(int at, float t) {\nst_assert(t < .5);\nreturn vec2(0. / t); }")
    command = ["render", "s.glsl", "-o", "out.wav", "--assert", "--duration"]
    shoal(*command, 0.25)
    assert "s.glsl:2: st_assert failed in the Sound pass" in shoal(*command, 1, status=1).stderr


def test_a_filter_is_checked(shoal):
    Image.new("RGB", (4, 4)).save(shoal.folder / "black.png")
    shoal.write("s.glsl", image("c = normalize(texture(iChannel0, p).rgbr);"))
    assert (
        "s.glsl:3: a NaN"
        in shoal("filter", "s.glsl", "black.png", "-o", "o.png", "--assert", status=1).stderr
    )


@pytest.mark.parametrize("output", ["png", "npy"])
def test_a_good_shader_keeps_its_picture(shoal, output):
    """Neither an infinity, nor a NaN that is hidden or in an alpha that is not kept, is a failure."""
    body = """st_assert(p.x > 0.); if (p.y > 40. && p.x < 9.) discard;
        float nan = sqrt(-p.x);
        c = vec4(sin(p.x * p.y) * 1.1, (p.x - .5) / 510., max(nan, 0.) + 1. / (p.x - 3.5), nan);"""
    command = ["render", shoal.write("s.glsl", image(body)), "--size", "531x45"]
    shoal(*command, "-o", f"plain.{output}")
    shoal(*command, "-o", f"checked.{output}", "--assert")
    assert (shoal.folder / f"plain.{output}").read_bytes() == (
        shoal.folder / f"checked.{output}"
    ).read_bytes()
    assert "a NaN" in shoal(*command, "-o", f"alpha.{output}", "--assert", "--alpha", status=1).stderr


def test_python_raises():
    with package.Shader(image("st_assert(iFrame != 2);\nc = vec4(1);"), size=(2, 2), asserts=True) as shader:
        with pytest.raises(package.ShoalError) as caught:
            shader.render(2)
        assert (caught.value.kind, caught.value.line) == ("assertion", 3)
        assert np.all(shader.render(3) == 1)


LIBRARY = """#define SCALE 2.
struct Lookup { sampler2D map; float gain; };
uniform float unset;
float scene(in vec3 p);
float[2] both(void);
vec4 read(sampler2D map, const in vec2 at) { return texture2D(map, at * SCALE) * unset; }
vec4 read(Lookup lookup) { return read(lookup.map, vec2(lookup.gain)); }
float later(float);
void sum(float terms[3], out float total, inout mat2 turn) { total = later(terms[1]) + both()[0]; }
float later(float x) { return scene(vec3(x)); }
"""


@pytest.mark.parametrize("source", [LIBRARY, "#define PI 3.14159\n"])
def test_a_library_is_checked_but_not_drawn(shoal, source):
    result = shoal("check", shoal.write("lib.glsl", source).name)
    assert result.stdout == "lib.glsl: ok\n"
    assert result.stderr == "shoal: warning: lib.glsl has no entry point, so it is checked as a library\n"
    shoal("render", "lib.glsl", "-o", "out.png", status=1)
    package.check(source)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("vec3 f(vec2 p) { return p; }", "lib.glsl:11:"),
        ("float f(float x) { return missing(x); }", "lib.glsl:11:27: undeclared function 'missing'"),
        ("float f(float x) { return f(x); }", "lib.glsl:11:7: function 'f' is recursive"),
        ("shared float sums[4];", "lib.glsl:11:1: 'shared' cannot be used in a fragment shader"),
        ("float f(float x) { return x;", "lib.glsl:11:"),
        ("float f(float x) { return x; } }", "lib.glsl:11:"),
        ("void mainimage(out vec4 c, vec2 p) { c = vec4(1); }", "no entry point"),
    ],
)
def test_errors_in_a_library_are_found(shoal, more, message):
    assert message in shoal("check", shoal.write("lib.glsl", LIBRARY + more).name, status=1).stderr
