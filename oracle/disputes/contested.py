"""The loads whose place among the loops decides what they read."""

from collections.abc import Iterable
from typing import NamedTuple

from oracle.flatten import Flat
from oracle.graph import Home, Node, users_of, walk
from oracle.placement import common_prefix, home_of_load


class Contested(NamedTuple):
    """A load that runs, of a version that a loop overwrites."""

    load: Node
    unsunk: Home
    home: Home
    store_home: Home
    users: list[Node]  # The live ones.

    def differs_at(self, home: Home) -> bool:
        """Only the loops that a load shares with the store change what it sees."""
        return common_prefix(home, self.store_home) != common_prefix(self.home, self.store_home)

    def differs_if_used_in(self, wanted: Home) -> bool:
        return self.differs_at(home_of_load(self.unsunk, wanted, self.store_home))


def contested_loads(flat: Flat, roots: Iterable[Node]) -> list[Contested]:
    """`roots` are nodes of the program as written."""
    homes = flat.homes
    unsunk, users = flat.graph.dialect.place(list(homes)), users_of(homes)
    stores = {node.version: homes[node] for node in homes if node.writes}
    return [
        Contested(node, unsunk[node], homes[node], stores[node.version], users[node])
        for node in walk(flat.image[root] for root in roots)
        if node.op == "load" and node in users and len(stores.get(node.version, ())) > len(unsunk[node])
    ]
