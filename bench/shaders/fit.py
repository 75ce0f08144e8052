"""Counts the shaders with hard edges whose hidden numbers `shoal fit` finds, from a PNG.

With --trials, each is fitted to further targets, whose numbers lie at random within --reach times the
distance of the hidden ones from the start. A fit that draws the target with other numbers, as a symmetry
allows, is counted apart.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from bench import runners
from tests import harness
from tests.fit.cases import CASES, Case, Values, worst_error


def scattered(case: Case, seed: int, reach: float) -> Values:
    random = np.random.default_rng(seed)
    return {
        name: start
        + np.subtract(case.hidden[name], start) * random.uniform(-reach / 3, reach, np.shape(start))
        for name, start in case.start.items()
    }


def attempt(name: str, hidden: Values, arguments: argparse.Namespace) -> str:
    case = CASES[name]
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        start, goal, target = (Path(folder, file) for file in ("start.glsl", "goal.glsl", "target.png"))
        start.write_text(case.source(case.start))
        goal.write_text(case.source(hidden))
        options = ["--size", arguments.size, "--samples", arguments.samples]
        harness.run_on("cpu", "render", goal, "-o", target, *options)
        before = runners.children_seconds()
        options = ["--target", target, "--free", ",".join(hidden), "--method", arguments.method]
        result = json.loads(
            harness.run_on("cpu", "fit", start, *options, "--json", "--threads", 1, timeout=600)
        )
    seconds = runners.children_seconds() - before
    error = worst_error(result["values"], hidden)
    verdict = "found" if error <= case.tolerance else "same picture" if result["loss"] < 1e-5 else "missed"
    print(
        f"{name:16} {verdict:12} error {error:7.4f}  loss {result['loss']:8.2g}  {result['draws']:6} draws"
        f"  {seconds:5.1f} s  {'' if result['converged'] else 'said not to converge'}",
        flush=True,
    )
    return verdict


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("names", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--trials", type=int, default=0, metavar="N", help="random targets in place of one")
    parser.add_argument("--seed", type=int, default=0, help="of the first random target")
    parser.add_argument("--reach", type=float, default=1.5, help="default %(default)s")
    parser.add_argument("--size", default="192x144", metavar="WxH", help="default %(default)s")
    parser.add_argument("--samples", type=int, default=1, metavar="N", help="to smooth the target's edges")
    parser.add_argument("--method", default="auto", choices=("auto", "gradient", "search"))
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.trials)
    verdicts = Counter(
        attempt(name, hidden, arguments)
        for name in arguments.names
        for hidden in [scattered(CASES[name], seed, arguments.reach) for seed in seeds]
        or [CASES[name].hidden]
    )
    for verdict, count in verdicts.most_common():
        print(f"{verdict}: {runners.share(count, verdicts.total())}")
    return int(verdicts["missed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
