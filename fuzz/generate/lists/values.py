"""Each op on edge values, beside a near twin, and as an offset. And one body called on twin arguments."""

import itertools
import math
import operator
from collections.abc import Iterator
from contextlib import suppress

from fuzz.choices.edges import EDGES, SHARPEST
from fuzz.generate.exemplars import parsed, with_assert
from fuzz.generate.lists.amiss import Listed, variants
from oracle.builder import Builder
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.limits import Refused
from oracle.literals import MIN, DType, Literal, f32, i32, literal
from oracle.program import Attrs, Operand, Program, Statement, reached_by
from shrinker.edit import with_operand

_RECIPROCALS = {f32(0.0): f32(math.inf), f32(-0.0): f32(-math.inf)}
_SECOND_OF_TWO = parsed("%x = const 0; %x2 = const 0; %both = stack %x %x2; %second = index %both 1")[2:]
# Equal in Python, hashed alike there, and alike as sets.
_TWIN_CALLS = (
    ("f32", "recip %p", "0.0", "-0.0"),
    ("i32", "add %p 1", "-1", "-2"),
    ("i32", "shl %p %q", "1 3", "3 1"),
)
_WORD_WIDTHS = (31, 32, 33)
_LOAD_AT_X = parsed(
    "%x = const 0; %b = alloc 1 dtype=i32; %at = shrink %b %x shape=[]; %held = load %at; %t = assert %held 0"
)[2:]


def _typed_ops(dialect: Dialect, tests: list[Program]) -> list[tuple[str, DType, DType, int]]:
    """Each scalar op with the dtypes of its operands and its result, and the number of its operands."""
    counts = {program[0].op: len(program[0].operands) for program in tests if program[0].op != "where"}
    typed = [
        (*each, counts[each[0]]) for each in dialect.primitives if "i8" not in each and each[0] in counts
    ]
    # A const converts its literal as a cast would, but in other code.
    return sorted([*typed, *(("const", dtype, result, 1) for op, dtype, result, _ in typed if op == "cast")])


def _edge_statements(op: str, dtype: DType, result: DType, count: int) -> Iterator[Statement]:
    """With one operand, every edge value. With two, every pair of the sharpest, both zeros among them."""
    attrs = Attrs(dtype=result if op in ("cast", "bitcast", "const") else None)
    edges = EDGES[dtype] if count == 1 else EDGES[dtype][: SHARPEST + (dtype == "f32")]
    return (Statement("x", op, operands, attrs) for operands in itertools.product(edges, repeat=count))


def _is_a_finite_float(value: Literal) -> bool:
    return value.dtype == "f32" and math.isfinite(value.value)


def on_edges(dialect: Dialect, tests: list[Program]) -> Iterator[bytes]:
    """Each op on edge values, with no later op that could mend its result."""
    ops = {program[0].op for program in tests}
    for op, dtype, result, count in _typed_ops(dialect, tests):
        body, values = list[Statement](), dict[str, Operand]()
        for statement in _edge_statements(op, dtype, result, count):
            with suppress(Invalid):
                value = with_assert((statement,), dialect)[-1].operands[-1]
                assert isinstance(value, Literal)
                body.append(statement._replace(name=f"x{len(body)}"))
                # An assert cannot tell 0.0 from -0.0.
                if value in _RECIPROCALS and "recip" in ops:
                    body.append(Statement(f"x{len(body)}", "recip", (body[-1].name,)))
                    value = _RECIPROCALS[value]
                elif count == 1 and not dialect.has_budgets and _is_a_finite_float(value):
                    # Nor need it see a result that was kept as a double, since it may round both sides.
                    values[body[-1].name] = value
                    body.append(Statement(f"x{len(body)}", "add", (body[-1].name, f32(-value.value))))
                    value = f32(0.0)
                values[body[-1].name] = value
        asserts = [Statement(f"t{name}", "assert", (name, value)) for name, value in values.items()]
        if dialect.has_test_files:
            stacks = Statement("a", "stack", tuple(values)), Statement("b", "stack", tuple(values.values()))
            asserts = [*stacks, Statement("t", "assert", ("a", "b"))]
        if body and ("stack" in ops or not dialect.has_test_files):
            yield dialect.format((*body, *asserts)).encode()


