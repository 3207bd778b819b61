"""Bodies with params, called once or several times, and nested on the same slots."""

from contextlib import suppress

from fuzz.generate import numbers
from fuzz.generate.chain import Chain, constant_of
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import extend, starting_value, to_scalar
from fuzz.generate.positions import narrowed
from oracle.graph import Node
from oracle.interpreter.arrays import Array
from oracle.interpreter.machine import Machine
from oracle.literals import MAX, MIN, Literal, literal

_DEEPEST = 3
# The first pair compare equal, and in Python the second have one hash.
_TWINS = {"f32": (0.0, -0.0), "i32": (-1, -2)}


def has_limits(draft: Draft) -> bool:
    return "bad-limits" in draft.dialect.rules


def takes_vectors(draft: Draft) -> bool:
    # A dialect with a week 1 mode allows only scalars there.
    return not draft.dialect.is_week_1_mode


def declare_param(
    draft: Draft, slot: int, model: Node, value: Array | None, *, may_limit: bool = True
) -> Node:
    """A param that could take `model` as its argument, and that has `value` while the body is built."""
    choices = draft.choices
    limits = None
    if may_limit and has_limits(draft) and model.dtype != "f32" and choices.chance(0.6):
        low, high = model.interval
        if model.dtype == "i32":
            low = max(MIN, low - choices.pick((0, 0, 1, 3, 100)))
            high = min(MAX, high + choices.pick((0, 0, 1, 4, 2**31)))
        limits = (literal(model.dtype, low), literal(model.dtype, high))
    param = draft.emit("param", slot=slot, dtype=model.dtype, shape=model.shape or None, limits=limits)
    draft.params.append(param)
    draft.assume(param, value)
    return param


def _argument(draft: Draft) -> Node:
    choices = draft.choices
    shape = (numbers.length(choices, 8),) if takes_vectors(draft) and choices.chance(0.15) else ()
    argument = starting_value(draft, draft.any_dtype(), shape)
    if has_limits(draft) and argument.dtype == "i32" and not shape and choices.chance(0.3):
        return narrowed(draft, argument, choices.between(1, 9))
    return argument


def _other_argument(draft: Draft, param: Node, earlier: list[Node]) -> Node:
    """For a further call: a value that an earlier call took or gave, or a new one, within the limits."""
    choices, (low, high) = draft.choices, param.interval
    fitting = [x for x in earlier if _fits(x, param)]
    if fitting and choices.chance(0.4):
        return choices.pick(fitting)
    value = numbers.subject(choices, param.dtype)
    if param.dtype != "f32" and not low <= value.bits <= high:
        value = Literal(param.dtype, choices.pick((low, high, (low + high) // 2)))
    if param.shape:
        return draft.emit("stack", *[draft.literal(value)] * param.size)
    return draft.literal(value) if param.attrs.limits else constant_of(draft, value, ())


def _call(draft: Draft, body: Node, arguments: list[Node]) -> Node | None:
    """The call, unless it would fault or an argument's value is not known."""
    known = {slot: value for slot, x in enumerate(arguments) if (value := draft.value(x)) is not None}
    if len(known) < len(arguments):
        return None
    machine = Machine()
    (result,) = machine.evaluate([body], known)
    if machine.faults:
        return None
    call = draft.emit("call", body, *arguments)
    draft.assume(call, result)
    return draft.offer(call)


def call_again(draft: Draft, bodies: list[Node], params: list[Node], *, with_twin: bool = False) -> None:
    """Call each of the bodies, which share their params, on one new set of arguments.

    `with_twin` calls them on its look-alikes too.
    """
    first = [_other_argument(draft, param, []) for param in params]
    for arguments in [first, *(_look_alikes(draft, params, first) if with_twin else ())]:
        for body in bodies:
            _call(draft, body, arguments)


def function(draft: Draft, depth: int = 1) -> Node | None:
    """Build a body and call it. Gives the last call."""
    draft.require("param", "call")
    choices = draft.choices
    # An inner body often has the very same params as the outer one, given other values.
    shared = draft.params if choices.chance(0.7) else []
    if shared:
        arguments = [
            _other_argument(draft, param, [])
            if param.attrs.limits
            else extend(Chain(draft, param), param, 1, keep_type=True)
            for param in shared
        ]
        if choices.chance(0.5) and all(map(_fits, arguments[::-1], shared)):
            # An inliner that fills one slot at a time then fills those of its own arguments too.
            arguments.reverse()
    else:
        arguments = [_argument(draft) for _ in range(choices.weighted({1: 4, 2: 4, 3: 1}))]
    values = [draft.value(argument) for argument in arguments]
    with draft.body():
        params = shared or [declare_param(draft, slot, x, values[slot]) for slot, x in enumerate(arguments)]
        draft.params = [*params]
        for param, value in zip(params, values, strict=True):
            draft.assume(param, value)
        body = body_over(draft, params, depth)
        if body.shape and not takes_vectors(draft):
            body = to_scalar(draft, body, body.dtype)
    spare = [draft.literal(numbers.subject(choices, draft.any_dtype()))] if choices.chance(0.1) else []
    call = _call(draft, body, arguments + spare)
    for _ in range(choices.weighted({0: 3, 1: 5, 2: 2})):
        earlier = [*arguments, *filter(None, [call])]
        kept = choices.below(len(params) + 1)
        arguments = [
            arguments[at] if at == kept else _other_argument(draft, param, earlier)
            for at, param in enumerate(params)
        ]
        call = _call(draft, body, arguments) or call
    for again in _look_alikes(draft, params, arguments) if choices.chance(0.3) else ():
        call = _call(draft, body, again) or call
    return call


def _look_alikes(draft: Draft, params: list[Node], arguments: list[Node]) -> list[list[Node]]:
    """Arguments that a careless cache of calls takes for others: in reverse, or equal only to the host."""
    alike = [arguments[::-1]] if all(map(_fits, arguments[::-1], params)) else []
    twins = [draft.constant(params[0].dtype, n) for n in _TWINS.get(params[0].dtype, ())]
    return alike + [[twin, *arguments[1:]] for twin in twins if _fits(twin, params[0])]


def _fits(x: Node, param: Node) -> bool:
    return x.type == param.type and param.interval.lo <= x.interval.lo and x.interval.hi <= param.interval.hi


def body_over(draft: Draft, params: list[Node], depth: int) -> Node:
    """A value computed from the params, which may hold calls of its own."""
    choices = draft.choices
    draft.pool += params
    body = choices.pick(params)
    chain = Chain(draft, body, *params)
    if depth < _DEEPEST and choices.chance(0.4):
        with suppress(Unavailable):
            body = function(draft, depth + 1) or body
            chain.members.append(body)
    return extend(chain, body, choices.weighted({2: 5, 1: 3, 3: 4, 4: 2, 0: 1}))
