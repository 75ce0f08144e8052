"""The baker in a browser."""
