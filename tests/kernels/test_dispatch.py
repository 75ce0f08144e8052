"""shoal dispatch: the examples, the binding of buffers and constants, and the messages."""

import re
import shlex
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.helpers import SHOAL, missing, require_tool
from tests.kernels import kernels, lavapipe, random_kernels
from tests.kernels.compute import SUBGROUP_SIZES, refusal, run, write_kernel

# No group is a multiple of any subgroup's size.
ODD_GROUPS = [
    (kernels.reduce, 100),
    (kernels.scan, 70),
    (kernels.histogram, 45),
    (kernels.transpose, 9),
    (kernels.gemm, 10),
]
EXAMPLES = [*(example for example, _ in ODD_GROUPS), kernels.gemm_cooperative]


def assert_gives(job: kernels.Job, expected: kernels.Array, *options: object) -> None:
    buffers, _ = kernels.dispatch(job, *options)
    assert_array_equal(buffers[max(buffers)], expected, strict=True)


@pytest.mark.unsanitized
@pytest.mark.parametrize("subgroup", SUBGROUP_SIZES)
@pytest.mark.parametrize(("example", "group"), ODD_GROUPS)
def test_the_examples_match_numpy(example, group, subgroup, device):
    assert_gives(*example(53, group), "--subgroup", subgroup, "--device", device)


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_examples_are_free_of_faults(example):
    size = 64 if example is kernels.gemm_cooperative else 53
    assert_gives(*example(size), "--check")
    assert_gives(*example(size))


@pytest.mark.unsanitized
@pytest.mark.parametrize("example", EXAMPLES[:-1])
def test_llvmpipe_agrees_on_the_examples(example):
    require_tool("glslangValidator")
    if not lavapipe.find_driver():
        missing("mesa-vulkan-drivers is not installed")
    job, _ = example(53)
    assert_gives(job, lavapipe.dispatch(job).buffers[max(job.buffers)], "--subgroup", lavapipe.SUBGROUP_SIZE)


@pytest.mark.unsanitized
def test_the_command_at_the_top_of_an_example(shoal):
    path = kernels.EXAMPLES / "transpose.comp"
    command = re.search(r"shoal (dispatch .*?out\.npz)", path.read_text().replace("\\\n//", ""))
    assert command
    x = np.arange(48 * 64, dtype=np.float32).reshape(48, 64)
    np.save(shoal.folder / "x.npy", x)
    shoal(*shlex.split(command[1].replace(path.name, shlex.quote(str(path)))))
    assert_array_equal(np.load(shoal.folder / "out.npz")["1"], x.T, strict=True)


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", range(6))
def test_random_kernels_give_the_interpreters_bits(seed):
    assert random_kernels.difference(seed) is None


# Buffers and constants

DOUBLE = """
layout(local_size_x = 6) in;
layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 3) buffer Output { float y[]; };
void main() { y[gl_GlobalInvocationID.x] = 2.0 * x[gl_GlobalInvocationID.x]; }
"""
SIX = np.arange(6, dtype=np.float32)


def test_arrays_keep_their_type_and_shape_however_they_were_saved(shoal):
    x = np.asfortranarray(SIX.reshape(2, 3)).astype(">f4")
    out = run(shoal, DOUBLE, {"Input": x}, "--zeros", "3=3x1x2")
    assert_array_equal(out["0"], x, strict=True)
    assert_array_equal(out["3"], 2 * SIX.reshape(3, 1, 2), strict=True)


@pytest.mark.unsanitized
def test_a_kernel_with_a_byte_order_mark_and_an_include(shoal):
    shoal.write("my lib/factor.glsl", "const float factor = FACTOR;\r\n")
    text = '\ufeff#version 450\n#include "factor.glsl"\n'
    path = shoal.write("my kernel.glsl", (text + DOUBLE.replace("2.0", "factor")).replace("\n", "\r\n"))
    options = ["-I", "my lib", "-D", "FACTOR=3.0"]
    assert_array_equal(run(shoal, path, {0: SIX, 3: SIX}, *options)["3"], 3 * SIX)
    assert "ok" in shoal("check", path, *options).stdout


