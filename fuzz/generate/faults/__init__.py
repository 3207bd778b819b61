"""Broken programs: a valid one plus one named fault, which predicts the rule that rejects it."""

from fuzz.generate.faults.breaking import (
    FAULTS,
    break_parallel_rule,
    break_program,
    breakable_rules,
    miss_by_one,
)
from fuzz.generate.faults.budgets import at_budget_edge
from fuzz.generate.faults.table import Broken

__all__ = [
    "FAULTS",
    "Broken",
    "at_budget_edge",
    "break_parallel_rule",
    "break_program",
    "breakable_rules",
    "miss_by_one",
]
