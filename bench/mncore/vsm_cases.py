"""Runs other people's MN-Core 2 programs through `shoal emulate`, and compares with their expected results.

FOLDER holds clones of the repositories that docs/reference/mncore2.md lists, under their own names. Those
that are missing are skipped. Every other .vsm file found there is given to the checker alone.
"""

import itertools
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import runners
from tests import harness

ELEMENT_FORMATS = {"Float": "f", "Double": "d", "Int": "i", "UInt": "I", "Long": "q", "ULong": "Q"}
SDK = "open-mncore2-sdk/docs/reference"


@dataclass
class Case:
    name: str
    program: str
    is_right: Callable[[str], bool]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") + "\n"


def emulate(program: str, *options: str) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        (Path(folder) / "case.vsm").write_text(program, encoding="utf-8")
        return harness.run("emulate", "case.vsm", *options, cwd=Path(folder), timeout=600)


def dumped_bytes(dump: str) -> bytes:
    """The big-endian contents of every line that `d getd` or `d getf` printed."""
    return bytes.fromhex("".join(re.findall(r"0x([0-9a-f]+)", dump)))


def meets_expectations(testcase: str, dump: str) -> bool:
    wanted = re.findall(r"expect=\[(.*?)\] / (\w+)(?:.*atol=(\S+))?", testcase)
    for (values, kind, tolerance), line in zip(wanted, dump.splitlines(), strict=True):
        found = struct.iter_unpack(">" + ELEMENT_FORMATS[kind], dumped_bytes(line))
        for text, (value,) in zip(values.split(","), found, strict=False):
            if abs((float(text) if kind in ("Float", "Double") else int(text)) - value) > float(
                tolerance or 0
            ):
                return False
    return bool(wanted)


def contest_cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("mncore-challenge*/problems/**/testcase.vsm")):
        testcase = read(path)
        before, after = re.split(r"#.*YOUR VSM.*", testcase)

        def is_right(dump: str, testcase: str = testcase) -> bool:
            return meets_expectations(testcase, dump)

        for solution in sorted(path.parent.glob("[0-9]*.vsm")):
            yield Case(f"{path.parent.name}/{solution.name}", before + read(solution) + after, is_right)


def dump_lines(text: str) -> list[str]:
    return re.findall(r"^DEBUG-[^#]*", text, re.MULTILINE)


def tutorial_cases(folder: Path) -> Iterator[Case]:
    """A block that prints is followed by what PFN's emulator printed."""
    for path in folder.glob(f"{SDK}/mncore2-emuenv/tutorial.md"):
        blocks = re.findall(r"^```.*?\n(.*?)^```", read(path), re.MULTILINE | re.DOTALL)
        for number, (program, printed) in enumerate(itertools.pairwise(blocks)):
            is_exercise = "write vsm here" in program
            if (
                re.search(r"^d get", program, re.MULTILINE)
                and not is_exercise
                and (lines := dump_lines(printed))
            ):

                def is_right(dump: str, lines: list[str] = lines) -> bool:
                    return dump_lines(dump) == lines

                yield Case(f"tutorial block {number}", program, is_right)


def gives(expected: bytes) -> Callable[[str], bool]:
    return lambda dump: dumped_bytes(dump) == expected


def board_cases(folder: Path) -> Iterator[Case]:
    """Programs written for a board, whose results end in the PDM."""

    def longs(*paths: Path) -> bytes:
        return bytes.fromhex("".join(map(read, paths)))

    examples = folder / SDK / "examples" / "libmnc2"
    for path in examples.glob("52-*"):
        program = read(path / "data" / "all_id_collect.vsm") + "d getd $p0n0 4096"
        yield Case(path.name, program, gives((path / "golden" / "golden-ec1.bin").read_bytes()))
    for path in examples.glob("45-*/data"):
        program = read(path / "multi_collect.vsm") + "d getd $p0n0 4\nd getd $p4096n0 4"
        yield Case(path.parent.name, program, gives(longs(*sorted(path.glob("expected-*")))))
    for path in sorted(examples.glob("*-put-*/data/expected-peek.txt")):
        put, peek = (read(next(path.parent.glob(f"{part}_*.vsm"))) for part in ("put", "peek"))
        program = f"d set $p0n0 4 {longs(path).hex()}\n{put}d set $p0n0 4 {'0' * 64}\n{peek}d getd $p0n0 4"
        yield Case(path.parent.parent.name, program, gives(longs(path)))


