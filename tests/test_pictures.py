"""Picture files, written and read. Pillow, NumPy, ImageMagick and ffmpeg are the other party."""

import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.helpers import require_tool
from tests.media import AWKWARD_NAMES, COPY, GRADIENT, ffmpeg, gradient, image, names_in, peak_megabytes

WIDTH, HEIGHT = 13, 9
NOISE = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, 4), dtype=np.uint8)
DEEP = np.random.default_rng(2).integers(0, 65536, (HEIGHT, WIDTH, 4), dtype=np.uint16)
FLOATS = np.random.default_rng(3).normal(0, 5, (HEIGHT, WIDTH, 4)).astype(np.float32)


def read(shoal, name, size=f"{WIDTH}x{HEIGHT}"):
    """The texels of a file, as a shader sees them."""
    return shoal.render(COPY, "--alpha", "--channel", f"0={shoal.folder / name}", size=size, device="interp")


def assert_texels(shoal, name, expected, tolerance=1e-6):
    height, width = expected.shape[:2]
    np.testing.assert_allclose(read(shoal, name, f"{width}x{height}"), expected, rtol=0, atol=tolerance)


def rgba(picture):
    return np.asarray(picture.convert("RGBA")) / 255


def opaque(values):
    """Grey or RGB as RGBA."""
    color = np.broadcast_to(values.reshape(HEIGHT, WIDTH, -1), (HEIGHT, WIDTH, 3))
    return np.dstack([color, np.ones((HEIGHT, WIDTH))])


def refusal(shoal, name, content):
    shoal.write(name, content)
    shoal.write("copy.glsl", image("vec4(textureSize(iChannel0, 0).x)"))
    message = shoal("check", "copy.glsl", "--channel", f"0={name}", status=1).stderr
    assert message.startswith(f"{name}: ")
    return message


# Writing


@pytest.mark.parametrize(("name", "tolerance"), [("a.png", 0.501), ("a.PPM", 0.501), ("a.jpg", 4)])
def test_eight_bit_formats_in_several_bands(shoal, name, tolerance):
    shoal.write("a.glsl", GRADIENT)
    assert not shoal("render", "a.glsl", "-o", name, "--size", "701x803").stderr
    with Image.open(shoal.folder / name) as picture:
        assert picture.mode == "RGB"
        assert np.abs(np.asarray(picture) - 255 * gradient(701, 803)[..., :3]).max() <= tolerance


def test_alpha_is_kept_on_request(shoal):
    shoal.write("a.glsl", GRADIENT)
    shoal("render", "a.glsl", "-o", "a.png", "--size", "13x9", "--alpha")
    with Image.open(shoal.folder / "a.png") as picture:
        assert np.abs(np.asarray(picture) - 255 * gradient(13, 9)).max() <= 0.501
    assert "no alpha" in shoal("render", "a.glsl", "-o", "a.jpg", "--size", "13x9", "--alpha").stderr


def test_float_formats_are_not_clamped(shoal):
    shoal.write("a.glsl", image("vec4(p, -p.y / 3.0, 7)"))
    for name in ("a.npy", "a.exr"):
        shoal("render", "a.glsl", "-o", name, "--size", "21x37", "--alpha")
    array = np.load(shoal.folder / "a.npy")
    assert (array.dtype, array.shape) == (np.float32, (37, 21, 4))
    np.testing.assert_allclose(array[0, 20], [20.5, 36.5, -36.5 / 3, 7], rtol=1e-6)
    raw = ffmpeg("-i", shoal.folder / "a.exr", "-f", "rawvideo", "-pix_fmt", "gbrapf32le", "-")
    green, blue, red, alpha = np.frombuffer(raw, np.float32).reshape(4, 37, 21)
    np.testing.assert_array_equal(np.dstack([red, green, blue, alpha]), array)


def test_quality_trades_size(shoal):
    shoal.write("a.glsl", image("sin(p.xyxy * p.yyxx)"))
    for quality in (20, 95):
        shoal("render", "a.glsl", "-o", f"{quality}.jpg", "--size", "64x64", "--quality", quality)
    assert 2 * (shoal.folder / "20.jpg").stat().st_size < (shoal.folder / "95.jpg").stat().st_size


