"""shoal.filter and shoal.cluster.filter write what the command does."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shoal
from shoal.cluster import _schedule
from tests.video.clips import FADE, NEGATE
from tests.video.media import ffmpeg

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def clip(cli):
    cli.write("negate.glsl", NEGATE)
    cli.write("fade.glsl", FADE)
    ffmpeg("-f", "lavfi", "-i", "testsrc2=32x18:r=30000/1001:d=2", "-f", "lavfi", "-i", "sine=d=2", "in.mp4")
    return Path("in.mp4")


@pytest.fixture(scope="module")
def client():
    with _schedule.local_client(n_workers=2) as two_workers:
        yield two_workers


@pytest.fixture
def workers_of_ranges(monkeypatch):
    """The worker that began each range, by the range's first frame."""
    workers: dict[int, str] = {}
    learn = _schedule.Schedule._learn

    def watch(schedule, progress, result):
        workers.setdefault(progress.part, result.worker)
        learn(schedule, progress, result)

    monkeypatch.setattr(_schedule.Schedule, "_learn", watch)
    return workers


def test_the_file_is_the_commands(cli, clip):
    cli("filter", "negate.glsl", clip, "-o", "a.mkv", "--frames", "5:9", "--depth", 10, "--encoder", "-g 1")
    shoal.filter("negate.glsl", clip, "b.mkv", frames=range(5, 9), depth=10, encoder="-g 1")
    assert Path("b.mkv").read_bytes() == Path("a.mkv").read_bytes()
    with pytest.warns(shoal.ShoalWarning, match="mute="):
        shoal.filter(FADE, [clip, clip], "b.y4m", duration=0.5)
    assert Path("b.y4m").read_bytes().count(b"FRAME\n") == 60 + 60 - 15
    with pytest.raises(ValueError, match="replace"):
        shoal.filter(NEGATE, clip, clip)


def test_a_shader_follows_its_inputs(cli):
    for number in 1, 2, 3:
        Image.fromarray(np.full((2, 5), 1000 * number, np.uint16)).save(f"in{number}.png")
    with shoal.Shader(NEGATE, footage="in%d.png", fps=12, dtype=None) as shader:
        assert (shader.size, shader.fps, shader.frame_count, shader.dtype.name) == ((5, 2), 12, 3, "float32")
        greys = [shader.render(frame)[0, 0, 0] for frame in (2, 0, 1)]
    np.testing.assert_allclose(greys, 1 - np.array([3000, 1000, 2000]) / 65535, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("shader", "count"), [("negate.glsl", 1), ("fade.glsl", 2)])
def test_a_cluster_writes_the_same_video_from_ranges(cli, clip, client, workers_of_ranges, shader, count):
    cli("filter", shader, *[clip] * count, "-o", "a.mp4")
    order = []
    report = shoal.cluster.filter(
        shader, [clip] * count, "b.mp4", client=client, on_frame=lambda _, frame: order.append(frame)
    )
    assert Path("b.mp4").read_bytes() == Path("a.mp4").read_bytes()
    assert sorted(order) == list(range(report.drawn))
    assert set(workers_of_ranges.values()) == set(client.nthreads())
    assert shoal.cluster.filter(shader, [clip] * count, "b.mp4", client=client).drawn == 0


@pytest.mark.slow
def test_a_cluster_filters_a_sequence(cli, client):
    for number in range(5, 25):
        Image.new("L", (4, 4), number).save(f"in{number:02}.png")
    report = shoal.cluster.filter(NEGATE, "in%02d.png", "out/%02d.png", client=client)
    assert {path.stem: np.array(Image.open(path))[0, 0, 0] for path in report.files} == {
        f"{number:02}": 255 - number for number in range(5, 25)
    }
