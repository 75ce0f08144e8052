"""Runs the tests' compute kernels as AMD's code in tinygrad's emulator, and wants NumPy's answers.

python -m bench.kernels.gpu_kernels --calculator FOLDER --tinygrad FOLDER [--machine NAME] [--case TEXT]
"""

import sys
import tempfile
from pathlib import Path

from bench import runners
from bench.kernels import amd_emulator
from bench.kernels.amd_emulator import Emulator
from tests.kernels.amd import MACHINES, Buffer
from tests.kernels.gpu_cases import Case, cases, check, export


def execute(emulator: Emulator, machine: str, case: Case, folder: Path) -> str:
    text, stand_ins = export(case, machine, folder), []

    def run(group_size: int, _: list[Buffer], arguments: bytes) -> None:
        stand_ins.append(emulator.execute(MACHINES[machine], text, case.groups, group_size, arguments))

    check(case, text, run)
    return "right, with a stand-in" if any(stand_ins) else "right"


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    amd_emulator.add_arguments(parser)
    parser.add_argument("--machine", action="append", choices=list(MACHINES))
    parser.add_argument("--case", default="", help="only cases with this in their names")
    arguments = parser.parse_args()
    emulator, failures = Emulator(arguments.tinygrad, arguments.calculator), 0
    with tempfile.TemporaryDirectory() as folder:
        for machine in arguments.machine or ("rdna3", "mi300"):
            for case in (case for case in cases(machine) if arguments.case in case.name):
                try:
                    outcome = execute(emulator, machine, case, Path(folder))
                except (AssertionError, RuntimeError, ValueError) as failure:
                    outcome, failures = f"FAILED: {str(failure)[:600]}", failures + 1
                print(f"{machine}, {case.name}: {outcome}", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