def test_layouts_sets_and_records(shoal, device):
    source = """
    layout(local_size_x = 3) in;
    struct Body { vec3 position; float mass; mat2x3 frame; bool moves; int16_t tag; };
    layout(set = 1, binding = 0) buffer Bodies { Body bodies[]; };
    layout(binding = 0, std140) uniform World { float pulls[2]; layout(row_major) mat2x3 turn; } world;
    layout(set = 0, binding = 1, scalar) buffer Packed { uint count; vec3 points[]; };
    layout(set = 0, binding = 1) buffer SameWords { float words[]; };
    void main() {
        uint i = gl_LocalInvocationIndex;
        Body body = bodies[i];
        body.position = world.turn * vec2(body.mass, world.pulls[i % 2]);
        body.frame[1] = world.turn[i % 2] + body.frame[0][i];
        body.moves = !body.moves;
        body.tag -= int16_t(bodies.length());
        bodies[i] = body;
        points[i] = vec3(i, points.length(), words.length());
    }"""
    names = ["position", "mass", "frame", "moves", "tag"]
    formats = ["3f4", "f4", "(2,4)f4", "u4", "i2"]
    bodies = np.zeros(3, {"names": names, "formats": formats, "offsets": [0, 12, 16, 48, 52], "itemsize": 64})
    bodies["mass"], bodies["moves"], bodies["frame"][:, 0, :3] = [1, 2, 3], [0, 7, 1], [10, 20, 30]
    turn, pulls = np.array([[1, 2], [3, 4], [5, 6]]), np.array([7, 8])
    world = np.zeros((5, 4), np.float32)
    world[:2, 0], world[2:, :2] = pulls, turn
    buffers = {"1.0": bodies, 1: np.zeros(10, np.float32)}
    by_name = ["--set", "pulls=7,8", "--set", "world.turn=1,3,5,2,4,6"]
    for given, options in (({0: world}, []), ({}, by_name), ({0: -world}, by_name)):
        out = run(shoal, source, buffers | given, *options, "--device", device)
        assert out["1.0"].dtype == bodies.dtype
        for i, body in enumerate(out["1.0"]):
            assert_array_equal(body["position"], turn @ [i + 1, pulls[i % 2]])
            assert_array_equal(body["frame"][1, :3], turn[:, i % 2] + 10 * (i + 1))
            assert (body["moves"], body["tag"]) == (i == 0, -3)
        assert_array_equal(out["1"][1:].reshape(3, 3), [[i, 3, 10] for i in range(3)])


CONSTANTS = """
layout(constant_id = 0) const int SIZE = 2;
layout(constant_id = 1) const bool NEGATES = false;
layout(constant_id = 2) const float SCALE = 1.0;
layout(constant_id = 3) const int UNUSED = 1;
layout(local_size_x_id = 0) in;
struct Light { vec2 colour; };
layout(push_constant) uniform Params { int8_t small; float16_t h; double d; Light lights[2]; } params;
layout(binding = 0) buffer Output { float y[]; };
shared float row[2 * SIZE + 1];
void main() {
    float sum = params.small + float(params.h) + float(params.d) + params.lights[1].colour.y + row.length();
    y[gl_LocalInvocationID.x] = (NEGATES ? -SCALE : SCALE) * sum;
}"""


def test_push_and_specialisation_constants(shoal):
    values = [
        "SIZE=5",
        "UNUSED=2",
        "7=1",
        "NEGATES=true",
        "2=0.5",
        "small=-3",
        "Params.h=0.25",
        "params.d=100",
        "lights[1].colour=0,9",
    ]
    options = [word for value in values for word in ("--set", value)]
    result = shoal(
        "dispatch", write_kernel(shoal, CONSTANTS), "--groups=1", "--zeros=0=6", *options, "-o", "y.npz"
    )
    assert_array_equal(np.load(shoal.folder / "y.npz")["0"], [-0.5 * (-3 + 0.25 + 100 + 9 + 11)] * 5 + [0])
    assert "uses no specialisation constant 7" in result.stderr
    assert "not set, and so 0: params.lights[0].colour\n" in result.stderr


def test_a_kernel_for_opengl(shoal):
    source = """#version 310 es
    layout(local_size_x = 2) in;
    uniform highp vec2 offset;
    layout(binding = 0) uniform Scale { highp float scale; };
    layout(binding = 0) buffer Output { highp float y[]; };
    void main() { y[gl_LocalInvocationIndex] = scale * offset[gl_LocalInvocationIndex]; }"""
    out = run(shoal, source, {0: SIX[:2], "Scale": SIX[3:4]}, "--set", "offset=1,2")
    assert_array_equal(out["0"], [3, 6])


