"""The slice rule and the digit rule, which keep the iterations of a parallel loop off each other's cells."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from oracle.accesses import Access, accesses_by_loop, private_allocs, term_range
from oracle.checks.nesting import named
from oracle.diagnostics import Invalid
from oracle.dialect import Breach
from oracle.graph import Home, Node
from oracle.ops import DIGIT_AXES, SLICE_AXES, TILE

# The key of `race_rule` among a dialect's placed rules.
RACE_RULES = "races"


class Contended(NamedTuple):
    """A parallel loop, and all its accesses to one storage that it writes and that is not its own."""

    counter: Node
    accesses: list[Access]
    varying: frozenset[Node]  # Its range, and those of the loops inside it.


def contended(homes: Mapping[Node, Home], axes: tuple[str, ...] = SLICE_AXES + DIGIT_AXES) -> list[Contended]:
    found, private = [], private_allocs(homes)
    for counter, inside in accesses_by_loop(homes, axes).items():
        varying = frozenset(node for node, home in homes.items() if node.op == "range" and counter in home)
        exempt = {alloc for loop in varying for alloc in private.get(loop, ())}
        written = dict.fromkeys(each.storage for each in inside if each.is_write)
        for storage in (each for each in written if each not in exempt):
            found.append(Contended(counter, [each for each in inside if each.storage is storage], varying))
    return found


def scaled(term: Node) -> tuple[Node, int]:
    """A term as a base and its literal coefficient."""
    for base, factor in (term.args, term.args[::-1]) if term.op == "mul" else ():
        if factor.literal is not None:
            return base, factor.literal.bits
    return term, 1


def stride_of(access: Access, counter: Node) -> int:
    """The length of each iteration's slice, for an access that keeps the slice rule."""
    return next(scaled(term)[1] for term in access.terms if counter in term.open)


def slice_breach(counter: Node, checked: list[Access]) -> tuple[str, Access, str] | None:
    """The first rule of slices that these accesses to one storage break, with the access and the facts."""
    first: tuple[Access, int] | None = None
    for access in checked:
        terms = access.terms
        own = [term for term in terms if counter in term.open]
        if (count := sum(terms[term] for term in own)) != 1:
            return "slice-terms", access, f"{count} terms of its offset depend on {counter.label}"
        base, stride = scaled(own[0])
        if base is not counter or stride < 1:
            return "slice-stride", access, f"{own[0].label} is not {counter.label} times a positive literal"
        lo, hi = term_range({term: times for term, times in terms.items() if term is not own[0]})
        if lo < 0 or hi + access.size > stride:
            reach = f"cells {lo} to {hi + access.size - 1}"
            return "slice-overlap", access, f"it may touch {reach} of a slice of {stride}"
        first = first or (access, stride)
        if stride != first[1]:
            return "slice-mismatch", access, f"its stride is {stride}, and that of {first[0]} is {first[1]}"
        needed, length = (int(counter.interval.hi) + 1) * stride, access.storage.size
        if counter.attrs.axis == "device" and needed > length:
            return "shard-too-long", access, f"the shards take {needed} cells, and there are {length}"
    return None


class Digit(NamedTuple):
    """One part of an offset, which is its coefficient times a number from 0 to `most`."""

    coefficient: int
    most: int
    term: Node | None = None  # None for the extent of the access itself.
    form: str = ""  # "range", "div" or "mod" for those of `counter` and `divisor`. Empty for anything else.
    counter: Node | None = None
    divisor: int = 0


def _digit(term: Node) -> Digit:
    base, coefficient = scaled(term)
    if base.op == "range":
        return Digit(coefficient, int(base.interval.hi), term, "range", base)
    if base.op in ("div", "mod") and base.args[0].op == "range" and (given := base.args[1].literal):
        top, divisor = int(base.args[0].interval.hi), given.bits
        if divisor >= 1:
            most = top // divisor if base.op == "div" else min(divisor - 1, top)
            return Digit(coefficient, most, term, base.op, base.args[0], divisor)
    return Digit(1, term.interval.hi - term.interval.lo, term)


