"""Compiling a shader and drawing with it."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _options, _probe, _values
from ._errors import call, call_for_text
from ._handle import Closable, Handle, warn
from ._native import lib
from ._options import Channel, Channels, Names, Options, Source, Uniforms
from ._output import Encoding, Format, Writer, check_apart, frame_range
from ._probe import Face, Probe
from ._values import Pixels, StrPath


@dataclass(frozen=True)
class _Inputs:
    """What can change without compiling again."""

    size: tuple[int, int]
    time: float
    uniforms: dict[str, NDArray[np.float64]]
    channels: dict[str, Channel]


class Shader(Closable):
    """A shader that is compiled once and drawn many times.

    `source` is a path, or GLSL, a Shadertoy project or SPIR-V in memory. Calls release the GIL, and those of
    several threads on one shader take turns.
    """

    __module__ = "shoal"
    _allows_library = False
    _force = False  # only an export has a use for it

    def __init__(self, source: Source, **options: Unpack[Options]) -> None:
        self.name, text = _options.split_source(source, options.get("name"))
        channels = _options.plain_channels(options.get("channels"))
        self._free = options["free"] = _options.plain_names(options.get("free"))
        native = self._options = _options.native_options(options, channels)
        native.force = self._force
        uniforms = _options.plain_uniforms(options.get("uniforms"))
        mouse = _options.mouse_of(options)
        self._inputs = _Inputs((native.width, native.height), native.time, uniforms, channels)
        self._set_uniforms: list[str] = []
        self._set_channels = dict(channels)
        self._is_drawn = False

        name = _values.text(self.name)
        handle = self._handle = Handle("shader", options.get("timeout"))
        native.allows_library = self._allows_library
        native.cancel, native.on_warning = handle.cancel, handle.on_warning
        self._files = _options.collect_files(native)

        def prepare() -> _native.Info:
            opened = lib.shoal_info(handle.pointer)  # a filter's size, rate and depth follow its inputs
            native.format, native.fps, native.alpha = opened.format, opened.fps, opened.alpha
            self._inputs = replace(self._inputs, size=(opened.width, opened.height))
            self._apply(self._inputs)
            if mouse:
                lib.shoal_set_mouse(handle.pointer, *mouse, True)
            info: _native.Info = lib.shoal_info(handle.pointer)
            return info

        if text is None:
            handle.open(lambda: call(lib.shoal_open, name, native), lib.shoal_close)
        else:
            handle.open(lambda: call(lib.shoal_open_source, name, text, len(text), native), lib.shoal_close)
        try:
            self._info = handle.run(prepare)
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self._inputs.size

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(list(_native.FORMATS)[self._options.format])
        return dtype

    @property
    def fps(self) -> float:
        return float(self._info.fps)

    @property
    def frame_count(self) -> int:
        """The length that its `footage` gives it: 0 if there is none, or only stills or a stream."""
        return int(self._info.frame_count)

    @property
    def has_feedback(self) -> bool:
        """Whether a frame depends on earlier ones."""
        return bool(self._info.has_feedback)

    @property
    def has_sound(self) -> bool:
        return bool(self._info.has_sound)

    @property
    def files(self) -> list[Path]:
        """The sources, includes and media that it was made of."""
        return [Path(path) for path in self._files]

    def render(
        self,
        frame: int = 0,
        *,
        time: float | None = None,
        size: tuple[int, int] | None = None,
        uniforms: Uniforms | None = None,
        channels: Channels | None = None,
    ) -> Pixels:
        """Draws a frame as [height, width, 4], top row first. Its clock is `time + frame / fps`.

        The keywords replace the shader's own for this call alone. `channels` gives new arrays to channels
        that were opened with arrays. With feedback, a later frame goes on from the last one drawn, while an
        earlier one, or another `time`, starts again from frame 0.
        """
        frame = _values.whole("frame", frame, most=_values.MAX_COUNT - 1)
        inputs = self._inputs_for(time, size, uniforms, channels)

        def work() -> Pixels:
            self._apply(inputs)
            call(lib.shoal_seek, self._handle.pointer, frame)
            return self._draw()

        return self._handle.run(work)

    def gradient(
        self,
        d_picture: ArrayLike,
        frame: int = 0,
        *,
        edges: bool = True,
        names: Names | None = None,
        time: float | None = None,
        size: tuple[int, int] | None = None,
        uniforms: Uniforms | None = None,
        channels: Channels | None = None,
    ) -> dict[str, NDArray[np.float32]]:
        """The gradient of a loss by each free name, given that by the picture as [height, width, 3 or 4].

        The picture is the one that `render` draws with the same keywords. `names` asks for any float uniforms
        and channels in place of the free ones. Without `edges`, hard edges and silhouettes do not move.
        """
        frame = _values.whole("frame", frame, most=_values.MAX_COUNT - 1)
        inputs = self._inputs_for(time, size, uniforms, channels)
        wanted = self._free if names is None else _options.plain_names(names)
        if not wanted:
            raise ValueError("a gradient needs names: open the shader with free=, or give names=")
        by_pixel = _values.by_pixel(d_picture, inputs.size)

        def work() -> dict[str, NDArray[np.float32]]:
            self._apply(inputs)
            call(lib.shoal_seek, self._handle.pointer, frame)
            found = {name: np.zeros(self._slope_shape(name), np.float32) for name in wanted}
            slopes = (_native.Slope * len(found))(
                *(
                    _native.Slope(self._slope_name(n), array.ctypes.data, array.size)
                    for n, array in found.items()
                )
            )
            options = _native.GradientOptions(no_edges=not edges)
            call(lib.shoal_gradient, self._handle.pointer, by_pixel.ctypes.data, slopes, len(slopes), options)
            return found

        return self._handle.run(work)

    def uniform(self, name: str, frame: int | None = None) -> NDArray[np.float64]:
        """A uniform's or a free name's value, in its shape. One like iTime needs a `frame`."""

        def work() -> NDArray[np.float64]:
            self._apply(self._inputs)
            if frame is not None:
                call(lib.shoal_seek, self._handle.pointer, _values.whole("frame", frame))
            values = np.zeros(self._uniform_shape(name))
            call(
                lib.shoal_get_uniform,
                self._handle.pointer,
                _values.text(name),
                values.ctypes.data,
                values.size,
            )
            return values

        return self._handle.run(work)

    def frames(self, frames: int | range) -> Iterator[Pixels]:
        """Draws the first so many frames, or a range of them, one at a time."""
        span = frames if isinstance(frames, range) else range(_values.whole("frames", frames))
        return (self.render(frame) for frame in span)

    def sound(self, duration: float, *, start: float = 0) -> NDArray[np.float32]:
        """Runs the Sound pass, as [samples, 2] at 44,100 Hz. Both arguments are in seconds."""
        count = _values.whole("the count of samples", round(duration * _native.SAMPLE_RATE))
        first = _values.whole("the first sample", round(start * _native.SAMPLE_RATE))
        samples = np.empty((count, 2), np.float32)

        def work() -> None:
            self._apply(self._inputs)
            call(lib.shoal_sound, self._handle.pointer, first, count, samples.ctypes.data)

        self._handle.run(work)
        return samples

    def save(
        self,
        path: StrPath,
        *,
        frame: int | None = None,
        frames: int | range | None = None,
        duration: float | None = None,
        **encoding: Unpack[Encoding],
    ) -> None:
        """Writes a picture, a sequence such as "f%04d.png", a video or a sound, as `shoal render` does."""
        if sum(length is not None for length in (frame, frames, duration)) > 1:
            raise ValueError("give only one of frame, frames and duration")
        has_length = self._options.input_count or any(
            length is not None for length in (frame, frames, duration)
        )
        if Format.of(path).kind == "video" and not has_length:
            raise ValueError("a video needs a length: frames, or duration in seconds")
        span = range(0) if frames is None else frame_range(frames)
        length = _native.RenderOptions(
            frame_count=1 if frame is not None and self._options.input_count else len(span),
            duration=0 if duration is None else _values.positive("duration", duration),
        )
        first = span.start if frame is None else _values.whole("frame", frame)
        count = len(span) or max(int(length.duration * self._options.fps + 0.5), 1)
        check_apart(path, self._files, range(first, first + min(count, _values.MAX_COUNT)))
        writer = self._writer(path, first, encoding)

        def work() -> None:
            with writer:
                self._write(writer, length)

        self._handle.run(work, writer.cancel)

    def check(self) -> None:
        """Compiles the passes that the picture does not need, such as Sound, to raise their errors too."""
        self._handle.run(lambda: call(lib.shoal_check, self._handle.pointer))

    def probe(
        self,
        pixel: tuple[int, int],
        *,
        frame: int = 0,
        render_pass: str | None = None,
        face: Face = "+x",
        variable: str | None = None,
        file: str | None = None,
        line: int | None = None,
        iterations: int | None = None,
        time: float | None = None,
        size: tuple[int, int] | None = None,
        uniforms: Uniforms | None = None,
        channels: Channels | None = None,
    ) -> Probe:
        """Why a pixel, from the bottom left, has its colour in what `render` draws with these keywords.

        `variable`, `file` and `line` narrow the history, which keeps `iterations` values from each line.
        """
        wanted = _probe.native_options(pixel, frame, render_pass, face, variable, file, line, iterations)
        inputs = self._inputs_for(time, size, uniforms, channels)

        def work() -> bytes:
            self._apply(inputs)
            found = call(lib.shoal_probe, self._handle.pointer, wanted)
            try:
                return call_for_text(lib.shoal_probe_json, found)
            finally:
                lib.shoal_probe_free(found)

        report = Probe(json.loads(self._handle.run(work)))
        if (variable or file or line) and not report["variables"]:
            warn("this pixel ran no assignment of the kind asked for")
        return report

    def __repr__(self) -> str:
        state = ", closed" if self._handle.closed else ""
        return f"<shoal.Shader {self.name!r}, {self.size[0]}x{self.size[1]}{state}>"

    def _repr_png_(self) -> bytes | None:
        """For Jupyter: the frame that was drawn last, or the first."""
        if self._handle.closed or not self._info.has_image:
            return None

        def work() -> Pixels:
            if not self._is_drawn:
                self._apply(self._inputs)
                call(lib.shoal_seek, self._handle.pointer, 0)
            return self._draw()

        pixels = self._handle.run(work)
        if pixels.dtype != np.uint8:
            pixels = np.rint(np.nan_to_num(pixels).clip(0, 1).astype(np.float64) * 255).astype(np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "frame.png")
            with Writer(path, (pixels.shape[1], pixels.shape[0]), alpha=self._options.alpha) as writer:
                writer.add([pixels.tobytes()])
            return path.read_bytes()

    def _inputs_for(
        self,
        time: float | None,
        size: tuple[int, int] | None,
        uniforms: Uniforms | None,
        channels: Channels | None,
    ) -> _Inputs:
        arrays = _options.plain_channels(channels)
        for channel in arrays.values():
            if isinstance(channel.source, str) or channel.filter or channel.wrap or channel.vflip is not None:
                raise TypeError("once a shader is compiled, a channel can be given only a new array")
        own = self._inputs
        return _Inputs(
            own.size if size is None else _values.size(size),
            own.time if time is None else _values.finite("time", time),
            own.uniforms | _options.plain_uniforms(uniforms),
            _options.replace_channels(own.channels, arrays),
        )

    def _writer(self, path: StrPath, first_frame: int, encoding: Encoding) -> Writer:
        return Writer(
            path, self.size, fps=self.fps, first_frame=first_frame, alpha=self._options.alpha, **encoding
        )

    def _pass_through(self, frame: int) -> None:
        """Runs a frame's buffers, but does not draw it."""
        self._is_drawn = False
        self._handle.run(lambda: call(lib.shoal_seek, self._handle.pointer, frame))

    # The rest are for work that the handle is running.

    def _apply(self, inputs: _Inputs) -> None:
        pointer = self._handle.pointer
        self._is_drawn = False
        call(lib.shoal_resize, pointer, *inputs.size)
        call(lib.shoal_set_time, pointer, inputs.time)
        if self._set_uniforms != list(inputs.uniforms):
            lib.shoal_reset_uniforms(pointer)
            self._set_uniforms = list(inputs.uniforms)
        for name, values in inputs.uniforms.items():
            call(lib.shoal_set_uniform, pointer, _values.text(name), values.ctypes.data, values.size)
        for name, channel in inputs.channels.items():
            if self._set_channels.get(name) is not channel:
                call(lib.shoal_set_channel, pointer, _options.native_channel(name, channel))
                self._set_channels[name] = channel

    def _uniform_shape(self, name: str) -> tuple[int, ...]:
        found = _native.UniformShape()
        call(lib.shoal_uniform_shape, self._handle.pointer, _values.text(name), found)
        return tuple(found.shape[: found.rank])

    def _slope_name(self, name: str) -> bytes:
        return _values.text(_options.channel_name(self._inputs.channels, name) or name)

    def _slope_shape(self, name: str) -> tuple[int, ...]:
        found = _native.SlopeShape()
        call(lib.shoal_slope_shape, self._handle.pointer, self._slope_name(name), found)
        return (found.height, found.width, 4) if found.width else self._uniform_shape(name)

    def _draw(self) -> Pixels:
        info = lib.shoal_info(self._handle.pointer)
        pixels = np.empty((info.height, info.width, 4), self.dtype)
        self._is_drawn = False
        call(lib.shoal_draw, self._handle.pointer, _native.Rows(pixels.ctypes.data))
        self._is_drawn = True
        return pixels

    def _write(self, writer: Writer, length: _native.RenderOptions) -> None:
        self._apply(self._inputs)
        call(lib.shoal_render, self._handle.pointer, writer.pointer, length)


def render(source: Source, *, frame: int = 0, **options: Unpack[Options]) -> Pixels:
    """Draws one frame as [height, width, 4], top row first: float32, unless `dtype` is uint8."""
    with Shader(source, **options) as shader:
        return shader.render(frame)


def save(
    source: Source,
    path: StrPath,
    *,
    frame: int | None = None,
    frames: int | range | None = None,
    duration: float | None = None,
    quality: int | None = None,
    depth: int | None = None,
    sound: StrPath | None = None,
    mute: bool = False,
    encoder: str | Iterable[str] | None = None,
    **options: Unpack[Options],
) -> None:
    """Writes what `shoal render` does: a picture, a sequence such as "f%04d.png", a video or a sound."""
    options["dtype"] = Format.of(path).dtype_for(depth)
    encoding = Encoding(quality=quality, depth=depth, sound=sound, mute=mute, encoder=encoder)
    with Shader(source, **options) as shader:
        shader.save(path, frame=frame, frames=frames, duration=duration, **encoding)
