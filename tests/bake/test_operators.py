"""Every operator against ONNX Runtime. SHOAL_SEEDS=N tries more seeds and opsets, and all on OpenGL."""

import pytest

from tests.bake import index_cases, networks, quantized_cases
from tests.bake.families import FAMILIES
from tests.bake.operator_cases import Cases, convolutions, mixtures, normalisations, pools
from tests.helpers import slow_after

OPSETS = [21, 9, 13, 11, 7, 19, 10, 17]
# One operator has far less error than a whole network is allowed.
TOLERANCES = {"fp32": 2e-5, "fp16": 1e-2}


def check(folder, family, seed, precision, device, *options):
    cases = Cases(OPSETS[seed % len(OPSETS)], [seed, FAMILIES.index(family)])
    family(cases)
    options = ("--precision", precision, *options)
    networks.check(cases.save(folder), cases.inputs, folder, TOLERANCES[precision], *options, device=device)


@pytest.mark.parametrize("seed", range(networks.SEEDS))
@pytest.mark.parametrize("family", FAMILIES)
def test_operators(tmp_path, family, seed):
    check(tmp_path, family, seed, ("fp32", "fp16", "fp16")[seed % 3], "interp")


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "family",
    slow_after(
        1,
        FAMILIES
        if networks.SEEDS > 2
        else [
            pools,
            normalisations,
            mixtures,
            index_cases.orderings,
            index_cases.suppressions,
            quantized_cases.roundings,
        ],
    ),
)
def test_operators_on_opengl(tmp_path, mesa, family):
    check(tmp_path, family, 2, "fp16", "llvmpipe")


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_a_mixture_in_compiled_code(tmp_path, precision):
    check(tmp_path, mixtures, 3, precision, "cpu")


def test_one_value_per_texel(tmp_path):
    check(tmp_path, convolutions, 4, "fp32", "interp", "--one-value-per-texel")
