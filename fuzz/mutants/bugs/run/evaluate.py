"""Bugs in the interpreter."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from fuzz.mutants.mutant import mutant
from fuzz.mutants.site import Original, Site
from oracle.graph import Node, users_of
from oracle.interpreter import transcendental
from oracle.interpreter.arrays import Array
from oracle.interpreter.machine import Machine, Values
from oracle.interpreter.scalars import PRIMITIVES
from oracle.interpreter.shapes import SHAPE_OPERATIONS


def _keep_wide(
    site: Site, wide: type, makers: Mapping[str, Callable[..., Array]], readers: Sequence[str]
) -> None:
    """Each of `makers` also computes in the `wide` dtype. It and the `readers` take operands from there."""
    by_machine: WeakKeyDictionary[Machine, dict[Node, tuple[Array, Array]]] = WeakKeyDictionary()

    @site.around(Machine, "compute")
    def compute(original: Original, machine: Machine, node: Node, operands: Sequence[Array]) -> object:
        head = node.op if node.op == "reduce" else node.primitive or node.op
        if head not in makers and head not in readers:
            return original(machine, node, operands)
        kept = by_machine.setdefault(machine, {})
        widest = [
            kept[source][1] if source in kept and kept[source][0] is value else value
            for source, value in zip(node.args, operands, strict=True)
        ]
        if head in readers:
            return original(machine, node, widest)
        exact = makers[head](*(value.astype(wide) for value in widest))
        kept[node] = exact.astype(operands[0].dtype), exact
        return kept[node][0]


@mutant("classic", 1, "evaluate")
def f32_kept_in_double(site: Site) -> None:
    """chains of f32 arithmetic are rounded only at their end"""
    _keep_wide(site, np.float64, {"add_f32": np.add, "mul_f32": np.multiply, "recip": np.reciprocal}, ())


@mutant("bracket", 1, "evaluate")
def i32_not_wrapped(site: Site) -> None:
    """sums and products are compared before they wrap"""
    makers = {"add_i32": np.add, "mul_i32": np.multiply, "max_i32": np.maximum}
    _keep_wide(site, np.int64, makers, ("cmplt_i32", "i32_to_bool", "i32_to_f32", "assert"))


@mutant("bracket", 1, "evaluate")
def div_truncates(site: Site) -> None:
    """div rounds toward zero, not down"""
    site.set_row(PRIMITIVES, "div_floor", lambda a, b: np.where(b == 0, -1, PRIMITIVES["div_trunc"](a, b)))


@mutant("classic", 1, "evaluate")
def one_cache_for_all_calls(site: Site) -> None:
    """a node in a body keeps the value of its first call"""
    caches: WeakKeyDictionary[Machine, Values] = WeakKeyDictionary()

    @site.around(Machine, "_record")
    def record(original: Original, machine: Machine, values: Values, node: Node, value: Array) -> None:
        if values is not machine.values:
            value = caches.setdefault(machine, {}).setdefault(node, value)
        original(machine, values, node, value)


@mutant("classic", 1, "evaluate", large=True)
def shared_nodes_recomputed(site: Site) -> None:
    """a value is computed again for each use, in exponential time"""

    @site.around(Machine, "_frame")
    def frame(original: Original, machine: Machine, nodes: Sequence[Node], *context: object) -> object:
        used = users_of(nodes)
        return original(machine, _as_trees([node for node in nodes if node not in used]), *context)


def _as_trees(roots: Sequence[Node]) -> Iterator[Node]:
    """The walk without its memory of what it has seen. It holds only the path that it is on."""
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        else:
            pending += [(node, True), *((operand, False) for operand in reversed(node.inputs))]


@mutant("classic", 6, "math")
def exp2_lacks_a_term(site: Site) -> None:
    """the polynomial of exp2 lacks its highest term"""
    site.set(transcendental, "EXP2_TERMS", transcendental.EXP2_TERMS[1:])


@mutant("classic", 4, "evaluate", coincidence=True)
def max_starts_from_lowest_finite(site: Site) -> None:
    """an f32 max reduce starts from the lowest finite value"""
    sound = SHAPE_OPERATIONS["reduce"]

    def reduce(node: Node, source: Array) -> Array:
        total = sound(node, source)
        return np.maximum(total, np.finfo(np.float32).min) if node.primitive == "max_f32" else total

    site.set_row(SHAPE_OPERATIONS, "reduce", reduce)
