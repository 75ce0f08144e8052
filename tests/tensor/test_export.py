"""Exports give shoal's own picture in ONNX Runtime and in PyTorch, in the form that was asked for."""

import collections
import json
import os
import re
import struct
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tests.compiler.generator import generate
from tests.helpers import ROOT, SHARED, assert_green, psnr, slow_after
from tests.tensor.exports import each_target, export, nodes, ops, write_texture

# The first two take thousands of turns of a loop, and the third thousands over an array.
SLOW = {"long-loops", "long-loop", "big-arrays"}
SELF_CHECKING = [*(ROOT / "tests" / "shaders").glob("*/*.glsl"), *SHARED.glob("cases/*.glsl")]

BRANCHY = """
float march(vec2 p) {
    float t = 0.;
    for (int i = 0; i < 12; i++) {
        float d = length(p + t * vec2(.6, .8)) - 1.5;
        if (d > 0.) return t;
        if (i % 3 == 1) continue;
        t += .1 - .3 * d;
        if (t > 1.7) break;
    }
    return -t;
}
void mainImage(out vec4 color, vec2 pixel) {
    vec2 p = pixel / iResolution.xy * 3. - 1.5 + iMouse.xy;
    if (p.x + p.y > 2.) discard;
    float t = march(mat2(.8, .6, -.6, .8) * p);
    color = vec4(t, sin(t + iTime) * exp(p.y), pow(p.x + 2., 1.3 + p.y) * log(2. + cos(t)), 1);
}
"""

COLLATZ = """void mainImage(out vec4 color, vec2 pixel) {
    int n = int(pixel.x) + 1, steps = 0;
    while (n != 1) {
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        steps++;
    }
    color = vec4(steps, n, 0, 1);
}
"""


def image(body, declarations=""):
    return f"{declarations}\nvoid mainImage(out vec4 color, vec2 pixel) {{ {body} }}\n"


def opset(program):
    return onnx.load(program.path).opset_import[0].version


@each_target
@pytest.mark.parametrize(
    "shader", sorted(path for path in SELF_CHECKING if path.stem not in SLOW), ids=lambda path: path.stem
)
def test_a_self_checking_shader_is_green(shoal, shader, target):
    assert_green(export(shoal, shader, target)())


@each_target
@pytest.mark.parametrize("name", ["sine-hash", "pow", "not-a-number"])
def test_polynomials_keep_a_shader_green(shoal, name, target):
    assert_green(
        export(shoal, ROOT / "tests" / "shaders" / "host" / f"{name}.glsl", target, "--lower-math")()
    )


@pytest.mark.unsanitized
@each_target
@pytest.mark.parametrize("name", slow_after(1, ["arcade", "fractal", "pool"]))
def test_an_example_matches_the_render(shoal, name, target):
    shader = ROOT / "examples" / f"{name}.glsl"
    picture = export(shoal, shader, target, "--time", 3, size="48x27")()
    assert psnr(picture, shoal.render(shader, "--time", 3, size="48x27")) >= 30


@pytest.mark.unsanitized
@each_target
@pytest.mark.parametrize("seed", slow_after(2, range(6)))
def test_a_random_program_gives_the_values_of_the_interpreter(shoal, seed, target):
    source = generate(seed, portable=True)
    assert_array_equal(
        export(shoal, source, target, "--alpha")(), shoal.render(source, "--alpha", device="interp")
    )


@each_target
@pytest.mark.parametrize("options", [(), ("--static",), ("--lower-math",)], ids=str)
def test_exits_of_every_kind(shoal, options, target):
    picture = export(shoal, BRANCHY, target, *options)(iTime=2)
    assert_allclose(picture, shoal.render(BRANCHY, "--time", 2), atol=1e-4, rtol=1e-4)


# Numbers


