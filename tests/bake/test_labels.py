"""A detector's labels, as people save them."""

import json

import pytest

from tests import harness
from tests.bake.networks import Network


def bake_with_label(folder, encoding):
    n = Network()
    rows = n("Slice", n("Reshape", n.input(1, 3, 32, 32), [1, -1, 6]), [0], [21], [1])
    (folder / "labels.txt").write_bytes("café\r\n".encode(encoding))
    options = ["--to", "gl", "--detect", "yolox", "--labels", folder / "labels.txt"]
    return harness.run("bake", n.save(folder, rows), "-o", folder / "out", *options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_kept(tmp_path, encoding):
    assert bake_with_label(tmp_path, encoding).returncode == 0
    assert json.loads((tmp_path / "out/manifest.json").read_bytes())["detector"]["labels"] == ["café"]


def test_other_bytes_are_refused_rather_than_lost(tmp_path):
    result = bake_with_label(tmp_path, "cp1252")
    assert result.returncode == 1
    assert "labels.txt" in result.stderr
    assert "not UTF-8" in result.stderr
