"""The Python package gives what the command gives, and survives what Python programs do."""

import copy
import datetime
import io
import json
import locale
import pickle
import subprocess
import sys
import textwrap
import threading
import time
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

import shoal
from shoal import _native
from tests.bake import vision
from tests.helpers import require_tool
from tests.python import samples
from tests.python.samples import ENDLESS, FILTER, SOUND, TRAIL, WAVES, contents, image
from tests.video.media import wait_for

pytestmark = pytest.mark.unsanitized


SIZE = (13, 9)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def run_python(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def test_every_option_means_what_it_does_on_the_command_line(cli):
    cli.write("my lib/extra.glsl", "uniform mat2 turn; uniform bool flag; uniform int steps[2];")
    source = image(
        "c = vec4(turn * p * SCALE + iMouse.xy, iDate.w / 9. + iDate.z + iTime + float(iFrame + steps[1]),"
        "flag ? sin(p.y) : 0.);",
        '#include "extra.glsl"',
    )
    expected = cli.render(
        source, "-I", cli.folder / "my lib", "-D", "SCALE=0.5", "--set", "turn=1,2,3,4", "--set", "flag=true",
        "--set", "steps=5,6", "--mouse", "3,4", "--date", "2024-02-29T10:20:30.5", "--time", 2, "--fps", 24,
        "--frame", 7, "--samples", 3, "--alpha", "--math", "precise",
    )  # fmt: skip
    found = shoal.render(
        "shader.glsl", size=SIZE, include_dirs="my lib", defines={"SCALE": 0.5}, mouse=(3, 4), time=2, fps=24,
        uniforms={"turn": [[1, 2], [3, 4]], "flag": True, "steps": np.array([5, 6])}, frame=7, samples=3,
        date=datetime.datetime(2024, 2, 29, 10, 20, 30, 500000), alpha=True, math="precise",
    )  # fmt: skip
    assert_same(found, expected)


def test_a_source_is_a_path_text_or_spirv(cli):
    plain = "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() { c = gl_FragCoord; }\n"
    path = cli.write("a {b}; ü.frag", "\ufeff" + plain.replace("\n", "\r\n"))
    cli.write("plain.frag", plain)
    subprocess.run([require_tool("glslangValidator"), "-V", "plain.frag", "-o", "a.spv"], check=True)
    for source in (path, path.name, plain, '#include "plain.frag"'):
        assert_same(shoal.render(source, size=SIZE), cli.render(path))
    assert_same(shoal.render(Path("a.spv").read_bytes(), size=SIZE), cli.render(cli.folder / "a.spv"))
    with pytest.raises(shoal.ShoalError, match=r"absent\.glsl: cannot"):
        shoal.render("absent.glsl")


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((5, 7), "u1"),
        ((5, 7, 2), ">u2"),
        ((5, 7, 3), "u1"),
        ((5, 7, 4), "f8"),
        ((5, 7, 1), "i4"),
        ((5, 7), "?"),
    ],
)
def test_an_array_is_read_as_its_npy_file_is(cli, shape, dtype):
    array = (np.random.default_rng(1).random(shape) * 250 - 50).clip(0).astype(dtype)[::-1].swapaxes(0, 1)
    np.save("a.npy", array)
    expected = cli.render(FILTER, "--alpha", "--channel", f"0={cli.folder}/a.npy,filter=linear,vflip=false")
    for source in (array, "a.npy"):
        channel = shoal.Channel(source, filter="linear", vflip=False)
        assert_same(shoal.render(FILTER, size=SIZE, alpha=True, channels=[channel]), expected)


def test_a_pillow_image_gives_its_colours_and_not_its_palettes_numbers():
    red: Any = Image.new("RGB", (2, 2), "red").convert("P")
    assert shoal.render(FILTER, size=(1, 1), channels=[red], device="interp").tolist() == [[[1, 0, 0, 1]]]


