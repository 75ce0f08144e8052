from collections.abc import Iterator

import pytest

from tests.helpers import ROOT, missing
from tests.tensor import runtimes, tensors


@pytest.fixture(scope="session")
def oldest_runtime() -> Iterator[runtimes.Runtime]:
    if not runtimes.OLDEST_FOLDER.is_dir():
        missing("the oldest supported ONNX Runtime is not installed; ./dev test installs it")
    runtime = runtimes.Runtime(oldest=True)
    assert f"onnxruntime=={runtime.version}\n" in (ROOT / "requirements-oldest.txt").read_text()
    yield runtime
    runtime.close()


@pytest.fixture
def target(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    """What to give `--to`. With the parameter "onnx-oldest", graphs run in the oldest supported runtime."""
    name, _, age = str(request.param).partition("-")
    if age:
        monkeypatch.setattr(tensors.Program, "runtime", request.getfixturevalue("oldest_runtime"))
    return name
