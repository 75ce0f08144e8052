"""The library has one way to start a program or a thread, to replace a file and to tell the time: src/os."""

import re

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.unsanitized

# The call that src/os makes, and others that would do the same job.
CALLS = {
    "posix_spawnp": "posix_spawn|v?fork|popen|system|exec[lv]p?e?",
    "rename": "renameat2?",
    "pthread_create": "thrd_create",
    "clock_gettime": "gettimeofday|timespec_get",
    "nanosleep": "clock_nanosleep|u?sleep|thrd_sleep",
}


@pytest.mark.parametrize("name", CALLS)
def test_only_the_system_layer_calls(name):
    call = re.compile(rf"(?<![\w.>])({name}|{CALLS[name]})\(")
    callers = {
        path.relative_to(ROOT / "src")
        for path in (ROOT / "src").rglob("*.[ch]")
        if call.search(path.read_text())
    }
    # The command line sees only the public headers, so it has its own.
    assert [path.parts[0] for path in callers if path.parts[0] != "cli"] == ["os"], callers
