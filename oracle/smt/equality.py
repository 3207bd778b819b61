"""Whether two values of one call-free graph can differ, as questions."""

from collections.abc import Collection, Container, Iterator, Sequence
from typing import NamedTuple

from oracle.graph import Node, walk
from oracle.ops import ELEMENTWISE
from oracle.smt.script import Query, any_of
from oracle.smt.theories import BITS, INTEGERS, MATH_FUNCTIONS, Theory
from oracle.smt.values import MOST_ELEMENTS, Encoder

_SLOW_AS_BITS = frozenset({"mul_i32", "div_trunc", "mod_trunc", "div_floor", "mod_floor"})


class Question(NamedTuple):
    query: Query
    encoder: Encoder


def can_fault(node: Node) -> bool:
    if node.op == "index":
        pairs = zip(node.args[1:], node.args[0].shape, strict=False)
        return not all(at.literal is not None and 0 <= at.literal.bits < size for at, size in pairs)
    return node.primitive in BITS.faults


def neighbourhoods(node: Node, twin: Node) -> Iterator[set[Node]]:
    """Ever larger sets of nodes that may be enough to show the two equal."""
    previous: set[Node] = set()
    shared = set(walk([node])).intersection(walk([twin]))
    for depth, left_out in ((1, shared), (3, shared), (2, set()), (6, set())):
        near, level = set(), {node, twin}
        for _ in range(depth):
            near |= level - left_out
            level = {operand for each in level - left_out for operand in each.args}
        # A param is as cheap as an unknown, and has limits.
        near |= {operand for each in near for operand in each.args if not operand.args}
        if not near <= previous:
            previous |= near
            yield near


def local_differences(
    a: Node, b: Node, near: set[Node], trusted: Container[Node], theory: Theory
) -> list[Question]:
    """Can an element differ where no `trusted` node faults, whatever the nodes that are not `near` are?

    Elements that are computed alike share one question.
    """
    is_uniform = all(node.op in ELEMENTWISE or not node.args or _repeats_a_scalar(node) for node in near)
    questions = {}
    for at in range(1 if is_uniform else a.size):
        encoder = Encoder(theory, lambda node: node not in near or node.primitive in MATH_FUNCTIONS)
        left, right = encoder.term(a, at), encoder.term(b, at)
        if left != right:
            goals = [f"(distinct {left} {right})", *(f"(not {way})" for way in _faults(encoder, trusted))]
            query = encoder.script.query(theory.logic, goals, encoder.wanted)
            questions[query] = Question(query, encoder)
    return list(questions.values())


def _repeats_a_scalar(node: Node) -> bool:
    return node.op == "expand" and not node.args[0].shape


def difference(a: Node, b: Node, trusted: Collection[Node], doubted: Collection[Node]) -> Iterator[Question]:
    """Where no `trusted` node faults, can a `doubted` one fault, or `a` differ from `b`?"""
    cone = set(walk([*([] if a is b else [a, b]), *doubted]))
    # Assuming less is sound, and spares Z3 the arithmetic behind faults that do not bear on the question.
    assumed = [node for node in trusted if node.args[-1] in cone and node.args[-1].params]
    for known in [assumed] if len(assumed) == len(trusted) else [assumed, list(trusted)]:
        for theory in theories_for(cone.union(walk(known))):
            encoder = Encoder(theory, lambda node: node.primitive in MATH_FUNCTIONS)
            _encode_all(encoder, [*doubted, *known])
            ways = [_differ(encoder, a, b), *_faults(encoder, doubted)]
            goals = [f"(not {way})" for way in _faults(encoder, trusted)]
            goals.append("true" if encoder.is_exhausted else any_of(ways))
            yield Question(encoder.script.query(theory.logic, goals, encoder.wanted), encoder)


def _faults(encoder: Encoder, nodes: Container[Node]) -> list[str]:
    return [way for node, way in encoder.faults if node in nodes]


def _encode_all(encoder: Encoder, nodes: Sequence[Node]) -> None:
    for node in nodes:
        for at in range(min(node.size, MOST_ELEMENTS + 1)):
            encoder.term(node, at)


def _differ(encoder: Encoder, a: Node, b: Node) -> str:
    """On floats `=` is the language's own equality of results: NaN is NaN, and the two zeros differ."""
    if a is b or a.size > MOST_ELEMENTS:
        return "false" if a is b else "true"
    return any_of(f"(distinct {encoder.term(a, at)} {encoder.term(b, at)})" for at in range(a.size))


def theories_for(nodes: set[Node]) -> list[Theory]:
    """Those that can speak of all the nodes, the likelier to answer first."""
    has_floats = any(each.dtype == "f32" for node in nodes for each in (node, *node.args))
    primitives = {node.primitive for node in nodes}
    if has_floats or "xor_i32" in primitives:
        return [BITS]
    return [INTEGERS, BITS] if primitives & _SLOW_AS_BITS else [BITS, INTEGERS]
