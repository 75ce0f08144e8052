"""The manual's commands and Python code work, in a folder that holds the examples.

A page's `sh` blocks run as one script, and then its `python` blocks, under pytest if they are tests.
One that follows a comment `<!-- not run: why -->` is left out, as are the commands for working on shoal
itself.

A tutorial is followed step by step, with the real program, and must give the output and the pictures that it
shows. "The manual" in docs/internals/testing.md has the conventions.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.bake import vision, yolo
from tests.helpers import ROOT, SHOAL, require_tool
from tests.repository import tutorial

pytestmark = pytest.mark.unsanitized

PAGES = sorted([*ROOT.glob("*.md"), ROOT / "examples/README.md", *ROOT.glob("docs/**/*.md")])
RUN_ELSEWHERE = {"install.md", "c-api.md"}  # by test_install.py
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
YUNET = "yunet_n_320_320.onnx"
FOR_DEVELOPERS = {"testing.md", "performance.md"}
LEFT_OUT = re.compile(r"^(\./dev|\.ci/run|python -m bench|(build/)?shoal view|mpv)\b.*", re.MULTILINE)

STAND_INS = {
    # The program itself, but with small pictures, short videos and few tiles, to save time.
    "shoal": """
        case $1 in
        render) set -- "$@" --size 32x18; case $* in *--duration*) set -- "$@" --duration 0.1 ;; esac ;;
        analyze) set -- "$@" --size 32x18 --tiles 1 ;;
        esac
        exec "$REAL_SHOAL" "$@"
    """,
    "sbatch": """
        for id in $(seq $(sed -n 's/^#SBATCH --array=\\(.*\\)-/\\1 /p' "$2")); do
            SLURM_ARRAY_TASK_ID=$id sh -e "$2"
        done
    """,
}

FILTER = """uniform float strength;
void mainImage(out vec4 c, vec2 p) { c = strength * texture(iChannel0, p / iResolution.xy); }"""
PROJECT = """{"Shader": {"renderpass": [{"type": "image", "inputs": [],
"code": "void mainImage(out vec4 c, vec2 p) { c = vec4(iTime); }"}]}}"""

# What a page expects its reader to have.
READERS_FILES = {
    "blur.glsl": lambda path: path.write_text(FILTER),
    "filter.glsl": lambda path: path.write_text(FILTER),
    "project.json": lambda path: path.write_text(PROJECT),
    "shadertoy-media": lambda path: path.mkdir(),
    "photo.jpg": lambda path: Image.new("RGB", (64, 48), "teal").save(path),
    "coffee.png": lambda path: vision.make_photo(path, 64, 48),
    "portrait.png": lambda path: vision.make_photo(path, 64, 48),
    "coco_classes.txt": lambda path: path.write_text("person\nbicycle\ncar\n"),
    "yolox_nano.onnx": vision.make_yolox,
    "yolo11n-seg.onnx": lambda path: yolo.make(path, "segment"),
    "yunet.onnx": vision.make_yunet,
    "model.onnx": vision.make_yolox,
    "x.npy": lambda path: np.save(path, np.zeros((1, 3, vision.SIDE, vision.SIDE), np.float32)),
}


def code(page, language):
    blocks = re.findall(rf"(<!-- not run: .+ -->\n)?```{language}\n((?:.*\n)*?)```", page.read_text())
    return "".join(block for marker, block in blocks if not marker)


def scripts(page):
    return LEFT_OUT.sub("", code(page, "sh")).strip(), code(page, "python")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page not in TUTORIALS and page.name not in RUN_ELSEWHERE | FOR_DEVELOPERS and any(scripts(page))
    ],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_pages_code_runs(page, tmp_path, request):
    commands, python = scripts(page)
    if re.search(r"\.(mp4|webm|gif)\b", commands + python):
        require_tool("ffmpeg")
    if "--device gl" in commands:
        request.getfixturevalue("mesa")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, make in READERS_FILES.items():
        if name in commands:
            make(tmp_path / name)
    programs = tmp_path / "build"
    programs.mkdir()
    (programs / "tests").symlink_to(SHOAL.parent / "tests")
    for name, script in STAND_INS.items():
        (programs / name).write_text(f"#!/bin/sh -e\n{script}")
        (programs / name).chmod(0o755)
    (tmp_path / "page.py").write_text(python)

    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "HOME": str(tmp_path), "REAL_SHOAL": str(SHOAL)}
    runner = [sys.executable, *(["-m", "pytest"] if "def test_" in python else [])]
    for command in (["bash", "-euxo", "pipefail", "-c", commands], [*runner, "page.py"]):
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, input=b"", capture_output=True, timeout=300, check=False
        )
        assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")[-3000:]


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_gives_what_it_shows(page, tmp_path, request):
    text = page.read_text()
    if ".mp4" in text:
        require_tool("ffmpeg")
    if YUNET in text:
        shutil.copy(request.getfixturevalue("shared") / "models/yunet_n_320.onnx", tmp_path / YUNET)
    shutil.copy(ROOT / "docs/images/tutorials/cat.jpg", tmp_path)
    tutorial.follow(page, tmp_path)


def test_the_avatar_tutorial_names_real_controls_and_assets(shoal):
    steps = (ROOT / "docs/tutorials/avatar.md").read_text().split("## 2. ")[1]
    page = "".join(path.read_text() for path in ROOT.glob("src/page/web/*"))
    controls = re.findall(r"\*\*(.*?)\*\*", steps)
    assert controls
    assert [name for name in controls if not re.search(rf"[>`]{name}[< ]", page)] == []

    vision.make_yunet(shoal.folder / YUNET)
    shoal("bake", YUNET, "--to", "unity", "--detect", "yunet", "-o", "face")
    assets = re.findall(r"`([\w/]+\.(?:unitypackage|prefab|anim|mat))`", steps)
    assert assets
    assert [name for name in assets if not any(shoal.folder.glob(f"face/**/{name}"))] == []


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("took 0.250 ms\nin 12 steps\nthe end\n", True),
        ("took  0.251 ms\nin 12 steps of 4\nand more\nthe end", True),
        ("took 0.260 ms\nin 12 steps\nthe end", False),
        ("took 0.250 ms\nin 13 steps\nthe end", False),
        ("a warning\ntook 0.250 ms\nin 12 steps\nthe end", False),
        ("took 0.250 ms\nin 12 steps", False),
    ],
)
def test_output_is_held_to_what_is_shown(printed, agrees):
    assert tutorial.agrees("took 0.250 ms\nin 12 ...\nthe end\n", printed) == agrees


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/**/*.md") if f"({page.relative_to(ROOT)})" not in readme
    ] == []
