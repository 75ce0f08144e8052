"""Video and sound: written and then decoded again, and read as channels."""

import json
import wave

import numpy as np
import pytest
from PIL import Image

from tests.helpers import require_tool
from tests.video.clips import streams
from tests.video.media import AWKWARD_NAMES, GRADIENT, ffmpeg, gradient, image, names_in, peak_megabytes

RATE = 44100
COUNTER = image("vec4(p / iResolution.xy, float(iFrame) / 10.0, 1)")
TONES = "vec2 mainSound(int index, float t) { return sin(6.2831853 * vec2(440, 660) * t) * vec2(0.5, 2); }\n"


def frames(path, width, height, *options):
    raw = ffmpeg(*options, "-i", f"file:{path}", "-f", "rawvideo", "-pix_fmt", "rgba", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, height, width, 4) / 255


def project(shoal):
    passes = [("image", GRADIENT), ("sound", TONES)]
    listed = [
        {"type": kind, "name": kind, "code": code, "inputs": [], "outputs": []} for kind, code in passes
    ]
    return shoal.write("a.json", json.dumps({"Shader": {"ver": "0.1", "info": {}, "renderpass": listed}}))


# Writing


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["a.mp4", "a.webm", "a.gif"])
def test_frames_come_back_in_order_and_the_bytes_repeat(shoal, name):
    require_tool("ffmpeg")
    shoal.write("a.glsl", COUNTER)
    options = ["--size", "96x64", "--frames", "2:10", "--fps", 25]
    assert not shoal("render", "a.glsl", "-o", name, *options).stderr
    assert streams(shoal.folder / name)[0]["r_frame_rate"] == "25/1"
    decoded = frames(shoal.folder / name, 96, 64)
    assert np.abs(decoded[..., :2] - gradient(96, 64)[..., :2]).mean() < 0.02
    np.testing.assert_allclose(decoded[..., 2].mean(axis=(1, 2)), np.arange(2, 10) / 10, atol=0.02)

    shoal("render", "a.glsl", "-o", f"again-{name}", *options, "--threads", 1)
    assert (shoal.folder / name).read_bytes() == (shoal.folder / f"again-{name}").read_bytes()


@pytest.mark.parametrize(("name", "width", "height"), [("a.mp4", 34, 22), ("a.webm", 33, 21)])
def test_odd_sizes(shoal, name, width, height):
    require_tool("ffmpeg")
    shoal.write("a.glsl", image("vec4(0.9, 0.5, 0.2, 1)"))
    result = shoal(
        "render", "a.glsl", "-o", name, "--size", "33x21", "--duration", 0.1, "--fps", "30000/1001"
    )
    assert ("34x22" in result.stderr) == (width == 34)
    assert streams(shoal.folder / name)[0]["r_frame_rate"] == "30000/1001"
    decoded = frames(shoal.folder / name, width, height)
    assert len(decoded) == 3
    assert np.abs(decoded - (0.9, 0.5, 0.2, 1)).max() < 0.02


def test_alpha_in_webm_and_gif(shoal):
    require_tool("ffmpeg")
    shoal.write("a.glsl", image("vec4(1, 0, 0, step(16.0, p.x))"))
    for name, decoder in (("a.webm", "libvpx-vp9"), ("a.gif", "gif")):
        shoal("render", "a.glsl", "-o", name, "--size", "32x16", "--frames", 2, "--fps", 10, "--alpha")
        alpha = frames(shoal.folder / name, 32, 16, "-c:v", decoder)[..., 3]
        assert np.abs(alpha - (np.arange(32) >= 16)).max() < 0.05


def test_a_gif_is_never_faster_than_browsers_play(shoal):
    require_tool("ffmpeg")
    shoal.write("a.glsl", COUNTER)
    assert "--fps 50" in shoal("render", "a.glsl", "-o", "a.gif", "--size", "8x8", "--frames", 6).stderr
    with Image.open(shoal.folder / "a.gif") as picture:
        assert (getattr(picture, "n_frames", 1), picture.info["duration"]) == (6, 20)


