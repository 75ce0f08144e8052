"""Checks `shoal matrix` against AMD's calculator, the assemblers, and tinygrad's emulator.

python -m bench.kernels.matrix layouts --calculator FOLDER
python -m bench.kernels.matrix assemble [--ptxas PROGRAM]
python -m bench.kernels.matrix execute --calculator FOLDER --tinygrad FOLDER [--machine NAME] [--form TEXT]

The calculator needs the package tabulate, and the emulator needs clang.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import runners
from bench.kernels import amd_emulator
from bench.kernels.amd_emulator import Calculator, Emulator
from tests import harness
from tests.kernels.amd import MACHINES, Buffer, Machine, assemble
from tests.kernels.matrix_numbers import BITS
from tests.kernels.matrix_products import Size, is_right

NVIDIA = {"rtx2080ti": "sm_75", "rtx3090": "sm_86", "h100": "sm_90"}
OPERAND_FLAGS = {"a": "-A", "b": "-B", "d": "-D", "index": "-k"}


def matrix(machine: str, *options: object) -> dict[str, Any]:
    result = harness.run("matrix", "--machine", machine, "--json", *options)
    if result.returncode:
        raise RuntimeError(result.stderr)
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def calculated_figures(calculator: Calculator, machine: Machine, name: str) -> dict[str, Any]:
    text = calculator.ask(machine, "-i", name, "-d")
    registers = text.partition(f"Wave{machine.wave} register usage")[2] or text

    def number(label: str, within: str = text, otherwise: int = 0) -> int:
        match = re.search(rf"{label}: (\d+)", within)
        return int(match[1]) if match else otherwise

    figures: dict[str, Any] = {key: number(f" {key.upper()}") for key in "mnk"}
    figures |= dict(zip(("a_type", "b_type", "d_type"), calculator.types(machine, name), strict=True))
    return figures | {
        "blocks": number("blocks", otherwise=1),
        "cycles": number("Execution cycles"),
        "alu_blocked_cycles": number("Execution cycles") - number("cycles possible"),
        "ops_per_clock": number("/cycle"),
        "sparse": "Sparse A matrix: True" in text,
        "registers": {key: number(f"required for {key.upper()}", registers) for key in "abd"},
    }


def compare_layouts(calculator: Calculator) -> bool:
    forms = places = wrong = 0
    for name, machine in MACHINES.items():
        listed = sorted(form["name"] for form in matrix(name)["forms"])
        assert listed == sorted(re.findall(r"v_\w+", calculator.ask(machine, "-L"))), f"the list of {name}"
        for instruction in listed:
            form = matrix(name, "--form", instruction)["forms"][0]
            form["registers"].pop("index", None)
            figures = calculated_figures(calculator, machine, instruction)
            faults = [key for key, value in figures.items() if form[key] != value]
            for key, layout in form["layout"].items():
                theirs = calculator.layout(machine, instruction, OPERAND_FLAGS[key])
                places += theirs.size // 4
                if layout["places"] != theirs[..., :3].tolist() or (theirs[..., 3] != layout["bits"]).any():
                    faults.append(f"the layout of {key}")
            forms += 1
            wrong += bool(faults)
            if faults:
                print(f"{instruction} on {name} differs in {', '.join(faults)}")
    print(
        f"{forms - wrong} of {forms} forms agree with the calculator; they have {places} places in registers"
    )
    return wrong == 0


def kernels(machine: str, wanted: str = "") -> Iterator[tuple[dict[str, Any], Size, list[str]]]:
    """Each form twice: with odd sizes, and then with wide loads and every option that it takes."""
    for form in matrix(machine)["forms"]:
        if form["emitted"] and wanted in form["name"]:
            depth = 512 // BITS[form["a_type"].replace("iu", "i")]
            yield form, (131, 37, depth + 5), []
            options = ["--transposed-b"]
            options += ["--unsigned", "b"] * form["a_type"].startswith("iu")
            options += ["--accumulators", "vgpr"] * (machine in ("mi250", "mi300"))
            yield form, (20, 128, 2 * depth), options


def emit(machine: str, form: dict[str, Any], size: Size, options: list[str]) -> dict[str, Any]:
    kernel = matrix(machine, "--form", form["name"], "--gemm", "x".join(map(str, size)), *options)
    assert re.search(rf"^\s+{re.escape(form['name'])}\s", kernel["assembly"], re.MULTILINE), form["name"]
    return kernel


def assemble_all(ptxas: str, folder: Path) -> bool:
    for name in (*MACHINES, *NVIDIA):
        count = 0
        for form, size, options in kernels(name):
            text = emit(name, form, size, options)["assembly"]
            if name in MACHINES:
                assemble(text, MACHINES[name].processor, MACHINES[name].wave, folder / "gemm.o")
            else:
                command = [ptxas, "-arch", NVIDIA[name], "-o", str(folder / "cubin"), "-"]
                subprocess.run(command, input=text, text=True, check=True)
            count += 1
        print(f"{name}: {count} kernels hold their instruction and assemble", flush=True)
    return True


def execute(emulator: Emulator, machine: str, form: dict[str, Any], size: Size, options: list[str]) -> str:
    kernel, stand_ins = emit(machine, form, size, options), []

    def run(_: list[Buffer], arguments: bytes) -> None:
        launch = (kernel["assembly"], kernel["groups"], kernel["group_size"], arguments)
        stand_ins.append(emulator.execute(MACHINES[machine], *launch))

    if not is_right(form, size, options, run):
        print(f"{form['name']} {size} {options} is wrong")
        return "wrong"
    return "with a stand-in" if any(stand_ins) else "whole"


def execute_all(emulator: Emulator, machines: list[str], wanted: str) -> bool:
    all_passed = True
    for name in machines:
        counts = Counter(execute(emulator, name, *kernel) for kernel in kernels(name, wanted))
        print(f"{name}:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()), flush=True)
        all_passed &= not counts["wrong"]
    return all_passed


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    commands = parser.add_subparsers(dest="command", required=True)
    amd_emulator.add_arguments(commands.add_parser("layouts"), emulator=False)
    commands.add_parser("assemble").add_argument("--ptxas", default="ptxas")
    running = commands.add_parser("execute")
    amd_emulator.add_arguments(running)
    running.add_argument("--machine", action="append", choices=list(MACHINES))
    running.add_argument("--form", default="", help="only instructions with this in their names")
    arguments = parser.parse_args()
    if arguments.command == "layouts":
        passed = compare_layouts(Calculator(arguments.calculator))
    elif arguments.command == "assemble":
        with tempfile.TemporaryDirectory() as folder:
            passed = assemble_all(arguments.ptxas, Path(folder))
    else:
        emulator = Emulator(arguments.tinygrad, arguments.calculator)
        passed = execute_all(emulator, arguments.machine or list(MACHINES), arguments.form)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
