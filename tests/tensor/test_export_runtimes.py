"""No graph needs what the oldest supported ONNX Runtime lacks."""

import re
import struct

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tests.helpers import ROOT
from tests.tensor.exports import each_runtime, export, nodes

# Every op, with every type that it is given, in a loop and out of one.
EVERYTHING = """
uniform samplerCube iChannel0; uniform sampler3D iChannel1;
uniform bool flags[2]; uniform uint words[2]; uniform int whole[2];
const float reals[5] = float[](1., 5., 2., 7., 3.);
const int counts[5] = int[](4, 1, 9, 2, 6);
void mainImage(out vec4 color, vec2 pixel) {
    float x = pixel.x / 14., y = pixel.y / 10.;
    int i = int(pixel.x) - 5 + whole[0] + whole[1], j = int(pixel.y) + 1;
    uint a = uint(i) * 2654435761u + words[1], b = uint(j) + words[0];
    color.r = sin(x) + cos(y) + tan(x) + asin(x) + acos(y) + atan(x, y) + sinh(x) + cosh(y) + tanh(x)
        + asinh(x) + acosh(1. + y) + atanh(x) + exp(-x) + log(y) + log2(x) + pow(x, y) + sqrt(x)
        + floor(9. * sin(pixel.x)) + floor(9. * cos(pixel.y)) + ceil(7.3 * x) + round(7.3 * y)
        + min(float(i), 2.) + max(float(j), 3.) + dFdx(x * x) + reals[j % 5];
    color.g = float(i / j + min(i, j) * max(i, 2) + (i & j) + (i | j) + (i ^ j) + (i << j) + (i >> j)
        + counts[j % 5]) + float(a / b & 255u)
        + float(a >> 24 < b != (x <= y || i == j) != flags[1] != flags[0])
        + float(floatBitsToUint(pixel.x) >> 20) + uintBitsToFloat(a >> 9 | 0x3f800000u);
    color.b = textureLod(iChannel0, vec3(x, y, .3), y).r + textureLod(iChannel1, vec3(x, y, .3), x).g;
    bool odd = false; int sum = 0; float last = 0., same = 0.;
    for (int k = 0; k < i + iFrame; k++) { odd = !odd; sum += k; last = same; same = x; }
    color.b += float(odd) + float(sum) + last;
    color.a = iTime;
}
"""


def ops_in_the_source():
    """Every string in the graph's writer that names an operator of ONNX."""
    text = "".join(path.read_text() for path in (ROOT / "src" / "back" / "tensor").glob("*.c"))
    return set(re.findall(r'"([A-Z]\w+)"', text)) & {schema.name for schema in onnx.defs.get_all_schemas()}


@each_runtime
def test_every_op_that_can_be_written_runs(shoal, target):
    random = np.random.default_rng(0)
    for face in ("px", "nx", "py", "ny", "pz", "nz"):
        Image.fromarray(random.integers(0, 256, (4, 4, 3), np.uint8)).save(shoal.folder / f"{face}.png")
    volume = shoal.write("a.bin", b"BIN\0" + struct.pack("<3I2BH", 4, 4, 4, 4, 0, 0) + random.bytes(256))
    options = ("--alpha", "--channel", f"0={shoal.folder}/{{}}.png", "--channel", f"1={volume}")
    program = export(shoal, EVERYTHING, target, *options)
    model = onnx.load(program.path)
    assert ops_in_the_source() - {node.op_type for node in nodes(model.graph)} == {"BitCast"}
    assert (model.ir_version, model.opset_import[0].version) == (8, 18)
    found, expected = program(), shoal.render(EVERYTHING, *options, "--math", "precise")
    assert_allclose(found[..., 0], expected[..., 0], atol=1e-4)
    assert_array_equal(found[..., 1], expected[..., 1])
    assert_allclose(found[..., 2:], expected[..., 2:], atol=4 / 255)  # shoal rounds its mip levels to bytes


@each_runtime
@pytest.mark.parametrize("function", ["sin", "cos"])
def test_a_wave_that_feeds_a_hash_is_correctly_rounded(shoal, function, target):
    source = f"""uniform float scale;
    void mainImage(out vec4 c, vec2 p) {{ c = vec4(floor({function}(p.x * scale) * 1073741824.)); }}"""
    program = export(shoal, source, target, size="512x1")
    for scale in np.array([1e-3, np.pi, 78.233, 1e6], np.float32):
        angles = (np.arange(512, dtype=np.float32) + 0.5) * scale
        wave = getattr(np, function)(angles.astype(np.float64)).astype(np.float32)
        assert_array_equal(program(scale=scale)[0, :, 0], np.floor(wave * 2**30))


