"""Faults in open ranges, ends, and the afters of loops."""

from operator import attrgetter

from fuzz.generate.faults import closing, parts
from fuzz.generate.faults.calls import joined
from fuzz.generate.faults.ordering import LOOPS, filling_loop, some_version
from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.samples import BINARY, sample
from fuzz.generate.faults.table import is_by_line, rows
from oracle.graph import Type
from oracle.literals import DType
from oracle.program import Shape


def _varying(p: Patch, dtype: DType = "i32", shape: Shape = ()) -> Term:
    """A value in which a new range is open."""
    counter = parts.counter(p, p.choices.between(1, 3))
    form = p.choices.below(3)
    if form == 0 and len(shape) < 2:
        whole = parts.storage(p, dtype, 3 + sum(shape))
        return parts.load(p, parts.view(p, whole, counter, shape))
    made = p.op(p.pick_op("add mul max"), counter, p.choices.below(3)) if form == 1 else counter
    if dtype != "i32":
        made = p.op("cast", made, dtype=dtype)
    for size in reversed(shape):
        made = parts.stack(p, [made] * size)
    return made


def bound_depends_on_a_counter(p: Patch) -> None:
    outer = parts.counter(p, 3)
    bound = p.op("add", outer, 1) if p.choices.chance(0.5) else outer
    p.op("add", outer, parts.counter(p, bound))


def assert_inside_a_loop(p: Patch) -> None:
    actual, expected = closing.subject(p)
    sides = [joined(p, actual, _varying(p)), expected]
    closing.write_assert(p, *(sides if p.dialect.has_test_files else p.choices.shuffled(sides)))


def call_inside_a_loop(p: Patch) -> None:
    dtype = parts.some_dtype(p)
    inner, own = parts.param_on(p, 0, dtype), parts.some_literal(p, dtype)
    form = p.choices.below(3)
    if form == 0:
        body = joined(p, inner, parts.counter(p))
        p.note(p.emit("call", [body, own], body.type), open=frozenset())
    else:
        p.emit("call", [inner, *[own] * (form - 1), _varying(p, dtype)], inner.type)


def _with_varying_operand(p: Patch, ops: str, *, needs_vector: bool) -> None:
    pending = sample(p, p.pick_op(ops))
    if needs_vector and not pending.gives.shape:
        pending.gives = pending.gives._replace(shape=(2,))
        pending.operands = [parts.value(p, operand.dtype, (2,)) for operand in pending.operands]
    at = p.choices.below(len(pending.operands))
    pending.operands[at] = _varying(p, pending.operands[at].dtype, pending.operands[at].shape)
    pending.write(p)


def vector_arithmetic_inside_a_loop(p: Patch) -> None:
    _with_varying_operand(p, f"{BINARY} where cast recip sqrt detach bitcast neg floor", needs_vector=True)


def shape_op_inside_a_loop(p: Patch) -> None:
    _with_varying_operand(p, "expand reduce stage reshape permute pad matmul", needs_vector=False)


def shape_op_of_a_varying_scalar(p: Patch) -> None:
    op = p.pick_op("stage stage reshape permute pad")
    attrs = {"reshape": {"shape": ()}, "permute": {"order": ()}, "pad": {"pads": ()}}.get(op, {})
    p.op(op, _varying(p, parts.some_dtype(p)), **attrs)


def gradient_inside_a_loop(p: Patch) -> None:
    varying, fixed = _varying(p, "f32"), parts.unknown(p, "f32")
    product = p.op("mul", varying, fixed)
    p.op("gradient", *p.choices.pick([(product, fixed), (product, varying), (fixed, varying)]))


def slice_at_a_counter(p: Patch) -> None:
    source = parts.value(p, parts.some_dtype(p), (3,))
    p.emit("shrink", [source, parts.counter(p)], Type("value", source.dtype, (2,)), shape=(2,))


def after_a_loop_that_stores_elsewhere(p: Patch) -> None:
    loop = filling_loop(p, some_version(p))
    parts.after(p, some_version(p), loop)
    if p.choices.chance(0.6):
        p.note(loop)


def after_a_loop_from_another_version(p: Patch) -> None:
    old = some_version(p)
    if p.choices.chance(0.5):
        loop = filling_loop(p, old)
        parts.after(p, parts.after(p, old, loop), loop)
    else:
        parts.after(p, old, filling_loop(p, parts.overwritten(p, old)))


def after_a_loop_from_its_inner_version(p: Patch) -> None:
    old, counter = some_version(p), parts.counter(p)
    inner = parts.after(p, old, parts.put(p, old, counter))
    loop = parts.end(p, [parts.put(p, inner, p.op("add", counter, 2))], counter)
    p.abandon(parts.after(p, inner, loop))
    p.note(loop, version=old)


