"""Compiles shaders for MN-Core 2, and compares the emulated pictures with the CPU's.

A program that the checker faults does not render, so every picture has passed it. A shader matches at
30 dB. A miss is traced by experiments on the CPU, which involve nothing of the MN-Core back end:

  NaN        a pixel that differs makes a NaN or an infinity, and the machine has no NaN
  rounding   the CPU's own picture falls below 30 dB when only its rounding changes

With --random, the shaders are seeded random programs. Portable ones must give the CPU's very bits. The
others take checksums of floats' bits, so their misses have two more causes, each shown by a changed checksum:

  zero       the pictures match once the checksum and smoothstep, which divides by the difference of
             its edges, read -0 as +0, the only zero that the MAU makes
  last bits  they match once the checksum also ignores a float's last 12 bits
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from bench import runners
from bench.shaders import agreement
from tests import harness
from tests.compiler import generator
from tests.compiler.generator import most_turns
from tests.harness import Picture

PROBED_PIXELS = 4
SAME_BITS = "the same bits"
CHECKSUM = "isnan(x) ? 1u : floatBitsToUint(x)"
BLINDER_CHECKSUMS = {
    "zero": f"x == 0.0 ? 0u : {CHECKSUM}",
    "last bits": f"x == 0.0 ? 0u : ({CHECKSUM}) + 0x800u >> 12",
}
# Bits are compared, so that no optimisation can take the two zeros for the same.
ONE_ZERO = """
float one_zero(float x) { return floatBitsToUint(x) == 0x80000000u ? 0.0 : x; }
#define smoothstep(low, high, x) smoothstep(low, one_zero(high), x)
"""
# Other correct ways to round: longer polynomials without fusing, and a processor that cannot fuse.
OTHER_ROUNDINGS = (["--math", "precise"], ["--cpu", "x86-64-v2"])


def makes_nan(shader: Path, options: list[object], ours: Picture, cpu: Picture) -> bool:
    """Whether most of the pixels that differ most make one."""
    distance = np.abs(harness.displayed(ours).astype(int) - harness.displayed(cpu)).max(axis=-1)
    worst = [at for at in np.argsort(distance, axis=None)[-PROBED_PIXELS:] if distance.flat[at]]
    found = 0
    for at in worst:
        row, column = divmod(int(at), distance.shape[1])
        report = harness.run("probe", shader, "--pixel", f"{column},{len(cpu) - 1 - row}", *options).stdout
        found += bool(re.search(r"first (NaN|infinity)", report, re.IGNORECASE))
    return 2 * found > len(worst)


def trace(shader: Path, arguments: argparse.Namespace, ours: Picture, cpu: Picture) -> str:
    options = runners.shader_options(arguments)
    for rounding in OTHER_ROUNDINGS:
        other = harness.render(shader, *options, *rounding, size=arguments.size, device="interp")
        if harness.psnr(other, cpu) < agreement.AGREED_DB:
            return "rounding"
    if makes_nan(shader, [*options, "--size", arguments.size], ours, cpu):
        return "NaN"
    for cause, checksum in BLINDER_CHECKSUMS.items() if arguments.random else []:
        blinder = shader.with_suffix(".blinder.glsl")
        blinder.write_text(ONE_ZERO + shader.read_text().replace(CHECKSUM, checksum))
        if harness.psnr(*render_both(blinder, arguments)) >= agreement.AGREED_DB:
            return cause
    return "UNTRACED"


def render_both(shader: Path, arguments: argparse.Namespace) -> tuple[Picture, Picture]:
    turns = most_turns(shader.read_text()) if arguments.random else arguments.turns
    options = ["--alpha", *runners.shader_options(arguments), *(["--max-iterations", turns] if turns else [])]

    def render(device: str) -> Picture:
        return harness.render(
            shader, *options, size=arguments.size, device=device, timeout=runners.patience(arguments)
        )

    # The interpreter gives compiled code's bits, and is quicker for a small program.
    return render("mncore2"), render("interp" if arguments.random else "cpu")


def judge(shader: Path, arguments: argparse.Namespace) -> tuple[str, str]:
    try:
        ours, cpu = render_both(shader, arguments)
    except harness.ShoalFailedError as failure:
        is_refusal = failure.status == 1 and re.search("textures|no bound|never ends", failure.message)
        return "refused" if is_refusal else "FAILS", failure.kind
    if arguments.portable:
        return "matches" if np.array_equal(ours, cpu) else "FAILS", ""
    decibels = harness.psnr(ours, cpu)
    if decibels >= agreement.AGREED_DB:
        return "matches", SAME_BITS if np.array_equal(ours, cpu) else f"{decibels:.1f} dB"
    agreement.save_miss(runners.RESULTS / "mncore" / f"{shader.stem}.png", [ours, cpu])
    return trace(shader, arguments, ours, cpu), f"{decibels:.1f} dB"


def random_shaders(arguments: argparse.Namespace, folder: Path) -> list[Path]:
    shaders = []
    for seed in range(arguments.seed, arguments.seed + arguments.random):
        shaders.append(folder / f"seed-{seed}.glsl")
        shaders[-1].write_text(generator.generate(seed, portable=arguments.portable))
    return shaders


def main() -> int:
    parser = runners.argument_parser(__doc__)
    runners.add_shader_arguments(parser, size="32x16", timeout=300)
    parser.add_argument("--random", type=int, metavar="N", help="N random programs, from --seed on")
    parser.add_argument("--portable", action="store_true", help="random programs of integers alone")
    parser.add_argument("--max-iterations", dest="turns", type=int, metavar="N", help="for unbounded loops")
    arguments = parser.parse_args()

    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        if arguments.random:
            shaders = random_shaders(arguments, Path(folder))
        else:
            shaders = runners.chosen_shaders(arguments)
        results = runners.in_parallel(lambda shader: judge(shader, arguments), shaders, arguments.jobs)
        for shader, (verdict, detail) in zip(shaders, results, strict=True):
            verdicts[verdict] += 1
            if detail == SAME_BITS:
                verdicts[f"matches with {SAME_BITS}"] += 1
            if verdict != "matches" or not arguments.random:
                print(f"{shader.name:40} {verdict:9} {detail}", flush=True)
    for verdict, count in verdicts.most_common():
        print(f"{verdict}: {runners.share(count, len(shaders))}")
    return int(bool(verdicts["FAILS"] or verdicts["UNTRACED"]))


if __name__ == "__main__":
    sys.exit(main())
