"""shoal analyze: what it measures, the model's rules for each family, and its reports."""

import json
import shutil
import subprocess

import pytest

from tests.analysis import published
from tests.analysis.frames import TILE, WORK, analyze, shader
from tests.bake.networks import Network, bake
from tests.chromium import Chromium
from tests.helpers import ROOT, require_tool

MACHINES = [
    *("mncore2", "cypress", "cayman", "tahiti", "mi100", "mi250", "mi300", "rdna3"),
    *("iris", "arc", "rtx2080ti", "rtx3090", "a6000", "h100"),
    *("steamdeck", "rx6600xt", "rx9070xt", "rtx3060", "rtx4090"),
]


def test_every_machine_has_the_promised_keys(shoal):
    report = analyze(shoal, "x = sin(x) * p.y;", "all")
    assert list(report) == MACHINES
    for entry in report.values():
        assert entry["frame_ms"] > 0 and 0 < entry["gflops"] <= entry["peak_gflops"]
        assert entry["lane_utilization"] == 1 and entry["bottleneck"] in entry["unit_ms"]
        assert entry["flops"] == 2 * 1280 * 720
        assert (entry["basis"]["frame_ms"], entry["basis"]["lane_utilization"]) == ("modelled", "measured")
        assert ("compiler" in entry["basis"].values()) == (entry["family"] != "intel")
    assert report["iris"]["peak_gflops"] == 832
    shoal("export", "shader.glsl", "--to", "vsm", "-o", "a.vsm")
    statistics = json.loads(next(shoal.folder.glob("a*.json")).read_text())["statistics"]
    assert all(report["mncore2"][key] == statistics[key] for key in ("steps", "mau_ops", "alu_ops"))


@pytest.mark.unsanitized
def test_multiply_add_chains_agree_with_clpeak(tmp_path):
    figures = published.chain_gflops(tmp_path)
    for name in ("cypress", "cayman", "tahiti", "mi100", "mi250", "mi300"):
        tolerance = 0.15 if name in ("cypress", "cayman") else 0.25
        assert figures[name] == pytest.approx(published.CLPEAK[name], rel=tolerance), name


@pytest.mark.parametrize(
    ("condition", "wave64", "wave32"),
    [("(int(p.x) & 1) == 0", 0.5, 0.5), ("p.x < 640.", 1, 1), ("(int(p.y) & 4) == 0", 0.5, 1)],
)
def test_divergence_follows_each_wave_shape(shoal, condition, wave64, wave32):
    report = analyze(shoal, f"if ({condition}) {{ {WORK} }}", "cayman,tahiti,rdna3-wave64,rdna3,h100,iris")
    for entry in report.values():
        expected = wave64 if entry["wave_size"] == 64 else wave32
        assert entry["lane_utilization"] == pytest.approx(expected, abs=0.04)


def test_trip_counts_are_those_of_the_run(shoal):
    body = "for (int i = 0; i < int(iTime); i++)\nx = sin(x);"
    short, long = (analyze(shoal, body, "tahiti,mncore2", "--time", time) for time in (100, 400))
    for name in short:
        assert long[name]["frame_ms"] / short[name]["frame_ms"] == pytest.approx(4, rel=0.1)
    assert long["tahiti"]["flops"] == 400 * 1280 * 720
    assert (long["tahiti"]["lines"][0]["line"], long["tahiti"]["lines"][0]["text"]) == (4, "x = sin(x);")


def test_mncore_pays_for_a_branch_that_nothing_takes(shoal):
    never, always = (
        analyze(shoal, f"if (iTime > 1.) {{ {WORK} }}", "mncore2,mi100", "--time", t) for t in (0, 2)
    )
    assert never["mncore2"]["steps"] == always["mncore2"]["steps"] > 1000
    assert never["mncore2"]["lane_utilization"] < 0.05 < 0.95 < always["mncore2"]["lane_utilization"]
    assert never["mi100"]["frame_ms"] < always["mi100"]["frame_ms"] / 5


