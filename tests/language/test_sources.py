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
        ("utf-32", "\n", "緑"),
    ],
)
def test_unicode_works_and_is_shown_as_utf8(shoal, encoding, line_end, comment):
    def save(text):
        return shoal.write("シェーダ 1.glsl", text.replace("\n", line_end).encode(encoding))

    green(shoal, save(f"#version 300 es\n// {comment}\n#define VALUE \\\n 1\n{MAIN}"))
    message = shoal("check", save(f"\n/* {comment} */ oops\n"), status=1).stderr
    assert f":2:{len(comment) + 8}: " in message
    assert f"/* {comment} */ oops" in message


@pytest.mark.parametrize(
    "comment",
    [
        "成功".encode("big5"),
        "色の表".encode("shift_jis"),
        "зелёный".encode("cp1251"),
        "é\\".encode(),
        bytes(byte for byte in range(256) if byte not in b"\r\n"),
    ],
    ids=["big5", "shift_jis", "cp1251", "utf-8", "every byte"],
)
def test_a_comment_may_hold_any_bytes_and_hides_no_line(shoal, comment):
    shoal.write("value.glsl", b"/* %b */ // %b\r\n#define VALUE 1.\r\n" % (comment, comment))
    green(shoal, shoal.write("main.glsl", b'// %b\n#include "value.glsl"\n%b' % (comment, MAIN.encode())))
    assert ":2:1: " in shoal("check", shoal.write("bad.glsl", b"//\noops // " + comment), status=1).stderr


def test_a_backslash_after_ascii_still_continues_a_comment(shoal):
    green(shoal, "#define VALUE 1.\n// é \\\n#error hidden\n" + MAIN)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.glsl", MAIN, "utf-16-le"),
        ("a.glsl", MAIN, "utf-16-be"),
        ("a.glsl", "#version 300 es\n" + MAIN, "utf-16-le"),
        ("a.glsl", "float café;" + MAIN, "latin-1"),
        ("a.glsl", '#include "café.glsl"\n' + MAIN, "latin-1"),
        ("a.glsl", '#iChannel0 "file://café.png"\n' + MAIN, "latin-1"),
        ("a.comp", "// a kernel\nvoid main() {}", "utf-16-le"),
        ("a.json", '{"renderpass": []}', "utf-16-le"),
        ("a.ir", "shoal-ir 1\n", "utf-16-be"),
    ],
)
def test_another_encoding_is_named_as_the_cause_where_it_matters(shoal, name, text, encoding):
    message = shoal("check", shoal.write(name, text.encode(encoding)), status=1).stderr
    assert "not UTF-8: save the file as UTF-8, or as UTF-16 with a byte-order mark" in message


GROUP = "layout(local_size_x = 8) in;\n"


def test_the_words_of_a_kernel_count_only_in_live_code(shoal):
    source = (
        f"#version 330\n// {GROUP}#if 0\n{GROUP}#endif\nout vec4 c;\nvoid main() {{ c = vec4(0, 1, 0, 1); }}"
    )
    shoal("check", shoal.write("shader.glsl", source))
    green(shoal, source)


def test_a_kernel_is_told_by_what_it_includes(shoal):
    shoal.write("group.glsl", GROUP)
    body = "shared int n;\nvoid main() { n = 0; barrier(); } // no gl_FragCoord here"
    kernel = shoal.write("kernel.glsl", '#version 450\n#include "group.glsl"\n' + body)
    shoal("check", kernel)
    assert "this is a compute kernel" in shoal("render", kernel, "-o", "a.png", status=1).stderr


def test_options_can_make_a_file_a_kernel(shoal):
    shoal.write("lib/group.glsl", GROUP)
    body = "shared int n;\nvoid main() { n = 0; barrier(); }\n"
    both = shoal.write(
        "both.glsl", f'#version 450\n#ifdef GROUPS\n#include "group.glsl"\n{body}#else\n{MAIN}#endif\n'
    )
    shoal("check", both, "-D", "VALUE=1")
    shoal("check", both, "-D", "GROUPS", "-I", "lib")
    shoal("export", both, "-D", "GROUPS", "-I", "lib", "--to", "ir", "-o", "both.ir")
    assert "barrier" in (shoal.folder / "both.ir").read_text()
