"""What compute kernels compute, against NumPy and plain Python, in compiled code and in the interpreter."""

import functools
import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.helpers import missing, require_tool
from tests.kernels import kernels, lavapipe
from tests.kernels.compute import SUBGROUP_SIZES, run, write_kernel

OLDER = ["x86-64-v3", "x86-64"] if platform.machine() == "x86_64" else []


@pytest.fixture(
    params=["cpu", "interp", *(pytest.param(name, marks=pytest.mark.unsanitized) for name in OLDER)]
)
def machine(request):
    """The options for each device, and for narrower vectors."""
    return ["--cpu" if request.param in OLDER else "--device", request.param]


def test_the_ids_of_a_three_dimensional_dispatch(shoal, device):
    source = """
    layout(local_size_x = 5, local_size_y = 3, local_size_z = 2) in;
    layout(binding = 0) buffer Y { uvec4 y[][2]; };
    void main() {
        uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
        y[(id.z * size.y + id.y) * size.x + id.x] = uvec4[](
            uvec4(gl_LocalInvocationID, gl_LocalInvocationIndex),
            uvec4(gl_WorkGroupID, 100 * gl_NumSubgroups + 10 * gl_SubgroupID + gl_SubgroupInvocationID));
    }"""
    out = run(shoal, source, {}, "--zeros=0=8x9x10x8", "--subgroup=8", "--device", device, groups="2,3,4")[
        "0"
    ]
    z, y, x = np.indices((8, 9, 10))
    index = z % 2 * 15 + y % 3 * 5 + x % 5
    expected = [x % 5, y % 3, z % 2, index, x // 5, y // 3, z // 2, 400 + index // 8 * 10 + index % 8]
    assert_array_equal(out, np.stack(expected, -1))


def test_accesses_out_of_range_are_harmless(shoal, machine):
    source = """
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer X { int header; int x[]; };
    layout(binding = 1) buffer Y { int y[][64]; };
    layout(binding = 2) buffer Far { int far[]; };
    layout(binding = 3) buffer Empty { int empty[]; };
    shared int before, tile[10], after;
    void main() {
        int i = int(gl_LocalInvocationIndex);
        for (int k = 0; k < far.length(); k++) {
            y[3 * k][i] = x[i + far[k]];
            y[3 * k + 1][i] = x[far[k] - i * i];
            y[3 * k + 2][i] = x[far[k]] + empty[i];
        }
        tile[i - 5] = i;
        barrier();
        x[i - 3] = tile[i] + before + after;
        x[i + 0x40000000] = empty[i] = -1;
        atomicAdd(x[100 + i], 1);
    }"""
    x, far = np.arange(1, 42, dtype=np.int32), np.array([-7, 0, 39, 2**30, -(2**31), 2**31 - 9], np.int32)
    out = run(shoal, source, {0: x, 2: far}, "--zeros=1=6x3x64", "--zeros=3=0", *machine)
    i, start = np.arange(64), far[:, None].astype(int)
    index = np.stack([i + start, start - i * i, start + 0 * i], 1)
    assert_array_equal(out["1"], np.where((index >= 0) & (index < 40), index + 2, 0))
    assert_array_equal(out["0"], [1, *range(8, 15), *[0] * 33])


def test_strided_accesses(shoal, machine):
    indices = [
        "i",
        "2 * i + 1",
        "4 * i",
        "5 * i",
        "i / 32",
        "i % 32",
        "i / 4",
        "i & 47",
        "255 - i",
        "(i + 3) % 16",
    ]
    indices += ["(i + 8) / 16", "i >> 4 << 1", "i % 24", "i * i % 251"]
    reads = "".join(f"y[{n}][i] = a[{at}] + uint(b[{at}]) + uint(c[{at}]);" for n, at in enumerate(indices))
    source = f"""
    layout(local_size_x = 96) in;
    layout(binding = 0) buffer A {{ uint a[]; }};
    layout(binding = 1) buffer B {{ uint16_t b[]; }};
    layout(binding = 2) readonly buffer C {{ uint8_t c[]; }};
    layout(binding = 3) buffer Y {{ uint y[][96]; }};
    void main() {{
        uint i = gl_LocalInvocationIndex;
        {reads}
        for (uint k = 0, at = i; k < c.length() / 160; k++, at *= 2) y[{len(indices)}][i] += a[at];
    }}"""
    a, b, c = (np.random.default_rng(n).integers(0, 256**n, 480).astype(f"u{n}") for n in (4, 2, 1))
    out = run(
        shoal, source, {0: a, 1: b, 2: c}, f"--zeros=3={len(indices) + 1}x96", "--subgroup=8", *machine
    )["3"]
    i = np.arange(96)
    expected = [(a + b + c)[eval(at.replace("/", "//"), {"i": i})] for at in indices]
    assert_array_equal(out, [*expected, a[i] + a[2 * i] + a[4 * i]])


def test_barriers_in_loops_and_functions(shoal, machine):
    source = """
    layout(local_size_x = 200) in;
    layout(binding = 0) buffer X { int x[]; };
    shared int ring[150], turns;
    int pass(int value, uint i, uint by) {
        ring[i] = value;
        barrier();
        value = ring[(i + by) % 150];
        barrier();
        return value;
    }
    void main() {
        uint i = gl_LocalInvocationIndex, at = 150 * gl_WorkGroupID.x + i;
        if (i == 0) turns = 3 + int(gl_WorkGroupID.x);
        barrier();
        if (i >= 150) return;
        int a = x[at], b = int(i), history[40];
        bool odd = a % 2 == 1;
        for (int turn = 0;; turn++) {
            history[(i + turn) % 40] = a;
            if (turn == turns) break;
            if (turn == 1) continue;
            for (int k = 0; k <= turn; k++) a = pass(a, i, 7) + 1;
            int swap = a; a = pass(b, i, 64); b = swap;
        }
        x[at] = pass(a, i, 1) + 3 * b + history[(i + 2) % 40] * int(odd);
    }"""
    x = np.random.default_rng(0).integers(0, 1000, (3, 150), np.int32)
    out = run(shoal, source, {0: x}, *machine, groups=3)["0"]
    for group, first in enumerate(x):
        a, b, history = first, np.arange(150), []
        for turn in range(3 + group):
            history.append(a)
            if turn != 1:
                a, b = np.roll(b, -64), np.roll(a, -7 * (turn + 1)) + turn + 1
        assert_array_equal(out[group], np.roll(a, -1) + 3 * b + history[2] * (first % 2))


def test_atomics(shoal, machine):
    updates = """atomicAdd(I[0], v); atomicMin(I[1], v); atomicMax(I[2], v); atomicXor(I[3], v);
        atomicOr(U[0], 1u << uint(v & 15)); atomicMax(U[1], uint(v)); atomicAnd(U[2], ~uint(v & 5));
        atomicAdd(F[0], float(v)); atomicMin(F[1], float(v)); atomicMax(F[2], float(v));
        for (uint seen = 0, was; (was = atomicCompSwap(U[3], seen, seen + 3)) != seen;) seen = was;"""
    in_shared = updates.replace("I[", "si[").replace("U[", "su[").replace("F[", "sf[")
    source = f"""
    layout(local_size_x = 100) in;
    layout(binding = 0) buffer X {{ int x[]; }};
    layout(binding = 1) buffer Ints {{ int I[4], own_i[][4]; }};
    layout(binding = 2) buffer Uints {{ uint U[4], own_u[][4]; }};
    layout(binding = 3) buffer Floats {{ float F[4], own_f[][4]; }};
    layout(binding = 4) coherent buffer Queue {{ uint next, lock, guarded, tickets[]; }};
    shared int si[4]; shared uint su[4]; shared float sf[4];
    void main() {{
        uint i = gl_LocalInvocationIndex, group = gl_WorkGroupID.x;
        if (i < 4) {{ si[i] = 0; su[i] = i == 2 ? 255 : 0; sf[i] = 0; }}
        barrier();
        int v = x[gl_GlobalInvocationID.x];
        {updates} {in_shared}
        if (v > 0) tickets[atomicAdd(next, 1)] = v;
        for (bool done = false; !done;)
            if (atomicCompSwap(lock, 0, 1) == 0) {{
                guarded += 2; memoryBarrier(); atomicExchange(lock, 0); done = true;
            }}
        barrier();
        if (i < 4) {{ own_i[group][i] = si[i]; own_u[group][i] = su[i]; own_f[group][i] = sf[i]; }}
    }}"""
    x = np.random.default_rng(0).integers(-999, 999, (5, 100), np.int32)
    words = np.zeros((6, 4), np.uint32)
    words[0, 2] = 255
    zeros = ["--zeros=1=6x4", "--zeros=3=6x4", "--zeros=4=503"]
    out = run(shoal, source, {0: x, 2: words}, *zeros, "--threads=2", *machine, groups=5)
    for row, v in enumerate([x.ravel(), *x]):
        assert_array_equal(out["1"][row], [v.sum(), v.min(), v.max(), np.bitwise_xor.reduce(v)])
        bits = np.bitwise_or.reduce(1 << (v & 15))
        assert_array_equal(out["2"][row], [bits, v.view(np.uint32).max(), 250, 3 * v.size])
        assert_array_equal(out["3"][row], [v.sum(), v.min(), v.max(), 0])
    assert_array_equal(out["4"][:3], [np.sum(x > 0), 0, 1000])
    assert sorted(out["4"][3 : 3 + out["4"][0]]) == sorted(x[x > 0])


def test_spin_locks_that_are_released_after_their_loop(shoal, device):
    source = """
    layout(local_size_x = 70) in;
    layout(binding = 0) coherent buffer Y { uint locks[3], sums[3], turns[]; };
    shared uint lock, count;
    void take(uint which) { while (atomicCompSwap(locks[which], 0, 1) != 0) {} }
    void release(uint which) { memoryBarrier(); atomicExchange(locks[which], 0); }
    void main() {
        uint i = gl_GlobalInvocationID.x;
        for (uint k = 0; k < turns.length() / 100; k++) {
            if (i % 5 == 0) continue;
            take(i % 3);
            sums[i % 3] += i;
            release(i % 3);
        }
        uint tries = 0;
        do tries++; while (atomicExchange(lock, 1) == 1);
        uint turn = count++;
        lock = 0;
        turns[i] = tries > 0 ? turn : 999;
    }"""
    out = run(
        shoal, source, {}, "--zeros=0=286", "--threads=2", "--timeout=60", "--device", device, groups=4
    )["0"]
    assert_array_equal(out[3:6], [2 * sum(i for i in range(k, 280, 3) if i % 5) for k in range(3)])
    assert_array_equal(np.sort(out[6:].reshape(4, 70)), [np.arange(70)] * 4)


def test_spin_locks_that_are_released_in_the_order_of_their_taking(shoal, device):
    source = """
    layout(local_size_x = 40) in;
    layout(binding = 0) coherent buffer A { uint a_lock, a_count; };
    layout(binding = 1) coherent buffer B { uint b_lock, b_count; };
    void main() {
        while (atomicCompSwap(a_lock, 0, 1) != 0) {}
        while (atomicCompSwap(b_lock, 0, 1) != 0) {}
        a_count++;
        atomicExchange(a_lock, 0);
        b_count++;
        atomicExchange(b_lock, 0);
    }"""
    out = run(shoal, source, {}, "--zeros=0=2", "--zeros=1=2", "--timeout=60", "--device", device)
    assert_array_equal([out["0"], out["1"]], [[0, 40], [0, 40]])


def test_a_spin_lock_in_a_function_that_is_not_inlined(shoal, device):
    source = """
    layout(local_size_x = 40) in;
    layout(binding = 0) coherent buffer Y { uint lock, count, starts; };
    void add(uint more) {
        while (atomicCompSwap(lock, 0, 1) != 0) {}
        uint sum = count;
        WORK
        count = sum + more;
        atomicExchange(lock, 0);
    }
    void main() { atomicAdd(starts, 1); CALLS }"""
    source = source.replace("WORK", "sum = min(sum, sum / starts * starts + starts);" * 20)
    source = source.replace("CALLS", "add(1);" * 20)
    out = run(shoal, source, {}, "--zeros=0=3", "--timeout=60", "--device", device)
    assert_array_equal(out["0"], [0, 800, 40])


@pytest.mark.parametrize(
    "take",
    [
        "uint own = ticket(); while (atomicCompSwap(lock, 0, own) != 0) {}",
        "WORK while (true) if (atomicExchange(lock, 1) == 0) return;",
        "sum = spin() > 0 ? 1 : 0;",
    ],
)
def test_a_spin_lock_that_one_function_takes_and_another_releases(shoal, device, take):
    source = """
    layout(local_size_x = 40) in;
    layout(binding = 0) coherent buffer Y { uint lock, count, one; };
    uint sum = 1;
    uint ticket() { WORK return sum; }
    uint spin() { for (uint tries = 1;; tries++) if (atomicExchange(lock, 1) == 0) return tries; }
    void take() { TAKE }
    void release() { WORK atomicExchange(lock, sum - 1); }
    void main() { CALLS }"""
    source = source.replace("TAKE", take).replace("WORK", "sum = min(sum, sum / one * one + one);" * 12)
    source = source.replace("CALLS", "take(); count += sum; release();" * 12)
    out = run(shoal, source, {0: np.array([0, 0, 1], np.uint32)}, "--timeout=60", "--device", device)
    assert_array_equal(out["0"], [0, 480, 1])


@pytest.mark.parametrize("qualifier", ["volatile", "devicecoherent"])
def test_a_group_can_wait_for_an_earlier_one(shoal, device, qualifier):
    source = """
    layout(local_size_x = 8) in;
    layout(binding = 0) QUALIFIER buffer Y { uint y[]; };
    void main() {
        uint group = gl_WorkGroupID.x;
        if (gl_LocalInvocationIndex > 0) return;
        while (y[group] == 0) {}
        atomicStore(y[group + 1], atomicLoad(y[group], gl_ScopeDevice, 0, 0) + 1, gl_ScopeDevice, 0, 0);
    }"""
    y = np.array([1] + [0] * 200, np.uint32)
    options = ["-D", f"QUALIFIER={qualifier}", "--threads=3", "--timeout=60", "--device", device]
    out = run(shoal, source, {0: y}, *options, groups=200)
    assert_array_equal(out["0"], np.arange(1, 202))


# Subgroups. Each model takes the active lanes' values, by lane, then a lane and the subgroup's size.

Lanes = dict[int, int]
Model = Callable[[Lanes, int, int], Any]


def folding(combine: Callable[[int, int], int], identity: int, counts: Callable[[int, int], bool]) -> Model:
    return lambda v, me, _: functools.reduce(combine, (v[lane] for lane in v if counts(lane, me)), identity)


def reading(source: Callable[[Lanes, int, int], int]) -> Model:
    """None where GLSL leaves the result open."""
    return lambda v, me, size: v.get(source(v, me, size))


def odd_lanes(v: Lanes) -> list[int]:
    return [lane for lane in v if v[lane] & 1]


REDUCTIONS: dict[str, tuple[Callable[[int, int], int], int]] = {
    "Add": (operator.add, 0),
    "Mul": (operator.mul, 1),
    "Min": (min, 2**31 - 1),
    "Max": (max, -(2**31)),
    "And": (operator.and_, -1),
    "Or": (operator.or_, 0),
    "Xor": (operator.xor, 0),
}
RANGES: dict[str, Callable[[int, int], bool]] = {
    "subgroup{}(v)": lambda lane, me: True,
    "subgroupInclusive{}(v)": operator.le,
    "subgroupExclusive{}(v)": operator.lt,
    "subgroupClustered{}(v, 4)": lambda lane, me: lane // 4 == me // 4,
}
MODELS: dict[str, Model] = {
    **{
        call.format(name): folding(*REDUCTIONS[name], counts)
        for call, counts in RANGES.items()
        for name in REDUCTIONS
        if call == "subgroup{}(v)" or name in ("Add", "Min")
    },
    "subgroupExclusiveAdd(float(v))": folding(operator.add, 0, operator.lt),
    "subgroupMax(vec2(0, v)).y": lambda v, me, size: max(v.values()),
    "subgroupExclusiveMin(int8_t(v))": folding(min, 127, operator.lt),
    "subgroupMin(float16_t(v))": lambda v, me, size: min(v.values()),
    "subgroupInclusiveAdd(int64_t(v) << 31) >> 31": folding(operator.add, 0, operator.le),
    "subgroupClusteredMax(double(v), 2)": lambda v, me, size: max(v[me], v.get(me ^ 1, v[me])),
    "subgroupXor(odd)": lambda v, me, size: len(odd_lanes(v)) % 2,
    "subgroupElect()": lambda v, me, size: me == min(v),
    "subgroupAll(v > -90)": lambda v, me, size: min(v.values()) > -90,
    "subgroupAny(v > 90)": lambda v, me, size: max(v.values()) > 90,
    "subgroupAllEqual(v > 90)": lambda v, me, size: len({value > 90 for value in v.values()}) == 1,
    "subgroupBallot(odd).x": lambda v, me, size: sum(1 << lane for lane in odd_lanes(v)),
    "subgroupBallot(odd).y": lambda v, me, size: sum(1 << lane for lane in odd_lanes(v)) >> 32,
    "subgroupBallot(odd).w": lambda v, me, size: sum(1 << lane for lane in odd_lanes(v)) >> 96,
    "subgroupBallotBitCount(subgroupBallot(odd))": lambda v, me, size: len(odd_lanes(v)),
    "subgroupBallotInclusiveBitCount(subgroupBallot(odd))": lambda v, me, size: sum(
        n <= me for n in odd_lanes(v)
    ),
    "subgroupBallotExclusiveBitCount(subgroupBallot(odd))": lambda v, me, size: sum(
        n < me for n in odd_lanes(v)
    ),
    "subgroupBallotFindLSB(subgroupBallot(true))": lambda v, me, size: min(v),
    "subgroupBallotFindMSB(subgroupBallot(true))": lambda v, me, size: max(v),
    "subgroupBallotFindLSB(gl_SubgroupGeMask)": lambda v, me, size: me,
    "subgroupBallotBitExtract(subgroupBallot(odd), me ^ 3)": lambda v, me, size: me ^ 3 in odd_lanes(v),
    "subgroupInverseBallot(uvec4(0x0f0f0f0f, 0xff, 0, 0))": lambda v, me, size: 0xFF0F0F0F0F >> me & 1,
    "subgroupBallotBitCount(gl_SubgroupGtMask)": lambda v, me, size: size - 1 - me,
    "gl_SubgroupLeMask.x": lambda v, me, size: (2 << me) - 1,
    "gl_SubgroupLtMask.y": lambda v, me, size: ((1 << me) - 1) >> 32,
    "gl_SubgroupEqMask.y": lambda v, me, size: 1 << me >> 32,
    "subgroupBroadcastFirst(v)": reading(lambda v, me, size: min(v)),
    "subgroupBroadcast(v, 5)": reading(lambda v, me, size: 5),
    "subgroupShuffle(v, (7 * me + 3) % gl_SubgroupSize)": reading(lambda v, me, size: (7 * me + 3) % size),
    "subgroupShuffleXor(v, gl_SubgroupSize - 1)": reading(lambda v, me, size: me ^ (size - 1)),
    "subgroupShuffleUp(v, 3)": reading(lambda v, me, size: me - 3),
    "subgroupShuffleDown(float(v), gl_SubgroupSize / 3)": reading(lambda v, me, size: me + size // 3),
    "subgroupShuffleDown(v, gl_NumWorkGroups.x)": reading(lambda v, me, size: me + 1),
    "subgroupQuadBroadcast(v, 2)": reading(lambda v, me, size: me // 4 * 4 + 2),
    "subgroupQuadSwapHorizontal(v)": reading(lambda v, me, size: me ^ 1),
    "subgroupQuadSwapVertical(v)": reading(lambda v, me, size: me ^ 2),
    "subgroupQuadSwapDiagonal(v)": reading(lambda v, me, size: me ^ 3),
}
VALUES = np.random.default_rng(3).integers(-99, 100, 150, np.int32)


def subgroup_kernel(calls: list[str]) -> str:
    """The lanes of each remainder take their own turn of the loop."""
    return f"""
    layout(local_size_x = 150) in;
    layout(binding = 0) buffer X {{ int x[]; }};
    layout(binding = 1) buffer Y {{ uint y[][150]; }};
    void main() {{
        uint i = gl_LocalInvocationIndex, me = gl_SubgroupInvocationID;
        int v = x[i];
        bool odd = (v & 1) == 1;
        for (int turn = 0; turn < x.length(); turn++) {{
            if (turn != int((v & 12) == 0)) continue;
            {"".join(f"y[{n}][i] = uint(int({call}));" for n, call in enumerate(calls))}
            break;
        }}
    }}"""


def assert_follows_models(out: kernels.Array, calls: list[str], size: int) -> None:
    turns = (VALUES & 12) == 0
    for i in range(len(VALUES)):
        active = {
            k % size: int(VALUES[k]) for k in range(150) if k // size == i // size and turns[k] == turns[i]
        }
        for call, results in zip(calls, out, strict=True):
            expected = MODELS[call](active, i % size, size)
            assert expected is None or results[i] == expected % 2**32, f"{call} in invocation {i}"


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (32, []),
        (64, ["--device=interp"]),
        (4, []),
        (128, []),
        *(pytest.param(size, [], marks=pytest.mark.unsanitized) for size in SUBGROUP_SIZES if size != 32),
        pytest.param(8, ["--device=interp"], marks=pytest.mark.unsanitized),
        *(pytest.param(16, ["--cpu", name], marks=pytest.mark.unsanitized) for name in OLDER),
    ],
)
def test_subgroup_operations(shoal, size, options):
    calls = list(MODELS)
    out = run(
        shoal,
        subgroup_kernel(calls),
        {0: VALUES},
        f"--zeros=1={len(calls)}x150",
        "--subgroup",
        size,
        *options,
    )
    assert_follows_models(out["1"], calls, size)


@pytest.mark.unsanitized
def test_llvmpipe_follows_the_same_models(shoal):
    require_tool("glslangValidator")
    if not lavapipe.find_driver():
        missing("mesa-vulkan-drivers is not installed")
    calls = [
        call for call in MODELS if not any(word in call for word in ("Clustered", "int8_t", "float16_t"))
    ]
    buffers = {0: VALUES, 1: np.zeros((len(calls), 150), np.uint32)}
    job = kernels.Job(write_kernel(shoal, subgroup_kernel(calls)), (1,), buffers)
    assert_follows_models(lavapipe.dispatch(job).buffers[1], calls, lavapipe.SUBGROUP_SIZE)


# Numbers of other widths


def evaluate(
    shoal, glsl_type: str, a: kernels.Array, b: kernels.Array, expressions, *options
) -> kernels.Array:
    stores = "".join(f"y[{n} * x.length() + i] = T({text});" for n, text in enumerate(expressions))
    source = f"""
    #define T {glsl_type}
    layout(local_size_x = 16) in;
    layout(binding = 0) buffer X {{ T x[][2]; }};
    layout(binding = 1) buffer Y {{ T y[]; }};
    void main() {{ uint i = gl_GlobalInvocationID.x; T a = x[i][0], b = x[i][1]; {stores} }}"""
    buffers = {0: np.stack([a, b], 1), 1: np.zeros((len(expressions), len(a)), a.dtype)}
    return run(shoal, source, buffers, *options, groups=len(a) // 16)["1"]


@pytest.mark.parametrize("name", ["int8", "uint16", "int64", "uint64"])
def test_integers(shoal, name, device):
    info = np.iinfo(name)
    a, b = np.random.default_rng(1).integers(info.min, info.max, (2, 64), name, endpoint=True)
    b = (b >> (np.arange(64) % info.bits).astype(name)) | 1
    quotient = np.array(
        [abs(int(p)) // abs(int(q)) * (-1 if (p < 0) != (q < 0) else 1) for p, q in zip(a, b, strict=True)],
        object,
    )
    cases = {
        "a + b": a + b,
        "a - b * T(3)": a - b * 3,
        "(a * b) >> 2": (a * b) >> 2,
        "a / b": np.array(quotient % 2**info.bits, f"u{info.bits // 8}").view(name),
        "(a & T(127)) % (b & T(63))": (a & 127) % (b & 63),
        "(a << (i % 8)) >> 1": (a << (np.arange(64) % 8).astype(name)) >> 1,
        "~a ^ -b": ~a ^ -b,
        "a < b ? a : T(5)": np.where(a < b, a, 5),
        "clamp(a, min(b, T(0)), max(b, T(9)))": np.clip(a, np.minimum(b, 0), np.maximum(b, 9)),
        "int64_t(a) >> 8": (a.astype(np.int64) >> 8).astype(name),
        "int8_t(a)": a.astype(np.int8).astype(name),
        "double(a) / 4.0": (a.astype(float) / 4).astype(name),
        "unpack8(pack16(u8vec2(a, b))).y": b.astype(np.uint8).astype(name),
        "unpack32(pack64(u16vec4(1, 2, a, 0))).y": a.astype(np.uint16).astype(name),
    }
    assert_array_equal(
        evaluate(shoal, f"{name}_t", a, b, list(cases), "--device", device), list(cases.values())
    )


def test_halves_round_after_each_operation(shoal, machine):
    a = np.arange(2**16, dtype=np.uint16).view(np.float16)
    b = np.random.default_rng(0).permutation(a)
    with np.errstate(all="ignore"):
        cases = {
            "a": a,
            "a * b + a": a * b + a,
            "a / b": a / b,
            "sqrt(a) - b": np.sqrt(a) - b,
            "float(a) * 1.0009": (a.astype(np.float32) * np.float32(1.0009)).astype(np.float16),
            "a < b ? 0.1hf : floor(a)": np.where(a < b, np.float16(0.1), np.floor(a)),
            "uint16BitsToFloat16(float16BitsToUint16(a) ^ 0x8000us)": -a,
        }
    assert_array_equal(evaluate(shoal, "float16_t", a, b, list(cases), *machine), list(cases.values()))


def test_doubles(shoal, machine):
    a, b = np.random.default_rng(0).normal(0, 100, (2, 32))
    cases = {
        "a * b - 0.1lf": a * b - 0.1,
        "sqrt(abs(a)) / b": np.sqrt(abs(a)) / b,
        "floor(a) + fract(b) + sign(a)": np.floor(a) + b % 1 + np.sign(a),
        "float(a)": a.astype(np.float32),
        "int(a) + uint64_t(abs(b) * 1e12lf) % 1000ul + 1000": a.astype(int)
        + (abs(b) * 1e12).astype(int) % 1000
        + 1000,
        "clamp(a, -50.0lf, max(b, 0.0lf))": np.clip(a, -50, np.maximum(b, 0)),
        "fma(a, a, mod(b, 7.0lf))": a * a + b % 7,
        "length(dvec3(a, b, 2).zyx)": np.sqrt(a * a + b * b + 4),
        "(transpose(dmat2x3(1, a, 2, b, 3, 4)) * dvec3(a, b, 1))[i % 2]": np.where(
            np.arange(32) % 2, a * b + 3 * b + 4, a + a * b + 2
        ),
        "smoothstep(-512.0lf, 512.0lf, a)": (a / 1024 + 0.5) ** 2 * (2 - a / 512),
        "reflect(dvec2(a, b), dvec2(0, 1)).y": -b,
        "packDouble2x32(unpackDouble2x32(a))": a,
    }
    assert_allclose(evaluate(shoal, "double", a, b, list(cases), *machine), list(cases.values()), rtol=1e-14)


@pytest.mark.parametrize(
    ("pattern", "row", "words"),
    [
        ("i % 4u", lambda i: i % 4, 4),
        ("i / 4u % 8u", lambda i: i // 4 % 8, 3),
        ("i & 10u", lambda i: i & 10, 2),
        ("i >> 1", lambda i: i >> 1, 2),
        ("i * 7u % 23u", lambda i: i * 7 % 23, 4),
    ],
)
def test_neighbouring_words_are_read_from_scattered_places(shoal, machine, pattern, row, words):
    """Some records start before the buffer, or end after it."""
    source = f"""
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer X {{ int x[]; }};
    layout(binding = 1) buffer Y {{ int y[]; }};
    void main() {{
        uint i = gl_LocalInvocationIndex, first = 5u * ({pattern}) - 1u;
        ivec4 found = ivec4({", ".join(f"x[first + {k}u]" if k < words else "0" for k in range(4))});
        for (int k = 0; k < 4; k++) y[64 * k + i] = found[k];
    }}"""
    x = np.arange(1, 16, dtype=np.int32)
    first = 5 * row(np.arange(64)) - 1
    places = first + np.arange(4)[:, None]
    expected = np.where((places >= 0) & (places < len(x)) & (places < first + words), places + 1, 0)
    assert_array_equal(run(shoal, source, {0: x}, "--zeros=1=4x64", *machine)["1"], expected)


@pytest.mark.parametrize(("first", "limit", "total"), [(0, 700, 700), (0, 702, 701), (-2, 700, 700)])
def test_a_counter_is_checked_only_where_it_can_leave_its_array(shoal, machine, first, limit, total):
    source = f"""
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer Y {{ int y[]; }};
    shared int before[8], ones[701], after[8];
    void main() {{
        uint i = gl_LocalInvocationIndex;
        before[i] = after[i] = 1000;
        for (uint k = i; k < 701u; k += 8u) ones[k] = 1;
        barrier();
        int sum = before[i] - after[i];
        for (int k = {first}; k < {limit}; k++) sum += ones[k];
        y[i] = sum;
    }}"""
    assert_array_equal(run(shoal, source, {}, "--zeros=0=8", *machine)["0"], [total] * 8)
