"""Valid inputs for each fuzz target, made from the examples and from what the other tests use."""

import json
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from onnx import ModelProto, TensorProto, helper, parser

from tests import harness
from tests.bake.families import FAMILIES
from tests.bake.operator_cases import Cases
from tests.bake.vision import Net
from tests.compiler.generator import generate
from tests.dialects import projects
from tests.dialects.projects import image, medium, reads, tab
from tests.fuzz.media_seeds import media
from tests.helpers import ROOT, require_tool
from tests.language.spirv import ENVIRONMENTS, with_main
from tests.mncore import programs

Seeds = Iterator[bytes]
FINDINGS = Path(__file__).parent / "findings"
SHADERS = ROOT / "tests" / "shaders"
RELEASE = ROOT / "tests" / "releases" / "0.1.0"

PREPROCESSED = """#version 300 es
#extension GL_OES_standard_derivatives : enable
#define JOIN(a, b) a ## b
#define TWICE(f, x) f(f(x)) \\
    + 0.
#if defined(GL_ES) && (__VERSION__ >= 300 || 1 << 2 == 4) && !(7 % 3 - 1) && (~0 & 3) / 1
precision highp float;
#elif 0
#error never
#endif
#ifndef ABSENT
#line 20 1
#undef ABSENT
#else
#pragma optimize(off)
#endif
out vec4 JOIN(col, or); /* a comment */
void main() { color = vec4(TWICE(sin, gl_FragCoord.x), __LINE__, 0x1fu, 1e-3); } // another
"""
DIRECTED = """#include "bath.glsl"
#iChannel0 "file://../textures/tile.png"
#iChannel0::WrapMode "Repeat"
#iChannel1 "self"
#iKeyboard
#iUniform vec2 shift = vec2(1, 2) in {0, 4}
#pragma map tile=image:../textures/tile.png
void mainImage(out vec4 c, vec2 p) {
    c = texture(iChannel0, p + shift) + texture(iChannel1, p) + texture(tile, p) + float(isKeyDown(65));
}
"""
OLD = """varying vec2 uv; uniform sampler2D backbuffer; uniform float time;
void main() { gl_FragColor = texture2D(backbuffer, uv) * time; if (uv.x > .5) discard; }
"""
SAMPLING = """layout(binding = 1) uniform sampler2D flat_; layout(binding = 2) uniform samplerCube sky;
void mainImage(out vec4 c, vec2 p) {
    c = texture(flat_, p) + textureLod(sky, p.xyx, 1.) + texelFetch(flat_, ivec2(p), 0) + dFdx(p.x);
    c += textureGrad(flat_, p, p, p) + vec2(textureSize(flat_, 0)).xyxy + mat4(iTime) * c;
    if (c.x > 3.) discard;
}
"""
# The target makes the names that begin with free_ into uniforms, and writes new values for them.
FREED = """#define free_a (2. * .5) // a comment
const vec2 other = vec2(1), free_b = vec2(.1, \\
    -.2); /* é */
uniform vec2 free_c[2];
const float twice = free_a * 2.;
void mainImage(out vec4 c, vec2 p) { c = vec4(free_b * twice, free_c[1] + other); }
"""
OTHER_HOSTS = [
    """uniform ivec2 size; // = ivec2(4, -2)
uniform float a /* = .5 */, free_a; // = -1.0 / 4.0
vec4 transition(vec2 uv) { return mix(getFromColor(uv), getToColor(uv / vec2(size)), progress * a); }
""",
    "for (float i; i++ < 3.;) o += snoise2D(FC.xy / r * rotate2D(t)) * texture(b, m);",
    """uniform sampler2D u_buffer0; // 8x4
uniform vec2 u_resolution;
void main() {
#ifdef BUFFER_0
    gl_FragColor = u_resolution.xyxy;
#else
    gl_FragColor = texture2D(u_buffer0, vec2(0));
#endif
}
""",
    """#version 410 core
uniform float fGlobalTime; uniform sampler1D texFFT;
layout(location = 0) out vec4 out_color;
void main() { out_color = texture(texFFT, fGlobalTime); }
""",
    "vec2 mainSound(int s, float t) { return vec2(t); }",
    "float library(in vec2 p, out float q[2], sampler2D s) { return q[0] = p.x; }",
]
ISF = {
    "INPUTS": [
        {"NAME": "inputImage", "TYPE": "image"},
        {"NAME": "part", "TYPE": "float", "MIN": 1, "MAX": "4"},
        {"NAME": "mode", "TYPE": "long", "VALUES": [7, 8]},
        {"NAME": "on", "TYPE": "bool", "DEFAULT": True},
        {"NAME": "tint", "TYPE": "color", "DEFAULT": [0.5, 0, 1]},
        {"NAME": "song", "TYPE": "audioFFT", "MAX": 16},
    ],
    "IMPORTED": {"tile": {"PATH": "tile.png"}, "sky": {"PATH": ["tile.png"] * 6}},
    "PERSISTENT_BUFFERS": {"sum": {"FLOAT": True}},
    "PASSES": [{"TARGET": "sum", "WIDTH": "max(floor($WIDTH / $part), 2^1) - -1", "HEIGHT": "$HEIGHT%5"}, {}],
}
HOOKS = [
    """//!PARAM gain
//!TYPE DYNAMIC float
//!MINIMUM 0
1.5
//!PARAM mode
//!TYPE ENUM DEFINE
soft
hard
//!HOOK MAIN
//!BIND HOOKED
//!SAVE EDGES
//!COMPONENTS 2
//!OFFSET -1.5 3
//!WIDTH HOOKED.w gain *
//!WHEN OUTPUT.h MAIN.h / 3 > ! mode soft = *
vec4 hook() { return HOOKED_texOff(vec2(1, -2)) * gain; }
//!HOOK OUTPUT
//!BIND EDGES
vec4 hook() { return EDGES_tex(EDGES_pos); }
""",
    """//!TEXTURE CURVE
//!SIZE 2 1
//!FORMAT rg16
//!FILTER NEAREST
//!BORDER REPEAT
0011223344556677
//!HOOK RGB
//!BIND CURVE
//!COMPUTE 8 4 4 4
void hook() { imageStore(out_image, ivec2(gl_GlobalInvocationID), texture(CURVE, vec2(0))); }
""",
]
WITH_VERTEX_SHADER = """/*{"ISFVSN": "2"}*/
varying vec2 pair[2]; void main() { gl_FragColor = pair[1].xyxy; }
\fvarying vec2 pair[2]; const float scale = 3.;
void main() { isf_vertShaderInit(); pair[1] = scale * isf_FragNormCoord; }
"""
# Each is small, and needs a part of the importer that the examples do not.
KERNEL_BODIES = [
    "x[0] = subgroupShuffleXor(x[1], 1u) + subgroupBallotBitCount(gl_SubgroupLtMask);",
    "x[0] = subgroupClusteredAdd(x[1], 4u) + subgroupQuadSwapDiagonal(x[2]);",
    "x[0] = uint(subgroupAllEqual(x[1])) + subgroupBallotFindLSB(uvec4(x[2]));",
    "u64vec2 w = u64vec2(x[0]) << 40; x[1] = uint(w.y / 3ul) + uint(length(dvec2(w) * dmat2(x[2])));",
    "x[0] = link.next.value + atomicAdd(link[x[1]].value, 1u); memoryBarrierBuffer(); barrier();",
    "while (atomicCompSwap(x[0], 0u, 1u) != 0u) {} x[1]++; atomicExchange(x[0], 0u);",
    "x[0] = bitfieldExtract(x[1], 2, 3) + findMSB(x[2]);",
    "x[0] = packSnorm4x8(unpackUnorm4x8(x[3]) * inverse(mat4(x[4])));",
    "S a[40] = large, b[40] = a; b[x[0]].v[x[1]] = 1.; large = b; x[2] = uint(a == b);",
]
KERNEL = """#version 450
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_vote : enable
#extension GL_KHR_shader_subgroup_quad : enable
#extension GL_KHR_shader_subgroup_clustered : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_EXT_buffer_reference2 : enable
layout(local_size_x_id = 0) in;
struct S { vec4 v; int n[2]; };
layout(buffer_reference) buffer Link;
layout(buffer_reference, buffer_reference_align = 16) buffer Link { Link next; uint value; };
layout(push_constant) uniform P { Link link; };
layout(binding = 0) buffer B { S large[40]; uint x[]; };
"""
DOTS = """#version 450
#extension GL_EXT_integer_dot_product : require
layout(local_size_x = 1) in; layout(binding = 0) buffer B { int x[]; };
void main() { x[0] = dotPacked4x8EXT(x[1], x[2]); }
"""
NESTED = """<ir_version: 8, opset_import: ["": 17, "own": 1]>
seed (float[batch, 2] x) => (float[batch, 2] y) {
    yes = Constant <value = bool {1}> ()
    y = If (yes) <then_branch = a () => (float[1, 2] t) { t = own.Leak <slope = 0.5> (x) },
                  else_branch = b () => (float[1, 2] e) { e = Relu (x) }>
}
<domain: "own", opset_import: ["": 17]>
Leak <slope> (p) => (q) { q = LeakyRelu <alpha: float = @slope> (p) }
"""
SCRIPT = """shoal-script 1
0 set tint=1,0.5,0 steps=4 table[1]=true # a comment
0..59 set radius=0..0.5
10..40 mouse 3,1..4,2 press
30 key space press
50 key 65 down
"""
COMMANDS = """render a.glsl -o f%04d.png --size=8x8 --frames 2:4
render a.glsl --fps 30000/1001 --date 2024-02-29T23:59:30+01:00
render a.glsl -o a.mp4 --channel 0=a.png,wrap=clamp,filter=linear -DN=1 --set t=1,2..3,4
filter a.glsl a.mp4 -o b.mp4 --encoder "-crf '2 0'"
fit a.glsl b.png --free a,b --bounds a=0,0..1,2
probe a.glsl --pixel 1,2 --line b.glsl:12 --var hit.normal
bake a.onnx -o b --shape x=1x3x8x8 --state a=b --mean 1,2,3
bake a.onnx -o b --pad 114 --scale 1,2,3 --result-range 0,1 --threshold 0.5
dispatch a.comp --groups 8,8 --zeros 2=4x4:uint32 --sampler 0=nearest,repeat --push hex:40 --image 1=a.png
analyze a.glsl --machine h100,tahiti --tiles 4 --threshold 5%
matrix --machine mi300 --cost 64x64x64 --unsigned both
machines --local-bytes 64 --group 64
compare a.png b.png --psnr 30
view a.glsl --scale 0.5 --math precise
export a.glsl --to onnx -o a.onnx --tile 64
--complete render --dev
help view"""


