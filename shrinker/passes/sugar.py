"""Sugar written out, in case the bug is in an op that it stands for."""

from collections.abc import Iterator

from oracle.graph import Node, walk
from oracle.ops import family
from oracle.program import Operand, Statement
from shrinker import spell
from shrinker.edit import Edit, forward
from shrinker.size import PARTS_OF
from shrinker.snapshot import Snapshot

_SUGAR = family("sugar")


def use_part(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    for op in PARTS_OF.get(statement.op, ()):
        yield {statement.name: (statement._replace(op=op),)}


def expand_sugar(snapshot: Snapshot, statement: Statement) -> Iterator[Edit]:
    top = snapshot.node(statement.name)
    if statement.op not in _SUGAR or top is None:
        return
    names: dict[Node, Operand] = {}
    for earlier in snapshot.program[: snapshot.positions[statement.name]]:
        if (node := snapshot.node(earlier.name)) is not None:
            names.setdefault(node, earlier.name)
    added: list[Statement] = []
    for node in walk([top], set(names)):
        names[node] = name = snapshot.fresh(statement.name, f"part{len(added)}")
        operands = tuple(operand.literal or names[operand] for operand in node.args)
        if node.literal is not None:
            added.append(forward(name, node.literal))
        elif node.op == "stack":
            added.append(spell.stack(snapshot, name, operands))
        else:
            attrs = node.attrs._replace(pop=None) if node.attrs.pop == 1 else node.attrs
            added.append(Statement(name, node.op, operands, attrs))
    yield {statement.name: (*added, forward(statement.name, names[top]))}
