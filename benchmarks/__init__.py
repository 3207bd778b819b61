"""Measurements of speed, growth and shrinking. Run one with `python -m benchmarks.NAME`."""
