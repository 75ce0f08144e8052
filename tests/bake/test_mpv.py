"""The mpv host, judged by the pixels in mpv's window: a faulty shader leaves the picture unchanged."""

import numpy as np
import onnx
import pytest
from PIL import Image, ImageCms

from tests import mpv
from tests.bake import vision
from tests.helpers import slow_after
from tests.video.media import ffmpeg

OUTPUTS = ["gpu", "gpu-next"]


def bake(shoal, model, *options):
    shoal("bake", model, "--to", "mpv", "-o", "out", *options)
    (shader,) = (shoal.folder / "out").iterdir()
    return shader


@pytest.fixture
def play(shoal, mesa):
    """Bakes a model, and shows a file through it in a window of so many rows and columns."""

    def run(model, size, *options, output="gpu", file="photo.png"):
        return mpv.screenshot(bake(shoal, model), shoal.folder / file, size[::-1], *options, output=output)

    return run


def leave_size_open(path):
    model = onnx.load(path)
    for axis, name in enumerate(["batch", None, "height", "width"]):
        if name:
            model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    onnx.save(model, path)
    return path


@pytest.mark.unsanitized
@pytest.mark.parametrize("output", OUTPUTS)
def test_the_upscaler_works_at_the_size_of_the_video(shoal, play, output):
    photo = vision.make_photo(shoal.folder / "photo.png", 75, 51)
    expected = vision.as_picture(vision.run_onnx(vision.UPSCALER, vision.as_tensor(photo) / 255)[0])
    assert abs(vision.bilinear(photo, 150, 102) - expected).max() > 10
    np.testing.assert_allclose(play(vision.UPSCALER, (102, 150), output=output), expected, atol=1.5)


def make_unet(path, width=10):
    """Channels last, with every kind of layer. A larger `width` puts more tiles in a texture."""
    net = vision.Net([1, 24, 20, 3], vision.HOSTILE)
    x = net.Transpose(net.Sub(net.Mul(net.source, [2.0, 1, 3]), 1.0), perm=[0, 3, 1, 2])
    x = net.Pad(x, [0, 0, 1, 1] * 2, mode="reflect")
    skip = net.PRelu(net.conv(x, 3, 6, pads=[0] * 4), np.linspace(0, 1, 6).reshape(6, 1, 1))
    x = net.conv(net.SpaceToDepth(skip, blocksize=2), 24, 10, group=2, dilations=[2, 2], pads=[2] * 4)
    squeezed = net.Relu(net.conv(net.GlobalAveragePool(x), 10, width, 1))
    x = net.Mul(x, net.Sigmoid(net.conv(net.Softmax(squeezed, axis=1), width, 10, 1, gain=width)))
    low = net.AveragePool(net.conv(x, 10, 10, group=10, strides=[2, 2]), kernel_shape=[3, 3], pads=[1] * 4)
    x = net.Add(net.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4), net.Resize(low, "", [1.0, 1, 2, 2]))
    x = net.ConvTranspose(x, net.rng.normal(0, 0.2, (10, 5, 4, 4)), strides=[2, 2], pads=[1] * 4)
    x = net.Concat(net.Tanh(x, output=vision.HOSTILE + "2"), net.Slice(skip, [1], [4], [1]), axis=1)
    x = net.Pad(net.Slice(x, [1], [-1], [3]), [0, 0, 0, 1] * 2, 0.5)
    return net.write(path, net.Transpose(net.Sigmoid(net.conv(x, 8, 3, gain=2)), perm=[0, 2, 3, 1]))


@pytest.mark.unsanitized
@pytest.mark.parametrize("width", slow_after(1, [70, 10, 300]))
def test_every_kind_of_layer_matches_onnx_runtime(shoal, play, width):
    model = make_unet(shoal.folder / "net.onnx", width)
    photo = vision.make_photo(shoal.folder / "photo.png", 108, 68)
    expected = vision.run_onnx(model, photo[None] / 255)[0][0] * 255
    assert expected.std() > 20
    np.testing.assert_allclose(play(model, (68, 108)), expected, atol=1.5)
    assert ("//!TEXTURE" in (shoal.folder / "out" / "net.glsl").read_text()) == (width == 300)


