"""Installs Python with a CPU-only PyTorch into a folder, for ./dev.

PyPI's build of PyTorch brings several gigabytes of CUDA libraries, and Debian's is too old for torch.export.
This one comes from conda-forge, and is a download of about 330 MB.
"""

import asyncio
import os
import sys

import rattler

PACKAGES = ["python 3.11.*", "pytorch-cpu ==2.13.0"]


async def install(folder: str) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=machine)
    await rattler.install(records, target_prefix=folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
    os._exit(0)  # rattler's threads can abort an interpreter that is shutting down
