"""Faults against the rules for test files, and against what week 1 of the bracket dialect allows."""

from fuzz.generate.faults import closing
from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.samples import sample
from fuzz.generate.faults.table import fault, has_budgets
from oracle.features import feature_weeks
from oracle.graph import Type


def unused_number(p: Patch) -> int:
    """Whatever is made of it merges with no node of the program."""
    text, number = p.text(), p.choices.between(1000, 9999)
    while str(number) in text:
        number += 1
    return number


def _computed(p: Patch, term: Term) -> Term:
    return p.op("where", True, term, term) if p.choices.chance(0.5) else p.op("max", term, term)


def repeat_line(p: Patch, line: Line) -> str:
    """Write it again under a new name, which is the same node."""
    p.lines.append(Line(f"%{p.fresh_name()} =", line.op, list(line.operands), list(line.attributes)))
    return p.lines[-1].name


@fault("assert-count", weight=3)
def no_assert(p: Patch) -> None:
    _computed(p, closing.subject(p)[0])


@fault("assert-count", weight=5)
def two_asserts(p: Patch) -> None:
    actual, expected = closing.subject(p)
    if p.choices.chance(0.3):
        closing.write_assert(p, 1, 1)
    else:
        closing.write_assert(p, actual, expected)
    closing.write_assert(p, actual, expected)


@fault("assert-not-last", weight=6)
def binding_after_the_assert(p: Patch) -> None:
    """It names a node that the assert uses, so it is reachable."""
    actual, expected = closing.subject(p)
    actual = _computed(p, actual)
    used = p.lines[-1]
    closing.write_assert(p, actual, expected)
    if p.has("const") and p.choices.chance(0.6):
        p.op("const", p.choices.pick([actual, expected]))
    else:
        repeat_line(p, used)


@fault("unreachable-binding", weight=7)
def unused_value(p: Patch) -> None:
    number = unused_number(p)
    op = p.pick_op("add mul max xor cmplt const const stack param")
    if op == "param":
        p.abandon(p.param_on(number, p.some_dtype()))
    elif op in ("const", "stack"):
        p.abandon(p.op(op, number) if op == "const" else p.stack([number]))
    else:
        p.abandon(p.op(op, p.value("i32"), number))


@fault("unreachable-binding", weight=3)
def unused_twin(p: Patch) -> None:
    """Nearly a duplicate of a node in use, which would be reachable."""
    x, number = p.value("i32"), unused_number(p)
    form = p.pick_op("add max reduce sub")
    if form == "reduce":
        pair = p.stack([x, number])
        p.emit("reduce", [pair], x.type, op="add")
        p.abandon(p.emit("reduce", [pair], x.type, op="add", pop=1))
    elif form == "sub":
        p.op("add", x, p.op("mul", number, -1))
        p.abandon(p.op("sub", x, number))
    else:
        p.op(form, x, number)
        p.abandon(p.op(form, number, x))


@fault("unreachable-binding", weight=5, needs="buffer")
def unused_memory(p: Patch) -> None:
    version = p.storage(p.some_dtype())
    if p.choices.chance(0.5):
        p.element(version)
        version = p.overwritten(version)
    p.abandon(version)


@fault("unreachable-binding", weight=1, needs="range")
def unused_range(p: Patch) -> None:
    p.abandon(p.counter())


@fault("assert-not-literal", weight=7)
def computed_expectation(p: Patch) -> None:
    actual, expected = closing.subject(p)
    form = p.choices.below(5)
    if form == 0:
        actual, expected = expected, _computed(p, actual)
    elif form == 1:
        expected = p.op("cast", expected, dtype=expected.dtype)
    elif form == 2:
        expected = p.call(expected)
    elif form == 3:
        expected = p.index(p.stack([expected]), 0)
    else:
        expected = _computed(p, expected)
    closing.write_assert(p, actual, expected)


@fault("assert-not-literal", weight=4, needs="stack", when=lambda dialect: not dialect.is_week_1_mode)
def computed_element_in_the_expectation(p: Patch) -> None:
    actual, expected = closing.subject(p)
    sides = [p.stack([actual, actual])]
    if p.has("expand") and p.choices.chance(0.3):
        sides.append(p.emit("expand", [expected], sides[0].type, shape=(2,)))
    else:
        sides.append(p.stack(p.choices.shuffled([expected, _computed(p, expected)])))
    if p.has("higher-rank") and p.choices.chance(0.5):
        sides = [p.stack([side]) for side in sides]
    closing.write_assert(p, *sides)


@fault("later-week", weight=3, when=has_budgets)
def float_literal(p: Patch) -> None:
    p.features |= {"f32"}
    spelling = Term(p.choices.pick(["1.0", "1.", ".5", "1e0", "inf", "-inf", "nan"]), Type("value", "f32"))
    p.op("cast", spelling, dtype=p.other_dtype("f32"))


@fault("later-week", weight=3, when=has_budgets)
def cast_to_float(p: Patch) -> None:
    source = p.value(p.some_dtype())
    p.features |= {"f32"}
    p.op("cast", p.op("cast", source, dtype="f32"), dtype=source.dtype)
    p.features -= {"f32"}


@fault("later-week", weight=8, when=has_budgets)
def vector_where_a_scalar_must_be(p: Patch) -> None:
    pair = p.vector(p.some_dtype(), p.choices.between(1, 2))
    form = p.choices.below(4)
    if form == 0:
        p.features |= {"higher-rank"}
        p.stack([pair, pair])
    elif form == 1:
        body = p.first_element(p.param_on(0, pair.dtype, pair.shape))
        p.call(body, pair)
    elif form == 2:
        p.call(1, pair)
    else:
        p.call(pair, *p.arguments)


@fault("later-week", weight=3, when=has_budgets)
def assert_on_vectors(p: Patch) -> None:
    length = p.choices.between(1, 2)
    closing.write_assert(p, *(p.stack([side] * length) for side in closing.subject(p)))


@fault("unknown-op", weight=4, when=has_budgets)
def op_of_a_later_week(p: Patch) -> None:
    later = {name for name, week in feature_weeks(p.dialect).items() if week > 1}
    op = p.choices.pick(sorted(later & p.dialect.ops.keys()))
    # A float literal would be refused before the op is.
    p.features |= later - {"f32"}
    sample(p, op).write(p)


@fault("unknown-op", weight=1, when=has_budgets)
def float_op_of_a_later_week(p: Patch) -> None:
    op = p.choices.pick(["recip", "recip", "exp2", "sqrt", "floor"])
    p.features |= {op, "f32"}
    p.op("cast", p.op(op, p.op("cast", 1, dtype="f32")), dtype="i32")
    p.features -= {"f32"}
