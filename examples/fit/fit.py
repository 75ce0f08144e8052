"""Recovers a shader's hidden uniforms from a picture, by gradient descent through its PyTorch export.

    python examples/fit/fit.py -o fit.png

The target is drawn by `shoal render`. The fit starts from the shader's defaults and sees only that picture.
The output shows the start, the result and the target, side by side.
"""

import argparse
import os
import runpy
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

HERE = Path(__file__).resolve().parent
SHOAL = os.environ.get("SHOAL", HERE.parent.parent / "build" / "shoal")
HIDDEN = {
    "sun": [0.32, 0.24],
    "sunSize": [0.06],
    "zenith": [0.12, 0.14, 0.42],
    "horizon": [0.95, 0.42, 0.25],
    "hillHeight": [0.2],
    "ripple": [0.012],
}


def shoal(command: str, size: str, *arguments: str | Path) -> None:
    subprocess.run([SHOAL, command, HERE / "sunset.glsl", "--size", size, *arguments], check=True)


def prepare(size: str) -> tuple[Any, Any]:
    """The shader as a module, and the picture that it draws with the hidden values."""
    settings = [f"--set={name}={','.join(map(str, value))}" for name, value in HIDDEN.items()]
    with tempfile.TemporaryDirectory() as folder:
        module, target = Path(folder) / "sunset.py", Path(folder) / "target.npy"
        shoal("export", size, "--to", "torch", "-o", module)
        shoal("render", size, *settings, "-o", target)
        return runpy.run_path(str(module))["Shader"](), torch.from_numpy(np.load(target))


def fit(shader: Any, target: Any, steps: int) -> dict[str, Any]:
    uniforms = {name: getattr(shader, f"default_{name}").clone().requires_grad_() for name in HIDDEN}
    # Adam moves each number by about the same step, so the small ones get a smaller one.
    rates = {"sun": 0.008, "sunSize": 0.002, "ripple": 0.001}
    optimizer = torch.optim.Adam(
        [{"params": [value], "lr": rates.get(name, 0.03)} for name, value in uniforms.items()],
        betas=(0.8, 0.95),
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.mean((shader(**uniforms) - target) ** 2).backward()
        optimizer.step()
        schedule.step()
    return {name: value.detach() for name, value in uniforms.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", default="fit.png")
    parser.add_argument("--size", default="128x72", help="of the picture that is fitted")
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # the tensors are too small to share out

    found = fit(*prepare(arguments.size), arguments.steps)
    for name, value in found.items():
        numbers = [round(number, 3) for number in value.reshape(-1).tolist()]
        print(f"{name:11} found {numbers}, hidden {HIDDEN[name]}")
    shader, target = prepare("320x180")
    strip = torch.cat([shader(), shader(**found), target], dim=1)[..., :3]
    Image.fromarray((strip.clamp(0, 1) * 255).round().byte().numpy()).save(arguments.output)


if __name__ == "__main__":
    main()
