"""SPIR-V from compilers newer than the system's validator. Each source in modules/ says how it was built."""

import struct
import subprocess

import numpy as np
import pytest

from tests.helpers import require_tool
from tests.kernels.compute import GLSLC, MODULES, SLANG, refusal, run

OP_SOURCE, OP_MEMORY_MODEL, OP_CAPABILITY, OP_LOAD, OP_F_MUL = 3, 14, 17, 61, 133
OP_EXTENSION, OP_TYPE_FLOAT, OP_FMA, CAPABILITY_BFLOAT = 10, 22, 4427, 5116
SCALED = ["--push", "hex:" + struct.pack("<If", 3, 2).hex(), "--device", "interp"]
X = {0: np.arange(4, dtype=np.float32)}


def instructions(path):
    words, at = np.fromfile(path, "<u4").tolist(), 5
    found = [words[:at]]
    while at < len(words):
        found.append(words[at : (at := at + (words[at] >> 16))])
    return found


def first(module, opcode):
    return next(words for words in module[1:] if words[0] & 0xFFFF == opcode)


def write(shoal, module):
    return shoal.write("changed.spv", np.array([word for words in module for word in words], "<u4").tobytes())


def module_of(compiler, entry):
    return (SLANG, ["--entry", entry]) if compiler == "slang" else (MODULES / f"features.{entry}.spv", [])


@pytest.mark.parametrize("compiler", ["slang", "naga"])
def test_a_texture_is_halved(shoal, compiler, device):
    path, options = module_of(compiler, "shrink")
    texels = np.random.default_rng(0).random((8, 8, 4), np.float32)
    halved = run(shoal, path, {0: texels}, "--image", "2=4x4", *options, "--device", device)["2"]
    np.testing.assert_allclose(halved, texels.reshape(4, 2, 4, 2, 4).mean(axis=(1, 3)), atol=1e-6)


COUNTS = [480, 496, 512, 528] + [0] * 60


def test_shared_atomics_pass_the_checker(shoal):
    assert run(shoal, SLANG, {}, "--entry", "count", "--zeros", "3=64", "--check")["3"].tolist() == COUNTS


def test_a_module_that_lacks_the_zero_fill_of_wgsl_is_reported(shoal):
    """wgpu for Python asks naga to leave it out."""
    path = MODULES / "features.count.spv"
    assert run(shoal, path, {}, "--zeros", "0=64")["0"].tolist() == COUNTS
    assert "uninitialised shared memory" in refusal(shoal, path, {}, "--zeros", "0=64", "--check")


def test_a_pointer_in_slang_and_its_line(shoal):
    options = ["--entry", "scale", "--set", "scale=3"]
    assert run(shoal, SLANG, {"numbers": X[0]}, *options)["numbers"].tolist() == [0, 3, 6, 9]
    lines = (MODULES / "features.slang").read_text().splitlines()
    line = 1 + lines.index("    job.numbers[id.x] *= job.scale;")
    assert f"features.slang:{line}: " in refusal(shoal, SLANG, {"numbers": X[0]}, *options, "--check")


def test_a_buffer_is_called_by_its_own_name(shoal):
    assert "binding 3 ('counts') is missing" in refusal(
        shoal, SLANG, {}, "--entry", "count", "--device", "interp"
    )


def test_several_entry_points_are_named(shoal):
    assert "shrink, count, scale" in refusal(shoal, SLANG, {}, "--entry", "paint")
    result = shoal("dispatch", SLANG, "--groups", 1, "--image", "0=4x4", "--image", "2=4x4", "--check")
    assert "unless --entry names another" in result.stderr


@pytest.mark.parametrize("path", [SLANG, MODULES / "features.paint.spv"])
def test_fragment_shaders_render(shoal, path):
    y, x = (np.mgrid[:4, :8] + 0.5) / 8
    np.testing.assert_allclose(
        shoal.render(path, size="8x4")[..., :3], np.dstack([x, y, np.full_like(x, 0.25)])
    )


def test_optimised_code_takes_its_push_constants_as_bytes(shoal):
    assert run(shoal, GLSLC, X, *SCALED)["0"].tolist() == [0, 2, 4, 3]


def test_a_future_language_and_an_unused_capability_do_not_matter(shoal):
    module = instructions(SLANG)
    first(module, OP_SOURCE)[1] = 99
    module.insert(1, [2 << 16 | OP_CAPABILITY, 7777])
    assert run(shoal, write(shoal, module), {}, "--entry", "count", "--zeros", "3=64")["3"][0] == 480


@pytest.mark.parametrize(("capability", "name"), [(6030, "FMAKHR"), (7777, "number 7777")])
def test_a_lacking_capability_is_named(shoal, capability, name):
    module = instructions(GLSLC)
    module.insert(1, [2 << 16 | OP_CAPABILITY, capability])
    module.insert(3, [4 << 16 | OP_EXTENSION, *np.frombuffer(b"SPV_KHR_fma\0", "<u4").tolist()])
    product = first(module, OP_F_MUL)
    product[:] = [6 << 16 | OP_FMA, *product[1:], product[-1]]
    complaint = refusal(shoal, write(shoal, module), X, *SCALED)
    assert f"needs the capability {name}" in complaint
    assert "invalid" not in complaint


@pytest.mark.parametrize("path", [SLANG, GLSLC])
@pytest.mark.parametrize("damage", ["operand", "length", "end", "model"])
def test_damaged_modules_are_refused(shoal, path, damage):
    module = instructions(path)
    if damage == "operand":
        first(module, OP_LOAD)[3] = first(module, OP_LOAD)[1]
    elif damage == "length":
        first(module, OP_LOAD)[0] |= 0xFFFF << 16
    else:
        module.remove(first(module, OP_MEMORY_MODEL)) if damage == "model" else module.pop()
    assert "invalid SPIR-V" in refusal(shoal, write(shoal, module), {})


@pytest.mark.parametrize(("last", "message"), [(3 << 16, "runs past the end"), (0, "has a length of 0")])
def test_a_cut_module_is_not_blamed_on_its_language(shoal, last, message):
    assert message in refusal(shoal, write(shoal, [*instructions(SLANG), [last | OP_LOAD]]), {})


def test_a_bfloat_uniform_keeps_its_initial_value(shoal):
    """The system's glslang lacks the type, so a half is relabelled: its 2 has the same bits."""
    source = """#version 450
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(location = 0) uniform float16_t gain = 2.0hf;
    layout(binding = 0) buffer Y { float y; };
    void main() { y = float(gain); }"""
    path = shoal.folder / "half.spv"
    subprocess.run(
        [require_tool("glslangValidator"), "-G", shoal.write("half.comp", source), "-o", path], check=True
    )
    module = instructions(path)
    half = next(words for words in module[1:] if words[0] & 0xFFFF == OP_TYPE_FLOAT and words[2] == 16)
    half[:] = [half[0] + (1 << 16), *half[1:], 0]
    module.insert(1, [2 << 16 | OP_CAPABILITY, CAPABILITY_BFLOAT])
    assert run(shoal, write(shoal, module), {}, "--zeros=0=1", "--device=interp")["0"].tolist() == [2]
