"""AMD's processors, their assembler, and the buffers that an emulated kernel is given."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Machine:
    processor: str
    architecture: str  # the calculator's name
    wave: int


MACHINES = {
    "mi100": Machine("gfx908", "cdna1", 64),
    "mi250": Machine("gfx90a", "cdna2", 64),
    "mi300": Machine("gfx942", "cdna3", 64),
    "rdna3": Machine("gfx1100", "rdna3", 32),
    "rdna3-wave64": Machine("gfx1100", "rdna3", 64),
}
MARGIN = 256  # bytes around each buffer, which must stay as they were


def assemble(text: str, processor: str, wave: int, output: Path) -> None:
    command = [
        "llvm-mc-19",
        "-triple=amdgcn-amd-amdhsa",
        f"-mcpu={processor}",
        "-filetype=obj",
        "-o",
        str(output),
    ]
    subprocess.run([*command, f"-mattr=+wavefrontsize{wave}"], input=text, text=True, check=True)


class Buffer:
    """An array's bytes, between margins that read as NaNs."""

    def __init__(self, array: Array) -> None:
        memory = np.full(array.nbytes + 3 * MARGIN, 0xFF, np.uint8)
        self.memory = memory[-memory.ctypes.data % MARGIN :][: array.nbytes + 2 * MARGIN]
        self.array = self.memory[MARGIN:-MARGIN].view(array.dtype).reshape(array.shape)
        self.array[...] = array
        self.address = self.memory.ctypes.data + MARGIN

    def has_its_margins(self) -> bool:
        return bool((self.memory[:MARGIN] == 0xFF).all() and (self.memory[-MARGIN:] == 0xFF).all())
