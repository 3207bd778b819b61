"""Broken programs: a valid one plus one named fault, which predicts the rule that rejects it."""

from fuzz.generate.faults.breaking import FAULTS, Broken, break_program, breakable_rules

__all__ = ["FAULTS", "Broken", "break_program", "breakable_rules"]
