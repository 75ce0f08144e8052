"""Shader.gradient, shoal.check_gradient, shoal.fit and shoal.torch.Layer, against PyTorch's own sums."""

import copy
import pickle
import runpy
import subprocess
import sys
from typing import Any

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import shoal
from tests.helpers import ROOT

pytestmark = pytest.mark.unsanitized

SIZE = (12, 8)
SMOOTH = """
#define GAIN .7
uniform vec2 place = vec2(.3, .6);
const vec3 TINTS[2] = vec3[](vec3(1, .5, .2), vec3(.1, .2, .3));
void mainImage(out vec4 c, vec2 p) {
    vec2 d = p / iResolution.xy - place;
    c = vec4(GAIN * exp(-4. * dot(d, d)) * TINTS[0] + sin(d.x + iTime) * TINTS[1], 1);
}"""
FREE = ["GAIN", "place", "TINTS"]
DISC = """
uniform vec2 centre = vec2(.4, .45);
const float radius = .2;
void mainImage(out vec4 c, vec2 p) { c = vec4(distance(p / iResolution.xy, centre) < radius ? 1 : 0); }"""
SQUARED = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p / iResolution.xy); c *= c; }"


def smooth(gain, place, tints, time=0.0):
    rows, columns = torch.meshgrid(torch.arange(7.5, 0, -1), torch.arange(0.5, 12), indexing="ij")
    d = torch.stack([columns / 12, rows / 8], -1) - place
    return (
        gain * torch.exp(-4 * (d * d).sum(-1, keepdim=True)) * tints[0]
        + torch.sin(d[..., :1] + time) * tints[1]
    )


def starts():
    values = (0.7, [0.3, 0.6], [[1, 0.5, 0.2], [0.1, 0.2, 0.3]])
    return [torch.tensor(value, requires_grad=True) for value in values]


