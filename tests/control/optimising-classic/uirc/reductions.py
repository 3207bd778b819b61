"""Loops that keep updating one place: closed forms, and splitting into independent lanes."""

from . import ir
from .depend import Region
from .hoist import is_harmless
from .ir import add, apply, i32, mul
from .linear import linear
from .loops import assign, iteration, loop, reads, register, replace, transform_loops
from .movement import reassociates
from .scalar import neutral, wrap

LANES = 4


def close_loops(block):
    return transform_loops(block, _closed_form)


def vectorize_reductions(block):
    return transform_loops(block, _vectorize)


def _recurrence(source):
    """(place, op, term) if the loop only does `place = place op term` and the term ignores the place."""
    s, region = source.only, Region([source])
    if not s or not region.is_fixed(s.index) or s.value.op not in ("add", "mul", "max"):
        return None
    if s.target not in s.value.args:
        return None
    term = s.value.args[1 - s.value.args.index(s.target)]
    return None if region.clobbers(term) else (s.target, s.value.op, term)


def _closed_form(source):
    s, region = source.only, Region([source])
    if not s or not region.is_fixed(s.index):
        return None
    if source.always_runs and not region.clobbers(s.value) and not reads(source.count):
        return iteration(source, add(source.count, -1))
    found = _recurrence(source)
    if not found or found[1] != "add" or s.array.dtype != "i32":
        return None
    place, _, term = found
    if not source.always_runs and not (is_harmless(place) and is_harmless(term)):
        return None
    if region.is_fixed(term):
        return [assign(place, add(place, mul(term, apply("max", source.count, 0))))]
    form, n = linear(term), source.trips
    if n and n > 0 and all(atom is source.var or region.is_fixed(atom) for atom in form.terms):
        growth = wrap(form.terms.get(source.var, 0) * (n * (n - 1) // 2))
        return [assign(place, add(place, add(mul(replace(term, {source.var: i32(0)}), n), growth)))]
    return None


def _vectorize(source):
    found = _recurrence(source)
    if not found or (source.trips or 0) < 2 * LANES:
        return None
    place, op, term = found
    if not reassociates(op, place.dtype):
        return None
    lanes = [register(place.dtype) for _ in range(LANES)]
    groups = source.trips // LANES

    def step(lane, position):
        return assign(lane, apply(op, lane, replace(term, {source.var: position})))

    start = ir.const(neutral(op, place.dtype), place.dtype)
    main = loop(groups, lambda g: [step(lane, add(mul(g, LANES), k)) for k, lane in enumerate(lanes)])
    tail = [step(lane, i32(k)) for lane, k in zip(lanes, range(groups * LANES, source.trips), strict=False)]
    total = apply(op, apply(op, lanes[0], lanes[1]), apply(op, lanes[2], lanes[3]))
    return [*(assign(lane, start) for lane in lanes), main, *tail, assign(place, apply(op, place, total))]
