"""Bugs that only the verdict command meets."""
