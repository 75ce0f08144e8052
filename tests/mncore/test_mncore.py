"""The MN-Core 2 back end. The mncore2 device runs the emitted text, which the checker has passed."""

import json
import re
import subprocess

import numpy as np
import pytest

from tests.compiler import generator
from tests.compiler.generator import most_turns
from tests.helpers import ROOT, Shoal, assert_green, psnr, require_tool


def image(body: str, before: str = "") -> str:
    return f"{before}\nvoid mainImage(out vec4 color, vec2 pixel) {{\n{body}\n}}\n"


def both(shoal: Shoal, source: str, *options: object, size: str = "32x16"):
    return [
        shoal.render(source, "--alpha", *options, size=size, device=device)
        for device in ("mncore2", "interp")
    ]


def export(shoal: Shoal, source: str, *options: object):
    shoal("export", shoal.write("shader.glsl", source), "--to", "vsm", "-o", "out.vsm", *options)
    return json.loads((shoal.folder / "out.vsm.json").read_text())


@pytest.mark.parametrize("size", ["1x1", "13x9", "301x131", "32767x3"])
def test_every_pixel_knows_its_place(shoal, size):
    assert np.array_equal(
        *both(shoal, image("color = vec4(pixel, iResolution.x, iTime);"), "--time", 2, size=size)
    )


def test_bytes_and_discard(shoal):
    path = shoal.write("s.glsl", image("if (pixel.x > 9.) discard; color = vec4(pixel / 7. - .2, .3, 1);"))
    for device in ("mncore2", "interp"):
        shoal("render", path, "--size", "13x9", "--device", device, "-o", f"{device}.ppm")
    assert (shoal.folder / "mncore2.ppm").read_bytes() == (shoal.folder / "interp.ppm").read_bytes()


OPERANDS = """
    const uint edges[8] = uint[](0u, 1u, 3u, 0xffffffffu, 0x80000000u, 0x7fffffffu, 0x1000001u, 0xfffffffeu);
    uint x = uint(pixel.x), y = uint(pixel.y) & 31u, h = (x * 0x9e3779b1u + y) * 0x85ebca6bu;
    uint a = x < 8u ? edges[x] : h >> (x & 15u), b = y < 8u ? edges[y] : (h ^ h << 13) * 0xc2b2ae35u >> y;
    int i = int(a), j = int(b);"""


@pytest.mark.parametrize(
    "expressions",
    [
        "a * b, a * 0x2c1b3c6du, a * 0xfffffff9u, (i >> 22) * (j >> 22)",
        "a / b, a % b, i / j, i % j",
        "a / 10u, i / -7, i % 8, (a & 0x3ffffu) / ((b & 255u) + 1u)",
        "a << b, a >> b, i >> j, int(i == j)",
        "i < j, a < b, i < 5, 5 < j",
        "floatBitsToUint(float(i)), floatBitsToUint(float(a)), int(float(i) * 1.5), uint(float(j) * .7)",
    ],
)
def test_integers_are_exact(shoal, expressions):
    body = f"{OPERANDS} uvec4 r = uvec4({expressions}); color = vec4(pixel.y < 32. ? r >> 16 : r & 0xffffu);"
    assert np.array_equal(*both(shoal, image(body), size="32x64"))


def test_division_and_roots_are_within_an_ulp(shoal):
    body = """vec2 v = exp2(pixel * .913 - 25.);
        color = vec4(-v.x / v.y, 1. / -v.y, sqrt(v.x * v.y), inversesqrt(v.x * v.y));"""
    ours, exact = both(shoal, image(body), size="64x64")
    assert np.abs(ours.view(np.int32) - exact.view(np.int32)).max() <= 2  # the CPU rounds inversesqrt twice
    assert np.mean(ours[..., [0, 2]] == exact[..., [0, 2]]) > 0.98


def test_exact_quotients_stay_exact(shoal):
    body = """vec2 n = floor(pixel) + 1.;
        color = vec4(mod(n.x * n.y, n.y), mod(n.x * 7., 7.), sqrt(n.x * n.x) - n.x, sqrt(n.y - n.y));"""
    assert not shoal.render(image(body), "--alpha", size="64x64", device="mncore2").any()


