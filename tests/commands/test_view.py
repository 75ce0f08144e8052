"""The window, under Xvfb: driven by xdotool and judged by screenshots."""

import io
import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from tests.display import virtual_display
from tests.helpers import require_tool
from tests.video.media import ENDLESS, GRADIENT, gradient, image, running, wait_for

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


class Window:
    def __init__(self, process, display):
        self.process = process
        self.environment = {**os.environ, "DISPLAY": display}
        self.id = wait_for(
            lambda: self.xdotool("search", "--onlyvisible", "--pid", process.pid), "the window"
        )
        self.xdotool("mousemove", "--window", self.id, 1, 1, "windowfocus", "--sync", self.id)

    def run(self, tool, *arguments):
        command = [require_tool(tool), *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, timeout=30, check=False
        ).stdout

    def xdotool(self, *arguments):
        return self.run("xdotool", *arguments).decode().strip()

    def screenshot(self):
        return np.asarray(
            Image.open(io.BytesIO(self.run("import", "-silent", "-window", self.id, "-depth", 8, "ppm:-")))
        )

    def wait_for_color(self, color):
        """Waits for the bottom right corner, which messages do not reach."""
        wait_for(lambda: tuple(self.screenshot()[-2, -2]) == color, f"the colour {color}")

    def wait_for_title(self, pattern):
        return wait_for(
            lambda: re.search(pattern, self.xdotool("getwindowname", self.id)), f"the title {pattern}"
        )

    def close(self, status=0):
        self.xdotool("key", "Escape")
        messages = self.process.communicate(timeout=10)[1]
        assert self.process.returncode == status, messages
        return messages


@pytest.fixture
def view(shoal, display):
    @contextmanager
    def start(path, *options):
        # Xlib and SDL keep memory until the process ends.
        env = {
            "DISPLAY": display,
            "SDL_VIDEODRIVER": "x11",
            "SDL_RENDER_DRIVER": "software",
            "SDL_FRAMEBUFFER_ACCELERATION": "0",
            "LSAN_OPTIONS": "detect_leaks=0",
        }
        with running(shoal, "view", path, "--size", "320x200", "--fps", 20, *options, env=env) as process:
            yield Window(process, display)

    return start


def test_the_picture_is_upright_and_follows_the_window_size(shoal, view):
    def shows_gradient(width, height):
        shot = window.screenshot()
        return (
            shot.shape[:2] == (height, width)
            and np.abs(shot - 255 * gradient(width, height)[..., :3]).max() < 0.51
        )

    with view(shoal.write("海 1.glsl", GRADIENT), "--scale", 1) as window:
        wait_for(lambda: shows_gradient(320, 200), "the picture")
        window.xdotool("windowsize", window.id, 401, 155)
        wait_for(lambda: shows_gradient(401, 155), "the resized picture")
        assert not window.close()


def test_reloading(shoal, view):
    def has_message():
        return np.all(window.screenshot()[:80] > 200, axis=-1).sum() > 100

    shoal.write("parts/color.glsl", "#define COLOR vec4(1, 0, 0, 1)\n")
    source = image("COLOR", '#include "parts/color.glsl"')
    with view(shoal.write("a.glsl", source).name) as window:
        window.wait_for_color(RED)
        shoal.write("parts/color.glsl", "#define COLOR vec4(0, 1, 0, 1)\n")
        window.wait_for_color(GREEN)

        shoal.write("a.glsl~", source.replace("COLOR;", "mistake;")).replace(shoal.folder / "a.glsl")
        wait_for(has_message, "the error in the window")
        assert tuple(window.screenshot()[-2, -2]) == GREEN

        (shoal.folder / "a.glsl").rename(shoal.folder / "a.glsl.bak")
        shoal.write("a.glsl", source.replace("COLOR;", "COLOR.rbga;"))
        window.wait_for_color(BLUE)
        assert not has_message()
        assert re.search(r"a\.glsl:2:\d+: .*mistake", window.close())


def test_starting_broken_and_creating_the_missing_include(shoal, view):
    with view(shoal.write("a.glsl", image("COLOR", '#include "later.glsl"'))) as window:
        window.wait_for_title("error")
        shoal.write("later.glsl", "#define COLOR vec4(0, 1, 0, 1)\n")
        window.wait_for_color(GREEN)
        assert "-I DIR adds a folder" in window.close()


def test_pause_step_and_rewind(shoal, view):
    with view(
        shoal.write("a.glsl", image("vec4(iFrame, 20.0 * iTime, 255, 1) / 255.0")), "--frame", 4, "--scale", 1
    ) as window:
        window.wait_for_color((4, 4, 255))
        window.xdotool("key", "Right", "period")
        window.wait_for_color((6, 6, 255))
        window.xdotool("key", "space")
        window.wait_for_title(r"frame \d\d+, .* fps")
        window.xdotool("key", "space")
        window.wait_for_title(r"frame \d\d+, .* paused")
        # A frame may still be on its way, so the picture that must hold still is the one after the rewind.
        window.xdotool("key", "Home")
        window.wait_for_color((4, 4, 255))
        paused = window.wait_for_title(r".*frame 4, .* paused.*")[0]
        time.sleep(0.3)
        assert window.xdotool("getwindowname", window.id) == paused
        window.close()


