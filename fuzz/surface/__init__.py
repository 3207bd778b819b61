"""Tests in a language that we know only by its surface grammar, its examples and a judge's verdicts.

Nothing here starts a process. Whatever needs verdicts is written as a coroutine: see asking.py.
"""
