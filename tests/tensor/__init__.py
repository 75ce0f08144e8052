"""Shaders as tensor programs, and their gradients."""
