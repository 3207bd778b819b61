"""Gradients of chains, with values used several times, and gradients of gradients."""

from contextlib import suppress

from fuzz.generate import memory
from fuzz.generate.chain import Chain, fresh_value
from fuzz.generate.draft import Draft
from fuzz.generate.expressions import extend, to_scalar
from fuzz.generate.shape_steps import any_shape
from oracle.diagnostics import Invalid
from oracle.graph import Node


def differentiate(draft: Draft) -> None:
    draft.require("gradient", "f32")
    choices = draft.choices
    x = fresh_value(draft, "f32", any_shape(draft) if choices.chance(0.55) else ())
    if x.literal is not None:
        x = draft.emit("add", x, draft.constant("f32", 0.5))
    # Earlier values might depend on x through something that has no derivative.
    outer, draft.pool = draft.pool, [x]
    try:
        chain = Chain(draft, x, differentiable=True)
        y = loss(chain, x, choices.between(1, 3))
        for _ in range(choices.weighted({0: 4, 1: 3, 2: 3, 3: 1})):
            y = draft.emit(
                choices.weighted({"add": 4, "mul": 2, "max": 1}), y, loss(chain, x, choices.between(1, 3))
            )
        inner = [node for node in chain.members if node.dtype == "f32" and node.literal is None]
        results = [gradient_of(draft, y, x if choices.chance(0.85) else choices.pick(inner))]
        if results[0] is not None and len(draft.builder.nodes) < 150 and choices.chance(0.15):
            results.append(gradient_of(draft, to_scalar(draft, results[0], "f32"), x))
    finally:
        draft.pool = outer
    for result in filter(None, results):
        draft.offer(result)


def loss(chain: Chain, x: Node, steps: int) -> Node:
    draft, choices = chain.draft, chain.choices
    y = extend(chain, x, steps, keep_type=chain.steps is None and choices.chance(0.4))
    if y.dtype == "f32" and choices.chance(0.25):
        # A share that is the same in every element, as that of a mean is, invites short cuts.
        scale = draft.constant("f32", choices.pick((1, 0.1, 1 / 3, -0.7, 2)))
        return draft.emit("mul", to_scalar(draft, y, "f32"), scale)
    if y.shape and y.dtype == "f32" and y.size <= 64 and choices.chance(0.9):
        # Distinct weights, so that a share sent to the wrong element shows.
        y = draft.emit("mul", y, memory.reshaped(draft, fresh_value(draft, "f32", (y.size,)), y.shape))
    return to_scalar(draft, y, "f32")


def gradient_of(draft: Draft, y: Node, x: Node) -> Node | None:
    # A load on the way may still depend on x, through an offset or an earlier store.
    with suppress(Invalid):
        return draft.emit("gradient", y, x)
    return None
