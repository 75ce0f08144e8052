"""Shaders that are large in one way, at any size, each with the values that NumPy says it draws.

Every pixel has a number `k`, scattered over 0 to n - 1, and writes one value to its red channel. The numbers
are multiples of 1/1024, so that sums of them are exact.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating[Any]]
Indices = NDArray[np.int64]
SCATTER = 7919


@dataclass
class Shader:
    globals: str
    body: str  # sets `v` from `k`
    value: Callable[[Indices], Numbers]


@dataclass
class Kind:
    make: Callable[[int], Shader]
    largest: int  # near what the limits allow

    def source(self, n: int) -> str:
        shader = self.make(n)
        return (
            f"{shader.globals}\nvoid mainImage(out vec4 c, vec2 p) {{\n"
            f"int k = (int(p.x) + int(p.y) * int(iResolution.x)) * {SCATTER} % {n}; float v = 0.;\n"
            f"{shader.body}\nc = vec4(v, 0, 0, 1); }}\n"
        )

    def picture(self, n: int, width: int, height: int) -> Numbers:
        """The red channel, top row first."""
        k = np.arange(width * height, dtype=np.int64).reshape(height, width)[::-1] * SCATTER % n
        return self.make(n).value(k)


KINDS: dict[str, Kind] = {}


def kind(largest: int) -> Callable[[Callable[[int], Shader]], Callable[[int], Shader]]:
    def add(make: Callable[[int], Shader]) -> Callable[[int], Shader]:
        KINDS[make.__name__] = Kind(make, largest)
        return make

    return add


def numbers(*shape: int, below: int = 1024) -> Numbers:
    return np.random.default_rng(0).integers(-below * 1024, below * 1024, shape) / 1024


def listed(values: Iterable[object], form: str = "{}") -> str:
    return ",\n".join(form.format(*np.atleast_1d(np.asarray(value)).tolist()) for value in values)


def lines(values: Iterable[object], form: str) -> str:
    return "\n".join(form.format(i=i, x=x) for i, x in enumerate(np.asarray(values).tolist()))


# Tables


@kind(250_000)
def table(n: int) -> Shader:
    x = numbers(n)
    return Shader(f"const float a[{n}] = float[]({listed(x)});", "v = a[k];", lambda k: x[k])


@kind(80_000)
def vector_table(n: int) -> Shader:
    x = numbers(n, 3)
    text = f"const vec3 a[] = vec3[]({listed(x, 'vec3({}, {}, {})')});"
    return Shader(text, "v = a[k].x + a[k][k % 3] + a[1].z;", lambda k: x[k, 0] + x[k, k % 3] + x[1, 2])


@kind(250_000)
def integer_table(n: int) -> Shader:
    x = np.random.default_rng(0).integers(0, 1 << 32, n)
    text = f"const uint a[] = uint[{n}]({listed(x, '{:#x}u')});"
    return Shader(text, "v = float(a[k] >> 12);", lambda k: (x[k] >> 12).astype(float))


@kind(40_000)
def struct_table(n: int) -> Shader:
    x = numbers(n, 4)
    text = "struct S { vec2 at; int n; float w; };\n"
    text += f"const S a[] = S[]({listed(x, 'S(vec2({}, {}), {:.0f}, {})')});"
    return Shader(
        text, "S s = a[k]; v = s.at.y + float(s.n) + s.w;", lambda k: x[k, 1] + x[k, 2].round() + x[k, 3]
    )


@kind(60_000)
def matrix_table(n: int) -> Shader:
    x = numbers(n, 4)
    text = f"const mat2 a[] = mat2[]({listed(x, 'mat2({}, {}, {}, {})')});"
    return Shader(text, "v = (a[k] * vec2(1, 2)).y;", lambda k: x[k, 1] + 2 * x[k, 3])


@kind(100_000)
def two_tables(n: int) -> Shader:
    x = numbers(2, n)
    text = f"const float a[] = float[]({listed(x[0])}), b[] = float[]({listed(x[1])});"
    return Shader(text, "v = a[k] - b[k];", lambda k: x[0, k] - x[1, k])


@kind(100_000)
def computed_table(n: int) -> Shader:
    x = numbers(n)
    text = f"const float H = .5; const float a[] = float[]({listed(x, '{} * H + 1. / 4.')});"
    return Shader(text, "v = a[k];", lambda k: x[k] / 2 + 0.25)


@kind(250_000)
def local_table(n: int) -> Shader:
    x = numbers(n)
    text = f"float f(int k) {{ float a[] = float[]({listed(x)}); return a[k]; }}"
    return Shader(text, "v = f(k) + f(k / 2);", lambda k: x[k] + x[k // 2])


@kind(250_000)
def global_table(n: int) -> Shader:
    x = numbers(n)
    return Shader(f"float a[] = float[]({listed(x)});", "v = a[k];", lambda k: x[k])


@kind(100_000)
def written_table(n: int) -> Shader:
    x = numbers(n)
    body = f"float a[] = float[]({listed(x)}); a[k / 2] += 1.; v = a[k];"
    return Shader("", body, lambda k: x[k] + (k == 0))


@kind(100_000)
def table_argument(n: int) -> Shader:
    x = numbers(n)
    text = f"const float a[] = float[]({listed(x)}); float f(float t[{n}], int k) {{ return t[k]; }}"
    return Shader(text, "v = f(a, k) + f(a, k / 2);", lambda k: x[k] + x[k // 2])


@kind(50_000)
def filled_table(n: int) -> Shader:
    x = numbers(n)
    text = f"float a[{n}]; void fill() {{ {lines(x, 'a[{i}] = {x};')} }}"
    return Shader(text, "fill(); v = a[k];", lambda k: x[k])


@kind(20_000)
def table_reads(n: int) -> Shader:
    """A table that is read in as many places as a twentieth of its entries."""
    x, places = numbers(n, below=4), np.arange(n // 20)
    body = lines(places, f"v += a[(k + {{i}}) % {n}];")
    text = f"const float a[] = float[]({listed(x)});"
    return Shader(text, body, lambda k: x[(k[..., None] + places) % n].sum(axis=-1))


# Choices


@kind(16_000)
def switch(n: int) -> Shader:
    x = numbers(n)
    return Shader("", f"switch (k) {{ {lines(x, 'case {i}: v = {x}; break;')} }}", lambda k: x[k])


@kind(16_000)
def sparse_switch(n: int) -> Shader:
    x = numbers(n)
    cases = "\n".join(f"case {i * (i + 1) - 999}: v = {x[i]}; break;" for i in range(n) if i % 5)
    body = f"switch (k * (k + 1) - 999) {{ default: v = 7.; break; {cases} }}"
    return Shader("", body, lambda k: np.where(k % 5, x[k], 7))


@kind(16_000)
def returning_switch(n: int) -> Shader:
    x = numbers(n, below=64)
    cases = lines(x[:-2], "case {i}: return vec2({x}, {i});")
    text = f"vec2 f(int k) {{ switch (k) {{ {cases} }} return vec2(3); }}"
    return Shader(text, "v = f(k).x + f(k).y;", lambda k: np.where(k < n - 2, x[k] + k, 6))


@kind(16_000)
def falling_switch(n: int) -> Shader:
    x = numbers(n, below=1)
    return Shader(
        "", f"switch (k) {{ {lines(x, 'case {i}: v += {x};')} }}", lambda k: x[::-1].cumsum()[::-1][k]
    )


@kind(16_000)
def working_switch(n: int) -> Shader:
    x = numbers(n)
    cases = lines(x, "case {i}: v = max(float(k), {x}) + {i}.; break;")
    return Shader("", f"switch (k) {{ {cases} }}", lambda k: np.maximum(k, x[k]) + k)


@kind(500)
def else_ifs(n: int) -> Shader:
    x = numbers(n)
    return Shader("", lines(x, "if (k == {i}) v = {x}; else") + ";", lambda k: x[k])


@kind(20_000)
def ifs(n: int) -> Shader:
    x = numbers(n)
    return Shader("", lines(x, "if (k == {i}) v = {x};"), lambda k: x[k])


@kind(20_000)
def returns(n: int) -> Shader:
    x = numbers(n)
    text = f"float f(int k) {{ {lines(x, 'if (k <= {i}) return {x};')} return 0.; }}"
    return Shader(text, "v = f(k);", lambda k: x[k])


@kind(5_000)
def guarded_variables(n: int) -> Shader:
    """Each `return` is in the scope of many variables."""
    steps = lines(range(n), "int a{i} = less(k, {i}); if (a{i} == 0) return float(a{i} + {i});")
    text = f"int less(int k, int n) {{ return k - n; }} float f(int k) {{ {steps} return -1.; }}"
    return Shader(text, "v = f(k);", lambda k: k.astype(float))


# Copies


@kind(100_000)
def struct(n: int) -> Shader:
    body = f"S s, t; for (int i = 0; i < {n}; i++) s.a[i] = float(i * (k & 1));\n"
    body += "t = s; t.a[k] = 0.; v = float(s == t) + 2. * float(s != t);"
    return Shader(f"struct S {{ float a[{n}]; }};", body, lambda k: 1.0 + k % 2)


@kind(50_000)
def struct_argument(n: int) -> Shader:
    text = f"struct S {{ int n; float a[{n}]; }};\n"
    text += "S f(S s, int k) { s.a[k] += 1.; return s; } float g(const S s, int k) { return s.a[k]; }"
    body = f"S s; for (int i = 0; i < {n}; i++) s.a[i] = float(i);\n"
    body += "S t = k % 2 == 0 ? f(f(s, k), k) : s; v = g(t, k) + f(S(1, s.a), k).a[k];"
    return Shader(text, body, lambda k: 2.0 * k + 1 + 2 * (k % 2 == 0))


# Code


@kind(50_000)
def statements(n: int) -> Shader:
    x = numbers(n, below=1)

    def value(k: Indices) -> Numbers:
        v = k / 1024
        for step in x:
            v = np.abs(v - step)
        return v

    return Shader("", "v = float(k) / 1024.;\n" + lines(x, "v = abs(v - {x});"), value)


@kind(15_000)
def variables(n: int) -> Shader:
    body = lines(range(n), "int a{i} = k ^ {i};") + lines(range(n), "v += float(a{i} % 4);")
    return Shader("", body, lambda k: ((k[..., None] ^ np.arange(n)) % 4).sum(axis=-1).astype(float))


@kind(3_000)
def functions(n: int) -> Shader:
    text = lines(range(n), "float f{i}(int k) {{ return float(min(k, {i}) & 3); }}")
    body = lines(range(n), "v += f{i}(k);")
    return Shader(text, body, lambda k: (np.minimum(k[..., None], np.arange(n)) & 3).sum(axis=-1) * 1.0)


@kind(16_000)
def global_variables(n: int) -> Shader:
    x = numbers(n, below=1)
    return Shader(
        lines(x, "float g{i} = {x};"), lines(x, "v += g{i};") + "v += float(k);", lambda k: x.sum() + k
    )


@kind(4_000)
def weights(n: int) -> Shader:
    """A network's matrices, half of them named and half written where they are used."""
    x = numbers(n, 4, below=1)
    matrices = listed(x, "mat2({}, {}, {}, {})").split(",\n")
    text = lines(matrices[::2], "const mat2 w{i} = {x};")
    body = "vec2 u = vec2(k & 1, k >> 1 & 1);\n" + lines(matrices[1::2], "v += (w{i} * u).x + ({x} * u).y;")
    first, second = x[::2].sum(axis=0), x[1::2].sum(axis=0)
    return Shader(
        text, body, lambda k: (k & 1) * (first[0] + second[1]) + (k >> 1 & 1) * (first[2] + second[3])
    )


