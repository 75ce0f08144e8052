"""Seeded random Shadertoy programs, for comparing one back end with another.

A program needs no inputs, always ends, and has one right picture, alpha included: it takes no derivative
after pixels may have parted for good, and never looks at the bits of a NaN. Red is a checksum of the path
that a pixel took, green a checksum of its variables, and blue and alpha are plain values.

A portable program keeps to integers and to what GLSL itself defines, so any driver must give the same
picture. Others also divide by zero, shift too far and index out of range, as shoal defines those.

Statements stand one to a line, which tests.compiler.reducer relies on.
"""

import functools
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace


def _forms(text: str) -> list[str]:
    return [form.strip() for form in re.split(r"[;\n]", text) if form.strip()]


# In a form, {type} is any expression of that type. Repeating a form makes it likelier.
_PORTABLE_FORMS = {
    "int": _forms("""
        ({int} + {int}); ({int} + {int}); ({int} - {int}); ({int} * {int}); (-{int}); (~{int})
        ({int} & {int}); ({int} | {int}); ({int} ^ {int}); ({int} ^ {int})
        ({int} << ({int} & 31)); ({int} >> ({int} & 7)); ({int} / (({int} & 15) + 1)); ({int} / 4)
        (({int} & 0xffffff) % (({int} & 15) + 1)); (({int} & 0x7fffffff) % 7)
        abs({int}); sign({int}); min({int}, {int}); max({int}, {int}); clamp({int}, -9, 40)
        int({uint}); int({bool}); ({bool} ? {int} : {int}); {ivec3}.y"""),
    "uint": _forms("""
        ({uint} + {uint}); ({uint} - {uint}); ({uint} * {uint}); ({uint} ^ {uint}); ({uint} & {uint})
        ({uint} << ({uint} & 31u)); ({uint} >> ({int} & 15)); ({uint} / ({uint} | 1u)); ({uint} / 10u)
        ({uint} % ({uint} | 1u)); ({uint} % 8u); min({uint}, {uint}); max({uint}, {uint})
        uint({int}); uint({int}); ({bool} ? {uint} : {uint})"""),
    "bool": _forms("""
        ({int} < {int}); ({int} >= {int}); ({uint} > {uint}); ({uint} <= {uint}); ({int} != {int})
        (({int} & 1) == 0); (({int} & 3) != 1); (({uint} % 3u) == 0u); (({int} & 2) == ({int} & 2))
        ({bool} && {bool}); ({bool} || {bool}); ({bool} ^^ {bool}); (!{bool}); ({bool} ? {bool} : {bool})
        any(lessThan({ivec3}, {ivec3})); all(notEqual({ivec3}, {ivec3}))"""),
    "ivec3": _forms("""
        ivec3({int}, {int}, {int}); ({ivec3} + {ivec3}); ({ivec3} * {int}); ({ivec3} ^ {ivec3}.zxy)
        min({ivec3}, {ivec3}); abs({ivec3}); ({ivec3} >> 1); ({bool} ? {ivec3} : {ivec3})"""),
}