def weights(*shape):
    return torch.randn(*shape, 8, 12, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def smooth_layer():
    return shoal.torch.Layer(SMOOTH, size=SIZE, free=FREE, math="precise", edges=False)


@pytest.fixture
def layer(smooth_layer):
    smooth_layer.zero_grad()
    return smooth_layer


def test_a_gradient_is_pytorchs_and_takes_renders_keywords():
    gain, _, tints = starts()
    place, time = torch.tensor([0.5, 0.2], requires_grad=True), torch.tensor(2.5, requires_grad=True)
    (smooth(gain, place, tints, time) * weights()).sum().backward()
    keywords: dict[str, Any] = {
        "frame": 30,
        "time": 2,
        "size": SIZE,
        "uniforms": {"place": (0.5, 0.2)},
        "edges": False,
    }
    with shoal.Shader(SMOOTH, size=(4, 4), free=FREE, math="precise") as shader:
        found = shader.gradient(weights(), **keywords) | shader.gradient(weights(), names="iTime", **keywords)
        assert_allclose(shader.uniform("place"), [0.3, 0.6])
        with pytest.raises(ValueError, match=r"shape \[4, 4, 3 or 4\], not \[8, 12, 3\]"):
            shader.gradient(weights())
    assert list(found) == [*FREE, "iTime"]
    for ours, theirs in zip(found.values(), (gain, place, tints, time), strict=True):
        assert ours.shape == theirs.shape
        assert_allclose(ours, theirs.grad, rtol=1e-3, atol=1e-4)


def test_the_check_passes_right_gradients_and_fails_wrong_ones():
    assert shoal.check_gradient(SMOOTH, size=SIZE, free=FREE, edges=False)
    texels = np.random.default_rng(0).random((8, 12, 4), np.float32)
    assert shoal.check_gradient(SQUARED, size=SIZE, channels={0: texels}, free=[0], edges=False)
    check = shoal.check_gradient(DISC, np.ones((96, 96, 3)), size=(96, 96), free="radius")
    assert check
    assert check.differences["radius"] == pytest.approx(3 * 2 * np.pi * 0.2 * 96**2, rel=0.03)
    check = shoal.check_gradient(DISC, size=(96, 96), free=["radius", "centre"], edges=False, step=0.01)
    assert (check.agree, check.cosine) == (False, 0)


def test_a_layers_parameters_get_pytorchs_gradients(layer):
    assert [name for name, _ in layer.named_parameters()] == FREE
    theirs = starts()
    for picture in (layer()[..., :3], smooth(*theirs)):
        (picture * weights()).sum().backward()
    torch.testing.assert_close(layer()[..., :3], smooth(*theirs))
    for ours, other in zip(layer.parameters(), theirs, strict=True):
        assert_allclose(ours.grad, other.grad, rtol=1e-3, atol=1e-4)


def test_a_batch_gives_each_its_own_gradient_and_sums_the_shared_ones(layer):
    gain, _, tints = starts()
    places = [torch.tensor([[0.1, 0.2], [0.5, 0.5], [0.9, 0.3]], requires_grad=True) for _ in range(2)]
    times = [0.0, 1.0, 2.0]
    ours = layer(place=places[0].double(), time=times)
    theirs = torch.stack(
        [smooth(gain, place, tints, time) for place, time in zip(places[1], times, strict=True)]
    )
    torch.testing.assert_close(ours[..., :3], theirs)
    for pictures in (ours[..., :3], theirs):
        (pictures * weights(3)).sum().backward()
    assert layer.place.grad is None
    assert_allclose(places[0].grad, places[1].grad, rtol=1e-3, atol=1e-4)
    assert_allclose(layer.TINTS.grad, tints.grad, rtol=1e-3, atol=1e-4)
    assert layer(GAIN=torch.ones(5, 1), TINTS=torch.ones(1, 6)).shape == (5, 8, 12, 4)
    assert layer(GAIN=torch.ones(0)).shape == (0, 8, 12, 4)
    with pytest.raises(ValueError, match="the batches differ in size"):
        layer(GAIN=torch.ones(2), place=torch.ones(3, 2))
    with pytest.raises(ValueError, match=r"place must have the shape \[2\]"):
        layer(place=torch.ones(3))
    with pytest.raises(shoal.ShoalError, match="no uniform 'plaice'"):
        layer(plaice=torch.ones(2))


def test_a_nan_in_the_incoming_gradient_is_not_hidden(layer):
    incoming = torch.zeros(8, 12, 4)
    incoming[3, 5, 1] = torch.nan
    layer().backward(incoming)
    assert all(parameter.grad.isnan().all() for parameter in layer.parameters())


def test_textures_are_inputs_and_parameters():
    channel = shoal.Channel(np.full((8, 12, 3), 51, np.uint8), filter="nearest")
    layer = shoal.torch.Layer(SQUARED, size=SIZE, channels={0: channel}, free="iChannel0", edges=False)
    (layer()[..., :3] * weights()).sum().backward()
    assert_allclose(layer.iChannel0.grad[..., :3], 0.4 * weights(), rtol=1e-5)
    grey = torch.rand(2, 8, 12, 1, generator=torch.Generator().manual_seed(1), requires_grad=True)
    (layer(iChannel0=grey)[..., :3] * weights(2)).sum().backward()
    assert_allclose(grey.grad, 2 * grey.detach() * weights(2).sum(-1, keepdim=True), atol=1e-5)


def test_adam_moves_a_hard_edge():
    layer = shoal.torch.Layer(DISC, size=(64, 64), free=["centre", "radius"])
    target = layer(centre=[0.55, 0.57], radius=0.27).detach()
    optimizer = torch.optim.Adam(layer.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 150)
    for _ in range(150):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(layer(), target).backward()
        optimizer.step()
        schedule.step()
    assert_allclose([*layer.centre.tolist(), layer.radius.item()], [0.55, 0.57, 0.27], atol=0.25 / 64)


def test_a_layer_is_copied_and_pickled_with_its_values(layer):
    twin = copy.deepcopy(layer)
    twin.load_state_dict(layer.state_dict() | {"GAIN": torch.tensor(2.0)})
    assert torch.equal(pickle.loads(pickle.dumps(twin))(), layer(GAIN=2))
    assert layer.GAIN == 0.7


class Slopes(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, layer):
        self.layer = layer

    def __len__(self):
        return 2

    def __getitem__(self, index):
        picture = self.layer(time=index)
        return picture.detach(), torch.autograd.grad(picture.sum(), self.layer.place)[0]


@pytest.mark.parametrize("start", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_a_loaders_workers_draw_and_differentiate(layer, start):
    expected = [Slopes(layer)[index] for index in range(2)]
    loader = torch.utils.data.DataLoader(
        Slopes(layer), batch_size=None, num_workers=1, multiprocessing_context=start, timeout=100
    )
    torch.testing.assert_close(list(map(tuple, loader)), expected, rtol=0, atol=0)


def test_torch_is_imported_only_for_the_layer():
    subprocess.run([sys.executable, "-c", "import shoal, sys; assert 'torch' not in sys.modules"], check=True)


def test_fit_takes_an_array_and_writes_the_source(tmp_path):
    target = shoal.render(DISC.replace("= .2;", "= .31;"), size=(64, 48), dtype=np.uint8)
    found = shoal.fit(
        DISC, target[..., :3], free="radius", bounds={"radius": (0, None)}, output=tmp_path / "a.glsl"
    )
    assert found.converged
    assert found.values["radius"] == pytest.approx(0.31, abs=0.002)
    assert np.array_equal(shoal.render(tmp_path / "a.glsl", size=(64, 48), dtype=np.uint8), target)
    assert np.array_equal(found.strip[:, 64:128] * 255, target)
    with pytest.warns(shoal.ShoalWarning, match="did not converge.*draws="):
        assert not shoal.fit(DISC, target, free="centre", draws=200).converged


@pytest.mark.slow
def test_the_examples_network_learns_to_place_the_shapes():
    example = runpy.run_path(str(ROOT / "examples/fit/encoder.py"))
    before, after = (example["held_out_loss"](*example["train"](steps)) for steps in (1, 150))
    assert after < before / 2
