"""Fixtures for tests of whole commands. $SHOAL names the program; the default is build/shoal."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests import harness
from tests.chromium import Chromium
from tests.helpers import ROOT, SHARED, Shoal, missing, require_tool

# A sanitizer's own status is 1, which a test would take for a clean refusal of bad input.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")
os.environ["SHOAL_CACHE"] = "off"
# The Python package comes from the checkout, in the tests and in the processes that they start.
os.environ.setdefault("SHOAL_LIBRARY", str(ROOT / "build/lib/libshoal.so"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "python"), os.environ.get("PYTHONPATH")]))


@pytest.fixture
def shoal(tmp_path: Path) -> Shoal:
    return Shoal(tmp_path)


@pytest.fixture
def cli(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Shoal:
    """The same, for tests in which `shoal` is the Python package. Its folder becomes the current one."""
    monkeypatch.chdir(tmp_path)
    return Shoal(tmp_path)


@pytest.fixture(params=["cpu", "interp"])
def device(request: pytest.FixtureRequest) -> str:
    """Runs a test on compiled code and again in the interpreter."""
    return str(request.param)


@pytest.fixture(scope="session")
def shared() -> Path:
    """The optional folder of third-party material beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("there is no ../shared beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def mesa(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Marks a test that renders on `llvmpipe` or `softpipe`."""
    shader = tmp_path_factory.mktemp("mesa") / "white.glsl"
    shader.write_text("void mainImage(out vec4 color, vec2 position) { color = vec4(1); }\n")
    try:
        harness.render(shader, device="llvmpipe")
    except harness.ShoalFailedError as failure:
        if failure.status != 1:
            raise
        missing(f"Mesa is not available: {failure.message}")


@pytest.fixture(params=["cpu", pytest.param("llvmpipe", marks=pytest.mark.unsanitized)])
def host(request: pytest.FixtureRequest) -> str:
    """Runs a test on compiled code and again through OpenGL."""
    if request.param == "llvmpipe":
        request.getfixturevalue("mesa")
    return str(request.param)


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Chromium]:
    chromium = Chromium(require_tool("chromium"), tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()
