"""Small models to bake, and what a folder or a picture holds."""

import os
from pathlib import Path

from PIL import Image

from tests.bake.networks import Network

HOSTS = ["gl", "webgl", "mpv", "unity"]


def model(layers: int) -> bytes:
    network = Network(seed=layers)
    value = network.input(1, 3, 8, 8)
    for _ in range(layers):
        value = network("Conv", value, network.random(3, 3, 3, 3), pads=[1] * 4)
    return bytes(network.model(value).SerializeToString())


def color_of(picture: str) -> object:
    return Image.open(picture).convert("RGB").getpixel((0, 0))


def everything(folder: Path) -> dict[str, object]:
    """Every name, hidden or not, with its bytes or the text of its link."""
    return {
        str(path.relative_to(folder)): (
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        )
        for path in folder.rglob("*")
    }


def readable(folder: Path) -> dict[str, bytes]:
    """What a program that opens the files would find."""
    found: dict[str, bytes] = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".shoal-")]
        paths = (Path(parent, name) for name in names)
        found |= {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.exists()}
    return found
