"""Programs for `simplify`: a function `%out` of a few params, full of things that one might rewrite."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from fuzz.choices import Choices
from fuzz.generate import numbers
from fuzz.generate.calls import body_over, declare_param, function, takes_vectors
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import to_scalar
from fuzz.generate.motifs import scalar_chains
from fuzz.generate.sweeps import sweep_dtypes, sweep_params
from fuzz.generate.valid import Built
from oracle.dialect import Dialect
from oracle.graph import Node
from oracle.ops import OPS, family
from oracle.program import reached_by

# The course asks for `simplify` before it has memory, loops or shapes.
_BEYOND_SIMPLIFY = family("memory") | family("loop") | family("shape") | {"gradient", "matmul"}
_SCALAR_FEATURES = {"f32", *OPS} - _BEYOND_SIMPLIFY
_SWEEP_CHAINS = 120


def simplify_program(choices: Choices, dialect: Dialect, features: frozenset[str]) -> Built:
    return _function(choices, dialect, features, _bodies)


def simplify_sweep(choices: Choices, dialect: Dialect, features: frozenset[str]) -> Built:
    return _function(choices.bulk(), dialect, features, _chains)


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
    for _ in range(choices.weighted({1: 1, 6: 2, 20: 5})):
        with suppress(Unavailable):
            draft.pool = draft.pool[-4:]
            parts.append((function(draft) if choices.chance(0.4) else None) or body_over(draft, params, 1))
    return parts or params[:1]


def _chains(draft: Draft) -> list[Node]:
    # The grader tries all combinations of edge values for two slots, and not for more.
    params = sweep_params(draft, sweep_dtypes(draft)[:2])
    return scalar_chains(draft, params, _SWEEP_CHAINS) or params[:1]


def _function(
    choices: Choices, dialect: Dialect, features: frozenset[str], make_parts: Callable[[Draft], list[Node]]
) -> Built:
    draft = Draft(choices, dialect, features & _SCALAR_FEATURES, has_budget=False)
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
    if len(parts) == 1:
        return parts[0]
    dtypes = [part.dtype for part in parts]
    dtype = "f32" if 3 * dtypes.count("f32") > len(parts) else "i32" if "i32" in dtypes else dtypes[0]
    return draft.emit("stack", *(to_scalar(draft, part, dtype) for part in parts))
