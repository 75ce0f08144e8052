"""The webgl host's page and module, in headless Chromium."""

import base64
import contextlib
import functools
import http.server
import json
import threading

import numpy as np
import pytest

from tests.bake import recurrent, vision, yolo
from tests.helpers import slow_after

STATUS = "document.getElementById('status').textContent"
RESULTS = "[...document.querySelectorAll('li')].map(item => item.textContent)"

pytestmark = pytest.mark.unsanitized


def open_page(shoal, browser, model, *options):
    shoal("bake", model, "--to", "webgl", "-o", "out", *options)
    browser.open((shoal.folder / "out" / "index.html").as_uri())
    browser.wait_for(f"!{STATUS}.startsWith('Compiling')")
    assert browser.evaluate(STATUS) == "Ready."


def choose(browser, path):
    """Returns the page's status once it has dealt with the file."""
    browser.choose_file("#file", path)
    browser.wait_for(f"!/^(Ready|Running)/.test({STATUS})")
    return browser.evaluate(STATUS)


def shown(shoal, browser):
    address = browser.evaluate("document.getElementById('view').toDataURL()")
    return vision.read_photo(shoal.write("shown.png", base64.b64decode(address.split(",")[1])))


@contextlib.contextmanager
def serving(shoal, browser):
    """Opens an empty page beside the module."""
    shoal.write("out/empty.html", "")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=shoal.folder / "out")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        browser.open(f"http://127.0.0.1:{server.server_port}/empty.html")
        yield
        server.shutdown()


def test_the_page_lists_boxes_under_hostile_names(shoal, browser):
    model = vision.make_yolox(shoal.folder / "<i>&.onnx", vision.HOSTILE)
    labels = ["</script><img src=x>", "<!-- `${a}` \\", "猫"]
    shoal.write("labels.txt", "\r\n".join([*labels, ""]).encode("utf-16"))
    photo = vision.make_photo(shoal.folder / "photo.png", 128, 96)
    open_page(shoal, browser, model, "--detect", "yolox", "--labels", "labels.txt", "--precision", "fp32")

    assert choose(browser, shoal.folder / "photo.png").startswith("Ran in")
    found = [line.rsplit(" ", 1) for line in browser.evaluate(RESULTS)]
    expected = vision.detect(model, photo)
    assert [label for label, _ in found] == [labels[int(row[1])] for row in expected]
    np.testing.assert_allclose([float(score) for _, score in found], expected[:, 0], atol=0.01)
    assert browser.evaluate("document.querySelectorAll('img, i').length") == 0


def test_the_page_shows_an_output_picture_and_the_webcam(shoal, browser):
    photo = vision.make_photo(shoal.folder / "photo.png", 30, 20)
    expected = vision.as_picture(vision.run_onnx(vision.UPSCALER, vision.as_tensor(photo) / 255)[0])
    open_page(shoal, browser, vision.UPSCALER, "--shape", "30x20")

    assert "not a picture" in choose(browser, shoal.write("notes.png", "text"))
    browser.choose_file("#file", shoal.folder / "photo.png")
    browser.wait_for(f"{STATUS}.startsWith('Ran')")
    np.testing.assert_allclose(shown(shoal, browser), expected, atol=1.5)

    browser.evaluate(f"{STATUS} = '', document.getElementById('webcam').click()")
    browser.wait_for(STATUS)
    assert browser.evaluate(STATUS).startswith("Ran in")
    red, green, blue = np.median(
        shown(shoal, browser), (0, 1)
    )  # Chromium's stand-in for a camera films a green field
    assert green > red + 50 and green > blue + 50


def test_a_window_of_5_by_5_halves_compiles_in_time(shoal, browser):
    """With a branch for each of its reads, SwiftShader takes many minutes."""
    net = vision.Net([1, 3, 12, 12])
    model = net.write(shoal.folder / "net.onnx", net.Sigmoid(net.conv("x", 3, 3, 5, strides=[2, 2])))
    photo = vision.make_photo(shoal.folder / "photo.png", 12, 12)
    open_page(shoal, browser, model, "--result", "picture")
    assert choose(browser, shoal.folder / "photo.png").startswith("Ran in")
    expected = vision.as_picture(vision.run_onnx(model, vision.as_tensor(photo) / 255)[0])
    np.testing.assert_allclose(shown(shoal, browser), expected, atol=1.5)


