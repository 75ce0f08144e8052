"""Python's imports point one way: from bench/ to the tests' helpers, and never to a file of tests."""

import ast

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.unsanitized


def imports(folder):
    """Each file of a folder with each dotted name that it imports, as a list of words."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None)
                for alias in node.names:
                    yield path, [*(module.split(".") if module else []), *alias.name.split(".")]


def test_tests_import_nothing_from_bench():
    assert [path for path, words in imports("tests") if words[0] == "bench"] == []


@pytest.mark.parametrize("folder", ["tests", "bench"])
def test_no_file_of_tests_is_imported(folder):
    found = list(imports(folder))
    assert found
    assert [path for path, words in found if any(word.startswith("test_") for word in words)] == []
