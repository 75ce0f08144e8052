"""Plays a .unitypackage by the rules that Unity's manual gives for Direct3D 11.

It knows nothing of shoal's plans. Cameras, materials, passes and update zones come from the package's own
files. On OpenGL, their HLSL runs through glslang and SPIRV-Cross.
Where Direct3D is harsher than Mesa, so is this: every write flushes denormals and rewrites NaNs,
f32tof16 truncates, and targets start full of NaNs.
"""

import functools
import posixpath
import re
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
import yaml
from numpy.typing import NDArray

from tests.helpers import output_of

Node = dict[str, Any]
Texture = Any  # a device's, with a `size` and a `dtype`
BUILT_IN = "0000000000000000e000000000000000"
FORMATS = {48: "f2", 52: "f4"}
VERTEX_LIT, FORWARD = "0", "1"  # a camera's m_RenderingPath
ONLOOKER: Node = {
    "unity_OrthoParams": (0, 0, 0, 0),
    "_WorldSpaceCameraPos": (0, 0, -1),
    "unity_ObjectToWorld": tuple(np.eye(4).flat),
    "path": FORWARD,
}

UNITY_DECLARATIONS = """
#define UNITY_UV_STARTS_AT_TOP 1
cbuffer UnityPerDraw {
    float4 _ScreenParams;
    float4 unity_OrthoParams;
    float3 _WorldSpaceCameraPos;
    float4x4 unity_ObjectToWorld;
};
float4 UnityObjectToClipPos(float4 vertex) { return float4(vertex.xy * float2(2, -2), 0.5, 1); }
#define UNITY_VERTEX_INPUT_INSTANCE_ID
#define UNITY_VERTEX_OUTPUT_STEREO
#define UNITY_SETUP_INSTANCE_ID(input)
#define UNITY_INITIALIZE_OUTPUT(type, name) name = (type)0
#define UNITY_INITIALIZE_VERTEX_OUTPUT_STEREO(output)
#define UNITY_SETUP_STEREO_EYE_INDEX_POST_VERTEX(input)
"""

TRUNCATION = """
uint truncated_half(float value) {
    uint sign = (asuint(value) >> 16) & 0x8000u;
    if (isnan(value)) return 0x7fffu;
    if (isinf(value)) return sign | 0x7c00u;
    if (abs(value) < 6.103515625e-5) return sign | uint(abs(value) * 16777216.0);
    return sign | ((asuint(min(abs(value), 65504.0)) >> 13) - (112u << 10));
}
#define f32tof16 truncated_half
"""

FLUSHING_MAIN = """
void main() {
    unflushed();
    uvec4 bits = floatBitsToUint(_entryPointOutput);
    bits = mix(bits, bits & 0x80000000u, equal(bits & 0x7f800000u, uvec4(0)));
    bits = mix(bits, uvec4(0x7fffffffu), greaterThan(bits & 0x7fffffffu, uvec4(0x7f800000u)));
    _entryPointOutput = uintBitsToFloat(bits);
}
"""


@functools.cache
def opengl() -> moderngl.Context:
    settings: dict[str, Any] = {"backend": "egl"}
    return moderngl.create_context(450, standalone=True, **settings)


@functools.cache
def compile_hlsl(source: str) -> moderngl.Program:
    entries = dict(re.findall(r"#pragma (vertex|fragment) (\w+)", source))
    stages = []
    with tempfile.TemporaryDirectory() as folder:
        hlsl, spirv = Path(folder, "pass.hlsl"), Path(folder, "pass.spv")
        hlsl.write_text(UNITY_DECLARATIONS + TRUNCATION + source)
        for stage in ("vertex", "fragment"):
            flags = ["-D", "-V", "--amb", "--aml", "-S", stage[:4], "-e", entries[stage]]
            output_of("glslangValidator", *flags, hlsl, "-o", spirv)
            flags = ["--version", "450", "--flip-vert-y", "--glsl-emit-ubo-as-plain-uniforms"]
            stages.append(output_of("spirv-cross", spirv, *flags, "--combined-samplers-inherit-bindings"))
    fragment = stages[1].replace("void main()", "void unflushed()") + FLUSHING_MAIN
    return opengl().program(vertex_shader=stages[0], fragment_shader=fragment)


