"""Reverse-mode differentiation.

The graph is the one the language prescribes, because a second `gradient` may walk it. The seed's
multiplications by 1.0 and the identity views are left for the optimiser to remove.
"""

from functools import reduce

from . import ops
from .errors import Invalid, require
from .ir import EFFECTS, F32, MEMORY, const, inverse, walk
from .ops import elementwise as ew
from .ops import splat
from .scalar import f32
from .sugar import LN2, logical_not

OPAQUE = MEMORY | EFFECTS | {"call", "load", "range"}
HALF_PI = f32(1.5707964)


def gradient(y, x):
    ops.closed(y, x)
    require(y.dtype == x.dtype == F32 and not y.shape and not x.is_const, "bad gradient operands")
    order = walk([y])
    marked = {x}
    for node in order:
        if node.op != "detach" and any(operand in marked for operand in node.operands):
            marked.add(node)
    if y not in marked:
        return splat(0.0, x)
    require(not any(node.op in OPAQUE for node in marked - {x}), "gradient through a call or memory")
    shares = {y: [const(1.0, F32)]}
    for node in reversed(order):
        if node is x or node not in shares:
            continue
        g = _total(shares[node])
        for position, operand in enumerate(node.src):
            if operand in marked and operand.dtype == F32:
                shares.setdefault(operand, []).append(_share(node, position, g))
    return _total(shares[x]) if x in shares else splat(0.0, x)


def _total(shares):
    return reduce(lambda a, b: ew("add", a, b), shares)


def _scaled(a, factor):
    return ew("mul", a, splat(factor, a))


def _share(u, position, g):
    """What node `u`, whose own shares sum to `g`, hands to one operand."""
    a = u.src[position]
    match u.op:
        case "add" | "cast" | "bitcast":
            return g
        case "mul":
            return ew("mul", g, u.src[1 - position])
        case "max":
            other = u.src[1 - position]
            tie = ew("where", ew("cmplt", a, other), splat(0.0, g), _scaled(g, 0.5))
            return ew("where", ew("cmplt", other, a), g, tie)
        case "where":
            arms = (g, splat(0.0, g)) if position == 1 else (splat(0.0, g), g)
            return ew("where", u.src[0], *arms)
        case "recip":
            return ew("mul", g, _scaled(ew("mul", u, u), -1.0))
        case "exp2":
            return ew("mul", g, _scaled(u, LN2))
        case "log2":
            return ew("mul", g, ew("recip", _scaled(a, LN2)))
        case "sqrt":
            return ew("mul", g, ew("recip", _scaled(u, 2.0)))
        case "sin":
            return ew("mul", g, ew("sin", ew("add", a, splat(HALF_PI, a))))
        case "stage":
            return ops.stage(g)
        case "reshape":
            return ops.reshape(g, a.shape)
        case "permute":
            return ops.permute(g, inverse(u.arg))
        case "pad":
            return ops.shrink(g, [const(before) for before, _ in u.arg], a.shape)
        case "shrink":
            return _embed(g, u.src[1:], a.shape)
        case "index":
            indices = u.src[1:]
            return _embed(ops.reshape(g, (1,) * len(indices) + u.shape), indices, a.shape)
        case "stack":
            return ops.index(g, const(position))
        case "expand":
            return _unbroadcast(g, a.shape)
        case "reduce":
            return _reduce_share(u, a, g)
    raise Invalid(f"{u.op} has no gradient")


def _embed(g, offsets, shape):
    """`g` padded with zeros to `shape`, starting at `offsets` on the leading axes."""
    require(all(offset.is_const for offset in offsets), "gradient through a computed offset")
    starts = [offset.arg for offset in offsets] + [0] * (len(shape) - len(offsets))
    pads = []
    for start, length, extent in zip(starts, g.shape, shape, strict=False):
        pads += [start, extent - start - length]
    return ops.pad(g, pads)


def _unbroadcast(g, shape):
    if not shape:
        return ops.reduce(ops.reshape(g, (g.size,)), "add")
    grown = [axis for axis, n in enumerate(shape) if n != g.shape[axis]]
    if not grown:
        return g
    kept = [axis for axis in range(len(shape)) if axis not in grown]
    return ops.reshape(ops.reduce(ops.permute(g, grown + kept), "add", len(grown)), shape)


def _reduce_share(u, a, g):
    op, pop = u.arg
    require(op != "mul", "a product has no gradient")

    def up(v):
        return ops.expand(ops.reshape(v, (1,) * pop + u.shape), a.shape)

    if op == "add":
        return up(g)
    winners = ew("cast", logical_not(ew("cmplt", a, up(u))), dtype=F32)
    count = ops.reduce(winners, "add", pop)
    return ew("mul", up(ew("mul", g, ew("recip", count))), winners)
