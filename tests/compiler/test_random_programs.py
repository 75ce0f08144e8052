"""Seeded random programs. `python -m bench.shaders.fuzz --first SEED --count 1 --reduce` shrinks one."""

import numpy as np
import pytest

from tests.compiler.differential import Run, different_bits, find_fault, runs_for
from tests.compiler.generator import generate
from tests.compiler.reducer import reduce
from tests.helpers import slow_after


@pytest.mark.parametrize("seed", slow_after(10, range(200)))
def test_compiled_code_gives_the_bits_of_the_interpreter(seed):
    fault = find_fault(generate(seed), runs_for(seed))
    assert fault is None, str(fault)


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", slow_after(4, range(20)))
def test_a_portable_program_gives_the_bits_of_mesa(mesa, seed):
    fault = find_fault(generate(seed, portable=True), [Run("llvmpipe"), Run("interp")])
    assert fault is None, str(fault)


@pytest.mark.unsanitized
def test_the_pictures_are_worth_comparing(shoal):
    pictures = [shoal.render(generate(seed), "--alpha", device="interp").reshape(-1, 4) for seed in range(20)]
    assert np.isfinite(pictures).mean() > 0.95
    for checksum in (0, 1):
        assert np.mean([len(np.unique(picture[:, checksum])) / len(picture) for picture in pictures]) > 0.8


def test_the_comparison_is_of_bits_apart_from_nans():
    def pixel(bits):
        return np.full((1, 1, 4), bits, np.uint32).view(np.float32)

    assert different_bits(pixel(0x3F800000), pixel(0x3F800001))
    assert different_bits(pixel(0), pixel(0x80000000))
    assert different_bits(pixel(0x7FC00000), pixel(0x7F800000))
    assert not different_bits(pixel(0x7FC00000), pixel(0xFFC00001))


def test_the_reducer_keeps_only_what_the_fault_needs():
    source = "a = 1;\nif (a) {\nb = 2;\nc = min((a + tanh(b)), 3);\n} else {\nd = 4;\n}\n"
    assert reduce(source, lambda text: "tanh(b)" in text) == "c = tanh(b);\n"
