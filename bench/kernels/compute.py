"""Times compute kernels in shoal and on lavapipe, after checking both against NumPy.

The example with cooperative matrices is set against lavapipe's time for the tiled GEMM of the same size. The
status is 1 if a result is wrong or shoal is the slower on any kernel.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import runners
from bench.kernels import ggml_check
from tests.kernels import kernels, lavapipe
from tests.kernels.kernels import Array, Job

# A name, shoal's job, lavapipe's, and what the last buffer must then hold.
Trial = tuple[str, Job, Job, Array]


def examples() -> Iterator[Trial]:
    for example in (kernels.reduce, kernels.scan, kernels.histogram, kernels.transpose):
        job, expected = example(2048)
        yield example.__name__, job, job, expected
    for example in (kernels.gemm, kernels.gemm_cooperative):
        job, expected = example(512)
        yield example.__name__, job, kernels.gemm(512)[0], expected


def from_ggml(ggml: Path, glslc: Path, folder: Path) -> Iterator[Trial]:
    """Both are given the same SPIR-V. The push constants are in the order of their blocks."""

    def module(name: str, **defines: object) -> Path:
        flags = [
            f"-D{key}={value}"
            for key, value in (ggml_check.FLOATS | ggml_check.VECTORS | defines).items()
            if value
        ]
        return ggml_check.compile_with(
            glslc, ggml / f"src/ggml-vulkan/vulkan-shaders/{name}.comp", flags, folder
        )

    def shapes(size: int) -> dict[str, int]:
        return {f"{prefix}stride_{name}": size for prefix in ("", "batch_") for name in "abd"}

    batch, size = ggml_check.ones("ne02 ne12 broadcast2 broadcast3"), 512
    a, b = kernels.small_numbers(np.float32, 2, size, size)
    push = (
        dict.fromkeys("MNK", size)
        | shapes(size)
        | {"base_work_group_z": 0, "num_batches": 1, "k_split": size}
    )
    kernel = module(
        "mul_mm", DATA_A_F32=1, A_TYPE=None, B_TYPE="vec4", B_TYPE_SCALAR="float", LOAD_VEC_A=4, LOAD_VEC_B=4
    )
    job = Job(
        kernel, (size // 64, size // 64), {0: a, 1: b, 2: np.zeros_like(a)}, push | batch, {0: 128, 11: 1}
    )
    yield "mul_mm", job, job, b @ a.T

    size = 2048
    a = kernels.small_numbers(np.float32, size, size)
    push = {"ncols": size} | shapes(size) | {"fusion_flags": 0, "base_work_group_y": 0} | batch
    buffers = {0: a, 1: a[0], 3: a[0], 4: a[0], 2: np.zeros(size, np.float32)}
    job = Job(module("mul_mat_vec", DATA_A_F32=1, A_TYPE=None), (size // 2,), buffers, push, {0: 64, 1: 2})
    yield "mul_mat_vec", job, job, a @ a[0]

    a = np.random.default_rng(0).permuted(np.indices((size, size), np.float32)[1], axis=1)
    buffers = {0: a, 1: np.zeros(size, np.int32)}
    job = Job(module("argmax", D_TYPE="int"), (size,), buffers, {"KX": size, "KY": size}, {0: 32})
    yield "argmax", job, job, a.argmax(1)

    a = a[:256, :1024].copy()
    push = {"ncols": 1024, "ncols_padded": 1024, "ncols_padded_log2": 10, "nrows": len(a), "order": 0}
    job = Job(module("argsort"), (1, len(a)), {0: a, 2: np.zeros(a.shape, np.int32)}, push, {0: 1024, 1: 10})
    yield "argsort", job, job, a.argsort(1)


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("--repeat", type=int, default=10, help="dispatches, of which the fastest counts")
    parser.add_argument("--subgroup", type=int, default=32, help="shoal's; lavapipe's is always 8")
    parser.add_argument("--cpu", default="native", help="the processor that shoal compiles for")
    parser.add_argument(
        "--mesa", type=Path, default="/usr", metavar="PREFIX", help="where lavapipe is installed"
    )
    parser.add_argument("--ggml", type=Path, help="time kernels from this checkout of ggml-org/ggml instead")
    parser.add_argument("--glslc", type=Path, default="glslc", help="which compiles those")
    arguments = parser.parse_args()
    lavapipe.PREFIX = arguments.mesa
    with tempfile.TemporaryDirectory() as folder:
        trials = from_ggml(arguments.ggml, arguments.glslc, Path(folder)) if arguments.ggml else examples()
        return compare(trials, ["--subgroup", arguments.subgroup, "--cpu", arguments.cpu], arguments.repeat)


def compare(trials: Iterator[Trial], options: list[object], repeats: int) -> int:
    print(f"{'':18}{'dispatch, ms':^28}{'processor time, ms':^28}{'from source to result, ms':^28}")
    print(f"{'kernel':18}" + f"{'shoal':>9}{'lavapipe':>10}{'ratio':>9}" * 3)
    failures = 0
    for title, job, their_job, expected in trials:
        last = list(job.buffers)[-1]
        buffers, first = kernels.dispatch(job, *options)
        _, ours = kernels.dispatch(job, *options, "--repeat", repeats)
        theirs = lavapipe.dispatch(their_job, repeats)
        pairs = [
            (ours["dispatch_ms_min"], theirs.dispatch_ms_min),
            (ours["processor_ms_min"], theirs.processor_ms_min),
            (first["open_ms"] + first["dispatch_ms_min"], theirs.first_ms),
        ]
        results = {"shoal": buffers[last], "lavapipe": theirs.buffers[last]}
        wrong = [name for name, result in results.items() if not np.array_equal(result, expected)]
        columns = "".join(f"{a:9.2f}{b:10.2f}{b / a:8.1f}x" for a, b in pairs)
        print(f"{title:18}{columns}" + "".join(f"  {name} is wrong" for name in wrong), flush=True)
        failures += bool(wrong) or pairs[0][0] > pairs[0][1]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
