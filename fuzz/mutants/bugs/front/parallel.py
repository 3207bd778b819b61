"""Rules of weeks 7-10 that are missing, too lax or too strict."""

from collections.abc import Iterable

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.accesses import Access
from oracle.checks import races
from oracle.checks.races import Contended, Digit
from oracle.graph import Node
from oracle.ops import AXES


def _excuse(site: Site, rule: str) -> None:
    @site.around(races, "breach_in")
    def breach_in(original: Original, *args: object) -> object:
        return found if (found := original(*args)) and found[0] != rule else None


@mutant("bracket", 7, "check")
def nested_threads_accepted(site: Site) -> None:
    """a thread loop may hold another"""
    site.drop_rule("nested-parallel-loops")


@mutant("bracket", 7, "check", coincidence=True)
def widest_upcast_refused(site: Site) -> None:
    """an upcast loop must have fewer than 32 iterations"""
    site.set_row(AXES, "upcast", (AXES["upcast"][0], 31))


@mutant("bracket", 7, "check")
def slices_checked_on_stores_only(site: Site) -> None:
    """a thread loop may load from anywhere in memory that it writes"""

    @site.around(races, "slice_breach")
    def slice_breach(original: Original, counter: Node, checked: Iterable[Access]) -> object:
        return original(counter, [each for each in checked if each.is_write])


@mutant("bracket", 7, "check")
def strides_may_differ(site: Site) -> None:
    """each access to one memory may have a stride of its own"""
    _excuse(site, "slice-mismatch")


@mutant("bracket", 8, "check")
def block_sizes_may_differ(site: Site) -> None:
    """the phases of a kernel need not have one size"""
    site.drop_rule("block-size-mismatch")


@mutant("bracket", 8, "check", coincidence=True)
def digits_may_touch(site: Site) -> None:
    """a coefficient may equal the reach of the digits below it"""

    @site.around(races, "carry")
    def carry(original: Original, digits: list[Digit]) -> object:
        return found if (found := original(digits)) and found[0].coefficient < found[1] else None


@mutant("bracket", 8, "check")
def phases_unchecked_on_shared(site: Site) -> None:
    """shared memory is exempt from the digit rule in a phase, as it is in its kernel"""

    @site.around(races, "digit_breach")
    def digit_breach(original: Original, loop: Contended, *rest: object) -> object:
        return None if loop.accesses[0].storage.op == "alloc" else original(loop, *rest)


@mutant("bracket", 9, "check")
def misaligned_tile_accepted(site: Site) -> None:
    """a tile may start anywhere"""
    site.drop_rule("mma-misaligned")


@mutant("bracket", 10, "check", coincidence=True)
def short_last_shard_accepted(site: Site) -> None:
    """the last shard may reach past the end of its buffer, if no access does"""
    _excuse(site, "shard-too-long")
