"""Faults in bounds proofs: each way to go wrong, at each place that needs a proof."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.spans import Span, shifted, span
from fuzz.generate.faults.table import Fault, fault
from oracle.graph import Type
from oracle.literals import MAX, MIN, i32

# An offset, and the greatest value that its place is to allow. The least is 0.
Offset = tuple[Term, int]


def _from_zero(p: Patch, loops: bool) -> Span:
    a = span(p, loops=loops)
    return shifted(p, a, -a.lo)


def _slack(p: Patch) -> int:
    """Room at the other end, so that an analysis which is off at both ends still finds a fit."""
    return p.choices.pick([0, 0, 1, 8])


def one_too_high(p: Patch, loops: bool) -> Offset:
    a = span(p, loops=loops)
    if a.lo < 0 or not 0 < a.hi < 60:
        a = shifted(p, a, max(_slack(p), a.lo == a.hi) - a.lo)
    return a.term, a.hi - 1


def one_too_low(p: Patch, loops: bool) -> Offset:
    a = span(p, loops=loops)
    if not -60 < a.lo < 0 or p.choices.chance(0.6):
        a = shifted(p, a, -1 - a.lo)
    return a.term, max(a.hi, 0) + _slack(p)


def one_step_outside(p: Patch, loops: bool) -> Offset:
    """A literal, or a counter that goes one step too far: out of bounds on every input."""
    last = p.choices.below(4)
    if not (loops and p.has("range", "end") and not p.in_body and p.choices.chance(0.6)):
        return term_of(p.choices.pick([-1, last + 1])), last
    counter = p.counter(last + 2)
    return counter if p.choices.chance(0.6) else p.op("add", p.op("mul", counter, -1), last), last


def that_wraps(p: Patch, loops: bool) -> Offset:
    """An end leaves the i32 range on the way, and later steps seem to bring it back."""
    a = _from_zero(p, loops)
    p.require(a.hi)
    form = p.choices.below(5)
    if form == 0:
        return p.op("add", p.op("add", a.term, MAX - a.hi + 1), a.hi - 1 - MAX), a.hi - p.choices.below(2)
    if form == 1:
        return p.op("div", p.op("add", a.term, MAX - a.hi + 1), 2**30), 2
    if form == 2:
        return p.op("div", p.op("add", p.op("mul", a.term, -1), MIN + a.hi - 1), -(2**30)), 2
    if form == 3:
        return p.op("div", p.op("mul", p.op("add", a.term, 1), 2**30), 2**30), a.hi + 1
    return p.op("div", p.op("div", p.op("add", a.term, MIN), -1), 2**30), 2


def without_a_bound(p: Patch, _: bool) -> Offset:
    """Fine on the program's own data, and out of bounds on other data."""
    last = p.choices.between(1, 4)
    offset = p.hidden(i32(p.choices.between(0, last)))
    form = p.choices.below(5)
    if form == 0:
        offset = p.op("max", offset, 0)
    elif form == 1:
        offset = p.op("mul", p.op("max", p.op("mul", offset, -1), -last), -1)
    elif form == 2:
        offset = p.op("mod", p.op("max", offset, 0), p.hidden(i32(last + 1)))
    return offset, last


def _stored(p: Patch, x: Term) -> Term:
    p.require(not p.in_body)
    return p.relayed(p.storage("i32", 1), x)


def _only_exact_table_follows(p: Patch, x: Term) -> Term:
    p.require(not p.has_exact_intervals)
    op = p.pick_op("shl cast mod")
    if op == "mod":
        return p.op("mod", x, p.op("add", 32, 32))
    return p.op("shl", x, 0) if op == "shl" else p.op("cast", x, dtype="i32")


def _only_loose_table_follows(p: Patch, x: Term) -> Term:
    p.require(p.has_exact_intervals)
    return p.op(p.pick_op("div mod"), x, p.op("where", p.unknown("bool"), 1, 2))


# Each keeps a small value small, and loses its interval.
_OPAQUE: tuple[Callable[[Patch, Term], Term], ...] = (
    lambda p, x: p.op("xor", x, p.op("cast", p.unknown("bool"), dtype="i32")),
    lambda p, x: p.op("cast", p.op("cast", x, dtype="f32"), dtype="i32"),
    lambda p, x: p.op("bitcast", x, dtype="i32"),
    lambda p, x: p.op("detach", x),
    lambda p, x: p.op("stage", x),
    lambda p, x: p.emit("reshape", [x], x.type, shape=()),
    lambda p, x: p.call(p.param_on(0, "i32"), x),
    lambda p, x: p.emit("reduce", [p.stack([x])], x.type, op="max"),
    lambda p, x: p.index(p.emit("expand", [x], Type("value", "i32", (2,)), shape=(2,)), 0),
    *(_stored, _only_exact_table_follows, _only_loose_table_follows),
)


def safe_but_unprovable(p: Patch, _: bool) -> Offset:
    a = _from_zero(p, loops=False)
    return p.choices.pick(_OPAQUE)(p, a.term), a.hi + 1


