"""Measures each maths function's worst error against NumPy's double precision.

The table in docs/reference/accuracy.md is the bound: a result that is worse than the one listed fails.
Run with -s to print the measured rows.
"""

import math
import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from tests.helpers import ROOT

SIDE = 256
COUNT = SIDE * SIDE


def linear(low, high):
    return lambda random: random.uniform(low, high, COUNT)


def spread(low, high, signed=True):
    """Even in the exponent."""

    def draw(random):
        sizes = np.exp(random.uniform(math.log(low), math.log(high), COUNT))
        return sizes * random.choice([-1, 1], COUNT) if signed else sizes

    return draw


def mixed(first, second):
    return lambda random: np.where(np.arange(COUNT) % 2, first(random), second(random))


def near_one(random):
    return (1 - spread(1e-7, 1, signed=False)(random)) * random.choice([-1, 1], COUNT)


@dataclass
class Case:
    glsl: str
    exact: Callable[..., Any]
    x: Callable[..., Any]
    y: Callable[..., Any] | None = None
    absolute_in_fast: bool = False


ANGLES = mixed(linear(-1e5, 1e5), spread(1e-6, 1e5))
POSITIVE = mixed(spread(1e-37, 1e38, signed=False), linear(2, 4))
FAR_FROM_ONE = mixed(spread(1e-37, 0.5, signed=False), spread(2, 16, signed=False))
CASES = {
    "sin": Case("sin(x)", np.sin, ANGLES, absolute_in_fast=True),
    "cos": Case("cos(x)", np.cos, ANGLES, absolute_in_fast=True),
    "tan": Case("tan(x)", np.tan, mixed(linear(-1.5, 1.5), spread(1e-6, 1.5))),
    "asin": Case("asin(x)", np.arcsin, mixed(near_one, spread(1e-6, 1))),
    "acos": Case("acos(x)", np.arccos, mixed(near_one, linear(-1, 1))),
    "atan": Case("atan(x)", np.arctan, mixed(spread(1e-20, 1e20), linear(-4, 4))),
    "atan(y, x)": Case("atan(x, y)", np.arctan2, spread(1e-3, 1e3), spread(1e-3, 1e3)),
    "sinh": Case("sinh(x)", np.sinh, mixed(linear(-89, 89), spread(1e-6, 4))),
    "cosh": Case("cosh(x)", np.cosh, mixed(linear(-89, 89), spread(1e-6, 4))),
    "tanh": Case("tanh(x)", np.tanh, mixed(spread(1e-20, 1e20), linear(-3, 3))),
    "asinh": Case("asinh(x)", np.arcsinh, mixed(spread(1e-15, 1e38), linear(-3, 3))),
    "acosh": Case("acosh(x)", np.arccosh, mixed(spread(1, 1e38, signed=False), linear(1, 1.5))),
    "atanh": Case("atanh(x)", np.arctanh, mixed(near_one, spread(1e-15, 0.9))),
    "exp": Case("exp(x)", np.exp, mixed(linear(-87, 88), spread(1e-6, 4))),
    "exp2": Case("exp2(x)", np.exp2, mixed(linear(-125, 127.9), spread(1e-6, 4))),
    "log": Case("log(x)", np.log, FAR_FROM_ONE),
    "log near 1": Case("log(x)", np.log, linear(0.5, 2), absolute_in_fast=True),
    "log2": Case("log2(x)", np.log2, FAR_FROM_ONE),
    "log2 near 1": Case("log2(x)", np.log2, linear(0.5, 2), absolute_in_fast=True),
    "pow": Case(
        "pow(x, y)", np.power, mixed(spread(0.01, 100, signed=False), linear(0.5, 2)), linear(-16, 16)
    ),
    "sqrt": Case("sqrt(x)", np.sqrt, POSITIVE),
    "inversesqrt": Case("inversesqrt(x)", lambda x: x**-0.5, POSITIVE),
    "x / y": Case("x / y", np.divide, spread(1e-15, 1e15), spread(1e-15, 1e15)),
}


def as_floats(rows):
    return np.array(rows, np.float32).astype(np.float64)


def evaluate(shoal, expressions, x, y, *options):
    """Each expression on its own arguments, in one picture with a band of rows for each."""
    rows = len(x[0]) // SIDE
    arguments = np.zeros((len(expressions), rows, SIDE, 4), np.float32)
    arguments[..., 0] = np.reshape(x, arguments.shape[:3])
    arguments[..., 1] = np.reshape(y, arguments.shape[:3])
    path = shoal.write("arguments.npy", "")
    np.save(path, arguments.reshape(-1, SIDE, 4))
    choices = "".join(f"if (band == {i}) color.r = {glsl};\n" for i, glsl in enumerate(expressions))
    source = f"""void mainImage(out vec4 color, vec2 pixel) {{
        vec4 arguments = texelFetch(iChannel0, ivec2(pixel), 0);
        float x = arguments.x, y = arguments.y;
        int band = int(iResolution.y - pixel.y) / {rows};
        {choices} }}"""
    size = f"{SIDE}x{rows * len(expressions)}"
    picture = shoal.render(source, "--channel", f"0={path},filter=nearest", *options, size=size)
    return picture[..., 0].reshape(len(expressions), -1).astype(np.float64)


def ulps(found, exact):
    return np.abs(found - exact) / np.spacing(np.abs(exact).astype(np.float32))


