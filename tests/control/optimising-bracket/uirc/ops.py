"""Checked constructors: the typing rules and bounds proofs of every primitive op."""

import math
from functools import cache

from .errors import require
from .intervals import interval
from .ir import BOOL, EFFECTS, F32, I32, MATH, MEMORY, VERSIONS, VOID, const, fresh_id, make, walk

ANY, NUM = (BOOL, I32, F32), (I32, F32)
SIGNATURES = {
    **dict.fromkeys(("add", "mul", "max", "cmplt"), (2, ANY)),
    **dict.fromkeys(("shl", "div", "mod"), (2, (I32,))),
    **dict.fromkeys(("recip", *MATH), (1, (F32,))),
    "xor": (2, (BOOL, I32)),
    "where": (3, ANY),
    "cast": (1, ANY),
    "bitcast": (1, NUM),
    "detach": (1, ANY),
}


@cache
def open_ranges(node):
    if node.op == "range":
        return frozenset({node})
    found = frozenset().union(*map(open_ranges, node.src))
    return found - {node.src[-1]} if node.op == "end" else found


def values(*nodes):
    require(all(node.is_value for node in nodes), "expected a value")


def closed(*nodes):
    values(*nodes)
    require(not any(map(open_ranges, nodes)), "operand has an open range")


def same_type(*nodes):
    require(len({(node.dtype, node.shape) for node in nodes}) == 1, "operand types differ")


def scalar_i32(node):
    require(node.is_value and node.dtype == I32 and not node.shape, "expected an i32 scalar")


def prove(offset, length, extent):
    scalar_i32(offset)
    lo, hi = interval(offset)
    require(lo >= 0 and length >= 1 and hi + length <= extent, "access is not provably in bounds")


def elementwise(op, *src, dtype=None):
    arity, dtypes = SIGNATURES[op]
    require(len(src) == arity, f"{op} takes {arity} operands")
    values(*src)
    last = src[-1]
    if op == "where":
        require(src[0].dtype == BOOL and src[0].shape == last.shape, "bad condition")
    same_type(*src[-2:])
    require(last.dtype in dtypes and (dtype is None or dtype in dtypes), f"bad dtype for {op}")
    if last.shape:
        closed(*src)
    return make(op, BOOL if op == "cmplt" else dtype or last.dtype, last.shape, src)


def splat(value, like, dtype=None):
    """The constant that stands next to `like` in an expansion."""
    literal = const(value, dtype or like.dtype)
    return expand(literal, like.shape) if like.shape else literal


def stack(*src):
    if not src:
        return make("stack", VOID)
    values(*src)
    same_type(*src)
    return make("stack", src[0].dtype, (len(src), *src[0].shape), src)


def index(x, *indices):
    values(x)
    require(1 <= len(indices) <= len(x.shape), "bad number of indices")
    for j, extent in zip(indices, x.shape, strict=False):
        prove(j, 1, extent)
    return make("index", x.dtype, x.shape[len(indices) :], (x, *indices))


def expand(x, shape):
    closed(x)
    require(shape and min(shape) >= 1, "bad shape")
    if x.shape:
        require(len(shape) == len(x.shape), "expand keeps the rank")
        require(
            all(old in (1, new) for old, new in zip(x.shape, shape, strict=False)), "only unit axes expand"
        )
    return make("expand", x.dtype, shape, (x,))


def reshape(x, shape):
    closed(x)
    require(math.prod(shape) == x.size, "reshape keeps the element count")
    return make("reshape", x.dtype, shape, (x,))


def permute(x, order):
    closed(x)
    require(sorted(order) == list(range(len(x.shape))), "not a permutation")
    return make("permute", x.dtype, [x.shape[axis] for axis in order], (x,), tuple(order))


def pad(x, pads):
    closed(x)
    require(len(pads) == 2 * len(x.shape), "pad takes two amounts per axis")
    pairs = tuple(zip(pads[::2], pads[1::2], strict=False))
    return make("pad", x.dtype, [n + sum(pair) for n, pair in zip(x.shape, pairs, strict=False)], (x,), pairs)


def shrink(x, offsets, shape):
    if x.op in MEMORY:
        require(len(offsets) == 1 and len(shape) <= 1, "a view has one offset and at most one axis")
        prove(offsets[0], math.prod(shape), x.size)
        return make("view", x.dtype, shape, (x, *offsets))
    values(x)
    closed(*offsets)
    require(len(offsets) == len(shape) == len(x.shape), "shrink keeps the rank")
    for offset, length, extent in zip(offsets, shape, x.shape, strict=False):
        prove(offset, length, extent)
    return make("shrink", x.dtype, shape, (x, *offsets))


def reduce(x, op, pop=1):
    closed(x)
    require(x.dtype in NUM and op in ("add", "mul", "max") and 1 <= pop <= len(x.shape), "bad reduce")
    return make("reduce", x.dtype, x.shape[pop:], (x,), (op, pop))


def stage(x):
    closed(x)
    return make("stage", x.dtype, x.shape, (x,))


def load(memory):
    require(memory.op in MEMORY, "load needs memory")
    return make("load", memory.dtype, memory.shape, (memory,))


def store(memory, x):
    require(memory.op in MEMORY, "store needs memory")
    values(x)
    same_type(memory, x)
    return make("store", VOID, (), (memory, x))


def after(version, effect):
    require(version.op in VERSIONS and effect.op in EFFECTS, "after needs a version and an effect")
    return make("after", version.dtype, version.shape, (version, effect))


def loop_range(bound):
    scalar_i32(bound)
    closed(bound)
    return make("range", I32, (), (bound,), fresh_id())


def end(*src):
    require(len(src) >= 2 and src[-1].op == "range", "end needs effects and a range")
    require(all(effect.op in EFFECTS for effect in src[:-1]), "end lists only effects")
    require(any(src[-1] in open_ranges(effect) for effect in src[:-1]), "no effect uses the range")
    return make("end", VOID, (), src)


def call(body, *args):
    closed(body, *args)
    params = {}
    for node in walk([body]):
        require(node.op not in MEMORY, "a call body reaches memory")
        if node.op == "param":
            require(params.setdefault(node.arg[0], node) is node, "two params share a slot")
    for slot, param in params.items():
        require(slot < len(args), f"no argument for slot {slot}")
        same_type(param, args[slot])
        (lo, hi), (least, most) = interval(args[slot]), interval(param)
        require(least <= lo and hi <= most, "argument is outside the param's limits")
    return make("call", body.dtype, body.shape, (body, *args))


def assertion(actual, expected):
    closed(actual, expected)
    same_type(actual, expected)
    require(all(node.op in ("const", "stack") for node in walk([expected])), "assert needs a literal")
    return make("assert", VOID, (), (actual, expected))
