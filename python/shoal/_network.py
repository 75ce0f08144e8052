"""Running a network that was baked for OpenGL."""

import ctypes
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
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
Inputs: TypeAlias = Input | Mapping[str, Input]


@dataclass(frozen=True)
class Detection:
    """Positions are in the picture's pixels, from its top left. The box is left, top, right and bottom.

    `point_scores` are 1 where the model gives none. A `mask` has a bool for each of the picture's pixels.
    """

    box: tuple[float, float, float, float]
    score: float
    class_index: int
    label: str | None
    points: tuple[tuple[float, float], ...]
    point_scores: tuple[float, ...] = ()
    mask: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)


class Outputs(dict[str, NDArray[Any]]):
    """Each of the model's outputs under its name, as in the .npz file of `shoal infer`.

    A detector's `detections` are best first. `picture` is the result as float32 [height, width, 4], or the
    photo with its boxes; it is None unless the input was a picture and the network gives one. `saturated`
    names the first tensor that was too large for fp16, or is None.
    """

    detections: list[Detection]
    picture: NDArray[np.float32] | None
    saturated: str | None


class Network(Closable):
    """A folder from `bake(..., to="gl")`, which is compiled at its first run and then run many times.

    Each run looks for tensors that saturate, and warns of the first. `watch=False` saves the time that takes.
    """

    __module__ = "shoal"

    def __init__(self, folder: StrPath, *, watch: bool = True, **options: Unpack[DeviceOptions]) -> None:
        _values.check_keywords(options, DeviceOptions.__annotations__)
        native, path = _options.native_options(cast("Options", options), {}), _values.text(folder)
        handle = self._handle = Handle("network", options.get("timeout"))
        native.cancel, native.on_warning = handle.cancel, handle.on_warning
        self._files = _options.collect_files(native)
        handle.open(lambda: call(lib.shoal_network_open, path, native), lib.shoal_network_close)
        self.inputs = handle.run(lambda: _shapes(self._tensors("input")))
        """The shape of each input, by name."""
        self.outputs = handle.run(lambda: _shapes(self._tensors("output")))
        self.states = handle.run(
            lambda: {
                port.fed_by.decode(): port.name.decode() for port in self._tensors("input") if port.fed_by
            }
        )
        """For each output that is carried to the next run, the input that it feeds."""
        handle.run(lambda: lib.shoal_network_watch(handle.pointer, watch))

    def run(self, inputs: Inputs | None = None, *, picture: Inputs | None = None) -> Outputs:
        """Runs the network. An input that is left out keeps its value from the run before.

        An input is the model's own tensor, or a file as for `--input`. `picture`, a file or an array such as
        a channel takes, stands for the first input, and is resized and normalised as was baked. A dict gives
        pictures for several inputs.
        """

        def work() -> Outputs:
            for name, value in _by_name(inputs).items():
                self._set_input(name, value)
            for name, value in _by_name(picture).items():
                self._set_picture(name, value)
            return self._run(picture is not None or _has_file(inputs))

        return self._handle.run(work)

    def frames(self, inputs: Inputs) -> Iterator[Outputs]:
        """Runs the network on each frame of a clip, or of a .npy file with one more axis in front."""

        def work() -> Outputs | None:
            exists = ctypes.c_bool()
            call(lib.shoal_network_next_frame, self._handle.pointer, exists)
            return self._run(_has_file(inputs)) if exists else None

        yield self.run(inputs)
        while (outputs := self._handle.run(work)) is not None:
            yield outputs

    def reset(self) -> None:
        """Sets every state to zeros, as it is at first."""
        self._handle.run(lambda: lib.shoal_network_reset(self._handle.pointer))

    # The rest are for work that the handle is running.

    def _run(self, may_show: bool) -> Outputs:
        call(lib.shoal_network_run, self._handle.pointer, False)
        outputs = Outputs({tensor.name.decode(): _read(tensor) for tensor in self._tensors("output")})
        outputs.detections = self._detections()
        outputs.picture = self._picture() if may_show else None
        saturated = lib.shoal_network_info(self._handle.pointer).saturated
        outputs.saturated = saturated and saturated.decode()
        return outputs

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

    def _set_picture(self, name: str | None, picture: Input) -> None:
        if not isinstance(picture, str | os.PathLike):
            pixels = _values.rgba("the picture", picture)
            height, width = pixels.shape[:2]
            key = _values.optional_text(name)
            native = _native.Picture(pixels.ctypes.data, width, height, pixels.dtype != np.uint8, key)
            call(lib.shoal_network_set_picture, self._handle.pointer, native)
        elif name is None:
            call(lib.shoal_network_load_picture, self._handle.pointer, _values.text(picture))
        else:
            self._set_input(name, picture)

    def _detections(self) -> list[Detection]:
        detections: list[Detection] = []
        found = _native.Detection()
        while lib.shoal_network_detection(self._handle.pointer, index := len(detections), found):
            label = found.label and found.label.decode(errors="replace")
            rows = np.zeros((found.key_point_count, 3), np.float32)
            lib.shoal_network_key_points(self._handle.pointer, index, rows.ctypes.data)
            points, scores = tuple((x, y) for x, y, _ in rows.tolist()), tuple(rows[:, 2].tolist())
            mask = self._mask(index) if found.has_mask else None
            detections.append(
                Detection(tuple(found.box), found.score, found.class_index, label, points, scores, mask)
            )
        return detections

    def _mask(self, index: int) -> NDArray[np.bool_]:
        mask = _native.Mask()
        call(lib.shoal_network_mask, self._handle.pointer, index, mask)
        return _values.copy_of(mask.pixels, (mask.height, mask.width), np.bool_)

    def _picture(self) -> NDArray[np.float32] | None:
        picture = _native.Picture()
        try:
            call(lib.shoal_network_picture, self._handle.pointer, picture)
        except ShoalError as error:
            if error.kind in ("memory", "interrupted", "timed_out", "internal"):
                raise
            return None  # the network gives no picture, as a classifier does not
        return _values.copy_of(picture.pixels, (picture.height, picture.width, 4))


def _by_name(inputs: Inputs | None) -> Mapping[Any, Input]:
    return inputs if isinstance(inputs, Mapping) else {} if inputs is None else {None: inputs}


def _has_file(inputs: Inputs | None) -> bool:
    return any(isinstance(value, str | os.PathLike) for value in _by_name(inputs).values())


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
    inputs: Inputs | None = None,
    *,
    picture: Inputs | None = None,
    **options: Unpack[DeviceOptions],
) -> Outputs:
    """Runs a baked folder once. See `Network.run`."""
    with Network(folder, **options) as network:
        return network.run(inputs, picture=picture)
