"""Bugs that only `render` meets."""
