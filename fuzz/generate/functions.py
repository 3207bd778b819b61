"""Programs for `simplify`: a function `%out` of a few params, full of things that one might rewrite."""

import ast
import itertools
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from fuzz.choices import Choices
from fuzz.generate import numbers
from fuzz.generate.calls import body_over, declare_param, function, takes_vectors
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import extend, to_scalar
from fuzz.generate.idioms import WITH_A_CONSTANT, Idioms
from fuzz.generate.motifs import SweepChain, scalar_chains
from fuzz.generate.observe import hash_of
from fuzz.generate.scalar_steps import SCALAR_STEPS
from fuzz.generate.shape_steps import SHAPE_STEPS
from fuzz.generate.sweeps import sweep_dtypes, sweep_params
from fuzz.generate.tensor_sweeps import movement_pairs
from fuzz.generate.valid import Built
from oracle.dialect import Dialect
from oracle.graph import Node, slot_of
from oracle.literals import DType, literal
from oracle.ops import OPS, family
from oracle.program import Shape, reached_by

# The course asks for `simplify` before it has memory, loops or shapes.
_BEYOND_SIMPLIFY = family("memory") | family("loop") | family("shape") | {"gradient", "matmul"}
_SCALAR_FEATURES = {"f32", *OPS} - _BEYOND_SIMPLIFY
_SWEEP_CHAINS, _SHAPED_CHAINS = 100, 30
_MOST_CHOSEN = 20
# Of a later week's programs, those that have its ops on vectors too.
_SHAPED_SHARE = 0.35
# Elements of two vectors of three, numbered on through both: all of the first in order, and what nearly is.
_PICKS = (
    (0, 1, 2),
    (0, 1),
    (1, 2),
    (0,),
    (2, 1, 0),
    (0, 2, 1),
    (0, 1, 1),
    (0, 1, 2, 0),
    (3, 1, 2),
    (0, 4, 2),
    (0, 1, 5),
)
_VECTOR_FEATURES = {"vector-arithmetic", "higher-rank", "expand-axes", "pop", *family("shape")} - {"shrink"}


def _has_vectors(dialect: Dialect, features: frozenset[str]) -> bool:
    return {"stack", "index"} <= features and not dialect.is_week_1_mode


def _is_shaped(choices: Choices, dialect: Dialect, features: frozenset[str]) -> bool:
    """Until there is arithmetic on vectors, they can only be taken apart and put together."""
    share = _SHAPED_SHARE if "vector-arithmetic" in features else _SHAPED_SHARE / 3
    return _has_vectors(dialect, features) and choices.chance(share)


def simplify_program(choices: Choices, dialect: Dialect, features: frozenset[str]) -> Built:
    is_shaped = _is_shaped(choices, dialect, features)
    wanted = _SCALAR_FEATURES | _VECTOR_FEATURES if is_shaped else _SCALAR_FEATURES
    return function_of(choices, dialect, features & wanted, _shaped if is_shaped else _bodies)


def simplify_sweep(choices: Choices, dialect: Dialect, features: frozenset[str]) -> Built:
    if _is_shaped(choices, dialect, features):
        return function_of(
            choices.bulk(), dialect, features & (_SCALAR_FEATURES | _VECTOR_FEATURES), _shaped_chains
        )
    return function_of(choices.bulk(), dialect, features & _SCALAR_FEATURES, _chains)


def identities(dialect: Dialect, features: frozenset[str]) -> list[Callable[[Draft], list[Node]]]:
    """Roots that a simplifier treats specially: tests, permutes, calls, and vectors that it may have."""
    ops = {(op, dtype) for op, dtype, _ in dialect.primitives if OPS[op].fewest == 2 and dtype != "i8"}
    neutral = itertools.product((None, 0, 1, -1), sorted(ops)) if "vector-arithmetic" in features else ()
    nestings = itertools.product(range(3), repeat=2) if {"call", "add", "mul"} <= features else ()
    orders = (
        [*itertools.permutations(range(3))][1:] if {"higher-rank", "reshape", "permute"} <= features else []
    )
    return [
        *(partial(_on_every_range, tree) for tree in WITH_A_CONSTANT),
        *(partial(_permuted_twice, first, second) for first in orders for second in orders),
        *(partial(_nested_calls, inner, outer) for inner, outer in nestings),
        *(partial(_restacked, picks) for picks in _PICKS if _has_vectors(dialect, features)),
        *(partial(_with_neutral, op, dtype, number) for number, (op, dtype) in neutral),
    ]


