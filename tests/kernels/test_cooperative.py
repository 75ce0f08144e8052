"""Cooperative matrices on the CPU: both extensions, their types and layouts, and how products round."""

import struct
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.helpers import ROOT, require_tool
from tests.kernels import kernels
from tests.kernels.compute import HEADER, SUBGROUP_SIZES, refusal, run, write_kernel

NEWER = ROOT / "tests/kernels/newer_matrices.spv"
NV = HEADER + "".join(f"#extension GL_NV_{kind}cooperative_matrix : require\n" for kind in ("", "integer_"))
KHR = HEADER + "#extension GL_KHR_cooperative_matrix : require\n"
GLSL_TYPES = {"f2": "float16_t", "f4": "float", "i1": "int8_t", "u1": "uint8_t", "i4": "int", "u4": "uint"}


def product_in_order(a: kernels.Array, b: kernels.Array, c: kernels.Array) -> kernels.Array:
    """Sums in 32 bits, from c and in order of k, and rounds once."""
    wide = np.dtype(f"{c.dtype.kind}4")
    total = c.astype(wide)
    for k in range(len(b)):
        total += np.outer(a[:, k].astype(wide), b[k].astype(wide))
    return total.astype(c.dtype)


@pytest.mark.unsanitized
@pytest.mark.parametrize("subgroup", SUBGROUP_SIZES)
@pytest.mark.parametrize("group", [32, 128])
def test_the_example(subgroup, group):
    job, expected = kernels.gemm_cooperative(64, group)
    assert_array_equal(kernels.dispatch(job, "--subgroup", subgroup)[0][2], expected)


@pytest.mark.parametrize(
    ("factor", "result", "shape", "subgroup"),
    [
        ("f2", "f4", (16, 16, 16), 32),
        ("f2", "f2", (16, 8, 8), 64),
        ("f2", "f4", (32, 32, 8), 8),
        ("f2", "f4", (5, 12, 3), 16),
        ("i1", "i4", (16, 16, 32), 16),
        ("u1", "u4", (8, 8, 32), 32),
    ],
)
def test_types_shapes_and_rounding(shoal, device, factor, result, shape, subgroup):
    m, n, k = shape
    factors, results = (
        f"{name[0]}coopmatNV<{8 * int(name[1])}, gl_ScopeSubgroup" for name in (factor, result)
    )
    source = f"""{NV}
    layout(local_size_x = {2 * subgroup}) in;
    layout(binding = 0) buffer A {{ {GLSL_TYPES[factor]} a[]; }};
    layout(binding = 1) buffer B {{ {GLSL_TYPES[factor]} b[]; }};
    layout(binding = 2) buffer C {{ {GLSL_TYPES[result]} c[]; }};
    void main() {{
        {factors}, {m}, {k}> x;
        {factors}, {k}, {n}> y;
        {results}, {m}, {n}> z;
        coopMatLoadNV(x, a, gl_SubgroupID * {m * k}, {k}, false);
        coopMatLoadNV(y, b, 0, {k}, true);
        coopMatLoadNV(z, c, gl_SubgroupID * {m * n}, {n}, false);
        coopMatStoreNV(coopMatMulAddNV(x, y, z), c, gl_SubgroupID * {m * n}, {n}, false);
    }}"""
    rng = np.random.default_rng(0)
    a, b, c = (
        (rng.normal(0, 3, size) if name[0] == "f" else rng.integers(0, 2**32, size)).astype(name)
        for name, size in ((factor, (2 * m, k)), (factor, (k, n)), (result, (2 * m, n)))
    )
    out = run(shoal, source, {0: a, 1: b.T.copy(), 2: c}, "--subgroup", subgroup, "--device", device)
    assert_array_equal(out["2"], product_in_order(a, b, c), strict=True)