@pytest.mark.unsanitized
@pytest.mark.parametrize("flags", [["--target-env", "vulkan1.0"], ["--target-env", "vulkan1.3", "-Os"]])
def test_spirv(shoal, flags):
    job, expected = kernels.gemm(20)
    path = shoal.folder / "gemm.spv"
    subprocess.run([require_tool("glslangValidator"), *flags, job.kernel, "-o", path], check=True)
    job.kernel = path
    assert_gives(job, expected)
    assert "ok" in shoal("check", path).stdout


# Messages

BLOCKS = """
layout(binding = 0) buffer Points { vec3 points[]; };
layout(binding = 1) buffer Table { uint table[8]; };
layout(binding = 2) buffer Unused { float unused[]; };
layout(push_constant) uniform Params { uint n; };
void main() { points[0].x = table[n]; }
"""
POINTS, TABLE = np.zeros((4, 4), np.float32), np.zeros(8, np.int32)


@pytest.mark.parametrize(
    ("buffers", "options", "message"),
    [
        ({0: POINTS}, [], "binding 1 ('Table') is missing"),
        (
            {0: POINTS.astype(float)},
            [],
            "0.npy: binding 0 ('Points') holds float32, but the array has the type float64",
        ),
        ({1: TABLE.astype(int)}, [], "has the type int64; use .astype('uint32')\n"),
        ({1: np.zeros(16, np.float16)}, [], "or .view() if the kernel unpacks the bits"),
        ({0: SIX.astype("c8")}, [], "complex numbers: view it as floats; it was given for binding 0"),
        ({1: TABLE.reshape([1] * 8 + [8])}, [], "at most 8 dimensions; it was given for binding 1"),
        ({0: np.zeros(2, [("p", float, 4)])}, [], "a field of the array's records has the type float64"),
        ({1: np.zeros(8, [("n", int)])}, [], "a field of the array's records has the type int64"),
        ({1: TABLE[:7]}, [], "binding 1 ('Table') needs a size of at least 32 bytes, but the array has 28"),
        ({0: POINTS[:, :3]}, [], "the last size of the array's shape must be 4, not 3"),
        ({0: SIX}, [], "elements with a size of 16 bytes, and the array's 24 bytes are not a whole number"),
        ({5: SIX}, [], "there is no binding 5: the kernel has binding 0 ('Points'), binding 1"),
        ({1: TABLE}, ["--zeros", "Table=8"], "binding Table is given twice"),
        ({}, ["--zeros", "1=65536x65536"], "binding 1 ('Table') is too large"),
        ({}, ["--buffer", "0=kernel.comp"], "kernel.comp: this is not an NPY file"),
        ({}, ["--set", "m=1"], "there is no constant or uniform 'm': the kernel has n"),
        ({}, ["--set", "n=-1"], "'n' has the type uint32, and cannot be set to -1"),
        ({}, ["--set", "n=1,2"], "'n' takes 1 value, not 2"),
    ],
)
def test_bad_bindings(shoal, buffers, options, message):
    assert message in refusal(shoal, BLOCKS, buffers, *options, "--device", "interp")


@pytest.mark.parametrize(
    ("declaration", "statement", "message"),
    [
        (
            "layout(binding = 1) uniform sampler2DMS t;",
            "y = texelFetch(t, ivec2(0), 0).x;",
            "kind of sampler",
        ),
        ("layout(binding = 1) buffer B { float v; } b[2][2];", "y = b[1][1].v;", "only one dimension"),
        ("layout(binding = 1) buffer B { float16_t h; };", "atomicAdd(h, 1.0hf);", "atomics on float16"),
        ("layout(constant_id = 0) const int N = 2;", "float a[N / 4]; a[0] = y; y = a[0];", "array is 0"),
        ("layout(constant_id = 0) const int N = 2; shared float a[N / 4];", "y = a[0];", "array is 0"),
        ("layout(binding = 1) buffer B { dmat2 d; };", "d = inverse(d);", "not supported on 64 bits"),
        ("layout(local_size_x = 64, local_size_y = 32) in;", "", "a work group of 64x32x1 is not supported"),
        ("", "y = z;", "undeclared identifier 'z'"),
        ("", "y = subgroupAdd(y, y);", "no overload of 'subgroupAdd' takes (float, float)"),
    ],
)
def test_what_cannot_be_compiled(shoal, declaration, statement, message):
    source = f"layout(binding = 0) buffer Y {{ float y; }};\n{declaration}\nvoid main() {{\n{statement}\n}}"
    path = write_kernel(shoal, source)
    complaint = shoal("check", path, status=1).stderr
    assert message in complaint
    line = path.read_text().count("\n") - 2 * ("shared" in declaration)
    assert not statement or f"kernel.comp:{line}:" in complaint