def norm_over_channels(net, x, channels, spelling):
    scale, shift = net.rng.normal(1, 0.2, channels), net.rng.normal(0, 0.2, channels)
    if spelling == "by hand":
        offset = net.Sub(x, net.ReduceMean(x, axes=[1]))
        deviation = net.Sqrt(net.Add(net.ReduceMean(net.Pow(offset, 2.0), axes=[1]), 1e-6))
        return net.Add(net.Mul(net.Div(offset, deviation), scale[:, None, None]), shift[:, None, None])
    if spelling == "as tokens":
        tokens = net.Transpose(net.Reshape(x, [1, channels, -1]), perm=[0, 2, 1])
        normal = net.Transpose(net.LayerNormalization(tokens, scale, shift), perm=[0, 2, 1])
        return net.Reshape(normal, net.Shape(x))
    normal = net.LayerNormalization(net.Transpose(x, perm=[0, 2, 3, 1]), scale, shift)
    if spelling == "as in ConvNeXt":
        hidden = net.Relu(net.Add(net.MatMul(normal, net.rng.normal(0, 0.3, (channels, 12))), net.random(12)))
        normal = net.Mul(net.MatMul(hidden, net.rng.normal(0, 0.3, (12, channels))), scale)
    return net.Transpose(normal, perm=[0, 3, 1, 2])


@pytest.mark.parametrize("spelling", ["by hand", "transposed", "as tokens", "as in ConvNeXt"])
def test_a_norm_over_channels_in_a_model_of_any_size(shoal, spelling):
    net = vision.Net([1, 3, 8, 8])
    net.opset = 17
    x = net.conv("x", 3, 6)
    x = net.Add(x, norm_over_channels(net, x, 6, spelling))
    model = leave_size_open(net.write(shoal.folder / "net.onnx", net.Sigmoid(net.conv(x, 6, 3, 1, gain=2))))
    photo = vision.make_photo(shoal.folder / "photo.png", 37, 21)
    shoal("filter", bake(shoal, model), "photo.png", "-o", "shown.png")
    expected = vision.as_picture(vision.run_onnx(model, vision.as_tensor(photo) / 255)[0])
    assert expected.std() > 20
    np.testing.assert_allclose(vision.read_photo(shoal.folder / "shown.png"), expected, atol=1)


def test_a_wide_layer_and_a_concatenation_keep_their_weights_in_the_code(shoal):
    net = vision.Net([1, 3, 16, 16])
    parts = [net.Relu(net.conv("x", 3, channels, 1)) for channels in (32, 28, 6)]
    model = net.write(
        shoal.folder / "net.onnx", net.Sigmoid(net.conv(net.Concat(*parts, axis=1), 66, 3, 1, gain=4))
    )
    photo = vision.make_photo(shoal.folder / "photo.png", 21, 13)
    shader = bake(shoal, model)
    assert "//!TEXTURE" not in shader.read_text() and ": gather" not in shader.read_text()
    shoal("filter", shader, "photo.png", "-o", "shown.png")
    expected = vision.as_picture(vision.run_onnx(model, vision.as_tensor(photo) / 255)[0])
    np.testing.assert_allclose(vision.read_photo(shoal.folder / "shown.png"), expected, atol=1)


@pytest.mark.parametrize(("layers", "is_tiled"), [(5, False), (8, True), (16, True), (60, False)])
def test_tiles_share_a_texture_where_that_spares_an_old_mpv(shoal, layers, is_tiled):
    """Before mpv 0.36, --vo=gpu-next crashes on 64 passes. No layout can spare it the deepest network."""
    net = vision.Net([1, 3, 16, 16])
    channels = 8 if layers == 60 else 26
    x = first = net.conv("x", 3, channels, 1)
    for _ in range(layers):
        x = net.Add(net.Tanh(net.conv(x, channels, channels, 1, group=2)), first)
    model = net.write(shoal.folder / "net.onnx", net.Sigmoid(net.conv(x, channels, 3, 1)))
    text = bake(shoal, model).read_text()
    assert "//!TEXTURE" not in text and ("#define COLUMNS" in text) == is_tiled
    assert (text.count("//!HOOK") <= 52) == (layers < 60)
    if layers == 16:
        photo = vision.make_photo(shoal.folder / "photo.png", 21, 13)
        shoal("filter", "out/net.glsl", "photo.png", "-o", "shown.png")
        expected = vision.as_picture(vision.run_onnx(model, vision.as_tensor(photo) / 255)[0])
        np.testing.assert_allclose(vision.read_photo(shoal.folder / "shown.png"), expected, atol=1)


