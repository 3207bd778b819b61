"""The program being shrunk, with what the passes want to know about it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from oracle import limits
from oracle.features import typed_part
from oracle.graph import Graph, Home, Node
from oracle.interpreter.arrays import Array
from oracle.placement import homes_of
from oracle.program import Operand, Program, Statement
from shrinker.standing import RESULT, Standing
from shrinker.values import Samples, sample_values


class Snapshot:
    """One state of the program. It never changes: an edit gives a new snapshot.

    Names are unique, and last from one snapshot to the next. In a broken program some have no node.
    """

    def __init__(self, program: Program, standing: Standing) -> None:
        self.program = program
        self.standing = standing
        self.dialect = standing.dialect
        self.statements = {statement.name: statement for statement in program}
        self.positions = {statement.name: position for position, statement in enumerate(program)}

    @cached_property
    def graph(self) -> Graph:
        return typed_part(self.program, self.dialect, self.standing.folder)

    @cached_property
    def has_kernels(self) -> bool:
        return not self.standing.is_broken and any(s.attrs.axis == "global" for s in self.program)

    @cached_property
    def homes(self) -> Mapping[Node, Home]:
        """The loops around each live node. Only for a program that is not broken."""
        return homes_of(self.graph)

    @cached_property
    def users(self) -> dict[str, list[Statement]]:
        users: dict[str, list[Statement]] = {name: [] for name in self.statements}
        for statement in self.program:
            for name in dict.fromkeys(statement.references):
                # A use above the definition is a fault, and does not keep the definition alive.
                if self.positions.get(name, len(self.program)) < self.positions[statement.name]:
                    users[name].append(statement)
        return users

    @cached_property
    def roots(self) -> list[str]:
        """The statements that are there for their own sake. All others stay only while in use."""
        return [name for name in self.statements if not self.users[name] or self.is_result(name)]

    @cached_property
    def free_slot(self) -> int:
        return 1 + max((s.attrs.slot or 0 for s in self.program), default=-1)

    @cached_property
    def _samples(self) -> Samples:
        return sample_values(self.graph, self.standing.step_limit)

    def is_result(self, name: str) -> bool:
        return name == RESULT and self.standing.command in ("simplify", None)

    def node(self, operand: Operand) -> Node | None:
        """None if it has no type, or more elements than could be written out, as in a broken program."""
        node = self.graph.names.get(operand) if isinstance(operand, str) else None
        return node if node is not None and node.size <= limits.ELEMENTS.most else None

    def values(self, name: str) -> list[Array]:
        node = self.node(name)
        return [] if node is None else self._samples.get(node, [])

    def cone(self, names: Iterable[str]) -> list[Statement]:
        """These statements and all that they use, call bodies included, in the program's order."""
        found = {name for name in names if name in self.statements}
        pending = list(found)
        while pending:
            for name in self.statements[pending.pop()].references:
                if name not in found and name in self.statements:
                    found.add(name)
                    pending.append(name)
        return [self.statements[name] for name in sorted(found, key=self.positions.__getitem__)]

    def fresh(self, name: str, role: str) -> str:
        """An unused name for a helper of the statement `name`."""
        fresh = f"{name.replace('.', '_')}_{role}"
        while fresh in self.statements:
            fresh += "_"
        return fresh
