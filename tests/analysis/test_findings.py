"""The parts of a report that lead to an edit: lines, calls, loops, accesses and advice."""

import json

import pytest

from tests.analysis.frames import TILE, analyze

SCENE = """float field(vec2 p) {
    return sin(p.x) * p.y + p.x * p.x;
}
float march(vec2 p) {
    for (int i = 0; i < 90 + iFrame; i++) p.x = field(p);
    return p.x;
}
float shadow(vec2 p) {
    for (int i = 0; i < 30 + iFrame; i++) p.x = field(p);
    return p.x;
}
void mainImage(out vec4 color, vec2 p) {
    color.x = shadow(p);
    color.y = march(p.yx);
}"""


def test_the_call_tree_tells_callers_apart(shoal):
    command = ("analyze", shoal.write("a.glsl", SCENE), "--tiles", 1, "-m", "mi300,rtx3060,arc,mncore2")
    entry = json.loads(shoal(*command, "--json").stdout)["rtx3060"]
    _, main, march, marched, shadow, shadowed = entry["calls"]
    assert [(call["function"], call["depth"], call.get("line")) for call in entry["calls"][1:]] == [
        ("mainImage", 1, None),
        ("march", 2, 14),
        ("field", 3, 5),
        ("shadow", 2, 13),
        ("field", 3, 9),
    ]
    assert marched["share"] == pytest.approx(3 * shadowed["share"], rel=0.05)
    assert march["share"] == pytest.approx(march["own_share"] + marched["share"], rel=1e-4)
    assert main["share"] == pytest.approx(main["own_share"] + march["share"] + shadow["share"], rel=1e-4)
    assert [(loop["line"], loop["trips"], loop["within"][-1]) for loop in entry["loops"]] == [
        (5, 90, "march"),
        (9, 30, "shadow"),
    ]
    text = shoal(*command).stdout
    headings = [text.index(f"{heading} on rtx3060") for heading in ("Costliest lines", "Calls", "Loops")]
    assert headings == sorted(headings) and "Costliest lines on mi300" not in text


@pytest.mark.parametrize(
    ("loop", "trips"),
    [
        ("for (int i = 0; i < 3; i++) x = sin(x);", 3),
        ("for (int i = 0; i < 1021; i++) x = sin(x);", 1021),
        ("int i = iFrame; while (i++ < 7) x = sin(x);", 7),
        ("int i = iFrame; do {\nx = sin(x);\n} while (++i < 7);", 7),
        ("int i = iFrame; do { x = sin(x); } while (++i < 7);", 7),
        ("for (int i = iFrame; i < 99; i++) {\nx = sin(x);\nif (i == 4) break; }", 5),
    ],
)
def test_trips_are_counted_as_the_loop_is_written(shoal, loop, trips):
    (found,) = analyze(shoal, loop, "iris")["iris"]["loops"]
    assert (found["trips"], found["wave_trips"], found["lane_utilization"]) == (trips, trips, 1)


def test_a_divergent_loop_is_named(shoal):
    body = "for (int i = 0; i < ((int(p.x) & 3) == 0 ? 400 : 0); i++)\nx = x * x + p.y;"
    entry = analyze(shoal, body, "rtx3060")["rtx3060"]
    (loop,) = entry["loops"]
    assert (loop["trips"], loop["wave_trips"], loop["lane_utilization"]) == (100, 400, 0.25)
    assert (entry["advice"][0]["cause"], entry["advice"][0]["line"]) == ("divergence", 3)


@pytest.mark.parametrize(
    ("step", "causes"),
    [
        ("x = x * x + p.y;", []),
        ("x = sin(x);", ["special functions"]),
        ("x = floor(x * p.y);", ["rounding and conversions"]),
        ("x = intBitsToFloat(i / floatBitsToInt(x));", ["integer multiplies"]),
        ("x += texture(iChannel0, p + float(i)).x;", ["texture reads"]),
    ],
)
def test_advice_names_the_cause_and_its_line(shoal, step, causes):
    body = f"for (int i = 0; i < 200; i++)\n{step}"
    entry = analyze(shoal, body, "rtx3060", "--channel", f"0={TILE},filter=linear")["rtx3060"]
    assert [(each["cause"], each["line"]) for each in entry["advice"]] == [(cause, 4) for cause in causes]


def test_work_on_uniforms_alone_is_found(shoal):
    body = "float t = iTime;\nfor (int i = 0; i < 9; i++) t = sin(t) * cos(t);\nx *= t;"
    advice = analyze(shoal, body, "rtx3060")["rtx3060"]["advice"]
    assert [(each["cause"], each["line"]) for each in advice] == [("work on uniforms", 4)]


# Compute kernels

TRANSPOSE = """#version 450
layout(local_size_x = 32, local_size_y = 32) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
shared float tile[32][32 + PAD];
void main() {
    uvec2 at = gl_LocalInvocationID.xy, corner = 32 * gl_WorkGroupID.xy;
    float value = source[(corner.y + at.y) * 1024 + corner.x + at.x];
#if NAIVE
    target[(corner.x + at.x) * 1024 + corner.y + at.y] = value;
#else
    tile[at.y][at.x] = value;
    barrier();
    target[(corner.x + at.y) * 1024 + corner.y + at.x] = tile[at.x][at.y];
#endif
}"""


def faults(entry):
    return [(each["line"], each["cause"]) for each in entry["accesses"] if "cause" in each]


