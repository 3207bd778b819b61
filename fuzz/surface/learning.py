"""Learns a language from a few tests, by putting variations of them to its judge."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from fuzz.surface.asking import ACCEPTED, Asking, matching, together
from fuzz.surface.language import ArrayOp, Language, ScalarOp, Specimen, sites_of
from fuzz.surface.lens import Lens, Reader, Type, filled, followed_by, unused
from fuzz.surface.names import (
    asserting,
    body_of,
    calls,
    cut_out,
    idle_names,
    split,
    subject_of,
    with_unique_names,
)
from fuzz.surface.tree import Term, call, read, word
from fuzz.surface.values import elements, integers, interpreted, positions, shaped, zeros
from oracle.literals import DTYPES, DType, literal

# The arithmetic of week 1, which every reading of the language has alike.
_FIRST_OPS = [
    *(f"{op} 1 1" for op in ("add", "mul", "div", "mod", "max", "xor", "shl", "cmplt")),
    *(f"cast 1 dtype={dtype}" for dtype in DTYPES),
    *("where true 1 1", "index [1] 0"),
]
_TESTS: dict[DType, tuple[str, ...]] = {
    "i32": ("assert (cmplt (mod %e 1) 1) true", "assert (mul %e 0) 0"),
    "bool": ("assert (where %e true true) true", "assert (xor %e %e) false"),
    "f32": ("assert (cmplt (mul %e 0.5) (mul %e 0.5)) false",),
}
_AS_INTEGER: dict[DType, tuple[str, ...]] = {
    "i32": ("%e",),
    "bool": ("where %e 1 0", "cast %e dtype=i32"),
    "f32": ("add (cast (mul %e 1021.0) dtype=i32) (where (cmplt %e 0.5) 7 0)", "where (cmplt %e 0.5) 7 0"),
}
_SAMPLES: dict[DType, Term] = {"i32": word(3), "bool": word("true"), "f32": word(1.5)}
_BITS_OF_THE_SAMPLE = word(literal("f32", 1.5).bits)
_MOST_READERS = 4
# Each costs a few dozen verdicts.
_MOST_PARTS = 300
_LARGEST_PART = 24


def _term(text: str) -> Term:
    return subject_of(read(f"%x = {text}".encode()))


def learn(language: Language, seeds: Sequence[Term]) -> Asking[None]:
    """Fills in all but its forms. The seeds need not be valid."""
    files = [with_unique_names(seed) for seed in seeds]
    verdicts = yield files
    sound = [file for file, verdict in zip(files, verdicts, strict=True) if verdict in ACCEPTED]
    # A call stands for its op, its attributes and how many operands it has.
    by_form = {
        (each.text, len(each.operands), each.attributes): each for file in sound for each in calls(file)
    }
    examples = [*map(_term, _FIRST_OPS), *(each for each in by_form.values() if each.text != "assert")]
    lens = language.lens
    yield from _find_tests(lens, examples)
    lens.checks_unused = (
        yield from matching(unused(body_of(_term(each))) for each in ("add 1 1", "add 1 true"))
    ) == [True, False]
    arrays = [split(file) for file, verdict in zip(files, verdicts, strict=True) if verdict == "pass"]
    yield from _find_readers(lens, examples, arrays)
    language.scalar_ops = yield from _scalar_ops(lens, examples)
    language.labels = yield from _labels(
        [file for file, v in zip(files, verdicts, strict=True) if v == "pass"]
    )
    wholes = yield from together(
        _whole(lens, file, v in ACCEPTED) for file, v in zip(files, verdicts, strict=True)
    )
    parts = yield from _parts(lens, [split(file)[0] for file in sound])
    if seen := [each for each in _readers_in(parts) if each not in lens.readers][
        : _MOST_READERS - len(lens.readers)
    ]:
        lens.readers += seen
        parts = yield from _parts(lens, [split(file)[0] for file in sound])
    language.specimens = [*filter(None, wholes), *parts.values()]
    language.array_ops = [*dict.fromkeys(_array_ops(sound, parts))]


def _find_tests(lens: Lens, examples: Sequence[Term]) -> Asking[None]:
    tests = [(dtype, _term(text)) for dtype, texts in _TESTS.items() for text in texts]
    holds = yield from matching(body_of(filled(test, _SAMPLES[dtype])) for dtype, test in tests)
    lens.tests = dict(reversed([*itertools.compress(tests, holds)]))
    # An op that gives the bits of a float shows a wrong last bit too.
    casts = [
        call(each.text, Term("name", "e"), *each.attributes) for each in examples if len(each.operands) == 1
    ]
    holds = yield from matching(
        asserting(body_of(filled(each, _SAMPLES["f32"])), _BITS_OF_THE_SAMPLE) for each in casts
    )
    ways = [(dtype, _term(text)) for dtype, texts in _AS_INTEGER.items() for text in texts]
    verdicts = yield [asserting(body_of(filled(way, _SAMPLES[dtype])), word(0)) for dtype, way in ways]
    found = dict(reversed([way for way, verdict in zip(ways, verdicts, strict=True) if verdict in ACCEPTED]))
    for bits in itertools.islice(itertools.compress(casts, holds), 1):
        # The bits of a NaN are no part of its value, and a NaN is not above minus infinity.
        way = call("where", _term("cmplt -inf %e"), bits, word(1))
        if (yield from matching([asserting(body_of(filled(way, _SAMPLES["f32"])), _BITS_OF_THE_SAMPLE)]))[0]:
            found["f32"] = way
    lens.as_integer = found


def _plain_readers(examples: Sequence[Term]) -> Iterator[Reader]:
    for each in examples:
        op = call(each.text, *each.attributes)
        if len(each.operands) > 1:
            yield from (
                Reader("operands", op),
                Reader("list", op),
                Reader("repeated", op),
                Reader("leading", op),
            )
        elif each.attributes and each.attributes[0].parts[0].kind == "list":
            yield Reader("attribute", op)


def _reading(readers: Sequence[Reader], body: Term, expected: Term) -> Asking[list[Reader]]:
    """Those that give both the first and the last element."""
    items, shape = elements(expected) or ([], ())
    for item, place in ((items[-1], positions(shape)[-1]), (items[0], positions(shape)[0])):
        reads = (
            Type(item.dtype, shape, reader).element(Term("name", body.parts[-1].text), place)
            for reader in readers
        )
        files = [followed_by(body, call("assert", each, word(item))) for each in reads]
        readers = [*itertools.compress(readers, (yield from matching(files)))]
    return list(readers)


def _find_readers(
    lens: Lens, examples: Sequence[Term], arrays: Sequence[tuple[Term, Term | None]]
) -> Asking[None]:
    """On plain lists, and then on each array of the tests that is still unread, such as memory."""
    plain = [*dict.fromkeys(_plain_readers(examples))]
    unary = [*dict.fromkeys(each.text for each in examples if len(each.parts) == 1)]
    wrapped = [
        way for op in unary for each in plain for way in (each._replace(after=op), each._replace(before=op))
    ]
    sums = [Reader("sum", call(each.text, *each.attributes)) for each in examples if len(each.operands) == 1]
    lists = [shaped((5, 7, 9, 4, 6, 8), shape) for shape in ((2, 3), (6,))]
    failures = 0
    for body, expected in [*((body_of(each), each) for each in lists), *arrays]:
        is_array = expected is not None and expected.kind == "list" and elements(expected)
        if expected and is_array and len(lens.readers) < _MOST_READERS and failures < _MOST_READERS:
            for candidates in (lens.readers, plain, wrapped * (expected not in lists), sums):
                if found := (yield from _reading(candidates, body, expected)):
                    lens.readers += found[:1] * (candidates is not lens.readers)
                    break
            failures += not found
    if any(reader.style != "sum" for reader in lens.readers):
        lens.readers.sort(key=lambda reader: reader.style == "sum")


def _scalar_ops(lens: Lens, examples: Sequence[Term]) -> Asking[list[ScalarOp]]:
    tries: dict[tuple[Term, tuple[DType, ...]], None] = {}
    for each, dtype in itertools.product(examples, lens.tests):
        count, op = len(each.operands), call(each.text, *each.attributes)
        if 0 < count < 4:
            tries[op, (dtype,) * count] = None
        if count == 3:
            tries[op, ("bool", dtype, dtype)] = None
    guesses = [
        ScalarOp(op, dtypes, result) for op, dtypes in tries for result in DTYPES if result in lens.tests
    ]
    terms = [call(op.text, *(_SAMPLES[dtype] for dtype in dtypes), *op.parts) for op, dtypes, _ in guesses]
    holds = yield from matching(
        body_of(filled(lens.tests[guess.result], term)) for guess, term in zip(guesses, terms, strict=True)
    )
    # Where an integer is taken for a float, it passes the test of either.
    found: dict[object, ScalarOp] = {}
    for guess in itertools.compress(guesses, holds):
        found.setdefault(guess[:2], guess)
    return list(found.values())


def _labels(passing: Sequence[Term]) -> Asking[set[tuple[str, str]]]:
    """The attributes that can be given any number with no change to the result."""
    tries = {
        (file.at(path[:-1]).text, term.text): file.with_parts((*path, 0), word(11))
        for file in passing
        for path, term in file.walk()
        if term.kind == "attribute" and term.parts[0].text.isdigit()
    }
    return set(itertools.compress(tries, (yield from matching(tries.values()))))


def _whole(lens: Lens, file: Term, is_accepted: bool) -> Asking[Specimen | None]:
    body, expected = split(file)
    written = expected and lens.type_of_literal(expected, Type())
    known = (yield from lens.type_of(body, written or Type())) or written
    return known and Specimen(body, known, expected or zeros(known.dtype, known.shape), is_accepted)


def _parts(lens: Lens, bodies: Sequence[Term]) -> Asking[dict[Term, Specimen]]:
    """Each call of the tests that has a value of its own, as the subject of a smaller body."""
    cuts = [
        cut_out(body, site.path, idle_names(body))
        for body in bodies
        for site in sites_of(body)[:-1]
        if site.term.kind == "call"
    ]
    # Every op gets a turn before any gets a second.
    by_op: dict[str, list[Term]] = {}
    for cut in sorted(dict.fromkeys(cuts), key=lambda cut: len(calls(cut))):
        by_op.setdefault(subject_of(cut).text, []).extend([cut] * (len(calls(cut)) <= _LARGEST_PART))
    chosen = [cut for row in itertools.zip_longest(*by_op.values()) for cut in row if cut][:_MOST_PARTS]
    found = yield from together(_part(lens, cut) for cut in chosen)
    return {each.body: each for each in found if each}


def _part(lens: Lens, body: Term) -> Asking[Specimen | None]:
    guess = interpreted(body)
    if (
        guess
        and (known := lens.type_of_literal(guess, Type()))
        and (yield from matching([asserting(body, guess)]))[0]
    ):
        return Specimen(body, known, guess)
    found = yield from lens.type_of(body, Type())
    return found and Specimen(body, found, zeros(found.dtype, found.shape))


def _readers_in(parts: dict[Term, Specimen]) -> list[Reader]:
    """Ops that make a scalar of a position and of something with no type yet, such as memory."""
    found = []
    for body in (body for body, each in parts.items() if not each.type.shape):
        path: tuple[int, ...] = (len(body.parts) - 1, 0)
        term, after = subject_of(body), ""
        if len(term.parts) == 1 and term.parts[0].kind == "call" and cut_out(body, (*path, 0)) not in parts:
            path, term, after = (*path, 0), term.parts[0], term.text
        op, count = call(term.text, *term.attributes), len(term.operands)
        ways = {Reader("operands", op, after=after): 0, Reader("leading", op, after=after): count - 1}
        for reader, at in ways.items() if count > 1 else ():
            source, others = term.parts[at], [*term.operands[:at], *term.operands[at + 1 :]]
            place = next(
                ((n, 0) for n, x in enumerate(body.parts) if source == Term("name", x.text)), (*path, at)
            )
            if body.at(place).kind == "call" and cut_out(body, place) not in parts:
                found += [reader] * all(each.text.isdigit() for each in others)
                found += [reader._replace(style="list")] * bool(
                    at == 0 and count == 2 and integers(others[0])
                )
    return [reader for reader, _ in Counter(found).most_common()]


def _array_ops(files: Sequence[Term], parts: dict[Term, Specimen]) -> Iterator[ArrayOp]:
    for body in (split(file)[0] for file in files):
        bound = {term.text: (*path, 0) for path, term in body.walk() if term.kind == "binding"}
        for path, term in body.walk():
            if term.kind != "call" or not term.operands or term.parts[0].kind == "attribute":
                continue
            place = bound.get(term.parts[0].text, ()) if term.parts[0].kind == "name" else (*path, 0)
            part = place and parts.get(cut_out(body, place, idle_names(body)))
            items, shape = elements(body.at(place)) or ([], ())
            dtype, shape = (
                (part.type.dtype, part.type.shape) if part else (items[0].dtype if items else "i32", shape)
            )
            if shape or any(integers(each) for each in term.operands[1:]):
                yield ArrayOp(term, dtype, shape)
