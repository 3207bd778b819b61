"""Ops that build, move and fold vectors, as steps of a chain."""

from fuzz.generate import memory, numbers
from fuzz.generate.chain import Chain, Step, fresh_value
from fuzz.generate.draft import Draft
from fuzz.generate.positions import literal_position
from oracle.graph import Node
from oracle.literals import i32
from oracle.program import Shape

_HIGHEST_RANK = 4
_LONGEST_ROW = 40
_REARRANGING = ("permute", "reshape", "pad")


def any_shape(draft: Draft) -> Shape:
    """The shape of a vector of this week."""
    rank = draft.choices.weighted({1: 4, 2: 6, 3: 3, 4: 1}) if draft.has("higher-rank", "reshape") else 1
    return (draft.length(),) if rank == 1 or draft.usual_length else numbers.shape(draft.choices, rank)


def _can_grow(draft: Draft, x: Node) -> bool:
    return not x.shape or (
        draft.has("higher-rank") and x.size <= draft.roomy and len(x.shape) < _HIGHEST_RANK
    )


def _stack(chain: Chain, op: str, x: Node) -> Node:
    choices = chain.choices
    count = choices.weighted({1: 8, 2: 5, 0: 1, 3: 2, 5: 0 if x.shape else 1})
    if x.op == "index" and len(x.args) == 2 and x.args[0].shape[0] <= 4 and choices.chance(0.6):
        # Put the source together again, or nearly: in another order, in part, or with a stranger's slice.
        source = x.args[0]
        own = [*range(source.shape[0])]
        order = choices.pick((own, own, choices.shuffled(own)))[: choices.pick((2, 3, 4, 4))]
        stranger = choices.pick(order) if choices.chance(0.35) else None
        slices = [(chain.companion(source) if at == stranger else source, at) for at in order]
        return chain.draft.emit(op, *(chain.draft.emit("index", *each) for each in slices))
    return chain.draft.emit(op, *choices.shuffled([x, *(chain.companion(x) for _ in range(count))]))


def _position(chain: Chain, last: int) -> Node:
    is_literal = chain.differentiable or (chain.draft.is_total and chain.choices.chance(0.7))
    return literal_position(chain.draft, last) if is_literal else memory.position(chain.draft, last)


def _index(chain: Chain, op: str, x: Node) -> Node:
    draft, choices = chain.draft, chain.choices
    sizes = x.shape if draft.counters or choices.chance(0.3) else x.shape[: choices.between(1, len(x.shape))]
    needs_proof = "index-unproven" in draft.dialect.rules or chain.differentiable or draft.counters
    if not needs_proof and not draft.is_total and draft.reaches_memory and choices.chance(0.15):
        return draft.emit(op, x, *(memory.load_holding(draft, (i32(choices.below(n)),), ()) for n in sizes))
    return draft.emit(op, x, *(_position(chain, size - 1) for size in sizes))


def _expand(chain: Chain, op: str, x: Node) -> Node:
    draft, choices = chain.draft, chain.choices
    reduced = chain.earlier("reduce")
    if 10 * x.size <= draft.roomy + 24 and choices.chance(0.3):
        # Up to five equal terms add up to just their product, so a fold of copies needs more of them.
        row = memory.reshaped(draft, x, (1, *x.shape)) if x.shape else x
        return draft.emit(op, row, shape=(choices.pick((6, 7, 7, 10)), *x.shape))
    if not x.shape:
        return draft.emit(
            op, x, shape=reduced.args[0].shape if reduced and choices.chance(0.7) else any_shape(draft)
        )
    if 1 not in x.shape or choices.chance(0.2):
        shape = [*x.shape]
        for _ in range(2 if len(shape) < 3 and choices.chance(0.4) else 1):
            shape.insert(choices.between(0, len(shape)), 1)
        # With a kept axis between two that grow, the copies do not lie together.
        shape = [1, *x.shape, 1] if len(x.shape) < 3 and choices.chance(0.25) else shape
        x = draft.emit("reshape", x, shape=tuple(shape))
        chain.members.append(x)
    grown = (
        choices.pick((2, 3, 1, 4, max(x.shape[0], 2) % 9 or 2)) if size == 1 else size for size in x.shape
    )
    return draft.emit(op, x, shape=tuple(grown))