_OTHER_FORMS = {
    "int": _forms("""
        int({float} * 9.0); int(floor({float} * 3.0)); ({int} / {int}); ({int} % {int}); ({int} % 8)
        ({int} << {int}); ({int} >> {int}); ivec3({vec3} * 5.0).z"""),
    "uint": _forms("""
        uint({float} * 50.0); ({uint} / {uint}); ({uint} % {uint}); ({uint} >> {uint}); bits({float})
        packUnorm2x16({vec2}); packSnorm2x16({vec2})"""),
    "bool": _forms("""
        ({float} < {float}); ({float} > {float}); ({float} <= {float}); ({float} >= 0.25)
        (floor({float}) == floor({float})); (sign({float}) != 1.0); (fract({float}) < 0.5)
        isnan(sqrt({float})); isinf(1.0 / floor({float})); any(greaterThan({vec3}, {vec3}))"""),
    "float": _forms("""
        ({float} + {float}); ({float} + {float}); ({float} - {float}); ({float} - {float}); (-{float})
        ({float} * {float}); ({float} * {float}); ({float} * {float} + {float}); ({float} - {float} * {float})
        ({float} / (abs({float}) + 0.5)); ({float} / {float}); ({float} / 3.0); ({bool} ? {float} : {float})
        abs({float}); sign({float}); floor({float}); ceil({float}); trunc({float}); round({float})
        roundEven({float}); fract({float}); mod({float}, 1.5); mod({float}, abs({float}) + 0.25)
        min({float}, {float}); max({float}, {float}); clamp({float}, -1.0, 2.0); step({float}, {float})
        mix({float}, {float}, {float}); smoothstep(-1.0, 2.0, {float}); smoothstep({float}, {float}, {float})
        sqrt(abs({float})); inversesqrt(abs({float}) + 0.125); sin({float}); cos({float}); tan({float})
        asin(clamp({float}, -1.0, 1.0)); acos(fract({float})); atan({float}); atan({float}, {float})
        sinh(mod({float}, 3.0)); cosh(fract({float})); tanh({float}); asinh({float})
        acosh(abs({float}) + 1.0); atanh(fract({float}) - 0.5); exp(-abs({float})); exp2(min({float}, 4.0))
        log(abs({float}) + 0.01); log2(abs({float}) + 0.5); radians({float})
        pow({float}, 2.0); pow({float}, 3.0); pow(abs({float}), 0.5); pow(abs({float}), 1.7)
        pow(abs({float}), gl_FragCoord.x * 0.05); fract(sin(dot(floor({vec2}), vec2(17.3, 61.9))) * 9137.7)
        dot({vec3}, {vec3}); length({vec2}); distance({vec3}, {vec3}); determinant({mat2})
        float({int} % 9); (float({int}) * 1e-9); (float({uint}) * 1e-9); float({bool})
        (uintBitsToFloat(({uint} >> 9) | 0x3f800000u) - 1.5); unpackUnorm2x16({uint}).y"""),
    "vec2": _forms("""
        vec2({float}, {float}); ({vec2} + {vec2}); ({vec2} * {float}); ({mat2} * {vec2}); ({vec2} * {mat2})
        {vec3}.zx; fract({vec2}); sin({vec2}); max({vec2}, {float}); ({bool} ? {vec2} : {vec2})"""),
    "vec3": _forms("""
        vec3({vec2}, {float}); vec3({float}); ({vec3} - {vec3}); ({vec3} * {vec3}); cross({vec3}, {vec3})
        normalize({vec3} + 0.01); reflect({vec3}, vec3(0.6, 0.0, 0.8)); refract({vec3}, {vec3}, 0.8)
        faceforward({vec3}, {vec3}, {vec3}); mix({vec3}, {vec3}, lessThan({vec3}, {vec3})); cos({vec3})
        vec3({ivec3} % 5); {vec2}.xyx"""),
    "mat2": _forms("""
        mat2({vec2}, {vec2}); ({mat2} * {mat2}); transpose({mat2}); outerProduct({vec2}, {vec2})
        ({mat2} + {float}); inverse({mat2} + mat2(3.0))"""),
}

_LITERALS = {
    "int": _forms("0; 1; 1; 2; 3; 5; 7; 12; 31; 32; 255; 1000; (-1); (-2); (-17); 0x7fffffff; 0x80000000"),
    "uint": _forms("0u; 1u; 2u; 3u; 9u; 16u; 77u; 65537u; 0x9e3779b1u; 0x80000000u; 0xffffffffu"),
    "float": _forms("0.0; 1.0; 1.0; 2.0; 0.5; 0.1; 0.37; 1.3; 3.0; 4.75; (-1.0); (-0.6); (-2.5); (-0.0)"),
    "bool": ["true", "false"],
}

