"""Lists a build's public interface as facts, each a name and a value, so that two builds can be compared.

A later build keeps a release's promise if it still has every fact. It may add facts, apart from the two
kinds that `broken_promises` knows.
"""

import dataclasses
import inspect
import json
import os
import re
import subprocess
import typing
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import shoal
import shoal.cluster
from tests.helpers import ROOT, Shoal, require_tool

Facts = Iterator[tuple[str, str]]

REQUIRED = "required"

# What a release's help said, though the release did otherwise: `view` has always used the real date.
MISPRINTED_DEFAULTS = {("view --date", "2000-01-01T00:00")}

# C++ can print the type of anything in a C header.
PRELUDE = """
#include "shoal.h"
#include <cstddef>
#include <cxxabi.h>
#include <iostream>
#include <typeinfo>
#define TYPE(thing) abi::__cxa_demangle(typeid(decltype(thing)).name(), 0, 0, 0)
#define SPAN(type, field) offsetof(type, field) << ".." << offsetof(type, field) + sizeof(type::field)
"""


def output_of(*command: object, folder: Path) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=folder, text=True)


def header_expressions(code: str) -> Facts:
    """The name of each fact in preprocessed headers, and a C++ expression that prints its value."""
    for body, name in re.findall(r"typedef struct \w* ?\{([^}]*)\} (Shoal\w+);", code):
        yield f"struct {name}", f'sizeof({name}) << " bytes"'
        declarations = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", re.sub(r"\[.*?\]", "", body))
        for field in re.findall(r"(\w+)\s*[,;]", declarations):
            kind = "reserved" if field.startswith("reserved") else "field"
            yield f"{kind} {name}.{field}", f'SPAN({name}, {field}) << " " << TYPE({name}::{field})'
    for name in re.findall(r"\bSHOAL_\w+", code):
        yield f"constant {name}", f"(long long){name}"
    for name in re.findall(r"\b(shoal_\w+)\(", code):
        yield f"function {name}", f"TYPE({name})"


def c_facts(include: Path, folder: Path) -> Facts:
    code = output_of(require_tool("cc"), "-E", "-P", include / "shoal.h", folder=folder)
    lines = [f'std::cout << "{name}=" << {value} << "\\n";' for name, value in header_expressions(code)]
    (folder / "facts.cpp").write_text("\n".join([PRELUDE, "int main() {", *lines, "}"]))
    output_of(require_tool("c++"), "-I", include, "facts.cpp", "-o", "facts", folder=folder)
    yield from re.findall(r"(.*)=(.*)", output_of(folder / "facts", folder=folder))
    library = os.environ["SHOAL_LIBRARY"]
    for name in output_of("nm", "--dynamic", "--defined-only", "-j", library, folder=folder).split():
        yield f"symbol {name}", "exported"
    yield "soname", re.findall(r"SONAME +(\S+)", output_of("objdump", "-p", library, folder=folder))[0]


def command_facts(cli: Shoal) -> Facts:
    """From --help, where a default stands in brackets: at the end, or elsewhere if it is a number."""
    for command in re.findall(r"^  (\w+)  +[A-Z]", cli("--help").stdout, re.MULTILINE):
        yield f"command {command}", "exists"
        text = re.sub(r"\n {8,}", "  ", cli(command, "--help").stdout)
        for flags, value, meaning in re.findall(
            r"^  (-[\w-]+(?:, -[\w-]+)*) (\S*) +(.*)", text, re.MULTILINE
        ):
            defaults = re.findall(r"\(([^()]*)\)$", meaning) or re.findall(r"\((\d+)\)", meaning)
            for flag in flags.split(", "):
                yield f"flag {command} {flag}", "takes a value" if value else "stands alone"
                if defaults:
                    yield f"default {command} {flag}", " ".join(defaults[0].split())
                for choice in value.split("|") if re.fullmatch(r"[a-z\d]+(\|[a-z\d]+)+", value) else ():
                    yield f"choice {command} {flag} {choice}", "exists"


