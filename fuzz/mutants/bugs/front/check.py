"""Static rules that are missing, too lax or too strict."""

from collections.abc import Callable, Sequence

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Site
from oracle.checks.bounds import Window, windows
from oracle.dialect import NodeRule
from oracle.graph import Node, slot_of

_VIEW_RULE = "view-out-of-bounds"


def _excuse_views(site: Site, is_excused: Callable[[Window], bool]) -> None:
    rule = site.dialect.node_rules[_VIEW_RULE]

    def check(node: Node) -> str | None:
        return None if node.is_view and is_excused(windows(node)[0]) else rule.check(node)

    site.change_row("node_rules", _VIEW_RULE, rule._replace(check=check))


@mutant("classic", 2, "check")
def two_stores_accepted(site: Site) -> None:
    """two stores may target one version"""
    site.drop_rule("two-stores-one-version")


@mutant("classic", 2, "check")
def unsequenced_store_accepted(site: Site) -> None:
    """a store needs no after"""
    site.drop_rule("store-never-sequenced")


@mutant("classic", 2, "check")
def loaded_offset_accepted(site: Site) -> None:
    """an offset that is loaded needs no bounds proof"""
    _excuse_views(site, lambda access: access.offset.op == "load")


@mutant("classic", 2, "check")
def view_one_past_end(site: Site) -> None:
    """a view may end one element beyond its parent"""
    _excuse_views(site, lambda access: access._replace(extent=access.extent + 1).is_proven)


@mutant("classic", 2, "check")
def inner_view_against_storage(site: Site) -> None:
    """a view is checked against its storage, not its parent"""

    def fits_storage(access: Window) -> bool:
        room, parent = access.node.storage.size, access.node.args[0]
        while parent.is_view:
            room -= parent.args[1].interval.hi
            parent = parent.args[0]
        return access._replace(extent=room).is_proven

    _excuse_views(site, fits_storage)


@mutant("classic", 2, "check")
def dead_views_unchecked(site: Site) -> None:
    """a view's bounds are checked only when it is loaded or stored"""
    rule = site.dialect.node_rules[_VIEW_RULE]

    def check(node: Node) -> str | None:
        memory, facts = node.args[0], None
        while memory.is_view and facts is None:
            memory, facts = memory.args[0], rule.check(memory)
        return facts

    site.change_row("node_rules", _VIEW_RULE, NodeRule(frozenset({"load", "store"}), check))


@mutant("bracket", 2, "check")
def exact_fit_refused(site: Site) -> None:
    """a computed offset may not bring a view to its parent's very end"""
    rule = site.dialect.node_rules[_VIEW_RULE]

    def check(node: Node) -> str | None:
        for access in windows(node) if node.is_view else ():
            if access.offset.literal is None and access.offset.interval.hi == access.last:
                return str(access)
        return rule.check(node)

    site.change_row("node_rules", _VIEW_RULE, rule._replace(check=check))


@mutant("classic", 2, "check")
def slot_gaps_refused(site: Site) -> None:
    """buffers must have the slots 0, 1, 2 and so on"""
    rule = site.dialect.graph_rules["duplicate-slot"]

    def check(nodes: Sequence[Node]) -> tuple[Node, str] | None:
        buffers = [node for node in nodes if node.op == "buffer"]
        for buffer in buffers:
            if slot_of(buffer) >= len(buffers):
                return buffer, f"slot {slot_of(buffer)} among {len(buffers)} buffer(s)"
        return rule(nodes)

    site.change_row("graph_rules", "duplicate-slot", check)


@mutant("bracket", 1, "check")
def low_limit_unchecked(site: Site) -> None:
    """an argument is checked only against its param's upper limit"""

    def check(call: Node) -> str | None:
        for param in call.args[0].params:
            argument = call.inputs[slot_of(param)]
            if argument.interval.hi > param.interval.hi:
                return (
                    f"{argument.label} is in {argument.interval}, and {param.label} allows {param.interval}"
                )
        return None

    site.change_row("node_rules", "argument-outside-limits", NodeRule(frozenset({"call"}), check))


@mutant("classic", 3, "check")
def triangular_loop_accepted(site: Site) -> None:
    """a loop's bound may depend on an outer counter"""
    rule = site.dialect.node_rules["open-range"]
    site.change_row("node_rules", "open-range", rule._replace(ops=rule.ops - {"range"}))
