"""Bugs in shared memory, in the indices of threads, and in tiles."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.accesses import Access
from oracle.graph import Node
from oracle.ops import TILE
from oracle.render.cuda_kernel import KernelRenderer


def _rewrite_text(site: Site, old: str, new: str) -> None:
    site.around(KernelRenderer, "function")(lambda original, c, name: original(c, name).replace(old, new))


@mutant("bracket", 8, "kernels", hidden=True)
def shared_not_zeroed(site: Site) -> None:
    """shared memory starts as it is found"""
    site.set(KernelRenderer, "zero", lambda c, alloc: None)


@mutant("bracket", 8, "kernels", coincidence=True, hidden=True)
def one_cell_zeroed_a_thread(site: Site) -> None:
    """each thread zeroes one cell, however long the shared array is"""

    @site.around(KernelRenderer, "zero")
    def zero(_: Original, c: KernelRenderer, alloc: Node) -> None:
        c.writer.line(f"if ((int)threadIdx.x < {alloc.size}) {c.places[alloc].array}[threadIdx.x] = 0;")


@mutant("bracket", 8, "kernels", coincidence=True, hidden=True)
def only_first_alloc_zeroed(site: Site) -> None:
    """of several shared arrays, only the first is zeroed"""
    site.around(KernelRenderer, "zero")(
        lambda original, c, alloc: alloc is c.allocs[0] and original(c, alloc)
    )


@mutant("bracket", 8, "kernels")
def shared_kept_in_registers(site: Site) -> None:
    """each thread has a copy of shared memory, whoever reads its cells"""

    @site.around(KernelRenderer, "shared_declaration")
    def declaration(original: Original, c: KernelRenderer, alloc: Node, name: str) -> str:
        return str(original(c, alloc, name)).removeprefix("__shared__ ").replace(";", " = {};")


@mutant("bracket", 8, "kernels", coincidence=True, hidden=True)
def unsigned_indices(site: Site) -> None:
    """threadIdx.x and blockIdx.x are used as they are, and a GPU has them unsigned"""
    site.set(KernelRenderer, "index_variable", lambda c, expression: f"({expression})")


@mutant("bracket", 9, "kernels", hidden=True)
def warp_index_unscaled(site: Site) -> None:
    """the range of a warp loop is threadIdx.x / 16"""
    _rewrite_text(site, "threadIdx.x / 32", "threadIdx.x / 16")


@mutant("bracket", 9, "kernels", hidden=True)
def shared_unaligned(site: Site) -> None:
    """a shared array that holds tiles has no alignment"""
    _rewrite_text(site, "__align__(32) ", "")


@mutant("bracket", 9, "kernels")
def accumulator_zeroed(site: Site) -> None:
    """an mma overwrites its tile and does not add to it"""
    site.set(KernelRenderer, "load_accumulator", lambda c, *_: c.writer.line("wmma::fill_fragment(c, 0);"))


@mutant("bracket", 9, "kernels")
def second_tile_column_major(site: Site) -> None:
    """the tile b is read as column-major, as in NVIDIA's samples"""
    _rewrite_text(site, "wmma::row_major> b;", "wmma::col_major> b;")


@mutant("bracket", 9, "kernels", coincidence=True)
def shared_tiles_dense(site: Site) -> None:
    """a tile in shared memory has rows of 16, whatever the mma says"""

    @site.around(KernelRenderer, "tile")
    def tile(original: Original, c: KernelRenderer, access: Access) -> object:
        return original(c, access._replace(row_stride=TILE) if access.storage in c.allocs else access)
