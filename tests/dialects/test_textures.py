"""Texture reads against Mesa, on noise, where any slip in a coordinate, a weight or a level shows.

softpipe filters in floats and takes exact logarithms, so it is the reference. It and shoal may round a mip
level's bytes differently, by one step for each level. Cubes are compared with llvmpipe, since softpipe
reads a whole 2x2 block from one face.
"""

import numpy as np
import pytest

from tests.dialects.projects import image, save_cube, save_picture, save_volume
from tests.helpers import Shoal

SIDE = 16
FLAT_FORMS = [
    "texture(S, uv)",
    "texture(S, uv * 5.)",
    "texture(S, uv, 1.5)",
    "textureLod(S, uv, p.y * .4 - 1.)",
    "textureGrad(S, uv, vec2(p.y * .02, 0), vec2(0, .1))",
    "textureProj(S, vec3(uv, 1) * 3.)",
    "textureProj(S, vec4(uv, 7, 1) * -2.)",
    "textureProjLod(S, vec3(uv, 1) * 3., 1.25)",
    "textureProjGrad(S, vec3(uv, 1) * 3., vec2(.3, 0), vec2(0, .1))",
    "textureOffset(S, uv, ivec2(-3, 2))",
    "textureLodOffset(S, uv, 1., ivec2(1, -2))",
    "textureGradOffset(S, uv, vec2(.2, 0), vec2(0), ivec2(2, 1))",
    "textureProjOffset(S, vec3(uv, 1) * 3., ivec2(1, 1))",
    "texelFetch(S, ivec2(p) % 8, 0)",
    "texelFetchOffset(S, ivec2(p) % 4, 0, ivec2(3, 2))",
    "vec4(textureSize(S, 0), 0, 0)",
]
MIP_FORMS = ["texelFetch(S, ivec2(p) % 2, 2)", "vec4(textureSize(S, 1), textureSize(S, 3))"]


each_filter = pytest.mark.parametrize(
    "mode", [*(pytest.param(mode, marks=pytest.mark.unsanitized) for mode in ("nearest", "linear")), "mipmap"]
)


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(7).integers(0, 256, (*shape, 4))


def compare(
    shoal: Shoal, device: str, forms: list[str], setup: str, channel: str, peer: str = "softpipe"
) -> None:
    """Draws each form in a square of its own."""
    reads = "".join(f"vec4 v{i} = {form}; if (square == {i}) c = v{i};\n" for i, form in enumerate(forms))
    body = f"int square = int(p.x) / {SIDE}; p.x -= float(square * {SIDE}); {setup}\n{reads}"
    shader = image(body, "#define S iChannel0")
    ours, mesas = (
        shoal.render(
            shader, "--alpha", "--channel", f"0={channel}", size=f"{SIDE * len(forms)}x{SIDE}", device=d
        )
        for d in (device, peer)
    )
    errors = np.abs(ours - mesas).reshape(SIDE, len(forms), -1).max(axis=(0, 2)) * 255
    allowed = 3 if "mipmap" in channel else 0.1
    assert {form: error for form, error in zip(forms, errors, strict=True) if not error <= allowed} == {}


@pytest.mark.usefixtures("mesa")
@pytest.mark.parametrize(("wrap", "shape"), [("repeat", (16, 32)), ("clamp", (16, 32)), ("repeat", (13, 22))])
@each_filter
def test_pictures(shoal: Shoal, device: str, mode: str, wrap: str, shape: tuple[int, int]) -> None:
    path = save_picture(shoal.folder / "noise.png", noise(*shape))
    forms = FLAT_FORMS + (MIP_FORMS if mode == "mipmap" else [])
    compare(
        shoal, device, forms, "vec2 uv = p * vec2(.1013, .0917) - .3071;", f"{path},filter={mode},wrap={wrap}"
    )


@pytest.mark.usefixtures("mesa")
@each_filter
def test_cubes(shoal: Shoal, device: str, mode: str) -> None:
    path = save_cube(shoal.folder / "sky.png", noise(6, 8, 8))
    setup = "vec2 q = (p - 7.93) * .157; vec3 r = vec3(q, 1);"
    rays = ["r", "-r", "r.zxy", "-r.zxy", "r.yzx", "-r.yzx"]
    forms = [f"textureLod(S, {ray}, {level})" for ray in rays for level in ("0.", "1.5")]
    forms += ["texture(S, vec3(q * .2, 1))", "vec4(textureSize(S, 0), 0, 0)"]
    compare(shoal, device, forms, setup, f"{path},filter={mode}", "llvmpipe")


@pytest.mark.usefixtures("mesa")
@pytest.mark.parametrize(
    "sampler", ["filter=nearest", "filter=linear", "filter=linear,wrap=clamp", "filter=mipmap"]
)
def test_volumes(shoal: Shoal, device: str, sampler: str) -> None:
    path = save_volume(shoal.folder / "fog.bin", noise(4, 8, 16))
    forms = [
        "texture(S, uvw)",
        "textureLod(S, uvw, p.y * .2)",
        "textureGrad(S, uvw, vec3(0, 0, .7), vec3(0))",
        "textureProj(S, vec4(uvw, 1) * 2.)",
        "textureLodOffset(S, uvw, 0., ivec3(1, -2, 1))",
        "texelFetch(S, ivec3(p, p.x + p.y) % 4, 0)",
        "vec4(textureSize(S, 0), 0)",
    ]
    compare(
        shoal,
        device,
        forms,
        "vec3 uvw = vec3(p * .1013, p.x * .0513 + p.y * .0371) - .3071;",
        f"{path},{sampler}",
    )


def test_vflip_and_reads_outside(shoal: Shoal, device: str) -> None:
    texels = noise(3, 4)
    path = save_picture(shoal.folder / "noise.png", texels)
    shader = image("c = texelFetch(iChannel0, ivec2(p) - 1, 0);")
    for flip, rows in (("true", texels), ("false", texels[::-1])):
        picture = shoal.render(
            shader, "--alpha", "--channel", f"0={path},vflip={flip}", size="6x5", device=device
        )
        np.testing.assert_array_equal(np.rint(picture * 255), np.pad(rows, ((1, 1), (1, 1), (0, 0))))
