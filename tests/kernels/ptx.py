"""Interprets the part of PTX that LLVM writes for the tests' kernels, one thread at a time.

It checks shoal's indexing and control flow, not NVIDIA's semantics: it follows the same manual as shoal does.
WMMA's layouts are unspecified, so each kind of fragment gets a scrambled one, and addresses must be aligned.
"""

import ctypes
import itertools
import operator
import re
import struct
import zlib
from collections import defaultdict
from typing import Any

import numpy as np

FLOATS = {"f16": ("e", "H"), "f32": ("f", "I"), "f64": ("d", "Q")}
DTYPES = {"f16": "f2", "f32": "f4", "s8": "i1", "u8": "u1", "s32": "i4"}
ARITHMETIC: dict[str, Any] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "neg": operator.neg,
    "not": operator.invert,
    "abs": abs,
    "min": min,
    "max": max,
    "mad": lambda x, y, z: x * y + z,
    "fma": lambda x, y, z: x * y + z,
    "div": lambda x, y: int(x / y),
    "rem": lambda x, y: x - int(x / y) * y,
    "popc": int.bit_count,
    "exch": lambda _, new: new,
    "cas": lambda old, expected, new: new if old == expected else old,
}


def width(kind):
    return 1 if kind == "pred" else int(kind[1:])


def decode(bits, kind):
    bits &= 2 ** width(kind) - 1
    if kind in FLOATS:
        return struct.unpack(FLOATS[kind][0], struct.pack(FLOATS[kind][1], bits))[0]
    return bits - (bits >> (width(kind) - 1) << width(kind)) if kind[0] == "s" else bits


def encode(value, kind):
    if kind in FLOATS:
        return struct.unpack(FLOATS[kind][1], struct.pack(FLOATS[kind][0], value))[0]
    return decode(int(value), kind)


def scrambled(role, kind, rows, columns, slots):
    """The row and column of each lane's slots. Factors of halves are held twice."""
    order = np.random.default_rng(zlib.crc32(f"{role}{kind}".encode())).permutation(32 * slots)
    return np.divmod(order.reshape(32, slots) % (rows * columns), columns)


