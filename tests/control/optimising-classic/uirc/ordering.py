"""The whole-file rules on stores, versions and ranges."""

from . import ir
from .errors import require


@ir.per_node
def listed_stores(effect):
    if effect.op == "store":
        return frozenset({effect})
    return frozenset().union(*map(listed_stores, effect.args[:-1]))


def _distinct(items, message):
    require(len(items) == len(set(items)), message)


def check_ordering(nodes):
    stores = [n for n in nodes if n.op == "store"]
    ended = [n.args[-1] for n in nodes if n.op == "end"]
    _distinct([n.attr.slot for n in nodes if n.op == "buffer"], "two buffers share a slot")
    _distinct([ir.version_of(s.args[0]) for s in stores], "two stores target one version")
    _distinct(ended, "a range is closed twice")
    listed = set()
    for node in nodes:
        if node.op == "after":
            _check_after(*node.args)
            listed |= listed_stores(node.args[1])
    for store in stores:
        require(store in listed, "a store reaches no after")
        require(store.open.issubset(ended), "a store's range is never closed")


def _check_after(version, effect):
    if effect.op == "store":
        require(ir.version_of(effect.args[0]) is version, "the store targets another version")
        return
    storage = ir.storage_of(version)
    stores = [s for s in listed_stores(effect) if ir.storage_of(s.args[0]) is storage]
    require(stores, "the loop does not store to this memory")
    for store in stores:
        target = ir.version_of(store.args[0])
        while target.op == "after" and effect.args[-1] in target.open:
            target = target.args[0]
        require(target is version, "the loop starts from another version")


def final_versions(nodes):
    """The last version of each buffer, in slot order."""
    successor = {n.args[0]: n for n in nodes if n.op == "after" and not n.open}
    finals = []
    for version in sorted((n for n in nodes if n.op == "buffer"), key=lambda n: n.attr.slot):
        while version in successor:
            version = successor[version]
        finals.append(version)
    return finals
