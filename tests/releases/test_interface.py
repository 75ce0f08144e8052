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
        unlisted = dict(interface.unlisted_facts(promised, found, Shoal(tmp_path)))
        broken = list(interface.broken_promises(promised, found | unlisted))
        assert not broken, "\n".join([f"since {release.name}:", *broken])


def test_a_flag_that_is_not_listed_counts_only_if_it_is_accepted(tmp_path):
    kept = {
        "flag dispatch --max-iterations": "takes a value",
        "flag check --alpha": "stands alone",
        "default check --size": "1280x720",
        "choice analyze --subgroup 8": "exists",
    }
    gone = {
        "flag dispatch --size": "takes a value",
        "default render --size": "1280x720",
        "choice analyze --subgroup 9": "exists",
        "choice render --subgroup 8": "exists",
    }
    listed = {"flag render --size": "takes a value"}
    assert dict(interface.unlisted_facts(kept | gone, listed, Shoal(tmp_path))) == kept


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


RETURNED = {
    "struct ShoalR": "8 bytes",
    "field ShoalR.flag": "0..1 bool",
    "function shoal_make": "ShoalR* (ShoalError*)",
    "symbol SHOAL_0": "exported",
}
LONGER = {"struct ShoalR": "16 bytes", "field ShoalR.new": "8..12 int"}


@pytest.mark.parametrize(
    ("more", "changes", "is_kept"),
    [
        ({}, LONGER, True),
        ({}, {"field ShoalR.new": "4..8 int"}, False),
        ({}, {"struct ShoalR": "4 bytes"}, False),
        ({"function shoal_make": "ShoalR (ShoalError*)"}, LONGER, False),
        ({"function shoal_list": "ShoalR const* (unsigned long*)"}, LONGER, False),
        ({"field ShoalList.items": "0..8 ShoalR const*"}, LONGER, False),
        ({"field ShoalList.items": "0..16 ShoalR [2]"}, LONGER, False),
    ],
)
def test_what_may_grow(more, changes, is_kept):
    found = RETURNED | more | changes
    del found["symbol SHOAL_0"]
    assert (not list(interface.broken_promises(RETURNED | more, found))) == is_kept


@pytest.mark.parametrize(("default", "is_kept"), [("None", True), ("90", False)])
def test_an_argument_may_move_into_the_options(default, is_kept):
    promised, found = {"argument shoal.f(quality)": default}, {"keyword shoal.f(quality)": "exists"}
    assert (not list(interface.broken_promises(promised, found))) == is_kept
    assert list(interface.broken_promises(promised, {}))
