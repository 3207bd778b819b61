"""Rewrite rules as data: a pattern, a result, and a side condition.

A term is a variable's name, a number, or a tuple of a head and terms. In a pattern the head is a primitive
or an op, a number matches a value that holds nothing else, and commutative ops match either way round.
In a result the head is an op.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from oracle.builder import Builder
from oracle.features import LONGEST_UNROLLED
from oracle.graph import Node
from oracle.literals import Literal, f32, literal
from oracle.program import Shape

Term = str | float | tuple["Term", ...]
Bindings = dict[str, Node]

_COMMUTATIVE = frozenset({"add", "mul", "max", "xor"})


def _always(**_: Node) -> bool:
    return True


class Rewrite(NamedTuple):
    """`when` gets the pattern's variables by name. So does a `result` that is a function, after a builder."""

    pattern: Term
    result: Term | Callable[..., Node]
    when: Callable[..., bool] = _always

    def apply(self, builder: Builder, node: Node) -> Node | None:
        for bound in _matches(self.pattern, node, {}):
            if self.when(**bound):
                if callable(self.result):
                    return self.result(builder, **bound)
                return _build(builder, self.result, bound, node)
        return None


def constant_of(node: Node) -> Literal | None:
    """The literal that every element of the node is written as, if there is one."""
    if node.op == "expand" or (node.op == "stack" and len(set(node.args)) == 1):
        return node.args[0].literal
    return node.literal


def filled(builder: Builder, value: Literal, shape: Shape) -> Node:
    scalar = builder.literal(value)
    if len(shape) == 1 and shape[0] <= LONGEST_UNROLLED:
        return builder.op("stack", *[scalar] * shape[0])  # The early weeks have no expand.
    return builder.op("expand", scalar, shape=shape) if shape else scalar


def _matches(term: Term, node: Node, bound: Bindings) -> Iterator[Bindings]:
    if isinstance(term, str):
        if bound.get(term, node) is node:
            yield {**bound, term: node}
    elif not isinstance(term, tuple):
        value = constant_of(node)
        if value is not None and (value == f32(term) if node.dtype == "f32" else value.bits == term):
            yield bound
    elif len(term) == len(node.args) + 1 and term[0] in heads_of(node):
        yield from _match_each(term[1:], node.args, bound)
        if node.op in _COMMUTATIVE:
            yield from _match_each(term[1:], node.args[::-1], bound)


def _match_each(terms: Sequence[Term], nodes: Sequence[Node], bound: Bindings) -> Iterator[Bindings]:
    if not terms:
        yield bound
        return
    for extended in _matches(terms[0], nodes[0], bound):
        yield from _match_each(terms[1:], nodes[1:], extended)


def heads_of(node: Node) -> tuple[str, ...]:
    return (node.op,) if node.op == "reduce" else (node.op, node.primitive)


def _build(builder: Builder, term: Term, bound: Bindings, model: Node) -> Node:
    """A number takes the type of `model`: the last other operand, or else the node that is replaced."""
    if isinstance(term, str):
        return bound[term]
    if not isinstance(term, tuple):
        return filled(builder, literal(model.dtype, term), model.shape)
    op, *operands = term
    assert isinstance(op, str)
    typed = [operand for operand in operands[op == "where" :] if isinstance(operand, str | tuple)]
    sibling = _build(builder, typed[-1], bound, model) if typed else model
    return builder.op(op, *(_build(builder, operand, bound, sibling) for operand in operands))
