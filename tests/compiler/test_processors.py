"""NEON and AVX-512 code is compiled on any machine, and gives the interpreter's bits in an emulator."""

import functools
import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.compiler.generator import generate
from tests.helpers import ROOT, SHOAL, require_tool, slow_after

pytestmark = pytest.mark.unsanitized

BOCHS_SETTINGS = """
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
memory: guest=512, host=512
romimage: file={objects}/boot.bin
vgaromimage: file=/usr/share/vgabios/vgabios.bin
optramimage1: file=memory, address=0x100000
port_e9_hack: enabled=1
display_library: sdl2
speaker: enabled=0
sound: driver=dummy
panic: action=fatal
"""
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


def compile_replay(compiler, folder, *arguments):
    includes = [f"-I{folder}" for folder in (ROOT / "src", ROOT / "include", llvm("--includedir"))]
    sources = [ROOT / "tests/cross/replay.c", ROOT / "src/ir/eval.c"]
    run(compiler, "-ffunction-sections", "-fdata-sections", *includes, *sources, *arguments, cwd=folder)


@pytest.fixture(scope="module")
def neon(tmp_path_factory):
    """Gives a function that runs what was recorded in a folder."""
    emulator = [] if platform.machine() == "aarch64" else [require_tool("qemu-aarch64")]
    compiler, objects = require_tool("aarch64-linux-gnu-gcc"), tmp_path_factory.mktemp("replay")
    compile_replay(compiler, objects, "-c")

    def replay(folder):
        listing = run(llvm("--bindir") / "llvm-objdump", "--disassemble", folder / "kernel.o").decode()
        assert re.search(r"\bv\d+\.4s\b", listing)
        run(compiler, "-static", "-Wl,--gc-sections", *objects.iterdir(), "kernel.o", "-lm", cwd=folder)
        return run(*emulator, "./a.out", input=(folder / "calls").read_bytes(), cwd=folder)

    return replay


def make_avx512_replay(objects):
    """QEMU has no AVX-512. Bochs has, but emulates only a whole PC."""
    sources = [ROOT / "tests/cross/bare.c", ROOT / "src/back/x86/x86.c"]
    (objects / "layout").write_text("SECTIONS { . = 0x100000; .all : { *(.start) *(.text* .*data* .bss*) } }")
    bare = ["-O1", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-fno-pie", "-static", "-nostdlib"]
    compile_replay(
        "gcc", objects, *sources, *bare, "-Wl,--gc-sections,--entry=start,--build-id=none,-Tlayout"
    )
    run("gcc", "-c", ROOT / "tests/cross/boot.S", cwd=objects)
    run("objcopy", "-O", "binary", "-j", ".all", "a.out", "replay.bin", cwd=objects)
    run("objcopy", "-O", "binary", "-j", ".text", "boot.o", "boot.bin", cwd=objects)
    (objects / "settings").write_text(BOCHS_SETTINGS.format(objects=objects))
    command = [require_tool("bochs"), "-q", "-f", objects / "settings"]

    def replay(folder):
        assert (
            "zmm" in run("objdump", "-D", "-b", "binary", "-m", "i386:x86-64", folder / "kernel.bin").decode()
        )
        pieces = [(objects / "replay.bin", 1 << 20), (folder / "kernel.bin", 6 << 20), (folder / "calls", 0)]
        (folder / "memory").write_bytes(b"".join(path.read_bytes().ljust(size) for path, size in pieces))
        environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
        result = subprocess.run(
            command,
            input=b"continue\n",
            capture_output=True,
            timeout=60,
            check=False,
            cwd=folder,
            env=environment,
        )
        picture = re.search(rb"<<(\w+)>>", result.stdout)
        assert picture, result.stderr.decode()
        return bytes.fromhex(picture[1].decode())

    return replay


@pytest.fixture(scope="module")
def avx512(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the emulated PC's program is built by an x86 compiler")
    return make_avx512_replay(tmp_path_factory.mktemp("replay"))


def count_differences(folder, replay, path, processor, lanes):
    run(SHOAL.parent / "tests/cross/cross_record", path, processor, str(lanes), cwd=folder)
    found = np.frombuffer(replay(folder), np.float32)
    expected = np.fromfile(folder / "interpreted", np.float32)
    assert expected.any()
    is_same = (found.view(np.uint32) == expected.view(np.uint32)) | (np.isnan(found) & np.isnan(expected))
    return np.count_nonzero(~is_same)


@pytest.mark.parametrize(
    ("emulator", "processor", "lanes"),
    [("neon", "generic", (4, 16)), ("avx512", "x86-64-v4", (64, 16, 128))],
    ids=["neon", "avx512"],
)
@pytest.mark.parametrize("shader", slow_after(2, SHADERS), ids=lambda shader: Path(str(shader)).stem)
def test_a_kernel(shoal, request, emulator, processor, lanes, shader):
    path = shoal.write("random.glsl", generate(shader)) if isinstance(shader, int) else ROOT / shader
    width = lanes[SHADERS.index(shader) % len(lanes)]
    assert count_differences(shoal.folder, request.getfixturevalue(emulator), path, processor, width) == 0


TABLE = ",".join(f"vec3({i}, {i * i % 17}, {i % 7})" for i in range(200))
MEMORIES = f"""
#iChannel0 "file://floats.npy"
const vec3 table[200] = vec3[]({TABLE});
void mainImage(out vec4 color, vec2 p) {{
    ivec2 q = ivec2(p);
    color = texelFetch(iChannel0, q, 0) + texelFetch(iChannel0, q.yx, 0) + texture(iChannel0, p * -.07);
    color.rg += texelFetch(iChannel0, q / 3, 0).ba + texelFetch(iChannel0, 2 * q.yx, 0).gb;
    color.rgb += table[(q.x * 7 + q.y) % 200] + table[q.x + 170].zyx + table[q.y].y;
    vec2 sums[300];
    bool flags[40];
    for (int i = 0; i < 20 + iFrame; i++) {{
        sums[(q.x * 97 + i * q.y) % 300] += p;
        if (i > q.y) flags[(q.x + i * q.y) % 40] = i % 3 == 0;
    }}
    color.ba += sums[q.x * 97 % 300] + sums[iFrame] + float(flags[q.y]);
    if (q.x % 5 == 1 && q.y > 3) discard;
}}"""


@pytest.mark.parametrize("lanes", slow_after(1, [32, 16, 128]))
def test_avx512_reads_float_textures_and_long_tables_and_scatters(shoal, avx512, lanes):
    np.save(shoal.folder / "floats.npy", np.random.default_rng(0).random((40, 70, 4), np.float32))
    path = shoal.write("memories.glsl", MEMORIES)
    assert count_differences(shoal.folder, avx512, path, "x86-64-v4", lanes) == 0


def test_halves_on_avx512(shoal, avx512):
    source = """void mainImage(out vec4 c, vec2 p) {
        vec2 pair = unpackHalf2x16(uint(p.x + 48. * p.y) * 0x9e3779b1u & 0xfbfffbffu);
        uint bits = packHalf2x16(pair * 1.3);
        c = vec4(pair, bits & 0xffffu, bits >> 16);
    }"""
    assert count_differences(shoal.folder, avx512, shoal.write("halves.glsl", source), "x86-64-v4", 64) == 0
