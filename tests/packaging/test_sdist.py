"""An sdist builds a wheel, which works away from the checkout."""

import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.helpers import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

# In place of the compiler: takes the object that ./dev has already made of the same file.
REUSE_OBJECTS = """#!/bin/sh
for word; do [ "$previous" = -o ] && object=$word; previous=$word; done
cp "$BUILT/$object" "$object" 2>/dev/null || exec "$@"
"""

USE = """
import sys, shoal
assert shoal.__file__.startswith(sys.argv[1])
assert sys.argv[1] + "/shoal/libshoal" in open("/proc/self/maps").read()
shoal.save(sys.argv[2], "python.png", size=(64, 36))
"""


def test_an_sdist_gives_a_wheel_that_renders(tmp_path):
    environment = {
        key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "SHOAL_LIBRARY")
    }

    def run(*command, cwd=tmp_path, **variables):
        result = subprocess.run(
            command, cwd=cwd, env=environment | variables, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stdout + result.stderr

    build_sdist = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", build_sdist, tmp_path, cwd=ROOT)
    (sdist,) = tmp_path.glob("shoal_shader-*.tar.gz")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    sources = [path for folder in ("src", "include", "cmake") for path in (ROOT / folder).rglob("*.*")]
    assert {str(path.relative_to(ROOT)) for path in sources if "__pycache__" not in path.parts} <= packed
    assert not any(name.startswith(("build/", ".venv/")) for name in packed)

    launcher = tmp_path / "reuse"
    launcher.write_text(REUSE_OBJECTS)
    launcher.chmod(0o755)
    pip, alone = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--no-cache-dir")
    reuse = {"CMAKE_C_COMPILER_LAUNCHER": str(launcher), "BUILT": str(ROOT / "build")}
    run(*pip, "wheel", *alone, "--no-build-isolation", sdist, **reuse)
    (wheel,) = tmp_path.glob("shoal_shader-*-py3-none-linux_*.whl")
    with zipfile.ZipFile(wheel) as zipped:
        assert {"shoal/py.typed", "shoal/cluster/__init__.py"} <= set(zipped.namelist())

    site, example = tmp_path / "site", ROOT / "examples/pool.glsl"
    run(*pip, "install", *alone, "--target", site, wheel)
    run(site / "bin/shoal", "render", example, "--size", "64x36", "-o", "command.png")
    run(sys.executable, "-c", USE, site, example, PYTHONPATH=str(site))
    assert (tmp_path / "python.png").read_bytes() == (tmp_path / "command.png").read_bytes()
