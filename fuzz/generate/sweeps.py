"""Programs that are nothing but short chains, dozens of them, on a few shared variables.

A rewrite fires on one pair of ops with one relation between their operands, and there are thousands of
those. An ordinary program spends most of its statements on memory, and holds only a handful.
"""

from contextlib import suppress

from fuzz.generate import aliasing, memory, numbers
from fuzz.generate.calls import call_again, declare_param, has_limits, takes_vectors
from fuzz.generate.chain import fresh_value
from fuzz.generate.draft import Draft, Unavailable
from fuzz.generate.expressions import extend
from fuzz.generate.loops import loop
from fuzz.generate.motifs import ANCHORS, SweepChain, scalar_chains
from fuzz.generate.observe import hash_of
from fuzz.generate.scalar_steps import SCALAR_STEPS, is_safe
from fuzz.generate.shape_steps import SHAPE_STEPS
from oracle.graph import Node
from oracle.literals import MAX, MIN, DType, i32

_CALLS = 4
_WIDEST_PROOF = 12
_EDGE_OPERANDS = (0, 1, -1, 2, -3, 31, 32, 33, MIN, MAX)


def sweep_dtypes(draft: Draft) -> list[DType]:
    """Of two variables that can meet, and now and then of a third."""
    dtype: DType = "f32" if "f32" in draft.dtypes and draft.choices.chance(0.35) else "i32"
    return [dtype, dtype, *([draft.choices.pick(draft.dtypes)] if draft.choices.chance(0.4) else [])]


def sweep_params(draft: Draft, dtypes: list[DType]) -> list[Node]:
    params = []
    for slot, dtype in enumerate(dtypes):
        model = draft.literal(numbers.subject(draft.choices, dtype))
        if slot and dtype == "i32" and has_limits(draft):
            model = draft.literal(i32(draft.choices.pick(ANCHORS)))
        params.append(declare_param(draft, slot, model, draft.value(model), may_limit=slot > 0))
    return params


def called_sweep(draft: Draft) -> None:
    """For the evaluator: the chains are a body, which is called on several edge values."""
    draft.require("param", "call")
    with draft.body():
        params = sweep_params(draft, sweep_dtypes(draft))
        results = scalar_chains(draft, params, 64)
        groups = [[x for x in results if x.dtype == dtype] for dtype in draft.dtypes]
        bodies = []
        if draft.dialect.has_test_files:
            # The one assert needs a digest anyway, and in the body it is written only once.
            bodies = [hash_of(draft, whole)] if (whole := [*groups[0], *groups[1]]) else []
            groups = groups[2:]
        bodies += [draft.emit("stack", *group) for group in groups if group]
    for turn in range(_CALLS if takes_vectors(draft) else 2):
        call_again(draft, bodies, params, with_twin=turn == 0)


def loaded_sweep(draft: Draft) -> None:
    """For the C: the variables are loaded, so that a kernel's other inputs supply the edge values."""
    dtypes = sweep_dtypes(draft)
    variables = [memory.load_holding(draft, (numbers.subject(draft.choices, dtype),), ()) for dtype in dtypes]
    scalar_chains(draft, variables, 48)


def length_sweep(draft: Draft) -> None:
    """The same few things at many lengths, all on one side of where unrolling stops."""
    choices = draft.choices
    for length in choices.shuffled(choices.pick(numbers.LENGTH_BANDS))[:6]:
        draft.usual_length = length
        with suppress(Unavailable):
            value = memory.load_input(draft, draft.any_dtype(numeric=True), (length,))
            if draft.has("vector-arithmetic"):
                for steps in (choices.below(3), 1):
                    chain = SweepChain(draft, value, [value])
                    chain.steps = choices.pick((SCALAR_STEPS, SHAPE_STEPS, SHAPE_STEPS))
                    extend(chain, value, steps)


def memory_sweep(draft: Draft) -> None:
    """Traffic between places that are the same, overlap or look alike, again and again."""
    for _ in range(6):
        with suppress(Unavailable):
            draft.choices.weighted({aliasing.shuffle: 4, aliasing.idle_storage: 1})(draft)


def in_place_sweep(draft: Draft) -> None:
    """Vector after vector is stored over what it was computed from."""
    for _ in range(10):
        with suppress(Unavailable):
            aliasing.update_in_place(draft)


def loop_sweep(draft: Draft) -> None:
    """Loop after loop, mostly of one length, over the same two or three pieces of storage."""
    dtype = draft.any_dtype(numeric=True)
    draft.keep_to(dtype)
    draft.usual_length = draft.choices.pick((2, 3, 3, 4, 1))
    for _ in range(2):
        memory.new_input(draft, dtype, draft.usual_length + draft.choices.pick((0, 1, 1, 6)))
    for _ in range(7):
        with suppress(Unavailable):
            loop(draft)


def proof_sweep(draft: Draft) -> None:
    """Whatever a chain gives that has a narrow interval is an index into a vector that it just fits."""
    choices = draft.choices
    literals = [draft.literal(numbers.any_literal(choices, "i32")) for _ in range(3)]
    variables = [fresh_value(draft, "i32", ()), draft.constant("i32", 1), *literals]
    is_view = draft.has("shrink", "load") and (
        "index-unproven" not in draft.dialect.rules or choices.chance(0.3)
    )
    for result in [*_on_edges(draft), *scalar_chains(draft, variables, 32)]:
        is_decided = result.dtype == "bool" and result.interval.lo == result.interval.hi and draft.has("cast")
        x = draft.emit("cast", result, dtype="i32") if is_decided else result
        low, high = draft.provable(x) if x.dtype == "i32" else (0, _WIDEST_PROOF)
        if high - low < _WIDEST_PROOF and low > MIN and not draft.is_full:
            offset, size = draft.emit("add", x, -low) if low else x, int(high - low + 1)
            if is_view:
                sized = [each for each in draft.storages if each.node.type == ("memory", "i32", (size,))]
                memory.load(draft, (sized or [memory.new_input(draft, "i32", size)])[0].at(offset))
            else:
                draft.emit("index", draft.emit("stack", *range(5, 5 + size)), offset)


def _on_edges(draft: Draft) -> list[Node]:
    """Ops on two literals, at which a rule for intervals has its special cases."""
    results = []
    for op in draft.choices.shuffled(("add", "mul", "max", "xor", "div", "mod", "shl", "shl"))[
        : 3 if draft.dialect.has_budgets else 8
    ]:
        a, b = (draft.constant("i32", draft.choices.pick(_EDGE_OPERANDS)) for _ in range(2))
        if draft.has(op) and is_safe(draft, op, "i32", a, b):
            results.append(draft.emit(op, a, b))
    flags = [draft.emit("cast", x, dtype="bool") for x in results[:2] if draft.has("cast")]
    return results + flags
