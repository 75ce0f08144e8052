"""Each dialect's shaders paint green, through glslang and as the text that an OpenGL driver is given."""

import numpy as np
import pytest

from tests.helpers import assert_green

PAINT = "#define PAINT(ok) vec4(!(ok), ok, 0, 1)\n"


def image(body, before=""):
    """A Shadertoy pass whose body sets `ok`. `zero` is 0, but not while compiling."""
    return f"""{before}
void mainImage(out vec4 color, in vec2 pixel) {{
    float zero = min(iTime, 0.);
    bool ok;
    {body}
    color = vec4(!ok, ok, 0, 1);
}}"""


@pytest.fixture(params=["interp", pytest.param("llvmpipe", marks=pytest.mark.unsanitized)])
def target(request):
    if request.param == "llvmpipe":
        request.getfixturevalue("mesa")
    return request.param


SHADERS = {
    "book of shaders": """
        #ifdef GL_ES
        precision mediump float;
        #endif
        uniform vec2 u_resolution;
        varying vec2 v_texcoord;
        void main() {
            bool ok = distance(v_texcoord, gl_FragCoord.xy / u_resolution) < 1e-6 && __VERSION__ == 100;
            gl_FragColor = PAINT(ok && u_resolution == vec2(13, 9) && GL_ES == 1);
        }""",
    "sandbox": """
        precision highp float;
        uniform vec2 resolution, surfaceSize;
        varying vec2 surfacePosition;
        #extension GL_OES_standard_derivatives : enable
        void main(void) {
            vec2 expected = (gl_FragCoord.xy / resolution - .5) * surfaceSize;
            gl_FragData[0] = PAINT(distance(surfacePosition, expected) < 1e-6 && dFdx(gl_FragCoord.x) == 1.);
            gl_FragData[1] = vec4(1);
        }""",
    "later keywords as names": """
        #version 100
        uniform sampler2D texture;
        struct layout { float flat, length; };
        int round(float smooth) { return int(smooth) + 10; }
        float inverse(float x) { return 1. / x; }
        void main() {
            float uint = 2., switch = 3., input = 4., param, a__b = 1., GL_SPIRV = 1., shoal_color = 1.;
            layout sample = layout(uint, switch);
            switch += input + param + a__b * GL_SPIRV * shoal_color;
            bool ok = round(1.5) == 11 && inverse(input) == .25 && sample.length == 3. && switch == 8.;
            gl_FragColor = PAINT(ok && texture2D(texture, vec2(0)).r == 0.);
        }""",
    "old scopes": """
        #version 110
        float twice(float x) { float y = x; float x = 2. * y; return x; }
        void main() {
            float twice = twice(1.), sum = 0.;
            for (int i = 0; i < 2; i++) { float i = 5.; sum += i; }
            gl_FragColor = PAINT(twice == 2. && sum == 10. && gl_TexCoord[0].x < 1.);
        }""",
    "uniform initialisers": """
        #version 120
        uniform float gain = 2. * 3.;
        uniform vec2 pair[2] = vec2[](vec2(1, 2), vec2(3, 4));
        uniform bool on = true;
        void main() { gl_FragColor = PAINT(gain == 6 && pair[1].x == 3 && on); }""",
    "overloads of built-ins": """
        #version 330 core
        float max(float a, float b, float c) { return max(a, max(b, c)); }
        in vec2 uv;
        out vec4 color;
        void main() {
            color = PAINT(max(uv.x, 7., uv.y) == 7. && max(0, uv.x) > 0);
        }""",
    "es 3.10": """
        #version 310 es
        precision highp float;
        layout(location = 0) in highp vec2 uv;
        layout(location = 0) out lowp vec4 color;
        void main() {
            int grid[2][2] = int[2][2](int[2](1, 2), int[2](3, 7));
            color = PAINT(bitCount(grid[1][1 + int(uv.x)]) == 3 && __VERSION__ == 310);
        }""",
    "desktop 4.60": """
        #version 460
        #ifdef GL_ES
        #error not here
        #endif
        layout(location = 3) uniform float gain = 2;
        out vec4 color;
        void main() {
            const float x = gl_FragCoord.x;
            vec2 pair[] = {{1, 2}, {3, 4},};
            [[unroll]] for (int i = 0; i < 2; i++) pair[i] *= gain;
            color = PAINT(dFdxFine(x) == 1 && pair[1].y == 8 && gain.xx == vec2(2));
        }""",
    "vulkan": """
        #version 450
        #extension GL_ARB_separate_shader_objects : enable
        layout(set = 0, binding = 1) uniform texture2D picture;
        layout(binding = 2, set = 0) uniform sampler linear;
        layout(constant_id = 0) const int COUNT = 3;
        layout(location = 0) out vec4 color;
        void main() {
            float row[COUNT];
            color = PAINT(row[2] == 0 && texture(sampler2D(picture, linear), vec2(0)).r == 0);
        }""",
    "main beside mainImage": """
        uniform vec2 resolution;
        void mainImage(out vec4 color, vec2 pixel) {
            color = PAINT(pixel.x < 0. && resolution == iResolution.xy);
        }
        void main() { mainImage(gl_FragColor, -gl_FragCoord.xy); }""",
    "redeclared uniforms": image(
        "ok = early() == 13. && iGlobalTime == iTime && own == 0. && iMouse.x == 0. && iFrame == 4.;",
        """float early() { return iResolution.x; }
        uniform vec3 iResolution;
        uniform float iGlobalTime, own, iTime;
        uniform vec2 iMouse;
        out vec4 fragColor;
        const float iFrame = 4.;""",
    ),
    "names that hide the host's": image(
        "float iTime = 5.; vec4 texture = texture2D(iChannel0, pixel);"
        "ok = iGlobalTime == 0. && iTime == 5. && texture == textureLod(iChannel0, pixel, 0.);"
    ),
    "macros cannot reach the host": image("ok = true;")
    + "\n#define vec4 @\n#define main @\n#define mainImage @\n#define gl_FragCoord @\n#define xy @",
    "entry renamed by a macro": """
        #define mainImage paint
        void paint(inout vec4 c, inout vec2 p) { c += vec4(0, 1, 0, 1); }""",
    "entry wrapped by a macro": """
        #define mainImage inner(out vec4 c, vec2 p); \\
            void mainImage(out vec4 c, vec2 p) { inner(c, p); c = c.grba; } void inner
        void mainImage(out vec4 c, vec2 p) { c = vec4(1, 0, 0, 1); }""",
    "channel structs": image(
        "ok = iCh1.size == vec3(0) && iCh2.time == 0. && iCh3.loaded == 0;"
        "ok = ok && texture(iCh0.sampler, pixel).a == 1.;"
    ),
    "constants that glslang cannot fold": image(
        "const float local = tanh(0.) + one; ok = turned[1].x == 2. && table[1] == 1. && local == 1.;",
        """const mat2 turned = transpose(mat2(1, 2, 3, 4));
        const float one = uintBitsToFloat(0x3f800000u), table[2] = float[](0., one);""",
    ),
    "constants where the language needs them": image(
        """float row[SIZE], wide[int(2. * 1.5)];
        switch (int(zero) + 4) { case int(pow(2., 2.) + .5): ok = row.length() == 8 && wide[2] == 0.; }
        ok = ok && textureOffset(iChannel0, pixel, ivec2(2. * .5)).a == 1.;""",
        "const float BASE = pow(2., 3.);\nconst int SIZE = int(BASE + .5);",
    ),
    "zeros": image(
        """ok = global.inner[1].n == 0 && unfinished(zero).m == mat2(0);
        for (int i = 0; i < 2; i++) {
            Outer Outer, pair[2];
            struct { float x; } unnamed;
            float[2] row;
            for (float f; f < 2.; f++) row[1]++;
            ok = ok && Outer.inner[0].n++ == 0 && pair[1].m[0].x++ == 0. && unnamed.x++ == 0. && row[1] == 2.;
        }
        global.inner[0].n = 5;
        clear(global);
        ok = ok && global.inner[0].n == 0;""",
        """struct Inner { int n; };
        struct Outer { Inner inner[1 + 1]; mat2 m; } global;
        void clear(out Outer Outer) {}
        Outer unfinished(float x) { if (x > 0.) return global; }""",
    ),
    "left to right": image(
        """float x = 1. + zero;
        ok = pair(x, x += 1.) == vec2(1, 2) && vec2(x, ++x) == vec2(2, 3) && x + (x = 10.) == 13.;
        ok = ok && pair(counter, next()) == vec2(0, 1) && counter * next() == 2.;
        ok = ok && min(x, x = 20.) == 10.;""",
        """float counter;
        float next() { return ++counter; }
        vec2 pair(float a, float b) { return vec2(a, b); }""",
    ),
    "idle qualifiers": image("ok = a + b == 3.;", "flat float a = 1.; precise highp float b = 2.;"),
    "golf": image("float, a = 1.; float; ;; ok = f(void) == a;", "float f(void) { return 1.; };;"),
}


