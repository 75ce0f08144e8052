"""shoal.cluster, on real worker processes over loopback, gives the files that one process gives."""

import json
import os
import shutil
import signal
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pytest
from PIL import Image

import shoal
from shoal.cluster import _schedule, _worker
from shoal.cluster._bundle import Bundle
from tests.helpers import ROOT
from tests.python.samples import ENDLESS, FILTER, SOUND, TRAIL, WAVES, contents, image

pytestmark = pytest.mark.unsanitized

SIZE = (32, 18)

# No known shader ends a process, so the workers are made to die of one that is named fatal.glsl. They also
# count the frames that they run without drawing.
PRELOAD = """
import os, shoal
from shoal.cluster._bundle import Bundle
def dask_setup(worker):
    worker.replayed = 0
    real_open, real_pass = Bundle.open, shoal.Shader._pass_through
    def open(bundle, *rest):
        return os._exit(1) if bundle.name.endswith("fatal.glsl") else real_open(bundle, *rest)
    def pass_through(*arguments):
        worker.replayed += 1
        real_pass(*arguments)
    Bundle.open, shoal.Shader._pass_through = open, pass_through
"""


@pytest.fixture(scope="module")
def two_workers():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        _schedule.local_client(n_workers=2, preload=[PRELOAD]) as client,
    ):
        yield client


@pytest.fixture
def client(two_workers):
    two_workers.wait_for_workers(2, timeout=60)
    return two_workers


def outputs(folder):
    return {path: content for path, content in contents(folder).items() if path.name != ".shoal-journal"}


def by_the_command(cli, shader, name, *options):
    shutil.rmtree("command", ignore_errors=True)
    Path("command").mkdir()
    cli("render", shader, "--size", "32x18", "-o", f"command/{name}", *options)
    return contents("command")


def kill_the_busy_worker(client):
    """One that has the shader open."""

    def state(dask_worker):
        from shoal.cluster._worker import _idle

        return os.getpid(), bool(_idle or dask_worker.state.executing)

    busy = [process for process, is_busy in client.run(state).values() if is_busy]
    os.kill(busy[0], signal.SIGKILL)


@pytest.mark.parametrize("source", [WAVES, TRAIL], ids=["independent", "feedback"])
def test_the_frames_are_the_same_when_a_worker_is_killed_half_way(cli, client, source):
    stored = []

    def on_frame(_, frame):
        stored.append(frame)
        if len(stored) == 40:
            kill_the_busy_worker(client)

    before = set(client.nthreads())
    path = cli.write("a.glsl", source)
    report = shoal.cluster.render(
        path, "out/%03d.exr", range(5, 105), size=SIZE, client=client, on_frame=on_frame
    )
    assert outputs("out") == by_the_command(cli, path, "%03d.exr", "--frames", "5:105")
    assert (report.drawn, len(report.files)) == (100, 100)
    assert len(before - set(client.nthreads())) == 1
    assert (stored if source == TRAIL else sorted(stored)) == list(range(5, 105))


def test_feedback_goes_on_from_task_to_task(cli, client):
    def replayed():
        return sum(client.run(lambda dask_worker: dask_worker.replayed).values())

    before = replayed()
    shoal.cluster.render(TRAIL, "out/%d.png", 100, size=SIZE, client=client)
    assert replayed() - before <= 1  # the first frame, drawn before the job is known to need every core
    assert not any(client.run(lambda: shoal.cluster._worker._idle != []).values())


def test_a_task_that_outlives_its_run_leaves_no_shader_open(client):
    bundle = Bundle.pack(WAVES, {"size": SIZE})
    task = _worker.Task("ended", "a", [0], "png", quality=None, threads=1, is_last=False)
    client.run(_worker.forget, task.run)
    assert len(client.submit(_worker.render_frames, bundle, task).result().frames) == 1
    assert not any(client.run(lambda: _worker._idle != []).values())


def test_workers_need_none_of_the_clients_files(cli, client, monkeypatch):
    shutil.copytree(ROOT / "examples/marbling", "my project/passes")
    shutil.copy(ROOT / "examples/textures/tile.png", "my project/tile é.png")
    cli.write("my project/lib/gain.glsl", "uniform float gain;")
    head = '#include "gain.glsl"\n#iChannel0 "../passes/main.glsl"'
    body = "vec2 u = p / 32.; c = gain*texture(iChannel0, u) + texture(iChannel1, u)*texture(iChannel2, u);"
    path = cli.write("my project/top/a.glsl", image(body, head))
    noise = np.random.default_rng(0).random((4, 4, 3))
    np.save("noise.npy", noise)
    flags = ["-I", "my project/lib", "--channel", "1=my project/tile é.png", "--channel", "2=noise.npy"]
    expected = by_the_command(cli, path, "%d.png", "--frames", 3, "--set", "gain=0.3", *flags)
    real_pack = Bundle.pack

    def pack_and_remove(*arguments):
        bundle = real_pack(*arguments)
        shutil.rmtree("my project")
        return bundle

    monkeypatch.setattr(Bundle, "pack", pack_and_remove)
    shoal.cluster.render(
        "my project/top/a.glsl", "out/%d.png", 3, size=SIZE, client=client, uniforms={"gain": 0.3},
        include_dirs=["my project/lib"], channels={1: "my project/tile é.png", 2: noise},
    )  # fmt: skip
    assert outputs("out") == expected


