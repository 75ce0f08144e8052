"""Compiled code chooses among several paths at run time. Each must give the interpreter's bits."""

import random
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.compiler.differential import processors
from tests.compiler.ir_text import count
from tests.dialects.projects import image, project, reads, save_picture, tab

SIZE = "150x42"  # whole tiles, and a ragged edge
HASH = """float hash(vec2 v) { return fract(sin(dot(v, vec2(127.1, 311.7))) * 43758.5); }
float noise(vec2 v) {
    vec2 i = floor(v), f = fract(v);
    return mix(mix(hash(i), hash(i + vec2(1, 0)), f.x), mix(hash(i + vec2(0, 1)), hash(i + 1.), f.x), f.y);
}"""
CELLS = {
    "octaves": "for (int i = 0; i < 6 + iFrame; i++) c.r += noise(p * exp2(float(i)) / 90. - 1.);",
    "neighbours": """vec2 cell = floor(p / 30.);
        for (int i = 0; i < 9 + iFrame; i++) {
            vec2 near = cell + vec2(i % 3, i / 3);
            c.g += distance(p / 30., near + vec2(hash(near), hash(near + 7.)) * hash(near * 3.));
        }""",
    "clock": "vec2 i = floor(p / 50.); c.r = p.x * hash(i + iTime) + hash(i - iTime) * hash(i * iTime);",
    "bools": """ivec2 i = ivec2(p / 21.); bool is_odd = i.x % 2 == 1; c.b = is_odd ? p.x : p.y;
        vec2 v = vec2(i) + float(is_odd);
        if (hash(v) * hash(v + 1.) + hash(v + 2.) * hash(v + 3.) > .4) c.r = sqrt(p.x) / p.y;""",
    "zeros": """vec2 i = floor(p / 900.) * (p.x < 70. ? 1. : -1.), k = floor(i);
        c.r = p.y + atan(1. / k.x) + atan(1. / k.y) + hash(k) + hash(k + 1.);""",
    "divergent": """for (int i = 0; i < 30; i++) {
            c.r += noise(p / 40. + c.r * .1);
            if (c.r > p.y * .2) break;
        }""",
}


def assert_all_agree(shoal, shader, *options):
    for cpu in processors():
        if "sandybridge" in cpu or "skylake-avx512" in cpu:
            continue
        common = (*options, *cpu)
        wanted = shoal.render(shader, *common, size=SIZE, device="interp")
        assert np.ptp(wanted[..., :3]) > 0.1
        for lanes in (64, 16):
            np.testing.assert_array_equal(shoal.render(shader, *common, "--lanes", lanes, size=SIZE), wanted)


@pytest.mark.parametrize("name", CELLS)
def test_work_on_a_cell_is_shared(shoal, name):
    path = shoal.write("cells.glsl", image(CELLS[name], HASH))
    assert count(shoal("export", path, "--to", "ir").stdout, "first") > 0
    assert_all_agree(shoal, path, "--time", 1.5)


def test_cells_are_forgotten_between_frames(shoal):
    path = shoal.write("cells.glsl", image(CELLS["clock"], HASH))
    assert "retained" in shoal("export", path, "--to", "ir").stdout
    for device in ("cpu", "interp"):
        shoal("render", path, "--frames", 3, "--size", "160x80", "--device", device, "-o", f"{device}%d.npy")
    frames = [np.load(shoal.folder / f"cpu{frame}.npy") for frame in range(3)]
    assert not np.array_equal(frames[1], frames[2])
    np.testing.assert_array_equal(frames[2], np.load(shoal.folder / "interp2.npy"))


# Steps in texels from a pixel to the next, on both sides of what a window holds. The last texel is read too.
SCALES = """float scales[] = float[](1., -1., .05, 1.9, 2.1, 0., 3., -2.);
for (int i = 0; i < 8 + iFrame; i++) {
    vec2 size = vec2(textureSize(iChannel0, 0)), at = size - .5 + (p - 70.5) * scales[i % 8];
    at.y += i == 1 ? p.x * .07 : 0.;
    c = c * .7 + READ;
}"""


@pytest.mark.parametrize("mode", ["nearest,wrap=repeat", "linear,wrap=clamp", "mipmap,wrap=repeat"])
def test_windows_of_bytes(shoal, mode):
    picture = save_picture(shoal.folder / "a.png", np.random.default_rng(1).integers(0, 256, (45, 61, 4)))
    source = image(SCALES.replace("READ", "texture(iChannel0, at / size)"))
    assert_all_agree(shoal, source, "--alpha", "--channel", f"0={picture},filter={mode}")