@pytest.mark.parametrize("name", SHADERS)
def test_shader_is_green(shoal, target, name):
    assert_green(shoal.render(PAINT + SHADERS[name], device=target))


def test_literals_give_what_variables_give(shoal, device):
    source = image(
        """int none = int(zero);
        ok = HASH(12.9898 * 78.233) == HASH((12.9898 + zero) * 78.233) && seed == HASH(1234.5 + zero)
            && derived == seed * 3. && 16777216. + 1. - 16777216. == 0. && int(.99999999) == 1
            && 5 / 0 == 5 / none && -7 % 3 == (none - 7) % 3 && (1 << 33) == (1 << (33 + none))
            && int(1e20) == int(1e20 + zero) && max(0. / 0., 1.) == 1. && min(0. / 0., 1.) == 1.
            && smoothstep(1., 1., 1.) == smoothstep(1. + zero, 1., 1.) && pow(-2., 2.) == 4.;""",
        """#define HASH(x) fract(sin(x) * 43758.5453)
        const float seed = HASH(1234.5);
        const float derived = seed * 3.;""",
    )
    assert_green(shoal.render(source, device=device))


def test_types_choose_between_an_overload_and_the_built_in(shoal):
    source = image(
        "ok = inverse(Dual(4.)).value == .25 && inverse(mat2(2))[0].x == .5 && sqrt(Dual(9.)).value == 3.;",
        """#version 330
        struct Dual { float value; };
        Dual inverse(Dual d) { return Dual(1 / d.value); }
        Dual sqrt(Dual d) { return Dual(sqrt(d.value)); }""",
    )
    assert_green(shoal.render(source, device="interp"))


