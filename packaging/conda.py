"""Installs packages from conda-forge into a folder, for ./dev: conda.py FOLDER PACKAGE...

Each package's licence is left in FOLDER/licenses/NAME, for builds that pass its code on.
"""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import rattler


async def install(folder: str, packages: list[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    await rattler.install(records, target_prefix=folder, show_progress=False)
    for path in Path(folder, "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        texts = Path(record["extracted_package_dir"], "info/licenses")
        if texts.exists():
            shutil.copytree(texts, Path(folder, "licenses", record["name"]), dirs_exist_ok=True)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's threads can abort an interpreter that is shutting down
