"""Edge terms give the rate at which areas grow, and agree with differences of a supersampled picture."""

import subprocess
import sys

import numpy as np
import pytest

import shoal
from tests.fit.cases import CASES
from tests.helpers import slow_after

pytestmark = pytest.mark.unsanitized

SIZE = (90, 70)  # more than one patch, and not a whole number of them
RADIUS = 25.3
ONES = np.ones((SIZE[1], SIZE[0], 3), np.float32) / 3
DISCS = {
    "if": "if (d < R) c += 1.;",
    "choice": "c = d >= R ? c : vec4(1);",
    "step": "c += step(d, R);",
    "floor": "c -= floor((d - R) / 100.);",
    "fract": "c += fract((d - R) / 100.) - (d - R) / 100.;",
    "mod": "c += (mod(d - R, 100.) - (d - R)) / 100.;",
    "sign": "c += .5 * sign(R - d);",
    "discard": "if (d > R) discard; c += 1.;",
    "integer": "c += 1. - float(min(int(d / R), 1));",
    "count of trips": "c += 1.; for (float x = R; x < min(d, R + 1.); x += 2.) c -= 1.;",
    "tight smoothstep": "c += smoothstep(1e-4, 0., d - R);",
    "narrow smoothstep": "c += smoothstep(.05, -.05, d - R);",
    "sigmoid": "c += .5 + .5 * tanh(30. * (R - d));",
    "antialiased": "c += smoothstep(1., -1., (d - R) / fwidth(d));",
    "beside a derivative": "c += step(d, R) * dFdx(p.x);",
}


def disc(body):
    return f"""uniform float R = {RADIUS};
    void mainImage(out vec4 c, vec2 p) {{ float d = distance(p, vec2(48.3, 33.1)); c = vec4(0); {body} }}"""


def by_radius(body, **options):
    with shoal.Shader(disc(body), size=SIZE, free="R", **options) as shader:
        return shader.gradient(ONES)["R"]


@pytest.mark.parametrize("kind", DISCS)
def test_a_discs_area_grows_by_its_circumference(kind):
    assert by_radius(DISCS[kind]) == pytest.approx(2 * np.pi * RADIUS, rel=0.05)


@pytest.mark.parametrize("options", [{"device": "interp"}, {"samples": 3}, {"math": "precise"}])
def test_the_same_holds_under_other_options(options):
    assert by_radius(DISCS["if"], **options) == pytest.approx(2 * np.pi * RADIUS, rel=0.02)


def test_a_shader_that_takes_its_own_samples_has_many_small_edges_between_two_pixels():
    body = """for (int i = 0; i < 9; i++)
        c += step(distance(p + vec2(i % 3, i / 3) / 3., vec2(48.3, 33.1)), R) / 9.;"""
    assert by_radius(body) == pytest.approx(2 * np.pi * RADIUS, rel=0.12)


def test_an_edge_that_stands_still_adds_nothing():
    found = by_radius("c += step(d, 20.) * sqrt(R + p.x * .01); c += step(1., c.r * R);")
    assert found == pytest.approx(np.pi * 20**2 / 2 / np.sqrt(RADIUS + 0.483), rel=0.01)


def test_a_threshold_on_texels_moves_by_the_threshold_and_by_the_texels():
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    cone = np.hypot(rows - 33.1, columns - 48.3)[..., None].repeat(4, -1).astype(np.float32)
    source = disc("c += step(texelFetch(iChannel0, ivec2(p), 0).r, R);")
    with shoal.Shader(source, size=SIZE, channels={0: cone}, free=["R", "iChannel0"]) as shader:
        found = shader.gradient(ONES)
    assert found["R"] == pytest.approx(2 * np.pi * RADIUS, rel=0.05)
    assert found["iChannel0"].sum() == pytest.approx(-2 * np.pi * RADIUS, rel=0.05)


def test_a_few_wild_pixels_do_not_drown_the_rest():
    source = disc("c += R * .01; if (abs(d - 9.) < .03) c -= .001 * sin(1e7 * (R - 25.3));")
    with shoal.Shader(source, size=SIZE, free="R") as shader:
        tamed, plain = (shader.gradient(ONES, edges=edges)["R"] for edges in (True, False))
    assert plain < -1000
    assert tamed == pytest.approx(0.01 * SIZE[0] * SIZE[1], rel=0.1)


def test_a_ray_that_runs_out_of_steps_beside_a_shape_still_shows_its_outline():
    """No comparison decides this outline: the colour changes when the stalled ray is nearer to the wall."""
    source = """uniform float R = .5;
    float ball(vec3 p) { return length(p) - R; }
    void mainImage(out vec4 c, vec2 p) {
        vec3 q = vec3(p / 45. - vec2(1.01, .78), -2);
        for (int i = 0; i < 200; i++) q.z += min(ball(q), 3. - q.z);
        c = vec4(clamp(100. * (3. - q.z - ball(q)), 0., 1.));
    }"""
    with shoal.Shader(source, size=SIZE, free="R") as shader:
        assert shader.gradient(ONES)["R"] == pytest.approx(2 * np.pi * 0.5 * 45**2, rel=0.05)


@pytest.mark.parametrize(
    "name", slow_after(1, ["marched box", "traced shadow", "star", "three discs", "triangle"])
)
def test_shapes_agree_with_differences_of_a_supersampled_picture(name):
    case = CASES[name]
    check = shoal.check_gradient(
        case.source(case.hidden), size=(128, 96), free=list(case.hidden), math="fast"
    )
    assert check.cosine > 0.97, check


def test_the_shared_scenes_shapes_have_the_right_direction(shared):
    path, random = shared / "cases/gradients/scene.glsl", np.random.default_rng(0)
    with shoal.Shader(path, size=(256, 256), samples=16) as smooth:
        start = smooth.uniform("P")
        draws = [[smooth.render(uniforms={"P": start + s}) for s in (d, -d)] for d in 0.005 * np.eye(12)[:6]]
    with shoal.Shader(path, size=(256, 256), free="P") as shader:
        for _ in range(8):
            by_pixel = shader.render() - shader.render(uniforms={"P": start + random.uniform(-0.1, 0.1, 12)})
            ours = shader.gradient(by_pixel)["P"][:6]
            theirs = np.array([np.sum((ahead - behind) * by_pixel, dtype=float) for ahead, behind in draws])
            assert ours @ theirs > 0.95 * np.linalg.norm(ours) * np.linalg.norm(theirs)


def test_memory_does_not_grow_with_the_picture():
    script = f"""if True:
        import numpy, shoal
        shader = shoal.Shader({disc(DISCS["if"])!r}, free="R", threads=2)
        by_pixel = numpy.ones((2048, 2048, 4), numpy.float32)
        for side in (128, 2048):
            shader.gradient(by_pixel[:side, :side], size=(side, side))
            print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    small, large = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert large - small < 4096  # KiB, where one picture has 65,536
