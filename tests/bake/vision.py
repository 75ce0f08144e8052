"""Small networks for pictures, and what should come of them according to NumPy and ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

from tests.bake.networks import Network, reference
from tests.helpers import ROOT

Array = NDArray[Any]

UPSCALER = ROOT / "examples" / "upscaler" / "upscaler.onnx"
HOSTILE = "</script><img src=x onerror=alert(1)>\"'`${1}*/\n//!HOOK LUMA\nENDCG {{name}} ../../x\\ \u2028é"


class Net(Network):
    """A model with one input, where `net.Relu(x)` adds a node and gives its output's name."""

    def __init__(self, shape: list[int], source: str = "x") -> None:
        super().__init__(opset=13, seed=1)
        self.source, self.shape = source, shape
        self.inputs[source] = np.zeros(shape)

    def __getattr__(self, operator: str) -> Any:
        def add(*inputs: Any, output: str = "", **attributes: Any) -> str:
            unnamed = self(operator, *inputs, **attributes)
            self.nodes[-1].name = self.nodes[-1].output[0] = output or unnamed
            return output or unnamed

        return add

    def conv(
        self, x: str, inputs: int, outputs: int, size: int = 3, gain: float = 1, **attributes: Any
    ) -> Any:
        shape = (outputs, inputs // attributes.get("group", 1), size, size)
        weights = self.rng.normal(0, gain / np.prod(shape[1:]) ** 0.5, shape)
        return self.Conv(
            x, weights, self.rng.normal(0, 0.1, outputs), **{"pads": [size // 2] * 4} | attributes
        )

    def write(self, path: Path, *outputs: str) -> Path:
        onnx.save(self.model(*outputs), path)
        return path


def run_onnx(path: Path, value: Array) -> list[Array]:
    """At the value's size, whatever the model declares."""
    model = onnx.load(path)
    for port in (model.graph.input[0], *model.graph.output):
        if port.type.HasField("tensor_type"):
            port.type.tensor_type.ClearField("shape")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return list(session.run(None, {model.graph.input[0].name: value.astype(np.float32)}))


def make_photo(path: Path, width: int, height: int) -> Array:
    """Blobs of colour, with no symmetry."""
    coarse = np.random.default_rng(2).integers(256, size=(height // 5 + 2, width // 5 + 2, 3), dtype=np.uint8)
    Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC).save(path)
    return read_photo(path)


def read_photo(path: Path) -> Array:
    with Image.open(path) as file:
        return np.asarray(file.convert("RGB"))


def resize(planes: Array, width: int, height: int) -> Array:
    """Bilinearly, by ONNX Runtime."""
    net = Net(list(planes.shape))
    model = net.model(net.Resize("x", "", "", [len(planes), height, width], mode="linear"))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return np.asarray(session.run(None, {"x": planes.astype(np.float32)})[0])


def bilinear(picture: Array, width: int, height: int) -> Array:
    """The same for a picture with its channels last, rounded to 8 bits."""
    return np.asarray(np.floor(resize(picture.transpose(2, 0, 1), width, height).transpose(1, 2, 0) + 0.5))


def as_tensor(picture: Array) -> Array:
    return picture.transpose(2, 0, 1)[None]


def as_picture(tensor: Array) -> Array:
    return np.asarray(tensor[0].transpose(1, 2, 0).clip(0, 1) * 255)


def luma(picture: Array) -> Array:
    return np.asarray(picture @ [[0.299], [0.587], [0.114]])


# Each of these writes a model and its photos in a folder, and returns the picture that should come of them.

VOC_COLORS = [  # PASCAL VOC's, from the background to the cow
    (0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0), (0, 0, 128), (128, 0, 128), (0, 128, 128),
    (128, 128, 128), (64, 0, 0), (192, 0, 0), (64, 128, 0),
]  # fmt: skip


def make_tinter(folder: Path) -> tuple[Path, list[Array], Array]:
    net = Net([1, 3, 9, 12], "content")
    mean = net.GlobalAveragePool(net.input(1, 3, 4, 6, name="style"))
    model = net.write(folder / "net.onnx", net.Mul("content", mean, output="y"))
    content, style = make_photo(folder / "content.png", 12, 9), make_photo(folder / "style.png", 31, 17)
    inputs = {"content": content, "style": bilinear(style, 6, 4)}
    tinted = reference(
        model, {name: (as_tensor(value) / 255).astype(np.float32) for name, value in inputs.items()}
    )
    return model, [content, style], as_picture(tinted["y"])


def make_depth(folder: Path, keepdims: int) -> tuple[Path, Array]:
    net = Net([1, 3, 9, 12])
    depth = net.Add(net.Mul(net.ReduceMean("x", axes=[1], keepdims=keepdims), 40.0), 3.0)
    grey = make_photo(folder / "photo.png", 12, 9).mean(axis=2, keepdims=True).repeat(3, axis=2)
    return net.write(folder / "net.onnx", depth), 255 * (grey - grey.min()) / np.ptp(grey)


def make_segmenter(folder: Path, form: str) -> tuple[Path, Array]:
    net = Net([1, 3, 9, 12])
    scores = net.conv(net.Sub("x", 0.5), 3, len(VOC_COLORS), gain=9)
    forms = {
        "scores": scores,
        "last": net.Transpose(scores, perm=[0, 2, 3, 1]),
        "indices": net.ArgMax(scores, axis=1, keepdims=0),
    }
    photo = make_photo(folder / "photo.png", 12, 9)
    (classes,) = run_onnx(net.write(folder / "net.onnx", forms["indices"]), as_tensor(photo) / 255)
    return net.write(folder / "net.onnx", forms[form]), np.array(VOC_COLORS)[classes[0]]


# Detectors. Their input is SIDE x SIDE, and their weights are random, so they find many boxes in anything.

SIDE = 64
STRIDES = (8, 16, 32)


def detector_heads(net: Net, columns: int) -> list[str]:
    """A tensor of [1, cells, columns] for each stride."""
    x = net.Mul(net.Sub(net.source, 128.0), 1 / 32)
    heads = []
    for stride in STRIDES:
        cells = net.AveragePool(x, kernel_shape=[stride] * 2, strides=[stride] * 2)
        flat = net.Reshape(net.conv(cells, 3, columns), [1, columns, -1])
        heads.append(net.Transpose(flat, perm=[0, 2, 1]))
    return heads


def make_yolox(path: Path, name: str = "x") -> Path:
    net = Net([1, 3, SIDE, SIDE], name)
    rows = net.Concat(*detector_heads(net, 8), axis=1)
    boxes = net.Add(net.Mul(net.Slice(rows, [0], [4], [2]), 0.3), [0.5, 0.5, 1.2, 1.2])
    scores = net.Sigmoid(net.Slice(rows, [4], [8], [2]))
    return net.write(path, net.Concat(boxes, scores, axis=2, output=f"{name} rows"))


def make_yunet(path: Path) -> Path:
    net = Net([1, 3, SIDE, SIDE])
    outputs = []
    for stride, head in zip(STRIDES, detector_heads(net, 16), strict=True):
        outputs += [
            net.Sigmoid(net.Slice(head, [0], [1], [2]), output=f"cls_{stride}"),
            net.Sigmoid(net.Slice(head, [1], [2], [2]), output=f"obj_{stride}"),
            net.Mul(net.Slice(head, [2], [6], [2]), 0.5, output=f"bbox_{stride}"),
            net.Slice(head, [6], [16], [2], output=f"kps_{stride}"),
        ]
    return net.write(path, *(name for kind in range(4) for name in outputs[kind::4]))


def overlap(a: Array, b: Array) -> float:
    common = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return float(common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common))


def suppress(scores: Array, labels: Array, boxes: Array, threshold: float, most_overlap: float) -> list[int]:
    """The indices of the boxes that greedy suppression keeps within each class, best first."""
    kept: list[int] = []
    for i in np.argsort(-scores, kind="stable"):
        rivals = (boxes[k] for k in kept if labels[k] == labels[i])
        if scores[i] > threshold and all(overlap(rival, boxes[i]) <= most_overlap for rival in rivals):
            kept.append(int(i))
    return kept


def decode(outputs: list[Array], threshold: float, most_overlap: float, side: int = SIDE) -> Array:
    """Rows of score, class, box and any key points, in the input's pixels, after greedy suppression."""
    cells = np.array([(x, y, s) for s in STRIDES for y in range(side // s) for x in range(side // s)])
    corner, stride = cells[:, :2], cells[:, 2:]
    if len(outputs) == 1:
        code, scores = outputs[0][0, :, :4], outputs[0][0, :, 4:5] * outputs[0][0, :, 5:]
        points = np.zeros((len(cells), 0))
    else:
        face, objectness, code, points = (np.hstack(outputs[i : i + 3])[0] for i in (0, 3, 6, 9))
        scores, points = np.sqrt(face * objectness), (points + np.tile(corner, 5)) * stride
    centre, reach = (corner + code[:, :2]) * stride, np.exp(code[:, 2:]) * stride / 2
    rows = np.column_stack([scores.max(1), scores.argmax(1), centre - reach, centre + reach, points])
    return rows[suppress(rows[:, 0], rows[:, 1], rows[:, 2:6], threshold, most_overlap)]


def detect(model: Path, photo: Array, side: int = SIDE) -> Array:
    """With each detector's defaults, in the photo's pixels."""
    is_yolox = len(onnx.load(model).graph.output) == 1
    zoom = side / max(photo.shape[:2])
    height, width = (length * side // max(photo.shape[:2]) for length in photo.shape[:2])
    boxed = np.full((side, side, 3), 114 if is_yolox else 0)
    boxed[:height, :width] = bilinear(photo, width, height)
    threshold, most_overlap = (0.3, 0.45) if is_yolox else (0.5, 0.3)
    rows = decode(run_onnx(model, as_tensor(boxed[..., ::-1])), threshold, most_overlap, side)
    rows[:, 2:] /= zoom
    return rows[:16]


def read_boxes(texture: Array, width: int, height: int) -> Array:
    """A box texture as `decode`'s rows. What follows the last box must be zero."""
    rows = texture.reshape(len(texture), -1)
    count = np.count_nonzero(rows[:, 4])
    assert not rows[count:].any()
    positions = np.hstack([rows[:count, :4], rows[:count, 8:18]])
    return np.hstack([rows[:count, 4:6], positions * np.resize([width, height], positions.shape[1])])


def assert_same_boxes(found: Array, expected: Array, score: float = 0.005, pixels: float = 0.25) -> None:
    np.testing.assert_array_equal(found[:, 1], expected[:, 1])
    np.testing.assert_allclose(found[:, 0], expected[:, 0], atol=score)
    np.testing.assert_allclose(found[:, 2:], expected[:, 2:], atol=pixels)


# What ONNX Runtime finds with the shared YOLOX-Nano: score, class and box.
YOLOX_NANO = {
    "astronaut": [(0.9258, 0, 11.4, 20.2, 368.8, 507.2)],
    "chelsea": [(0.6210, 15, -13.5, -16.4, 449.5, 300.4)],
    "coffee": [(0.8984, 41, 162.2, 16.3, 420.9, 294.2), (0.7379, 60, 0.3, 0.4, 598.2, 397.9)],
}
