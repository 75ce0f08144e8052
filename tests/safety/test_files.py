"""No command replaces a file that it read, or one of the user's that it was not told to."""

import ctypes
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from PIL import Image

import shoal
from shoal import _errors, _native
from tests.helpers import ROOT, require_tool
from tests.safety.folders import HOSTS, color_of, everything, model

RELEASE = ROOT / "tests/releases/0.1.0"
SHADER = '#include "lib.glsl"\nvoid mainImage(out vec4 c, vec2 p) { c = 1. - texture(iChannel0, p) * K; }\n'
KERNEL = """#version 450
#include "lib.glsl"
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { float x[]; };
void main() { x[0] = K; }
"""
PROJECT = """{"renderpass": [{"type": "image", "inputs": [], "outputs": [],
    "code": "void mainImage(out vec4 c, vec2 p) { c = vec4(1); }"}]}"""
SMALL = "--size 4x4 --device interp"


@pytest.fixture
def files(cli):
    for name, text in {
        "a.glsl": SHADER,
        "k.comp": KERNEL,
        "lib.glsl": "#define K 1.",
        "q.json": PROJECT,
    }.items():
        cli.write(name, text)
    cli.write(
        "b.glsl", '#iChannel0 "a.glsl"\nvoid mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }'
    )
    for name in ("photo.png", "f007.png"):
        Image.new("RGB", (4, 4), (255, 0, 0)).save(name)
    np.save("x.npy", np.zeros((1, 3, 8, 8), np.float32))
    shutil.copy(RELEASE / "machines/h100.json", "gpu.json")
    shutil.copy(RELEASE / "baseline.json", "base.json")
    shutil.copytree(RELEASE / "network", "net")
    Path("soft").symlink_to("lib.glsl")
    Path("here").symlink_to(".")
    Path("hard").hardlink_to("lib.glsl")
    Path("g2.png").symlink_to("lib.glsl")
    return cli


def refused(cli, command, status, words):
    before = everything(cli.folder)
    assert words in cli(*command.split(), status=status).stderr
    assert everything(cli.folder) == before


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"export a.glsl --to ir -o {name}"
            for name in ("lib.glsl", "net/../lib.glsl", "here/soft", "hard")
        ),
        "export b.glsl --to ir -o a.glsl",
        "export a.glsl --to ir --channel 0=photo.png -o photo.png",
        "export a.glsl --to onnx --inputs lib.glsl -o a.onnx",
        "export a.glsl --to vsm -o lib.glsl --force",
        "export a.glsl --to isa --machine gpu.json -o gpu.json",
        "export k.comp --to ir -o lib.glsl",
        f"render b.glsl {SMALL} --format png -o lib.glsl",
        f"render a.glsl {SMALL} -o g2.png",
        "filter a.glsl photo.png --format png -o hard",
        "dispatch k.comp --groups 1 --zeros 0=1 --device interp -o soft",
        "dispatch k.comp --groups 1 --buffer 0=x.npy -o x.npy",
        "analyze a.glsl --html lib.glsl",
        "analyze a.glsl --machine rdna3,gpu.json --html gpu.json",
        "analyze a.glsl --baseline base.json --html base.json",
        "analyze k.comp --buffer 0=x.npy --html x.npy",
        "analyze net --html net/manifest.json",
        "matrix --machine gpu.json -o gpu.json",
        "infer net --input x=x.npy -o x.npy",
        "filter a.glsl f%03d.png -o f007.png",
        *(f"infer net --input x.npy -o net/{name}" for name in ("weights.bin", "shaders/003.frag")),
    ],
)
def test_no_output_replaces_a_source(files, command):
    refused(files, command, 2, "would replace")


@pytest.mark.parametrize(
    "command",
    [
        f"render a.glsl {SMALL} -o g%d.png --frames 2000000000",
        f"render a.glsl {SMALL} --channel 0=f007.png -o f%03d.png --frames 5:8",
        "filter a.glsl h%d.png --device interp -o here/h%d.png",
    ],
)
def test_no_frame_replaces_a_source(files, command):
    for frame in range(2):
        shutil.copy("photo.png", f"h{frame}.png")
    refused(files, command, 1, "would replace")


