"""The mpv host, judged by the pixels in mpv's window: a faulty shader leaves the picture unchanged."""

import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.bake import vision
from tests.helpers import require_tool

SCREENSHOT = """
mp.register_event("playback-restart", function()
    mp.commandv("screenshot-to-file", "shown.png", "window")
    mp.command("quit")
end)
"""


@pytest.fixture
def play(shoal, mesa):
    """Bakes a model, and shows photo.png through it in a window of the result's size."""
    program = [require_tool("xvfb-run"), "-a", "-s", "-screen 0 1024x768x24", require_tool("mpv")]

    def run(model, size, *options, output="gpu"):
        shoal("bake", model, "--to", "mpv", "-o", "out", *options)
        (shader,) = (shoal.folder / "out").iterdir()
        shoal.write("screenshot.lua", SCREENSHOT)
        flags = f"""--no-config --vo={output} --gpu-sw=yes --gpu-context=x11egl --geometry={size[1]}x{size[0]}
            --no-keepaspect --no-osc --dither=no --scale=bilinear --image-display-duration=inf
            --msg-level=all=warn --script=screenshot.lua --glsl-shader=out/{shader.name} photo.png"""
        subprocess.run([*program, *flags.split()], cwd=shoal.folder, check=True, timeout=300)
        return vision.read_photo(shoal.folder / "shown.png")

    return run


@pytest.mark.unsanitized
@pytest.mark.parametrize("output", ["gpu", "gpu-next"])
def test_the_upscaler_works_at_the_size_of_the_video(shoal, play, output):
    photo = vision.make_photo(shoal.folder / "photo.png", 75, 51)
    expected = vision.as_picture(vision.run_onnx(vision.UPSCALER, vision.as_tensor(photo) / 255)[0])
    assert abs(vision.bilinear(photo, 150, 102) - expected).max() > 10
    np.testing.assert_allclose(play(vision.UPSCALER, (102, 150), output=output), expected, atol=1.5)


def make_unet(path):
    """Channels last, with every kind of layer that the host has."""
    net = vision.Net([1, 24, 20, 3], vision.HOSTILE)
    x = net.Transpose(net.Sub(net.Mul(net.source, [2.0, 1, 3]), 1.0), perm=[0, 3, 1, 2])
    x = net.Pad(x, [0, 0, 1, 1] * 2, mode="reflect")
    skip = net.PRelu(net.conv(x, 3, 6, pads=[0] * 4), np.linspace(0, 1, 6).reshape(6, 1, 1))
    x = net.conv(net.SpaceToDepth(skip, blocksize=2), 24, 10, group=2, dilations=[2, 2], pads=[2] * 4)
    x = net.Mul(x, net.Sigmoid(net.conv(net.GlobalAveragePool(x), 10, 10, 1)))
    low = net.AveragePool(net.conv(x, 10, 10, group=10, strides=[2, 2]), kernel_shape=[3, 3], pads=[1] * 4)
    x = net.Add(net.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4), net.Resize(low, "", [1.0, 1, 2, 2]))
    x = net.ConvTranspose(x, net.rng.normal(0, 0.2, (10, 5, 4, 4)), strides=[2, 2], pads=[1] * 4)
    x = net.Concat(net.Tanh(x, output=vision.HOSTILE + "2"), net.Slice(skip, [1], [4], [1]), axis=1)
    x = net.Pad(net.Slice(x, [1], [-1], [3]), [0, 0, 0, 1] * 2, 0.5)
    return net.write(path, net.Transpose(net.Sigmoid(net.conv(x, 8, 3, gain=2)), perm=[0, 2, 3, 1]))


@pytest.mark.unsanitized
def test_every_kind_of_layer_matches_onnx_runtime(shoal, play):
    model = make_unet(shoal.folder / "net.onnx")
    photo = vision.make_photo(shoal.folder / "photo.png", 108, 68)
    expected = vision.run_onnx(model, photo[None] / 255)[0][0] * 255
    assert expected.std() > 20
    np.testing.assert_allclose(play(model, (68, 108)), expected, atol=1.5)


@pytest.mark.slow
@pytest.mark.unsanitized
def test_espcn_upscales_luma_and_keeps_chroma(shoal, play, shared):
    model = shared / "models" / "espcn_x3.onnx"
    photo = vision.read_photo(shared / "images" / "astronaut.png")[80:128, 190:254]
    Image.fromarray(photo).save(shoal.folder / "photo.png")
    whole = np.zeros((1, 1, 224, 224))
    whole[..., :48, :64] = vision.as_tensor(vision.luma(photo)) / 255
    sharp = vision.run_onnx(model, whole)[0][0, 0, :144, :192, None] * 255
    blurred = vision.bilinear(photo, 192, 144)
    expected = (blurred - vision.luma(blurred) + sharp).clip(0, 255)

    inner = np.s_[:-18, :-18]  # where the model, whose size is fixed, has not seen the crop's edges
    assert abs(blurred - expected)[inner].max() > 30
    np.testing.assert_allclose(play(model, (144, 192))[inner], expected[inner], atol=2)


def test_names_add_no_directives(shoal):
    shoal("bake", make_unet(shoal.folder / "a\n!HOOK b.onnx"), "--to", "mpv", "-o", "out")
    (shader,) = (shoal.folder / "out").iterdir()
    text = shader.read_text()
    assert text.count("!HOOK") == text.count("\n//!HOOK MAIN\n") > 10 and "<img" not in text


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda net: net.Flatten("x"), "gives a picture"),
        (lambda net: net.Add("x", net.rng.random((24, 24))), "works at any size"),
        (lambda net: net.Transpose("x", perm=[0, 1, 3, 2]), "works at any size"),
        (lambda net: net.Slice("x", [23], [-99], [3], [-1]), "works at any size"),
        (lambda net: net.Softmax("x", axis=1), "works at any size"),
    ],
)
def test_a_network_that_is_tied_to_its_size_is_refused(shoal, build, message):
    net = vision.Net([1, 3, 24, 24])
    model = net.write(shoal.folder / "net.onnx", build(net))
    assert message in shoal("bake", model, "--to", "mpv", "-o", "out", status=1).stderr
    assert not (shoal.folder / "out").exists()