def vulkan_allows(name, x, y):
    """Vulkan's bound in ulp, for the functions where it is tight enough to matter."""
    if name == "pow":
        return 3 + 2 * np.abs(y * np.log2(x)) + np.abs(y) * np.maximum(8, 3 * np.abs(np.log2(x)))
    if name in ("exp", "exp2", "cosh"):
        return 3 + 2 * np.abs(x)
    return {"log": 3, "log2": 3, "inversesqrt": 2, "x / y": 2.5}.get(name, 4096)


def documented_errors():
    rows = re.findall(
        r"^\| `(.+?)` \|[^|]*\| (\S+)[^|]*\| (\S+)[^|]*\|$",
        (ROOT / "docs/reference/accuracy.md").read_text(),
        re.M,
    )
    return {name: {"fast": float(fast), "precise": float(precise)} for name, fast, precise in rows}


@pytest.mark.unsanitized
@pytest.mark.parametrize("mode", ["fast", "precise"])
@pytest.mark.parametrize("cpu", ["native", "x86-64-v2"])
def test_worst_errors(shoal, mode, cpu):
    if cpu != "native" and platform.machine() != "x86_64":
        pytest.skip("only x86 has processors without a fused multiply-add")
    random = np.random.default_rng(1)
    x = as_floats([case.x(random) for case in CASES.values()])
    y = as_floats([(case.y or case.x)(random) for case in CASES.values()])
    options = ("--math", mode, "--cpu", cpu, "--lanes", 16)
    found = evaluate(shoal, [case.glsl for case in CASES.values()], x, y, *options)
    worst = {}
    for i, (name, case) in enumerate(CASES.items()):
        exact = case.exact(x[i], y[i]) if case.y else case.exact(x[i])
        is_absolute = mode == "fast" and case.absolute_in_fast
        errors = np.abs(found[i] - exact) if is_absolute else ulps(found[i], exact)
        worst[name] = errors.max()
        print(f"{cpu} {mode} {name}: {worst[name]:.3g}")
        if not is_absolute:
            assert (errors <= vulkan_allows(name, x[i], y[i])).all(), name
    documented = documented_errors()
    assert {name: error for name, error in worst.items() if not error <= documented[name][mode]} == {}


def edge_results(shoal, mode, expressions, x, y):
    def fill(values):
        return [np.full(SIDE, value) for value in values]

    return evaluate(shoal, expressions, fill(x), fill(y), "--math", mode)[:, 0]


@pytest.mark.parametrize("mode", ["fast", "precise"])
def test_edges_of_the_domain(shoal, mode):
    inf, nan = math.inf, math.nan
    edges = [
        ("sin(x)", 0, 0, 0), ("cos(x)", 0, 0, 1), ("sin(x)", inf, 0, nan), ("cos(x)", nan, 0, nan),
        ("exp(x)", 0, 0, 1), ("exp(x)", -inf, 0, 0), ("exp(x)", 100, 0, inf), ("exp(x)", nan, 0, nan),
        ("exp2(x)", 10, 0, 1024), ("exp2(x)", -200, 0, 0), ("exp2(x)", inf, 0, inf),
        ("log(x)", 1, 0, 0), ("log(x)", 0, 0, -inf), ("log(x)", -1, 0, nan), ("log(x)", inf, 0, inf),
        ("log2(x)", 1024, 0, 10), ("log2(x)", nan, 0, nan),
        ("pow(x, y)", 0, 0, 1), ("pow(x, y)", 0, 0.01, 0), ("pow(x, y)", 0, -1, inf),
        ("pow(x, y)", 1, 77.7, 1),
        ("pow(x, y)", 2, 10, 1024), ("pow(x, y)", -2, 2, nan), ("pow(x, y)", nan, 0.5, nan),
        ("pow(x, y)", inf, 0.5, inf), ("pow(x, 3.)", -2, 0, -8), ("pow(x, 20.)", -2, 0, nan),
        ("asin(x)", 1.5, 0, nan), ("acos(x)", 1, 0, 0), ("atan(x, y)", 0, 0, 0), ("atan(x, y)", nan, 0, nan),
        ("atan(x, y)", 0, nan, nan), ("tanh(x)", inf, 0, 1), ("tanh(x)", -50, 0, -1),
        ("sinh(x)", -inf, 0, -inf), ("cosh(x)", 0, 0, 1), ("asinh(x)", inf, 0, inf),
        ("acosh(x)", 1, 0, 0), ("acosh(x)", -9, 0, nan), ("atanh(x)", 1, 0, inf), ("atanh(x)", 2, 0, nan),
    ]  # fmt: skip
    expressions, x, y, _ = zip(*edges, strict=True)
    found = edge_results(shoal, mode, expressions, x, y)
    wrong = [
        (edge, got) for edge, got in zip(edges, found, strict=True) if not np.array_equal(got, edge[3], True)
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("mode", "largest", "allowed"), [("fast", 1e6, 3e-7), ("fast", 1e7, 1e-3), ("precise", 3e38, 2e-7)]
)
def test_sine_of_large_angles(shoal, mode, largest, allowed):
    x = as_floats([spread(1e5, largest)(np.random.default_rng(2))[: 64 * SIDE]] * 2)
    found = evaluate(shoal, ["sin(x)", "cos(x)"], x, x, "--math", mode)
    assert np.abs(found - [np.sin(x[0]), np.cos(x[1])]).max() <= allowed


def test_fast_sine_stays_bounded(shoal):
    x = as_floats([spread(1, 3e38)(np.random.default_rng(3))[: 64 * SIDE]] * 2)
    assert np.abs(evaluate(shoal, ["sin(x)", "cos(x)"], x, x)).max() <= 1