def _reduce(chain: Chain, op: str, x: Node) -> Node:
    choices = chain.choices
    fold = choices.weighted({"add": 5, "max": 3, "mul": 0 if chain.differentiable else 2})
    before = chain.earlier(op)
    if before is not None and before.attrs.op is not None and choices.chance(0.7):
        fold = before.attrs.op
    if chain.draft.has("pop") and x.op in _REARRANGING and len(x.shape) > 1 and choices.chance(0.3):
        # A fold of everything seems not to care where each element is.
        return chain.draft.emit(op, x, op=fold, pop=len(x.shape))
    is_explicit = chain.draft.has("pop") and choices.chance(0.5 if len(x.shape) > 1 else 0.1)
    return chain.draft.emit(op, x, op=fold, pop=choices.between(1, len(x.shape)) if is_explicit else None)


def _reshape(chain: Chain, op: str, x: Node) -> Node:
    choices = chain.choices
    seen = [node.shape for node in chain.members if node.size == x.size and node.shape != x.shape]
    options = [
        numbers.factorisation(choices, x.size, choices.between(1, 3)),
        tuple(choices.shuffled(x.shape)),
    ]
    options += [numbers.factorisation(choices, x.size, max(2, len(x.shape))), x.shape[::-1], *seen[-2:]]
    if len(x.shape) > 1:
        # Rows that lie astride the old ones cannot be had by splitting or merging axes.
        old = x.shape[-1]
        astride = [n for n in range(2, min(x.size, _LONGEST_ROW)) if x.size % n == 0 and old % n and n % old]
        options += [(x.size // n, n) for n in choices.shuffled(astride)[:2]]
    return chain.draft.emit(op, x, shape=choices.pick([*options, ()] if x.size == 1 else options))


def _permute(chain: Chain, op: str, x: Node) -> Node:
    choices, axes = chain.choices, range(len(x.shape))
    before = chain.earlier(op)
    # Most shuffles of few axes are their own inverse, which hides a permutation read the wrong way round.
    options = [tuple(choices.shuffled(axes)), (*axes[1:], *axes[:1]), (*axes[1:2], *axes[:1], *axes[2:])]
    # One that leaves the leading axis alone looks idle to a fold or an index along that.
    options += [(*axes[:-2], *reversed(axes[-2:]))] * (len(axes) > 2)
    if before is not None and before.attrs.order is not None and len(before.shape) == len(axes):
        inverse = tuple(before.attrs.order.index(axis) for axis in axes)
        # Two that commute hide the order in which they were merged.
        options += [choices.pick((before.attrs.order, inverse)), (*axes[:-2], *reversed(axes[-2:]))]
    return chain.draft.emit(op, x, order=choices.pick(options))


def _pad(chain: Chain, op: str, x: Node) -> Node:
    choices = chain.choices
    amounts = (0, 1, 2, 0, 1, 3) if len(x.shape) < 3 else (0, 0, 1)
    options = [tuple(choices.pick(amounts) for _ in range(2 * len(x.shape)))] * 2
    padded, cut = chain.earlier(op), chain.earlier("shrink")
    if padded is not None and padded.attrs.pads is not None and len(padded.shape) == len(x.shape):
        pads = padded.attrs.pads
        options += [pads, *[tuple(pads[at ^ 1] for at in range(len(pads)))] * 2]
    if cut is not None and cut.shape == x.shape:
        # Back to the shape before the cut, at the same offsets if they were literals.
        restored: Shape = ()
        for offset, size, extent in zip(cut.args[1:], cut.shape, cut.args[0].shape, strict=True):
            restored += (offset.interval.lo, extent - size - offset.interval.lo)
        options += [restored] * 2
    return chain.draft.emit(op, x, pads=choices.pick(options))


def _shrink(chain: Chain, op: str, x: Node) -> Node:
    draft, choices = chain.draft, chain.choices
    padded = chain.earlier("pad")
    if padded and padded.attrs.pads is not None and padded.shape == x.shape and choices.chance(0.6):
        # The shape before the pad, from where it was put or from a little to one side.
        shape, befores = padded.args[0].shape, padded.attrs.pads[::2]
        slack = [extent - size for extent, size in zip(x.shape, shape, strict=True)]
        offsets = befores if choices.chance(0.5) else [choices.between(0, room) for room in slack]
        return draft.emit(op, x, *offsets, shape=shape)
    shape = tuple(max(1, extent - choices.pick((1, 0, 2, extent // 2))) for extent in x.shape)
    lasts = [extent - size for extent, size in zip(x.shape, shape, strict=True)]
    pick = literal_position if draft.counters else lambda _, last: _position(chain, last)
    return draft.emit(op, x, *(pick(draft, last) for last in lasts), shape=shape)


def _matmul(chain: Chain, op: str, x: Node) -> Node:
    draft, choices = chain.draft, chain.choices
    rows, columns = x.shape
    if choices.chance(0.4 if rows == columns else 0.2):
        return draft.emit(
            op, x, chain.companion(x) if rows == columns else draft.emit("permute", x, order=(1, 0))
        )
    other = choices.pick((5, 8, 9)) if x.size > 36 else choices.between(1, 4)
    if choices.chance(0.5):
        return draft.emit(op, _moved_into(chain, x, (other, rows)), x)
    return draft.emit(op, x, _moved_into(chain, x, (columns, other)))


def _moved_into(chain: Chain, x: Node, shape: tuple[int, int]) -> Node:
    """A matrix to go with `x`. Often a movement op makes it, and most often the one that made `x`."""
    draft, (rows, columns) = chain.draft, shape
    ways: dict[str, tuple[Shape, dict[str, Shape]]] = {
        "permute": ((columns, rows), {"order": (1, 0)}),
        "expand": (chain.choices.pick(((1, columns), (rows, 1))), {"shape": shape}),
        "pad": ((max(1, rows - 1), columns), {"pads": (0, int(rows > 1), 0, 0)}),
    }
    if draft.has("value-shrink") and chain.choices.chance(0.15):
        return draft.emit(
            "shrink",
            fresh_value(draft, x.dtype, (rows + 1, columns + 1)),
            1,
            chain.choices.below(2),
            shape=shape,
        )
    op = x.op if x.op in ways and chain.choices.chance(0.7) else chain.choices.pick(("", "", "", *ways))
    if op not in ways:
        return fresh_value(draft, x.dtype, shape)
    return draft.emit(op, fresh_value(draft, x.dtype, ways[op][0]), **ways[op][1])


def _is_vector(draft: Draft, x: Node) -> bool:
    return bool(x.shape) and not x.open


def _has_numbers(draft: Draft, x: Node) -> bool:
    return _is_vector(draft, x) and x.dtype != "bool"


def _can_stack(draft: Draft, x: Node) -> bool:
    return _can_grow(draft, x) and not x.open if x.shape else draft.may_stack_anything


def _can_expand(draft: Draft, x: Node) -> bool:
    return not x.open and _can_grow(draft, x) and (not x.shape or draft.has("expand-axes"))


SHAPE_STEPS: list[Step] = [
    Step("stack", _can_stack, _stack, 4),
    Step("index", lambda draft, x: bool(x.shape), _index, 7),
    Step("expand", _can_expand, _expand, 7),
    Step("reduce", _has_numbers, _reduce, 16),
    Step("stage", lambda draft, x: not x.open, lambda chain, op, x: chain.draft.emit(op, x), 4),
    Step("reshape", _is_vector, _reshape, 14),
    Step("permute", lambda draft, x: len(x.shape) > 1 and not x.open, _permute, 18),
    Step("pad", lambda draft, x: _is_vector(draft, x) and x.size <= draft.roomy, _pad, 16),
    Step("shrink", lambda draft, x: _is_vector(draft, x) and draft.has("value-shrink"), _shrink, 14),
    Step(
        "matmul",
        lambda draft, x: _has_numbers(draft, x) and len(x.shape) == 2 and 3 * x.size <= draft.roomy + 12,
        _matmul,
        7,
    ),
    # Movement ops take a scalar too, with an empty list.
    Step("reshape", lambda draft, x: not x.shape and not x.open, _reshape, 1),
    Step("pad", lambda draft, x: not x.shape and not x.open, _pad, 1),
    Step("permute", lambda draft, x: len(x.shape) < 2 and not x.open, _permute, 1),
]