def mma_layout(role, kind, slots):
    (group, member), slot = np.divmod(np.arange(32)[:, None], 4), np.arange(slots)
    if role == "c":
        return group + 8 * (slot // 2), 2 * member + slot % 2
    packed = 32 // width(kind)
    word, depth = slot // packed, member * packed + slot % packed
    if role == "a":
        return group + 8 * (word % 2), depth + 4 * packed * (word // 2)
    return depth + 4 * packed * word, group + 0 * slot


class Program:
    def __init__(self, text):
        text = re.sub(r"//.*", "", text)
        self.memories, self.symbols, self.labels, self.regions = [], {}, {}, []
        self.code: list[tuple[Any, ...]] = []
        for name, size, values in re.findall(r"\.align \d+ \.b8 (\w+)\[(\d+)\](?: = \{(.*?)\})?;", text):
            memory = np.full(int(size) + 64, 0 if values else 0xEE, np.uint8)
            start = -memory.ctypes.data % 64
            numbers = [int(value) for value in values.split(",") if value]
            memory[start : start + len(numbers)] = numbers
            self.memories.append(memory)
            self.symbols[name] = memory.ctypes.data + start
            self.regions.append((self.symbols[name], int(size)))
        self.parameters = re.findall(r"\.param \.\w(\d+) (\w+)", text)
        body = re.sub(
            r"\{\s*\.reg.*?;(.*?;)\s*\}",
            r"\1",
            text[text.index("\n{") + 2 :].split("\n}")[0].replace("\t.reg", ";.reg", 1),
        )
        for statement in body.split(";"):
            for label in re.findall(r"(\$\w+):", statement):
                self.labels[label] = len(self.code)
            match = re.match(
                r"\s*(?:@(!?)(%\w+)\s+)?([a-z][\w.]*)(.*)", re.sub(r"\$\w+:", "", statement), re.S
            )
            if match:
                operands = re.findall(r"\{.*?\}|[^,\s]+", match[4], re.S)
                operands = [re.findall(r"[^{},\s]+", each) if each[0] == "{" else each for each in operands]
                self.code.append((match[1], match[2], match[3].split("."), operands))

    def check(self, address, size, alignment):
        assert address % alignment == 0, "a misaligned access"
        assert any(start <= address <= start + length - size for start, length in self.regions), (
            "out of range"
        )

    def view(self, address, size, alignment):
        self.check(address, size, alignment)
        return memoryview((ctypes.c_ubyte * size).from_address(address)).cast("B")

    def run(self, groups, group_size, buffers, arguments):
        self.regions += [(buffer.address, buffer.array.nbytes) for buffer in buffers]
        segment = np.frombuffer(arguments, np.uint8)
        self.regions.append((segment.ctypes.data, len(segment)))
        sizes = [int(bits) // 8 for bits, _ in self.parameters]
        for (_, name), offset in zip(self.parameters, itertools.accumulate([0, *sizes]), strict=False):
            self.symbols[name] = segment.ctypes.data + offset
        for group in np.ndindex(*groups):
            specials = dict(zip(("%ctaid.x", "%ctaid.y", "%ctaid.z"), group, strict=True))
            self.run_group([Thread(self, specials | {"%tid.x": i}) for i in range(group_size)])

    def run_group(self, threads):
        """Of a warp's threads that wait at different places, those furthest behind go first."""
        while True:
            for thread in threads:
                thread.advance()
            waiting = defaultdict(list)
            for i, thread in enumerate(threads):
                if thread.at < len(self.code) and self.code[thread.at][2] != ["bar", "sync"]:
                    waiting[i // 32].append(thread)
            for warp in waiting.values():
                first = min(thread.at for thread in warp)
                together(
                    {thread.lane: thread for thread in warp if thread.at == first}, *self.code[first][2:]
                )
            if not waiting and all(thread.at >= len(self.code) for thread in threads):
                return
            for thread in threads if not waiting else ():
                thread.at += 1


class Thread:
    def __init__(self, program, registers):
        self.program, self.registers, self.at = program, program.symbols | registers, 0
        self.lane = registers["%tid.x"] % 32

    def __getitem__(self, operand):
        if operand in self.registers:
            return self.registers[operand]
        if operand[0] == "[":
            return sum(self[term] for term in operand[1:-1].split("+")) % 2**64
        if operand[0] == "%":
            return 0x6EEEEEEE  # never written
        return int(operand[2:], 16) if operand[:2] in ("0f", "0d", "0x") else int(operand.rstrip("U"))

    def advance(self):
        """Runs until an instruction that needs other threads."""
        while self.at < len(self.program.code):
            negated, guard, words, operands = self.program.code[self.at]
            if words[0] in ("bar", "shfl", "vote", "activemask", "wmma", "mma"):
                return
            self.at += 1
            if guard and (self[guard] & 1) == bool(negated):
                continue
            if words[0] in ("bra", "ret"):
                self.at = self.program.labels[operands[0]] if operands else len(self.program.code)
            elif words[0] in ("ld", "st", "atom"):
                self.access(words, operands)
            elif words[0] == "mov" and isinstance(operands[0], list):
                for i, name in enumerate(operands[0]):
                    self.registers[name] = (
                        self[operands[1]] >> i * width(words[-1]) // 2 & 2 ** (width(words[-1]) // 2) - 1
                    )
            elif words[0] != "membar":
                self.registers[operands[0]] = self.compute(words, operands[1:])

    def access(self, words, operands):
        kind, size = words[-1], width(words[-1]) // 8
        place, names = operands[:2] if words[0] == "st" else operands[1::-1]
        names = names if isinstance(names, list) else [names]
        view = self.program.view(self[place], size * len(names), size * len(names))
        for i, name in enumerate(names):
            part = view[i * size : (i + 1) * size]
            old = int.from_bytes(part, "little")
            if words[0] == "st":
                part[:] = (self[name] % 256**size).to_bytes(size, "little")
                continue
            if words[0] == "atom":
                new = ARITHMETIC[words[-2]](
                    *(decode(x, kind) for x in (old, *(self[x] for x in operands[2:])))
                )
                part[:] = (encode(new, kind) % 256**size).to_bytes(size, "little")
            self.registers[name] = old if kind in FLOATS else decode(old, kind)

    def compute(self, words, operands):
        name, kind = words[0], words[-1]
        if isinstance(operands[0], list):
            half = width(kind) // 2
            return self[operands[0][0]] % 2**half | self[operands[0][1]] << half
        if name in ("mov", "cvta", "selp"):
            return self[operands[1 if name == "selp" and not self[operands[2]] & 1 else 0]]
        x = [decode(self[operand], kind) for operand in operands]
        if name == "setp":
            unordered = kind in FLOATS and words[1][2:] == "u" and any(np.isnan(x))
            return int(unordered or getattr(operator, words[1][:2])(*x))
        if name == "cvt":
            return encode(x[0], words[-2])
        if name in ("shl", "shr"):
            count = min(self[operands[1]] % 2**32, 64)
            return encode(x[0] << count if name == "shl" else x[0] >> count, kind)
        if name == "bfe":
            return decode(x[0] >> x[1], f"{kind[0]}{x[2]}")
        if name == "bfi":
            mask = (2 ** x[3] - 1) << x[2]
            return x[1] & ~mask | x[0] << x[2] & mask
        if "wide" in words or "hi" in words:
            return x[0] * x[1] >> width(kind) * ("hi" in words)
        return encode(ARITHMETIC[name](*x), kind)


def together(warp, words, operands):
    """Does one instruction for the threads of a warp that have reached it."""
    present = sum(1 << lane for lane in warp)
    if words[0] in ("wmma", "mma"):
        assert len(warp) == 32
        matrix_instruction(warp, words, operands)
    elif words[0] == "activemask":
        results = dict.fromkeys(warp, present)
    else:
        assert all(thread[operands[-1]] % 2**32 == present for thread in warp.values()), "a wrong member mask"
        if words[0] == "vote":
            results = dict.fromkeys(
                warp, sum((thread[operands[1]] & 1) << lane for lane, thread in warp.items())
            )
        elif words[0] == "shfl":
            sources = {lane: warp.get(thread[operands[2]] % 32) for lane, thread in warp.items()}
            results = {
                lane: source[operands[1]] if source else 0x6EEEEEEE for lane, source in sources.items()
            }
    for lane, thread in warp.items():
        thread.at += 1
        if words[0] in ("activemask", "vote", "shfl"):
            thread.registers[operands[0]] = results[lane]


def read_fragment(warp, names, kind):
    return np.array([[warp[lane][name] % 2**32 for name in names] for lane in range(32)], "u4").view(
        DTYPES[kind]
    )


def write_fragment(warp, names, values):
    for lane, words in enumerate(np.ascontiguousarray(values).view("u4")):
        warp[lane].registers.update(zip(names, map(int, words), strict=True))


def matrix_instruction(warp, words, operands):
    m, n, k = map(int, re.findall(r"m(\d+)n(\d+)k(\d+)", ".".join(words))[0])
    shapes = {"a": (m, k), "b": (k, n), "c": (m, n)}
    kinds, orders = (
        [word for word in words if word in DTYPES],
        [word for word in words if word in ("row", "col")],
    )

    def layout(role, order, kind, names):
        slots = len(names) * 32 // width(kind)
        if words[0] == "mma":
            return mma_layout(role, kind, slots)
        return scrambled(role if role == "c" else role + order, kind, *shapes[role], slots)

    if words[1] in ("load", "store"):
        role, kind, size = words[2].replace("d", "c"), kinds[0], width(kinds[0]) // 8
        place, names = operands[:2] if words[1] == "store" else operands[1::-1]
        ((address, stride),) = {(thread[place], thread[operands[2]]) for thread in warp.values()}
        assert stride * size % 16 == 0
        rows, columns = layout(role, orders[0], kind, names)
        index = rows * stride + columns if orders[0] == "row" else columns * stride + rows
        memory = np.frombuffer(
            warp[0].program.view(address, (index.max() + 1) * size, min(32, 16 * size)), DTYPES[kind]
        )
        if words[1] == "store":
            memory[index] = read_fragment(warp, names, kind)
        else:
            write_fragment(warp, names, memory[index])
        return
    kinds = kinds if len(kinds) == 4 else [kinds[0], "f16", "f16", kinds[1]]
    matrices = {}
    for role, order, kind, names in zip("abc", [*orders, ""], kinds[1:], operands[1:], strict=True):
        places, values = layout(role, order, kind, names), read_fragment(warp, names, kind)
        matrices[role] = np.zeros(shapes[role])
        matrices[role][places] = values
        assert np.array_equal(matrices[role][places], values), "the copies of an element differ"
    d = (matrices["a"] @ matrices["b"] + matrices["c"]).astype(DTYPES[kinds[0]])
    write_fragment(warp, operands[0], d[layout("c", "", kinds[0], operands[0])])