def test_khr_in_glsl_with_shared_tiles_and_arithmetic(shoal, device):
    source = f"""{KHR}
    layout(local_size_x = 32) in;
    layout(constant_id = 0) const uint N = 8;
    layout(binding = 0) buffer X {{ uvec4 x[]; }};
    layout(binding = 1) buffer Y {{ float16_t y[]; }};
    shared uvec4 tile[64];
    #define SUMS(type) coopmat<type, gl_ScopeSubgroup, N, N, gl_MatrixUseAccumulator>
    SUMS(float) rectified(SUMS(float) m) {{
        for (int i = 0; i < m.length(); i++) m[i] = max(m[i], 0.0);
        return m;
    }}
    void main() {{
        for (uint i = gl_LocalInvocationIndex; i < 64; i += 32) tile[i] = x[i];
        barrier();
        coopmat<float16_t, gl_ScopeSubgroup, N, N, gl_MatrixUseA> a[2];
        coopmat<float16_t, gl_ScopeSubgroup, N, N, gl_MatrixUseB> b;
        SUMS(float) sums[2];
        coopMatLoad(b, tile, 0, N / 8, gl_CooperativeMatrixLayoutColumnMajor);
        [[unroll]] for (int i = 0; i < 2; i++) {{
            coopMatLoad(a[i], tile, 32 * i, N / 8, gl_CooperativeMatrixLayoutRowMajor);
            sums[i] = coopMatMulAdd(-a[i], b, SUMS(float)(1.0));
        }}
        barrier();
        SUMS(float16_t) result = SUMS(float16_t)(rectified(sums[0] * 0.5 - sums[1]));
        coopMatStore(result, y, 2, 20, gl_CooperativeMatrixLayoutColumnMajor);
    }}"""
    x = kernels.small_numbers(np.float16, 2, 16, 16)
    options = ["--zeros=1=16x20", "--set", "N=16", "--device", device]
    out = run(shoal, source, {0: x.view(np.uint32)}, *options)["1"]
    sums = 1 - x @ x[0].T
    assert_array_equal(out, np.pad(np.maximum(sums[0] / 2 - sums[1], 0).T, ((0, 0), (2, 2))))


def bfloat_bits(x: kernels.Array) -> kernels.Array:
    """By rounding the significand in double precision."""
    significand, exponent = np.frexp(x.astype(float))
    rounded = np.ldexp(np.rint(significand * 256), exponent - 8).astype(np.float32)
    return np.array(rounded.view(np.uint32) >> 16, np.uint16)


def newer_buffers() -> dict[int, kernels.Array]:
    rng = np.random.default_rng(0)
    sums = rng.choice([-(2**31) + 20000, 2**31 - 20000, 5], (2, 16, 16)).astype(np.int32)
    return {
        0: bfloat_bits(rng.normal(size=(3, 16, 16))),
        1: np.zeros((16, 16), np.float32),
        2: rng.integers(-128, 128, (2, 16, 16), np.int8),
        3: sums,
    }


def test_bfloat_and_saturation_from_spirv(shoal, device):
    given = newer_buffers()
    out = run(shoal, NEWER, given, "--subgroup=64", "--device", device)
    a, b, _ = (given[0].astype(np.uint32) << 16).view(np.float32)
    product = product_in_order(a, b.T, given[1])
    assert_array_equal(out["1"], product + 1)
    assert_array_equal(out["0"][2], bfloat_bits(product))
    exact = given[2][0].astype(int) @ given[2][1].view(np.uint8) + given[3][0]
    assert exact.max() >= 2**31 and exact.min() < -(2**31)
    assert_array_equal(out["3"][1], np.clip(exact, -(2**31), 2**31 - 1))


def test_a_conversion_among_the_arguments_of_a_store(shoal):
    shape = "gl_ScopeSubgroup, (32 >> 1), 16, gl_MatrixUseAccumulator"
    source = f"""{KHR} layout(local_size_x = 32) in;
    layout(binding = 0) buffer Y {{ float16_t y[]; }};
    void main() {{
        coopMatStore(coopmat<float16_t, {shape}>(coopmat<float, {shape}>(2.5)), y, y.length() < 300 ? 0 : 44,
                     16, gl_CooperativeMatrixLayoutRowMajor);
    }}"""
    assert_array_equal(run(shoal, source, {}, "--zeros=0=256", "--device=interp")["0"], np.full(256, 2.5))