def test_a_calls_keywords_hold_for_that_call_alone(device):
    first, second = (np.random.default_rng(n).random((4 + n, 6, 3)) for n in (0, 9))
    source = image("c = gain * texture(iChannel0, p / iResolution.xy) + iTime;", "uniform float gain = 2.;")
    own: Any = {"size": SIZE, "time": 1, "channels": {0: first}}
    changes: Any = [
        {"time": 5},
        {"uniforms": {"gain": 3}},
        {"uniforms": {"iTime": 8}},
        {"channels": [second]},
        {"channels": {"iChannel0": second}},
    ]
    with shoal.Shader(source, device=device, **own) as shader:
        before = shader.render()
        for change in [*changes, {"size": (20, 3)}]:
            assert_same(shader.render(**change), shoal.render(source, device=device, **own | change))
            assert_same(shader.render(), before)
        for bad in ({"uniforms": {"gain": 4, "absent": 1}}, {"channels": {0: np.zeros((2, 2), np.uint8)}}):
            with pytest.raises(shoal.ShoalError):
                shader.render(**bad)
            assert_same(shader.render(), before)


def test_feedback_gives_the_same_frame_in_any_order(cli):
    shader = shoal.Shader(TRAIL, size=SIZE)
    frames = list(shader.frames(6))
    assert shader.has_feedback
    assert_same(frames[5], cli.render(TRAIL, "--frame", 5))
    assert_same(shader.render(2), frames[2])
    assert_same(shader.render(4, time=3), cli.render(TRAIL, "--frame", 4, "--time", 3))


@pytest.mark.parametrize("name", ["a.png", "a.exr", "f%02d.jpg", "a.mp4", "a.wav"])
def test_saved_files_are_the_commands(cli, name):
    for folder in ("command", "function", "method"):
        Path(folder).mkdir()
    frames = range(3, 4 if name in ("a.png", "a.exr") else 7)
    length = f"{frames.start}:{frames.stop}"
    cli("render", cli.write("a.glsl", SOUND), "--size", "32x18", "--frames", length, "-o", f"command/{name}")
    shoal.save("a.glsl", f"function/{name}", size=(32, 18), frames=frames)
    shoal.Shader("a.glsl", size=(32, 18)).save(f"method/{name}", frames=frames)
    assert contents("command") == contents("function") == contents("method") != {}


def test_sound_is_the_wav_files(cli):
    cli("render", cli.write("a.glsl", SOUND), "--time", 1, "--duration", 0.1, "-o", "a.wav")
    with wave.open("a.wav") as file:
        expected = np.frombuffer(file.readframes(9999), "<i2").reshape(-1, 2)
    assert_same(np.rint(32767 * shoal.Shader(SOUND).sound(0.1, start=1)).astype("<i2"), expected)


def test_jupyter_shows_the_last_frame_without_disturbing_feedback():
    shader = shoal.Shader(TRAIL, size=SIZE)
    twin = shoal.Shader(TRAIL, size=SIZE, dtype=np.uint8)
    for frame in (None, 8, 9):
        if frame:
            shader.render(frame)
        shown = Image.open(io.BytesIO(shader._repr_png_() or b""))
        assert_same(np.asarray(shown), twin.render(frame or 0)[..., :3])


def test_an_error_has_its_place_and_can_be_pickled(cli):
    cli.write("lib.glsl", "\nfloat f() { return\twaves(); }\n")
    cli.write("a.glsl", image("c = vec4(f());", '#include "lib.glsl"'))
    with pytest.raises(shoal.ShoalError) as raised:
        shoal.Shader("a.glsl")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value)), copy.copy(raised.value)):
        assert (error.file, error.line, error.column) == ("lib.glsl", 2, 20)
        assert f"{error}\n" == cli("render", "a.glsl", "-o", "a.png", status=1).stderr


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"size": (2**32 + 8, 8)}, ValueError, "width"),
        ({"size": (0, 0)}, ValueError, "width"),
        ({"size": (40000, 1)}, shoal.ShoalError, "32768"),
        ({"size": "8x8"}, TypeError, "width, height"),
        ({"frame": -1}, ValueError, "frame"),
        ({"fps": 0}, ValueError, "fps"),
        ({"time": float("nan")}, ValueError, "time"),
        ({"time": [1, 2]}, TypeError, "time must be one number"),
        ({"mouse": (1, 2, 3, 4)}, TypeError, "mouse must be .x, y."),
        ({"uniforms": [("gain", 1)]}, TypeError, "dict by name"),
        ({"sise": (8, 8)}, TypeError, "sise"),
        ({"device": "gpu"}, ValueError, "'cpu'"),
        ({"dtype": np.float64}, ValueError, "float32"),
        ({"uniforms": {"gain": [1, 2]}}, shoal.ShoalError, "takes 1 value"),
        ({"uniforms": {"gain": "1"}}, TypeError, "gain"),
        ({"uniforms": {"gain\0x": 1}}, ValueError, "null"),
        ({"channels": {0: np.zeros((4, 4, 5))}}, ValueError, "shape"),
        ({"channels": np.zeros((4, 4, 3))}, TypeError, "dict"),
        ({"channels": {0: "absent.png"}}, shoal.ShoalError, "absent.png"),
    ],
)
def test_a_bad_option_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        shoal.render(WAVES, **{"size": SIZE, "device": "interp"} | options)


