"""Second changes to a body that the judge has refused, made next to the first."""

from collections.abc import Iterator

from fuzz.choices import Choices
from fuzz.surface import fresh
from fuzz.surface.tree import Term, word
from fuzz.surface.values import elements
from oracle.literals import DTYPES, literal
from oracle.program import Shape


def repairs(choices: Choices, body: Term, before: Term, count: int) -> Iterator[Term]:
    """Each gives one operand of a changed call another number, dtype or shape. Deeper calls come first."""
    old = {term for _, term in before.walk()}
    changed = [path for path, term in body.walk() if term.kind in ("call", "attribute") and term not in old]
    places = [(*path, at) for path in sorted(changed, key=len)[-3:] for at in range(len(body.at(path).parts))]
    places = [
        place
        for place in places
        if (body.at(place).kind == "call" and body.at(place) in old) or elements(body.at(place))
    ]
    sizes = [int(term.text) for _, term in body.walk() if term.text in ("1", "2", "3", "4", "5", "6")] or [2]
    dtypes = [dtype for dtype in DTYPES if any(term.text == dtype for _, term in body.walk())] or ["i32"]
    for _ in range(count if places else 0):
        place = choices.pick(places)
        items, shape = elements(body.at(place)) or ([literal(choices.pick(dtypes), 1)], ())
        dtype = items[0].dtype if choices.chance(0.7) else choices.pick(dtypes)
        shapes: list[Shape] = [(choices.pick(sizes),)] * 2 + [
            shape,
            shape[1:],
            (choices.pick(sizes), choices.pick(sizes)),
        ]
        if not shape and choices.chance(0.4):
            yield body.with_parts(place, word(literal(dtype, choices.between(0, 3))))
        else:
            yield body.with_parts(place, fresh.array(choices, dtype, choices.pick(shapes)))