def test_a_picture_can_be_filtered_in_place(files):
    files(*f"render a.glsl {SMALL} --channel 0=photo.png -o photo.png".split())
    assert color_of("photo.png") == (0, 255, 255)
    files(*f"render a.glsl {SMALL} --channel 0=f007.png -o f%03d.png --frames 8:10".split())
    assert Path("f009.png").exists()
    files("filter", "a.glsl", "photo.png", "--device", "interp", "-o", "photo.png")
    assert color_of("photo.png") == (255, 0, 0)


@pytest.fixture
def upscaler(files):
    files("bake", ROOT / "examples/upscaler/upscaler.onnx", "--shape", "8x8", "-o", "up")


def test_a_network_can_replace_its_picture(files, upscaler):
    for name in ("result.png", "photo.png"):
        files("infer", "up", "--input", "photo.png", "--device", "interp", "-o", name)
    assert Path("photo.png").read_bytes() == Path("result.png").read_bytes()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("source", "function", "output"),
    [
        ("x.npy", "shoal_network_save", "here/x.npy"),
        ("photo.png", "shoal_network_save", "photo.png"),
        ("x.npy", "shoal_network_save_picture", "x.npy"),
        ("photo.png", "shoal_network_save_picture", "weights.png"),
    ],
)
def test_the_library_spares_a_networks_sources(files, upscaler, source, function, output):
    Path("weights.png").symlink_to("up/weights.bin")
    with shoal.Network("up", device="interp") as network:
        np.save("x.npy", np.zeros(next(iter(network.inputs.values())), np.float32))
        before = everything(files.folder)
        network.run(source)
        # The package has no use for these functions, so it does not declare them.
        signature = ctypes.CFUNCTYPE(
            ctypes.c_bool, ctypes.c_void_p, ctypes.c_char_p, ctypes.POINTER(_native.Error)
        )
        with pytest.raises(shoal.ShoalError, match="would replace"):
            _errors.call(signature((function, _native.lib)), network._handle.pointer, output.encode())
    assert everything(files.folder) == before


def test_a_video_cannot(files):
    require_tool("ffmpeg")
    files(*f"render a.glsl {SMALL} --frames 3 -o clip.gif".split())
    refused(files, f"render a.glsl {SMALL} --frames 3 --channel 0=clip.gif -o clip.gif", 2, "would replace")
    refused(files, "filter a.glsl clip.gif -o clip.gif", 2, "would replace")


@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore:nothing is bound")
def test_python_has_the_same_rule(files):
    small: dict[str, Any] = {"size": (4, 4), "device": "interp"}
    before = everything(files.folder)
    for call in (
        lambda: shoal.export("a.glsl", "ir", "hard"),
        lambda: shoal.export("a.glsl", "onnx", inputs="soft"),
        lambda: shoal.export("a.glsl", "isa", "gpu.json", machine="gpu.json"),
        lambda: shoal.export("k.comp", "ir", "lib.glsl"),
        lambda: shoal.save("a.glsl", "g%d.png", frames=3, **small),
        lambda: shoal.filter("a.glsl", "f%03d.png", "f007.png", **small),
        lambda: shoal.analyze("a.glsl", "gpu.json", html="gpu.json"),
        lambda: shoal.analyze("k.comp", buffers={0: "x.npy"}, html="x.npy"),
        lambda: shoal.analyze("net", html="net/weights.bin"),
    ):
        with pytest.raises(ValueError, match="would replace"):
            call()
    assert everything(files.folder) == before
    shoal.save("a.glsl", "photo.png", channels={0: "photo.png"}, **small)
    assert color_of("photo.png") == (0, 255, 255)

    files.write("v.c", "mine")
    files.write("site/index.html", "mine")
    path = files.write("m.onnx", model(1))
    for write in (
        lambda force: shoal.export("q.json", "vsm", "v", force=force),
        lambda force: shoal.bake(path, "site", "webgl", force=force),
    ):
        with pytest.raises(shoal.ShoalError, match="force=True"):
            write(False)
        write(True)
    assert "mine" not in (Path("v.c").read_text(), Path("site/index.html").read_text())


