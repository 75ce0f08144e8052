"""Builds Shadertoy projects, in either spelling of the JSON, and media for them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

Json = dict[str, Any]

IDS = {"A": 257, "B": 258, "C": 259, "D": 260, "cube": 41, "image": 37, "sound": 38}
BROWSER_IDS = {
    257: "4dXGR8", 258: "XsXGR8", 259: "4sXGR8", 260: "XdfGR8", 41: "4dX3Rr", 37: "4dfGRr", 38: "XsfGRr",
    30: "Xsf3zn",
}  # fmt: skip


def image(body: str, prelude: str = "") -> str:
    """A Shadertoy shader whose colour is `c` and whose position is `p`."""
    return f"{prelude}\nvoid mainImage(out vec4 c, in vec2 p) {{\n{body}\n}}\n"


def medium(channel: int, kind: str, path: str = "", number: int = 0, **sampler: str) -> Json:
    settings = {"filter": "nearest", "wrap": "clamp", "vflip": "true", **sampler}
    return {"channel": channel, "ctype": kind, "id": number, "src": path, "sampler": settings}


def reads(channel: int, name: str, **sampler: str) -> Json:
    """An input that is a buffer (A to D) or the cube."""
    return medium(channel, "cubemap" if name == "cube" else "buffer", "", IDS[name], **sampler)


def tab(name: str, code: str, *inputs: Json) -> Json:
    kind = {"cube": "cubemap"}.get(name, "buffer" if len(name) == 1 else name)
    outputs = [{"id": IDS[name], "channel": 0}] if name in IDS else []
    return {"type": kind, "name": "", "code": code, "inputs": list(inputs), "outputs": outputs}


def project(*tabs: Json) -> str:
    return json.dumps({"Shader": {"ver": "0.1", "info": {}, "renderpass": tabs}}, ensure_ascii=False)


def browser_project(*tabs: Json) -> Json:
    def respell(item: Json) -> Json:
        names = {"ctype": "type", "src": "filepath"}
        return {names.get(key, key): value for key, value in item.items()} | {"id": BROWSER_IDS[item["id"]]}

    passes = [t | {key: [respell(item) for item in t[key]] for key in ("inputs", "outputs")} for t in tabs]
    return {"ver": "0.1", "renderpass": passes}


def save_picture(path: Path, texels: ArrayLike) -> Path:
    """Rows of RGBA bytes, the top row first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(texels, np.uint8)).save(path)
    return path


def save_volume(path: Path, texels: ArrayLike) -> Path:
    """Bytes as [depth, height, width, channels], in Shadertoy's format."""
    array = np.asarray(texels, np.uint8)
    sizes = np.array(array.shape[2::-1], "<u4").tobytes()
    path.write_bytes(b"BIN\0" + sizes + bytes([array.shape[3], 0, 0, 0]) + array.tobytes())
    return path


def save_cube(path: Path, faces: ArrayLike) -> Path:
    for index, face in enumerate(np.asarray(faces)):
        save_picture(path.with_stem(f"{path.stem}_{index}") if index else path, face)
    return path


def assert_filled(picture: ArrayLike, *color: float) -> None:
    """Every pixel starts with exactly these channels."""
    channels = np.asarray(picture)[..., : len(color)]
    np.testing.assert_array_equal(channels, np.broadcast_to(np.array(color, np.float32), channels.shape))