def test_wav_follows_the_clock(shoal):
    shoal("render", project(shoal), "-o", "a.wav", "--time", -0.01, "--duration", 0.1, "--math", "precise")
    with wave.open(str(shoal.folder / "a.wav")) as sound:
        assert sound.getparams()[:4] == (2, 2, RATE, 4410)
        samples = np.frombuffer(sound.readframes(4410), "<i2").reshape(-1, 2) / 32767
    time = np.maximum(np.arange(-441, 4410 - 441), 0)[:, None] / RATE
    np.testing.assert_allclose(
        samples, np.clip(np.sin(2 * np.pi * time * (440, 660)) * (0.5, 2), -1, 1), atol=2e-4
    )


@pytest.mark.unsanitized
def test_a_whole_piece_lasts_three_minutes(shoal):
    shoal("render", project(shoal), "-o", "a.wav")
    with wave.open(str(shoal.folder / "a.wav")) as sound:
        assert sound.getnframes() == 180 * RATE


def test_wav_needs_a_sound_pass(shoal):
    shoal.write("a.glsl", GRADIENT)
    assert "no Sound pass" in shoal("render", "a.glsl", "-o", "a.wav", status=1).stderr


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_the_sound_pass_is_the_sound_track(shoal, name):
    require_tool("ffmpeg")
    shoal("render", project(shoal), "-o", name, "--size", "16x16", "--frames", 10, "--fps", 10)
    raw = ffmpeg("-i", shoal.folder / name, "-ar", RATE, "-f", "f32le", "-")
    samples = np.frombuffer(raw, np.float32).reshape(-1, 2)
    assert abs(len(samples) / RATE - 1) < 0.05
    assert np.abs(np.fft.rfft(samples, RATE, axis=0)).argmax(axis=0).tolist() == [440, 660]


@pytest.mark.slow
@pytest.mark.unsanitized
def test_a_long_video_takes_no_more_memory(shoal):
    require_tool("ffmpeg")
    shoal.write("a.glsl", COUNTER)
    line = ["render", "a.glsl", "-o", "a.mp4", "--size", "160x90", "--frames"]
    assert peak_megabytes(shoal, *line, 100) + 16 > peak_megabytes(shoal, *line, 3000)
    assert streams(shoal.folder / "a.mp4")[0]["nb_read_frames"] == "3000"


def test_no_name_is_an_option_a_url_or_a_pattern(shoal):
    require_tool("ffmpeg")
    name = "-i pipe:0 %03d " + " ".join(AWKWARD_NAMES)
    (shoal.folder / name).mkdir()
    shoal.write("a.glsl", image("vec4(0, 1, 0, 1)"))
    shoal("render", "a.glsl", "-o", f"{name}/{name}.mp4", "--size", "16x16", "--frames", 2)
    assert names_in(shoal.folder / name) == {f"{name}.mp4"}
    shoal.write("b.glsl", image("texture(iChannel0, vec2(0.5))"))
    shoal("render", "b.glsl", "-o", "b.npy", "--size", "1x1", "--channel", f"0={name}/{name}.mp4")
    np.testing.assert_allclose(np.load(shoal.folder / "b.npy")[0, 0], [0, 1, 0, 1], atol=0.02)


# Reading


def numbered_video(path, count, *options):
    """Ten frames a second. Frame n shows n's bits as eight stripes in its top half."""
    bits = (np.arange(count)[:, None] >> np.arange(8)) & 1
    pictures = np.zeros((count, 16, 64), np.uint8)
    pictures[:, :8] = 255 * bits.repeat(8, axis=1)[:, None]
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "64x16", "-r", "10", "-i", "-"]
    ffmpeg(
        *source,
        *options,
        path,
        data=pictures.tobytes(),
    )
    return path


