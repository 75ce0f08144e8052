"""Branches, local functions and inputs that are fixed while baking."""

import numpy as np
import onnx
import pytest

from tests.bake import networks

HEAD = '<ir_version: 10, opset_import: ["": 18, "local": 1]>\n'
X = {"x": np.array([1, 4, 3, 2], np.float32)}

BY_RATE = """
model (int64 rate, float[4] x, float[n] gains) => (float[4] y) {
    wanted = Constant<value_int = 16000>()
    is_wanted = Equal(rate, wanted)
    scaled = Mul(x, gains)
    y = If(is_wanted) <
        then_branch = wide () => (float[4] a) {
            count = Size(x)
            four = Constant<value_int = 4>()
            is_four = Equal(count, four)
            a = If(is_four) <
                then_branch = inner () => (float[4] b) <float offset = {0.5}> { b = Add(scaled, offset) },
                else_branch = never () => (float[4] c) { c = Hardmax(x) }
            >
        },
        else_branch = narrow () => (float[4] d) { d = Neg(scaled) }
    >
}
"""

FUNCTIONS = """
model (float[4] x) => (float[4] y, float[4] z) {
    low = Constant<value_float = -1.0>()
    y = local.Twice<slope = 0.25>(x)
    z = local.Leak(y, low)
}
<domain: "local", opset_import: ["": 18]>
Leak <slope: float = 0.5> (x, floor) => (y) {
    three = Constant<value_float = 3.0>()
    shifted = Sub(x, three)
    leaked = LeakyRelu<alpha: float = @slope>(shifted)
    y = Clip(leaked, floor)
}
<domain: "local", opset_import: ["": 18, "local": 1]>
Twice <slope> (x) => (y) {
    once = local.Leak<slope: float = @slope>(x)
    y = local.Leak(once)
}
"""


def write(folder, text):
    onnx.save(onnx.parser.parse_model(HEAD + text), folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize(("rate", "gains"), [(16000, [1, -2, 0.5, 4]), (8000, [3])])
def test_fixed_inputs_choose_a_branch(tmp_path, rate, gains):
    model = write(tmp_path, BY_RATE)
    options = ["--constant", f"rate={rate}", "--constant", "gains=" + ",".join(map(str, gains))]
    assert [port["name"] for port in networks.bake(model, tmp_path, *options)["inputs"]] == ["x"]
    expected = networks.reference(model, X | {"rate": np.array(rate), "gains": np.float32(gains)})
    networks.assert_close(networks.infer(tmp_path, X), expected, 1e-6)


@pytest.mark.parametrize(
    ("constant", "message"),
    [
        ("gains=1", "fix the input that it depends on with --constant"),
        ("speed=1", "the name of one of the model's inputs"),
        ("rate", "the name of one of the model's inputs"),
        ("rate=fast", "must be numbers"),
        ("rate=1,", "must be numbers"),
        ("rate=0.5", "cannot hold 0.5"),
        ("x=1,2", "is 4, but its constant has 2 values"),
    ],
)
def test_bad_constants(shoal, constant, message):
    write(shoal.folder, BY_RATE)
    assert message in shoal("bake", "model.onnx", "-o", "out", "--constant", constant, status=1).stderr


def test_functions_with_defaults_borrowed_attributes_and_inputs_left_out(tmp_path):
    networks.check(write(tmp_path, FUNCTIONS), X, tmp_path, 1e-6)


def chain_of_functions(length, last):
    """Each calls the next twice."""
    bodies = [f"t = local.F{i + 1}(x) y = local.F{i + 1}(t)" for i in range(length)] + [last]
    head = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    functions = "".join(f"{head} F{i} (x) => (y) {{ {body} }}\n" for i, body in enumerate(bodies))
    return "model (float[4] x) => (float[4] y) { y = local.F0(x) }\n" + functions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (chain_of_functions(0, "y = local.F0(x)"), "a function calls itself"),
        (chain_of_functions(40, "y = Identity(x)"), "its functions come to over"),
        (chain_of_functions(1, "y = Hardmax(x)"), "Hardmax"),
    ],
    ids=["recursion", "doubling", "unsupported"],
)
def test_bad_functions(shoal, text, message):
    write(shoal.folder, text)
    assert message in shoal("bake", "model.onnx", "-o", "out", status=1).stderr
