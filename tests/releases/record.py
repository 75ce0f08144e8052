"""Records a release in tests/releases/VERSION/: its interface, and one of each file that users keep.

It records $SHOAL, $SHOAL_LIBRARY and the `shoal` that Python finds.
docs/internals/testing.md gives the command.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import shoal
import shoal.cluster
from tests.bake import recurrent, vision
from tests.helpers import ROOT, Shoal
from tests.releases import interface

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.json"))

SHADER = """void mainImage(out vec4 color, vec2 p) {
    float sum = 0.0;
    for (int i = 1; i <= 3; i++) sum += sqrt(p.x * float(i));
    color = vec4(p / iResolution.xy, sum / 32.0, 1) + iTime / 8.0;
}
"""


def write_files(cli: Shoal) -> None:
    """Paths are relative, so that the files name no folder of the system that made them."""
    cli.write("shader.glsl", SHADER)
    shutil.copy(ROOT / "examples/compute/scan.comp", cli.folder)

    net = vision.Net([1, 3, 8, 8])
    pooled = net.MaxPool(net.Relu(net.conv(net.source, 3, 4)), kernel_shape=[2, 2], strides=[2, 2])
    net.write(cli.folder / "network.onnx", net.Sigmoid(net.conv(pooled, 4, 2, size=1), output="y"))
    cli("bake", "network.onnx", "--precision", "fp32", "-o", "network")
    vision.make_yolox(cli.folder / "detector.onnx")
    cli("bake", "detector.onnx", "--detect", "yolox", "-o", "detector")
    cli("bake", recurrent.make(cli.folder / "recurrent.onnx").name, *recurrent.STATES, "-o", "recurrent")
    cli.write("inputs.txt", "shoal-script 1\n0..4 set gain=0..1\n1 mouse 3,4 down\n")

    cli("export", "shader.glsl", "--to", "vsm", "--size", "16x8", "--time", 1, "-o", "shader.vsm")
    (cli.folder / "shader.vsm.c").unlink()  # the user's own compiler reads it, and shoal never does
    cli("export", "shader.glsl", "--to", "ir", "--lanes", 4, "-o", "shader.ir")
    cli("export", "shader.glsl", "--to", "ir", "--device", "interp", "--no-optimize", "-o", "unoptimized.ir")
    cli("export", "scan.comp", "--to", "ir", "--lanes", 4, "-o", "scan.ir")
    (cli.folder / "scan.comp").unlink()

    analyze = ("analyze", "shader.glsl", "--size", "16x8", "-m", "rdna3,h100", "--json")
    cli.write("baseline.json", cli(*analyze).stdout)
    for machine in ("tahiti", "h100"):
        cli.write(f"machines/{machine}.json", cli("machines", "--show", machine).stdout)
        cli.write(f"machines/{machine}.txt", cli("machines", "--occupancy", machine).stdout)

    shoal.cluster.render(cli.folder / "shader.glsl", cli.folder / "frames/%d.png", 2, size=(16, 8), fps=1)


def main() -> None:
    folder = HERE / shoal.__version__
    if folder.exists():
        sys.exit(f"{folder} exists, and a release's record is never rewritten")
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as files:
        cli = Shoal(Path(scratch))
        if cli("--version").stdout.split()[1] != shoal.__version__:
            sys.exit("$SHOAL and $SHOAL_LIBRARY are of different versions")
        facts = interface.describe(Path(shoal.__file__).parents[2] / "include", cli)
        write_files(Shoal(Path(files)))
        shutil.copytree(files, folder)
    (folder / "interface.json").write_text(json.dumps(facts, indent=0) + "\n")


if __name__ == "__main__":
    main()
