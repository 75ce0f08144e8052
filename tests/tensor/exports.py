"""What the tests of `shoal export --to torch` and `--to onnx` share."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.helpers import Shoal
from tests.tensor import tensors

each_runtime = pytest.mark.parametrize("target", ["onnx", "onnx-oldest"], indirect=True)
each_target = pytest.mark.parametrize(
    "target",
    [*tensors.TARGETS, pytest.param("onnx-oldest", marks=[pytest.mark.slow, pytest.mark.unsanitized])],
    indirect=True,
)


def export(
    shoal: Shoal, shader: Path | str, target: str, *options: object, size: str = "13x9"
) -> tensors.Program:
    """Exports a file, or source text. Every graph must pass ONNX's full checks."""
    source = shader if isinstance(shader, Path) else shoal.write("shader.glsl", shader)
    path = tensors.export(source, target, Path(tempfile.mkdtemp(dir=shoal.folder)), "--size", size, *options)
    if target == "onnx":
        onnx.checker.check_model(path, full_check=True)
    return tensors.Program(path)


def nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes(attribute.g)


def ops(program: tensors.Program) -> set[str]:
    return {node.op_type for node in nodes(onnx.load(program.path).graph)}


def write_texture(shoal: Shoal, *shape: int) -> Path:
    path = shoal.folder / f"texture-{len(shape)}.npy"
    np.save(path, np.random.default_rng(1).integers(0, 256, (*shape, 4), dtype=np.uint8))
    return path