@pytest.mark.parametrize(
    ("body", "machine", "options", "limit"),
    [
        (WORK, "rtx3090", (), "alu"),
        ("for (int i = 0; i < 64; i++) x = exp2(x);", "rtx3090", (), "transcendental"),
        ("for (int i = 0; i < 64; i++) x = exp2(x);", "tahiti", (), "transcendental"),
        ("for (int i = 0; i < 9; i++) x += texture(iChannel0, p + float(i)).x;", "tahiti", (), "texture"),
        ("", "tahiti", (), "render output"),
        ("", "h100", (), "bandwidth"),
        (WORK, "rtx3090", ("--size", "16x16"), "too few waves"),
    ],
)
def test_the_limiting_unit(shoal, body, machine, options, limit):
    report = analyze(shoal, body, machine, "--channel", f"0={TILE},filter=linear", *options)
    assert report[machine]["bottleneck"] == limit


@pytest.mark.parametrize(("groups", "words"), [(4, "too few waves"), (4096, "latency")])
def test_a_full_machine_is_not_said_to_lack_waves(shoal, groups, words):
    source = """#version 450
    layout(local_size_x = 256) in;
    buffer Y { uint y[]; };
    void main() { y[gl_GlobalInvocationID.x] = y[y[y[y[gl_WorkGroupID.x]]]]; }"""
    line = ("analyze", shoal.write("a.comp", source), "-m", "h100", "--groups", groups)
    assert json.loads(shoal(*line, "--json").stdout)["h100"]["bottleneck"] == "too few waves"
    table = shoal(*line, "--html", "page.html").stdout
    assert next(each for each in table.splitlines() if each.startswith("h100 ")).endswith(f"16/16  {words}")
    assert (shoal.folder / "page.html").read_text().count(f'"limit":"{words}"') == 2  # and for its pass


def pressure(vectors: int) -> str:
    """Keeps four values alive in a loop for each vector."""
    names = [f"v{i}" for i in range(vectors)]
    start = "".join(f"vec4 {name} = p.xyxy * vec4(2, 3, 4, 5) + {i}.;" for i, name in enumerate(names))
    turn = "".join(f"{name} = {name} * {name} + x;" for name in names)
    return f"{start} for (int i = 0; i < int(iTime) + 2; i++) {{ {turn} }} x = length({'+'.join(names)});"


def test_register_pressure_costs_waves_on_amd_and_width_on_intel(shoal):
    light, medium, heavy = (analyze(shoal, pressure(count), "tahiti,iris") for count in (2, 10, 20))
    assert [report["iris"]["wave_size"] for report in (light, medium, heavy)] == [32, 16, 8]
    assert heavy["iris"]["occupancy"]["waves"] == 7
    assert light["tahiti"]["occupancy"]["limit"] == "none"
    registers, occupancy = heavy["tahiti"]["registers"], heavy["tahiti"]["occupancy"]
    table = published.occupancy_table("tahiti")
    enough = registers - occupancy["excess_registers"]
    assert registers >= 80 and occupancy["limit"] == "registers"
    assert table[enough] > table[enough + 1] == occupancy["waves"]


def test_a_dependent_chain_leaves_vliw_slots_empty(shoal):
    entry = analyze(shoal, WORK, "cypress")["cypress"]
    assert entry["slot_fill"] == pytest.approx(0.2, abs=0.02)
    assert entry["slot_fill"] <= entry["slot_fill_bound"] < 0.25


def test_a_long_loop_body_hides_its_test_too(shoal):
    turn = "a = b * a + b; b = a * b + a;" * 16
    body = f"vec4 a = p.xyxy * vec4(1, 2, 3, 4), b = a + 1.; for (int i = 0; i < 64; i++) {{ {turn} }}"
    entry = analyze(shoal, f"{body} x = dot(a, b);", "cypress")["cypress"]
    assert entry["gflops"] == pytest.approx(published.CLPEAK["cypress"][2], rel=0.15)


