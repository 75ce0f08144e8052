"""A bad shader gets one message, at the author's own line and column, and status 1."""

import pytest

from tests.helpers import assert_green

PRELUDE = "struct S { float a; }; float f(float x) { return x; } const float k = sin(1.);"


def in_main(body, before=""):
    return (
        f"{before}\nvoid mainImage(out vec4 c, vec2 p) {{ float x = p.x;\n{body}\nc = vec4(0, 1, 0, x); }}\n"
    )


def refusal(shoal, source):
    shoal.write("bad.glsl", source)
    return shoal("check", "bad.glsl", status=1, timeout=60).stderr


# The place is where the ‸ stands.
STATEMENTS = {
    "x = 1.‸\nx++;": "expected ';' before 'x'",
    "x = (1. + ‸);": "expected an expression before ')'",
    "x = ‸itime;": "undeclared identifier 'itime'; did you mean 'iTime'?",
    "x = ‸g(1.);": "undeclared function 'g'",
    "x = ‸f(p, mat2x3(1), S(x));": "no overload of 'f' takes (vec2, mat2x3, a struct)",
    "c = ‸texture2D(iChannel0, 1);": "no overload of 'texture2D' takes (sampler2D, int)",
    "x = ‸noise1(p);": "the built-in 'noise1' is not supported",
    "c = ‸gl_LightSource[0].diffuse;": "'gl_LightSource' is fixed-function state",
    "c *= ‸gl_ModelViewMatrixInverse;": "'gl_ModelViewMatrixInverse' is fixed-function state",
    "x = ‸gl_Nothing;": "undeclared identifier 'gl_Nothing'",
    "x = ‸interpolateAtOffset(x, 1);": "no overload of 'interpolateAtOffset' takes (float, int)",
    "‸float3 a;": "'float3' is not a type",
    "float sample; float ‸sample;": "'sample' is already declared",
    "ivec2 ‸a = gl_FragCoord;": "cannot convert vec4 to ivec2",
    "c = vec3(1. / 3.) ‸* mat4(1);": "'*' cannot be applied to vec3 and mat4",
    "c = ‸vec4(p, 1);": "too few values",
    "‸k = 2.;": "cannot change the constant 'k'",
    "x = ‸1.0.0;": "'1.0.0' is not a valid number",
    "x = 1. ‸\u2212 x;": "(U+2212) is not allowed",
    "‸/* open": "never closed",
    "#define BAD(a) a + nothing\nx = ‸BAD(x);": "undeclared identifier 'nothing'",
    "#define ONE(a) a\nx = ‸ONE(1, 2);": "takes 1 argument, not 2",
    "#line 500\nx = ‸y;": "undeclared identifier 'y'",
    "#‸error too (old)": "#error too (old)",
    "#‸ifdef X": "#ifdef without #endif",
    "#if ‸1.5\n#endif": "expects an integer",
    "#‸inclde <a>": "unknown directive #inclde",
    '#include ‸"absent.glsl"': "cannot find 'absent.glsl'",
    "#version ‸300": "unknown #version '300'",
    "#extension ‸GL_NV_absent : require": "GL_NV_absent",
}

SHADERS = {in_main(body, PRELUDE): message for body, message in STATEMENTS.items()} | {
    "void ‸mainImage(out vec3 c, vec2 p) {}": "must take (out vec4 color, in vec2 pixel)",
    "#define ‸mainImage(c) c": "'mainImage' takes 1 argument, not 2",
    "float ‸f(float x) { return f(x); }\nvoid main() { f(1.); }": "'f' is recursive",
    "void ‸f();\nvoid main() { f(); }": "'f' is called but never defined",
    "void main() { ‸f(); }\nvoid f() {}": "'f' is called before it is declared",
    "void main() { ‸noise2(); }\nvoid noise2() {}": "'noise2' is called before it is declared",
    "void main() ‸{\nif (true) {\n}": "'{' is never closed",
    "‸attribute vec4 position; void main() {}": "vertex shader",
    "void main() { ‸gl_Position = vec4(0); }": "vertex shader",
    "#version 400\n‸subroutine float F(); void main() {}": "subroutines are not supported",
    "#version 400\nout vec4 c; void main() {\n  ‸double d = c.x; c.y = float(d);\n}": "double precision",
}


