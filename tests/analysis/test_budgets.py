"""An analysis bounds its work on a costly project, and says what it left out."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized


def spinning(turns):
    return f"""void mainImage(out vec4 c, vec2 p) {{
        c = vec4(p, 0, 1);
        for (int i = 0; i < {turns} + iFrame; i++) c.x = c.x / (c.x + 2.) + p.y;
    }}"""


def analyze(shoal, shader, *options):
    return json.loads(shoal("analyze", shader, "--json", *options).stdout)


@pytest.mark.slow
def test_a_costly_buffer_gets_fewer_tiles_and_is_not_drawn(shoal):
    shoal.write("buffer.glsl", spinning(100000))
    reader = (
        '#iChannel0 "file://buffer.glsl"\nvoid mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }'
    )
    report = analyze(shoal, shoal.write("main.glsl", reader), "-m", "iris", "--size", "3840x2160")["iris"]
    notes = " ".join(report["notes"])
    assert "of its tiles were measured" in notes
    assert "read as zeros by later passes" in notes
    assert report["flops"] == pytest.approx(3 * 100000 * 3840 * 2160, rel=0.01)


@pytest.mark.slow
def test_an_endless_loop_is_refused(shoal):
    source = "void mainImage(out vec4 c, vec2 p) { c = p.xyxy; while (c.x > 0.) c.x = 1. / c.x + 2.; }"
    assert "--tiles" in shoal("analyze", shoal.write("a.glsl", source), "-m", "iris", status=1).stderr


def test_a_large_pass_is_compiled_only_for_a_few_machines(shoal):
    functions = "float f0(float x, float y) { return x * x * x + y; }\n" + "".join(
        f"float f{i + 1}(float x, float y) {{ return f{i}(f{i}(x, y), y); }}\n" for i in range(15)
    )
    shader = shoal.write("a.glsl", functions + "void mainImage(out vec4 c, vec2 p) { c.r = f15(p.x, p.y); }")
    compiler = shoal.write("llc", "#!/bin/sh\necho 'error: it was started' >&2\nexit 1\n")
    compiler.chmod(0o755)

    def notes(machines):
        options = ["--json", "--size", "8x8", "-m", machines]
        report = json.loads(shoal("analyze", shader, *options, env={"SHOAL_LLC": str(compiler)}).stdout)
        return " ".join(report["rdna3"]["notes"])

    assert "it was started" in notes("rdna3")
    assert "too large to compile for so many machines" in notes(
        "rdna3,cayman,cypress,tahiti,mi100,mi250,mi300,h100"
    )


def test_a_pass_is_measured_on_what_the_buffers_before_it_drew(shoal):
    shoal.write("a.glsl", "void mainImage(out vec4 c, vec2 p) { c = vec4(50); }")
    reads = (
        '#iChannel0 "file://{}.glsl"\nvoid mainImage(out vec4 c, vec2 p) {{ c = texture(iChannel0, p); {} }}'
    )
    shoal.write("b.glsl", reads.format("a", "c *= 2.;"))
    main = shoal.write("main.glsl", reads.format("b", "for (int i = 0; i < int(c.y); i++) c.x /= p.x;"))
    report = analyze(shoal, main, "-m", "iris", "--size", "8x8")["iris"]
    assert report["flops"] == pytest.approx(100 * 64, rel=0.2)


def test_llc_is_limited_in_cpu_time(shoal):
    script = """#!/bin/sh
        # The limit is set once the program has started.
        while [ "$(ulimit -St)" = unlimited ]; do sleep 0.01; done
        echo "error: $(ulimit -St) seconds" >&2
        exit 1"""
    shader = shoal.write("a.glsl", spinning(3))
    for text, message in [(script, "45 seconds"), ("#!/bin/sh\nkill -XCPU $$\n", "did not finish")]:
        compiler = shoal.write("llc", text)
        compiler.chmod(0o755)
        result = shoal(
            "export", shader, "--to", "isa", "-m", "rdna3", env={"SHOAL_LLC": str(compiler)}, status=1
        )
        assert message in result.stderr


def endless_llc(shoal, loop):
    compiler = shoal.write("llc", f"#!/bin/sh\necho $$ > pid\n{loop}\n")
    compiler.chmod(0o755)
    return {"SHOAL_LLC": str(compiler)}


def is_gone(shoal):
    return not Path("/proc", (shoal.folder / "pid").read_text().strip()).exists()


@pytest.mark.parametrize("loop", ["exec sleep 600", "trap '' TERM INT; while :; do :; done"])
@pytest.mark.parametrize("command", [("export", "--to", "isa"), ("analyze", "--device", "interp")])
def test_an_llc_that_never_ends_is_stopped_at_the_time_out(shoal, command, loop):
    shader = shoal.write("a.glsl", spinning(3))
    result = shoal(*command, shader, "-m", "rdna3", "--timeout", 2, env=endless_llc(shoal, loop), status=1)
    assert "timed out" in result.stderr and is_gone(shoal)


@pytest.mark.slow
def test_an_llc_that_never_ends_is_stopped_with_no_time_out(shoal):
    """A kernel on VLIW has the shortest limit. Like llc, this one outlives the first signal."""
    source = "#version 450\nlayout(local_size_x = 64) in; buffer B { float b; }; void main() { b = 1; }"
    env = endless_llc(shoal, "trap '' XCPU; while :; do :; done")
    result = shoal("export", shoal.write("a.comp", source), "--to", "isa", "-m", "cayman", env=env, status=1)
    assert "did not finish within 10 seconds" in result.stderr and is_gone(shoal)


@pytest.mark.parametrize(
    ("steps", "is_paired"), [(100, True), pytest.param(8000, False, marks=pytest.mark.slow)]
)
def test_only_a_very_long_block_goes_without_dual_issue(shoal, steps, is_paired):
    body = "".join(f"p = p * p + {i}.5; p = max(p, vec2(iTime));\n" for i in range(steps))
    shader = shoal.write("a.glsl", f"void mainImage(out vec4 c, vec2 p) {{ {body} c = p.xyxy; }}")
    assembly = shoal("export", shader, "--to", "isa", "-m", "rdna3").stdout
    assert "v_max_f32" in assembly or "v_dual_max_f32" in assembly
    assert ("v_dual_" in assembly) == is_paired
