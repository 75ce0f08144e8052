"""Timings and long comparisons. Each runner is a module: python -m bench.SUBJECT.NAME --help."""