def test_members_of_uniform_blocks_are_set_like_any_uniform(shoal, target):
    source = """#version 450
        layout(push_constant) uniform Push { layout(offset = 16) float red; } push;
        layout(set = 0, binding = 2, std140) uniform Inputs { vec3 iResolution; float sample; };
        out vec4 color;
        void main() { color = vec4(push.red, sample, iResolution.x, 1); }"""
    picture = shoal.render(source, "--set", "push.red=2", "--set", "sample=3", device=target)
    assert picture[0, 0].tolist() == [2, 3, 13, 1]


def test_a_failed_assertion_paints_its_colour(shoal, target):
    source = image("int x = int(pixel.x); st_assert(x != 0); st_assert(x == 0 || x == 4, x); ok = true;")
    row = shoal.render(source, size="5x1", device=target)[0, :, :3]
    assert row.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 0]]


def test_a_renamed_uniform_is_set_by_its_own_name(shoal, target):
    source = "uniform float sample; void main() { gl_FragColor = vec4(sample); }"
    assert np.all(shoal.render(source, "--set", "sample=0.25", device=target)[..., :3] == 0.25)


def test_a_declared_uniform_has_its_default_until_it_is_set(shoal, target):
    source = """#iUniform vec2 tint = vec2(.5, -1) in {-1, 1}
        #iUniform float low in {.25, 1}
        void mainImage(out vec4 color, vec2 pixel) { color = vec4(tint, low, 1); }"""
    assert shoal.render(source, device=target)[0, 0].tolist() == [0.5, -1, 0.25, 1]
    assert shoal.render(source, "--set", "low=2", device=target)[0, 0, 2] == 2


@pytest.mark.parametrize("version", ["110", "130", "150", "400", "300 es", "320 es"])
def test_a_version_sees_its_own_number(shoal, version):
    modern = version != "110"
    source = f"""#version {version}
        {"out mediump vec4 color;" if modern else "#define color gl_FragColor"}
        void main() {{ color = vec4(__VERSION__); }}"""
    assert np.all(shoal.render(source, device="interp")[..., :3] == int(version[:3]))


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        ("in Data { flat int id; vec2 uv; } data;", "data.uv + data.id"),
        ("in Data { flat int id; smooth vec2 st, uv; };", "uv + id"),
        ("in vec2 taps[2];", "taps[1]"),
    ],
)
def test_a_varying_in_a_block_or_an_array_follows_the_pixel(shoal, target, declaration, value):
    source = f"#version 330\n{declaration} out vec4 color; void main() {{ color = vec4({value}, 0, 1); }}"
    assert shoal.render(source, size="2x2", device=target)[0, 0, :2].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("interpolateAtCentroid(uv.x), interpolateAtSample(uv, 0).y", [0.25, 0.75]),
        ("interpolateAtOffset(uv, vec2(0.25, -0.5))", [0.375, 0.5]),
    ],
)
def test_a_varying_is_interpolated_within_the_pixel(shoal, target, value, expected):
    source = f"#version 400\nin vec2 uv; out vec4 color; void main() {{ color = vec4({value}, 0, 1); }}"
    assert shoal.render(source, size="2x2", device=target)[0, 0, :2].tolist() == expected
