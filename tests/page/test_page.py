"""build/shoal-bake.html in headless Chromium, beside the command and ONNX Runtime."""

import base64
import re

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.bake import recurrent, vision, yolo
from tests.bake.families import FAMILIES
from tests.bake.operator_cases import Cases
from tests.helpers import ROOT
from tests.page.driver import PAGE, Page

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

HOSTS = {"unity": "Unity and VRChat", "webgl": "A web page", "gl": "OpenGL", "mpv": "mpv"}


def assert_same_as_command(shoal, page, model, *options, hosts=("unity",)):
    """Returns the last host's files."""
    for host in hosts:
        if not page.browser.evaluate(f"{page.field(HOSTS[host])}.checked"):
            page.fill({HOSTS[host]: True})
        assert page.text("#problem") == ""
        folder = shoal.folder / f"{model.stem} {host}"
        assert page.text("#summary") == shoal("bake", model, "--to", host, *options, "-o", folder).stdout
        files = {
            str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()
        }
        saved = page.saved_files()
        assert saved.keys() == files.keys()
        assert [name for name in files if saved[name] != files[name]] == []
        if host in ("unity", "mpv"):
            single = page.save()
            assert single.suffix == {"unity": ".unitypackage", "mpv": ".glsl"}[host]
            assert single.read_bytes() == files[single.name]
    return files


def shown(shoal, page):
    address = page.ask("#view", "toDataURL()")
    return vision.read_photo(shoal.write("shown.png", base64.b64decode(address.split(",")[1])))


def edit(path, change):
    model = onnx.load(path)
    change(model)
    onnx.save(model, path)
    return path


def leave_open(port, **symbols):
    for symbol, axis in symbols.items():
        port.type.tensor_type.shape.dim[axis].dim_param = symbol


def test_yunet_bakes_to_the_same_bytes_and_finds_the_astronaut(shoal, shared, page):
    model = shared / "models/yunet_n_320.onnx"
    page.drop(model, shared / "images/astronaut.png")
    assert page.results() == ["face 0.94"]
    rows, columns = np.nonzero(np.all(abs(shown(shoal, page).astype(int) - (85, 246, 85)) < 3, axis=2))
    np.testing.assert_allclose([columns.min(), rows.max()], [179.7, 177.3], atol=3)  # by ONNX Runtime
    assert_same_as_command(shoal, page, model, "--detect", "yunet", hosts=["unity", "webgl", "gl"])


def test_yolox_bakes_to_the_same_bytes(shoal, shared, page):
    model, labels = shared / "models/yolox_nano.onnx", shared / "models/coco_classes.txt"
    page.choose(labels, model)
    assert page.text("#labels-found").startswith("It finds: person, bicycle")
    options = ["--detect", "yolox", "--labels", labels]
    assert_same_as_command(shoal, page, model, *options, hosts=["unity", "webgl", "gl"])
    assert page.fill({"mpv": True}).startswith("mpv needs")


def test_each_kind_of_detector_is_told_and_baked(shoal, page):
    models = {
        "yunet": vision.make_yunet(shoal.folder / "a.onnx"),
        "yolox": vision.make_yolox(shoal.folder / "b.onnx"),
        "yolo": yolo.make(shoal.folder / "c.onnx", "segment"),
    }
    for (kind, model), host in zip(models.items(), ["unity", "webgl", "gl"], strict=True):
        page.choose(model)
        assert page.value("Detector") == kind
        assert_same_as_command(shoal, page, model, "--detect", kind, hosts=[host])
    assert page.text("#labels-found") == f"It finds: {', '.join(yolo.NAMES.values())}."
    assert "suit only that size; leave out the sizes under “Inputs”" in page.fill({"Width": "128"})


def test_every_operator_bakes_to_the_same_bytes(shoal, page):
    """The module has another compiler and another maths library than the command."""
    for seed, family in enumerate(FAMILIES):
        cases = Cases(21, [0, seed])
        family(cases)
        model = cases.save(shoal.folder).rename(shoal.folder / f"{family.__name__}.onnx")
        page.choose(model)
        assert_same_as_command(shoal, page, model, hosts=["webgl"])


