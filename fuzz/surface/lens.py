"""Seeing a value through verdicts alone: its type, its elements, or one bit that depends on all of them."""

import itertools
import math
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzz.choices import Choices
from fuzz.surface.asking import ACCEPTED, Asking, matching, together
from fuzz.surface.names import asserting, subject_of
from fuzz.surface.tree import Term, binding, call, listing, word
from fuzz.surface.values import MOST_ELEMENTS, elements, integers, interpreted, positions, shaped, zeros
from oracle.literals import DTYPES, MAX, MIN, DType, Literal, f32, i32, literal
from oracle.program import Shape

HIGHEST_RANK = 3
# In a template, the name that stands for the value.
HOLE = "e"
_MOST_DIGESTED = 12
_INFINITE_BITS = 0x7F800000
_TRUE = word("true")


class Reader(NamedTuple):
    """One way in which the language gets at an element: its op, and any op that goes before or after that."""

    # `op x i j`, `op i j x`, `op x [i j]`, `op (op x i) j`, `op x key=[i j]`, or a sum of x with a mask.
    style: typing.Literal["operands", "leading", "list", "repeated", "attribute", "sum"]
    op: Term  # With its attributes. In the style "attribute", the first of them takes the position.
    before: str = ""
    after: str = ""

    def element(self, x: Term, position: Sequence[int | Term], dtype: DType, shape: Shape) -> Term:
        x = call(self.before, x) if self.before else x
        op, rest = self.op.text, self.op.attributes
        if self.style == "operands":
            x = call(op, x, *listing(position).parts, *rest)
        elif self.style == "leading":
            x = call(op, *listing(position).parts, x, *rest)
        elif self.style == "list":
            x = call(op, x, listing(position), *rest)
        elif self.style == "attribute":
            x = call(op, x, rest[0]._replace(parts=(listing(position),)), *rest[1:])
        elif self.style == "repeated":
            for at in listing(position).parts:
                x = call(op, x, at, *rest)
        else:
            x = call(
                "mul", x, shaped((literal(dtype, p == tuple(position)) for p in positions(shape)), shape)
            )
            for _ in shape:
                x = call(op, x, *rest)
        return call(self.after, x) if self.after else x


class Type(NamedTuple):
    """Of a subject. It has no reader if it is a scalar, or if none has been found."""

    dtype: DType = "i32"
    shape: Shape = ()
    reader: Reader | None = None

    def element(self, x: Term, position: Sequence[int | Term]) -> Term:
        return self.reader.element(x, position, self.dtype, self.shape) if self.reader and position else x

    @property
    def is_readable(self) -> bool:
        return not self.shape or self.reader is not None


def filled(template: Term, value: Term) -> Term:
    return template.mapped(lambda term: value if term == Term("name", HOLE) else term)


def followed_by(body: Term, last: Term) -> Term:
    """With one more binding, in which the subject can be used by its name."""
    taken = {each.text for each in body.parts}
    name = next(name for count in itertools.count(1) if (name := "t" * count) not in taken)
    return body._replace(parts=(*body.parts, binding(name, last)))


def unused(body: Term) -> Term:
    """A test that passes if the body is valid, whatever its subject is."""
    return followed_by(body, call("assert", word(1), word(1)))


def _subject(body: Term) -> Term:
    return Term("name", body.parts[-1].text)


