"""Shrinks a shader while it goes on showing some fault.

It works on text, with one statement to a line, and proposes edits without knowing whether they compile:
the caller's test must reject a shader that does not.
"""

import re
from collections.abc import Callable, Iterator

_LITERALS = ("1", "1u", "1.0", "true")


def _line_edits(lines: list[str], first: int) -> Iterator[list[str]]:
    """Without the statement that starts on a line, and then without only the braces around its body."""
    depth = 0
    for last in range(first, len(lines)):
        depth += lines[last].count("{") - lines[last].count("}")
        if depth < 0:
            return
        if depth == 0:
            yield lines[:first] + lines[last + 1 :]
            if last > first:
                yield lines[:first] + lines[first + 1 : last] + lines[last + 1 :]
            return


def _groups(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each outermost call or parenthesised expression."""
    depth = start = 0
    for match in re.finditer(r"\w*\(|\)", text):
        if match[0] != ")":
            start = start if depth else match.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, match.end()


def _expression_edits(line: str) -> Iterator[str]:
    """With one expression replaced by a literal or by one of its own operands, outermost first."""
    for start, end in _groups(line):
        opening = line.index("(", start) + 1
        inside = line[opening : end - 1]
        operands = [inside[a:b] for a, b in _groups(inside)] + re.findall(r"\b[a-z]\w*\b(?!\()", inside)[:2]
        for simpler in (*operands, *_LITERALS):
            yield line[:start] + simpler + line[end:]
        for simpler in _expression_edits(inside):
            yield line[:opening] + simpler + line[end - 1 :]


def reduce(source: str, still_fails: Callable[[str], bool]) -> str:
    lines = source.splitlines()

    def accept(candidates: Iterator[list[str]]) -> bool:
        nonlocal lines
        for candidate in candidates:
            if still_fails("\n".join(candidate) + "\n"):
                lines = candidate
                return True
        return False

    def drop_statements() -> None:
        before = None
        while lines != before:
            before = lines
            for index in reversed(range(len(lines))):  # uses go before their declarations
                accept(_line_edits(lines, index))

    def simplify(index: int) -> bool:
        return accept([*lines[:index], edit, *lines[index + 1 :]] for edit in _expression_edits(lines[index]))

    drop_statements()
    for index in range(len(lines)):
        while simplify(index):
            pass
    drop_statements()
    return "\n".join(lines) + "\n"