def _view(p: Patch, offset: Term, last: int) -> None:
    length = p.choices.between(max(1, 1 - last), 3)
    extent, dtype = last + length, p.some_dtype()
    # A view that leaves its parent may well stay inside the storage.
    margins = [p.choices.between(1, 2) for _ in range(p.choices.pick([0, 0, 1, 1, 2]))]
    room = extent + 2 * sum(margins)
    parent = p.storage(dtype, room)
    if p.has("store", "after") and p.choices.chance(0.2):
        parent = p.overwritten(parent)
    for margin in margins:
        room -= 2 * margin
        is_scalar = room == 1 and p.choices.chance(0.5)
        parent = p.view(parent, margin, () if is_scalar else (room,))
    window = p.view(parent, offset, () if length == 1 and p.choices.chance(0.8) else (length,))
    if p.has("store", "after") and p.choices.chance(0.4):
        p.store(window)


def _table(p: Patch, extent: int) -> tuple[Term, int]:
    """A value, and which of its axes has this extent."""
    others = [p.choices.between(1, 4)] if p.has("higher-rank") and p.choices.chance(0.5) else []
    axis = p.choices.between(0, len(others))
    shape = (*others[:axis], extent, *others[axis:])
    return p.value(p.some_dtype(), shape), axis


def _slice(p: Patch, offset: Term, last: int) -> None:
    length = p.choices.between(max(1, 1 - last), 3)
    source, axis = _table(p, last + length)
    offsets = [offset if at == axis else term_of(0) for at in range(len(source.shape))]
    p.sliced(source, offsets, tuple(length if at == axis else 1 for at in range(len(source.shape))))


def _index(p: Patch, offset: Term, last: int) -> None:
    source, axis = _table(p, last + 1)
    p.index(source, *[0] * axis, offset)


def _argument(p: Patch, offset: Term, last: int) -> None:
    slot, low = p.choices.below(2), p.choices.pick([0, 0, -3, 2])
    if low:
        offset = p.op("add", offset, low)
    body = p.param_on(slot, "i32", limits=(i32(low), i32(low + last)))
    if p.choices.chance(0.5):
        body = p.op(p.pick_op("add mul max"), body, p.choices.below(3))
    p.call(body, *[low] * slot, offset)


class ProofSite(NamedTuple):
    """A place that needs a bounds proof. `place` writes one for an offset and its greatest valid value."""

    rule: str
    needs: str
    weight: int
    place: Callable[[Patch, Term, int], None]


_SITES = {
    "view": ProofSite("view-out-of-bounds", "buffer shrink", 5, _view),
    "slice": ProofSite("slice-out-of-bounds", "shrink value-shrink", 2, _slice),
    "index": ProofSite("index-unproven", "stack index", 4, _index),
    "argument": ProofSite("argument-outside-limits", "param call", 4, _argument),
}
_MISSES: dict[Callable[[Patch, bool], Offset], int] = {
    one_too_high: 6,
    one_too_low: 6,
    one_step_outside: 3,
    that_wraps: 2,
    without_a_bound: 9,
    safe_but_unprovable: 2,
}


def _miss(site: ProofSite, make_offset: Callable[[Patch, bool], Offset], p: Patch) -> None:
    if site.place is not _view:
        p.maybe_in_body()
    bars_counters = site.place is _argument or (site.place is _slice and p.has_exact_intervals)
    site.place(p, *make_offset(p, not bars_counters))


@fault("view-out-of-bounds", weight=4, needs="buffer shrink")
def view_longer_than_its_parent(p: Patch) -> None:
    _view(p, term_of(0), -1)


@fault("view-out-of-bounds", weight=8, needs="buffer shrink")
def view_past_memory_in_use(p: Patch) -> None:
    memory = [(term, node.size) for term, node in p.above if node.kind == "memory"]
    p.require(memory)
    parent, extent = p.choices.pick(memory)
    length = p.choices.between(1, extent)
    offset = p.choices.pick([-1, extent - length + 1, extent - length + 1, MAX, MAX - length + 1, MIN])
    p.view(parent, offset, (length,))


@fault("slice-out-of-bounds", weight=2, needs="shrink value-shrink")
def slice_longer_than_its_axis(p: Patch) -> None:
    _slice(p, term_of(0), -1)


@fault("argument-outside-limits", weight=3, needs="param call")
def flag_outside_limits(p: Patch) -> None:
    only = p.choices.chance(0.5)
    limit = term_of(only).text
    body = p.param_on(0, "bool", limits=(limit, limit))
    p.call(body, p.unknown("bool") if p.choices.chance(0.7) else not only)


def _at_each_site(*misses: Callable[[Patch, bool], Offset]) -> list[Fault]:
    return [
        Fault(
            f"{name}-{miss.__name__.replace('_', '-')}",
            site.rule,
            frozenset(site.needs.split()),
            site.weight * _MISSES[miss],
            partial(_miss, site, miss),
        )
        for name, site in _SITES.items()
        for miss in misses
    ]


OFF_BY_ONE = _at_each_site(one_too_high, one_too_low)
AT_EACH_SITE = _at_each_site(*_MISSES)
