"""Bugs that only `render-cuda` meets."""
