"""A program written against any release keeps working: today's build has all that each release had."""

import json

import pytest

from tests.helpers import ROOT, Shoal
from tests.releases import interface
from tests.releases.record import RELEASES

pytestmark = pytest.mark.unsanitized

OLD = {
    "struct S": "24 bytes",
    "field S.flag": "0..1 bool",
    "reserved S.reserved": "8..24 unsigned long [2]",
    "name shoal.f": "exists",
}


def test_the_build_has_every_releases_interface(tmp_path):
    found = interface.describe(ROOT / "include", Shoal(tmp_path))
    assert RELEASES
    for release in RELEASES:
        promised = json.loads((release / "interface.json").read_text())
        broken = list(interface.broken_promises(promised, found))
        assert not broken, "\n".join([f"since {release.name}:", *broken])


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"field S.new": "8..12 int", "reserved S.reserved": "16..24 unsigned long [1]"}, None),
        ({"field S.new": "4..8 int"}, "reserved words"),
        ({"field S.flag": "0..4 int"}, "was '0..1 bool'"),
        ({"struct S": "32 bytes"}, "was '24 bytes'"),
        ({"struct T": "4 bytes", "field T.x": "0..4 int"}, None),
        ({"argument shoal.f(new)": "None"}, None),
        ({"argument shoal.f(new)": "required"}, "no default"),
        ({"name shoal.g": "exists", "argument shoal.g(new)": "required"}, None),
    ],
)
def test_what_may_be_added(changes, complaint):
    broken = list(interface.broken_promises(OLD, OLD | changes))
    assert [complaint in line for line in broken] == ([True] if complaint else [])
