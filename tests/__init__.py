"""Tests of whole commands; docs/internals/testing.md describes them."""
