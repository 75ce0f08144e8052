"""Checks that random programs give the same bits from the interpreter and from compiled code.

Each seed has its own lane width, thread count, processor and maths mode. Programs that fail are saved,
with the commands that show the difference in a comment at the top.
"""

import sys
from pathlib import Path

from bench import runners
from tests.compiler.differential import (
    Fault,
    Run,
    find_fault,
    runs_for,
)
from tests.compiler.generator import generate
from tests.compiler.reducer import reduce


def reduced(source: str, fault: Fault) -> tuple[str, Fault]:
    def still_fails(candidate: str) -> bool:
        nonlocal fault
        found = find_fault(candidate, [fault.reference, fault.run])
        if found is None or (found.kind, found.run) != (fault.kind, fault.run):
            return False
        fault = found
        return True

    return reduce(source, still_fails), fault


def main() -> int:
    parser = runners.argument_parser(__doc__)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument(
        "--every-width", action="store_true", help="compile each program for every number of lanes"
    )
    parser.add_argument("--mesa", action="store_true", help="compare portable programs with llvmpipe instead")
    parser.add_argument("--reduce", action="store_true", help="shrink each program that fails")
    parser.add_argument("--output", type=Path, default=runners.RESULTS / "fuzz", metavar="FOLDER")
    arguments = parser.parse_args()

    def passes(seed: int) -> bool:
        source = generate(seed, portable=arguments.mesa)
        runs = runs_for(seed, every_width=arguments.every_width)
        fault = find_fault(source, [Run("llvmpipe"), runs[-1]] if arguments.mesa else runs)
        if fault is None:
            return True
        if arguments.reduce:
            source, fault = reduced(source, fault)
        arguments.output.mkdir(parents=True, exist_ok=True)
        path = arguments.output / f"{'portable' if arguments.mesa else 'seed'}-{seed}.glsl"
        path.write_text("".join(f"// {line}\n" for line in str(fault).splitlines()) + source)
        print(f"{path}: {fault.kind}", flush=True)
        return False

    seeds = range(arguments.first, arguments.first + arguments.count)
    passed = sum(runners.in_parallel(passes, seeds, arguments.jobs))
    print(f"{passed} of {len(seeds)} programs agree")
    return 0 if passed == len(seeds) else 1


if __name__ == "__main__":
    sys.exit(main())
