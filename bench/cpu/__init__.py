"""The speed of compiled shaders."""
