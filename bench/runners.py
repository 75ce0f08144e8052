"""What the runners share: their arguments, their choice of shaders, working in parallel, and timing."""

import argparse
import json
import os
import random
import resource
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from tests.harness import ROOT

RESULTS = ROOT / "build" / "bench"
Item = TypeVar("Item")
Result = TypeVar("Result")


def argument_parser(description: str | None, *, jobs: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if jobs:
        cores = len(os.sched_getaffinity(0))
        parser.add_argument("--jobs", type=int, default=cores, metavar="N", help="programs to run at once")
    return parser


def add_shader_arguments(parser: argparse.ArgumentParser, *, size: str, timeout: float) -> None:
    """The arguments of runners that take shaders. `chosen_shaders` and `shader_options` read them."""
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / "examples"], metavar="FOLDER|FILE")
    parser.add_argument("--sample", type=int, metavar="N", help="take N of the shaders at random")
    parser.add_argument("--seed", type=int, default=0, help="which sample to take")
    parser.add_argument("--size", default=size, metavar="WxH", help="default %(default)s")
    parser.add_argument("--time", type=float, default=10, metavar="T", help="the clock; default %(default)s")
    parser.add_argument("--texture", type=Path, metavar="FILE", help="bind a picture to all four channels")
    parser.add_argument("--filter", default="linear", metavar="MODE", help="its filter; default %(default)s")
    parser.add_argument("--timeout", type=float, default=timeout, metavar="S", help="default %(default)s")


def _shaders_in(folder: Path) -> list[Path]:
    # Kodi's folder also holds vertex shaders, and wrappers of its own.
    if wrappers := set(folder.glob("main_*.frag.glsl")):
        return sorted(set(folder.glob("*.frag.glsl")) - wrappers)
    suffixes = (".glsl", ".frag", ".fs", ".shader", ".json")
    return sorted(path for path in folder.iterdir() if path.suffix in suffixes)


def chosen_shaders(
    arguments: argparse.Namespace, wanted: Callable[[Path], bool] = lambda _: True
) -> list[Path]:
    """A larger sample with the same seed starts with the smaller one. `wanted` filters after sampling."""
    shaders: list[Path] = []
    for path in arguments.paths:
        if not path.exists():
            sys.exit(f"{path}: no such file or folder")
        shaders += _shaders_in(path) if path.is_dir() else [path]
    if arguments.sample is not None:
        random.Random(arguments.seed).shuffle(shaders)
        del shaders[arguments.sample :]
    return list(filter(wanted, shaders)) or sys.exit("no shaders were found")


def render_passes(project: Path) -> list[dict[str, Any]]:
    """Those of a Shadertoy project, in any of the wrappings that the site gives it."""
    loaded = json.loads(project.read_bytes())
    shader = loaded[0] if isinstance(loaded, list) else loaded.get("Shader", loaded)
    return list(shader.get("renderpass", []))


def is_one_plain_pass(project: Path) -> bool:
    passes = render_passes(project)
    return len(passes) == 1 and not passes[0]["inputs"]


def shader_options(arguments: argparse.Namespace) -> list[object]:
    options: list[object] = ["--time", arguments.time, "--timeout", arguments.timeout]
    for channel in range(4 if arguments.texture else 0):
        options += ["--channel", f"{channel}={arguments.texture},filter={arguments.filter}"]
    return options


def patience(arguments: argparse.Namespace) -> float:
    """How long to wait before killing a program that should have obeyed --timeout."""
    return float(2 * arguments.timeout + 10)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """Yields the results in order, and counts them on a terminal."""
    pool = ThreadPoolExecutor(jobs)
    try:
        for done, result in enumerate(pool.map(work, items), 1):
            yield result
            if sys.stderr.isatty():
                print(f"{done}/{len(items)}" if done < len(items) else "\033[K", end="\r", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)


def children_seconds() -> float:
    """A clock of the processor time that finished child processes took. Other work changes it little."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def processor_seconds(work: Callable[[], object]) -> float:
    """Of the programs that the work runs."""
    before = children_seconds()
    work()
    return children_seconds() - before


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.2%})" if total else "0 of 0"
