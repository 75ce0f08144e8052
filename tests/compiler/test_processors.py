"""NEON and AVX-512 code is compiled on any machine. Where it can run, it gives the interpreter's bits."""

import functools
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.compiler.generator import generate
from tests.helpers import ROOT, SHOAL, require_tool, slow_after

pytestmark = pytest.mark.unsanitized

# LLVM's name for the processor, its architecture, the lane counts to try, and how its vectors are spelled.
PROCESSORS = {
    "neon": ("generic", "aarch64", (4, 16), r"\bv\d+\.4s\b"),
    "avx512": ("x86-64-v4", "x86_64", (16, 64), r"%zmm\d+"),
}
SHADERS = [
    *(f"examples/{name}.glsl" for name in ("ocean", "pool", "pathtracer")),
    *(f"tests/shaders/host/{name}.glsl" for name in ("no-traps", "not-a-number")),
    *(f"tests/shaders/language/{name}.glsl" for name in ("big-arrays", "derivatives", "operators")),
    *range(4),
]


def run(*command, **options) -> bytes:
    result = subprocess.run(command, capture_output=True, timeout=120, check=False, **options)
    assert result.returncode == 0, result.stderr.decode()
    return bytes(result.stdout)


@functools.cache
def llvm(question: str) -> Path:
    config = re.findall(r"^LLVM_CONFIG:\w+=(.*)", (SHOAL.parent / "CMakeCache.txt").read_text(), re.M)[0]
    return Path(run(config, question).decode().strip())


@pytest.fixture(scope="module", params=PROCESSORS)
def processor(request):
    return PROCESSORS[request.param]


@pytest.fixture(scope="module")
def replay(processor, tmp_path_factory):
    """Gives a function that runs what was recorded in a folder, or None where nothing can."""
    architecture = processor[1]
    if architecture == "x86_64" and "avx512vl" not in Path("/proc/cpuinfo").read_text():
        return None  # QEMU has no AVX-512
    emulator = [] if architecture == platform.machine() else [require_tool(f"qemu-{architecture}")]
    compiler, objects = require_tool(f"{architecture}-linux-gnu-gcc"), tmp_path_factory.mktemp("replay")
    includes = [f"-I{folder}" for folder in (ROOT / "src", ROOT / "include", llvm("--includedir"))]
    sources = [ROOT / "tests/cross/replay.c", ROOT / "src/ir/eval.c"]
    run(compiler, "-c", "-ffunction-sections", *includes, *sources, cwd=objects)

    def link_and_run(folder):
        run(compiler, "-static", "-Wl,--gc-sections", *objects.iterdir(), "kernel.o", "-lm", cwd=folder)
        return run(*emulator, "./a.out", input=(folder / "calls").read_bytes(), cwd=folder)

    return link_and_run


@pytest.mark.parametrize("shader", slow_after(2, SHADERS), ids=lambda shader: Path(str(shader)).stem)
def test_a_kernel(shoal, processor, replay, shader):
    name, _, lanes, vectors = processor
    path = shoal.write("random.glsl", generate(shader)) if isinstance(shader, int) else ROOT / shader
    width = lanes[SHADERS.index(shader) % len(lanes)]
    run(SHOAL.parent / "tests/cross/cross_record", path, name, str(width), cwd=shoal.folder)
    listing = run(llvm("--bindir") / "llvm-objdump", "--disassemble", shoal.folder / "kernel.o").decode()
    assert re.search(vectors, listing)
    if not replay:
        pytest.skip("compiled, but this machine cannot run it")

    found = np.frombuffer(replay(shoal.folder), np.float32)
    expected = np.fromfile(shoal.folder / "interpreted", np.float32)
    assert expected.any()
    is_same = (found.view(np.uint32) == expected.view(np.uint32)) | (np.isnan(found) & np.isnan(expected))
    assert is_same.all(), f"{np.count_nonzero(~is_same)} values differ"