@each_target
@pytest.mark.parametrize("options", [(), ("--lower-math",)], ids=str)
def test_every_function_over_its_edges(shoal, options, target):
    calls = [
        f"{name}(x)"
        for name in (
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
            "asinh",
            "acosh",
            "atanh",
            "exp",
            "exp2",
            "log",
            "log2",
            "sqrt",
            "trunc",
            "round",
            "fract",
        )
    ]
    calls += [
        "atan(x, y)",
        "pow(x, y)",
        "min(x, y)",
        "max(x, y)",
        "float(int(x))",
        "float(uint(x))",
        "floor(log2(x))",
    ]
    body = f"""float x = at[int(pixel.x) % 12], y = at[int(pixel.x) / 12];
        color = vec4(float[]({", ".join(calls)})[int(pixel.y)]);"""
    source = image(body, "uniform float at[12];")
    setting = ("--set", "at=0,1,-1,.3,-.7,2.5,-3,8,4096,inf,-inf,nan")
    size = f"144x{len(calls)}"
    picture = export(shoal, source, target, *setting, *options, size=size)()[::-1, :, 0]
    expected = shoal.render(source, *setting, "--math", "precise", size=size)[::-1, :, 0]
    x, y = np.arange(144) % 12, np.arange(144) // 12
    for call, found, wanted in zip(calls, picture, expected, strict=True):
        # Where GLSL leaves a power undefined, libraries differ over infinities and NaNs.
        defined = (x < 9) & (y < 8) if call == "pow(x, y)" else np.full(144, True)
        assert_allclose(found[defined], wanted[defined], rtol=1e-4, atol=1e-6, err_msg=call)


@each_target
def test_integers_wrap_and_never_trap(shoal, target):
    terms = ["x * y", "x / y", "x % y", "x >> y", "x << y", "x ^ y", "x & 255", "x >> 7", "min(x, y)"]
    terms += [
        f"int({term})" for term in ("a / b", "a % b", "a >> b", "a >> 9", "max(a, b)", "a < b", "a / 7u")
    ]
    body = f"""int x = at[int(pixel.x) % 7], y = at[int(pixel.x) / 7]; uint a = uint(x), b = uint(y);
        uint result = uint(int[]({", ".join(terms)})[int(pixel.y)]);
        color = vec4(result >> 16, result % 65536u, result, 1);"""
    source = image(body, "uniform int at[7];")
    options = ("--set", "at=0,1,-1,37,-2147483648,2147483647,-1640531535")
    size = f"49x{len(terms)}"
    assert_array_equal(
        export(shoal, source, target, *options, size=size)(), shoal.render(source, *options, size=size)
    )


@pytest.mark.parametrize(
    ("expression", "version"),
    [("(n * 747796405u >> 9) / 3u & 15u", 17), ("n ^ n << 13", 18), ("floatBitsToUint(pixel.y) >> 20", 17)],
)
def test_the_opset_rises_only_when_it_must(shoal, expression, version):
    source = image(f"uint n = uint(pixel.x); color = vec4({expression});")
    program = export(shoal, source, "onnx")
    assert opset(program) == version
    assert_array_equal(program(), shoal.render(source))


# Inputs


UNIFORMS = image(
    """color = vec4(turn * vec2(pixel.x, lambda), points[int(pixel.y) % 3].y + light.power, 1);
    color.b += float(seed >> 30) + (flag ? 10. : 0.);
    color.b += float(iFrame) + iGlobalTime + iChannelResolution[0].x;""",
    """struct Light { float power; }; uniform Light light; uniform mat2 turn; uniform vec2 points[3];
    uniform uint seed; uniform bool flag; uniform float lambda = 3., unused;""",
)


def test_a_graph_has_an_input_for_each_uniform_in_use(shoal):
    session = export(shoal, UNIFORMS, "onnx").session
    assert {item.name: (item.type[7:-1], item.shape) for item in session.get_inputs()} == {
        "iTime": ("float", []),
        "iFrame": ("int32", []),
        "light.power": ("float", []),
        "turn": ("float", [2, 2]),
        "points": ("float", [3, 2]),
        "seed": ("uint32", []),
        "flag": ("bool", []),
        "lambda": ("float", []),
    }
    assert [(item.name, item.shape) for item in session.get_outputs()] == [("color", [9, 13, 4])]


