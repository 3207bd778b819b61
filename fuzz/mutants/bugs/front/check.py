"""Static rules that are missing, too lax or too strict."""

from collections.abc import Callable

from fuzz.mutants.site import Site
from oracle.checks.bounds import Access, accesses
from oracle.dialect import NodeRule
from oracle.graph import Node


def _judge_views(site: Site, is_allowed: Callable[[Access], bool]) -> None:
    def check(node: Node) -> str | None:
        views = accesses(node) if node.is_view else []
        return next((str(access) for access in views if not is_allowed(access)), None)

    site.change_row("node_rules", "view-out-of-bounds", NodeRule(frozenset({"shrink"}), check))


def two_stores_accepted(site: Site) -> None:
    site.drop_rule("two-stores-one-version")


def unsequenced_store_accepted(site: Site) -> None:
    site.drop_rule("store-never-sequenced")


def loaded_offset_accepted(site: Site) -> None:
    _judge_views(site, lambda access: access.is_proven or access.offset.op == "load")
