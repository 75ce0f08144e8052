"""Storage images, textures and samplers in compute kernels."""

import numpy as np
import pytest
from PIL import Image

from tests.helpers import missing, require_tool
from tests.kernels import kernels, lavapipe
from tests.kernels.compute import refusal, run, write_kernel

PHOTO = np.random.default_rng(3).integers(0, 256, (6, 8, 4), np.uint8)
GROUP = "layout(local_size_x = 8, local_size_y = 8) in;\n#define AT ivec2(gl_GlobalInvocationID)\n"
INVERT = (
    GROUP
    + """
layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1, rgba8) writeonly uniform image2D target;
void main() { imageStore(target, AT, vec4(1 - imageLoad(source, AT).rgb, 1)); }
"""
)


def on_lavapipe(job):
    require_tool("glslangValidator")
    if not lavapipe.find_driver():
        missing("mesa-vulkan-drivers is not installed")
    return lavapipe.dispatch(job).buffers


def test_a_picture_goes_in_and_comes_out(shoal, device):
    Image.fromarray(PHOTO).save(shoal.folder / "in.png")
    path = write_kernel(shoal, INVERT)
    shoal("dispatch", path, "--groups", 1, "--image", "source=in.png", "--image", "1=8x6",
          "--save", "1=out.png", "--save", "target=out.npy", "-o", "all.npz", "--device", device)  # fmt: skip
    right = np.dstack([255 - PHOTO[..., :3], np.full((6, 8), 255, np.uint8)])
    np.testing.assert_array_equal(Image.open(shoal.folder / "out.png"), right, strict=True)
    np.testing.assert_array_equal(np.load(shoal.folder / "out.npy"), right, strict=True)
    with np.load(shoal.folder / "all.npz") as arrays:
        np.testing.assert_array_equal(arrays["0"], PHOTO)
        np.testing.assert_array_equal(arrays["1"], right)


@pytest.mark.parametrize("options", [[], ["--check", "--subgroup", "all"]])
def test_the_edge_filter(shoal, options):
    photo = np.random.default_rng(3).integers(100, 150, (20, 30, 3), np.uint8)
    grey = np.pad(photo @ [0.2126, 0.7152, 0.0722], 1, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(grey, (3, 3))
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    right = np.hypot((windows * weights).sum((2, 3)), (windows * weights.T).sum((2, 3)))
    path = kernels.EXAMPLES / "edges.comp"
    edges = run(shoal, path, {0: photo}, "--image", "1=30x20", *options, groups="2,2")["1"]
    np.testing.assert_allclose(edges, right, atol=0.501)


def test_pictures_of_one_channel_and_of_no_alpha_are_visible(shoal):
    source = (
        GROUP
        + """
    layout(binding = 0, r16) uniform image2D grey;
    layout(binding = 1, rgba32f) uniform image2D clear;
    void main() { imageStore(grey, AT, vec4(AT.x / 65535.)); imageStore(clear, AT, vec4(1, .2, 2, 0)); }"""
    )
    shoal("dispatch", write_kernel(shoal, source), "--groups", 1, "--image", "0=8x2", "--image", "1=3x2",
          "--save", "0=grey.ppm", "--save", "1=clear.png", "--device", "interp")  # fmt: skip
    deep = np.frombuffer((shoal.folder / "grey.ppm").read_bytes()[-96:], ">u2").reshape(2, 8, 3)
    assert (deep == np.arange(8)[:, None]).all()
    assert (np.array(Image.open(shoal.folder / "clear.png").convert("RGBA")) == (255, 51, 255, 255)).all()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("layout", "dtype"),
    [
        ("rgba8", np.uint8),
        ("rgba8_snorm", np.int8),
        ("rgba16", np.uint16),
        ("rgba16f", np.float16),
        ("", np.uint8),
    ],
)
def test_stores_round_as_on_lavapipe(shoal, layout, dtype):
    qualifiers = f", {layout}) coherent" if layout else ") writeonly"
    source = (
        GROUP
        + f"""
    layout(binding = 0) buffer B {{ vec4 x[]; }};
    layout(binding = 1{qualifiers} uniform image2D image;
    void main() {{
        uint i = gl_LocalInvocationIndex;
        imageStore(image, AT, x[i]);
        {"x[i] = imageLoad(image, AT);" if layout else ""}
    }}"""
    )
    x = np.random.default_rng(3).uniform(-1.5, 1.5, (64, 4)).astype(np.float32)
    job = kernels.Job(
        write_kernel(shoal, source), (1,), {0: x, 1: np.zeros((8, 8, 4), dtype)}, kinds={1: "image"}
    )
    ours, theirs = kernels.dispatch(job)[0], on_lavapipe(job)
    if dtype == np.float16:  # Vulkan allows either rounding, and this lavapipe cuts short
        np.testing.assert_allclose(ours[1], theirs[1], rtol=2**-10)
        theirs = {0: x.astype(dtype), 1: x.astype(dtype).reshape(8, 8, 4)}
    np.testing.assert_array_equal(ours[1], theirs[1], strict=True)
    np.testing.assert_allclose(ours[0], theirs[0], atol=2e-7)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("first", "second"), [("linear,repeat", "nearest,clamp"), ("linear,mirror", "linear,clamp")]
)
def test_samplers_agree_with_lavapipe(shoal, first, second):
    source = (
        GROUP
        + """
    layout(binding = 0) uniform sampler2D whole;
    layout(binding = 1) uniform texture2D bare;
    layout(binding = 2) uniform sampler one;
    layout(binding = 3) uniform sampler other;
    layout(binding = 4) buffer B { vec4 y[][5]; };
    vec4 look(texture2D t, sampler s, vec2 at) { return textureLod(sampler2D(t, s), at, 0); }
    void main() {
        vec2 at = AT * .371 - .83;
        y[gl_LocalInvocationIndex] = vec4[](texture(whole, at), look(bare, one, at), look(bare, other, at),
                                            textureGather(whole, at, 1), texelFetch(whole, AT % 6, 0));
    }"""
    )
    texels = np.random.default_rng(3).random((6, 8, 4), np.float32)
    job = kernels.Job(
        write_kernel(shoal, source), (1,), {0: texels, 1: texels[::-1], 4: np.zeros((64, 5, 4), np.float32)},
        kinds={0: "sampled", 1: "texture"}, samplers={0: second, 2: first, 3: second},
    )  # fmt: skip
    np.testing.assert_allclose(kernels.dispatch(job)[0][4], on_lavapipe(job)[4], atol=2**-8)