def test_a_bundle_holds_stock_media_and_a_cubemaps_faces(cli):
    Path("real/media/a").mkdir(parents=True)
    Path("linked").symlink_to("real")
    for shade, name in enumerate(["media/a/wall", *(f"sky_{sign}{axis}" for axis in "xyz" for sign in "pn")]):
        Image.new("RGB", (2, 2), (30 * shade, 9, 9)).save(f"real/{name}.png")
    inputs = [{"channel": 0, "id": 1, "ctype": "texture", "src": "/media/a/wall.png"}]
    project = json.dumps({"Shader": {"renderpass": [{"type": "image", "code": FILTER, "inputs": inputs}]}})
    sky = image("c = texture(iChannel0, vec3(p - 9., 4));")
    cases: Any = [(project, {"media": "linked"}), (sky, {"channels": {0: "linked/sky_{}.png"}})]
    packed = [
        (shoal.render(text, size=SIZE, **more), Bundle.pack(text, more | {"size": SIZE}))
        for text, more in cases
    ]
    shutil.rmtree("real")
    for number, (expected, bundle) in enumerate(packed):
        with bundle.open(cli.folder / f"worker{number}", 1) as shader:
            assert np.array_equal(shader.render(), expected)


def test_a_file_named_by_an_absolute_path_must_match_on_the_worker(cli):
    library = cli.write("lib.glsl", "float one = 1.;")
    bundle = Bundle.pack(image("c = vec4(one);", f'#include "{library}"'), {"device": "interp"})
    bundle.open(cli.folder / "first", 1).close()
    library.write_text("float one = 2.;")
    with pytest.raises(shoal.ShoalError, match="differs"):
        bundle.open(cli.folder / "second", 1)


def test_a_resumed_job_keeps_only_what_is_still_right(cli, client):
    cli.write("lib.glsl", "float level = .5;")
    cli.write(
        "a.glsl",
        image("c = level * gain * texture(iChannel0, p);", '#include "lib.glsl"\nuniform float gain = 1.;'),
    )
    np.save("a.npy", np.ones((2, 2)))
    options: Any = {"size": SIZE, "channels": {0: "a.npy"}, "device": "interp"}

    def run(frames=4, **changes):
        report = shoal.cluster.render("a.glsl", "out/%d.png", frames, client=client, **options | changes)
        return report.drawn, report.reused

    assert run() == (4, 0)
    assert run(threads=2, timeout=99) == (0, 4)
    Path("out/0.png").unlink()
    cli.write("out/2.png", "damaged")
    with Path("out/.shoal-journal").open("a") as journal:
        journal.write('\n{"version": 1, "fi')
    assert run(6) == (4, 2)
    assert run(6) == (0, 6)
    assert outputs("out") == by_the_command(cli, "a.glsl", "%d.png", "--frames", 6, "--channel", "0=a.npy")

    changes: Any = [
        {"time": 1},
        {"fps": 30},
        {"size": (8, 8)},
        {"uniforms": {"gain": 1e-9}},
        {"defines": ["A"]},
    ]
    for change in changes:
        assert run(1, **change) == run(1) == (1, 0), change
    dot = np.zeros((99, 99))
    assert run(1, channels={0: dot}) == (1, 0)
    dot[50, 50] = 1
    assert run(1, channels={0: dot}) == run(1) == (1, 0)
    cli.write("lib.glsl", "float level = .6;")
    assert run(1) == (1, 0)
    np.save("a.npy", np.zeros((2, 2)))
    assert run(1) == (1, 0)


def test_an_interrupted_video_is_resumed_and_has_its_sound(cli, client):
    def interrupt(_, frame):
        if frame >= 10:
            raise KeyboardInterrupt

    path = cli.write("a.glsl", SOUND)
    with pytest.raises(KeyboardInterrupt):
        shoal.cluster.render(path, "out/a.mp4", range(2, 30), size=SIZE, client=client, on_frame=interrupt)
    assert not Path("out/a.mp4").exists()
    report = shoal.cluster.render(path, "out/a.mp4", range(2, 30), size=SIZE, client=client)
    assert report.reused > 0 and report.drawn + report.reused == 28
    assert outputs("out") == by_the_command(cli, path, "a.mp4", "--frames", "2:30")
    assert shoal.cluster.render(path, "out/a.mp4", range(2, 30), size=SIZE, client=client).drawn == 0


def test_a_shaders_error_names_the_clients_file(cli, client):
    with pytest.raises(shoal.ShoalError) as raised:
        shoal.cluster.render(cli.write("a.glsl", image("c = absent;")), "out/%d.png", 9, client=client)
    assert (raised.value.file, raised.value.line) == (str(cli.folder / "a.glsl"), 2)


