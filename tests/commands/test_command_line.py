"""Options, help, messages and exit statuses."""

import json
import os
import re
import shlex
import subprocess

import numpy as np
import pytest

from tests.helpers import ROOT, SHOAL
from tests.terminal import interrupt_at_progress
from tests.video.media import GRADIENT, image, names_in

BROKEN = "void mainImage(out vec4 color, vec2 p) {\n\tcolor = vec4(missing);\n}\n"


def test_help_covers_every_command_with_examples(shoal):
    overview = shoal("--help").stdout
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", overview, re.MULTILINE)
    assert {"render", "view", "check", "bench", "export"} <= set(commands)
    for command in commands:
        text = shoal(command, "--help").stdout
        assert text == shoal("help", command).stdout
        assert f"Examples:\n  shoal {command} " in text
        assert max(map(len, text.splitlines())) <= 80


def test_every_option_of_render_and_view_is_documented(shoal):
    manual = (ROOT / "docs/reference/render.md").read_text() + (ROOT / "docs/guides/view.md").read_text()
    for command in ("render", "view", "bench"):
        for option in re.findall(r"^  (-[-\w]+)", shoal(command, "--help").stdout, re.MULTILINE):
            assert f"`{option}" in manual


def test_version_and_no_arguments(shoal):
    assert re.fullmatch(r"shoal \d+\.\d+\.\d+\n", shoal("--version").stdout)
    result = shoal(status=2)
    assert "Usage" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("rendre a.glsl", "did you mean 'render'"),
        ("a.glsl", "shoal render a.glsl"),
        ("render -o a.png", "needs a shader"),
        ("render a.glsl", "-o out.png"),
        ("render a.glsl b.glsl -o a.png", "unexpected argument 'b.glsl'"),
        ("render a.glsl -o", "-o needs a value"),
        ("render a.glsl -o a.bmp", "cannot write .bmp"),
        ("render a.glsl -o a", "no extension"),
        ("render a.glsl -o -", "--format"),
        ("render a.glsl -o a.glsl --format png", "would replace the shader"),
        ("render a.glsl -o %d-%d.png", "more than one"),
        ("render a.glsl -o a.png --frames 3", "f%04d.png"),
        ("render a.glsl -o %s%n.png --frames 3", "f%04d.png"),
        ("render a.glsl -o a.mp4", "--frames"),
        ("render a.glsl -o %d.png --frame 1 --frames 2", "together"),
        ("render a.glsl -o %d.png --duration 1 --frames 2", "--duration"),
        ("check a.glsl --szie=8x8", "did you mean '--size'"),
        ("check a.glsl --precision", "unknown option '--precision'\n"),
        ("check -a.glsl", "./-a.glsl"),
        ("check a.glsl --alpha=no", "takes no value"),
        ("check a.glsl --size 0x8", "640x360"),
        ("check a.glsl --size 8x8x8", "640x360"),
        ("check a.glsl --size 99999999999x8", "640x360"),
        ("check a.glsl --time nan", "a number"),
        ("check a.glsl --fps 30/0", "above 0"),
        ("check a.glsl --frames 5:5", "A below B"),
        ("check a.glsl --frame -1", "from 0"),
        ("check a.glsl --date 2023-02-29", "a date"),
        ("check a.glsl --date 01/02/2024", "a date"),
        ("check a.glsl --mouse 3", "two numbers"),
        ("check a.glsl --set a=1,", "numbers"),
        ("check a.glsl --channel a.png", "0=photo.jpg"),
        ("check a.glsl --channel 0=a.png,filter=cubic", "nearest, linear or mipmap"),
        ("check a.glsl --channel 0=a.png,warp=clamp", "filter, wrap or vflip"),
        ("check a.glsl --device gpu", "cpu, interp"),
        ("check a.glsl --threads 0", "from 1"),
        ("analyze a.glsl --json --html /dev/stdout", "cannot both go to standard output"),
        ("dispatch a.glsl --groups 1 --json -o /dev/stdout", "cannot share standard output"),
        ("export a.glsl", "--to"),
        ("export a.glsl --to doc", "one of: ir"),
    ],
)
def test_bad_usage(shoal, line, complaint):
    shoal.write("a.glsl", GRADIENT)
    result = shoal(*shlex.split(line), status=2)
    assert complaint in result.stderr
    assert "--help" in result.stderr
    assert not result.stdout
    assert names_in(shoal.folder) == {"a.glsl"}


