"""Makes what a program computes visible, with all its bits: in output buffers and in asserts."""

from contextlib import suppress

from fuzz.generate import memory, numbers
from fuzz.generate.calls import takes_vectors
from fuzz.generate.draft import Draft, Unavailable
from oracle.diagnostics import Invalid
from oracle.graph import Node
from oracle.interpreter.arrays import to_literals
from oracle.interpreter.run import Evaluator
from oracle.limits import Refused
from oracle.literals import f32, literal
from oracle.program import Operand

# An assert spells out every element, so a longer vector is sampled.
_LONGEST_ASSERT = 300
_HASH_FACTOR = 31
_HASH_GROUP = 8
_MOST_ZEROS = 6
_BUNDLE = 24


def results(draft: Draft) -> list[Node]:
    """The values that nothing uses, and some that are used, since a later op may mask a wrong bit."""
    bulk = draft.choices.bulk()
    named = [x for x in draft.names if x.kind == "value" and not x.open and not x.params]
    known = [x for x in named if x.dtype != "i8" and draft.value(x) is not None]
    inner = {x for x in known if x.op not in ("const", "load", "stack", "expand")}
    return [x for x in known if x not in draft.used or (x in inner and bulk.chance(0.15))]


def _bundles(draft: Draft, values: list[Node]) -> list[Node]:
    """The vectors, flat, and the scalars mostly stacked by dtype."""
    bundles = []
    for dtype in draft.dtypes:
        scalars = [x for x in values if x.dtype == dtype and not x.shape]
        while scalars:
            count = 1 if draft.choices.chance(0.15) or not draft.has("stack") else _BUNDLE
            group, scalars = scalars[:count], scalars[count:]
            bundles.append(draft.emit("stack", *group) if len(group) > 1 else group[0])
    for vector in (x for x in values if x.shape):
        with suppress(Unavailable):
            bundles.append(memory.flattened(draft, vector))
    return bundles


def write_outputs(draft: Draft, values: list[Node]) -> None:
    """Put each value in a buffer of its own, and what each alloc was left holding too."""
    scratch = [s for s in draft.storages if s.node.op == "alloc" and s.version is not s.node]
    for bundle in _bundles(draft, values + [x for each in scratch for x in memory.load_whole(draft, each)]):
        with suppress(Unavailable):
            storage = memory.new_buffer(draft, bundle.dtype, bundle.size)
            memory.store(draft, memory.filling(draft, storage, bundle.shape), bundle)


def final_contents(draft: Draft) -> list[Node]:
    """A load of everything that was stored to, but for allocs that were copied out."""
    changed = [storage for storage in draft.storages if storage.version is not storage.node]
    loads = [x for storage in changed if draft.has("load") for x in memory.load_whole(draft, storage)]
    unused = [load for load in loads if load not in draft.used]
    # No assert takes an i8.
    return [draft.emit("cast", load, dtype="i32") if load.dtype == "i8" else load for load in unused]


def pin_loads(draft: Draft) -> None:
    """Asserts on some overwritten loads. A kernel runs none, yet they keep a load out of its loop."""
    current = {storage.version for storage in draft.storages}
    for x in [x for x in draft.names if x.op == "load" and not x.open and x.version not in current]:
        if x.size <= _HASH_GROUP and x.dtype != "i8" and draft.has("stack") and draft.choices.chance(0.4):
            zeros = [literal(x.dtype, 0)] * x.size
            draft.append("assert", draft.operand(x), draft.append("stack", *zeros) if x.shape else zeros[0])


def _elements(draft: Draft, vector: Node, most: int) -> list[Node]:
    picked = list(range(vector.size))
    if vector.size > most:
        picked = [0, vector.size - 1, *(draft.choices.below(vector.size) for _ in range(most - 2))]
    return [draft.emit("index", vector, at) for at in picked]


def _with_signs_of_zeros(draft: Draft, values: list[Node]) -> list[Node]:
    """An assert takes 0.0 for -0.0, but not their reciprocals."""
    extra = []
    for x in values:
        value = draft.value(x)
        if x.dtype == "f32" and value is not None and (value == 0).any():
            with suppress(Unavailable):
                is_whole = not x.shape or draft.has("vector-arithmetic")
                places = (value.ravel() == 0).nonzero()[0].tolist()[:_MOST_ZEROS]
                zeros = [x] if is_whole else [draft.emit("index", x, at) for at in places]
                extra += [draft.emit("recip", zero) for zero in zeros]
    return values + extra


