"""Atomic counters, arrays of buffers, references, wide atomics, dot products and raw push constants."""

import struct
import subprocess

import numpy as np
import pytest

from tests.helpers import require_tool
from tests.kernels.compute import HEADER, bind, refusal, run, write_kernel


def with_extensions(*names):
    return HEADER + "".join(f"#extension GL_EXT_{name} : require\n" for name in names)


def test_atomic_counters(shoal, device):
    source = """#version 460
    layout(local_size_x = 32) in;
    layout(binding = 1) uniform atomic_uint up;
    layout(binding = 1) uniform atomic_uint down;
    layout(binding = 1, offset = 12) uniform atomic_uint bins[2];
    layout(binding = 0) buffer B { uint seen[]; };
    void main() {
        atomicAdd(seen[atomicCounterDecrement(down)], 2);
        atomicAdd(seen[atomicCounterIncrement(up)], 1);
        atomicCounterMax(bins[gl_LocalInvocationIndex % 2], gl_GlobalInvocationID.x);
    }"""
    arrays = {0: np.zeros(96, np.uint32), "up": np.array([0, 96, 7, 0, 0], np.uint32)}
    result = run(shoal, source, arrays, "--device", device, groups=3)
    assert result["1"].tolist() == [96, 0, 7, 94, 95]
    assert (result["0"] == 3).all()


ARRAYS = (
    with_extensions("nonuniform_qualifier")
    + """
layout(local_size_x = 16) in;
layout(binding = 0) buffer Parts { int bias; int x[]; } parts[3];
layout(binding = 1) uniform Gains { int gain; } gains[];
layout(binding = 2) buffer Y { int y[]; };
void main() {
    uint i = gl_LocalInvocationIndex, k = i % 3;
    y[i] = parts[k].x[i / 3] * gains[i % 2].gain + parts[k].bias + 1000 * parts[k].x.length();
    parts[k].x[i / 3] = -1;
}"""
)
PARTS = {
    f"0[{k}]": np.random.default_rng(k).integers(1, 99, size, np.int32) for k, size in enumerate([7, 6, 3])
}
GAINS = {"1[0]": np.array([2], np.int32), "1[1]": np.array([3], np.int32)}


