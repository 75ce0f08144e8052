"""Bakes ArtCNN for mpv, and compares it with its author's shader in ffmpeg's libplacebo filter on lavapipe.

    python -m bench.bake.artcnn ArtCNN_C4F16.glsl photo.png

The model is rebuilt from the numbers in that shader, so the two should give the same picture. A frame's time
is the processor time of a long clip less that of a short one, which leaves out compiling, and less that of a
hook that does nothing. The shaders take turns, and each one's best round counts.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench import runners
from tests import harness
from tests.bake import vision
from tests.video.media import ffmpeg

NOTHING = "//!HOOK LUMA\n//!BIND HOOKED\nvec4 hook() { return HOOKED_tex(HOOKED_pos); }\n"
SHORT_FRAMES = 2


def read_layer(code: str) -> tuple[vision.Array, vision.Array]:
    biases = np.concatenate(
        [np.fromstring(row, sep=",") for row in re.findall(r"result\d+ = V4\((.*)\)", code)]
    )
    terms = re.findall(r"result(\d+) \+= [MV]4\((.*)\) \* inp_(\d+)_(\d)_(\d)", code)
    weights = np.zeros((len(biases), 4 * max(int(term[2]) for term in terms) + 4, 3, 3))
    for output, numbers, source, x, y in terms:
        matrix = np.fromstring(numbers, sep=",").reshape(-1, 4).T
        rows, first = slice(4 * int(output), 4 * int(output) + 4), 4 * int(source)
        weights[rows, first : first + matrix.shape[1], int(y), int(x)] = matrix
    return (weights if "M4(" in code else weights[:, :1]), biases


def rebuild(shader: Path, model: Path) -> None:
    net = vision.Net([1, 1, 32, 32])
    layers = shader.read_text().split("//!DESC")[1:-1]
    x = net.source
    results: list[str] = []
    for code in layers:
        x = net.Conv(net.Add(x, results[0]) if code is layers[-1] else x, *read_layer(code), pads=[1] * 4)
        x = net.Relu(x) if "ReLU" in code else x
        results.append(x)
    net.write(model, net.Clip(net.DepthToSpace(x, blocksize=2), 0.0, 1.0))


def play(shader: Path, clip: Path, frames: int, *output: object) -> None:
    stages = f"hwupload,libplacebo=w=2*iw:h=2*ih:custom_shader_path={shader},hwdownload,format=yuv420p"
    source = ["-stream_loop", -1, "-i", clip, "-frames:v", frames]
    ffmpeg("-init_hw_device", "vulkan", *source, "-vf", stages, *(output or ["-f", "null", "-"]))


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("shader", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--size", default="320x180", metavar="WxH", help="the clip's; default %(default)s")
    parser.add_argument("--frames", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = folder / "clip.y4m"
        ffmpeg("-i", arguments.picture, "-s", arguments.size, "-pix_fmt", "yuv420p", clip)
        rebuild(arguments.shader, folder / "baked.onnx")
        result = harness.run("bake", folder / "baked.onnx", "--to", "mpv", "-o", folder / "out")
        if result.returncode:
            raise SystemExit(result.stderr)
        (folder / "nothing.glsl").write_text(NOTHING)
        shaders = [folder / "nothing.glsl", arguments.shader.resolve(), folder / "out" / "baked.glsl"]

        pictures = []
        for shader in shaders:
            play(shader, clip, 1, "-pix_fmt", "gray", "-y", folder / "shown.png")
            pictures.append((vision.read_photo(folder / "shown.png")[8:-8, 8:-8] / 255).astype(np.float32))
        plain, baked = (harness.psnr(pictures[i], pictures[1]) for i in (0, 2))
        print(f"against the author's: baked {baked:.1f} dB, no hook {plain:.1f} dB")

        times = [
            [
                [
                    runners.processor_seconds(partial(play, shader, clip, SHORT_FRAMES + more))
                    for more in (0, arguments.frames)
                ]
                for shader in shaders
            ]
            for _ in range(arguments.rounds)
        ]
        idle, theirs, ours = np.diff(np.min(times, axis=0))[:, 0] * 1000 / arguments.frames
        theirs, ours = theirs - idle, ours - idle
        print(f"ms a frame: the author's {theirs:.0f}, baked {ours:.0f}; {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