@each_target
def test_uniforms_are_inputs_with_the_defaults_of_render(shoal, target):
    values: dict[str, Any] = {
        "turn": [[1, 2], [3, 4]],
        "points": [[0, 1], [2, 3], [4, 5]],
        "seed": 3 << 30,
        "flag": 1,
        "light.power": 7,
    }
    settings = [f"--set={name}={','.join(map(str, np.ravel(value)))}" for name, value in values.items()]
    clock = ("--time", 2, "--frame", 30)
    expected = shoal.render(UNIFORMS, *settings, *clock)
    assert_array_equal(export(shoal, UNIFORMS, target, *settings, *clock)(), expected)
    assert_array_equal(export(shoal, UNIFORMS, target)(**values, iTime=2.5, iFrame=30), expected)


@each_target
@pytest.mark.parametrize(
    "sampling", ["filter=nearest", "filter=linear,wrap=clamp,vflip=false", "filter=mipmap"]
)
def test_a_texture_is_an_input(shoal, sampling, target):
    source = image(
        """vec2 uv = pixel * pixel / 70. - .3;
        color = read(iChannel0, uv) + read(iChannel1, uv.yx) + texelFetch(iChannel0, ivec2(pixel) - 1, 0);
        color.xy += vec2(textureSize(iChannel0, 0));""",
        "vec4 read(sampler2D from, vec2 uv) { return texture(from, uv); }",
    )
    texture = write_texture(shoal, 7, 10)
    options = ("--alpha", "--channel", f"0={texture},{sampling}", "--channel", f"1={texture},filter=linear")
    program = export(shoal, source, target, *options)
    expected = shoal.render(source, *options)
    assert_allclose(program(), expected, atol=2 / 255)  # shoal rounds its mip levels to bytes
    assert_array_equal(program(iChannel0=np.load(texture) / np.float32(255)), program())
    assert np.abs(program(iChannel0=np.zeros((7, 10, 4))) - expected).max() > 0.5


@each_target
@pytest.mark.parametrize("kind", ["samplerCube", "sampler3D"])
def test_cubes_and_volumes(shoal, kind, target):
    if kind == "sampler3D":
        texels = np.load(write_texture(shoal, 4, 6, 8)).tobytes()
        channel = shoal.write("volume.bin", b"BIN\0" + struct.pack("<3I2BH", 8, 6, 4, 4, 0, 0) + texels)
    else:
        for index, face in enumerate(("px", "nx", "py", "ny", "pz", "nz")):
            texels = np.random.default_rng(index).integers(0, 256, (4, 4, 3), dtype=np.uint8)
            Image.fromarray(texels).save(shoal.folder / f"sky_{face}.png")
        channel = shoal.folder / "sky_{}.png"
    source = image(
        """vec3 at = sin(pixel.x * vec3(1, 2.3, 3.7) + pixel.y * vec3(5, 1.9, .7));
        color = textureLod(iChannel0, at, pixel.y / 4. - .2);""",
        f"uniform {kind} iChannel0;",
    )
    options = ("--channel", f"0={channel}")
    assert_allclose(export(shoal, source, target, *options)(), shoal.render(source, *options), atol=2 / 255)


def test_a_sampler_without_a_channel_is_reported(shoal):
    shader = shoal.write("shader.glsl", image("color = texture(iChannel1, pixel);"))
    assert (
        "nothing is bound to 'iChannel1'" in shoal("export", shader, "--to", "onnx", "-o", "out.onnx").stderr
    )


@each_target
def test_a_project_is_one_step_with_its_buffers_as_state(shoal, target):
    shoal.write(
        "count.glsl",
        '#iChannel0 "self"\n'
        + image(
            """if (int(pixel.x + pixel.y) % 3 == iFrame % 3) discard;
        color = texelFetch(iChannel0, ivec2(pixel) - ivec2(0, 1), 0) + vec4(pixel, 1, 1);"""
        ),
    )
    shoal.write(
        "double.glsl",
        '#iChannel0 "file://count.glsl"\n'
        + image("color = 2. * texture(iChannel0, pixel / iResolution.xy);"),
    )
    main = shoal.write(
        "main.glsl", '#iChannel0 "file://double.glsl"\n' + image("color = texture(iChannel0, pixel.yx / 9.);")
    )
    program = export(shoal, main, target)
    for frame in range(5):
        assert_allclose(program(iFrame=frame), shoal.render(main, "--frame", frame), rtol=1e-5, atol=1e-4)
    assert set(program.state) == {"count", "count_older"}
    assert (
        "--tile needs a shader with one pass"
        in shoal("export", main, "--to", target, "--tile", 64, "-o", "out", status=1).stderr
    )


