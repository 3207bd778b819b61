"""Finds out whether the compiler takes two things that are written alike for one, as a loose cache does.

Such a bug has many symptoms, in every command, and none of them lies near the table that is at fault.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from fuzz.findings.explain.lab import Lab
from fuzz.findings.explain.values import Culprit, restored
from oracle.graph import Node
from oracle.interpreter.arrays import to_literals
from oracle.literals import f32
from oracle.program import Attrs, Operand, Program, Statement
from shrinker.edit import with_operand
from shrinker.snapshot import Snapshot

_MOST_PAIRS = 4
_RULES = {
    "range": "each range is a loop of its own, however alike two are written",
    "alloc": "each alloc is storage of its own, and starts as zeros",
    "const": "literals that differ in dtype, or in the sign of zero, are different values",
}


class Twins(NamedTuple):
    """Two nodes that differ in the language, though a careless key would not tell them apart."""

    first: Node
    second: Node
    apart: Program  # The program with the two made unlike.
    control: Program  # With a change of the same sort that leaves them alike.
    # With the other one changed, which has to help too, where a change may also switch a rewrite off.
    reverse: Program | None = None

    @property
    def rule(self) -> str:
        return _RULES.get(self.first.op, "")

    @property
    def fingerprint(self) -> str:
        dtypes = sorted({self.first.dtype, self.second.dtype}) if self.first.literal else []
        return " ".join(["merges", self.first.op, *dtypes])

    def __str__(self) -> str:
        return (
            f"{self.first.label} and {self.second.label} are taken for one: it passes once they are "
            "written unlike, and not with a like change that keeps them alike"
        )


def taken_for_one(lab: Lab, snapshot: Snapshot, culprit: Culprit | None) -> Twins | None:
    if culprit is not None and culprit.is_misread:
        return None
    found = itertools.chain(_statements(snapshot), _literals(snapshot), _folded(snapshot, culprit))
    # A 0.0 that is taken for -0.0 is mended by being told from `false` too, so like dtypes go first.
    pairs = sorted(found, key=lambda pair: pair.first.dtype != pair.second.dtype)[:_MOST_PAIRS]
    texts = [[lab.text(restored(snapshot, each)) for each in (p.apart, p.control)] for p in pairs]
    lab.prepare(text for both in texts for text in both)
    for pair, (apart, control) in zip(pairs, texts, strict=True):
        if lab.is_mended(*lab.run([apart])) and lab.fails_alike(*lab.run([control])):
            reverse = [lab.text(restored(snapshot, pair.reverse))] if pair.reverse else []
            if all(map(lab.is_mended, lab.run(reverse))):
                return pair
    return None


def _statements(snapshot: Snapshot) -> Iterator[Twins]:
    """Those of one op on the same operands. They differ in an attribute, in their order, or in nothing."""
    typed = [(s, node) for s in snapshot.program if (node := snapshot.node(s.name)) and not node.literal]
    for (one, first), (other, second) in itertools.combinations(typed, 2):
        if first is second or one.op != other.op or set(first.args) != set(second.args):
            continue
        if one.op == "alloc" and one.attrs == other.attrs:
            longer: dict[str, tuple[Statement, ...]] = {
                s.name: (s._replace(attrs=s.attrs._replace(size=first.size + 1)),) for s in (one, other)
            }
            apart = {other.name: longer[other.name]}
            yield Twins(first, second, _edited(snapshot, apart), _edited(snapshot, longer))
        elif one.op != "call" and (shared := next((a for a in first.args if a.kind == "value"), None)):
            both = {s.name: _through_a_no_op(snapshot, s, shared) for s in (one, other)}
            apart = {other.name: both[other.name]}
            yield Twins(first, second, _edited(snapshot, apart), _edited(snapshot, both))


def _through_a_no_op(snapshot: Snapshot, statement: Statement, operand: Node) -> tuple[Statement, ...]:
    """The no-op changes no value and no interval."""
    at = next((at for at, each in enumerate(statement.operands) if _is(snapshot, each, operand)), None)
    if at is None:
        return (statement,)
    name = snapshot.fresh(statement.name, "same")
    same = Statement(name, "max", (statement.operands[at],) * 2)
    if operand.dtype != "i32":
        same = Statement(name, "cast", (statement.operands[at],), Attrs(dtype=operand.dtype))
    return same, with_operand(statement, at, name)


def _is(snapshot: Snapshot, operand: Operand, node: Node) -> bool:
    return operand == node.literal or snapshot.node(operand) is node


def _literals(snapshot: Snapshot) -> Iterator[Twins]:
    """Those that a host language holds equal: 0.0 and -0.0, or 1, 1.0 and true."""
    used = dict.fromkeys(arg for node in snapshot.graph.nodes for arg in node.args if arg.literal)
    for first, second in itertools.permutations(used, 2):
        assert first.literal and second.literal
        # In `simplify` the two zeros are put side by side instead, where no order of operands has a say.
        is_left_to_folding = first.dtype == second.dtype and snapshot.standing.command == "simplify"
        if first.literal.value != second.literal.value or is_left_to_folding:
            continue
        name = snapshot.fresh("literal", "same")
        reverse = None
        if first.dtype == second.dtype:
            made = Statement(name, "mul", (first.literal, f32(-1.0)))
            control = made._replace(operands=(second.literal, f32(1.0)))
        else:
            made = Statement(name, "cast", (first.literal,), Attrs(dtype=second.dtype))
            control = made._replace(operands=(second.literal,))
            reverse = _in_place_of(snapshot, first, control._replace(attrs=Attrs(dtype=first.dtype)))
        if first.dtype == second.dtype or "-" not in f"{first.literal}{second.literal}":
            apart, alike = (_in_place_of(snapshot, second, each) for each in (made, control))
            yield Twins(first, second, apart, alike, reverse)


def _folded(snapshot: Snapshot, culprit: Culprit | None) -> Iterator[Twins]:
    """For `simplify`, which folds any way to write them unlike: two such constants side by side."""
    if snapshot.standing.command != "simplify":
        return
    constants = {node.literal: node for node in snapshot.graph.nodes if node.literal}
    if culprit is not None and not (culprit.node.shape or culprit.node.params):
        constants |= {to_literals(each)[0]: culprit.node for each in snapshot.values(culprit.node.name)[:1]}
    for first, second in itertools.combinations(constants, 2):
        if first.dtype == second.dtype and first.value == second.value and constants[first].literal:
            stacks = ((Statement("out", "stack", (each, second)),) for each in (second, first))
            yield Twins(constants[first], constants[second], *stacks)


def _in_place_of(snapshot: Snapshot, literal: Node, made: Statement) -> Program:
    """`made` stands before the first use of the literal, and takes its place in all of them."""
    program: list[Statement] = []
    for old in snapshot.program:
        operands = tuple(made.name if _is(snapshot, each, literal) else each for each in old.operands)
        if operands != old.operands and made not in program:
            program.append(made)
        is_its_name = old.op == "const" and operands != old.operands
        program += [] if is_its_name else [old._replace(operands=operands)]
    return tuple(program)


def _edited(snapshot: Snapshot, edit: dict[str, tuple[Statement, ...]]) -> Program:
    return tuple(new for old in snapshot.program for new in edit.get(old.name, (old,)))
