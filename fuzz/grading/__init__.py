"""Judging a class: one frozen suite, many submissions. docs/grading.md describes it."""