def make_planar(path, inputs, outputs, zoom):
    net = vision.Net([1, inputs, 16, 16])
    x = net.conv(net.Tanh(net.conv(net.Sub("x", 0.5), inputs, 5, gain=3)), 5, outputs * zoom**2, gain=0.2)
    return net.write(path, net.Add(net.DepthToSpace(x, blocksize=zoom), 0.5))


def write_clip(path, luma, chroma):
    """In full range, with chroma in the middle of its pixels. mpv takes so small a video to be BT.601."""
    kind = "444" if chroma.shape[1:] == luma.shape[1:] else "420jpeg"
    head = f"YUV4MPEG2 W{luma.shape[2]} H{luma.shape[1]} F25:1 C{kind} XCOLORRANGE=FULL\nFRAME\n"
    path.write_bytes(head.encode() + luma.astype(np.uint8).tobytes() + chroma.astype(np.uint8).tobytes())


def enlarged(planes, height, width):
    return vision.bilinear(planes.transpose(1, 2, 0), width, height).transpose(2, 0, 1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("output", slow_after(1, OUTPUTS))
@pytest.mark.parametrize(("inputs", "outputs", "zoom"), [(1, 1, 2), (3, 2, 1), (2, 2, 2)])
def test_luma_and_chroma_are_hooked_as_they_are_stored(shoal, play, inputs, outputs, zoom, output):
    model = make_planar(shoal.folder / "net.onnx", inputs, outputs, zoom)
    planes = vision.make_photo(shoal.folder / "photo.png", 64, 48).transpose(2, 0, 1) // 4 + 96
    luma, chroma = planes[:1], planes[1:, :24, :32]
    write_clip(shoal.folder / "clip.y4m", luma, chroma)
    given = {1: luma, 2: chroma, 3: np.vstack([luma, enlarged(chroma, 48, 64)])}[inputs]
    made = vision.run_onnx(model, given[None] / 255)[0][0].clip(0, 1) * 255
    size = made.shape[1:]
    y, blue, red = np.vstack([made, enlarged(chroma, *size)] if outputs == 1 else [luma, made])
    blue, red = blue - 128, red - 128
    expected = np.dstack([y + 1.402 * red, y - 0.344136 * blue - 0.714136 * red, y + 1.772 * blue]).clip(
        0, 255
    )

    np.testing.assert_allclose(play(model, size, output=output, file="clip.y4m"), expected, atol=3)
    shader = shoal.folder / "out" / "net.glsl"
    assert f"//!HOOK {'LUMA' if outputs == 1 else 'CHROMA'}\n" in shader.read_text()
    shoal("filter", shader, "clip.y4m", "--size", f"{size[1]}x{size[0]}", "-o", "shown.png")
    np.testing.assert_allclose(vision.read_photo(shoal.folder / "shown.png"), expected, atol=3)


@pytest.mark.unsanitized
def test_a_luma_network_runs_on_rgb_too_but_only_in_a_larger_window(shoal, play):
    model = make_planar(shoal.folder / "net.onnx", 1, 1, 2)
    photo = vision.make_photo(shoal.folder / "photo.png", 64, 48)
    sharp = vision.as_picture(vision.run_onnx(model, vision.as_tensor(vision.luma(photo)) / 255)[0])
    blurred = vision.bilinear(photo, 128, 96)
    expected = (blurred - vision.luma(blurred) + sharp).clip(0, 255)
    np.testing.assert_allclose(play(model, (96, 128)), expected, atol=1.5)
    np.testing.assert_allclose(play(model, (48, 64)), photo, atol=1)


@pytest.mark.slow
@pytest.mark.unsanitized
def test_luma_is_read_rightly_from_a_rotated_video(shoal, play):
    """mpv then hands over the plane as it is stored, and turns the coordinates."""
    model = make_planar(shoal.folder / "net.onnx", 1, 1, 2)
    luma = vision.make_photo(shoal.folder / "photo.png", 64, 48)[None, ..., 1]
    write_clip(shoal.folder / "clip.y4m", luma, np.full((2, 24, 32), 128))
    expected = vision.as_picture(vision.run_onnx(model, np.rot90(luma, -1, (1, 2))[None] / 255)[0])
    shown = play(model, (128, 96), "--video-rotate=90", file="clip.y4m")
    np.testing.assert_allclose(shown[..., 1], expected[..., 0], atol=1.5)


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("file", ["tagged.png", "tagged.jpg"])
def test_an_icc_profile_changes_nothing(shoal, play, file):
    """libplacebo then gives MAIN in linear light."""
    vision.make_photo(shoal.folder / "photo.png", 76, 52)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    with Image.open(shoal.folder / "photo.png") as picture:
        picture.save(shoal.folder / file, icc_profile=profile, subsampling=0)
    model = make_planar(shoal.folder / "net.onnx", 3, 3, 1)
    photo = vision.read_photo(shoal.folder / file)
    expected = vision.as_picture(vision.run_onnx(model, vision.as_tensor(photo) / 255)[0])
    assert abs(play(model, (52, 76), output="gpu-next", file=file) - expected).mean() < 2


@pytest.mark.slow
@pytest.mark.unsanitized
def test_ffmpeg_runs_it_on_vulkan(shoal, mesa):
    model = make_planar(shoal.folder / "net.onnx", 1, 1, 2)
    planes = vision.make_photo(shoal.folder / "photo.png", 64, 48).transpose(2, 0, 1)
    write_clip(shoal.folder / "clip.y4m", planes[:1], planes[1:] * 0 + 128)
    stages = (
        f"hwupload,libplacebo=w=128:h=96:custom_shader_path={bake(shoal, model)},hwdownload,format=yuv444p"
    )
    clip, shown = shoal.folder / "clip.y4m", shoal.folder / "shown.yuv"
    ffmpeg("-init_hw_device", "vulkan", "-i", clip, "-vf", stages, shown)
    expected = vision.run_onnx(model, planes[None, :1] / 255)[0].clip(0, 1).ravel() * 255
    np.testing.assert_allclose(np.fromfile(shown, np.uint8)[: 128 * 96], expected, atol=2)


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
        (lambda net: net.Softmax("x", axis=2), "works at any size"),
    ],
)
def test_a_network_that_is_tied_to_its_size_is_refused(shoal, build, message):
    net = vision.Net([1, 3, 24, 24])
    model = net.write(shoal.folder / "net.onnx", build(net))
    assert message in shoal("bake", model, "--to", "mpv", "-o", "out", status=1).stderr
    assert not (shoal.folder / "out").exists()


