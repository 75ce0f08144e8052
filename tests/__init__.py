"""Tests of whole commands; docs/testing.md describes them."""
