"""Bugs in how the C names, reads and writes memory."""

from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render.index import Place
from oracle.render.kernel import Renderer


def view_offsets_not_added(site: Site) -> None:
    @site.around(Renderer, "view")
    def view(_: Original, c: Renderer, node: Node) -> Place:
        return Place(c.places[node.args[0]].array, c.offset(node.args[1]))


def allocs_share_storage(site: Site) -> None:
    @site.around(Renderer, "alloc")
    def alloc(original: Original, c: Renderer, node: Node) -> Place:
        twins = (
            place for other, place in c.places.items() if other.op == "alloc" and other.attrs == node.attrs
        )
        return next(twins, None) or original(c, node)


def store_before_load(site: Site) -> None:
    @site.around(Renderer, "emit_load")
    def emit_load(original: Original, c: Renderer, load: Node) -> None:
        if load.shape or load in c.outer:
            original(c, load)
        else:
            c.scalars[load] = c.places[load.args[0]].cell
