"""Dialects and projects: their uniforms, buffers and textures."""
