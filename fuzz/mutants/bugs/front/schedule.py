"""Bugs in where a load runs."""

from collections.abc import Iterator, Sequence

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle import schedule
from oracle.graph import Home, Node, users_of, walk
from oracle.placement import home_of_uses


@mutant("classic", 2, "schedule")
def cycle_accepted(site: Site) -> None:
    """a load is taken always to fit before the store that overwrites it"""

    @site.around(schedule, "_edges")
    def edges(original: Original, cone: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
        # Never looking for a cycle comes to dropping the edge that would close it.
        return (edge for edge in original(cone) if edge[0].op != "load" or edge[1] not in walk([edge[0]]))


@mutant("classic", 3, "schedule")
def load_never_sinks(site: Site) -> None:
    """a load stays outside the loop that overwrites it"""
    site.change(sink=lambda homes: homes)


@mutant("bracket", 3, "schedule")
def load_always_sinks(site: Site) -> None:
    """a load moves into each loop that uses it, and is read afresh"""

    def sink(homes: dict[Node, Home]) -> dict[Node, Home]:
        # The first loop that uses the load takes it, whether or not something outside needs it too.
        sunk = dict(homes)
        for load, users in users_of(homes).items():
            if load.op == "load":
                inside = [
                    user for user in users if len(homes[user]) > len(homes[load]) and user.op != "range"
                ]
                sunk[load] = max(homes[load], home_of_uses(inside or users, homes), key=len)
        return sunk

    site.change(sink=sink)


@mutant("classic", 3, "schedule", coincidence=True)
def load_sinks_for_its_own_view(site: Site) -> None:
    """a load sinks only if a store goes through the very same view"""
    sound = site.dialect.sink

    def sink(homes: dict[Node, Home]) -> dict[Node, Home]:
        targets = {node.args[0] for node in homes if node.op == "store"}
        return {
            node: homes[node] if node.op == "load" and node.args[0] not in targets else home
            for node, home in sound(homes).items()
        }

    site.change(sink=sink)


@mutant("bracket", 3, "schedule")
def load_sinks_one_level(site: Site) -> None:
    """a load sinks only into the outermost loop of a nest"""
    sound = site.dialect.sink

    def sink(homes: dict[Node, Home]) -> dict[Node, Home]:
        return {node: home[: len(homes[node]) + 1] for node, home in sound(homes).items()}

    site.change(sink=sink)
