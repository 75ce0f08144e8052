"""Compute kernels on GPUs: their assembly, and what `analyze` says of them."""

import functools
import json
import math
import re

import numpy as np
import pytest

from tests.helpers import ROOT, require_tool, slow_after
from tests.kernels import gpu_cases, ptx
from tests.kernels.amd import MACHINES, assemble
from tests.kernels.gpu_cases import kernel, matrix_type

FLOATS = [np.zeros(1, "f4")] * 2
COOPERATIVE = ROOT / "examples/compute/gemm_cooperative.comp"


def case_named(machine, name):
    return next(case for case in gpu_cases.cases(machine) if name in case.name)


def export(shoal, source, machine, status=0):
    return shoal("export", shoal.write("kernel.comp", source), "--to", "isa", "-m", machine, status=status)


def analyze(shoal, source, machines, *options):
    path = shoal.write("kernel.comp", source)
    return json.loads(shoal("analyze", path, "-m", machines, "--json", "--tiles", 2, *options).stdout)


def sharing(group, words):
    body = "uint i = gl_LocalInvocationIndex; own[uint(a[i])] = a[i]; barrier(); b[i] = own[uint(b[i])];"
    return kernel(group, FLOATS, body, f"shared float own[{words}];")


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", slow_after(8, gpu_cases.cases("h100")), ids=lambda case: case.name)
def test_ptx_computes_what_numpy_does(tmp_path, case):
    text = gpu_cases.export(case, "h100", tmp_path)
    gpu_cases.check(case, text, functools.partial(ptx.Program(text).run, case.groups))


@pytest.mark.parametrize(
    ("machine", "name", "expected"),
    [
        ("rdna3", "cooperative", "v_wmma_f32_16x16x16_f16"),
        ("rdna3", "f2 to f2", "v_wmma_f16_16x16x16_f16"),
        ("rdna3", "u1 to u4", "v_wmma_i32_16x16x16_iu8"),
        ("rdna3-wave64", "subgroups of 75", "ds_store_b32"),
        ("mi100", "two layers", "v_mfma_f32_16x16x16f16 a["),
        ("mi250", "f4 to f4", "v_mfma_f32_16x16x4f32 v["),
        ("mi300", "i1 to i4", "v_mfma_i32_16x16x32_i8"),
        ("mi300", "reduce", "ds_bpermute_b32"),
        ("mi300", "atomics", "global_atomic_cmpswap"),
        ("mi300", "narrow and wide", "v_add_f64"),
    ],
)
def test_amd_assembly_assembles(shoal, machine, name, expected):
    text = gpu_cases.export(case_named(machine, name), machine, shoal.folder)
    assert expected in text and "; kernel.comp:" in text
    require_tool("llvm-mc-19")
    assemble(text, MACHINES[machine].processor, MACHINES[machine].wave, shoal.folder / "kernel.o")


@pytest.mark.parametrize(("machine", "expected"), [("tahiti", "v_fma_f32"), ("cayman", "FMA")])
def test_without_a_matrix_unit_a_product_is_arithmetic(shoal, machine, expected):
    text = export(shoal, COOPERATIVE.read_text(), machine).stdout
    assert expected in text
    assert re.search(
        "16x16x16 float16 x float16 . float32.* ordinary arithmetic: there is no matrix unit", text
    )


def test_the_arguments_are_listed_by_binding(shoal):
    source = """#version 450
        layout(local_size_x = 4, local_size_y = 5) in;
        layout(push_constant) uniform Push { float scale; } push;
        layout(binding = 7) buffer Out { float y[]; };
        layout(binding = 3) buffer Unused { float z[]; };
        layout(binding = 2) uniform In { float x; };
        void main() { y[gl_LocalInvocationIndex] = x * push.scale; }"""
    lines = export(shoal, source, "rdna3").stdout.splitlines()
    assert "groups of 20 lanes" in lines[0]
    assert [line.partition("address of the ")[2] for line in lines[1:4]] == [
        "uniform buffer In (set 0, binding 2)",
        "storage buffer Out (set 0, binding 7)",
        "constants push",
    ]


@pytest.mark.parametrize(
    ("machine", "source", "complaint"),
    [
        ("tahiti", sharing(64, 10000), "needs 40000 bytes of shared memory on tahiti, whose limit is 32768"),
        ("cypress", sharing(512, 4), "a work group of 512 is over cypress's limit of 256"),
        ("cayman", kernel(1, FLOATS, "b[0] = float(double(a[0]) * 0.1lf);"), "double precision for cayman"),
        ("cayman", case_named("h100", "atomics").source, "an atomic on a buffer"),
        ("arc", sharing(64, 4), "analysed but not exported"),
    ],
    ids=range(5),
)
def test_what_a_machine_cannot_run_is_named(shoal, machine, source, complaint):
    assert complaint in export(shoal, source, machine, status=1).stderr