@each_target
def test_the_shared_feedback_case_is_green(shoal, shared, target):
    case = shared / "cases" / "feedback.json"
    program = export(shoal, case, target)
    for frame in range(4):
        assert_green(program(iFrame=frame))


# The forms


ELEMENT_WISE = {
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Neg",
    "Floor",
    "Sqrt",
    "Less",
    "LessOrEqual",
    "Equal",
    "And",
    "Or",
    "Not",
    "Where",
}


def test_a_tile_is_element_wise(shoal):
    program = export(shoal, BRANCHY, "onnx", "--tile", 32768, "--lower-math", size="1280x720")
    model = onnx.shape_inference.infer_shapes(onnx.load(program.path), strict_mode=True, data_prop=True)
    shapes = {
        item.name: [size.dim_value for size in item.type.tensor_type.shape.dim]
        for item in [*model.graph.value_info, *model.graph.output]
    }
    on_lanes = [node.op_type for node in model.graph.node if shapes[node.output[0]]]
    assert set(on_lanes) - ELEMENT_WISE <= {"Abs", "ConstantOfShape", "Concat"}
    assert on_lanes.count("Concat") == 1
    assert ops(program) - set(on_lanes) <= ELEMENT_WISE | {"Gather", "Cast"}  # these unpack the inputs
    assert {tuple(shape) for shape in shapes.values()} == {(), (1, 32768), (4, 32768)}
    assert [item.name.split("/")[0] for item in model.graph.initializer if np.prod(item.dims) > 2] == ["lane"]
    assert opset(program) == 17


@each_target
@pytest.mark.parametrize(("width", "height", "tile"), [(13, 9, 16), (12, 6, 5), (1, 7, 3), (5, 3, 64)])
@pytest.mark.parametrize("slopes", ["0, 0", "dFdx(v), dFdy(v)"])
def test_tiles_assemble_into_the_picture(shoal, width, height, tile, slopes, target):
    source = image(f"float v = pixel.x * pixel.x * pixel.y * pixel.y; color = vec4(pixel, {slopes});")
    size = f"{width}x{height}"
    expected = shoal.render(source, "--alpha", size=size)
    assert_array_equal(
        export(shoal, source, target, "--alpha", "--tile", tile, size=size).tiled(width, height), expected
    )
    assert_array_equal(export(shoal, source, target, "--alpha", size=size)(), expected)


@each_target
def test_the_last_tile_of_the_largest_picture_is_exact(shoal, target):
    side, tile = 32767, 1 << 17
    program = export(
        shoal, image("color = vec4(pixel, 0, 1);"), target, "--tile", tile, size=f"{side}x{side}"
    )
    row, column = np.divmod(np.arange(side * side - tile, side * side), side)
    assert_array_equal(program(tile_offset=side * side - tile)[:2], [column + 0.5, side - row - 0.5])


def test_a_loop_stays_a_loop_unless_static(shoal):
    assert "Loop" in ops(export(shoal, BRANCHY, "onnx"))
    assert "Loop" not in ops(export(shoal, BRANCHY, "onnx", "--static"))
    assert {"Sin", "Cos", "Exp", "Log", "Pow"} <= ops(export(shoal, BRANCHY, "onnx"))
    assert not {"Sin", "Cos", "Exp", "Log", "Pow", "BitCast"} & ops(
        export(shoal, BRANCHY, "onnx", "--lower-math")
    )


