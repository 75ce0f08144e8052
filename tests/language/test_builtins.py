"""Every built-in function that needs no texture, against NumPy and Python's integers.

A table of expressions becomes one shader: a row of pixels for each expression, a column for each input.
"""

import numpy as np
import pytest
from numpy.linalg import det, inv, norm

COLUMNS = 24
MASK = 0xFFFFFFFF


def evaluate(shoal, device, version, declarations, statements, inputs, *options):
    cases = "\n".join(f"case {row}: {{ {statement}; }} break;" for row, statement in enumerate(statements))
    source = f"""#version {version}
        precision highp float;
        precision highp int;
        out vec4 color;
        {declarations}
        void main() {{
            int column = int(gl_FragCoord.x);
            LOAD
            switch (int(gl_FragCoord.y)) {{ {cases} }}
        }}"""
    for name, values in inputs.items():
        options += ("--set", f"{name}={','.join(map(str, values.ravel().tolist()))}")
    return shoal.render(source, "--alpha", *options, size=f"{COLUMNS}x{len(statements)}", device=device)[::-1]


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def refract(incident, normal, eta):
    k = 1 - eta**2 * (1 - (normal @ incident) ** 2)
    return 0 * incident if k < 0 else eta * incident - (eta * (normal @ incident) + np.sqrt(k)) * normal


def matrix(size, a, b, c):
    """The top left of the shader's `m`, as NumPy writes it: rows first."""
    return (np.column_stack([a, b, c, a * b]) + 9 * np.eye(4))[:size, :size]