def test_a_kernel_is_no_tensor_program(shoal):
    assert "--to isa or ir" in shoal("export", COOPERATIVE, "--to", "torch", status=1).stderr
    assert "--subgroup" in shoal("analyze", COOPERATIVE, "--subgroup", 8, status=2).stderr


@pytest.mark.unsanitized
def test_every_machine_has_the_promised_keys(shoal):
    result = shoal("analyze", COOPERATIVE, "--json", "--set", "k=32", "--tiles", 1, "--html", "page.html")
    report = json.loads(result.stdout)
    assert len(report) == 19 and "1024 work groups are assumed" in result.stderr
    for name, entry in report.items():
        assert entry["frame_ms"] > 0 and 0 < entry["lane_utilization"] <= 1
        assert entry["bottleneck"] in entry["unit_ms"] and "texture" not in entry["unit_ms"]
        has_unit = name not in (
            "mncore2",
            "cypress",
            "cayman",
            "tahiti",
            "iris",
            "steamdeck",
            "rx6600xt",
            "rx9070xt",
        )
        assert (entry["unit_ms"]["matrix"] > 0) == has_unit, name
        assert entry["flops"] == pytest.approx(1024 * 2 * 16 * 16 * 32)
        assert "buffers not given" in entry["notes"][-1] and "not set, and so 0: n" in entry["notes"][-1]


@pytest.mark.parametrize(
    ("machine", "group", "words"), [("mi300", 256, 8192), ("rdna3", 128, 6144), ("mi100", 192, 3072)]
)
def test_shared_memory_limits_occupancy_as_llvm_says(shoal, machine, group, words):
    entry = analyze(shoal, sharing(group, words), machine, "--groups", 999)[machine]
    theirs = re.findall(r"; Occupancy: (\d+)", export(shoal, sharing(group, words), machine).stdout)
    assert math.ceil(entry["occupancy"]["waves"]) == int(theirs[0])
    assert (entry["occupancy"]["limit"], entry["local_bytes"], entry["group_size"]) == (
        "local memory",
        4 * words,
        group,
    )


def test_barriers_limit_occupancy_on_intel_and_shared_memory_on_nvidia(shoal):
    entry = analyze(shoal, sharing(16, 16), "iris", "--groups", 999)["iris"]
    assert (entry["occupancy"]["limit"], entry["occupancy"]["waves"]) == ("barriers", 1.6)
    free = analyze(shoal, kernel(16, FLOATS, "b[gl_GlobalInvocationID.x] = 1;"), "iris", "--groups", 999)[
        "iris"
    ]
    assert free["occupancy"]["limit"] == "none"
    entry = analyze(shoal, sharing(128, 5000), "h100", "--groups", 999)["h100"]
    assert entry["occupancy"]["waves"] == 11  # cuda_occupancy.h fits 11 blocks of four warps


def test_the_matrix_unit_can_be_the_limit(shoal):
    half, single = matrix_type("f2", 16, 16), matrix_type("f4", 16, 16)
    body = f"""
        {half} x;
        {single} sums[4];
        coopMatLoadNV(x, a, 0, 16, false);
        for (int j = 0; j < 4; j++) coopMatLoadNV(sums[j], b, 256 * j, 16, false);
        for (int i = int(a[0]); i > 0; i--)
            for (int j = 0; j < 4; j++) sums[j] = coopMatMulAddNV(x, x, sums[j]);
        for (int j = 0; j < 4; j++) coopMatStoreNV(sums[j], b, 256 * j, 16, false);"""
    arguments = [np.full(256, 100, "f2"), np.zeros(1024, "f4")]
    np.save(shoal.folder / "a.npy", arguments[0])
    options = ("--groups", 100000, "--buffer", "0=a.npy", "--zeros", "1=1024")
    report = analyze(shoal, kernel(64, arguments, body), "rdna3,mi300,h100,arc", *options)
    for name, peak in (("rdna3", 122.88), ("mi300", 1307.44), ("h100", 1070.53), ("arc", 157.29)):
        entry = report[name]
        assert entry["bottleneck"] == "matrix", name
        assert entry["peak_gflops"] == pytest.approx(1e3 * peak, rel=1e-3)
        products = 100000 * 64 / entry["wave_size"] * 400
        assert entry["unit_ms"]["matrix"] == pytest.approx(products * 2 * 16**3 / peak / 1e9, rel=1e-3)


def test_a_copy_is_limited_by_bandwidth_and_waves_are_runs_of_invocations(shoal):
    copy = kernel(256, FLOATS, "b[gl_GlobalInvocationID.x] = a[gl_GlobalInvocationID.x];")
    entry = analyze(shoal, copy, "rdna3", "--groups", 4096)["rdna3"]
    assert entry["bottleneck"] == "bandwidth"
    assert entry["frame_ms"] - entry["overhead_ms"] == pytest.approx(8 * 2**20 / 960e6)
    body = """
        float x = a[gl_LocalInvocationIndex];
        if (gl_LocalInvocationIndex < 32)
            for (int i = 0; i < 999; i++) x = x * x + 1;
        b[0] = x;"""
    report = analyze(shoal, kernel(64, FLOATS, body), "rdna3,tahiti", "--groups", 4)
    assert report["rdna3"]["lane_utilization"] == pytest.approx(1, abs=0.02)
    assert report["tahiti"]["lane_utilization"] == pytest.approx(0.5, abs=0.02)


