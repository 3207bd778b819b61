"""What a row of the table of faults holds."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fuzz.generate.faults.patch import Patch
from oracle.dialect import Dialect, has_budgets, has_list_operands

Breaker = Callable[[Patch], None]


def _always(_: Dialect) -> bool:
    return True


def is_by_line(dialect: Dialect) -> bool:
    return not has_list_operands(dialect)


class Fault(NamedTuple):
    name: str
    rule: str  # What the fault itself expects to be rejected for.
    needs: frozenset[str]
    weight: int
    function: Breaker
    when: Callable[[Dialect], bool] = _always
    week_1_only: bool = False

    def suits(self, dialect: Dialect, features: frozenset[str]) -> bool:
        if self.week_1_only and not has_budgets(dialect):
            return False
        return self.rule in dialect.rules and self.needs <= features and self.when(dialect)


def rows(
    rule: str,
    weights: Mapping[Breaker, int],
    needs: str = "",
    *,
    when: Callable[[Dialect], bool] = _always,
    week_1_only: bool = False,
) -> list[Fault]:
    """Faults named after their functions. `needs` lists features, with blanks between them."""
    features = frozenset(needs.split())
    return [
        Fault(function.__name__.replace("_", "-"), rule, features, weight, function, when, week_1_only)
        for function, weight in weights.items()
    ]
