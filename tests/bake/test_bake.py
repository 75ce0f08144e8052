"""What baking promises beyond each operator: fusion, the plan, shapes, the commands, and real models."""

import numpy as np
import onnx
import pytest

from tests.bake import networks
from tests.bake.networks import Network

MODELS = [
    "yolox_nano",
    "yunet_n_320",
    "ultraface_rfb_320",
    "blazeface_front_128",
    "selfie_segmentation_landscape",
    "espcn_x3",
    "mnist",
]


def run(n, folder, *outputs, options=(), tolerance=1e-2):
    """Checks the result, and returns the manifest."""
    return networks.check(n.save(folder, *outputs), n.inputs, folder, tolerance, *options)


def kinds(manifest):
    return [item["kind"] for item in manifest["passes"]]


def test_norms_activations_and_residuals_are_fused(tmp_path):
    n = Network()
    x = n("Conv", n.input(1, 3, 7, 9), n.random(6, 3, 1, 1))
    y = n("Conv", n("Pad", x, [0, 0, 1, 1] * 2), n.random(6, 6, 3, 3))
    y = n("BatchNormalization", y, n.random(6), n.random(6), n.random(6), 1 + n.random(6) ** 2)
    y = n("Relu", n("Add", n("Mul", y, n("Sigmoid", y)), x))
    assert kinds(run(n, tmp_path, y)) == ["copy", "conv 1x1", "conv 3x3", "output"]


def test_joining_and_cutting_are_addressing_and_branches_share_a_grab(tmp_path):
    n = Network()
    a, b = n.many(2, "Split", n("Conv", n.input(1, 3, 5, 5), n.random(7, 3, 1, 1)), [3, 4], axis=1)
    joined = n("Concat", n("Conv", a, n.random(5, 3, 1, 1)), b, n("Conv", b, n.random(3, 4, 1, 1)), axis=1)
    shuffled = n("Transpose", n("Reshape", joined, [1, 2, 6, 5, 5]), perm=[0, 2, 1, 3, 4])
    manifest = run(n, tmp_path, n("Conv", n("Reshape", shuffled, [1, 12, 5, 5]), n.random(2, 12, 1, 1)))
    assert kinds(manifest) == ["copy", *["conv 1x1"] * 4, "output"]
    assert [item["step"] for item in manifest["passes"]] == [0, 1, 2, 2, 3, 4]


def test_channels_last_costs_nothing_and_a_chain_runs_in_place(tmp_path):
    n = Network()
    x = n.input(1, 16, 16, 4)
    for _ in range(3):
        y = n("Conv", n("Transpose", x, perm=[0, 3, 1, 2]), n.random(4, 4, 1, 1))
        x = n("Tanh", n("Add", n("Transpose", y, perm=[0, 2, 3, 1]), n.random(4)))
    manifest = run(n, tmp_path, x, options=("--precision", "fp32"), tolerance=1e-5)
    assert kinds(manifest) == ["copy", *["conv 1x1"] * 3, "output"]
    assert manifest["buffer"]["width"] * manifest["buffer"]["height"] == 16 * 16
    assert len(manifest["shaders"]) == 3


def test_halves_survive_flushing_and_extreme_weights(tmp_path):
    """The CPU flushes denormals. Unbiased, a word whose upper half is zero would be one."""
    n = Network()
    x = n("Conv", n.input(1, 2, 4, 4), np.array([1.0, 0, 0, 0]).reshape(2, 2, 1, 1))
    tiny = n("Conv", n("Mul", x, 5e3), n.random(2, 2, 1, 1) * np.float32(1e-8))
    huge = n("Conv", n("Mul", x, 1e-2), n.random(2, 2, 1, 1) * np.float32(1e5))
    run(n, tmp_path, x, tiny, huge)