@pytest.mark.parametrize(
    "read",
    ["texture(iChannel0, (at + .3) / size)", "texelFetch(iChannel0, ivec2(at) - 60 * (i & 1), 0).yzyz"],
)
def test_windows_of_floats(shoal, read):
    buffer = tab("A", image("c = fract(p.xyxy * p.yxxy * vec4(.013, .027, .031, .047));"))
    shown = tab("image", image(SCALES.replace("READ", read)), reads(0, "A", filter="linear"))
    assert_all_agree(shoal, shoal.write("a.json", project(buffer, shown)), "--alpha")


@pytest.mark.parametrize("rows", [5, 17, 33, 65, 129])
def test_tables_of_every_length(shoal, rows):
    choose = random.Random(rows)
    entries = [
        f"row(vec3({choose.random()}, {-row}, {row * row}), {row * 3}, {row % 3 == 0})".lower()
        for row in range(rows)
    ]
    prelude = f"""struct row {{ vec3 v; int n; bool b; }};
        const row ROWS[] = row[]({", ".join(entries)});
        const float LONE[] = float[]({", ".join(str(choose.random()) for _ in range(rows))});"""
    body = f"""int scattered = int(p.x * 7. + p.y * 3.) % {rows + 4} - 2, rising = int(p.x) / 2;
        row picked = ROWS[scattered];
        c.rgb = picked.v + ROWS[rising].v.zxy + (picked.b ? LONE[scattered] : float(picked.n));"""
    assert_all_agree(shoal, image(body, prelude))


@pytest.mark.parametrize("rows", [33, 70, 128])
def test_arrays_that_all_lanes_share(shoal, rows):
    body = f"""float shared_by_all[{rows}];
        for (int i = 0; i < {rows} + iFrame; i++) shared_by_all[i] = sqrt(float(i) + iTime);
        c.r = shared_by_all[int(p.x * 7. + p.y) % {rows + 4} - 2];"""
    assert_all_agree(shoal, image(body))


@pytest.mark.parametrize(("size", "alpha"), [("1x1", 0), ("700x333", 0), ("512x384", 1), ("20000x13", 1)])
def test_the_strips_of_a_png_make_one_picture(shoal, size, alpha):
    """Noise does not compress, and so fills each strip's buffer."""
    body = "c = p.y < 200. ? vec4(hash(p), hash(p + .3), hash(p * .7), hash(p * 3.)) : p.xyxy / 700.;"
    shader, options = shoal.write("a.glsl", image(body, HASH)), ["--size", size, *["--alpha"] * alpha]
    for name in ("a.png", "a.npy"):
        shoal("render", shader, *options, "-o", name)
    Image.open(shoal.folder / "a.png").verify()
    wanted = np.load(shoal.folder / "a.npy")[..., : 3 + alpha].astype(np.float64) * 255
    assert np.abs(np.array(Image.open(shoal.folder / "a.png")) - wanted).max() < 0.501
    rest, stream = (shoal.folder / "a.png").read_bytes()[8:], b""
    while rest:
        length = int.from_bytes(rest[:4], "big")
        stream += rest[8 : 8 + length] if rest[4:8] == b"IDAT" else b""
        rest = rest[12 + length :]
    assert len(zlib.decompress(stream)) == wanted.size + len(
        wanted
    )  # which checks the sum, as Pillow does not


REPEATS = {
    "stars": """for (int i = 0; i < 300; i++) {
            vec2 star = 150. * vec2(hash(vec2(i, iTime)), hash(vec2(iTime, i)));
            c.r += 1. / distance(p, star);
        }""",
    "chain": """vec2 walker = vec2(iTime);
        for (int i = 0; i < 300; i++) {
            walker += vec2(hash(walker), hash(walker.yx));
            if (distance(p, walker) < 9.) break;
            c.g += .01;
        }""",
    "more than fit": """for (int i = 0; i < 100 + iFrame; i++) for (int j = 0; j < 100 + iFrame; j++)
            c.b += p.x * hash(vec2(i, j) + iTime) * sin(float(i - j));""",
    "bools": """for (int i = 0; i < 300; i++) {
            float first = hash(vec2(i, iTime));
            c.r += first < hash(vec2(i, 1)) && p.x > p.y ? -first : p.x;
        }""",
}


@pytest.mark.parametrize("name", REPEATS)
def test_work_that_tiles_repeat_is_remembered_for_one_frame_only(shoal, name):
    main = f"void mainImage(out vec4 c, vec2 p) {{ c = vec4(0); {REPEATS[name]} }}"
    shader = shoal.write("repeats.glsl", HASH + main)
    assert '"memo"' in shoal("check", shader, "--print-pass", "repeats").stderr
    for device in ("cpu", "interp"):
        shoal("render", shader, "--size", "34x10", "--frames", 2, "--device", device, "-o", f"{device}%d.npy")
    for frame in (0, 1):
        compiled, interpreted = (
            np.load(shoal.folder / f"{device}{frame}.npy") for device in ("cpu", "interp")
        )
        np.testing.assert_array_equal(compiled, interpreted)
