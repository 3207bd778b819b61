"""What a bracket program must also satisfy to get a verdict, and the week 1 budgets.

These rules see the graph as written, before sugar and `gradient` expand, with lists as nodes.
"""

from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from oracle.diagnostics import Invalid
from oracle.dialect import Spent
from oracle.dialects import text
from oracle.dialects.bracket.grammar import Binding, parse_bindings
from oracle.dialects.text import BYTE_ORDER_MARKS
from oracle.graph import Graph
from oracle.literals import Literal
from oracle.program import Operand


class Budgets(NamedTuple):
    """The most that is allowed of each."""

    bytes: int = 4096
    nodes: int = 99
    edges: int = 299
    cost: int = 999_999


_BUDGET_RULES = ("too-many-bytes", "too-many-nodes", "too-many-edges", "too-costly")


class WrittenNode(NamedTuple):
    op: str
    args: tuple[int, ...]
    name: str


class WrittenGraph:
    def __init__(self, bindings: list[Binding]) -> None:
        self.bindings = bindings
        self.nodes: list[WrittenNode] = []
        self.ids: dict[str, int] = {}
        self._known: dict[Hashable, int] = {}
        for binding in bindings:
            self.ids[binding.name] = self._add(binding)

    def _add(self, binding: Binding) -> int:
        args = tuple(self._resolve(operand) for operand in binding.operands)
        if binding.op == "alias":
            return args[0]
        op = "stack" if binding.op == "list" else binding.op
        spellings = frozenset(
            (key, value.lstrip("0") if key == "slot" and value.isdigit() else value)
            for key, value in binding.attributes.items()
        )
        key = binding.name if op in ("buffer", "alloc", "range") else (op, args, spellings)
        return self._intern(key, WrittenNode(op, args, binding.name))

    def _resolve(self, operand: Operand) -> int:
        if isinstance(operand, Literal):
            return self._intern(operand, WrittenNode("const", (), ""))
        return self.ids[operand]

    def _intern(self, key: Hashable, node: WrittenNode) -> int:
        if key not in self._known:
            self._known[key] = len(self.nodes)
            self.nodes.append(node)
        return self._known[key]

    @property
    def edges(self) -> int:
        return sum(len(node.args) for node in self.nodes)

    def reachable(self, root: int, *, through_bodies: bool) -> set[int]:
        reached = {root}
        for at in range(root, -1, -1):
            if at in reached:
                node = self.nodes[at]
                reached.update(node.args[1:] if node.op == "call" and not through_bodies else node.args)
        return reached

    def cost(self, root: int, graph: Graph) -> int:
        own: list[int] = []

        def total(top: int) -> int:
            return sum(own[at] for at in self.reachable(top, through_bodies=False))

        for node in self.nodes:
            if node.op in ("const", "param", "assert"):
                own.append(0)
            elif node.op == "call":
                own.append(1 + total(node.args[0]))
            elif node.op == "stack":
                own.append(max(1, len(node.args)))
            else:
                own.append(graph.names[node.name].size)
        return total(root)


class VerdictRules(NamedTuple):
    """What the verdict command asks of a file in one mode. Only week 1 has budgets."""

    budgets: Budgets | None

    def admit(self, data: bytes) -> None:
        if self.budgets is not None:
            _within("too-many-bytes", len(data), self.budgets.bytes, "bytes")
        if data.startswith(BYTE_ORDER_MARKS):
            raise Invalid(
                "bad-encoding", "a test cannot start with a byte-order mark; save it as plain UTF-8", 1
            )
        if self.budgets is not None:
            written = self.written(text.decode(data))
            _within("too-many-nodes", len(written.nodes), self.budgets.nodes, "nodes")
            _within("too-many-edges", written.edges, self.budgets.edges, "edges")

    def finish(self, source: str, graph: Graph) -> None:
        if not graph.asserts:
            # A kernel may have long lists of data, which are not worth reading again.
            raise Invalid("assert-count", "the file has 0 asserts", 0)
        written = self.written(source)
        asserts = [binding for binding in written.bindings if binding.op == "assert"]
        if len(asserts) != 1:
            raise Invalid("assert-count", f"the file has {len(asserts)} asserts", asserts[1].line)
        root, last = written.ids[asserts[0].name], written.bindings[-1]
        if written.ids[last.name] != root:
            raise Invalid("assert-not-last", f"%{last.name} comes after the assert", last.line)
        reached = written.reachable(root, through_bodies=True)
        for binding in reversed(written.bindings):
            if written.ids[binding.name] not in reached:
                raise Invalid("unreachable-binding", f"the assert does not use %{binding.name}", binding.line)
        for param in graph.names[asserts[0].name].params:
            raise Invalid("unbound-param", f"the assert uses {param.label} outside any call", param.line)
        if self.budgets is not None:
            _within("too-costly", written.cost(root, graph), self.budgets.cost, "units of cost")

    def spending(self, data: bytes, graph: Graph | None) -> list[Spent]:
        """As far as it can be counted: nodes and edges need a text that parses, and cost a valid program."""
        if self.budgets is None:
            return []
        amounts = [len(data)]
        with suppress(Invalid):
            written = self.written(text.decode(data))
            amounts += [len(written.nodes), written.edges]
            if graph is not None:
                amounts.append(written.cost(written.ids[written.bindings[-1].name], graph))
        return list(map(Spent, _BUDGET_RULES, Budgets._fields, amounts, self.budgets))

    def written(self, source: str) -> WrittenGraph:
        return WrittenGraph(parse_bindings(source, is_week_1=self.budgets is not None))


def _within(rule: str, amount: int, most: int, unit: str) -> None:
    if amount > most:
        raise Invalid(rule, f"{amount:,} {unit}, and the most allowed is {most:,}")
