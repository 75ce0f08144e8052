"""Replays the fuzz targets' seeds, and the inputs that once crashed them. `./dev fuzz` looks for new ones."""

import subprocess

import pytest

from tests.fuzz import seeds
from tests.helpers import SHOAL


def replay(target, paths) -> list[str]:
    command = [str(SHOAL.parent / "tests/fuzz/fuzzer"), f"--{target}", *paths]
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=120, check=False
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout[-200:]
    outcomes = result.stdout.split("\n")[:-1]
    assert len(outcomes) == len(paths)
    return outcomes


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_seeds_are_accepted(tmp_path, target):
    outcomes = replay(target, seeds.write(target, tmp_path))
    assert outcomes
    assert [outcome for outcome in outcomes if not outcome.endswith(": accepted")] == []


@pytest.mark.parametrize("target", sorted(path.name for path in seeds.FINDINGS.glob("*")))
def test_past_findings(target):
    replay(target, sorted((seeds.FINDINGS / target).iterdir()))


def test_a_streams_size_is_checked_before_its_frame_is_read():
    (outcome,) = replay("media", [seeds.FINDINGS / "media/huge-ppm-frame"])
    assert "65535x65535, beyond the size limit" in outcome