@each_target
def test_a_loop_with_no_bound(shoal, target):
    expected = shoal.render(COLLATZ)
    assert_array_equal(export(shoal, COLLATZ, target)(), expected)
    refusal = shoal("export", "shader.glsl", "--to", target, "--static", "-o", "out", status=1).stderr
    assert re.search(r"shader.glsl:3:.*--max-iterations", refusal)
    assert_array_equal(export(shoal, COLLATZ, target, "--static", "--max-iterations", 19)(), expected)
    assert_array_equal(
        export(shoal, COLLATZ, target, "--max-iterations", 6)()[..., 0], np.minimum(expected[..., 0], 6)
    )


@each_target
def test_bounds_come_from_limits_with_a_ceiling(shoal, target):
    loops = [
        "int i = min(iFrame, 0); i < 5; i++",
        "int i = 0; i < 4 + min(0, iFrame); i++",
        "int i = 0; i < min(n, 8); i++",
        "int i = 0; i <= clamp(n, 1, 5) + 1; i++",
        "int i = 0; i < (n > 3 ? 4 : 6); i++",
        "int i = 0; i < n % 5; i++",
        "int i = 0; i < int(clamp(pixel.x, 1., 5.)); i++",
        "float i = 0.; i < min(sqrt(pixel.x - 2.), 3.); i++",
    ]
    counts = "".join(f"for ({loop}) color.r += float(row == {row});\n" for row, loop in enumerate(loops))
    source = image(f"int n = int(pixel.x) - 2, row = int(pixel.y); color = vec4(0);\n{counts}")
    assert_array_equal(export(shoal, source, target, "--static")(iFrame=3), shoal.render(source))


def test_a_hidden_zero_is_found_in_another_dialects_frame_number(shoal):
    source = """uniform vec2 u_resolution; uniform int u_frame;
        void main() {
            gl_FragColor = vec4(0);
            for (int i = min(u_frame, 0); i < 5; i++) gl_FragColor += gl_FragCoord.x / u_resolution.x;
        }"""
    shoal("export", shoal.write("shader.glsl", source), "--to", "onnx", "--static", "-o", "out")


@pytest.mark.parametrize("limit", ["max(iFrame, 8)", "min(iFrame, 8) - 1", "int(max(iTime, 2.))"])
def test_a_limit_that_may_be_huge_or_wrap_is_no_bound(shoal, limit):
    shader = shoal.write("shader.glsl", image(f"color = vec4(0); for (int i = 0; i < {limit}; i++) color++;"))
    assert "no bound" in shoal("export", shader, "--to", "onnx", "--static", "-o", "out", status=1).stderr


def test_bounds_come_from_callers_and_outer_loops(shoal):
    source = image(
        "color = vec4(sum(pixel.x, 3), sum(pixel.y, 5), 0, 1);",
        """float sum(float x, int n) {
            for (int i = 0; i < n; i++)
                for (int j = i; j < int(iResolution.y); j++) { x += 3.; if (x > 40.) return x; }
            return -x; }""",
    )
    assert_array_equal(export(shoal, source, "onnx", "--static")(), shoal.render(source))


@pytest.mark.parametrize(
    ("turns", "options", "limit"),
    [(400000, ("--static",), 500000), (50, ("--static", "--max-nodes", 120), 120)],
)
def test_too_large_a_graph_is_refused_with_its_loop(shoal, turns, options, limit):
    shoal.write("out", "kept")
    shader = shoal.write(
        "shader.glsl",
        image(f"color = pixel.xyxy;\nfor (int i = 0; i < {turns}; i++) color = sin(color.yzwx) + iTime;"),
    )
    refusal = shoal("export", shader, "--to", "onnx", *options, "-o", "out", status=1).stderr
    assert re.search(rf"shader.glsl:3:.*this loop.*limit of {limit} nodes", refusal)
    assert (shoal.folder / "out").read_text() == "kept"


def test_an_endless_loop_is_refused(shoal):
    shader = shoal.write("shader.glsl", image("color = vec4(0);\nwhile (true) color += iTime;"))
    assert re.search(r":3:.*never ends", shoal("export", shader, "--to", "torch", status=1).stderr)


