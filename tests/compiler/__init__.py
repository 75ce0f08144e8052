"""The IR, the passes and the CPU back end."""
