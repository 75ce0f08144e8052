"""`shoal fit` finds the numbers with which a target was drawn, and says so when it does not."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from tests.fit.cases import CASES, worst_error
from tests.helpers import slow_after
from tests.terminal import interrupt_at_progress

DISC = """// A disc.
#define TINT vec3(1, .5, .1)
const float RADIUS = .2, UNUSED = 3.;  // of the height
uniform vec2 centre = vec2(.4, .45);
void mainImage(out vec4 c, vec2 p) {
    c = vec4(distance(p / iResolution.y, centre) < RADIUS ? TINT : vec3(.2), 1);
}
"""
MOVED = DISC.replace("= .2,", "= .273,").replace(".4, .45", ".612, .557")
FOUND = {"RADIUS": [0.273], "centre": [0.612, 0.557]}


def fit(shoal, source, goal, *options, size="64x48", target="target.png", drawing=()):
    """The JSON of a fit to `goal`'s picture, with the warnings under "said"."""
    shoal("render", shoal.write("goal.glsl", goal), "--size", size, "-o", target, *drawing)
    return refit(shoal, source, *options, target=target)


def refit(shoal, source, *options, target="target.png"):
    done = shoal("fit", shoal.write("start.glsl", source), "--target", target, "--json", *options)
    return json.loads(done.stdout) | {"said": done.stderr}


def assert_found(result, hidden, tolerance):
    assert worst_error(result["values"], hidden) <= tolerance, result
    assert (result["converged"], result["said"]) == (True, "")


@pytest.mark.parametrize("name", slow_after(2, CASES))
def test_hard_edges_of_many_kinds(shoal, name):
    case = CASES[name]
    free = ["--free", ",".join(case.start)]
    result = fit(shoal, case.source(case.start), case.source(case.hidden), *free, size="192x144")
    assert_found(result, case.hidden, case.tolerance)


@pytest.mark.slow
@pytest.mark.unsanitized
def test_the_shared_circle_and_scene(shoal, shared):
    circle, scene = (shared / f"cases/gradients/{name}.glsl" for name in ("circle", "scene"))
    shoal(
        "render", circle, "--size=192x144", "--set=centre=.583,.611", "--set=radius=.287", "-o", "target.png"
    )
    result = refit(shoal, circle.read_text(), "--free", "centre", "radius")
    assert_found(result, {"centre": (0.583, 0.611), "radius": 0.287}, 0.25 / 192)
    hidden = [0.27, 0.38, 0.12, 0.58, 0.81, 0.24, 0.37, 0.09, 0.62, 0.66, 0.45, 1.1]
    shoal("render", scene, "--size=192x144", f"--set=P={','.join(map(str, hidden))}", "-o", "target.png")
    assert_found(refit(shoal, scene.read_text(), "--free", "P"), {"P": hidden}, 0.02)


@pytest.mark.parametrize("method", ["search", "gradient"])
def test_each_method_moves_an_edge(shoal, method):
    result = fit(shoal, DISC, MOVED, "--free", "RADIUS,centre", "--method", method, "--draws", 2500)
    assert_found(result, FOUND, 0.25 / 48)


@pytest.mark.unsanitized
def test_many_numbers_follow_the_gradient(shoal):
    def source(table):
        numbers = ", ".join(f"vec3{tuple(row)}" for row in table.tolist())
        return f"""const vec3 T[200] = vec3[]({numbers});
        void mainImage(out vec4 c, vec2 p) {{ c = vec4(T[int(p.x) / 2 + int(p.y) / 2 * 20], 1); }}"""

    hidden = np.random.default_rng(0).uniform(0.1, 0.9, (200, 3))
    result = fit(shoal, source(np.full((200, 3), 0.5)), source(hidden), "--free", "T", size="40x20")
    assert_found(result, {"T": hidden}, 0.01)
    said = shoal("fit", "start.glsl", "--target=target.png", "--free=T", "--method=search", status=1).stderr
    assert "at most 512 numbers, not 600" in said


def test_the_written_source_draws_the_target_and_keeps_the_rest(shoal):
    goal = MOVED.replace("1, .5, .1", ".2, .6, 1")
    saved = DISC.replace("\n", "\r\n")
    options = ["--free", "RADIUS,TINT,centre", "-o", "fitted.glsl", "--picture", "strip.png"]
    result = fit(shoal, saved, goal, *options)
    fitted = (shoal.folder / "fitted.glsl").read_bytes().decode()
    assert (
        f"const float RADIUS = {result['values']['RADIUS'][0]}, UNUSED = 3.;  // of the height\r\n" in fitted
    )
    start, end, target = (shoal.render(text, size="64x48") for text in (DISC, fitted, goal))
    assert np.mean((end - target)[..., :3] ** 2) < 2e-4
    strip = np.asarray(Image.open(shoal.folder / "strip.png").convert("RGB")) / 255
    assert_allclose(strip, np.hstack([start, end, target])[..., :3], atol=0.6 / 255)
    exact = np.asarray(Image.open(shoal.folder / "target.png").convert("RGB")) / 255
    assert result["start_loss"] == pytest.approx(np.mean((start[..., :3] - exact) ** 2), rel=1e-3)
    assert result["loss"] == pytest.approx(np.mean((end[..., :3] - exact) ** 2), rel=1e-2, abs=1e-9)