def test_each_buffer_of_an_array_has_its_own_length(shoal, device):
    result = run(shoal, ARRAYS, PARTS | GAINS, "--zeros", "2=16", "--device", device)
    for i, y in enumerate(result["2"]):
        bias, *x = PARTS[f"0[{i % 3}]"]
        assert y == (x + [0] * 9)[i // 3] * (2 + i % 2) + bias + 1000 * len(x)
    for key, part in PARTS.items():
        assert result[key].tolist() == [part[0]] + [-1] * (len(part) - 1)


def test_an_element_that_is_left_out_is_reported(shoal):
    arrays = {key: np.zeros(9, np.int32) for key in ("0[0]", "0[2]")} | GAINS
    arguments = [
        "dispatch",
        write_kernel(shoal, ARRAYS),
        "--groups",
        1,
        *bind(shoal, arrays),
        "--zeros",
        "2=16",
    ]
    assert "not given, and so 0: 0[1]" in shoal(*arguments, "--json", "--device", "interp").stderr
    assert "index 1 is out of range: 'parts'" in shoal(*arguments, "--check", status=1).stderr


@pytest.mark.parametrize(
    ("key", "message"),
    [("0", "give each element, as in 0[0]"), ("0[3]", "the last element"), ("2[0]", "is not an array")],
)
def test_bad_subscripts(shoal, key, message):
    assert message in refusal(shoal, ARRAYS, {key: np.zeros(4, np.int32)}, "--device", "interp")


REFERENCES = (
    with_extensions("buffer_reference2", "buffer_reference_uvec2")
    + """
layout(local_size_x = 8) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 16) buffer Node { Node next; uint64_t value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Sums { uint total; uint each[]; };
layout(push_constant) uniform Job { Node first; uvec2 sums; };
uint walk(Node node) {
    uint sum = 0;
    for (; uint64_t(node) != 0; node = node.next)
        sum += uint(node.value);
    return sum;
}
void main() {
    uint i = gl_LocalInvocationIndex, sum = walk(first + i % 3);
    Sums(sums).each[i] = sum;
    atomicAdd(Sums(sums).total, sum);
}"""
)
NODES = {
    "first": np.array([[1 << 32, 1], [0, 20], [(1 << 32) + 16, 300]], np.uint64),
    "@1": np.array([[(1 << 32) + 16, 4000], [0, 50000]], np.uint64),
}


@pytest.mark.parametrize("options", [["--device", "cpu"], ["--check"]])
def test_references_follow_a_list_across_buffers(shoal, options):
    sums = run(shoal, REFERENCES, NODES, "--zeros", "sums=9:uint32", *options)["sums"]
    each = [54001, 20, 50300] * 3
    assert sums.tolist() == [sum(each[:8]), *each[:8]]


def test_a_reference_cannot_leave_its_buffer(shoal):
    options = ["--zeros", "sums=3:uint32", "--zeros", "@2=64:uint32"]
    result = run(shoal, REFERENCES, NODES, *options)
    assert result["sums"][1:].tolist() == [54001, 20]
    assert not result["@2"].any()
    np.testing.assert_array_equal(result["first"], NODES["first"])
    assert "out of range" in refusal(shoal, REFERENCES, NODES, *options, "--check")
    assert "a referenced buffer is missing" in refusal(shoal, REFERENCES, {}, "--device", "interp")


@pytest.mark.parametrize("options", [["--device", "cpu", "--threads", 4], ["--check"]])
def test_atomics_on_64_bits(shoal, options):
    source = (
        with_extensions("shader_atomic_int64")
        + """
    layout(local_size_x = 48) in;
    layout(binding = 0) readonly buffer X { int64_t x[]; };
    layout(binding = 1) buffer Y { int64_t sum, least, mixed, grouped; uint64_t most, ticket, swapped; };
    layout(binding = 2) buffer T { uint64_t tickets[]; };
    layout(binding = 3) buffer D { double real; };
    shared int64_t own;
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (gl_LocalInvocationIndex == 0) own = 0;
        barrier();
        atomicAdd(sum, x[i]); atomicMin(least, x[i]); atomicXor(mixed, x[i]); atomicAdd(own, x[i]);
        atomicMax(most, uint64_t(x[i]));
        tickets[i] = atomicAdd(ticket, 0xc0000000ul);
        atomicAdd(real, double(x[i] >> 24));
        uint64_t guess = 0, seen;
        while ((seen = atomicCompSwap(swapped, guess, guess + 0x100000001ul)) != guess)
            guess = seen;
        barrier();
        if (gl_LocalInvocationIndex == 0) atomicAdd(grouped, own);
    }"""
    )
    groups = 3 if "--check" in options else 200
    x = np.random.default_rng(5).integers(-(2**50), 2**50, 48 * groups)
    sizes = ["--zeros", "1=7:int64", "--zeros", f"2={x.size}", "--zeros", "3=1"]
    result = run(shoal, source, {0: x}, *sizes, *options, groups=groups)
    assert result["1"].tolist() == [
        x.sum(), x.min(), np.bitwise_xor.reduce(x), x.sum(), x[x < 0].max(),
        x.size * 0xC0000000, x.size * 0x100000001,
    ]  # fmt: skip
    assert sorted(result["2"]) == [0xC0000000 * i for i in range(x.size)]
    assert result["3"][0] == (x >> 24).sum()


def test_integer_dot_products(shoal, device):
    source = (
        with_extensions("integer_dot_product")
        + """
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer X { ivec4 x[]; };
    layout(binding = 1) buffer Y { int64_t y[][8]; };
    void main() {
        ivec4 v = x[gl_LocalInvocationIndex];
        y[gl_LocalInvocationIndex] = int64_t[](
            dotPacked4x8EXT(v.x, v.y), dotPacked4x8EXT(uint(v.x), uint(v.y)), dotPacked4x8EXT(uint(v.x), v.y),
            dotEXT(unpack8(v.x), unpack8(uint(v.y))), dotPacked4x8AccSatEXT(v.x, v.y, v.z),
            dotPacked4x8AccSatEXT(uint(v.x), uint(v.y), uint(v.w)), dotEXT(i64vec2(v.xy), i64vec2(v.yx >> 2)),
            dotEXT(unpack16(v.x) >> 1s, unpack16(v.y)));
    }"""
    )
    x = np.random.default_rng(5).integers(-(2**31), 2**31, (64, 4), np.int32)
    x[:, 2] = np.resize([2**31 - 9000, 9000 - 2**31, 5], 64)
    x[:, 3] = np.resize([-60000, 5], 64)

    def factors(column, dtype):
        return x[:, column].copy().view(dtype).reshape(64, -1).astype(np.int64)

    def dot(first, second):
        return (factors(0, first) * factors(1, second)).sum(axis=1)

    wide = x.astype(np.int64)
    right = [
        dot("i1", "i1"), dot("u1", "u1"), dot("u1", "i1"), dot("i1", "u1"),
        np.clip(dot("i1", "i1") + wide[:, 2], -(2**31), 2**31 - 1),
        np.minimum(dot("u1", "u1") + wide[:, 3] % 2**32, 2**32 - 1),
        wide[:, 0] * (wide[:, 1] >> 2) + wide[:, 1] * (wide[:, 0] >> 2),
        ((factors(0, "i2") >> 1) * factors(1, "i2")).sum(axis=1),
    ]  # fmt: skip
    y = run(shoal, source, {0: x}, "--zeros", "1=64x8", "--device", device)["1"]
    np.testing.assert_array_equal(y.T, right)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_dot_products_of_halves(shoal, is_compiled):
    path = write_kernel(
        shoal,
        with_extensions("spirv_intrinsics")
        + """
    layout(local_size_x = 16) in;
    layout(binding = 0) buffer X { f16vec4 x[]; };
    layout(binding = 1) buffer Y { float y[]; };
    spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"], capabilities = [6912], id = 6916)
    float dot2(f16vec2 a, f16vec2 b, float sum);
    void main() { uint i = gl_LocalInvocationIndex; y[i] = dot2(x[i].xy, x[i].zw, y[i]); }""",
    )
    if is_compiled:
        source, path = path, shoal.folder / "dot.spv"
        subprocess.run(
            [require_tool("glslangValidator"), "--target-env", "vulkan1.1", source, "-o", path], check=True
        )
    x = np.random.default_rng(5).integers(-999, 999, (16, 4)).astype(np.float16)
    y = np.arange(16, dtype=np.float32)
    right = y + (x[:, :2].astype(float) * x[:, 2:]).sum(axis=1)
    np.testing.assert_array_equal(run(shoal, path, {0: x, 1: y})["1"], right)


def test_shared_blocks_overlap(shoal):
    source = (
        with_extensions("shared_memory_block")
        + """
    shared Words { uint word; };
    shared Floats { float real; };
    layout(binding = 0) buffer Y { uint y; };
    void main() { real = 1; y = word; }"""
    )
    assert run(shoal, source, {}, "--zeros", "0=1", "--device", "interp")["0"] == [0x3F800000]


PUSHED = """layout(push_constant) uniform Job { uint count; float scale; };
layout(binding = 0) buffer Y { float y; };
void main() { y = count * scale; }"""


@pytest.mark.parametrize(
    ("options", "right"),
    [
        (["hex:030000000000003f"], 1.5),
        (["raw.bin"], 1.5),
        (["record.npy"], 1.5),
        (["letters.bin"], np.float32(0x41414141) * np.float32(0.7)),
        (["raw.bin", "--set", "count=8"], 4),
    ],
)
def test_push_constants_as_bytes(shoal, options, right):
    shoal.write("raw.bin", struct.pack("<IfI", 3, 0.5, 99))
    shoal.write("letters.bin", b"AAAA333?")
    np.save(shoal.folder / "record.npy", np.array((3, 0.5), "u4,f4"))
    assert run(shoal, PUSHED, {}, "--zeros", "0=1", "--device", "interp", "--push", *options)["0"] == [right]


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        (PUSHED, "hex:03000000", "need 8 bytes, but 4 were given"),
        (PUSHED, "wide.npy", "int64"),
        (PUSHED, "wide_record.npy", "float64"),
        (PUSHED, "swapped.npy", "float64"),
        (PUSHED, "job.json", "this is text, but the push constants must be 8 raw bytes"),
        (PUSHED, "job.npz", "this is an archive"),
        ("void main() {}", "hex:03000000", "has no push constants"),
    ],
)
def test_push_constants_that_do_not_fit(shoal, source, given, message):
    np.save(shoal.folder / "wide.npy", np.array([3, 1]))
    np.save(shoal.folder / "wide_record.npy", np.array((3, 0.5), "u4,f8"))
    np.save(shoal.folder / "swapped.npy", np.array([3, 0.5], ">f8"))
    np.savez(shoal.folder / "job.npz", count=3, scale=0.5)
    shoal.write("job.json", '{"count": 3, "scale": 0.5}\n')
    assert message in refusal(shoal, source, {}, "--push", given, "--device", "interp")


@pytest.mark.parametrize(
    ("offset", "message"),
    [(2, "a reference is misaligned by 2 bytes"), (16, "it reaches byte 16 of a buffer of size 16")],
)
def test_a_stray_reference_is_explained(shoal, offset, message):
    source = """#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Word { uint value; };
layout(push_constant) uniform Job { Word word; };
void main() { word.value = 1; }"""
    address = struct.pack("<II", offset, 1).hex()
    assert message in refusal(shoal, source, {}, "--zeros", "@1=4", "--push", f"hex:{address}", "--check")
