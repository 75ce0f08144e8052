"""Processor time to negate a clip into Y4M: `shoal filter` against ffmpeg's own filters.

Both read the same H.264 clip and write the same kind of file. The time is user plus system, of every thread
and child process, and is the least of several runs, taken in turn. The status is 1 if shoal takes longer, or
if its frames are not those of ffmpeg.
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.runners import argument_parser, processor_seconds
from tests.harness import SHOAL

NEGATE = "void mainImage(out vec4 c, vec2 p) { c = 1.0 - texture(iChannel0, p / iResolution.xy); }\n"
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
LEAST_PSNR = 35  # the two spread chroma differently


def main() -> int:
    parser = argument_parser(__doc__, jobs=False)
    parser.add_argument("--clip", type=Path, metavar="FILE", help="by default, a generated test pattern")
    parser.add_argument("--size", default="1920x1080", metavar="WxH", help="of that; default %(default)s")
    parser.add_argument("--frames", type=int, default=240, metavar="N", help="of that; default %(default)s")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="default %(default)s")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="shoal-") as name:
        folder = Path(name)
        (folder / "negate.glsl").write_text(NEGATE)
        clip = str(arguments.clip.resolve() if arguments.clip else folder / "in.mp4")
        if not arguments.clip:
            source = f"testsrc2={arguments.size}:r=24"
            pattern = ["-f", "lavfi", "-i", source, "-frames:v", str(arguments.frames)]
            # Made from RGB and tagged, so that both programs see the same colours, and can hold them.
            colours = "format=gbrp,scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace=bt709"
            subprocess.run([*FFMPEG, *pattern, "-vf", colours, "-preset", "ultrafast", clip], check=True)
        commands = {
            "shoal": [str(SHOAL), "filter", "negate.glsl", clip, "--mute", "-o", "shoal.y4m"],
            "ffmpeg": [*FFMPEG, "-i", clip, "-vf", "format=gbrp,negate,format=yuv420p", "ffmpeg.y4m"],
        }
        times: dict[str, list[float]] = {program: [] for program in commands}
        environment = os.environ | {"SHOAL_CACHE": "off"}
        for _ in range(arguments.runs):
            for program, command in commands.items():
                (folder / f"{program}.y4m").unlink(missing_ok=True)
                run = partial(subprocess.run, command, cwd=folder, env=environment, check=True)
                times[program].append(processor_seconds(run))
        # Before version 7, ffmpeg goes back to YUV by BT.601 whatever it read, so the check names the matrix.
        expected = "format=gbrp,negate,scale=out_color_matrix=bt709,format=yuv420p"
        graph = f"[1:v]{expected},setpts=N/TB[b];[0:v]setparams=colorspace=bt709,setpts=N/TB[a];[a][b]psnr"
        inputs = ["-i", "shoal.y4m", "-i", clip]
        compare = ["ffmpeg", *inputs, "-lavfi", graph, "-frames:v", "10", "-f", "null", "-"]
        said = subprocess.run(compare, cwd=folder, capture_output=True, text=True, check=True).stderr

    agreement = float(re.findall(r"PSNR .* average:(\S+)", said)[-1])
    ours, theirs = min(times["shoal"]), min(times["ffmpeg"])
    print(f"shoal {ours:.2f} s, ffmpeg {theirs:.2f} s: {ours / theirs:.2f} of its time")
    print(f"the first frames agree to {agreement:.1f} dB")
    return int(ours > theirs or agreement < LEAST_PSNR)


if __name__ == "__main__":
    sys.exit(main())
