"""Faults in params and calls."""

from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.table import fault, has_lists, is_by_line
from oracle.literals import MAX, MIN, i32, literal


def joined(p: Patch, kept: Term, other: Term) -> Term:
    """A scalar whose cone holds both, though it may not need `other` for its value."""
    kept, other = p.first_element(kept), p.first_element(other)
    form = p.choices.below(4)
    if form == 0:
        return p.op("where", p.op("cast", other, dtype="bool"), kept, kept)
    if other.dtype != kept.dtype:
        other = p.op("cast", other, dtype=kept.dtype)
    if form == 1:
        return p.op("where", True, kept, other)
    if form == 2 and not kept.open | other.open:
        # The arguments of a nested call belong to the scope around it.
        return p.call(p.param_on(0, kept.dtype), kept, other)
    return p.op("xor" if kept.dtype == "bool" else p.pick_op("add mul max"), kept, other)


def _body_using(p: Patch, wanted: Term) -> Term:
    if p.choices.chance(0.3):
        return p.first_element(wanted)
    return joined(p, p.op("where", True, *[p.some_literal(wanted.dtype)] * 2), wanted)


@fault("missing-argument", weight=8, needs="param call")
def argument_left_out(p: Patch) -> None:
    arguments = [p.value(p.some_dtype()) for _ in range(p.choices.below(4))]
    body = _body_using(p, p.param_on(len(arguments), p.some_dtype()))
    if arguments and p.choices.chance(0.5):
        body = joined(p, p.param_on(0, arguments[0].dtype), body)
    p.call(body, *arguments)


@fault("missing-argument", weight=3, needs="param call")
def inner_call_without_its_argument(p: Patch) -> None:
    """The outer call has the argument, but a nested body is a scope of its own."""
    dtype = p.some_dtype()
    body = _body_using(p, p.param_on(0, dtype))
    inner = p.call(body)
    p.call(inner, p.value(dtype))


def _call_with(p: Patch, wanted: Term, slot: int, argument: Term) -> None:
    body = _body_using(p, wanted)
    p.call(body, *[p.some_literal(wanted.dtype)] * slot, argument)


@fault("argument-type", weight=6, needs="param call")
def argument_of_another_dtype(p: Patch) -> None:
    slot, dtype = p.choices.below(3), p.some_dtype()
    _call_with(p, p.param_on(slot, dtype), slot, p.value(p.other_dtype(dtype)))


@fault("argument-type", weight=4, needs="param call")
def argument_of_another_shape(p: Patch) -> None:
    slot, dtype = p.choices.below(2), p.some_dtype()
    wanted, given = p.choices.pick([((), (1,)), ((1,), ()), ((2,), (3,)), ((3,), (2,)), ((2,), ())])
    p.require(not wanted or not p.dialect.is_week_1_mode)
    _call_with(p, p.param_on(slot, dtype, wanted), slot, p.value(dtype, given))


@fault("param-conflict", weight=8, needs="param", when=is_by_line)
def slot_with_two_types(p: Patch) -> None:
    """Left uncalled, since no argument could suit both."""
    slot, dtype = p.choices.below(3), p.some_dtype()
    if p.choices.chance(0.6):
        pair = [p.param_on(slot, dtype), p.param_on(slot, p.other_dtype(dtype))]
    else:
        shapes = p.choices.pick([((), (1,)), ((2,), ()), ((2,), (3,))])
        pair = [p.param_on(slot, dtype, shape) for shape in shapes]
    p.abandon(joined(p, *pair))


@fault("param-conflict", weight=8, needs="param call", when=has_lists)
def slot_with_two_limits(p: Patch) -> None:
    slot = p.choices.below(2)
    argument, options = i32(1), [(0, 3), (0, 4), (1, 3), (MIN, MAX)]
    if p.choices.chance(0.25):
        argument, options = literal("bool", 1), [(0, 1), (1, 1)]
    limits = [tuple(literal(argument.dtype, end) for end in ends) for ends in options]
    pair = [p.param_on(slot, argument.dtype, limits=ends) for ends in p.choices.shuffled([*limits, None])[:2]]
    body = joined(p, *pair)
    p.call(body, *[argument] * (slot + 1))


@fault("memory-in-body", weight=8, needs="call buffer load")
def load_in_a_body(p: Patch) -> None:
    dtype = p.some_dtype()
    version = p.overwritten(p.storage(dtype), p.choices.below(2))
    body = p.element(version) if p.choices.chance(0.7) else p.load(version)
    if p.choices.chance(0.7):
        body = joined(p, p.param(p.some_literal(dtype)), body)
    p.called(body)
