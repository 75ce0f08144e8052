"""`shoal matrix`. bench/kernels/matrix.py compares it at length with AMD's calculator and an emulator."""

import functools
import json
import re
from collections import Counter

import numpy as np
import pytest

from tests.helpers import ROOT, require_tool
from tests.kernels import ptx
from tests.kernels.amd import MACHINES, assemble
from tests.kernels.matrix_products import is_right


def report(shoal, machine, *options):
    return json.loads(shoal("matrix", "--machine", machine, "--json", *options).stdout)


def one_form(shoal, machine, form, *options):
    (only,) = report(shoal, machine, "--form", form, *options)["forms"]
    return only


@pytest.mark.parametrize(
    ("machine", "count", "emitted", "f16_tflops"),
    [
        ("tahiti", 0, 0, None),
        ("iris", 0, 0, None),
        ("mi100", 20, 20, 184.6),
        ("mi250", 27, 27, 191.5),
        ("mi300", 46, 32, 1307.4),
        ("rdna3", 6, 6, 122.9),
        ("rtx2080ti", 17, 17, 53.8),
        ("rtx3090", 27, 27, 71.2),
        ("a6000", 27, 27, 154.8),
        ("arc", 10, 0, 157.3),
        ("mncore2", 5, 0, 393.2),
    ],
)
def test_lists_have_the_published_peaks(shoal, machine, count, emitted, f16_tflops):
    forms, text = report(shoal, machine)["forms"], shoal("matrix", "-m", machine).stdout
    assert len({form["name"] for form in forms}) == count
    assert sum(form["emitted"] for form in forms) == emitted
    assert all(form["name"] in text for form in forms)
    if forms:
        assert forms[0]["peak_tops"] == pytest.approx(f16_tflops, abs=0.1)
    else:
        assert "has no matrix unit" in text


# From AMD's calculator: cycles, registers for A, B and D, and the places of A[3][1], B[1][2] and D[3][2] in
# the last block.
@pytest.mark.parametrize(
    ("machine", "name", "cycles", "registers", "places"),
    [
        ("rdna3", "v_wmma_f16_16x16x16_f16", 32, [8, 8, 8], [[3, 0, 16], [2, 0, 16], [18, 1, 0]]),
        ("rdna3-wave64", "v_wmma_i32_16x16x16_iu4", 16, [2, 2, 4], [[3, 0, 4], [2, 0, 4], [50, 0, 0]]),
        ("mi100", "v_mfma_f32_32x32x2bf16", 64, [1, 1, 32], [[35, 0, 16], [34, 0, 16], [2, 19, 0]]),
        ("mi250", "v_mfma_f64_4x4x4f64", 16, [2, 2, 2], [[31, 0, 0], [30, 0, 0], [62, 0, 0]]),
        ("mi300", "v_mfma_f32_16x16x8_xf32", 16, [2, 2, 4], [[3, 1, 0], [2, 1, 0], [2, 3, 0]]),
        ("mi300", "v_smfmac_i32_32x32x32_i8", 32, [2, 4, 16], [[3, 0, 0], [2, 0, 8], [2, 3, 0]]),
    ],
)
def test_figures_and_places(shoal, machine, name, cycles, registers, places):
    form = one_form(shoal, machine, name)
    assert form["cycles"] == cycles and [form["registers"][key] for key in "abd"] == registers
    a, b, d = (form["layout"][key]["places"][-1] for key in "abd")
    assert [a[3][1][0], b[1][2][0], d[3][2][0]] == places


