"""Bugs in the verdict command around the evaluation: budgets, reports, and many files in one call."""

import re
from contextlib import suppress
from dataclasses import replace

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle import verdict
from oracle.diagnostics import Invalid
from oracle.dialects.bracket import verdict_files
from oracle.graph import Graph, Type, slot_of


def _move_limit(site: Site, moved: str, by: int) -> None:
    @site.around(verdict_files, "_within")
    def within(original: Original, rule: str, amount: int, most: int, unit: str) -> None:
        original(rule, amount, most + by if rule == moved else most, unit)


@mutant("bracket", 1, "budget", large=True)
def byte_limit_too_low(site: Site) -> None:
    """a file of exactly 4,096 bytes is over budget"""
    _move_limit(site, "too-many-bytes", -1)


@mutant("bracket", 1, "budget", large=True)
def node_limit_too_high(site: Site) -> None:
    """exactly 100 nodes are within budget"""
    _move_limit(site, "too-many-nodes", 1)


@mutant("bracket", 1, "budget", large=True)
def edge_limit_too_high(site: Site) -> None:
    """exactly 300 edges are within budget"""
    _move_limit(site, "too-many-edges", 1)


@mutant("classic", 1, "contract")
def last_failing_assert_named(site: Site) -> None:
    """of several failing asserts, the last is named"""

    @site.around(verdict, "_run_asserts")
    def run_asserts(original: Original, graph: Graph, step_limit: int) -> object:
        failed = original(graph, step_limit)
        if failed is not None:
            with suppress(Invalid):
                return original(replace(graph, program=graph.program[::-1]), step_limit)
        return failed


@mutant("bracket", 2, "contract", coincidence=True)
def buffers_leak_between_files(site: Site) -> None:
    """a buffer without data keeps that of the call's earlier file"""
    pool: dict[tuple[int, Type], bytes] = {}

    @site.around(verdict, "_run_asserts")
    def run_asserts(original: Original, graph: Graph, step_limit: int) -> object:
        keys = {slot_of(buffer): (slot_of(buffer), buffer.type) for buffer in graph.buffers}
        pool.update({keys[slot]: data for slot, data in graph.contents.items()})
        contents = {slot: pool[key] for slot, key in keys.items() if key in pool}
        return original(replace(graph, contents=contents), step_limit)


@mutant("bracket", 1, "budget", large=True)
def comments_not_counted(site: Site) -> None:
    """comments do not count toward the 4,096 bytes"""
    admit = site.dialect.admit_test
    # Only printable comments go, so that a bad encoding is still refused.
    site.change(admit_test=lambda data: admit(re.sub(rb"(?m)#[\t\r -~]*$", b"", data)))
