"""`gradient y x`: reverse-mode differentiation into ordinary nodes."""

from functools import reduce

from oracle.builder import Builder
from oracle.checks.ordering import depends_on_counter
from oracle.checks.typing import mismatch, need_kind
from oracle.diagnostics import Invalid
from oracle.dialect import Derivative
from oracle.graph import Node, walk
from oracle.literals import i32
from oracle.program import Shape

_LN2 = 0.6931472


def gradient(b: Builder, y: Node, x: Node) -> Node:
    need_kind("gradient", "value", y, x)
    if y.dtype != "f32" or y.shape or x.dtype != "f32" or x.literal is not None:
        raise mismatch("bad-gradient", "gradient", [y, x], f"{x.label} is a literal" if x.literal else "")
    facts = depends_on_counter("gradient", (y, x))
    if facts is not None:
        raise Invalid("open-range", facts)
    marked = _dependents(y, x)
    shares: dict[Node, list[Node]] = {y: [b.constant("f32", 1.0)]} if y in marked else {}
    for node in reversed(marked):
        if node is not x and node in shares:
            _check_differentiable(node)
            share = total(b, shares[node])
            for at, operand in enumerate(node.args):
                if operand in marked and operand.dtype == "f32":
                    shares.setdefault(operand, []).append(b.dialect.derivatives[node.op](b, node, share, at))
    return total(b, shares[x]) if x in shares else b.constant("f32", 0.0, x.shape)


def total(b: Builder, shares: list[Node]) -> Node:
    """The sum in order of arrival."""
    return reduce(lambda first, second: b.op("add", first, second), shares)


def _dependents(y: Node, x: Node) -> dict[Node, None]:
    """x and the nodes of y's walk that depend on it, in walk order. Empty if y does not."""
    marked: dict[Node, None] = {}
    for node in walk([y]):
        if node is x or (node.op != "detach" and any(operand in marked for operand in node.inputs)):
            marked[node] = None
    if y not in marked:
        return {}
    for node in marked:
        if node is not x and (node.op in ("call", "load", "range") or node.kind != "value"):
            raise Invalid("not-differentiable", f"{x.label} reaches {node.label}, which is a {node.op}")
    return marked


def _check_differentiable(node: Node) -> None:
    if node.op == "reduce" and node.attrs.op == "mul":
        raise Invalid("not-differentiable", f"{node.label} is a reduce with op=mul")
    if node.op in ("index", "shrink"):
        for position, size in zip(node.args[1:], node.args[0].shape, strict=False):
            if position.literal is None or not 0 <= position.literal.bits < size:
                raise Invalid("not-differentiable", f"{node.label} is not at a literal position in range")


def _times(b: Builder, node: Node, factor: float) -> Node:
    return b.op("mul", node, b.constant("f32", factor, node.shape))


def _max(b: Builder, u: Node, g: Node, at: int) -> Node:
    own, other = u.args[at], u.args[1 - at]
    loss_or_tie = b.op("where", b.op("cmplt", own, other), b.constant("f32", 0.0, u.shape), _times(b, g, 0.5))
    return b.op("where", b.op("cmplt", other, own), g, loss_or_tie)


def _where(b: Builder, u: Node, g: Node, at: int) -> Node:
    zero = b.constant("f32", 0.0, u.shape)
    return b.op("where", u.args[0], *((g, zero) if at == 1 else (zero, g)))


def _sin(b: Builder, u: Node, g: Node, _: int) -> Node:
    return b.op("mul", g, b.op("sin", b.op("add", u.args[0], b.constant("f32", 1.5707964, u.shape))))


def _permute(b: Builder, u: Node, g: Node, _: int) -> Node:
    assert u.attrs.order is not None
    return b.op("permute", g, order=tuple(u.attrs.order.index(axis) for axis in range(len(u.shape))))


def _pad(b: Builder, u: Node, g: Node, _: int) -> Node:
    assert u.attrs.pads is not None
    return b.op("shrink", g, *(b.literal(i32(before)) for before in u.attrs.pads[::2]), shape=u.args[0].shape)


def _pad_back(b: Builder, u: Node, g: Node, _: int) -> Node:
    """For shrink and index: zeros everywhere but where the result came from."""
    source, *positions = u.args
    if u.op == "index":
        g = b.op("reshape", g, shape=(1,) * len(positions) + u.shape)
    starts = [position.literal.bits for position in positions if position.literal is not None]
    starts += [0] * (len(source.shape) - len(starts))
    pads: Shape = ()
    for start, length, extent in zip(starts, g.shape, source.shape, strict=True):
        pads += (start, extent - length - start)
    return b.op("pad", g, pads=pads)


def _expand(b: Builder, u: Node, g: Node, _: int) -> Node:
    source = u.args[0]
    if not source.shape:
        return b.op("reduce", b.op("reshape", g, shape=(u.size,)), op="add")
    axes = range(len(u.shape))
    grown = [axis for axis in axes if source.shape[axis] != u.shape[axis]]
    if not grown:
        return g
    fronted = b.op("permute", g, order=(*grown, *(axis for axis in axes if axis not in grown)))
    return b.op("reshape", b.op("reduce", fronted, op="add", pop=len(grown)), shape=source.shape)


def _reduce(b: Builder, u: Node, g: Node, _: int) -> Node:
    source = u.args[0]

    def up(value: Node) -> Node:
        ones = (1,) * (len(source.shape) - len(u.shape))
        return b.op("expand", b.op("reshape", value, shape=ones + u.shape), shape=source.shape)

    if u.attrs.op == "add":
        return up(g)
    is_top = b.op("xor", b.op("cmplt", source, up(u)), b.constant("bool", True, source.shape))
    winners = b.op("cast", is_top, dtype="f32")
    count = b.op("reduce", winners, op="add", pop=u.attrs.pop)
    return b.op("mul", up(b.op("mul", g, b.op("recip", count))), winners)


DERIVATIVES: dict[str, Derivative] = {
    **dict.fromkeys(("add", "cast", "bitcast"), lambda b, u, g, at: g),
    "mul": lambda b, u, g, at: b.op("mul", g, u.args[1 - at]),
    "max": _max,
    "where": _where,
    "recip": lambda b, u, g, at: b.op("mul", g, _times(b, b.op("mul", u, u), -1.0)),
    "exp2": lambda b, u, g, at: b.op("mul", g, _times(b, u, _LN2)),
    "log2": lambda b, u, g, at: b.op("mul", g, b.op("recip", _times(b, u.args[0], _LN2))),
    "sqrt": lambda b, u, g, at: b.op("mul", g, b.op("recip", _times(b, u, 2.0))),
    "sin": _sin,
    "stage": lambda b, u, g, at: b.op("stage", g),
    "reshape": lambda b, u, g, at: b.op("reshape", g, shape=u.args[0].shape),
    "permute": _permute,
    "pad": _pad,
    "shrink": _pad_back,
    "index": _pad_back,
    "stack": lambda b, u, g, at: b.op("index", g, b.literal(i32(at))),
    "expand": _expand,
    "reduce": _reduce,
}
