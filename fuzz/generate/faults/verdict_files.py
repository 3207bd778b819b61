"""Faults against the rules for test files, and against what week 1 of the bracket dialect allows."""

from operator import attrgetter

from fuzz.generate.faults import closing, parts
from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.samples import sample
from fuzz.generate.faults.table import rows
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


def no_assert(p: Patch) -> None:
    _computed(p, closing.subject(p)[0])


def two_asserts(p: Patch) -> None:
    actual, expected = closing.subject(p)
    if p.choices.chance(0.3):
        closing.write_assert(p, 1, 1)
    else:
        closing.write_assert(p, actual, expected)
    closing.write_assert(p, actual, expected)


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


def unused_value(p: Patch) -> None:
    number = unused_number(p)
    op = p.pick_op("add mul max xor cmplt const const stack param")
    if op == "param":
        p.abandon(parts.param_on(p, number, parts.some_dtype(p)))
    elif op in ("const", "stack"):
        p.abandon(p.op(op, number) if op == "const" else parts.stack(p, [number]))
    else:
        p.abandon(p.op(op, parts.value(p, "i32"), number))


def unused_twin(p: Patch) -> None:
    """Nearly a duplicate of a node in use, which would be reachable."""
    x, number = parts.value(p, "i32"), unused_number(p)
    form = p.pick_op("add max reduce sub")
    if form == "reduce":
        pair = parts.stack(p, [x, number])
        p.emit("reduce", [pair], x.type, op="add")
        p.abandon(p.emit("reduce", [pair], x.type, op="add", pop=1))
    elif form == "sub":
        p.op("add", x, p.op("mul", number, -1))
        p.abandon(p.op("sub", x, number))
    else:
        p.op(form, x, number)
        p.abandon(p.op(form, number, x))


def unused_memory(p: Patch) -> None:
    version = parts.storage(p, parts.some_dtype(p))
    if p.choices.chance(0.5):
        parts.element(p, version)
        version = parts.overwritten(p, version)
    p.abandon(version)


def unused_range(p: Patch) -> None:
    p.abandon(parts.counter(p))


def computed_expectation(p: Patch) -> None:
    actual, expected = closing.subject(p)
    form = p.choices.below(5)
    if form == 0:
        actual, expected = expected, _computed(p, actual)
    elif form == 1:
        expected = p.op("cast", expected, dtype=expected.dtype)
    elif form == 2:
        expected = p.emit("call", [expected], expected.type)
    elif form == 3:
        expected = parts.index(p, parts.stack(p, [expected]), 0)
    else:
        expected = _computed(p, expected)
    closing.write_assert(p, actual, expected)


def computed_element_in_the_expectation(p: Patch) -> None:
    actual, expected = closing.subject(p)
    sides = [parts.stack(p, [actual, actual])]
    if p.has("expand") and p.choices.chance(0.3):
        sides.append(p.emit("expand", [expected], sides[0].type, shape=(2,)))
    else:
        sides.append(parts.stack(p, p.choices.shuffled([expected, _computed(p, expected)])))
    if p.has("higher-rank") and p.choices.chance(0.5):
        sides = [parts.stack(p, [side]) for side in sides]
    closing.write_assert(p, *sides)


def float_literal(p: Patch) -> None:
    p.features |= {"f32"}
    spelling = Term(p.choices.pick(["1.0", "1.", ".5", "1e0", "inf", "-inf", "nan"]), Type("value", "f32"))
    p.op("cast", spelling, dtype=p.other_dtype("f32"))


def cast_to_float(p: Patch) -> None:
    source = parts.value(p, parts.some_dtype(p))
    p.features |= {"f32"}
    p.op("cast", p.op("cast", source, dtype="f32"), dtype=source.dtype)
    p.features -= {"f32"}


def vector_where_a_scalar_must_be(p: Patch) -> None:
    pair = parts.vector(p, parts.some_dtype(p), p.choices.between(1, 2))
    form = p.choices.below(4)
    if form == 0:
        p.features |= {"higher-rank"}
        parts.stack(p, [pair, pair])
    elif form == 1:
        body = parts.first_element(p, parts.param_on(p, 0, pair.dtype, pair.shape))
        p.emit("call", [body, pair], body.type)
    elif form == 2:
        p.emit("call", [1, pair], Type("value", "i32"))
    else:
        p.emit("call", [pair, *p.arguments], pair.type)


def assert_on_vectors(p: Patch) -> None:
    length = p.choices.between(1, 2)
    closing.write_assert(p, *(parts.stack(p, [side] * length) for side in closing.subject(p)))


def op_of_a_later_week(p: Patch) -> None:
    later = {name for name, week in feature_weeks(p.dialect).items() if week > 1}
    op = p.choices.pick(sorted(later & p.dialect.ops.keys()))
    # A float literal would be refused before the op is.
    p.features |= later - {"f32"}
    sample(p, op).write(p)


def float_op_of_a_later_week(p: Patch) -> None:
    op = p.choices.pick(["recip", "recip", "exp2", "sqrt", "floor"])
    p.features |= {op, "f32"}
    p.op("cast", p.op(op, p.op("cast", 1, dtype="f32")), dtype="i32")
    p.features -= {"f32"}


FAULTS = [
    *rows("assert-count", {no_assert: 3, two_asserts: 5}),
    *rows("assert-not-last", {binding_after_the_assert: 6}),
    *rows("unreachable-binding", {unused_value: 7, unused_twin: 3}),
    *rows("unreachable-binding", {unused_memory: 5}, "buffer"),
    *rows("unreachable-binding", {unused_range: 1}, "range"),
    *rows("assert-not-literal", {computed_expectation: 7}),
    *rows(
        "assert-not-literal",
        {computed_element_in_the_expectation: 4},
        "stack",
        when=lambda dialect: not dialect.is_week_1_mode,
    ),
    *rows(
        "later-week",
        {float_literal: 3, cast_to_float: 3, vector_where_a_scalar_must_be: 8, assert_on_vectors: 3},
        when=attrgetter("has_budgets"),
    ),
    *rows("unknown-op", {op_of_a_later_week: 4, float_op_of_a_later_week: 1}, when=attrgetter("has_budgets")),
]
