"""The Python package restates the headers for ctypes. A C++ compiler checks every word of that."""

import ctypes
import subprocess

import pytest

from shoal import _native
from tests.helpers import ROOT, require_tool

pytestmark = pytest.mark.unsanitized

PARTIAL = {"TensorExport", "Vsm"}

# Spells a type by what matters to a call: 'p' for a pointer, 'b', 'i4', 'f8', and a struct's size.
PRELUDE = """
#include "shoal.h"
#include <cstddef>
#include <cstdio>
#include <string>
#include <type_traits>
using namespace std;
template <class T> string spell() {
    if constexpr (is_void_v<T>) return "void";
    else if constexpr (is_array_v<T>) return spell<remove_extent_t<T>>() + "*" + to_string(extent_v<T>);
    else if constexpr (is_pointer_v<T>) return "p";
    else if constexpr (is_same_v<T, bool>) return "b";
    else return (is_floating_point_v<T> ? "f" : is_class_v<T> ? "s" : "i") + to_string(sizeof(T));
}
template <class F> struct Signature;
template <class R, class... A> struct Signature<R(A...)> {
    static string text() { return (spell<R>() + ... + ("," + spell<A>())); }
};
#define SHOW(name, text) printf("%s %s\\n", name, (text).c_str());
"""


def spell(kind):
    if kind is None:
        return "void"
    if issubclass(kind, ctypes.Array):
        return f"{spell(kind._type_)}*{kind._length_}"
    if issubclass(kind, ctypes.Structure):
        return f"s{ctypes.sizeof(kind)}"
    code = getattr(kind, "_type_", None)
    if not isinstance(code, str) or code in "zP":
        return "p"
    return "b" if code == "?" else f"{'f' if code in 'fd' else 'i'}{ctypes.sizeof(kind)}"


def claims():
    """A name, what Python has for it, and a C++ expression for the same."""
    for name, value in vars(_native).items():
        if isinstance(value, type) and ctypes.Structure in value.__bases__:
            if name not in PARTIAL:
                yield name, spell(value), f"spell<Shoal{name}>()"
            for field, kind in value._fields_:  # type: ignore[attr-defined]
                place = f"to_string(offsetof(Shoal{name}, {field}))"
                expression = f'spell<decltype(Shoal{name}::{field})>() + "@" + {place}'
                yield f"{name}.{field}", f"{spell(kind)}@{getattr(value, field).offset}", expression
        elif name == "FUNCTIONS":
            for function, kinds in value.items():
                yield function, ",".join(map(spell, kinds)), f"Signature<decltype(shoal_{function})>::text()"
        elif name.isupper() and isinstance(value, dict):
            for number, constant in enumerate(value.values()):
                yield constant, str(number), f"to_string(SHOAL_{constant})"
        elif name.isupper() and isinstance(value, int):
            yield name, str(value), f"to_string(SHOAL_{name})"


def test_structs_functions_and_constants_are_the_headers(tmp_path):
    body = "".join(f'SHOW("{name}", {expression})\n' for name, _, expression in claims())
    (tmp_path / "layout.cpp").write_text(f"{PRELUDE}int main() {{\n{body}}}\n")
    compiler = [require_tool("c++"), "-std=c++17", f"-I{ROOT}/include", "layout.cpp", "-o", "layout"]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "layout"], capture_output=True, text=True, check=True).stdout
    found = dict(line.split() for line in printed.splitlines())
    assert found == {name: value for name, value, _ in claims()}
    assert {"Options.reserved", "open", "RGBA32F", "MAX_RANK"} <= found.keys()