@dataclass
class Lens:
    """The means of observation that the judge has been seen to accept."""

    readers: list[Reader] = field(default_factory=list)
    # An assert that holds for every scalar of one dtype, and for nothing else.
    tests: Mapping[DType, Term] = field(default_factory=dict)
    # A term that makes an i32 of a scalar, and keeps different values apart as far as it can.
    as_integer: Mapping[DType, Term] = field(default_factory=dict)
    # Whether a binding that nothing uses is allowed, and checked. One question then shows a body invalid.
    checks_unused: bool = False

    @property
    def has_positions(self) -> bool:
        """Whether some op takes the position of an element."""
        return any(reader.style != "sum" for reader in self.readers)

    def type_of_literal(self, expected: Term, like: Type) -> Type | None:
        items, shape = elements(expected) or ([], ())
        dtypes = {item.dtype for item in items}
        reader = like.reader or next(iter(self.readers), None)
        return Type(min(dtypes), shape, reader if shape else None) if len(dtypes) == 1 else None

    def _has_element(self, body: Term, guess: Type, position: Sequence[int]) -> Term:
        return followed_by(body, filled(self.tests[guess.dtype], guess.element(_subject(body), position)))

    def type_of(self, body: Term, like: Type, *, is_thorough: bool = True) -> Asking[Type | None]:
        """None if the body is refused, or its subject is no value. Types `like` the given one come first."""
        if self.checks_unused and not (yield from matching([unused(body)]))[0]:
            return None
        indexing = [reader for reader in self.readers if reader.style != "sum"]
        first = [like.reader] if like.reader in indexing else indexing[:1]
        dtypes = [dtype for dtype in DTYPES if dtype in self.tests]
        tried: set[Type] = set()
        for some, readers in (([like.dtype], first), (dtypes, indexing))[: 1 + is_thorough]:
            ways = [(reader, rank) for rank in range(HIGHEST_RANK, 0, -1) for reader in readers] + [(None, 0)]
            guesses = [
                Type(dtype, (1,) * rank, reader) for reader, rank in ways for dtype in some if dtype in dtypes
            ]
            guesses = [guess for guess in guesses if guess not in tried]
            tried.update(guesses)
            holds = yield from matching(
                self._has_element(body, each, [0] * len(each.shape)) for each in guesses
            )
            for guess in (each for each, is_so in zip(guesses, holds, strict=True) if is_so):
                shape = yield from together(
                    self._extent(body, guess, axis) for axis in range(len(guess.shape))
                )
                return guess._replace(shape=tuple(shape)) if math.prod(shape) <= MOST_ELEMENTS else None
        return None if indexing else (yield from self._guessed_type(body, like))

    def _extent(self, body: Term, guess: Type, axis: int) -> Asking[int]:
        inside, outside = 0, MOST_ELEMENTS + 1
        while outside - inside > 1:
            at = min(2 * inside + 2, (inside + outside) // 2)
            position = [at * (each == axis) for each in range(len(guess.shape))]
            (is_inside,) = yield from matching([self._has_element(body, guess, position)])
            inside, outside = (at, outside) if is_inside else (inside, at)
        return outside

    def _guessed_type(self, body: Term, like: Type) -> Asking[Type | None]:
        """Where no op takes a position, an assert that is not refused has the right shape."""
        lists = [tuple(sizes) for _, term in subject_of(body).walk() if (sizes := integers(term))]
        shapes = [*lists, *(found[1] for _, term in body.walk() if (found := elements(term)))]
        shapes += [each for old in [like.shape, *shapes] for each in (old, old[::-1], old[1:], old[:-1])]
        shapes += [(size,) for size in range(1, 9)] + [
            (rows, size) for rows in (1, 2, 3) for size in (1, 2, 3, 4)
        ]
        fit = [
            each
            for each in dict.fromkeys(shapes)
            if each and min(each) > 0 and math.prod(each) <= MOST_ELEMENTS
        ]
        verdicts = yield [asserting(body, zeros(like.dtype, shape)) for shape in fit]
        taken = [shape for shape, verdict in zip(fit, verdicts, strict=True) if verdict in ACCEPTED]
        return Type(like.dtype, taken[0], next(iter(self.readers), None)) if len(taken) == 1 else None

    def digest(self, choices: Choices, body: Term, known: Type) -> Term | None:
        """A body whose subject is one bit of a random hash. A wrong value flips it half of the time."""
        if known.dtype == "bool" and not known.shape:
            return body
        if not known.is_readable or known.dtype not in self.as_integer:
            return None
        places = positions(known.shape)
        places = places if len(places) <= _MOST_DIGESTED else choices.shuffled(places)[:_MOST_DIGESTED]
        factor = word(i32(MIN + 2 * choices.below(2**31) + 1))
        total = word(choices.between(1, 9999))
        for place in places:
            item = filled(self.as_integer[known.dtype], known.element(_subject(body), place))
            total = call("mul", call("add", total, item), factor)
        return followed_by(body, call("cmplt", total, word(0)))

    def value_of(self, body: Term, known: Type, guesses: Sequence[Term] = ()) -> Asking[Term | None]:
        """A literal that the subject has been seen to match. The guesses are tried before any search."""
        guesses = [*filter(None, [interpreted(body)]), *guesses]
        holds = yield from matching(asserting(body, guess) for guess in guesses)
        if any(holds):
            return guesses[holds.index(True)]
        if not known.is_readable:
            return None
        items = yield from together(_scalar(body, known, place) for place in positions(known.shape))
        if None in items:
            return None
        (is_right,) = yield from matching([asserting(body, found := shaped(items, known.shape))])
        return found if is_right else None


def _scalar(body: Term, known: Type, place: Sequence[int]) -> Asking[Literal | None]:
    """By bisection among the values in their order, trying the plainest that is left at each step."""
    element = known.element(_subject(body), place)

    def equals(value: Literal) -> Term:
        return followed_by(body, call("assert", element, word(value)))

    def is_below(value: Literal) -> Term:
        return followed_by(body, call("assert", call("cmplt", element, word(value)), _TRUE))

    if known.dtype == "bool":
        return literal("bool", *(yield from matching([equals(literal("bool", True))])))
    is_float = known.dtype == "f32"
    if is_float and (yield from matching([equals(f32(math.nan))]))[0]:
        return f32(math.nan)
    low, high = (-_INFINITE_BITS, _INFINITE_BITS) if is_float else (MIN, MAX)
    while low < high:
        middle = _plainest_float(low + 1, high) if is_float else _small_first(low + 1, high)
        value = _ranked_float(middle) if is_float else i32(middle)
        below, *equal = yield [is_below(value), *[equals(value)] * is_float]
        if below not in ACCEPTED or "pass" in equal:
            return value if "pass" in equal else None
        low, high = (low, middle - 1) if below == "pass" else (middle, high)
    return _ranked_float(low) if is_float else i32(low)


def _small_first(low: int, high: int) -> int:
    """Most values are small, so the search widens from zero before it halves."""
    if low <= 0 <= high:
        return 0
    near = min(abs(low), abs(high))
    step = min((near + 7) * near, (high - low + 1) // 2)
    return low + step if low > 0 else high - min(step, high - low)


def _ranked_float(rank: int) -> Literal:
    return Literal("f32", abs(rank) | (rank < 0) << 31)


def _plainest_float(low: int, high: int) -> int:
    """The rank in this range with the most trailing zeros, which halves it and has few digits too."""
    if low <= 0 <= high:
        return 0
    near, far = sorted((abs(low), abs(high)))
    free = max(0, ((near - 1) ^ far).bit_length() - 1)
    return (far >> free << free) * (1 if low > 0 else -1)
