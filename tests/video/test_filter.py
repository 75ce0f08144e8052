"""`shoal filter`: what goes in, and what the output keeps of it."""

import os
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.helpers import SHOAL, slow_after
from tests.video import clips
from tests.video.clips import FADE, NEGATE, SAME, SOUND_RATE, colours, encode, samples, streams, to_planes
from tests.video.media import AWKWARD_NAMES, ffmpeg, image, names_in, peak_megabytes

TAGS = ("color_space", "color_primaries", "color_transfer", "color_range")
LOSSLESS_H264 = ("-c:v", "libx264", "-qp", 0, "-preset", "ultrafast")


def rows_slow_after(count, rows):
    return [pytest.param(*row, marks=[pytest.mark.slow] * (index >= count)) for index, row in enumerate(rows)]


@pytest.fixture(autouse=True)
def shaders(shoal, monkeypatch):
    monkeypatch.chdir(shoal.folder)
    for name, text in {"same": SAME, "negate": NEGATE, "fade": FADE}.items():
        shoal.write(f"{name}.glsl", text)


def noise(*shape, most=255):
    return np.random.default_rng(0).integers(0, most + 1, shape, np.uint8 if most == 255 else np.uint16)


def y4m(count, size=(16, 16)):
    """Frame n is grey, with a luma of 20 + n."""
    area = size[0] * size[1]
    frames = (b"FRAME\n" + bytes([20 + n % 200]) * area + b"\x80" * (area // 2) for n in range(count))
    return b"YUV4MPEG2 W%d H%d F25:1 C420jpeg\n" % size + b"".join(frames)


def numbers(path):
    """Which of those frames a clip holds."""
    return list(samples(path, "yuv420p").reshape(-1, 16 * 24)[:, 0] - 20)


def counted(shoal, name, count, *options):
    ffmpeg("-i", "-", *options, name, data=y4m(count))
    return shoal.folder / name


def piped(data, *arguments):
    return subprocess.run(
        [SHOAL, "filter", *map(str, arguments)], input=data, capture_output=True, check=False
    )


# Pictures


def test_a_piped_picture_is_turned_upright(shoal):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(pixels := noise(23, 37, 3)).save("in.png", exif=exif)
    assert piped((shoal.folder / "in.png").read_bytes(), "same.glsl", "-", "-o", "out.png").returncode == 0
    np.testing.assert_array_equal(np.asarray(Image.open("out.png")), np.rot90(pixels, -1))


@pytest.mark.parametrize("name", ["in.png", "in.jpg"])
def test_a_pipe_of_several_pictures_is_not_cut_down_to_its_first(shoal, name):
    Image.fromarray(noise(23, 37, 3)).save(name)
    data = (shoal.folder / name).read_bytes()
    assert piped(data, "same.glsl", "-", "-o", "one.png").returncode == 0
    assert_fails_and_spares(shoal, "or one picture", "-", name="out.png", data=2 * data)


@pytest.mark.parametrize(
    ("kind", "count", "options"),
    [("png", 2, {}), ("jpeg", 2, {"progressive": True}), ("jpeg", 3, {"exif": b"Exif\0\0II*\0\x08\0\0\0"})],
)
def test_a_file_of_several_pictures_is_not_cut_down_to_its_first(shoal, kind, count, options):
    Image.fromarray(noise(23, 37, 3)).save("one", kind, **options)
    shoal.write("in.mjpeg", ((shoal.folder / "one").read_bytes() + b"\0\0") * count)
    assert_fails_and_spares(shoal, "several pictures", "in.mjpeg", name="out.png")


def test_a_file_of_grey_frames_is_a_clip(shoal):
    shoal.write("in.pgm", b"".join(b"P5 4 2 255\n" + bytes([level]) * 8 for level in (10, 20, 30)))
    shoal("filter", "same.glsl", "in.pgm", "-o", "out%d.png")
    assert [np.asarray(Image.open(path))[0, 0, 0] for path in sorted(shoal.folder.glob("out*"))] == [
        10,
        20,
        30,
    ]


@pytest.mark.parametrize("extra", ["view", "preview", "original", "video"])
def test_a_photo_may_carry_more_after_its_end(shoal, extra):
    photo, exif = Image.fromarray(noise(23, 37, 3)), Image.Exif()
    exif[0x112] = 1
    photo.save("view", "mpo", save_all=True, append_images=[photo, photo])
    photo.save("original", "jpeg", exif=exif)
    photo.reduce(2).save("preview", "jpeg")
    shoal.write("video", b"\0\0\0\x18ftypmp42\xff\xd9\xff\xd8\xff")
    start = b"" if extra == "view" else (shoal.folder / "original").read_bytes()
    shoal.write("in.jpg", start + (shoal.folder / extra).read_bytes())
    shoal("filter", "same.glsl", "in.jpg", "-o", "out.png")
    found, original = (np.asarray(Image.open(name), float) for name in ("out.png", "original"))
    np.testing.assert_allclose(found, original, atol=2)


def test_a_piped_photo_may_end_in_a_second_picture_of_its_own(shoal):
    photo = Image.fromarray(noise(23, 37, 3))
    photo.save("in.mpo", save_all=True, append_images=[photo.reduce(2)])
    assert piped((shoal.folder / "in.mpo").read_bytes(), "same.glsl", "-", "-o", "out.png").returncode == 0
    assert Image.open("out.png").size == photo.size


@pytest.mark.parametrize("channels", [3, 4])
def test_a_picture_keeps_every_bit(shoal, host, channels):
    Image.fromarray(pixels := noise(23, 37, channels)).save("in.png")
    device = ["--device", "gl"] if host == "llvmpipe" else []
    assert not shoal("filter", "same.glsl", "in.png", "-o", "out.png", *device).stderr
    np.testing.assert_array_equal(Image.open("out.png"), pixels)


@pytest.mark.parametrize(("layout", "name"), [("rgba64le", "out.png"), ("rgb48le", "out.ppm")])
def test_a_deep_picture_keeps_every_bit(shoal, layout, name):
    pixels = noise(23, 37, 3 + ("a" in layout), most=65535)
    encode(shoal.folder / "in.png", pixels.tobytes(), layout, "37x23")
    shoal("filter", "same.glsl", "in.png", "-o", name)
    np.testing.assert_array_equal(samples(shoal.folder / name, layout), pixels.ravel())
    shoal("filter", "same.glsl", "in.png", "-o", "less.png", "--depth", 8)
    np.testing.assert_array_equal(Image.open("less.png"), np.rint(pixels / 257))


def test_inputs_go_to_the_samplers_in_order_with_linear_filter_and_clamped_edges(shoal):
    Image.fromarray(np.array([[0, 200]], np.uint8)).save("ramp.png")
    Image.new("RGB", (3, 3), (0, 0, 77)).save("blue.png")
    body = "texture(first, vec2(gl_FragCoord.x / 4.0, 0.5)).r, 0, texture(second, vec2(0)).b, 1"
    shoal.write("a.frag", f"uniform sampler2D first, second; out vec4 c; void main() {{ c = vec4({body}); }}")
    shoal("filter", "a.frag", "ramp.png", "blue.png", "-o", "out.png", "--size", "4x1")
    assert np.array(Image.open("out.png"))[0].tolist() == [[red, 0, 77] for red in (0, 50, 150, 200)]
    assert (
        "no image input left for blue.png"
        in shoal("filter", "same.glsl", "ramp.png", "blue.png", "-o", "b.png").stderr
    )


def test_a_sequence_keeps_its_numbers_and_a_gap_is_an_error(shoal):
    for number in range(7, 11):
        Image.new("L", (4, 4), number).save(f"in{number:03}.png")
    shoal("filter", "negate.glsl", "in%03d.png", "-o", "out%d.png")
    assert [np.array(Image.open(f"out{n}.png"))[0, 0, 0] for n in range(7, 11)] == [248, 247, 246, 245]
    assert "replace" in piped(b"", "negate.glsl", "in%03d.png", "-o", "in%03d.png").stderr.decode()
    (shoal.folder / "in009.png").unlink()
    assert "in009.png" in shoal("filter", "same.glsl", "in%03d.png", "-o", "a%d.png", status=1).stderr


def test_stills_need_a_length_to_become_a_video(shoal):
    Image.new("L", (16, 16)).save("in.png")
    assert "--duration" in shoal("filter", "same.glsl", "in.png", "-o", "a.y4m", status=1).stderr
    shoal("filter", "same.glsl", "in.png", "-o", "a.y4m", "--duration", 0.5, "--fps", 10)
    assert len(numbers(shoal.folder / "a.y4m")) == 5


# Colours


@pytest.mark.parametrize(
    ("size", "matrix", "tagged", "depth", "full"),
    rows_slow_after(
        4,
        [
            ("1280x720", "bt709", False, 8, False),
            ("65x49", "bt709", True, 10, False),
            ("64x48", "smpte170m", False, 8, False),
            ("64x48", "smpte170m", True, 8, True),
        ],
    )
    + [
        pytest.param(size, matrix, tagged, depth, False, marks=pytest.mark.slow)
        for size, matrix in [("720x576", "smpte170m"), ("1920x1080", "bt709")]
        for tagged in (False, True)
        for depth in (8, 10)
    ],
)
def test_colours_are_read_rightly_and_come_back(shoal, size, matrix, tagged, depth, full):
    rgb = colours(*map(int, size.split("x")))
    tags = ["-vf", f"setparams=colorspace={matrix}:range={'pc' if full else 'tv'}"] if tagged else []
    tags += ["-color_range", "pc"] * full
    layout = "yuv420p" if depth == 8 else "yuv420p10le"
    clip = encode(
        shoal.folder / "in.mkv", to_planes(rgb, matrix, depth, full=full), layout, size, *tags, "-c:v", "ffv1"
    )

    shoal("filter", "same.glsl", clip, "-o", "a.npy", "--frame", 1)
    # Rounding Y, Cb and the result to 8 bits can move blue by 2.2 levels, and on a ramp, rounding the
    # neighbours' Cb by 0.5 more. Where a ramp ends, 4:2:0 cannot tell its slope.
    error = np.abs(np.load("a.npy")[..., :3] - rgb[1])
    top = len(error) // 32 * 16
    level = 1 / (2**depth - 1)
    assert error[:top].max() < 2.2 * level
    assert error[top + 2 : -3, 2:-3].max() < 2.7 * level

    assert not shoal("filter", "same.glsl", clip, "-o", "out.mkv").stderr
    before, after = streams(clip)[0], streams(shoal.folder / "out.mkv")[0]
    for key in (*TAGS, "pix_fmt", "width", "height", "r_frame_rate", "nb_read_frames"):
        assert after.get(key) == before.get(key), key
    assert np.abs(samples(shoal.folder / "out.mkv", layout) - samples(clip, layout)).max() <= (depth == 8)


@pytest.mark.parametrize(
    ("layout", "most"),
    rows_slow_after(2, [("bgra", 255), ("gbrp10le", 1023), ("bgr0", 255), ("gbrap16le", 65535)]),
)
def test_lossless_rgb_changes_no_bit(shoal, layout, most):
    pixels = noise(3, 21, 35, 3 if layout == "gbrp10le" else 4, most=most)
    clip = encode(shoal.folder / "in.mkv", pixels.tobytes(), layout, "35x21", "-c:v", "ffv1")
    shoal("filter", "same.glsl", clip, "-o", "out.mkv")
    np.testing.assert_array_equal(samples(shoal.folder / "out.mkv"), samples(clip))


@pytest.mark.parametrize("name", slow_after(1, ["out.mp4", "out.webm", "out.mov", "out.mkv"]))
def test_hdr_tags_depth_and_pixel_shape_are_kept(shoal, name):
    tags = "setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084:range=tv,setsar=4/3"
    planes = to_planes(colours(96, 48), "bt2020nc", 10)
    clip = encode(
        shoal.folder / "in.mp4",
        planes,
        "yuv420p10le",
        "96x48",
        "-vf",
        tags,
        *LOSSLESS_H264,
        rate="24000/1001",
    )
    assert "mastering display" in shoal("filter", "same.glsl", clip, "-o", name, "--quality", 100).stderr
    before, after = streams(clip)[0], streams(shoal.folder / name)[0]
    for key in (*TAGS, "sample_aspect_ratio", "r_frame_rate", "nb_read_frames"):
        assert after[key] == before[key], key
    assert "10" in after["pix_fmt"]
    assert np.abs(samples(shoal.folder / name, "yuv420p10le") - samples(clip)).mean() < 4
    assert "HDR (PQ)" in shoal("filter", "same.glsl", clip, "-o", "a.png").stderr
    assert (
        "HDR (PQ)"
        in shoal("render", "same.glsl", "--channel", f"0={clip}", "-o", "a.png", "--size", "8x8").stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.mp4", "out.webm", "out.y4m"])
def test_the_full_range_is_kept(shoal, name):
    planes = to_planes(colours(64, 48), "smpte170m", full=True)
    clip = encode(shoal.folder / "in.mp4", planes, "yuvj420p", "64x48", *LOSSLESS_H264)
    shoal("filter", "same.glsl", clip, "-o", name, "--quality", 100)
    assert streams(shoal.folder / name)[0]["color_range"] == "pc"
    assert np.abs(samples(shoal.folder / name) - np.frombuffer(planes, np.uint8)).mean() < 1


@pytest.mark.slow
def test_a_guessed_matrix_is_stated_once_the_size_would_mislead(shoal):
    clip = counted(shoal, "in.mp4", 2)
    shoal("filter", "same.glsl", clip, "-o", "out.mkv", "--size", "1280x16")
    assert streams(shoal.folder / "out.mkv")[0]["color_space"] == "smpte170m"


@pytest.mark.slow
def test_a_phone_clip_is_turned_upright(shoal):
    rgb = colours(64, 32)
    encode(
        shoal.folder / "flat.mp4",
        to_planes(rgb, "smpte170m"),
        "yuv420p",
        "64x32",
        "-vf",
        "setsar=2",
        *LOSSLESS_H264,
    )
    data = (shoal.folder / "flat.mp4").read_bytes()
    at = data.rindex(b"tkhd") + 44
    quarter_turn = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    clip = shoal.write("in.mp4", data[:at] + quarter_turn + data[at + len(quarter_turn) :])
    shoal("filter", "same.glsl", clip, "-o", "a.npy", "--frame", 0)
    assert np.abs(np.load("a.npy")[..., :3] - np.rot90(rgb[0], -1)).max() < 0.03
    shoal("filter", "same.glsl", clip, "-o", "out.mp4")
    after = streams(shoal.folder / "out.mp4")[0]
    assert (after["width"], after["height"], after["sample_aspect_ratio"]) == (32, 64, "1:2")
    assert "side_data_list" not in after


@pytest.mark.slow
def test_an_odd_clip_keeps_its_size_in_mp4(shoal):
    clip = encode(
        shoal.folder / "in.mkv", to_planes(colours(33, 21), "smpte170m"), "yuv420p", "33x21", "-c:v", "ffv1"
    )
    assert "4:4:4" in shoal("filter", "same.glsl", clip, "-o", "out.mp4").stderr
    assert [streams(shoal.folder / "out.mp4")[0][side] for side in ("width", "height")] == [33, 21]


@pytest.mark.parametrize("name", slow_after(1, ["a.webm", "a.mov", "a.mkv"]))
def test_alpha_is_written_read_and_kept(shoal, name):
    shoal.write("half.glsl", image("vec4(0.2, 0.4, 0.8, 0.5)"))
    shoal("render", "half.glsl", "-o", name, "--alpha", "--size", "16x16", "--frames", 2)
    shoal("filter", "same.glsl", name, "-o", f"b{name}")
    for picture in shoal.render(SAME, "--alpha", "--channel", f"0={shoal.folder}/b{name}"), None:
        if picture is None:
            shoal("filter", "same.glsl", name, "-o", "a.npy", "--frame", 1)
        assert np.abs((np.load("a.npy") if picture is None else picture) - (0.2, 0.4, 0.8, 0.5)).max() < 0.015


@pytest.mark.parametrize(("size", "matrix", "depth"), [("1280x16", "bt709", 8), ("64x48", "smpte170m", 10)])
@pytest.mark.slow
def test_a_channel_reads_untagged_and_deep_clips(shoal, size, matrix, depth):
    rgb = np.full_like(colours(*map(int, size.split("x"))), (0.126, 0.752, 0.249))
    layout = "yuv420p" if depth == 8 else "yuv420p10le"
    clip = encode(shoal.folder / "in.mp4", to_planes(rgb, matrix, depth), layout, size, *LOSSLESS_H264)
    error = np.abs(shoal.render(SAME, "--channel", f"0={clip}")[..., :3] - rgb[0, 0, 0]).max()
    assert error < (2.2 if depth == 8 else 0.55) / 255


@pytest.mark.slow
def test_the_shared_cases(shoal, shared):
    cases = [
        (f"video/{clip.stem}.glsl", clip)
        for clip in (shared / "cases/video").iterdir()
        if clip.suffix != ".glsl"
    ]
    for shader, source in [
        *cases,
        ("dialects/lookup-table.frag", shared / "cases/dialects/lookup-table.png"),
    ]:
        shoal("filter", shared / "cases" / shader, source, "-o", "a.npy", "--size", "8x8")
        assert (np.load("a.npy")[..., :3] == (0, 1, 0)).all(), shader
    for shader, source in cases:
        assert (
            shoal.render(shared / "cases" / shader, "--channel", f"0={source}")[..., :3] == (0, 1, 0)
        ).all()


# Time and sound

CLICK = "aevalsrc='sin(6000*t)*between(t,0.6,0.7)':s=48000:d=1.2"


def click_after_first_frame(path):
    return np.argmax(np.abs(clips.sound(path)) > 0.3) / SOUND_RATE - clips.frame_times(path)[0]


@pytest.mark.parametrize(
    ("source", "name", "offset"),
    rows_slow_after(
        2,
        [
            ("in.mp4", "out.mp4", 0),
            ("in.ts", "out.mkv", 0.2),
            ("in.mkv", "out.mp4", -0.2),
            ("in.mp4", "out.webm", 0.2),
            ("in.webm", "out.mov", 0),
            ("in.ts", "out.mp4", -0.2),
            ("in.avi", "out.mp4", 0),
            ("in.mpg", "out.mkv", 0),
        ],
    ),
)
def test_frames_and_sound_stay_in_step(shoal, source, name, offset):
    clip = counted(shoal, source, 30, "-itsoffset", offset, "-f", "lavfi", "-i", CLICK)
    assert not shoal("filter", "same.glsl", clip, "-o", name).stderr
    out = shoal.folder / name
    assert streams(out)[0]["nb_read_frames"] == streams(clip)[0]["nb_read_frames"]
    assert abs(click_after_first_frame(out) - (0.6 + offset)) < 1 / 25
    shoal("filter", "same.glsl", clip, "-o", name, "--frames", "5:25")
    assert abs(click_after_first_frame(out) - (0.4 + offset)) < 1 / 25
    assert abs(len(clips.sound(out)) / SOUND_RATE - 0.8) < 1 / 25


@pytest.mark.slow
def test_sound_is_copied_muted_replaced_or_missed(shoal):
    clip = counted(shoal, "in.mp4", 30, "-f", "lavfi", "-i", CLICK)
    shoal("filter", "same.glsl", clip, "-o", "out.mp4")
    np.testing.assert_array_equal(clips.sound(shoal.folder / "out.mp4"), clips.sound(clip))
    shoal("filter", "same.glsl", clip, "-o", "out.mp4", "--mute")
    assert len(streams(shoal.folder / "out.mp4")) == 1
    assert "cannot hold sound" in shoal("filter", "same.glsl", clip, "-o", "out.y4m").stderr
    shoal(
        "render",
        "same.glsl",
        "-o",
        "out.mkv",
        "--size",
        "16x16",
        "--duration",
        1,
        "--time",
        0.25,
        "--sound",
        clip,
    )
    assert abs(click_after_first_frame(shoal.folder / "out.mkv") - 0.35) < 0.002


def test_a_sound_drives_a_visualiser_and_becomes_its_track(shoal):
    ffmpeg("-f", "lavfi", "-i", CLICK, "song.flac")
    shoal.write("wave.glsl", image("vec4(2.0 * abs(texture(iChannel0, vec2(p.x / 16.0, 0.75)).r - 0.5))"))
    assert not shoal(
        "filter", "wave.glsl", "song.flac", "-o", "out.mkv", "--size", "16x16", "--fps", 20
    ).stderr
    out = shoal.folder / "out.mkv"
    brightness = samples(out, "rgb24").reshape(24, -1).mean(axis=1)
    assert (brightness[:12].max(), brightness[13] > 50) == (pytest.approx(1, abs=1), True)
    assert abs(click_after_first_frame(out) - 0.6) < 0.002


@pytest.mark.parametrize("name", slow_after(1, ["out.mp4", "out.mkv", "out.webm", "out.mov"]))
def test_uneven_frames_keep_their_times(shoal, name):
    uneven = ["-vf", "select='lt(n,6)+not(mod(n,4))'", "-fps_mode", "passthrough", *LOSSLESS_H264]
    clip = counted(shoal, "in.mp4", 30, "-f", "lavfi", "-i", CLICK, *uneven)
    kept = [n for n in range(30) if n < 6 or n % 4 == 0]
    shoal("filter", "same.glsl", clip, "-o", name)
    times = clips.frame_times(shoal.folder / name)
    np.testing.assert_allclose(times - times[0], np.array(kept) / 25, atol=0.001)
    np.testing.assert_allclose(numbers(shoal.folder / name), kept, atol=1)
    assert abs(click_after_first_frame(shoal.folder / name) - 0.6) < 0.01

    shoal.write("clock.glsl", image("vec4(iTime) + 0.0 * texture(iChannel0, p)"))
    shoal("filter", "clock.glsl", clip, "-o", "a.npy", "--frame", 7)
    assert np.load("a.npy")[0, 0, 0] == pytest.approx(kept[7] / 25)
    shoal("filter", "same.glsl", clip, "-o", "even.y4m", "--fps", 25, "--mute")
    assert numbers(shoal.folder / "even.y4m")[:29] == [max(k for k in kept if k <= n) for n in range(29)]


@pytest.mark.parametrize("name", slow_after(1, ["in.mp4", "in.y4m", "in.mkv", "in.ts", "in.avi"]))
def test_ranges_add_up_to_the_whole(shoal, name):
    clip = counted(shoal, name, 150, *([] if name == "in.y4m" else ["-c:v", "libx264", "-qp", 1, "-g", 20]))
    found = []
    for frames in "0:61", "61:140", "140:999":
        said = shoal("filter", "same.glsl", clip, "-o", "part.y4m", "--frames", frames).stderr
        assert ("ends sooner" in said) == (frames == "140:999")
        found += numbers(shoal.folder / "part.y4m")
    assert found == numbers(clip)
    assert (
        "no frame 150" in shoal("filter", "same.glsl", clip, "-o", "a.png", "--frame", 150, status=1).stderr
    )


def test_feedback_has_seen_the_frames_before_a_range(shoal):
    shoal.write("in.y4m", y4m(6))
    shoal.write("sum.glsl", '#iChannel1 "self"\n' + image("texture(iChannel0, p) + texture(iChannel1, p)"))
    shoal("filter", "sum.glsl", "in.y4m", "-o", "a.npy", "--frame", 4)
    assert np.load("a.npy")[0, 0, 0] * 255 == pytest.approx(sum(round((4 + n) * 255 / 219) for n in range(5)))


def test_a_second_clip_follows_the_first_in_time_and_holds_its_last_frame(shoal):
    shoal.write("first.y4m", y4m(8))
    shoal.write("second.y4m", y4m(3).replace(b"F25:1", b"F25:2"))
    shoal.write("a.glsl", image("0.0 * texture(iChannel0, p) + texture(iChannel1, p)"))
    shoal("filter", "a.glsl", "first.y4m", "second.y4m", "-o", "out.y4m")
    assert numbers(shoal.folder / "out.y4m") == [0, 0, 1, 1, 2, 2, 2, 2]


# Transitions


def test_a_transition_between_stills(shoal):
    Image.new("L", (4, 4), 0).save("a.png")
    Image.new("L", (4, 4), 200).save("b.png")
    inputs = ["filter", "fade.glsl", "a.png", "b.png"]
    assert "--set" in shoal(*inputs, "-o", "out.png", status=1).stderr
    shoal(*inputs, "-o", "out.png", "--set", "progress=0.25")
    assert Image.open("out.png").getpixel((0, 0)) == (50, 50, 50)
    for length in ["--duration", 0.5, "--fps", 10], ["--frames", 5]:
        shoal(*inputs, "-o", "out.mkv", *length)
        assert list(samples(shoal.folder / "out.mkv", "rgb24")[::48]) == [0, 50, 100, 150, 200]


def test_a_transition_joins_two_clips_and_crossfades_their_sound(shoal):
    first = counted(
        shoal, "a.mkv", 20, "-f", "lavfi", "-i", "aevalsrc=0.5:d=0.8", "-c:v", "ffv1", "-c:a", "flac"
    )
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "color=white:16x16:r=50:d=1",
        "-f",
        "lavfi",
        "-i",
        "aevalsrc=-0.5:d=1",
        "-c:v",
        "ffv1",
        "-c:a",
        "flac",
        "b.mkv",
    )
    shoal("filter", "fade.glsl", first, "b.mkv", "-o", "out.mkv", "--duration", 0.4)
    progress = np.clip((np.arange(35) - 10) / 10, 0, 1)
    expected = np.minimum(np.arange(35), 19) * (1 - progress) + 215 * progress
    np.testing.assert_allclose(numbers(shoal.folder / "out.mkv"), expected, atol=1)
    track = clips.sound(shoal.folder / "out.mkv")
    assert len(track) == 1.4 * SOUND_RATE
    fade = np.interp(np.arange(len(track)) / SOUND_RATE, [0.4, 0.8], [0.5, -0.5])
    np.testing.assert_allclose(track[100:-100], fade[100:-100], atol=0.01)
    assert (
        "lasts 0.8 s"
        in shoal("filter", "fade.glsl", first, "b.mkv", "-o", "c.mkv", "--duration", 0.9, status=1).stderr
    )

    shoal.write("silent.y4m", y4m(20))
    shoal("filter", "fade.glsl", "silent.y4m", "b.mkv", "-o", "out.mkv", "--duration", 0.4)
    np.testing.assert_allclose(
        clips.sound(shoal.folder / "out.mkv")[[15000, 28800, 60000]], [0, -0.25, -0.5], atol=0.01
    )


# Pipes, and the encoder


def test_streams_go_in_and_out(shoal):
    result = piped(y4m(5), "same.glsl", "-", "--format", "y4m", "-o", "-")
    assert result.stdout.partition(b"\n")[2] == y4m(5).partition(b"\n")[2]
    frames = b"".join(b"P6\n3 2\n255\n" + pixels.tobytes() for pixels in noise(4, 2, 3, 3))
    assert piped(frames, "same.glsl", "-", "--format", "ppm", "-o", "-").stdout == frames
    Image.fromarray(pixels := noise(5, 4, 3)).save("in.png")
    assert not piped((shoal.folder / "in.png").read_bytes(), "same.glsl", "-", "-o", "out.png").stderr
    np.testing.assert_array_equal(Image.open("out.png"), pixels)
    assert b"must hold Y4M" in piped(b"\0\0\0 ftypisom", "same.glsl", "-", "-o", "out.png").stderr


@pytest.mark.parametrize("header", [b"P6 3 2 255\n", b"P6#a\r3\t#b\n2\n\n255 ", b"P6 3#a\n2 255#b\n"])
def test_a_file_and_a_pipe_read_a_ppm_header_alike(shoal, header):
    pixels = noise(2, 3, 3)
    Image.fromarray(pixels).save("plain.png")
    shoal("compare", "plain.png", shoal.write("in.ppm", header + pixels.tobytes()))
    result = piped(header + pixels.tobytes(), "same.glsl", "-", "--format", "ppm", "-o", "-")
    assert result.stdout == b"P6\n3 2\n255\n" + pixels.tobytes()


@pytest.mark.slow
def test_options_reach_the_encoder(shoal):
    shoal.write("in.y4m", y4m(3))
    words = "-c:v mpeg4 -vf scale=32:32 -metadata 'title=two words'"
    shoal("filter", "same.glsl", "in.y4m", "-o", "out.mp4", "--encoder", words)
    found = clips.probe(shoal.folder / "out.mp4", "-show_streams", "-show_format")
    assert [found["streams"][0][key] for key in ("codec_name", "width")] == ["mpeg4", 32]
    assert found["format"]["tags"]["title"] == "two words"
    assert (
        "nonsense"
        in shoal("filter", "same.glsl", "in.y4m", "-o", "a.mp4", "--encoder", "-nonsense 1", status=1).stderr
    )
    assert "8 or 10" in shoal("filter", "same.glsl", "in.y4m", "-o", "a.mp4", "--depth", 16, status=1).stderr


@pytest.mark.slow
def test_no_name_is_an_option_a_url_or_a_pattern(shoal):
    clip = counted(shoal, "in.mp4", 3, "-f", "lavfi", "-i", "sine=d=0.12")
    for name in AWKWARD_NAMES:
        shoal.write(f"{name}.mp4", clip.read_bytes())
        shoal("filter", "-o", "out.mp4", "--", "same.glsl", f"{name}.mp4")
        assert len(streams(shoal.folder / "out.mp4")) == 2


@pytest.mark.unsanitized
@pytest.mark.slow
def test_a_long_clip_takes_no_more_memory(shoal):
    peaks = []
    for count in 300, 3000:
        shoal.write("in.y4m", y4m(count, (128, 128)))
        peaks.append(
            peak_megabytes(shoal, "filter", "same.glsl", "in.y4m", "--format", "y4m", "-o", "/dev/null")
        )
    assert peaks[1] < peaks[0] + 5


@pytest.mark.parametrize("name", slow_after(1, ["in.mp4", "in.avi"]))
def test_a_clip_of_one_frame_is_still_a_clip(shoal, name):
    shoal("filter", "same.glsl", counted(shoal, name, 1, *LOSSLESS_H264), "-o", "a.y4m")
    assert numbers(shoal.folder / "a.y4m") == [0]
    assert streams(shoal.folder / "a.y4m")[0]["r_frame_rate"] == "25/1"


def test_a_transition_tells_of_the_sound_tracks_that_it_leaves_out(shoal):
    counted(shoal, "in.mkv", 5, "-f", "lavfi", "-i", "sine=d=0.2", "-map", 0, "-map", 1, "-map", 1)
    warning = shoal("filter", "fade.glsl", "in.mkv", "in.mkv", "-o", "a.mkv").stderr
    assert warning.count("only the first sound track") == 1
    assert not shoal("filter", "fade.glsl", "in.mkv", "in.mkv", "-o", "a.mkv", "--mute").stderr


def test_an_animated_png_is_a_clip(shoal):
    first, *rest = (Image.new("RGB", (4, 4), (n, 0, 0)) for n in (10, 20, 30))
    first.save("in.png", save_all=True, append_images=rest, duration=40)
    shoal("filter", "same.glsl", "in.png", "-o", "f%d.png")
    assert [np.asarray(Image.open(f"f{n}.png"))[0, 0, 0] for n in range(3)] == [10, 20, 30]


def test_a_result_that_cannot_be_seen_gets_a_warning(shoal):
    Image.new("RGBA", (4, 4), (1, 2, 3, 128)).save("in.png")
    shoal.write("rgb.glsl", "void mainImage(out vec4 c, vec2 p) { c.rgb = texture(iChannel0, p).rgb; }")
    assert "every pixel is transparent" in shoal("filter", "rgb.glsl", "in.png", "-o", "a.png").stderr


# Failures


def assert_fails_and_spares(shoal, words, *arguments, name="out.mp4", data=b"", env=None):
    shoal.write(name, "earlier")
    before = names_in(shoal.folder)
    command = [str(SHOAL), "filter", "same.glsl", *map(str, arguments), "-o", name]
    result = subprocess.run(command, input=data, capture_output=True, env=env, timeout=60, check=False)
    assert result.returncode == 1
    assert words in result.stderr.decode()
    assert (shoal.folder / name).read_text() == "earlier"
    assert names_in(shoal.folder) == before


@pytest.mark.parametrize("damage", ["cut", "garbled"])
@pytest.mark.parametrize("name", slow_after(1, ["in.mp4", "in.mkv", "in.avi", "in.webm"]))
def test_a_damaged_clip(shoal, name, damage):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=96x64:d=2", "-movflags", "+faststart", name)
    data = (shoal.folder / name).read_bytes()
    at = len(data) * 2 // 3
    shoal.write(name, data[:at] if damage == "cut" else data[:at] + noise(2000).tobytes() + data[at + 2000 :])
    assert_fails_and_spares(shoal, f"{name}: the clip is damaged", name)


def test_a_transport_stream_that_ends_inside_a_packet(shoal):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=96x64:d=0.4", "in.ts")
    data = (shoal.folder / "in.ts").read_bytes()
    shoal("filter", "same.glsl", "in.ts", "-o", "whole.y4m")
    shoal.write("in.ts", data[:-99])
    assert_fails_and_spares(shoal, "in.ts: the clip is damaged", "in.ts")


def test_a_pipe_that_ends_early(shoal):
    assert_fails_and_spares(shoal, "middle of frame 2", "-", data=y4m(3)[:-9])
    assert_fails_and_spares(shoal, "no frame 0", "-", data=y4m(0))
    assert_fails_and_spares(shoal, "empty", "-")
    assert_fails_and_spares(
        shoal,
        "middle of frame 1",
        "-",
        data=(b"P6 2 2 255\n" + bytes(12)) * 1 + b"P6 2 2 255\n.",
        name="out.y4m",
    )
    assert_fails_and_spares(shoal, "middle of frame 2", shoal.write("in.y4m", y4m(3)[:-9]))


@pytest.mark.parametrize(
    ("ending", "words"),
    [("kill -KILL $$", "died"), ("echo no room >&2; exit 1", "no room"), ("exit 0", "stopped before")],
)
def test_a_dying_encoder(shoal, ending, words):
    shoal.write("bin/ffmpeg", f"#!/bin/sh\nhead -c 9999 >/dev/null\n{ending}\n").chmod(0o755)
    shoal.write("in.y4m", y4m(100, (256, 256)))
    assert_fails_and_spares(
        shoal, words, "in.y4m", env=os.environ | {"PATH": f"{shoal.folder}/bin:{os.environ['PATH']}"}
    )


def test_an_input_is_never_replaced(shoal):
    shoal.write("in.y4m", y4m(2))
    assert "replace" in piped(b"", "negate.glsl", "in.y4m", "-o", "in.y4m").stderr.decode()
    assert (shoal.folder / "in.y4m").read_bytes() == y4m(2)
