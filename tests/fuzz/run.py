"""Fuzzes shoal's parsers, one after another. The status is 1 when anything was found."""

import argparse
import math
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from tests.fuzz import seeds
from tests.helpers import ROOT

MAX_FINDINGS = 20
# Hangs are judged by the wall clock, so the limit is generous. Sizes may come from the input, up to 1 GiB.
LIMITS = ["-max_len=20000", "-len_control=100", "-timeout=120", "-rss_limit_mb=4096", "-malloc_limit_mb=2048"]
# The folders in src/ whose strings are the words of a target's input.
VOCABULARIES = {
    "glsl": ["front/glsl", "front/dialects"],
    "project": ["front/project"],
    "spirv": ["front/spirv"],
    "onnx": ["bake/onnx"],
    "bake": ["bake/vision"],
    "vsm": ["back/mncore/vsm"],
    "ir": ["ir"],
    "media": ["media"],
    "documents": ["analyze/machines"],
    "options": ["cli"],
}


def write_dictionary(target: str, path: Path) -> None:
    files = [file for folder in VOCABULARIES[target] for file in (ROOT / "src" / folder).rglob("*.*")]
    words = {word for file in files for word in re.findall(r'"[-\w#.]{2,32}"', file.read_text(), re.ASCII)}
    path.write_text("".join(f"{word}\n" for word in sorted(words)))


def run_once(command: list[str], seconds: int, log: Path) -> tuple[bool, float]:
    """Returns whether the fuzzer used up its CPU time without a finding, and how much it used."""
    with log.open("a") as stream:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode == 0, usage.ru_utime + usage.ru_stime


def fuzz(program: Path, target: str, folder: Path, seconds: int) -> bool:
    seeds.write(target, folder / "seeds")
    for name in ("corpus", "found"):
        (folder / name).mkdir(exist_ok=True)
    write_dictionary(target, folder / "dictionary")
    log = folder / "log"
    log.write_text("")
    inputs = [folder / "corpus", folder / "seeds", *seeds.FINDINGS.glob(target)]
    command = [
        program,
        f"--{target}",
        *LIMITS,
        f"-dict={folder}/dictionary",
        "-entropic_scale_per_exec_time=1",  # quick inputs get more turns
        "-print_final_stats=1",
        f"-artifact_prefix={folder}/found/",
        *inputs,
    ]
    used, findings = 0.0, 0
    while used < seconds and findings < MAX_FINDINGS:
        is_clean, more = run_once([str(word) for word in command], math.ceil(seconds - used) + 1, log)
        used += more
        findings += not is_clean
    text = log.read_text(errors="replace")
    runs = sum(int(count) for count in re.findall(r"number_of_executed_units: (\d+)", text))
    edges = max((int(count) for count in re.findall(r" cov: (\d+)", text)), default=0)
    print(f"{target}: {used:.0f} s of CPU, {runs} inputs, {edges} edges, {findings} findings", flush=True)
    if findings:
        print(f"  see {log} and {folder / 'found'}", flush=True)
    return not findings


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"{', '.join(seeds.TARGETS)}; by default all"
    )
    parser.add_argument("--seconds", type=int, default=600, help="CPU time for each target (default 600)")
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "build/fuzz/runs", help="for corpora and findings"
    )
    options = parser.parse_args()
    for target in set(options.targets) - set(seeds.TARGETS):
        parser.error(f"there is no target '{target}'")
    program = ROOT / "build/fuzz/tests/fuzz/fuzzer"
    targets = options.targets or seeds.TARGETS
    results = [fuzz(program, name, options.folder / name, options.seconds) for name in targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
