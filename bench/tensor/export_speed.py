"""Times a shader's frame in ONNX Runtime and eager PyTorch, whole and in tiles, beside shoal's own.

Each row runs in a process of its own, and its memory is that process's peak resident size, the runtime
included. CPU time counts every thread, and is steadier than the clock on a busy machine.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import runners
from tests import harness
from tests.tensor import tensors


def time_export(
    shader: Path, target: str, size: str, tile: int, frames: int, threads: int
) -> dict[str, float]:
    width, height = map(int, size.split("x"))
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        started = time.perf_counter()
        path = tensors.export(
            shader, target, Path(folder), "--size", size, *(["--tile", tile] if tile else [])
        )
        exported = time.perf_counter()
        program = tensors.Program(path, threads)
    clock, cpu = [], []
    for frame in range(frames + 1):
        inputs = {"iTime": 10 + frame / 60} if "iTime" in program.defaults else {}
        before = time.perf_counter(), time.process_time()
        _ = program.tiled(width, height, **inputs) if tile else program(**inputs)
        clock.append(time.perf_counter() - before[0])
        cpu.append(time.process_time() - before[1])
    return {
        "export_ms": 1000 * (exported - started),
        "frame_ms": 1000 * statistics.median(clock[1:]),
        "cpu_ms": 1000 * statistics.median(cpu[1:]),
    }


def measure(command: list[object]) -> dict[str, float] | None:
    """Runs a command that prints JSON, and adds its peak memory."""
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, cwd=harness.ROOT) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    whole = {"peak_mib": usage.ru_maxrss / 1024, "process_ms": 1000 * (usage.ru_utime + usage.ru_stime)}
    return None if status else json.loads(output) | whole


def measure_shoal(arguments: list[object]) -> dict[str, float] | None:
    """The CPU time of a frame is what more frames add to the process's."""
    more = 10
    short, long = (
        measure([harness.SHOAL, "bench", *arguments, "--frames", count, "--json"]) for count in (2, 2 + more)
    )
    return short and long and long | {"cpu_ms": (long["process_ms"] - short["process_ms"]) / more}


def print_row(name: str, figures: dict[str, float] | None) -> None:
    columns = ("export_ms", "frame_ms", "cpu_ms", "peak_mib")
    cells = [f"{figures[column]:.0f}" if figures and column in figures else "" for column in columns]
    print(f"| {name:24} | " + " | ".join(f"{cell:>10}" for cell in cells) + " |", flush=True)


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("shader", nargs="?", type=Path, default=harness.ROOT / "examples" / "ocean.glsl")
    parser.add_argument("--size", default="1280x720", metavar="WxH")
    parser.add_argument("--tile", type=int, default=32768, metavar="N")
    parser.add_argument("--frames", type=int, default=3, metavar="N", help="timed after one that is not")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument(
        "--only", choices=tensors.TARGETS, help="time one form here (--tile 0 is whole), as JSON"
    )
    arguments = parser.parse_args()
    shader, frames, threads = arguments.shader.resolve(), arguments.frames, arguments.threads
    if arguments.only:
        print(
            json.dumps(time_export(shader, arguments.only, arguments.size, arguments.tile, frames, threads))
        )
        return 0

    shared = [shader, "--size", arguments.size, "--threads", threads]
    print(f"| {'':24} |  export ms |   frame ms |     CPU ms |   peak MiB |\n|---|--:|--:|--:|--:|")
    rows = [measure_shoal([*shared, "--time", 10])]
    print_row("shoal", rows[0])
    for target, name in (("onnx", "ONNX Runtime"), ("torch", "PyTorch")):
        for tile in (0, arguments.tile):
            form = ["--only", target, "--tile", tile, "--frames", frames]
            rows.append(measure([sys.executable, "-m", "bench.tensor.export_speed", *shared, *form]))
            print_row(f"{name}, {'tiled' if tile else 'whole'}", rows[-1])
    return 0 if all(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