# Each of a, b and c is a vec4 within -4 to 4.
ES_FLOATS = {
    "radians(a)": lambda a, b, c: np.radians(a),
    "degrees(a)": lambda a, b, c: np.degrees(a),
    "sin(a)": lambda a, b, c: np.sin(a),
    "cos(a)": lambda a, b, c: np.cos(a),
    "tan(a / 4.0)": lambda a, b, c: np.tan(a / 4),
    "asin(a / 4.0)": lambda a, b, c: np.arcsin(a / 4),
    "acos(a / 4.0)": lambda a, b, c: np.arccos(a / 4),
    "atan(a)": lambda a, b, c: np.arctan(a),
    "atan(a, b)": lambda a, b, c: np.arctan2(a, b),
    "sinh(a)": lambda a, b, c: np.sinh(a),
    "cosh(a)": lambda a, b, c: np.cosh(a),
    "tanh(a)": lambda a, b, c: np.tanh(a),
    "asinh(a)": lambda a, b, c: np.arcsinh(a),
    "acosh(a + 5.5)": lambda a, b, c: np.arccosh(a + 5.5),
    "atanh(a / 8.0)": lambda a, b, c: np.arctanh(a / 8),
    "pow(a + 5.0, b)": lambda a, b, c: (a + 5) ** b,
    "exp(a)": lambda a, b, c: np.exp(a),
    "exp2(a)": lambda a, b, c: np.exp2(a),
    "log(abs(b))": lambda a, b, c: np.log(abs(b)),
    "log2(abs(b))": lambda a, b, c: np.log2(abs(b)),
    "sqrt(abs(a))": lambda a, b, c: np.sqrt(abs(a)),
    "inversesqrt(abs(b))": lambda a, b, c: abs(b) ** -0.5,
    "sign(a)": lambda a, b, c: np.sign(a),
    "floor(a)": lambda a, b, c: np.floor(a),
    "ceil(a)": lambda a, b, c: np.ceil(a),
    "trunc(a)": lambda a, b, c: np.trunc(a),
    "round(b)": lambda a, b, c: np.rint(b),
    "roundEven(a)": lambda a, b, c: np.rint(a),
    "fract(a)": lambda a, b, c: a % 1,
    "mod(a, b)": lambda a, b, c: a % b,
    "mod(a, b.x)": lambda a, b, c: a % b[0],
    "modf(a, c)": lambda a, b, c: np.modf(a)[0],
    "(modf(a, c), c)": lambda a, b, c: np.modf(a)[1],
    "min(a, b)": lambda a, b, c: np.minimum(a, b),
    "max(a, b.y)": lambda a, b, c: np.maximum(a, b[1]),
    "clamp(a, -abs(b), abs(c))": lambda a, b, c: np.clip(a, -abs(b), abs(c)),
    "mix(a, b, c)": lambda a, b, c: a + (b - a) * c,
    "mix(a, b, c.z)": lambda a, b, c: a + (b - a) * c[2],
    "mix(a, b, lessThan(c, a))": lambda a, b, c: np.where(c < a, b, a),
    "step(floor(b), floor(a))": lambda a, b, c: np.floor(a) >= np.floor(b),
    "smoothstep(b, b + 3.0, a)": lambda a, b, c: smoothstep(b, b + 3, a),
    "smoothstep(-1.0, 2.0, a)": lambda a, b, c: smoothstep(-1, 2, a),
    "isnan(sqrt(a))": lambda a, b, c: a < 0,
    "isinf(1.0 / trunc(a))": lambda a, b, c: abs(a) < 1,
    "length(a), length(a.xyz), length(a.xy), length(a.x)": lambda a, b, c: [
        norm(a[:n]) for n in (4, 3, 2, 1)
    ],
    "distance(a, b), distance(a.x, b.x), dot(a, b), dot(a.x, b.x)": (
        lambda a, b, c: [norm(a - b), abs(a[0] - b[0]), a @ b, a[0] * b[0]]
    ),
    "cross(a.xyz, b.xyz), normalize(b.w)": lambda a, b, c: [*np.cross(a[:3], b[:3]), np.sign(b[3])],
    "normalize(b)": lambda a, b, c: b / norm(b),
    "faceforward(a, b, c)": lambda a, b, c: a if b @ c < 0 else -a,
    "reflect(a, normalize(b))": lambda a, b, c: a - 2 * (a @ b) * b / (b @ b),
    "refract(normalize(c), normalize(b), 1.2)": lambda a, b, c: refract(c / norm(c), b / norm(b), 1.2),
    "matrixCompMult(mat2(a), mat2(b))": lambda a, b, c: a * b,
    "outerProduct(a, b.xyz)[2]": lambda a, b, c: a * b[2],
    "transpose(m)[1]": lambda a, b, c: matrix(4, a, b, c)[1],
    "(m * m)[3]": lambda a, b, c: matrix(4, a, b, c) @ matrix(4, a, b, c)[:, 3],
    "determinant(m), determinant(mat3(m)), determinant(mat2(m)), 0": (
        lambda a, b, c: [*(det(matrix(n, a, b, c)) for n in (4, 3, 2)), 0]
    ),
    "inverse(m) * c": lambda a, b, c: inv(matrix(4, a, b, c)) @ c,
    "inverse(mat3(m)) * c.xyz, 0": lambda a, b, c: [*inv(matrix(3, a, b, c)) @ c[:3], 0],
    "inverse(mat2(m))": lambda a, b, c: inv(matrix(2, a, b, c)).T.ravel(),
    "lessThanEqual(trunc(a), trunc(b))": lambda a, b, c: np.trunc(a) <= np.trunc(b),
    "greaterThan(trunc(a), trunc(b))": lambda a, b, c: np.trunc(a) > np.trunc(b),
    "greaterThanEqual(ivec4(a), ivec4(b))": lambda a, b, c: np.trunc(a) >= np.trunc(b),
    "equal(sign(a), sign(b))": lambda a, b, c: np.sign(a) == np.sign(b),
    "not(notEqual(ivec4(a), ivec4(b)))": lambda a, b, c: np.trunc(a) == np.trunc(b),
    "any(lessThan(a, b)), all(lessThan(a.xy, b.xy)), 0, 0": lambda a, b, c: [
        any(a < b),
        all((a < b)[:2]),
        0,
        0,
    ],
}
DESKTOP_FLOATS = {
    "fma(a, b, c)": lambda a, b, c: a * b + c,
    "frexp(a * 100.0, exponent)": lambda a, b, c: np.frexp(a * 100)[0],
    "(frexp(a * 100.0, exponent), exponent)": lambda a, b, c: np.frexp(a * 100)[1],
    "ldexp(a, ivec4(b * 8.0))": lambda a, b, c: np.ldexp(a, (b * 8).astype(int)),
    "mix(ivec4(a), ivec4(b), lessThan(c, a))": lambda a, b, c: np.trunc(np.where(c < a, b, a)),
}


