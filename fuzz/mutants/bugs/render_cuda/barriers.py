"""Barriers that are missing, too weak, or not reached by every thread."""

from collections.abc import Callable

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.ops import WARP
from oracle.render.cuda_kernel import KernelRenderer
from oracle.schedule import Loop


def _no_barrier_after(site: Site, is_skipped: Callable[[KernelRenderer, Node], bool]) -> None:
    @site.around(KernelRenderer, "barrier_after")
    def barrier_after(original: Original, c: KernelRenderer, phase: Loop) -> None:
        if not is_skipped(c, phase.counter):
            original(c, phase)


@mutant("bracket", 8, "barriers", hidden=True)
def no_barrier_after_local(site: Site) -> None:
    """a local loop ends without a barrier"""
    _no_barrier_after(site, lambda _, phase: phase.attrs.axis == "local")


@mutant("bracket", 9, "barriers", hidden=True)
def no_barrier_after_warp(site: Site) -> None:
    """a warp loop ends without a barrier"""
    _no_barrier_after(site, lambda _, phase: phase.attrs.axis == "warp")


@mutant("bracket", 8, "barriers", coincidence=True)
def last_barrier_dropped(site: Site) -> None:
    """the last phase gets no barrier, even if a loop repeats it"""

    def is_last(c: KernelRenderer, phase: Node) -> bool:
        return phase is [node for node in c.plan.homes if node.attrs.axis in ("local", "warp")][-1]

    _no_barrier_after(site, is_last)


@mutant("bracket", 8, "barriers", coincidence=True)
def no_barrier_after_reads(site: Site) -> None:
    """a phase that writes no shared memory gets no barrier"""

    def only_reads(c: KernelRenderer, phase: Node) -> bool:
        inside = (node for node, home in c.plan.homes.items() if phase in home)
        return not any(node.writes and node.storage in c.allocs for node in inside)

    _no_barrier_after(site, only_reads)


@mutant("bracket", 8, "barriers", coincidence=True, hidden=True)
def no_barrier_before_phase(site: Site) -> None:
    """a phase may overwrite what a slower thread is still loading outside it"""
    site.set(KernelRenderer, "barrier_before", lambda c, phase: None)


@mutant("bracket", 8, "barriers", coincidence=True, hidden=True)
def small_block_taken_for_warp(site: Site) -> None:
    """a block of under 64 threads is one warp, so __syncwarp does for it"""

    @site.around(KernelRenderer, "barrier_after")
    def barrier_after(original: Original, c: KernelRenderer, phase: Loop) -> None:
        if c.threads // WARP == 1:
            c.writer.line("__syncwarp();")
        else:
            original(c, phase)


@mutant("bracket", 8, "barriers", hidden=True)
def no_barrier_after_zeroing(site: Site) -> None:
    """the first phase starts while others are still zeroing shared memory"""
    site.set(KernelRenderer, "zero_shared", lambda c: [c.zero(alloc) for alloc in c.allocs])


@mutant("bracket", 8, "barriers", coincidence=True)
def barrier_inside_zeroing_loop(site: Site) -> None:
    """each pass of the zeroing loop has a barrier, which threads with fewer cells miss"""

    @site.around(KernelRenderer, "zero")
    def zero(_: Original, c: KernelRenderer, alloc: Node) -> None:
        with c.writer.scope(f"for (int z = threadIdx.x; z < {alloc.size}; z += {c.threads}) {{"):
            c.writer.line(f"{c.places[alloc].array}[z] = 0; __syncthreads();")
