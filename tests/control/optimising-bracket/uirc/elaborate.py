"""The written graph to a checked program, with sugar and gradients expanded."""

from dataclasses import dataclass

from . import ops
from .datafile import read_data
from .errors import require
from .gradient import gradient
from .ir import F32, I32, Array, make
from .ordering import check_ordering
from .schedule import Placement
from .sugar import SUGAR, desugar

FIXED_ARITY = {
    "stage": (1, ops.stage),
    "load": (1, ops.load),
    "store": (2, ops.store),
    "after": (2, ops.after),
    "range": (1, ops.loop_range),
    "assert": (2, ops.assertion),
    "gradient": (2, gradient),
}
VARIADIC = {"index": ops.index, "call": ops.call, "end": ops.end}
WITH_LIST = {"expand": ops.expand, "reshape": ops.reshape, "permute": ops.permute, "pad": ops.pad}


@dataclass
class Program:
    names: dict  # binding name -> node
    expanded: dict  # written node -> node

    @property
    def roots(self):
        return list(self.names.values())


def _literals(node, dtype):
    require(node.op == "stack", "expected a list")
    require(all(item.is_const and item.dtype == dtype for item in node.src), f"expected {dtype} literals")
    return tuple(item.arg for item in node.src)


def _naturals(node):
    items = _literals(node, I32)
    require(all(item >= 0 for item in items), "negative list element")
    return items


def _dtype(attributes):
    require(attributes.get("dtype") in ops.ANY, "missing or unknown dtype")
    return attributes["dtype"]


def _number(attributes, key, default=""):
    text = attributes.get(key, default)
    require(text.isdigit(), f"{key} must be an unsigned decimal")
    return int(text)


def _param(src, attributes):
    require(len(src) in (1, 2) and attributes.get("addrspace") == "ALU", "bad param")
    dtype, shape, limits = _dtype(attributes), _naturals(src[0]), None
    require(len(shape) <= 1 and 0 not in shape, "bad param shape")
    if len(src) == 2:
        require(dtype != F32, "an f32 param has no limits")
        limits = tuple(map(int, _literals(src[1], dtype)))
        require(len(limits) == 2 and limits[0] <= limits[1], "bad limits")
    return make("param", dtype, shape, (), (_number(attributes, "slot"), limits))


def _storage(op, src, attributes, folder):
    require(1 <= len(src) <= (2 if op == "buffer" else 1), f"bad operands for {op}")
    require(src[0].is_const and src[0].dtype == I32 and src[0].arg >= 1, "bad size")
    array = Array(op, _dtype(attributes), src[0].arg)
    if op == "buffer":
        array.slot = _number(attributes, "slot")
    if len(src) == 2:
        array.data = list(_literals(src[1], array.dtype))
        require(len(array.data) == array.size, "wrong number of elements")
    if "url" in attributes or "sha256" in attributes:
        require(len(src) == 1 and "url" in attributes and "sha256" in attributes, "bad data file")
        array.data = read_data(folder, attributes["url"], attributes["sha256"], array.dtype, array.size)
    return make(op, array.dtype, (array.size,), (), array)


def _expand(written, src, folder):
    op, attributes = written.op, written.attributes
    if op == "const":
        return written.literal
    if op == "stack":
        return ops.stack(*src)
    require(src, f"{op} needs operands")
    if op == "param":
        return _param(src, attributes)
    if op in ("buffer", "alloc"):
        return _storage(op, src, attributes, folder)
    if op in ops.SIGNATURES:
        return ops.elementwise(op, *src, dtype=_dtype(attributes) if op in ("cast", "bitcast") else None)
    if op in SUGAR:
        return desugar(op, src)
    if op in VARIADIC:
        return VARIADIC[op](*src)
    if op in WITH_LIST:
        require(len(src) == 2, f"{op} takes a value and a list")
        return WITH_LIST[op](src[0], _naturals(src[1]))
    if op == "shrink":
        require(len(src) >= 2, "shrink needs a shape")
        return ops.shrink(src[0], src[1:-1], _naturals(src[-1]))
    if op == "reduce":
        require(len(src) == 1, "reduce takes one operand")
        return ops.reduce(src[0], attributes.get("op"), _number(attributes, "pop", "1"))
    arity, constructor = FIXED_ARITY[op]
    require(len(src) == arity, f"{op} takes {arity} operands")
    return constructor(*src)


def _check_week1(node):
    require(node.dtype != F32, "week 1 has no f32")
    require(node.op != "param" or not node.shape, "week 1 params are scalars")
    if node.op in ("stack", "call", "assert"):
        require(not any(operand.shape for operand in node.src), f"week 1 {node.op} takes scalars")


def elaborate(source, folder, week1=False):
    expanded = {}
    for written in source.nodes:
        expanded[written] = _expand(written, [expanded[x] for x in written.operands], folder)
        if week1:
            _check_week1(expanded[written])
    program = Program({binding.name: expanded[binding.node] for binding in source.bindings}, expanded)
    check_ordering(program.roots)
    placement = Placement(program.roots)
    placement.schedule(placement.live)
    return program