def test_bad_shaders_do_not_end_a_folder(cli, client):
    good = {"a.glsl": WAVES, "a.frag": FILTER, "g/50%d.GLSL": TRAIL, "z.glsl": WAVES}
    bad = {
        "broken.glsl": image("c = ;"),
        "cut.json": '{"Shader": ',
        "endless.glsl": ENDLESS,
        "fatal.glsl": WAVES,
    }
    for name, source in (good | bad | {"notes.txt": "", ".git/a.glsl": ""}).items():
        cli.write(f"in/{name}", source)
    with pytest.warns(shoal.ShoalWarning, match="nothing is bound.*first in in/a.frag"):
        report = shoal.cluster.render_folder("in", "out", size=SIZE, time=1, timeout=2, client=client)
    assert report.files == sorted(Path(f"out/{name}.png") for name in good)
    for name in good:
        expected = by_the_command(cli, f"in/{name}", "a.png", "--time", 1)[Path("a.png")]
        assert Path(f"out/{name}.png").read_bytes() == expected
    errors = {path.name: error for path, error in report.failed.items()}
    assert errors.keys() == bad.keys()
    kinds = [errors[name].kind for name in ("broken.glsl", "endless.glsl", "fatal.glsl")]
    assert kinds == ["input", "timed_out", "system"]
    assert errors["broken.glsl"].line == 2 and "died" in errors["fatal.glsl"].message
    assert isinstance(errors["endless.glsl"], shoal.TimedOutError)

    report = shoal.cluster.render_folder(
        "in", "out", pattern="g/*", extension="npy", frames=2, size=SIZE, client=client
    )
    assert report.files == [Path("out/g/50%d.GLSL/0000.npy"), Path("out/g/50%d.GLSL/0001.npy")]
    assert np.array_equal(np.load(report.files[1]), shoal.render(TRAIL, size=SIZE, frame=1))


def test_a_job_waits_for_workers_and_says_so(cli, monkeypatch):
    monkeypatch.setattr(_schedule, "_PATIENCE_SECONDS", 0.1)
    with _schedule.local_client(n_workers=0) as client:
        said = []

        def add_a_worker(message):
            said.append(message)
            assert client.cluster
            client.cluster.scale(1)

        monkeypatch.setattr(_schedule, "warn", add_a_worker)
        assert shoal.cluster.render(WAVES, "out/%d.png", 2, size=SIZE, client=client).drawn == 2
    assert said == ["the cluster has no workers; waiting for one"]


@pytest.mark.parametrize(
    ("options", "words"), [({"client": "scheduler"}, "Client"), ({"mouse": 3}, "mouse must be")]
)
def test_a_bad_argument_is_refused_before_any_worker_starts(cli, monkeypatch, options, words):
    monkeypatch.delattr("shoal.cluster._schedule.local_client")
    with pytest.raises(TypeError, match=words):
        shoal.cluster.render("void main() {}", "%d.png", 2, size=(8, 8), **options)


def test_a_confined_folder(cli, client):
    cli.write("secret.glsl", "SECRET")
    cli.write("in/lib/a.glsl", WAVES)
    cli.write("in/near.glsl", '#include "lib/a.glsl"')
    cli.write("in/absolute.glsl", f'#include "{cli.folder}/in/lib/a.glsl"')
    cli.write("in/bad.glsl", '#include "../secret.glsl"')
    report = shoal.cluster.render_folder(
        "in", "out", pattern="*.glsl", confine="in", size=SIZE, client=client
    )
    assert [path.name for path in report.files] == ["absolute.glsl.png", "near.glsl.png"]
    ((path, error),) = report.failed.items()
    assert (path.name, "confine=" in str(error), "SECRET" in str(error)) == ("bad.glsl", True, False)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.glsl.png", {}),
        ("a.glsl/0001.png", {"frames": 2}),
        ("a.glsl.y4m", {"frames": 2, "extension": "y4m"}),
    ],
)
def test_a_folder_replaces_only_shoals_own_files(cli, client, name, options):
    def run(**more):
        return shoal.cluster.render_folder("in", "out", size=SIZE, client=client, **options, **more)

    cli.write("in/a.glsl", WAVES)
    cli.write(f"out/{name}", "mine")
    (error,) = run().failed.values()
    assert (error.kind, error.file, "force=True" in error.message) == ("file", f"out/{name}", True)
    assert list(outputs("out").values()) == [b"mine"]
    assert Path("out", name) in run(force=True).files
    report = run(time=1)
    assert report.drawn and not report.failed


def test_no_frame_replaces_a_source(cli, client):
    Image.new("RGB", SIZE).save("f1.png")
    with pytest.raises(ValueError, match="would replace"):
        shoal.cluster.render(FILTER, "f%d.png", 3, channels={0: "f1.png"}, size=SIZE, client=client)