def test_a_struct_takes_a_dict():
    source = image(
        "c = vec4(sun.way, sun.power, 1);", "struct Sun { vec2 way; float power; }; uniform Sun sun;"
    )
    picture = shoal.render(
        source, size=(1, 1), uniforms={"sun": {"way": (1, 2), "power": 3}}, device="interp"
    )
    assert picture.tolist() == [[[1, 2, 3, 1]]]


def test_a_warning_points_at_the_caller():
    inputs = [{"channel": 0, "id": 1, "ctype": "texture", "src": "/media/a/unknown.jpg"}]
    project = {"Shader": {"renderpass": [{"type": "image", "code": FILTER, "inputs": inputs}]}}
    with pytest.warns(shoal.ShoalWarning, match="stand-in") as caught:
        shoal.render(json.dumps(project), size=SIZE)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_time_out_leaves_the_shader_usable_and_the_file_alone(cli):
    shader = shoal.Shader(ENDLESS, size=SIZE, time=1, timeout=1, threads=1, device="interp")
    cli.write("a.png", "earlier")
    with pytest.raises(shoal.TimedOutError, match="after 1 s"):
        shader.save("a.png")
    assert contents(".") == {Path("a.png"): b"earlier"}
    assert not shader.render(time=0)[..., 0].any()


def test_a_render_releases_the_gil_and_close_waits_for_it():
    shader = shoal.Shader(ENDLESS, size=SIZE, time=1, timeout=60, threads=1, device="interp")
    with ThreadPoolExecutor(1) as drawer, ThreadPoolExecutor(1) as closer:
        clock = time.pthread_getcpuclockid(drawer.submit(threading.get_ident).result())
        drawing = drawer.submit(shader.render)
        wait_for(lambda: time.clock_gettime(clock) > 0.1, "the endless loop")
        closing = closer.submit(shader.close)
        with pytest.raises(TimeoutError):
            closing.result(0.2)
        assert drawing.running()
        _native.lib.shoal_cancel_request(shader._handle.cancel)
        with pytest.raises(shoal.ShoalError, match="interrupted"):
            drawing.result()
        closing.result()
    shader.close()
    with pytest.raises(ValueError, match="closed"):
        shader.render()
    assert shader._repr_png_() is None and "closed" in repr(shader)


def test_threads_that_share_a_shader_get_their_own_pictures():
    shader = shoal.Shader(WAVES, size=(64, 36))

    def draw(n):
        return shader.render(time=n, uniforms={"gain": n} if n % 2 else None, size=(64, 30 + n % 3))

    with ThreadPoolExecutor(4) as pool:
        for n, picture in enumerate(pool.map(draw, range(200))):
            assert_same(picture, draw(n))


def test_a_forgotten_shader_frees_its_threads():
    def threads():
        return len(list(Path("/proc/self/task").iterdir()))

    before = threads()
    for _ in range(10):
        shoal.Shader(WAVES, size=SIZE, threads=4, device="interp").render()
    wait_for(lambda: threads() <= before, "the threads to end")


