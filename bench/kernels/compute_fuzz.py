"""Runs the random programs as compute kernels, and wants the interpreter's bits from compiled code."""

import sys

from bench import runners
from tests.kernels.random_kernels import difference


def main() -> int:
    parser = runners.argument_parser(__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    passed = 0
    for seed, fault in zip(seeds, runners.in_parallel(difference, seeds, arguments.jobs), strict=True):
        passed += fault is None
        if fault:
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{runners.share(passed, len(seeds))} kernels agree")
    return 0 if passed == len(seeds) else 1


if __name__ == "__main__":
    sys.exit(main())
