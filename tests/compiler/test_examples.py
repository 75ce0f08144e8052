"""The examples look the same on shoal and on Mesa."""

import numpy as np
import pytest
from PIL import Image

from tests.harness import displayed
from tests.helpers import ROOT, psnr

EXAMPLES = ROOT / "examples"
each_example = pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.glsl")), ids=lambda path: path.stem)


@pytest.mark.unsanitized
@each_example
def test_example_agrees_with_llvmpipe(shoal, mesa, example):
    ours, theirs = (shoal.render(example, "--time", 10, size="160x90", device=d) for d in ("cpu", "llvmpipe"))
    assert displayed(theirs).std() > 20
    assert psnr(ours, theirs) >= 30


@each_example
def test_example_is_the_same_in_the_interpreter(shoal, example):
    compiled, interpreted = (
        shoal.render(example, "--time", 3, size="16x9", device=d) for d in ("cpu", "interp")
    )
    assert np.isfinite(compiled).all()
    np.testing.assert_array_equal(compiled, interpreted)


def test_the_tile_is_what_its_shader_draws(shoal):
    with Image.open(EXAMPLES / "textures" / "tile.png") as file:
        stored = np.asarray(file.convert("RGB"), np.float32) / np.float32(255)
    assert psnr(shoal.render(EXAMPLES / "textures" / "tile.glsl", size="256x256"), stored) > 50
