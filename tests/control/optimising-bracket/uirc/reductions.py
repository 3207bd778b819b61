"""Loops that only update one variable: closed forms, and independent lanes where order cannot matter."""

from .algebra import build
from .ir import F32, I32, Array, const, counter, inputs
from .linear import linear
from .loops import Loop, assign, only_store, read, replace, rewrite_loops
from .scalar import IDENTITY

LANES = 4


def _match(loop):
    """(variable, op, term) if the body is `variable = variable op term`, else None."""
    store = only_store(loop)
    if store is None or store.array.size != 1:
        return None
    value, current = store.value, read(store.array)
    if value.dtype == I32 and linear(value).terms.get(current) == 1:
        op, term = "add", linear(value).without(current).node()
    elif (value.op, value.dtype) in IDENTITY and current in value.src:
        op, term = value.op, value.src[1] if value.src[0] is current else value.src[0]
    else:
        return None
    return None if store.array in inputs(term) else (store.array, op, term)


def _triangle(n):
    """0 + 1 + .. + (n - 1). The even factor is halved first, so wrapping loses nothing."""
    odd = build("add", build("add", n, -1), build("mod", n, 2))
    return build("mul", build("div", n, 2), odd)


def _last_value(loop):
    """A loop that keeps overwriting one cell only needs its last iteration."""
    store = only_store(loop)
    if store and loop.trips and loop.var not in inputs(store.index):  # noqa: SIM102
        if store.array not in inputs(store.index) | inputs(store.value):
            return replace([store], {loop.var: const(loop.trips - 1)})
    return None


def _closed_form(loop):
    variable, op, term = _match(loop) or (None, None, None)
    if op != "add" or term.dtype != I32:
        return _last_value(loop)
    form = linear(term)
    base = form.without(loop.var).node()
    if loop.var in inputs(base):
        return None
    n = build("max", loop.bound, 0)
    total = build("add", build("mul", base, n), build("mul", _triangle(n), form.terms.get(loop.var, 0)))
    return [assign(variable, build("add", read(variable), total))]


def close_loops(block):
    return rewrite_loops(block, _closed_form)


def _vectorise(loop):
    match = _match(loop)
    if match is None or (loop.trips or 0) < 2 * LANES:
        return None
    variable, op, term = match
    if variable.dtype == F32 and op != "max":
        return None
    groups, leftover = divmod(loop.trips, LANES)
    lanes = [Array("temp", variable.dtype, 1) for _ in range(LANES)]
    group, body = counter(groups), []
    for j, lane in enumerate(lanes):
        position = build("add", build("mul", group, LANES), j)
        body += replace([assign(lane, build(op, read(lane), term))], {loop.var: position})
    total = read(variable)
    for lane in lanes:
        total = build(op, total, read(lane))
    result = [assign(lane, const(IDENTITY[op, lane.dtype], lane.dtype)) for lane in lanes]
    result += [Loop(group, const(groups), body), assign(variable, total)]
    for j in range(leftover):
        result += replace(loop.body, {loop.var: const(groups * LANES + j)})
    return result


def vectorise(block):
    return rewrite_loops(block, _vectorise)
