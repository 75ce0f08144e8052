"""Runs Silero VAD with its state on a recording, and compares each frame's probability with ONNX Runtime's.

    python -m bench.bake.voice silero_vad.onnx speech.wav [--frames 100] [--devices gl cpu]

The recording is 16 kHz, with one channel of 16 bits. It needs shoal's package on PYTHONPATH.
"""

import tempfile
import wave
from pathlib import Path
from typing import Any

import numpy as np

import shoal
from bench import runners
from tests.bake import networks

RATE, STEP, CONTEXT = 16000, 512, 64


def read_frames(path: Path, count: int) -> Any:
    """Each starts with the end of the one before, as the model expects."""
    with wave.open(str(path)) as file:
        sound = np.pad(np.frombuffer(file.readframes(count * STEP), "<i2") / 32768, (CONTEXT, 0))
    return np.lib.stride_tricks.sliding_window_view(sound, CONTEXT + STEP)[::STEP, None].astype(np.float32)


def main() -> None:
    parser = runners.argument_parser(__doc__, jobs=False)
    parser.add_argument("model", type=Path)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--devices", nargs="+", default=["gl", "cpu"])
    arguments = parser.parse_args()
    frames, session = (
        read_frames(arguments.recording, arguments.frames),
        networks.open_session(arguments.model),
    )
    constants = {port.name: np.array(RATE) for port in session.get_inputs() if port.name == "sr"}
    state, expected = np.zeros((2, 1, 128), np.float32), []
    for frame in frames:
        probability, state = session.run(None, {"input": frame, "state": state} | constants)
        expected.append(probability)
    print(f"{len(frames)} frames, of which {np.sum(np.array(expected) > 0.5)} are speech")
    precision: Any
    for precision in ("fp16", "fp32"):
        with tempfile.TemporaryDirectory() as folder:
            options: Any = {"shape": frames.shape[1:], "constants": constants, "states": {"stateN": "state"}}
            shoal.bake(arguments.model, folder, precision=precision, **options)
            for device in arguments.devices:
                with shoal.Network(folder, device=device) as network:
                    found = [network.run(frame)["output"] for frame in frames]
                print(f"{precision} on {device}: within {abs(np.subtract(found, expected)).max():.1e}")


if __name__ == "__main__":
    main()