def test_a_prime_trip_count_costs_no_more_than_a_round_one(shoal):
    round_count, prime = (
        analyze(shoal, WORK.replace("1000", n), "tahiti")["tahiti"] for n in ("1000", "1021")
    )
    assert prime["flops"] == pytest.approx(2 * 1021 * 1280 * 720, rel=1e-5)
    assert prime["gflops"] == pytest.approx(round_count["gflops"], rel=0.05)


def test_independent_chains_share_bundles_where_the_scheduler_would_part_them(shoal):
    start = "vec4 a = vec4(p, p.yx + 3.) * 1e-4, b = a * .5 + .1;"
    body = f"{start} for (int i = 0; i < 512; i++) a = a * b + b; x = dot(a, a);"
    assert analyze(shoal, body, "cayman")["cayman"]["slot_fill"] > 0.8


@pytest.mark.parametrize("trips", [1000, 1021])
def test_a_widened_loop_leaves_the_same_values(shoal, trips):
    start = "int a = int(p.x) >> 20, b = 1;"
    turns = f"{start} for (int i = 0; i < {trips}; i++) {{ int c = a; a = b; b = c + i; }}"
    entry = analyze(shoal, f"{turns} for (int i = 0; i < a % 997; i++) x = sin(x);", "iris")["iris"]
    a, b = 0, 1
    for i in range(trips):
        a, b = b, a + i
    assert entry["flops"] == pytest.approx(a % 997 * 1280 * 720, rel=1e-5)


def test_iris_has_one_alu_for_all_but_simple_floats_and_a_maths_unit(shoal):
    floats = analyze(shoal, WORK, "iris")["iris"]
    others = analyze(shoal, "for (int i = 0; i < 500; i++) x = floor(max(x, p.y));", "iris")["iris"]
    assert others["frame_ms"] / floats["frame_ms"] == pytest.approx(2, rel=0.1)
    native, precise = (
        analyze(shoal, "for (int i = 0; i < 9; i++) x = sin(x);", "iris", "--math", mode)["iris"]
        for mode in ("fast", "precise")
    )
    assert native["precise_math_ms"] == precise["frame_ms"] > 4 * native["frame_ms"]


def test_a_compiler_that_crashes_leaves_an_estimate_and_its_reason(shoal):
    broken = shoal.write("llc", "#!/bin/sh\nkill -ABRT $$\n")
    broken.chmod(0o755)
    real = analyze(shoal, WORK, "tahiti")["tahiti"]
    entry = analyze(shoal, WORK, "tahiti", env={"SHOAL_LLC": str(broken)})["tahiti"]
    assert "llc crashed" in entry["notes"][0] and "compiler" not in entry["basis"].values()
    assert entry["frame_ms"] == pytest.approx(real["frame_ms"], rel=0.1)
    result = shoal(
        "export",
        "shader.glsl",
        "--to",
        "isa",
        "-m",
        "tahiti",
        "-o",
        "a.s",
        env={"SHOAL_LLC": str(broken)},
        status=1,
    )
    assert "llc crashed" in result.stderr and not (shoal.folder / "a.s").exists()


def test_nvidia_registers_are_estimated_without_ptxas(shoal):
    entry = analyze(shoal, pressure(10), "h100", env={"SHOAL_PTXAS": "./absent"})["h100"]
    assert (entry["basis"]["instructions"], entry["basis"]["registers"]) == ("compiler", "modelled")
    assert 40 <= entry["registers"] < 60 and "cannot run ./absent" in entry["notes"][0]


@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is optional, and is not installed")
def test_nvidia_registers_are_those_of_ptxas(shoal):
    entry = analyze(shoal, pressure(10), "h100")["h100"]
    shoal("export", "shader.glsl", "--to", "isa", "-m", "h100", "-o", "a.ptx")
    result = subprocess.run(
        ["ptxas", "-v", "-arch=sm_90", "a.ptx"], cwd=shoal.folder, capture_output=True, text=True, check=True
    )
    assert f"Used {entry['registers']} registers" in result.stderr


