"""--set NAME=A..B and --script."""

from typing import Any

import numpy as np
import pytest
from PIL import Image

import shoal as package
from shoal import cluster
from shoal._output import Format
from shoal.cluster._bundle import Bundle
from tests.dialects.projects import image, medium, project, reads, tab
from tests.helpers import Shoal

SHOW = "uniform float gain = 7.; uniform vec2 at; uniform int steps;\n" + image("c = vec4(gain, at, steps);")
SUM = project(
    tab("A", "uniform float gain;\n" + image("c = texture(iChannel0, p) + gain;"), reads(0, "A")),
    tab("image", image("c = texture(iChannel0, p);"), reads(0, "A")),
)
HEADER = "shoal-script 1\n"


def frames(shoal: Shoal, source: str, span: range, *options: object, script: str | bytes = "") -> list[Any]:
    """The first pixel of each frame."""
    options += ("--script", shoal.write("cues.txt", script)) if script else ()
    size = ["--size", "1x1", "--alpha", "--frames", f"{span.start}:{span.stop}"]
    shoal("render", shoal.write("shader", source), "-o", "f%d.npy", *size, *options)
    return [np.load(shoal.folder / f"f{frame}.npy")[0, 0].tolist() for frame in span]


def test_a_ramp_spans_the_frames_written(shoal):
    ramps = ["--set", "gain=-1..1", "--set", "at=0,8..4,0.0", "--set", "steps=0..3"]
    assert frames(shoal, SHOW, range(10, 15), *ramps) == [
        [-1, 0, 8, 0],
        [-0.5, 1, 6, 1],
        [0, 2, 4, 2],
        [0.5, 3, 2, 2],
        [1, 4, 0, 3],
    ]
    assert frames(shoal, SHOW, range(3, 4), *ramps, "--set", "steps=9") == [[-1, 0, 8, 9]]


def test_feedback_sees_the_earlier_frames(shoal):
    assert frames(shoal, SUM, range(4, 6), "--set", "gain=1..3") == [[5] * 4, [8] * 4]
    script = HEADER + "1..3 set gain=1..3\n5 set gain=100"
    assert frames(shoal, SUM, range(5, 6), script=script) == [[1 + 2 + 3 + 3 + 100] * 4]


def test_a_script_as_people_save_it(shoal):
    lines = [
        "# a comment",
        "shoal-script 1",
        "",
        "3\tset gain = 0 # in any order",
        "1..5 set gain=1..5 at=1, 2..5, 2",
    ]
    found = frames(shoal, SHOW, range(5), "--set", "at=9,9", script="\r\n".join(lines).encode("utf-8-sig"))
    assert [pixel[:3] for pixel in found] == [[7, 9, 9], [1, 1, 2], [2, 2, 2], [0, 3, 2], [0, 4, 2]]


def test_the_mouse_is_the_same_wherever_a_render_starts(shoal):
    source, script = image("c = iMouse;"), HEADER + "1..3 mouse 10,20..30,40 press\n5 mouse 7,8\n6 mouse down"
    expected = [
        [0] * 4,
        [10, 20, 10, 20],
        [20, 30, 10, -20],
        [30, 40, 10, -20],
        *[[30, 40, -10, -20]] * 2,
        [7, 8, 7, 8],
    ]
    assert frames(shoal, source, range(7), script=script) == expected
    assert frames(shoal, source, range(5, 7), script=script) == expected[5:]


def test_keys(shoal):
    rows = ", ".join(
        f"texelFetch(iChannel0, ivec2({at}), 0).x" for at in ("65, 0", "65, 1", "65, 2", "37, 0")
    )
    source = project(tab("image", image(f"c = vec4({rows});"), medium(0, "keyboard")))
    script = HEADER + "1..2 key a press\n2 key left down\n4 key 37 up\n4 key A down"
    expected = [[0, 0, 0, 0], [1, 1, 1, 0], [1, 0, 1, 1], [0, 0, 1, 1], [1, 1, 0, 0]]
    assert frames(shoal, source, range(5), script=script) == expected
    assert frames(shoal, source, range(3, 5), script=script) == expected[3:]


def test_a_filter_is_animated(shoal):
    for frame in range(3):
        Image.new("RGB", (2, 2), "white").save(shoal.folder / f"in{frame}.png")
    shoal.write("s.glsl", "uniform float gain;\n" + image("c = gain * texture(iChannel0, p);"))
    shoal("filter", "s.glsl", "in%d.png", "-o", "f%d.npy", "--set", "gain=0..1")
    assert [np.load(shoal.folder / f"f{frame}.npy")[0, 0, 0] for frame in range(3)] == [0, 0.5, 1]


