"""Runs the random programs as compute kernels, and wants the interpreter's bits from compiled code.

Each step of a program's path also asks which lanes of its subgroup are active, and most steps wait at a
barrier, so every value has to survive one in every kind of control flow.
"""

import random
import tempfile
from pathlib import Path

import numpy as np

from tests import harness
from tests.compiler.generator import generate
from tests.kernels import kernels

HEADER = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = {width}, local_size_y = {height}) in;
layout(binding = 0) buffer Results {{ vec4 results[]; }};
layout(push_constant) uniform Clock {{ int iFrame; float iTime; }};
const vec3 iResolution = vec3(64, 36, 1);
#define discard visit(7u)
#define gl_FragCoord vec4(gl_GlobalInvocationID, 1)
#define dFdx(x) subgroupMax(clamp(x, 1.0, 9.0))
#define dFdy(x) subgroupBroadcastFirst(x)
#define fwidth(x) (x)
"""
VISIT = "void visit(uint mark) { mark += subgroupBallot(true).x + subgroupExclusiveAdd(mark);"
MAIN = """
void main() {
    vec4 color = vec4(0);
    mainImage(color, vec2(gl_GlobalInvocationID.xy) + 0.5);
    results[gl_WorkGroupID.x * gl_WorkGroupSize.x * gl_WorkGroupSize.y + gl_LocalInvocationIndex] = color;
}
"""


def difference(seed: int) -> str | None:
    choose = random.Random(seed).choice
    width, height = choose([3, 8, 16, 21]), choose([1, 4, 7])
    program = generate(seed).replace(
        "void visit(uint mark) {", VISIT + choose(["", "barrier();", "barrier();"])
    )
    options = ["--subgroup", choose([8, 16, 32, 64]), "--lanes", choose([4, 16, 64])]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "random.comp"
        path.write_text(HEADER.format(width=width, height=height) + program + MAIN)
        job = kernels.Job(
            path, (2,), {0: np.zeros((2 * width * height, 4), np.float32)}, {"iFrame": 3, "iTime": 2}
        )
        try:
            ours, reference = (
                kernels.dispatch(job, *options, "--device", name)[0][0] for name in ("cpu", "interp")
            )
        except harness.ShoalFailedError as failure:
            return str(failure)
    return None if np.array_equal(ours, reference, equal_nan=True) else f"the results differ with {options}"
