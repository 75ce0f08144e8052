"""Follows a tutorial as its reader would: saves its files, types its commands, and looks at the results."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tests.helpers import SHOAL

BLOCK = re.compile(r"([^\n]*)\n+```(\w*)\n(.*?)```", re.DOTALL)  # with the line before it
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)  # with its output
NUMBER = r"\b\d+(?:\.\d+)?\b"


def agrees(shown: str, printed: str) -> bool:
    """`...` stands for any text. Numbers may be 1% apart, since processors round differently."""
    pattern, numbers = "", []
    for piece in re.split(rf"(\s*\.\.\.\s*|{NUMBER}|\s+)", shown.strip()):
        if re.fullmatch(NUMBER, piece):
            pattern += f"({NUMBER})"
            numbers.append(float(piece))
        else:
            pattern += ".*?" if "..." in piece else r"\s+" if piece.isspace() else re.escape(piece)
    match = re.fullmatch(pattern, printed.strip(), re.DOTALL)
    return match is not None and np.allclose(list(map(float, match.groups())), numbers, rtol=0.01, atol=0)


def type_commands(block: str, folder: Path, status: int) -> None:
    path = os.pathsep.join([str(SHOAL.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in COMMAND.findall(block):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"exec 2>&1\n{command}"],
            cwd=folder,
            env=os.environ | {"PATH": path},
            input="",
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert result.returncode == status, f"$ {command}\n{result.stdout}"
        assert agrees(shown, result.stdout), f"$ {command}\n{result.stdout}\nThe page shows:\n{shown}"


def change(path: Path, diff: str) -> None:
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] in kept) for kept in (" -", " +"))
    text = path.read_text()
    assert text.count(old) == 1, f"{path.name} lacks:\n{old}"
    path.write_text(text.replace(old, new))


def assert_alike(shown: Path, made: Path) -> None:
    """A few pixels may differ, as they do in the picture of a race on another width of vector."""
    first, second = (np.asarray(Image.open(path).convert("RGB"), int) for path in (shown, made))
    assert first.shape == second.shape, shown.name
    assert (abs(first - second).max(axis=2) > 16).mean() < 0.02, shown.name


def follow(page: Path, folder: Path) -> None:
    text = page.read_text()
    for before, language, block in BLOCK.findall(text):
        if language == "console":
            type_commands(block, folder, status=int(before == "<!-- fails -->"))
        elif not before.startswith("<!-- not run: "):
            named = re.search(r"`(.+)`:$", before.split()[-1])
            assert named, f"no file is named for:\n{block}"
            if language == "diff":
                change(folder / named[1], block)
            else:
                (folder / named[1]).write_text(block)
    for picture in map(Path, re.findall(r"!\[.*?\]\((.*?)\)", text)):
        if not picture.name.startswith("screenshot-"):
            assert_alike(page.parent / picture, folder / picture.name)
