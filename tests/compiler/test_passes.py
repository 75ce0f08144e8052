"""Every target's passes go through the runner, which can time them and print what they leave."""

import re

import pytest

from tests.helpers import ROOT

SHADER = """void mainImage(out vec4 color, vec2 pixel) {
    color = vec4(0);
    for (int i = 0; i < 3; i++) if (pixel.x > float(i)) color += sin(pixel.y + iTime);
}"""
KERNEL = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float data[]; };
void main() { data[gl_GlobalInvocationID.x] = sin(float(gl_GlobalInvocationID.x)); }"""
COMMANDS = {
    "cpu:predicate": "render a.glsl --size 8x8 -o a.png",
    "cpu:barriers": "dispatch a.comp --groups 1 --zeros 0=8 -o a.npz",
    "tensors:legalize": "export a.glsl --size 8x8 --to onnx -o a.onnx",
    "onnx:expand": "export a.glsl --size 8x8 --to onnx -o a.onnx",
    "mncore2:divide-work": "export a.glsl --to vsm -o a.vsm",
    "gpu:tight-loops": "export a.glsl --to isa --machine rdna3 -o a.s",
    "rdna3:effects": "export a.comp --to isa --machine rdna3 -o a.s",
    "profile:traces": "analyze a.glsl --size 8x8 --machine arc",
}


@pytest.fixture
def sources(shoal):
    shoal.write("a.glsl", SHADER)
    shoal.write("a.comp", KERNEL)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_pass_is_timed_and_printed(shoal, sources, name):
    said = shoal(*COMMANDS[name].split(), "--time-passes", "--print-pass", name).stderr
    assert re.search(rf"^; {name} +[\d.]+ ms +[1-9]\d* instructions$", said, re.MULTILINE)
    assert set(re.findall(r"^; after (.*)", said, re.MULTILINE)) == {name}


def test_the_printed_ir_is_that_of_its_pass_and_can_be_read_back(shoal, sources):
    before, after = (shoal("check", "a.glsl", "--print-pass", name).stderr for name in ("textures", "math"))
    assert " sin " in before
    assert " sin " not in after
    shoal("check", shoal.write("after.ir", after))


def test_an_unknown_pass_is_an_error_that_lists_the_real_ones(shoal, sources):
    said = shoal("check", "a.glsl", "--print-pass", "hoits", status=1).stderr
    assert "'hoits'" in said
    assert "cpu:hoist" in said


def test_every_shared_pass_is_called():
    code = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    defined = re.findall(r"^\w+ (pass_\w+)\(", code, re.MULTILINE)
    assert len(defined) > 20
    assert [name for name in defined if code.count(f"{name}(") < 2] == []
