"""Bugs in launches, in the test for kernel form, and in the use of devices."""

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node
from oracle.kernel_form import Share
from oracle.render.cuda import HostRenderer
from oracle.render.cuda_kernel import KernelRenderer
from oracle.render.index import Index


@mutant("bracket", 8, "kernels", coincidence=True)
def block_rounded_up(site: Site) -> None:
    """a block of over 32 threads is rounded up to whole warps, and the spare threads run too"""

    @site.around(HostRenderer, "launch")
    def launch(
        original: Original, c: HostRenderer, name: str, blocks: str, threads: int, *rest: object
    ) -> None:
        original(c, name, blocks, threads if threads < 32 else -(-threads // 32) * 32, *rest)


@mutant("bracket", 8, "kernels")
def host_stores_dropped(site: Site) -> None:
    """a store outside every kernel is left out, where the program should be refused"""

    @site.around(HostRenderer, "obstacles")
    def obstacles(original: Original, c: HostRenderer) -> list[tuple[Node, str]]:
        return [(node, facts) for node, facts in original(c) if not node.writes]


@mutant("bracket", 10, "devices", hidden=True)
def devices_not_awaited(site: Site) -> None:
    """the results are copied back with no UIR_SYNC"""
    site.set(HostRenderer, "wait", lambda c: None)


@mutant("bracket", 10, "devices", hidden=True)
def replicas_never_freed(site: Site) -> None:
    """only shards are freed"""
    site.around(HostRenderer, "free")(lambda original, c, share: share.stride and original(c, share))


@mutant("bracket", 10, "devices", coincidence=True)
def outputs_not_copied_in(site: Site) -> None:
    """a buffer that the kernels write and never load starts unset on its device"""

    @site.around(HostRenderer, "copy_in")
    def copy_in(original: Original, c: HostRenderer, share: Share) -> None:
        is_read = any(node.op in ("load", "mma") and node.storage is share.buffer for node in c.homes)
        if is_read or not share.is_written:
            original(c, share)


@mutant("bracket", 10, "devices")
def inputs_never_sharded(site: Site) -> None:
    """every device gets the whole of each buffer that it only reads"""

    @site.around(HostRenderer, "shares_in")
    def shares_in(original: Original, c: HostRenderer, device: Node) -> list[Share]:
        return [each if each.is_written else each._replace(stride=None) for each in original(c, device)]


@mutant("bracket", 10, "devices")
def inputs_copied_back(site: Site) -> None:
    """shards that were only read are copied back too"""

    @site.around(HostRenderer, "copy_out")
    def copy_out(original: Original, c: HostRenderer, share: Share) -> None:
        original(c, share._replace(is_written=bool(share.stride)))


@mutant("bracket", 10, "devices")
def input_shard_not_rebased(site: Site) -> None:
    """a shard that is only read is indexed as if it were the whole buffer"""

    @site.around(KernelRenderer, "shard_offset")
    def shard_offset(original: Original, c: KernelRenderer, share: Share) -> object:
        return original(c, share) if share.is_written else Index()


@mutant("bracket", 10, "devices", coincidence=True)
def shards_evenly_spaced(site: Site) -> None:
    """a shard starts at its even share of the buffer, whatever its stride"""

    @site.around(HostRenderer, "origin")
    def origin(original: Original, c: HostRenderer, share: Share) -> object:
        homes = (home for node, home in c.homes.items() if node.is_view and node.storage is share.buffer)
        devices = next((int(home[0].interval.hi) + 1 for home in homes if home), 1)
        return original(c, share._replace(stride=share.stride and share.buffer.size // devices))


@mutant("bracket", 10, "devices", coincidence=True, hidden=True)
def elements_of_four_bytes(site: Site) -> None:
    """a shard of i8 or bool is copied at four bytes an element"""
    site.set(Share, "bytes", property(lambda share: 4 * (share.stride or share.buffer.size)))


@mutant("bracket", 10, "devices", coincidence=True)
def first_device_not_restored(site: Site) -> None:
    """a kernel after a device loop is launched on the last device"""
    site.around(HostRenderer, "select")(lambda original, c, device: device != "0" and original(c, device))
