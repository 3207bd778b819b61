"""What a `.uir` program means. Pure: no processes and no randomness."""

from oracle.diagnostics import Diagnostic
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.limits import Refused
from oracle.rules import RULES
from oracle.verdict import Judgement, judge

__all__ = ["DIALECT_NAMES", "RULES", "Diagnostic", "Judgement", "Refused", "get_dialect", "judge"]
