"""Each op with one operand or attribute wrong, missing or added."""

from collections.abc import Iterator
from contextlib import suppress

from fuzz.generate.exemplars import parsed
from oracle.dialect import Dialect
from oracle.literals import Literal, f32, i32, literal
from oracle.ops import AXES, ELEMENTWISE, OPS
from oracle.program import Operand, Program, Statement, reached_by
from shrinker.edit import with_operand

# A case, and the group of those that a compiler most likely treats alike.
Listed = tuple[tuple[object, ...], bytes]

# Something of each kind and type, to stand where an op wants another.
_STRANGERS = parsed(
    "%one = stack 1; %two = stack 1 2; %floats = stack 1.0 2.0; %flags = stack true false;"
    "%rows = stack %two %two; %cells = buffer 2 dtype=i32 slot=7; %cell = shrink %cells 0 shape=[];"
    "%put = store %cell 1; %later = after %cells %put; %nothing = stack"
)
_OPERANDS: tuple[Operand, ...] = (
    *(i32(0), f32(1.0), literal("bool", True)),
    *("one", "two", "floats", "flags", "rows", "cells", "cell", "put"),
)


def variants(statement: Statement, others: tuple[Operand, ...] = ()) -> Iterator[tuple[object, Statement]]:
    """The statement with one operand or attribute wrong, missing or added, and which that is.

    `others` are further wrong operands.
    """
    operands, attrs = statement.operands, statement.attrs
    for at in range(len(operands)):
        for other in ((), *((each,) for each in (*_OPERANDS, *others))):
            # A vector of one for a scalar is the likeliest to slip through, so it has a group of its own.
            yield (at, other == ("one",), other == others), with_operand(statement, at, *other)
        if (
            isinstance(own := operands[at], Literal)
            and own.dtype == "i32"
            and statement.op not in ELEMENTWISE
        ):
            # A host may count a negative position from the end, and a check may be off by one.
            yield from (
                ((at, number), with_operand(statement, at, i32(number))) for number in (-1, own.bits + 1)
            )
    if len(operands) > 1 and all(isinstance(each, Literal) for each in operands):
        yield from ((each, statement._replace(operands=(each,) * len(operands))) for each in _OPERANDS[:3])
    yield from (("more", statement._replace(operands=(*operands, each))) for each in (*operands[-1:], i32(0)))
    # Where an op takes any number of operands, a spare one may go unchecked.
    for each in ("cells", "put", *others) if OPS[statement.op].most is None else ():
        yield ("spare", each), statement._replace(operands=(*operands, each))
    for key, value in attrs._asdict().items():
        values: list[object] = [] if value is None else [None]
        if isinstance(value, tuple) and key != "data":
            values += [(), value[:-1], (*value, 1), (*value, 0), (1, *value), value[::-1], value[:1] * 2]
            values += [(*value[:-1], last + step) for last in value[-1:] for step in (-1, 1, -last)]
        elif isinstance(value, int):
            values += [0, value - 1, value + 1]
        elif value is not None:
            values += {
                "dtype": ["bool", "i32", "f32"],
                "op": ["max", "mul", "xor", "div"],
                "axis": [*AXES],
            }.get(key, [])
        for new in values:
            yield key, statement._replace(attrs=attrs._replace(**{key: new}))  # type: ignore[arg-type]


def one_thing_amiss(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """Each in live code, under the assert that held before, and where the dialect allows it in dead code."""
    seen = set()
    # Only in the bracket dialect is an empty list a thing of its own.
    marker = ("nothing",) * ("bad-list" in dialect.rules)
    for program in tests:
        for at, statement in enumerate(program):
            ranks = tuple(each if isinstance(each, str) else "" for each in statement.operands)
            if (shape := (statement.op, ranks)) in seen:
                continue
            seen.add(shape)
            for place, variant in variants(statement, marker):
                changed = (*_STRANGERS, *program[:at], variant, *program[at + 1 :])
                # The stranger's store needs its `after`, or that too would be wrong.
                also = ["later"] * ("put" in variant.operands and not dialect.has_test_files)
                for root in dict.fromkeys([program[-1].name, variant.name][: 2 - dialect.has_test_files]):
                    with suppress(TypeError, ValueError):
                        text = dialect.format(reached_by([root, *also], changed)).encode()
                        yield ("op", shape, place, root == variant.name), text


def bounds_at_limits(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """Each axis that has a largest bound, with that and with one more."""
    for program in tests:
        for loop in program:
            most = AXES[loop.attrs.axis][1] if loop.attrs.axis else None
            for bound in (most, most + 1) if most else ():
                changed = tuple(_with_bound(statement, loop, bound) for statement in program)
                yield ("limit", loop.attrs.axis, bound), dialect.format(changed).encode()


def _with_bound(statement: Statement, loop: Statement, bound: int) -> Statement:
    """Buffers grow in step with the loop, so that each iteration has the cells that it had."""
    if statement is loop:
        return with_operand(loop, 0, i32(bound))
    if statement.attrs.size is None or not isinstance(before := loop.operands[0], Literal):
        return statement
    size = statement.attrs.size * bound // before.bits
    return statement._replace(attrs=statement.attrs._replace(size=size, data=None))


def left_unused(dialect: Dialect, tests: list[Program]) -> Iterator[Listed]:
    """Each op and each kind of value beside an assert that has no use for it, which a test may not have."""
    bodies = [*(program[:-1] for program in tests), *(reached_by([s.name], _STRANGERS) for s in _STRANGERS)]
    for at, body in enumerate(bodies if dialect.has_test_files else ()):
        yield ("unused", at), dialect.format((*body, *parsed("%t = assert 9 9"))).encode()
