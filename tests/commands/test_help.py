"""A command's help lists the options that do something there, and the man page and completion agree."""

import re

import pytest

from tests import harness
from tests.helpers import ROOT, Shoal

pytestmark = pytest.mark.unsanitized

# Each input decides how long a loop runs, so that it changes the cost as well as the colour.
SHADER = """uniform float gain;
#ifndef MORE
#define MORE 0.
#endif
void mainImage(out vec4 color, vec2 p) {
    float turns = iTime + iTimeDelta * 8. + iMouse.x + iDate.z + gain + MORE, sum = 0.;
    for (float i = 0.; i < 40.; i++) if (i < turns) sum += sqrt(i + p.x); else break;
    color = vec4(sum / 64., sin(p.x * 1e3), p.y * p.y / iResolution.y, fract(sum));
}
"""
KERNEL = """#version 450
#ifndef MORE
#define MORE 0.
#endif
layout(local_size_x = 8) in;
layout(push_constant) uniform Constants { float gain; };
layout(binding = 0) buffer Data { float x[]; };
void main() { x[gl_LocalInvocationIndex] = sin(1e3 * float(gl_LocalInvocationIndex)) + gain + MORE; }
"""

# A small job for each command that prints its result, or writes it to out.*.
JOBS = {
    "render": "a.glsl --size 4x4 -o out.npy",
    "filter": "filter.glsl in.png -o out.npy",
    "bench": "a.glsl --size 4x4 --frames 2",
    "check": "a.glsl",
    "probe": "a.glsl --size 4x4 --pixel 1,1 --json",
    "fit": "a.glsl --target in.png --free gain --draws 8 --picture out.npy",
    "export": "a.glsl --size 4x4 --to torch",
    "analyze": "a.glsl --size 4x4 --machine iris --json",
    "dispatch": "a.comp --groups 1 --zeros 0=8 --save 0=out.npy",
    "infer": "baked --input in.png -o out.ppm",
}
# Options that change a result wherever they apply, and so must be listed just where they do.
CHANGES = [
    "--size 16x8", "--samples 4", "--alpha", "--time 9", "--fps 1", "--frame 300", "--date 2024-02-20",
    "--mouse 3,3",
]  # fmt: skip
# What a release took but no longer lists, each with a value.
UNLISTED = {
    "filter": "--max-iterations=2",
    "check": "--size=8x8 --mouse=1,1 --alpha --time=1 --fps=2 --frame=1 --frames=2 --date=2024-02-20",
    "probe": "--alpha --max-iterations=2 --lanes=4 --tier=2 --no-optimize",
    "analyze": "--samples=2 --alpha --max-iterations=2 --lanes=4 --tier=2 --no-optimize",
    "dispatch": "--max-iterations=2 --tier=2",
    "infer": "--max-iterations=2",
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("jobs"))
    shoal.write("a.glsl", SHADER)
    shoal.write("filter.glsl", SHADER.replace("color = ", "color = texture(iChannel0, p) / 4. + "))
    shoal.write("a.comp", KERNEL)
    shoal("render", "a.glsl", "--size", "8x8", "--set", "gain=3", "-o", "in.png")
    shoal("bake", ROOT / "examples/upscaler/upscaler.onnx", "--shape", "8x8", "-o", "baked")
    return shoal


def result_of(shoal, command, options=""):
    printed = shoal(command, *JOBS[command].split(), *options.split()).stdout
    return printed, [(shoal.folder / name).read_bytes() for name in re.findall(r"out\.\w+", JOBS[command])]


def listed(shoal, command):
    """Each flag's text."""
    text = re.sub(r"\n {8,}", "  ", shoal(command, "--help").stdout)
    rows = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*) \S* +(.*)", text, re.MULTILINE)
    return {flag: " ".join(meaning.split()) for flags, meaning in rows for flag in flags.split(", ")}


def completions(shoal, *words):
    return [line.split("\t") for line in shoal("--complete", *words).stdout.splitlines()]


def test_the_man_page_and_completion_say_what_the_help_does(shoal):
    page = re.sub(r"\\f[BIR]|\\&", "", shoal("--generate", "man").stdout)
    sections = (
        page.replace("\\-", "-").replace("\\(aq", "'").split("\n.SH ENVIRONMENT")[0].split(".SS shoal ")
    )
    assert len(sections) > len(JOBS)
    for section in sections[1:]:
        command = section.split()[0]
        rows = re.findall(r"^\.TP\n(-[\w-]+(?:, -[\w-]+)*).*\n(.*)", section, re.MULTILINE)
        options = listed(shoal, command)
        assert {flag: meaning for flags, meaning in rows for flag in flags.split(", ")} == options
        assert dict(completions(shoal, command, "-")) == {"--help": "describe the command", **options}


@pytest.mark.parametrize("command", [command for command in JOBS if command != "bench"])
def test_an_option_is_listed_just_where_it_changes_the_result(jobs, command):
    options, plain = listed(jobs, command), result_of(jobs, command)
    for change in CHANGES:
        meaning = options.get(change.split()[0])
        if meaning is None:
            line = [command, *JOBS[command].split(), *change.split()]
            is_refused = harness.run(*line, cwd=jobs.folder).returncode
            assert is_refused or result_of(jobs, command, change) == plain, change
        elif not meaning.startswith("ir:"):
            assert result_of(jobs, command, change) != plain, change
    for flag in UNLISTED.get(command, "").split():
        assert flag.split("=")[0] not in options
    assert result_of(jobs, command, UNLISTED.get(command, "")) == plain


@pytest.mark.parametrize("command", JOBS)
def test_a_device_is_offered_if_the_command_runs_on_it(jobs, command):
    offered = [words[0] for words in completions(jobs, command, "--device", "")]
    assert offered[:2] == ["cpu", "interp"]
    meaning = listed(jobs, command)["--device"]
    complaint = jobs(command, "--device", "gpu", status=2).stderr
    for device in ("cpu", "interp", "gl", "mncore2"):
        for text in (meaning, complaint):
            assert bool(re.search(rf"\b{device}\b", text)) == (device in offered)
        # An export draws nothing, so there a device only has to have IR.
        job = JOBS[command].replace("--to torch", "--to ir").split()
        jobs(command, *job, "--device", device, status=0 if device in offered else 1)


@pytest.mark.parametrize("command", ["dispatch", "infer", "emulate", "matrix"])
def test_a_command_that_draws_no_picture_is_not_described_as_drawing(shoal, command):
    assert not [text for text in listed(shoal, command).values() if re.search(r"to draw|mncore2", text)]
