"""Checked construction of nodes: operand kinds, dtypes, shapes, bounds and open ranges."""

import math

from . import ir
from .errors import Invalid, require
from .intervals import provably_within

NUM = ("i32", "f32")
ANY = ("bool", *NUM)
OPERAND_DTYPES = {
    **dict.fromkeys(("add", "mul", "max", "cmplt", "bitcast"), NUM),
    **dict.fromkeys(("shl", "div", "mod"), ("i32",)),
    **dict.fromkeys(("recip", *ir.MATH), ("f32",)),
    **dict.fromkeys(("cast", "detach", "where"), ANY),
    "xor": ("i32", "bool"),
}


def values(args, count=None):
    require(len(args) == count if count else args, "wrong number of operands")
    require(all(a.is_value for a in args), "an operand is not a value")


def closed(args):
    require(not any(a.open for a in args), "an operand has an open range")


def alike(args):
    require(all(a.type == args[0].type for a in args), "operand types differ")


def coordinates(args):
    require(all(a.is_value and a.type == ("i32", ()) for a in args), "expected i32 scalars")


@ir.per_node
def params(node):
    """The type of each param slot in the cone of `node`."""
    if node.op == "param":
        return {node.attr: node.type}
    found = {}
    for operand in node.args:
        for slot, kind in params(operand).items():
            require(found.setdefault(slot, kind) == kind, f"param {slot} has two types")
    return found


def build(op, args, attributes):
    if op in ir.ELEMENTWISE:
        return _elementwise(op, args, attributes.get("dtype"))
    if op in ("expand", "reduce", "reshape", "permute", "pad", "stage"):
        values(args, 1)
        closed(args)
        return _whole_tensor(op, args[0], attributes)
    require(args, "no operands")
    if op == "shrink":
        return _shrink(args[0], args[1:], attributes["shape"])
    if op in ("load", "store", "after", "range", "end"):
        return _memory(op, args)
    values(args)
    if op == "stack":
        alike(args)
        return ir.stack(args)
    if op == "index":
        require(1 <= len(args) - 1 <= len(args[0].shape), "wrong number of indices")
        coordinates(args[1:])
        return ir.index(args[0], args[1:])
    if op == "assert":
        values(args, 2)
        alike(args)
        closed(args)
        return ir.make("assert", args)
    if op == "call":
        return _call(args[0], args[1:])
    raise Invalid(f"unknown op {op}")


def _elementwise(op, args, dtype):
    values(args, 3 if op == "where" else 1 if op in ir.UNARY else 2)
    last = args[-1]
    if op == "where":
        require(args[0].type == ("bool", last.shape), "bad condition")
    alike(args[-2:])
    require(last.dtype in OPERAND_DTYPES[op], f"{op} does not take {last.dtype}")
    require(op != "bitcast" or dtype in NUM, "bitcast gives a number")
    if last.shape:
        closed(args)
    return ir.make(op, args, dtype, last.shape) if dtype else ir.apply(op, *args)


def _whole_tensor(op, x, attributes):
    rank, shape = len(x.shape), attributes.get("shape")
    if op == "expand":
        require(shape and rank in (0, len(shape)), "bad rank for expand")
        require(
            all(old in (1, new) for old, new in zip(x.shape, shape, strict=False)), "only unit axes expand"
        )
        return ir.expand(x, shape)
    if op == "reshape":
        require(math.prod(shape) == x.size, "element counts differ")
        return ir.reshape(x, shape)
    if op == "permute":
        require(sorted(attributes["order"]) == list(range(rank)), "not a permutation")
        return ir.permute(x, attributes["order"])
    if op == "pad":
        pads = attributes["pads"]
        require(len(pads) == 2 * rank, "pad needs two numbers per axis")
        return ir.pad(x, zip(pads[::2], pads[1::2], strict=False))
    if op == "reduce":
        pop = attributes.get("pop", 1)
        require(x.dtype in NUM and attributes["op"] in ("add", "mul", "max"), "bad reduction")
        require(1 <= pop <= rank, "pop is out of range")
        return ir.reduce(x, attributes["op"], pop)
    return ir.apply("stage", x)


def _shrink(x, offsets, shape):
    coordinates(offsets)
    if x.op in ir.MEMORY:
        require(len(offsets) == 1 and len(shape) <= 1, "a view has one offset and rank 0 or 1")
        require(provably_within(offsets[0], x.size - math.prod(shape)), "view may be out of bounds")
        return ir.make("view", [x, *offsets], x.dtype, shape)
    require(x.is_value and len(offsets) == len(shape) == len(x.shape), "bad rank for shrink")
    for offset, old, new in zip(offsets, x.shape, shape, strict=False):
        require(provably_within(offset, old - new), "shrink may be out of bounds")
    return ir.shrink(x, offsets, shape)


def _memory(op, args):
    first, last = args[0], args[-1]
    if op == "range":
        values(args, 1)
        coordinates(args)
        closed(args)
        return ir.make("range", args, "i32", (), next(ir.serial))
    if op == "end":
        require(len(args) >= 2 and last.op == "range", "end needs effects and a range")
        require(all(a.op in ir.EFFECTS for a in args[:-1]), "an operand is not an effect")
        require(any(last in a.open for a in args[:-1]), "no effect uses the range")
        return ir.make("end", args)
    require(first.op in ir.MEMORY and len(args) == (1 if op == "load" else 2), f"bad operands for {op}")
    if op == "store":
        require(last.is_value and last.type == first.type, "the stored value has another type")
        return ir.make("store", args)
    if op == "after":
        require(first.op in ir.VERSIONS and last.op in ir.EFFECTS, "after needs a version and an effect")
    return ir.make(op, args, first.dtype, first.shape)


def _call(body, args):
    closed([body, *args])
    require(not body.memory, "a call body reaches memory")
    for slot, kind in params(body).items():
        require(slot < len(args) and args[slot].type == kind, f"bad argument for param {slot}")
    return ir.make("call", args, body.dtype, body.shape, body)
