"""Runs ggml's Vulkan kernels under --check, at sizes that are no multiple of their groups.

Each result is compared with NumPy's too, to show that the kernel was driven as ggml drives it. Those with
cooperative matrices need a newer glslang than Debian 12's, and so are run only with --glslc.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from json import loads
from pathlib import Path
from typing import Any

import numpy as np

from bench import runners
from tests import harness
from tests.kernels.kernels import Array

FLOATS = dict.fromkeys(["A_TYPE", "B_TYPE", "D_TYPE", "FLOAT_TYPE", "ACC_TYPE"], "float")
VECTORS = {f"{name}_TYPEV{n}": f"vec{n}" for name in ("B", "D", "FLOAT", "ACC") for n in (2, 4)}
HALVES = {"FLOAT16": 1, "FLOAT_TYPE": "float16_t", "FLOAT_TYPEV2": "f16vec2", "FLOAT_TYPEV4": "f16vec4"}


@dataclass
class Case:
    """The result is in the last buffer, and may fill only the start of it."""

    file: str
    groups: str
    buffers: dict[int, Array]
    expected: Array
    constants: Mapping[Any, float]
    defines: Mapping[str, object] = field(default_factory=dict)
    variant: str = ""


def noise(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def ones(names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), 1)


def rows() -> Iterator[Case]:
    count, width = 3, 700
    x, sizes = noise(count, width), {"KX": width, "KY": count}
    empty = np.zeros_like(x)
    constants = {0: 32, "KX": width, "ne00": width, "ne01": count, "ne02": 1, "scale": 1, "nrows_x": count}
    yield Case("soft_max", "3", {0: x, 1: x, 2: x, 3: empty}, softmax(x), constants)
    normal = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    yield Case("group_norm", "3", {0: x, 1: empty}, normal, sizes)
    yield Case(
        "argmax", "3", {0: x, 1: np.zeros(3, np.int32)}, x.argmax(1), {0: 32, **sizes}, {"D_TYPE": "int"}
    )
    signs, integers = np.sign(x).astype(np.int32), dict.fromkeys(["A_TYPE", "B_TYPE", "D_TYPE"], "int")
    buffers = {0: signs, 1: abs(signs), 2: np.zeros(1, np.int32)}
    yield Case("count_equal", "5", buffers, np.array([(signs >= 0).sum()]), {0: 32, "KX": x.size}, integers)

    # A shift of 8 and a multiplier of 0 make ggml's fast division give 0.
    strides = {
        "n_cols": width,
        "ne01": count,
        "ne02": 1,
        "nb01": width,
        "ne0_12L": 8,
        "ne0_1L": 8,
        "weight": 1,
    }
    yield Case("sum_rows", "3", {0: x, 1: empty}, x.sum(1), {0: 32, "nb11": 1, **strides})
    yield Case("cumsum", "3", {0: x, 1: empty}, x.cumsum(1), {0: 128, "nb11": width, **strides})

    order, indices = x.argsort(1), np.zeros(x.shape, np.int32)
    sort = {"ncols": width, "ncols_padded": 1024, "ncols_padded_log2": 10, "nrows": count}
    yield Case("argsort", "1,3", {0: x, 2: indices}, order, {0: 1024, **sort})
    buffers = {0: x, 1: np.zeros((count, 1024, 2), np.int32), 2: indices}
    yield Case("argsort_large", "1,3", buffers, order, {0: 512, "outer_end": 10, "inner_end": 100, **sort})
    top = {0: 1024, "orig_ncols": width, "ncols_input": width, "ncols_output": 1, "nrows": count}
    for name in ("topk_argsort", "topk_nary_search"):
        yield Case(
            name, "1,3", {0: x, 1: np.zeros(6, np.int32)}, x.argmax(1), top | ones("k first_pass last_pass")
        )


def products() -> Iterator[Case]:
    m, n, k = 70, 50, 96
    a, b, batch = noise(m, k), noise(n, k), ones("ne02 ne12 broadcast2 broadcast3")
    strides: dict[Any, float] = {"stride_a": k, "stride_b": k, "stride_d": m, **batch}
    for variant in ("", "USE_SUBGROUP_ADD"):
        buffers = {0: a, 1: b, 3: a, 4: a, 2: np.zeros(m, np.float32)}
        defines = {"DATA_A_F32": 1, "A_TYPE": None} | ({variant: 1} if variant else {})
        yield Case(
            "mul_mat_vec", "35", buffers, a @ b[0], {0: 64, 1: 2, "ncols": k, **strides}, defines, variant
        )
    shape: dict[Any, float] = {0: 128, "M": m, "N": n, "K": k, "num_batches": 1, "k_split": k, **strides}
    buffers = {0: a, 1: b, 2: np.zeros((n, m), np.float32)}
    scalar = {"DATA_A_F32": 1, "A_TYPE": None, "B_TYPE_SCALAR": "float"}
    yield Case("mul_mm", "2,1", buffers, b @ a.T, shape, scalar)
    tiles = {7: 16, 8: 16, 9: 16}
    yield Case("mul_mm", "2,1", buffers, b @ a.T, shape | tiles, scalar | HALVES | {"COOPMAT": 1}, "COOPMAT")


def attention() -> Iterator[Case]:
    n, length, width = 21, 100, 64
    q, k, v = (
        noise(n, width),
        noise(length, width).astype(np.float16),
        noise(length, width)[::-1].astype(np.float16),
    )
    buffers = {0: q, 1: k, 2: v, 3: k, 4: q, 6: np.zeros(1, np.uint32), 5: np.zeros_like(q)}
    constants: dict[Any, float] = {
        0: 128, 3: width, 4: width, 5: 1, 6: 8, 12: 1, 13: 1, "N": n, "KV": length, "ne2": n, "nb01": width,
        "nb11": width, "nb21": width, "scale": 0.125, "split_kv": length,
    }  # fmt: skip
    constants |= ones("ne1 ne3 neq2 neq3 nek2 nek3 nev2 nev3 nem1 nem2 nem3 gqa_ratio k_num")
    expected = softmax(q @ k.T.astype(np.float32) / 8) @ v
    defines = {"A_TYPE": None, "Q_TYPE": "float", "DATA_A_IQ4_NL": 1}
    yield Case("flash_attn", "6", buffers, expected, constants | {1: 4, 2: 32}, defines)
    cooperative = defines | HALVES | {"COOPMAT": 1, "FLOAT_TYPE_MAX": "float16_t(65504.0)"}
    yield Case("flash_attn_cm1", "2", buffers, expected, constants | {1: 16, 2: 64, 7: 4}, cooperative)


def compile_with(glslc: Path, source: Path, flags: list[str], folder: Path) -> Path:
    """Optimised as ggml does it, which spirv-opt cannot do with cooperative matrices."""
    flags = [*flags, "-g", "--target-env=vulkan1.2", *([] if "-DCOOPMAT=1" in flags else ["-O"])]
    subprocess.run([glslc, "-fshader-stage=compute", *flags, source, "-o", folder / "kernel.spv"], check=True)
    return folder / "kernel.spv"


def check(case: Case, ggml: Path, glslc: Path | None, folder: Path) -> tuple[bool, list[str]]:
    """Whether the result is NumPy's, and the findings."""
    source = ggml / f"src/ggml-vulkan/vulkan-shaders/{case.file}.comp"
    defines = {**FLOATS, **VECTORS, **case.defines}
    flags = [f"-D{name}={value}" for name, value in defines.items() if value is not None]
    kernel: list[object] = [compile_with(glslc, source, flags, folder)] if glslc else [source, *flags]
    arguments = ["dispatch", *kernel, "--groups", case.groups]
    for binding, array in case.buffers.items():
        np.save(folder / f"{binding}.npy", array)
        arguments += ["--buffer", f"{binding}={folder}/{binding}.npy"]
    arguments += [f"--set={name}={value}" for name, value in case.constants.items()]
    arguments += ["--json", "-o", folder / "out.npz"]
    checked = harness.run(*arguments, "--check")
    if not checked.stdout:
        raise harness.ShoalFailedError("interp", checked.returncode, checked.stderr)
    findings = loads(checked.stdout)["findings"]
    if findings:
        harness.run(*arguments, "--device", "interp")
    with np.load(folder / "out.npz") as arrays:
        result = arrays[str(list(case.buffers)[-1])].ravel()[: case.expected.size]
    is_right = np.allclose(result, case.expected.ravel(), atol=2e-3 * min(abs(case.expected).max(), 100))
    return is_right, [f"{Path(each['file']).name}:{each['line']}: {each['message']}" for each in findings]


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("ggml", type=Path, help="a checkout of ggml-org/ggml")
    parser.add_argument("--match", default="", help="only the kernels with this in their name")
    parser.add_argument("--glslc", type=Path, help="compile with this first")
    arguments = parser.parse_args()
    cases = [case for case in (*rows(), *products(), *attention()) if arguments.match in case.file]
    cases = [case for case in cases if arguments.glslc or "COOPMAT" not in case.defines]
    right = clean = 0
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            is_right, findings = check(case, arguments.ggml, arguments.glslc, Path(folder))
        right, clean = right + is_right, clean + (not findings)
        print(f"{case.file} {case.variant}".strip() + ("" if is_right else ": WRONG RESULT"), flush=True)
        for finding in findings:
            print(f"    {finding}")
    print(f"{runners.share(right, len(cases))} agree with NumPy, and {clean} have no finding")
    return 0 if right == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