def test_side_files_replace_only_shoals_own(files):
    refused(files, "export q.json --to vsm -o q --force", 1, "would replace the input q.json")
    for name in ("v.json", "v.c"):
        files.write(name, '{"format": "mine"}')
        refused(files, "export q.json --to vsm -o v", 1, "--force")
        files("export", "q.json", "--to", "vsm", "-o", "v", "--force")
        files("export", "q.json", "--to", "vsm", "-o", "v")
    shutil.copy(RELEASE / "shader.vsm.json", "v.json")
    files("export", "q.json", "--to", "vsm", "-o", "v")


@pytest.mark.parametrize(
    ("host", "name"),
    [
        *(("gl", name) for name in ("manifest.json", "weights.bin", "shaders/000.frag", "shaders")),
        ("webgl", "index.html"),
        ("webgl", "network.js"),
        ("mpv", "m.glsl"),
        *(("unity", name) for name in ("m.unitypackage", "m.meta", "m/m.prefab")),
    ],
)
def test_a_bake_needs_force_to_replace_the_users_file(cli, host, name):
    cli("bake", cli.write("m.onnx", model(1)), "--to", host, "-o", "fresh")
    cli.write(f"site/{name}", '{"about": "my page for network.js, baked by shoal"}')
    refused(cli, f"bake m.onnx --to {host} -o site", 1, f"site/{name}: ")
    cli("bake", "m.onnx", "--to", host, "-o", "site", "--force")
    assert everything(Path("site")) == everything(Path("fresh"))


@pytest.mark.parametrize("name", ["weights.bin", "shaders", "shaders/000.frag", "manifest.json"])
def test_a_bake_follows_no_link_in_its_folder(cli, name):
    cli("bake", cli.write("m.onnx", model(3)), "-o", "site")
    shutil.copytree("site", "elsewhere")
    elsewhere, link = everything(Path("elsewhere")), Path("site", name)
    shutil.rmtree(link) if link.is_dir() else link.unlink()
    link.symlink_to(Path("elsewhere", name).absolute())
    cli.write("m.onnx", model(2))
    refused(cli, "bake m.onnx -o site", 1, "--force")
    cli("bake", "m.onnx", "-o", "site", "--force")
    assert not link.is_symlink()
    assert everything(Path("elsewhere")) == elsewhere


def test_a_bake_spares_its_sources_even_with_force(cli):
    data: dict[str, Any] = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(onnx.load_from_string(model(1)), cli.folder / "m.onnx", **data)
    refused(cli, "bake m.onnx -o . --force", 1, "would replace the input")
    cli.write("m.glsl", model(1))
    refused(cli, "bake m.glsl --to mpv -o . --force", 1, "would replace the input")
    shutil.copy(RELEASE / "detector.onnx", "d.onnx")
    cli.write("site/detections.glsl", "thing\n" * 3)
    command = "bake d.onnx --detect yolox --labels site/detections.glsl -o site --force"
    refused(cli, command, 1, "would replace the input")


def test_every_host_bakes_over_every_other(cli):
    own = {"notes.txt", "shaders/own.frag", "m/own.mat"}
    for name in own:
        cli.write(f"site/{name}", "mine")
    for layers in (4, 2):
        for host in HOSTS:
            cli("bake", cli.write("m.onnx", model(layers)), "--to", host, "-o", "site")
    for host in HOSTS:
        cli("bake", "m.onnx", "--to", host, "-o", "fresh")
    assert everything(Path("site")) == everything(Path("fresh")) | dict.fromkeys(own, b"mine")


def test_the_first_releases_folder_is_baked_over(cli):
    shutil.copytree(RELEASE / "detector", "site")
    Path("site/weights.bin").chmod(0o640)
    for folder in ("site", "fresh"):
        cli("bake", cli.write("m.onnx", model(1)), "-o", folder)
    assert everything(Path("site")) == everything(Path("fresh"))
    assert Path("site/weights.bin").stat().st_mode & 0o777 == 0o640
