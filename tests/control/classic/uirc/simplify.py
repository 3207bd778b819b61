"""Bottom-up rewriting of %out."""

import math
from collections import defaultdict

from .arith import ALU, Intervals, wrap
from .graph import I32_MAX, I32_MIN, DType, Fault, Inliner, Op, walk
from .rules import need

COMMUTATIVE = (Op.ADD, Op.MUL, Op.MAX, Op.XOR)
REWRITES = defaultdict(list)


def rewrite(*ops):
    """Registers a rule. It returns a replacement, or None to decline."""

    def register(function):
        for op in ops:
            REWRITES[op].append(function)
        return function

    return register


def is_const(node, value=None):
    return node.op is Op.CONST and (value is None or node.arg == value)


def is_int(node):
    return node.dtype is DType.I32


@rewrite(*ALU)
def fold_constants(s, node, *src):
    if all(is_const(x) for x in src):
        try:
            return s.const(node, ALU[node.op](node.dtype, *(x.arg for x in src)))
        except Fault:
            return None
    return None


@rewrite(*COMMUTATIVE)
def constant_to_the_right(s, node, a, b):
    if is_const(a) and not is_const(b):
        return s.build(node.op, node, b, a)
    return None


@rewrite(*COMMUTATIVE)
def merge_constants(s, node, a, b):
    if node.dtype is not DType.F32 and a.op is node.op and is_const(b) and is_const(a.src[1]):
        return s.build(node.op, node, a.src[0], s.build(node.op, node, a.src[1], b))
    return None


@rewrite(Op.ADD)
def add_zero(s, node, a, b):
    if is_const(b, 0) and (is_int(node) or math.copysign(1.0, b.arg) < 0):
        return a
    return None


def as_multiple(node):
    if node.op is Op.MUL and is_const(node.src[1]):
        return node.src[0], node.src[1].arg
    return node, 1


@rewrite(Op.ADD)
def collect_terms(s, node, a, b):
    (x, m), (y, n) = as_multiple(a), as_multiple(b)
    if is_int(node) and x is y:
        return s.build(Op.MUL, node, x, s.const(node, wrap(m + n)))
    return None


@rewrite(Op.MUL, Op.DIV)
def by_one(s, node, a, b):
    if is_const(b, 1):
        return a
    return None


@rewrite(Op.MUL)
def times_zero(s, node, a, b):
    if is_int(node) and is_const(b, 0):
        return b
    return None


@rewrite(Op.XOR, Op.SHL)
def no_bits(s, node, a, b):
    if is_const(b, 0):
        return a
    return None


@rewrite(Op.XOR)
def xor_cancels(s, node, a, b):
    if a is b:
        return s.const(node, 0 if is_int(node) else False)
    for outer, other in ((a, b), (b, a)):
        if outer.op is Op.XOR and other in outer.src:
            return outer.src[1] if outer.src[0] is other else outer.src[0]
    return None


@rewrite(Op.SHL)
def merge_shifts(s, node, a, b):
    if a.op is Op.SHL and is_const(b) and is_const(a.src[1]):
        first, second = a.src[1].arg, b.arg
        if first >= 0 and second >= 0 and first + second <= 31:
            return s.build(Op.SHL, node, a.src[0], s.const(node, first + second))
    return None


@rewrite(Op.MAX)
def decided_max(s, node, a, b):
    if a is b:
        return a
    if is_int(node) and s.span[a].lo >= s.span[b].hi:
        return a
    if is_int(node) and s.span[b].lo >= s.span[a].hi:
        return b
    return None


@rewrite(Op.CMPLT)
def decided_compare(s, node, a, b):
    if a is b:
        return s.const(node, False)
    if is_int(a) and s.span[a].hi < s.span[b].lo:
        return s.const(node, True)
    if is_int(a) and s.span[a].lo >= s.span[b].hi:
        return s.const(node, False)
    return None