def test_a_number_that_stands_apart_from_its_sign_can_become_zero(shoal):
    source = "const vec2 K = vec2(- .25, - .5);\nvoid mainImage(out vec4 c, vec2 p) { c = -K.xyxy; }"
    fit(shoal, source, source.replace("- .25", "0"), "--free", "K", "-o", "fitted.glsl", size="4x4")
    assert "vec2(0.0, -" in (shoal.folder / "fitted.glsl").read_text()


def test_a_project_is_fitted_through_its_feedback_and_written_back(shoal):
    def project(gain):
        read = {"channel": 0, "ctype": "buffer", "id": 257}
        code = "void mainImage(out vec4 c, vec2 p) {{ c = texelFetch(iChannel0, ivec2(p), 0){}; }}"
        passes = [
            {"type": "common", "code": f"#define GAIN {gain}"},
            {"type": "buffer", "inputs": [read], "outputs": [{"id": 257}], "code": code.format(" + GAIN")},
            {"type": "image", "inputs": [read], "code": code.format("")},
        ]
        return json.dumps({"renderpass": passes})

    options = ["--free", "GAIN", "--frame", 4, "-o", "fitted.json"]
    result = fit(shoal, project(0.5), project(0.12), *options, size="8x8", drawing=["--frame", 4])
    assert_found(result, {"GAIN": 0.12}, 1e-3)
    assert_allclose(shoal.render(shoal.folder / "fitted.json", "--frame", 4)[..., 0], 0.6, atol=3e-3)


def test_the_time_can_be_found_and_floats_are_not_clamped(shoal):
    source = "void mainImage(out vec4 c, vec2 p) { c = vec4(3. * sin(p.x * .2 + iTime)); }"
    options = ["--free", "iTime", "--time", 7]
    result = fit(shoal, source, source, *options, size="33x1", target="t.npy", drawing=["--time", 7.75])
    assert_found(result, {"iTime": 7.75}, 1e-5)


@pytest.mark.unsanitized
@pytest.mark.parametrize("unit", slow_after(1, ["iResolution.y", "360."]))
def test_a_large_target_is_matched_whether_or_not_the_shader_counts_in_pixels(shoal, unit):
    start, goal = (text.replace("iResolution.y", unit) for text in (DISC, MOVED))
    assert_found(fit(shoal, start, goal, "--free", "RADIUS,centre", size="641x360"), FOUND, 0.25 / 360)


@pytest.mark.unsanitized
def test_noise_smooth_edges_and_jpeg_do_not_hide_the_answer(shoal):
    picture = shoal.render(MOVED, "--samples", 16, size="128x96")[..., :3]
    noisy = picture + np.random.default_rng(0).normal(0, 0.03, picture.shape)
    Image.fromarray(np.uint8(noisy.clip(0, 1) * 255 + 0.5)).save(shoal.folder / "a.jpg", quality=90)
    assert_found(refit(shoal, DISC, "--free", "RADIUS,centre", target="a.jpg"), FOUND, 0.25 / 96)


def test_values_that_make_a_loop_endless_are_given_up(shoal):
    source = """const float STEP = .11;
    void mainImage(out vec4 c, vec2 p) {
        c = vec4(0);
        for (float x = 0.; x < 1.; x += STEP) c += .4 * exp(-20. * abs(p.x / 32. - x));
    }"""
    result = fit(shoal, source, source.replace(".11", ".27"), "--free", "STEP", size="32x2")
    assert_found(result, {"STEP": 0.27}, 0.002)


def test_threads_change_nothing(shoal):
    first = fit(shoal, DISC, MOVED, "--free", "RADIUS,centre", "--threads", 1)
    assert refit(shoal, DISC, "--free", "RADIUS,centre", "--threads", 3) == first


def test_bounds_hold_and_are_named_when_they_are_in_the_way(shoal):
    options = [
        "--free",
        "RADIUS,centre",
        "--bounds",
        "RADIUS=..0.25",
        "--bounds",
        "centre=0,.5..1",
        "--draws",
        500,
    ]
    result = fit(shoal, DISC, MOVED, *options)
    assert result["values"]["RADIUS"] == [0.25]
    assert_allclose(result["values"]["centre"], FOUND["centre"], atol=0.03)
    assert not result["converged"]
    assert "'RADIUS' has stopped at a bound" in result["said"]


