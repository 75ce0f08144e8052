"""Takes Ultralytics' models from a photo to boxes, key points and masks, and compares them with its own.

    python -m bench.bake.yolo MODEL.onnx... --photos PHOTO... [--ways gl cpu chromium direct3d]

It needs the ultralytics package, which runs the model on ONNX Runtime, and shoal's on PYTHONPATH.
"""

import base64
import importlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import shoal
from bench import runners
from tests.bake import vision, yolo
from tests.bake.direct3d import direct3d
from tests.bake.unity_player import Package, Player
from tests.chromium import Chromium

THRESHOLD = 0.25


def by_ultralytics(model: Path, photos: list[Path]) -> Iterator[list[yolo.Found]]:
    network = importlib.import_module("ultralytics").YOLO(model)
    for photo in photos:
        (result,) = network(photo, retina_masks=True, rect=False, conf=THRESHOLD, max_det=16, verbose=False)
        yield [
            yolo.Found(
                row[4],
                int(row[5]),
                row[:4],
                np.zeros((0, 3)) if result.keypoints is None else result.keypoints.data[i].numpy(),
                None if result.masks is None else result.masks.data[i].numpy() > 0,
            )
            for i, row in enumerate(result.boxes.data.numpy())
        ]


def in_chromium(folder: Path, photos: list[Path]) -> Iterator[list[yolo.Found]]:
    browser = Chromium("chromium", folder / "profile")
    try:
        browser.evaluate(f"""(async () => {{
            const text = {json.dumps((folder / "network.js").read_text())};
            const module = await import(URL.createObjectURL(new Blob([text], {{ type: "text/javascript" }})));
            window.network = await module.createNetwork();
        }})()""")
        for photo in photos:
            encoded, size = base64.b64encode(photo.read_bytes()).decode(), Image.open(photo).size
            detections = browser.evaluate(f"""(async () => {{
                const blob = await (await fetch("data:;base64,{encoded}")).blob();
                const picture = await createImageBitmap(blob, {{ colorSpaceConversion: "none" }});
                const {{ detections }} = await network.run(picture);
                return detections.map(one => ({{ ...one, mask: one.mask?.{size}.join("") }}));
            }})()""")
            for found in detections:
                found["mask"] = list(map(int, found.get("mask") or ""))
            yield [yolo.from_script(found, *size) for found in detections]
    finally:
        browser.close()


def on_direct3d(folder: Path, photos: list[Path]) -> Iterator[list[yolo.Found]]:
    """Only the boxes."""
    (path,) = folder.glob("*.unitypackage")
    package = Package(path)
    with direct3d() as windows:
        for photo in map(vision.read_photo, photos):
            player = Player(package, photo, device=windows)
            player.play(f"/{path.stem}.prefab")
            rows = vision.read_boxes(player.result(path.stem)[:, :2], photo.shape[1], photo.shape[0])
            yield [yolo.Found(row[0], int(row[1]), row[2:], np.zeros((0, 3)), None) for row in rows]


def by_shoal(model: Path, photos: list[Path], way: Any, **options: Any) -> Iterator[list[yolo.Found]]:
    host: Any = {"chromium": "webgl", "direct3d": "unity"}.get(way, "gl")
    with tempfile.TemporaryDirectory() as folder:
        shoal.bake(model, folder, host, detect="yolo", **options)
        if host != "gl":
            yield from (in_chromium if host == "webgl" else on_direct3d)(Path(folder), photos)
            return
        with shoal.Network(folder, device=way) as network:
            for photo in photos:
                yield list(map(yolo.from_python, network.run(photo).detections))


def compare(found: list[yolo.Found], expected: list[yolo.Found]) -> str:
    pairs, left = [], list(found)
    lone = []
    for right in expected:
        overlaps = [vision.overlap(one.box, right.box) * (one.label == right.label) for one in left]
        if max(overlaps, default=0) > 0.5:
            pairs.append((left.pop(int(np.nanargmax(overlaps))), right))
        else:
            lone.append(right)
    text = f"{len(pairs)} of {len(expected)} boxes"
    if pairs:
        text += f", scores within {max(abs(a.score - b.score) for a, b in pairs):.4f}"
        text += f", {max(abs(a.box - b.box).max() for a, b in pairs):.2f} pixels"
    if pairs and len(pairs[0][0].points):
        worst = np.max([abs(a.points - b.points).max(axis=0) for a, b in pairs], axis=0)
        text += f"; key points within {worst[:2].max():.2f} pixels and {worst[2]:.4f}"
    shares = [
        (a.mask & b.mask).sum() / (a.mask | b.mask).sum()
        for a, b in pairs
        if a.mask is not None and b.mask is not None
    ]
    if shares:
        text += f"; masks overlap by {min(shares):.4f} or more"
    return text + "".join(f"; no match for a score of {one.score:.3f}" for one in lone + left)


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--photos", nargs="+", type=Path, required=True)
    parser.add_argument("--ways", nargs="+", default=["gl"])
    parser.add_argument("--precision", default="fp16")
    parser.add_argument("--sample", type=Path)
    arguments = parser.parse_args()
    options = {"precision": arguments.precision, "samples": arguments.sample}
    for model in arguments.models:
        expected = list(by_ultralytics(model, arguments.photos))
        for way in arguments.ways:
            found = by_shoal(model, arguments.photos, way, **options)
            for photo, one, right in zip(arguments.photos, found, expected, strict=True):
                print(f"{model.stem:20} {way:9} {photo.stem:10} {compare(one, right)}", flush=True)


if __name__ == "__main__":
    main()
