"""The same program in legal but unusual spellings."""

from fuzz.generate.spelling.styles import respell

__all__ = ["respell"]
