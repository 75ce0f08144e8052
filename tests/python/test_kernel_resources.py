"""Images, samplers, references and push constants through the Python package."""

import struct

import numpy as np
import pytest
from PIL import Image

import shoal
from tests.kernels.compute import GLSLC, SLANG


def test_a_picture_is_sampled_and_saved(tmp_path):
    photo = np.random.default_rng(1).integers(1, 256, (12, 12, 4), np.uint8)
    Image.fromarray(photo).save(tmp_path / "in.png")
    with shoal.Kernel(SLANG, entry="shrink", samplers={"smooth": "nearest"}) as kernel:
        result = kernel.dispatch(1, {"source": tmp_path / "in.png", 2: np.zeros((4, 4, 4), np.uint8)})
        kernel.save(2, tmp_path / "out.png")
    np.testing.assert_array_equal(result["source"], photo, strict=True)
    np.testing.assert_array_equal(result[2], photo[1::3, 1::3], strict=True)
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), result[2])


@pytest.mark.parametrize("push", [struct.pack("<If", 2, 5), np.array((2, 5), "u4,f4")])
def test_push_takes_bytes_and_arrays(push):
    assert shoal.dispatch(GLSLC, 1, {0: np.ones(3, np.float32)}, push=push)[0].tolist() == [5, 5, 1]


def test_referenced_buffers_last_while_others_are_bound():
    with shoal.Kernel(SLANG, entry="scale") as kernel:
        kernel.dispatch(1, {"@1": np.ones(8, np.float32)}, push=struct.pack("<Qf", shoal.reference(1), 2))
        result = kernel.dispatch(1, {"@2": np.ones(99, np.float32)}, uniforms={"scale": 3})
    assert result["@1"].tolist() == [6] * 8
    assert result["@2"].tolist() == [1] * 99


def test_a_bad_sampler_is_named():
    with pytest.raises(ValueError, match="nearest, linear or mipmap"):
        shoal.Kernel(SLANG, samplers={1: "cubic"})


def test_check_compiles_a_kernel_as_the_command_does():
    source = "#version 450\nlayout(local_size_x = 1) in;\nshared float x;\nvoid main() { x = VALUE; }"
    shoal.check(source, defines={"VALUE": 1})
    with pytest.raises(shoal.ShoalError, match="VALUE") as raised:
        shoal.check(source)
    assert raised.value.line == 4
