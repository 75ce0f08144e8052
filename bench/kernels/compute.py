"""Times the compute examples in shoal and on llvmpipe, after checking both against NumPy.

llvmpipe has no cooperative matrices, so that example is set against its time for the tiled GEMM of the same
size. The status is 1 if a result is wrong or shoal is the slower on any example.
"""

import argparse
import sys

import numpy as np

from tests.kernels import kernels, lavapipe

EXAMPLES = [
    (kernels.reduce, kernels.reduce, 2048),
    (kernels.scan, kernels.scan, 2048),
    (kernels.histogram, kernels.histogram, 2048),
    (kernels.transpose, kernels.transpose, 2048),
    (kernels.gemm, kernels.gemm, 512),
    (kernels.gemm_cooperative, kernels.gemm, 512),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=10, help="dispatches, of which the fastest counts")
    parser.add_argument("--subgroup", type=int, default=32, help="shoal's; llvmpipe's is always 8")
    parser.add_argument("--cpu", default="native", help="the processor that shoal compiles for")
    arguments = parser.parse_args()
    options = ["--subgroup", arguments.subgroup, "--cpu", arguments.cpu]

    print(f"{'':18}{'dispatch, ms':^28}{'processor time, ms':^28}{'from source to result, ms':^28}")
    print(f"{'example':18}" + f"{'shoal':>9}{'llvmpipe':>10}{'ratio':>9}" * 3)
    failures = 0
    for example, their_example, size in EXAMPLES:
        job, expected = example(size)
        buffers, first = kernels.dispatch(job, *options)
        _, ours = kernels.dispatch(job, *options, "--repeat", arguments.repeat)
        theirs = lavapipe.dispatch(their_example(size)[0], arguments.repeat)
        pairs = [
            (ours["dispatch_ms_min"], theirs.dispatch_ms_min),
            (ours["processor_ms_min"], theirs.processor_ms_min),
            (first["open_ms"] + first["dispatch_ms_min"], theirs.first_ms),
        ]
        results = {"shoal": buffers[max(buffers)], "llvmpipe": theirs.buffers[max(buffers)]}
        wrong = [name for name, result in results.items() if not np.array_equal(result, expected)]
        columns = "".join(f"{a:9.2f}{b:10.2f}{b / a:8.1f}x" for a, b in pairs)
        print(f"{example.__name__:18}{columns}" + "".join(f"  {name} is wrong" for name in wrong), flush=True)
        failures += bool(wrong) or pairs[0][0] > pairs[0][1]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