def test_every_setting_reaches_the_command(shoal, page):
    model = vision.make_yolox(shoal.folder / "detector (1).v2.onnx")
    settings = {
        "Least score": ("--threshold", "0.4"),
        "Most overlap": ("--overlap", "1/3"),
        "Most boxes": ("--max-boxes", "5"),
        "Channel order": ("--order", "rgb"),
        "Fit": ("--fit", "centre"),
        "Mean": ("--mean", "1,2,3"),
        "Scale": ("--scale", "1/7"),
        "Padding's grey": ("--pad", "9"),
        "Precision": ("--precision", "fp32"),
        "Chain": ("--chain", "cameras"),
        "Largest texture": ("--max-texture", "256"),
    }
    page.choose(model)
    page.fill({label: value for label, (_, value) in settings.items()})
    page.fill({"The model works on linear light": True, "Width": "96"})
    page.fill({"Least score": "0,4"})
    options = [word for pair in settings.values() for word in pair]
    size = f"96x{vision.SIDE}"
    assert_same_as_command(shoal, page, model, *options, "--detect", "yolox", "--linear", "--shape", size)

    model, _ = vision.make_depth(shoal.folder, 1)
    page.choose(model)
    page.fill({"Show the output as": "picture", "Result's range": "3,43", "Colour values": "signed"})
    options = ["--result", "picture", "--result-range", "3,43", "--mean", "127.5", "--scale", "1/127.5"]
    assert_same_as_command(shoal, page, model, *options)


def test_the_form_has_every_option_of_the_command(shoal, page):
    flags = set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", shoal("bake", "--help").stdout, re.MULTILINE))
    named = page.browser.evaluate("[...document.querySelectorAll('[name^=\"--\"]')].map(item => item.name)")
    by_other_controls = {"--shape", "--constant", "--state", "--sample", "--labels"}
    for_the_command_alone = {"--output", "--force", "--timeout", "--one-value-per-texel", "--help"}
    assert set(named) == flags - by_other_controls - for_the_command_alone


def test_an_upscaler_for_mpv_on_a_picture_and_the_webcam(shoal, page):
    page.choose(vision.UPSCALER)
    assert_same_as_command(shoal, page, vision.UPSCALER, hosts=["mpv"])

    photo = vision.make_photo(shoal.folder / "photo.png", 30, 20)
    page.fill({"Width": "30", "Height": "20"})
    page.choose(shoal.folder / "photo.png", chooser="#file")
    expected = vision.as_picture(vision.run_onnx(vision.UPSCALER, vision.as_tensor(photo) / 255)[0])
    np.testing.assert_allclose(shown(shoal, page), expected, atol=1.5)

    page.ask("#webcam", "click()")
    page.fill({"Width": "16"})  # the webcam goes on, with the new network
    page.browser.wait_for("document.getElementById('view').width == 32")
    red, green, blue = np.median(shown(shoal, page), (0, 1))  # Chromium's stand-in films a green field
    assert green > red + 50 and green > blue + 50
    page.ask("#webcam", "click()")
    assert page.text("#webcam") == "Start the webcam"


def test_states_are_guessed_and_inputs_fixed(shoal, page):
    model = recurrent.make(shoal.folder / "net.onnx")
    page.choose(model)
    assert_same_as_command(shoal, page, model, *recurrent.STATES)
    assert "Fill in the value of 'count'" in page.fill({"Comes from": "fixed"}, index=2)
    page.fill({"Value": "0.5"})
    assert_same_as_command(shoal, page, model, *recurrent.STATES[:2], "--constant", "count=0.5", hosts=["gl"])


def test_open_sizes_are_asked_for(shoal, page):
    net = vision.Net([3, 1, 4])
    model = net.write(
        shoal.folder / "net.onnx", net.LSTM("x", net.random(1, 8, 4), net.random(1, 8, 2), hidden_size=2)
    )
    edit(model, lambda model: leave_open(model.graph.input[0], steps=0, batch=1))
    assert "Fill in axis 1" in page.choose(model)
    assert "“Axis 0 (steps)” needs a whole number" in page.fill(
        {"Axis 0 (steps)": "2.5", "Axis 1 (batch)": "2"}
    )
    page.fill({"Axis 0 (steps)": "3"})
    assert_same_as_command(shoal, page, model, "--shape", "3x2x4")
    assert "cannot be tried here" in page.text("#status")


