import subprocess

import pytest

from tests.helpers import ROOT
from tests.page.driver import PAGE, Page


@pytest.fixture(scope="session")
def built():
    PAGE.parent.mkdir(exist_ok=True)
    subprocess.run(["flock", PAGE.with_suffix(".lock"), ROOT / "dev", "page"], check=True, timeout=900)


@pytest.fixture
def page(built, browser, tmp_path_factory):
    """Whatever a test does, the page must ask for nothing but itself, and meet no error of its own."""
    page = Page(browser, tmp_path_factory.mktemp("downloads"))
    yield page
    requests = {event["request"]["url"] for event in page.events("Network.requestWillBeSent")}
    assert {address for address in requests if not address.startswith(("blob:", "data:"))} == {PAGE.as_uri()}
    assert page.events("Runtime.exceptionThrown") == []
    assert [event for event in page.events("Log.entryAdded") if event["entry"]["level"] == "error"] == []