def identity(choices: Choices, dialect: Dialect, features: frozenset[str], turn: int | None = None) -> Built:
    roots = identities(dialect, features)
    return function_of(
        choices, dialect, features, choices.pick(roots) if turn is None else roots[turn % len(roots)]
    )


def _on_every_range(tree: ast.expr, draft: Draft) -> list[Node]:
    draft.is_total, x = True, draft.emit("param", slot=0, dtype="i32")
    return Idioms(draft, [x]).on_every_range(tree, x) or [x]


def _nested_calls(inner: int, outer: int, draft: Draft) -> list[Node]:
    """Two bodies on one param, which an inliner has to keep apart. Each gets a number, it, or more of it."""
    p = draft.emit("param", slot=0, dtype="i32")
    arguments = (draft.constant("i32", 5), p, draft.emit("mul", p, 3))
    called = draft.emit("call", draft.emit("add", p, 1), arguments[inner])
    return [draft.emit("call", draft.emit("add", called, p), 2 if outer == 0 else arguments[outer])]


def _permuted_twice(first: Shape, second: Shape, draft: Draft) -> list[Node]:
    """On a cube, where two orders that are merged wrongly still give the right shape."""
    cube = draft.emit("reshape", draft.emit("param", slot=0, dtype="i32", shape=(8,)), shape=(2, 2, 2))
    return [draft.emit("permute", draft.emit("permute", cube, order=first), order=second)]


