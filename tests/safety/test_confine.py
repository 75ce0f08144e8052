"""With --confine, a shader's text learns nothing of the files outside a folder."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import shoal
from tests.helpers import require_tool
from tests.safety.folders import color_of

MAIN = "\nvoid mainImage(out vec4 c, vec2 p) { c = vec4(1); }\n"
TEXTURED = "\nvoid mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }\n"
KERNEL = '#version 450\n#include "../out/a.glsl"\nlayout(local_size_x = 1) in;\nvoid main() {}\n'
RED, SMALL = (255, 0, 0), ["--size", "2x2", "--device", "interp"]


@pytest.fixture
def folders(cli):
    cli.write("out/a.glsl", "SECRET words")
    cli.write("in/sub/good.glsl", "#define GOOD")
    cli.write("in-too/a.glsl", "SECRET words")
    for name in ("out/a", "in/a", *(f"out/{face}" for face in "ewudns")):
        Image.new("RGB", (2, 2), RED).save(f"{name}.png")
    for link, target in {"away": "../out", "b.glsl": "../out/a.glsl", "a_3.png": "../out/a.png"}.items():
        Path("in", link).symlink_to(target)
    for face in (1, 2, 4, 5):
        shutil.copy("in/a.png", f"in/a_{face}.png")
    return cli


def assert_nothing_is_learnt(cli, command, words):
    said = cli(*command, "--confine", "in", status=1).stderr
    assert words in said
    assert "SECRET" not in said
    shutil.rmtree("out")
    shutil.rmtree("in-too")
    assert cli(*command, "--confine", "in", status=1).stderr == said


@pytest.mark.parametrize(
    "text",
    [
        '#include "../out/a.glsl"',
        '#include "../in-too/a.glsl"',
        "#include <HERE/out/a.glsl>",
        '#include "file://..\\out\\a.glsl"',
        '#include "b.glsl"',
        '#include "away/a.glsl"',
        '#include "away/../in/sub/good.glsl"',
        '#include "../out/../in/sub/good.glsl"',
        '#pragma use "sub/../../out/a.glsl"',
        '#iChannel0 "file://../out/a.png"',
        '#iChannel0 "HERE/out/a.png"',
        '#iChannel0 "b.glsl"',
        '#iChannel0 "../out/{}.png"',
        '#iChannel0 "a.png"\n#iChannel0::Type "CubeMap"',
        "#pragma map a=video:away/a.png",
        "#pragma map a=buffer:../out/a.glsl;4x4",
    ],
)
def test_a_shader_reaches_nothing_outside(folders, text):
    folders.write("in/s.glsl", text.replace("HERE", str(folders.folder)) + MAIN)
    assert_nothing_is_learnt(folders, ["check", "in/s.glsl"], "outside the folder given with --confine")


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"{name} in/s.glsl"
            for name in ("render -o x.png", "bench", "analyze", "export --to ir", "probe --pixel 0,0")
        ),
        *(
            f"{name} in/k.glsl"
            for name in ("dispatch --groups 1 --check", "check", "analyze", "export --to ir")
        ),
    ],
)
def test_every_command_confines(folders, command):
    folders.write("in/s.glsl", '#include "b.glsl"' + MAIN)
    folders.write("in/k.glsl", KERNEL)
    assert_nothing_is_learnt(folders, command.split(), "--confine")


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:HERE/out/a.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile HERE/out/a.png\n",
    ],
)
def test_ffmpeg_follows_no_playlist(folders, playlist):
    require_tool("ffprobe")
    folders.write("out/a.ts", "SECRET")
    folders.write("in/clip.mp4", playlist.replace("HERE", str(folders.folder)))
    folders.write("in/s.glsl", '#iChannel0 "clip.mp4"' + TEXTURED)
    assert_nothing_is_learnt(folders, ["check", "in/s.glsl"], "--confine does not allow")


@pytest.mark.parametrize("imports", [{"a": {"PATH": "../out/a.png"}}, {}])
def test_isf_reaches_nothing_outside(folders, imports):
    header = json.dumps({"ISFVSN": "2", "INPUTS": [], "IMPORTED": imports})
    folders.write("in/s.fs", f"/*{header}*/\nvoid main() {{ gl_FragColor = vec4(1); }}\n")
    if not imports:
        Path("in/s.vs").symlink_to("../out/a.glsl")
    assert_nothing_is_learnt(folders, ["check", "in/s.fs"], "outside the folder given with --confine")


def drawn(cli, *arguments):
    cli("render", *arguments, *SMALL, "-o", "x.png")
    return color_of("x.png")


def test_what_lies_inside_is_reached(folders):
    require_tool("ffprobe")
    Path("alias").symlink_to("in")
    Path("in/near").symlink_to(folders.folder / "in/sub")
    Image.new("RGB", (2, 2), RED).save("in/sub/a.bmp")
    names = "near/good.glsl", "../in/sub/good.glsl", folders.folder / "alias/sub/good.glsl"
    folders.write(
        "in/s.glsl", "".join(f'#include "{name}"\n' for name in names) + '#iChannel0 "near/a.bmp"' + TEXTURED
    )
    assert drawn(folders, "alias/s.glsl", "--confine", f"{folders.folder}/alias/") == RED
    assert "no such folder" in folders("check", "in/s.glsl", "--confine", "none", status=1).stderr


def test_paths_that_the_user_typed_are_free(folders):
    folders.write("lib/noise.glsl", "")
    folders.write("s.glsl", '#include "noise.glsl"' + TEXTURED)
    assert drawn(folders, "s.glsl", "--confine", "in", "-I", "lib", "--channel", "0=out/a.png") == RED
    folders.write("in/s.glsl", '#include "../out/a.glsl"' + MAIN)
    assert_nothing_is_learnt(folders, ["check", "in/s.glsl", "-I", "lib"], "--confine")


@pytest.mark.parametrize("name", ["/a.png", "../out/e.png", "away/e.png", "../out/../in/sub/x.png"])
def test_a_project_reaches_only_the_media_folder(folders, name):
    shutil.copy("in/a.png", "in/sub/x.png")
    inputs = [{"channel": 0, "type": "texture", "filepath": name}]
    folders.write(
        "in/p.json", json.dumps({"renderpass": [{"type": "image", "code": TEXTURED, "inputs": inputs}]})
    )
    assert (drawn(folders, "in/p.json", "--confine", "in", "--media", "in") == RED) == (name == "/a.png")


@pytest.mark.unsanitized
def test_python_confines(folders):
    folders.write("in/s.glsl", '#include "b.glsl"' + MAIN)
    folders.write("in/k.comp", KERNEL)
    for call in (
        lambda: shoal.render("in/s.glsl", confine="in"),
        lambda: shoal.render('#include "out/a.glsl"' + MAIN, confine=Path("in")),
        lambda: shoal.Kernel("in/k.comp", confine="in"),
        lambda: shoal.export("in/k.comp", "ir", confine="in"),
    ):
        with pytest.raises(shoal.ShoalError, match="confine=") as raised:
            call()
        assert raised.value.kind == "file"
