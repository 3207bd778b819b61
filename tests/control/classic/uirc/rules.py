"""Type rules: one registered function per op."""

from .arith import Intervals
from .graph import DType, Invalid, Kind, Op, Type

NUMBERS = (DType.I32, DType.F32)
BITS = (DType.I32, DType.BOOL)
INT_SCALAR = Type(Kind.VALUE, DType.I32)
EFFECT = Type(Kind.EFFECT)
RULES = {}


def need(condition, message):
    if not condition:
        raise Invalid(message)


def rule(*ops, arity=None, at_least=0):
    def register(function):
        for op in ops:
            RULES[op] = (function, arity, at_least)
        return function

    return register


def values(*nodes):
    need(all(n.type.kind is Kind.VALUE for n in nodes), "expected a value")


def scalars(*nodes):
    values(*nodes)
    need(all(n.shape == () for n in nodes), "expected a scalar")


def closed(*nodes):
    need(not any(n.open for n in nodes), "operand depends on an open range")


def memory(node):
    need(node.type.kind is Kind.MEMORY, "expected memory")


def pair(a, b, allowed):
    scalars(a, b)
    need(a.dtype is b.dtype, "operand dtypes differ")
    need(a.dtype in allowed, f"{a.dtype.value} is not allowed here")
    return a.type


@rule(Op.ADD, Op.MUL, Op.MAX, arity=2)
def arithmetic(checker, a, b):
    return pair(a, b, NUMBERS)


@rule(Op.CMPLT, arity=2)
def comparison(checker, a, b):
    pair(a, b, NUMBERS)
    return Type(Kind.VALUE, DType.BOOL)


@rule(Op.XOR, arity=2)
def bitwise(checker, a, b):
    return pair(a, b, BITS)


@rule(Op.SHL, Op.DIV, Op.MOD, arity=2)
def integer(checker, a, b):
    return pair(a, b, (DType.I32,))


@rule(Op.WHERE, arity=3)
def select(checker, c, a, b):
    scalars(c)
    need(c.dtype is DType.BOOL, "the condition must be a bool")
    return pair(a, b, tuple(DType))


@rule(Op.CAST, arity=1)
def cast(checker, a, dtype):
    scalars(a)
    return Type(Kind.VALUE, dtype)


@rule(Op.RECIP, arity=1)
def recip(checker, a):
    scalars(a)
    need(a.dtype is DType.F32, "recip takes an f32")
    return a.type


@rule(Op.STACK, at_least=1)
def stack(checker, *items):
    scalars(*items)
    need(len({item.dtype for item in items}) == 1, "stack of mixed dtypes")
    return Type(Kind.VALUE, items[0].dtype, (len(items),))


@rule(Op.INDEX, arity=2)
def index(checker, vector, position):
    values(vector)
    need(len(vector.shape) == 1, "index needs a vector")
    need(position.type == INT_SCALAR, "an index is an i32 scalar")
    return Type(Kind.VALUE, vector.dtype)


@rule(Op.ASSERT, arity=2)
def assertion(checker, a, b):
    values(a, b)
    closed(a, b)
    need(a.type == b.type, "assert of different types")
    return Type(Kind.ASSERTION)


@rule(Op.CALL, at_least=1)
def call(checker, body, *args):
    values(body, *args)
    closed(body, *args)
    need(not body.has_memory, "a call's body reaches memory")
    for slot, type_ in checker.params[body].items():
        need(slot < len(args), f"no argument for param {slot}")
        need(args[slot].type == type_, f"argument {slot} has the wrong type")
    return body.type


@rule(Op.SHRINK, arity=2)
def shrink(checker, parent, offset, shape):
    memory(parent)
    need(offset.type == INT_SCALAR, "an offset is an i32 scalar")
    need(len(shape) <= 1, "a view has rank 0 or 1")
    view = Type(Kind.MEMORY, parent.dtype, shape)
    lo, hi = checker.intervals[offset]
    need(lo >= 0 and hi + view.length <= parent.type.length, "the view may be out of bounds")
    return view


@rule(Op.LOAD, arity=1)
def load(checker, source):
    memory(source)
    return Type(Kind.VALUE, source.dtype, source.shape)


@rule(Op.STORE, arity=2)
def store(checker, target, value):
    memory(target)
    values(value)
    need(value.dtype is target.dtype, "store of the wrong dtype")
    need(value.shape == target.shape, "store of the wrong shape")
    return EFFECT


@rule(Op.AFTER, arity=2)
def after(checker, version, effect):
    need(version.op in (Op.BUFFER, Op.ALLOC, Op.AFTER), "after needs a version")
    need(effect.type == EFFECT, "after needs an effect")
    return version.type


@rule(Op.RANGE, arity=1)
def counter(checker, bound):
    need(bound.type == INT_SCALAR, "a bound is an i32 scalar")
    closed(bound)
    return INT_SCALAR


@rule(Op.END, at_least=2)
def end(checker, *src):
    *effects, loop = src
    need(loop.op is Op.RANGE, "end closes a range")
    need(all(e.type == EFFECT for e in effects), "end takes effects")
    need(any(loop in e.open for e in effects), "no effect uses the range")
    return EFFECT


class Checker:
    """Holds what the rules need to know about earlier nodes."""

    def __init__(self):
        self.intervals = Intervals()
        self.params = {}

    def infer(self, op, src, attrs):
        function, arity, at_least = RULES[op]
        need(arity in (None, len(src)) and len(src) >= at_least, f"wrong number of operands for {op.value}")
        return function(self, *src, **attrs)

    def admit(self, node):
        params = {node.arg: node.type} if node.op is Op.PARAM else {}
        for operand in node.operands:
            for slot, type_ in self.params[operand].items():
                need(params.setdefault(slot, type_) == type_, f"param {slot} has two types")
        self.params[node] = params
        self.intervals.add(node)
        return node
