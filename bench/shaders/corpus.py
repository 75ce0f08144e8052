"""Renders three small frames of many shaders, and groups the failures by kind.

Each result is appended to a log as it arrives. With --resume, shaders that the log already holds are not
run again; with --retry, only those that failed are.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import runners
from tests import harness

FRAMES = 3


@dataclass(frozen=True)
class Outcome:
    shader: str
    seconds: float
    status: int = 0
    kind: str = ""
    message: str = ""


def attempt(shader: Path, arguments: argparse.Namespace) -> Outcome:
    options = ["--size", arguments.size, "--frames", FRAMES, *runners.shader_options(arguments)]
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        command = ["render", shader, "-o", Path(folder) / "%d.ppm", *options]
        try:
            harness.run_on(arguments.device, *command, timeout=runners.patience(arguments))
        except harness.ShoalFailedError as failure:
            return Outcome(
                str(shader), time.monotonic() - start, failure.status, failure.kind, failure.message
            )
        written = len(list(Path(folder).iterdir()))
    seconds = time.monotonic() - start
    return (
        Outcome(str(shader), seconds)
        if written == FRAMES
        else Outcome(str(shader), seconds, 1, "missing frames")
    )


def read_log(log: Path) -> dict[str, Outcome]:
    """The latest outcome for each shader. An interrupted run may have left half a line."""
    lines = log.read_text().splitlines() if log.exists() else []
    outcomes = [Outcome(**json.loads(line)) for line in lines if line.endswith("}")]
    return {outcome.shader: outcome for outcome in outcomes}


def add_log_arguments(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument("--log", type=Path, default=runners.RESULTS / name, metavar="FILE")
    parser.add_argument("--resume", action="store_true", help="keep the log's results")
    parser.add_argument("--retry", action="store_true", help="keep the log's successes")


def run_with_log(
    arguments: argparse.Namespace, names: list[str], work: Callable[[str], Outcome], jobs: int
) -> list[Outcome]:
    """The outcome for each name, from the log where the arguments allow it."""
    resuming = arguments.resume or arguments.retry
    known = read_log(arguments.log) if resuming else {}
    known = {name: outcome for name, outcome in known.items() if not (arguments.retry and outcome.status)}
    arguments.log.parent.mkdir(parents=True, exist_ok=True)
    with arguments.log.open("a" if resuming else "w") as log:
        for outcome in runners.in_parallel(work, [name for name in names if name not in known], jobs):
            known[outcome.shader] = outcome
            print(json.dumps(asdict(outcome)), file=log, flush=True)
    return [known[name] for name in names]


def print_kinds(outcomes: list[Outcome]) -> None:
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        kinds[outcome.kind].append(Path(outcome.shader).name)
    for kind, names in sorted(kinds.items(), key=lambda entry: -len(entry[1])):
        print(f"{len(names):5}  {kind}\n       {' '.join(names[:8])}{' ...' if len(names) > 8 else ''}")


def report(outcomes: list[Outcome]) -> None:
    failed = [outcome for outcome in outcomes if outcome.status]
    signals = sum(outcome.status < 0 for outcome in failed)
    timeouts = sum(outcome.kind == "time-out" for outcome in failed)
    print_kinds(failed)

    by_time = sorted(outcomes, key=lambda outcome: outcome.seconds)
    slowest = ", ".join(f"{Path(outcome.shader).name} {outcome.seconds:.1f} s" for outcome in by_time[:-6:-1])
    print(f"median {by_time[len(by_time) // 2].seconds:.2f} s; slowest: {slowest}")
    print(f"{runners.share(len(outcomes) - len(failed), len(outcomes))} render")
    print(f"errors: {len(failed) - signals - timeouts}, time-outs: {timeouts}, signals: {signals}")


def main() -> int:
    parser = runners.argument_parser(__doc__)
    runners.add_shader_arguments(parser, size="64x36", timeout=60)
    parser.add_argument("--device", default="cpu", choices=["cpu", "interp", *harness.MESA_DRIVERS])
    add_log_arguments(parser, "corpus.jsonl")
    parser.set_defaults(time=0)
    arguments = parser.parse_args()
    shaders = [str(shader.resolve()) for shader in runners.chosen_shaders(arguments)]
    outcomes = run_with_log(arguments, shaders, lambda name: attempt(Path(name), arguments), arguments.jobs)
    report(outcomes)
    return 1 if any(outcome.status for outcome in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