def test_ctrl_c_a_fork_and_a_cancelled_compiler_do_no_harm():
    slow = samples.kernel(samples.chain(1500, "v[gl_GlobalInvocationID.x]"))  # many seconds in LLVM
    result = run_python(
        """
        import os, signal, sys, threading, shoal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        shader = shoal.Shader(sys.argv[1], size=(8, 8))
        try:
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            shader.render(time=1)
        except KeyboardInterrupt:
            print("stopped", shader.render().shape, flush=True)
        if not os.fork():
            try:
                shader.render()
            except RuntimeError as error:
                del shader
                print("fork" in str(error), shoal.render(sys.argv[1], size=(2, 2)).shape, flush=True)
            os._exit(0)
        os.wait()
        try:
            shoal.Kernel(sys.argv[2], timeout=1)
        except shoal.TimedOutError:
            print("timed out")
        sys.exit(7)
        """,
        ENDLESS,
        slow,
    )
    assert (result.returncode, result.stdout) == (7, "stopped (8, 8, 4)\nTrue (2, 2, 4)\ntimed out\n"), result


@pytest.mark.parametrize(
    ("to", "options", "flags"),
    [
        ("ir", {}, []),
        ("torch", {"frame": 3}, ["--frame", 3]),
        ("onnx", {"tile": 64, "lower_math": True}, ["--tile", 64, "--lower-math"]),
        ("vsm", {}, []),
        ("vsm", {"dtype": "uint8"}, ["--rgba8"]),
        ("isa", {"machine": "rdna3"}, ["--machine", "rdna3"]),
    ],
)
def test_an_export_is_the_commands(cli, to, options, flags):
    Path("command").mkdir()
    Path("python").mkdir()
    if to in ("torch", "onnx"):
        options, flags = options | {"inputs": "python/in.npz"}, [*flags, "--inputs", "command/in.npz"]
    cli("export", cli.write("a.glsl", WAVES), "--to", to, "--size", "13x9", "-o", "command/a", *flags)
    result = shoal.export(cli.folder / "a.glsl", to, "python/a", size=SIZE, **options)
    assert contents("python") == contents("command")
    assert (result if to == "onnx" else result.encode()) == Path("command/a").read_bytes()


def test_nothing_overwrites_the_shader(cli):
    path = cli.write("a.glsl", WAVES)
    with pytest.raises(ValueError, match="replace"):
        shoal.export(path, "ir", "a.glsl")
    assert path.read_text() == WAVES


def test_an_analysis_is_the_commands(cli):
    flags = ["analyze", cli.write("a.glsl", WAVES), "-m", "rdna3,mncore2", "--size", "64x32", "--tiles", 4]
    analysis = shoal.analyze(cli.folder / "a.glsl", "rdna3,mncore2", size=(64, 32), tiles=4, html="b.html")
    assert analysis == json.loads(cli(*flags, "--json").stdout)
    assert str(analysis) == cli(*flags, "--html", "a.html").stdout
    assert Path("a.html").read_text() == Path("b.html").read_text()
    assert shoal.machines() == [line.split()[0] for line in cli("machines").stdout.splitlines()]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        (
            {"form": "f16:f32", "wave": 64, "cost": (64, 32, 96)},
            ["--form=f16:f32", "--wave=64", "--cost=64x32x96"],
        ),
        (
            {"form": "iu8", "gemm": (32, 48, 64), "unsigned": "a", "transposed_b": True},
            ["--form=iu8", "--gemm=32x48x64", "--unsigned=a", "--transposed-b"],
        ),
    ],
)
def test_a_matrix_report_is_the_commands(cli, options, flags):
    report = shoal.matrix("rdna3", **options)
    assert report == json.loads(cli("matrix", "-m", "rdna3", "--json", *flags).stdout)
    assert str(report) == cli("matrix", "-m", "rdna3", *flags).stdout


KERNEL = """#version 450
layout(local_size_x = 4) in;
layout(constant_id = 3) const int POWER = 1;
layout(push_constant) uniform Push { float gain; };
struct Body { float mass; int id; };
layout(binding = 0) readonly buffer Bodies { Body bodies[]; };
layout(set = 1, binding = 2) buffer Sums { float sums[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    sums[i] += gain * bodies[i].mass * float(bodies[i].id << POWER);
}
"""
BODIES = np.array([(n / 4, n) for n in range(8)], [("mass", "<f4"), ("id", "<i4")])


