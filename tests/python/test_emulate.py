"""shoal.emulate gives what the command does, and arrays go to and from the places that assembly names."""

import json
import re
from typing import Any

import numpy as np
import pytest

import shoal

TRIPLE = 'imm f"3.0" $nowrite\nfvmul $lm0v $aluf $ln0v\n'
HAZARD = "lpassa $lm0 $lr0\nlpassa $lr0 $ln0\n"
# Each memory with an address, as assembly names that place in the last but one of them, and its index.
PLACES: dict[Any, tuple[str, int]] = {
    ("grf0", 6): ("$lr6n3c1b7m15p2", 4094),
    ("grf1", 6): ("$ls6n3c1b7m15p2", 4094),
    ("lm0", 4000): ("$lm4000n3c1b7m15p2", 4094),
    ("lm1", 2): ("$ln2n3c1b7m15p2", 4094),
    ("l1bm", 5): ("$lb5n3c1b6", 62),
    ("l2bm", 64): ("$lc64n3c0", 6),
    ("pdm", 7): ("$p7n2", 2),
    ("dram", 70000): ("$d70000n2", 2),
}


def test_every_lane_computes_on_its_own_numbers():
    x = np.random.default_rng(0).integers(-1000, 1000, (4096, 8)).astype(np.float32) / 8
    with shoal.emulate(TRIPLE, {"lm0": x}) as result:
        np.testing.assert_array_equal(result.read("lm1", 8), 3 * x, strict=True)
        assert (result.steps, result.mau_ops, result.alu_ops) == (2, 1, 1)
    with pytest.raises(ValueError, match="closed"):
        result.read("lm1", 8)


def test_one_row_goes_to_every_memory_and_several_to_the_first():
    row, rows = np.array([1, 2], np.float32), np.array([[5], [6], [7]], np.float32)
    found = shoal.emulate(TRIPLE, {"lm0": row, ("lm0", 2): rows}).read("lm1", 3)
    assert found[:4].tolist() == [[3, 6, 15], [3, 6, 18], [3, 6, 21], [3, 6, 0]]
    assert (found[4:] == [3, 6, 0]).all()


def test_places_are_those_of_d_set_and_d_get():
    word = 0x0123456789ABCDEF
    inputs = {place: np.zeros((index + 1, 1), np.uint64) for place, (_, index) in PLACES.items()}
    for rows in inputs.values():
        rows[-1] = word
    printed = shoal.emulate("".join(f"d getd {name} 1\n" for name, _ in PLACES.values()), inputs).output
    assert [int(re.findall(r"0x(\w+)", line)[0], 16) for line in printed] == [word] * len(PLACES)

    result = shoal.emulate("".join(f"d set {name} 1 {word:016x}\n" for name, _ in PLACES.values()))
    for place, (_, index) in PLACES.items():
        found = result.read(place, 1, np.uint64)
        assert np.argwhere(found).tolist() == [[index, 0]]
        assert found[index, 0] == word
        assert result.read(place, 3, np.uint16)[index].tolist() == [0x0123, 0x4567, 0x89AB]


def test_the_lines_and_the_counts_are_the_commands(cli):
    cli.write("a.vsm", f"d set $lm0 1 3f80000040000000\n{TRIPLE}d getf $ln0n0c0b0m0 1\n")
    *lines, counts = cli("emulate", "a.vsm", "--stats").stdout.splitlines()
    result = shoal.emulate("a.vsm", threads=1)
    assert result.output == lines
    assert "(3, 6)" in lines[3]
    assert [result.steps, result.mau_ops, result.alu_ops, 0] == list(map(int, re.findall(r"\d+", counts)))
    checked = shoal.emulate(cli.folder / "a.vsm", run=False)
    assert (checked.steps, checked.output) == (result.steps, [])


def test_a_broken_rule_raises_what_the_command_reports(cli):
    cli.write("a.vsm", HAZARD)
    with pytest.raises(shoal.CheckError) as raised:
        shoal.emulate("a.vsm")
    (finding,) = raised.value.findings
    assert (finding.kind, raised.value.line) == ("grf-hazard", 2)
    assert f"a.vsm:2: {finding.message} [grf-hazard]" in cli("emulate", "a.vsm", status=1).stderr
    assert (
        shoal.emulate("a.vsm", {"lm0": np.array([-9], np.int64)}, check=False).read("lm1", 1, np.int64)[7]
        == -9
    )


def test_an_exported_shader_draws_its_picture(cli):
    source = "void mainImage(out vec4 color, vec2 p) { color = vec4(p.x * p.y + iTime, 0, 0, 1); }"
    program = shoal.export(source, "vsm", "a.vsm", size=(16, 8), time=2)
    manifest = json.loads((cli.folder / "a.vsm.json").read_text())
    given, taken = manifest["input"], manifest["output"]
    words = np.array([[int(word, 16) for word in given["first_tile"]]], np.uint64)
    result = shoal.emulate(program, {("pdm", given["address"]): words})
    red = result.read(("pdm", taken["address"]), 2 * taken["long_words_per_plane"])[0]
    x, y = np.meshgrid(np.arange(16), np.arange(8))
    number = 4 * (y // 2 * 8 + x // 2) + 2 * (y & 1) + (x & 1)
    index = sum((number >> bit & 1) << place for bit, place in enumerate(taken["address_bits"]))
    np.testing.assert_array_equal(red[index], (x + 0.5) * (y + 0.5) + 2)
    assert result.steps == manifest["statistics"]["steps"]


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ({"lm2": np.array([1], np.float32)}, ValueError, "a memory must be one of 'grf0'"),
        ({"lm0": [1.0, 2.0]}, TypeError, "must be a NumPy array"),
        ({"lm0": np.array([True] * 4)}, TypeError, "integers or floats"),
        ({"lm0": np.array([1, 2, 3], np.float16)}, ValueError, "whole words"),
        ({"pdm": np.zeros((5, 2))}, ValueError, "5 rows, but a board has only 4"),
        ({("lm0", -1): np.array([1], np.float32)}, ValueError, "an address must be from 0"),
        ({("grf0", 511): np.array([1, 2], np.float32)}, shoal.ShoalError, "last address is 511"),
        ({("l1bm", 8191): np.array([1, 2, 3], np.float32)}, shoal.ShoalError, "last address is 8191"),
        (np.array([1], np.float32), TypeError, "must be a dict"),
    ],
)
def test_bad_inputs(inputs, kind, message):
    with pytest.raises(kind, match=message):
        shoal.emulate(TRIPLE, inputs)


def test_bad_programs_and_reads():
    with pytest.raises(shoal.ShoalError, match="fvmull") as raised:
        shoal.emulate("nop\nfvmull $lm0 $lm0 $ln0\n", name="mine.vsm")
    assert (raised.value.file, raised.value.line) == ("mine.vsm", 2)
    with pytest.raises(shoal.ShoalError) as raised:
        shoal.emulate("absent.vsm")
    assert raised.value.kind == "file"
    with pytest.raises(shoal.ShoalError, match="last address is 4095"):
        shoal.emulate("lpassa $lm0 $ln0").read("lm0", 10**7)
    with pytest.raises(shoal.TimedOutError):
        shoal.emulate("fvmul $lm0v $lm0v $ln0v\n" * 100_000, check=False, timeout=0.05)
