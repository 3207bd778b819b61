"""Makes a test smaller while a judge and a compiler go on disagreeing about it in the same way."""

import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fuzz.choices import seeded
from fuzz.surface.asking import ACCEPTED, Ask, Asking, answered, together
from fuzz.surface.language import Language, Specimen, sites_of
from fuzz.surface.lens import Type
from fuzz.surface.names import (
    asserting,
    calls,
    cut_out,
    idle_names,
    nested,
    pruned,
    renamed,
    split,
    subject_of,
    uses,
    with_subject,
)
from fuzz.surface.tree import Term, word, write
from fuzz.surface.values import elements, interpreted, positions, shaped, zeros
from oracle.literals import Literal, literal

# So many digests all miss a wrong value one time in sixteen.
_DIGESTS = 4
_SIZES = frozenset(map(str, range(1, 65)))
# Candidates are tried in batches, which grow while none of them fails.
_FIRST_BATCH, _LARGEST_BATCH = 8, 48


def size(body: Term) -> tuple[int, ...]:
    """Fewer ops, then fewer terms, then plainer numbers."""
    terms = [term for _, term in body.walk()]
    numbers = [item for term in terms if (item := term.literal) is not None]
    plainness = sum(len(str(item)) + (item.dtype == "f32") + (item.value not in (0, 1)) for item in numbers)
    magnitude = sum(min(abs(item.bits), 2**31) for item in numbers if item.dtype == "i32")
    return len(calls(body)), len(terms), plainness, magnitude


def _plainer(item: Literal) -> list[Literal]:
    value = item.value
    is_finite = abs(value) < 2**31
    steps = (int(value), int(value / 2), int(value) - (value > 0) + (value < 0)) if is_finite else ()
    return [literal(item.dtype, each) for each in (0, 1, -1, 2, 0.5, -0.5, *steps)]


def _replaced(body: Term, old: Term, new: Term) -> Term:
    return body.mapped(lambda term: new if term == old else term)


def _shortened(old: int, new: int, term: Term) -> Term:
    return term._replace(parts=term.parts[:new]) if term.kind == "list" and len(term.parts) == old else term


def _bold_changes(body: Term) -> Iterator[Term]:
    """Other subjects, and less around each term."""
    sites, idle = sites_of(body), idle_names(body)
    yield pruned(body)
    inner = [site for site in sites[:-1] if site.term.kind in ("call", "block")]
    yield from sorted((cut_out(body, site.path, idle) for site in inner), key=size)
    yield nested(body)
    for path, term in body.walk():
        if term.kind == "binding" and len(body.at(path[:-1]).parts) > 1:
            yield body.with_parts(path)
            if term.parts[0].kind in ("word", "name") or uses(body)[term.text] == 1:
                yield _replaced(body.with_parts(path), Term("name", term.text), term.parts[0])
    for site in reversed(sites):
        if site.term.kind == "block":
            yield body.with_parts(site.path, subject_of(site.term))
        if site.term.kind in ("call", "list"):
            yield from (body.with_parts(site.path, each) for each in site.term.operands[:3])
        if site.term.kind == "call" and len(site.term.parts) > 2:
            yield from (body.with_parts((*site.path, at)) for at in range(len(site.term.parts)))
    for site in (site for site in reversed(sites) if site.term.kind in ("call", "name", "block")):
        value = interpreted(cut_out(body, site.path))
        guesses = [value] if value else map(word, (0, 1, 2, -1, "true", "false", 1.0))
        yield from (body.with_parts(site.path, guess) for guess in guesses)


