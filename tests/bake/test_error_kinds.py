"""A model that is wrong is told from one that is only too large."""

import onnx
import pytest

import shoal
from tests.bake.networks import Network

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize(("stride", "kind"), [(0, "input"), (1 << 20, "limit")])
def test_a_stride_out_of_range(tmp_path, stride, kind):
    n = Network()
    y = n("MaxPool", n.input(1, 1, 4, 4), kernel_shape=[2, 2], strides=[stride, 1])
    onnx.save(n.model(y), tmp_path / "m.onnx")
    with pytest.raises(shoal.ShoalError, match="in 'strides'") as caught:
        shoal.bake(tmp_path / "m.onnx", tmp_path / "baked")
    assert caught.value.kind == kind
