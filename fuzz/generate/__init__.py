"""Hypothesis strategies for well-typed and deliberately broken programs."""

from fuzz.generate.samples import Sample
from fuzz.generate.strategies import broken_programs, near_misses, programs, simplify_programs

__all__ = ["Sample", "broken_programs", "near_misses", "programs", "simplify_programs"]
