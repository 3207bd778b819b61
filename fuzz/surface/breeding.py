"""Generations of tests, each made from those that the judge has accepted so far."""

import math

from fuzz.choices import Choices
from fuzz.generate import numbers
from fuzz.surface import fresh
from fuzz.surface.asking import ACCEPTED, Ask, Asking, answered, together
from fuzz.surface.language import Language, Specimen
from fuzz.surface.lens import Type, unused
from fuzz.surface.mutation import Mutant, Mutator
from fuzz.surface.names import asserting, body_of, calls
from fuzz.surface.repairing import repairs
from fuzz.surface.shelves import Shelves
from fuzz.surface.tree import MOST_DEPTH, Term, word
from fuzz.surface.values import elements, interpreted, shaped, zeros

# A larger body is tested, and has no offspring.
_MOST_CALLS, _MOST_TERMS = 22, 160
# Recovering a value takes ten verdicts or so for each element, and a digest takes one. But a digest may miss
# the last bit of a float, and is no test of the assert itself.
_EXACT_SHARES = {"i32": 0.04, "bool": 0.1, "f32": 0.1}
_MOST_EXACT_ELEMENTS = 6
_REPAIRED_SHARE, _REPAIRS = 0.4, 4
_FRESH_SCALARS, _FRESH_POSITIONS, _FRESH_ARRAYS = 0.12, 0.06, 0.13


class Breeder:
    """Makes tests that bite: each asserts the judge's own value, a neighbour of it, or a digest."""

    def __init__(self, choices: Choices, language: Language, ask: Ask, *, is_exact: bool = False) -> None:
        self._choices, self._language, self._ask, self._is_exact = choices, language, ask, is_exact
        self._shelves = Shelves(choices, language)
        self._mutator = Mutator(choices, language, self._shelves)

    def generation(self, size: int) -> list[Term]:
        results = answered(together(self._tried(*self._offspring()) for _ in range(size)), self._ask)
        return [test for tests in results for test in tests]

    def _offspring(self) -> tuple[Mutant, Specimen]:
        """A new body, and the specimen that says what to expect of it."""
        choices, language = self._choices, self._language
        if language.scalar_ops and (not language.specimens or choices.chance(_FRESH_SCALARS)):
            dtype = choices.pick(language.scalar_ops).result
            body = body_of(
                fresh.scalar(choices, language, dtype, (), choices.pick((1, 1, 2, 3)), is_small=False)
            )
            return Mutant(body), Specimen(body, Type(dtype), zeros(dtype, ()))
        if language.lens.has_positions and language.scalar_ops and choices.chance(_FRESH_POSITIONS):
            body = body_of(fresh.position(choices, language))
            return Mutant(body), Specimen(body, Type(), word(0))
        if language.array_ops and choices.chance(_FRESH_ARRAYS):
            op, shape = fresh.any_array_op(choices, language), fresh.any_shape(choices)
            dtype = op.dtype if choices.chance(0.8) else choices.pick([*language.lens.tests] or [op.dtype])
            body = body_of(fresh.applied(choices, op, fresh.array(choices, dtype, shape), dtype, shape))
            known = Type(dtype, shape, next(iter(language.lens.readers), None))
            return Mutant(body, reshapes=True), Specimen(body, known, zeros(dtype, shape))
        parent = self._shelves.parent()
        return self._mutator.mutant(parent), parent

    def _tried(self, mutant: Mutant, parent: Specimen) -> Asking[list[Term]]:
        body, lens, choices = mutant.body, self._language.lens, self._choices
        terms = [len(path) for path, _ in body.walk()]
        if max(terms) > MOST_DEPTH // 2 or len(terms) > 8 * _MOST_TERMS:
            return []
        expected = interpreted(body) or parent.expected
        (verdict,) = yield [first := asserting(body, expected)]
        known = (
            lens.type_of_literal(expected, parent.type) if expected is not parent.expected else parent.type
        )
        if verdict not in ACCEPTED and verdict is not None:
            may_be_valid = (mutant.reshapes or mutant.retypes) and (
                known is None or known.shape or mutant.retypes or choices.chance(0.5)
            )
            known = (
                (yield from lens.type_of(body, parent.type, is_thorough=mutant.retypes))
                if may_be_valid
                else None
            )
        self._mutator.note(mutant, known is not None)
        if known is None or verdict is None:
            # After several changes it may have several faults, and each hides a missing check of another.
            is_near_miss = choices.chance(0.6 if mutant.changes == 1 and parent.is_accepted else 0.1)
            # A compiler that takes the body may still refuse an assert that has another type.
            refused = [unused(body) if lens.checks_unused and choices.chance(0.7) else first] * is_near_miss
            return refused + ((yield from self._repaired(body, parent)) if mutant.changes and verdict else [])
        value = expected if verdict == "pass" else None
        is_wanted = (
            choices.chance(_EXACT_SHARES[known.dtype]) and math.prod(known.shape) <= _MOST_EXACT_ELEMENTS
        )
        if value is None and (is_wanted or self._is_exact):
            value = yield from lens.value_of(body, known)
        if len(calls(body)) <= _MOST_CALLS and len(terms) <= _MOST_TERMS:
            self._shelves.keep(Specimen(body, known, value or zeros(known.dtype, known.shape)))
        if value is not None:
            return [asserting(body, value), *[asserting(body, self._beside(value))] * choices.chance(0.15)]
        if (digest := lens.digest(choices, body, known)) is None or self._is_exact:
            return [first] * (not self._is_exact)
        (verdict,) = yield [asserting(digest, word("true"))]
        return [asserting(digest, word("false" if verdict == "assert_fail" else "true"))]

    def _repaired(self, body: Term, parent: Specimen) -> Asking[list[Term]]:
        """Many a structure needs two changes at once, so a refused one gets a few tries at a second."""
        if body == parent.body or not self._choices.chance(_REPAIRED_SHARE):
            return []
        bodies = [*dict.fromkeys(repairs(self._choices, body, parent.body, _REPAIRS))]
        is_sure = self._language.lens.checks_unused
        verdicts = yield [unused(each) if is_sure else asserting(each, parent.expected) for each in bodies]
        for each, verdict in zip(bodies, verdicts, strict=True):
            if verdict in ACCEPTED:
                return (yield from self._tried(Mutant(each, reshapes=True, changes=0), parent))
        return []

    def _beside(self, value: Term) -> Term:
        """One element is off by the least step."""
        items, shape = elements(value) or ([], ())
        if not items:
            return value
        at = self._choices.pick((len(items) - 1, self._choices.below(len(items))))
        items[at] = numbers.neighbour(items[at], self._choices.pick((1, -1)))
        return shaped(items, shape)
