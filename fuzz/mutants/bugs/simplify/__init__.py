"""Bugs that only `simplify` meets."""
