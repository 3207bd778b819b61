"""What a row of the table of faults holds, and what applying one gives."""

from collections.abc import Callable
from typing import NamedTuple

from fuzz.generate.faults.patch import Patch
from oracle.dialect import Dialect


def _always(_: Dialect) -> bool:
    return True


def is_by_line(dialect: Dialect) -> bool:
    return not dialect.has_list_operands


def has_lists(dialect: Dialect) -> bool:
    return dialect.has_list_operands


def has_budgets(dialect: Dialect) -> bool:
    return dialect.has_budgets


class Broken(NamedTuple):
    """A program with a fault applied to it."""

    data: bytes
    fault: str
    rule: str | None  # None for a test at the edge of a budget that still keeps it.
    files: dict[str, bytes]  # Every data file to put beside the program, the base's too.


class Fault(NamedTuple):
    """One way to break one rule."""

    name: str
    rule: str  # What the fault itself expects to be rejected for.
    needs: frozenset[str]
    weight: int
    function: Callable[[Patch], None]
    when: Callable[[Dialect], bool] = _always

    def suits(self, dialect: Dialect, features: frozenset[str]) -> bool:
        return self.rule in dialect.rules and self.needs <= features and self.when(dialect)


def fault(
    rule: str, *, weight: int, needs: str = "", when: Callable[[Dialect], bool] = _always
) -> Callable[[Callable[[Patch], None]], Fault]:
    """Makes a function a fault, named after it. `needs` lists features, with blanks between them."""
    return lambda f: Fault(f.__name__.replace("_", "-"), rule, frozenset(needs.split()), weight, f, when)