def test_a_dispatch_is_the_commands(cli, device):
    sums = np.arange(8, dtype=">f4").reshape(4, 2).T
    np.save("bodies.npy", BODIES)
    np.save("sums.npy", sums)
    flags = ["--buffer", "0=bodies.npy", "--buffer", "Sums=sums.npy", "--set", "gain=3", "--set", "3=2"]
    cli("dispatch", cli.write("a.comp", KERNEL), "--groups", 2, "-o", "out.npz", *flags)
    found = shoal.dispatch(
        "a.comp", 2, {0: "bodies.npy", "Sums": sums}, uniforms={"gain": 3, 3: 2}, device=device
    )
    assert_same(found[0], BODIES)
    assert_same(found["Sums"], np.load("out.npz")["1.2"].astype(np.float32))
    assert_same(found["Sums"], sums + (3 * np.arange(8, dtype="f4") ** 2).reshape(2, 4))


def test_a_kernel_is_exported_and_analysed_as_by_the_command(cli):
    np.save("bodies.npy", BODIES)
    cli.write("a.comp", KERNEL)
    flags = ["a.comp", "-m", "rdna3", "--set", "POWER=2"]
    expected = cli("export", *flags, "--to", "isa").stdout
    assert shoal.export("a.comp", "isa", "a.s", machine="rdna3", uniforms={"POWER": 2}) == expected
    assert (cli.folder / "a.s").read_text() == expected
    assert shoal.export("a.comp", "ir") == cli("export", "a.comp", "--to", "ir").stdout
    expected = json.loads(
        cli("analyze", *flags, "--json", "--groups", "2,3", "--buffer", "0=bodies.npy").stdout
    )
    assert (
        shoal.analyze("a.comp", "rdna3", groups=(2, 3), buffers={0: BODIES}, uniforms={"POWER": 2})
        == expected
    )
    assert shoal.analyze(KERNEL, "rdna3")["rdna3"]["group_size"] == 4
    with pytest.raises(ValueError, match="but not 'onnx'"):
        shoal.export(KERNEL, "onnx")
    with pytest.raises(shoal.ShoalError, match="this is a fragment shader"):
        shoal.analyze(WAVES, "rdna3", groups=4)


def test_a_kernel_keeps_its_buffers_and_reports_what_check_finds():
    with shoal.Kernel(KERNEL, name="a.comp", check=True) as kernel:
        once = kernel.dispatch(2, {0: BODIES, "Sums": np.zeros(8, "f4")}, uniforms={"gain": 1})["Sums"]
        assert_same(kernel.dispatch((2, 1))["Sums"], 2 * once)
        with pytest.raises(shoal.CheckError) as raised:
            kernel.dispatch(3)
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.file, error.line, error.findings[0].kind) == ("a.comp", 10, "out_of_range")
        again = kernel.dispatch(2, {"1.2": np.zeros(8, "f4")})
        assert again.keys() == {0, "1.2"}
        assert_same(again["1.2"], once)
        with pytest.raises(shoal.ShoalError, match="float64"):
            kernel.dispatch(2, {"Sums": np.zeros(8)})


def test_a_kernel_at_every_subgroup_size():
    source = """#version 450
        #extension GL_KHR_shader_subgroup_basic : require
        layout(binding = 0) buffer Size { uint size; };
        void main() { size = min(gl_SubgroupSize, 32) / 8; }"""
    buffers = {0: np.zeros(1, np.uint32)}
    with pytest.raises(shoal.CheckError) as raised:
        shoal.dispatch(source, 1, buffers, subgroup="all", check=True)
    assert [(each.kind, each.line) for each in raised.value.findings] == [("subgroup_size", 4)] * 3
    with pytest.warns(shoal.ShoalWarning, match="depends on the subgroup's size"):
        assert shoal.dispatch(source, 1, buffers, subgroup="all")[0] == 4
    assert shoal.dispatch(source, 1, buffers, subgroup="all", check=True, ignore="subgroup_size:Size")[0] == 4
    with pytest.raises(shoal.ShoalError, match="ignore= needs check=True"):
        shoal.dispatch(source, 1, buffers, ignore=["race"])


