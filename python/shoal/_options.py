"""The options that every function which takes a shader shares, and the shader itself."""

import datetime
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _animation, _native, _values
from ._values import Pixels, StrPath

Source: TypeAlias = StrPath | bytes | bytearray


@dataclass(frozen=True, eq=False)
class Channel:
    """A file or an array for a sampler, and how it is read. The defaults are those of `--channel`."""

    source: StrPath | ArrayLike
    filter: Literal["nearest", "linear", "mipmap"] | None = None
    wrap: Literal["repeat", "clamp", "mirror"] | None = None
    vflip: bool | None = None


ChannelLike: TypeAlias = StrPath | ArrayLike | Channel
Channels: TypeAlias = Mapping[Any, ChannelLike] | Sequence[ChannelLike | None]
Uniforms: TypeAlias = Mapping[str, ArrayLike | Mapping[str, Any]]
Names: TypeAlias = str | Iterable[str | int]  # a channel may be given by its number


class DeviceOptions(TypedDict, total=False):
    """How work is run. `timeout` is in seconds, and holds for compiling and for each later call."""

    device: Literal["cpu", "interp", "gl", "mncore2"]
    math: Literal["fast", "precise"]
    threads: int | None
    timeout: float | None


class SourceOptions(DeviceOptions, total=False):
    """How a source is read. `name` stands for the file of one that is given as text."""

    name: StrPath | None
    defines: Mapping[str, object] | Iterable[str] | None
    include_dirs: StrPath | Iterable[StrPath] | None
    confine: StrPath | None


class Options(SourceOptions, total=False):
    """The command line's options for a shader, under the same names and with the same defaults."""

    size: tuple[int, int]
    dtype: DTypeLike | None
    alpha: bool
    samples: int
    time: float
    fps: float
    date: datetime.date | str | None
    mouse: tuple[float, float] | None
    uniforms: Uniforms | None
    free: Names | None  # constants, globals and macros that become uniforms; what gradients are for
    channels: Channels | None
    media: StrPath | None
    target: str | None
    max_iterations: int | None
    footage: StrPath | Iterable[StrPath] | None  # a filter's inputs; its size and fps then follow the first
    overlap: float | None  # of a transition's two inputs, in seconds
    asserts: bool
    script: StrPath | None
    ramps: Mapping[str, tuple[ArrayLike, ArrayLike]] | None
    ramp_frames: int | range | None


def split_source(source: Source, name: StrPath | None, marks: str = "\n{;") -> tuple[str, bytes | None]:
    """The source's name, and its text unless it is a file. Any of `marks` tells text from a path."""
    if isinstance(source, str) and not os.path.exists(source):  # noqa: PTH110, as Path raises on long text
        is_text = source.startswith("#") or any(mark in source for mark in marks)
        source = source.encode(errors="surrogateescape") if is_text else source
    if isinstance(source, bytes | bytearray):
        return os.fspath(name or "<source>"), bytes(source)
    return os.fspath(source), None


def size_of(options: Options) -> tuple[int, int]:
    return _values.size(options.get("size", (_native.DEFAULT_WIDTH, _native.DEFAULT_HEIGHT)))


def fps_of(options: Options) -> float:
    return _values.positive("fps", options.get("fps", _native.DEFAULT_FPS))


def mouse_of(options: Options) -> tuple[float, float] | None:
    if (mouse := options.get("mouse")) is None:
        return None
    x, y = _values.pair("mouse", mouse, "x, y")
    return _values.finite("mouse", x), _values.finite("mouse", y)


def plain_uniforms(uniforms: Uniforms | None) -> dict[str, NDArray[np.float64]]:
    """A dict within the dict holds the members of a struct or a block."""
    if uniforms is None:
        return {}
    if not isinstance(uniforms, Mapping) or not all(isinstance(name, str) for name in uniforms):
        raise TypeError("uniforms must be a dict by name, as in {'gain': 2}")
    plain: dict[str, NDArray[np.float64]] = {}
    for name, value in uniforms.items():
        if isinstance(value, Mapping):
            plain |= plain_uniforms({f"{name}.{member}": item for member, item in value.items()})
        else:
            plain[name] = _values.numbers(f"uniform {name!r}", value).astype(np.float64).ravel()
    return plain


def plain_channels(channels: Channels | None) -> dict[str, Channel]:
    """Each source becomes a `str`, or pixels that nothing else refers to."""
    if channels is None:
        return {}
    if not isinstance(channels, Mapping | list | tuple):
        raise TypeError("channels must be a dict, as in {0: 'photo.jpg'}, or a list")
    plain = {}
    for key, value in channels.items() if isinstance(channels, Mapping) else enumerate(channels):
        if value is not None:
            channel = value if isinstance(value, Channel) else Channel(value)
            source = channel.source
            plain[str(key)] = replace(
                channel,
                source=os.fspath(source)
                if isinstance(source, str | os.PathLike)
                else _values.rgba(f"channel {key}", source),
            )
    return plain