@pytest.mark.parametrize(("marked", "expected"), SHADERS.items(), ids=SHADERS.values())
def test_an_error_is_shown_in_place(shoal, marked, expected):
    before = marked[: marked.index("‸")].split("\n")
    source = marked.replace("‸", "")
    message = refusal(shoal, source)
    assert f"bad.glsl:{len(before)}:{len(before[-1]) + 1}: " in message
    assert expected in message
    assert source.split("\n")[len(before) - 1] in message


@pytest.mark.parametrize(
    ("source", "expected"), [("// nothing\n", "there is no code"), ("void mainimage() {}", "no entry point")]
)
def test_a_shader_needs_an_entry_point(shoal, source, expected):
    assert expected in refusal(shoal, source)


def repeat(pattern, count):
    return "".join(pattern.format(i=i, next=i + 1) for i in range(count))


DOUBLING = repeat("#define A{next} A{i} A{i}\n", 60)

PAST_A_LIMIT = {
    "source": (lambda: "/" * (9 << 20), "8 MiB"),
    "tokens": (lambda: in_main("A60", "#define A0 x++;\n" + DOUBLING), "1000000 tokens"),
    "expansion": (lambda: in_main("A60", "#define A0\n" + DOUBLING), "16000000 tokens"),
    "arguments": (lambda: in_main("D(" * 60 + "x;" + ")" * 60, "#define D(a) a a"), "1000000 tokens"),
    "macro nesting": (lambda: in_main("I(" * 300 + ")" * 300, "#define I(a) a"), "256"),
    "if": (lambda: "#if 1\n" * 300, "256"),
    "condition": (lambda: "#if " + "(" * 9999, "256"),
    "name": (lambda: in_main("x" * 2000), "1000 characters"),
    "brackets": (lambda: in_main("x = " + "(" * 99999), "256"),
    "signs": (lambda: in_main("x = " + "- " * 99999), "256"),
    "blocks": (lambda: in_main("if (x > 0.) {" * 9999), "256"),
    "sum": (lambda: in_main("x = x" + " + x" * 99999), "1024"),
    "choices": (lambda: in_main("x = " + "x > 0. ? x : " * 9999), "1024"),
    "else if": (lambda: in_main("if (x > 0.) x++; else " * 9999), "1024"),
    "array": (lambda: in_main("const int n = 1 << 15; float a[n * n];"), "262144 values"),
    "computed array": (lambda: in_main("float a[max(1, 2000000000)]; x = a[int(x)];"), "262144"),
    "calls": (
        lambda: in_main("f200();", "void f0() {}" + repeat("void f{next}() {{ f{i}(); }}", 200)),
        "128",
    ),
    "struct": (
        lambda: "struct S0 { int a; };" + repeat("struct S{next} {{ S{i} a, b; }};", 40),
        "4096 members",
    ),
    "globals": (lambda: repeat("float v{i};", 20000), "16384"),
    "cases": (lambda: in_main("switch (0) {" + repeat("case {i}:", 20000)), "16384"),
    "data": (
        lambda: in_main(
            "x += t[int(x)];" * 99, f"const float t[] = float[]({repeat('{i}.,', 40000)} sqrt(2.));"
        ),
        "30 billion",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_limit_is_named(shoal, name):
    source, limit = PAST_A_LIMIT[name]
    message = refusal(shoal, source())
    assert "limit" in message
    assert limit in message


WITHIN_THE_LIMITS = {
    "calls": "x = " + "abs(" * 250 + "x" + ")" * 250 + ";",
    "blocks": "if (x > 0.) {" * 120 + "x++;" + "}" * 120,
    "computed array": "int a[max(2, ivec2(3).x)], b[uvec2(2).y]; if (a.length() * b.length() != 6) discard;",
    "sum": "x = x" + " + x" * 1000 + ";",
    "else if": repeat("if (x < {i}.) x += {i}.; else ", 500) + "x--;",
}


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_a_shader_near_a_limit_renders(shoal, name):
    assert_green(shoal.render(in_main(WITHIN_THE_LIMITS[name]), device="interp"))