def unlisted_facts(promised: dict[str, str], found: dict[str, str], cli: Shoal) -> Facts:
    """Of flags and choices that a release listed and --help does not: those that the parser still takes.

    A command's help leaves out a flag that does nothing there, so such a flag has no default to keep.
    """
    for name in promised.keys() - found.keys():
        kind, *words = name.split()
        if kind == "flag":
            complaint = cli(*words, status=2).stderr
            if "unknown option" not in complaint:
                yield name, "takes a value" if "needs a value" in complaint else "stands alone"
        elif kind == "choice":
            # The parser reaches the last word only if it has taken the choice.
            if "unknown option '--end'" in cli(*words, "--end", status=2).stderr:
                yield name, "exists"
        elif kind == "default" and f"flag {' '.join(words)}" not in found:
            yield name, promised[name]


def argument_facts(name: str, function: Any) -> Facts:
    for position, argument in enumerate(inspect.signature(function).parameters.values()):
        if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            yield f"name {name}({argument.kind.description})", "exists"
            for options in typing.get_args(argument.annotation):
                keys = options.__annotations__ if typing.is_typeddict(options) else ()
                yield from ((f"keyword {name}({key})", "exists") for key in keys)
            continue
        default = REQUIRED if argument.default is argument.empty else repr(argument.default)
        yield f"argument {name}({argument.name})", default
        if argument.kind != argument.KEYWORD_ONLY:
            yield f"position {name}({argument.name})", str(position)


def class_facts(name: str, kind: type) -> Facts:
    for base in kind.__mro__[1:-1]:
        if base.__module__ == "builtins" or base.__name__ in shoal.__all__:
            yield f"base {name} {base.__name__}", "exists"
    ours = [base for base in kind.__mro__ if base.__module__.startswith("shoal")]
    members = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
    for member in sorted(members):
        value = getattr(kind, member, None)
        is_method = inspect.isfunction(value) or inspect.ismethod(value)
        is_special = is_method and member.startswith("__") and not dataclasses.is_dataclass(kind)
        if not member.startswith("_") or is_special or member == "__init__":
            yield f"name {name}.{member}", "exists"
            if is_method:
                yield from argument_facts(f"{name}.{member}", value)
    if typing.is_typeddict(kind):
        yield from ((f"name {name}.{key}", "exists") for key in inspect.get_annotations(kind))


def python_facts(module: ModuleType) -> Facts:
    for short_name in module.__all__:
        name, value = f"{module.__name__}.{short_name}", getattr(module, short_name)
        yield f"name {name}", "exists"
        if isinstance(value, type):
            yield from class_facts(name, value)
        elif callable(value):
            yield from argument_facts(name, value)


def key_facts(name: str, value: Any) -> Facts:
    """The items of a list count as one. Whether a number is written with a point is no promise."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from key_facts(f"{name}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from key_facts(f"{name}[]", item)
    if value is not None:
        kind = "number" if type(value) in (int, float) else type(value).__name__
        yield f"key {name} {kind}", "exists"


FAULTY_SHADER = """void mainImage(out vec4 color, vec2 p) {
    vec2 roots = sqrt(-p);
    float steep = 1.0 / (p.x - 0.5);
    for (int i = 0; i < 40; i++) roots.x += steep;
    if (p.y > 1.0) discard;
    color = vec4(roots, steep, iTime);
}"""
FAULTY_KERNEL = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float x[]; };
shared float last;
void main() { last = float(gl_LocalInvocationIndex); x[gl_GlobalInvocationID.x] = last; }"""
MACHINES = "-m cayman,rdna3,h100,iris,mncore2 --tiles 1"

# A name, a command that prints JSON, and its status. Between them they reach the optional keys.
JSON_COMMANDS = [
    ("bench", "bench faulty.glsl --size 8x8 --frames 1", 0),
    ("probe", "probe faulty.glsl --size 8x8 --pixel 0,0", 0),
    ("probe", "probe faulty.glsl --size 8x8 --pixel 0,2", 0),
    ("analyze:shader", f"analyze faulty.glsl --size 8x8 {MACHINES}", 0),
    ("analyze:network", "analyze baked -m rdna3 --tiles 1", 0),
    ("analyze:kernel", "analyze faulty.comp --groups 1 --zeros 0=8 -m rdna3,h100", 0),
    ("dispatch", "dispatch faulty.comp --groups 1 --zeros 0=8 --repeat 2", 0),
    ("dispatch", "dispatch faulty.comp --groups 1 --zeros 0=4 --check", 1),
    ("matrix", "matrix -m mi300 --cost 64x64x64", 0),
    ("matrix", "matrix -m h100 --cost 64x64x64", 0),
    ("matrix:form", "matrix -m rdna3 --form f16:f32", 0),
    ("matrix:form", "matrix -m h100 --form f16:f32", 0),
]