def _restacked(picks: tuple[int, ...], draft: Draft) -> list[Node]:
    vectors = [draft.emit("param", slot=slot, dtype="i32", shape=(3,)) for slot in range(2)]
    return [draft.emit("stack", *(draft.emit("index", vectors[at // 3], at % 3) for at in picks))]


def _with_neutral(op: str, dtype: DType, number: int | None, draft: Draft) -> list[Node]:
    """One op on a vector and itself, 0, 1 or -1. A rule that was written for scalars loses the shape."""
    draft.require(*{dtype} & {"f32"})
    x = draft.emit("param", slot=0, dtype=dtype, shape=(2,))
    return [draft.emit(op, x, x if number is None else draft.uniform(literal(dtype, number), x.shape))]


def _free_param(draft: Draft, slot: int) -> Node:
    choices = draft.choices
    model = draft.literal(numbers.subject(choices, draft.any_dtype()))
    if takes_vectors(draft) and choices.chance(0.1):
        model = draft.emit("stack", *[model] * choices.between(1, 3))
    return declare_param(draft, slot, model, draft.value(model))


def _bodies(draft: Draft) -> list[Node]:
    choices = draft.choices
    params = [_free_param(draft, slot) for slot in range(choices.weighted({1: 3, 2: 6, 3: 1}))]
    parts = []
    count = choices.weighted({1: 5, 6: 3, 20: 3})
    for _ in range(count):
        with suppress(Unavailable):
            draft.pool = draft.pool[-4:]
            parts.append(
                (function(draft) if choices.chance(0.7 if count == 1 else 0.4) else None)
                or body_over(draft, params, 1)
            )
    return parts or params[:1]


def _shaped(draft: Draft) -> list[Node]:
    """One short chain on a vector. It is the root itself, so that its shape counts too."""
    choices = draft.choices
    x = draft.literal(numbers.subject(choices, draft.any_dtype()))
    model = draft.emit("stack", *[x] * choices.between(2, 3)) if choices.chance(0.6) else x
    x = declare_param(draft, 0, model, draft.value(model)) if choices.chance(0.85) else x
    chain = SweepChain(draft, x, [x], SHAPE_STEPS if choices.chance(0.4) or not x.shape else SCALAR_STEPS)
    chain.family = numbers.NEUTRAL if choices.chance(0.5) else chain.family
    return [extend(chain, x, choices.between(1, 2))]


def _shaped_chains(draft: Draft) -> list[Node]:
    """Many short chains on vectors of the params, each of which ends in a few of its elements."""
    choices = draft.choices
    draft.is_total = True
    # The order of a fold shows only in floats.
    params = sweep_params(draft, [draft.any_dtype(numeric=True)] * 2)
    row = [*params, *(draft.literal(numbers.subject(choices, params[0].dtype)) for _ in range(4))]
    vectors = [draft.emit("stack", *choices.shuffled(row)[:size]) for size in (2, 3, 4, 6)]
    if draft.has("higher-rank", "reshape"):
        vectors += [draft.emit("reshape", x, shape=(2, x.size // 2)) for x in vectors[2:]]
        # With two axes most mistakes of order cancel out.
        vectors.append(draft.emit("reshape", draft.emit("stack", *row, *row[:2]), shape=(2, 2, 2)))
    results = movement_pairs(draft, vectors[2:]) if draft.has("permute") else []
    for _ in range(_SHAPED_CHAINS):
        x = choices.pick(vectors)
        steps = SHAPE_STEPS if choices.chance(0.6) else [*SCALAR_STEPS, *SHAPE_STEPS]
        with suppress(Unavailable):
            results.append(extend(SweepChain(draft, x, vectors, steps), x, choices.between(1, 2)))
    parts = [
        draft.emit("index", y, *(choices.pick((n - 1, choices.below(n))) for n in y.shape)) if y.shape else y
        for y in results
        for _ in range(2)
    ]
    return [*dict.fromkeys(parts)] or params[:1]


def _chains(draft: Draft) -> list[Node]:
    # The grader tries all combinations of edge values for two slots, and not for more.
    params = sweep_params(draft, sweep_dtypes(draft)[:2])
    return scalar_chains(draft, params, _SWEEP_CHAINS) or params[:1]


def function_of(
    choices: Choices, dialect: Dialect, features: frozenset[str], make_parts: Callable[[Draft], list[Node]]
) -> Built:
    draft = Draft(choices, dialect, features, has_budget=False)
    out = draft.constant("i32", 0)
    with np.errstate(all="ignore"), suppress(Unavailable):
        parts = make_parts(draft)
        out = parts[-1]
        out = _gathered(draft, parts)
    if out not in draft.names:
        draft.names[out] = draft.append("const", draft.operand(out))
    *rest, last = reached_by([draft.names[out]], draft.statements)
    return Built((*rest, last._replace(name="out")), {})


def _gathered(draft: Draft, parts: list[Node]) -> Node:
    """Not always by a stack, since a compiler that fails on that root would be tested on nothing else."""
    if len(parts) == 1:
        return parts[0]
    dtypes = [part.dtype for part in parts]
    dtype = "f32" if 3 * dtypes.count("f32") > len(parts) else "i32" if "i32" in dtypes else dtypes[0]
    scalars = [to_scalar(draft, part, dtype) for part in parts]
    if draft.has("stack") and (len(parts) > _MOST_CHOSEN or draft.choices.chance(0.6)):
        return draft.emit("stack", *scalars)
    if dtype != "f32":
        return hash_of(draft, scalars)
    # A sum would lose bits, so one more param chooses among them.
    slot = 1 + max((slot_of(param) for part in parts for param in part.params), default=-1)
    chooser, chosen = draft.emit("param", slot=slot, dtype="i32"), scalars[0]
    for number, scalar in enumerate(scalars[1:_MOST_CHOSEN]):
        chosen = draft.emit("where", draft.emit("cmplt", chooser, number - 1), chosen, scalar)
    return chosen
