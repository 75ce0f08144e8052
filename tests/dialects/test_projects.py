"""Shadertoy's JSON: the order of a frame, buffers, Cube A, Sound and media."""

import json
import wave
from pathlib import Path

import numpy as np
import pytest

from tests.dialects.projects import (
    Json,
    assert_filled,
    browser_project,
    image,
    medium,
    project,
    reads,
    save_cube,
    save_picture,
    save_volume,
    tab,
)
from tests.harness import Picture
from tests.helpers import Shoal, assert_green

COMMON = tab("common", "#define AT(n) texelFetch(iChannel##n, ivec2(p), 0)")
SHOW = image("c = AT(0);")
COUNTER = [
    tab("image", SHOW, reads(0, "A")),
    COMMON,
    tab("A", image("c = AT(3) + vec4(1, iFrame, 0, 0);"), reads(3, "A")),
]


def render(
    shoal: Shoal, tabs: list[Json], *options: object, size: str = "5x3", device: str = "cpu"
) -> Picture:
    return shoal.render(shoal.write("p.json", project(*tabs)), "--alpha", *options, size=size, device=device)


@pytest.mark.parametrize("frame", [0, 5])
def test_shared_feedback_case(shoal: Shoal, shared: Path, device: str, frame: int) -> None:
    assert_green(shoal.render(shared / "cases/feedback.json", "--frame", frame, device=device))


def test_a_read_sees_the_most_recently_finished_image(shoal: Shoal, host: str) -> None:
    # B is listed first, so it sees A's last frame, while C sees this one's. Nothing writes D.
    tabs = [
        tab("image", image("c = vec4(AT(0).x, AT(1).x, AT(2).x, AT(3).w);"), *map(reads, range(4), "ABCD")),
        tab("B", SHOW, reads(0, "A")),
        tab("A", image("c = vec4(10 + iFrame);")),
        tab("C", SHOW, reads(0, "A")),
        COMMON,
    ]
    assert_filled(render(shoal, tabs, device=host), 10, 0, 10, 0)
    assert_filled(render(shoal, tabs, "--frame", 3, device=host), 13, 12, 13, 0)


def test_buffers_keep_every_bit(shoal: Shoal) -> None:
    bits = "uvec4(0x7fc12345u, 1u, 0x80000000u, 0xff800000u) + uint(iFrame)"
    tabs = [
        tab("A", image(f"c = uintBitsToFloat({bits});")),
        tab("image", image(f"c = vec4(equal(floatBitsToUint(AT(0)), {bits}));"), reads(0, "A")),
        COMMON,
    ]
    assert_filled(render(shoal, tabs), 1, 1, 1, 1)


def test_a_discarded_pixel_keeps_the_value_of_two_frames_before(shoal: Shoal, host: str) -> None:
    tabs = [tab("A", image("if (iFrame == 3) discard; c = vec4(10 + iFrame);")), *COUNTER[:2]]
    assert_filled(render(shoal, tabs, "--frame", 3, device=host), 11)


def test_mipmaps_follow_each_write_and_the_last_wrap_wins(shoal: Shoal, host: str) -> None:
    code = "c = vec4(textureLod(iChannel0, vec2(.5), 9.).x, texture(iChannel1, vec2(1.1)).x, 0, 0);"
    tabs = [
        tab("A", image("c = vec4(floor(p.x) + 4. * floor(p.y) + 100. * float(iFrame));")),
        tab("image", image(code), reads(1, "A", wrap="clamp"), reads(0, "A", filter="mipmap", wrap="repeat")),
    ]
    assert_filled(render(shoal, tabs, "--frame", 1, size="4x4", device=host), 107.5, 100)


def test_work_that_cannot_be_seen_is_not_done(shoal: Shoal) -> None:
    endless = "for (c = vec4(0); {} && c.x < 2.; c.x = fract(c.x + p.x)) {{}}"
    tabs = [
        tab("image", image(endless.format("iFrame < 2") + "c = AT(0);"), reads(0, "A"), reads(1, "B")),
        *COUNTER[1:],
        tab("B", image(endless.format("true"))),
        tab("C", "not even GLSL"),
    ]
    assert_filled(render(shoal, tabs, "--frame", 2, "--timeout", 60), 3, 3)
    assert "p.json (Buffer C):1:" in shoal("check", "p.json", status=1).stderr
    stateless = [tab("A", image("c = vec4(iFrame);")), *COUNTER[:2]]
    assert_filled(render(shoal, stateless, "--frame", 2_000_000_000, "--timeout", 60), 2e9)