def examples() -> list[Path]:
    return sorted(ROOT.glob("examples/*.glsl"))


def kernels() -> list[Path]:
    return sorted(ROOT.glob("examples/compute/*.comp"))


def small_kernels() -> list[str]:
    return [f"{KERNEL}void main() {{ {body} }}\n" for body in KERNEL_BODIES]


def self_checking(folder: str) -> list[str]:
    check = (SHADERS / "check.glsl").read_text()
    paths = sorted(SHADERS.glob(f"{folder}/*.glsl"))
    return [path.read_text().replace('#include "../check.glsl"', check) for path in paths]


def exported(source: str, kind: str, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        shader, output = Path(folder, "seed.glsl"), Path(folder, f"seed.{kind}")
        shader.write_text(source)
        harness.run("export", shader, "--to", kind, "-o", output, *options).check_returncode()
        return output.read_bytes()


def glsl() -> Seeds:
    for path in [*examples(), *kernels(), ROOT / "examples/marbling/main.glsl"]:
        yield path.read_bytes().replace(b"file://textures", b"file://../textures")
    texts = [PREPROCESSED, DIRECTED, OLD, FREED, *OTHER_HOSTS, DOTS, *small_kernels(), generate(1)]
    texts += [*self_checking("language"), *self_checking("host")]
    yield from (text.encode() for text in texts)
    yield OLD.replace("\n", "\r\n").encode("utf-16")


def project() -> Seeds:
    plain, sampled = image("c = p.xyxy;"), image("c = texture(iChannel0, p);")
    cube = "void mainCubemap(out vec4 c, vec2 p, vec3 o, vec3 d) { c = d.xyzz; }"
    sound = "vec2 mainSound(int s, float t) { return vec2(t); }"
    feedback = [tab("image", sampled, reads(0, "A")), tab("A", sampled, reads(0, "A", filter="linear"))]
    stock = [
        medium(
            0, "texture", "/media/a/0c7bf5fe9462d5bffbd11126e82908e39be3ce56220d900f633d58fb432e56f5.png", 30
        ),
        medium(1, "keyboard", "/presets/tex00.jpg", 33),
        medium(2, "music", "/media/a/song.mp3", 18, wrap="repeat"),
        medium(3, "volume", "/media/a/noise.bin", 39, filter="mipmap"),
    ]
    for tabs in (
        feedback,
        [tab("image", sampled, *stock)],
        [tab("image", plain, reads(1, "cube")), tab("cube", cube), tab("sound", sound)],
        [tab("common", "#define free_a 1."), tab("image", plain, medium(0, "video"), medium(1, "webcam"))],
    ):
        yield projects.project(*tabs).encode()
    yield json.dumps([projects.browser_project(*feedback)]).encode()
    code = "void main() { gl_FragColor = IMG_THIS_PIXEL(inputImage) * tint; }"
    for header in (ISF, {"INPUTS": ISF["INPUTS"], "IMPORTED": [{"NAME": "tile", "PATH": "tile.png"}]}):
        yield f"/*{json.dumps(header)}*/\n{code}".encode()
    yield WITH_VERTEX_SHADER.encode()
    yield from (text.encode() for text in HOOKS)


def spirv() -> Seeds:
    targets = list(ENVIRONMENTS.values())
    with tempfile.TemporaryDirectory() as folder:
        text, module = Path(folder, "seed.frag"), Path(folder, "seed.spv")
        for index, source in enumerate([SAMPLING, image("c = sin(p.xyxy);"), *self_checking("language")]):
            text.write_text(f"#version 450\n{with_main(source)}")
            command = [require_tool("glslangValidator"), *targets[index % len(targets)], "-o", str(module)]
            subprocess.run([*command, text], check=True, capture_output=True)
            if index % 2:
                subprocess.run(
                    [require_tool("spirv-opt"), "-O", "--strip-debug", module, "-o", module], check=True
                )
            yield module.read_bytes()
        kernel = Path(folder, "seed.comp")
        for source in [*(path.read_text() for path in kernels()), *small_kernels()]:
            kernel.write_text(source)
            command = [require_tool("glslangValidator"), *ENVIRONMENTS["vulkan-1.3"], "-o", str(module)]
            subprocess.run([*command, kernel], check=True, capture_output=True)
            yield module.read_bytes()
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/kernels/*.spv")))


def cut(model: ModelProto, output: str) -> ModelProto:
    """Only what one output needs: a fuzzer does better with many small inputs than with a few large ones."""
    needed, nodes = {output}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    constants = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    outputs = [helper.make_empty_tensor_value_info(output)]
    graph = helper.make_graph(nodes[::-1], "seed", model.graph.input, outputs, constants)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def onnx() -> Seeds:
    for opset in (9, 23):
        for family in FAMILIES:
            cases = Cases(opset, opset)
            family(cases)
            model = cases.model()
            yield from (cut(model, output).SerializeToString() for output in cases.outputs)
    net = Net([2])
    model = net.model(net.Add("x", [1.0, 2.0]))
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    for key, value in {"location": "weights.bin", "offset": "16", "length": "8"}.items():
        weights.external_data.add(key=key, value=value)
    yield model.SerializeToString()
    yield parser.parse_model(NESTED).SerializeToString()


def yolo(task: str, rows: int) -> ModelProto:
    net = Net([1, 3, 32, 32])
    cells = net.Reshape(net.AveragePool("x", kernel_shape=[8, 8], strides=[8, 8]), [1, 3, 16])
    outputs = [net.Concat(*[cells] * (rows // 3), axis=1)]
    model = net.model(*outputs, *([net.Relu("x")] if task == "segment" else []))
    properties = {"author": "Ultralytics", "task": task, "names": str({0: "a\x01é", 1: "b's"})}
    helper.set_model_props(model, properties | ({"kpt_shape": "[1, 3]"} if task == "pose" else {}))
    return model


def bake() -> Seeds:
    net = Net([1, 3, 4, 4])
    picture = net.model(net.Relu(net.conv("x", 3, 3, size=1)))
    net = Net([1, 2])
    stateful = net.model(net.Add(net.Mul("x", net.input(1, name="k")), net.input(1, 2, name="s"), output="y"))
    net = Net([1, 3, 32, 32])
    yolox = net.model(net.Reshape(net.Slice(net.Flatten("x"), [0], [21 * 7], [1]), [1, 21, 7]))
    for fields, model in [
        *((f"{host}0|x=8x6|||", picture) for host in range(4)),
        ("00||k=2|y=s|", stateful),
        ("11||||cat \n\ndog", yolox),
        ("03||||", yolo("detect", 6)),
        ("13||||", yolo("pose", 9)),
        ("23||||", yolo("segment", 9)),
    ]:
        yield f"{fields}|".replace("|", "\0").encode() + model.SerializeToString()


def vsm() -> Seeds:
    place = programs.PE
    for opcode, x, y, _, _ in programs.INSTRUCTIONS:
        lines = (
            f"d set $lr0{place} 1 {x}\n{opcode} $lr0 {'$ls0' if y else ''} $ln0 $omr1\nd getd $ln0{place} 1\n"
        )
        yield lines.encode()
    yield from (program.encode() for program in (programs.MASKS, programs.TRANSFERS))
    whole = exported(image("c = vec4(p.x > 2. ? sin(p.y) : iTime);"), "vsm").splitlines(keepends=True)
    yield from (b"".join(whole[at : at + 12]) for at in range(0, len(whole), 12))


def ir() -> Seeds:
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/passes/*.ir")))
    yield (ROOT / "tests/shaders/every-immediate.ir").read_bytes()
    arrays = "const int t[40] = int[](" + "1, 2, " * 19 + "3, 4); float a[40]; a[int(p.x)] = iTime;"
    yield exported(image(f"{arrays} c = vec4(a[t[int(p.y)]]);"), "ir")
    yield exported((ROOT / "examples/fractal.glsl").read_text(), "ir", "--device", "interp")
    yield from (exported(kernel.read_text(), "ir", "--device", "interp") for kernel in kernels())


def manifests() -> Iterator[str]:
    """Of a detector with masks and key points, and of a network that makes a grey picture of one."""
    baked = json.loads((RELEASE / "detector/manifest.json").read_text())
    del baked["detector"]
    draw = baked["passes"][-1] | {"shader": 0, "picture_shader": 0, "row": 0, "rows": 4}
    baked |= {"shaders": ["0.frag"], "passes": [draw]}
    baked["weights"] |= {"width": 1, "height": 1}
    outputs = [{"name": "y", "type": "float", "row": 0, "shape": [2, rows, 4]} for rows in (2, 5)]
    found = {"key_points": 1, "point_scores": True, "masks": True, "labels": ["é"]}
    yield json.dumps(baked | {"outputs": outputs, "detector": found})
    baked["picture"]["channels"] = 1
    shown = {"width": 4, "height": 4, "channels": 1, "channels_last": False}
    shown_between = shown | {"black": [0] * 3, "white": [1] * 3}
    yield json.dumps(baked | {"outputs": outputs[:1], "result_picture": shown_between})


def documents() -> Seeds:
    texts = [
        f"script\n{SCRIPT}",
        f"baseline\n{(RELEASE / 'baseline.json').read_text()}",
        'machine\n{"version": 1, "base": "rdna3", "figures": {"units": 8, "clock_ghz": [2, "guess"]}}',
        *(f"machine\n{path.read_text()}" for path in sorted(RELEASE.glob("machines/*.json"))),
        *(f"network\n{text}" for text in manifests()),
        *(
            f"leftover\n{(RELEASE / name).read_text()}"
            for name in ("network/manifest.json", "shader.vsm.json")
        ),
        "leftover\n// a, baked by shoal.\nguid: 0123\n",
    ]
    yield from (text.encode() for text in texts)
    loop = image("for (int i = 0; i < iFrame; i++) c += sin(c + p.x);")
    for machine in ("cypress", "rdna3", "h100"):
        yield f"listing\n{machine}\n".encode() + exported(loop, "isa", "--machine", machine)


def options() -> Seeds:
    values = [
        "shader N=1 k 0 '' k[1]",
        "kernel race:k.comp:5 t[1] N 1.2[0] int32 'shoal: ignore undefined_shift'",
        "name a%%%04d.png 16x16x16:f16:f32",
    ]
    yield from ("\n".join(shlex.split(line)).encode() for line in [*COMMANDS.splitlines(), *values])


TARGETS: dict[str, Callable[[], Seeds]] = {
    make.__name__: make for make in (glsl, project, spirv, onnx, bake, vsm, ir, media, documents, options)
}


def write(target: str, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for index, seed in enumerate(TARGETS[target]()):
        paths.append(folder / f"seed-{index:03}")
        paths[-1].write_bytes(seed)
    return paths
