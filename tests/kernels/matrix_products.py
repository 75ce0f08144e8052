"""Checks the product that an emitted matrix kernel computes against NumPy's."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from tests.kernels.amd import Buffer
from tests.kernels.matrix_numbers import BITS, Array, decode, pack

Size = tuple[int, int, int]


def operands(form: dict[str, Any], size: Size, options: list[str]) -> list[tuple[Array, str]]:
    """Integers, small enough for every sum to be exact in its type."""
    random, (m, n, k) = np.random.default_rng(sum(size)), size
    b_type = form["b_type"].replace("iu", "u" if "--unsigned" in options else "i")
    result = []
    for shape, kind in (
        ((m, k), form["a_type"].replace("iu", "i")),
        ((k, n), b_type),
        ((m, n), form["d_type"]),
    ):
        if "f" in kind or kind == "i32":
            most = 2 if BITS[form["d_type"]] == 16 else 7
            result.append((random.integers(-most, most + 1, shape), kind))
        else:
            result.append((decode(random.integers(0, 2 ** BITS[kind], shape), kind), kind))
    return result


def is_right(
    form: dict[str, Any], size: Size, options: list[str], run: Callable[[list[Buffer], bytes], object]
) -> bool:
    """`run` takes the buffers and the kernel's arguments."""
    (a, a_type), (b, b_type), (c, d_type) = operands(form, size, options)
    stored = [(a, a_type), (b.T if "--transposed-b" in options else b, b_type), (c, d_type), (c + 1, d_type)]
    buffers = [Buffer(pack(*operand)) for operand in stored]
    run(buffers, struct.pack("<4Q", *(buffer.address for buffer in buffers)))
    d = decode(buffers[3].array.astype(np.uint64), d_type)
    return np.array_equal(d, a @ b + c) and buffers[3].has_its_margins()
