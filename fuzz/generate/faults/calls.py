"""Faults in params and calls."""

from operator import attrgetter

from fuzz.generate.faults import parts
from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.table import is_by_line, rows
from oracle.literals import MAX, MIN, i32, literal


def joined(p: Patch, kept: Term, other: Term) -> Term:
    """A scalar whose cone holds both, though it may not need `other` for its value."""
    kept, other = parts.first_element(p, kept), parts.first_element(p, other)
    form = p.choices.below(4)
    if form == 0:
        return p.op("where", p.op("cast", other, dtype="bool"), kept, kept)
    if other.dtype != kept.dtype:
        other = p.op("cast", other, dtype=kept.dtype)
    if form == 1:
        return p.op("where", True, kept, other)
    if form == 2 and not kept.open | other.open:
        # The arguments of a nested call belong to the scope around it.
        return p.emit("call", [parts.param_on(p, 0, kept.dtype), kept, other], kept.type)
    return p.op("xor" if kept.dtype == "bool" else p.pick_op("add mul max"), kept, other)


def _body_using(p: Patch, wanted: Term) -> Term:
    if p.choices.chance(0.3):
        return parts.first_element(p, wanted)
    return joined(p, p.op("where", True, *[parts.some_literal(p, wanted.dtype)] * 2), wanted)


def argument_left_out(p: Patch) -> None:
    arguments = [parts.value(p, parts.some_dtype(p)) for _ in range(p.choices.below(4))]
    body = _body_using(p, parts.param_on(p, len(arguments), parts.some_dtype(p)))
    if arguments and p.choices.chance(0.5):
        body = joined(p, parts.param_on(p, 0, arguments[0].dtype), body)
    p.emit("call", [body, *arguments], body.type)


def inner_call_without_its_argument(p: Patch) -> None:
    """The outer call has the argument, but a nested body is a scope of its own."""
    dtype = parts.some_dtype(p)
    body = _body_using(p, parts.param_on(p, 0, dtype))
    inner = p.emit("call", [body], body.type)
    p.emit("call", [inner, parts.value(p, dtype)], inner.type)


def _call_with(p: Patch, wanted: Term, slot: int, argument: Term) -> None:
    body = _body_using(p, wanted)
    p.emit("call", [body, *[parts.some_literal(p, wanted.dtype)] * slot, argument], body.type)


def argument_of_another_dtype(p: Patch) -> None:
    slot, dtype = p.choices.below(3), parts.some_dtype(p)
    _call_with(p, parts.param_on(p, slot, dtype), slot, parts.value(p, p.other_dtype(dtype)))


def argument_of_another_shape(p: Patch) -> None:
    slot, dtype = p.choices.below(2), parts.some_dtype(p)
    wanted, given = p.choices.pick([((), (1,)), ((1,), ()), ((2,), (3,)), ((3,), (2,)), ((2,), ())])
    p.require(not wanted or not p.dialect.is_week_1_mode)
    _call_with(p, parts.param_on(p, slot, dtype, wanted), slot, parts.value(p, dtype, given))


def slot_with_two_types(p: Patch) -> None:
    """Left uncalled, since no argument could suit both."""
    slot, dtype = p.choices.below(3), parts.some_dtype(p)
    if p.choices.chance(0.6):
        pair = [parts.param_on(p, slot, dtype), parts.param_on(p, slot, p.other_dtype(dtype))]
    else:
        shapes = p.choices.pick([((), (1,)), ((2,), ()), ((2,), (3,))])
        pair = [parts.param_on(p, slot, dtype, shape) for shape in shapes]
    p.abandon(joined(p, *pair))


def slot_with_two_limits(p: Patch) -> None:
    slot = p.choices.below(2)
    argument, options = i32(1), [(0, 3), (0, 4), (1, 3), (MIN, MAX)]
    if p.choices.chance(0.25):
        argument, options = literal("bool", 1), [(0, 1), (1, 1)]
    limits = [tuple(literal(argument.dtype, end) for end in ends) for ends in options]
    pair = [
        parts.param_on(p, slot, argument.dtype, limits=ends)
        for ends in p.choices.shuffled([*limits, None])[:2]
    ]
    body = joined(p, *pair)
    p.emit("call", [body, *[argument] * (slot + 1)], body.type)


def load_in_a_body(p: Patch) -> None:
    dtype = parts.some_dtype(p)
    version = parts.overwritten(p, parts.storage(p, dtype), p.choices.below(2))
    body = parts.element(p, version) if p.choices.chance(0.7) else parts.load(p, version)
    if p.choices.chance(0.7):
        body = joined(p, parts.param(p, parts.some_literal(p, dtype)), body)
    parts.called(p, body)


FAULTS = [
    *rows("missing-argument", {argument_left_out: 8, inner_call_without_its_argument: 3}, "param call"),
    *rows("argument-type", {argument_of_another_dtype: 6, argument_of_another_shape: 4}, "param call"),
    *rows("param-conflict", {slot_with_two_types: 8}, "param", when=is_by_line),
    *rows("param-conflict", {slot_with_two_limits: 8}, "param call", when=attrgetter("has_list_operands")),
    *rows("memory-in-body", {load_in_a_body: 8}, "call buffer load"),
]
