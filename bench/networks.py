"""Bakes trained models, and compares their results and their speed with ONNX Runtime's.

python -m bench.networks MODELS_FOLDER PHOTO            every model, precision and device
python -m bench.networks MODELS_FOLDER PHOTO --speed    YOLOX-Nano at 480x256, in each layout
"""

import argparse
import json
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from PIL import Image

from bench import harness

Arrays = dict[str, Any]

TOLERANCES = {"fp32": 1e-3, "fp16": 5e-2}
LAYOUTS = {"fp16": [], "fp32": ["--precision", "fp32"], "one value": ["--one-value-per-texel"]}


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


def check_accuracy(models: Path, photo: Path, folder: Path) -> bool:
    print("| model | precision | passes | shaders | grabs | buffer MiB | error on llvmpipe | on the CPU |")
    passed = True
    for model in sorted(models.glob("*.onnx")):
        inputs = photo_input(model, photo)
        expected = reference(model, inputs)
        for precision, tolerance in TOLERANCES.items():
            manifest = bake(model, folder, "--precision", precision)
            results = [infer(folder, inputs, device) for device in ("llvmpipe", "cpu")]
            errors = [max(relative_error(r[name], v) for name, v in expected.items()) for r in results]
            passed &= all(error < tolerance for error in errors)
            passes, buffer = manifest["passes"], manifest["buffer"]
            cells = [model.stem, precision, len(passes), len({item["shader"] for item in passes})]
            cells += [passes[-1]["step"], f"{buffer['width'] * buffer['height'] / 2**16:.2f}"]
            print("|", " | ".join(map(str, [*cells, *(f"{error:.1e}" for error in errors)])), "|", flush=True)
    return passed


def processor_seconds(function: Any, *arguments: object) -> float:
    """Of this process and its children. Other work on the machine changes it little."""

    def now() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    started = now()
    function(*arguments)
    return now() - started


def measure_speed(models: Path, photo: Path, folder: Path) -> None:
    original, resized = models / "yolox_nano.onnx", folder / "yolox.onnx"
    model = onnx.load(original)
    sizes = model.graph.input[0].type.tensor_type.shape.dim
    sizes[2].dim_value, sizes[3].dim_value = 256, 480
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, resized)
    inputs = photo_input(resized, photo)
    passes = bake(original, folder, "--shape", "480x256")["passes"]
    multiply_adds = sum(item["multiply_adds"] for item in passes)

    def report(name: str, milliseconds: float) -> None:
        rate = multiply_adds / milliseconds / 1e6
        print(f"{name}: {milliseconds:.1f} ms of processor time, {rate:.2f} GMAC/s a core", flush=True)

    session = open_session(resized, optimized=True)
    report("ONNX Runtime", 1e3 * min(processor_seconds(session.run, None, inputs) for _ in range(10)))
    for layout, options in LAYOUTS.items():
        seconds = processor_seconds(bake, original, folder, "--shape", "480x256", *options)
        print(f"{layout}: baked in {seconds:.2f} s")
        for device in ("llvmpipe", "cpu"):
            arguments = ["infer", folder, *input_options(folder, inputs), "--profile"]
            profile = harness.run_on(device, *arguments, timeout=600)
            report(f"{layout} on {device}", float(re.findall(r"processor time (\S+) ms", profile)[0]))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.speed:
            measure_speed(arguments.models, arguments.photo, Path(folder))
            return 0
        return 0 if check_accuracy(arguments.models, arguments.photo, Path(folder)) else 1


if __name__ == "__main__":
    raise SystemExit(main())