_STRUCTS = {
    "Item": {"key": "int", "flag": "bool", "marks": "uint[3]"},
    "Body": {"at": "vec2", "mass": "float", "item": "Item"},
}
_VECTOR_PARTS = {
    "ivec3": [(".x", "int"), (".z", "int"), ("[{#3}]", "int"), (".yzx", "ivec3")],
    "vec2": [(".x", "float"), (".y", "float"), ("[{#2}]", "float"), (".yx", "vec2")],
    "vec3": [(".y", "float"), ("[{#3}]", "float"), (".zx", "vec2")],
    "mat2": [("[1]", "vec2"), ("[{#2}]", "vec2"), ("[{#2}][{#2}]", "float")],
}
_PORTABLE_TYPES = _forms("int; int; int; uint; uint; bool; ivec3; int[4]; uint[7]; int[40]; Item; Item[2]")
_OTHER_TYPES = _forms("float; float; float; float; float; vec2; vec3; mat2; float[5]; vec2[3]; Body; Body[2]")
_UPDATES = {"int": ["=", "+=", "^=", "-="], "uint": ["=", "+=", "^="], "float": ["=", "=", "+=", "-="]}

_PRELUDE = """\
struct Item { int key; bool flag; uint marks[3]; };
struct Body { vec2 at; float mass; Item item; };
const int TABLE[6] = int[6](4, -7, 19, 0, 1000, 3);
uint path = 1u;
void visit(uint mark) { path = (path ^ path >> 13) * 0x2c1b3c6du + mark; }
uint bits(float x) { return isnan(x) ? 1u : floatBitsToUint(x); }"""

_MOST_STEPS = 1500  # statements that one pixel may run, roughly
_MOST_INLINED = 40  # statements that calls may add to one function


def _array(kind: str) -> tuple[str, int] | None:
    element, bracket, rest = kind.partition("[")
    return (element, int(rest[:-1])) if bracket else None


@functools.cache
def _parts(kind: str) -> list[tuple[str, str]]:
    """Every way to reach into a value, as a suffix and the type that it gives; {#N} is an index below N."""
    if array := _array(kind):
        members = [(f"[{{#{array[1]}}}]", array[0])]
    else:
        members = [(f".{name}", member) for name, member in _STRUCTS.get(kind, {}).items()]
    deeper = [(step + suffix, part) for step, member in members for suffix, part in _parts(member)]
    return [("", kind), *_VECTOR_PARTS.get(kind, []), *deeper]


@dataclass(frozen=True)
class _Variable:
    name: str
    kind: str
    writable: bool = True
    # Only given values that all pixels share. It still varies once assigned in a divergent branch or loop,
    # which is what a uniformity analysis must notice.
    uniform: bool = False


@dataclass
class _Function:
    name: str
    result: str
    parameters: list[tuple[str, str]] = field(default_factory=list)  # qualifier and type
    steps: int = 0
    size: int = 0


@dataclass(frozen=True)
class _Scope:
    function: _Function
    variables: list[_Variable]
    depth: int = 1
    repeats: int = 1
    can_break: bool = False
    can_continue: bool = False
    in_switch: bool = False  # and in no loop inside it

    def inner(self) -> "_Scope":
        return replace(self, variables=list(self.variables), depth=self.depth + 1)


