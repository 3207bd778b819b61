"""Replace a value by what it computes, by an input, or by a value that it is made from."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from oracle.interpreter.arrays import Array, to_literals
from oracle.literals import Literal
from oracle.ops import WRITING_OPS
from oracle.program import Attrs, Operand, Statement
from shrinker import spell
from shrinker.edit import Edit, forward, with_operand
from shrinker.search import BULKY, MOST_QUESTIONS, Search
from shrinker.snapshot import Snapshot

# A longer vector is folded into a buffer, or not at all.
LONGEST_STACK = 64
MOST_STAND_INS = 3
# Of more operands than this, only the first and the last are dropped singly.
FEW_OPERANDS = 8
MOST_WIDE_STACKS = 2
_PLAIN = ("const", "param", "buffer", "alloc", "range")


def inline_names(search: Search) -> None:
    """Drop, all at once, every statement that only names a literal or repeats an earlier one."""
    edit: dict[str, spell.Statements] = {}
    for statement in search.snapshot.program:
        for one in inline_name(search.snapshot, statement):
            edit.update(one)
    search.attempt([edit])


def inline_name(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    node = snapshot.node(statement.name)
    if node is not None and node.literal is not None:
        yield {statement.name: (forward(statement.name, node.literal),)}
    elif node is not None and node.name != statement.name:
        yield {statement.name: (forward(statement.name, node.name),)}


class _Bisection(NamedTuple):
    """How far `fold_by_halves` has come."""

    needed: frozenset[str] = frozenset()
    settled: frozenset[str] = frozenset()
    length: int = 0  # Of the next group, or 0 for half of what is left.


def fold_by_halves(search: Search) -> None:
    """Fold the upstream half of what might go. A value that the failure needs spares all its users a try."""
    state = _Bisection()
    for _ in range(MOST_QUESTIONS):
        onward = search.choose(itertools.islice(_upstream_folds(search.snapshot, state), MOST_QUESTIONS))
        if onward is None:
            return
        state = onward


def _upstream_folds(snapshot: Snapshot, state: _Bisection) -> Iterator[tuple[Edit, _Bisection]]:
    """Each edit presumes that those before it lost the failure, so that one build can test several."""
    needed, length = set(state.needed), state.length
    while suspects := [s for s in _foldable(snapshot, needed) if s.name not in state.settled]:
        group = suspects[: length or (len(suspects) + 1) // 2]
        length = len(group) // 2
        onward = _Bisection(frozenset(needed), state.settled.union(s.name for s in group), length)
        if length:
            yield {s.name: e[s.name] for s in group for e in itertools.islice(fold(snapshot, s), 1)}, onward
        else:
            yield from ((edit, onward) for edit in fold(snapshot, group[0]))
            needed.add(group[0].name)


def _foldable(snapshot: Snapshot, needed: set[str]) -> Iterator[Statement]:
    """Adds the users of what is `needed` to it, and leaves them out."""
    for statement in snapshot.program:
        node = snapshot.node(statement.name)
        if statement.name in needed or needed.intersection(statement.references):
            needed.add(statement.name)
        elif node is not None and statement.op not in _PLAIN and snapshot.users[statement.name]:
            is_literal = statement.op in ("stack", "list") and not statement.references
            if (node.kind == "value" and not is_literal) or (node.op == "after" and not node.open):
                yield statement


def fold(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Cut off a whole cone, and keep the value that it gave."""
    name, node = statement.name, snapshot.node(statement.name)
    if node is None or statement.op in _PLAIN or not snapshot.users[name]:
        return
    if node.op == "after" and snapshot.values(name):
        yield {name: (spell.as_buffer(snapshot, name, snapshot.values(name)[-1], name),)}
    if node.kind != "value":
        return
    if snapshot.standing.command == "simplify" and node.params and len(node.shape) < 2:
        slot = snapshot.free_slot + snapshot.positions[name]
        yield {name: (Statement(name, "param", (), Attrs(node.dtype, node.shape or None, slot)),)}
    values = _likely_values(snapshot, name)
    if node.size <= LONGEST_STACK:
        for value in values:
            yield {name: spell.as_literals(snapshot, name, value)}
    if not node.params and snapshot.standing.command != "simplify":
        yield {name: spell.as_load(snapshot, name, values[0])}
    if node.size > LONGEST_STACK:
        yield {name: (Statement(name, "expand", to_literals(values[0])[:1], Attrs(shape=node.shape)),)}


