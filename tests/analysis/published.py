"""Published measurements of GPUs, and the analyser's figures for the same work."""

import json
from pathlib import Path
from typing import Any

from tests import harness

WIDTHS = (1, 2, 4)

# GFLOPS on dependent multiply-add chains, from the results that krrishnarraj/clpeak publishes.
CLPEAK = {
    "cypress": (542, 1078, 2139),
    "cayman": (674, 1346, 2601),
    "tahiti": (3817, 3703, 3655),
    "mi100": (22284, 21580, 21490),
    "mi250": (21413, 39938, 39605),
    "mi300": (134627, 132887, 134113),
    "iris": (537, 901, 737),
}
CLPEAK_CLOCKS_GHZ = {"tahiti": 1.125, "iris": 1.2}  # where the measured card did not run at the stock clock


def analyze(shader: Path, *options: object) -> dict[str, Any]:
    result = harness.run("analyze", shader, "--json", *options, timeout=600)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.partition("\n")[0] or f"status {result.returncode}")
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def chain(width: int) -> str:
    """A shader with 2,048 multiply-adds for each pixel, in `width` independent chains."""
    kind = "float" if width == 1 else f"vec{width}"
    return f"""
        void mainImage(out vec4 color, vec2 position) {{
            {kind} x = {kind}(position.xyxy * vec4(1, 2, 3, 4)), y = {kind}(position.yxyx + vec4(5, 6, 7, 8));
            for (int i = 0; i < {128 // width}; i++) {{ {"x = y * x + y; y = x * y + x; " * 8}}}
            color = vec4(dot(y, {kind}(1)));
        }}"""


def chain_gflops(folder: Path, *, at_measured_clocks: bool = True) -> dict[str, list[float]]:
    """The model's figure for each machine of CLPEAK and each width."""
    machines = {name: name for name in CLPEAK}
    for name, clock in CLPEAK_CLOCKS_GHZ.items() if at_measured_clocks else ():
        machines[name] = str(folder / f"{name}.json")
        Path(machines[name]).write_text(
            json.dumps({"version": 1, "base": name, "figures": {"clock_ghz": clock}})
        )
    reports = []
    for width in WIDTHS:
        (folder / "chain.glsl").write_text(chain(width))
        reports.append(analyze(folder / "chain.glsl", "--tiles", 1, "--machine", ",".join(machines.values())))
    return {name: [report[name]["gflops"] for report in reports] for name in CLPEAK}


def occupancy_table(machine: str, *options: object) -> dict[int, float]:
    """Waves on a SIMD for each count of registers."""
    rows = harness.run("machines", "--occupancy", machine, *options).stdout.splitlines()[1:]
    ranges = [row.split() for row in rows]
    return {n: float(waves) for first, _, last, waves, *_ in ranges for n in range(int(first), int(last) + 1)}
