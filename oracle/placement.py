"""Where each live node sits among the loops."""

from collections.abc import Iterable, Sequence
from functools import reduce

from oracle import limits
from oracle.diagnostics import Invalid
from oracle.graph import Graph, Home, Node, users_of, walk


def homes_of(graph: Graph) -> dict[Node, Home]:
    """The home of every live node, in order of definition. Nodes that are not live have none."""
    return graph.derived(_homes)


def _homes(graph: Graph) -> dict[Node, Home]:
    live = sorted(walk(node for node in graph.nodes if not node.open), key=lambda node: node.id)
    return graph.dialect.sink(graph.dialect.place(live))


def sunk_loads(graph: Graph) -> set[Node]:
    """The loads that run inside a loop which they do not depend on."""
    homes = homes_of(graph)
    return {node for node, home in graph.dialect.place(list(homes)).items() if homes[node] != home}


def place_by_open_ranges(live: Sequence[Node]) -> dict[Node, Home]:
    """Each node is only inside the loops that it depends on."""
    nests = nests_of(live, {})
    return {node: innermost(node, map(nests.__getitem__, node.open)) if node.open else () for node in live}


def nests_of(live: Sequence[Node], listed: dict[Node, list[Node]]) -> dict[Node, Home]:
    """For each range, the home of its loop's body. `listed` names more ranges for an end to be inside."""
    nests: dict[Node, Home] = {}
    # The end of an outer loop is defined after those of the loops inside it.
    for end in reversed([node for node in live if node.op == "end"]):
        around = innermost(end, (nests[counter] for counter in (*end.open, *listed.get(end, ()))))
        limits.LOOP_DEPTH.enforce(len(around) + 1)
        nests[end.args[-1]] = (*around, end.args[-1])
    return nests


def innermost(node: Node, homes: Iterable[Home]) -> Home:
    deepest: Home = ()
    for home in homes:
        outer, deepest = (deepest, home) if len(home) > len(deepest) else (home, deepest)
        if deepest[: len(outer)] != outer:
            loops = f"{outer[-1].label} and of {deepest[-1].label}"
            raise Invalid("loops-not-nested", f"{node.label} is in the loops of {loops}", node.line)
    return deepest


def common_prefix(a: Home, b: Home) -> Home:
    shared = 0
    while shared < len(a) and shared < len(b) and a[shared] is b[shared]:
        shared += 1
    return a[:shared]


def home_of_uses(users: Sequence[Node], homes: dict[Node, Home]) -> Home:
    """The innermost loops around all of `users`. A range uses its bound before its own loop starts."""
    return reduce(common_prefix, (homes[user][:-1] if user.op == "range" else homes[user] for user in users))


def home_of_load(own: Home, of_uses: Home, of_store: Home) -> Home:
    """A load moves to its uses if the first loop that it would enter overwrites its version."""
    entered = len(own) + 1
    return of_uses if len(of_uses) >= entered and of_store[:entered] == of_uses[:entered] else own


def sink_loads(homes: dict[Node, Home]) -> dict[Node, Home]:
    stores = {node.version: homes[node] for node in homes if node.writes and homes[node]}
    if not stores:
        return homes
    return homes | {
        load: home_of_load(homes[load], home_of_uses(users, homes), stores[load.version])
        for load, users in users_of(homes).items()
        if load.op == "load" and load.version in stores
    }