class _Writer:
    def __init__(self, seed: int, portable: bool) -> None:
        self.random = random.Random(seed)
        self.portable = portable
        self.types = _PORTABLE_TYPES + ([] if portable else _OTHER_TYPES)
        self.lines = [_PRELUDE]
        self.functions: list[_Function] = []
        self.names = 0
        self.statements_left = 0
        self.pixels_may_have_left = False
        # Programs differ in character, so that rare combinations are common in some of them.
        self.uniform_share = self.random.choice([0.1, 0.3, 0.6])
        self.exit_weight = self.random.choice([1, 3, 5])
        self.discards = self.chance(0.25)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def emit(self, scope: _Scope, text: str) -> None:
        self.lines.append("    " * scope.depth + text)

    # Expressions. None has a side effect, so the order of evaluation cannot matter.

    def fill(self, form: str, scope: _Scope, depth: int, uniform: bool) -> str:
        def hole(match: re.Match[str]) -> str:
            if match[1].startswith("#"):
                return self.index(int(match[1][1:]), scope, depth, uniform)
            return self.expression(match[1], scope, depth, uniform)

        return re.sub(r"\{(#?\w+)\}", hole, form)

    def index(self, length: int, scope: _Scope, depth: int, uniform: bool) -> str:
        if depth < 0 or self.chance(0.3):
            return str(self.random.randrange(length))
        value = self.expression("int", scope, min(depth, 1) - 1, uniform or self.chance(self.uniform_share))
        if not self.portable and self.chance(0.1):
            return f"{value} + tick"  # never a constant, for which being out of range is an error
        return f"({value} & 255) % {length}"

    def expression(self, kind: str, scope: _Scope, depth: int, uniform: bool = False) -> str:
        forms = _PORTABLE_FORMS.get(kind, []) + ([] if self.portable else _OTHER_FORMS.get(kind, []))
        if forms and depth > 0 and self.chance(0.85):
            return self.fill(self.random.choice(forms), scope, depth - 1, uniform)
        places = [
            variable.name + self.random.choice(suffixes)
            for variable in scope.variables
            if variable.uniform or not uniform
            if (suffixes := [suffix for suffix, part in _parts(variable.kind) if part == kind])
        ]
        if places and self.chance(0.85):
            recent = max(self.random.randrange(len(places)) for _ in range(2))
            return self.fill(places[recent], scope, depth, uniform)
        return self.construct(kind, scope, uniform)

    def construct(self, kind: str, scope: _Scope, uniform: bool) -> str:
        if kind == "bool" and self.chance(0.9):
            return self.fill("(({int} & 1) == 0)", scope, -1, uniform)
        if kind in _LITERALS:
            return self.random.choice(_LITERALS[kind])
        if array := _array(kind):
            members = [array[0]] * array[1]
        elif kind in _STRUCTS:
            members = list(_STRUCTS[kind].values())
        else:
            members = {"ivec3": ["int"] * 3, "vec2": ["float"] * 2, "vec3": ["float"] * 3}.get(
                kind, ["float"] * 4
            )
        return f"{kind}({', '.join(self.expression(member, scope, -1, uniform) for member in members)})"

    def value(self, kind: str, scope: _Scope, uniform: bool = False) -> str:
        return self.expression(kind, scope, self.random.choice([1, 2, 2, 3]), uniform)

    def control(self, kind: str, scope: _Scope) -> str:
        """An expression that steers the flow: in some programs mostly uniform, in others mostly not."""
        uniform = self.chance(self.uniform_share)
        while True:
            text = self.expression(kind, scope, self.random.choice([1, 1, 2]), uniform)
            # A constant would make most of what it guards dead.
            if {v.name for v in scope.variables if v.name != "TABLE"} & set(re.findall(r"\w+", text)):
                return text

    def checksum(self, variable: _Variable, scope: _Scope) -> str:
        suffix, kind = self.random.choice([part for part in _parts(variable.kind) if part[1] in _LITERALS])
        place = self.fill(variable.name + suffix, scope, 0, False)
        return f"bits({place})" if kind == "float" else f"uint({place})"

    # Statements.

    def declare(self, scope: _Scope, kind: str | None = None) -> None:
        kind = kind or self.random.choice(self.types)
        variable = _Variable(self.name("v"), kind, uniform=self.chance(self.uniform_share / 2))
        if not self.portable and self.chance(0.1):
            self.emit(scope, f"{kind} {variable.name};")
        else:
            self.emit(scope, f"{kind} {variable.name} = {self.value(kind, scope, variable.uniform)};")
        scope.variables.append(variable)

    def assign(self, scope: _Scope) -> None:
        variable = self.random.choice([variable for variable in scope.variables if variable.writable])
        suffix, kind = self.random.choice(_parts(variable.kind))
        place = self.fill(variable.name + suffix, scope, 1, variable.uniform)
        operator = self.random.choice(_UPDATES.get(kind, ["="]))
        self.emit(scope, f"{place} {operator} {self.value(kind, scope, variable.uniform)};")

    def visit(self, scope: _Scope, variable: _Variable | None = None) -> None:
        variable = variable or self.random.choice(scope.variables)
        self.emit(scope, f"visit({self.checksum(variable, scope)} + {len(self.lines)}u);")

    def derivative(self, scope: _Scope) -> None:
        if (
            self.portable
            or scope.depth > 1
            or scope.function.name != "mainImage"
            or self.pixels_may_have_left
        ):
            self.assign(scope)
            return
        name, function = self.name("d"), self.random.choice(["dFdx", "dFdy", "fwidth"])
        self.emit(scope, f"float {name} = {function}({self.value('float', scope)});")
        scope.variables.append(_Variable(name, "float"))

    def call(self, scope: _Scope) -> None:
        caller = scope.function
        affordable = [
            callee
            for callee in self.functions
            if caller.steps + scope.repeats * callee.steps <= _MOST_STEPS and caller.size <= _MOST_INLINED
        ]
        if not affordable:
            self.assign(scope)
            return
        callee = max(self.random.choices(affordable, k=2), key=lambda function: function.size)
        caller.steps += scope.repeats * callee.steps
        caller.size += callee.size

        # The order in which results are copied out is undefined, so no variable is passed twice.
        arguments: list[str] = []
        for qualifier, kind in callee.parameters:
            free = [
                v.name for v in scope.variables if v.writable and v.kind == kind and v.name not in arguments
            ]
            if qualifier == "in":
                arguments.append(f"({self.expression(kind, scope, 1, self.chance(self.uniform_share))})")
            elif free:
                arguments.append(self.random.choice(free))
            else:
                self.declare(scope, kind)
                arguments.append(scope.variables[-1].name)
        text = f"{callee.name}({', '.join(arguments)})"

        if callee.result == "void":
            self.emit(scope, f"{text};")
            return
        if self.chance(0.25):
            text = f"{self.control('bool', scope)} ? {text} : {self.expression(callee.result, scope, 0)}"
        elif callee.result == "bool":
            text = f"{self.control('bool', scope)} {self.random.choice(['&&', '||'])} {text}"
        name = self.name("r")
        self.emit(scope, f"{callee.result} {name} = {text};")
        scope.variables.append(_Variable(name, callee.result))

    def jump(self, scope: _Scope) -> str:
        jumps = ["break;"] * 3 * scope.can_break + ["continue;"] * 3 * scope.can_continue
        if jumps and self.chance(0.8):
            return self.random.choice(jumps)
        if scope.function.name != "mainImage":
            result = scope.function.result
            return "return;" if result == "void" else f"return {self.value(result, scope)};"
        self.pixels_may_have_left = True
        leave = f"color = vec4(path >> 8, {self.checksum(scope.variables[-1], scope)} >> 8, 0, 0); return;"
        return f"if ((path >> 9) % 4u == 0u) {{ {leave} }}"

    def exit(self, scope: _Scope) -> None:
        if self.discards and self.chance(0.25):
            self.pixels_may_have_left = True
            self.emit(scope, f"if ({self.control('bool', scope)} && (path >> 7) % 8u == 0u) discard;")
        else:
            self.emit(scope, f"if ({self.control('bool', scope)}) {self.jump(scope)}")

    def arm(self, scope: _Scope) -> None:
        inner = scope.inner()
        self.block(inner, self.random.randint(1, 3))
        if self.chance(0.06 * self.exit_weight):
            self.emit(inner, self.jump(inner))

    def branch(self, scope: _Scope) -> None:
        self.emit(scope, f"if ({self.control('bool', scope)}) {{")
        self.arm(scope)
        if self.chance(0.5):
            self.emit(scope, "} else {")
            self.arm(scope)
        self.emit(scope, "}")

    def switch(self, scope: _Scope) -> None:
        labels = self.random.sample(
            ["case 0", "case 1", "case 2", "case 3", "default"], self.random.randint(1, 4)
        )
        self.emit(scope, f"switch ({self.control('int', scope)} & 3) {{")
        # Mesa 22 loses a continue that has to pass through two switches.
        can_continue = scope.can_continue and not (self.portable and scope.in_switch)
        for label in labels:
            self.emit(scope, f"{label}: {{")
            self.arm(replace(scope, can_break=True, can_continue=can_continue, in_switch=True))
            self.emit(scope, "} break;" if self.chance(0.6) else "}")
        self.emit(scope, "}")

    def loop(self, scope: _Scope) -> None:
        most = self.random.choice([2, 3, 4, 4, 8, 20])
        if scope.function.steps + 4 * most * scope.repeats > _MOST_STEPS:
            self.branch(scope)
            return
        counter = _Variable(self.name("i"), "int", writable=False, uniform=True)
        i = counter.name
        bound = str(most) if self.chance(0.5) else f"({self.control('int', scope)} & 255) % {most} + 1"
        test = self.control("bool", scope)
        opening, closing = self.random.choice(
            [
                (f"for (; {i} < {bound}; {i}++) {{", "}"),
                (f"for (; {i} < {bound}; {i}++) {{", "}"),
                (f"for ({i} = {bound}; {i} > 0; {i} -= 1 + int({test})) {{", "}"),
                (f"while ({i}++ < {bound} && ({i} < 2 || {test})) {{", "}"),
                (f"while (true) {{ if (++{i} > {bound}) break;", "}"),
                ("do {", f"}} while (++{i} < {bound});"),
            ]
        )
        # The counter outlives the loop, where it tells when each pixel left.
        self.emit(scope, f"int {i} = 0;")
        scope.variables.append(counter)
        self.emit(scope, opening)
        inner = replace(scope.inner(), repeats=scope.repeats * most, can_break=True, can_continue=True)
        self.block(replace(inner, in_switch=False), self.random.randint(2, 4))
        self.emit(scope, closing)

    def block(self, scope: _Scope, count: int) -> None:
        inherited = len(scope.variables)
        for _ in range(count):
            nesting = 3 if scope.depth < 5 and self.statements_left > 0 else 0
            weights: dict[Callable[[_Scope], None], float] = {
                self.assign: 7,
                self.declare: 2,
                self.visit: 3,
                self.call: 2.5,
                self.derivative: 2,
                self.exit: self.exit_weight * (1 if scope.can_break else 0.2),
                self.branch: nesting,
                self.loop: nesting,
                self.switch: nesting / 3,
            }
            self.statements_left -= 1
            scope.function.steps += scope.repeats
            scope.function.size += 1
            self.random.choices(list(weights), list(weights.values()))[0](scope)
        for variable in scope.variables[inherited:]:
            if scope.depth > 1 and self.chance(0.7):
                self.visit(scope, variable)

    # Functions.

    def function(self, visible: list[_Variable]) -> None:
        small = [kind for kind in self.types if kind != "int[40]"]
        result = self.random.choice(["void", "bool", *(kind for kind in small if not _array(kind))])
        function = _Function(self.name("f"), result)
        scope = _Scope(function, list(visible))
        names = [self.name("p") for _ in range(self.random.randint(1, 3))]
        for _ in names:
            function.parameters.append(
                (self.random.choice(["in", "inout", "inout", "out"]), self.random.choice(small))
            )
        declared = list(zip(names, function.parameters, strict=True))
        self.lines.append(
            f"{result} {function.name}({', '.join(f'{q} {k} {n}' for n, (q, k) in declared)}) {{"
        )
        for name, (qualifier, kind) in declared:
            if qualifier == "out" and (self.portable or self.chance(0.7)):
                self.emit(scope, f"{name} = {self.value(kind, scope)};")
            scope.variables.append(_Variable(name, kind))

        self.statements_left = 6
        self.block(scope, self.random.randint(2, 4))
        if result != "void":
            self.emit(scope, f"return {self.value(result, scope)};")
        self.lines.append("}")
        self.functions.append(function)

    def add_to_sum(self, variable: _Variable, scope: _Scope) -> None:
        loop = ""
        if array := _array(variable.kind):  # all of it, or a stray store would seldom show
            loop = f"for (int k = 0; k < {array[1]}; k++) "
            variable = _Variable(f"{variable.name}[k]", array[0])
        self.emit(scope, f"{loop}sum = sum * 0x01000193u + {self.checksum(variable, scope)};")

    def main(self, visible: list[_Variable], setup: list[str]) -> None:
        scope = _Scope(_Function("mainImage", "void"), list(visible))
        self.lines.append("void mainImage(out vec4 color, in vec2 pixel) {")
        for line in setup:
            self.emit(scope, line)
        for kind in (None, None, self.random.choice(["uint[7]", "int[40]", "Item[9]"])):
            self.declare(scope, kind)
        self.statements_left = 16
        while self.statements_left > 0:
            self.block(scope, 1)
        self.call(scope)

        # Leaving some variables unread gives the compiler dead values to get wrong.
        self.emit(scope, "uint sum = 0u;")
        for variable in scope.variables:
            if (variable.writable or variable not in visible) and self.chance(0.8):
                self.add_to_sum(variable, scope)
        plain = "float({int} & 0xffff)" if self.portable else "{float}"
        values = self.fill(f"{plain}, {plain}", scope, 1, False)
        self.emit(
            scope, f"color = vec4((path ^ path >> 8) & 0xffffffu, (sum ^ sum >> 8) & 0xffffffu, {values});"
        )
        self.lines.append("}")

    def program(self) -> str:
        # Values that are shared by all pixels, by a row, by a column, by a patch, and by none.
        inputs = {
            _Variable("tick", "int", False, True): "int(iTime) + 3",
            _Variable("salt", "uint", False, True): "uint(iTime) + 0x51ed270bu",
            _Variable("x", "int", False): "int(pixel.x)",
            _Variable("y", "int", False): "int(pixel.y)",
            _Variable("zone", "int", False): "x / 8 + y / 8",
            _Variable("noise", "uint", False): "uint(x * 73 + y * 1999 + 5) * 0x9e3779b1u >> 7",
            _Variable("state", "int"): "x - 2 * y",
        }
        if not self.portable:
            inputs[_Variable("clock", "float", False, True)] = "iTime + 0.8125"
            inputs[_Variable("uv", "vec2", False)] = "pixel * 0.173 - 1.4"
            inputs[_Variable("level", "float")] = "uv.x * uv.y"
        self.lines += [f"{variable.kind} {variable.name};" for variable in inputs]
        setup = [f"{variable.name} = {value};" for variable, value in inputs.items()] + ["visit(noise);"]
        visible = [_Variable("TABLE", "int[6]", False, True), *inputs]

        for _ in range(self.random.randint(0, 2)):
            variable = _Variable(self.name("g"), self.random.choice(self.types))
            constant = self.construct(variable.kind, _Scope(_Function("", ""), []), True)
            self.lines.append(f"{variable.kind} {variable.name} = {constant};")
            visible.append(variable)
        for _ in range(self.random.randint(1, 3)):
            self.function(visible)
        self.main(visible, setup)
        return "\n".join(self.lines) + "\n"


def generate(seed: int, *, portable: bool = False) -> str:
    """The source of a program. The same arguments always give the same text."""
    return _Writer(seed, portable).program()


def most_turns(random_program: str) -> int:
    """The generator writes every bound that is not constant as `(... & 255) % N + 1`."""
    bounds = re.findall(r"& 255\) % (\d+) \+ 1|= (\d+); i\d+ > 0", random_program)
    return max((int(varying or constant) for varying, constant in bounds), default=1) + 1
