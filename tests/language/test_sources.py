"""Where a shader's text comes from: includes, definitions on the command line, and encodings."""

import json

import pytest

from tests.helpers import assert_green

MAIN = "void mainImage(out vec4 color, vec2 pixel) { color = vec4(0, VALUE, 0, 1); }\n"


def green(shoal, shader, *options):
    assert_green(shoal.render(shader, *options, device="interp"))


def test_an_include_is_sought_beside_its_includer_and_then_in_the_folders(shoal):
    shoal.write("my lib/noise/a.glsl", '#include "../b.glsl"\n#include <c.glsl>\n#define VALUE (B * C)')
    shoal.write("my lib/b.glsl", "#define B 2.")
    shoal.write("b.glsl", "#error beside the wrong file")
    shoal.write("first/c.glsl", "#define C .5")
    shoal.write("second/c.glsl", "#error in the later folder")
    shader = shoal.write("main.glsl", '#include "my lib\\noise/a.glsl"\n' + MAIN)
    green(shoal, shader, "-I", shoal.folder / "first", "-I", shoal.folder / "second")


def test_a_file_is_included_once_under_any_name_and_cycles_end(shoal):
    shoal.write("a.glsl", '#include "main.glsl"\n#include "sub/../a.glsl"\nconst float VALUE = 1.;')
    shoal.write("sub/b.glsl", '#pragma use "../link.glsl"')
    (shoal.folder / "link.glsl").symlink_to("a.glsl")
    green(shoal, shoal.write("main.glsl", '#include "a.glsl"\n#include "sub/b.glsl"\n' + MAIN))


def test_the_entry_point_may_come_from_an_include(shoal):
    shoal.write("entry.glsl", MAIN)
    green(shoal, shoal.write("main.glsl", '#define VALUE __VERSION__ / 300\n#include "entry.glsl"'))


def test_an_error_in_an_include_names_that_file(shoal):
    shoal.write("lib/bad.glsl", "// one\nfloat f() {\n  return vec2(1).z; }")
    shoal.write("main.glsl", '#include "lib/bad.glsl"\n#define VALUE 1\n' + MAIN)
    message = shoal("check", "main.glsl", status=1).stderr
    assert "lib/bad.glsl:3:18: " in message
    assert "return vec2(1).z; }" in message


@pytest.mark.parametrize(
    "line", ['#include "secret.glsl"', '#pragma use "secret.glsl"', '#iChannel0 "a.png"']
)
def test_a_downloaded_project_cannot_name_a_file(shoal, line):
    shoal.write("secret.glsl", "#error the secret")
    image = {"type": "image", "code": f"{line}\n#define VALUE 1\n{MAIN}", "inputs": [], "outputs": []}
    message = shoal("check", shoal.write("toy.json", json.dumps({"renderpass": [image]})), status=1).stderr
    assert "JSON project cannot" in message
    assert "the secret" not in message


def test_a_definition_on_the_command_line_wins(shoal):
    source = "#define HALF 7\n#ifdef FLAG\n#define VALUE TWICE(HALF) * float(FLAG)\n#endif\n" + MAIN
    green(shoal, source, "-D", "FLAG", "-D", "HALF=.5", "-D", "TWICE(x)=(2. * x)")


@pytest.mark.parametrize(
    ("encoding", "line_end", "comment"),
    [
        ("utf-8-sig", "\r\n", "緑"),
        ("utf-8", "\r", "grün"),
        ("utf-16", "\r\n", "緑"),
        ("utf-16-le", "\r\n", "緑"),
        ("utf-16-be", "\n", "緑"),
        ("latin-1", "\n", "vérité ©"),
        ("shift_jis", "\r\n", "色の表"),
    ],
)
def test_any_encoding_works_and_is_shown_as_utf8(shoal, encoding, line_end, comment):
    def save(text):
        return shoal.write("シェーダ 1.glsl", text.replace("\n", line_end).encode(encoding))

    green(shoal, save(f"#version 300 es\n// {comment}\n#define VALUE \\\n 1\n{MAIN}"))
    message = shoal("check", save(f"\n/* {comment} */ oops\n"), status=1).stderr
    assert f":2:{len(comment) + 8}: " in message
    assert f"/* {comment} */ oops" in message