def test_the_module_runs_tensors_on_a_shared_context(shoal, browser):
    net = vision.Net([1, 5, 7, 6])
    model = net.write(shoal.folder / "net.onnx", net.Relu(net.conv("x", 5, 4), output="__proto__"))
    shoal("bake", model, "--to", "webgl", "-o", "out")
    values = net.rng.normal(size=net.shape)

    with serving(shoal, browser):
        shape, data, complaint, error = browser.evaluate(f"""(async () => {{
            const gl = document.createElement("canvas").getContext("webgl2");
            const network = await (await import("./network.js")).createNetwork(gl);
            gl.enable(gl.BLEND);
            gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
            const x = new Float32Array({json.dumps(list(values.flat))});
            const {{ outputs }} = await network.run({{ x }});
            const complaint = await network.run({{ x: [1] }}).catch(error => error.message);
            network.dispose();
            return [outputs["__proto__"].shape, [...outputs["__proto__"].data], complaint, gl.getError()];
        }})()""")
    np.testing.assert_allclose(np.reshape(data, shape), vision.run_onnx(model, values)[0], atol=5e-3)
    assert (complaint, error) == ("input x needs 210 values", 0)


def test_the_module_carries_states(shoal, browser):
    model, frames = recurrent.make(shoal.folder / "net.onnx"), recurrent.make_frames(6)
    shoal("bake", model, "--to", "webgl", *recurrent.STATES, "-o", "out")
    with serving(shoal, browser):
        inputs, found = browser.evaluate(f"""(async () => {{
            const network = await (await import("./network.js")).createNetwork();
            const found = [];
            for (const start of [{{}}, {{ count: [-1] }}]) {{
                for (const [i, x] of {json.dumps(frames.reshape(6, -1).tolist())}.entries())
                    found.push([...(await network.run({{ x, ...(i ? {{}} : start) }})).outputs.y.data]);
                network.reset();
            }}
            return [network.inputs.map(input => input.name), found];
        }})()""")
    expected = [recurrent.follow(model, frames, count)["y"] for count in (0, -1)]
    np.testing.assert_allclose(np.ravel(found), np.ravel(expected), atol=2e-3)
    assert inputs == ["x"]


@pytest.mark.parametrize("task", slow_after(1, ["segment", "pose"]))
def test_the_module_gives_key_points_and_masks(shoal, browser, task):
    model = yolo.make(shoal.folder / "net.onnx", task)
    open_page(shoal, browser, model, "--detect", "yolo", "--precision", "fp32")
    expected = yolo.detect(model, vision.make_photo(shoal.folder / "out/photo.png", 101, 67))
    assert choose(browser, shoal.folder / "out/photo.png").startswith("Ran in")
    with serving(shoal, browser):
        detections = browser.evaluate("""(async () => {
            const network = await (await import("./network.js")).createNetwork();
            const photo = await createImageBitmap(await (await fetch("photo.png")).blob());
            const { detections } = await network.run(photo);
            return detections.map(found => ({ ...found, mask: [...found.mask?.(101, 67) ?? []] }));
        })()""")
    yolo.assert_same([yolo.from_script(found, 101, 67) for found in detections], expected)


@pytest.mark.slow
def test_the_page_shows_depth_and_classes(shoal, browser):
    for make in (
        lambda: vision.make_depth(shoal.folder, 0),
        lambda: vision.make_segmenter(shoal.folder, "scores"),
    ):
        model, expected = make()
        open_page(shoal, browser, model, "--precision", "fp32")
        assert choose(browser, shoal.folder / "photo.png").startswith("Ran in")
        np.testing.assert_allclose(shown(shoal, browser), expected, atol=1)


def test_the_page_asks_for_each_picture(shoal, browser):
    model, _, expected = vision.make_tinter(shoal.folder)
    open_page(shoal, browser, model)
    assert choose(browser, shoal.folder / "content.png") == "Choose a picture for style too."
    browser.choose_file("label input", shoal.folder / "style.png")
    browser.wait_for(f"{STATUS}.startsWith('Ran')")
    np.testing.assert_allclose(shown(shoal, browser), expected, atol=1.5)


@pytest.mark.slow
def test_the_page_finds_the_cat(shoal, browser, shared):
    models = shared / "models"
    labels = models / "coco_classes.txt"
    open_page(shoal, browser, models / "yolox_nano.onnx", "--detect", "yolox", "--labels", labels)
    assert choose(browser, shared / "images" / "chelsea.png").startswith("Ran in")
    ((label, score),) = (line.split() for line in browser.evaluate(RESULTS))
    assert label == "cat" and abs(float(score) - 0.621) < 0.01
