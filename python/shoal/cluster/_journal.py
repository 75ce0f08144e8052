"""What has been written into a folder, and from what, so that a job can be resumed.

The journal has a line of JSON for each file. A file is kept only if its line has the job's fingerprint and
the file's own hash, so a torn line, a changed shader or a damaged file costs only drawing it again.

The journal also tells shoal's files from the user's, so a file gets its line before it is written.
"""

import hashlib
import json
import os
from pathlib import Path

NAME = ".shoal-journal"
_VERSION = 1


def _hash(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[str, tuple[str, str]] = {}
        path = folder / NAME
        for line in path.read_bytes().splitlines() if path.exists() else ():
            try:
                entry = json.loads(line)
                if entry["version"] == _VERSION:
                    self._entries[entry["file"]] = entry["fingerprint"], entry["sha256"]
            except (ValueError, KeyError, TypeError):
                continue

    def has(self, path: Path, fingerprint: str) -> bool:
        entry = self._entries.get(str(path.relative_to(self._folder)))
        return entry is not None and entry[0] == fingerprint and entry[1] == _hash(path)

    def is_users(self, path: Path) -> bool:
        """Whether something has this name that shoal did not write. It writes no links."""
        is_listed = str(path.relative_to(self._folder)) in self._entries
        return path.is_symlink() if is_listed else os.path.lexists(path)

    def add(self, path: Path, fingerprint: str, content: bytes | None = None) -> None:
        """The file is read for its hash unless its content is given."""
        digest = _hash(path) if content is None else hashlib.sha256(content).hexdigest()
        name = str(path.relative_to(self._folder))
        entry = {"version": _VERSION, "file": name, "fingerprint": fingerprint, "sha256": digest}
        with (self._folder / NAME).open("a") as file:
            file.write("\n" + json.dumps(entry))  # the line end comes first, to close a torn line