def _expected(draft: Draft, x: Node, *, holds: bool) -> Operand:
    choices, value = draft.choices, draft.value(x)
    assert value is not None
    items = list(to_literals(value))
    if choices.chance(0.1):
        items = [f32(-item.value) if item.dtype == "f32" and item.value == 0 else item for item in items]
    if not holds:
        at = choices.pick((len(items) - 1, 0, choices.below(len(items))))
        items[at] = numbers.neighbour(items[at], choices.pick((1, -1)))
    return draft.append("stack", *items) if x.shape else items[0]


def assert_each(draft: Draft, values: list[Node], *, holds: bool) -> None:
    """One assert for each bundle. If they are not to hold, one or two narrowly fail."""
    choices = draft.choices
    subjects = []
    for bundle in _bundles(draft, _with_signs_of_zeros(draft, values)):
        with suppress(Unavailable):
            is_whole = bundle.size <= _LONGEST_ASSERT and (not bundle.shape or draft.has("stack"))
            subjects += [bundle] if is_whole else _elements(draft, bundle, 4)
    subjects = subjects or [draft.constant("i32", 0)]
    failing = set() if holds else {choices.pick(subjects), choices.pick(subjects)}
    for x in subjects:
        sides = [draft.operand(x), _expected(draft, x, holds=x not in failing)]
        draft.append("assert", *(sides[::-1] if choices.chance(0.1) else sides))


def hash_of(draft: Draft, values: list[Node]) -> Node:
    """One i32 that changes whenever any one element of these i32 and bool values does."""
    terms = []
    for x in values:
        if x.size > 4 and draft.has("vector-arithmetic", "reduce") and x.size <= _LONGEST_ASSERT:
            weights = draft.emit("stack", *range(1, 2 * x.size, 2))
            whole = x if x.dtype == "i32" else draft.emit("cast", x, dtype="i32")
            terms.append(draft.emit("reduce", draft.emit("mul", whole, weights), op="add"))
        else:
            terms += _elements(draft, x, _BUNDLE) if x.shape else [x]
    terms = [term if term.dtype == "i32" else draft.emit("cast", term, dtype="i32") for term in terms]
    # In groups, since one long chain would be deeper than a recursive compiler has to bear.
    while len(terms) > 1:
        terms = [_folded(draft, terms[at : at + _HASH_GROUP]) for at in range(0, len(terms), _HASH_GROUP)]
    return terms[0]


def _folded(draft: Draft, terms: list[Node]) -> Node:
    total, *rest = terms
    for term in rest:
        total = draft.emit("add", draft.emit("mul", total, _HASH_FACTOR), term)
    return total


def _joined(draft: Draft, values: list[Node]) -> Node:
    """Values of one dtype, end to end."""
    parts = [x for x in values if 3 < x.size <= _LONGEST_ASSERT]
    scalars = [y for x in values if x not in parts for y in (_elements(draft, x, 4) if x.shape else [x])]
    if scalars:
        parts.append(draft.emit("stack", *scalars))
    if len(parts) == 1:
        return parts[0]
    storage, offset = memory.new_alloc(draft, parts[0].dtype, sum(part.size for part in parts)), 0
    for part in parts:
        memory.store(draft, storage.at(draft.constant("i32", offset), part.shape), part)
        offset += part.size
    return memory.load(draft, storage.whole)


def _digest(draft: Draft, values: list[Node]) -> Node:
    values = _with_signs_of_zeros(draft, [memory.flattened(draft, x) for x in values])
    floats, others = [x for x in values if x.dtype == "f32"], [x for x in values if x.dtype != "f32"]
    if takes_vectors(draft) and len({x.dtype for x in values}) == 1:
        return values[0] if len(values) == 1 and values[0].size <= _LONGEST_ASSERT else _joined(draft, values)
    if not floats:
        return others[0] if len(others) == 1 and not others[0].shape else hash_of(draft, others)
    total = hash_of(draft, others)
    # Each half of an i32 is exact as an f32.
    halves = (draft.emit("cast", draft.emit(op, total, 65536), dtype="f32") for op in ("div", "mod"))
    return _joined(draft, [*floats, *halves])


def assert_once(draft: Draft, values: list[Node], *, holds: bool) -> None:
    """A single assert that all of `values` feed, or one of them where the ops to join them are off."""
    values = values or [draft.constant("i32", 0)]
    try:
        subject = _digest(draft, values)
        if subject.shape:
            draft.require("stack")
    except Unavailable:
        subject = next((x for x in reversed(values) if not x.shape), draft.constant("i32", 0))
    if subject.has_memory and any(node.op == "end" for node in draft.names):
        # A test file drops its dead code, and a load that only dead code kept out of a loop then moves in.
        with suppress(Invalid, Refused):
            draft.assume(subject, Evaluator(draft.graph(subject)).value(subject))
    draft.append("assert", draft.operand(subject), _expected(draft, subject, holds=holds))
