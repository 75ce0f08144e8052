"""The webgl host's page and module, in headless Chromium."""

import base64
import functools
import http.server
import json
import threading

import numpy as np
import pytest

from tests.bake import vision
from tests.chromium import Chromium
from tests.helpers import require_tool

STATUS = "document.getElementById('status').textContent"
RESULTS = "[...document.querySelectorAll('li')].map(item => item.textContent)"

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Chromium(require_tool("chromium"), tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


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

    def shown():
        address = browser.evaluate("document.getElementById('view').toDataURL()")
        return vision.read_photo(shoal.write("shown.png", base64.b64decode(address.split(",")[1])))

    assert "not a picture" in choose(browser, shoal.write("notes.png", "text"))
    browser.choose_file("#file", shoal.folder / "photo.png")
    browser.wait_for(f"{STATUS}.startsWith('Ran')")
    np.testing.assert_allclose(shown(), expected, atol=1.5)

    browser.evaluate(f"{STATUS} = '', document.getElementById('webcam').click()")
    browser.wait_for(STATUS)
    assert browser.evaluate(STATUS).startswith("Ran in")
    red, green, blue = np.median(shown(), (0, 1))  # Chromium's stand-in for a camera films a green field
    assert green > red + 50 and green > blue + 50


def test_the_module_runs_tensors_on_a_shared_context(shoal, browser):
    net = vision.Net([1, 5, 7, 6])
    model = net.write(shoal.folder / "net.onnx", net.Relu(net.conv("x", 5, 4), output="__proto__"))
    shoal("bake", model, "--to", "webgl", "-o", "out")
    shoal.write("out/empty.html", "")
    values = net.rng.normal(size=net.shape)

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=shoal.folder / "out")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        browser.open(f"http://127.0.0.1:{server.server_port}/empty.html")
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
        server.shutdown()
    np.testing.assert_allclose(np.reshape(data, shape), vision.run_onnx(model, values)[0], atol=5e-3)
    assert (complaint, error) == ("input x needs 210 values", 0)


@pytest.mark.slow
def test_the_page_finds_the_cat(shoal, browser, shared):
    models = shared / "models"
    labels = models / "coco_classes.txt"
    open_page(shoal, browser, models / "yolox_nano.onnx", "--detect", "yolox", "--labels", labels)
    assert choose(browser, shared / "images" / "chelsea.png").startswith("Ran in")
    ((label, score),) = (line.split() for line in browser.evaluate(RESULTS))
    assert label == "cat" and abs(float(score) - 0.621) < 0.01