def test_rounding_derivatives_and_indexed_uniforms(shoal):
    body = """float v = pixel.x * .25 - 4.125, w = v * v * pixel.y;
        float rounded = ceil(v) + 16. * trunc(v) + 256. * roundEven(v);
        color = vec4(rounded, dFdx(w), dFdy(w), table[int(pixel.x) % 5]);"""
    assert np.array_equal(*both(shoal, image(body, "uniform float table[5];"), "--set", "table=3,1,4,1.5,9"))


@pytest.mark.parametrize("math", ["fast", "precise"])
def test_maths_against_numpy(shoal, math):
    body = (
        "float x = pixel.x + pixel.y * 64.; color = vec4(sin(x * 64.), exp2(x / 128.), log2(x), pow(x, .65));"
    )
    ours = shoal.render(image(body), "--alpha", "--math", math, size="64x16", device="mncore2")[::-1].reshape(
        -1, 4
    )
    x = np.arange(64 * 16) + 32.5
    assert np.abs(ours[:, 0] - np.sin(x * 64)).max() < 2.5e-7
    assert np.allclose(
        ours[:, 1:], np.stack([2 ** (x / 128), np.log2(x), x**0.65], axis=1), rtol=2e-6, atol=0
    )


def test_division_by_zero_is_infinite_and_nothing_is_nan(shoal):
    body = "float zero = floor(pixel.x / 64.); color = vec4(1. / zero, -2. / zero, zero / zero, log(zero));"
    assert shoal.render(image(body), "--alpha", device="mncore2")[0, 0].tolist() == [
        np.inf,
        -np.inf,
        0,
        -np.inf,
    ]


def crowd(count: int) -> str:
    """Needs `count` values at once, since each is used again after all have been summed."""
    return image(f"""float v[{count}], sum = pixel.x;
        for (int i = 0; i < {count}; i++) {{ v[i] = fract(sum * .37 + pixel.y * .11); sum += v[i]; }}
        for (int i = 0; i < {count}; i++) sum = sum * .5 + (v[i] > .5 ? v[{count} - 1 - i] : v[i] * v[i / 2]);
        color = vec4(sum);""")


def test_values_spill_to_the_local_memories_and_no_further(shoal):
    first, second = both(shoal, crowd(700))
    assert np.allclose(first, second, rtol=1e-6)
    assert (
        "does not fit" in shoal("export", shoal.write("s.glsl", crowd(1300)), "--to", "vsm", status=1).stderr
    )


def test_more_uniform_work_and_literals_than_the_memories_hold(shoal):
    body = """float sum = 0.;
        for (int i = 0; i < 1600; i++) {
            float k = float(i) + .25;
            sum += abs(pixel.x * k - fract(iTime * k)) * .001;
        }
        color = vec4(sum);"""
    first, second = both(shoal, image(body), "--time", 1.3)
    assert np.allclose(first, second, rtol=1e-6)


@pytest.mark.parametrize("seed", [0, 1, 2, 5, 6, 7, 10, 12, 13, 16, 17, 18])
def test_portable_random_programs(shoal, seed):
    source = generator.generate(seed, portable=True)
    assert np.array_equal(*both(shoal, source, "--max-iterations", most_turns(source), "--time", 10))


@pytest.mark.parametrize(
    "name",
    [
        "language/arrays",
        "language/derivatives",
        "language/switch",
        "language/mod",
        "host/no-traps",
        "host/sine-hash",
    ],
)
def test_self_checking_shaders(shoal, name):
    assert_green(
        shoal.render(ROOT / "tests" / "shaders" / f"{name}.glsl", "--max-iterations", 40, device="mncore2")
    )


@pytest.mark.unsanitized
def test_the_ocean_example_against_llvmpipe(shoal, mesa):
    pictures = [
        shoal.render(ROOT / "examples" / "ocean.glsl", size="64x32", device=device)
        for device in ("mncore2", "llvmpipe")
    ]
    assert psnr(*pictures) > 30


def test_refusals_name_their_line(shoal):
    def refusal(body, *options):
        return shoal(
            "export", shoal.write("s.glsl", image(body)), "--to", "vsm", "-o", "s.vsm", *options, status=1
        ).stderr

    assert re.search(
        r"s.glsl:4:.*cannot read textures", refusal("color = vec4(1);\ncolor += texture(iChannel0, pixel);")
    )
    halving = "float x = pixel.x;\nwhile (x > 1.) x *= .5;\ncolor = vec4(x);"
    assert re.search(r"s.glsl:4:.*--max-iterations", refusal(halving))
    assert re.search(r"s.glsl:4:.*limit of 4000000", refusal(halving, "--max-iterations", 100_000_000))
    assert not list(shoal.folder.glob("s.vsm*"))
    assert np.array_equal(*both(shoal, image(halving), "--max-iterations", 5))


