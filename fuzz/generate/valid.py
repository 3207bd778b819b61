"""Whole programs that are well typed, proven in bounds and free of faults, by construction."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fuzz.choices import Choices, in_turn
from fuzz.generate import aliasing, numbers, observe, sweeps, tensor_sweeps
from fuzz.generate.calls import function
from fuzz.generate.chain import Chain
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import expression, extend, ladder, starting_value
from fuzz.generate.gradients import differentiate
from fuzz.generate.kernels import whole_kernel
from fuzz.generate.loops import loop, rearrange
from fuzz.generate.nests import nest_sweep, plain_nest_sweep, plane_sweep
from fuzz.generate.parallel import byte_sweep, parallel_nest
from fuzz.generate.traffic import traffic_sweep
from oracle.dialect import Dialect
from oracle.features import week_of
from oracle.program import Program, reached_by


class Built(NamedTuple):
    program: Program
    files: dict[str, bytes]


class Action(NamedTuple):
    run: Callable[[Draft], object]
    needs: tuple[str, ...]
    weight: int


_ACTIONS = (
    Action(expression, (), 60),
    Action(function, ("call", "param"), 10),
    Action(aliasing.spill, ("store",), 10),
    Action(aliasing.shuffle, ("store",), 14),
    Action(aliasing.copy, ("store",), 2),
    Action(aliasing.idle_storage, ("buffer",), 2),
    Action(loop, ("range",), 26),
    Action(rearrange, ("range", "index"), 6),
    Action(aliasing.update_in_place, ("store", "vector-arithmetic"), 8),
    Action(whole_kernel, ("range",), 4),
    Action(differentiate, ("gradient",), 22),
    Action(parallel_nest, ("thread",), 6),
)
_SWEEPS = (
    Action(sweeps.called_sweep, (), 7),
    Action(sweeps.loaded_sweep, ("load",), 13),
    Action(sweeps.length_sweep, ("load",), 4),
    Action(sweeps.memory_sweep, ("load", "store"), 2),
    Action(traffic_sweep, ("load", "store", "add", "mul", "mod", "max"), 16),
    Action(sweeps.in_place_sweep, ("load", "store", "vector-arithmetic"), 4),
    Action(sweeps.loop_sweep, ("load", "range"), 3),
    Action(nest_sweep, ("load", "range", "add", "mul"), 7),
    Action(plain_nest_sweep, ("load", "range", "add", "mul"), 8),
    Action(plane_sweep, ("load", "range", "add", "mul"), 3),
    Action(sweeps.proof_sweep, ("stack", "index", "add"), 4),
    Action(tensor_sweeps.movement_sweep, ("load", "permute"), 12),
    Action(tensor_sweeps.literal_movement_sweep, ("permute",), 8),
    Action(tensor_sweeps.thin_movement_sweep, ("load", "permute", "higher-rank", "reshape"), 5),
    Action(tensor_sweeps.commuting_sweep, ("load", "vector-arithmetic", "reduce"), 5),
    Action(tensor_sweeps.idle_sweep, ("load", "permute"), 3),
    Action(tensor_sweeps.large_tensor_sweep, ("load", "higher-rank", "reshape"), 5),
    Action(tensor_sweeps.tensor_sweep, ("load", "vector-arithmetic"), 11),
    Action(tensor_sweeps.literal_tensor_sweep, ("vector-arithmetic",), 6),
    Action(tensor_sweeps.edge_sweep, ("vector-arithmetic",), 4),
    Action(tensor_sweeps.gradient_sweep, ("load", "gradient", "f32"), 7),
    Action(byte_sweep, ("load", "i8", "cast", "f32", "vector-arithmetic"), 12),
)
# Of the programs, those in which most vectors have one length, and those in which that is very long.
_USUAL_LENGTH_SHARE = 0.15
_LONG_SHARE = 0.01
# The largest come first: on a smaller one a slow compiler takes nearly as long, and stays within its limit.
_STRESSES = (
    ("chain", 6000),
    ("storage", 300),
    ("ladder", 3000),
    ("chain", 1000),
    ("chain", 3000),
    ("storage", 1000),
    ("ladder", 300),
    ("chain", 300),
)


def _fill(draft: Draft, statements: int) -> None:
    actions = {action: action.weight for action in _ACTIONS if draft.has(*action.needs)}
    # Bounded, since with enough ops switched off no action adds anything.
    for _ in range(statements):
        has_many_nodes = len(draft.builder.nodes) >= 10 * statements + 100
        if len(draft.statements) >= statements or has_many_nodes or draft.is_full:
            break
        with suppress(Unavailable):
            draft.favourite(actions).run(draft)


def stress(draft: Draft, turn: int | None = None) -> None:
    """Far more statements, far deeper chains or far more memory than the course's programs have."""
    choices = draft.choices = draft.choices.bulk()
    shape, depth = choices.pick(_STRESSES) if turn is None else _STRESSES[turn % len(_STRESSES)]
    if shape == "storage" and draft.has("alloc", "store"):
        aliasing.use_vast_storage(draft)
        return
    with suppress(Unavailable):
        start = starting_value(draft, draft.any_dtype(numeric=True), ())
        depth += choices.below(300)
        if shape == "ladder":
            ladder(draft, depth)
        else:
            for _ in range(depth // 2):
                start = extend(Chain(draft, start), start, 1, keep_type=True)
    _fill(draft, len(draft.statements) + choices.between(100, 800))


def deep(draft: Draft) -> None:
    """No longer than the course's programs, and too much for a compiler that recomputes shared nodes."""
    ladder(draft, draft.choices.between(32, 40))


def long(draft: Draft) -> None:
    """One thing done to vectors that are too long to unroll."""
    choices = draft.choices
    draft.usual_length = choices.pick(numbers.LONG_LENGTHS)
    draft.require("vector-arithmetic")
    choices.pick((aliasing.copy, aliasing.copy, expression, aliasing.update_in_place))(draft)


def _mixed(draft: Draft, most_statements: int) -> None:
    if draft.choices.chance(_USUAL_LENGTH_SHARE):
        draft.usual_length = numbers.length(draft.choices)
    _fill(draft, draft.choices.between(4, most_statements))


def ordinary(draft: Draft) -> None:
    if draft.has("vector-arithmetic") and draft.choices.chance(_LONG_SHARE):
        long(draft)
    else:
        _mixed(draft, 32)


def small(draft: Draft) -> None:
    _fill(draft, draft.choices.between(2, 9))


def short(draft: Draft) -> None:
    """One idea, or two."""
    _mixed(draft, 14)


def bare(draft: Draft) -> None:
    """Nothing but the assert that every program ends with."""
    draft.needs_outputs = False


def sweep(draft: Draft, turn: int | None = None) -> None:
    draft.choices = draft.choices.bulk()
    # Without inputs, it would only give the C constants to store.
    draft.needs_outputs = False
    usable = [action for action in _SWEEPS if draft.has(*action.needs)]
    usable = [action for action in usable if draft.is_asserted or "load" in action.needs] or usable
    # A compiler's bugs are mostly in what was written last.
    weeks = {action: week_of(frozenset(action.needs), draft.dialect) for action in usable}
    kinds = {
        action.run: action.weight * (2 if week == max(weeks.values()) > 2 else 1)
        for action, week in weeks.items()
    }
    (draft.choices if turn is None else in_turn(turn)).weighted(kinds)(draft)


def valid_program(
    choices: Choices,
    dialect: Dialect,
    features: frozenset[str],
    plan: Callable[[Draft], object] = ordinary,
    *,
    holds: bool = True,
    as_test: bool = True,
    disputed: bool = False,
) -> Built:
    """A program whose asserts all hold, or one of which narrowly fails.

    `as_test=False` gives a kernel, which has no verdict, with its dead code even where tests may have none.
    """
    draft = Draft(choices, dialect, features, disputed=disputed)
    draft.is_asserted = as_test
    with np.errstate(all="ignore"):
        with suppress(Unavailable):
            plan(draft)
        values = observe.results(draft)
        if draft.has("buffer", "store", "after", "load") and (draft.storages or draft.needs_outputs):
            observe.write_outputs(draft, values)
            # Mostly through memory, so that the asserts follow every store as well.
            values = [] if choices.chance(0.6) else values
        if not as_test and draft.statements:
            if dialect.has_test_files:
                observe.pin_loads(draft)
            return Built(tuple(draft.statements), draft.files)
        if not dialect.has_test_files:
            observe.assert_each(draft, [*values, *observe.final_contents(draft)], holds=holds)
            return Built(tuple(draft.statements), draft.files)
        observe.assert_once(draft, observe.final_contents(draft) or values, holds=holds)
    program = reached_by([draft.statements[-1].name], draft.statements)
    urls = {statement.attrs.url for statement in program}
    return Built(program, {url: data for url, data in draft.files.items() if url in urls})