def test_images_of_every_shape(shoal, device):
    source = """
    layout(local_size_x = 4, local_size_y = 3, local_size_z = 6) in;
    layout(binding = 0, r32i) uniform iimage3D volume;
    layout(binding = 1, rg16ui) uniform uimage2DArray layers;
    layout(binding = 2, r32f) uniform image1D line;
    layout(binding = 3, r8ui) uniform uimageCube cube;
    layout(binding = 4) uniform usampler3D integers;
    layout(binding = 5) uniform samplerBuffer table;
    void put(writeonly iimage3D image, ivec3 at, int x) { imageStore(image, at, ivec4(x)); }
    void main() {
        ivec3 at = ivec3(gl_LocalInvocationID);
        put(volume, at, imageLoad(volume, at).x * imageSize(volume).z + int(texelFetch(integers, at, 0).x));
        imageStore(layers, at, uvec4(at.z * 20000, imageSize(layers).z, 0, 0));
        if (at.yz == ivec2(0))
            imageStore(line, at.x - 1, texelFetch(table, at.x));
        imageStore(cube, at, uvec4(at.z));
    }"""
    volume = np.random.default_rng(3).integers(-99, 99, (6, 3, 4), np.int32)
    arrays = {0: volume, 4: np.abs(volume).astype(np.uint32), 5: np.array([5, 6, 7, 8], np.float32)}
    sizes = ["--image", "1=4x3x2", "--image", "2=5", "--image", "3=3x3x6"]
    result = run(shoal, source, arrays, *sizes, "--device", device)
    np.testing.assert_array_equal(result["0"], 6 * volume + np.abs(volume), strict=True)
    assert result["1"].shape == (2, 3, 4, 2)
    assert (result["1"] == np.array([[0, 2], [20000, 2]])[:, None, None]).all()
    assert result["2"].tolist() == [6, 7, 8, 0, 0]
    assert (result["3"] == np.arange(6)[:, None, None]).all()


def test_cubes_layers_and_mipmaps_are_sampled(shoal):
    source = """
    layout(binding = 0) uniform samplerCube cube;
    layout(binding = 1) uniform sampler2DArray layers;
    layout(binding = 2) buffer B { float y[]; };
    void main() {
        y[0] = texture(cube, vec3(0, -1, 0)).x;
        y[1] = textureLod(layers, vec3(.1, .1, 2), 2).x;
        y[2] = textureQueryLevels(layers);
    }"""
    cube = np.arange(6, dtype=np.float32).repeat(4).reshape(6, 2, 2)
    layers = np.random.default_rng(3).random((3, 4, 4), np.float32)
    y = run(shoal, source, {0: cube, 1: layers}, "--zeros", "2=3", "--sampler", "layers=mipmap")["2"]
    np.testing.assert_allclose(y, [3, layers[2].mean(), 3], rtol=1e-6)


