"""What the bake library asks of the system, which is what a port of it must supply."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.helpers import SHOAL

pytestmark = pytest.mark.unsanitized


def symbols(which):
    archive = Path(SHOAL).parent / "libshoal_bake.a"
    return set(subprocess.check_output(["nm", which, "--just-symbols", archive], text=True).split())


def test_it_needs_no_compiler_threads_or_files():
    needed = symbols("--undefined-only") - symbols("--defined-only")
    assert {"json_dumps", "archive_write_new", "calloc"} <= needed
    banned = r"LLVM|glslang|spv|_Z|pthread_|thrd_|ucnv_|iconv|shoal_|(f?open|stat|mkdir|rename)(64)?$"
    assert [name for name in needed if re.match(banned, name)] == []