def test_a_pooled_gate_stays_in_floats(tmp_path):
    """Halves could not tell these means apart."""
    n = Network()
    x = n.input(1, 2, 3, 3)
    n.inputs[x] = 1 + n.inputs[x] * np.float32(1e-3)
    difference = n("Conv", n("GlobalAveragePool", x), np.array([1e3, -1e3, -1e3, 1e3]).reshape(2, 2, 1, 1))
    gate = n("Sigmoid", n("Conv", n("Relu", difference), n.random(5, 2, 1, 1), n.random(5)))
    run(n, tmp_path, n("Mul", n("Conv", x, n.random(5, 2, 1, 1)), gate), tolerance=2e-3)


@pytest.mark.unsanitized
def test_deep_products_outlast_the_loop_limit_of_llvmpipe(tmp_path, mesa):
    n = Network()
    computed = n("MatMul", n.input(2, 2, 20_003, name="a"), n.input(20_003, 3, name="b"))
    model = n.save(tmp_path, computed, n("MatMul", n.input(1, 300_001), n.random(300_001, 3)))
    networks.check(model, n.inputs, tmp_path, 1e-2, device="llvmpipe")


@pytest.mark.unsanitized
def test_long_searches_outlast_it_too(tmp_path, mesa):
    n = Network()
    x = n.input(4, 30_011)
    n.inputs[x][1:, [17, 29_999]] = 9
    model = n.save(tmp_path, *(n("ArgMax", x, axis=1, select_last_index=last) for last in (0, 1)))
    networks.check(model, n.inputs, tmp_path, 1e-9, device="llvmpipe")


def test_baking_again_removes_only_its_own_old_shaders(tmp_path):
    n = Network()
    y = n("Relu", n.input(1, 2, 3, 3))
    before = networks.bake(n.save(tmp_path, n("Conv", y, n.random(2, 2, 1, 1))), tmp_path)["shaders"]
    own = f"shaders/{len(before):03}.frag"
    (tmp_path / own).write_text("")
    after = networks.bake(n.save(tmp_path, y), tmp_path)["shaders"]
    assert len(after) < len(before)
    assert {f"shaders/{path.name}" for path in (tmp_path / "shaders").iterdir()} == {*after, own}


def test_shapes(shoal):
    n = Network()
    y = n("Conv", n.input(1, 1, 6, 4), n.random(4, 1, 3, 3), pads=[1] * 4)
    y = n("Transpose", n("Reshape", y, [-1, 1, 2, 2, 6, 4]), perm=[0, 1, 4, 2, 5, 3])
    y = n("Resize", n("Reshape", y, [-1, 1, 12, 8]), "", "", [1, 1, 24, 16])
    model = n.model(y)

    def output_shape(*shapes):
        path = shoal.write("model.onnx", model.SerializeToString())
        options = [word for shape in shapes for word in ("--shape", shape)]
        return networks.bake(path, shoal.folder / "baked", *options)["outputs"][0]["shape"]

    assert output_shape("8x12") == output_shape("x=1,1,12,8") == [1, 1, 48, 32]
    assert output_shape("1x1x5x7") == [1, 1, 20, 28]
    assert "names no input" in shoal("bake", "model.onnx", "-o", "b", "--shape", "y=3", status=1).stderr
    assert "has 4 axes" in shoal("bake", "model.onnx", "-o", "b", "--shape", "1x2x3", status=1).stderr
    shoal("bake", "model.onnx", "-o", "b", "--shape", "3x0", status=2)
    sizes = model.graph.input[0].type.tensor_type.shape.dim
    sizes[0].dim_param, sizes[2].dim_param = "batch", "height"
    assert output_shape("height=6") == [1, 1, 24, 16]
    assert "(height)" in shoal("bake", "model.onnx", "-o", "b", status=1).stderr


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int8, np.uint16, np.int32, np.bool_])
def test_constants_of_other_types_in_any_order_of_nodes(tmp_path, dtype):
    n = Network()
    values = np.array([-3.5, 0, 100]).astype(np.int64 if dtype == np.uint16 else np.float64).astype(dtype)
    listed = onnx.helper.make_tensor("", onnx.helper.np_dtype_to_tensor_dtype(values.dtype), [3], values)
    x = n.input(3)
    for tensor in (listed, onnx.numpy_helper.from_array(values)):
        x = n("Add", x, n("Cast", n("Constant", value=tensor), to=onnx.TensorProto.FLOAT))
    n.nodes.reverse()
    run(n, tmp_path, x, tolerance=1e-6)


