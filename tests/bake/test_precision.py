"""Floats among halves: by rule, by samples, and the warning where halves saturate."""

import json
import re

import numpy as np
import pytest

import shoal
from tests.bake import networks, vision
from tests.bake.networks import Network
from tests.helpers import slow_after


def error_of(net, folder, output, *options):
    model = net.save(folder, output)
    networks.bake(model, folder, *options)
    found = networks.infer(folder, net.inputs)[output]
    return networks.relative_error(found, networks.reference(model, net.inputs)[output])


def halves_in(folder):
    return [
        item["halves"]
        for item in json.loads((folder / "manifest.json").read_text())["passes"]
        if "halves" in item
    ]


@pytest.mark.parametrize("wave", ["Sin", "Cos"])
def test_what_feeds_an_angle_stays_in_floats(tmp_path, wave):
    n = Network()
    angles = n("MatMul", n("Relu", n("MatMul", n.input(40, 3), n.random(3, 5))), 200 * n.random(5, 9))
    hidden = n("MatMul", n(wave, angles), n.random(9, 7))
    assert error_of(n, tmp_path, n("MatMul", n("Relu", hidden), n.random(7, 3))) < 2e-3
    assert hidden in halves_in(tmp_path)


def test_a_log_spectrum_keeps_its_faint_bands(tmp_path):
    n = Network()
    time = np.arange(64)
    waves = [wave(2 * np.pi * np.outer(np.arange(1, 13), time) / 64) for wave in (np.cos, np.sin)]
    x = n.input(1, 1, 256)
    n.inputs[x] = (np.sin(2 * np.pi * 3 * np.arange(256) / 64) + 1e-4 * n.inputs[x]).astype(np.float32)
    real, imaginary = (n("Conv", x, wave[:, None], strides=[16]) for wave in waves)
    power = n("Add", n("Mul", real, real), n("Mul", imaginary, imaginary))
    assert error_of(n, tmp_path, n("Conv", n("Log", n("Add", power, 1e-10)), n.random(4, 12, 3))) < 2e-3


def test_a_classifier_that_ends_in_a_logarithm_keeps_its_halves(tmp_path):
    n = Network()
    hidden = n("Conv", n.input(1, 3, 4, 4), n.random(5, 3, 1, 1))
    assert error_of(n, tmp_path, n("LogSoftmax", n("Conv", hidden, n.random(4, 5, 1, 1)), axis=1)) < 2e-3
    assert hidden in halves_in(tmp_path)


def overflowing(scale=1e5):
    """Returns the network, its tensor that halves cannot hold, a later one that they can, and its output."""
    n = Network()
    first = n("Conv", n.input(1, 3, 6, 5), n.random(3, 3, 1, 1))
    large = n("Conv", n("Relu", first), scale * n.random(5, 3, 3, 3))
    small = n("Conv", n("Relu", large), n.random(3, 5, 1, 1) / scale)
    later = n("Conv", n("Relu", small), abs(n.random(3, 3, 1, 1)))
    return n, large, later, n("Conv", n("Relu", later), n.random(2, 3, 1, 1))


def test_the_first_tensor_that_saturates_is_named(cli, host):
    n, large, _, y = overflowing()
    networks.bake(n.save(cli.folder, y), cli.folder / "net")
    np.save("x.npy", n.inputs["x"])
    np.save("faint.npy", n.inputs["x"] / 1000)
    options = ["-o", "y.npz", "--device", "cpu" if host == "cpu" else "gl"]
    assert re.search(
        f"'{large}' .* saturates.* --sample", cli("infer", "net", "-i", "x.npy", *options).stderr
    )
    assert cli("infer", "net", "-i", "faint.npy", *options).stderr == ""


@pytest.mark.parametrize(
    ("use", "keys", "scale", "warns"),
    [
        ("attention", 6, 1, False),
        ("softmax", 6, 1, False),
        ("softmax", 2501, 1, False),
        ("attention", 6, 1e6, True),
        ("maximum", 6, 1, True),
        ("maximum", 2501, 1, True),
    ],
)
def test_a_mask_is_not_taken_for_saturation(cli, use, keys, scale, warns):
    n = Network()
    x = n.input(2, 6, keys)
    mask = np.where(np.tri(6, keys, k=-1), 0, np.finfo(np.float32).min).astype(np.float32)
    scores = n("Add", n("Mul", n("MatMul", n("Slice", x, [0], [6], [2]), x), float(scale)), mask)
    y = n("ReduceMax", scores) if use == "maximum" else n("Softmax", scores)
    networks.bake(n.save(cli.folder, n("MatMul", y, x) if use == "attention" else y), cli.folder / "net")
    np.save("x.npy", n.inputs["x"])
    assert (
        "saturates" in cli("infer", "net", "-i", "x.npy", "-o", "y.npz", "--device", "interp").stderr
    ) == warns


