"""Finds out, with no configuration, what a compiler speaks and which of its commands work.

Start with setup.py.
"""
