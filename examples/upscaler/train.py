"""Trains a tiny network that doubles a picture's size, and writes it as upscaler.onnx beside this file.

It learns from shapes that it draws itself, so it needs no data. Three convolutions predict what bilinear
enlargement misses. NumPy is enough for so few weights.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageDraw

Array = NDArray[np.float32]  # pictures are [count, height, width, channel]

CHANNELS = [3, 16, 16, 12]
SIDE = 24  # of a small training picture
BATCH = 8


def draw_shapes(random: np.random.Generator) -> Image.Image:
    """Overlapping triangles, ellipses and lines, antialiased, at twice the small size."""
    side = 8 * SIDE
    picture = Image.new("RGB", (side, side), tuple(random.integers(256, size=3).tolist()))
    pen = ImageDraw.Draw(picture)
    tint = random.uniform(0, 0.5)
    for _ in range(random.integers(4, 24)):
        color = tuple(int(c) for c in 255 * ((1 - tint) * random.random() + tint * random.random(3)))
        points = random.integers(-side // 4, side * 5 // 4, size=6).tolist()
        match random.integers(3):
            case 0:
                pen.polygon(points, color)
            case 1:
                pen.ellipse([*points[:2], *(p + random.integers(8, side // 2) for p in points[:2])], color)
            case _:
                pen.line(points, color, width=int(random.integers(3, 16)))
    return picture.reduce(4)


def make_examples(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Small pictures, and what their bilinear enlargements lack, with each 2x2 block as 12 channels."""
    smalls, details = [], []
    for _ in range(count):
        large = draw_shapes(random)
        small = large.reduce(2)
        blurred = small.resize(large.size, Image.Resampling.BILINEAR)
        detail = np.asarray(large, np.float32) - np.asarray(blurred, np.float32)
        smalls.append(np.asarray(small))
        details.append(detail.reshape(SIDE, 2, SIDE, 2, 3).transpose(0, 2, 1, 3, 4).reshape(SIDE, SIDE, 12))
    return np.array(smalls, np.float32) / np.float32(255), np.array(details) / np.float32(255)


def patches(pictures: Array) -> Array:
    """Each inner pixel's 3x3 neighbourhood as channels, which turns a convolution into a matrix product."""
    side = pictures.shape[1] - 2
    return np.concatenate([pictures[:, y : y + side, x : x + side] for y in range(3) for x in range(3)], -1)


def gradients(weights: list[Array], small: Array, detail: Array) -> list[Array]:
    """Of the squared error. No layer has a bias, so that the result scales with the picture's contrast."""
    inputs = []
    value = small - np.float32(0.5)
    for layer, weight in enumerate(weights):
        inputs.append(patches(np.maximum(value, 0) if layer else value))
        value = inputs[-1] @ weight
    rim = len(weights)
    slope = value - detail[:, rim:-rim, rim:-rim]
    result: list[Array] = []
    for weight, seen in zip(weights[::-1], inputs[::-1], strict=True):
        result.insert(0, seen.reshape(-1, len(weight)).T @ slope.reshape(-1, weight.shape[1]))
        side = slope.shape[1]
        taps = np.split((slope @ weight.T) * (seen > 0), 9, axis=-1)
        slope = np.zeros((BATCH, side + 2, side + 2, len(weight) // 9), np.float32)
        for tap, part in enumerate(taps):
            slope[:, tap // 3 : tap // 3 + side, tap % 3 : tap % 3 + side] += part
    return result


def train(steps: int) -> list[Array]:
    """Adam, with a learning rate that falls to zero."""
    random = np.random.default_rng(0)
    smalls, details = make_examples(random, min(steps, 2000))
    shapes = [(9 * CHANNELS[i], CHANNELS[i + 1]) for i in range(3)]
    weights = [random.normal(0, 0.7 / shape[0] ** 0.5, shape).astype(np.float32) for shape in shapes]
    means, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    for step in range(1, steps + 1):
        batch = random.integers(len(smalls), size=BATCH)
        rate = 5e-3 * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for i, gradient in enumerate(gradients(weights, smalls[batch], details[batch])):
            means[i] += 0.1 * (gradient - means[i])
            squares[i] += 0.01 * (gradient**2 - squares[i])
            weights[i] -= rate * means[i] / (np.sqrt(squares[i]) + 1e-8)
    return weights


def to_onnx(weights: list[Array]) -> onnx.ModelProto:
    constants = {
        "grey": np.array(0.5, np.float32),
        "rim": np.array([0, 0, 3, 3] * 2, np.int64),
        "twice": np.array([1, 1, 2, 2], np.float32),
    }
    for i, weight in enumerate(weights):
        constants[f"weights{i}"] = weight.reshape(3, 3, CHANNELS[i], -1).transpose(3, 2, 0, 1)
    node = helper.make_node
    nodes = [
        node("Sub", ["small", "grey"], ["centred"]),
        node("Pad", ["centred", "rim"], ["padded"], mode="edge"),
        node("Conv", ["padded", "weights0"], ["sum0"]),
        node("Relu", ["sum0"], ["features0"]),
        node("Conv", ["features0", "weights1"], ["sum1"]),
        node("Relu", ["sum1"], ["features1"]),
        node("Conv", ["features1", "weights2"], ["blocks"]),
        node("DepthToSpace", ["blocks"], ["detail"], blocksize=2),
        node("Resize", ["small", "", "twice"], ["blurred"], mode="linear"),
        node("Add", ["blurred", "detail"], ["large"]),
    ]
    graph = helper.make_graph(
        nodes,
        "upscaler",
        [helper.make_tensor_value_info("small", TensorProto.FLOAT, [1, 3, 180, 320])],
        [helper.make_tensor_value_info("large", TensorProto.FLOAT, [1, 3, 360, 640])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).with_name("upscaler.onnx"))
    parser.add_argument("--steps", type=int, default=4000)
    arguments = parser.parse_args()
    onnx.save(to_onnx(train(arguments.steps)), arguments.output)


if __name__ == "__main__":
    main()
