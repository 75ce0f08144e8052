"""ONNX Runtime in a process of its own, which is how the oldest supported one can run beside the newest.

./dev installs the oldest in a folder of the virtual environment, from requirements-oldest.txt.
"""

import os
import pickle
import select
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.harness import ROOT

OLDEST_FOLDER = Path(sys.prefix) / "oldest-onnxruntime"


class RuntimeFailedError(Exception):
    """The runtime refused a graph, died or took too long."""


class Runtime:
    def __init__(self, *, oldest: bool) -> None:
        self.environment = os.environ | ({"PYTHONPATH": str(OLDEST_FOLDER)} if oldest else {})
        self._start()

    def _start(self) -> None:
        command = [sys.executable, "-m", "tests.tensor.runtimes"]
        self.process = subprocess.Popen(
            command, cwd=ROOT, env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdout
        self.version: str = pickle.load(self.process.stdout)

    def run(
        self, graph: Path, inputs: dict[str, Any], *, optimize: bool = True, timeout: float = 120
    ) -> list[Any]:
        """Returns every output. The graph stays loaded until another is run."""
        requests, replies = self.process.stdin, self.process.stdout
        assert requests
        assert replies
        pickle.dump((graph.resolve(), optimize, inputs), requests)
        requests.flush()
        is_in_time = bool(select.select([replies], [], [], timeout)[0])
        if not is_in_time or not replies.peek():  # type: ignore[attr-defined]
            self.close()
            self._start()
            raise RuntimeFailedError("the runtime died" if is_in_time else "time-out")
        reply: list[Any] | str = pickle.load(replies)
        if isinstance(reply, str):
            raise RuntimeFailedError(reply)
        return reply

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def serve() -> None:
    import onnxruntime

    reply, loaded = onnxruntime.__version__, None
    while True:
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        if not sys.stdin.buffer.peek():  # type: ignore[union-attr]
            return
        graph, optimize, inputs = pickle.load(sys.stdin.buffer)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            if loaded != (graph, optimize):
                session, loaded = onnxruntime.InferenceSession(graph, options), (graph, optimize)
            reply = session.run(None, inputs)
        except Exception as failure:  # its errors have no other base in common
            reply = str(failure)


if __name__ == "__main__":
    serve()
