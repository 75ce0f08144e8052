"""Norms, softmax and attention take few steps, however they are spelled, and still match ONNX Runtime."""

import numpy as np
import pytest

from tests.bake import networks
from tests.bake.encoders import encoder
from tests.bake.networks import Network


def check(folder, net, *outputs, precision="fp32", tolerance=2e-5):
    """Returns the passes."""
    model = net.save(folder, *outputs)
    return networks.check(model, net.inputs, folder / "out", tolerance, "--precision", precision)["passes"]


@pytest.mark.parametrize("form", [{}, {"spelled_out": True}, {"batch": 2}, {"is_guarded": True}], ids=str)
def test_a_layer_takes_ten_steps(tmp_path, form):
    one = check(tmp_path, *encoder(1, **form))
    two = check(tmp_path, *encoder(2, **form), precision="fp16", tolerance=3e-3)
    assert two[-1]["step"] - one[-1]["step"] == 10


@pytest.mark.parametrize(
    ("axis", "on_left", "is_fused"), [(2, True, True), (1, True, False), (1, False, True), (2, False, False)]
)
def test_only_a_softmax_along_the_sum_joins_a_product(tmp_path, axis, on_left, is_fused):
    net = Network()
    weights, values = net("Softmax", net.input(2, 5, 5), axis=axis), net.input(2, 5, 5, name="values")
    passes = check(tmp_path, net, net("MatMul", *((weights, values) if on_left else (values, weights))))
    assert [entry["kind"] == "attention" for entry in passes].count(True) == is_fused


def test_masked_and_huge_scores_and_weights_that_are_also_an_output(tmp_path):
    net = Network()
    mask = np.tril(np.full((6, 6), -np.inf), -1)  # so most rows begin with masked scores
    weights = net("Softmax", net("Add", net("Mul", net.input(6, 6), 300.0), mask))
    check(tmp_path, net, net("MatMul", net.input(3, 6, name="values"), net("Transpose", weights)), weights)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_row_that_a_moved_mask_hides_is_not_a_number(tmp_path, precision):
    net = Network()
    scores, padding = net.input(2, 4, 4), net.input(4, name="padding")
    net.inputs[padding][:] = [1, 0, 1, 1]
    mask = net("Expand", net("Where", net("Greater", padding, 0.5), 0.0, -np.inf), [4, 4])
    weights = net("Softmax", net("Div", net("Add", scores, net("Transpose", mask)), 2.0))
    check(
        tmp_path, net, net("Where", net("IsNaN", weights), 7.0, weights), precision=precision, tolerance=1e-3
    )


def test_a_wide_norm_far_from_zero_takes_two_steps(tmp_path):
    net = Network()
    x = net.input(1, 32, 768)
    net.inputs[x] += 100
    passes = check(tmp_path, net, net("LayerNormalization", x, np.ones(768)), tolerance=3e-4)
    assert passes[-1]["step"] == 1


def test_a_square_about_another_centre_is_no_variance(tmp_path):
    net = Network()
    x, other = net.input(4, 4), net.input(4, 4, name="other")
    centres = [
        net("ReduceMean", x, axes=[0]),
        net("ReduceMean", other, axes=[1]),
        net("ReduceMax", x, axes=[1]),
    ]
    check(tmp_path, net, *(net("ReduceMean", net("Pow", net("Sub", x, c), 2.0), axes=[1]) for c in centres))
