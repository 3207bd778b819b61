"""Faults in open ranges, ends, and the afters of loops."""

from fuzz.generate.faults import closing
from fuzz.generate.faults.calls import joined
from fuzz.generate.faults.ordering import LOOPS, filling_loop, some_version
from fuzz.generate.faults.patch import Patch, Term, term_of
from fuzz.generate.faults.samples import BINARY, sample
from fuzz.generate.faults.table import fault, has_lists, is_by_line
from oracle.literals import DType
from oracle.program import Shape


def _varying(p: Patch, dtype: DType = "i32", shape: Shape = ()) -> Term:
    """A value in which a new range is open."""
    counter = p.counter(p.choices.between(1, 3))
    form = p.choices.below(3)
    if form == 0 and len(shape) < 2:
        whole = p.storage(dtype, 3 + sum(shape))
        return p.load(p.view(whole, counter, shape))
    made = p.op(p.pick_op("add mul max"), counter, p.choices.below(3)) if form == 1 else counter
    if dtype != "i32":
        made = p.op("cast", made, dtype=dtype)
    for size in reversed(shape):
        made = p.stack([made] * size)
    return made


@fault("open-range", weight=6, needs=LOOPS)
def bound_depends_on_a_counter(p: Patch) -> None:
    outer = p.counter(3)
    bound = p.op("add", outer, 1) if p.choices.chance(0.5) else outer
    p.op("add", outer, p.counter(bound))


@fault("open-range", weight=4, needs=LOOPS)
def assert_inside_a_loop(p: Patch) -> None:
    actual, expected = closing.subject(p)
    sides = [joined(p, actual, _varying(p)), expected]
    closing.write_assert(p, *(sides if p.dialect.has_test_files else p.choices.shuffled(sides)))


@fault("open-range", weight=6, needs=f"{LOOPS} param call")
def call_inside_a_loop(p: Patch) -> None:
    dtype = p.some_dtype()
    inner, own = p.param_on(0, dtype), p.some_literal(dtype)
    form = p.choices.below(3)
    if form == 0:
        body = joined(p, inner, p.counter())
        p.note(p.call(body, own), open=frozenset())
    else:
        p.call(inner, *[own] * (form - 1), _varying(p, dtype))


def _with_varying_operand(p: Patch, ops: str, *, needs_vector: bool) -> None:
    pending = sample(p, p.pick_op(ops))
    if needs_vector and not pending.gives.shape:
        pending.gives = pending.gives._replace(shape=(2,))
        pending.operands = [p.value(operand.dtype, (2,)) for operand in pending.operands]
    at = p.choices.below(len(pending.operands))
    pending.operands[at] = _varying(p, pending.operands[at].dtype, pending.operands[at].shape)
    pending.write(p)


@fault("open-range", weight=6, needs=f"{LOOPS} vector-arithmetic")
def vector_arithmetic_inside_a_loop(p: Patch) -> None:
    _with_varying_operand(p, f"{BINARY} where cast recip sqrt detach bitcast neg floor", needs_vector=True)


@fault("open-range", weight=8, needs=f"{LOOPS} stage")
def shape_op_inside_a_loop(p: Patch) -> None:
    _with_varying_operand(p, "expand reduce stage reshape permute pad matmul", needs_vector=False)


@fault("open-range", weight=3, needs=f"{LOOPS} stage")
def shape_op_of_a_varying_scalar(p: Patch) -> None:
    op = p.pick_op("stage stage reshape permute pad")
    attrs = {"reshape": {"shape": ()}, "permute": {"order": ()}, "pad": {"pads": ()}}.get(op, {})
    p.op(op, _varying(p, p.some_dtype()), **attrs)


@fault("open-range", weight=3, needs=f"{LOOPS} gradient")
def gradient_inside_a_loop(p: Patch) -> None:
    varying, fixed = _varying(p, "f32"), p.unknown("f32")
    product = p.op("mul", varying, fixed)
    p.op("gradient", *p.choices.pick([(product, fixed), (product, varying), (fixed, varying)]))


@fault("open-range", weight=1, needs=f"{LOOPS} value-shrink", when=has_lists)
def slice_at_a_counter(p: Patch) -> None:
    p.sliced(p.value(p.some_dtype(), (3,)), [p.counter()], (2,))