def test_a_sequence_is_numbered_by_frame(shoal):
    shoal.write("a.glsl", image("vec4(iFrame, iTime, 0, 1)"))
    shoal("render", "a.glsl", "-o", "%s %03d.npy", "--size", "2x2", "--frames", "9:12", "--fps", 2)
    assert names_in(shoal.folder) == {"a.glsl", "%s 009.npy", "%s 010.npy", "%s 011.npy"}
    assert np.load(shoal.folder / "%s 011.npy")[0, 0].tolist() == [11, 5.5, 0, 1]


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "50%done"])
def test_awkward_names(shoal, name):
    shoal.write(f"{name}.glsl", COPY)
    Image.fromarray(NOISE).save(shoal.folder / f"{name}.png")
    options = ["--size", "13x9", "--alpha", "--device", "interp", "--channel", f"0={name}.png,wrap=clamp"]
    shoal("render", *options, "-o", f"{name} 2.png", "--", f"{name}.glsl")
    with Image.open(shoal.folder / f"{name} 2.png") as picture:
        np.testing.assert_array_equal(np.asarray(picture), NOISE)


@pytest.mark.unsanitized
def test_memory_follows_the_band_not_the_picture(shoal):
    shoal.write("a.glsl", GRADIENT)
    line = ["render", "a.glsl", "-o", "/dev/null", "--format"]
    small = peak_megabytes(shoal, *line, "png", "--size", "64x64")
    assert peak_megabytes(shoal, *line, "npy", "--size", "16384x16384") < small + 32
    assert peak_megabytes(shoal, *line, "png", "--size", "16384x2048") < small + 32


# Reading


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_colour_types(shoal, mode):
    picture = Image.fromarray(NOISE).convert(mode)
    picture.save(shoal.folder / "named wrongly.jpg", "PNG")
    assert_texels(shoal, "named wrongly.jpg", rgba(picture))


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_png_with_a_transparent_colour(shoal, mode):
    picture = Image.fromarray(NOISE[..., :3]).convert(mode)
    picture.save(shoal.folder / "a.png", transparency=picture.getpixel((0, 0)))
    with Image.open(shoal.folder / "a.png") as saved:
        assert rgba(saved)[0, 0, 3] == 0
        assert_texels(shoal, "a.png", rgba(saved))


def test_png_of_16_bits_interlaced_with_a_gamma_that_is_ignored(shoal):
    command = [require_tool("convert"), "-size", "13x9", "-depth", "16", "-endian", "LSB", "rgba:-"]
    command += ["-set", "gamma", "1", "-interlace", "PNG", "png64:a.png"]
    subprocess.run(command, input=DEEP.tobytes(), cwd=shoal.folder, check=True)
    assert_texels(shoal, "a.png", DEEP / 65535)
    Image.fromarray(DEEP[..., 0]).save(shoal.folder / "grey.png")
    assert_texels(shoal, "grey.png", opaque(DEEP[..., 0] / 65535))


@pytest.mark.parametrize(
    ("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", True), ("CMYK", False)]
)
def test_jpeg(shoal, mode, progressive):
    picture = Image.frombytes("CMYK", (WIDTH, HEIGHT), NOISE.tobytes()).convert(mode)
    picture.save(shoal.folder / "a.jpg", progressive=progressive, subsampling=0)
    with Image.open(shoal.folder / "a.jpg") as saved:
        assert_texels(shoal, "a.jpg", rgba(saved), 1.01 / 255)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_jpeg_is_turned_upright(shoal, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    exif.endian = "<>"[orientation % 2]
    Image.fromarray(NOISE[..., 0]).save(shoal.folder / "a.jpg", exif=exif)
    with Image.open(shoal.folder / "a.jpg") as saved:
        assert_texels(shoal, "a.jpg", rgba(ImageOps.exif_transpose(saved)), 1.01 / 255)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P6 # note\n13 9\n255\n" + NOISE[..., :3].tobytes(), NOISE[..., :3] / 255),
        (b"P5\n13 9\n65535\n" + DEEP[..., 0].astype(">u2").tobytes(), DEEP[..., 0] / 65535),
        ("P3\r\n13 9\r\n300\r\n" + " ".join(map(str, NOISE[..., :3].ravel())), NOISE[..., :3] / 300),
        (b"PF\n13 9\n-1.0\n" + FLOATS[::-1, :, :3].tobytes(), FLOATS[..., :3]),
    ],
    ids=["P6", "P5", "P3", "PF"],
)
def test_netpbm(shoal, content, expected):
    shoal.write("a.ppm", content)
    assert_texels(shoal, "a.ppm", opaque(expected))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (FLOATS, FLOATS),
        (np.asfortranarray(FLOATS[..., :3].astype(">f8")), opaque(FLOATS[..., :3])),
        (FLOATS[..., 0].astype(np.float16), opaque(FLOATS[..., 0].astype(np.float16))),
        (FLOATS.astype(np.int16), FLOATS.astype(np.int16)),
        (NOISE, NOISE / 255),
        (DEEP, DEEP / 65535),
    ],
)
def test_npy(shoal, array, expected):
    np.save(shoal.folder / "a.npy", array)
    assert_texels(shoal, "a.npy", expected)