def test_a_target_that_the_shader_cannot_draw_is_reported(shoal):
    result = fit(shoal, DISC, MOVED, "--free", "TINT", "--draws", 300)
    assert not result["converged"]
    assert "warning: the fit did not converge" in result["said"]
    assert result["loss"] < result["start_loss"]


def test_a_faint_shape_in_the_wrong_place_is_not_called_converged(shoal):
    source = """const vec2 C = vec2(.2);
    void mainImage(out vec4 c, vec2 p) {
        vec2 u = p / iResolution.y;
        c = vec4(u * .7, 0, 1) + (distance(u, C) < .08 ? .06 : 0.);
    }"""
    goal = source.replace("vec2(.2)", "vec2(1.1, .8)")
    result = fit(shoal, source, goal, "--free", "C", "--bounds", "C=0..0.5", "--draws", 100)
    assert not result["converged"]


def test_a_name_with_no_effect_is_reported_and_left_alone(shoal):
    result = fit(shoal, DISC, MOVED, "--free", "RADIUS,UNUSED,centre")
    assert (result["no_effect"], result["values"]["UNUSED"], result["converged"]) == (["UNUSED"], [3], True)
    assert "'UNUSED' has no effect on the picture" in result["said"]
    said = shoal("fit", "start.glsl", "--target=target.png", "--free=UNUSED", "-o", "a.glsl", status=1).stderr
    assert "'UNUSED' has no effect on the picture, so there is nothing to fit" in said
    assert not (shoal.folder / "a.glsl").exists()


def test_a_start_that_is_right_stays(shoal):
    result = fit(shoal, DISC, DISC, "--free", "RADIUS,centre,TINT", "-o", "same.glsl", target="t.npy")
    assert (result["loss"], result["said"]) == (0, "")
    assert (shoal.folder / "same.glsl").read_text() == DISC


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--free RADIUS", 2, "needs a picture to match"),
        ("--target t.png", 2, "needs a name to change"),
        ("t.png --free RADIUS", 2, "'t.png' needs --target"),
        ("--target t.png --free RADIUS --size 8x8", 2, "unknown option '--size'"),
        ("--target t.png --free RADIUS -o a.glsl", 2, "would replace the shader"),
        ("--target t.png --free RADIUS -o b.png", 2, "use --picture"),
        ("--target t.png --free RADIUS --picture t.png", 2, "t.png"),
        ("--target t.png --free RADIUS --picture a.mp4", 2, "one picture"),
        ("--target t.png --free RADIUS --picture none/b.png", 1, "none/b.png"),
        ("--target t.png --free RADIUS -o none/b.glsl", 1, "none/b.glsl"),
        ("--target t.png --free RADIUS --bounds RADIUS=1", 2, "a name and a range"),
        ("--target t.png --free RADIUS --bounds RADIUS=2..1", 1, "no value of 'RADIUS' lies between"),
        ("--target t.png --free RADIUS --bounds centre=0..1", 1, "is not among --free"),
        ("--target t.png --free centre --bounds centre=0..1,1,1", 1, "has 2 numbers, but its bounds have 3"),
        ("--target t.png --free iFrame", 1, "not made of floats"),
        ("--target t.png --free RADIUS --set RADIUS=nan", 1, "RADIUS"),
        ("--target t.png --free centre.x", 1, "only a whole variable can, such as 'centre'"),
        ("--target t.png --free RADIOS", 1, "'RADIOS' cannot be made free"),
        ("--target t.png --free iTime -o b.glsl", 1, "cannot be written"),
        ("--target missing.png --free RADIUS", 1, "missing.png"),
        ("--target nan.npy --free RADIUS", 1, "a NaN at pixel 0,3"),
        ("--target clip.y4m --free RADIUS", 1, "must be one picture"),
    ],
)
def test_bad_requests_are_explained(shoal, options, status, message):
    shoal.write("a.glsl", DISC)
    Image.new("RGB", (8, 8)).save(shoal.folder / "t.png")
    np.save(shoal.folder / "nan.npy", np.full((4, 4, 3), np.nan, np.float32))
    shoal.write("clip.y4m", b"YUV4MPEG2 W2 H2 F30:1 C444\n" + (b"FRAME\n" + bytes(12)) * 2)
    assert message in shoal("fit", "a.glsl", *options.split(), status=status).stderr


@pytest.mark.unsanitized
def test_a_long_fit_shows_progress_on_a_terminal_and_obeys_the_time_out(shoal):
    shoal("render", shoal.write("goal.glsl", MOVED), "--size", "64x48", "-o", "t.png")
    line = ["fit", shoal.write("a.glsl", DISC), "--target=t.png", "--free=TINT", "--draws=2000000000"]
    assert "left  loss 0.0" in interrupt_at_progress(shoal, *line)
    assert "timed out" in shoal(*line, "--timeout=1", status=1).stderr
