"""Reading the IR's text back, and what single passes do to short examples of it."""

import re

import pytest

from tests.compiler.generator import generate
from tests.helpers import ROOT, SHOAL, output_of

CASES = sorted(ROOT.glob("tests/passes/*.ir"))


def run_passes(path, *passes) -> str:
    return output_of(SHOAL.parent / "tests/passes/run_passes", path, *passes)


def renumbered(text: str) -> list[str]:
    """The lines, with names numbered in the order that they appear, since constants take numbers too."""
    lines, names = [], dict[str, str]()

    def rename(name: re.Match[str]) -> str:
        return names.setdefault(name[0], f"{name[0][0]}{len(names)}")

    for line in text.splitlines():
        if line.startswith(("shoal-ir", "function", "setup")):
            names = {old: new for old, new in names.items() if old[0] == "$" and not line.startswith("shoal")}
        if line and not line.startswith(";"):
            lines.append(re.sub(r"[%^$]\d+", rename, line))
    return lines


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_a_pass(shoal, case):
    before, after = case.read_text().split("\n; after\n")
    passes = re.findall(r"^; passes: (.*)", before, re.MULTILINE)[0].split()
    found = run_passes(shoal.write("before.ir", before), *passes)
    assert renumbered(found) == renumbered(run_passes(shoal.write("after.ir", after)))


@pytest.mark.parametrize("device", ["cpu", "interp"])
@pytest.mark.parametrize(
    "shader",
    [
        "examples/pathtracer.glsl",
        "examples/marbling/main.glsl",
        "examples/compute/scan.comp",
        "examples/compute/gemm_cooperative.comp",
        "tests/shaders/language/arrays-of-structs.glsl",
        "tests/shaders/host/not-a-number.glsl",
        1,
        2,
    ],
)
def test_an_export_is_read_back_whole(shoal, shader, device):
    path = shoal.write("random.glsl", generate(shader)) if isinstance(shader, int) else ROOT / shader
    options = ["--no-optimize"] if device == "interp" else ["--lanes", 4]
    exported = shoal("export", path, "--to", "ir", "--device", device, *options).stdout
    assert renumbered(run_passes(shoal.write("shader.ir", exported))) == renumbered(exported)


def test_every_kind_of_immediate_is_read_back():
    path = ROOT / "tests/shaders/every-immediate.ir"
    assert renumbered(run_passes(path)) == renumbered(path.read_text())


def test_check_takes_it_as_windows_saves_it_and_render_says_that_it_cannot(shoal):
    text = CASES[0].read_text().replace("\n", "\r\n")
    assert shoal("check", shoal.write("a b.IR", text.encode("utf-16"))).stdout.endswith(": ok\n")
    assert "checked but not run" in shoal("render", "a b.IR", "-o", "a.png", status=1).stderr
    assert "shoal-ir" in shoal("check", shoal.write("empty.ir", ""), status=1).stderr
    assert "version 2" in shoal("check", shoal.write("new.ir", "shoal-ir 2 fast"), status=1).stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("%y: float = fsqrt %x", "6:13: expected the name of an op"),
        ("%y: float = fadd %x, %z", "6:22: %z is not defined"),
        ("%x: float = fneg %x", "6:1: %x is defined twice"),
        ("%y: float = fadd %x, 1", "6:1: the types are wrong"),
        ("fadd %x, %x", "needs '%name: type ='"),
        ("%y: float = fneg 1e39", "too large for a float"),
        ("%y: float = fneg %x %x", "expected the end of the line"),
        ("%y: float = load $v 2", "no such element"),
        ("%y: float = hoisted #0", "no such result"),
        ("%y: float = uniform 0", "no uniform lies there"),
        ("%y: float = result", "a result must follow"),
        ("%y: int = builtin #0", "only a compute kernel"),
        ("call @f %x", "the callee does not come first"),
        ("if true\nend", "7:1: an if needs one else"),
        ("block\n%y: float = fneg %x\nend\n%z: float = fneg %y", "9:1: an operand is out of scope"),
        ("^a: block\nend\nexit ^a", "does not enclose"),
        ("^a: block\nexit ^a\nend", "needs '.unreached'"),
        ("loop\nend\n%y: float = fneg %x", "8:1: nothing reaches this"),
        ("loop %x\nend %x", "a parameter for each"),
        ("^a: block\nexit ^a 1\nend.unreached\n%y: float = result", "do not match"),
        ("block", "ends inside a region"),
    ],
)
def test_faults_are_named_and_placed(shoal, lines, message):
    head = 'shoal-ir 1 fast\nlocal $v "v" size 2 float\nfunction @f "f"\nblock\n%x: float = param\n'
    assert message in shoal("check", shoal.write("bad.ir", f"{head}{lines}\nend\n"), status=1).stderr