def json_facts(cli: Shoal) -> Facts:
    cli.write("faulty.glsl", FAULTY_SHADER)
    cli.write("faulty.comp", FAULTY_KERNEL)
    cli("bake", ROOT / "examples/upscaler/upscaler.onnx", "--shape", "8x8", "-o", "baked")
    cli("export", "faulty.glsl", "--to", "vsm", "--alpha", "-o", "out.vsm")
    yield from key_facts("baked", json.loads((cli.folder / "baked/manifest.json").read_text()))
    manifest = json.loads((cli.folder / "out.vsm.json").read_text())
    manifest["statistics"]["opcodes"] = {}  # its keys are data
    yield from key_facts("vsm", manifest)
    for name, command, status in JSON_COMMANDS:
        yield from key_facts(name, json.loads(cli(*command.split(), "--json", status=status).stdout))


def describe(include: Path, cli: Shoal) -> dict[str, str]:
    """Of those headers, $SHOAL, $SHOAL_LIBRARY and the `shoal` that Python finds."""
    python = [*python_facts(shoal), *python_facts(shoal.cluster)]
    return dict(sorted([*c_facts(include, cli.folder), *command_facts(cli), *python, *json_facts(cli)]))


def span(value: str) -> set[int]:
    return set(range(*map(int, value.split()[0].split(".."))))


def growing_structs(facts: dict[str, str]) -> set[str]:
    """Those that the library allocates one at a time. An array is returned as const, or held by a field."""
    types = {
        kind: " ".join(value for name, value in facts.items() if name.startswith(kind))
        for kind in ("function ", "field ")
    }
    allocated = set(re.findall(r"(Shoal\w+)\* \(", types["function "]))
    # A caller's own memory holds what is returned by value.
    fixed = re.findall(r"(Shoal\w+)(?: const\*)? \(", types["function "]) + re.findall(
        r"Shoal\w+", types["field "]
    )
    return allocated - set(fixed)


def still_holds(name: str, old: str, found: dict[str, str], growing: set[str]) -> bool:
    kind, _, subject = name.partition(" ")
    new = found.get(name)
    if kind == "argument" and old == "None" and f"keyword {subject}" in found:
        return True  # it has moved into the function's **options
    if kind == "default" and new and (new.startswith(f"{old}, ") or (subject, old) in MISPRINTED_DEFAULTS):
        return True  # the first is for a new choice that has its own default
    if kind == "struct" and subject in growing and new:
        return int(new.split()[0]) >= int(old.split()[0])
    # Some linkers export the name of a version too, which no program calls.
    return new == old or kind == "reserved" or bool(re.fullmatch(r"symbol SHOAL_\d+", name))


def broken_promises(promised: dict[str, str], found: dict[str, str]) -> Iterator[str]:
    growing = growing_structs(promised) & growing_structs(found)
    for name, value in promised.items():
        if not still_holds(name, value, found, growing):
            yield f"{name} was '{value}', and is {repr(found[name]) if name in found else 'gone'}"
    for name in sorted(found.keys() - promised.keys()):
        kind, _, subject = name.partition(" ")
        if kind == "field" and f"struct {(struct := subject.split('.')[0])}" in promised:
            # Old programs zero the reserved words, but may leave anything in padding.
            free = [span(value) for old, value in promised.items() if old.startswith(f"reserved {struct}.")]
            old_size = int(promised[f"struct {struct}"].split()[0])
            is_appended = struct in growing and min(span(found[name])) >= old_size
            if not is_appended and not span(found[name]) <= set().union(*free):
                yield f"{name} is new, and does not take the place of reserved words"
        if kind == "argument" and found[name] == REQUIRED and f"name {subject.split('(')[0]}" in promised:
            yield f"{name} is new, and has no default"
