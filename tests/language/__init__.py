"""GLSL and SPIR-V: what shaders compute, where their text comes from, and what bad ones are told."""
