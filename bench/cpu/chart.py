"""Draws what `./dev bench --save` wrote: a dot for each shader's speed against llvmpipe, as SVG.

python -m bench.cpu.chart speed.svg --peers "Mesa 22" "Mesa 26" --set Seascape sea.json --set Kodi kodi.json
"""

import json
import math
import statistics
from html import escape
from pathlib import Path

from bench import runners

LEFT, WIDTH, ROW, TOP = 230, 820, 26, 44
TICKS = (0.5, 1, 2, 4, 8, 16, 32)
COLOURS = ("#1f77b4", "#d95f02")


def place(ratio: float) -> float:
    """Ratios beyond the axis are drawn at its ends."""
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return LEFT + (WIDTH - LEFT - 70) * min(max(share, 0), 1)


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def row(y: int, label: str, ratios: list[float], colour: str) -> list[str]:
    mean = statistics.geometric_mean(ratios)
    dots = [
        f'<circle cx="{place(ratio):.1f}" cy="{y + (index * 5 + 6) % 13 - 6}" r="3"/>'
        for index, ratio in enumerate(ratios)
    ]
    return [
        text(LEFT - 14, y, label, "end"),
        f'<g fill="{colour}" opacity=".55">{"".join(dots)}</g>',
        line(place(mean), y - 11, y + 11, "#000", 2),
        text(WIDTH - 12, y, f"{mean:.1f}x", "end"),
    ]


def main() -> int:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("output", type=Path)
    parser.add_argument("--peers", nargs="+", default=["llvmpipe"], metavar="NAME")
    parser.add_argument("--set", nargs=2, action="append", required=True, metavar=("NAME", "FILE"))
    arguments = parser.parse_args()

    shapes, y = [], TOP
    for name, file in arguments.set:
        results = json.loads(Path(file).read_text()).values()
        for index, peer in enumerate(arguments.peers):
            ratios = [timings[1 + index]["frame"] / timings[0]["frame"] for timings in results]
            shapes += row(y + ROW // 2, f"{name}, {peer}", ratios, COLOURS[index % len(COLOURS)])
            y += ROW
        y += ROW // 2
    axis = [line(place(tick), TOP - 4, y, "#555" if tick == 1 else "#ddd") for tick in TICKS]
    axis += [text(place(tick), y + 12, f"{tick}x", "middle") for tick in TICKS]
    title = "Frames a second against llvmpipe: a dot for each shader, and a bar at the geometric mean"
    body = "\n".join([text(WIDTH / 2, 18, title, "middle"), *axis, *shapes])
    arguments.output.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 30}" font-family="sans-serif"'
        f' font-size="13">\n<rect width="100%" height="100%" fill="#fff"/>\n{body}\n</svg>\n'
    )
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
