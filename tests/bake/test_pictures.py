"""From a photo to a network's input, and from its outputs to boxes and pictures, through `infer`."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.bake import vision
from tests.helpers import ROOT


@pytest.fixture(params=["cpu", "gl"])
def either(request):
    if request.param == "gl":
        request.getfixturevalue("mesa")
    return request.param


def infer(shoal, source, device="cpu", output="out.npz"):
    shoal("infer", "net", "--input", source, "-o", output, "--device", device)
    return (
        dict(np.load(shoal.folder / output))
        if output.endswith(".npz")
        else vision.read_photo(shoal.folder / output)
    )


def bake_identity(shoal, shape, *options):
    net = vision.Net(shape)
    model = net.write(shoal.folder / "net.onnx", net.Identity("x", output="y"))
    shoal("bake", model, "--to", "gl", "-o", "net", "--precision", "fp32", *options)


@pytest.mark.parametrize(
    ("fit", "photo_size", "size", "corner"),
    [
        ("stretch", (45, 14), (21, 16), (0, 0)),
        ("letterbox", (45, 14), (21, 6), (0, 0)),
        ("letterbox", (5, 9), (8, 16), (0, 0)),
        ("centre", (45, 14), (21, 6), (0, 5)),
        ("crop", (45, 14), (51, 16), (-15, 0)),
        ("crop", (1, 1), (21, 21), (0, -3)),
    ],
)
def test_a_photo_is_fitted(shoal, fit, photo_size, size, corner):
    photo = vision.make_photo(shoal.folder / "photo.png", *photo_size)
    expected = Image.new("RGB", (21, 16), (77, 77, 77))
    expected.paste(Image.fromarray(vision.bilinear(photo, *size).astype(np.uint8)), corner)
    bake_identity(shoal, [1, 3, 16, 21], "--fit", fit, "--pad", 77, "--scale", 1)
    difference = abs(infer(shoal, "photo.png")["y"] - vision.as_tensor(np.asarray(expected)))
    assert difference.max() < 1.001 and difference.mean() < 0.05  # an exact half may round either way


def test_channels_are_ordered_and_normalised(shoal, either):
    photo = vision.make_photo(shoal.folder / "photo.png", 7, 5)
    bake_identity(shoal, [1, 5, 7, 3], "--order", "bgr", "--mean", "0,20,30", "--scale", "1/2,1/4,-1")
    expected = (photo[..., ::-1] - [0, 20, 30]) * [1 / 2, 1 / 4, -1]
    np.testing.assert_allclose(infer(shoal, "photo.png", either)["y"][0], expected, atol=1e-4)


def test_one_channel_is_luma_and_light_can_be_linear(shoal):
    photo = vision.make_photo(shoal.folder / "photo.png", 7, 5) / 255
    light = np.where(photo <= 0.04045, photo / 12.92, ((photo + 0.055) / 1.055) ** 2.4)
    bake_identity(shoal, [1, 1, 5, 7], "--linear")
    np.testing.assert_allclose(
        infer(shoal, "photo.png")["y"], vision.as_tensor(vision.luma(light)), atol=1e-4
    )


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ([1, 3, 12, 18], "--order bgr --mean 10,20,30 --scale 1,2,3"),
        ([1, 12, 18, 3], "--linear --result-range 0,1"),
        ([1, 1, 12, 18], "--mean 127.5 --scale 2/255"),
        ([1, 1, 12, 30], "--fit centre --linear"),
    ],
)
def test_an_identity_gives_the_photo_back(shoal, shape, options):
    photo = vision.make_photo(shoal.folder / "photo.png", 18, 12)
    bake_identity(shoal, shape, *options.split())
    result = infer(shoal, "photo.png", output="out.png")
    margin = (result.shape[1] - 18) // 2
    np.testing.assert_allclose(result[:, margin : margin + 18], photo, atol=1)
    assert not result[:, :margin].any()


@pytest.mark.parametrize("kind", ["yolox", "yunet"])
def test_boxes_are_those_of_greedy_suppression(shoal, either, kind):
    model = getattr(vision, f"make_{kind}")(shoal.folder / "net.onnx")
    photo = vision.make_photo(shoal.folder / "photo.png", 96, 128)
    shoal("bake", model, "--to", "gl", "-o", "net", "--detect", kind, "--precision", "fp32")
    expected = vision.detect(model, photo)
    assert len(expected) > 5
    vision.assert_same_boxes(
        vision.read_boxes(infer(shoal, "photo.png", either)["detections"], 96, 128), expected
    )


@pytest.mark.parametrize("spread", [0, 255], ids=["equal scores", "noise"])
def test_a_tensor_gives_boxes_under_other_limits(shoal, spread):
    model = vision.make_yolox(shoal.folder / "net.onnx")
    values = 128 + spread * np.random.default_rng(3).normal(size=(1, 3, vision.SIDE, vision.SIDE))
    np.save(shoal.folder / "x.npy", values.astype(np.float32))
    options = ["--detect", "yolox", "--threshold", 0.1, "--overlap", 0.2, "--max-boxes", 100]
    shoal("bake", model, "--to", "gl", "-o", "net", "--precision", "fp32", *options)
    outputs = infer(shoal, "x.npy")
    expected = vision.decode([outputs["x rows"]], 0.1, 0.2)
    assert 5 < len(expected) < 84
    vision.assert_same_boxes(vision.read_boxes(outputs["detections"], vision.SIDE, vision.SIDE), expected)


def test_boxes_are_printed_and_drawn(shoal):
    model = vision.make_yolox(shoal.folder / "net.onnx")
    photo = vision.make_photo(shoal.folder / "photo.png", 384, 256)
    labels = ["traffic light", "crème brûlée", "%s%n"]
    shoal.write("labels.txt", "\ufeff" + " \r\n".join(labels) + "\r\n\r\n")
    options = ["--detect", "yolox", "--labels", "labels.txt", "--max-boxes", 1, "--precision", "fp32"]
    shoal("bake", model, "--to", "gl", "-o", "net", *options)
    printed = shoal("infer", "net", "--input", "photo.png", "-o", "out.png").stdout
    score, label, *box = vision.detect(model, photo)[0]
    assert printed.startswith(labels[int(label)])
    np.testing.assert_allclose(
        [float(n) for n in re.findall(r"-?\d+\.\d+", printed)], [score, *box], atol=0.3
    )

    changed = np.any(vision.read_photo(shoal.folder / "out.png") != photo, -1)
    left, top, right, bottom = np.clip(np.round(box), 0, [384, 256] * 2).astype(int)
    assert changed[bottom - 1, left:right].all() and changed[top:bottom, right - 1].all()
    assert not changed[bottom:].any() and not changed[top + 16 : bottom - 3, left + 3 : right - 3].any()


def focus_of(shoal, photo, size):
    """Where the autofocus example draws its frame."""
    np.save(shoal.folder / "boxes.npy", infer(shoal, photo)["detections"])
    options = ["--channel", f"0={photo}", "--channel", f"1={shoal.folder / 'boxes.npy'},vflip=false"]
    shown = shoal.render(
        ROOT / "examples/autofocus/main.glsl", "-I", shoal.folder / "net", *options, size=size
    )
    return np.argwhere(np.all(shown == (0, 1, 0, 1), -1)).mean(0)[::-1] + 0.5


def test_autofocus_takes_the_largest_face(shoal):
    model = vision.make_yunet(shoal.folder / "net.onnx")
    faces = vision.detect(model, vision.make_photo(shoal.folder / "photo.png", 128, 96))
    largest = np.prod(faces[:, 4:6] - faces[:, 2:4], 1).argmax()
    assert largest != 0
    shoal("bake", model, "--to", "gl", "-o", "net", "--detect", "yunet", "--precision", "fp32")
    np.testing.assert_allclose(
        focus_of(shoal, shoal.folder / "photo.png", "512x384") / 4, faces[largest, 6:8], atol=0.5
    )


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("name", vision.YOLOX_NANO)
def test_yolox_nano_finds_what_onnx_runtime_does(shoal, shared, mesa, name):
    photo = shared / "images" / f"{name}.png"
    shoal("bake", shared / "models/yolox_nano.onnx", "--to", "gl", "-o", "net", "--detect", "yolox")
    found = vision.read_boxes(infer(shoal, photo, "gl")["detections"], *vision.read_photo(photo).shape[1::-1])
    vision.assert_same_boxes(found, np.array(vision.YOLOX_NANO[name]), score=0.01, pixels=2)


@pytest.mark.slow
@pytest.mark.unsanitized
def test_yunet_finds_the_astronauts_eyes(shoal, shared):
    model, photo = shared / "models/yunet_n_320.onnx", shared / "images/astronaut.png"
    shoal("bake", model, "--to", "gl", "-o", "net", "--detect", "yunet")
    found = vision.read_boxes(infer(shoal, photo)["detections"], 512, 512)
    expected = vision.detect(model, vision.read_photo(photo), 320)
    vision.assert_same_boxes(found, expected, score=0.01, pixels=2)
    grey = vision.luma(vision.read_photo(photo))[..., 0]
    for x, y in found[0, 6:10].reshape(2, 2).astype(int):  # a dark pupil is near, on light skin
        assert grey[y - 6 : y + 7, x - 6 : x + 7].min() < 30 and grey[y + 15, x] > 150


@pytest.mark.slow
@pytest.mark.unsanitized
def test_the_training_script_makes_a_model_that_beats_bilinear(shoal):
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    script = vision.UPSCALER.with_name("train.py")
    subprocess.run(
        [sys.executable, script, "--steps", "200", "-o", "new.onnx"],
        cwd=shoal.folder,
        env=one_thread,
        check=True,
    )
    shoal("render", ROOT / "examples/arcade.glsl", "--size", "192x108", "--time", 10, "-o", "large.png")
    large = vision.read_photo(shoal.folder / "large.png")
    Image.fromarray(large).reduce(2).save(shoal.folder / "small.png")
    blurred = vision.bilinear(vision.read_photo(shoal.folder / "small.png"), 192, 108)
    for model in ("new.onnx", vision.UPSCALER):
        shoal("bake", model, "--to", "gl", "-o", "net", "--shape", "96x54")
        sharp = infer(shoal, "small.png", output="out.png").astype(float)
        assert np.mean((sharp - large) ** 2) < 0.85 * np.mean((blurred - large) ** 2)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--detect yunet", 1, "no output cls_8"),
        ("--detect yolox --to mpv", 1, "cannot run a detector"),
        ("--detect yolox --labels two.txt", 1, "2 labels, but the model has 3 classes"),
        ("--detect yolox --labels absent.txt", 1, "absent.txt"),
        ("--detect ssd", 2, "yolox, yunet or yolo"),
        ("--detect yolox --max-boxes 257", 2, "1 to 256"),
        ("--detect yolox --threshold nan", 2, "above 0"),
        ("--threshold 0.5", 2, "--detect"),
        ("--chain crt", 2, "unity"),
        ("--scale 1/0", 2, "one number"),
        ("--scale 0", 2, "other than 0"),
        ("--mean 1,2", 2, "three"),
    ],
)
def test_bad_options_are_named(shoal, options, status, message):
    model = vision.make_yolox(shoal.folder / "net.onnx")
    shoal.write("two.txt", "a\nb")
    host = [] if "--to" in options else ["--to", "gl"]
    assert message in shoal("bake", model, *host, "-o", "net", *options.split(), status=status).stderr


@pytest.mark.parametrize(
    ("shape", "better"), [("40x64", "64x64"), ("x7=100x33", "x7=128x64"), ("1x3x96x72", "1x3x96x96")]
)
def test_a_size_that_does_not_halve_evenly_is_given_one_that_does(shoal, shape, better):
    net = vision.Net([1, 3, 32, 32], "x7")
    coarse = net.MaxPool("x7", kernel_shape=[32, 32], strides=[32, 32])
    model = net.write(
        shoal.folder / "net.onnx", net.Add("x7", net.Resize(coarse, "", [1.0, 1.0, 32.0, 32.0]))
    )
    complaint = shoal("bake", model, "--shape", shape, "-o", "net", status=1).stderr
    assert f"try multiples of 32, such as {better} (" in complaint
    shoal("bake", model, "--shape", better, "-o", "net")


def test_no_size_is_offered_that_would_fail_too(shoal):
    net = vision.Net([1, 3, 8, 8])
    model = net.write(shoal.folder / "net.onnx", net.Add("x", np.arange(64.0).reshape(8, 8)))
    assert "suit only that size" in shoal("bake", model, "--shape", "20x20", "-o", "net", status=1).stderr


def test_yunet_at_an_uneven_size_is_still_yunet(shoal):
    model = vision.make_yunet(shoal.folder / "net.onnx")
    complaint = shoal("bake", model, "--detect", "yunet", "--shape", "100x64", "-o", "net", status=1).stderr
    assert "YuNet's width and height must be multiples of 32, unlike 100x64" in complaint


def test_a_model_is_baked_before_it_is_analysed(shoal):
    bake_identity(shoal, [1, 3, 8, 8])
    assert "is a model; analyze the folder" in shoal("analyze", "net.onnx", status=2).stderr
    (shoal.folder / "net").rename(shoal.folder / "baked.onnx")
    assert "iris" in shoal("analyze", "baked.onnx", "--machine", "iris").stdout


def test_what_is_no_picture_is_refused(shoal):
    vision.make_photo(shoal.folder / "photo.png", 4, 4)
    bake_identity(shoal, [1, 3, 8, 8])
    assert (
        "not YOLOX"
        in shoal("bake", "net.onnx", "--to", "gl", "-o", "b", "--detect", "yolox", status=1).stderr
    )
    bake_identity(shoal, [1, 10])
    assert "picture" in shoal("infer", "net", "--input", "photo.png", "-o", "out.npz", status=1).stderr
    assert "1x10" in shoal("bake", "net.onnx", "--to", "gl", "-o", "b", "--mean", "0,1,2", status=1).stderr
    np.save(shoal.folder / "x.npy", np.zeros((1, 10), np.float32))
    assert "neither" in shoal("infer", "net", "--input", "x.npy", "-o", "out.png", status=1).stderr