def read_objects(text: str) -> dict[int, Node]:
    """A text asset's objects by file ID. Every scalar stays a string, as hex data must."""
    head, *parts = re.split(r"^--- !u!(\d+) &(\d+)\n", text, flags=re.MULTILINE)
    assert head == "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n"
    objects = {}
    for number, file_id, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        ((kind, fields),) = yaml.load(body, yaml.CBaseLoader).items()
        assert int(file_id) not in objects
        objects[int(file_id)] = {**fields, "kind": kind, "class": int(number)}
    return objects


@dataclass
class Asset:
    path: str
    meta: Node
    text: str | None  # None for a folder

    @functools.cached_property
    def objects(self) -> dict[int, Node]:
        if self.path.endswith(".shader"):
            return {4800000: {"kind": "Shader", "class": 48, "path": self.path}}
        return read_objects(self.text) if self.text and self.text.startswith("%YAML") else {}


class Package:
    def __init__(self, path: Path) -> None:
        with tarfile.open(path, "r:gz") as tar:
            files = {m.name: f.read().decode() for m in tar if (f := tar.extractfile(m))}
        self.assets = {
            guid: Asset(
                files[f"{guid}/pathname"],
                yaml.load(files[f"{guid}/asset.meta"], yaml.CBaseLoader),
                files.get(f"{guid}/asset"),
            )
            for guid in sorted({name.split("/")[0] for name in files})
        }

    def named(self, ending: str) -> Asset:
        (asset,) = (asset for asset in self.assets.values() if asset.path.endswith(ending))
        return asset

    def has(self, ending: str) -> bool:
        return any(asset.path.endswith(ending) for asset in self.assets.values())

    def resolve(self, reference: Node) -> Node:
        return self.assets[reference["guid"]].objects[int(reference["fileID"])]

    def expand(self, text: str, path: str) -> str:
        def included(match: re.Match[str]) -> str:
            if match[1] == "UnityCG.cginc":
                return ""
            asset = self.named(posixpath.normpath(posixpath.join(posixpath.dirname(path), match[1])))
            return self.expand(asset.text or "", asset.path)

        return re.sub(r'^ *#include "(.*)"', included, text, flags=re.MULTILINE)

    def passes(self, path: str, rendering_path: str | None = None) -> list[str | None]:
        """A shader's passes, or those that a camera takes, as whole HLSL programs. A GrabPass is None."""
        text = self.named(path).text or ""
        common = "".join(re.findall(r"CGINCLUDE(.*?)ENDCG", text, re.DOTALL))
        blocks = re.split(r"^ *(?=(?:Grab)?Pass\s*\{)", text, flags=re.MULTILINE)[1:]
        modes = ["".join(re.findall(r'"LightMode" = "(\w+)"', block)) for block in blocks]
        # A forward camera falls back on the vertex-lit passes when there is none for itself.
        own = "ForwardBase" if rendering_path == FORWARD and "ForwardBase" in modes else "Vertex"
        found: list[str | None] = []
        for block, mode in zip(blocks, modes, strict=True):
            if rendering_path and mode not in ("", own):
                continue
            if program := re.search("CGPROGRAM(.*?)ENDCG", block, re.DOTALL):
                found.append(self.expand(common + program[1], path))
            elif block.startswith("GrabPass"):
                assert re.match(r"GrabPass \{ (Tags \{.*?\} )?\}", block), "a named grab copies once a frame"
                found.append(None)
            else:
                assert "ColorMask 0" in block
        return found

    def shaders(self) -> list[str]:
        return [asset.path for asset in self.assets.values() if asset.path.endswith(".shader")]

    def animate(self, prefab: str, clip: str) -> None:
        """Plays a clip that lies beside the prefab, from the prefab's parent."""
        asset = self.named(prefab)
        folder, name = posixpath.split(asset.path.removesuffix(".prefab"))
        components = {
            (f"{name}/{asset.objects[int(node['m_GameObject']['fileID'])]['m_Name']}", node["class"]): node
            for node in asset.objects.values()
            if "m_GameObject" in node
        }
        for curve in self.named(f"{folder}/{clip}.anim").objects[7400000]["m_FloatCurves"]:
            (key,) = curve["curve"]["m_Curve"]
            components[curve["path"], int(curve["classID"])][curve["attribute"]] = key["value"]