@pytest.mark.unsanitized
def test_cube_a(shoal: Shoal, host: str) -> None:
    cube = """void mainCubemap(out vec4 c, vec2 p, vec3 origin, vec3 ray) {
        c = vec4(ray + origin, iResolution.x + iResolution.y + 2048.5 + 4. * texture(iChannel0, ray).x); }"""
    rays = np.array(
        [[4, 1, 2], [-4, 1, 2], [1, 4, 2], [1, -4, 2], [1, 2, 4], [1, 2, -4], [1, 1, 1], [0, 1, 1]]
    )
    table = ", ".join(f"vec3{tuple(ray.tolist())}" for ray in rays)
    tabs = [
        tab(
            "image",
            image(f"c = texture(iChannel0, vec3[]({table})[int(p.x)]);"),
            reads(0, "cube", filter="linear"),
        ),
        tab("cube", cube, reads(0, "cube")),
    ]
    picture = render(shoal, tabs, size="8x1", device=host)[0]
    np.testing.assert_allclose(picture[:, :3], rays / np.linalg.norm(rays, axis=1, keepdims=True), atol=2e-3)
    np.testing.assert_allclose(picture[:, 3], 4096, atol=0.01)  # half precision has dropped the .5


def test_sound(shoal: Shoal, host: str) -> None:
    sound = "vec2 mainSound(int n, float time) { return vec2(float(n % 5 - 2) * .75, time / 2.); }"
    shoal.write("p.json", project(tab("image", image("c = vec4(0);")), tab("sound", sound)))
    shoal("render", "p.json", "-o", "o.wav", "--frames", 120, "--device", "cpu" if host == "cpu" else "gl")
    with wave.open(str(shoal.folder / "o.wav")) as file:
        samples = np.frombuffer(file.readframes(1 << 20), "<i2").reshape(-1, 2) / 32767
    index = np.arange(88200)
    expected = np.stack([np.clip((index % 5 - 2) * 0.75, -1, 1), index / 88200], axis=1)
    np.testing.assert_allclose(samples, expected, atol=1 / 32767)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(browser_project(*COUNTER)).encode(),
        json.dumps([browser_project(*COUNTER)]).encode("utf-8-sig"),
        json.dumps({"shaders": [browser_project(*COUNTER)]}, indent=1).replace("\n", "\r\n").encode("utf-16"),
        project(*COUNTER).replace("void", "/* caf\xe9 \\ud83d */ void").encode("latin-1"),
    ],
    ids=["browser", "array with a BOM", "UTF-16 with CRLF", "Latin-1 and half an emoji"],
)
def test_every_spelling_gives_the_same_picture(shoal: Shoal, content: bytes) -> None:
    assert_filled(shoal.render(shoal.write("私の shader.txt", content), "--frame", 3), 4, 6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"Shader": {\n,', "p.json:3:1: not valid JSON"),
        ('{"Error": "Shader not found"}', "Shader not found"),
        ("[1, 2]", "not a Shadertoy project"),
        (project(tab("A", SHOW)), "no Image pass"),
        (project({"type": "image"}), 'pass 1 has no "code"'),
        (project(tab("image", SHOW, medium(4, "texture"))), "from 0 to 3"),
        (project(tab("image", SHOW, medium(0, "smell"))), "unknown kind of input, 'smell'"),
        (project(*COUNTER[:2], tab("A", image("\nc = oops;"))), "p.json (Buffer A):4:5:"),
        (
            project(COUNTER[0], tab("common", "\nfloat f() { return oops; }\n" + COMMON["code"])),
            "p.json (Common):2:",
        ),
        (project(tab("image", '#include "p.json"')), "p.json (Image):1:"),
    ],
)
def test_errors_name_the_file_the_pass_and_the_line(shoal: Shoal, content: str, message: str) -> None:
    assert message in shoal("check", shoal.write("p.json", content).name, status=1).stderr


def test_buffers_have_a_stated_limit(shoal: Shoal) -> None:
    shoal.write("p.json", project(*COUNTER))
    assert "limit of 16384" in shoal("check", "p.json", "--size", "16385x8", status=1).stderr


def test_media_come_from_the_folder(shoal: Shoal, host: str) -> None:
    folder = shoal.folder / "media"
    save_picture(folder / "media/a/two.png", [[[255, 0, 0, 0]], [[0, 255, 0, 0]]])
    save_cube(folder / "sky.png", [[[[0, 0, 51 * face, 0]]] for face in range(6)])
    save_volume(folder / "fog.bin", [[[[0]]], [[[255]]]])
    code = """c = p.x < 1. ? vec4(AT(0).x, AT(1).x, texture(iChannel2, vec3(0, 0, -1)).z,
                                  texelFetch(iChannel3, ivec3(0, 0, 1), 0).x)
                           : vec4(iChannelResolution[0].xy, iChannelResolution[3].yz);"""
    inputs = [
        medium(0, "texture", "/media/a/two.png"),
        medium(1, "texture", "/media/a/two.png", vflip="false"),
        medium(2, "cubemap", "/media/a/sky.png"),
        medium(3, "volume", "/media/a/fog.bin"),
    ]
    picture = render(
        shoal, [tab("image", image(code), *inputs), COMMON], "--media", folder, size="2x1", device=host
    )
    assert picture[0].tolist() == [[0, 1, 1, 1], [1, 2, 1, 2]]


