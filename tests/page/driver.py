"""Uses build/shoal-bake.html as a person would, opened as a file."""

import json
import time
import zipfile
from pathlib import Path
from typing import Any

from tests.chromium import Chromium
from tests.helpers import ROOT

PAGE = ROOT / "build" / "shoal-bake.html"


class Page:
    def __init__(self, browser: Chromium, downloads: Path) -> None:
        self.browser, self.downloads = browser, downloads
        browser.open("about:blank")
        browser.events.clear()
        for domain in ("Network", "Runtime", "Log"):
            browser.call(f"{domain}.enable")
        browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))
        browser.open(PAGE.as_uri())

    def ask(self, selector: str, member: str) -> Any:
        return self.browser.evaluate(f"document.querySelector({json.dumps(selector)}).{member}")

    def text(self, selector: str) -> str:
        return str(self.ask(selector, "textContent"))

    def settle(self) -> str:
        """Waits for the bake, and for the one that is tried out. Gives the complaint, if there is one."""
        self.browser.wait_for(
            "document.body.dataset.state != 'busy'"
            " && !document.getElementById('status').textContent.endsWith('…')"
        )
        return self.text("#problem")

    def choose(self, *paths: Path, chooser: str = "#model") -> str:
        self.browser.choose_file(chooser, *paths)
        return self.settle()

    def drop(self, *paths: Path) -> str:
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            self.browser.call("Input.dispatchDragEvent", type=step, x=50, y=50, data=data)
        return self.settle()

    def field(self, label: str, index: int = 0) -> str:
        """A script's expression for the control with that label, which must be on the page or in a fold."""
        return (
            "[...document.querySelectorAll('label > span')]"
            f".filter(span => span.textContent == {json.dumps(label)} && !span.closest('[hidden]'))"
            f"[{index}].parentNode.control"
        )

    def value(self, label: str, index: int = 0) -> str:
        return str(self.browser.evaluate(f"{self.field(label, index)}.value"))

    def fill(self, settings: dict[str, str | bool], index: int = 0) -> str:
        """Sets controls by their labels. True ticks one."""
        steps = [
            f"Object.assign({self.field(label, index)}, "
            f"{json.dumps({'checked' if isinstance(value, bool) else 'value': value})})"
            ".dispatchEvent(new Event('input', { bubbles: true }))"
            for label, value in settings.items()
        ]
        self.browser.evaluate(", ".join(steps))
        return self.settle()

    def save(self, button: str = "#save") -> Path:
        for earlier in self.downloads.glob("*"):
            earlier.unlink()
        assert self.ask(button, "checkVisibility()")
        self.browser.call(
            "Runtime.evaluate", expression=f"document.querySelector('{button}').click()", userGesture=True
        )
        for _ in range(3000):
            for path in self.downloads.glob("[!.]*"):
                if path.suffix != ".crdownload" and path.stat().st_size:
                    return path
            time.sleep(0.02)
        raise TimeoutError(self.text("#problem"))

    def saved_files(self) -> dict[str, bytes]:
        with zipfile.ZipFile(self.save("#save-zip")) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def results(self) -> list[str]:
        return list(
            self.browser.evaluate(
                "[...document.querySelectorAll('#results li')].map(item => item.textContent)"
            )
        )

    def events(self, method: str) -> list[Any]:
        self.browser.evaluate("0")
        return [event["params"] for event in self.browser.events if event.get("method") == method]
