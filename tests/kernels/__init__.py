"""Compute kernels and matrix instructions, on the CPU and for GPUs."""
