"""What MN-Core 2 cannot take is refused before the work, not after it."""

import os
import re
import subprocess

import pytest

from tests.helpers import SHOAL

pytestmark = pytest.mark.unsanitized

ENDLESS_BUFFER = "void mainImage(out vec4 c, vec2 p) { c = p.xyxy; while (c.x > 0.) c.x = sin(c.x) + 2.; }"


def test_a_project_is_refused_before_its_buffers_are_drawn(shoal):
    shoal.write("buffer.glsl", ENDLESS_BUFFER)
    main = (
        '#iChannel0 "file://buffer.glsl"\nvoid mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }'
    )
    result = shoal("export", shoal.write("main.glsl", main), "--to", "vsm", "-o", "out", status=1, timeout=30)
    assert "cannot read textures" in result.stderr


def looping(loops, body="c = sin(c.yzwx) + c;"):
    return f"void mainImage(out vec4 c, vec2 p) {{\nc = vec4(p, p.yx + 1.);\n{loops} {{ {body} }}\n}}"


@pytest.mark.parametrize(
    ("loops", "options"),
    [
        ("for (int i = 0; i < 120000; i++)", ()),
        ("for (int i = 0; i < 350; i++) for (int j = 0; j < 350; j++)", ()),
        ("while (c.x < 9.)", ("--max-iterations", "120000")),
    ],
    ids=["one loop", "nested", "no bound"],
)
def test_a_program_over_the_step_limit_is_refused_cheaply(shoal, loops, options):
    """Each has under a million instructions until its sines are lowered, and then takes a gigabyte."""
    command = [SHOAL, "export", shoal.write("s.glsl", looping(loops)), "--to", "vsm", "-o", "out", *options]
    with subprocess.Popen(
        list(map(str, command)), cwd=shoal.folder, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    assert re.search(r"s.glsl:3:.*limit of 4000000 steps.*about \d+ million", message)
    assert usage.ru_utime < 5


def test_work_that_folds_away_is_not_held_against_a_loop(shoal):
    heavy = "c = pow(abs(sin(c.yzwx)), c + 2.) + atan(c, c.wxyz); " * 8
    source = looping("for (int i = 0; i < 3000; i++)", f"c.x += p.y * c.y; if (i < 1) {{ {heavy} }}")
    shoal("export", shoal.write("s.glsl", source), "--to", "vsm", "-o", "out")
