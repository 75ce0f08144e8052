"""Exported tensor programs."""