def test_an_endless_loop_stops_at_the_time_out(shoal):
    shoal.write("shader.glsl", shader("while (x > 0.) x = abs(x) + 1.;"))
    assert "timed out" in shoal("analyze", "shader.glsl", "-m", "iris", "--timeout", 0.5, status=1).stderr


def test_a_project_is_costed_by_pass(shoal):
    options = ("analyze", ROOT / "examples/marbling/main.glsl", "-m", "arc", "--size", "64x36")
    entry = json.loads(shoal(*options, "--json").stdout)["arc"]
    passes = entry["passes"]
    assert len(passes) > 2 and all(each["too_small"] for each in passes)
    assert entry["frame_ms"] == pytest.approx(
        sum(each["draw_ms"] + each["copy_ms"] for each in passes), rel=1e-5
    )
    assert passes[1]["start_ms"] == pytest.approx(passes[0]["draw_ms"] + passes[0]["copy_ms"], rel=1e-5)
    assert all(each["name"][:28] in shoal(*options).stdout for each in passes[:2])


def test_a_baked_network_has_its_arithmetic_and_its_grabs(shoal):
    net = Network()
    hidden = net("Relu", net("Conv", net.input(1, 8, 16, 16), net.random(8, 8, 3, 3), pads=[1] * 4))
    model = shoal.write(
        "net.onnx", net.model(net("Conv", hidden, net.random(8, 8, 1, 1))).SerializeToString()
    )
    manifest = bake(model, shoal.folder / "baked")
    entry = json.loads(shoal("analyze", "baked", "-m", "rdna3", "--json").stdout)["rdna3"]
    assert [each["name"] for each in entry["passes"]] == [each["name"] for each in manifest["passes"]]
    assert entry["passes"][0]["copy_ms"] > 0 == entry["passes"][-1]["copy_ms"]
    assert 0.9 < entry["flops"] / (2 * 16 * 16 * 8 * 8 * (9 + 1)) < 2
    assert entry["bottleneck"] == "too few waves" and not entry["notes"]


def test_what_matrix_units_would_save_on_a_network(shoal):
    net = Network()
    hidden = net("Relu", net("Conv", net.input(1, 64, 48, 64), net.random(96, 64, 3, 3), pads=[1] * 4))
    output = net("Conv", hidden, net.random(96, 1, 3, 3), pads=[1] * 4, group=96)
    manifest = bake(shoal.write("net.onnx", net.model(output).SerializeToString()), shoal.folder / "baked")
    assert [each["product"] for each in manifest["passes"] if "product" in each] == [
        {"count": 1, "m": 48 * 64, "n": 96, "k": 64 * 9, "inputs": 64 * 48 * 64},
        {"count": 96, "m": 48 * 64, "n": 1, "k": 9, "inputs": 96 * 48 * 64},
    ]
    report = json.loads(shoal("analyze", "baked", "-m", "rdna3,iris", "--json", "--tiles", 1).stdout)
    assert "matrix_savings" not in report["iris"]
    savings = report["rdna3"]["matrix_savings"]
    full, depthwise = (each for each in report["rdna3"]["passes"] if "matrix_ms" in each)
    assert full["matrix_ms"] == pytest.approx(2 * 48 * 64 * 96 * 64 * 9 / 122.88e9)
    assert depthwise["matrix_ms"] == pytest.approx(2 * 96 * (2 * 48 * 64 + 9) / 960e6)
    assert savings["convolution_ms"] == pytest.approx(full["draw_ms"] + depthwise["draw_ms"])
    assert savings["frame_ms"] == pytest.approx(report["rdna3"]["frame_ms"] - savings["saved_ms"], rel=1e-4)
    assert 0 < savings["saved_ms"] < savings["convolution_ms"]
    assert "matrix units could save" in shoal("analyze", "baked", "-m", "arc", "--tiles", 1).stdout