def _likely_values(snapshot: Snapshot, name: str) -> list[Array]:
    values = snapshot.values(name)
    node = snapshot.graph.names[name]
    if not values:
        return [spell.filled(node, 0), spell.filled(node, 1)]
    return list({value.tobytes(): value for value in (values[-1], values[0])}.values())


def bypass(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Replace a statement by one of its operands."""
    if statement.op in (*WRITING_OPS, "end", "after", "assert", "range") or not statement.operands:
        return
    name = statement.name
    # Only an assert can follow its subject to another type; the oracle turns the rest down.
    is_free = snapshot.node(name) is None or all(
        user.op in ("assert", "call") for user in snapshot.users[name]
    )
    for operand in dict.fromkeys(statement.operands[:LONGEST_STACK]):
        if isinstance(operand, str) and (is_free or _same_type(snapshot, name, operand)):
            yield {name: (forward(name, operand),)}


def reuse(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Replace a statement by another of its type, nearest first."""
    name, node = statement.name, snapshot.node(statement.name)
    if node is None or node.kind not in ("value", "memory") or not snapshot.users[name]:
        return
    if len(snapshot.program) > BULKY or node.op in ("after", "range"):
        return
    earlier = reversed(snapshot.program[: snapshot.positions[name]])
    others = [
        s.name for s in earlier if s.name not in statement.operands and _same_type(snapshot, name, s.name)
    ]
    for other in others[:MOST_STAND_INS]:
        yield {name: (forward(name, other),)}


def _same_type(snapshot: Snapshot, name: str, operand: Operand) -> bool:
    node, other = snapshot.node(name), snapshot.node(operand)
    return node is not None and other is not None and node.type == other.type


def halve_wide_stacks(search: Search) -> None:
    """A stack of many results is many roots in one, and half of them can go at a stroke."""
    for _ in range(MOST_QUESTIONS):
        stacks = [s for s in search.snapshot.program if s.op in ("stack", "list")]
        wide = [s for s in stacks if len(set(s.references)) > FEW_OPERANDS]
        if not search.attempt(edit for stack in wide[::-1][:MOST_WIDE_STACKS] for edit in _halves(stack)):
            return


def _halves(statement: Statement) -> Iterator[Edit]:
    half = len(statement.operands) // 2
    for part in (statement.operands[:half], statement.operands[half:]):
        yield {statement.name: (statement._replace(operands=part),)}


def drop_operands(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Shorten a stack, a call's arguments or a loop's effects."""
    name, op, operands = statement[:3]
    if op not in ("stack", "list", "call", "end") and snapshot.node(name) is not None:
        return
    if op in ("stack", "list") and len(operands) > 2:
        yield from _halves(statement)
    if op == "call" and len(operands) > 2:
        yield {name: (statement._replace(operands=operands[:1]),)}
    if len(operands) > 1:
        for position in (
            range(len(operands))[::-1] if len(operands) <= FEW_OPERANDS else (len(operands) - 1, 0)
        ):
            yield {name: (with_operand(statement, position),)}


def fold_one_use(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Put a literal for one use of a scalar that has several, which can take a statement out of its loop."""
    for position, operand in enumerate(statement.operands[:LONGEST_STACK]):
        node = snapshot.node(operand)
        if isinstance(operand, Literal) or node is None or node.kind != "value" or node.shape:
            continue
        if statement.op != "end" and (
            len(snapshot.users[operand]) > 1 or statement.operands.count(operand) > 1
        ):
            value = to_literals(_likely_values(snapshot, operand)[0])[0]
            yield {statement.name: (with_operand(statement, position, value),)}
