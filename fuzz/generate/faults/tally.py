"""Counts the nodes, edges and cost of a week 1 test as it grows, apart from the checker's own count."""

from collections.abc import Hashable

from fuzz.generate.faults.lines import Line


class Tally:
    """Takes lines as the dialect prints them, where equal literals have equal spellings."""

    def __init__(self) -> None:
        self.edges = 0
        self._ids: dict[Hashable, int] = {}
        self._names: dict[str, int] = {}
        self._own_costs: list[int] = []
        self._sizes: list[int] = []
        self._cones: list[frozenset[int]] = []  # Without the bodies of calls.

    @property
    def nodes(self) -> int:
        return len(self._ids)

    def cost(self, word: str) -> int:
        return self._cost(self.node(word))

    def add(self, line: Line) -> None:
        args = tuple(map(self.node, line.operands))
        self._names[line.name] = (
            self._intern(line.op, args, frozenset(line.attributes)) if line.op else args[0]
        )

    def node(self, word: str) -> int:
        if word.startswith("["):
            return self._intern("stack", tuple(map(self.node, word[1:-1].split())), frozenset())
        return self._names[word] if word.startswith("%") else self._intern("", (), word)

    def _cost(self, node: int) -> int:
        return sum(self._own_costs[reached] for reached in self._cones[node])

    def _intern(self, op: str, args: tuple[int, ...], statics: Hashable) -> int:
        key = (op, args, statics)
        if key in self._ids:
            return self._ids[key]
        node = self._ids[key] = self.nodes
        self.edges += len(args)
        if op in ("", "param", "assert"):
            size, cost = 1, 0
        elif op == "call":
            size, cost, args = 1, 1 + self._cost(args[0]), args[1:]
        elif op == "stack":
            size = cost = max(1, len(args))
        else:
            size = cost = 1 if op == "index" else self._sizes[args[-1]]
        self._sizes.append(size)
        self._own_costs.append(cost)
        self._cones.append(frozenset({node}).union(*(self._cones[arg] for arg in set(args))))
        return node
