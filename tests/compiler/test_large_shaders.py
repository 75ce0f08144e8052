"""Large tables, switches and copies take other ways through the compiler, and give the same values."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.compiler import large_shaders
from tests.compiler.large_shaders import KERNEL_KINDS, KINDS, lines, listed, numbers
from tests.helpers import assert_green, slow_after
from tests.kernels import compute
from tests.tensor import exports, tensors

# Each is past the size at which its kind is treated differently.
SIZES = dict.fromkeys(KINDS, 300) | {
    **dict.fromkeys(["local_table", "global_table", "written_table", "table_argument"], 4200),
    **dict.fromkeys(["switch", "sparse_switch", "returning_switch", "falling_switch"], 1400),
    "filled_table": 1500,
    "variables": 700,
    "weights": 600,
}
OF_CONSTANT_CODE = [
    *(name for name in KINDS if "table" in name and name not in ("filled_table", "table_reads")),
    "struct",
    "struct_argument",
]


def assert_draws(picture, name, n):
    assert_array_equal(picture[..., 0], KINDS[name].picture(n, 13, 9))


@pytest.mark.parametrize("name", KINDS)
def test_values(shoal, name):
    assert_draws(shoal.render(KINDS[name].source(SIZES[name])), name, SIZES[name])


@pytest.mark.parametrize("name", slow_after(0, KINDS))
def test_interpreted_values(shoal, name):
    assert_draws(shoal.render(KINDS[name].source(SIZES[name]), device="interp"), name, SIZES[name])


ON_OTHER_DEVICES = [
    "sparse_switch",
    "struct_table",
    "struct",
    "returning_switch",
    "falling_switch",
    "local_table",
]


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", slow_after(1, ["struct", "struct_table", "falling_switch", "local_table"]))
def test_values_on_opengl(shoal, mesa, name):
    assert_draws(shoal.render(KINDS[name].source(300), device="llvmpipe"), name, 300)


@pytest.mark.parametrize("name", slow_after(1, ["switch", "sparse_switch", "vector_table"]))
def test_values_on_mncore2(shoal, name):
    picture = shoal.render(KINDS[name].source(100), "--device", "mncore2")
    assert_draws(picture, name, 100)


@pytest.mark.parametrize("name", slow_after(1, ON_OTHER_DEVICES))
@pytest.mark.parametrize("target", tensors.TARGETS)
def test_exported_values(shoal, name, target):
    assert_draws(exports.export(shoal, KINDS[name].source(270), target)(), name, 270)


def instructions(shoal, name, n):
    """After the first pass, and after the last."""
    report = shoal("check", shoal.write("large.glsl", KINDS[name].source(n)), "--time-passes").stderr
    counts = re.findall(r"(\d+) instructions", report)
    return int(counts[0]), int(counts[-1])


@pytest.mark.parametrize("name", OF_CONSTANT_CODE)
def test_data_makes_no_code(shoal, name):
    assert max(instructions(shoal, name, 5000)) < 600


@pytest.mark.parametrize("name", ["switch", "sparse_switch", "returning_switch"])
def test_constant_cases_make_no_code(shoal, name):
    assert max(instructions(shoal, name, 2000)) < 2000 / 2


def test_reads_share_their_code(shoal):
    assert instructions(shoal, "reads", 300)[1] < 30 * 300


def test_shared_reads_keep_their_bits(shoal):
    """Reads whose results are never used at run time still count towards sharing."""
    taps = (
        "c += texture(iChannel0, p / 9. + {x}) + textureLodOffset(iChannel0, p / 7. + {x}, 1.5, ivec2(1, 2));"
    )
    source = '#iChannel0 "stock:rgba-noise-small"\n'
    source += "void mainImage(out vec4 c, vec2 p) {{ {} if (iFrame < 0) {{ {} }} }}"
    used, idle = lines(numbers(8, below=1), taps), lines(range(100), taps.replace("{x}", "{i}."))
    assert_array_equal(shoal.render(source.format(used, idle)), shoal.render(source.format(used, "")))


PADDING = listed(range(300), "{}.")
ZEROS = listed([0] * 300)
CHECKS = {
    "constants in constant expressions": (
        f"const int a[] = int[](3, {ZEROS}); const int n = a[0] * 2; float b[a[0]], d[a.length()];",
        "ok = n == 6 && b.length() == 3 && d.length() == 301 && a[k * 0] == 3;",
    ),
    "conversions and arithmetic": (
        "const uvec2 a[] = uvec2[](uvec2(4000000000, -1), uvec2(2.9), uvec2(1u << 31 | 5u, 7u / 2u), "
        f"{listed([0] * 200, 'uvec2({})')}); "
        "const ivec2 b[] = ivec2[](ivec2(-8 >> 1, -2.9), ivec2(true, 010), "
        f"{listed([0] * 200, 'ivec2({})')});",
        "int z = min(k, 0); ok = a[z] == uvec2(4000000000u, 0xffffffffu) && a[z + 1] == uvec2(2) && "
        "a[z + 2] == uvec2(0x80000005u, 3) && b[z] == ivec2(-4, -2) && b[z + 1] == ivec2(1, 8);",
    ),
    "diagonals": (
        f"const mat2x3 a[] = mat2x3[]({listed(range(60), 'mat2x3({}) / 2.')});",
        "ok = a[k % 60] == mat2x3(1, 0, 0, 0, 1, 0) * float(k % 60) / 2.;",
    ),
    "a table that a built-in writes": (
        f"float a[] = float[]({listed(range(4200), '{}.')});",
        "modf(-7.5, a[k]); ok = a[k] == -7. && a[k + 1] == float(k + 1);",
    ),
    "a table that a function writes": (
        f"float a[] = float[]({listed(range(4200), '{}.')}); void set(out float x) {{ x = -1.; }}",
        "ok = a[k] == float(k); set(a[k]); ok = ok && a[k] == -1.;",
    ),
    "hidden names": (
        f"const float a[] = float[]({PADDING}), b[] = float[](-1., {PADDING});",
        "ok = a[k] == b[k + 1]; float a[2] = float[](5., 6.); ok = ok && a[k & 1] == float(5 + (k & 1));",
    ),
    "a local struct": (
        "",
        f"struct S {{ float x; }}; S a[] = S[]({listed(range(300), 'S({})')}), b[300] = a; "
        "ok = a[k].x == float(k) && a == b;",
    ),
    "a constructor with no name": ("", f"ok = float[]({PADDING})[k] == float(k);"),
    "a value that changes before its use": (
        "float a[300]; float bump() { return ++a[1]; } "
        "float f(const float x[300], float y) { return x[1] + y; }",
        "a[k + 2] = 1.; float b[300] = a; ok = f(a, bump()) == 1. && a != b; b[1] = 1.; ok = ok && a == b;",
    ),
    "comparing zeros and NaNs": (
        "struct S { bool on; ivec2 n[70]; float x[200]; };",
        "S s, t; s.x[k] = -0.; ok = s == t; t.on = true; ok = ok && s != t; s.x[k] = sqrt(-p.x); "
        "ok = ok && s != s;",
    ),
    "a switch that is cut up": (
        "",
        "int n = 0; for (int i = 0; i < 2; i++) { switch (uint(k * 11 - 5)) { "
        f"{lines(range(1020), 'case {i}u:')} "
        f"n++; if (k == 3) continue; default: n += 10; {lines(range(1020, 1200), 'case {x}u: n += 100;')} "
        "break; case 0xfffffffbu: n = -9; } n += 1; } int s = k * 11 - 5; "
        "ok = n == (s < 0 ? -8 : k == 3 ? 2 : 2 * (s < 1020 ? 18012 : s < 1200 "
        "? 100 * (1200 - s) + 1 : 18011));",
    ),
}


@pytest.mark.parametrize("name", CHECKS)
def test_large_data_keeps_the_languages_rules(shoal, name):
    declarations, body = CHECKS[name]
    source = f"""{declarations}
    void mainImage(out vec4 c, vec2 p) {{ int k = int(p.x) + 13 * int(p.y);
    bool ok; {body} c = vec4(!ok, ok, 0, 1); }}"""
    assert_green(shoal.render(source))


MISTAKES = {
    "element": (f"const float a[] = float[]({PADDING},\nvec2(1));", "", "argument of type vec2"),
    "length": (f"const float a[299] = float[]({PADDING});", "", "non-matching"),
    "index": (f"const float a[] = float[]({PADDING});", "c.x = a[300];", "out of range"),
    "assignment": (f"const float a[] = float[]({PADDING});", "a[1] = 0.;", "cannot change the constant 'a'"),
    "label": (
        "",
        f"switch (iFrame) {{ {lines([*range(1100), 3], 'case {x}:')} c.x = 1.; }}",
        "already in the switch",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_in_large_data_are_still_reported(shoal, name):
    declarations, body, message = MISTAKES[name]
    path = shoal.write("wrong.glsl", f"{declarations} void mainImage(out vec4 c, vec2 p) {{ {body} }}")
    assert re.search(message, shoal("check", path, status=1).stderr)


@pytest.mark.parametrize("device", ["cpu", "interp"])
@pytest.mark.parametrize("name", KERNEL_KINDS)
def test_kernels(shoal, name, device):
    source = large_shaders.kernel_source(name, 2100)
    buffers = {0: numbers(4200).astype(np.float32)} if "Input" in source else {}
    results = compute.run(shoal, source, buffers | {1: np.zeros(8, np.float32)}, "--device", device)
    assert_array_equal(results["1"], large_shaders.kernel_results(name, 2100))


def test_a_kernels_table_can_still_be_a_constant(shoal):
    source = f"""layout(local_size_x = 1) in; layout(binding = 0) buffer Output {{ int results[2]; }};
    const int N = 5, a[1] = {{0}}; const int table[] = {{ {listed(range(4100))} }};
    void main() {{ float b[table[N]]; results[0] = b.length(); results[1] = table[results[0] + 1]; }}"""
    assert_array_equal(compute.run(shoal, source, {0: np.zeros(2, np.int32)})["0"], [5, 6])