def frames_seen(shoal, video, start, fps, count):
    """The frame numbers that a shader reads, and its iChannelTime."""
    shoal.write("a.glsl", image("vec4(texture(iChannel0, vec2(p.x / 8.0, 0.75)).g, iChannelTime[0], 0, 1)"))
    options = ["--size", "8x1", "--channel", f"0={video},filter=nearest", "--time", start, "--fps", fps]
    shoal("render", "a.glsl", "-o", "f%d.npy", "--frames", count, *options)
    rows = np.array([np.load(shoal.folder / f"f{frame}.npy")[0] for frame in range(count)])
    return ((rows[..., 0] > 0.5) @ (1 << np.arange(8))).tolist(), rows[:, 0, 1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-pix_fmt yuv420p -g 25"),
        pytest.param(
            "a.webm", "-f lavfi -i sine=d=21 -c:v libvpx -pix_fmt yuv420p", marks=pytest.mark.unsanitized
        ),
        pytest.param("a.gif", "", marks=pytest.mark.unsanitized),
        ("a.ts", "-c:v libx264 -pix_fmt yuv420p -g 70"),
    ],
)
def test_video_follows_the_clock_through_seeks_and_loops(shoal, name, options):
    video = numbered_video(shoal.folder / name, 200, *options.split())
    numbers, positions = frames_seen(shoal, video, 19.7, 20, 10)
    assert numbers == [197, 197, 198, 198, 199, 199, 0, 0, 1, 1]
    np.testing.assert_allclose(positions, (197 + np.arange(10) / 2) % 200 / 10, atol=1e-4)
    assert frames_seen(shoal, video, -0.1, "1/6.3", 3)[0] == [199, 62, 125]


def test_video_is_turned_upright(shoal):
    plain, turned = numbered_video(shoal.folder / "a.mp4", 2), shoal.folder / "b.mp4"
    # The track header's matrix, as a phone held upright writes it.
    content = bytearray(plain.read_bytes())
    at = content.index(b"tkhd") + 44
    content[at : at + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()
    turned.write_bytes(content)
    size = shoal.render(image("iChannelResolution[0].xyzz"), "--channel", f"0={turned}")
    assert size[0, 0, :2].tolist() == [16, 64]


def test_a_truncated_video_is_an_error_where_it_runs_out(shoal):
    video = numbered_video(shoal.folder / "a.mp4", 200, "-movflags", "+faststart", "-g", 1)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    shoal.write("a.glsl", image("texture(iChannel0, p)"))
    line = ["render", "a.glsl", "-o", "a.png", "--size", "8x8", "--channel", "0=a.mp4"]
    assert shoal(*line, "--time", 15, status=1).stderr.startswith("a.mp4: ")


def test_a_playlist_is_not_followed(shoal):
    numbered_video(shoal.folder / "a.mp4", 2)
    shoal.write("list.mp4", "ffconcat version 1.0\nfile a.mp4\n")
    shoal.write("a.glsl", image("texture(iChannel0, p)"))
    assert shoal("check", "a.glsl", "--channel", "0=list.mp4", status=1).stderr.startswith("list.mp4: ")


def analyser(mono, fps, frame):
    """Web Audio's analyser, updated on every frame, as the two rows of the audio texture."""
    looped = np.concatenate([np.zeros(2048), np.resize(mono, (frame + 1) * RATE // fps)])
    smoothed = np.zeros(512)
    for step in range(frame + 1):
        window = looped[step * RATE // fps :][:2048]
        smoothed = 0.8 * smoothed + 0.2 * np.abs(np.fft.rfft(window * np.blackman(2049)[:-1]))[:512] / 2048
    spectrum = (20 * np.log10(smoothed + 1e-30) + 100) / 70 * 255
    return np.floor(np.clip([spectrum, 128 * (1 + window[-512:])], 0, 255))


@pytest.mark.parametrize("frame", [1, 100])
def test_audio_texture(shoal, frame):
    require_tool("ffmpeg")
    time = np.arange(RATE * 3 // 4) / RATE
    left = 0.6 * np.sin(2 * np.pi * 3000 * time**2)
    stereo = np.rint(32767 * np.column_stack([left, np.random.default_rng(1).normal(0, 0.05, len(time))]))
    with wave.open(str(shoal.folder / "a.wav"), "wb") as sound:
        sound.setparams((2, 2, RATE, 0, "NONE", ""))
        sound.writeframes(stereo.astype("<i2").tobytes())
    source = image("vec4(texelFetch(iChannel0, ivec2(p), 0).r, iChannelTime[0], 0, 1)")
    seen = shoal.render(source, "--channel", f"0={shoal.folder / 'a.wav'}", "--frame", frame, size="512x2")
    assert (
        np.abs(np.rint(255 * seen[::-1, :, 0]) - analyser(stereo.mean(axis=1) / 32768, 60, frame)).max() <= 1
    )
    assert seen[0, 0, 1] == pytest.approx(frame / 60 % 0.75, abs=1e-4)
