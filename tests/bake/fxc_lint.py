"""Finds what glslang lets pass in HLSL but Microsoft's FXC, which Unity uses on Windows, should reject.

FXC runs only on Windows, so these rules come from the language's reference. They read preprocessed text.
"""

import re
from collections.abc import Iterator

KEYWORDS = """
    asm auto catch centroid char class column_major compile enum explicit export extern fixed friend
    groupshared half inline interface line lineadj linear long matrix namespace new nointerpolation
    noperspective operator packoffset pass point precise private protected public register row_major sample
    sampler shared short signed sizeof snorm string technique template texture this throw triangle
    triangleadj try typename union unorm unsigned using vector virtual volatile
"""
TYPE = r"(?:float|int|uint|bool)"


def arguments(text: str, start: int) -> list[str]:
    """Of the call whose opening parenthesis is at `start`."""
    found, depth = [""], 0
    for character in text[start:]:
        depth += (character in "([") - (character in ")]")
        if depth == 0:
            break
        if character == "," and depth == 1:
            found.append("")
        else:
            found[-1] += character
    found[0] = found[0][1:]
    return [argument.strip() for argument in found]


def declared_type(text: str, name: str, before: int) -> str:
    """The nearest declaration above, which for these short functions is the right one."""
    found = re.findall(rf"\b({TYPE}[234]?)\s+{name}\b", text[:before])
    return str(found[-1]) if found else ""


def is_scalar(text: str, expression: str, place: int) -> bool:
    """Whether no part of an expression is known to be a vector."""
    plain = re.sub(r"\w+(\([^()]*\))?\.[xyzwrgba]\b", "0", expression)
    if re.search(rf"\.[xyzwrgba]{{2,4}}\b|\b{TYPE}[234]\b", plain):
        return False
    return not any(
        declared_type(text, name, place)[-1:].isdigit() for name in re.findall(r"[a-z_]\w*", plain)
    )


def complaints(text: str) -> Iterator[str]:
    for word in set(KEYWORDS.split()) & set(re.findall(r"\w+", text)):
        yield f"{word} is a keyword"
    for match in re.finditer(rf"\b{TYPE}[234]\s*\(", text):
        given = arguments(text, match.end() - 1)
        if len(given) == 1 and is_scalar(text, given[0], match.start()):
            yield f"{match[0]}{given[0]}) needs every component"
    for match in re.finditer(r"\.\s*Load\s*\(\s*(?!\s|int3)", text):
        yield f"Load needs an int3: {text[match.start() : match.end() + 20]}"
    for match in re.finditer(r"^const\b.*", text, re.MULTILINE):
        yield f"a constant at file scope must be static: {match[0]}"
    for match in re.finditer(rf"\b({TYPE}[234]?)\s+(\w+)\s*;", re.sub(r"(?s)struct\s.*?}", "", text)):
        if re.search(rf"{match[0]}(?:(?!\b{match[2]}\b)[\s\S])*\b{match[2]}\s*[-+*]=", text):
            yield f"{match[2]} is accumulated into before it is set"
    for match in re.finditer(r"\b(\w+)\s*\[\s*([a-z_]\w*)\s*]\s*[-+*]?=(?!=)", text):
        is_array = re.search(rf"\w\s+{match[1]}\s*\[", text)
        if not is_array and declared_type(text, match[1], match.start())[-1:].isdigit():
            yield f"a vector's component cannot be written by a variable index: {match[0]}"
    for match in re.finditer(r"\[\s*unroll\s*\(", text):
        yield f"a count for unrolling may be too small: {match[0]}"
    if not re.search(r"fragment_main\s*\(.*\)\s*:\s*SV_Target", text):
        yield "the fragment function has no SV_Target"