def test_an_open_picture_is_given_a_size_but_not_for_mpv(shoal, page):
    net = vision.Net([1, 3, 8, 8])
    model = net.write(shoal.folder / "net.onnx", net.conv("x", 3, 3))
    page.choose(edit(model, lambda model: leave_open(model.graph.input[0], height=2, width=3)))
    assert_same_as_command(shoal, page, model, "--shape", "256x256")
    assert_same_as_command(shoal, page, model, hosts=["mpv"])

    page.choose(edit(model, lambda model: onnx.helper.set_model_props(model, {"imgsz": "[32, 64]"})))
    assert_same_as_command(shoal, page, model, "--shape", "64x32", hosts=["gl"])


def test_colour_values_come_from_the_metadata(shoal, page):
    said = {"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "Normalized_1_1"}
    model, _ = vision.make_depth(shoal.folder, 1)
    page.choose(edit(model, lambda model: onnx.helper.set_model_props(model, said)))
    assert page.text("#picture-found") == "The model gets BGR values from −1 to 1, stretched to 12×9."


def test_weights_in_another_file(shoal, page):
    model, data = shoal.folder / "net.onnx", shoal.folder / "net.onnx.data"
    whole = onnx.load(vision.UPSCALER)
    onnx.save(whole, model, save_as_external_data=True, location=data.name, size_threshold=64)
    assert page.drop(model) == "The model keeps its weights in net.onnx.data. Drop or choose that too."
    assert "is truncated" in page.drop(shoal.write("short/net.onnx.data", data.read_bytes()[:-1]))
    assert page.drop(data) == ""
    assert_same_as_command(shoal, page, model, hosts=["mpv"])

    assert "Drop or choose that too" in page.drop(model)  # it may be a later model, with other weights
    assert page.drop(data, model, vision.UPSCALER) == ""
    assert page.text("#notice").startswith("Not used: upscaler.onnx.")


def test_typical_pictures_keep_floats_as_in_the_command(shoal, page):
    net = vision.Net([1, 3, 6, 5])
    large = net.conv(net.Relu(net.conv("x", 3, 3, 1)), 3, 5, gain=1e5)
    small = net.conv(net.Relu(large), 5, 3, 1, gain=1e-5)
    model = net.write(shoal.folder / "net.onnx", net.conv(net.Relu(small), 3, 2, 1))
    photos = [shoal.folder / "a.png", shoal.folder / "b.png"]
    vision.make_photo(photos[0], 5, 6), vision.make_photo(photos[1], 20, 9)
    page.choose(model)
    assert "kept in fp32" not in page.text("#summary")
    assert page.choose(shoal.write("notes.png", "text"), chooser="#samples").startswith(
        "notes.png is not a picture"
    )
    assert page.choose(*photos, chooser="#samples") == ""

    expected = shoal(
        "bake", model, "--to", "unity", *(f"--sample={path}" for path in photos), "-o", "out"
    ).stdout
    errors = [float(re.findall(r"error +(\S+)", text)[0]) for text in (page.text("#summary"), expected)]
    assert "kept in fp32" in expected and errors[0] == pytest.approx(errors[1], rel=0.2)
    assert page.save().read_bytes() == (shoal.folder / "out/net.unitypackage").read_bytes()


def test_names_stay_text(shoal, page):
    model = vision.make_yolox(shoal.folder / "--<img src=x>&.onnx", vision.HOSTILE)
    labels = ["</script><img src=x>", "<i>`${a}` \\", "猫"]
    names = shoal.write("<i>.txt", "\r\n".join([*labels, ""]).encode("utf-16"))
    photo = vision.make_photo(shoal.folder / "photo.png", 128, 96)
    page.drop(model, names, shoal.folder / "photo.png")
    found = [line.rsplit(" ", 1)[0] for line in page.results()]
    assert found == [labels[int(row[1])] for row in vision.detect(model, photo)]
    assert page.text("#inputs code") == vision.HOSTILE
    assert page.browser.evaluate("document.querySelectorAll('img, i').length") == 0
    page.fill({"Width": "32"})
    options = ["--detect", "yolox", "--labels", names, "--shape", f"32x{vision.SIDE}"]
    assert_same_as_command(shoal, page, model, *options)

    net = vision.Net([1, 4])
    assert "<img src=x" in page.choose(
        net.write(shoal.folder / "net.onnx", net.NonZero("x", output=vision.HOSTILE))
    )
    assert page.browser.evaluate("document.querySelectorAll('img, i').length") == 0


def test_bad_files_are_explained(shoal, page):
    whole = vision.make_yolox(shoal.folder / "net.onnx").read_bytes()
    nested = b""
    for _ in range(4000):  # a graph in an attribute of a node of a graph
        for tag in (b"\x32", b"\x2a", b"\x0a"):
            size = len(nested)
            nested = tag + bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + nested
    size = len(nested)
    nested = b"\x3a" + bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + nested
    for name, content, words in [
        ("half.onnx", whole[: len(whole) // 2], "truncated or damaged. Download or export it again."),
        ("empty.onnx", b"", "The file is empty."),
        ("pointer.onnx", b"version https://git-lfs.github.com/spec/v1\n", "with the download button"),
        ("link.onnx", b"\n\n<!DOCTYPE html>\n<html>", "link.onnx is a web page about the model."),
        ("nested.onnx", nested, "truncated or damaged"),
        ("best.pt", b"PK", "best.pt is not in the ONNX format"),
    ]:
        assert words in page.choose(shoal.write(name, content))
        assert not page.ask("#save-zip", "checkVisibility()")

    assert page.choose(shoal.write("no extension", whole)) == ""
    assert page.drop(shoal.write("two.txt", "a\nb\n")) == (
        "two.txt: there are 2 labels, but the model has 3 classes. "
        "To do without this list, press “Remove” beside “Class names”."
    )
    assert "not in UTF-8" in page.drop(shoal.write("old.txt", "café\nb\nc\n".encode("cp1252")))
    page.ask("#labels-remove", "click()")
    assert page.settle() == ""
    assert page.fill({"Least score": "50%"}) == "“Least score” needs a number above 0, up to 1, not '50%'."
    shoal.write("no extension", whole[:9])
    assert "have changed since you chose it" in page.fill({"Least score": ""})


def test_a_stray_file_costs_neither_the_model_nor_its_settings(shoal, page):
    vision.make_photo(shoal.folder / "photo.png", 128, 96)
    page.drop(vision.make_yolox(shoal.folder / "net.onnx"))
    page.fill({"Most boxes": "5"})
    page.drop(shoal.folder / "photo.png")
    for stray in (shoal.write("clip.mp4", "film"), shoal.write("data.yaml", "names:"), shoal.folder):
        assert page.drop(stray) == ""
        assert page.text("#notice").startswith(f"Not used: {stray.name}.")
    assert page.results()

    assert page.drop(shoal.write("IMG.HEIC", "photo")) == ""
    assert page.text("#status") == "IMG.HEIC is not a picture that this browser can read."
    assert page.results() == [] and not page.ask("#view", "checkVisibility()")
    assert page.value("Most boxes") == "5" and page.save().name == "net.unitypackage"


def test_a_classifier_is_tried_with_its_names(shoal, page):
    net = vision.Net([1, 3, 4, 4])
    model = net.write(shoal.folder / "net.onnx", net.Flatten(net.GlobalAveragePool("x")))
    edit(model, lambda model: onnx.helper.set_model_props(model, {"names": str({0: "a", 1: "b's", 2: "c"})}))
    photo = shoal.folder / "photo.png"
    Image.new("RGB", (4, 4), (51, 204, 102)).save(photo)

    def best(*paths):
        assert page.drop(*paths) == ""
        return page.results()[0].split("largest: ")[1]

    assert best(model, photo) == "b's 0.800, c 0.400, a 0.200"
    names = shoal.write("names.txt", "red\r\n<i>green\r\nblue\r\n\r\n".encode("utf-8-sig"))
    assert best(names) == "<i>green 0.800, blue 0.400, red 0.200"
    assert best(shoal.write("two.txt", "a\nb\n")) == "[1] 0.800, [2] 0.400, [0] 0.200"


def test_every_field_that_a_message_names_has_words_on_the_page():
    strings = re.findall(r'".*"', "\n".join(path.read_text() for path in (ROOT / "src/bake").rglob("*.c")))
    named = set(re.findall(r"Shoal\w+\.\w+", "\n".join(strings))) - {"ShoalBakeOptions.force"}
    assert named == set(re.findall(r'"(Shoal\w+\.\w+)":', (ROOT / "src/page/web/words.js").read_text()))


def test_a_size_past_32_bits_is_a_lack_of_memory(shoal, page):
    """The results of 16 samples, each of 2^26 floats, take exactly 4 GiB."""
    net = vision.Net([1, 1, 8, 8])
    model = net.write(shoal.folder / "net.onnx", net.Resize("x", "", [1.0, 1.0, 1024.0, 1024.0]))
    vision.make_photo(shoal.folder / "photo.png", 8, 8)
    assert page.choose(model) == ""
    assert "ran out of memory" in page.choose(*[shoal.folder / "photo.png"] * 16, chooser="#samples")

    with (shoal.folder / "huge.onnx").open("wb") as file:
        file.truncate((1 << 32) + 8)
    assert "ran out of memory" in page.choose(shoal.folder / "huge.onnx")
    assert page.choose(vision.UPSCALER) == ""


def test_a_crash_is_explained_and_a_bake_can_be_stopped(page):
    """For one job, the worker is given a module whose start traps, or never returns."""

    def sabotage(code):
        body = [0, *code, 0x0B]
        module = [
            *b"\0asm\1\0\0\0",
            1,
            4,
            1,
            0x60,
            0,
            0,
            3,
            2,
            1,
            0,
            8,
            1,
            0,
            10,
            len(body) + 2,
            1,
            len(body),
            *body,
        ]
        page.browser.evaluate(f"""Worker.prototype.postMessage = (send => function (job) {{
            Worker.prototype.postMessage = send;
            send.call(this, {{ ...job, module: new WebAssembly.Module(new Uint8Array({module})) }});
            window.isSent = true;
        }})(Worker.prototype.postMessage), window.isSent = false""")

    sabotage([0x00])
    assert page.choose(vision.UPSCALER).startswith("The baker crashed on this model.")
    sabotage([0x03, 0x40, 0x0C, 0, 0x0B])
    page.browser.choose_file("#model", vision.UPSCALER)
    page.browser.wait_for("window.isSent")
    page.ask("#cancel", "click()")
    assert page.text("#progress") == "Stopped."
    page.browser.evaluate("new Promise(done => setTimeout(done, 100))")
    page.ask("#again", "click()")
    assert page.settle() == "" and page.text("#summary").startswith("passes")


def test_it_suits_a_keyboard_and_a_narrow_window(shoal, page):
    page.drop(vision.make_yolox(shoal.folder / f"{'long' * 30}.onnx", "name" * 40))
    page.browser.evaluate("document.querySelectorAll('main details').forEach(fold => fold.open = true)")
    nodes = page.browser.call("Accessibility.getFullAXTree")["nodes"]
    roles = ("button", "textbox", "combobox", "radio", "checkbox")
    names = [node["name"]["value"] for node in nodes if node.get("role", {}).get("value") in roles]
    assert len(names) > 20 and all(names)

    page.browser.evaluate(
        "document.onkeyup = () => (window.visited ??= new Set()).add(document.activeElement)"
    )
    for _ in range(len(names) + 6):
        for step in ("keyDown", "keyUp"):
            page.browser.call("Input.dispatchKeyEvent", type=step, key="Tab", windowsVirtualKeyCode=9)
    assert (
        page.browser.evaluate("""[...document.querySelectorAll('button, select, input:not([type=radio])')]
        .filter(item => item.checkVisibility() && !visited.has(item)).map(item => item.outerHTML)""")
        == []
    )

    page.browser.call(
        "Emulation.setDeviceMetricsOverride", width=320, height=600, deviceScaleFactor=1, mobile=False
    )
    overflow = page.ask("html", "scrollWidth") - page.ask("html", "clientWidth")
    page.fill({"Width": "wide"})
    page.ask("#inputs", "scrollIntoView()")
    complaint_ends = page.ask("#problem", "getBoundingClientRect().bottom")
    page.browser.call("Emulation.clearDeviceMetricsOverride")
    assert overflow == 0 and 0 < complaint_ends <= 600


def test_it_may_reach_nothing_and_holds_its_licences(built, browser, tmp_path):
    page = Page(browser, tmp_path)
    assert (
        browser.evaluate("""new Promise(done => {
        document.addEventListener("securitypolicyviolation", event => done(event.effectiveDirective));
        fetch("data:,").then(() => done("allowed"), () => {});
    })""")
        == "connect-src"
    )
    licences = page.text("#licences")
    for holder in (
        "Mark Adler",
        "Petri Lehtinen",
        "Dave Benson",
        "Tim Kientzle",
        "Rich Felker",
        "LLVM",
        "ONNX",
    ):
        assert holder in licences
    assert (ROOT / "LICENSE").read_text() in licences and "END OF TERMS AND CONDITIONS" in licences
    assert PAGE.stat().st_size < 2 << 20
