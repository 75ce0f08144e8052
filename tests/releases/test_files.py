"""The files that each release wrote open whole, and give the right values."""

import json
import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from shoal import cluster
from shoal.cluster._schedule import local_client
from tests.bake import networks, recurrent, vision
from tests.helpers import SHOAL
from tests.releases.record import RELEASES


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda folder: folder.name)
def release(request, shoal):
    """Copies a release's files into the test's folder, and gives its version."""
    shutil.copytree(request.param, shoal.folder, dirs_exist_ok=True)
    return request.param.name


def painted(time):
    """What shader.glsl draws at 16x8, bottom row first."""
    x, y = np.meshgrid(np.arange(16) + 0.5, np.arange(8) + 0.5)
    total = sum(np.sqrt(x * i) for i in (1, 2, 3))
    return np.stack([x / 16, y / 8, total / 32], axis=-1) + time / 8


def test_a_baked_network(shoal, host):
    x = np.random.default_rng(0).standard_normal((1, 3, 8, 8)).astype(np.float32)
    np.save(shoal.folder / "x.npy", x)
    shoal("infer", "network", "--input", "x.npy", "-o", "y.npz", "--device", "cpu" if host == "cpu" else "gl")
    expected = vision.run_onnx(shoal.folder / "network.onnx", x)[0]
    np.testing.assert_allclose(np.load(shoal.folder / "y.npz")["y"], expected, atol=1e-5)


def test_a_baked_detector(shoal):
    photo = vision.make_photo(shoal.folder / "photo.png", 90, 70)
    shoal("infer", "detector", "--input", "photo.png", "-o", "y.npz", "--device", "interp")
    found = vision.read_boxes(np.load(shoal.folder / "y.npz")["detections"], 90, 70)
    assert len(found) > 1
    vision.assert_same_boxes(found, vision.detect(shoal.folder / "detector.onnx", photo))


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name, indirect=True)
def test_a_baked_network_with_states(shoal, release):
    frames = recurrent.make_frames(5)
    np.save(shoal.folder / "x.npy", frames[:, 0])
    np.save(shoal.folder / "count.npy", [-5.0])
    shoal("infer", "recurrent", "-i", "x.npy", "-i", "count=count.npy", "-o", "y.npz", "--device", "interp")
    expected = recurrent.follow(shoal.folder / "recurrent.onnx", frames, -5)
    networks.assert_close(dict(np.load(shoal.folder / "y.npz")), expected, 2e-3)


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name, indirect=True)
def test_a_script_of_inputs(shoal, release):
    source = """uniform float gain;
    void mainImage(out vec4 c, vec2 p) { c = vec4(gain, iMouse.xy, 1); }"""
    picture = shoal.render(source, "--script", shoal.folder / "inputs.txt", "--frame", 2)
    assert picture[0, 0, :3].tolist() == [0.5, 3, 4]


def test_a_vsm_program_with_its_manifest(shoal):
    manifest = json.loads((shoal.folder / "shader.vsm.json").read_text())
    given, taken = manifest["input"], manifest["output"]
    program = f"d set $p{given['address']}n0 {len(given['first_tile'])} {''.join(given['first_tile'])}\n"
    program += (shoal.folder / "shader.vsm").read_text()
    program += f"d getd $p{taken['address']}n0 {3 * taken['long_words_per_plane']}"
    dump = "".join(re.findall(r"0x(\w+)", shoal("emulate", shoal.write("run.vsm", program)).stdout))
    planes = np.frombuffer(bytes.fromhex(dump), ">f4").reshape(3, -1)
    x, y = np.meshgrid(np.arange(16), np.arange(8))
    number = 4 * (y // 2 * 8 + x // 2) + 2 * (y & 1) + (x & 1)
    index = sum((number >> bit & 1) << place for bit, place in enumerate(taken["address_bits"]))
    np.testing.assert_allclose(planes.T[index], painted(time=1), rtol=1e-5)


def test_a_baseline(shoal):
    """A larger frame is slower, by as much as the stored times say."""
    options = ["-m", "rdna3,h100", "--size", "1600x800", "--tiles", 1, "--baseline", "baseline.json"]
    report = shoal("analyze", "shader.glsl", *options, "--threshold", 5, status=1).stdout
    changes = re.findall(r"^(\w+):\n +frame_ms +(\S+) -> (\S+) \(\+(\S+)%\)", report, re.MULTILINE)
    assert [machine for machine, *_ in changes] == ["rdna3", "h100"]
    baseline = json.loads((shoal.folder / "baseline.json").read_text())
    today = json.loads(shoal("analyze", "shader.glsl", "-m", "rdna3", "--size", "16x8", "--json").stdout)
    assert ("from an older model" in report) == (baseline["rdna3"].get("model") != today["rdna3"]["model"])
    for machine, before, after, percent in changes:
        assert float(before) == pytest.approx(baseline[machine]["frame_ms"], rel=1e-4)
        assert float(percent) == pytest.approx(
            100 * (float(after) / float(before) - 1), abs=0.06
        )  # one decimal


@pytest.mark.parametrize("name", ["tahiti", "h100"])
def test_a_machine_file(shoal, name):
    path = shoal.folder / f"machines/{name}.json"
    assert shoal("machines", "--occupancy", path).stdout == path.with_suffix(".txt").read_text()
    (found,) = json.loads(shoal("analyze", "shader.glsl", "-m", path, "--tiles", 1, "--json").stdout).values()
    figures = json.loads(path.read_text())["figures"]
    peak = np.prod([figures[figure][0] for figure in ("units", "flops_per_clock", "clock_ghz")])
    assert found["peak_gflops"] == pytest.approx(peak, rel=1e-5)


@pytest.mark.parametrize("name", ["shader.ir", "unoptimized.ir", "scan.ir"])
def test_ir_text(shoal, name):
    """IR text is not run, so it is printed again: every op and every float must still be there."""

    def contents(text):
        return Counter(re.findall(r"= (\w+)", text)), Counter(re.findall(r"\d+\.\d+", text))

    assert shoal("check", name).stdout == f"{name}: ok\n"
    printed = subprocess.check_output(
        [SHOAL.parent / "tests/passes/run_passes", shoal.folder / name], text=True
    )
    assert contents(printed)[0].total() > 20
    assert contents(printed) == contents((shoal.folder / name).read_text())


@pytest.mark.unsanitized
def test_a_cluster_journal(shoal, release):
    with local_client(n_workers=1) as client:
        paths = shoal.folder / "shader.glsl", shoal.folder / "frames/%d.png"
        report = cluster.render(*paths, 3, size=(16, 8), fps=1, client=client)
    assert (report.reused, report.drawn) == (2, 1)
    for frame in range(3):
        picture = np.asarray(Image.open(shoal.folder / f"frames/{frame}.png"))[::-1, :, :3]
        np.testing.assert_allclose(picture, 255 * painted(time=frame).clip(0, 1), atol=0.51)