def test_feedback_starts_clean_after_the_trial_frames_and_after_a_rewind(shoal, view):
    shoal.write("count.glsl", image("texelFetch(iChannel0, ivec2(p), 0) + 1.0", '#iChannel0 "self"'))
    source = image("texelFetch(iChannel0, ivec2(p), 0) / 255.0", '#iChannel0 "count.glsl"')
    with view(shoal.write("a.glsl", source), "--frame", 9) as window:
        window.wait_for_color((10, 10, 10))
        window.xdotool("key", "Right")
        window.wait_for_color((11, 11, 11))
        window.xdotool("key", "Home")
        window.wait_for_color((10, 10, 10))
        window.close()


def test_input_during_a_paused_step_draws_no_further_frame(shoal, view):
    """The frame is slow, so that the key comes up while it is drawn."""
    slow = "float slow(float x) { for (int i = 0; i < 60; i++) x = sin(x); return x; }"
    count = image("texelFetch(iChannel0, ivec2(p), 0) + step(slow(p.x), 2.0)", f'#iChannel0 "self"\n{slow}')
    shoal.write("count.glsl", count)
    source = image("texelFetch(iChannel0, ivec2(p), 0) / 255.0", '#iChannel0 "count.glsl"')
    with view(shoal.write("a.glsl", source), "--paused", "--scale", 1, "--device", "interp") as window:
        window.wait_for_color((1, 1, 1))
        started = time.monotonic()
        window.xdotool("keydown", "Right", "sleep", 0.05, "keyup", "Right", "mousemove_relative", 5, 5)
        window.wait_for_color((2, 2, 2))
        time.sleep(2 * (time.monotonic() - started))
        assert tuple(window.screenshot()[-2, -2]) == (2, 2, 2)
        window.close()


def test_mouse(shoal, view):
    source = image("vec4(iMouse.xy, iMouse.z > 0.0 ? 255.0 : -iMouse.z + 1.0, 1) / 255.0")
    with view(shoal.write("a.glsl", source), "--scale", 1) as window:
        window.wait_for_color((0, 0, 1))
        window.xdotool(
            "mousemove", "--window", window.id, 30, 50, "mousedown", 1, "mousemove_relative", 10, 20
        )
        window.wait_for_color((40, 129, 255))
        window.xdotool("mouseup", 1, "mousemove_relative", 10, 20)
        window.wait_for_color((40, 129, 31))
        window.close()


def test_a_shader_that_reads_the_keyboard_gets_the_keys(shoal, view):
    code = image(
        "vec4(key(37, 0), key(32, 2), 1.0 - key(81, 2), 1)",
        "#define key(x, y) texelFetch(iChannel0, ivec2(x, y), 0).r",
    )
    keyboard = {"id": 33, "ctype": "keyboard", "channel": 0, "src": "/presets/tex00.jpg", "sampler": {}}
    listed = [{"type": "image", "name": "Image", "code": code, "inputs": [keyboard], "outputs": []}]
    with view(shoal.write("a.json", json.dumps({"Shader": {"renderpass": listed}}))) as window:
        window.wait_for_color(BLUE)
        window.xdotool("key", "space", "q")
        window.wait_for_color(GREEN)
        window.xdotool("keydown", "Left")
        window.wait_for_color((255, 255, 0))
        window.xdotool("keyup", "Left", "key", "ctrl+p")
        window.wait_for_title("paused")
        window.close()


def test_a_slow_shader_is_drawn_smaller_until_paused(shoal, view):
    source = (
        "void mainImage(out vec4 c, vec2 p) { for (int i = 0; i < 2000; i++) c.x = sin(c.x + p.x + p.y); }\n"
    )
    with view(shoal.write("a.glsl", source), "--threads", 1, "--lanes", 4) as window:
        assert int(window.wait_for_title(r"(\d+)x\d+, \d+ fps")[1]) < 320
        window.xdotool("key", "p")
        window.wait_for_title("320x200, paused")
        window.close()


def test_an_endless_loop_can_be_mended_or_closed(shoal, view):
    def enter_loop():
        shoal.write("a.glsl", ENDLESS)
        assert "reloaded" in window.process.stderr.readline()

    with view(shoal.write("a.glsl", image("vec4(1, 0, 0, 1)"))) as window:
        window.wait_for_color(RED)
        enter_loop()
        shoal.write("a.glsl", image("vec4(0, 1, 0, 1)"))
        assert "reloaded" in window.process.stderr.readline()
        window.wait_for_color(GREEN)
        enter_loop()
        window.close()


def test_ending_by_frame_count_or_by_signal(shoal, view, display):
    path = shoal.write("a.glsl", GRADIENT)
    shoal(
        "view",
        path,
        "--size",
        "64x64",
        "--frames",
        3,
        env={"DISPLAY": display, "LSAN_OPTIONS": "detect_leaks=0"},
    )
    with view(shoal.write("a.glsl", ENDLESS)) as window:
        window.process.send_signal(signal.SIGINT)
        assert window.process.wait(timeout=10) == 1


def test_without_a_display_or_a_file(shoal, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert "absent.glsl: cannot open" in shoal("view", "absent.glsl", status=1).stderr
    result = shoal(
        "view", shoal.write("a.glsl", GRADIENT), env={"LSAN_OPTIONS": "detect_leaks=0"}, status=1, timeout=20
    )
    assert "cannot open a window" in result.stderr