def _small_changes(body: Term) -> Iterator[Term]:
    """Shorter lists and plainer numbers, first wherever they occur together, and then one at a time."""
    terms = [*body.walk()]
    for length in sorted(
        {len(term.parts) for _, term in terms if term.kind == "list"} - {0, 1}, reverse=True
    ):
        for shorter in dict.fromkeys((1, length // 2, length - 1)):
            cut = body.mapped(partial(_shortened, length, shorter))
            yield from (_replaced(cut, word(length), word(shorter)), cut)
            # A size or a position may have to fall by as much.
            for extent in dict.fromkeys(int(term.text) for _, term in terms if term.text in _SIZES):
                yield _replaced(cut, word(extent), word(max(0, extent - length + shorter)))
    for path, term in terms:
        if term.kind == "list" and len(term.parts) > 1:
            yield from (body.with_parts((*path, at)) for at in (len(term.parts) - 1, 0))
            if found := elements(term):
                yield body.with_parts(path, zeros(found[0][0].dtype, found[1]))
                yield body.with_parts(
                    path, shaped((literal(found[0][0].dtype, at) for at in range(len(found[0]))), found[1])
                )
    for old in dict.fromkeys(term for _, term in terms if term.literal is not None):
        for new in map(word, _plainer(old.literal or literal("i32", 0))):
            yield _replaced(body, old, new)
    for path, term in terms:
        if (item := term.literal) is not None:
            yield from (body.with_parts(path, word(new)) for new in _plainer(item))


def with_plain_names(file: Term) -> Term:
    names = dict.fromkeys(term.text for _, term in file.walk() if term.kind in ("binding", "name"))
    return renamed(file, dict(zip(names, string.ascii_lowercase, strict=False))) if len(names) <= 26 else file


@dataclass
class TreeShrinker:
    """`fails` says of some tests which still show the disagreement.

    `ask` goes to the side that accepts the test, since only that side can say what type its subject has.
    Where both accept it, `compares_values`, and each candidate gets asserts that would show a wrong value.
    """

    language: Language
    ask: Ask
    fails: Callable[[Sequence[Term]], Sequence[bool]]
    compares_values: bool
    should_stop: Callable[[], bool]
    on_progress: Callable[[Term], object]

    def shrink(self, file: Term) -> Term:
        """The smallest failing test found, which asserts its subject's own value if that fails too."""
        body, expected = split(file)
        if expected is None:
            return file
        known = self.language.lens.type_of_literal(expected, Type()) or Type()
        best, test, tried = Specimen(body, known, expected), file, {body}
        while not self.should_stop():
            step = self._first(best, _bold_changes(best.body), tried) or self._first(
                best, self._folded(best), tried
            )
            if (step := step or self._first(best, _small_changes(best.body), tried)) is None:
                break
            best, test = step
            if size(test) < size(file):
                self.on_progress(file := test)
        # Memory may be no operand of an assert, and then one element has to serve.
        lens, known, subject = self.language.lens, best.type, subject_of(best.body)
        places = positions(known.shape) if known.shape and known.is_readable else []
        pieces = [with_subject(best.body, known.element(subject, place)) for place in places]
        asked = [
            lens.value_of(best.body, known, [best.expected]),
            *(lens.value_of(each, Type(known.dtype)) for each in pieces),
        ]
        values = answered(together(asked[:1]), self.ask)
        values += answered(together(asked[1:]), self.ask) if values == [None] else []
        exact = [
            asserting(each, value) for each, value in zip([best.body, *pieces], values, strict=False) if value
        ]
        exact.append(asserting(best.body, best.expected))
        finals = [*map(with_plain_names, exact), *exact, with_plain_names(test), test]
        return next((each for each, fails in zip(finals, self.fails(finals), strict=True) if fails), file)

    def _folded(self, best: Specimen) -> Iterator[Term]:
        """Each inner call gives way to its value."""
        lens, body = self.language.lens, best.body

        def value_at(cut: Term) -> Asking[Term | None]:
            known = yield from lens.type_of(cut, best.type)
            return known and (yield from lens.value_of(cut, known))

        paths = [site.path for site in sites_of(body)[:-1] if site.term.kind == "call"][-_LARGEST_BATCH:]
        values = answered(
            together(value_at(cut_out(body, path, idle_names(body))) for path in paths), self.ask
        )
        yield from (
            body.with_parts(path, value)
            for path, value in zip(paths[::-1], values[::-1], strict=True)
            if value
        )

    def _first(
        self, best: Specimen, changes: Iterable[Term], tried: set[Term]
    ) -> tuple[Specimen, Term] | None:
        idle, bound, length = idle_names(best.body), size(best.body), _FIRST_BATCH
        bodies = (pruned(each, idle) for each in changes)
        fresh = (each for each in bodies if each not in tried and size(each) < bound)
        while not self.should_stop() and (
            batch := [*dict.fromkeys(each for _, each in zip(range(length), fresh, strict=False))]
        ):
            made = answered(together(self._tests(body, best) for body in batch), self.ask)
            pairs = [(specimen, test) for specimen, tests in made for test in tests]
            for (specimen, test), fails in zip(pairs, self.fails([test for _, test in pairs]), strict=True):
                if fails:
                    return specimen, test
            tried.update(batch)
            length = min(2 * length, _LARGEST_BATCH)
        return None

    def _tests(self, body: Term, like: Specimen) -> Asking[tuple[Specimen, list[Term]]]:
        lens, guess = self.language.lens, interpreted(body)
        specimen = Specimen(
            body, (guess and lens.type_of_literal(guess, like.type)) or like.type, guess or like.expected
        )
        (verdict,) = yield [asserting(body, specimen.expected)]
        if verdict not in (*ACCEPTED, None):
            known = yield from lens.type_of(body, like.type)
            if known is None:
                return specimen, [asserting(body, specimen.expected)] * (not self.compares_values)
            specimen = Specimen(body, known, zeros(known.dtype, known.shape))
        tests = [asserting(body, specimen.expected)]
        if self.compares_values and verdict != "pass":
            if specimen.type.dtype == "f32" and len(calls(body)) < 8:
                value = yield from lens.value_of(body, specimen.type)
                if value is not None:
                    return replace(specimen, expected=value), [asserting(body, value)]
            choices = seeded(write(body).decode())
            digests = dict.fromkeys(lens.digest(choices, body, specimen.type) for _ in range(_DIGESTS))
            tests += [asserting(digest, word("true")) for digest in digests if digest]
        return specimen, tests