@pytest.mark.parametrize(
    ("precision", "compression"), [("half", "zip16"), ("float", "none"), ("float", "rle")]
)
def test_exr(shoal, precision, compression):
    values = FLOATS.astype(np.float16).astype(np.float32)
    planes = values.transpose(2, 0, 1)[[1, 2, 0, 3]].tobytes()
    source = ["-f", "rawvideo", "-pix_fmt", "gbrapf32le", "-s", "13x9", "-i", "-"]
    ffmpeg(*source, "-format", precision, "-compression", compression, shoal.folder / "a.exr", data=planes)
    assert_texels(shoal, "a.exr", values, 0)


@pytest.mark.parametrize("name", ["a.bmp", "a.tga", "a.tiff", "a.webp", "a.gif"])
def test_other_formats_through_ffmpeg(shoal, name):
    require_tool("ffmpeg")
    name = f"%d {name}"
    Image.fromarray(NOISE[..., :3]).save(shoal.folder / name, lossless=True)
    with Image.open(shoal.folder / name) as saved:
        assert_texels(shoal, name, rgba(saved))


def test_a_deep_tiff_with_tags_that_ffmpeg_does_not_know(shoal):
    require_tool("ffmpeg")
    Image.fromarray(DEEP[..., 0]).save(shoal.folder / "a.tiff", tiffinfo={0x112: 1})
    assert_texels(shoal, "a.tiff", opaque(DEEP[..., 0] / 65535))


@pytest.mark.parametrize(("texels", "code", "white"), [(NOISE[..., :2], 0, 255), (FLOATS[..., :2], 10, 1)])
def test_volume(shoal, texels, code, white):
    volume = shoal.write("a.bin", struct.pack("<4s3IBBH", b"BIN", WIDTH, 3, 3, 2, 0, code) + texels.tobytes())
    source = image("texelFetch(iChannel0, ivec3(p.x, int(p.y) % 3, int(p.y) / 3), 0)")
    seen = shoal.render(source, "--alpha", "--channel", f"0={volume},vflip=false")[::-1]
    np.testing.assert_allclose(seen[..., :2], texels / white, atol=1e-6)
    assert np.all(seen[..., 2:] == (0, 1))


def png_start(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\1\0IDAT"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (png_start(100000, 1), "limit of 32768 pixels a side"),
        (png_start(30000, 30000), "limit of 1024 MiB"),
        (png_start(8, 8), "truncated"),
        (b"P6 16000 16000 255 abc", "truncated"),
        (b"P6 0 4 255 ", "no pixels"),
        (struct.pack("<4s3IBBH", b"BIN", 2048, 2048, 2048, 1, 0, 0), "limit of 1024 MiB"),
        (b"", "empty"),
    ],
)
def test_refusals(shoal, content, cause):
    assert cause in refusal(shoal, "a.png", content)


def test_things_that_are_not_pictures(shoal):
    require_tool("ffprobe")
    assert "not a picture" in refusal(shoal, "a.png", "<html>Not found</html>")
    np.save(shoal.folder / "a.npy", np.zeros((3, 8, 8)))
    assert "[H, W, C]" in refusal(shoal, "a.npy", (shoal.folder / "a.npy").read_bytes())
    Image.fromarray(NOISE[..., :3]).save(shoal.folder / "a.bmp")
    assert refusal(shoal, "a.bmp", (shoal.folder / "a.bmp").read_bytes()[:200])
