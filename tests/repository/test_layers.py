"""Includes point only the way that the table in docs/internals/architecture.md allows."""

import os
import re
from pathlib import Path

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.unsanitized

SOURCES = ROOT / "src"
ROWS = {
    folder: re.findall(r"`(.*?)`", named)
    for folder, named in re.findall(
        r"^\| `src/(.*?)` \|.*\|(.*)\|$", (ROOT / "docs/internals/architecture.md").read_text(), re.MULTILINE
    )
}


def row_of(path):
    return next((folder for folder in map(str, path.parents) if folder in ROWS), None)


def allowed(name):
    return {name}.union(*map(allowed, ROWS.get(name, ())))


def included(path):
    """The library's headers that a file names, in either kind of quotes."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', (SOURCES / path).read_text(), re.MULTILINE):
        for candidate in (path.parent / name, Path(name)):
            if (SOURCES / candidate).is_file():
                yield Path(os.path.normpath(candidate))
                break


def test_a_row_names_only_what_stands_above_it():
    above: set[str] = set()
    for folder, named in ROWS.items():
        assert (SOURCES / folder).is_dir()
        assert {row_of(Path(name)) if name.endswith(".h") else name for name in named} <= above, folder
        above.add(folder)


def test_the_command_line_has_only_the_public_headers():
    assert allowed("cli") == {"cli"}


def test_every_include_follows_the_table():
    files = [path.relative_to(SOURCES) for path in SOURCES.rglob("*.[ch]")]
    assert [path for path in files if not row_of(path)] == []
    includes = [(path, header) for path in files for header in included(path)]
    assert len(includes) > len(files)
    wrong = [
        f"{path} includes {header}"
        for path, header in includes
        if not {row_of(header), str(header)} & allowed(row_of(path))
    ]
    assert wrong == []
