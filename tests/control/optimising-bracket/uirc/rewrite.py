"""The graph optimiser: rebuilds values bottom-up through the simplifying constructors."""

from . import views
from .algebra import build
from .ir import ELEMENTWISE, ZERO, const, walk

INLINE_LIMIT = 200


def _is_literal_vector(node):
    return node.is_const or (node.op == "stack" and all(item.is_const for item in node.src))


def _sink_view(op, src, dtype):
    """Moves an elementwise op below a view that all its non-constant operands share."""
    viewed = [x for x in src if not x.is_const]
    view = viewed[0]
    if view.op not in ("expand", "permute", "pad"):
        return None
    shape = view.src[0].shape
    if any(x.op != view.op or x.arg != view.arg or x.src[0].shape != shape for x in viewed):
        return None
    if view.op == "pad":
        border = build(op, *(const(x.arg if x.is_const else 0, x.dtype) for x in src), dtype=dtype)
        if border is not const(ZERO[dtype], dtype):
            return None
    inner = [const(x.arg, x.dtype, shape) if x.is_const else x.src[0] for x in src]
    result = elementwise(op, inner, dtype)
    if view.op == "expand":
        return views.expand(result, view.shape)
    return views.pad(result, view.arg) if view.op == "pad" else views.permute(result, view.arg)


def elementwise(op, src, dtype):
    shape = src[0].shape
    if not shape or all(x.is_const for x in src):
        return build(op, *src, dtype=dtype)
    if all(map(_is_literal_vector, src)):
        lanes = [[views.index(x, [const(j)]) for x in src] for j in range(shape[0])]
        return views.stack([build(op, *lane, dtype=dtype) for lane in lanes])
    return _sink_view(op, src, dtype) or build(op, *src, dtype=dtype)


def rebuild(node, src):
    """`node` over new operands, simplified."""
    if node.op in ELEMENTWISE:
        return elementwise(node.op, src, node.dtype)
    match node.op:
        case "stack":
            return views.stack(src)
        case "index":
            return views.index(src[0], src[1:])
        case "reshape":
            return views.reshape(src[0], node.shape)
        case "expand":
            return views.expand(src[0], node.shape)
        case "permute":
            return views.permute(src[0], node.arg)
        case "pad":
            return views.pad(src[0], node.arg)
        case "shrink":
            return views.shrink(src[0], src[1:], node.shape)
        case "reduce":
            return views.reduce(src[0], *node.arg)
        case "stage" if src[0].op in ("const", "stage"):
            return src[0]
        case "call" if len(walk(src[:1])) <= INLINE_LIMIT:
            return apply(src[0], src[1:], rebuild)
    return node.with_src(src)


def apply(body, args, construct):
    """`body` with `args` in place of its params. Nested bodies have params of their own."""
    new = {}
    for node in walk([body]):
        if node.op == "param":
            new[node] = args[node.arg[0]]
        else:
            nested = node.src[:1] if node.op == "call" else ()
            new[node] = construct(node, [*nested, *(new[x] for x in node.operands)])
    return new[body]


class Optimiser:
    """Memoised `rebuild`. Loads and ranges must be entered in `done` before their users are asked for."""

    def __init__(self):
        self.done = {}

    def __call__(self, node):
        if node not in self.done:
            self.done[node] = rebuild(node, [self(x) for x in node.src])
        return self.done[node]


def inline_calls(roots):
    """Maps each node to its call-free form. Nothing is simplified, because uses decide where loads run."""
    done = {}

    def visit(node):
        if node not in done:
            src = [visit(x) for x in node.src]
            if node.op == "call":
                done[node] = apply(src[0], src[1:], lambda old, operands: old.with_src(operands))
            else:
                done[node] = node.with_src(src)
        return done[node]

    for root in roots:
        visit(root)
    return done