def test_the_commands(shoal):
    n = Network()
    product = n("Conv", n.input(1, 8, 50, 50, name="a"), n.random(5, 8, 1, 1))
    n.save(shoal.folder, n("Add", product, n.input(50, name="b")))
    summary = shoal("bake", "model.onnx", "--to", "gl", "-o", "baked").stdout
    assert "multiply-adds  0.10 million" in summary
    assert all(word in summary for word in ("passes", "grabs", "buffer", "weights", "texel reads"))
    for name, values in n.inputs.items():
        np.save(shoal.folder / f"{name}.npy", values)

    def infer(*inputs, status=1):
        options = [word for text in inputs for word in ("--input", text)]
        return shoal(
            "infer", "baked", *options, "-o", "y.npz", "--device", "interp", "--profile", status=status
        )

    assert "conv 1x1" in infer("a=a.npy", "b=b.npy", status=0).stdout
    assert "'b' has not been given" in infer("a=a.npy").stderr
    assert "the inputs are: 'a', 'b'" in infer("a.npy").stderr
    assert "no input 'c'" in infer("c=a.npy").stderr
    assert "the array is 50, but the input 'a' was baked as 1x8x50x50" in infer("a=b.npy").stderr
    before = (shoal.folder / "baked" / "manifest.json").read_bytes()
    shoal("bake", "a.npy", "-o", "baked", status=1)
    assert (shoal.folder / "baked" / "manifest.json").read_bytes() == before
    assert "folder is needed" in shoal("bake", "model.onnx", "-o", "a.npy", status=1).stderr


def test_yolox_fits_an_avatar(shared, tmp_path):
    manifest = networks.bake(shared / "models" / "yolox_nano.onnx", tmp_path, "--shape", "480x256")
    assert max(item["step"] for item in manifest["passes"] if item["kind"] == "output") <= 80
    assert manifest["buffer"]["width"] * manifest["buffer"]["height"] * 16 <= 1.25 * 2**20
    assert sum(item["multiply_adds"] for item in manifest["passes"]) == 371_043_840


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("name", MODELS)
def test_shared_models(shared, tmp_path, name):
    """On the CPU in fp16. bench/bake/networks.py tries each device and precision."""
    model = shared / "models" / f"{name}.onnx"
    inputs = networks.photo_input(model, shared / "images" / "astronaut.png")
    networks.check(model, inputs, tmp_path, 5e-2, device="cpu")


def test_an_archive_under_a_npy_name_is_warned_of(shoal):
    """Released scripts read it as an archive, so it stays one."""
    n = Network()
    negated = n("Neg", n.input(1, 4, 3, 3))
    np.save(shoal.folder / "x.npy", x := np.arange(36, dtype=np.float32).reshape(1, 4, 3, 3))
    networks.bake(n.save(shoal.folder, negated), shoal.folder / "net")
    assert "despite its name" in shoal("infer", "net", "--input", "x.npy", "-o", "y.npy").stderr
    with np.load(shoal.folder / "y.npy") as arrays:
        np.testing.assert_array_equal(arrays[negated], -x)


def test_a_name_that_is_lost_is_told_of(shoal):
    n = Network()
    model = n.save(shoal.folder, n("Neg", n.input(1, 4, 3, 3)))
    assert "unnamed" not in shoal("bake", model, "--to", "unity", "-o", "kept").stdout
    renamed = model.rename(shoal.folder / "顔検出.onnx")
    assert "Rename the file" in shoal("bake", renamed, "--to", "unity", "-o", "lost").stdout
    assert (shoal.folder / "lost/unnamed.unitypackage").exists()
