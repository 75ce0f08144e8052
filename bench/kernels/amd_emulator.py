"""Runs AMD assembly in tinygrad's emulator, and asks AMD's matrix instruction calculator for layouts.

Both come from checkouts outside the repository. The emulator lacks some matrix instructions, and lays out the
32x32 ones unlike the calculator. Those alone are done here, in NumPy, with the calculator's layouts.
"""

import argparse
import contextlib
import ctypes
import functools
import importlib
import io
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from tests.kernels.amd import MACHINES, Array, Machine, assemble
from tests.kernels.matrix_numbers import BITS, decode, encode

TYPE_NAMES = {"fp64": "f64", "fp32": "f32", "fp16": "f16", "int32": "i32", "int8": "i8"}
TYPE_NAMES |= {"amd_fp8": "fp8", "amd_bf8": "bf8"}
EMULATED = re.compile(
    r"v_wmma_\w+_(b?f16|iu8) |v_mfma_\w32_(16x16x\d+|4x4x\d_16b)_(b?f16|f32) v?a?\S+ v\S+ v",
)
EXEC = 126  # the scalar register that starts the mask of active lanes


def add_arguments(parser: argparse.ArgumentParser, *, emulator: bool = True) -> None:
    parser.add_argument(
        "--calculator", type=Path, required=True, help="ROCm/amd_matrix_instruction_calculator"
    )
    if emulator:
        parser.add_argument("--tinygrad", type=Path, required=True, help="tinygrad/tinygrad")


class Calculator:
    def __init__(self, folder: Path) -> None:
        sys.path.insert(0, str(folder))
        self.module = importlib.import_module("matrix_calculator")
        self.layout = functools.cache(self._layout)

    def ask(self, machine: Machine, *arguments: str) -> str:
        wave = ["-w", str(machine.wave)] if machine.architecture == "rdna3" and "-R" in arguments else []
        output = io.StringIO()
        with (
            mock.patch.object(sys, "argv", ["calculator", "-a", machine.architecture, *wave, *arguments]),
            contextlib.redirect_stdout(output),
        ):
            self.module.parse_and_run()
        return output.getvalue()

    def types(self, machine: Machine, name: str) -> list[str]:
        entry = self.module.dict_insts[machine.architecture][name]
        return [TYPE_NAMES.get(entry[key], entry[key]) for key in ("in_type", "in_type_src1", "out_type")]

    def _layout(self, machine: Machine, name: str, flag: str) -> Array:
        """[block, row, column, copy] of lane, register, lowest bit and bits."""
        blocks: list[list[Any]] = []
        for line in self.ask(machine, "-i", name, flag, "-R", "--csv").splitlines():
            if re.match(r"\w\[\w\]\[\w\],", line):
                blocks.append([])
            elif re.match(r"\d+,", line):
                blocks[-1].append([[parse_place(p) for p in cell.split()] for cell in line.split(",")[1:]])
        return np.array(blocks)


def parse_place(text: str) -> list[int]:
    match = re.fullmatch(r"v(?:(\d+)|\[\d+:(\d+)\])\{(\d+)\}(?:\.\[(\d+):(\d+)\])?", text)
    assert match, text
    single, pair, lane, high, low = match.groups()
    bits = 64 if pair else int(high) + 1 - int(low) if high else 32
    return [int(lane), int(pair or single), int(low or 0), bits]


def registers_at(address: ctypes.c_uint64, *shape: int) -> Array:
    return np.ctypeslib.as_array(ctypes.cast(address.value, ctypes.POINTER(ctypes.c_uint32)), shape)


class Skip:
    """An instruction of eight bytes that only concerns caches, which the emulator neither has nor decodes."""

    def __init__(self, counter: int) -> None:
        self.counter = counter

    def __call__(self, scalars: ctypes.c_uint64, *_: ctypes.c_uint64) -> None:
        registers_at(scalars, self.counter + 2)[self.counter :].view(np.uint64)[0] += 8


