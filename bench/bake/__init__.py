"""Trained networks, baked."""
