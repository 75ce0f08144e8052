"""shoal compare."""

import json
import subprocess
from typing import Any

import numpy as np
import pytest
from PIL import Image

import shoal as package
from tests.helpers import Shoal, require_tool

NOISE = np.random.default_rng(1).integers(8, 248, (12, 16, 3), dtype=np.uint8)


def save(shoal: Shoal, name: str, pixels: Any) -> None:
    if name.endswith(".npy"):
        np.save(shoal.folder / name, pixels)
    else:
        Image.fromarray(pixels).save(shoal.folder / name)


def compare(shoal: Shoal, *arguments: object, status: int) -> Any:
    return json.loads(shoal("compare", *arguments, "--json", status=status).stdout)


def test_the_ratio_decides(shoal):
    other = NOISE + np.random.default_rng(2).integers(0, 4, NOISE.shape, dtype=np.uint8)
    other[2, 5, 1] = NOISE[2, 5, 1] + 7
    save(shoal, "a.png", NOISE)
    save(shoal, "b.ppm", other)
    expected = 10 * np.log10(255**2 / np.mean((NOISE.astype(float) - other) ** 2))
    found = compare(shoal, "a.png", "b.ppm", status=0)
    assert (found["psnr"], found["max_difference"]) == pytest.approx((expected, 7 / 255), rel=1e-5)
    assert (found["pixel"], found["channel"]) == ([5, 9], 1)
    assert found["differing_pixels"] == np.any(other != NOISE, axis=-1).sum()
    assert "differ: PSNR" in shoal("compare", "a.png", "b.ppm", "--psnr", expected + 0.01, status=1).stdout
    assert shoal("compare", "a.png", "a.png", "--psnr", "inf").stdout == "agree: every value is the same\n"


def test_depths_are_kept_and_can_be_mixed(shoal):
    deep = NOISE[..., 0].astype(np.uint16) * 257
    save(shoal, "8.png", NOISE[..., 0])
    save(shoal, "16.png", deep)
    save(shoal, "next.png", deep + 1)
    assert compare(shoal, "8.png", "16.png", status=0)["max_difference"] < 1e-7
    found = compare(shoal, "16.png", "next.png", "--psnr", 100, status=1)
    assert found["psnr"] == pytest.approx(20 * np.log10(65535), abs=0.05)
    save(shoal, "2.npy", np.full((2, 2, 3), 2, np.float32))
    save(shoal, "3.npy", np.full((2, 2, 3), 3, np.float32))
    assert compare(shoal, "2.npy", "3.npy", status=1)["psnr"] == 0


def test_alpha_counts(shoal):
    opaque = np.dstack([NOISE, np.full(NOISE.shape[:2], 255, np.uint8)])
    save(shoal, "rgb.png", NOISE)
    save(shoal, "opaque.png", opaque)
    opaque[0, 0, 3] = 0
    save(shoal, "hole.png", opaque)
    assert compare(shoal, "rgb.png", "opaque.png", status=0)["psnr"] == "Infinity"
    found = compare(shoal, "rgb.png", "hole.png", status=1)
    assert (found["channel"], found["psnr"]) == (3, pytest.approx(10 * np.log10(opaque.size)))


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_what_is_not_finite_agrees_only_with_itself(shoal, odd):
    pixels = np.zeros((8, 8, 3), np.float32)
    save(shoal, "a.npy", pixels)
    pixels[7, 3, 2] = odd
    save(shoal, "b.npy", pixels)
    found = compare(shoal, "a.npy", "b.npy", "--psnr", 0, "--diff", "d.png", status=1)
    assert (found["verdict"], found["not_finite_pixels"], found["pixel"]) == ("not_finite", 1, [3, 0])
    assert Image.open(shoal.folder / "d.png").getpixel((3, 7)) == (255, 0, 255)
    shoal("compare", "b.npy", "b.npy")


def test_sizes_must_match(shoal):
    save(shoal, "a.png", NOISE)
    save(shoal, "b.png", NOISE[:, :10])
    assert "16x12 and 10x12" in shoal("compare", "a.png", "b.png", "--diff", "d.png", status=1).stdout
    missing = np.all(np.asarray(Image.open(shoal.folder / "d.png")) == (255, 0, 255), axis=-1)
    assert (missing == (np.arange(16) >= 10)).all()


def test_the_picture_marks_each_difference_by_its_size(shoal):
    other = NOISE.copy()
    other[1, 1, 0] += 1
    other[2, 2, 2] ^= 128
    save(shoal, "a.png", NOISE)
    save(shoal, "b.png", other)
    shoal("compare", "a.png", "b.png", "--diff", "d.png", status=1)
    marks = np.asarray(Image.open(shoal.folder / "d.png"))
    assert np.argwhere(marks.max(axis=-1) > 64).tolist() == [[1, 1], [2, 2]]
    assert (marks[1, 1].argmax(), marks[2, 2].argmax()) == (2, 0)
    shoal("compare", "a.png", "b.png", "--diff", "d.npy", status=1)
    assert np.load(shoal.folder / "d.npy")[..., :3] == pytest.approx(abs(NOISE / 255 - other / 255), abs=1e-6)


def test_one_bad_frame_is_not_averaged_away_and_lengths_must_match(shoal):
    for frame in range(20):
        save(shoal, f"a{frame:02}.png", np.roll(NOISE, frame, 1))
        save(shoal, f"b{frame:02}.png", np.roll(NOISE, frame, 1) + np.uint8(4 * (frame == 13)))
    encode = [require_tool("ffmpeg"), "-v", "error", "-i", "a%02d.png", "-c:v", "ffv1", "a.mkv"]
    subprocess.run(encode, cwd=shoal.folder, check=True)
    found = compare(shoal, "a.mkv", "b%02d.png", "--diff", "d%d.png", status=1)
    assert (found["worst_frame"], found["frames_failed"], found["frame_counts"]) == (13, 1, [20, 20])
    assert found["psnr"] < 40 < found["mean_psnr"]
    peaks = [np.asarray(Image.open(shoal.folder / f"d{frame}.png")).max() for frame in range(20)]
    assert [frame for frame, peak in enumerate(peaks) if peak > 64] == [13]
    (shoal.folder / "a19.png").unlink()
    found = compare(shoal, "a.mkv", "a%02d.png", status=1)
    assert (found["verdict"], found["frame_counts"], found["psnr"]) == ("length", [20, 19], "Infinity")


def test_refusals(shoal):
    save(shoal, "a.png", NOISE)
    save(shoal, "f0.png", NOISE)
    before = (shoal.folder / "a.png").read_bytes()
    shoal.write("cut.png", before[:100])
    assert "cut.png" in shoal("compare", "a.png", "cut.png", "--diff", "d.png", status=1).stderr
    assert "replace" in shoal("compare", "a.png", "f0.png", "--diff", "./a.png", status=1).stderr
    assert "replace" in shoal("compare", "a.png", "f%d.png", "--diff", "f0.png", status=1).stderr
    assert "two pictures" in shoal("compare", "a.png", status=2).stderr
    assert (shoal.folder / "a.png").read_bytes() == before
    assert not (shoal.folder / "d.png").exists()


def test_from_python(cli):
    save(cli, "a.png", NOISE)
    save(cli, "b.png", NOISE + 1)
    save(cli, "small.png", NOISE[:3])
    assert package.compare("a.png", "b.png").psnr == pytest.approx(20 * np.log10(255), abs=1e-3)
    assert package.compare("a.png", "b.png")
    assert not package.compare("a.png", "b.png", psnr=50)
    assert package.compare("a.png", "small.png").sizes == ((16, 12), (16, 3))