def test_an_upscaler_is_baked_run_and_analysed_as_by_the_command(cli):
    flags = ["--shape", "24x16", "--precision", "fp32", "--fit", "crop"]
    printed = cli("bake", vision.UPSCALER, "-o", "command", *flags).stdout
    summary = shoal.bake(vision.UPSCALER, "python", shape=(24, 16), precision="fp32", fit="crop")
    assert contents("python") == contents("command")
    assert f"passes         {summary.passes}, " in printed

    vision.make_photo(cli.folder / "photo.png", 40, 30)
    cli("infer", "command", "--input", "photo.png", "-o", "large.exr")
    with shoal.Network("python") as network:
        ((name, shape),) = network.inputs.items()
        tensor = np.random.default_rng(0).random(shape).T.copy().T
        np.save("x.npy", tensor)
        cli("infer", "command", "--input", "x.npy", "-o", "y.npz")
        for given in (tensor, tensor[0], {name: "x.npy"}):
            outputs = network.run(given)
            assert outputs.keys() == network.outputs.keys()
            for key, expected in np.load("y.npz").items():
                assert_same(outputs[key], expected)
        with pytest.raises(shoal.ShoalError, match="was baked as"):
            network.run(tensor.swapaxes(2, 3))
        picture = network.run(picture="photo.png").picture
        assert picture is not None
        copied = image("c = texelFetch(iChannel0, ivec2(p), 0);")
        size = picture.shape[1], picture.shape[0]
        assert_same(picture, shoal.render(copied, size=size, channels={0: "large.exr"}))
    expected = json.loads(cli("analyze", "command", "-m", "iris", "--tiles", 1, "--json").stdout)
    assert shoal.analyze("command", "iris", tiles=1) == expected


def test_a_detector_takes_a_picture_from_memory(cli):
    model = vision.make_yunet(cli.folder / "net.onnx")
    photo = vision.make_photo(cli.folder / "photo.png", 96, 128)
    cli.write("labels.txt", "face\n")
    flags = ["--detect", "yunet", "--labels", "labels.txt", "--max-boxes", 5, "--threshold", 0.4, "--pad", 9]
    cli("bake", model, "-o", "command", *flags)
    shoal.bake(model, "python", detect="yunet", labels="labels.txt", max_boxes=5, threshold=0.4, pad=9)
    assert contents("python") == contents("command")
    printed = cli("infer", "command", "--input", "photo.png", "-o", "boxes.png").stdout.splitlines()
    with shoal.Network("python") as network:
        for given in (photo.astype(np.uint8), photo.astype(np.float32) / 255):
            outputs = network.run(picture=given)
            assert len(outputs.detections) == len(printed) == 5
            for found, line in zip(outputs.detections, printed, strict=True):
                box = "{:.1f},{:.1f} {:.1f},{:.1f}".format(*found.box)
                points = " ".join(f"{x:.1f},{y:.1f}" for x, y in found.points)
                assert line == f"{found.label}  {found.score:.4f}  box {box}  points {points}"
            assert outputs.picture is not None
            assert np.array_equal(
                np.rint(outputs.picture[..., :3] * 255), vision.read_photo(Path("boxes.png"))
            )


def test_a_locale_with_a_decimal_comma_changes_nothing(cli, monkeypatch):
    subprocess.run([require_tool("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", "./comma"], check=True)
    monkeypatch.setenv("LOCPATH", str(cli.folder))
    path, model = cli.write("a.glsl", WAVES), vision.make_yunet(cli.folder / "net.onnx")

    def write_all(folder):
        shoal.bake(model, folder, "unity", detect="yunet")
        shoal.save(path, f"{folder}/a.gif", size=SIZE, fps=12.5, frames=2)
        for to in ("ir", "torch", "vsm"):
            shoal.export(path, to, f"{folder}/a.{to}", size=SIZE)
        return contents(folder), str(shoal.analyze(path, "rdna3", size=SIZE))

    expected = write_all("point")
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        assert write_all("other") == expected
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")


def test_the_version_is_the_commands_and_dask_is_not_loaded(cli):
    result = run_python(
        "import shoal, sys; print('shoal', shoal.__version__); assert 'dask' not in sys.modules"
    )
    assert (result.returncode, result.stdout) == (0, cli("--version").stdout)
