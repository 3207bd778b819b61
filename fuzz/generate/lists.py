"""Cases that are few enough to list: each op with one thing amiss or on edge values, and what hosts misread.

Nothing here predicts a verdict. The oracle gives it, and many of these programs are valid.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from fuzz.choices import seeded
from fuzz.choices.edges import EDGES, SHARPEST
from fuzz.generate.exemplars import exemplars, parsed, with_assert
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import get_dialect
from oracle.disputes import disputed_rows
from oracle.features import features_in
from oracle.limits import Refused
from oracle.literals import DType, Literal, f32, i32, literal
from oracle.ops import AXES, DEFAULT_WEEK, ELEMENTWISE, family
from oracle.program import Attrs, Operand, Program, Statement, reached_by
from oracle.verdict import judge
from shrinker.edit import with_operand
from shrinker.size import parse

# A case, and the group of those that a compiler most likely treats alike.
_Listed = tuple[tuple[object, ...], bytes]

# Something of each kind and type, to stand where an op wants another.
_STRANGERS = parsed(
    "%one = stack 1; %two = stack 1 2; %floats = stack 1.0 2.0; %flags = stack true false;"
    "%rows = stack %two %two; %cells = buffer 2 dtype=i32 slot=7; %cell = shrink %cells 0 shape=[];"
    "%put = store %cell 1; %later = after %cells %put"
)
_OPERANDS: tuple[Operand, ...] = (
    *(i32(0), f32(1.0), literal("bool", True)),
    *("one", "two", "floats", "flags", "rows", "cells", "cell", "put"),
)
# On each side of where the integers of C, Java, OCaml, JavaScript and Go end.
_WIDE = (2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**53 + 1, 2**62 - 1, 2**62, 2**63 - 1, 2**63, 2**64 + 1, 10**20)
# What one library or another takes for a number or a truth value, and what a lexer may stop short on.
_LITERALS = """
+1 --1 -+1 1_0 _1 0x1 0X1 0x -0x1 0x7fffffff 0x80000000 0xffffffff 0x100000001 0b1 0o7 0u1 010 08 -0 00 1L
1l 1u 1n \u0661 \uff11 \xb9 \u22121 1,0 1' -2147483648 -2147483649 +1.0 1_0.0 1.0_0 1. .5 -.5 . -. - 1e 1e+
e1 .e1 1.e1 1e1 1E1 1e+1 1e-1 1e1.0 1e01 1e1_0 1.0f 1f 1.0d 1d0 0x1p0 0x1.8 1..0 1.0.0 01.0 1e39 -1e39 1e-46
1e400 1e-400 1e99999999999999999999 3.4028236e38 16777217.0 1.00000005960464477539062500001 \u0661.0 inf
-inf +inf Inf INF infinity Infinity -Infinity nan -nan +nan NaN NAN nan(1) True TRUE False
"""
# What one `trim` or `split` or another takes for a blank, or for the end of a line or of the file.
_BLANKS = "\t\v\f\r\x00\x1a\x1c\x1f\x7f\x85\xa0\u2003\u200b\u2028\u3000\ufeff,;"
_NAMES = (
    "\xe9",
    "a\xe9",
    "\u0661",
    "a-b",
    "a.b",
    "a'",
    "a$",
    "%a",
    "",
    "1",
    "01",
    "_",
    "A",
    "true",
    "add",
    "a" * 300,
)
_BYTES = (
    b"\xff",
    b"\x80",
    b"\xc0\x80",
    b"\xc3",
    b"\xe0\x80\x80",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
    b"\xf0\x9f\x99\x82",
)
_RECIPROCALS: dict[Operand, Operand] = {f32(0.0): f32(math.inf), f32(-0.0): f32(-math.inf)}
# A loop with a wide bound is valid, and would be a test of patience.
_MOST_STEPS = 10_000
_NUMBER = re.compile(r"(?<![\w.%])\d+(?![\w.])")


def _variants(statement: Statement) -> Iterator[tuple[object, Statement]]:
    """The statement with one operand or attribute wrong, missing or added, and which that is."""
    operands, attrs = statement.operands, statement.attrs
    for at in range(len(operands)):
        for other in ((), *((each,) for each in _OPERANDS)):
            # A vector of one for a scalar is the likeliest to slip through, so it has a group of its own.
            yield (at, other == ("one",)), with_operand(statement, at, *other)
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
    for key, value in attrs._asdict().items():
        others: list[object] = [] if value is None else [None]
        if isinstance(value, tuple) and key != "data":
            others += [(), value[:-1], (*value, 1), (*value, 0), (1, *value), value[::-1], value[:1] * 2]
            others += [(*value[:-1], last + step) for last in value[-1:] for step in (-1, 1, -last)]
        elif isinstance(value, int):
            others += [0, value - 1, value + 1]
        elif value is not None:
            others += {
                "dtype": ["bool", "i32", "f32"],
                "op": ["max", "mul", "xor", "div"],
                "axis": [*AXES],
            }.get(key, [])
        for new in others:
            yield key, statement._replace(attrs=attrs._replace(**{key: new}))  # type: ignore[arg-type]


def _ops(dialect: Dialect, tests: list[Program]) -> Iterator[_Listed]:
    """Each in live code, under the assert that held before, and where the dialect allows it in dead code."""
    seen = set()
    for program in tests:
        for at, statement in enumerate(program):
            ranks = tuple(each if isinstance(each, str) else "" for each in statement.operands)
            if (shape := (statement.op, ranks)) in seen:
                continue
            seen.add(shape)
            for place, variant in _variants(statement):
                changed = (*_STRANGERS, *program[:at], variant, *program[at + 1 :])
                # The stranger's store needs its `after`, or that too would be wrong.
                also = ["later"] * ("put" in variant.operands and not dialect.has_test_files)
                for root in dict.fromkeys([program[-1].name, variant.name][: 2 - dialect.has_test_files]):
                    with suppress(TypeError, ValueError):
                        text = dialect.format(reached_by([root, *also], changed)).encode()
                        yield ("op", shape, place, root == variant.name), text


def _edge_statements(op: str, dtype: DType, result: DType, count: int) -> Iterator[Statement]:
    """With one operand, every edge value. With two, every pair of the sharpest, both zeros among them."""
    attrs = Attrs(dtype=result if op in ("cast", "bitcast", "const") else None)
    edges = EDGES[dtype] if count == 1 else EDGES[dtype][: SHARPEST + (dtype == "f32")]
    return (Statement("x", op, operands, attrs) for operands in itertools.product(edges, repeat=count))


def _edges(dialect: Dialect, tests: list[Program]) -> Iterator[bytes]:
    """Each op on edge values, with no later op that could mend its result."""
    counts = {program[0].op: len(program[0].operands) for program in tests if program[0].op != "where"}
    typed = [each for each in dialect.primitives if "i8" not in each and each[0] in counts]
    # A const converts its literal as a cast would, but in other code.
    typed += [("const", dtype, result) for op, dtype, result in typed if op == "cast"]
    for op, dtype, result in sorted(typed):
        body, values = list[Statement](), dict[str, Operand]()
        for statement in _edge_statements(op, dtype, result, counts[op]):
            with suppress(Invalid):
                value = with_assert((statement,), dialect)[-1].operands[-1]
                body.append(statement._replace(name=f"x{len(body)}"))
                # An assert cannot tell 0.0 from -0.0.
                if value in _RECIPROCALS and "recip" in counts:
                    body.append(Statement(f"x{len(body)}", "recip", (body[-1].name,)))
                    value = _RECIPROCALS[value]
                values[body[-1].name] = value
        asserts = [Statement(f"t{name}", "assert", (name, value)) for name, value in values.items()]
        if dialect.has_test_files:
            stacks = Statement("a", "stack", tuple(values)), Statement("b", "stack", tuple(values.values()))
            asserts = [*stacks, Statement("t", "assert", ("a", "b"))]
        if body and ("stack" in counts or not dialect.has_test_files):
            yield dialect.format((*body, *asserts)).encode()


def _numbers(dialect: Dialect, tests: list[Program]) -> Iterator[_Listed]:
    """Each place that takes a number, with wide ones and oddly written ones."""
    seen = set()
    for text in map(dialect.format, tests):
        for found in _NUMBER.finditer(text):
            # Two places are alike if their lines are, but for names, numbers and the length of a list.
            before, after = text[: found.start()].rpartition("\n")[2], text[found.end() :].partition("\n")[0]
            place = tuple(re.sub(r"%\w+|[\d ]+", "", side) for side in (before, after))
            if place in seen or place[0].strip("=") in ELEMENTWISE | family("sugar"):
                continue
            seen.add(place)
            own = int(found[0])
            odd = [f"+{own}", f"0{own}", f"0x{own}", f"0_{own}", f"{own}.0", f"-{own}", chr(0x660 + own % 10)]
            for at, number in enumerate([*odd, *(own + 2**bits for bits in (32, 63, 64)), *_WIDE]):
                changed = f"{text[: found.start()]}{number}{text[found.end() :]}"
                yield ("number", place, at // 4), changed.encode()


def _words(dialect: Dialect) -> Iterator[_Listed]:
    wide = [str(sign * number) for number in _WIDE for sign in (1, -1)]
    for word in [*_LITERALS.split(), *wide]:
        program = parse(f"%t = assert {word} {word}".encode(), dialect) or ()
        read = [each for statement in program for each in statement.operands]
        plain = read[0] if read and isinstance(read[0], Literal) else word
        yield ("literal", word), f"%t = assert {word} {plain}\n".encode()
    yield from ((("name", name), f"%{name} = assert 1 1\n".encode()) for name in _NAMES)
    words = ["%t", " = ", "assert", " 1", " 1", "\n"]
    for blank, at in itertools.product(_BLANKS, range(len(words) + 1)):
        spoilt = (
            words[at].replace(" ", blank, 1)
            if " " in "".join(words[at : at + 1])
            else blank + "".join(words[at : at + 1])
        )
        yield ("blank", blank, at in (0, 5, 6)), "".join([*words[:at], spoilt, *words[at + 1 :]]).encode()
    # Read as the end of the comment, each of these lets the rest of the line count.
    yield from ((("comment", each), f"# a{each}b\n%t = assert 1 1\n".encode()) for each in _BLANKS)
    for odd in _BYTES:
        yield from ((("bytes", odd), b"%t = assert 1 1\n# " + odd + end) for end in (b"\n", b""))
    for codec, end in itertools.product(("utf-8", "utf-16-le", "utf-16-be"), ("", "# \ud800\n", "# \udc00")):
        marked = f"\ufeff%t = assert 1 1\n{end}".encode(codec, "surrogatepass")
        yield from ((("encoding", codec, end), marked + stray) for stray in (b"", b"\n"))


@cache
def listed(dialect: Dialect, features: frozenset[str]) -> list[bytes]:
    """A few of each group come before the rest of any, so that a short campaign touches them all."""
    fullest = get_dialect(dialect.name, DEFAULT_WEEK)
    tests = [with_assert(body, fullest) for body in exemplars(features - {"data-file"}).values()]
    groups: defaultdict[tuple[object, ...], dict[bytes, None]] = defaultdict(dict)
    for group, text in itertools.chain(_words(dialect), _numbers(dialect, tests), _ops(dialect, tests)):
        groups[group][text] = None
    choices = seeded("lists")
    rounds = itertools.zip_longest(*(choices.shuffled(texts) for texts in choices.shuffled(groups.values())))
    # Each file of edges holds dozens of checks, so they lead.
    texts = dict.fromkeys(
        text for some in (_edges(dialect, tests), *rounds) for text in some if text is not None
    )
    return [text for text in texts if _has_a_firm_verdict(text, dialect, features)]


def _has_a_firm_verdict(text: bytes, dialect: Dialect, features: frozenset[str]) -> bool:
    with suppress(Refused):
        is_within = features_in(text, dialect) <= features
        return is_within and not disputed_rows(
            text, judge(text, dialect, step_limit=_MOST_STEPS), dialect, "run"
        )
    return False
