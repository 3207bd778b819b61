"""Sugar written out, in case the bug is in an op that it stands for."""

from collections.abc import Iterator

from oracle.expanded import statement_of
from oracle.graph import Node, walk
from oracle.ops import family
from oracle.program import Operand, Statement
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
        literal = node.literal
        added.append(forward(name, literal) if literal else statement_of(node, name, names, snapshot.dialect))
    yield {statement.name: (*added, forward(statement.name, names[top]))}
