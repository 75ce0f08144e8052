"""The number formats of matrix instructions, as codes in unsigned 64-bit integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BITS = {"f64": 64, "f32": 32, "xf32": 32, "tf32": 32, "i32": 32, "f16": 16, "bf16": 16}
BITS |= {"fp8": 8, "bf8": 8, "i8": 8, "u8": 8, "i4": 4, "u4": 4, "b1": 1}
FRACTION_BITS = {"fp8": 3, "bf8": 2}


def small_floats(kind: str) -> Array:
    """CDNA 3's formats have no infinities, and the code of -0 is their NaN."""
    codes, shift = np.arange(128), FRACTION_BITS[kind]
    exponent, fraction = codes >> shift, (codes & (2**shift - 1)) / 2**shift
    values = (fraction + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - 2 ** (6 - shift))
    return np.concatenate([values, [np.nan], -values[1:]])


def decode(codes: Array, kind: str) -> Array:
    bits = BITS[kind]
    if kind in FRACTION_BITS:
        return np.asarray(small_floats(kind)[codes])
    if kind == "bf16":
        return decode(codes << 16, "f32")
    if "f" in kind:
        return codes.astype(f"u{bits // 8}").view(f"f{bits // 8}").astype(np.float64)
    values = codes.astype(np.int64)
    return np.asarray(values - (values >> (bits - 1) << bits) if kind[0] == "i" else values)


def encode(values: Array, kind: str) -> Array:
    """Small floats and bf16 must be exact."""
    bits = BITS[kind]
    if kind in FRACTION_BITS:
        return np.asarray((values[..., None] == small_floats(kind)).argmax(-1).astype(np.uint64))
    if kind == "bf16":
        return encode(values, "f32") >> 16
    if "f" in kind:
        return values.astype(f"f{bits // 8}").view(f"u{bits // 8}").astype(np.uint64)
    return np.asarray((values.astype(np.int64) & (2**bits - 1)).astype(np.uint64))


def pack(values: Array, kind: str) -> Array:
    """Rows as they lie in memory: narrow elements from the low bits up, and each row on a new byte."""
    bits, codes = BITS[kind], encode(values, kind)
    if bits >= 8:
        return codes.astype(f"u{bits // 8}", order="C")
    digits = (codes[..., None] >> np.arange(bits, dtype=np.uint64) & 1).astype(np.uint8)
    return np.ascontiguousarray(np.packbits(digits.reshape(len(values), -1), axis=1, bitorder="little"))