def test_what_steers_a_loop_is_computed_even_through_memory(shoal):
    body = """
        if (gl_LocalInvocationIndex == 0) b[0] = 100;
        barrier();
        atomicAdd(trips, int(b[0]) / 32);
        barrier();
        float x = a[0];
        for (int i = 0; i < trips; i++) x = x * x + 1;
        a[gl_LocalInvocationIndex] = x;"""
    source = kernel(32, FLOATS, body, "shared int trips;")
    assert analyze(shoal, source, "rdna3", "--groups", 1)["rdna3"]["flops"] == 32 * 2 * 96


def test_a_kernel_that_does_nothing(shoal):
    for entry in analyze(shoal, kernel(1, FLOATS, ""), "cayman,rdna3,iris", "--groups", 1).values():
        assert entry["frame_ms"] > 0 and entry["vector_instructions_per_wave"] == 0
    assert "s_endpgm" in export(shoal, kernel(1, FLOATS, ""), "rdna3").stdout


def test_a_kernel_that_does_not_fit_is_estimated_with_the_reason(shoal):
    source = COOPERATIVE.read_text().replace("local_size_x = 32", "local_size_x = 96")
    notes = analyze(shoal, source, "mi300", "--groups", 1)["mi300"]["notes"]
    assert "cannot run here" in notes[0] and "no multiple of 64" in notes[0]
    assert (
        "limit is 32768" in analyze(shoal, sharing(64, 10000), "tahiti", "--groups", 1)["tahiti"]["notes"][0]
    )


def test_a_product_without_a_unit_pays_for_every_multiply_add(shoal):
    source = COOPERATIVE.read_text().replace("local_size_x = 32", "local_size_x = 64")
    for name, entry in analyze(
        shoal, source, "tahiti,cayman,iris", "--groups", 4096, "--set", "k=256"
    ).items():
        assert entry["vector_instructions_per_wave"] * 64 >= 16 * 16 * 256, name
        assert entry["gflops"] < entry["peak_gflops"] / 2, name
        assert entry["lane_utilization"] > 0.95, name


@pytest.mark.unsanitized
def test_a_loop_whose_step_is_not_set_is_given_up(shoal):
    body = "for (uint i = 0; i < 100; i += stride) a[i] += 1;"
    path = shoal.write("k.comp", kernel(1, FLOATS, body, "layout(push_constant) uniform P { uint stride; };"))
    error = shoal("analyze", path, "-m", "iris", status=1).stderr
    assert "does not seem to end" in error and "so 0: stride" in error and body in error
    shoal("analyze", path, "-m", "iris", "--set", "stride=1")


def test_a_loop_that_an_unset_constant_leaves_idle_is_named(shoal):
    body = "for (uint k = 0; k < n; k++) a[gl_GlobalInvocationID.x] += 1;"
    source = kernel(64, FLOATS, body, "layout(push_constant) uniform P { uint n; };")
    assert "so 0: n; with these, a loop made no trips" in analyze(shoal, source, "iris")["iris"]["notes"][-1]
    assert "with these" not in analyze(shoal, source, "iris", "--set", "n=3")["iris"]["notes"][-1]


def test_what_makes_a_time_too_short_is_said_once(shoal):
    text = shoal("analyze", COOPERATIVE, "-m", "iris,arc", "--tiles", 1).stdout
    assert text.count("of the code never ran") == 1 and " 0.000 " not in text
    assert "never ran" not in shoal("analyze", COOPERATIVE, "-m", "arc", "--tiles", 1, "--set", "k=16").stdout
    source = kernel(1, [np.zeros(1, "f8")] * 2, "b[0] = a[0] * a[1];")
    assert "doubles are costed as floats" in analyze(shoal, source, "arc")["arc"]["notes"][0]


def test_groups_are_only_for_kernels(shoal):
    shader = ROOT / "examples/fit/sunset.glsl"
    assert "this is a fragment shader" in shoal("analyze", shader, "--groups", 4, status=1).stderr
    assert "is a folder" in shoal("analyze", shader.parent, "--groups", 4, status=2).stderr


def test_sums_of_halves_are_not_converted_between_products(shoal):
    source = case_named("h100", "halves summed").source.replace("d[0]", "1000")
    for name, entry in analyze(shoal, source, "rtx3090,rdna3", "--groups", 4096).items():
        assert (
            entry["bottleneck"] == "matrix" and entry["unit_ms"]["transcendental"] < 0.05 * entry["frame_ms"]
        ), name