WAVES = image(
    """float sum = 0.;
    for (int i = 0; i < 40; i++)
        sum += abs(sin(pixel.x * .1 + float(i) * cos(iTime))) * pow(pixel.y, .3 + .01 * float(i));
    color = vec4(sum, int(iTime * 3.) % 4 == 1 ? pixel : pixel.yx, 1);"""
)


def test_the_statistics_describe_the_text(shoal):
    statistics = export(shoal, WAVES, "--size", "1920x1080")["statistics"]
    lines = [line.partition("#")[0] for line in (shoal.folder / "out.vsm").read_text().splitlines()]
    steps = sum(
        int(line[4:]) if line.startswith("nop/") else 1 for line in lines if line and line[:2] != "mv"
    )
    assert (
        statistics["steps"]
        == steps
        == sum(statistics[f"{part}_steps"] for part in ("shader", "literal", "transfer"))
    )
    assert statistics["mau_ops"] == sum(line.startswith("fv") for line in lines) > 0.85 * steps
    assert statistics["opcodes"]["fvfma"] == sum(line.startswith("fvfma") for line in lines)
    assert statistics["lines"][0]["line"] == 5
    assert statistics["fps"] == pytest.approx(750e6 / 4 / steps * 32768 / 1920 / 1080, rel=1e-5)
    assert statistics["whole_tile_fps"] == pytest.approx(750e6 / 4 / steps / 64, rel=1e-5)
    assert f"{steps} steps" in shoal("emulate", "out.vsm", "--check").stdout
    assert f"{steps} steps" in shoal("export", "shader.glsl", "--to", "vsm", "--stats").stderr


HOST = r"""#include "out.vsm.c"
#include <stdio.h>
#include <inttypes.h>
static uint64_t input[SHOAL_INPUT_LONGS], output[SHOAL_OUTPUT_LONGS];
int main(int count, char **arguments) {
    (void)arguments;
    shoal_frame(shoal_uniforms, input);
    shoal_tile(400, SHOAL_TILE_BLOCKS, input);
    for (int i = 0; count == 1 && i < SHOAL_INPUT_LONGS; i++) printf("%016" PRIx64, input[i]);
    for (int i = 0; count > 1 && scanf("%" SCNx64, &output[i]) == 1; i++) continue;
    for (int x = 0; count > 1 && x < 400; x++)
        for (int plane = 0; plane < 4; plane++)
            printf("%08" PRIx32, shoal_pixel(output, 400, SHOAL_TILE_BLOCKS, x, 151, plane));
}
"""


@pytest.mark.unsanitized
def test_a_host_needs_only_the_exported_files(shoal):
    """Draws a row of the second tile with the generated C, the manifest's addresses and `shoal emulate`."""
    manifest = export(shoal, WAVES, "--size", "400x160", "--time", 1.7)
    assert (manifest["format"], manifest["version"]) == ("shoal-vsm", 1)
    host, source = shoal.folder / "host", shoal.write("host.c", HOST)
    subprocess.run(
        [require_tool("cc"), "-std=c11", "-Wall", "-Werror", source, "-o", host, "-lm"], check=True
    )
    words = subprocess.check_output([host], text=True)
    given, taken = manifest["input"], manifest["output"]
    assert words[64:].startswith("".join(given["first_tile"][4:]))
    program = f"d set $p{given['address']}n0 {given['long_words']} {words}\n"
    program += (shoal.folder / "out.vsm").read_text()
    program += f"d getd $p{taken['address']}n0 {len(taken['planes']) * taken['long_words_per_plane']}"
    dump = " ".join(re.findall(r"0x(\w+)", shoal("emulate", shoal.write("run.vsm", program)).stdout))
    row = np.frombuffer(bytes.fromhex(subprocess.check_output([host, "read"], input=dump, text=True)), ">f4")
    assert np.allclose(
        row.reshape(400, 4), shoal.render(WAVES, "--time", 1.7, size="400x160")[-152], rtol=1e-5
    )