def simulation_cases(folder: Path) -> Iterator[Case]:
    """97,000 steps of an oscillator. Its author's table has four numbers a row, to six places."""
    for path in folder.glob("MN-Core/baneljfloat.vsm"):
        rows = [
            line.split()[1:]
            for line in read(path.with_name("baneljfloatresult.txt")).splitlines()[1:]
            if line
        ]

        def is_right(dump: str, rows: list[list[str]] = rows) -> bool:
            values = [float(value) for value in re.findall(r"DEBUG-L1BM.*?:\((.*?),", dump)]
            stored = [values[at : at + 16 : 4] for at in range(0, len(values), 16)]
            # The program stores the table's last column first.
            return [[f"{value:.6f}" for value in [*row[1:], row[0]]] for row in stored] == rows

        yield Case("baneljfloat", read(path), is_right)


def fizzbuzz_cases(folder: Path) -> Iterator[Case]:
    text = "".join(("Fizz" * (n % 3 == 0) + "Buzz" * (n % 5 == 0) or str(n)) + "\n" for n in range(1, 10000))
    for path in folder.glob("mncore-challenge-001-public/fizzbuzz.vsm"):
        program = re.sub(r"d get.*", "", read(path))
        yield Case("fizzbuzz", program + "d getd $d0n0 4096", gives(text.encode()[: 4096 * 8]))


def vector_cases(folder: Path) -> Iterator[Case]:
    """Bit-exact results of fvfma: a row has the inputs, a bar, and the result."""
    for path in sorted(folder.glob("mncore-fpga/**/vectors_fixed/fp/fma_f.vec")):
        rows = [line for line in read(path).splitlines() if line]
        program, expected = "", ""
        for inputs, outputs in (row.split("|") for row in rows if not row.startswith("#")):
            operands = [f"$l{bank}0" for bank in "rsm"[: len(inputs.split())]]
            for operand, word in zip(operands, inputs.split(), strict=True):
                program += f"d set {operand}n0c0b0m0p0 1 {word}{word}\n"
            program += f"fvfma {' '.join(operands)} $ln0\nd getf $n0n0c0b0m0p0 1\n"
            expected += outputs.split()[0]
        yield Case(path.name, program, gives(bytes.fromhex(expected)))


def judge(case: Case) -> tuple[str, str]:
    result = emulate(case.program)
    first_message = result.stderr.partition("\n")[0]
    if result.returncode and "the checker has" not in result.stderr:
        return (
            "unsupported" if "support" in first_message else "WRONG",
            first_message,
        )
    if not case.is_right(result.stdout):
        return "WRONG", first_message
    return "right, with complaints" if result.returncode else "right", first_message


def check(path: Path) -> tuple[str, str]:
    result = emulate(read(path), "--check")
    verdict = (
        "passes"
        if not result.returncode
        else "faulted"
        if "the checker has" in result.stderr
        else "not parsed"
    )
    return verdict, result.stderr.partition("\n")[0]


def report(title: str, names: list[str], results: Iterator[tuple[str, str]]) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    for name, (verdict, message) in zip(names, results, strict=True):
        verdicts[verdict] += 1
        if verdict not in ("right", "passes"):
            print(f"  {name}: {verdict} {message}")
    print(
        f"{title}: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.most_common())}", flush=True
    )
    return verdicts


def main() -> int:
    suites = {
        "vectors": vector_cases,
        "contest": contest_cases,
        "tutorial": tutorial_cases,
        "board": board_cases,
        "fizzbuzz": fizzbuzz_cases,
        "simulation": simulation_cases,
    }
    parser = runners.argument_parser(__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=[*suites, "checker"], default=[*suites, "checker"])
    arguments = parser.parse_args()
    wrong = 0
    for title in (title for title in suites if title in arguments.only):
        cases = list(suites[title](arguments.folder))
        wrong += report(
            title, [case.name for case in cases], runners.in_parallel(judge, cases, arguments.jobs)
        )["WRONG"]
    if "checker" in arguments.only:
        distinct = {
            read(path): path
            for path in sorted(arguments.folder.rglob("*.vsm"))
            if "testcase" not in str(path)
        }
        paths = list(distinct.values())
        report(
            "checker",
            [str(path.relative_to(arguments.folder)) for path in paths],
            runners.in_parallel(check, paths, arguments.jobs),
        )
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
