"""The small models in ../shared/cases/models, at the default precision. test_mpv.py has `chroma`."""

import numpy as np
import pytest
from PIL import Image

from tests.bake import networks, vision

ROW: networks.Arrays = {"x": [[1, 4, 3, 2]]}
TENSORS: dict[str, networks.Arrays] = dict.fromkeys(
    ["cumsum", "einsum", "topk", "argmax_gather", "qdq", "constant_if"], ROW
) | {
    "gru": {"x": np.ones((2, 1, 1))},
    "grid_sample": {"x": [[[[1, 2], [3, 4]]]], "g": np.zeros((1, 1, 1, 2))},
    "fp16_overflow": {"x": np.full((1, 3, 8, 8), 255)},
    "fp16_fourier_features": {"x": np.random.default_rng(0).uniform(-1, 1, (512, 3))},
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", TENSORS)
def test_tensors(tmp_path, shared, name):
    model = shared / "cases" / "models" / f"{name}.onnx"
    inputs = {key: np.array(values, np.float32) for key, values in TENSORS[name].items()}
    np.save(tmp_path / "sample.npy", inputs["x"])
    options = ["--sample", tmp_path / "sample.npy"] * (name == "fp16_overflow")
    networks.check(model, inputs, tmp_path, 2e-3, *options)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("name", "inputs", "expect"),
    [
        ("uint8_input", ["photo.png"], lambda photo: photo),
        ("depth_map", ["photo.png"], lambda photo: photo.mean(axis=2, keepdims=True).repeat(3, axis=2)),
        ("two_pictures", ["photo.png", "tint.png"], lambda photo: photo * [1, 0.6, 0.2]),
    ],
)
def test_pictures(cli, shared, name, inputs, expect):
    photo = vision.make_photo(cli.folder / "photo.png", 32, 32)
    Image.new("RGB", (5, 7), (255, 153, 51)).save("tint.png")
    cli("bake", shared / "cases" / "models" / f"{name}.onnx", "-o", "net")
    cli("infer", "net", *(f"--input={path}" for path in inputs), "-o", "out.png", "--device", "interp")
    np.testing.assert_allclose(vision.read_photo(cli.folder / "out.png"), expect(photo), atol=1)
