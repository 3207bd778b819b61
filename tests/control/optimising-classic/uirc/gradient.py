"""Reverse-mode differentiation."""

import functools
import math

from . import ir, typecheck
from .errors import require
from .ir import add, apply, less, mul, where

LN2 = 0.6931472
OPAQUE = ir.MEMORY | ir.EFFECTS | {"call", "load", "range"}


def gradient(y, x, shortcuts):
    """The graph of dy/dx.

    Shortcuts keep every bit and every fault but change the graph, and with it the order in which a
    later gradient would sum its shares. So they are only for results that are not differentiated again.
    """
    require(y.type == ("f32", ()) and x.dtype == "f32" and x.op != "const", "bad operands for gradient")
    typecheck.closed([y, x])
    order = ir.walk([y])
    marked = {x}
    for u in order:
        if u.op != "detach" and any(a in marked for a in u.args):
            marked.add(u)
    if y not in marked:
        return ir.like(x, 0.0)
    require(not any(u.op in OPAQUE for u in marked if u is not x), "gradient through a call or memory")
    rules = Shortcuts() if shortcuts else Rules()
    shares = {y: [ir.like(y, 1.0)]}
    for u in reversed(order):
        if u is x or u not in shares:
            continue
        _check_differentiable(u)
        g = functools.reduce(add, shares[u])
        for position, a in enumerate(u.args):
            if a in marked and a.dtype == "f32":
                shares.setdefault(a, []).append(rules.share(u, position, g))
    return functools.reduce(add, shares[x]) if x in shares else ir.like(x, 0.0)


def _check_differentiable(u):
    if u.op in ("shrink", "index"):
        require(all(j.op == "const" for j in u.args[1:]), "gradient through a computed offset")
        require(
            all(0 <= j.attr < d for j, d in zip(u.args[1:], u.args[0].shape, strict=False)),
            "index out of range",
        )
    require(u.op != "reduce" or u.attr[0] != "mul", "gradient through a product")


class Rules:
    """The shares exactly as the language defines them."""

    def scale(self, g, factor):
        return mul(g, factor)

    def reshape(self, g, shape):
        return ir.reshape(g, shape)

    def permute(self, g, order):
        return ir.permute(g, order)

    def expand(self, g, shape):
        return ir.expand(g, shape)

    def total(self, g, pop):
        return ir.reduce(g, "add", pop)

    def window(self, g, starts, shape):
        return ir.shrink(g, map(ir.i32, starts), shape)

    def embed(self, g, starts, shape):
        return ir.pad(
            g, [(s, whole - s - part) for s, part, whole in zip(starts, g.shape, shape, strict=False)]
        )

    def share(self, u, position, g):
        if u.op in ir.ELEMENTWISE:
            return self.elementwise(u, position, g)
        a = u.args[position]
        if u.op == "stage":
            return apply("stage", g)
        if u.op == "reshape":
            return self.reshape(g, a.shape)
        if u.op == "permute":
            return self.permute(g, [u.attr.index(k) for k in range(len(u.attr))])
        if u.op == "pad":
            return self.window(g, [before for before, _ in u.attr], a.shape)
        if u.op == "stack":
            return ir.index(g, [ir.i32(position)])
        if u.op == "expand":
            return self.unexpand(g, a.shape)
        if u.op == "reduce":
            return self.unreduce(u, g)
        starts = [j.attr for j in u.args[1:]]
        if u.op == "index":
            g = self.reshape(g, (1,) * len(starts) + u.shape)
            starts += [0] * len(u.shape)
        return self.embed(g, starts, a.shape)

    def elementwise(self, u, position, g):
        op, a = u.op, u.args[position]
        if op == "mul":
            return self.scale(g, u.args[1 - position])
        if op == "max":
            other = u.args[1 - position]
            return where(less(other, a), g, where(less(a, other), 0.0, self.scale(g, ir.like(g, 0.5))))
        if op == "where":
            return where(u.args[0], g, 0.0) if position == 1 else where(u.args[0], 0.0, g)
        if op == "recip":
            return self.scale(g, mul(mul(u, u), -1.0))
        if op == "exp2":
            return self.scale(g, mul(u, LN2))
        if op == "log2":
            return self.scale(g, apply("recip", mul(a, LN2)))
        if op == "sqrt":
            return self.scale(g, apply("recip", mul(u, 2.0)))
        if op == "sin":
            return self.scale(g, apply("sin", add(a, 1.5707964)))
        return g

    def unexpand(self, g, shape):
        if not shape:
            return self.total(self.reshape(g, (g.size,)), 1)
        grown = [k for k, d in enumerate(shape) if d != g.shape[k]]
        if not grown:
            return g
        kept = [k for k in range(len(shape)) if k not in grown]
        return self.reshape(self.total(self.permute(g, grown + kept), len(grown)), shape)

    def unreduce(self, u, g):
        (op, pop), a = u.attr, u.args[0]

        def up(v):
            return self.expand(self.reshape(v, (1,) * pop + u.shape), a.shape)

        if op == "add":
            return up(g)
        winners = ir.cast(ir.invert(less(a, up(u))), "f32")
        return mul(up(self.scale(g, apply("recip", self.total(winners, pop)))), winners)


class Shortcuts(Rules):
    """The same values in fewer nodes: a uniform share stays a constant for as long as it can."""

    def scale(self, g, factor):
        return factor if ir.constant(g) == 1 else mul(g, factor)

    def reshape(self, g, shape):
        if g.op == "reshape":
            g = g.args[0]
        return g if g.shape == tuple(shape) else self.moved(g, ir.reshape(g, shape))

    def permute(self, g, order):
        return g if order == sorted(order) else self.moved(g, ir.permute(g, order))

    def expand(self, g, shape):
        return self.moved(g, ir.expand(g, shape))

    def window(self, g, starts, shape):
        return self.moved(g, super().window(g, starts, shape))

    def embed(self, g, starts, shape):
        return g if g.shape == shape else super().embed(g, starts, shape)

    def total(self, g, pop):
        count = math.prod(g.shape[:pop])
        if ir.constant(g) == 1 and count <= 2**24:
            return ir.const(count, "f32", g.shape[pop:])
        return super().total(g, pop)

    @staticmethod
    def moved(g, result):
        value = ir.constant(g)
        return result if value is None else ir.like(result, value)
