"""A screen that nobody sees."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from tests.helpers import require_tool


@contextmanager
def virtual_display(width: int = 800, height: int = 600) -> Iterator[str]:
    """Gives the value for $DISPLAY. The server picks a free number itself, and tells it once it listens."""
    # A server resets when its last client leaves, and turns away one that comes meanwhile.
    command = [require_tool("Xvfb"), "-screen", "0", f"{width}x{height}x24", "-nolisten", "tcp", "-noreset"]
    reader, writer = os.pipe()
    with (
        os.fdopen(reader) as announcement,
        subprocess.Popen(
            [*command, "-displayfd", str(writer)], pass_fds=[writer], stderr=subprocess.DEVNULL
        ) as server,
    ):
        os.close(writer)
        try:
            number = announcement.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()
