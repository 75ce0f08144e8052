"""Seeds for the `media` target: each format that shoal takes apart, and what ffprobe says of the others."""

import io
import json
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tests import harness

PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10


def arrays() -> Iterator[bytes]:
    kinds = ("?", "u1", ">u2", "<i4", ">i8", "<f2", "<f4", ">f8")
    typed: list[Any] = [PIXELS.astype(kind) for kind in kinds]
    typed.append(np.zeros(3, [("position", "<f4", (3,)), ("more", [("id", "<u4"), ("pad", "V4")])]))
    for index, array in enumerate([*typed, np.asfortranarray(PIXELS), np.array(1.5), np.zeros((0, 2))]):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, version=(index % 3 + 1, 0))
        yield stream.getvalue()


def turned_pictures() -> Iterator[bytes]:
    cases = [("PNG", "RGBA"), ("PNG", "P"), ("PNG", "I;16"), ("JPEG", "RGB"), ("JPEG", "CMYK")]
    for index, (kind, mode) in enumerate([*cases, ("WEBP", "RGB"), ("TIFF", "L"), ("AVIF", "RGB")]):
        exif, stream = Image.Exif(), io.BytesIO()
        exif[0x112] = index % 7 + 2 if kind != "AVIF" else 7
        Image.fromarray(PIXELS[..., 0]).convert(mode).save(stream, kind, exif=exif)
        yield stream.getvalue() * (3 if mode in ("P", "CMYK") else 1)  # several are frames


def plain_pictures() -> Iterator[bytes]:
    yield b"P2 # a comment\n2 1 15\n3 15\n"
    yield b"P3\n1 1\n1000\n1 2 1000\n"
    yield b"Pf\n2 1\n-1.0\n" + bytes(8)
    yield b"PF\n1 1\n1.0\n" + bytes(12)
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n"
    yield header + b"+X 1 -Y 3\n" + bytes([128, 0, 0, 139, 1, 1, 1, 2])
    yield header + b"-Y 1 +X 8\n" + bytes([2, 2, 0, 8, *[134, 9, 2, 7, 7] * 4])
    yield b"BIN\0" + struct.pack("<3I2BH", 2, 1, 2, 3, 0, 0) + bytes(12)
    yield b"BIN\0" + struct.pack("<3I2BH", 1, 1, 2, 1, 0, 10) + bytes(8)


def exr_pictures() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        shader, output = Path(folder, "seed.glsl"), Path(folder, "seed.exr")
        shader.write_text("void mainImage(out vec4 c, vec2 p) { c = vec4(1); }")
        harness.run("render", shader, "--size", "8x2", "-o", output).check_returncode()
        yield output.read_bytes()
    window = struct.pack("<4i", 0, 0, 1, 0)
    attributes = [
        (b"channels\0chlist", b"Y\0" + struct.pack("<4i", 1, 0, 1, 1) + b"\0"),
        (b"compression\0compression", b"\0"),
        (b"dataWindow\0box2i", window),
        (b"displayWindow\0box2i", window),
        (b"lineOrder\0lineOrder", b"\0"),
        (b"pixelAspectRatio\0float", struct.pack("<f", 1)),
        (b"screenWindowCenter\0v2f", bytes(8)),
        (b"screenWindowWidth\0float", struct.pack("<f", 1)),
        (b"tiles\0tiledesc", struct.pack("<2IB", 2, 2, 0)),
    ]
    header = b"v/1\1\2\2\0\0" + b"".join(n + struct.pack("<xi", len(v)) + v for n, v in attributes) + b"\0"
    yield header + struct.pack("<Q5i2e", len(header) + 8, 0, 0, 0, 0, 4, 0.5, 2)


def streams() -> Iterator[bytes]:
    yield (b"P6\n# a comment\n2 1\n255\n" + bytes(6)) * 3
    yield b"P5 1 2 1023\n" + bytes(4)
    for layout, size in [("420mpeg2", 10), ("422p10", 28), ("444alpha", 24), ("mono16", 12)]:
        header = f"YUV4MPEG2 W3 H2 F30000:1001 Ip A1:1 C{layout} XCOLORRANGE=FULL\n"
        yield header.encode() + (b"FRAME\n" + bytes(range(size))) * 2


def answers() -> Iterator[bytes]:
    """ffprobe's description, perhaps its count of frames and its list of them, and then decoded frames."""
    video = {"index": 0, "codec_type": "video", "codec_name": "vp9", "width": 2, "height": 2}
    video |= {"pix_fmt": "yuv420p", "r_frame_rate": "25/1", "avg_frame_rate": "25/1", "time_base": "1/1000"}
    video |= {"start_time": "0.000", "sample_aspect_ratio": "4:3", "color_space": "bt709"}
    sound = {"codec_type": "audio", "codec_name": "opus", "channels": 2, "start_time": "-0.007"}
    turned = {"duration": "0.120", "nb_frames": "3", "side_data_list": [{"rotation": -90}]}
    tagged = {"tags": {"DURATION": "00:00:00.120", "alpha_mode": "1"}}
    times, count = "0,K_\n90,__\n40,__\n100,_D\n", '{"streams": [{"nb_read_packets": "3"}]}'
    for container, listed, later in [
        ("mov,mp4", [video | turned], ["x" * 18] * 2),
        ("matroska,webm", [video | tagged, sound], [times, "x" * 30, "x" * 30]),
        ("mpegts", [video | {"pix_fmt": "pal8"}], [count, "N/A,K_\nN/A,__\n", "x" * 32, "x" * 32]),
        ("ogg", [sound], []),
    ]:
        described = json.dumps({"streams": listed, "format": {"format_name": container, "size": "376"}})
        yield "\f[h264 @ 0x1] no frame!\n\f".join([described, *later]).encode()


def media() -> Iterator[bytes]:
    for make in (arrays, turned_pictures, plain_pictures, exr_pictures, streams, answers):
        yield from make()
