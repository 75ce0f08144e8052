"""However a render fails, there is a message, the status is 1, and the folder is as it was."""

import os
import signal
import subprocess
import time

import pytest

from tests.helpers import SHOAL, require_tool
from tests.video.media import ENDLESS, GRADIENT, image, names_in, running, wait_for

EARLIER = b"an earlier file"
NOISY = image("fract(sin(dot(p, vec2(12.9, 78.2)) + iTime) * vec4(43758, 2654, 917, 1))")
NOISY_SOUND = "vec2 mainSound(int index, float t) { return vec2(sin(t * 3000.0)); }\n"
# Draws its top bands, which reach the file, and never finishes a lower one.
STALLS_HALFWAY = ENDLESS.replace("c.x > -1.0", "c.x > -1.0 && p.y < 100.0")


@pytest.fixture
def untouched(shoal):
    """Makes a shader and an earlier output file, and checks afterwards that nothing else has changed."""
    made = []

    def prepare(source, name):
        made.extend([shoal.write("a.glsl", source), shoal.write(f"out/{name}", EARLIER)])
        return ["render", "a.glsl", "-o", f"out/{name}"]

    yield prepare
    assert names_in(shoal.folder / "out") == {made[1].name}
    assert made[1].read_bytes() == EARLIER


def fake_ffmpeg(shoal, script):
    shoal.write("bin/ffmpeg", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": f"{shoal.folder / 'bin'}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("absent/a.png", "absent/ does not exist"),
        ("absent/f%d.png", "does not exist"),
        ("folder.png", "Is a directory"),
        ("a.glsl/a.png", "Not a directory"),
        ("x" * 300 + ".png", "too long"),
    ],
)
def test_a_bad_path_is_reported_before_rendering(shoal, output, cause):
    shoal.write("a.glsl", ENDLESS)
    (shoal.folder / "folder.png").mkdir()
    assert cause in shoal("render", "a.glsl", "-o", output, status=1, timeout=20).stderr


def test_a_size_beyond_the_limit(shoal, untouched):
    assert "32768" in shoal(*untouched(GRADIENT, "a.png"), "--size", "100000x100000", status=1).stderr


def test_a_syntax_error(shoal, untouched):
    assert "a.glsl:1:" in shoal(*untouched("void main( {", "a.png"), status=1).stderr


@pytest.mark.parametrize("extension", ["png", "jpg", "ppm", "exr", "npy", "wav", "mp4", "webm", "gif"])
def test_running_out_of_room(shoal, untouched, extension):
    video = extension in {"mp4", "webm", "gif"}
    if video:
        require_tool("ffmpeg")
    line = untouched(NOISY_SOUND if extension == "wav" else NOISY, f"a.{extension}")
    result = subprocess.run(
        [
            "sh",
            "-c",
            'ulimit -f 4; exec "$@"',
            "sh",
            SHOAL,
            *line,
            "--size",
            "128x96",
            "--frames",
            "3" if video else "1",
        ],
        cwd=shoal.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "File too large" in result.stderr


@pytest.mark.unsanitized  # a sanitized build compiles in its own process
def test_a_compiler_that_runs_out_of_cpu_time_is_not_out_of_memory(shoal):
    work = "".join(f"x = sin(x + y[{i}]) / y[int(x) & 7];" for i in range(2000))
    shoal.write(
        "a.comp",
        "#version 450\nbuffer Y { float y[]; };\nvoid main() { float x = y[0];" + work + "y[0] = x; }",
    )
    line = ["sh", "-c", 'ulimit -t 1; exec "$@"', "sh", str(SHOAL), "check", "a.comp"]
    result = subprocess.run(line, cwd=shoal.folder, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "limit on CPU time" in result.stderr


def test_a_full_device(shoal):
    shoal.write("a.glsl", GRADIENT)
    result = shoal("render", "a.glsl", "-o", "/dev/full", "--format", "png", "--size", "8x8", status=1)
    assert "No space left" in result.stderr


def test_a_missing_ffmpeg(shoal, untouched):
    result = shoal(*untouched(ENDLESS, "a.mp4"), "--frames", 2, env={"PATH": str(shoal.folder)}, status=1)
    assert "install ffmpeg" in result.stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'Unknown encoder' >&2; exit 1", "ffmpeg failed: Unknown encoder"),
        ("head -c 100000 >/dev/null; kill -KILL $$", "ffmpeg died (Killed)"),
        ("cat >/dev/null; exit 3", "ffmpeg failed"),
        ("exit 0", "ffmpeg stopped before the last frame"),
        ("cat >/dev/null", "ffmpeg wrote nothing"),
        ("sleep 100", "timed out"),
    ],
)
def test_a_failing_ffmpeg(shoal, untouched, script, message):
    line = [*untouched(GRADIENT, "a.mp4"), "--frames", 30, "--size", "256x256"]
    line += ["--timeout", 1 if message == "timed out" else 60]
    assert message in shoal(*line, env=fake_ffmpeg(shoal, script), status=1, timeout=30).stderr


