"""Bugs in how the C names, reads and writes memory."""

from collections.abc import Callable

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.render.index import Index, Place
from oracle.render.kernel import Renderer
from oracle.render.plan import ArrayPlan


@mutant("classic", 2, "render")
def view_offsets_not_added(site: Site) -> None:
    """a view of a view forgets its parent's offset"""

    @site.around(Renderer, "view")
    def view(_: Original, c: Renderer, node: Node) -> Place:
        return Place(c.places[node.args[0]].array, c.offset(node.args[1]))


@mutant("classic", 2, "render")
def allocs_share_storage(site: Site) -> None:
    """allocs of equal size and dtype are one array"""

    @site.around(Renderer, "alloc")
    def alloc(original: Original, c: Renderer, node: Node) -> Place:
        twins = (
            place for other, place in c.places.items() if other.op == "alloc" and other.attrs == node.attrs
        )
        return next(twins, None) or original(c, node)


@mutant("classic", 2, "schedule")
def store_before_load(site: Site) -> None:
    """a load reads memory where it is used, even after a store"""

    @site.around(Renderer, "emit_load")
    def emit_load(original: Original, c: Renderer, load: Node) -> None:
        if load.shape or load in c.outer:
            original(c, load)
        else:
            c.scalars[load] = c.places[load.args[0]].cell


@mutant("classic", 2, "render", hidden=True)
def alloc_uninitialised(site: Site) -> None:
    """an alloc is not set to zero"""
    site.around(Renderer, "alloc")(lambda _, c, node: Place(c.writer.array(node.dtype, node.size)))


def _fuse_with_store(site: Site, is_taken_as_safe: Callable[[Node, Node], bool]) -> None:
    """A load gets no copy if the store that reads it last is the only one in its way, and looks safe."""

    @site.around(ArrayPlan, "is_overwritten")
    def is_overwritten(original: Original, plan: ArrayPlan, load: Node) -> bool:
        first, last = plan._steps[load], plan._last_read(load)
        in_the_way = [step for step in plan._store_steps[load.storage] if first < step <= last]
        if in_the_way == [last] and is_taken_as_safe(load.args[0], list(plan.homes)[last].args[0]):
            return False
        return bool(original(plan, load))


@mutant("classic", 5, "rangeify", coincidence=True)
def in_place_store_fused(site: Site) -> None:
    """a store back into the loaded view is fused with its reads"""
    _fuse_with_store(site, lambda source, target: source is target)


@mutant("bracket", 4, "rangeify", coincidence=True)
def shifted_store_races(site: Site) -> None:
    """two different views of one buffer are taken not to overlap"""
    _fuse_with_store(site, lambda source, target: source.is_view and target.is_view and source is not target)


@mutant("classic", 4, "rangeify", large=True)
def long_copy_unrolled(site: Site) -> None:
    """a copy gets a line for each element, past the size limit"""

    @site.around(Renderer, "copy")
    def copy(_: Original, c: Renderer, value: Node, target: Place) -> None:
        for at in map(Index, range(value.size)):
            c.writer.line(f"{target.moved(at).cell} = {c.places[value].moved(at).cell};")