def test_depths_are_compared(shoal):
    source = """
    layout(binding = 0) uniform sampler2DShadow depths;
    layout(binding = 1) buffer B { vec4 corners; float centre; };
    void main() {
        corners = textureGather(depths, vec2(.5), .5);
        centre = texture(depths, vec3(.25, .75, .5));
    }"""
    depths = np.array([[0.1, 0.2], [0.9, 0.3]], np.float32)
    y = run(shoal, source, {0: depths}, "--zeros", "1=5", "--device", "interp")["1"]
    assert y.tolist() == [1, 0, 0, 0, 1]


def test_image_atomics_and_arrays_of_images(shoal, device):
    source = """#version 450
    #extension GL_EXT_nonuniform_qualifier : require
    layout(local_size_x = 64) in;
    layout(binding = 0, r32ui) uniform uimage2D counts[2];
    layout(binding = 1) uniform usampler2D amounts[];
    void main() {
        uint i = gl_GlobalInvocationID.x;
        imageAtomicAdd(counts[i % 2], ivec2(i % 3, 0), texelFetch(amounts[i % 2], ivec2(0), 0).x);
    }"""
    arrays = {"1[0]": np.array([[1]], np.uint32), "1[1]": np.array([[1000]], np.uint32)}
    arrays["0[0]"] = np.zeros((1, 3), np.uint8)
    result = run(shoal, source, arrays, "--image", "counts[1]=2x1", "--device", device, groups=30)
    np.testing.assert_array_equal(result["0[0]"], np.full((1, 3), 320, np.uint32), strict=True)
    assert result["0[1]"].tolist() == [[320000] * 2]


def test_a_race_on_an_image_is_found(shoal):
    source = (
        GROUP
        + """layout(binding = 0, r32f) uniform image2D heat;
    void main() { imageStore(heat, AT, imageLoad(heat, AT + ivec2(1, 0))); }"""
    )
    complaint = refusal(shoal, source, {}, "--image", "0=8x8", "--check")
    assert "race on image 'heat': invocation 1,0,0 writes texel (1, 0)" in complaint


def test_only_a_barrier_for_images_orders_them(shoal):
    source = (
        GROUP
        + """layout(binding = 0, r32f) coherent uniform image2D heat;
    layout(binding = 1) buffer Y { float y[]; };
    void main() {
        imageStore(heat, AT, vec4(AT.x)); FENCE(); barrier();
        y[gl_LocalInvocationIndex] = imageLoad(heat, 7 - AT).x;
    }"""
    )
    options = ["--image", "0=8x8", "--zeros", "1=64", "--check"]
    assert run(shoal, source, {}, *options, "-DFENCE=memoryBarrierImage")["1"][0] == 7
    assert "needs memoryBarrierImage()" in refusal(shoal, source, {}, *options, "-DFENCE=memoryBarrierBuffer")


def test_every_size_allows_a_texel_one_step(shoal):
    source = (
        GROUP
        + """layout(binding = 0, rgba8) uniform image2D image;
    void main() { imageStore(image, AT, vec4(gl_SubgroupSize == 32 ? 100.499 : OTHER) / 255); }"""
    )
    options = ["--image", "0=8x8", "--check", "--subgroup", "all"]
    run(shoal, source, {}, *options, "-DOTHER=100.501")
    assert "texel (0, 0) of 'image'" in refusal(shoal, source, {}, *options, "-DOTHER=102")


def test_opengl_numbers_each_kind_of_binding_apart(shoal):
    source = """#version 430
    layout(binding = 0, r32f) uniform image2D image;
    layout(binding = 0) uniform sampler2D picture;
    layout(binding = 0) buffer B { float y; };
    uniform float gain;
    void main() { y = gain * imageLoad(image, ivec2(0)).x + texture(picture, vec2(0)).x; }"""
    arrays = {"image": np.full((1, 1), 3.0), "picture": np.full((1, 1), 0.5), 0: np.zeros(1, np.float32)}
    result = run(shoal, source, arrays, "--set", "gain=2", "--device", "interp")
    assert {key: array.item() for key, array in result.items()} == {"image": 3, "picture": 0.5, "0": 6.5}


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({0: PHOTO}, [], "is missing: give 1 a picture or a size with --image"),
        ({0: PHOTO.astype(np.int32)}, [], "an image of floats, but the array has the type int32"),
        ({0: PHOTO.astype(np.float32)}, [], "has the format rgba8, which holds nothing above 1"),
        ({0: PHOTO.ravel()}, [], "must be [height, width] or [height, width, 1 to 4 channels], not [192]"),
        ({0: PHOTO, 1: PHOTO[..., 0]}, [], "has the format rgba8, with 4 channels, but the array has 1"),
        ({}, ["--image", "0=0x4"], "cannot be empty"),
        ({}, ["--image", "0=99999x99999"], "the limit is 2 GiB"),
        ({}, ["--image", "0=absent.png"], "absent.png"),
        ({}, ["--sampler", "0=nearest"], "there is no sampler or texture 0"),
        ({0: PHOTO, 1: PHOTO}, ["--save", "2=a.png"], "there is no binding 2"),
    ],
)
def test_what_does_not_suit_an_image(shoal, arrays, options, message):
    assert message in refusal(shoal, INVERT, arrays, *options, "--device", "interp")