@pytest.mark.parametrize("options", [[], ["--groups", "1,2,3,4"], ["--groups", "1", "--subgroup", "2"]])
def test_bad_usage(shoal, options):
    assert "--" in shoal("dispatch", "kernel.comp", *options, "-o", "out.npz", status=2).stderr


def test_render_points_to_dispatch(shoal):
    assert "shoal dispatch" in shoal("render", kernels.EXAMPLES / "gemm.comp", "-o", "a.png", status=1).stderr


@pytest.mark.parametrize(("device", "qualifier"), [("cpu", "devicecoherent"), ("interp", "volatile")])
def test_an_endless_wait_times_out_and_keeps_the_output(shoal, device, qualifier):
    source = f"{qualifier} buffer B {{ uint flag; }}; void main() {{ while (flag == 0) {{}} }}"
    output = shoal.write("out.npz", "earlier")
    options = ["--groups", 9, "--zeros", "0=1", "--timeout", 0.4, "--device", device, "-o", output]
    assert "timed out" in shoal("dispatch", write_kernel(shoal, source), *options, status=1).stderr
    assert output.read_text() == "earlier"


TWICE = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer X { int x[]; };
layout(binding = 1) buffer Y { int y[]; };
void main() { y[gl_LocalInvocationIndex] = 2 * x[gl_LocalInvocationIndex]; }
"""


def test_an_archive_under_a_npy_name_is_warned_of(shoal):
    """Released scripts read it as an archive, so it stays one."""
    np.save(shoal.folder / "x.npy", x := np.array([1, 2, 3, 4], np.int32))
    line = ("dispatch", write_kernel(shoal, TWICE), "--groups=1", "--buffer=0=x.npy", "--zeros=1=4")
    assert "despite its name; --save" in shoal(*line, "-o", "y.npy").stderr
    with np.load(shoal.folder / "y.npy") as arrays:
        assert_array_equal(arrays["1"], 2 * x)


def piped(shoal, data, *arguments):
    return subprocess.run([SHOAL, *arguments], input=data, cwd=shoal.folder, capture_output=True, check=True)


@pytest.mark.parametrize(
    "source", [TWICE, "void mainImage(out vec4 c, vec2 p) { c = p.xyxy; }"], ids=["kernel", "shader"]
)
@pytest.mark.parametrize("line", ["check", "export --to ir", "analyze -m iris --json"])
def test_standard_input_is_told_apart_as_a_file_is(shoal, source, line):
    path = shoal.write("a.glsl", source)
    with path.open() as file:
        redirected = subprocess.run([SHOAL, *line.split(), "-"], stdin=file, capture_output=True, check=True)
    assert piped(shoal, source.encode(), *line.split(), "-").stdout == redirected.stdout
    named = re.sub(r"/dev/stdin|stdin|^-", "a.glsl", redirected.stdout.decode())
    assert named == shoal(*line.split(), "a.glsl").stdout


def test_a_pipe_with_no_end_is_refused(shoal):
    assert "more than the limit of 64 MiB" in shoal("check", "/dev/zero", status=1).stderr


def test_a_picture_may_come_from_a_pipe(shoal):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    Image.fromarray(pixels).save(shoal.folder / "in.png")
    source = """layout(local_size_x = 3, local_size_y = 2) in;
    layout(binding = 0, rgba8ui) uniform uimage2D a;
    void main() { ivec2 p = ivec2(gl_LocalInvocationID); imageStore(a, p, imageLoad(a, p) + 1u); }"""
    line = ("dispatch", write_kernel(shoal, source), "--groups=1", "--image=0=-", "--save=0=out.npy")
    piped(shoal, (shoal.folder / "in.png").read_bytes(), *line)
    assert_array_equal(np.load(shoal.folder / "out.npy"), pixels + 1)
