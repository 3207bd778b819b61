"""Measurements of speed, growth and shrinking. Run one with `python -m benchmarks.NAME`."""

from fuzz.tuning import tune_interpreter

# What runs in this process is to run as it does under `fuzz`.
tune_interpreter()
