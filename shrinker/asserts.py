"""Keeps each assert holding, or failing by the same kind of near miss, while its subject changes."""

import copy
from typing import NamedTuple

import numpy as np

from oracle.dialect import Dialect
from oracle.interpreter.arrays import Array, assert_equal, bits_of, to_array, to_literals
from oracle.literals import Literal, f32, i32, literal, wrap
from oracle.program import Operand, Program, Statement
from shrinker import spell
from shrinker.edit import apply, with_operand
from shrinker.snapshot import Snapshot
from shrinker.standing import Standing

_SIGN_BIT = 1 << 31
# Two f32 values this close differ by rounding, and not by their size.
_NEAR_ULPS = 1 << 12


class Miss(NamedTuple):
    position: int  # Of the first wrong element; -1 if that is the last of several.
    actual: Literal
    expected: Literal

    def beside(self, actual: Literal) -> Literal:
        """A wrong value that stands to `actual` as the first wrong value stood to its own."""
        if actual.dtype == "bool":
            return literal("bool", not actual.bits)
        distance = self.expected.bits - self.actual.bits
        if actual.dtype != self.actual.dtype:
            return i32(wrap(actual.bits + 1)) if actual.dtype == "i32" else f32(actual.value == 0)
        if actual.dtype == "i32":
            return i32(wrap(actual.bits + distance))
        if abs(distance) <= _NEAR_ULPS or abs(distance) == _SIGN_BIT:
            wrong = f32(Literal("f32", (actual.bits + distance) % 2**32).value)
        else:
            wrong = self.expected
        choices = (wrong, f32(0.0), f32(1.0))
        return next(item for item in choices if item != actual and item.value != actual.value)


class Expectations:
    def __init__(self, snapshot: Snapshot) -> None:
        self.misses: dict[str, Miss] = {}
        self._flips_zeros: set[str] = set()
        for statement in _asserts(snapshot):
            side = _expected_side(snapshot, statement)
            actual, expected = (_value(snapshot, statement.operands[at]) for at in (1 - side, side))
            if actual is not None and expected is not None and _alike(actual, expected):
                self._note(statement.name, actual, expected)

    def plainest(self) -> "Expectations":
        """The same, with each wrong value as plain as can be."""
        plain = copy.copy(self)
        plain.misses = {name: Miss(miss.position, i32(0), i32(1)) for name, miss in self.misses.items()}
        return plain

    def restore(self, snapshot: Snapshot) -> Program:
        """The program, with a new expected value for each assert that needs one."""
        edit = {}
        for statement in _asserts(snapshot):
            side = _expected_side(snapshot, statement)
            actual, written = (_value(snapshot, statement.operands[at]) for at in (1 - side, side))
            if actual is None or (written is None and snapshot.standing.is_broken):
                continue
            wanted = self._wanted(statement.name, actual)
            if written is not None and _alike(actual, written):
                if assert_equal(written, wanted).all():
                    continue
                is_computed = not _is_literal(snapshot, statement.operands[side])
                if is_computed and statement.name in self.misses and not assert_equal(written, actual).all():
                    continue
            elif (
                snapshot.standing.opinion.rule in ("dtype-mismatch", "shape-mismatch") and written is not None
            ):
                continue
            name = snapshot.fresh(statement.name, "wanted")
            spelling = (
                spell.as_stacks if "assert-not-literal" in snapshot.dialect.rules else spell.as_literals
            )
            edit[statement.name] = (*spelling(snapshot, name, wanted), with_operand(statement, side, name))
        return apply(snapshot, edit) if edit else snapshot.program

    def _note(self, name: str, actual: Array, expected: Array) -> None:
        wrong = np.flatnonzero(~assert_equal(actual, expected)).tolist()
        if wrong:
            position = -1 if 0 < wrong[0] == actual.size - 1 else wrong[0]
            self.misses[name] = Miss(position, to_literals(actual)[position], to_literals(expected)[position])
        elif (bits_of(actual) != bits_of(expected)).any():
            self._flips_zeros.add(name)

    def _wanted(self, name: str, actual: Array) -> Array:
        if name in self._flips_zeros and actual.dtype.kind == "f":
            return np.where(actual == 0, -actual, actual)
        if name not in self.misses:
            return actual
        items = list(to_literals(actual))
        position = min(self.misses[name].position, len(items) - 1)
        items[position] = self.misses[name].beside(items[position])
        return to_array(items[0].dtype, items).reshape(actual.shape)


def with_asserts_holding(program: Program, dialect: Dialect) -> Program:
    """A valid program that names no data file, with each expected value set to what is computed."""
    snapshot = Snapshot(program, Standing(dialect.format(program).encode(), dialect, "run", None))
    expectations = Expectations(snapshot)
    expectations.misses.clear()
    return expectations.restore(snapshot)


def subject_of(snapshot: Snapshot, statement: Statement) -> Operand:
    """The side of an assert that is under test."""
    return statement.operands[1 - _expected_side(snapshot, statement)]


def _asserts(snapshot: Snapshot) -> list[Statement]:
    return [s for s in snapshot.program if s.op == "assert" and len(s.operands) == 2]


def _expected_side(snapshot: Snapshot, statement: Statement) -> int:
    left, right = (_is_literal(snapshot, operand) for operand in statement.operands)
    return 0 if left and not right else 1


def _is_literal(snapshot: Snapshot, operand: Operand) -> bool:
    if isinstance(operand, Literal):
        return True
    return all(s.op in ("const", "alias", "stack", "list") for s in snapshot.cone([operand]))


def _value(snapshot: Snapshot, operand: Operand) -> Array | None:
    if isinstance(operand, Literal):
        return to_array(operand.dtype, [operand]).reshape(())
    node = snapshot.node(operand)
    if node is None or node.kind != "value":
        return None
    return (snapshot.values(operand) or [spell.filled(node, 0)])[-1]


def _alike(left: Array, right: Array) -> bool:
    return left.dtype == right.dtype and left.shape == right.shape
