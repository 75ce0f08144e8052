"""A shader with every file that it is made of, so that a worker needs none of the client's disk."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from .. import __version__, _animation, _options, _values
from .._errors import ShoalError, call
from .._handle import Handle, run_once
from .._native import lib
from .._options import Options, Source
from .._output import sequence_files
from .._shader import Shader
from .._values import StrPath

# Fingerprints start with this in every release, so that a job can be resumed after an upgrade.
_FIRST_RELEASE = "0.1.0"


def _moved(options: Options, move: Callable[[StrPath], str]) -> Options:
    """The options in one plain form, with each path moved."""
    channels = _options.plain_channels(options.get("channels"))
    for key, channel in channels.items():
        if isinstance(source := channel.source, str) and source != "self" and not source.startswith("stock:"):
            channels[key] = replace(channel, source=move(source.removeprefix("file://")))
    if (script := options.get("script")) is not None and not _animation.is_text(script):
        options = options | {"script": move(script)}
    if ramps := options.get("ramps"):
        ends = {
            name: (np.ravel(start).tolist(), np.ravel(end).tolist()) for name, (start, end) in ramps.items()
        }
        options = options | {"ramps": ends}
    if inputs := options.get("footage"):
        options = options | {"footage": [move(path) for path in _values.listed(inputs)]}
    media = options.get("media")
    return options | {
        "channels": channels,
        "uniforms": _options.plain_uniforms(options.get("uniforms")),
        "defines": _options.plain_defines(options.get("defines")),
        "include_dirs": [move(folder) for folder in _values.listed(options.get("include_dirs") or ())],
        "media": None if media is None else move(media),
    }


def _absolute(path: StrPath) -> str:
    return str(Path(path).absolute())


def _list_files(name: str, text: bytes | None, options: Options) -> list[str]:
    channels = _options.plain_channels(options.get("channels"))
    native = _options.native_options(options, channels)
    files = _options.collect_files(native)

    def work(handle: Handle) -> None:
        native.cancel = handle.cancel
        call(lib.shoal_list_files, _values.text(name), text, len(text or b""), native)

    run_once(work, options.get("timeout"))
    files += [channel.source for channel in channels.values() if isinstance(channel.source, str)]
    for pattern in _values.listed(options.get("footage") or ()):
        files += sorted(sequence_files(os.fspath(pattern)).values())
    return [path for path in dict.fromkeys(files) if Path(path).is_file()]


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ShoalError(f"cannot read: {error.strerror}", path, kind="file") from None


def _describe(value: object) -> object:
    """Something whose `repr` tells it from any other value."""
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, _options.Channel):
        return _describe(vars(value))
    if isinstance(value, dict):
        return [(key, _describe(item)) for key, item in value.items()]
    return value


@dataclass(frozen=True)
class Bundle:
    """Paths are the client's, and absolute."""

    name: str
    text: bytes | None
    options: Options
    files: dict[str, bytes]
    version: str = __version__

    @classmethod
    def pack(cls, source: Source, options: Options) -> Self:
        name, text = _options.split_source(source, options.get("name"))
        name, options = _absolute(name), _moved(options, _absolute)
        if media := options["media"]:
            options["media"] = os.path.realpath(media)  # as the library names what it finds there
        if confine := options.get("confine"):
            options["confine"] = _absolute(confine)
        return cls(name, text, options, {path: _read(path) for path in _list_files(name, text, options)})

    def fingerprint(self, *settings: object) -> str:
        """Changes with anything that could change a frame, but not when the whole project moves."""

        def relative(path: StrPath) -> str:
            return os.path.relpath(path, Path(self.name).parent)

        options = _moved(self.options, relative)
        ignored = ["threads", "timeout", "name", "confine"]
        ignored += [] if options.get("free") else ["free"]  # which the first release's fingerprints lack
        chosen = {key: options.get(key) for key in sorted(options) if key not in ignored}
        files = {relative(path): hashlib.sha256(content).hexdigest() for path, content in self.files.items()}
        described = _FIRST_RELEASE, self.text, _describe(chosen), files, settings
        return hashlib.sha256(repr(described).encode()).hexdigest()

    def open(self, root: Path, threads: int | None) -> Shader:
        """Lays the files out under an empty folder as they lie under the client's /, and compiles."""
        if self.version != __version__:
            raise RuntimeError(f"the client has shoal {self.version}, but a worker has {__version__}")

        def lay(path: StrPath) -> str:
            # Every folder that the path goes through must be there, even one that ".." leaves again.
            for folder in Path(path).parents:
                (root / os.path.normpath(folder).lstrip("/")).mkdir(parents=True, exist_ok=True)
            return str(root / os.path.normpath(path).lstrip("/"))

        for path, content in self.files.items():
            Path(lay(path)).write_bytes(content)
        options = _moved(self.options, lay) | {"name": lay(self.name), "threads": threads}
        if media := options["media"]:
            Path(media).mkdir(exist_ok=True)
        if confine := options.get("confine"):
            # The client has checked what is laid out. The folder itself serves a name that is absolute.
            options["include_dirs"] = [*_values.listed(options["include_dirs"] or ()), confine]
            options["confine"] = root
        shader = Shader(lay(self.name) if self.text is None else self.text, **options)
        try:
            self._check_outsiders(shader, root)
        except BaseException:
            shader.close()
            raise
        return shader

    def _check_outsiders(self, shader: Shader, root: Path) -> None:
        """A file that the shader's text names by an absolute path comes from this machine's own disk."""
        for path in map(str, shader.files):
            if not Path(path).resolve().is_relative_to(root.resolve()) and _read(path) != self.files.get(
                path
            ):
                raise ShoalError(
                    "a worker's copy differs from the client's; name it by a relative path", path, kind="file"
                )