KHR_PAIR = f"""{KHR} void main() {{
    coopmat<float, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator> a;
    coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> b;"""
NV_PAIR = f"""{NV} void main() {{
    fcoopmatNV<32, gl_ScopeSubgroup, 16, 8> a;
    fcoopmatNV<16, gl_ScopeSubgroup, 16, 16> b;"""
UNLIKE = "convert a 16x16 cooperative matrix of float16_t to a 16x8 cooperative matrix of float\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (KHR_PAIR + "a = b; }", UNLIKE),
        (NV_PAIR + "a = b; }", UNLIKE),
        (NV_PAIR + "a = a * a; }", "or multiply their elements in a loop"),
    ],
    ids=["khr", "nv", "product"],
)
def test_a_mistake_names_the_matrices(shoal, source, message):
    assert message in refusal(shoal, source, {})


def test_a_change_of_sign_in_spirv(shoal):
    source = f"""{NV} layout(local_size_x = 32) in;
    layout(binding = 0) buffer X {{ int8_t x[]; }};
    layout(binding = 1) buffer Y {{ uint y[]; }};
    void main() {{
        icoopmatNV<8, gl_ScopeSubgroup, 16, 16> a;
        coopMatLoadNV(a, x, 0, 16, false);
        ucoopmatNV<8, gl_ScopeSubgroup, 16, 16> b = ucoopmatNV<8, gl_ScopeSubgroup, 16, 16>(a);
        coopMatStoreNV(ucoopmatNV<32, gl_ScopeSubgroup, 16, 16>(b), y, 0, 16, false);
    }}"""
    path, x = shoal.folder / "kernel.spv", np.arange(-128, 128, dtype=np.int8)
    flags = ["--target-env", "vulkan1.1", "-o", path]
    subprocess.run([require_tool("glslangValidator"), *flags, write_kernel(shoal, source)], check=True)
    assert_array_equal(run(shoal, path, {0: x}, "--zeros=1=256", "--device=interp")["1"], x.view(np.uint8))


def test_a_matrix_beyond_its_buffer(shoal):
    given = newer_buffers() | {1: np.zeros(250, np.float32)}
    assert np.all(run(shoal, NEWER, given)["1"] != 0)
    assert "index 250 is out of range: 'Floats' has 250 elements" in refusal(shoal, NEWER, given, "--check")


@pytest.mark.parametrize(
    ("opcode", "operand"), [(4456, 2), (4457, 1), (4457, 3), (4457, 5), (4458, 2), (4459, 3)]
)
def test_damaged_khr_instructions_are_refused(shoal, opcode, operand):
    words = list(struct.unpack(f"<{NEWER.stat().st_size // 4}I", NEWER.read_bytes()))
    at = 5
    while words[at] & 0xFFFF != opcode:
        at += words[at] >> 16
    words[at + operand] = 2  # the type void
    shoal("check", shoal.write("damaged.spv", struct.pack(f"<{len(words)}I", *words)), status=1)


@pytest.mark.parametrize(
    ("group", "matrix", "message"),
    [
        (
            32,
            "32, gl_ScopeWorkgroup, 16, 16",
            "a 16x16 cooperative matrix of float32 is not supported: its scope",
        ),
        (32, "32, gl_ScopeSubgroup, 256, 16", "a 256x16 cooperative matrix of float32 is not supported"),
        (48, "32, gl_ScopeSubgroup, 16, 16", "a work group of 48 is no multiple of 32"),
    ],
)
def test_unsupported_forms(shoal, group, matrix, message):
    source = f"""{NV} layout(local_size_x = {group}) in;
    layout(binding = 0) buffer Y {{ float y[]; }};
    void main() {{ coopMatStoreNV(fcoopmatNV<{matrix}>(1.0), y, 0, 16, false); }}"""
    assert message in refusal(shoal, source, {})
