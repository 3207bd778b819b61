"""Rows about stores, afters and the chain of versions."""

from oracle.disputes.case import Case
from oracle.flatten import final_versions
from oracle.graph import Node
from oracle.placement import homes_of


def has_merged_effects(case: Case) -> bool:
    merged = ("store", "mma", "end", "after")
    written = sum(statement.op in merged for statement in case.graph.program)
    return written > sum(len(case.nodes(op)) for op in merged)


def has_fork(case: Case) -> bool:
    """An after inside a loop and the one that follows the loop may share a version: that is no fork."""
    afters = case.nodes("after")
    return len({(after.args[0], after.open) for after in afters}) < len(afters)


def store_lacks_own_after(case: Case) -> bool:
    named = {store for after in case.nodes("after") for store in _own_stores(after)}
    return len(named) < len(case.stores)


def store_is_in_no_finished_loop(case: Case) -> bool:
    """The course's tests accept a loop that is closed and never named, but have none that stays open."""
    if case.faults or not any(after.open for after in case.nodes("after")):
        return False
    return not homes_of(case.graph).keys() >= set(case.stores)


def loop_is_never_sequenced(case: Case) -> bool:
    lost = (store for store in case.stores if store.open and store not in case.cone)
    is_seen = case.command == "render" and any(store.storage.op == "buffer" for store in lost)
    return is_seen or store_is_in_no_finished_loop(case)


def store_runs_off_the_chain(case: Case) -> bool:
    """Whether a store that only an after inside its loop names shows in a version that does not hold it."""
    inner = [after for after in case.nodes("after") if after.open]
    stores = {store for after in inner for store in _own_stores(after) if store in case.cone}
    if not stores:
        return False
    if case.command == "render":
        held = _history(final_versions(case.graph))
        if any(store.storage.op == "buffer" for store in stores - held):
            return True
    for after in case.nodes("after"):
        loop = after.args[1]
        if loop.op == "end" and after in case.cone:
            inside = {s for s in stores if s.storage is after.storage and loop.args[-1] in s.open}
            if inside and not inside <= _history([after]):
                return True
    return False


def _own_stores(after: Node) -> list[Node]:
    return [store for store in after.args[1].stores if store.storage is after.storage]


def _history(versions: list[Node]) -> set[Node]:
    """The stores that lead up to these versions through their own storage."""
    stores: set[Node] = set()
    seen, pending = set(versions), list(versions)
    while pending:
        version = pending.pop()
        if version.op == "after":
            own = _own_stores(version)
            stores.update(own)
            earlier = {version.args[0], *(store.version for store in own)} - seen
            seen |= earlier
            pending += earlier
    return stores
