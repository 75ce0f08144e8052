"""Small models with Ultralytics' heads and metadata, and their decoding in NumPy and ONNX Runtime.

`python -m bench.bake.yolo` compares trained models with the Ultralytics package itself.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tests.bake import vision
from tests.bake.vision import SIDE, STRIDES, Array, Net

NAMES = {0: "person", 1: "baker's van\U000e0067", 2: 'say "猫"\\'}
POINTS = 7
PROTOTYPES = 4


def make(path: Path, task: str = "detect", *, finished: bool = False, point_size: int = 3) -> Path:
    """With `finished`, each row has a box's edges, a score and a class, as from an end-to-end head."""
    net = Net([1, 3, SIDE, SIDE], "images")
    extras = {"detect": 0, "pose": POINTS * point_size, "segment": PROTOTYPES}[task]
    net.source = net.Mul("images", 255.0)
    rows = net.Concat(*vision.detector_heads(net, 7 + extras), axis=1)
    cells = [(x + 0.5, y + 0.5, 0, 0, s) for s in STRIDES for y in range(SIDE // s) for x in range(SIDE // s)]
    anchors, strides = np.hsplit(np.array(cells), [4])
    boxes = net.Add(net.Mul(net.Sigmoid(net.Slice(rows, [0], [4], [2])), [1.0, 1.0, 6.0, 6.0]), anchors)
    boxes, scores = net.Mul(boxes, strides), net.Sigmoid(net.Sub(net.Slice(rows, [4], [7], [2]), 0.5))
    parts = [boxes, scores]
    if finished:
        edges = net.MatMul(boxes, [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
        best = net.Cast(net.ArgMax(scores, axis=2), to=onnx.TensorProto.FLOAT)
        parts = [edges, net.ReduceMax(scores, axes=[2]), best]
    if extras:
        rest = net.Slice(rows, [7], [7 + extras], [2])
        scales = [SIDE * 1.0, SIDE, 1][:point_size] * POINTS
        parts.append(net.Mul(net.Sigmoid(rest), scales) if task == "pose" else rest)
    head = net.Concat(*parts, axis=2)
    outputs = [net.Transpose(head, perm=[0, 1, 2] if finished else [0, 2, 1], output="output0")]
    if task == "segment":
        coarse = net.AveragePool(net.Sub("images", 0.5), kernel_shape=[4, 4], strides=[4, 4])
        outputs.append(net.conv(coarse, 3, PROTOTYPES, gain=4, output="output1"))
    model = net.model(*outputs)
    shape = {"kpt_shape": str([POINTS, point_size])} if task == "pose" else {}
    onnx.helper.set_model_props(model, {"author": "Ultralytics", "task": task, "names": str(NAMES)} | shape)
    onnx.save(model, path)
    return path


@dataclass
class Found:
    """In the photo's pixels."""

    score: float
    label: int
    box: Array
    points: Array  # x, y and a score
    mask: Array | None


def from_python(detection: Any) -> Found:
    points = np.column_stack([np.reshape(detection.points, (-1, 2)), detection.point_scores])
    return Found(detection.score, detection.class_index, np.array(detection.box), points, detection.mask)


def from_script(detection: Any, width: int, height: int) -> Found:
    """One from network.js, whose mask has been made a list."""
    points = np.column_stack(
        [np.reshape(detection["points"], (-1, 2)) * [width, height], detection["pointScores"]]
    )
    mask = np.reshape(detection["mask"], (height, width)) > 0 if detection["mask"] else None
    return Found(
        detection["score"],
        detection["class"],
        np.multiply(detection["box"], [width, height] * 2),
        points,
        mask,
    )


def detect(model: Path, photo: Array, *, finished: bool = False, point_size: int = 3) -> list[Found]:
    size = np.array(photo.shape[1::-1])
    fitted = np.round(size * SIDE / size.max()).astype(int)
    (left, top), (width, height) = (SIDE - fitted) // 2, fitted
    boxed = np.full((SIDE, SIDE, 3), 114)
    boxed[top : top + height, left : left + width] = vision.bilinear(photo, width, height)
    head, *prototypes = (output[0] for output in vision.run_onnx(model, vision.as_tensor(boxed) / 255))
    if not finished:
        centre, extent, scores, rest = np.hsplit(head.T, [2, 4, 7])
        head = np.column_stack(
            [centre - extent / 2, centre + extent / 2, scores.max(1), scores.argmax(1), rest]
        )

    def place(points: Array) -> Array:
        return np.asarray(((points - [left, top]) * size / fitted).clip(0, size))

    found = []
    kept = vision.suppress(head[:, 4], head[:, 5], head[:, :4], 0.25, 1 if finished else 0.7)
    for row in head[kept[:16]]:
        box, mask = place(row[:4].reshape(2, 2)).ravel(), None
        points = np.ones((0 if prototypes else len(row[6:]) // point_size, 3))
        if prototypes:
            logits = vision.resize(np.tensordot(row[6:], prototypes[0], 1)[None], SIDE, SIDE)
            logits = vision.resize(logits[:, top : top + height, left : left + width], *size)[0]
            y, x = np.indices(logits.shape)
            mask = (logits > 0) & (x >= box[0]) & (x < box[2]) & (y >= box[1]) & (y < box[3])
        else:
            points[:, :point_size] = row[6:].reshape(-1, point_size)
            points[:, :2] = place(points[:, :2])
        found.append(Found(row[4], int(row[5]), box, points, mask))
    return found


def assert_same(found: list[Found], expected: list[Found]) -> None:
    assert len(expected) > 3
    assert [one.label for one in found] == [one.label for one in expected]
    for one, right in zip(found, expected, strict=True):
        np.testing.assert_allclose(one.score, right.score, atol=0.002)
        np.testing.assert_allclose(one.box, right.box, atol=0.1)
        np.testing.assert_allclose(one.points[:, :2], right.points[:, :2], atol=0.1)
        np.testing.assert_allclose(one.points[:, 2], right.points[:, 2], atol=0.002)
    if expected[0].mask is not None:
        masks, right_masks = (np.array([one.mask for one in side]) for side in (found, expected))
        # The reference enlarges twice, which moves an outline a little.
        assert right_masks.sum() > 1000 and (masks ^ right_masks).sum() < 0.02 * right_masks.sum()
