"""Cuts a kernel down to what feeds its buffers, or one cell of them, without asking the compiler."""

from pathlib import Path

from oracle.dialect import Dialect
from oracle.graph import Node, slot_of
from oracle.interpreter.arrays import to_literals
from oracle.program import Program, reached_by, without_lines
from shrinker.edit import Edit, afters_of_loops, apply
from shrinker.size import parse
from shrinker.snapshot import Snapshot
from shrinker.standing import Standing


def writes_to_buffers(snapshot: Snapshot) -> list[Node]:
    """The afters that a kernel has to carry out, whether or not something loads them."""
    return [node for node in snapshot.graph.nodes if node.op == "after" and node.storage.op == "buffer"]


def feeding(snapshot: Snapshot, afters: list[Node]) -> Program:
    """The program with no roots but these."""
    needed = {s.name for s in reached_by([node.name for node in afters], snapshot.program)}
    needed |= afters_of_loops(snapshot.program, needed)
    return tuple(statement for statement in snapshot.program if statement.name in needed)


def cut_to_cell(source: bytes, dialect: Dialect, folder: Path | None, slot: int, element: int) -> Program:
    """What a valid kernel does for one cell. It may fail less than the whole, so it has to be tested."""
    standing = Standing(source, dialect, "render", folder)
    whole = Snapshot(without_lines(parse(source, dialect) or ()), standing)
    afters = [node for node in writes_to_buffers(whole) if slot_of(node.storage) == slot]
    part = Snapshot(feeding(whole, afters), standing)
    return apply(part, _other_cells_folded(part, afters[-1].args[1], element)) if afters else part.program


def _other_cells_folded(snapshot: Snapshot, write: Node, element: int) -> Edit:
    """A stack that fills a whole buffer is many outputs in one."""
    if write.op != "store" or write.open or write.args[1].size != write.storage.size:
        return {}
    stack = snapshot.statements.get(write.args[1].name)
    if stack is None or stack.op not in ("stack", "list") or not (values := snapshot.values(stack.name)):
        return {}
    operands = enumerate(zip(stack.operands, to_literals(values[0]), strict=False))
    kept = tuple(operand if at == element else value for at, (operand, value) in operands)
    return {stack.name: (stack._replace(operands=kept),)}
