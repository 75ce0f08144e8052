"""Reads figures from the IR's text."""

import re


def count(text, op):
    return len(re.findall(rf"(?:= |: |^ +){op}\b", text, re.M))