def test_a_path_cannot_leave_the_media_folder(shoal: Shoal) -> None:
    secret = save_picture(shoal.folder / "media-private/secret.png", np.zeros((3, 7, 4)))
    folder = shoal.folder / "media"
    folder.mkdir()
    (folder / "link.png").symlink_to(secret)
    (folder / "door").symlink_to(secret.parent)
    paths = ["../media-private/secret.png", str(secret), "link.png", "door/secret.png"]
    code = image("c = vec4(iChannelResolution[int(p.x)], 0);")
    tabs = [tab("image", code, *(medium(i, "texture", path, 30) for i, path in enumerate(paths)))]
    assert_filled(render(shoal, tabs, "--media", folder, size="4x1"), 256, 256)


def test_stand_ins_are_announced_once_and_only_when_read(shoal: Shoal) -> None:
    noise, unread = medium(0, "texture", "/media/a/f735bee5.png", 30), medium(1, "video", "/media/a/v.ogv")
    tabs = [
        tab("A", SHOW, noise),
        tab("image", image("c = AT(0) + AT(2);"), noise, unread, reads(2, "A")),
        COMMON,
    ]
    shoal.write("p.json", project(*tabs))
    messages = shoal("render", "p.json", "-o", "f%d.png", "--frames", 2, "--size", "4x4").stderr
    assert (messages.count("stand-in"), messages.count("f735bee5"), messages.count("v.ogv")) == (1, 1, 0)


def test_keyboard_microphone_and_webcam_are_at_rest(shoal: Shoal) -> None:
    code = """c = p.x < 1. ? vec4(iChannelResolution[0].xy, iChannelResolution[1].xy)
                  : p.x < 2. ? vec4(AT(0).x, AT(1).x, texelFetch(iChannel1, ivec2(1), 0).x * 255.,
                                    iChannelTime[3])
                  : texture(iChannel2, vec2(p.x / 40., .5));"""
    kinds = ["keyboard", "mic", "webcam", "music"]
    tabs = [tab("image", image(code), *map(medium, range(4), kinds)), COMMON]
    first, later = (render(shoal, tabs, "--time", time, size="40x1")[0] for time in (0, 1.5))
    np.testing.assert_allclose(later[:2], np.array([[256, 3, 512, 2], [0, 0, 128, 1.5]]), atol=1e-4)
    np.testing.assert_array_equal(first[2:], later[2:])


def test_a_channel_replaces_the_medium_and_not_the_buffer(shoal: Shoal) -> None:
    photo = save_picture(shoal.folder / "photo.png", [[[255, 0, 0, 0]], [[0, 255, 0, 0]]])
    tabs = [
        tab("A", SHOW, medium(0, "webcam", vflip="false")),
        tab("image", image("c = AT(0) * 2.;"), reads(0, "A")),
        COMMON,
    ]
    assert_filled(render(shoal, tabs, "--channel", f"0={photo}", size="1x1"), 2, 0)
    assert_filled(render(shoal, tabs, "--channel", f"a:0={photo},vflip=true", size="1x1"), 0, 2)
    assert "are: Buffer A, Image" in shoal("check", "p.json", "--channel", f"B:0={photo}", status=1).stderr


def test_export_has_every_pass(shoal: Shoal) -> None:
    text = shoal("export", shoal.write("p.json", project(*COUNTER)), "--to", "ir", "-o", "-").stdout
    assert text.index("pass Buffer A") < text.index("pass Image")


@pytest.mark.usefixtures("mesa")
def test_the_mipmaps_of_a_large_odd_buffer_match_mesas(shoal: Shoal) -> None:
    tabs = [
        tab("A", image("c = vec4(ivec4(p.x * p.x, p.x * p.y, p.y * 7., p.x * 3.) % 17);")),
        tab(
            "image",
            image("ivec2 q = ivec2(p); c = texelFetch(iChannel0, q, 1) + texelFetch(iChannel0, q, 3);"),
            reads(0, "A", filter="mipmap"),
        ),
    ]
    ours, mesas = (
        render(shoal, tabs, size="601x131", device=device)[-65:, :300] for device in ("cpu", "llvmpipe")
    )
    assert ours.std() > 1
    np.testing.assert_allclose(ours, mesas, atol=0.005)


@pytest.mark.parametrize(
    ("comment", "encoding", "status"),
    [("café", "latin-1", 0), ("表\r", "shift_jis", 0), ("表", "shift_jis", 1), ("成功了", "big5", 1)],
)
def test_json_that_is_not_unicode_loses_no_line(shoal, tmp_path, comment, encoding, status):
    code = f"void mainImage(out vec4 c, vec2 p) {{ // {comment}\nc = vec4(0, 1, 0, 1);\n}}"
    text = json.dumps({"renderpass": [{"type": "image", "code": code}]}, ensure_ascii=False)
    path, picture = tmp_path / "a.json", tmp_path / "a.ppm"
    path.write_bytes(text.encode(encoding))
    result = shoal("render", path, "--size", "1x1", "-o", picture, status=status)
    if status:
        assert "save the file as UTF-8" in result.stderr
    else:
        assert picture.read_bytes().endswith(bytes([0, 255, 0]))