def test_the_32x32_result_and_the_copies_of_rdna(shoal):
    d = one_form(shoal, "mi300", "32x32x8:f16")["layout"]["d"]["places"][0]
    assert d == [[[[32 * (i // 4 % 2) + j, 4 * (i // 8) + i % 4, 0]] for j in range(32)] for i in range(32)]
    a = one_form(shoal, "rdna3", "bf16", "--wave", 64)["layout"]["a"]["places"][0]
    assert a[5][7] == [[lane, 3, 16] for lane in (5, 21, 37, 53)]


def test_layouts_of_nvidia_and_intel(shoal):
    layout = one_form(shoal, "h100", "16x8x16")["layout"]
    a, b, d = (layout[key]["places"][0] for key in "abd")
    for lane, n in np.ndindex(32, 8):
        g, t = divmod(lane, 4)
        assert a[g + 8 * (n // 2 % 2)][2 * t + n % 2 + 8 * (n // 4)] == [[lane, n // 2, 16 * (n % 2)]]
        if n < 4:
            assert b[2 * t + n % 2 + 8 * (n // 2)][g] == [[lane, n // 2, 16 * (n % 2)]]
            assert d[g + 8 * (n // 2)][2 * t + n % 2] == [[lane, n, 0]]
    assert one_form(shoal, "h100", "16x16x16")["layout"] is None
    dpas = one_form(shoal, "arc", "iu8")["layout"]
    assert [dpas[key]["places"][0][6][5] for key in "abd"] == [[[1, 6, 8]], [[5, 1, 16]], [[5, 6, 0]]]
    assert one_form(shoal, "arc", "dpasw.8x8.f16")["layout"]["a"]["places"][0][6][5] == [[10, 2, 16]]


@pytest.mark.unsanitized
@pytest.mark.parametrize("machine", ["mi100", "mi300", "rtx3090", "arc"])
def test_no_two_elements_share_a_place(shoal, machine):
    for listed in report(shoal, machine)["forms"]:
        form = one_form(shoal, machine, listed["name"])
        for key, layout in (form["layout"] or {}).items():
            places = np.array(layout["places"]).reshape(-1, 3)
            sharing = 4 if form["sparse"] and key in ("a", "index") else 1
            assert set(Counter(map(tuple, places)).values()) == {sharing}
            assert (places[:, 1] * 32 + places[:, 2] + layout["bits"] - 1).max() // 32 + 1 == form[
                "registers"
            ][key]


def test_the_drawing(shoal):
    text = shoal("matrix", "-m", "rdna3", "--form", "V_WMMA_F32_16X16X16_F16").stdout
    assert "copies are in lanes +16" in text
    assert re.search(r"^  1 16:v0 17:v0 18:v0 .* 31:v0$", text, re.MULTILINE)
    assert "block 15" in shoal("matrix", "-m", "mi300", "--form", "v_mfma_f32_4x4x1_16b_f32").stdout
    assert "The index" in shoal("matrix", "-m", "mi300", "--form", "16x16x32:f16").stdout


def test_a_form_is_found_as_its_vendor_spells_it(shoal):
    assert one_form(shoal, "h100", "mma:m16n8k16:bf16")["name"].startswith("mma.sync.aligned.m16n8k16")
    assert one_form(shoal, "arc", "dpasw:iu8")["name"] == "dpasw.8x8.iu8"
    assert one_form(shoal, "mi300", "smfmac")["sparse"]
    assert "WGP (two CUs)" in shoal("matrix", "-m", "rdna3").stdout


def test_costs_count_padding(shoal):
    cost = one_form(shoal, "rdna3", "f16", "--cost", "17x32x160")["cost"]
    assert cost["instructions"] == 2 * 2 * 10 and cost["useful_share"] == pytest.approx(17 / 32)
    assert cost["matrix_ms"] == pytest.approx(40 * 32 / (48 * 4 * 2.5e6))
    for machine in ("arc", "mncore2", "mi300"):
        for form in report(shoal, machine, "--cost", "4096x4096x4096")["forms"]:
            assert form["cost"]["matrix_ms"] == pytest.approx(2 * 4096**3 / form["peak_tops"] / 1e9, rel=1e-5)


def test_a_machine_file_chooses_the_unit(shoal):
    shoal.write("old.json", '{"version": 1, "base": "rdna3", "processor": "gfx1030"}')
    shoal.write("max.json", '{"version": 1, "base": "arc", "figures": {"wave": 16}}')
    assert report(shoal, "old.json")["forms"] == []
    assert one_form(shoal, "max.json", "tf32")["n"] == 16


@pytest.mark.parametrize(
    ("machine", "form", "options", "expected"),
    [
        ("rdna3", "f16", "", r"v_wmma_f32_16x16x16_f16 v\[\d+:\d+\]"),
        ("rdna3", "iu4", "--unsigned a", r"v_wmma_i32_16x16x16_iu4 .* neg_lo:\[0,1,0\]"),
        ("rdna3-wave64", "bf16:bf16", "--transposed-b", r"v_wmma_bf16_16x16x16_bf16 "),
        ("mi100", "i8", "", r"v_mfma_i32_16x16x16i8 a\["),
        ("mi250", "bf16", "--accumulators vgpr", r"v_mfma_f32_16x16x16bf16_1k v\["),
        ("mi250", "4x4x4:f64", "", r"v_mfma_f64_4x4x4f64 a\["),
        ("mi300", "32x32x4:xf32", "", r"v_mfma_f32_32x32x4_xf32 a\["),
        ("rtx2080ti", "b1", "", r"wmma.mma.xor.popc.sync.aligned.row.col.m8n8k128"),
        ("rtx3090", "tf32", "", r"cvt.rna.tf32(?s:.*)wmma.mma.sync.aligned.row.col.m16n16k8.f32.tf32"),
        ("h100", "16x8x16:bf16", "", r"mma.sync.aligned.m16n8k16.row.col.f32.bf16"),
    ],
)
def test_kernels_hold_their_instruction(shoal, machine, form, options, expected):
    kernel = report(shoal, machine, "--form", form, "--gemm", "257x33x70", *options.split())
    assert re.search(expected, kernel["assembly"])
    assert kernel["groups"] == [1, -(-257 // kernel["tile"][0]), 1]
    assert f"1 x {kernel['groups'][1]} groups of {4 * kernel['wave_size']} lanes" in kernel["assembly"]
    if machine in MACHINES:
        require_tool("llvm-mc-19")
        assemble(
            kernel["assembly"], MACHINES[machine].processor, kernel["wave_size"], shoal.folder / "gemm.o"
        )


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("f16:f32", []),
        ("32x8x16:f16:f16", ["--transposed-b"]),
        ("8x32x16:u8", []),
        ("16x8x16", []),
        ("16x8x32", []),
    ],
)
def test_ptx_kernels_multiply(shoal, form, options):
    kernel = report(shoal, "h100", "--form", form, "--gemm", "35x65x36", *options)
    program = ptx.Program(kernel["assembly"])
    run = functools.partial(program.run, kernel["groups"], kernel["group_size"])
    assert is_right(kernel["form"], (35, 65, 36), options, run)


@pytest.mark.parametrize(
    ("line", "status", "complaint"),
    [
        ("", 2, "needs --machine"),
        ("-m voodoo", 2, "unknown machine 'voodoo'"),
        ("-m rdna3 --gemm 4x4", 2, "MxNxK"),
        ("-m rdna3 --gemm 4x0x4", 2, "MxNxK"),
        ("-m rdna3 --transposed-b", 2, "for --gemm"),
        ("-m rdna3 --form f64", 1, "rdna3 has no matrix instruction 'f64'"),
        ("-m mi300 --wave 32", 1, "no waves of 32"),
        ("-m tahiti --gemm 8x8x8", 1, "tahiti has no matrix unit"),
        ("-m arc --gemm 8x8x8", 1, "dpas.8x8.f16 is listed and costed"),
        ("-m mi300 --form 16x16x32:f16 --gemm 8x8x8", 1, "v_smfmac_f32_16x16x32_f16 is listed and costed"),
        ("-m mi100 --gemm 8x8x8 --accumulators vgpr", 1, "separate accumulator file"),
        ("-m rdna3 --gemm 8x8x8 --accumulators agpr", 1, "no AccVGPRs"),
        ("-m mi300 --form i8 --gemm 8x8x8 --unsigned a", 1, "no choice of sign"),
        ("-m mi300 --gemm 40000x40000x8", 1, "D would be 40000x40000 of f32"),
    ],
)
def test_refusals_name_the_cause_and_keep_the_file(shoal, line, status, complaint):
    output = shoal.write("gemm.s", "kept")
    assert complaint in shoal("matrix", *line.split(), "-o", output, status=status).stderr
    assert output.read_text() == "kept"


def test_every_option_and_key_is_documented(shoal):
    manual = (ROOT / "docs/reference/matrix.md").read_text()
    listing = report(shoal, "mi300", "--form", "f16", "--cost", "8x8x8")
    form, kernel = listing["forms"][0], report(shoal, "mi300", "--gemm", "8x8x8")
    options = re.findall(r"^  (-[-\w]+)", shoal("matrix", "--help").stdout, re.MULTILINE)
    for word in (*listing, *form, *form["cost"], *kernel, *set(options) - {"-h", "-m"}):
        assert f"`{word}" in manual
