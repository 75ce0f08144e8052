"""Compiles folders that were baked for Unity with Microsoft's FXC, and runs them on Direct3D 11 under Wine.

    python -m bench.bake.direct3d FOLDER...
    python -m bench.bake.direct3d FOLDER --input photo.png -o result.npz

The status is 1 if FXC has any error or warning. With inputs, it prints a detector's boxes, and -o saves the
texture Result and any output tensors. `./dev test -k direct3d` installs what this needs.
"""

import sys
import time
from pathlib import Path

import numpy as np

from bench import runners
from tests.bake import vision
from tests.bake.direct3d import Direct3D, direct3d
from tests.bake.unity_player import Package, Player


def run(windows: Direct3D, package: Package, name: str, inputs: list[Path]) -> dict[str, vision.Array]:
    photo = None if inputs[0].suffix == ".npy" else vision.read_photo(inputs[0])
    player = Player(package, photo, device=windows)
    for number, path in enumerate(inputs):
        if path.suffix == ".npy":
            player.give(number, np.load(path))
    player.play(f"/{name}.prefab")
    results = {"Result": player.result(name)}
    if package.has("/Outputs.cginc"):
        results |= {f"output_{number}": values for number, values in enumerate(player.outputs(name))}
    if photo is not None and package.has("/Detections.cginc"):
        for score, label, *box in vision.read_boxes(results["Result"], photo.shape[1], photo.shape[0])[:, :6]:
            print(f"class {label:.0f}, score {score:.4f}, box", *(f"{edge:.1f}" for edge in box))
    return results


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--input", action="append", type=Path, help="a picture or .npy file for each, in order"
    )
    parser.add_argument("-o", "--output", type=Path, help="a .npz file")
    arguments = parser.parse_args()
    status = 0
    with direct3d() as windows:
        for folder in arguments.folders:
            (path,) = folder.glob("*.unitypackage")
            package, start = Package(path), time.monotonic()
            complaints = windows.compile(package)
            passes = sum(len(list(filter(None, package.passes(shader)))) for shader in package.shaders())
            seconds = time.monotonic() - start
            print(*complaints, sep="", end="")
            print(
                f"{folder}: {passes} passes, {len(complaints)} with complaints, {seconds:.0f} s", flush=True
            )
            status |= bool(complaints)
            if arguments.input:
                results = run(windows, package, path.stem, arguments.input)
                if arguments.output:
                    np.savez(arguments.output, allow_pickle=False, **results)
    return status


if __name__ == "__main__":
    sys.exit(main())
