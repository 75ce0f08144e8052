"""What a command shows on a terminal."""

import os
import pty
import subprocess
from contextlib import suppress

from tests.helpers import SHOAL, Shoal


def interrupt_at_progress(shoal: Shoal, *arguments: object) -> str:
    """Stops a command once it has drawn a progress bar, and gives all of its messages."""
    screen, terminal = pty.openpty()
    command = [str(SHOAL), *map(str, arguments), "--timeout", "60"]
    shown = b""
    with subprocess.Popen(
        command, cwd=shoal.folder, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        # A terminal hands text over in any pieces, and its end is an error.
        with suppress(OSError):
            while b"\x1b[K" not in shown:
                shown += os.read(screen, 4096)
            process.terminate()
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert process.returncode == 1, shown
    return shown.decode()
