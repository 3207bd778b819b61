"""Loops and calls."""

from collections.abc import Iterator

from oracle.interpreter.arrays import to_literals
from oracle.literals import i32, literal
from oracle.program import Operand, Statement
from shrinker import spell
from shrinker.edit import Edit, change, forward, with_operand
from shrinker.snapshot import Snapshot


def fix_counter(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Keep one iteration of a loop, as straight-line code."""
    if statement.op == "range":
        counts = [to_literals(value)[0] for value in snapshot.values(statement.name)] or [i32(0)]
        for count in dict.fromkeys([counts[-1], *counts]):
            yield {statement.name: (forward(statement.name, count),)}


def shorten_loop(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Peel iterations off the end of a loop."""
    if statement.op == "range" and statement.operands:
        trips = int(snapshot.values(statement.name)[-1]) + 1 if snapshot.values(statement.name) else 0
        for fewer in dict.fromkeys((1, 2, trips // 2, trips - 1)):
            if 0 < fewer < trips:
                yield {statement.name: (with_operand(statement, 0, i32(fewer)),)}


def peel_loop(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    """Run all iterations but the last in the oracle, and start from the memory that they leave."""
    name, counter = statement.name, snapshot.node(statement.name)
    if statement.op != "range" or counter is None or not snapshot.values(name):
        return
    last = to_literals(snapshot.values(name)[-1])[0]
    shorter = tuple(with_operand(s, 0, last) if s is statement else s for s in snapshot.program)
    peeled = Snapshot(shorter, snapshot.standing)
    edit: dict[str, spell.Statements] = {name: (forward(name, last),)}
    for after in snapshot.graph.nodes:
        if after.op == "after" and after.args[1].args[-1] is counter and peeled.values(after.name):
            start = after.args[0].name
            edit[start] = (spell.as_buffer(snapshot, start, peeled.values(after.name)[-1], start),)
    if len(edit) > 1:
        yield edit


def inline_call(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    if statement.op != "call" or not statement.operands:
        return
    body, *arguments = statement.operands
    copies: dict[Operand, Operand] = {}
    added: list[Statement] = []
    for inner in snapshot.cone([str(body)]):
        slot = inner.attrs.slot
        if inner.op == "param" and slot is not None and slot < len(arguments):
            copies[inner.name] = arguments[slot]
            continue
        # The body of a nested call is a scope of its own.
        scoped = 1 if inner.op == "call" else 0
        operands = (*inner.operands[:scoped], *(copies.get(item, item) for item in inner.operands[scoped:]))
        if operands != inner.operands:
            copies[inner.name] = name = snapshot.fresh(statement.name, f"copy{len(added)}")
            added.append(inner._replace(name=name, operands=operands))
    yield {statement.name: (*added, forward(statement.name, copies.get(body, body)))}


def simplify_param(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    name, node = statement.name, snapshot.node(statement.name)
    if statement.op != "param" or node is None:
        return
    if not node.shape:
        seen = [to_literals(value)[0] for value in snapshot.values(name)]
        for value in dict.fromkeys(seen[-1:] or statement.attrs.limits or [literal(node.dtype, 0)]):
            yield {name: (forward(name, value),)}
    if statement.attrs.limits is not None:
        yield change(statement, limits=None)


def close_param_slots(snapshot: Snapshot) -> Iterator[Edit]:
    """Number the slots in use from 0, and drop the arguments for all others."""
    params = [s for s in snapshot.program if s.op == "param" and s.attrs.slot is not None]
    slots = sorted({s.attrs.slot or 0 for s in params})
    edit: dict[str, tuple[Statement, ...]] = {}
    for param in params:
        edit.update(change(param, slot=slots.index(param.attrs.slot or 0)))
    for call in snapshot.program:
        if call.op == "call" and call.operands:
            arguments = [call.operands[slot + 1] for slot in slots if slot + 1 < len(call.operands)]
            edit[call.name] = (call._replace(operands=(call.operands[0], *arguments)),)
    yield edit
