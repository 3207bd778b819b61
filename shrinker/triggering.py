"""Triggers: what a bug could hinge on in a program, for telling bugs apart and steering around them.

Shrinking only takes triggers away, so a reproducer's set lies inside that of the program it came from.
The plumbing that shrinking adds to feed and observe a value (a buffer, a view at a literal offset, a load, a
store, an after, a stack, a reshape, an assert) therefore has no trigger in its plain form.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from operator import or_

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.features import typed_part
from oracle.graph import Graph, Node
from oracle.limits import Refused
from oracle.ops import family
from oracle.placement import sunk_loads
from shrinker.printing import ONE_DIGIT_SLOTS, slots_of
from shrinker.size import parse

_SUGAR = family("sugar")
_NOTABLE_OPS = ("call", "index", "alloc", "range", "stage", "permute", "pad", "mma")
_LONG = 32


def _is_computed(node: Node) -> bool:
    return node.literal is None


_NODE_TRIGGERS: dict[str, tuple[str, Callable[[Node], bool]]] = {
    "nested-view": ("shrink", lambda node: node.is_view and node.args[0].is_view),
    "computed-offset": ("shrink", lambda node: any(map(_is_computed, node.args[1:]))),
    "value-shrink": ("shrink", lambda node: not node.is_view),
    "computed-index": ("index", lambda node: any(map(_is_computed, node.args[1:]))),
    "second-store": ("store", lambda node: node.version.op == "after"),
    "after-in-loop": ("after", lambda node: bool(node.open)),
    "computed-bound": ("range", lambda node: _is_computed(node.args[0])),
    "empty-loop": ("range", lambda node: node.args[0].interval[0] <= 0),
    "nested-loop": ("end", lambda node: bool(node.open)),
    "several-effects": ("end", lambda node: len(node.args) > 2),
    "invariant-effect": ("end", lambda node: any(node.args[-1] not in e.open for e in node.args[:-1])),
    "nested-call": ("call", lambda node: bool(node.params)),
    "spare-argument": ("call", lambda node: len(node.inputs) > len(node.args[0].params)),
    "param-limits": ("param", lambda node: node.attrs.limits is not None),
    "vector-param": ("param", lambda node: bool(node.shape)),
    "expand-axes": ("expand", lambda node: bool(node.args[0].shape)),
    "reduce-axes": ("reduce", lambda node: (node.attrs.pop or 1) > 1),
}


def triggers(source: bytes, dialect: Dialect) -> frozenset[str]:
    """Empty for text that does not parse."""
    program = parse(source, dialect)
    if program is None:
        return frozenset()
    graph = typed_part(program, dialect)
    found = {s.op for s in program if s.op in _SUGAR or s.op in _NOTABLE_OPS}
    # Aliases of literals read as const, so this is the one way in which both dialects name a literal.
    found.update(s.op for s in program if s.op in ("const", "alias"))
    found.update("data-file" for s in program if s.attrs.url is not None)
    found.update("high-slot" for slot in slots_of(program) if slot >= ONE_DIGIT_SLOTS)
    typed = graph.names.keys()
    found.update(s.op for s in program if s.name not in typed and typed >= set(s.references))
    for node in graph.nodes:
        found.update(_node_triggers(node))
    found.update(_memory_triggers(graph))
    return frozenset(found)


def _node_triggers(node: Node) -> Iterator[str]:
    # Adding integers is how a loop moves an offset or accumulates, whatever its bug is.
    if node.primitive and not (node.primitive == "add_i32" and node.open):
        yield "detach" if node.op == "detach" else node.primitive
    if node.op == "reduce" or node.op in _NOTABLE_OPS:
        yield node.op
    if node.attrs.axis:
        yield node.attrs.axis
    if node.kind == "value" and node.size > _LONG:
        yield "long-vector"
    for name, (op, applies) in _NODE_TRIGGERS.items():
        if node.op == op and applies(node):
            yield name


def _memory_triggers(graph: Graph) -> Iterator[str]:
    if _uses_overwritten_load(graph) or _races_a_store(graph):
        yield "load-used-after-overwrite"
    # A broken program may have no placement.
    with suppress(Invalid, Refused, LookupError):
        if sunk_loads(graph):
            yield "sunk-load"


def _uses_overwritten_load(graph: Graph) -> bool:
    """Whether some node needs both a load and the store that overwrites the version that it read."""
    bits = {node.version: 1 << at for at, node in enumerate(n for n in graph.nodes if n.writes)}
    read: dict[Node, int] = {}
    written: dict[Node, int] = {}
    for node in graph.nodes:
        reads = writes = 0
        for operand in node.inputs:
            reads |= read[operand]
            writes |= written[operand]
        if reads & writes and node.op not in ("after", "end"):
            return True
        # What was read on the way to a store is used up there.
        read[node] = 0 if node.kind == "effect" else reads
        written[node] = writes
        if node.op == "load":
            read[node] |= bits.get(node.version, 0)
        elif node.writes:
            written[node] |= bits[node.version]
    return False


def _races_a_store(graph: Graph) -> bool:
    """Whether a version is both loaded and overwritten, and only the rules put the load first."""
    loads = [node for node in graph.nodes if node.op == "load"]
    bits = {load: 1 << at for at, load in enumerate(loads)}
    of_version: defaultdict[Node, int] = defaultdict(int)
    for load in loads:
        of_version[load.version] |= bits[load]
    needed: dict[Node, int] = {}
    for node in graph.nodes:
        needed[node] = reduce(or_, (needed[operand] for operand in node.inputs), bits.get(node, 0))
    return any(of_version[node.version] & ~needed[node] for node in graph.nodes if node.writes)