class OpenGL:
    """The player's usual device. direct3d.py has the other."""

    @staticmethod
    def upload(texels: NDArray[Any], dtype: str = "f4") -> moderngl.Texture:
        texture = opengl().texture(texels.shape[1::-1], 4, texels.astype(dtype).tobytes(), dtype=dtype)
        texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
        return texture

    @staticmethod
    def read(texture: moderngl.Texture) -> bytes:
        return texture.read()

    @staticmethod
    def copy(target: moderngl.Texture, source: moderngl.Texture) -> None:
        target.write(source.read())

    @staticmethod
    def draw(source: str, target: moderngl.Texture, textures: Node, values: Node) -> None:
        program = compile_hlsl(source)
        for name in program:
            member: Any = program[name]
            if name.startswith("SPIRV_Cross_Combined"):
                (texture,) = (t for key, t in textures.items() if name[20:].startswith(key))
                assert texture is not target, "a pass reads the texture that it draws into"
                member.value = member.location % 32
                texture.use(member.value)
            elif name.split(".")[-1] in values:
                member.value = values[name.split(".")[-1]]
        corners = np.array([(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)], np.float32)
        inputs = {"uv": corners, "vertex": np.hstack([corners - 0.5, [(0, 1)] * 6]).astype(np.float32)}
        used = {name: inputs[key] for name in program if (key := name.removeprefix("corner_")) in inputs}
        content = [(opengl().buffer(v), f"{v.shape[1]}f", name) for name, v in used.items()]
        frame = opengl().framebuffer([target])
        frame.use()
        opengl().vertex_array(program, content).render(vertices=6)
        frame.release()


