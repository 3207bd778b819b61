"""Broken programs: a valid one plus one named fault, which predicts the rule that rejects it."""

from fuzz.generate.faults.breaking import FAULTS, Broken, break_program, breakable_rules, miss_by_one
from fuzz.generate.faults.budgets import AtEdge, at_budget_edge

__all__ = ["FAULTS", "AtEdge", "Broken", "at_budget_edge", "break_program", "breakable_rules", "miss_by_one"]