@kind(30_000)
def macros(n: int) -> Shader:
    text = lines(range(n), "#define M{i}(k) float(k > {i})")
    return Shader(text, lines(range(n), "v += M{i}(k);"), lambda k: k.astype(float))


@kind(16_000)
def uniforms(n: int) -> Shader:
    x = numbers(n, below=1)
    text = lines(x, "uniform float u{i} = {x};")
    return Shader(text, lines(x, "v += u{i};") + "v += float(k);", lambda k: x.sum() + k)


@kind(1_000)
def expression(n: int) -> Shader:
    return Shader("", "v = " + lines(range(n), "float(k > {i}) +") + " 0.;", lambda k: k.astype(float))


@kind(4_000)
def loops(n: int) -> Shader:
    body = lines(range(n), "for (int i = 0; i < (k + {i}) % 3; i++) v++;")
    return Shader("", body, lambda k: ((k[..., None] + np.arange(n)) % 3).sum(axis=-1).astype(float))


@kind(2_000)
def reads(n: int) -> Shader:
    """The reads have all the code of real ones, but what they find is only compared with a bound."""
    body = lines(numbers(n, below=1), "v += step(-1., texture(iChannel0, p / 64. + vec2({x}, {i})).x);")
    return Shader('#iChannel0 "stock:rgba-noise-medium"', body, lambda k: np.full(k.shape, float(n)))


