"""The Python package and its cluster."""