def test_stats_describe_the_graph(shoal):
    shader = shoal.write("shader.glsl", BRANCHY)
    lines = shoal(
        "export", shader, "--to", "onnx", "--static", "--stats", "-o", "out.onnx"
    ).stdout.splitlines()
    stats = {name: int(count) for name, count in (line.rsplit(None, 1) for line in lines if line)}
    graph = onnx.shape_inference.infer_shapes(onnx.load(shoal.folder / "out.onnx")).graph
    wide = {item.name for item in [*graph.value_info, *graph.output] if item.type.tensor_type.shape.dim}
    last_use = {name: index for index, node in enumerate(graph.node) for name in node.input}
    live: set[str] = set()
    peak = 0
    for index, node in enumerate(graph.node):
        live |= wide & set(node.output)
        peak = max(peak, len(live))
        live = {name for name in live if last_use.get(name) != index}
    counts = collections.Counter(node.op_type for node in nodes(graph))
    assert stats == {**counts, "nodes": len(graph.node), "peak live tensors": peak, "opset": 17}


def test_ordering_keeps_few_tensors_live(shoal):
    body = """float terms[40];
        for (int i = 0; i < 40; i++) terms[i] = sin(pixel.x * float(i + 2));
        color = vec4(0);
        for (int i = 39; i >= 0; i--) color.r += terms[i];"""
    shader = shoal.write("shader.glsl", image(body))
    stats = shoal("export", shader, "--to", "onnx", "--stats", "-o", "out.onnx").stdout
    assert int(re.findall(r"peak live tensors +(\d+)", stats)[0]) <= 6


@pytest.mark.parametrize(
    "arguments",
    [
        ("ir", "--tile", 4),
        ("onnx", "--tile", 0),
        ("onnx", "--frames", 3),
        ("onnx", "-o", "a", "--inputs", "a"),
    ],
    ids=str,
)
def test_bad_usage(shoal, arguments):
    assert shoal("export", shoal.write("shader.glsl", BRANCHY), "--to", *arguments, status=2).stderr


# Users' text


@each_target
def test_names_and_text_stay_what_they_are(shoal, target):
    source = '''uniform float color, self, given, u, _hidden, default_u, tile_offset;
    float torch(float lambda, float None) { return lambda - None; } // """ \\x00 \f import os\u2028raise
    float scalar(float u) { float tmp = u * 2., fract_ = fract(u), def = tmp * fract_; return def + tmp; }
    float Shader(vec2 p) { float p_x = p.y * 3., scalar_ = scalar(p_x); return p.x * p_x + scalar_; }
    float len(float x) { return x + 1.; }
    float len(vec2 x) { return x.y + x.x * 2.; }
    void mainImage(out vec4 o, vec2 lane) {
        o = vec4(torch(lane.x, color), Shader(lane) + self,
                 len(lane) * len(given + u), _hidden + default_u + tile_offset);
    }'''
    shader = shoal.write(os.fsdecode(b'a"""\nraise SystemExit #\xff.glsl'), source)
    names = ("color", "self", "given", "u", "_hidden", "default_u", "tile_offset")
    settings = ["--alpha", *(f"--set={name}={index + 2}" for index, name in enumerate(names))]
    program = export(shoal, shader, target, *settings, "--tile", 117)
    assert_array_equal(program.tiled(13, 9), shoal.render(shader, *settings))
    assert ("color_" if target == "onnx" else "self_") in program.defaults


@each_target
def test_a_pass_may_have_any_name(shoal, target):
    reads = [
        {"channel": 0, "type": "buffer", "id": "4dXGR8", "sampler": {"filter": "nearest", "wrap": "clamp"}}
    ]
    code = image("color = texelFetch(iChannel0, ivec2(pixel), 0) + 1.;")
    passes = [
        {
            "type": "buffer",
            "name": '"]\nraise 1 #',
            "code": code,
            "inputs": reads,
            "outputs": [{"id": "4dXGR8"}],
        },
        {"type": "image", "name": "Image", "code": code, "inputs": reads, "outputs": []},
    ]
    program = export(shoal, shoal.write("project.json", json.dumps({"renderpass": passes})), target)
    assert [program()[0, 0, 0] for _ in range(3)] == [2, 3, 4]