@rewrite(Op.DIV, Op.MOD)
def exact_division(s, node, a, b):
    x, factor = as_multiple(a)
    if x is a or not is_const(b) or b.arg == 0 or factor % b.arg:
        return None
    if not all(I32_MIN <= end * factor <= I32_MAX for end in s.span[x]):
        return None
    if node.op is Op.MOD:
        return s.const(node, 0)
    return s.build(Op.MUL, node, x, s.const(node, wrap(factor // b.arg)))


@rewrite(Op.MOD)
def small_remainder(s, node, a, b):
    if is_const(b, 1) or is_const(b, -1):
        return s.const(node, 0)
    if s.span[a].lo >= 0 and s.span[a].hi < s.span[b].lo:
        return a
    return None


@rewrite(Op.WHERE)
def decided_where(s, node, c, a, b):
    if is_const(c):
        return a if c.arg else b
    if a is b:
        return a
    if node.dtype is DType.BOOL and is_const(a, True) and is_const(b, False):
        return c
    return None


@rewrite(Op.WHERE)
def negated_condition(s, node, c, a, b):
    if c.op is Op.XOR and is_const(c.src[1], True):
        return s.build(Op.WHERE, node, c.src[0], b, a)
    return None


@rewrite(Op.WHERE)
def repeated_condition(s, node, c, a, b):
    if a.op is Op.WHERE and a.src[0] is c:
        return s.build(Op.WHERE, node, c, a.src[1], b)
    if b.op is Op.WHERE and b.src[0] is c:
        return s.build(Op.WHERE, node, c, a, b.src[2])
    return None


@rewrite(Op.CAST)
def needless_cast(s, node, a):
    if a.dtype is node.dtype:
        return a
    if a.op is Op.CAST and a.src[0].dtype is DType.BOOL:
        return s.build(Op.CAST, node, a.src[0])
    return None


@rewrite(Op.INDEX)
def index_of_stack(s, node, vector, position):
    if vector.op is not Op.STACK:
        return None
    if is_const(position) and 0 <= position.arg < len(vector.src):
        return vector.src[position.arg]
    if len(set(vector.src)) == 1:
        return vector.src[0]
    return None


@rewrite(*ALU, Op.INDEX)
def single_value(s, node, *src):
    lo, hi = s.span[node]
    if lo == hi:
        return s.const(node, lo)
    return None


class Simplifier:
    def __init__(self, graph):
        self.graph = graph
        self.span = Intervals()

    def const(self, like, value):
        return self.settle(self.graph.const(like.dtype, value))

    def build(self, op, like, *src):
        return self.settle(self.graph.make(op, src, like.type))

    def settle(self, node):
        self.span.add(node)
        for rule in REWRITES[node.op]:
            better = rule(self, node, *node.src)
            if better is not None:
                return better
        return node

    def run(self, root):
        new = {}
        for node in walk([root]):
            new[node] = self.settle(self.graph.rebuild(node, [new[x] for x in node.src]))
        return new[root]


def spell(node, names):
    if node.op is Op.CONST:
        return f"const {str(node.arg).lower()}"
    words = [node.op.value] + [names[x] for x in node.src]
    if node.op is Op.PARAM:
        words.append(str(node.arg))
    if node.op in (Op.PARAM, Op.CAST):
        words.append(f"dtype={node.dtype.value}")
    if node.op is Op.PARAM and node.shape:
        words.append(f"shape=[{node.shape[0]}]")
    return " ".join(words)


def simplify(program):
    need("out" in program.names, "there is no %out")
    out = program.names["out"]
    if out.has_memory or out.open:
        return program.source
    out = Inliner(program.graph).rewrite([out])[out]
    out = Simplifier(program.graph).run(out)
    names, lines = {}, []
    for node in walk([out]):
        names[node] = "%out" if node is out else f"%v{len(names)}"
        lines.append(f"{names[node]} = {spell(node, names)}\n")
    return "".join(lines)
