"""The names that hosts give their uniforms and channels are spelled in the table of dialects alone."""

import re

from tests.helpers import ROOT

TABLE = ROOT / "src/front/dialects/table.c"


def quoted_words(path):
    pieces = re.findall(r"""/\*.*?\*/|'(?:\\.|[^'])'|("(?:\\.|[^"\\])*")""", path.read_text(), re.DOTALL)
    return {word.rstrip("0123456789") for piece in pieces for word in re.findall(r"\w+", piece)}


def test_no_other_file_spells_a_hosts_name():
    # Everyday words, such as the Sandbox's `time`, cannot be told from those of a message.
    names = {word for word in quoted_words(TABLE) if re.match(r"i[A-Z]|u_|surface[A-Z]|backbuffer", word)}
    assert {"iChannel", "iTime", "u_tex", "u_buffer", "surfaceSize", "backbuffer"} <= names
    found = {
        path.name: words
        for path in (ROOT / "src").rglob("*.[ch]")
        if path.parent != TABLE.parent and (words := quoted_words(path) & names)
    }
    assert found == {}
