"""Why a program is invalid: a stable rule name, a line, and the facts."""

from typing import NamedTuple

from oracle.rules import RULES

_LONGEST_EXCERPT = 40


class Diagnostic(NamedTuple):
    rule: str
    line: int  # 0 where the fault belongs to the whole file.
    facts: str

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.line else ""
        return f"{place}{self.facts} [{self.rule}]"

    @property
    def sentence(self) -> str:
        """The rule, in one sentence."""
        return RULES[self.rule].sentence


class Invalid(Exception):
    """A broken rule. Code that does not know the line leaves it 0, and its caller fills it in."""

    def __init__(self, rule: str, facts: str, line: int = 0) -> None:
        super().__init__(rule, facts, line)
        self.diagnostic = Diagnostic(rule, line, facts)

    def __str__(self) -> str:
        return str(self.diagnostic)

    def at(self, line: int) -> "Invalid":
        if not self.diagnostic.line:
            self.diagnostic = self.diagnostic._replace(line=line)
        return self


def excerpt(text: str) -> str:
    """Part of a program, quoted so that it is safe to print."""
    return ascii(text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + "...")
