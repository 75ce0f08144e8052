"""Builds small ONNX models, and compares what shoal makes of them with ONNX Runtime."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from tests import harness

SEEDS = int(os.environ.get("SHOAL_SEEDS", "2"))


class Network:
    """A model under construction. Tensors are names; an array given as an input becomes a constant."""

    def __init__(self, opset: int = 17, seed: Any = 0) -> None:
        self.opset = opset
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: dict[str, Any] = {}
        self.outputs: list[str] = []

    def random(self, *shape: int) -> Any:
        return self.rng.standard_normal(shape).astype(np.float32)

    def input(self, *shape: int, name: str = "x") -> str:
        self.inputs[name] = self.random(*shape)
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def many(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        outputs = [f"{operator}_{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.many(1, operator, *inputs, **attributes)[0]

    def model(self, *outputs: str) -> onnx.ModelProto:
        graph = helper.make_graph(
            self.nodes,
            "test",
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, v.shape) for n, v in self.inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys((*self.outputs, *outputs))],
            self.constants,
        )
        opsets = dict.fromkeys((node.domain for node in self.nodes), 1) | {"": self.opset}
        imports = [helper.make_opsetid(*item) for item in opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=8)

    def save(self, folder: Path, *outputs: str) -> Path:
        path = folder / "model.onnx"
        path.write_bytes(self.model(*outputs).SerializeToString())
        return path


def assert_close(found: dict[str, Any], expected: dict[str, Any], tolerance: float) -> None:
    for name, values in expected.items():
        assert found[name].shape == values.shape, f"{name} is {found[name].shape}, not {values.shape}"
    errors = {name: relative_error(found[name], values) for name, values in expected.items()}
    wrong = {name: error for name, error in errors.items() if not error < tolerance}
    assert not wrong, wrong


Arrays = dict[str, Any]


def open_session(model: Path, *, optimized: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def reference(model: Path, inputs: Arrays) -> Arrays:
    session = open_session(model)
    return dict(
        zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True)
    )


def bake(model: Path, folder: Path, *options: object) -> Any:
    """Returns the manifest."""
    result = harness.run("bake", model, "--to", "gl", "-o", folder, *options)
    if result.returncode:
        raise harness.ShoalFailedError("bake", result.returncode, result.stderr)
    return json.loads((folder / "manifest.json").read_text())


def input_options(folder: Path, inputs: Arrays) -> list[str]:
    options = []
    for index, (name, values) in enumerate(inputs.items()):
        np.save(folder / f"{index}.npy", values)
        options += ["--input", f"{name}={folder / f'{index}.npy'}"]
    return options


def infer(folder: Path, inputs: Arrays, device: str = "interp") -> Arrays:
    harness.run_on(
        device, "infer", folder, *input_options(folder, inputs), "-o", folder / "out.npz", timeout=600
    )
    with np.load(folder / "out.npz") as arrays:
        return dict(arrays)


def check(
    model: Path, inputs: Arrays, folder: Path, tolerance: float, *options: object, device: str = "interp"
) -> Any:
    """Bakes into the folder, and wants ONNX Runtime's outputs. Returns the manifest."""
    manifest = bake(model, folder, *options)
    assert_close(infer(folder, inputs, device), reference(model, inputs), tolerance)
    return manifest


def relative_error(found: Any, expected: Any) -> float:
    wanted = expected.astype(np.float64)
    return float(np.linalg.norm(found - wanted) / max(float(np.linalg.norm(wanted)), 1e-6))


def photo_input(model: Path, photo: Path) -> Arrays:
    """The photo stretched to the model's input: from 0 to 255 for YOLOX and YuNet, and otherwise to 1."""
    port = open_session(model).get_inputs()[0]
    is_last = port.shape[3] == 3
    height, width = port.shape[1:3] if is_last else port.shape[2:]
    picture = Image.open(photo).convert("L" if port.shape[1] == 1 else "RGB").resize((width, height))
    values = np.atleast_3d(np.array(picture, np.float32))[None]
    values /= 1 if model.name.startswith(("yolox", "yunet")) else 255
    return {port.name: np.ascontiguousarray(values if is_last else values.transpose(0, 3, 1, 2))}
