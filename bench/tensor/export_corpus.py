"""Exports many shaders to ONNX, and runs one step of each on the oldest and the newest ONNX Runtime.

Refusals are grouped by cause, and are no failure. A graph that does not load or run is one.
Each result is appended to a log, as by bench.shaders.corpus.
"""

import argparse
import contextlib
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench import runners
from bench.shaders.corpus import Outcome, add_log_arguments, print_kinds, run_with_log
from tests import harness
from tests.tensor import tensors
from tests.tensor.runtimes import Runtime, RuntimeFailedError

REFUSED, FAILED = 1, 2
GOOD_DB = 30
UNOPTIMIZED = "run without the runtime's graph optimisation"
APART = f"the two runtimes' pictures are under {GOOD_DB} dB apart"


def attempt(shader: str, runtimes: list[Runtime], arguments: argparse.Namespace) -> Outcome:
    start = time.monotonic()

    def outcome(status: int, kind: str, message: str = "") -> Outcome:
        return Outcome(shader, time.monotonic() - start, status, kind, message)

    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        options = ["--size", arguments.size, *runners.shader_options(arguments)]
        try:
            graph = tensors.export(
                Path(shader), "onnx", Path(folder), *options, timeout=runners.patience(arguments)
            )
        except harness.ShoalFailedError as failure:
            is_refusal = failure.status == 1 and not re.search("time-out|internal error", failure.kind)
            return outcome(REFUSED if is_refusal else FAILED, failure.kind, failure.message)
        with np.load(graph.with_suffix(".npz")) as archive:
            inputs = dict(archive)
        optimize = graph.stat().st_size <= arguments.optimize_below << 10
        pictures = []
        for runtime in runtimes:
            try:
                pictures.append(runtime.run(graph, inputs, optimize=optimize, timeout=arguments.timeout)[0])
            except RuntimeFailedError as failure:
                cause = re.sub(r"\d+", "N", str(failure))[:100]
                return outcome(FAILED, f"ONNX Runtime {runtime.version}: {cause}", str(failure))
    remarks = [UNOPTIMIZED] * (not optimize) + [APART] * (harness.psnr(*pictures) < GOOD_DB)
    return outcome(0, "; ".join(remarks))


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    runners.add_shader_arguments(parser, size="8x6", timeout=120)
    add_log_arguments(parser, "export_corpus.jsonl")
    parser.add_argument(
        "--optimize-below",
        type=int,
        default=1024,
        metavar="KIB",
        help="larger graphs are loaded without optimisation, to save time; default %(default)s",
    )
    arguments = parser.parse_args()
    shaders = [str(shader.resolve()) for shader in runners.chosen_shaders(arguments)]
    with (
        contextlib.closing(Runtime(oldest=True)) as oldest,
        contextlib.closing(Runtime(oldest=False)) as newest,
    ):
        if oldest.version == newest.version:
            sys.exit("the oldest supported ONNX Runtime is not installed; ./dev test installs it")
        outcomes = run_with_log(
            arguments, shaders, lambda name: attempt(name, [oldest, newest], arguments), 1
        )

    groups = [
        [outcome for outcome in outcomes if outcome.status == status] for status in (0, REFUSED, FAILED)
    ]
    for title, group in zip(["remarks", "refusals", "failures"], groups, strict=True):
        print(f"{title}:")
        print_kinds([outcome for outcome in group if outcome.kind])
    ran, refused, failed = map(len, groups)
    print(
        f"{runners.share(ran, ran + failed)} run on {oldest.version} and {newest.version}; {refused} refused"
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