def test_a_baseline_shows_changes_and_fails_past_the_threshold(shoal):
    shoal.write("old.json", json.dumps(analyze(shoal, WORK, "iris")).encode("utf-16"))
    command = ("analyze", "shader.glsl", "--tiles", 4, "-m", "iris,arc", "--baseline", "old.json")
    assert "iris: no change\narc: not in the baseline" in shoal(*command, "--threshold", 0).stdout
    assert "older model" not in shoal(*command).stdout
    shoal.write("shader.glsl", shader(WORK.replace("1000", "1500")))
    assert "frame_ms" in shoal(*command).stdout
    shoal(*command, "--threshold", "60%")
    result = shoal(*command, "--threshold", 40, "--json", status=1)
    assert "longer than in the baseline" in result.stderr and "iris" in json.loads(result.stdout)


def test_a_baseline_has_other_estimates_only_where_both_have_the_figure(shoal):
    old = analyze(shoal, WORK, "iris")
    command = ("analyze", "shader.glsl", "--tiles", 4, "-m", "iris", "--baseline", "old.json")
    del old["iris"]["basis"]["busy_ms"]
    shoal.write("old.json", json.dumps(old))
    assert "iris: no change" in shoal(*command).stdout
    old["iris"]["basis"]["registers"] = "compiler"
    shoal.write("old.json", json.dumps(old))
    assert "where the other has estimates" in shoal(*command).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"iris": {"version": 2}}', "version 2"),
        ('{"iris": {}}', "no frame_ms"),
        ('{"arc": {}}', "none of these machines"),
        ('{"iris":\n', "old.json:"),
    ],
)
def test_a_bad_baseline_is_refused(shoal, text, message):
    shoal.write("shader.glsl", shader(""))
    shoal.write("old.json", text)
    assert message in shoal("analyze", "shader.glsl", "-m", "iris", "--baseline", "old.json", status=1).stderr


@pytest.mark.parametrize(
    "options",
    [("-m", "voodoo"), ("-m", "iris,"), ("--threshold", 5), ("--html", "shader.glsl"), ("--tiles", 0)],
)
def test_bad_usage(shoal, options):
    shoal.write("shader.glsl", shader(""))
    shoal("analyze", "shader.glsl", *options, status=2)


@pytest.mark.unsanitized
def test_the_page_shows_source_as_text(shoal, tmp_path_factory):
    hostile = "x = sin(x); // </script><img src=x onerror=alert(1)> <!-- {{data}} 猫"
    shoal.write("<b>.glsl", shader(f"if (p.y > 18.)\nfor (int i = 0; i < 99; i++)\n{hostile}"))
    shoal("analyze", "<b>.glsl", "-m", "iris,arc,mncore2", "--size", "64x36", "--html", "page.html")
    browser = Chromium(require_tool("chromium"), tmp_path_factory.mktemp("profile"))
    try:
        browser.open((shoal.folder / "page.html").as_uri())
        assert browser.evaluate("byId('name').textContent") == "<b>.glsl"
        assert browser.evaluate("byId('chosen').textContent").startswith("Arc")
        assert hostile in browser.evaluate("byId('sources').textContent")
        assert browser.evaluate("[...document.images].map(image => image.naturalWidth)") == [64]
        heat = "document.querySelector('#cost canvas').getContext('2d').getImageData(0, 0, 1, 5).data"
        top, *_, bottom = browser.evaluate(f"[...{heat}].filter((_, i) => i % 4 == 0)")
        assert top > 100 > bottom
        click = "byId('machines').rows[1].click(), byId('chosen').textContent"
        assert browser.evaluate(click).startswith("Iris")
        assert browser.evaluate("byId('machines').rows[1].lastChild.textContent") == "transcendental"
        assert hostile in browser.evaluate("byId('hottest').rows[1].textContent")
        assert browser.evaluate("byId('loops').rows[1].cells[3].textContent") == "99"
    finally:
        browser.close()
