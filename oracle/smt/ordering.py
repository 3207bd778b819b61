"""Loads, stores and loops as events, and what the versions demand of their order in each block.

This shares the homes with `oracle.schedule`, and nothing else.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from oracle.accesses import versions_read
from oracle.graph import Home, Node, walk
from oracle.limits import Limit
from oracle.schedule import Block, Loop
from oracle.smt.script import Answer, Query

# A load, a store, an mma, or a range, which stands for its whole loop.
Event = Node
Order = list[Event]
_EVENT_OPS = ("load", "store", "mma", "range")
# A long sum of loads waits for a number of events that grows with its length squared.
WAITS = Limit(300_000, "pairs of statements to order")
EVENTS = Limit(2000, "loads, stores and loops of one block for Z3 to order")


class Reason(NamedTuple):
    """`later` needs the result of `earlier`, or else overwrites the version that `earlier` reads."""

    earlier: Node
    later: Node
    overwrites: bool


class Timeline:
    """The events of one block, in order of definition, and which must precede which, by their numbers."""

    def __init__(self, events: list[Event], reasons: Mapping[tuple[Event, Event], Reason]) -> None:
        self.events = events
        number = {event: at for at, event in enumerate(events)}
        self.before = {(number[first], number[second]): why for (first, second), why in reasons.items()}

    @property
    def is_in_order(self) -> bool:
        """Whether the order of definition will do, so that there is nothing to ask."""
        return all(first < second for first, second in self.before)

    def free_pairs(self) -> list[tuple[int, int]]:
        """The pairs that may run either way round, other than two loads."""
        count = len(self.events)
        later = [0] * count
        for first, second in self.before:
            later[first] |= 1 << second
        for middle in range(count):
            later = [mask | later[middle] if mask >> middle & 1 else mask for mask in later]
        return [
            (first, second)
            for second in range(count)
            for first in range(second)
            if not (later[first] >> second & 1 or later[second] >> first & 1)
            and not self.events[first].op == self.events[second].op == "load"
        ]

    def query(self, *also: tuple[int, int], wants_core: bool = False) -> Query:
        """Is there an order, with the pairs in `also` running that way round? Raises Refused."""
        EVENTS.enforce(len(self.events))
        times = tuple(f"e{at}" for at in range(len(self.events)))
        lines = [f"(declare-const {time} Int)" for time in times]
        for first, second in sorted({*self.before, *also}):
            condition = f"(< e{first} e{second})"
            named = f"(! {condition} :named c{first}_{second})" if wants_core else condition
            lines.append(f"(assert {named})")
        return Query("\n".join(lines), "integers", times, wants_core)

    def order(self, answer: Answer, backwards: bool = False) -> Order:
        """Events at the same time may run in any order: that of definition, or its reverse."""
        numbers = range(len(self.events))
        ties = reversed(numbers) if backwards else numbers
        return [self.events[at] for at in sorted(ties, key=lambda at: answer.values[f"e{at}"])]

    def conflict(self, answer: Answer) -> list[tuple[Event, Event, Reason]]:
        """The cycle in a minimal core, each link leading to the next."""
        following = {first: then for first, then in self.before if f"c{first}_{then}" in answer.core}
        links, at = [], min(following)
        while at in following:
            then = following.pop(at)
            links.append((self.events[at], self.events[then], self.before[at, then]))
            at = then
        return links


class Ordering:
    """The timeline of each block that the cone of `roots` runs in. Raises Refused if they are too large."""

    def __init__(self, roots: Iterable[Node], homes: Mapping[Node, Home]) -> None:
        self.nodes = nodes_to_run(roots, homes)
        # A node's path names what stands for it in each block, from the outermost in.
        self._paths = {node: _path(node, homes[node]) for node in self.nodes}
        self._members: dict[Home, list[Node]] = {(): []}
        self._needs: dict[Node, dict[Node, Reason]] = {}
        for node in self.nodes:
            if node.op != "end":
                self._members.setdefault(self._paths[node][:-1], []).append(node)
                self._needs[node] = {}
        for reason in reasons_among(self.nodes):
            for first, second in zip(self._paths[reason.earlier], self._paths[reason.later], strict=False):
                if first is not second:
                    self._needs[second].setdefault(first, reason)
                    break
        self._ends = {node.args[-1]: node.id for node in self.nodes if node.op == "end"}
        self.timelines = {home: self._timeline(members) for home, members in self._members.items()}

    def _timeline(self, members: list[Node]) -> Timeline:
        """Arithmetic takes no time of its own, but hands on what it waits for."""
        waits: dict[Node, dict[Event, Reason]] = {}
        events, count = [node for node in members if node.op in _EVENT_OPS], 0
        for node in [*(node for node in members if node.op not in _EVENT_OPS), *events]:
            found = waits[node] = {}
            for earlier, reason in self._needs[node].items():
                if earlier.op in _EVENT_OPS:
                    found[earlier] = reason
                elif not _is_implied(node, earlier):
                    for event, origin in waits[earlier].items():
                        found.setdefault(event, Reason(origin.earlier, reason.later, False))
            count += len(found)
            WAITS.enforce(count)
        events.sort(key=lambda event: self._ends.get(event, event.id))
        return Timeline(events, {(first, then): why for then in events for first, why in waits[then].items()})

    def block(self, orders: Mapping[Home, Order]) -> Block:
        """A schedule with the events in these orders, and all else as late as it can be."""
        blocks: dict[Home, Block] = {home: [] for home in self._members}
        for home, members in self._members.items():
            unplaced = {node for node in members if node.op not in _EVENT_OPS}
            for event in orders.get(home, self.timelines[home].events):
                blocks[home] += self._take_needs(event, unplaced)
                is_loop = event.op == "range"
                blocks[home].append(Loop(event, blocks.get((*home, event), [])) if is_loop else event)
            blocks[home] += [node for node in members if node in unplaced]
        return blocks[()]

    def _take_needs(self, event: Event, unplaced: set[Node]) -> list[Node]:
        taken = [event]
        for node in taken:
            needed = unplaced.intersection(self._needs[node])
            unplaced -= needed
            taken += needed
        return sorted(taken[1:], key=lambda node: node.id)

    def broken_by(self, block: Block) -> Reason | None:
        """A demand that someone else's schedule of the same cone does not meet."""
        position: dict[Node, int] = {}
        blocks = [block]
        for items in blocks:
            for at, item in enumerate(items):
                position[item.counter if isinstance(item, Loop) else item] = at
                if isinstance(item, Loop):
                    blocks.append(item.body)
        for node, needs in self._needs.items():
            for earlier, reason in needs.items():
                if position.get(earlier, len(position)) >= position.get(node, -1):
                    return reason
        return None


def nodes_to_run(roots: Iterable[Node], homes: Mapping[Node, Home]) -> list[Node]:
    """In order of definition: the cone, and the range of every loop that a part of it sits in."""
    found: set[Node] = set()
    missing = set(roots)
    while missing:
        added = walk(missing, found)
        found.update(added)
        missing = {counter for node in added for counter in homes[node]} - found
    return sorted(found, key=lambda node: node.id)


def reasons_among(nodes: Sequence[Node]) -> Iterator[Reason]:
    loads: dict[Node, list[Node]] = {}
    for node in nodes:
        for version in versions_read(node):
            loads.setdefault(version, []).append(node)
    for node in nodes:
        for operand in node.inputs:
            yield Reason(operand, node, False)
        if node.writes:
            for load in loads.get(node.version, ()):
                yield Reason(load, node, True)


def _is_implied(node: Node, operand: Node) -> bool:
    """Whether `node` is an after whose effect overwrites that version, and so has waited for it already."""
    return node.op == "after" and any(store.version is operand for store in node.args[1].stores)


def _path(node: Node, home: Home) -> Home:
    if node.op == "range":
        return home
    return (*home, node.args[-1] if node.op == "end" else node)
