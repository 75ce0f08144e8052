"""Times every export, and `analyze`, on the largest of some shaders, with the default options.

Each must end in a result or a refusal within --timeout. The table gives seconds on the clock, and of CPU time
in brackets; `r` marks a refusal. Each result is appended to a log, as by bench.shaders.corpus.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from bench import runners
from bench.shaders.corpus import Outcome, add_log_arguments, print_kinds, run_with_log
from tests import harness

COMMANDS = ("ir", "torch", "onnx", "vsm", "isa", "analyze")


def attempt(job: str, arguments: argparse.Namespace) -> Outcome:
    command, shader = job.split(" ", 1)
    start, cpu_start, status, kind = time.monotonic(), runners.children_seconds(), 0, ""
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        words: list[object] = ["export", shader, "--to", command, "-o", Path(folder) / "out"]
        words += ["--machine", arguments.machine] if command == "isa" else []
        words = ["analyze", shader] if command == "analyze" else words
        try:
            harness.run_on("cpu", *words, timeout=arguments.timeout)
        except harness.ShoalFailedError as failure:
            status, kind = failure.status, failure.kind
    return Outcome(
        job, time.monotonic() - start, status, kind, json.dumps(runners.children_seconds() - cpu_start)
    )


def has_ended(outcome: Outcome) -> bool:
    return outcome.status in (0, 1) and outcome.kind != "time-out" and "internal error" not in outcome.kind


def cell(outcome: Outcome) -> str:
    mark = "!" if not has_ended(outcome) else "r" if outcome.status else " "
    return f"{outcome.seconds:.1f} ({float(outcome.message):.1f}){mark}"


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER|FILE")
    parser.add_argument(
        "--largest", type=int, default=30, metavar="N", help="by file size; default %(default)s"
    )
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS, help="only these commands")
    parser.add_argument("--machine", default="rdna3", metavar="NAME", help="for isa; default %(default)s")
    parser.add_argument("--timeout", type=float, default=60, metavar="S", help="default %(default)s")
    add_log_arguments(parser, "export_time.jsonl")
    parser.set_defaults(sample=None)
    arguments = parser.parse_args()
    shaders = sorted(runners.chosen_shaders(arguments), key=lambda path: -path.stat().st_size)[
        : arguments.largest
    ]
    jobs = [f"{command} {shader.resolve()}" for shader in shaders for command in arguments.only]
    outcomes = run_with_log(arguments, jobs, lambda job: attempt(job, arguments), 1)

    print(" " * 16 + "".join(f"{command:>15}" for command in arguments.only))
    remaining = iter(outcomes)
    for shader in shaders:
        print(f"{shader.name:16}" + "".join(f"{cell(next(remaining)):>15}" for _ in arguments.only))
    print_kinds([outcome for outcome in outcomes if outcome.status])
    ended = sum(map(has_ended, outcomes))
    print(f"{runners.share(ended, len(outcomes))} end within {arguments.timeout:g} s")
    return 0 if ended == len(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