@pytest.mark.parametrize(
    ("math", "tolerance"), [("precise", 2e-5), ("fast", 5e-4)]
)  # Vulkan's atan: 4096 ulp
@pytest.mark.parametrize(
    ("version", "table"), [("300 es", ES_FLOATS), ("450", DESKTOP_FLOATS)], ids=["es", "450"]
)
def test_float_functions(shoal, device, version, table, math, tolerance):
    values = np.random.default_rng(1).uniform(-4, 4, (COLUMNS, 3, 4)).astype(np.float32)
    values[:3, 0] = np.array([[0, 0.5, -0.5, 1], [1.5, -1.5, 2.5, -2.5], [4, -4, -1, 2]])
    declarations = f"""uniform vec4 values[{3 * COLUMNS}];
        #define LOAD vec4 a = values[3 * column], b = values[3 * column + 1], c = values[3 * column + 2]; \\
                     mat4 m = mat4(a, b, c, a * b) + mat4(9); ivec4 exponent;"""
    statements = [f"color = vec4({expression})" for expression in table]
    rows = evaluate(shoal, device, version, declarations, statements, {"values": values}, "--math", math)

    for (expression, reference), row in zip(table.items(), rows, strict=True):
        expected = np.array([reference(*column) for column in values.astype(np.float64)], np.float64)
        np.testing.assert_allclose(row, expected, rtol=tolerance, atol=tolerance, err_msg=expression)


def signed(word, bits=32):
    word &= (1 << bits) - 1
    return word - (word >> (bits - 1) << bits)


def float_bits(value):
    return int(np.float32(value).view(np.uint32))


def pack(values, bits, low, scale):
    fields = np.rint(np.clip(values, low, 1) * scale).astype(int) & ((1 << bits) - 1)
    return sum(int(field) << (bits * place) for place, field in enumerate(fields))


def fields(word, bits):
    return [word >> shift & ((1 << bits) - 1) for shift in range(0, 32, bits)]


def reals(u, v):
    """The shader's `f`: four values within -1.28 to 1.28, none of which packs to a tie."""
    return np.array([(2 * byte - 255) / 199 for byte in fields(u ^ v, 8)])


def half_bits(value):
    return int(np.float16(value).view(np.uint16))


def extract(word, v, sign_extend):
    offset, count = v % 16, v % 17
    field = word >> offset & ((1 << count) - 1)
    return signed(field, count) if sign_extend and count else field


def insert(u, v):
    mask = ((1 << v % 17) - 1) << v % 16
    return u & ~mask | v << v % 16 & mask