def test_three_transposes_come_in_order_with_their_causes(shoal):
    machines = "rtx3060,h100,rx6600xt,rdna3,tahiti,arc"
    command = ("analyze", shoal.write("a.comp", TRANSPOSE), "--groups", "32,32", "-m", machines, "--json")
    reports = [
        json.loads(shoal(*command, "-D", f"NAIVE={naive}", "-D", f"PAD={pad}").stdout)
        for naive, pad in ((1, 0), (0, 0), (0, 1))
    ]
    for name in machines.split(","):
        naive, conflicted, padded = (report[name] for report in reports)
        assert naive["frame_ms"] > conflicted["frame_ms"] > padded["frame_ms"], name
        for entry, fault in ((naive, (10, "uncoalesced accesses")), (conflicted, (14, "bank conflicts"))):
            assert faults(entry) == [fault], name
            assert (entry["lines"][0]["line"], entry["lines"][0]["cause"]) == fault, name
            assert fault in [(each.get("line"), each["cause"]) for each in entry["advice"]], name
        assert not faults(padded), name


def test_a_table_that_is_padded_already_is_not_to_be_padded(shoal):
    narrow = shoal.write("a.comp", TRANSPOSE.replace("32", "16"))
    options = ("--groups", "64,64", "-m", "rtx3060", "--json", "-D", "NAIVE=0", "-D", "PAD=1")
    advice = json.loads(shoal("analyze", narrow, *options).stdout)["rtx3060"]["advice"]
    texts = [each["text"] for each in advice if each["cause"] == "bank conflicts"]
    assert texts and all("as long as a wave" in text and "pad" not in text for text in texts)


def test_two_faults_on_a_line_divide_its_share(shoal):
    source = """#version 450
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Words { uint words[65536]; };
        void main() { uint i = gl_GlobalInvocationID.x; words[32 * i + 1] = words[2 * i]; }"""
    command = ("analyze", shoal.write("a.comp", source), "--groups", 64, "-m", "rtx3060", "--json")
    entry = json.loads(shoal(*command).stdout)["rtx3060"]
    write, read = (each for each in entry["advice"] if each["cause"] == "uncoalesced accesses")
    assert "write" in write["text"] and write["share"] == pytest.approx(7 * read["share"], rel=1e-4)
    whole = entry["lines"][0]["causes"]["uncoalesced accesses"]
    assert write["share"] + read["share"] == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize(
    ("statement", "name", "transactions"),
    [
        ("x = words[i];", "words", 1),
        ("x = words[2 * i];", "words", 2),
        ("x = words[3 * i];", "words", 1),
        ("x = words[8 * i];", "words", 8),
        ("x = words[32 * i];", "words", 32),
        ("x = words[i / 32];", "words", 1),
        ("if (i < 4) x = words[32 * i];", "words", 4),
        ("x = atomicAdd(words[0], i);", "words", 32),
        ("x = singles[i];", "Singles", 4),
        ("x = singles[i + 1];", "Singles", 5),
        ("x = singles[2 * i];", "Singles", 8),
        ("x = singles[64 * i];", "Singles", 32),
        ("uvec4 v = fours[i]; x = v.x + v.y + v.z + v.w;", "Fours", 16),
    ],
)
def test_transactions_follow_cudas_rules(shoal, statement, name, transactions):
    """A warp is served a word from each of 32 banks, or a sector of 32 bytes, at a time."""
    source = f"""#version 450
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Singles {{ uint singles[4096]; }};
        layout(binding = 1) buffer Fours {{ uvec4 fours[32]; }};
        layout(binding = 2) buffer Result {{ uint result[32]; }};
        shared uint words[1024];
        void main() {{
            uint i = gl_LocalInvocationIndex, x = 0; words[i] = i; barrier();
            {statement}
            result[i] = x;
        }}"""
    report = shoal("analyze", shoal.write("a.comp", source), "--groups", 1, "-m", "rtx3060", "--json").stdout
    (access,) = (each for each in json.loads(report)["rtx3060"]["accesses"] if each["line"] == 9)
    assert (access["name"], access["transactions"]) == (name, transactions)


def test_a_buffer_that_is_too_short_is_noted(shoal):
    source = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer A { float a[]; };
    layout(binding = 1) buffer B { float b[]; };
    void main() { b[gl_GlobalInvocationID.x] = a[2 * gl_GlobalInvocationID.x]; }"""
    command = ("analyze", shoal.write("a.comp", source), "--groups", 4, "-m", "arc", "--json")

    def notes(*options):
        return " ".join(json.loads(shoal(*command, *options).stdout)["arc"]["notes"])

    assert "25% of the accesses were beyond the end" in notes()
    assert "beyond the end" not in notes("--zeros", "0=512")


@pytest.mark.parametrize(("layout", "sectors"), [("r8", 1), ("rgba8", 4), ("rgb10_a2", 4), ("rgba32f", 16)])
def test_an_image_costs_the_bytes_of_its_format(shoal, layout, sectors):
    source = f"""#version 450
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0, {layout}) uniform image2D picture;
    void main() {{ imageStore(picture, ivec2(gl_GlobalInvocationID.xy), gl_LocalInvocationID.xyzx); }}"""
    options = ("--groups", "4,4", "--image", "0=32x32", "-m", "rtx3060", "--json")
    report = json.loads(shoal("analyze", shoal.write("a.comp", source), *options).stdout)["rtx3060"]
    (write,) = (each for each in report["accesses"] if each["kind"] == "write")
    assert (write["transactions"], write["fewest"]) == (sectors, sectors)