def after_a_loop_with_an_unlisted_store(p: Patch) -> None:
    scratch, output, counter = some_version(p), parts.storage(p), parts.counter(p)
    inner = parts.after(p, scratch, parts.put(p, scratch, counter))
    loop = parts.end(p, [parts.put(p, output, counter, parts.element(p, inner, counter))], counter)
    parts.after(p, scratch, loop)
    p.note(loop)


def end_of_an_unused_range(p: Patch) -> None:
    version, counter = some_version(p), parts.counter(p, p.choices.below(4))
    form = p.choices.below(3)
    if form == 0:
        effect = filling_loop(p, version)
    else:
        effect = parts.put(p, version, parts.counter(p) if form == 1 else 0)
    parts.end(p, [effect], counter)


def end_of_a_closed_range(p: Patch) -> None:
    counter = parts.counter(p)
    parts.end(p, [parts.end(p, [parts.put(p, some_version(p), counter)], counter)], counter)


def range_in_two_loops(p: Patch) -> None:
    counter, version = parts.counter(p, p.choices.between(1, 4)), some_version(p)
    new = parts.after(p, version, parts.end(p, [parts.put(p, version, counter)], counter))
    second = new if p.choices.chance(0.25) else some_version(p)
    parts.after(p, second, parts.end(p, [parts.put(p, second, counter)], counter))


def range_without_end(p: Patch) -> None:
    """Nothing outside the loop can use its after, so in a test file that is unreachable as well."""
    version, counter = some_version(p), parts.counter(p)
    form = p.choices.below(3)
    if form == 0:
        inner = parts.counter(p)
        effect = parts.end(p, [parts.put(p, version, p.op("add", counter, inner))], inner)
    else:
        effect = parts.put(p, version, *((counter, 1) if form == 1 else (0, counter)))
    p.abandon(parts.after(p, version, effect))


def version_followed_twice(p: Patch) -> None:
    """An effect that a loop lists has an after of its own as well, which only that loop reads."""
    version, output = some_version(p), parts.storage(p)
    inner = parts.put(p, version) if p.choices.chance(0.5) else filling_loop(p, version)
    counter, early = parts.counter(p), parts.after(p, version, inner)
    loop = parts.end(p, [inner, parts.put(p, output, counter, parts.element(p, early))], counter)
    parts.after(p, version, loop)
    parts.after(p, output, loop)


def _loop_listing(p: Patch, effect: Term | None, stored: Term) -> Term:
    """The version that a new loop leaves. It stores `stored`, and lists `effect` too."""
    output, counter = parts.storage(p), parts.counter(p)
    effects = [parts.put(p, output, counter, stored), *([effect] if effect else [])]
    return parts.after(p, output, parts.end(p, p.choices.shuffled(effects), counter))


def effect_listed_in_two_loops(p: Patch) -> None:
    version = some_version(p)
    effect = parts.put(p, version) if p.choices.chance(0.6) else filling_loop(p, version)
    for number in (1, 2):
        _loop_listing(p, effect, term_of(number))


def listed_store_feeds_another_loop(p: Patch) -> None:
    version = some_version(p)
    effect = parts.put(p, version)
    _loop_listing(p, effect, term_of(1))
    _loop_listing(p, None, parts.element(p, parts.after(p, version, effect)))


FAULTS = [
    *rows("open-range", {bound_depends_on_a_counter: 6, assert_inside_a_loop: 4}, LOOPS),
    *rows("open-range", {call_inside_a_loop: 6}, f"{LOOPS} param call"),
    *rows("open-range", {vector_arithmetic_inside_a_loop: 6}, f"{LOOPS} vector-arithmetic"),
    *rows("open-range", {shape_op_inside_a_loop: 8, shape_op_of_a_varying_scalar: 3}, f"{LOOPS} stage"),
    *rows("open-range", {gradient_inside_a_loop: 3}, f"{LOOPS} gradient"),
    *rows(
        "open-range", {slice_at_a_counter: 1}, f"{LOOPS} value-shrink", when=attrgetter("has_list_operands")
    ),
    *rows(
        "after-wrong-loop",
        {
            after_a_loop_that_stores_elsewhere: 5,
            after_a_loop_from_another_version: 6,
            after_a_loop_with_an_unlisted_store: 3,
        },
        LOOPS,
    ),
    *rows("after-wrong-loop", {after_a_loop_from_its_inner_version: 2}, LOOPS, when=is_by_line),
    *rows("end-unused-range", {end_of_an_unused_range: 10, end_of_a_closed_range: 2}, LOOPS),
    *rows("range-ended-twice", {range_in_two_loops: 10}, LOOPS),
    *rows("range-never-ended", {range_without_end: 8}, LOOPS),
    *rows("two-afters-one-version", {version_followed_twice: 6}, LOOPS),
    *rows("loops-not-nested", {effect_listed_in_two_loops: 4, listed_store_feeds_another_loop: 3}, LOOPS),
]
