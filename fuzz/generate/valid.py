"""Whole programs that are well typed, proven in bounds and free of faults, by construction."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fuzz.generate import aliasing, numbers, observe
from fuzz.generate.calls import body_over, declare_param, function, has_limits, takes_vectors
from fuzz.generate.chain import Chain
from fuzz.generate.choices import Choices
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import expression, extend, ladder, starting_value, to_scalar
from fuzz.generate.gradients import differentiate
from fuzz.generate.kernels import whole_kernel
from fuzz.generate.loops import loop
from oracle.dialect import Dialect
from oracle.graph import Node
from oracle.literals import MAX, MIN, i32
from oracle.ops import OPS, family
from oracle.program import Program, Statement


class Built(NamedTuple):
    program: Program
    files: dict[str, bytes]


class Action(NamedTuple):
    run: Callable[[Draft], object]
    needs: tuple[str, ...]
    weight: int


def _short_ladder(draft: Draft) -> None:
    ladder(draft, draft.choices.between(32, 40))


_ACTIONS = (
    Action(expression, (), 60),
    Action(function, ("call", "param"), 10),
    Action(aliasing.spill, ("store",), 10),
    Action(aliasing.shuffle, ("store",), 14),
    Action(aliasing.idle_storage, ("buffer",), 2),
    Action(loop, ("range",), 26),
    Action(aliasing.update_in_place, ("store", "vector-arithmetic"), 8),
    Action(whole_kernel, ("range",), 4),
    Action(differentiate, ("gradient",), 22),
)
_BEYOND_SIMPLIFY = family("memory") | family("loop") | family("shape") | {"gradient", "matmul"}
_LADDER_SHARE = 0.02
# With what observing adds, a larger draft would rarely stay under the budget of 100 nodes.
_BUDGETED_NODES = 40


def _fill(draft: Draft, statements: int) -> None:
    choices = draft.choices
    actions = {action: action.weight for action in _ACTIONS if draft.has(*action.needs)}
    most_nodes = _BUDGETED_NODES if "too-many-nodes" in draft.dialect.rules else 10 * statements + 100
    if choices.chance(_LADDER_SHARE):
        with suppress(Unavailable):
            _short_ladder(draft)
    # Bounded, since with enough ops switched off no action adds anything.
    for _ in range(statements):
        if len(draft.statements) >= statements or len(draft.builder.nodes) >= most_nodes:
            break
        with suppress(Unavailable):
            draft.favourite(actions).run(draft)


def _stress(draft: Draft) -> None:
    """Far more statements, and far deeper chains, than the course's programs have."""
    choices = draft.choices = draft.choices.bulk()
    with suppress(Unavailable):
        start = starting_value(draft, draft.any_dtype(numeric=True), ())
        depth = choices.between(300, 3000)
        if choices.chance(0.3):
            ladder(draft, depth)
        else:
            for _ in range(depth // 2):
                start = extend(Chain(draft, start), start, 1, keep_type=True)
    _fill(draft, len(draft.statements) + choices.between(100, 800))


def valid_program(
    choices: Choices,
    dialect: Dialect,
    features: frozenset[str],
    *,
    holds: bool = True,
    as_test: bool = True,
    stress: bool = False,
    most_statements: int = 36,
) -> Built:
    """A program whose asserts all hold, or one of which narrowly fails.

    Where tests are a stricter kind of file, `as_test=False` gives a kernel with no assert, dead code and all.
    """
    draft = Draft(choices, dialect, features)
    with np.errstate(all="ignore"):
        if stress:
            _stress(draft)
        else:
            _fill(draft, choices.between(4, most_statements))
        values = observe.results(draft)
        with suppress(Unavailable):
            observe.write_outputs(draft, values)
            if choices.chance(0.6):
                # Through memory, so that the asserts follow every store as well.
                values = []
        if dialect.has_test_files and not as_test and draft.statements:
            return Built(tuple(draft.statements), draft.files)
        if not dialect.has_test_files:
            observe.assert_each(draft, [*values, *observe.final_contents(draft)], holds=holds)
            return Built(tuple(draft.statements), draft.files)
        observe.assert_once(draft, observe.final_contents(draft) or values, holds=holds)
    program = _cone_of_last(draft.statements)
    urls = {statement.attrs.url for statement in program}
    return Built(program, {url: data for url, data in draft.files.items() if url in urls})


def _cone_of_last(statements: list[Statement]) -> Program:
    needed = {statements[-1].name}
    for statement in reversed(statements):
        if statement.name in needed:
            needed.update(statement.references)
    return tuple(statement for statement in statements if statement.name in needed)


def _free_param(draft: Draft, slot: int) -> Node:
    choices = draft.choices
    dtype = draft.any_dtype()
    model = draft.literal(numbers.subject(choices, dtype))
    if dtype == "i32" and has_limits(draft):
        model = draft.literal(i32(choices.pick((0, 0, 1, -3, 7, MIN, MAX))))
    if takes_vectors(draft) and choices.chance(0.1):
        model = draft.emit("stack", *[model] * choices.between(1, 3))
    param = declare_param(draft, slot, model)
    draft.assume(param, draft.value(model))
    return param


def _is_scalar_feature(name: str) -> bool:
    """The course asks for `simplify` before it has memory, loops or shapes."""
    return name == "f32" or (name in OPS and name not in _BEYOND_SIMPLIFY)


def simplify_program(choices: Choices, dialect: Dialect, features: frozenset[str]) -> Built:
    """A function `%out` of a few params, full of things that a simplifier might rewrite."""
    draft = Draft(choices, dialect, frozenset(filter(_is_scalar_feature, features)))
    with np.errstate(all="ignore"):
        out = draft.constant("i32", 0)
        with suppress(Unavailable):
            params = [_free_param(draft, slot) for slot in range(choices.weighted({1: 3, 2: 6, 3: 1}))]
            out = params[0]
            parts = []
            for _ in range(choices.weighted({1: 2, 4: 2, 10: 3, 20: 4})):
                with suppress(Unavailable):
                    draft.pool = draft.pool[-4:]
                    parts.append(out := body_over(draft, params, 2))
            out = _gathered(draft, parts)
    if out not in draft.names:
        draft.names[out] = draft.append("const", draft.operand(out))
    name = draft.names[out]
    above = draft.statements[: [statement.name for statement in draft.statements].index(name) + 1]
    *rest, last = _cone_of_last(above)
    return Built((*rest, last._replace(name="out")), {})


def _gathered(draft: Draft, parts: list[Node]) -> Node:
    if len(parts) < 2:
        return parts[0] if parts else draft.params[0]
    dtypes = [part.dtype for part in parts]
    dtype = "f32" if 3 * dtypes.count("f32") > len(parts) else "i32" if "i32" in dtypes else dtypes[0]
    return draft.emit("stack", *(to_scalar(draft, part, dtype) for part in parts))
