"""MN-Core 2."""
