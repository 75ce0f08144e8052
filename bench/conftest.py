"""The tests of the runners use the other tests' fixtures."""

from tests.conftest import mesa, shoal

__all__ = ["mesa", "shoal"]
