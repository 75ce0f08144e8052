"""Checks the analyser against published measurements, a corpus of shaders, and NVIDIA's own tools.

python -m bench.analysis.gpu_model published [--seascape FILE]
python -m bench.analysis.gpu_model corpus FOLDER [--texture PICTURE]
python -m bench.analysis.gpu_model export FOLDER --sample 200 [--machines NAME,...]
python -m bench.analysis.gpu_model nvidia [--cuda FOLDER]
"""

import itertools
import math
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench import runners
from tests import harness
from tests.analysis.published import (
    CLPEAK,
    analyze,
    chain_gflops,
    occupancy_table,
)

# Frames per second at 1920x1080, as Preferred Networks report them.
SEASCAPE = {"rtx2080ti": 64, "a6000": 304}

# A machine for each instruction set.
INSTRUCTION_SETS = "cypress,cayman,tahiti,mi100,mi250,mi300,rx6600xt,rdna3,rx9070xt,rtx3060"

# The compute capability, then threads and bytes of shared memory on an SM, and those reserved for each block.
CUDA_DEVICES = {
    "rtx2080ti": (7, 5, 1024, 65536, 0),
    "rtx3090": (8, 6, 1536, 102400, 1024),
    "rtx4090": (8, 9, 1536, 102400, 1024),
    "h100": (9, 0, 2048, 233472, 1024),
}
CUDA_GROUPS = (32, 50, 96, 128, 256, 416, 1024)
CUDA_SHARED_BYTES = (0, 3000, 4224, 7200, 20000, 32769, 49152)


def compare_published(seascape: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, figures in chain_gflops(Path(folder)).items():
            pairs = zip(figures, CLPEAK[name], strict=True)
            print(f"| {name} |", *(f"{ours:.0f} / {real} ({ours / real - 1:+.1%}) |" for ours, real in pairs))
    if seascape:
        for name, entry in analyze(seascape, "--size", "1920x1080", "--machine", ",".join(SEASCAPE)).items():
            print(f"Seascape on {name}: {entry['fps']:.0f} fps modelled, {SEASCAPE[name]} published")


def count_corpus(shaders: list[Path], options: list[object]) -> None:
    analysed, compiled = Counter[str](), Counter[str]()
    for shader in shaders:
        try:
            report = analyze(shader, "--tiles", 12, *options)
        except RuntimeError as failure:
            print(f"{shader.name}: {failure}", flush=True)
            continue
        for name, entry in report.items():
            is_compiled = "compiler" in entry["basis"].values()
            analysed[name] += 1
            compiled[name] += is_compiled
            if not is_compiled and entry["family"] != "intel":
                print(f"{shader.name} on {name}: {entry['notes'][0]}", flush=True)
    for name, count in analysed.items():
        print(f"{name}: {count} of {len(shaders)} analysed, {compiled[name]} from a compiler's code")


def count_exports(shaders: list[Path], machines: list[str], options: list[object]) -> bool:
    failures = 0
    for name in machines:
        results = {
            path: harness.run("export", path, "--to", "isa", "-m", name, *options, timeout=600)
            for path in shaders
        }
        failed = [path for path, result in results.items() if result.returncode]
        for path in failed:
            print(f"  {path.name}:", results[path].stderr.strip().rpartition("\n")[2])
        print(f"{name}: {runners.share(len(shaders) - len(failed), len(shaders))} exported", flush=True)
        failures += len(failed)
    return failures == 0


def compare_cuda_occupancy(cuda: Path, folder: Path) -> bool:
    program = folder / "occupancy"
    source = harness.ROOT / "bench/analysis/cuda_occupancy.cpp"
    subprocess.run(["c++", "-I", cuda / "include", source, "-o", program], check=True)
    cases = wrong = 0
    for name, device in CUDA_DEVICES.items():
        for group, shared, barriers in itertools.product(CUDA_GROUPS, CUDA_SHARED_BYTES, (0, 1)):
            arguments = map(str, (*device, group, shared, barriers))
            output = subprocess.check_output([program, *arguments], text=True)
            ours = occupancy_table(name, "--group", group, "--local-bytes", shared, *["--barrier"] * barriers)
            for registers, blocks in enumerate(output.split(), 1):
                cases += 1
                wrong += 4 * ours[registers] != int(blocks) * math.ceil(group / 32)
    print(f"occupancy differs from cuda_occupancy.h in {wrong} of {cases} cases")
    return wrong == 0


def assemble_examples(cuda: Path, folder: Path) -> bool:
    files = (harness.ROOT / "examples").rglob("*.glsl")
    # The autofocus example includes a file that only baking a detector makes.
    shaders = [path for path in files if "void main" in path.read_text() and path.parent.name != "autofocus"]
    tried = refused = 0
    for shader, (name, (major, minor, *_)) in itertools.product(sorted(shaders), CUDA_DEVICES.items()):
        ptx = folder / "kernel.ptx"
        result = harness.run("export", shader, "--to", "isa", "--machine", name, "-o", ptx)
        command = [str(cuda / "bin/ptxas"), f"-arch=sm_{major}{minor}", str(ptx), "-o", str(folder / "cubin")]
        tried += 1
        if result.returncode or subprocess.run(command, check=False).returncode:
            refused += 1
            print(f"{shader.name} on {name}: {result.stderr}")
    print(f"ptxas accepts {tried - refused} of {tried} exports")
    return refused == 0


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("published").add_argument("--seascape", type=Path)
    commands.add_parser("nvidia").add_argument("--cuda", type=Path, default=Path("/usr/local/cuda"))
    runners.add_shader_arguments(commands.add_parser("corpus"), size="1280x720", timeout=300)
    export = commands.add_parser("export")
    runners.add_shader_arguments(export, size="1280x720", timeout=300)
    export.add_argument("--machines", default=INSTRUCTION_SETS, metavar="NAME,...")
    arguments = parser.parse_args()
    if arguments.command == "published":
        compare_published(arguments.seascape)
    elif arguments.command == "export":
        options = ["--size", arguments.size, *runners.shader_options(arguments)]
        sys.exit(not count_exports(runners.chosen_shaders(arguments), arguments.machines.split(","), options))
    elif arguments.command == "corpus":
        options = ["--size", arguments.size, *runners.shader_options(arguments)]
        count_corpus(runners.chosen_shaders(arguments), options)
    else:
        with tempfile.TemporaryDirectory() as folder:
            passed = [
                check(arguments.cuda, Path(folder)) for check in (compare_cuda_occupancy, assemble_examples)
            ]
        sys.exit(not all(passed))


if __name__ == "__main__":
    main()