def in_place(layout, value):
    kind = "uimage2D" if layout.endswith("ui") else "image2D"
    return f"""{GROUP}layout(binding = 0, {layout}) uniform {kind} image;
void main() {{ imageStore(image, AT, {value}); }}"""


@pytest.mark.parametrize(("layout", "white"), [("r16ui", 65535), ("r16", 1)])
def test_a_png_keeps_its_16_bits(shoal, layout, white):
    depths = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    Image.fromarray(depths).save(shoal.folder / "depths.png")
    source = in_place(layout, f"{white} - imageLoad(image, AT)")
    options = ["--image", "0=depths.png", "--save", "0=out.png", "--device", "interp"]
    assert np.array_equal(run(shoal, source, {}, *options, groups="32,32")["0"][..., 0], 65535 - depths)
    assert (shoal.folder / "out.png").read_bytes()[24] == 16  # the header's depth


def test_a_picture_of_floats_is_no_image_of_integers(shoal):
    shoal.write("one.pfm", b"Pf\n1 1\n-1\n" + np.float32(0.5).tobytes())
    source = in_place("r16ui", "uvec4(1)")
    assert "a PNG of 16, or a .npy file" in refusal(
        shoal, source, {}, "--image", "0=one.pfm", "--device", "interp"
    )


def test_integers_beyond_the_format_are_refused(shoal):
    message = refusal(shoal, in_place("r8ui", "uvec4(1)"), {0: np.array([[255, 256]])}, "--device", "interp")
    assert "holds nothing above 255, but is given 256" in message


def test_a_picture_in_a_signed_format_comes_back_signed(shoal):
    Image.new("L", (2, 2), 255).save(shoal.folder / "white.png")
    source = in_place("r8_snorm", "-imageLoad(image, AT)")
    assert (run(shoal, source, {}, "--image", "0=white.png", "--device", "interp")["0"] == -127).all()


def test_each_output_has_the_format_of_its_name(shoal):
    np.save(shoal.folder / "in.npy", PHOTO)
    options = [
        "--groups",
        1,
        "--image",
        "0=in.npy",
        "--image",
        "1=8x6",
        "--device",
        "interp",
        "-o",
        "out.png",
    ]
    path = write_kernel(shoal, INVERT)
    assert "two results" in shoal("dispatch", path, *options, "--save", "0=out.png", status=2).stderr
    shoal("dispatch", path, *options)
    np.testing.assert_array_equal(
        np.array(Image.open(shoal.folder / "out.png"))[..., :3], 255 - PHOTO[..., :3]
    )
    path = write_kernel(shoal, INVERT.replace("readonly", ""))
    assert "use --save BINDING=FILE" in shoal("dispatch", path, *options, status=1).stderr


def test_an_input_array_is_not_replaced(shoal):
    np.save(shoal.folder / "in.npy", PHOTO)
    shoal("dispatch", write_kernel(shoal, INVERT), "--groups", 1, "--image", "0=in.npy", "--image", "1=8x6",
          "--save", "1=in.npy", "--device", "interp", status=1)  # fmt: skip
    np.testing.assert_array_equal(np.load(shoal.folder / "in.npy"), PHOTO)


def test_a_kernel_with_textures_is_analysed_but_not_exported(shoal):
    path = write_kernel(shoal, INVERT.replace("imageLoad(source, AT)", "texelFetch(source, AT, 0)").replace(
        ", rgba8) readonly uniform image2D", ") uniform sampler2D"))  # fmt: skip
    report = shoal(
        "analyze", path, "--groups", 4, "--image", "0=32x8", "--image", "1=32x8", "--machine", "iris"
    )
    assert "not given" not in report.stdout
    assert (
        "images or textures"
        in shoal("export", path, "--to", "isa", "--machine", "rdna3", "-o", "a.s", status=1).stderr
    )