class Player:
    """Texture rows are in memory order, which is how Load numbers them."""

    def __init__(
        self,
        package: Package,
        picture: NDArray[np.uint8] | None = None,
        gamma: bool = False,
        device: Any = OpenGL,
    ):
        """`picture` replaces what Input.renderTexture holds. It has its top row first."""
        self.package, self.device = package, device
        self.prefix = "#define UNITY_COLORSPACE_GAMMA\n" if gamma else ""
        self.gamma = gamma
        self.textures: dict[int, Texture] = {}
        self.inputs: dict[str, Texture] = {}  # for properties that the materials leave empty
        if picture is not None:
            texels = np.dstack([picture[::-1], np.full(picture.shape[:2], 255)]) / 255
            if not gamma:
                texels = np.where(texels <= 0.04045, texels / 12.92, ((texels + 0.055) / 1.055) ** 2.4)
            self.textures[id(package.named("/Input.renderTexture").objects[8400000])] = self.upload(texels)

    def upload(self, texels: NDArray[Any], dtype: str = "f4") -> Texture:
        return self.device.upload(texels, dtype)

    def give(self, number: int, values: NDArray[Any]) -> None:
        """An input that is no picture."""
        self.inputs[f"_Input{number}"] = self.upload(np.resize(values, (values.size // 8192 + 1, 2048, 4)))

    def texture(self, node: Node) -> Texture:
        if id(node) not in self.textures:
            shape = (int(node["m_Height"]), int(node["m_Width"]), 4)
            if node["kind"] == "Texture2D":
                assert node["m_TextureFormat"] == "20"
                texture = self.upload(
                    np.frombuffer(bytes.fromhex(node["_typelessdata"]), "<f4").reshape(shape)
                )
            else:
                texture = self.upload(np.full(shape, np.nan), FORMATS[int(node["m_ColorFormat"])])
            self.textures[id(node)] = texture
        return self.textures[id(node)]

    def read(self, texture: Texture) -> NDArray[np.float32]:
        texels = np.frombuffer(self.device.read(texture), texture.dtype).astype(np.float32)
        return texels.reshape(*texture.size[::-1], 4)

    def bindings(self, material: Node) -> dict[str, Node]:
        slots = material["m_SavedProperties"]["m_TexEnvs"]
        declared = self.package.named(self.package.resolve(material["m_Shader"])["path"]).text or ""
        references = {name: slot["m_Texture"] for entry in slots for name, slot in entry.items()}
        found = {name: self.package.resolve(to) for name, to in references.items() if to["fileID"] != "0"}
        assert all(re.search(rf'{name} \(".*", 2D\)', declared) for name in found)
        return found

    def draw(self, source: str, target: Texture, textures: Node, camera: Node = ONLOOKER) -> None:
        values = {"_ScreenParams": (*target.size, 1, 1), **camera}
        self.device.draw(self.prefix + source, target, textures, values)

    def draw_material(self, material: Node, target: Texture, camera: Node = ONLOOKER) -> None:
        textures = self.inputs | {name: self.texture(node) for name, node in self.bindings(material).items()}
        for source in self.package.passes(self.package.resolve(material["m_Shader"])["path"], camera["path"]):
            if source:
                self.draw(source, target, textures, camera)
            else:
                self.grab(textures, "_GrabTexture", target)

    def grab(self, textures: Node, name: str, target: Texture) -> None:
        if name not in textures:
            textures[name] = self.upload(np.zeros((*target.size[::-1], 4)), target.dtype)
        self.device.copy(textures[name], target)

    def update(self, custom: Node, done: set[int]) -> None:
        """A Custom Render Texture, after those that it reads."""
        if custom["kind"] != "CustomRenderTexture" or id(custom) in done:
            return
        done.add(id(custom))
        material = self.package.resolve(custom["m_Material"])
        for node in self.bindings(material).values():
            self.update(node, done)
        textures = {name: self.texture(node) for name, node in self.bindings(material).items()}
        passes = self.package.passes(self.package.resolve(material["m_Shader"])["path"])
        for zone in custom["m_UpdateZones"]:
            if zone["needSwap"] == "1" and custom["m_DoubleBuffered"] == "1":
                self.grab(textures, "_SelfTexture2D", self.texture(custom))
            self.draw(passes[int(zone["passIndex"])] or "", self.texture(custom), textures)

    def play(self, prefab: str) -> None:
        """One frame, once Enable.anim has played. Nothing films the scene."""
        self.package.animate(prefab, "Enable")
        objects = self.package.named(prefab).objects
        enabled = [node for node in objects.values() if node.get("m_Enabled") == "1"]

        def owner(node: Node) -> Node:
            return objects[int(node["m_GameObject"]["fileID"])]

        def position(node: Node) -> NDArray[np.float64]:
            if node["kind"] != "Transform":
                return position(objects[int(owner(node)["m_Component"][0]["component"]["fileID"])])
            parent = objects.get(int(node["m_Father"]["fileID"]))
            own = np.array([float(value) for value in node["m_LocalPosition"].values()])
            return own + position(parent) if parent else own

        renderers = [node for node in enabled if node["kind"] == "MeshRenderer"]
        done: set[int] = set()
        for renderer in renderers:
            for node in self.bindings(self.package.resolve(renderer["m_Materials"][0])).values():
                self.update(node, done)
        cameras = [node for node in enabled if node.get("orthographic") == "1"]
        for camera in sorted(cameras, key=lambda node: float(node["m_Depth"])):
            assert (camera["m_ClearFlags"], camera["m_HDR"], camera["m_AllowMSAA"]) == ("4", "0", "0")
            target = self.texture(self.package.resolve(camera["m_TargetTexture"]))
            for renderer in renderers:
                offset = position(renderer) - position(camera)
                in_mask = int(camera["m_CullingMask"]["m_Bits"]) >> int(owner(renderer)["m_Layer"]) & 1
                if in_mask and abs(offset[1]) < 2 * float(camera["orthographic size"]):
                    to_world = np.eye(4)
                    to_world[:3, 3] = position(renderer)
                    view = {
                        "unity_OrthoParams": (0, 0, 0, int(camera["orthographic"])),
                        "_WorldSpaceCameraPos": tuple(position(camera)),
                        "unity_ObjectToWorld": tuple(to_world.flat),
                        "path": camera["m_RenderingPath"],
                    }
                    self.draw_material(self.package.resolve(renderer["m_Materials"][0]), target, view)

    def result(self, folder: str) -> NDArray[np.float32]:
        (asset,) = (asset for asset in self.package.assets.values() if f"/{folder}/Result." in asset.path)
        (node,) = asset.objects.values()
        return self.read(self.texture(node))

    def outputs(self, folder: str) -> list[NDArray[np.float32]]:
        """Each flat, as Outputs.cginc finds them."""
        include, result = self.package.named(f"/{folder}/Outputs.cginc").text or "", self.result(folder)
        places = re.findall(r"#define OUTPUT_\d+ (\d+).*\n#define OUTPUT_\d+_COUNT (\d+)", include)
        return [result[int(row) :].ravel()[: int(count)] for row, count in places]

    def show(self, ending: str, width: int, height: int) -> NDArray[np.float32]:
        """What a material puts on a quad that fills the screen: sRGB from 0 to 1, top row first."""
        screen = self.upload(np.zeros((height, width, 4)))
        self.draw_material(self.package.named(ending).objects[2100000], screen)
        color = self.read(screen)[::-1, :, :3].clip(0, 1)
        encoded = np.where(color <= 0.0031308, color * 12.92, 1.055 * color ** (1 / 2.4) - 0.055)
        return color if self.gamma else encoded.astype(np.float32)
