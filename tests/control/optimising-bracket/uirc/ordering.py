"""Whole-program rules on versions, stores and loops."""

from functools import cache

from .errors import require
from .ir import storage_of, version_of, walk
from .ops import open_ranges


@cache
def listed_stores(effect):
    if effect.op == "store":
        return frozenset({effect})
    return frozenset().union(*map(listed_stores, effect.src[:-1]))


def _distinct(items, message):
    require(len(set(items)) == len(items), message)


def _check_after(node):
    version, effect = node.src
    if effect.op == "store":
        require(version_of(effect.src[0]) is version, "the store targets another version")
        return
    stores = [s for s in listed_stores(effect) if storage_of(s.src[0]) is storage_of(version)]
    require(stores, "the loop does not store to this memory")
    for store in stores:
        target = version_of(store.src[0])
        while target.op == "after" and effect.src[-1] in open_ranges(target):
            target = target.src[0]
        require(target is version, "the loop starts from another version")


def check_ordering(roots):
    nodes = walk(roots)
    buffers, stores, afters, ends = (
        [node for node in nodes if node.op == op] for op in ("buffer", "store", "after", "end")
    )
    _distinct([node.arg.slot for node in buffers], "two buffers share a slot")
    _distinct([version_of(node.src[0]) for node in stores], "two stores target one version")
    _distinct([node.src[-1] for node in ends], "a range is closed twice")
    _distinct([node.src[0] for node in afters if not open_ranges(node)], "a version has two successors")
    for node in afters:
        _check_after(node)
    listed = set().union(*(listed_stores(node.src[1]) for node in afters))
    closed = {node.src[-1] for node in ends}
    for store in stores:
        require(store in listed, "a store has no after")
        require(open_ranges(store) <= closed, "a store's range is never closed")


def buffers_of(roots):
    return sorted((node for node in walk(roots) if node.op == "buffer"), key=lambda node: node.arg.slot)


def final_versions(roots):
    """The last version of each buffer, in slot order."""
    successor = {node.src[0]: node for node in walk(roots) if node.op == "after" and not open_ranges(node)}
    finals = []
    for version in buffers_of(roots):
        while version in successor:
            version = successor[version]
        finals.append(version)
    return finals
