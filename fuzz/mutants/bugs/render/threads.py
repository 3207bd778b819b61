"""Bugs in the C of weeks 7 and 9: thread loops, private allocs, unrolling, i8 and mma."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.render import scalars
from oracle.render.index import Place
from oracle.render.kernel import Renderer
from oracle.schedule import Loop


@mutant("bracket", 7, "threads", hidden=True)
def private_alloc_shared(site: Site) -> None:
    """a thread loop's private alloc is one array, which each iteration zeroes"""
    site.set(Renderer, "alloc", lambda c, node: Place(c.writer.array(node.dtype, node.size, zeroed=True)))
    site.around(Renderer, "start_afresh")(lambda original, c, alloc, _: original(c, alloc, False))


@mutant("bracket", 7, "threads")
def private_alloc_carried(site: Site) -> None:
    """a thread loop is a plain loop, so its private allocs keep their values"""
    site.set(Renderer, "fits_a_thread", lambda c, counter: False)
    site.set(Renderer, "start_afresh", lambda c, alloc, is_threaded: None)


@mutant("bracket", 7, "threads", coincidence=True, hidden=True)
def upcast_run_on_threads(site: Site) -> None:
    """the first upcast loop goes to uir_parallel_for, though its iterations may share cells"""

    @site.around(Renderer, "emit_loop")
    def emit_loop(original: Original, c: Renderer, loop: Loop) -> None:
        counter = loop.counter
        if counter.attrs.axis == "upcast" and not c.threaded and c.fits_a_thread(counter):
            c.threaded.append(counter)
        original(c, loop)


@mutant("bracket", 9, "threads", coincidence=True)
def bytes_unsigned(site: Site) -> None:
    """an i8 is widened as if it were unsigned"""
    site.set_row(scalars.TEMPLATES, "i8_to_i32", "((int32_t)(uint8_t){0})")
