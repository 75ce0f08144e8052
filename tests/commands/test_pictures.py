"""Pictures as cameras and other programs save them: turned, in Radiance's format, or in tiles."""

import struct
import subprocess
from typing import Any

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.helpers import require_tool

COPY = "void mainImage(out vec4 c, vec2 p) { c = texelFetch(iChannel0, ivec2(p), 0); }"
BLOCKS = np.random.default_rng(0).integers(0, 256, (2, 3, 3), dtype=np.uint8).repeat(16, 0).repeat(16, 1)


def read(shoal, path, height, width):
    return shoal.render(COPY, "--channel", f"0={path}", size=f"{width}x{height}", device="interp")[..., :3]


def refusal(shoal, path):
    shader = shoal.write("copy.glsl", COPY)
    return shoal("render", shader, "--channel", f"0={path}", "-o", "out.png", status=1).stderr


def turned_cases():
    """Every orientation of every format. Those that need ffmpeg take longer, so most of them are slow."""
    for extension in ["png", "jpg", "webp", "tif", "avif"]:
        for orientation in range(1, 9):
            quick = extension in ("png", "jpg") or orientation == 7
            yield pytest.param(extension, orientation, marks=[] if quick else [pytest.mark.slow])


@pytest.mark.parametrize(("extension", "orientation"), list(turned_cases()))
def test_a_picture_is_turned_upright_as_pillow_turns_it(shoal, extension, orientation):
    if extension not in ("png", "jpg"):
        require_tool("ffmpeg")
    path = shoal.folder / f"turned.{extension}"
    exif = Image.Exif()
    exif[0x112] = orientation
    lossy: dict[str, Any] = {"quality": 100, "subsampling": "4:4:4"} if extension in ("jpg", "avif") else {}
    Image.fromarray(BLOCKS).save(path, exif=exif, lossless=True, **lossy)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
    assert expected.shape[:2] == ((48, 32) if orientation >= 5 else (32, 48))
    # Two AV1 decoders round differently on the way from YUV to RGB.
    steps = 2.01 if extension == "avif" else 0.01
    np.testing.assert_allclose(read(shoal, path, *expected.shape[:2]) * 255, expected, rtol=0, atol=steps)


def test_a_deep_picture_is_turned_too(shoal):
    grey = np.arange(6, dtype=np.uint16).reshape(2, 3) * 10001
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(grey).save(shoal.folder / "deep.png", exif=exif)
    red = read(shoal, shoal.folder / "deep.png", 3, 2)[..., 0]
    np.testing.assert_allclose(red * 65535, np.rot90(grey, -1), atol=0.01)


def radiance(size, pixels, colours="rgbe"):
    return f"#?RADIANCE\n# a comment\nFORMAT=32-bit_rle_{colours}\n\n{size}\n".encode() + bytes(pixels)


@pytest.mark.parametrize("width", [5, 48], ids=["plain", "run-length"])
def test_radiance_reads_as_imagemagick_reads_it(shoal, width):
    convert = require_tool("convert")
    Image.fromarray(BLOCKS[:, :width]).save(shoal.folder / "blocks.png")
    path = shoal.folder / "blocks.hdr"
    subprocess.run([convert, shoal.folder / "blocks.png", path], check=True)
    as_stored = ["-set", "colorspace", "sRGB"]  # or it would apply a gamma
    samples = subprocess.check_output([convert, path, *as_stored, "-depth", "16", "-endian", "LSB", "rgb:-"])
    expected = np.frombuffer(samples, "<u2").reshape(32, width, 3) / 65535
    np.testing.assert_allclose(read(shoal, path, 32, width), expected, atol=1 / 65535)


@pytest.mark.parametrize(
    ("size", "red"),
    [
        ("-Y 2 +X 3", [[1024, 1024, 1024], [0, 0.5, 0.75]]),
        ("+Y 2 -X 3", [[0.75, 0.5, 0], [1024, 1024, 1024]]),
        ("+X 2 +Y 3", [[1024, 0.75], [1024, 0.5], [1024, 0]]),
    ],
)
def test_radiance_keeps_bright_values_repeats_and_order(shoal, size, red):
    pixels = [128, 0, 0, 139, 1, 1, 1, 2, 9, 9, 9, 0, 128, 0, 0, 128, 192, 0, 0, 128]
    path = shoal.write("bright.hdr", radiance(size, pixels))
    assert read(shoal, path, *np.shape(red))[..., 0].tolist() == red


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (radiance("-Y 2 +X 2", [128] * 15), "truncated"),
        (radiance("-Y 1 +X 8", [2, 2, 0, 8, 128 + 9, 1]), "a run does not fit"),
        (radiance("-Y 1 +Y 1", [128] * 4), "states no size"),
        (radiance("-Y 1 +X 1", [128] * 4, "xyze"), "XYZ"),
        (radiance("-Y 1 +X 99999", []), "size limit"),
    ],
    ids=["truncated", "run", "size", "xyz", "huge"],
)
def test_a_bad_radiance_file_is_refused(shoal, content, message):
    assert message in refusal(shoal, shoal.write("bad.hdr", content))


def heif(brand, primary_type):
    """The container alone: item 1 is a tile, and item 2 is the picture to show."""

    def box(name, content):
        return struct.pack(">I4s", 8 + len(content), name) + content

    items = [
        box(b"infe", struct.pack(">IHH4sx", 2 << 24, number, 0, kind))
        for number, kind in [(1, b"hvc1"), (2, primary_type)]
    ]
    primary = box(b"pitm", struct.pack(">IH", 0, 2))
    listed = box(b"iinf", struct.pack(">IH", 0, 2) + b"".join(items))
    return box(b"ftyp", brand + bytes(4) + b"mif1") + box(b"meta", bytes(4) + primary + listed)


@pytest.mark.parametrize(
    ("brand", "kind", "message"),
    [
        (b"heic", b"grid", "HEIC picture is tiled"),
        (b"avif", b"grid", "AVIF picture is tiled"),
        (b"heic", b"iovl", "HEIC picture is derived"),
        (b"heic", b"hvc1", "HEIC picture is damaged, or ffmpeg is too old"),
    ],
)
def test_a_heif_picture_that_cannot_be_read_whole_is_refused_by_name(shoal, brand, kind, message):
    require_tool("ffmpeg")
    assert message in refusal(shoal, shoal.write("photo", heif(brand, kind)))