@pytest.mark.parametrize(
    ("name", "number"), [("a.png", signal.SIGINT), ("a.exr", signal.SIGHUP), ("a.mp4", signal.SIGTERM)]
)
def test_a_signal_during_an_endless_loop(shoal, untouched, name, number):
    if name == "a.mp4":
        require_tool("ffmpeg")
    with running(shoal, *untouched(STALLS_HALFWAY, name), "--frames", 1) as process:
        wait_for(lambda: len(names_in(shoal.folder / "out")) == 2, "the temporary file")
        process.send_signal(number)
        assert process.communicate(timeout=10)[1] == "shoal: interrupted\n"
        assert process.returncode == 1


def test_under_nohup_a_hangup_is_ignored(shoal):
    shoal.write("a.glsl", GRADIENT)
    line = ["render", "a.glsl", "-o", "%d.ppm", "--size", "1x1", "--frames", 10**9]
    with running(shoal, *line, nohup=True) as process:
        wait_for((shoal.folder / "0.ppm").exists, "a frame")
        process.send_signal(signal.SIGHUP)
        later = shoal.folder / f"{len(names_in(shoal.folder)) + 200}.ppm"
        wait_for(lambda: later.exists() or process.poll() is not None, "more frames")
        assert process.poll() is None


def test_an_interrupted_sequence_leaves_only_whole_frames(shoal):
    shoal.write("a.glsl", GRADIENT)
    for attempt in range(5):
        folder = shoal.folder / str(attempt)
        folder.mkdir()
        with running(
            shoal, "render", "a.glsl", "-o", folder / "%d.ppm", "--size", "1x1", "--frames", 10**9
        ) as process:
            wait_for((folder / "3.ppm").exists, "a few frames")
            process.terminate()
            assert process.wait(timeout=10) == 1
        assert {(path.suffix, path.stat().st_size) for path in folder.iterdir()} == {(".ppm", 14)}


def test_timeout_during_an_endless_loop(shoal, untouched, device):
    line = untouched(STALLS_HALFWAY, "a.png")
    assert "timed out" in shoal(*line, "--device", device, "--timeout", 0.5, status=1, timeout=10).stderr


def test_timeout_during_a_long_compile(shoal, untouched):
    steps = "".join(f"c = sin(c.yzwx * {step}.5 + tan(c));\n" for step in range(3000))
    line = untouched(f"void mainImage(out vec4 c, vec2 p) {{ c = p.xyxy;\n{steps} }}\n", "a.png")
    started = time.monotonic()
    assert "timed out" in shoal(*line, "--timeout", 0.3, status=1).stderr
    assert time.monotonic() - started < 5


def test_timeout_while_waiting_on_a_pipe(shoal):
    shoal.write("a.glsl", GRADIENT)
    os.mkfifo(shoal.folder / "unread.png")
    assert (
        "timed out"
        in shoal("render", "a.glsl", "-o", "unread.png", "--timeout", 0.3, status=1, timeout=10).stderr
    )
