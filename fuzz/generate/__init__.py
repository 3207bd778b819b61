"""Hypothesis strategies for well-typed and deliberately broken programs."""
