"""The places that must know of an op, where neither the compiler nor the verifier can tell."""

import re

from tests.harness import ROOT

SOURCE = ROOT / "src"


def ops(macro):
    names = set(re.findall(rf"^{macro}\((\w+),", (SOURCE / "ir/ops.h").read_text(), re.MULTILINE))
    assert len(names) > 10
    return names


def test_pytorch_keeps_idle_lanes_out_of_the_gradient_of_every_math_op():
    guarded = re.search(
        r'OPS = frozenset\(\s*"""(.*?)"""', (SOURCE / "back/tensor/prelude.py").read_text(), re.DOTALL
    )
    assert guarded
    assert ops("MATH_OP") - set(guarded[1].split()) == set()


def test_every_math_op_has_a_derivative():
    rules = re.findall(r"case OP_(\w+):", (SOURCE / "pass/gradient/rules.c").read_text())
    assert ops("MATH_OP") - set(rules) == set()


def test_something_makes_every_arithmetic_op():
    makers = [*SOURCE.glob("front/**/*.c"), *SOURCE.glob("ir/e[lm]*.c")]
    made = {name for path in makers for name in re.findall(r"\b(?:OP|ir)_(\w+)", path.read_text())}
    assert (ops("MATH_OP") | ops("BASIC_OP")) - made == set()
