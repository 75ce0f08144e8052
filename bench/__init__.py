"""Timings and long comparisons. Each runner is a module: python -m bench.NAME --help."""
