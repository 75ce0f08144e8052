"""A bake that is killed or fails at any point leaves one whole folder, and later runs tidy up."""

import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests import harness
from tests.helpers import SHOAL, require_tool
from tests.safety.folders import everything, model, readable

pytestmark = pytest.mark.unsanitized

WHITE = "void mainImage(out vec4 c, vec2 p) { c = vec4(1); }"
SLOW = pytest.mark.slow


@pytest.fixture(scope="module")
def sabotage(tmp_path_factory):
    library = tmp_path_factory.mktemp("sabotage") / "sabotage.so"
    source = Path(__file__).with_name("sabotage.c")
    subprocess.run(
        [require_tool("cc"), "-shared", "-fPIC", "-D_GNU_SOURCE", source, "-o", library, "-ldl"], check=True
    )
    return lambda **settings: (
        {"LD_PRELOAD": str(library)}
        | {f"SABOTAGE_{key.upper()}": str(int(value)) for key, value in settings.items()}
    )


@pytest.mark.parametrize(
    ("before", "host", "spelling", "stride"),
    [
        ("gl 2", "gl", "site", 1),
        ("gl 4", "gl", ".", 3),
        ("webgl 2", "webgl", "link", 1),
        ("webgl 2", "gl", ".", 2),
        ("mpv 2", "mpv", "site", 1),
        (None, "gl", "site", 1),
        ("unity 4", "unity", "site", 53),
        pytest.param("gl 4", "gl", ".", 1, marks=SLOW),
        pytest.param("gl 2", "unity", "link", 1, marks=SLOW),
        pytest.param("unity 4", "unity", "site", 3, marks=SLOW),
    ],
)
@pytest.mark.parametrize("how", ["killed", pytest.param("failing", marks=SLOW)])
def test_a_bake_is_one_step(shoal, sabotage, before, host, spelling, stride, how):
    site, start, path = shoal.folder / "site", shoal.folder / "start", shoal.folder / "m.onnx"
    if before:
        path.write_bytes(model(int(before.split()[1])))
        shoal("bake", path, "--to", before.split()[0], "-o", start)
        shoal.write("start/notes.txt", "mine")
        shoal.write("start/shaders/own.frag", "mine too")
        (shoal.folder / "link").symlink_to("site")
    path.write_bytes(model(3))

    def reset():
        shutil.rmtree(site, ignore_errors=True)
        if before:
            shutil.copytree(start, site)

    def bake(env=None):
        folder = site if spelling == "." else shoal.folder
        return harness.run("bake", path, "--to", host, "-o", spelling, env=env, cwd=folder)

    reset()
    old = readable(site)
    assert bake().returncode == 0
    new, tidy = readable(site), everything(shoal.folder)
    assert old != new
    seen = set()
    for at in itertools.count(1, stride):
        reset()
        inode = before and site.stat().st_ino
        status = bake(
            sabotage(at=at, signal=signal.SIGKILL) if how == "killed" else sabotage(at=at)
        ).returncode
        found = readable(site)
        assert found in {0: [new], 1: [old], -signal.SIGKILL: [old, new]}[status], f"at call {at}"
        seen.add(found == new)
        if status == 0 and everything(shoal.folder) == tidy and (how == "killed" or at > 8 * len(new)):
            break
        assert bake().returncode == 0
        assert everything(shoal.folder) == tidy, f"at call {at}"
        assert not before or site.stat().st_ino == inode
    assert seen == {False, True}


def test_a_disk_without_links_can_be_baked_over(shoal, sabotage):
    shoal("bake", shoal.write("m.onnx", model(4)), "-o", "site")
    shoal("bake", shoal.write("m.onnx", model(2)), "-o", "site", env=sabotage(links=1))
    shoal("bake", "m.onnx", "-o", "fresh")
    assert everything(shoal.folder / "site") == everything(shoal.folder / "fresh")


def hidden(folder):
    return {path.name for path in folder.glob(".shoal-*")}


@pytest.mark.parametrize(
    "command",
    [
        "render a.glsl --size 4x4 --device interp -o a.png",
        "export a.glsl --to ir -o a.ir",
        "bake m.onnx -o b",
    ],
)
def test_a_later_run_clears_stale_temporaries_and_spares_live_ones(shoal, sabotage, command):
    shoal.write("a.glsl", WHITE)
    shoal.write("m.onnx", model(1))
    own = {shoal.write(name, "mine").name for name in (".shoal-notes.tmp", ".shoal-999999999-1.tmp.txt")}
    own.add(shoal.write(f".shoal-{os.getpid()}-1.tmp", "a live process that takes no lock").name)
    at = 2 if command.startswith("bake") else 1
    env = os.environ | sabotage(at=at, signal=signal.SIGSTOP)
    with subprocess.Popen([SHOAL, *command.split()], cwd=shoal.folder, env=env) as live:
        try:
            os.waitpid(live.pid, os.WUNTRACED)
            (name,) = hidden(shoal.folder) - own
            # As if it ran in another container, where only its lock tells that it lives.
            moved = (shoal.folder / name).rename(shoal.folder / ".shoal-999999999-2.tmp")
            shoal(*command.split())
            assert hidden(shoal.folder) == own | {moved.name}
        finally:
            live.kill()
    shoal(*command.split())
    assert hidden(shoal.folder) == own


def test_a_bake_times_out(shoal):
    shoal.write("m.onnx", model(3000))
    assert "timed out" in shoal("bake", "m.onnx", "-o", "b", "--timeout", "1e-6", status=1).stderr
    assert list(everything(shoal.folder)) == ["m.onnx"]
    shoal("bake", shoal.write("m.onnx", model(1)), "-o", "b", "--timeout", "100")
