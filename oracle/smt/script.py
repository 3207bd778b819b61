"""Questions for a solver, and the text that they are made of."""

import typing
from collections.abc import Iterable
from typing import NamedTuple

Logic = typing.Literal["integers", "nonlinear", "bits"]
Status = typing.Literal["sat", "unsat", "unknown"]


class Query(NamedTuple):
    """Can all the assertions of `text` hold? The text may use the functions of `theories.PRELUDE`."""

    text: str
    logic: Logic = "integers"
    wanted: tuple[str, ...] = ()  # Names whose values a model should give.
    wants_core: bool = False


class Answer(NamedTuple):
    status: Status
    values: typing.Mapping[str, int] = {}  # A bool is 0 or 1, and a bit-vector is signed.
    core: tuple[str, ...] = ()  # A minimal set of named assertions that conflict.


def integer(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def any_of(conditions: Iterable[str]) -> str:
    return f"(or false {' '.join(conditions)})"


def all_of(conditions: Iterable[str]) -> str:
    return f"(and true {' '.join(conditions)})"


class Script:
    """Names are given in order of first use, so equal structures give equal text, which is the cache key."""

    def __init__(self) -> None:
        self.sorts: dict[str, str] = {}  # Of each definition.
        self._lines: list[str] = []
        self._names: dict[str, str] = {}

    def define(self, sort: str, expression: str) -> str:
        name = self._names.get(expression)
        if name is None:
            name = self._names[expression] = f"t{len(self._lines)}"
            self.sorts[name] = sort
            self._lines.append(f"(define-fun {name} () {sort} {expression})")
        return name

    def variable(self, sort: str) -> str:
        name = f"v{len(self._lines)}"
        self._lines.append(f"(declare-const {name} {sort})")
        return name

    def require(self, condition: str) -> None:
        self._lines.append(f"(assert {condition})")

    def query(self, logic: Logic, goals: Iterable[str], wanted: Iterable[str] = ()) -> Query:
        """The script so far and `goals`, which do not become part of it."""
        lines = [*self._lines, *(f"(assert {goal})" for goal in goals)]
        return Query("\n".join(lines), logic, tuple(dict.fromkeys(wanted)))