def digits_of(access: Access, varying: frozenset[Node]) -> list[Digit]:
    """A term that is summed more than twice counts twice, which fails as more would."""
    terms = ((term, times) for term, times in access.terms.items() if not varying.isdisjoint(term.open))
    digits = [_digit(term) for term, times in terms for _ in range(min(times, 2))]
    if access.row_stride is None:
        return [*digits, Digit(1, access.size - 1)]
    return [*digits, Digit(access.row_stride, TILE - 1), Digit(1, TILE - 1)]


def pins(digits: list[Digit], counter: Node, *, by_div_one: bool = True) -> bool:
    """Whether the digits tell every iteration from every other."""
    own = {(digit.form, digit.divisor) for digit in digits if digit.counter is counter}
    return (
        counter.interval.hi == 0
        or ("range", 0) in own
        or (by_div_one and ("div", 1) in own)
        or any(form == "mod" and (k > counter.interval.hi or ("div", k) in own) for form, k in own)
    )


def carry(digits: list[Digit]) -> tuple[Digit, int] | None:
    """The first digit that the smaller ones can reach, with how far they reach."""
    reach = 0
    for digit in sorted(digits, key=lambda digit: digit[:2]):
        if digit.coefficient <= reach:
            return digit, reach
        reach += digit.coefficient * digit.most
    return None


Digits = Callable[[Access, frozenset[Node]], list[Digit]]


def digit_breach(loop: Contended, digits_in: Digits = digits_of) -> tuple[str, Access, str] | None:
    counter, first = loop.counter, loop.accesses[0]
    for access in loop.accesses:
        digits = digits_in(access, loop.varying)
        for digit in digits:
            if digit.term is not None and not digit.form and counter in digit.term.open:
                return "digit-form", access, f"{digit.term.label} depends on {counter.label} and is no digit"
        for digit in digits:
            if digit.term is not None and digit.coefficient < 1:
                return "digit-coefficient", access, f"that of {digit.term.label} is {digit.coefficient}"
        if not pins(digits, counter):
            return "digit-missing", access, f"its digits do not determine {counter.label}"
        if clash := carry([digit for digit in digits if digit.most]):
            facts = (
                f"a digit has the coefficient {clash[0].coefficient}, and those before it reach {clash[1]}"
            )
            return "digit-overlap", access, facts
        if (access.terms, access.size, access.row_stride) != (first.terms, first.size, first.row_stride):
            return "digit-mismatch", access, f"it has other terms, or another size, than {first}"
    return None


def breach_in(loop: Contended, digits_in: Digits = digits_of) -> tuple[str, Access, str] | None:
    is_sliced = loop.counter.attrs.axis in SLICE_AXES
    return slice_breach(loop.counter, loop.accesses) if is_sliced else digit_breach(loop, digits_in)


def shifting_terms(loop: Contended, homes: Mapping[Node, Home]) -> list[Node]:
    """The hole in the digit rule: terms that it skips as constant, and that are computed inside the loop.

    A load lands there if it follows an effect which the loop's end lists. It can then differ between passes.
    """
    terms = loop.accesses[0].terms if loop.counter.attrs.axis in DIGIT_AXES else ()
    return [term for term in terms if loop.varying.isdisjoint(term.open) and loop.counter in homes[term]]


def may_race(homes: Mapping[Node, Home]) -> bool:
    """Whether a valid program goes through that hole, so that no compiler can keep its iterations apart."""
    return any(shifting_terms(loop, homes) for loop in contended(homes, DIGIT_AXES))


def race_rule(homes: Mapping[Node, Home], digits_in: Digits = digits_of) -> Breach:
    """It stands for all the rules of both kinds, so it raises Invalid with the name of the broken one."""
    for loop in contended(homes):
        if found := breach_in(loop, digits_in):
            rule, access, facts = found
            raise Invalid(rule, f"in {named(loop.counter)}, {access}: {facts}", access.node.line)
    return None
