"""Takes the shared detectors from photo to box texture, and compares the boxes with ONNX Runtime's.

    python -m bench.bake.hosts [gl cpu grabpass staged cameras crt]

A chain's name plays the baked Unity package in the tests' player, which takes minutes for YOLOX-Nano.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench import runners
from tests import harness
from tests.bake import vision
from tests.bake.unity_player import Package, Player
from tests.helpers import SHARED

CASES = {
    "yolox": ("yolox_nano", 416, ["astronaut", "chelsea", "coffee"]),
    "yunet": ("yunet_n_320", 320, ["astronaut"]),
}
DEVICES = ["gl", "cpu"]
CHAINS = ["grabpass", "staged", "cameras", "crt"]


def shoal(*arguments: object) -> None:
    result = harness.run(*arguments, timeout=600)
    if result.returncode:
        raise SystemExit(result.stderr)


def bake(model: Path, kind: str, way: str, folder: Path) -> Callable[[Path], vision.Array]:
    """Returns what turns a photo into a box texture."""
    host = ["--to", "gl"] if way in DEVICES else ["--to", "unity", "--chain", way]
    shoal("bake", model, "--detect", kind, *host, "-o", folder)

    def infer(photo: Path) -> vision.Array:
        shoal("infer", folder, "--input", photo, "--device", way, "-o", folder / "out.npz")
        return np.asarray(np.load(folder / "out.npz")["detections"])

    def play(photo: Path) -> vision.Array:
        player = Player(Package(folder / f"{model.stem}.unitypackage"), vision.read_photo(photo))
        player.play(f"/{model.stem}.prefab")
        return player.result(model.stem)

    return infer if way in DEVICES else play


def compare(kind: str, way: str) -> str:
    name, side, photos = CASES[kind]
    model = SHARED / "models" / f"{name}.onnx"
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        run = bake(model, kind, way, Path(folder))
        for photo in (SHARED / "images" / f"{photo}.png" for photo in photos):
            pixels = vision.read_photo(photo)
            found = vision.read_boxes(run(photo), pixels.shape[1], pixels.shape[0])
            expected = vision.detect(model, pixels, side)
            if found[:, 1].tolist() != expected[:, 1].tolist():
                raise SystemExit(f"{name} on {way} found\n{found}\nrather than\n{expected}")
            errors += list(abs(found - expected))
    worst = np.max(errors, axis=0)
    return (
        f"{name:12} {way:9} {len(errors)} found, scores within {worst[0]:.4f}, {worst[2:].max():.2f} pixels"
    )


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("ways", nargs="*", default=DEVICES + CHAINS)
    for way in parser.parse_args().ways:
        for kind in CASES:
            print(compare(kind, way), flush=True)


if __name__ == "__main__":
    main()
