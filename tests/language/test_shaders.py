"""Self-checking shaders, which paint every pixel green when they are run correctly."""

import codecs

import pytest

from tests.helpers import ROOT, SHARED, assert_green

SHADERS = ROOT / "tests" / "shaders"


def each(paths):
    return pytest.mark.parametrize("shader", sorted(paths), ids=lambda path: path.stem)


@each(SHADERS.glob("*/*.glsl"))
def test_own_shader_is_green(shoal, shader, device):
    assert_green(shoal.render(shader, device=device))


@pytest.mark.slow
@pytest.mark.unsanitized
@each(
    set(SHADERS.glob("language/*.glsl")) - {SHADERS / "language" / "big-arrays.glsl"}
)  # takes Mesa a minute
def test_mesa_expects_the_same_of_the_language(shoal, mesa, shader):
    assert_green(shoal.render(shader, device="llvmpipe"))


@each(list(SHARED.glob("cases/*.glsl")) or [SHARED / "cases"])
def test_shared_case_is_green(shoal, shared, shader, device):
    assert_green(shoal.render(shader, device=device))


def test_a_failed_check_shows_its_line(shoal, device):
    source = '#include "check.glsl"\nvoid test(float zero) {\nCHECK(zero == 0.0);\nCHECK(X != 2);\n}\n'
    picture = shoal.render(source, "-I", SHADERS, size="4x1", device=device)
    assert picture[0, :, :2].tolist() == [[0, 1], [0, 1], [4, 0], [0, 1]]


def test_a_shader_saved_on_windows_is_green(shoal, device):
    text = (SHADERS / "host" / "entry-macro.glsl").read_text()
    text = f"/* 緑, grün */\n#ifdef NEVER\n→ not GLSL\n#endif\n{text.strip()}".replace("\n", "\r\n")
    assert_green(shoal.render(shoal.write("saved.glsl", codecs.BOM_UTF8 + text.encode()), device=device))
