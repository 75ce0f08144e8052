"""shoal emulate: what instructions compute, how data move, and what bad programs are told."""

import re

import pytest

from tests.mncore.emulator import run
from tests.mncore.programs import INSTRUCTIONS, MASKS, PE, TRANSFERS


def test_instructions(shoal):
    program = "".join(
        f"d set $lr0{PE} 1 {x}\nd set $ls0{PE} 1 {y or x}\n{opcode} $lr0 {'$ls0' if y else ''} $ln0 $omr1\n"
        f"d getd $ln0{PE} 1\nd get $omr1{PE} 1\n"
        for opcode, x, y, _, _ in INSTRUCTIONS
    )
    output = shoal("emulate", shoal.write("program.vsm", program)).stdout
    found = re.findall(r"\(0x(\w+)\).*\n.*Mask\{(\d+)\}", output)
    assert found == [(result, str(flags)) for *_, result, flags in INSTRUCTIONS]


def test_the_form_of_the_dump(shoal):
    program = f'imm f"1.5" $lr8\nd getf $lr8{PE} 1 # why\nd get $lr8n3c1b7m15p3 1\nquit\nnot read'
    assert shoal("emulate", shoal.write("program.vsm", program), "--stats").stdout.splitlines() == [
        f"DEBUG-GREG0({PE},8):(1.5, 1.5) (0x3fc00000, 0x3fc00000) #d getf $lr8{PE} 1",
        "DEBUG-GREG0(n3c1b7m15p3,8):(f:0.125, i:{{0x3FC0,0x0},{0x3FC0,0x0}}, v:0x3FC000003FC00000)"
        " #d get $lr8n3c1b7m15p3 1",
        "1 steps, 0 MAU operations, 1 ALU operations, 0 complaints",
    ]


@pytest.mark.parametrize("options", [[], ["--check"]])
def test_what_a_failed_export_leaves_does_not_pass_in_silence(shoal, options):
    assert "empty.vsm has no steps" in shoal("emulate", shoal.write("empty.vsm", ""), *options).stderr
    assert shoal("emulate", shoal.write("one.vsm", 'imm i"1" $lr0\n'), *options).stderr == ""


def test_masks_forwarding_and_indexing(shoal):
    assert run(shoal, MASKS) == [
        *("0000000700000000", "0000000000000007", "0000000700000007", "0000000000000000"),
        *("0000000000000000", "0000000800000008", "0000000100000001"),
    ]


def test_transfers_up_and_down(shoal):
    """PE 13 of L1B 5 of L2B 6 goes to 64 + 8 * 5 + 5 in its L2BM, and to 128 * 6 + 16 * 6 + 13 in the PDM."""
    assert run(shoal, TRANSFERS) == [f"{value:016x}" for value in (42, 42, 16 * 42, 11)]


def test_complaints_name_the_line_and_do_not_stop_the_run(shoal):
    path = shoal.write("late.vsm", f'imm i"1" $lr0v\niinc $lr0v $ls0v\nd getd $ls0{PE} 1\n')
    result = shoal("emulate", path, status=1)
    assert re.search(r"late.vsm:2: .*\[grf-hazard\]", result.stderr)
    assert "0x0000000200000002" in result.stdout
    assert "DEBUG" not in shoal("emulate", path, "--check", status=1).stdout
    shoal("emulate", path, "--check", "--no-check", status=2)


def test_a_file_as_windows_saves_it(shoal):
    text = f'# コメント\r\nimm i"3" $lr0\r\nd getd $lr0{PE} 1'.encode("utf-16")
    assert "0x0000000300000003" in shoal("emulate", shoal.write("program.vsm", text)).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fvdiv $lr0 $ls0 $t", "2:1: 'fvdiv': unknown opcode"),
        ("iinc $lr512 $t", "2:6: '$lr512': the address is past the end"),
        ("iinc $lr1 $t", "multiples of the width"),
        ("iadd -$lr0 $ls0 $t", "cannot take this input"),
        ("iadd $lr0 $peid $t", "cannot take this input"),
        ("iinc $lr0 $t $nowrite", "cannot take this destination"),
        ("iinc $lr0 $omr16", "cannot take this destination"),
        ("iadd $lr0 $ls0", "too few operands"),
        ('imm i"2147483648" $t', "out of range"),
        ("l1bmd $t $lb8", "not aligned"),
        ("mvp/n10 $p0@0 $d0@0", "multiple of 64"),
        ("d set $lm0 2 0000000000000000", "16 hexadecimal digits"),
        ("d get $lm0n4 1", "no such place"),
        ("fmwrite $t $llx0", "cannot take this destination"),
        ("hmread $lx0 $t", "cannot take this input"),
        ("hbfn/5 $t $t", "from 6 to 9"),
        ("mvb/n64 $p0@0 $d0@0", "does not support this form of MV"),
    ],
)
def test_bad_programs(shoal, line, message):
    assert message in shoal("emulate", shoal.write("bad.vsm", f"nop\n{line}"), status=1).stderr
