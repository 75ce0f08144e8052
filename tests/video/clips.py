"""Clips for the tests of `shoal filter`: making them, and reading them back with ffmpeg alone."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.helpers import require_tool
from tests.video.media import ffmpeg, image

SAME = image("texture(iChannel0, p / iResolution.xy)")
NEGATE = image("vec4(1.0 - texture(iChannel0, p / iResolution.xy).rgb, 1)")
FADE = "vec4 transition(vec2 uv) { return mix(getFromColor(uv), getToColor(uv), progress); }\n"
SOUND_RATE = 48000

# The shares of red and blue in luma, from ITU-R BT.601, BT.709 and BT.2020.
WEIGHTS = {"smpte170m": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020nc": (0.2627, 0.0593)}


def colours(width: int, height: int, count: int = 2) -> NDArray[np.float64]:
    """Frames of RGB from 0 to 1: patches of strong colour above, and smooth ramps below."""
    patches = np.random.default_rng(1).uniform(0.03, 0.97, (count, height // 16 + 1, width // 16 + 1, 3))
    frames = patches.repeat(16, axis=1).repeat(16, axis=2)[:, :height, :width]
    x, y = np.meshgrid(np.linspace(0.1, 0.9, width), np.linspace(0.1, 0.9, height))
    top = height // 32 * 16
    frames[:, top:] = np.stack([x, y, 1 - x], axis=-1)[top:]
    return frames


def to_planes(rgb: NDArray[np.float64], matrix: str, depth: int = 8, *, full: bool = False) -> bytes:
    """4:2:0, by the standards' formulas."""
    red, blue = WEIGHTS[matrix]
    luma = rgb @ (red, 1 - red - blue, blue)
    step, most = 2 ** (depth - 8), 2**depth - 1
    planes = [luma * most if full else (16 + 219 * luma) * step]
    for chroma in (rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red):
        even = np.pad(chroma, ((0, 0), (0, rgb.shape[1] % 2), (0, rgb.shape[2] % 2)), mode="edge")
        mean = even.reshape(len(rgb), even.shape[1] // 2, 2, -1, 2).mean(axis=(2, 4))
        planes.append(128 * step + mean * (most if full else 224 * step))
    samples = np.concatenate([plane.reshape(len(rgb), -1) for plane in planes], axis=1)
    return bytes(np.rint(samples).astype(np.uint8 if depth == 8 else "<u2").tobytes())


def encode(path: Path, raw: bytes, layout: str, size: str, *options: object, rate: object = 25) -> Path:
    ffmpeg("-f", "rawvideo", "-pix_fmt", layout, "-s", size, "-r", rate, "-i", "-", *options, path, data=raw)
    return path


def probe(path: Path, *options: object) -> dict[str, Any]:
    command = [require_tool("ffprobe"), "-v", "error", "-of", "json", *map(str, options), f"file:{path}"]
    return dict(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))


def streams(path: Path) -> list[dict[str, Any]]:
    return list(probe(path, "-show_streams", "-count_frames")["streams"])


def samples(path: Path, layout: str | None = None) -> NDArray[np.int64]:
    """Every frame's samples in one row, as they are stored unless a layout is named."""
    layout = layout or streams(path)[0]["pix_fmt"]
    raw = ffmpeg("-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", layout, "-")
    return np.frombuffer(raw, "<u2" if layout.endswith("le") else np.uint8).astype(np.int64)


def frame_times(path: Path) -> NDArray[np.float64]:
    packets = probe(path, "-select_streams", "v", "-show_entries", "packet=pts_time")["packets"]
    return np.sort([float(packet["pts_time"]) for packet in packets])


def sound(path: Path) -> NDArray[np.float32]:
    """In mono, from the file's time 0."""
    even = f"aresample={SOUND_RATE}:async=1:first_pts=0"
    return np.frombuffer(ffmpeg("-copyts", "-i", path, "-af", even, "-ac", 1, "-f", "f32le", "-"), np.float32)
