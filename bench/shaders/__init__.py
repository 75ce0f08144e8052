"""Shaders against Mesa, piglit, public projects and the interpreter."""
