"""Builds small ONNX models, and compares what shoal makes of them with ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.networks import bake, infer, photo_input, reference, relative_error

__all__ = ["SEEDS", "Network", "assert_close", "bake", "infer", "photo_input", "reference"]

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
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=8)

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
