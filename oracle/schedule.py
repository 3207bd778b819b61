"""The order in which a cone runs: nested blocks of nodes and loops."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oracle.accesses import versions_read
from oracle.diagnostics import Invalid
from oracle.graph import Home, Node, walk
from oracle.placement import common_prefix


class Loop(NamedTuple):
    counter: Node
    body: "Block"


# Ranges and ends are not items: a Loop stands for both.
Block = list[Node | Loop]


def schedule(roots: Sequence[Node], homes: dict[Node, Home]) -> Block:
    """Raises Invalid if the items of some block have to precede each other."""
    cone = cone_with_loops(roots, homes)
    if _is_straight(cone):
        return list(cone)
    # Within a block, a loop is represented by its range, at the place of its end in the walk.
    position = {node: at for at, node in enumerate(cone)}
    for node in cone:
        if node.op == "end":
            position[node.args[-1]] = position[node]
    items: dict[Home, list[Node]] = {(): []}
    for node in cone:
        if node.op != "end":
            items.setdefault(homes[node][:-1] if node.op == "range" else homes[node], []).append(node)
    before: dict[Node, set[Node]] = {}
    for first, second in _edges(cone):
        first_item, second_item = _items_of(first, second, homes)
        if first_item is not second_item:
            before.setdefault(second_item, set()).add(first_item)

    blocks: dict[Home, Block] = {home: [] for home in items}
    for home, members in items.items():
        for item in _in_order(members, before, position):
            blocks[home].append(Loop(item, blocks.get(homes[item], [])) if item.op == "range" else item)
    return blocks[()]


def homes_in(block: Block, home: Home = ()) -> dict[Node, Home]:
    """The place of each node of a schedule. A range is inside its own loop."""
    homes: dict[Node, Home] = {}
    for item in block:
        if isinstance(item, Loop):
            homes[item.counter] = (*home, item.counter)
            homes |= homes_in(item.body, homes[item.counter])
        else:
            homes[item] = home
    return homes


def _is_straight(cone: Sequence[Node]) -> bool:
    """Whether the walk will do as it is: it has no loop, and no load of a version that it has overwritten."""
    overwritten: set[Node] = set()
    for node in cone:
        if node.op == "range" or not overwritten.isdisjoint(versions_read(node)):
            return False
        if node.writes:
            overwritten.add(node.version)
    return True


def cone_with_loops(roots: Sequence[Node], homes: dict[Node, Home]) -> list[Node]:
    """The walk, and then the range of each loop that it sits in without depending on it."""
    cone = walk(roots)
    while True:
        known = set(cone)
        missing = [counter for node in cone for counter in homes[node] if counter not in known]
        if not missing:
            return cone
        cone += walk(missing, known)


def _edges(cone: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    stores = {node.version: node for node in cone if node.writes}
    for node in cone:
        for operand in node.inputs:
            if operand.op != "range":
                yield operand, node
        yield from ((node, stores[version]) for version in versions_read(node) if version in stores)


def _items_of(first: Node, second: Node, homes: dict[Node, Home]) -> tuple[Node, Node]:
    """The items that stand for two nodes in the innermost block that holds both."""
    first_home, second_home = homes[first], homes[second]
    if first_home == second_home and first.op != "end" != second.op:
        return first, second
    depth = len(common_prefix(first_home, second_home))
    return _item(first, first_home, depth), _item(second, second_home, depth)


def _item(node: Node, home: Home, depth: int) -> Node:
    if len(home) > depth:
        return home[depth]
    return node.args[-1] if node.op == "end" else node


def _in_order(items: list[Node], before: dict[Node, set[Node]], position: dict[Node, int]) -> list[Node]:
    """Items in walk order, each preceded by those of its predecessors that are not out yet."""
    emitted: dict[Node, None] = {}
    waiting: dict[Node, None] = {}
    pending = [(item, False) for item in sorted(items, key=position.__getitem__, reverse=True)]
    while pending:
        item, is_ready = pending.pop()
        if is_ready:
            del waiting[item]
            emitted[item] = None
        elif item in waiting:
            raise _cycle(list(waiting), item)
        elif item not in emitted:
            earlier = [other for other in before.get(item, ()) if other not in emitted]
            if not earlier:
                emitted[item] = None
                continue
            waiting[item] = None
            pending.append((item, True))
            pending += [(other, False) for other in sorted(earlier, key=position.__getitem__, reverse=True)]
    return list(emitted)


def _cycle(waiting: list[Node], item: Node) -> Invalid:
    cycle = waiting[waiting.index(item) :][::-1]
    labels = [f"the loop of {node.label}" if node.op == "range" else node.label for node in cycle]
    shown = labels if len(labels) <= 12 else [*labels[:6], "...", *labels[-5:]]
    chain = " -> ".join([*shown, labels[0]])
    return Invalid("ordering-cycle", f"each must run before the next: {chain}", max(n.line for n in cycle))