def channel_name(channels: Iterable[str], name: str) -> str | None:
    """Which of a shader's channels a name stands for, where "0" and "iChannel0" are one channel."""

    def numbered(name: str) -> str:
        return re.sub(r"(^|:)iChannel(?=\d+$)", r"\1", name)

    same = [own for own in channels if numbered(own) == numbered(name)]
    return name if name in same else same[-1] if same else None


def replace_channels(own: dict[str, Channel], given: dict[str, Channel]) -> dict[str, Channel]:
    """Keeps the names that the shader was opened with."""
    return own | {channel_name(own, name) or name: channel for name, channel in given.items()}


def plain_names(names: Names | None) -> list[str]:
    return list(dict.fromkeys(map(str, [names] if isinstance(names, str) else names or ())))


def plain_defines(defines: Mapping[str, object] | Iterable[str] | None) -> list[str]:
    if not isinstance(defines, Mapping):
        return [str(define) for define in _values.listed(defines or ())]
    return [
        name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"
        for name, value in defines.items()
    ]


def native_channel(name: str, channel: Channel) -> _native.Channel:
    """It points into the channel, which must be a plain one."""
    native = _native.Channel(
        name=_values.text(name),
        filter=_values.choice("filter", channel.filter, _native.FILTERS),
        wrap=_values.choice("wrap", channel.wrap, _native.WRAPS),
        flip=_values.choice("vflip", channel.vflip, _native.FLIPS),
    )
    if isinstance(channel.source, str):
        native.path = _values.text(channel.source)
    else:
        pixels: Pixels = np.asarray(channel.source)
        native.pixels = pixels.ctypes.data
        native.height, native.width = pixels.shape[:2]
        native.format = _values.choice("dtype", pixels.dtype.name, _native.FORMATS)
    return native


def _native_date(date: datetime.date | str | None) -> _native.Date:
    if date is None:
        return _native.Date()
    moment = datetime.datetime.fromisoformat(date if isinstance(date, str) else date.isoformat())
    seconds = moment.hour * 3600 + moment.minute * 60 + (moment.second + moment.microsecond / 1e6)
    return _native.Date(moment.year, moment.month, moment.day, seconds)


def collect_files(native: _native.Options) -> list[str]:
    """The list that the library fills with the files that it reads under these options."""
    files: list[str] = []
    native.on_file = _native.TextCallback(lambda _, path: files.append(os.fsdecode(path)))
    return files


def native_options(options: Options, channels: Mapping[str, Channel]) -> _native.Options:
    """It points into the channels. Uniforms and the mouse are set once the shader is open."""
    _values.check_keywords(options, Options.__annotations__)
    inputs = _values.texts(options.get("footage") or ())
    width, height = (0, 0) if inputs and "size" not in options else size_of(options)
    dtype, overlap = options.get("dtype", np.float32), options.get("overlap")
    defines = _values.texts(plain_defines(options.get("defines")))
    include_dirs = _values.texts(options.get("include_dirs") or ())
    free = _values.texts(n for n in plain_names(options.get("free")) if not channel_name(channels, n))
    return _native.Options(
        width=width,
        height=height,
        format=_native.FORMAT_OF_INPUT
        if inputs and dtype is None
        else _values.choice("dtype", np.dtype(dtype).name, _native.FORMATS),
        alpha=bool(options.get("alpha")),
        samples=_values.count("samples", options.get("samples")),
        time=_values.finite("time", options.get("time", 0)),
        fps=0 if inputs and "fps" not in options else fps_of(options),
        date=_native_date(options.get("date")),
        channels=(_native.Channel * len(channels))(*(native_channel(*item) for item in channels.items())),
        channel_count=len(channels),
        defines=defines,
        define_count=len(defines),
        free_names=free,
        free_count=len(free),
        include_dirs=include_dirs,
        include_dir_count=len(include_dirs),
        confine_dir=_values.optional_text(options.get("confine")),
        media_dir=_values.optional_text(options.get("media")),
        target=_values.optional_text(options.get("target")),
        device=_values.choice("device", options.get("device", "cpu"), _native.DEVICES),
        precise=_values.choice("math", options.get("math", "fast"), ("fast", "precise")),
        threads=_values.count("threads", options.get("threads")),
        max_iterations=_values.count("max_iterations", options.get("max_iterations")),
        inputs=inputs,
        input_count=len(inputs),
        duration=0 if overlap is None else _values.positive("overlap", overlap),
        asserts=bool(options.get("asserts")),
        animation=_animation.native(options.get("script"), options.get("ramps"), options.get("ramp_frames")),
    )