# u and v are uints, and i and j the same bits as ints. Each expression gives two words.
ES_INTEGERS = {
    "abs(i), sign(i)": lambda u, v: (abs(signed(u)), np.sign(signed(u))),
    "min(i, j), max(i, j)": lambda u, v: sorted([signed(u), signed(v)]),
    "min(u, v), max(u, v)": lambda u, v: sorted([u, v]),
    "clamp(i, -99, 1 << 20), clamp(u, 5u, 1u << 31)": (
        lambda u, v: (np.clip(signed(u), -99, 1 << 20), np.clip(u, 5, 1 << 31))
    ),
    "u * v, u - v": lambda u, v: (u * v, u - v),
    "u / (v | 1u), u % (v | 1u)": lambda u, v: divmod(u, v | 1),
    "u / (v % 9u + 1u), i / (j & 7 | 2)": lambda u, v: (u // (v % 9 + 1), int(signed(u) / (v & 7 | 2))),
    "i >> (v & 31u), u >> (v & 31u)": lambda u, v: (signed(u) >> v % 32, u >> v % 32),
    "floatBitsToInt(float(i)), floatBitsToUint(float(u))": lambda u, v: (
        float_bits(signed(u)),
        float_bits(u),
    ),
    "uintBitsToFloat(u >> 9 | 0x4b000000u), -intBitsToFloat(int(u >> 9 | 0xcb000000u))": (
        lambda u, v: [(u >> 9) + (1 << 23)] * 2
    ),
    "packUnorm2x16(f.xy), packSnorm2x16(f.zw)": (
        lambda u, v: (pack(reals(u, v)[:2], 16, 0, 65535), pack(reals(u, v)[2:], 16, -1, 32767))
    ),
    "round(unpackUnorm2x16(u) * 65535.0)": lambda u, v: fields(u, 16),
    "ivec2(round(unpackSnorm2x16(u) * 32767.0))": lambda u, v: [
        max(signed(x, 16), -32767) for x in fields(u, 16)
    ],
    "packHalf2x16(vec2(i >> 21, j >> 21) / 64.0), 0": (
        lambda u, v: (half_bits((signed(u) >> 21) / 64) | half_bits((signed(v) >> 21) / 64) << 16, 0)
    ),
    "floatBitsToUint(unpackHalf2x16(u & 0xfbfffbffu))": (
        lambda u, v: [float_bits(np.uint16(x & 0xFBFF).view(np.float16)) for x in fields(u, 16)]
    ),
}
DESKTOP_INTEGERS = {
    "bitCount(u), bitfieldReverse(u)": lambda u, v: (u.bit_count(), int(f"{u:032b}"[::-1], 2)),
    "findLSB(u), findMSB(u)": lambda u, v: ((u & -u).bit_length() - 1, u.bit_length() - 1),
    "findLSB(i), findMSB(i)": lambda u, v: (
        (u & -u).bit_length() - 1,
        max(signed(u), ~signed(u)).bit_length() - 1,
    ),
    "bitfieldExtract(u, int(v % 16u), int(v % 17u)), bitfieldExtract(i, int(v % 16u), int(v % 17u))": (
        lambda u, v: (extract(u, v, False), extract(u, v, True))
    ),
    "bitfieldInsert(u, v, int(v % 16u), int(v % 17u)), 0": lambda u, v: (insert(u, v), 0),
    "bitfieldExtract(i, 0, 32), bitfieldInsert(u, v, 0, 32)": lambda u, v: (u, v),
    "uaddCarry(u, v, high), high": lambda u, v: (u + v, u + v >> 32),
    "usubBorrow(u, v, high), high": lambda u, v: (u - v, u < v),
    "(umulExtended(u, v, high, u), high), u": lambda u, v: (u * v >> 32, u * v),
    "(imulExtended(i, j, i, j), i), j": lambda u, v: (signed(u) * signed(v) >> 32, u * v),
    "packUnorm4x8(f), packSnorm4x8(f)": lambda u, v: (
        pack(reals(u, v), 8, 0, 255),
        pack(reals(u, v), 8, -1, 127),
    ),
    "round(unpackUnorm4x8(u).xw * 255.0)": lambda u, v: fields(u, 8)[::3],
    "ivec2(round(unpackSnorm4x8(u).yw * 127.0))": lambda u, v: [
        max(signed(x, 8), -127) for x in fields(u, 8)[1::2]
    ],
}


@pytest.mark.parametrize(
    ("version", "table"), [("300 es", ES_INTEGERS), ("450", DESKTOP_INTEGERS)], ids=["es", "450"]
)
def test_integer_functions(shoal, device, version, table):
    words = np.random.default_rng(2).integers(0, 1 << 32, (COLUMNS, 2))
    words[:7] = [
        [0, 0],
        [MASK, MASK],
        [1 << 31, 1 << 31],
        [1, MASK],
        [MASK >> 1, 1],
        [0x8000, 17],
        [0x30000, 31],
    ]
    declarations = f"""uniform uvec2 words[{COLUMNS}];
        #define LOAD uint u = words[column].x, v = words[column].y, high; int i = int(u), j = int(v); \\
                     vec4 f = (2.0 * vec4(uvec4(u ^ v) >> uvec4(0, 8, 16, 24) & 255u) - 255.0) / 199.0;"""
    statements = [
        f"uvec2 r = uvec2({expression}); color = vec4(r >> 16, r & 0xffffu)" for expression in table
    ]
    rows = evaluate(shoal, device, version, declarations, statements, {"words": words}).astype(np.int64)

    for (expression, reference), row in zip(table.items(), rows, strict=True):
        expected = [[int(word) & MASK for word in reference(u, v)] for u, v in words.tolist()]
        assert (row[:, :2] << 16 | row[:, 2:]).tolist() == expected, expression


def test_fine_and_coarse_derivatives(shoal, device):
    source = """#version 450
        out vec4 color;
        void main() {
            float area = gl_FragCoord.x * gl_FragCoord.y;
            color = vec4(dFdxFine(area), dFdyFine(area), fwidthFine(area), dFdxCoarse(area));
        }"""
    picture = shoal.render(source, "--alpha", device=device)[::-1]
    y, x = np.mgrid[:9, :13] + 0.5
    np.testing.assert_array_equal(picture[..., :3], np.dstack([y, x, x + y]))
    # A coarse derivative may come from either row of the block.
    np.testing.assert_array_equal(picture[..., 3] // 2, y // 2)
