"""Compute kernels with NumPy's answers, for checking what `export --to isa` makes of them."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests import harness
from tests.kernels.amd import MACHINES, Buffer
from tests.kernels.matrix_numbers import Array

EXTENSIONS = (
    "GL_KHR_memory_scope_semantics",
    "GL_NV_cooperative_matrix",
    "GL_NV_integer_cooperative_matrix",
    "GL_EXT_shader_explicit_arithmetic_types",
    "GL_EXT_shader_atomic_float",
    *(f"GL_KHR_shader_subgroup_{name}" for name in ("arithmetic", "ballot", "clustered", "shuffle_relative")),
)
HEADER = "#version 450\n" + "".join(f"#extension {name} : require\n" for name in EXTENSIONS)
TYPES = {"f2": "float16_t", "f4": "float", "f8": "double", "i1": "int8_t", "u1": "uint8_t"}
TYPES |= {"i4": "int", "u4": "uint", "i8": "int64_t"}


@dataclass
class Case:
    name: str
    source: str
    groups: tuple[int, int, int]
    arguments: list[Array]  # the buffers, and then any push constants
    expected: dict[int, Array]  # by argument; the others must not change
    multiplies: bool = False  # on the matrix unit, wherever there is one


def kernel(group: object, arguments: list[Array], body: str, declarations: str = "") -> str:
    """The buffers are named a, b, c and so on."""
    buffers = "".join(
        f"layout(binding = {i}) buffer B{i} {{ {TYPES[array.dtype.str[1:]]} {chr(97 + i)}[]; }};\n"
        for i, array in enumerate(arguments)
    )
    return (
        f"{HEADER}layout(local_size_x = {group}) in;\n{buffers}{declarations}\nvoid main() {{\n{body}\n}}\n"
    )


def integers(kind: str, *shape: int, least: int = -3, most: int = 3) -> Array:
    return np.random.default_rng([*shape, most]).integers(least, most + 1, shape).astype(kind)


def examples() -> Iterator[Case]:
    def example(name: str) -> str:
        return (harness.ROOT / f"examples/compute/{name}.comp").read_text()

    x, data = integers("f4", 700), integers("u1", 900, least=0, most=255)
    sums = np.bincount(np.arange(700) // 256 % 2, x).astype("f4")
    yield Case("reduce", example("reduce"), (2, 1, 1), [x, np.zeros(2, "f4")], {1: sums})
    counts = np.bincount(data, minlength=256).astype("u4")
    yield Case("histogram", example("histogram"), (2, 1, 1), [data, np.zeros(256, "u4")], {1: counts})
    rows = integers("u4", 2, 300, least=0, most=99)
    arguments = [rows, np.zeros_like(rows), np.array([300], "u4")]
    yield Case("scan", example("scan"), (2, 1, 1), arguments, {1: rows.cumsum(1, "u4")})
    a, b = integers("f4", 9, 20), integers("f4", 20, 18)
    arguments = [a, np.zeros((20, 9), "f4"), np.array([9, 20], "u4")]
    yield Case("transpose", example("transpose"), (2, 1, 1), arguments, {1: a.T})
    arguments = [a, b, np.zeros((9, 18), "f4"), np.array([9, 18, 20], "u4")]
    yield Case("tiled product", example("gemm"), (2, 1, 1), arguments, {2: a @ b})
    a, b = integers("f2", 16, 48), integers("f2", 48, 32)
    arguments = [a, b, np.zeros((16, 32), "f4"), np.array([32, 48], "u4")]
    yield Case(
        "cooperative", example("gemm_cooperative"), (2, 1, 1), arguments, {2: a.astype("f4") @ b}, True
    )


def subgroups(wave: int) -> Iterator[Case]:
    for group in (128, 75):
        x = integers("i4", group, most=99)
        body = """
            uint i = gl_LocalInvocationIndex, at = 10 * i;
            b[at] = subgroupAdd(a[i]);
            b[at + 1] = subgroupExclusiveAdd(a[i]);
            b[at + 2] = int(subgroupBallotBitCount(subgroupBallot(a[i] > 50)));
            int below = subgroupShuffleUp(a[i], 3);
            b[at + 3] = gl_SubgroupInvocationID < 3 ? 0 : below;
            if (a[i] % 3 != 0) {
                b[at + 4] = subgroupMin(a[i]);
                b[at + 5] = int(subgroupInclusiveAdd(float(a[i])));
                b[at + 6] = subgroupExclusiveAdd(a[i]);
                b[at + 7] = subgroupClusteredAdd(a[i], 8);
                b[at + 8] = subgroupBroadcastFirst(a[i]);
                b[at + 9] = int(subgroupElect());
            }"""
        expected = np.zeros((group, 10), "i4")
        for i in range(group):
            lanes = np.arange(i - i % wave, min(group, i - i % wave + wave))
            below = x[i - 3] if i % wave >= 3 else 0
            expected[i, :4] = x[lanes].sum(), x[lanes[0] : i].sum(), (x[lanes] > 50).sum(), below
            on = lanes[x[lanes] % 3 != 0]
            if i in on:
                scans = x[on[on <= i]].sum(), x[on[on < i]].sum(), x[on[on // 8 == i // 8]].sum()
                expected[i, 4:] = x[on].min(), *scans, x[on[0]], i == on[0]
        arguments = [x, np.zeros_like(expected)]
        yield Case(
            f"subgroups of {group}", kernel(group, arguments, body), (1, 1, 1), arguments, {1: expected}
        )


def memory() -> Iterator[Case]:
    x = integers("i4", 6, 96, least=-50, most=50)
    body = """
        uint i = gl_LocalInvocationIndex;
        uint at = 96 * (gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y) + i;
        own[i] = a[at];
        for (uint step = 1; step < 96; step *= 2) {
            barrier();
            int other = i >= step ? own[i - step] : 0;
            barrier();
            own[i] += other;
        }
        b[at] = own[i] + a[at + 1000];
        b[at + 576] = 1;"""
    arguments = [x, np.zeros_like(x)]
    source = kernel("32, local_size_y = 3", arguments, body, "shared int own[96];")
    yield Case("scan, and beyond the end", source, (1, 2, 3), arguments, {1: x.cumsum(1, "i4")})

    body = """
        int x = a[gl_GlobalInvocationID.x];
        atomicAdd(b[0], x);
        atomicMin(b[1], x);
        atomicMax(b[2], x);
        atomicXor(b[3], x);
        atomicCompSwap(b[4], 0, 7);
        c[atomicAdd(b[5], 1)] += 1;
        atomicAdd(d[0], float(x));
        atomicAdd(b[x + 100], 1);"""
    arguments = [x, np.zeros(6, "i4"), np.zeros(96, "u4"), np.zeros(1, "f4")]
    row = x[0]
    totals = np.array([row.sum(), row.min(), row.max(), np.bitwise_xor.reduce(row), 7, 96], "i4")
    expected = {1: totals, 2: np.ones(96, "u4"), 3: totals[:1].astype("f4")}
    yield Case("atomics", kernel(48, arguments, body), (2, 1, 1), arguments, expected)

    body = """
        uint i = gl_LocalInvocationIndex;
        b[i] = float16_t(a[i]) * 0.5hf;
        c[i] = (int64_t(a[i]) << 35) * 3;
        d[i] = double(a[i]) + 4294967296.0lf;
        a[i] = -a[i];"""
    small = integers("i1", 40, least=-100, most=100)
    arguments = [small, np.zeros(40, "f2"), np.zeros(40, "i8"), np.zeros(40, "f8")]
    expected = {0: -small, 1: small.astype("f2") / 2, 2: (small.astype("i8") << 35) * 3, 3: small + 2.0**32}
    yield Case("narrow and wide", kernel(40, arguments, body), (1, 1, 1), arguments, expected)


def matrix_type(kind: str, rows: int, columns: int) -> str:
    return f"{kind[0]}coopmatNV<{8 * int(kind[1])}, gl_ScopeSubgroup, {rows}, {columns}>"


def product(factor: str, total: str, shape: tuple[int, int, int], turned: str, group: int) -> Case:
    """`turned` names the operands that lie by columns."""
    m, n, k = shape
    least = 0 if factor[0] == "u" else -3
    a, b = integers(factor, m, k, least=least), integers(factor, k, n, least=least, most=2)
    c = integers(total, m, n, least=least, most=9)
    body, arguments = "", []
    for name, array, kind in (("a", a, factor), ("b", b, factor), ("c", c, total)):
        arguments.append(np.ascontiguousarray(array.T if name in turned else array))
        place = f"{name}, 0, {arguments[-1].shape[1]}, {str(name in turned).lower()}"
        body += f"{matrix_type(kind, *array.shape)} m{name}; coopMatLoadNV(m{name}, {place});\n"
    body += f"if (gl_SubgroupID == 0) coopMatStoreNV(coopMatMulAddNV(ma, mb, mc), {place});"
    d = a.astype(total) @ b.astype(total) + c
    name = f"{m}x{n}x{k} {factor} to {total}, turning '{turned}', in {group}"
    return Case(name, kernel(group, arguments, body), (1, 1, 1), arguments, {2: d.T if "c" in turned else d})


def products(machine: str) -> Iterator[Case]:
    is_cdna, is_nvidia = machine.startswith("mi"), machine not in MACHINES
    for factor, total, shape, turned, group, multiplies in (
        ("f2", "f4", (16, 16, 16), "b", 64, True),
        ("f2", "f4", (32, 48, 32), "ac", 32, True),
        ("f2", "f2", (16, 16, 16), "", 16, True),
        ("f2", "f4", (16, 8, 16), "b", 32, is_nvidia),
        ("i1", "i4", (16, 16, 32), "", 64, True),
        ("u1", "u4", (16, 16, 32), "ab", 32, not is_cdna),
        ("f4", "f4", (16, 16, 8), "", 64, is_cdna),
        ("f2", "f4", (5, 7, 3), "a", 64, False),
    ):
        case = product(factor, total, shape, turned, group)
        case.multiplies = multiplies
        yield case


def chains() -> Iterator[Case]:
    half, single = matrix_type("f2", 16, 16), matrix_type("f4", 16, 16)
    a, b = integers("f2", 16, 16), integers("f2", 16, 16, most=2)
    body = f"""
        for (uint i = gl_LocalInvocationIndex; i < 256; i += gl_WorkGroupSize.x)
            own[i] = b[i];
        barrier();
        {half} x, w;
        coopMatLoadNV(x, a, 0, 16, false);
        coopMatLoadNV(w, own, 0, 16, false);
        {single} y = coopMatMulAddNV(x, w, {single}(1.0));
        for (int i = 0; i < y.length(); i++)
            y[i] = max(y[i], 0.0);
        y = coopMatMulAddNV({half}(y), w, y * 2.0);
        coopMatStoreNV(y, c, 0, 16, false);
        d[atomicAdd(d[0], 1) + 1] = subgroupAdd(1);"""
    hidden = np.maximum(a.astype("f4") @ b + 1, 0)
    arguments = [a, b, np.zeros((16, 16), "f4"), np.zeros(80, "i4")]
    expected = {2: hidden @ b + 2 * hidden, 3: np.array([32] * 33 + [0] * 47, "i4")}
    source = kernel(32, arguments, body, "shared float16_t own[256];")
    yield Case("two layers", source, (1, 1, 1), arguments, expected, True)

    body = f"""
        {half} x, w;
        coopMatLoadNV(x, a, 3, 17, false);
        coopMatLoadNV(w, b, 0, 16, true);
        coopMatStoreNV(coopMatMulAddNV(x, w, {single}(0.0)), c, 0, 16, false);"""
    flat, short = integers("f2", 275), integers("f2", 200)
    whole = flat[3:].reshape(16, 17)[:, :16].astype("f4") @ np.pad(short, (0, 56)).reshape(16, 16).T
    arguments = [flat, short, np.zeros(250, "f4")]
    source = kernel(64, arguments, body)
    yield Case("misaligned and cut short", source, (1, 1, 1), arguments, {2: whole.ravel()[:250]}, True)

    body = f"""
        {half} x, w, y;
        coopMatLoadNV(x, a, 0, 16, false);
        coopMatLoadNV(w, b, 0, 16, false);
        coopMatLoadNV(y, c, 0, 16, false);
        for (int i = 0; i < d[0]; i++)
            y = coopMatMulAddNV(x, w, y);
        if (gl_SubgroupID == 0)
            coopMatStoreNV(y, e, 0, 16, false);"""
    c = integers("f2", 16, 16, most=9)
    arguments = [a, b, c, np.array([3], "i4"), np.zeros_like(c)]
    yield Case(
        "halves summed in a loop",
        kernel(64, arguments, body),
        (1, 1, 1),
        arguments,
        {4: 3 * (a @ b) + c},
        True,
    )


def cases(machine: str) -> list[Case]:
    wave = MACHINES[machine].wave if machine in MACHINES else 32
    return [*examples(), *subgroups(wave), *memory(), *products(machine), *chains()]


def export(case: Case, machine: str, folder: Path) -> str:
    (folder / "kernel.comp").write_text(case.source)
    result = harness.run("export", folder / "kernel.comp", "--to", "isa", "--machine", machine)
    assert result.returncode == 0, result.stderr
    assert bool(re.search(r"^\s*(v_mfma|v_wmma|wmma.mma|mma.sync)", result.stdout, re.M)) == case.multiplies
    return result.stdout


def check(case: Case, text: str, run: Callable[[int, list[Buffer], bytes], object]) -> None:
    """`run` takes the size of a group, the buffers, and the kernel's arguments."""
    buffers = [Buffer(array) for array in case.arguments]
    words = [*(buffer.array.nbytes for buffer in buffers), *case.groups]
    arguments = struct.pack(f"<{len(buffers)}Q{len(words)}I", *(buffer.address for buffer in buffers), *words)
    run(int(re.findall(r"groups of (\d+) lanes", text)[0]), buffers, arguments)
    for i, buffer in enumerate(buffers):
        np.testing.assert_array_equal(buffer.array, case.expected.get(i, case.arguments[i]), f"argument {i}")
        assert buffer.has_its_margins()