@each_runtime
def test_whole_roots_are_whole(shoal, target):
    source = "void mainImage(out vec4 c, vec2 p) { c = vec4(floor(sqrt(floor(p.x)))); }"
    found = export(shoal, source, target, size="4096x1")()
    assert_array_equal(found[0, :, 0], np.floor(np.sqrt(np.arange(4096))))


@each_runtime
def test_the_shared_hash_agrees_with_the_render(shoal, shared, target):
    case = shared / "cases" / "exports" / "cosine-hash.glsl"
    found, expected = export(shoal, case, target)(), shoal.render(case, "--math", "precise")
    # A last bit of the cosine moves the hash by 1/256, and a fused `dot` changes it altogether.
    assert np.median(np.abs(found - expected)[..., 0]) <= 1 / 256


def bit_patterns():
    """Each sign and exponent, with the fractions at which rounding might go wrong and some at random."""
    edges = [0, 1, 2, 0x3504F3, 0x3504F4, 0x400000, 0x7FFFFE, 0x7FFFFF]
    fractions = [*edges, *np.random.default_rng(0).integers(0, 1 << 23, 24)]
    return np.array(fractions, np.uint32)[:, None] | np.arange(512, dtype=np.uint32) << 23


BOTH_WAYS = """void mainImage(out vec4 c, vec2 p) {
    vec3 given = texelFetch(iChannel0, ivec2(p), 0).rgb;
    uint bits = floatBitsToUint(given.b);
    c = vec4(bits >> 16, bits & 65535u, 1. / uintBitsToFloat(uint(given.r) << 16 | uint(given.g)),
             uintBitsToFloat(uint(given.r) << 16 | uint(given.g)));
}"""


@each_runtime
def test_bits_are_exact_for_every_number(shoal, target):
    bits = bit_patterns()
    bits[bits == 1 << 31] = 0  # ONNX Runtime's Where, through which texels pass, may drop the sign of a zero
    floats = bits.view(np.float32)
    texels = np.stack(
        [bits >> 16, bits & 0xFFFF, floats, floats], axis=-1, dtype=np.float32, casting="unsafe"
    )
    np.save(shoal.folder / "bits.npy", texels)
    options = ("--alpha", "--channel", f"0={shoal.folder}/bits.npy,filter=nearest")
    found = export(shoal, BOTH_WAYS, target, *options, size="512x32")()
    read = found[..., 0].astype(np.uint32) << 16 | found[..., 1].astype(np.uint32)
    assert_array_equal(read, np.where(np.isnan(floats), 0x7FC00000, bits))
    assert_array_equal(found[..., 3], floats)


@each_runtime
def test_bits_keep_the_sign_of_zero(shoal, target):
    source = """uniform float zero; uniform uint word;
    void mainImage(out vec4 c, vec2 p) {
        c = vec4(floatBitsToUint(zero), 1. / uintBitsToFloat(word), 0, 1);
    }"""
    found = export(shoal, source, target, size="1x1")(zero=-0.0, word=1 << 31)
    assert found[0, 0, :2].tolist() == [2**31, -np.inf]


def test_integers_that_are_kept_in_floats_get_a_warning_and_a_remedy(shoal):
    source = """#iChannel0 "self"
    void mainImage(out vec4 c, vec2 p) {
        uint count = floatBitsToUint(texelFetch(iChannel0, ivec2(p), 0).r);
        c = vec4(uintBitsToFloat(count - 3u), count & 255u, 0, 1);
    }"""
    shader = shoal.write("packed.glsl", source)
    assert "--bit-cast" in shoal("export", shader, "--to", "onnx", "-o", "out").stderr
    assert not shoal("export", shader, "--to", "onnx", "--bit-cast", "-o", "out").stderr
    assert not shoal("export", shader, "--to", "torch", "-o", "out").stderr
    program = export(shoal, shader, "onnx", "--bit-cast")
    assert onnx.load(program.path).opset_import[0].version == 26
    assert [program()[0, 0, 1] for _ in range(3)] == [0, 253, 250]


def test_a_hash_of_bits_gets_no_warning(shoal):
    source = """void mainImage(out vec4 c, vec2 p) {
        c = vec4(uintBitsToFloat(floatBitsToUint(p.x > 3. ? p.x : p.y) * 747796405u >> 9 | 0x3f800000u) - 1.);
    }"""
    assert not shoal("export", shoal.write("hash.glsl", source), "--to", "onnx", "-o", "out").stderr
