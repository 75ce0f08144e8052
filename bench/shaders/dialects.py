"""Runs a published set of shaders at a small size, and counts those that draw something.

With --transitions, each must instead be the first picture at progress 0 and the second at progress 1. With
--beside, each is drawn on a second device too, and those that differ are listed. --sheet saves the pictures.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bench import runners
from tests import harness

AGREEMENT_DB = 30
END_DB = 40
SHEET_WIDTH = 1600
LABEL_HEIGHT = 14


@dataclass
class Outcome:
    shader: Path
    verdict: str = ""
    pictures: list[harness.Picture] = field(default_factory=list)


def draw(shader: Path, arguments: argparse.Namespace, device: str, *options: object) -> harness.Picture:
    given = ["--frame", arguments.frame, *runners.shader_options(arguments), *options]
    return harness.render(
        shader, *given, size=arguments.size, device=device, timeout=runners.patience(arguments)
    )


def judge_picture(outcome: Outcome, arguments: argparse.Namespace) -> str:
    for device in filter(None, [arguments.device, arguments.beside]):
        outcome.pictures.append(draw(outcome.shader, arguments, device))
    if arguments.beside and harness.psnr(*outcome.pictures) < AGREEMENT_DB:
        return f"differs from {arguments.beside}"
    shown = harness.displayed(outcome.pictures[0])
    return "one flat colour" if (shown == shown[0, 0]).all() else "draws"


def judge_transition(outcome: Outcome, arguments: argparse.Namespace, ends: list[Path]) -> str:
    channels = [word for i, end in enumerate(ends) for word in ("--channel", f"{i}={end}")]
    for progress, end in enumerate(ends):
        picture = draw(
            outcome.shader, arguments, arguments.device, *channels, "--set", f"progress={progress}"
        )
        outcome.pictures.append(picture)
        if harness.psnr(picture, (np.asarray(Image.open(end)) / 255).astype(np.float32)) < END_DB:
            return f"wrong at progress {progress}"
    return "begins and ends rightly"


def make_ends(folder: Path, size: str) -> list[Path]:
    """Two smooth pictures that differ everywhere, and that a flip or a shift would change."""
    width, height = map(int, size.split("x"))
    u, v = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    paths = [folder / "first.png", folder / "second.png"]
    for path, planes in zip(paths, [(u, v, 0.9 + 0 * u), (1 - v, u * v, 0.5 * u)], strict=True):
        Image.fromarray(np.rint(255 * np.stack(planes, axis=-1)).astype(np.uint8)).save(path)
    return paths


def save_sheet(outcomes: list[Outcome], path: Path) -> None:
    drawn = [outcome for outcome in outcomes if outcome.pictures]
    tiles = [Image.fromarray(harness.displayed(np.hstack(outcome.pictures))) for outcome in drawn]
    width, height = max(tile.width for tile in tiles) + 4, tiles[0].height + LABEL_HEIGHT
    columns = max(SHEET_WIDTH // width, 1)
    sheet = Image.new("RGB", (columns * width, -(-len(tiles) // columns) * height), "#334")
    for i, (outcome, tile) in enumerate(zip(drawn, tiles, strict=True)):
        x, y = i % columns * width, i // columns * height
        sheet.paste(tile, (x, y + LABEL_HEIGHT))
        ImageDraw.Draw(sheet).text((x, y + 1), outcome.shader.stem[: width // 6])
    sheet.save(path)


def main() -> int:
    parser = runners.argument_parser(__doc__)
    runners.add_shader_arguments(parser, size="64x36", timeout=20)
    parser.add_argument("--frame", type=int, default=0, metavar="N")
    parser.add_argument("--device", default="cpu", help="cpu, interp, llvmpipe or softpipe")
    parser.add_argument("--beside", metavar="DEVICE")
    parser.add_argument("--transitions", action="store_true")
    parser.add_argument("--sheet", type=Path, metavar="FILE")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        ends = make_ends(Path(folder), arguments.size)

        def judge(shader: Path) -> Outcome:
            outcome = Outcome(shader)
            try:
                if arguments.transitions:
                    outcome.verdict = judge_transition(outcome, arguments, ends)
                else:
                    outcome.verdict = judge_picture(outcome, arguments)
            except harness.ShoalFailedError as failure:
                outcome.verdict = f"fails on {failure.device}: {failure.kind}"
            return outcome

        outcomes = list(runners.in_parallel(judge, runners.chosen_shaders(arguments), arguments.jobs))

    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.verdict].append(outcome.shader.stem)
    good = ("draws", "begins and ends rightly")
    for verdict, names in sorted(groups.items(), key=lambda group: -len(group[1])):
        print(f"{runners.share(len(names), len(outcomes))}: {verdict}")
        if verdict not in good:
            print("    " + ", ".join(names))
    if arguments.sheet and any(outcome.pictures for outcome in outcomes):
        save_sheet(outcomes, arguments.sheet)
    return int(any(verdict not in (*good, "one flat colour") for verdict in groups))


if __name__ == "__main__":
    sys.exit(main())
