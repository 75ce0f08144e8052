"""Starts the wheel's program. It is outside the package `shoal`, whose import would load NumPy first."""

import os
import sys


def main() -> None:
    os.execv(__file__.removesuffix("shoal_command.py") + "shoal/bin/shoal", sys.argv)