def test_spellings_of_options_agree(shoal):
    shoal.write("-a.glsl", image("vec4(iTime, LEVEL, tint)", "uniform vec2 tint;"))
    common = ["--set", "tint=0.5,-2e0", "--alpha", "--size=2X1"]
    shoal("render", *common, "--time", "-3", "-D", "LEVEL=4", "-o", "-a.npy", "--", "-a.glsl")
    shoal("render", "./-a.glsl", *common, "--time=-3", "-DLEVEL=4", "--output=b.npy")
    for name in ("-a.npy", "b.npy"):
        assert np.load(shoal.folder / name).tolist() == [[[-3, 4, 0.5, -2]] * 2]


@pytest.mark.parametrize(
    ("color", "options", "expected"),
    [
        ("vec4(iTime, iTimeDelta, iFrame, 1)", "--time 2 --fps 8/2 --frame 3", [2.75, 0.25, 3, 1]),
        ("iDate", "", [2000, 0, 1, 0]),
        ("iDate", "--date 2024-02-29T01:02:03.5+09:00 --time 1", [2024, 1, 29, 3724.5]),
        ("vec4(iMouse.xy, abs(iMouse.zw))", "--mouse 3,4", [3, 4, 3, 4]),
    ],
)
def test_clock_date_and_mouse(shoal, color, options, expected):
    assert shoal.render(image(color), "--alpha", *options.split())[0, 0].tolist() == expected


def test_an_error_shows_its_line_with_a_caret(shoal):
    shoal.write("bad.glsl", BROKEN)
    first, line, caret = shoal("render", "bad.glsl", "-o", "a.png", status=1).stderr.splitlines()
    assert re.match(r"bad\.glsl:2:15: .*missing", first)
    assert line == "    \tcolor = vec4(missing);"
    assert caret == "    \t" + " " * len("color = vec4(") + "^"


def test_the_caret_allows_for_wide_characters(shoal):
    shoal.write("bad.glsl", BROKEN.replace("\t", "/* 海é */ "))
    caret = shoal("check", "bad.glsl", status=1).stderr.splitlines()[2]
    assert caret.index("^") == len("    /* ..e */ color = vec4(")


def test_check_reports_every_file(shoal):
    shoal.write("good.glsl", GRADIENT)
    shoal.write("bad.glsl", BROKEN)
    result = shoal("check", "bad.glsl", "absent.glsl", "good.glsl", status=1)
    assert result.stdout == "good.glsl: ok\n"
    for part in ("bad.glsl:2:", "absent.glsl: cannot open", "2 of 3"):
        assert part in result.stderr
    assert not shoal("check", "good.glsl", "good.glsl").stderr


def test_bench(shoal):
    shoal.write("a.glsl", GRADIENT)
    times = json.loads(shoal("bench", "a.glsl", "--frames", 5, "--json").stdout)
    assert set(times) == {"first_frame_ms", "frame_ms", "frame_ms_min"}
    assert 0 < times["frame_ms_min"] <= times["frame_ms"]
    assert times["frame_ms_min"] < times["first_frame_ms"]
    assert "8x8, 2 frames" in shoal("bench", "a.glsl", "--frames", 1, "--size", "8x8").stdout


def test_export_goes_to_a_file_or_to_standard_output(shoal):
    shoal.write("a.glsl", image("vec4(sqrt(p.x))"))
    text = shoal("export", "a.glsl", "--to", "ir").stdout
    assert "sqrt" in text
    shoal("export", "a.glsl", "--to", "ir", "-o", "a.ir")
    assert (shoal.folder / "a.ir").read_text() == text


def test_a_shader_from_standard_input_to_standard_output():
    command = [str(SHOAL), "render", "-", "-o", "-", "--format", "ppm", "--size", "1x1"]
    result = subprocess.run(
        command, input=image("vec4(1, 0, 1, 1)").encode(), capture_output=True, check=True
    )
    assert result.stdout == b"P6\n1 1\n255\n\xff\x00\xff"


@pytest.mark.parametrize("line", ["--help", "export a.glsl --to ir", "render a.glsl -o - --format png"])
def test_a_closed_pipe_is_a_message_not_a_signal(shoal, line):
    shoal.write("a.glsl", GRADIENT)
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [SHOAL, *line.split()], cwd=shoal.folder, stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert result.returncode == 1
    assert b"Broken pipe" in result.stderr


def test_progress_appears_only_on_a_terminal(shoal):
    shoal.write("a.glsl", image("vec4(p, iTime, 1)"))
    line = ["render", "a.glsl", "-o", "f%d.png", "--frames", "999999"]
    assert shoal(*line, "--timeout", 0.6, status=1).stderr == "shoal: timed out after 0.6 s (--timeout)\n"

    shown = interrupt_at_progress(shoal, *line)
    assert shown.endswith("\r\x1b[Kshoal: interrupted\r\n")
    assert re.match(r"\r +0% \[ +\] [\d:]+ left  frame \d+ of 999999", shown)
