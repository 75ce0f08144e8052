"""The runners in bench/ count what they say they count, failures included."""

import json
import re
import subprocess
import sys
from argparse import Namespace

import numpy as np
import pytest

from bench.cpu.limit import COUNTING
from bench.cpu.scaling import enlarged
from bench.shaders.agreement import Verdict, judge
from tests import harness
from tests.helpers import ROOT, missing
from tests.tensor.runtimes import OLDEST_FOLDER

pytestmark = pytest.mark.unsanitized

RAMP = "void mainImage(out vec4 color, vec2 pixel) { color = vec4(pixel / iResolution.xy, 0, 1); }"
SHADER_TEST = """\
[require]
GLSL >= 1.10

[fragment shader]
uniform vec2 arg0;

void main()
{
  gl_FragColor = vec4(abs(arg0), 0.0, 0.25);
}

[test]
uniform vec2 arg0 -0.5 1.0
draw rect ortho 0 0 4 4
uniform vec2 arg0 0.75 0.0
draw rect ortho 4 0 4 4
probe rect rgba (0, 0, 4, 4) (0.5, 1.0, 0.0, 0.25)
probe rect rgba (4, 0, 4, 4) (RED, 0.0, 0.0, 0.25)
"""


def runner(name, *arguments, status):
    command = [sys.executable, "-m", f"bench.{name}", *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    return result.stdout


def test_speed_leaves_out_kodis_wrappers(shoal, mesa):
    for name in ("ramp.frag.glsl", "main_test.frag.glsl", "main.vert.glsl"):
        shoal.write(name, RAMP)
    assert "geometric mean of 1 " in runner("cpu.speed", shoal.folder, "--size", "64x36", status=0)


def test_the_counting_program_counts_what_runs(shoal):
    """Three turns of a division and a root on the left half, whose pixels fill 32 vectors of four."""
    body = "if (pixel.x < 16.) for (int i = 0; i < 3 + min(iFrame, 0); i++) v = sqrt(v) / (v + pixel.y);"
    source = f"void mainImage(out vec4 c, vec2 pixel) {{ float v = pixel.x + pixel.y; {body} c.r = v; }}"
    options = ["--size", "32x8", "--lanes", 4, "-o", shoal.folder / "a.png"]
    counts = json.loads(
        harness.run("render", shoal.write("a.glsl", source), *options, program=COUNTING).stdout
    )
    assert (counts["divisions"], counts["roots"]) == (3 * 32, 3 * 32)


def test_an_enlarged_shader_is_the_sum_of_its_copies(shoal):
    source = "const float K = 2.;\nfloat twice(float x) { return K * x; }\n" + RAMP.replace(
        ", 0, 1", ", twice(1.), 1"
    )
    assert (shoal.render(enlarged(source, 3))[..., 2] == 6).all()


def test_corpus_groups_failures_and_resumes(shoal):
    shoal.write("good.glsl", RAMP)
    shoal.write("endless.glsl", RAMP.replace("{", "{ while (pixel.x > 0.0) pixel.x += 1.0;"))
    shoal.write("first.glsl", RAMP.replace("iResolution", "unknown"))
    shoal.write("second.glsl", "\n" + RAMP.replace("iResolution", "absent"))
    options = [shoal.folder, "--log", shoal.folder / "log", "--timeout", 2]
    report = runner("shaders.corpus", *options, status=1)
    assert "first.glsl second.glsl" in report
    assert "1 of 4" in report
    assert "errors: 2, time-outs: 1, signals: 0" in report

    for name in ("endless", "first", "second"):
        shoal.write(f"{name}.glsl", RAMP)
    assert runner("shaders.corpus", *options, "--resume", status=1) == report
    assert "4 of 4" in runner("shaders.corpus", *options, "--retry", status=0)


def test_the_export_runners_tell_refusals_from_failures(shoal):
    if not OLDEST_FOLDER.is_dir():
        missing("the oldest supported ONNX Runtime is not installed")
    good = shoal.write("good.glsl", RAMP)
    refused = shoal.write("refused.glsl", RAMP.replace("iResolution", "unknown"))
    endless = shoal.write("endless.glsl", RAMP.replace("{", "{ while (pixel.x > 0.0) pixel.x += 1.0;"))
    log = ["--log", shoal.folder / "log"]
    report = runner("tensor.export_corpus", good, refused, endless, *log, "--timeout", 2, status=1)
    assert re.search(r"time-out\s+endless.glsl\n1 of 2 .* 1 refused", report)
    report = runner("tensor.export_time", good, refused, *log, "--only", "ir", "vsm", status=0)
    assert "4 of 4" in report
    assert report.count(")r") == 2


@pytest.mark.parametrize(
    ("ours", "softpipe", "verdict"),
    [(8, 2, Verdict.AGREES), (9, 2, Verdict.MISSES), (9, 3, Verdict.UNSTABLE)],
)
def test_agreement_thresholds(monkeypatch, tmp_path, ours, softpipe, verdict):
    """An error of 8 levels everywhere is 30.07 dB, and one of 2 levels is 42.1 dB."""
    levels = {"cpu": ours, "llvmpipe": 0, "softpipe": softpipe}
    monkeypatch.setattr(harness, "render", lambda *_, device, **__: np.full((2, 2, 4), levels[device] / 255))
    arguments = Namespace(frame=0, time=0, timeout=1, texture=None, size="2x2", output=tmp_path)
    assert judge(tmp_path / "flat.glsl", arguments)[0] == verdict
    assert (tmp_path / "flat.glsl.png").exists() == (verdict == Verdict.MISSES)


def test_piglit_checks_every_probe(shoal):
    folder = "glsl-1.10/execution/built-in-functions"
    shoal.write(f"{folder}/fs-right.shader_test", SHADER_TEST.replace("RED", "0.75"))
    shoal.write(f"{folder}/fs-wrong.shader_test", SHADER_TEST.replace("RED", "0.7"))
    report = runner("shaders.piglit", shoal.folder, status=1)
    assert "fs-wrong" in report
    assert "1 of 2" in report