def test_a_ramp_takes_charge_of_a_transition(shoal):
    for color in ("black", "white"):
        Image.new("RGB", (2, 2), color).save(shoal.folder / f"{color}.png")
    shoal.write("s.glsl", "vec4 transition(vec2 p) { return mix(getFromColor(p), getToColor(p), progress); }")
    shoal(
        "filter",
        "s.glsl",
        "black.png",
        "white.png",
        "-o",
        "f%d.npy",
        "--frames",
        3,
        "--set",
        "progress=1..0.5",
    )
    assert [np.load(shoal.folder / f"f{frame}.npy")[0, 0, 0] for frame in range(3)] == [1, 0.75, 0.5]


def test_a_uniform_that_a_script_sets_later_is_not_called_unset(shoal):
    shoal.write("cues.txt", HEADER + "9 set at=1,2 steps=3")
    assert not shoal(
        "render", shoal.write("s.glsl", SHOW), "-o", "o.png", "--size", "1x1", "--script", "cues.txt"
    ).stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("0 set gain=1", "cues.txt:1:1: expected the line 'shoal-script 1'"),
        ("shoal-script 2", "cues.txt:1: this script has version 2"),
        (HEADER + "0.5 set gain=1", "cues.txt:2:1: expected a frame's number"),
        (HEADER + "5..2 set gain=1", "frame 2 comes before frame 5"),
        (HEADER + "0 sett gain=1", "cues.txt:2:3: expected set, mouse or key, not 'sett'"),
        (HEADER + "\n900 set gian=1", "cues.txt:3:9: the shader has no uniform 'gian'"),
        (HEADER + "0 set at=1", "cues.txt:2:7: uniform 'at' takes 2 values, not 1"),
        (HEADER + "0 set steps=1.5", "takes whole numbers"),
        (HEADER + "0 set gain=\n1 set gain=2", "cues.txt:2:12: expected a number"),
        (HEADER + "0 set gain=0..1", "needs a range of frames"),
        (HEADER + "0..9 set at=0..1,1", "1 numbers before '..' and 2 after"),
        (HEADER + "0 mouse 1", "two numbers"),
        (HEADER + "0 key spacebar down", "expected a key"),
        (HEADER + "0 key A", "expected down, up or press"),
        (HEADER + "0 key A up now", "expected the end of the line, not 'now'"),
    ],
)
def test_a_bad_script_is_refused(shoal, script, message):
    shoal.write("cues.txt", script)
    command = ["render", shoal.write("s.glsl", SHOW), "-o", "o.png", "--script", "cues.txt"]
    assert message in shoal(*command, status=1).stderr


def test_the_script_is_not_replaced_by_the_output(shoal):
    shoal.write("cues.txt", HEADER)
    shoal(
        "render",
        shoal.write("s.glsl", SHOW),
        "--script",
        "cues.txt",
        "-o",
        "cues.txt",
        "--format",
        "png",
        status=2,
    )
    assert (shoal.folder / "cues.txt").read_text() == HEADER


@pytest.mark.parametrize("setting", ["at=0..1,1", "gain=0...1", "gain=..1", "gain=0..1..2"])
def test_a_bad_ramp_is_refused(shoal, setting):
    assert setting in shoal("render", "s.glsl", "-o", "o.png", "--set", setting, status=2).stderr


def test_a_clusters_worker_gets_the_script_and_the_whole_span(cli):
    cli.write("cues.txt", HEADER + "0 set gain=5 steps=1")
    given: Any = {"size": (1, 1), "script": "cues.txt", "ramps": {"at": (np.zeros(2), [4, 8])}}
    bundle = Bundle.pack(SHOW, cluster._checked(given, Format.of("f%d.npy"), range(5), None, timeout=60))
    (cli.folder / "cues.txt").unlink()
    with bundle.open(cli.folder / "worker", 1) as shader:
        assert shader.render(3)[0, 0, :3].tolist() == [5, 3, 6]


def test_python_can_go_back(cli):
    options: Any = {"size": (1, 1), "alpha": True, "uniforms": {"gain": 3, "steps": 0}}
    options["ramps"] = {"at": ([0, 0], [4, 8])}
    with package.Shader(SHOW, script=HEADER + "2 set gain=5", ramp_frames=5, **options) as shader:
        assert [shader.render(frame)[0, 0, :3].tolist() for frame in (4, 1)] == [[5, 4, 8], [3, 1, 2]]
    with package.Shader(SHOW, **options) as shader:
        with pytest.raises(package.ShoalError, match="ramp_frames="):
            shader.render(1)
        shader.save("f%d.npy", frames=3)
        assert np.load("f1.npy")[0, 0, :3].tolist() == [3, 2, 4]


@pytest.mark.unsanitized
def test_a_null_character_does_not_cut_a_script_short():
    with pytest.raises(ValueError, match="null character"):
        package.render("void main() {}", script="shoal-script 1\n\0\n1 key a down\n")
