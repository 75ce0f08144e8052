"""Filtering video."""
