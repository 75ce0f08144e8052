"""Running a network that was baked for OpenGL."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _options, _values
from ._errors import ShoalError, call
from ._handle import Closable, Handle
from ._native import lib
from ._options import DeviceOptions, Options
from ._values import StrPath

Input: TypeAlias = StrPath | ArrayLike


@dataclass(frozen=True)
class Detection:
    """Positions are in the picture's pixels, from its top left. The box is left, top, right and bottom."""

    box: tuple[float, float, float, float]
    score: float
    class_index: int
    label: str | None
    points: tuple[tuple[float, float], ...]


class Outputs(dict[str, NDArray[Any]]):
    """Each of the model's outputs under its name, as in the .npz file of `shoal infer`.

    A detector's `detections` are best first. `picture` is the result as float32 [height, width, 4], or the
    photo with its boxes; it is None unless the input was a picture and the network gives one.
    """

    detections: list[Detection]
    picture: NDArray[np.float32] | None


class Network(Closable):
    """A folder from `bake(..., to="gl")`, which is compiled at its first run and then run many times."""

    __module__ = "shoal"

    def __init__(self, folder: StrPath, **options: Unpack[DeviceOptions]) -> None:
        _values.check_keywords(options, DeviceOptions.__annotations__)
        native, path = _options.native_options(cast("Options", options), {}), _values.text(folder)
        handle = self._handle = Handle("network", options.get("timeout"))
        native.cancel, native.on_warning = handle.cancel, handle.on_warning
        self._files = _options.collect_files(native)
        handle.open(lambda: call(lib.shoal_network_open, path, native), lib.shoal_network_close)
        self.inputs = handle.run(lambda: _shapes(self._tensors("input")))
        """The shape of each input, by name."""
        self.outputs = handle.run(lambda: _shapes(self._tensors("output")))

    def run(
        self, inputs: Input | Mapping[str, Input] | None = None, *, picture: Input | None = None
    ) -> Outputs:
        """Runs the network. An input that is left out keeps its value from the run before.

        An input is the model's own tensor, or a file as for `--input`. `picture`, a file or an array such as
        a channel takes, stands for the first input, and is resized and normalised as was baked.
        """
        named: Mapping[Any, Input] = (
            inputs if isinstance(inputs, Mapping) else {} if inputs is None else {None: inputs}
        )

        def work() -> Outputs:
            for name, value in named.items():
                self._set_input(name, value)
            if picture is not None:
                self._set_picture(picture)
            call(lib.shoal_network_run, self._handle.pointer, False)
            outputs = Outputs({tensor.name.decode(): _read(tensor) for tensor in self._tensors("output")})
            outputs.detections = self._detections()
            has_file = any(isinstance(value, str | os.PathLike) for value in named.values())
            outputs.picture = self._picture() if picture is not None or has_file else None
            return outputs

        return self._handle.run(work)

    # The rest are for work that the handle is running.

    def _tensors(self, side: str) -> list[_native.Tensor]:
        info = lib.shoal_network_info(self._handle.pointer)
        return list(getattr(info, f"{side}s")[: getattr(info, f"{side}_count")])

    def _set_input(self, name: str | None, value: Input) -> None:
        pointer, key = self._handle.pointer, _values.optional_text(name)
        if isinstance(value, str | os.PathLike):
            call(lib.shoal_network_load_input, pointer, key, _values.text(value))
            return
        array = _values.numbers("an input", value).astype(np.float32, order="C", copy=False)
        shape = array.shape[: _native.MAX_RANK]
        tensor = _native.Tensor(name=key, rank=array.ndim, shape=shape, values=array.ctypes.data)
        call(lib.shoal_network_set_input, pointer, tensor)

    def _set_picture(self, picture: Input) -> None:
        if isinstance(picture, str | os.PathLike):
            call(lib.shoal_network_load_picture, self._handle.pointer, _values.text(picture))
            return
        pixels = _values.rgba("the picture", picture)
        native = _native.Picture(
            pixels.ctypes.data, pixels.shape[1], pixels.shape[0], pixels.dtype != np.uint8
        )
        call(lib.shoal_network_set_picture, self._handle.pointer, native)

    def _detections(self) -> list[Detection]:
        detections: list[Detection] = []
        found = _native.Detection()
        while lib.shoal_network_detection(self._handle.pointer, len(detections), found):
            label = found.label and found.label.decode(errors="replace")
            points = tuple((x, y) for x, y in found.points[: found.point_count])
            detections.append(Detection(tuple(found.box), found.score, found.class_index, label, points))
        return detections

    def _picture(self) -> NDArray[np.float32] | None:
        picture = _native.Picture()
        try:
            call(lib.shoal_network_picture, self._handle.pointer, picture)
        except ShoalError:
            return None  # a classifier, say
        return _values.copy_of(picture.pixels, (picture.height, picture.width, 4))


def _shapes(tensors: Iterable[_native.Tensor]) -> dict[str, tuple[int, ...]]:
    return {tensor.name.decode(): tuple(tensor.shape[: tensor.rank]) for tensor in tensors}


def _read(tensor: _native.Tensor) -> NDArray[Any]:
    values = _values.copy_of(tensor.values, tensor.shape[: tensor.rank])
    dtype = list(_native.TENSOR_TYPES)[tensor.type]
    if dtype == "int64":
        np.rint(values, out=values)
    return values.astype(dtype, copy=False)


def infer(
    folder: StrPath,
    inputs: Input | Mapping[str, Input] | None = None,
    *,
    picture: Input | None = None,
    **options: Unpack[DeviceOptions],
) -> Outputs:
    """Runs a baked folder once. See `Network.run`."""
    with Network(folder, **options) as network:
        return network.run(inputs, picture=picture)
