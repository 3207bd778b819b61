"""Compares what a compiler does with what the oracle expects."""
