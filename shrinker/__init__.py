"""A program and a predicate in, a smaller program out."""

from shrinker.plan import Shrunk, shrink
from shrinker.size import count_statements
from shrinker.triggering import triggers

__all__ = ["Shrunk", "count_statements", "shrink", "triggers"]
