"""Whole models as ONNX Runtime's own quantiser leaves them."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from tests.bake import networks
from tests.bake.networks import Network
from tests.helpers import slow_after


class Calibration:
    def __init__(self, inputs):
        self.left = [inputs]

    def get_next(self):
        return self.left.pop() if self.left else None


def classifier():
    n = Network()
    x = n("Relu", n("Conv", n.input(1, 3, 8, 8), n.random(6, 3, 3, 3) / 5, n.random(6) / 5, pads=[1] * 4))
    y = n("Conv", x, n.random(6, 6, 1, 1) / 2, n.random(6))
    y = n("Concat", n("Add", n("Mul", y, n("Sigmoid", y)), x), x, axis=1)
    pooled = n("GlobalAveragePool", n("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2]))
    hidden = n("Gemm", n("Flatten", pooled), n.random(9, 12) / 3, n.random(9), transB=1)
    return n, n("MatMul", hidden, n.random(9, 20))


def save_typed(folder, n, output):
    model = n.model(output)
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    onnx.save(model, folder / "float.onnx")
    return folder / "float.onnx"


def check(folder, n, precision, tolerance):
    """Returns the number of steps."""
    manifest = networks.check(folder / "model.onnx", n.inputs, folder, tolerance, "--precision", precision)
    return manifest["passes"][-1]["step"]


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_static_forms_match_and_cost_few_steps(tmp_path, form):
    n, y = classifier()
    original = save_typed(tmp_path, n, y)
    quantization.quantize_static(
        original,
        tmp_path / "model.onnx",
        Calibration(n.inputs),
        quantization.QuantFormat[form],
        per_channel=True,
        reduce_range=True,  # without it, ONNX Runtime's sums saturate on some processors
        activation_type=quantization.QuantType.QUInt8,
    )
    check(tmp_path, n, "fp32", 1e-6)
    plain = networks.bake(original, tmp_path / "plain")["passes"][-1]["step"]
    assert check(tmp_path, n, "fp16", 2e-2) <= plain + 2


def test_the_dynamic_form_rounds_as_the_model_does(tmp_path):
    n, y = classifier()
    original = save_typed(tmp_path, n, y)
    quantization.quantize_dynamic(
        original, tmp_path / "model.onnx", weight_type=quantization.QuantType.QUInt8
    )
    check(tmp_path, n, "fp32", 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("layer", slow_after(1, ["Conv", "MatMul"]))
def test_a_large_dynamic_model_is_rounded_only_at_first(tmp_path, layer):
    def steps(layers, side):
        n = Network()
        y = n.input(1, 3, side, side) if layer == "Conv" else n.input(1, side * side, 3)
        for _ in range(layers):
            turn = 1.2 * np.linalg.qr(n.random(3, 3))[0]
            y = n("Tanh", n(layer, y, turn[..., None, None] if layer == "Conv" else turn))
        original = save_typed(tmp_path, n, y)
        quantization.quantize_dynamic(
            original, tmp_path / "model.onnx", weight_type=quantization.QuantType.QUInt8
        )
        return n, networks.bake(tmp_path / "model.onnx", tmp_path)["passes"][-1]["step"]

    assert steps(16, 8)[1] >= steps(13, 8)[1] + 3 * 2
    fewer, (n, more) = steps(13, 240)[1], steps(16, 240)
    assert more == fewer + 3
    expected = networks.reference(tmp_path / "model.onnx", n.inputs)
    networks.assert_close(networks.infer(tmp_path, n.inputs, "cpu"), expected, 2e-2)


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_dynamic_lstm(tmp_path, per_channel):
    n = Network()
    weights = n.random(2, 20, 6) / 3, n.random(2, 20, 5) / 3, n.random(2, 40) / 3
    y = n("LSTM", n.input(3, 1, 6), *weights, hidden_size=5, direction="bidirectional")
    quantization.quantize_dynamic(
        save_typed(tmp_path, n, y), tmp_path / "model.onnx", per_channel=per_channel, reduce_range=True
    )
    assert "DynamicQuantizeLSTM" in {node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node}
    check(tmp_path, n, "fp16", 2e-2)  # ONNX Runtime rounds the input and the state to 8 bits too


def test_saturation_rather_than_wrapping(tmp_path):
    n = Network(21)
    whole = n("QuantizeLinear", n.input(4, 8), 0.02, np.int8(-14))
    matrix = n.rng.integers(-60, 60, (8, 5)).astype(np.int8)
    n.save(
        tmp_path,
        n("QLinearMatMul", whole, 0.02, np.int8(-14), matrix, 0.01, np.int8(-13), 0.005, np.int8(-9)),
    )
    check(tmp_path, n, "fp32", 1e-9)
    assert {-128, 127} <= set(next(iter(networks.infer(tmp_path, n.inputs).values())).ravel())
