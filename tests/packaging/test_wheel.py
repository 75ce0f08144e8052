"""The wheel that ./dev wheel makes needs only glibc, and gives the results of the source build."""

import json
import platform
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tests.helpers import ROOT, SHOAL, missing, output_of, require_tool

pytestmark = [
    pytest.mark.slow,
    pytest.mark.unsanitized,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the wheel is only for x86-64"),
]
POOL = ROOT / "examples/pool.glsl"
GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "ld-linux-x86-64.so.2"}


@pytest.fixture(scope="module")
def wheel():
    return next(ROOT.glob("build/shoal_shader-*.whl"), None) or missing("./dev wheel has not been run")


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--target", folder, wheel], check=True)
    return folder


@pytest.fixture
def run(site, shoal):
    """Runs a program that sees the wheel, and finds no other program on its PATH."""

    def run(*command):
        environment = {"PYTHONPATH": str(site), "PATH": str(site / "bin"), "SHOAL_CACHE": "off"}
        result = subprocess.run(
            list(map(str, command)), cwd=shoal.folder, env=environment, capture_output=True, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.decode()

    return run


def test_it_is_small_and_tagged(wheel):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size <= 45e6


def test_it_loads_only_its_own_files_and_glibc(site):
    package = site / "shoal"
    for path in (package / "libshoal.so.0", *package.glob("bin/*"), *package.glob("libs/*")):
        for name, place in re.findall(r"(\S+) => (.*) \(", output_of("ldd", path)):
            assert name in GLIBC or place.startswith(str(package)), (path, name)
        versions = re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "--version-info", path))
        assert all(int(minor) <= 28 for minor in versions), path


def test_no_symbol_can_be_taken_for_another_librarys(site):
    for path in (site / "shoal/libshoal.so.0", *site.glob("shoal/libs/libshoal-*")):
        symbols = [line.split() for line in output_of("nm", "--dynamic", "--defined-only", path).splitlines()]
        assert [name for _, kind, name in symbols if kind != "A" and not name.startswith("shoal")] == []


def test_it_carries_the_licences(wheel):
    with zipfile.ZipFile(wheel) as zipped:
        texts = {
            name.split("/")[2]: zipped.read(name)
            for name in sorted(zipped.namelist())
            if ".dist-info/licenses/" in name and not name.endswith("/")
        }
    assert {"LICENSE", "llvmdev", "glslang", "spirv-tools", "icu", "libarchive", "onnx", "sdl2"} <= set(texts)
    assert b"GCC RUNTIME LIBRARY EXCEPTION" in texts["libstdcxx"]
    assert min(map(len, texts.values())) > 500


@pytest.mark.parametrize("name", ["a.png", "a.npy", "a.exr", "a.jpg"])
def test_it_draws_what_the_source_build_does(run, shoal, name):
    run("shoal", "render", POOL, "--size", "64x36", "-o", name)
    shoal("render", POOL, "--size", "64x36", "-o", f"source-{name}")
    run("shoal", "compare", name, f"source-{name}", "--psnr", 60)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_text_is_decoded_without_icus_tables(run, shoal, encoding):
    shoal.write("a.glsl", "// 青\nvoid mainImage(out vec4 c, vec2 p) { c = vec4(0.25); }".encode(encoding))
    run("shoal", "render", "a.glsl", "--size", "1x1", "-o", "a.npy")
    assert np.load(shoal.folder / "a.npy")[0, 0, 0] == 0.25


@pytest.mark.parametrize("machine", ["cypress", "tahiti", "rdna3", "h100"])
def test_its_llc_writes_what_llvms_does(run, shoal, machine):
    export = ["shoal", "export", POOL, "--to", "isa", "-m", machine, "-o"]
    run(*export, "own.s")
    llc = f"{sys.prefix}/wheel/bin/llc"  # of the very LLVM that the wheel was made from
    run(require_tool("env"), f"SHOAL_LLC={llc}", *export, "llvm.s")
    assert (shoal.folder / "own.s").read_text() == (shoal.folder / "llvm.s").read_text()


def test_it_analyses_with_a_compiler(run):
    report = json.loads(run("shoal", "analyze", POOL, "--size", "32x18", "-m", "rdna3", "--json"))
    assert "compiler" in report["rdna3"]["basis"].values()


def test_it_bakes_over_an_earlier_bake(run):
    for _ in range(2):
        run("shoal", "bake", ROOT / "examples/upscaler/upscaler.onnx", "--to", "unity", "-o", "baked")


def test_it_writes_a_zip_file_without_openssl(run, shoal, site):
    assert not list(site.glob("shoal/libs/*crypto*"))
    shoal.write("a.comp", "#version 450\nbuffer B { float x[1]; }; void main() { x[0] = 3; }")
    run("shoal", "dispatch", "a.comp", "--groups", 1, "--zeros", "0=1", "-o", "a.npz")
    assert [array.tolist() for array in np.load(shoal.folder / "a.npz").values()] == [[3]]


def test_the_command_starts_in_an_environment_whose_path_has_a_space(wheel, tmp_path):
    folder = tmp_path / "my env"
    output_of(sys.executable, "-m", "venv", "--without-pip", folder)
    output_of(sys.executable, "-m", "pip", "--python", folder, "install", "--no-deps", "--no-index", wheel)
    (tmp_path / "link").symlink_to(folder / "bin/shoal")
    assert output_of(tmp_path / "link", "--version") == output_of(SHOAL, "--version")


BESIDE = """
import sys
for name in sys.argv[2:]:
    __import__(name)
import numpy as np, shoal, torch

on_mesa = shoal.render(sys.argv[1], size=(64, 36), device="gl")
assert np.abs(on_mesa - shoal.render(sys.argv[1], size=(64, 36))).mean() < 0.01
kernel = "layout(local_size_x=4) in; buffer B { float x[]; }; void main() { x[gl_LocalInvocationID.x] *= 2; }"
x = np.arange(4, dtype=np.float32)
x = shoal.dispatch("#version 450\\n" + kernel, 1, {0: x})[0]
assert (torch.from_numpy(x) @ torch.ones(4)).item() == 12
loaded = open("/proc/self/maps").read()
assert all(name in loaded for name in ("libshoal-stdc++", "/libstdc++", "/libLLVM", "/libtorch_cpu"))
"""


@pytest.mark.parametrize("order", [("torch", "shoal"), ("shoal", "torch")], ids="-".join)
def test_it_loads_beside_pytorch_and_mesa(run, mesa, order):
    """Those bring an LLVM and a libstdc++ of their own. A kernel is compiled by shoal's."""
    run(sys.executable, "-c", BESIDE, POOL, *order)
