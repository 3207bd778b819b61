"""Rules about versions, stores and loops. The cycle test is in `oracle.schedule`."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from oracle.dialect import Breach, GraphRule, NodeRule
from oracle.graph import Node
from oracle.ops import ELEMENTWISE, SHAPE_OPS


def depends_on_counter(op: str, operands: Iterable[Node]) -> str | None:
    for operand in operands:
        if operand.open:
            counter = min(operand.open, key=lambda node: node.id)
            return f"{op} of {operand.label}, in which the range {counter.label} is open"
    return None


def _open_range(node: Node) -> str | None:
    if node.op in ELEMENTWISE and not node.shape:
        return None
    return depends_on_counter(node.op, node.args)


def _memory_in_body(call: Node) -> str | None:
    return f"the body {call.args[0].label} reaches memory" if call.args[0].has_memory else None


def _after_wrong_store(after: Node) -> str | None:
    version, effect = after.args
    if effect.writes and effect.version is not version:
        return f"{effect.label} targets {effect.version.label}, not {version.label}"
    return None


def _after_wrong_loop(after: Node) -> str | None:
    version, effect = after.args
    if effect.op != "end":
        return None
    stores = [store for store in effect.stores if store.storage is version.storage]
    if not stores:
        return f"no store that {effect.label} lists goes to {version.storage.label}"
    for store in stores:
        start = store.version
        while start.op == "after" and effect.args[-1] in start.open:
            start = start.args[0]
        if start is not version:
            return f"in {effect.label}, {store.label} starts from {start.label}, not {version.label}"
    return None


def _end_unused_range(end: Node) -> str | None:
    *effects, counter = end.args
    if any(counter in effect.open for effect in effects):
        return None
    return f"no effect of this end depends on {counter.label}"


def at_most_one(ops: str, key: Callable[[Node], Hashable | None], clash: str) -> GraphRule:
    """No two nodes of these ops have the same key. Nodes whose key is None do not count."""

    counted = ops.split()

    def rule(nodes: Sequence[Node]) -> Breach:
        first: dict[Hashable, Node] = {}
        for node in nodes:
            shared = key(node) if node.op in counted else None
            if shared is not None and first.setdefault(shared, node) is not node:
                what = shared.label if isinstance(shared, Node) else shared
                return node, f"{first[shared].label} and {node.label} both {clash} {what}"
        return None

    return rule


def _store_never_sequenced(nodes: Sequence[Node]) -> Breach:
    sequenced = {store for node in nodes if node.op == "after" for store in node.args[1].stores}
    for node in nodes:
        if node.writes and node not in sequenced:
            return node, f"no after names {node.label}"
    return None


def _range_never_ended(nodes: Sequence[Node]) -> Breach:
    ended = {node.args[-1] for node in nodes if node.op == "end"}
    for node in nodes:
        if node.writes and not node.open <= ended:
            return node, f"{node.label} depends on {next(iter(node.open - ended)).label}, which no end closes"
    return None


NODE_RULES: dict[str, NodeRule] = {
    "open-range": NodeRule(ELEMENTWISE | SHAPE_OPS | {"range", "assert", "call"}, _open_range),
    "memory-in-body": NodeRule(frozenset({"call"}), _memory_in_body),
    "after-wrong-store": NodeRule(frozenset({"after"}), _after_wrong_store),
    "after-wrong-loop": NodeRule(frozenset({"after"}), _after_wrong_loop),
    "end-unused-range": NodeRule(frozenset({"end"}), _end_unused_range),
}

GRAPH_RULES: dict[str, GraphRule] = {
    "duplicate-slot": at_most_one("buffer", lambda buffer: buffer.attrs.slot, "have slot"),
    "two-stores-one-version": at_most_one("store mma", lambda store: store.version, "target"),
    "range-ended-twice": at_most_one("end", lambda end: end.args[-1], "close"),
    "store-never-sequenced": _store_never_sequenced,
    "range-never-ended": _range_never_ended,
}
