"""Exports shaders and runs them in ONNX Runtime or PyTorch, for the tests and for the runners in bench/."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from tests import harness
from tests.harness import Picture
from tests.tensor.runtimes import Runtime

TARGETS = ("onnx", "torch")


def export(shader: Path, target: str, folder: Path, *options: object, timeout: float = 120) -> Path:
    """Writes the export, and beside it the defaults of its inputs."""
    path = folder / ("shader.onnx" if target == "onnx" else "shader.py")
    files = ["-o", path, "--inputs", path.with_suffix(".npz")]
    harness.run_on("cpu", "export", shader, "--to", target, *files, *options, timeout=timeout)
    return path


def load_module(path: Path) -> Any:
    """An instance of the file's `Shader`."""
    spec = importlib.util.spec_from_file_location("exported", path)
    assert spec
    module = importlib.util.module_from_spec(spec)
    # Compiled afresh, since a cached copy would outlive a new export within the same second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module.Shader()


class Program:
    """An export that is ready to run. Each call is one step, and keeps the state for the next."""

    runtime: Runtime | None = None  # runs graphs, in place of this process's ONNX Runtime

    def __init__(self, path: Path, threads: int = 1) -> None:
        self.path = path
        self.state: dict[str, Any] = {}
        with np.load(path.with_suffix(".npz")) as archive:
            self.defaults = dict(archive)
        # Each is imported only when it is used, so that its memory can be measured alone.
        if path.suffix == ".onnx":
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.log_severity_level = 3
            self.session = onnxruntime.InferenceSession(path, options)
        else:
            import torch

            torch.set_num_threads(threads)
            self.module = load_module(path)

    def __call__(self, **inputs: Any) -> Picture:
        color: Picture
        if self.path.suffix == ".onnx":
            given = {name: np.asarray(value, self.defaults[name].dtype) for name, value in inputs.items()}
            feed = self.defaults | self.state | given
            run = self.runtime.run(self.path, feed) if self.runtime else self.session.run(None, feed)
            color, state = np.asarray(run[0]), run[1:]
            names = [output.name.removesuffix("_next") for output in self.session.get_outputs()[1:]]
            self.state = dict(zip(names, state, strict=True))
        else:
            result = self.module(**(self.state | inputs))
            tensor, self.state = result if isinstance(result, tuple) else (result, {})
            color = tensor.detach().numpy()
        return color

    def tiled(self, width: int, height: int, **inputs: Any) -> Picture:
        """Runs the tiles of a picture, and joins them."""
        first = self(tile_offset=0, **inputs)
        tile = first.shape[1]
        rest = [self(tile_offset=at, **inputs) for at in range(tile, width * height, tile)]
        return np.concatenate([first, *rest], axis=1).T[: width * height].reshape(height, width, 4)
