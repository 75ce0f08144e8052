"""Bakes trained models, and compares their results and their speed with ONNX Runtime's.

python -m bench.bake.networks MODELS_FOLDER PHOTO            every model, precision and device
python -m bench.bake.networks MODELS_FOLDER PHOTO --speed    YOLOX-Nano at 480x256, in each layout
"""

import re
import tempfile
import time
from pathlib import Path
from typing import Any

import onnx

from bench import runners
from tests import harness
from tests.bake.networks import (
    bake,
    infer,
    input_options,
    open_session,
    photo_input,
    reference,
    relative_error,
)

TOLERANCES = {"fp32": 1e-3, "fp16": 5e-2}
LAYOUTS = {"fp16": [], "fp32": ["--precision", "fp32"], "one value": ["--one-value-per-texel"]}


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
        return time.process_time() + runners.children_seconds()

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
    parser = runners.argument_parser(__doc__, jobs=False)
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