def edges_as_indices(dialect: Dialect, tests: list[Program]) -> Iterator[bytes]:
    """Where intervals prove an index: each op on two edge values, as an index that has no room to spare."""
    if "index-unproven" not in dialect.rules or dialect.has_budgets:
        return
    edges, builder = [*EDGES["i32"][:SHARPEST], *map(i32, _WORD_WIDTHS)], Builder(dialect)
    for op in (op for op, *typing in _typed_ops(dialect, tests) if typing == ["i32", "i32", 2]):
        body, total = "%one = stack 1;", "0"
        for at, (a, b) in enumerate(itertools.product(edges, repeat=2)):
            with suppress(Invalid):
                with_assert((Statement("x", op, (a, b)),), dialect)
                low, high = builder.add(op, [builder.literal(a), builder.literal(b)], Attrs()).interval
                if low == high > MIN:
                    body += f"%y{at} = {op} {a.bits} {b.bits}; %o{at} = add %y{at} {-low};"
                    body += f"%i{at} = index %one %o{at}; %s{at} = add {total} %i{at};"
                    total = f"%s{at}"
        if total != "0":
            yield dialect.format(with_assert(parsed(f"{body} %x = add {total} 0"), dialect)).encode()


def comparisons(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """`assert` itself on each pair of edge values. One that holds too easily passes every other test."""
    for dtype in ("i32", "f32"):
        for pair in itertools.product(EDGES[dtype][: SHARPEST + 1], repeat=2):
            yield ("assert", pair[0]), dialect.format((Statement("t", "assert", pair),)).encode()


def on_faults(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """Each op on the edge values at which it faults. The assert would hold, or fail, if it did not."""
    for op, dtype, result, count in _typed_ops(dialect, tests):
        attrs = Attrs(dtype=result if op == "cast" else None)
        for edge in EDGES[dtype] if op != "const" else ():
            body = (Statement("x", op, (*[literal(dtype, 1)] * (count - 1), edge), attrs),)
            try:
                with_assert(body, dialect)
            except Invalid:
                test = (*body, Statement("t", "assert", ("x", literal(result, 0))))
                yield ("fault", op, edge), dialect.format(test).encode()


def _valid_variants(
    dialect: Dialect, tests: list[Program]
) -> Iterator[tuple[Program, int, Statement, Literal]]:
    """Of each test without memory: its body, a place, a valid statement for it, and what %x is then."""
    for *body, _ in tests:
        if any(each.op in ("buffer", "alloc") for each in body):
            continue
        for at, statement in enumerate(body):
            threes = (with_operand(statement, n, i32(3)) for n in range(len(statement.operands)))
            for variant in dict.fromkeys([statement, *threes, *(each for _, each in variants(statement))]):
                with suppress(Invalid, Refused, KeyError, TypeError, ValueError):
                    value = with_assert((*body[:at], variant, *body[at + 1 :]), dialect)[-1].operands[-1]
                    assert isinstance(value, Literal)
                    yield tuple(body), at, variant, value


def twins_and_offsets(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """Two statements that differ in one place, which a compiler may merge. And each result as an offset."""
    for body, at, variant, value in _valid_variants(dialect, tests):
        changed, own = (*body[:at], variant, *body[at + 1 :]), with_assert(body, dialect)[-1].operands[-1]
        same = (*map(operator.eq, variant.operands, body[at].operands), variant.attrs == body[at].attrs)
        if isinstance(own, Literal) and own != value and own.dtype == value.dtype:
            names = {each.name for each in body[at:]}
            twin = [
                each._replace(
                    name=f"{each.name}2", operands=tuple(f"{x}2" if x in names else x for x in each.operands)
                )
                for each in changed[at:]
            ]
            test = (*body, *twin, *_SECOND_OF_TWO, Statement("t", "assert", ("second", value)))
            yield ("twin", variant.op, *same), dialect.format(reached_by(["t"], test)).encode()
        if (
            value.dtype == "i32"
            and value.bits not in (0, 1)
            and at == len(body) - 1
            and variant.op != "const"
        ):
            # The buffer ends before it, but has room for an interval that is wrongly that of a flag.
            size = Attrs(dtype="i32", size=max(2, min(value.bits, 9)), slot=0)
            test = (*changed, Statement("b", "buffer", (), size), *_LOAD_AT_X)
            yield ("offset", variant.op, *same), dialect.format(reached_by(["t"], test)).encode()


def twin_calls(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """One body on two lists of arguments that a cache of calls may take for one."""
    for dtype, body, one, other in _TWIN_CALLS:
        for first, second in ((one, other), (other, one)):
            calls = parsed(
                f"%p = param 0 dtype={dtype}; %q = param 1 dtype={dtype}; %f = {body};"
                f"%a = call %f {first}; %b = call %f {second}; %both = stack %a %b; %x = index %both 1"
            )
            with suppress(Invalid):
                test = with_assert(reached_by(["x"], calls), dialect)
                yield ("twin calls", body), dialect.format(test).encode()