# Compute kernels. Eight invocations each write a float to buffer 1. Buffer 0 holds `numbers(2 * n)`.

KERNEL = """#version 450
layout(local_size_x = 8) in;
{globals}
layout(binding = 1) buffer Output {{ float results[8]; }};
void main() {{
int k = int(gl_LocalInvocationIndex) * {scatter} % {n}; float v;
{body}
results[gl_LocalInvocationIndex] = v; }}
"""


def kernel_table(n: int) -> Shader:
    x = numbers(n, 2)
    text = f"const vec2 a[{n}] = {{ {listed(x, '{{{}, {}}}')} }};"
    return Shader(text, "v = a[k].y + a[k / 2].x + a[1].x;", lambda k: x[k, 1] + x[k // 2, 0] + x[1, 0])


def kernel_argument(n: int) -> Shader:
    shader = struct_argument(n)
    return Shader(shader.globals + " shared S kept;", shader.body + " if (k == 0) kept = t;", shader.value)


def kernel_copy(n: int) -> Shader:
    x = numbers(2 * n)
    text = f"struct S {{ float a[{n}]; }}; layout(binding = 0, std430) buffer Input {{ S given[2]; }};"
    body = "S s = given[k & 1]; s.a[0] = 1.; v = s.a[k];"
    return Shader(text, body, lambda k: np.where(k, x[(k & 1) * n + k], 1))


KERNEL_KINDS = {
    make.__name__: Kind(make, largest)
    for make, largest in ((kernel_table, 100_000), (kernel_argument, 50_000), (kernel_copy, 100_000))
}


def kernel_source(name: str, n: int) -> str:
    shader = KERNEL_KINDS[name].make(n)
    return KERNEL.format(globals=shader.globals, body=shader.body, scatter=SCATTER, n=n)


def kernel_results(name: str, n: int) -> Numbers:
    return KERNEL_KINDS[name].make(n).value(np.arange(8, dtype=np.int64) * SCATTER % n)
