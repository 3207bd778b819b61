"""The whole-program rules on buffers, stores, afters and ends."""

from .ir import require, storage_of, version_of, walk


def listed_stores(effect):
    """The stores that an effect names, directly or through inner ends."""
    effects = walk([effect], lambda node: node.src[:-1] if node.op == "end" else ())
    return [node for node in effects if node.op == "store"]


def need_distinct(items, message):
    require(len(set(items)) == len(items), message)


def check_after_target(after):
    version, effect = after.src
    if effect.op == "store":
        require(version_of(effect.src[0]) is version, "the store targets another version")
        return
    loop = effect.src[-1]
    stores = [store for store in listed_stores(effect) if storage_of(store.src[0]) is storage_of(version)]
    require(stores, "the loop does not store to this memory")
    for store in stores:
        target = version_of(store.src[0])
        while target.op == "after" and loop in target.open:
            target = target.src[0]
        require(target is version, "the loop starts from another version")


def check_ordering(nodes):
    buffers, stores, afters, ends = (
        [node for node in nodes if node.op == op] for op in ("buffer", "store", "after", "end")
    )
    need_distinct([buffer.attrs["slot"] for buffer in buffers], "two buffers share a slot")
    need_distinct([version_of(store.src[0]) for store in stores], "two stores into one version")
    need_distinct([after.src[0] for after in afters if not after.open], "two afters of one version")
    need_distinct([end.src[-1] for end in ends], "a range is closed twice")

    named = set()
    for after in afters:
        check_after_target(after)
        named.update(listed_stores(after.src[1]))
    closed = {end.src[-1] for end in ends}
    for store in stores:
        require(store in named, "no after names this store")
        require(store.open <= closed, "a store is in a loop that never ends")


def final_versions(nodes):
    """The last version of each buffer, in slot order."""
    following = {node.src[0]: node for node in nodes if node.op == "after" and not node.open}
    finals = []
    for version in buffers_by_slot(nodes):
        while version in following:
            version = following[version]
        finals.append(version)
    return finals


def buffers_by_slot(nodes):
    buffers = [node for node in nodes if node.op == "buffer"]
    return sorted(buffers, key=lambda buffer: buffer.attrs["slot"])