@fault("after-wrong-loop", weight=5, needs=LOOPS)
def after_a_loop_that_stores_elsewhere(p: Patch) -> None:
    loop = filling_loop(p, some_version(p))
    p.after(some_version(p), loop)
    if p.choices.chance(0.6):
        p.note(loop)


@fault("after-wrong-loop", weight=6, needs=LOOPS)
def after_a_loop_from_another_version(p: Patch) -> None:
    old = some_version(p)
    if p.choices.chance(0.5):
        loop = filling_loop(p, old)
        p.after(p.after(old, loop), loop)
    else:
        p.after(old, filling_loop(p, p.overwritten(old)))


@fault("after-wrong-loop", weight=3, needs=LOOPS)
def after_a_loop_with_an_unlisted_store(p: Patch) -> None:
    scratch, output, counter = some_version(p), p.storage(), p.counter()
    inner = p.after(scratch, p.put(scratch, counter))
    loop = p.end([p.put(output, counter, p.element(inner, counter))], counter)
    p.after(scratch, loop)
    p.note(loop)


@fault("after-wrong-loop", weight=2, needs=LOOPS, when=is_by_line)
def after_a_loop_from_its_inner_version(p: Patch) -> None:
    old, counter = some_version(p), p.counter()
    inner = p.after(old, p.put(old, counter))
    loop = p.end([p.put(inner, p.op("add", counter, 2))], counter)
    p.abandon(p.after(inner, loop))
    p.note(loop, version=old)


@fault("end-unused-range", weight=10, needs=LOOPS)
def end_of_an_unused_range(p: Patch) -> None:
    version, counter = some_version(p), p.counter(p.choices.below(4))
    form = p.choices.below(3)
    other = p.counter() if form == 1 else 0
    effect = filling_loop(p, version) if form == 0 else p.put(version, other)
    p.end([effect], counter)


@fault("end-unused-range", weight=2, needs=LOOPS)
def end_of_a_closed_range(p: Patch) -> None:
    counter = p.counter()
    p.end([p.end([p.put(some_version(p), counter)], counter)], counter)


@fault("range-ended-twice", weight=10, needs=LOOPS)
def range_in_two_loops(p: Patch) -> None:
    counter, version = p.counter(p.choices.between(1, 4)), some_version(p)
    new = p.after(version, p.end([p.put(version, counter)], counter))
    second = new if p.choices.chance(0.25) else some_version(p)
    p.after(second, p.end([p.put(second, counter)], counter))


@fault("range-never-ended", weight=8, needs=LOOPS)
def range_without_end(p: Patch) -> None:
    """Nothing outside the loop can use its after, so in a test file that is unreachable as well."""
    version, counter = some_version(p), p.counter()
    form = p.choices.below(3)
    if form == 0:
        inner = p.counter()
        effect = p.end([p.put(version, p.op("add", counter, inner))], inner)
    else:
        effect = p.put(version, *((counter, 1) if form == 1 else (0, counter)))
    p.abandon(p.after(version, effect))


@fault("two-afters-one-version", weight=6, needs=LOOPS)
def version_followed_twice(p: Patch) -> None:
    """An effect that a loop lists has an after of its own as well, which only that loop reads."""
    version, output = some_version(p), p.storage()
    inner = p.put(version) if p.choices.chance(0.5) else filling_loop(p, version)
    counter, early = p.counter(), p.after(version, inner)
    loop = p.end([inner, p.put(output, counter, p.element(early))], counter)
    p.after(version, loop)
    p.after(output, loop)


def _loop_listing(p: Patch, effect: Term | None, stored: Term) -> Term:
    """The version that a new loop leaves. It stores `stored`, and lists `effect` too."""
    output, counter = p.storage(), p.counter()
    effects = [p.put(output, counter, stored), *([effect] if effect else [])]
    return p.after(output, p.end(p.choices.shuffled(effects), counter))


@fault("loops-not-nested", weight=4, needs=LOOPS)
def effect_listed_in_two_loops(p: Patch) -> None:
    version = some_version(p)
    effect = p.put(version) if p.choices.chance(0.6) else filling_loop(p, version)
    for number in (1, 2):
        _loop_listing(p, effect, term_of(number))


@fault("loops-not-nested", weight=3, needs=LOOPS)
def listed_store_feeds_another_loop(p: Patch) -> None:
    version = some_version(p)
    effect = p.put(version)
    _loop_listing(p, effect, term_of(1))
    _loop_listing(p, None, p.element(p.after(version, effect)))