def test_a_layer_that_mpv_could_not_hold_is_refused(shoal):
    net = vision.Net([1, 3, 4, 4])
    model = net.write(shoal.folder / "net.onnx", net.conv(net.conv("x", 3, 70_000, 1), 70_000, 3, 1))
    assert "is too large for mpv" in shoal("bake", model, "--to", "mpv", "-o", "out", status=1).stderr


def test_a_mean_over_a_large_picture_asks_for_a_smaller_shape(shoal):
    net = vision.Net([1, 3, 720, 1280])
    model = net.write(shoal.folder / "net.onnx", net.Mul("x", net.GlobalAveragePool("x")))
    assert "--shape, such as 256x256" in shoal("bake", model, "--to", "mpv", "-o", "out", status=1).stderr
    assert ": pool" in bake(shoal, model, "--shape", "256x256").read_text()


def test_a_model_of_any_size_may_not_resize_to_a_fixed_one(shoal):
    net = vision.Net([1, 3, 8, 8])
    model = net.write(shoal.folder / "net.onnx", net.Resize("x", "", "", [1, 3, 96, 96], mode="linear"))
    result = shoal("bake", leave_size_open(model), "--to", "mpv", "-o", "out", status=1)
    assert "is always 1x3x96x96" in result.stderr


@pytest.mark.parametrize(
    ("inputs", "outputs", "options", "message"),
    [(2, 3, [], "two as well"), (3, 2, ["--linear"], "linear light"), (3, 2, ["--order", "bgr"], "an order")],
)
def test_chroma_is_no_colour(shoal, inputs, outputs, options, message):
    model = make_planar(shoal.folder / "net.onnx", inputs, outputs, 1)
    assert message in shoal("bake", model, "--to", "mpv", "-o", "out", *options, status=1).stderr
