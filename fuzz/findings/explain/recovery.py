"""Getting a value out of a compiler that prints only verdicts, by batches of comparisons."""

from collections.abc import Sequence

from fuzz.findings.explain.asking import Shown, applied, asserting
from fuzz.findings.explain.lab import Lab
from oracle.literals import MAX, MIN, Literal, f32, i32, literal

UNKNOWN, UNDEFINED = "something else", "an undefined result"
# Starts the words for a value that its dtype cannot hold.
NO_LITERAL = "a number"
_WAYS = 24
_SIGN_BIT = 1 << 31
_INFINITY = f32(float("inf")).bits
_FALSE = literal("bool", False)


class _NoAnswer(Exception):
    """The compiler refused a question, crashed on it, or has been started too often."""


def value_of(lab: Lab, scalar: Shown, expected: Literal) -> str:
    """What the compiler makes of a scalar that it does not hold equal to `expected`."""
    try:
        if expected.dtype == "bool":
            other = literal("bool", not expected.bits)
            return str(other) if _holds(lab, scalar, other) else UNKNOWN
        if expected.dtype == "f32" and _holds(lab, scalar, f32(float("nan"))):
            return "nan"
        return _search(lab, scalar, expected)
    except _NoAnswer:
        return UNKNOWN


def _rank(number: Literal) -> int:
    """Integers in the order of the numbers, with both zeros at 0."""
    is_negative = number.dtype == "f32" and number.bits >= _SIGN_BIT
    return _SIGN_BIT - number.bits if is_negative else number.bits


def _search(lab: Lab, scalar: Shown, expected: Literal) -> str:
    is_float = expected.dtype == "f32"
    least, most = (-_INFINITY, _INFINITY) if is_float else (MIN, MAX)

    def number(rank: int) -> Literal:
        return Literal("f32", rank if rank >= 0 else _SIGN_BIT - rank) if is_float else i32(rank)

    likely = [_rank(literal(expected.dtype, small)) for small in (0, 1, -1, 2)] + [least, most]
    likely += [_rank(expected) + step for step in (-1, 0, 1)] + [-_rank(expected)]
    ranks = {rank + step for rank in likely for step in (0, 1)}
    # The value is at least the number of rank `low`, and below that of rank `high`.
    low, high = least - 1, most + 1
    while high - low > 1:
        bounds = [low, *sorted(rank for rank in ranks if low < rank < high), high]
        claims, longer = [], scalar
        for rank in bounds[1:-1]:
            longer = applied(longer._replace(subject=scalar.subject), "cmplt", number(rank))
            claims.append((longer, _FALSE))
        at = _first_that_fails(lab, claims)
        low, high = bounds[at], bounds[at + 1]
        ranks = {low + (high - low) * step // _WAYS for step in range(_WAYS)}
    if low < least:
        return f"{NO_LITERAL} below {number(least)}"
    if not _holds(lab, scalar, number(low)):
        between = f"{NO_LITERAL} between {number(low)} and {number(high)}"
        return (
            UNKNOWN if is_float and low == most else f"{NO_LITERAL} above {MAX}" if low == most else between
        )
    if is_float and low == 0:
        return "-0.0" if _holds(lab, applied(scalar, "recip"), f32(float("-inf"))) else "0.0"
    return str(number(low))


def _holds(lab: Lab, scalar: Shown, value: Literal) -> bool:
    return _first_that_fails(lab, [(scalar, value)]) == 1


def _first_that_fails(lab: Lab, claims: Sequence[tuple[Shown, Literal]]) -> int:
    """Their number if all hold. Where one fails, so must those after it."""
    target, is_one_each = lab.cold.target, lab.dialect.has_test_files
    if is_one_each and len(claims) > 1 and not target.takes_many_files:
        half = len(claims) // 2
        if _first_that_fails(lab, claims[half : half + 1]):
            return half + 1 + (_first_that_fails(lab, claims[half + 1 :]) if claims[half + 1 :] else 0)
        return _first_that_fails(lab, claims[:half])
    if not lab.may_start():
        raise _NoAnswer
    programs = [asserting(some, lab.dialect) for some in ([[c] for c in claims] if is_one_each else [claims])]
    replies = lab.cold.verdicts([lab.case(lab.text(program)) for program in programs], target.repeating())
    names = [statement.name for statement in programs[0][-len(claims) :]]
    for at, reply in enumerate(replies):
        if reply.verdict == "assert_fail" and (is_one_each or reply.failed in names):
            return at if is_one_each else names.index(str(reply.failed))
        if reply.verdict != "pass":
            raise _NoAnswer
    return len(claims)
