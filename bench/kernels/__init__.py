"""Compute kernels and matrix instructions."""