class StandIn(Skip):
    """One matrix instruction, from its disassembly."""

    def __init__(self, calculator: Calculator, machine: Machine, text: str, counter: int) -> None:
        name, *self.operands = text.replace(", ", " ").split()
        super().__init__(counter)
        self.wave = machine.wave
        self.types = calculator.types(machine, name)
        self.layouts = [calculator.layout(machine, name, flag) for flag in ("-A", "-B", "-D")]
        signs = re.search(r"neg_lo:\[(\d),(\d)", text)
        for i in range(2):
            if self.types[i].startswith("iu"):
                self.types[i] = ("i" if signs and signs[i + 1] == "1" else "u") + self.types[i][2:]
        self.clamps = "clamp" in self.operands

    @staticmethod
    def registers(operand: str, files: dict[str, Array]) -> Array:
        match = re.match(r"([va])\[?(\d+)", operand)
        if not match:
            constant = np.float32(operand).view(np.uint32) if "." in operand else int(operand) % 2**32
            return np.full_like(files["v"], constant)
        return files[match[1]][int(match[2]) :]

    def read(self, index: int, files: dict[str, Array]) -> Array:
        registers = self.registers(self.operands[index + 1], files).astype(np.uint64)
        lane, register, low, _ = np.moveaxis(self.layouts[index], -1, 0)
        bits = BITS[self.types[index]]
        words = registers[register, lane] | (registers[register + 1, lane] << 32 if bits == 64 else 0)
        codes = words >> low.astype(np.uint64) & np.uint64(2**bits - 1)
        assert (codes == codes[..., :1]).all(), "the copies of an operand differ"
        return decode(codes[..., 0], self.types[index])

    def __call__(self, scalars: ctypes.c_uint64, *vectors: ctypes.c_uint64) -> None:
        files = {name: registers_at(file, 256, self.wave) for name, file in zip("va", vectors, strict=True)}
        a, b, c = (self.read(i, files) for i in range(3))
        assert np.isfinite(a @ b + c).all(), "something was read from beyond a buffer"
        d = np.clip(a @ b + c, -(2**31), 2**31 - 1) if self.clamps else a @ b + c
        codes = encode(d, self.types[2])
        registers = self.registers(self.operands[0], files)
        lane, register, _, _ = np.moveaxis(self.layouts[2][..., 0, :], -1, 0)
        registers[register, lane] = codes.astype(np.uint32)
        if self.types[2] == "f64":
            registers[register + 1, lane] = (codes >> 32).astype(np.uint32)
        super().__call__(scalars)


def runner(files: list[int], function: Callable[..., None]) -> tuple[SimpleNamespace, SimpleNamespace]:
    """An instruction as the emulator keeps it: which register files and memories it takes, and its code."""
    return SimpleNamespace(arg=SimpleNamespace(globals=files)), SimpleNamespace(fxn=function)


def hide_idle(function: Callable[..., None], instruction: Any, wave: int, *files: ctypes.c_uint64) -> None:
    """The emulator crashes on a wild local address even in an idle lane, so it is shown none."""
    addresses = registers_at(files[1], 256, wave)[instruction.addr.offset - 256]
    mask = registers_at(files[0], 128)[EXEC:].view(np.uint8)
    idle = np.unpackbits(mask, bitorder="little")[:wave] == 0
    kept, addresses[idle] = addresses[idle], 0
    function(*files[2:])
    addresses[idle] = kept


def load_object(data: bytes) -> tuple[Array, bytes]:
    """The code followed by its constants, relocated, and the kernel's descriptor."""
    (table,), (count,) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<H", data, 60)
    sections = [struct.unpack_from("<IIQQQQIIQQ", data, table + 64 * i) for i in range(count)]
    contents = [data[section[4] : section[4] + section[5]] for section in sections]
    image, starts = bytearray(), {}
    for i, section in enumerate(sections):
        if section[1] == 1 and section[2] & 2:
            starts[i] = len(image)
            image += contents[i] + bytes(-len(contents[i]) % 256)
    symbols = next(contents[i] for i, section in enumerate(sections) if section[1] == 2)
    descriptor = 0
    for i, section in enumerate(sections):
        for offset, kind, symbol, addend in struct.iter_unpack(
            "<QIIq", contents[i] if section[1] == 4 else b""
        ):
            _, _, _, home, value, _ = struct.unpack_from("<IBBHQQ", symbols, 24 * symbol)
            place = starts[section[7]] + offset
            distance = starts[home] + value + addend - place
            if kind == 5:  # only a descriptor holds a 64-bit distance: that to its code
                descriptor = place - 16
            else:
                struct.pack_into("<i", image, place, distance if kind == 10 else distance >> 32)
    return np.frombuffer(image + bytes(64), np.uint8), bytes(image[descriptor : descriptor + 64])


