"""Week 1 tests of the bracket dialect that sit exactly on one side or the other of a budget's edge."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from fuzz.choices import Choices
from fuzz.generate.faults import closing
from fuzz.generate.faults.lines import split_line
from fuzz.generate.faults.patch import Patch, Term, Unsuitable
from fuzz.generate.faults.table import Broken, Fault, has_budgets
from fuzz.generate.faults.tally import Tally
from fuzz.generate.faults.verdict_files import repeat_line, unused_number
from oracle.graph import Graph
from oracle.literals import i32

MOST = {"too-many-bytes": 4096, "too-many-nodes": 99, "too-many-edges": 299, "too-costly": 999_999}
# The step of the verdict at which each budget, and each second fault, is looked at.
_STEPS = {
    "too-many-bytes": 1,
    "unknown-attribute": 2,
    "too-many-nodes": 3,
    "too-many-edges": 3,
    **dict.fromkeys(("dtype-mismatch", "bad-attribute", "unreachable-binding", "assert-count"), 4),
    "too-costly": 5,
}
_SECOND_FAULTS = [rule for rule in _STEPS if rule not in MOST]
_ATTEMPTS = 4


class _Growth:
    """A test without its assert yet. Each step keeps the value of `actual` and builds on it."""

    def __init__(self, p: Patch) -> None:
        self.p = p
        self.actual, self.expected = closing.subject(p)
        self._tally = Tally()
        for line in p.base:
            self._tally.add(split_line(str(line)))
        self._counted = 0
        for side in (self.actual, self.expected):
            self.tally.node(side.text)

    @property
    def tally(self) -> Tally:
        for line in self.p.lines[self._counted :]:
            self._tally.add(line)
        self._counted = len(self.p.lines)
        return self._tally

    def step(self, op: str) -> None:
        """One more node at most, sometimes under two names."""
        p, x = self.p, self.actual
        self.actual = p.op("cast", x, dtype=x.dtype) if op == "cast" else p.op(op, x, x)
        if p.choices.chance(0.08):
            self.actual = Term(repeat_line(p, p.lines[-1]), x.type)
        elif p.has("const") and p.choices.chance(0.08):
            self.actual = p.op("const", self.actual)


def _grow_nodes(g: _Growth, total: int) -> None:
    # The assert is one more.
    while g.tally.nodes < total - 1:
        room = total - 1 - g.tally.nodes
        if room > 8 and g.p.choices.chance(0.05):
            g.actual = closing.feed(g.p, g.actual, [g.p.index(g.p.stack([room, 0]), 0)])
        else:
            g.step(g.p.pick_op("max cast"))


def _grow_edges(g: _Growth, total: int) -> None:
    # The assert has two, and so has each index.
    while (room := total - 2 - g.tally.edges) > 0:
        if room < 3:
            g.step("cast")
        else:
            width = min(room - 2, g.p.choices.pick([20, 60, 300]))
            g.actual = g.p.index(g.p.stack([g.actual] * width), 0)


def _grow_cost(g: _Growth, total: int) -> None:
    """Nested bodies, each of which calls the one before several times.

    Most of the cost is one wide stack in the innermost body, which is quick to evaluate.
    """
    p = g.p
    has_limits = p.choices.chance(0.5)
    param_cost = 3 if has_limits else 1
    # Outside the body there will be a call, a cast and a where.
    cost, levels = total - g.tally.cost(g.actual.text) - 3, []
    while cost > 130:
        calls = p.choices.pick([2, 3, 3, 4]) if cost > 400 else 2
        each, spare = divmod(cost - param_cost, calls)
        levels.append((calls, spare))
        cost = each - 1
    x = p.param_on(0, "i32", limits=(i32(0), i32(9)) if has_limits else None)
    body = p.index(p.stack([x] * (cost - param_cost - 1)), 0)
    for calls, spare in reversed(levels):
        result = x
        for _ in range(calls):
            result = p.call(body, result)
        for _ in range(spare):
            result = p.op("max", result, result)
        body = result
    flag = p.op("cast", p.call(body, 0), dtype="bool")
    g.actual = p.op("where", flag, g.actual, g.actual)


def _grow_bytes(g: _Growth, total: int) -> None:
    filler = g.p.choices.pick([" ", "\n", "\r\n", "#", "#", "#\xe9", "#\u20ac"])
    is_first = g.p.choices.chance(0.5)

    def pad(text: str) -> bytes:
        room = max(0, total - len(text.encode()))
        unit = filler.removeprefix("#").encode() or b"#"
        padding = b"#" * filler.startswith("#") + unit * ((room - 2) // len(unit))
        padding = padding.ljust(room, b"\n") if room > 1 else b"\n" * room
        return padding + text.encode() if is_first else text.encode() + padding

    g.p.garble = pad


_GROWERS: dict[str, Callable[[_Growth, int], None]] = {
    "too-many-bytes": _grow_bytes,
    "too-many-nodes": _grow_nodes,
    "too-many-edges": _grow_edges,
    "too-costly": _grow_cost,
}


def _add_second_fault(g: _Growth, rule: str | None) -> None:
    p = g.p
    if rule == "unreachable-binding":
        p.op("max", unused_number(p), 0)
    elif rule == "dtype-mismatch":
        g.actual = p.op("where", 1, g.actual, g.actual)
    elif rule in ("bad-attribute", "unknown-attribute"):
        g.actual = p.op("cast", g.actual, dtype=g.actual.dtype)
        p.lines[-1].set(*(("dtype", "int") if rule == "bad-attribute" else ("name", "x")))


def _grow(budget: str, excess: int, second_fault: str | None, p: Patch) -> None:
    """Raises Unsuitable unless the one budget is met exactly and the others are kept."""
    g, total = _Growth(p), MOST[budget] + excess
    _add_second_fault(g, second_fault)
    _GROWERS[budget](g, total)
    for _ in range(2 if second_fault == "assert-count" else 1):
        test = closing.write_assert(p, g.actual, g.expected)
    amounts = (len(p.garble(p.text())), g.tally.nodes, g.tally.edges, g.tally.cost(test.text))
    for rule, amount in zip(MOST, amounts, strict=True):
        p.require(amount == total if rule == budget else amount <= MOST[rule])


def at_budget_edge(choices: Choices, graph: Graph, features: frozenset[str]) -> Broken | None:
    """`graph` is a matching test in the week 1 bracket dialect. None if it is too large to grow."""
    if not graph.dialect.has_budgets:
        return None
    details = choices.bulk()
    for _ in range(_ATTEMPTS):
        # A test that matches at the edge of cost takes long to evaluate.
        budget = details.weighted({rule: 1 if rule == "too-costly" else 3 for rule in MOST})
        excess = details.below(2)
        second_fault = details.pick(_SECOND_FAULTS) if details.chance(0.3) else None
        p = Patch(details, graph, features)
        with suppress(Unsuitable):
            _grow(budget, excess, second_fault, p)
            broken = [budget] * excess + ([second_fault] if second_fault else [])
            name = _fault_name(budget, excess) + (f"-and-{second_fault}" if second_fault else "")
            first = min(broken, key=_STEPS.__getitem__, default=None)
            return Broken(p.garble(p.text()), name, first, p.files)
    return None


def _fault_name(budget: str, excess: int) -> str:
    unit = "cost" if budget == "too-costly" else budget.removeprefix("too-many-")
    return f"{unit}-{MOST[budget] + excess}"


FAULTS = [
    Fault(_fault_name(budget, 1), budget, frozenset(), 2, partial(_grow, budget, 1, None), has_budgets)
    for budget in MOST
]
