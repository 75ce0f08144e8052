"""The analyser and its machines."""