class Emulator:
    def __init__(self, tinygrad: Path, calculator: Path) -> None:
        sys.path.insert(0, str(tinygrad))
        self.module = importlib.import_module("test.mockgpu.amd.emu")
        self.calculator = Calculator(calculator)
        self.caches: dict[int, list[Any]] = {}

    def stand_ins(self, machine: Machine, path: Path) -> dict[int, Skip]:
        command = ["llvm-objdump-19", "-d", f"--mcpu={machine.processor}", str(path)]
        listing = subprocess.check_output([*command, f"--mattr=+wavefrontsize{machine.wave}"], text=True)
        flushes = re.findall(r"^\s*buffer_(?:gl._inv|inv|wb).*// (\w+):", listing, re.MULTILINE)
        found = {int(address, 16): Skip(self.module.PC_LO_IDX) for address in flushes}
        for text, address in re.findall(r"^\s*(v_(?:mfma|wmma).*?)\s*// (\w+):", listing, re.MULTILINE):
            is_signed = "iu8" not in text or ("neg_lo:[1,1" in text and "clamp" not in text)
            if not (machine in (MACHINES["mi300"], MACHINES["rdna3"]) and EMULATED.match(text) and is_signed):
                found[int(address, 16)] = StandIn(self.calculator, machine, text, self.module.PC_LO_IDX)
        return found

    def execute(
        self, machine: Machine, text: str, groups: Sequence[int], group_size: int, arguments: bytes
    ) -> bool:
        """Returns whether a matrix instruction had to be done here."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "kernel.o"
            assemble(text, machine.processor, machine.wave, path)
            image, descriptor = load_object(path.read_bytes())
            stand_ins = self.stand_ins(machine, path)
        local, scratch = struct.unpack_from("<II", descriptor)
        resources, properties = struct.unpack_from("<IH", descriptor, 52)
        segment = np.frombuffer(arguments + bytes(64), np.uint8)
        address = segment.ctypes.data
        user_data = [0] * 4 * (properties & 1) + [address & 0xFFFFFFFF, address >> 32]
        original: Callable[[int, str], Any] = self.module._decode_at
        original_inst: Callable[[bytes, str], Any] = self.module.decode_inst
        original_field: Callable[[Any, str, int], int] = self.module._iattr

        def decode_at(counter: int, architecture: str) -> Any:
            if stand_in := stand_ins.get(counter - image.ctypes.data):
                return runner([0, 1, 5], stand_in), None
            (program, runtime), instruction = original(counter, architecture)
            if not getattr(instruction, "op_name", "").startswith("DS_"):
                return (program, runtime), instruction
            function = functools.partial(hide_idle, runtime.fxn, instruction, machine.wave)
            return runner([0, 1, *program.arg.globals], function), instruction

        def decode_inst(data: bytes, architecture: str) -> Any:
            instruction = original_inst(data, architecture)
            name = getattr(instruction, "op_name", "")
            if machine.wave == 64 and re.search("CNDMASK|_CO_CI_", name) and "src2" in instruction.op_bits:
                instruction.op_bits["src2"] = 64
            return instruction

        # It knows RDNA only in wave32. Wave64 needs another width, and masks of that width as operands.
        # It also looks for an atomic's wish for the old value only under the name that RDNA gives the bit.
        self.module._get_runner.cache_clear()
        with mock.patch.multiple(
            self.module,
            _decode_at=decode_at,
            decode_inst=decode_inst,
            _iattr=lambda inst, name, default=0: (
                original_field(inst, name, default) or (name == "glc" and original_field(inst, "sc0", 0))
            ),
            _wave_size=lambda _: machine.wave,
            _canonical_runner_cache=self.caches.setdefault(machine.wave, []),
        ):
            resources |= -(-local // 512) << 15
            architecture = "rdna3" if machine.architecture == "rdna3" else "cdna"
            launch = (*groups, group_size, 1, 1, address, resources, scratch, architecture, user_data)
            self.module.run_asm(image.ctypes.data, len(image), *launch)
        return any(isinstance(each, StandIn) for each in stand_ins.values())
