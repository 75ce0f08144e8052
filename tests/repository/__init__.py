"""The repository keeps its own rules, and its manual works."""
