"""No step of CONTRIBUTING.md's "Adding a layer" can be left out."""

import re

from tests.bake import networks
from tests.bake.families import FAMILIES
from tests.bake.operator_cases import Cases
from tests.helpers import ROOT

BAKE = ROOT / "src/bake"
IMPORTER = "".join(path.read_text() for path in BAKE.glob("onnx/*.c"))
TABLES = "".join(re.findall(r"^const OnnxOperator .*?\};$", IMPORTER, re.MULTILINE | re.DOTALL))
OPERATORS = set(re.findall(r'\{"(\w+)"', TABLES)) | {"If"}  # which walk.c follows itself
PRIMITIVES = dict(re.findall(r"^ +X\((\w+), (\d),", (BAKE / "graph/formula.h").read_text(), re.MULTILINE))


def test_the_manual_lists_exactly_the_operators():
    manual = (ROOT / "docs/reference/operators.md").read_text()
    table = manual.split("| Kind | Operators |")[1].split("\n\n")[0]
    assert set(re.findall(r"\b[A-Z]\w+", table)) == OPERATORS


def late_operators():
    """Those that the families leave out, at the opset that brought Swish."""
    n = networks.Network(24)
    x = n.input(3, 5)
    whole = n("Constant", value_ints=[1, -2, 3, 0, 7])
    n.outputs += [n("Swish", x, alpha=1.5), n("Mul", x, n("CastLike", whole, x))]
    return n


def test_late_operators(tmp_path):
    n = late_operators()
    networks.check(n.save(tmp_path), n.inputs, tmp_path, 2e-5, "--precision", "fp32")


def test_every_operator_has_a_case():
    used = {node.op_type for node in late_operators().nodes}
    for opset in (21, 9):  # those that test_operators.py always tries
        for index, family in enumerate(FAMILIES):
            cases = Cases(opset, [int(opset == 9), index])
            family(cases)
            used |= {node.op_type for node in cases.nodes}
    assert used | {"If", "DynamicQuantizeLSTM"} == OPERATORS  # see test_subgraphs.py and test_quantized.py


def test_every_primitive_has_a_meaning_in_shaders():
    text = (BAKE / "layers/operators.glsl").read_text()
    found = re.findall(r"^(?:#define|vec4) op_(\w+)\((.*?)\)", text, re.MULTILINE)
    assert "add" in PRIMITIVES
    assert {name: str(arguments.count(",") + 1) for name, arguments in found} == PRIMITIVES


def test_every_primitive_serves_an_operator():
    used = re.findall(r"(?:OPERATOR_|(?:UNARY|BINARY|WITH_NUMBER)\(\s*[\w>-]+,\s*)(\w+)", IMPORTER)
    assert set(PRIMITIVES) - set(used) == set()