@pytest.mark.parametrize("scale", slow_after(1, [1e5, 1e-8]))
def test_a_sample_keeps_floats_only_where_they_are_needed(tmp_path, scale):
    n, large, later, y = overflowing(scale)
    np.save(tmp_path / "sample.npy", n.random(1, 3, 6, 5))
    assert error_of(n, tmp_path, y) > 0.05
    assert error_of(n, tmp_path, y, "--sample", tmp_path / "sample.npy") < 2e-3
    assert large not in halves_in(tmp_path) and later in halves_in(tmp_path)


@pytest.mark.slow
def test_a_sample_finds_a_layer_that_magnifies_rounding(tmp_path):
    n = Network()
    x = n("Relu", n("Conv", n.input(1, 2, 4, 4), n.random(2, 2, 1, 1)))
    alike = n("Conv", x, n.random(2, 2, 1, 1), [2000.0, 2000.0])
    difference = n("Tanh", n("Conv", n("Relu", alike), np.reshape([0.3, -0.3], (1, 2, 1, 1))))
    y = n("Conv", n("Abs", n("Conv", difference, n.random(3, 1, 1, 1))), n.random(2, 3, 1, 1))
    np.save(tmp_path / "sample.npy", n.random(1, 2, 4, 4))
    assert error_of(n, tmp_path, y) > 0.05
    assert error_of(n, tmp_path, y, "--sample", f"x={tmp_path / 'sample.npy'}") < 0.01
    assert alike not in halves_in(tmp_path) and halves_in(tmp_path)


@pytest.mark.unsanitized
def test_the_printed_error_is_the_real_one(cli):
    photo = vision.make_photo(cli.folder / "photo.png", 16, 12)
    summary = cli("bake", vision.UPSCALER, "--shape", "16x12", "--sample", "photo.png", "-o", "net").stdout
    cli("infer", "net", "-i", "photo.png", "-o", "y.npz", "--device", "interp")
    (found,) = np.load("y.npz").values()
    error = networks.relative_error(found, vision.run_onnx(vision.UPSCALER, vision.as_tensor(photo) / 255)[0])
    assert float(re.findall(r"^error +(\S+) against fp32", summary, re.MULTILINE)[0]) == pytest.approx(
        error, 0.1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sample a=absent.npy --sample b=x.npy", "absent.npy"),
        ("--sample a=x.npy", "'b' needs a sample too"),
        ("--sample x.npy --sample wide.npy", "the array is 1x5, but the input 'b' was baked as 1x4"),
        ("--sample x.npy --to mpv", "--sample"),
    ],
)
def test_bad_samples_are_named(cli, options, message):
    n = Network()
    model = n.save(cli.folder, n("Add", n.input(1, 4, name="a"), n.input(1, 4, name="b")))
    np.save("x.npy", n.random(1, 4))
    np.save("wide.npy", n.random(1, 5))
    assert message in cli("bake", model, *options.split(), "-o", "net", status=1).stderr
    assert not (cli.folder / "net").exists()


@pytest.mark.unsanitized
def test_python_warns_and_takes_arrays_as_samples(tmp_path):
    n, large, _, y = overflowing()
    model, x = n.save(tmp_path, y), n.inputs["x"]
    assert shoal.bake(model, tmp_path / "net").sample_error is None
    with pytest.warns(shoal.ShoalWarning, match="samples="):
        assert shoal.infer(tmp_path / "net", x, device="interp").saturated == large
    with shoal.Network(tmp_path / "net", watch=False, device="interp") as network:
        assert network.run(x).saturated is None
    summary = shoal.bake(model, tmp_path / "net", samples=[x / 1000, {"x": x}])
    assert summary.float_tensors > 0 and summary.sample_error is not None and summary.sample_error < 2e-3
    assert shoal.infer(tmp_path / "net", x, device="interp").saturated is None
