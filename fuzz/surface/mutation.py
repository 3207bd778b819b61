"""Changes to a body that make sense in any language: mutating, splicing and growing it."""

import itertools
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from fuzz.choices import Choices
from fuzz.surface import fresh
from fuzz.surface.language import Language, Site, Specimen
from fuzz.surface.names import (
    body_of,
    idle_names,
    in_scope,
    pruned,
    subject_of,
    with_bindings,
    with_subject,
)
from fuzz.surface.shelves import Shelves
from fuzz.surface.splicing import Splicer
from fuzz.surface.tree import Path, Term, call, listing, word
from fuzz.surface.values import elements
from oracle.literals import DTYPES, DType, literal

_TRIES = 12
# A way of changing a body, and the slot that it was applied to.
_Try = tuple[str, str, int]


class Mutant(NamedTuple):
    """`reshapes` and `retypes` say how far its subject's type may be from its parent's: what to ask."""

    body: Term
    reshapes: bool = False
    retypes: bool = False
    changes: int = 1
    tries: tuple[_Try, ...] = ()


class Mutator:
    """Each way of changing a body gives None if it finds no place in this one."""

    def __init__(self, choices: Choices, language: Language, shelves: Shelves) -> None:
        self._choices, self._language, self._shelves = choices, language, shelves
        self._fits, self._plain, self._splicer = shelves.fits, shelves.plain, Splicer(choices, language)
        self._tried, self._accepted = Counter[_Try](), Counter[_Try]()
        self._way, self._tries = "", list[_Try]()
        self._ways: dict[Callable[[Specimen], Mutant | None], int] = {
            self._renumber: 18,
            self._refill: 5,
            self._resize_list: 4,
            self._resize_all: 5,
            self._retype: 3,
            self._change_attribute: 4,
            self._change_op: 5,
            self._change_operands: 6,
            self._repeat_operand: 14,
            self._rewire: 6,
            self._compute: 9,
            self._graft: 8,
            self._surround: 6,
            self._combine: 5,
            self._move: 6,
        }

    def mutant(self, parent: Specimen) -> Mutant:
        result = Mutant(parent.body, changes=0)
        changes = self._choices.weighted({1: 15, 2: 4, 3: 1})
        for _ in range(_TRIES):
            way = self._choices.weighted(self._ways)
            self._way, self._tries = way.__name__, []
            if result.changes < changes and (made := way(parent)) and made.body != parent.body:
                body, tries = pruned(made.body, idle_names(parent.body)), (*result.tries, *self._tries)
                result = Mutant(
                    body,
                    result.reshapes or made.reshapes,
                    result.retypes or made.retypes,
                    result.changes + 1,
                    tries,
                )
                parent = Specimen(body, parent.type, parent.expected)
        return result

    def note(self, mutant: Mutant, is_accepted: bool) -> None:
        self._tried.update(mutant.tries)
        self._accepted.update(mutant.tries * is_accepted)

    def _place(self, body: Term, suits: Callable[[Term], object]) -> tuple[Path, Term] | None:
        places = [(path, term) for path, term in body.walk() if suits(term)]
        return self._choices.pick(places) if places else None

    def _operand(self, parent: Specimen, suits: Callable[[Site], object] = bool) -> Site | None:
        """A slot is chosen more often the more of this way's changes to it the judge has accepted."""
        sites = [site for site in parent.sites if site.slot[0] and suits(site)]
        tries = {(self._way, *site.slot) for site in sites}
        odds = {
            each: 1 + 200 * (self._accepted[each] + 1) // (self._tried[each] + 2) for each in sorted(tries)
        }
        if not odds:
            return None
        self._tries.append(chosen := self._choices.weighted(odds))
        return self._choices.pick([site for site in sites if site.slot == chosen[1:]])

    def _renumber(self, parent: Specimen) -> Mutant | None:
        choices, body = self._choices, parent.body
        words = [(path, item) for path, term in body.walk() if (item := term.literal) is not None]
        if not words:
            return None
        # The elements of a long list would otherwise take most of the turns.
        path, old = choices.pick([pair for pair in words if body.at(pair[0][:-1]).kind != "list"] * 3 + words)
        new = fresh.near(choices, old, [item for _, item in words])
        if choices.chance(0.08):
            new = literal(choices.pick(DTYPES), choices.between(0, 3))
        return Mutant(body.with_parts(path, word(new)), reshapes=old.dtype == "i32" and 0 <= old.bits < 16)

    def _refill(self, parent: Specimen) -> Mutant | None:
        site = self._operand(parent, lambda site: site.term.kind == "list" and elements(site.term))
        if site is None or (found := elements(site.term)) is None:
            return None
        return Mutant(
            parent.body.with_parts(site.path, fresh.array(self._choices, found[0][0].dtype, found[1]))
        )

    def _resize_list(self, parent: Specimen) -> Mutant | None:
        choices = self._choices
        if (place := self._place(parent.body, lambda term: term.kind == "list" and term.parts)) is None:
            return None
        path, term = place
        items, at = [*term.parts], choices.below(len(term.parts))
        ways = [items[:at] + items[at + 1 :], [*items, items[at]], choices.shuffled(items), [term, term]]
        new = listing(choices.pick(ways))
        if (found := elements(term)) and choices.chance(0.3):
            new = fresh.array(choices, found[0][0].dtype, fresh.any_shape(choices))
        return Mutant(parent.body.with_parts(path, new), reshapes=True)

    def _resize_all(self, parent: Specimen) -> Mutant | None:
        """One size becomes another wherever it stands, and as the length of a list too."""
        choices = self._choices
        sizes = [
            int(term.text)
            for _, term in parent.body.walk()
            if term.text.isdigit() and 1 < len(term.text) + int(term.text[:3]) < 20
        ]
        if not sizes:
            return None
        old, new = choices.pick(sizes), choices.pick((1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 0))

        def resized(term: Term) -> Term:
            if term.kind == "list" and len(term.parts) == old > 2 and new:
                return listing(itertools.islice(itertools.cycle(term.parts), new))
            return word(new) if term == word(old) and choices.chance(0.9) else term

        return Mutant(parent.body.mapped(resized), reshapes=True)

    def _retype(self, parent: Specimen) -> Mutant | None:
        """Every mention of one dtype names another, and some of the literals follow."""
        choices = self._choices
        old, new, share = parent.type.dtype, choices.pick(DTYPES), choices.pick((0.0, 0.5, 1.0))
        body = parent.body.mapped(lambda term: word(new) if term == word(old) else term)
        for site in parent.sites:
            found = elements(site.term)
            is_data = (
                found
                and found[0][0].dtype == old
                and (old != "i32" or max(abs(x.bits) for x in found[0]) > 3 or site.slot[1] == 2)
            )
            if found and is_data and choices.chance(share):
                body = body.with_parts(site.path, fresh.array(choices, new, found[1]))
        return Mutant(body, retypes=True)

    def _change_attribute(self, parent: Specimen) -> Mutant | None:
        choices, examples = self._choices, self._language.examples
        place = self._place(
            parent.body,
            lambda term: term.kind == "call" and any(x.attributes for x in examples.get(term.text, ())),
        )
        if place is None:
            return None
        path, term = place
        known = choices.pick([each for example in examples[term.text] for each in example.attributes])
        others = [part for part in term.parts if part.text != known.text or part.kind != "attribute"]
        # A word may be one of a family that the tests do not show in full.
        families = [DTYPES, [each.example.text for each in self._language.scalar_ops]]
        words = [each for family in families if known.parts[0].text in family for each in family[:6]]
        words += [
            x.parts[0].text
            for some in examples.values()
            for each in some
            for x in each.attributes
            if x.text == known.text and x.parts[0].kind == "word"
        ]
        changed = (
            known._replace(parts=(word(choices.pick(words)),))
            if words and known.parts[0].kind == "word"
            else known
        )
        parts = choices.pick([[*others, changed]] * 6 + [others, [*term.parts, changed], [changed, *others]])
        return Mutant(
            parent.body.with_parts(path, call(term.text, *parts)),
            reshapes=True,
            retypes=changed.parts[0].text in DTYPES,
        )

    def _change_op(self, parent: Specimen) -> Mutant | None:
        if not (sites := [site for site in parent.sites if site.term.kind == "call"]):
            return None
        site = self._choices.pick(sites)
        examples = [
            *itertools.chain(*self._language.examples.values()),
            *(call(op.text, *map(word, dtypes), *op.parts) for op, dtypes, _ in self._language.scalar_ops),
        ]
        alike = {each.text: each for each in examples if len(each.operands) == len(site.term.operands)}
        if not alike:
            return None
        op = self._choices.weighted({op: self._fits.weight(site, op) for op in alike})
        return Mutant(
            parent.body.with_parts(site.path, call(op, *site.term.operands, *alike[op].attributes)),
            True,
            True,
        )

    def _change_operands(self, parent: Specimen) -> Mutant | None:
        place = self._place(
            parent.body,
            lambda term: (
                term.kind in ("call", "block")
                and len(term.operands) > 1
                and (term.text not in self._plain or self._choices.chance(0.2))
            ),
        )
        if place is None:
            return None
        path, term = place
        parts, at = [*term.parts], self._choices.below(len(term.operands) - 1)
        parts[at : at + 2] = self._choices.pick(
            [parts[at : at + 2][::-1]] * 2 + [[parts[at]]] * 2 + [[parts[at + 1]]]
        )
        changed = term._replace(parts=tuple(parts))
        return Mutant(parent.body.with_parts(path, changed) if path else changed, reshapes=True)

    def _repeat_operand(self, parent: Specimen) -> Mutant | None:
        """One more like it: a third effect, a second counter, a further index."""
        site = self._operand(parent, lambda site: site.slot[0] not in self._plain)
        if site is None or parent.body.at(site.path[:-1]).kind == "block":
            return None
        found = (
            self._shelves.donated(
                lambda other: int(other.slot[0] == site.slot[0] and other.sort == site.sort)
            )
            if self._choices.chance(0.3)
            else None
        )
        twin, bindings = (
            self._splicer.from_donor(found[0], found[1].path, parent, site)
            if found
            else self._splicer.twin(parent, site)
        )
        holder = parent.body.at(site.path[:-1]).with_parts(
            site.path[-1:], *self._choices.shuffled([site.term, twin])
        )
        return Mutant(with_bindings(parent.body, site.path[:-1], holder, *bindings), reshapes=True)

    def _stand_in(self, parent: Specimen, site: Site) -> Term | None:
        """A name that is in scope there, or a term from elsewhere in the body."""
        visible = {each.text for each in in_scope(parent.body, site.path)}
        options: dict[Term, int] = {}
        for other in parent.sites:
            holder = parent.body.at(other.path[:-1])
            if holder.kind == "binding" and holder.text in visible:
                options[Term("name", holder.text)] = self._fits.weight(site, other.sort)
            elif holder.kind == "call" and other.term.kind == "call" and other.path[0] <= site.path[0]:
                options[other.term] = self._fits.weight(site, other.sort) // 3
        options.pop(site.term, None)
        return self._choices.weighted(options) if sum(options.values()) else None

    def _rewire(self, parent: Specimen) -> Mutant | None:
        site = self._operand(parent)
        new = site and self._stand_in(parent, site)
        return Mutant(parent.body.with_parts(site.path, new), reshapes=True) if site and new else None

    def _dtypes_at(self, site: Site) -> list[DType]:
        made = [each.result for each in self._language.scalar_ops if each.example.text == site.sort]
        return (
            [x for x in DTYPES if x == site.sort]
            or made
            or [x for x in DTYPES if x in self._fits.taken[site.slot]]
        )

    def _compute(self, parent: Specimen) -> Mutant | None:
        """Arithmetic in place of a scalar, or on it."""
        choices = self._choices
        if (
            site := self._operand(parent, lambda site: site.sort != "list" and self._dtypes_at(site))
        ) is None:
            return None
        leaves = [site.term] * choices.chance(0.4 if site.term.kind == "word" else 0.9)
        leaves += filter(None, [self._stand_in(parent, site)] if choices.chance(0.2) else [])
        is_data = site.slot[0] in self._language.scalar_names and choices.chance(0.6)
        new = fresh.scalar(
            choices,
            self._language,
            choices.pick(self._dtypes_at(site)),
            leaves,
            choices.pick((1, 1, 2)),
            is_small=not is_data,
        )
        return Mutant(parent.body.with_parts(site.path, new))

    def _graft(self, parent: Specimen) -> Mutant | None:
        site = self._operand(parent)
        found = site and self._shelves.donated(
            lambda other: self._fits.weight(site, other.sort) * (other.term.kind != "word")
        )
        if not (site and found):
            return None
        new, bindings = self._splicer.from_donor(found[0], found[1].path, parent, site)
        return Mutant(with_bindings(parent.body, site.path, new, *bindings), reshapes=True)

    def _surround(self, parent: Specimen) -> Mutant | None:
        """A term becomes the operand of a donor's call, as a loop goes into a loop."""
        choices = self._choices
        if not (sites := [site for site in parent.sites if site.term.kind in ("call", "name")]):
            return None
        site = choices.pick([*sites, parent.sites[-1]])
        found = self._shelves.donated(
            lambda other: self._fits.weight(other, site.sort) * (other.slot[0] not in ("", "list"))
        )
        if found is None:
            return None
        donor, hole = found
        emptied = Specimen(donor.body.with_parts(hole.path, word(0)), donor.type, donor.expected)
        outer, bindings = self._splicer.from_donor(emptied, hole.path[:-1], parent, site)
        inner = body_of(site.term)
        if (
            bindings
            and choices.chance(0.6)
            and (place := self._place(inner, lambda term: term.text.isdigit()))
        ):
            # A loop has to use the counter that it gains.
            inner = inner.with_parts(place[0], Term("name", choices.pick(bindings).text))
        new = outer.with_parts(hole.path[-1:], subject_of(inner))
        return Mutant(with_bindings(parent.body, site.path, new, *bindings), True, site is parent.sites[-1])

    def _combine(self, parent: Specimen) -> Mutant | None:
        """The subject meets a twin that reads something else, such as an older version of its memory."""
        choices, site = self._choices, parent.sites[-1]
        other: Site | None = None
        if site.term.kind == "call" and (
            other := self._operand(parent, lambda x: x.path[0] == site.path[0] and x.term.kind != "word")
        ):
            stand_in = self._stand_in(parent, other) or other.term
            pair = choices.shuffled([site.term, subject_of(parent.body.with_parts(other.path, stand_in))])
            ops = [x.example for x in self._language.scalar_ops if x.operands == (parent.type.dtype,) * 2]
            op = choices.pick([call("add"), call("add"), *ops])
            return Mutant(
                with_subject(
                    parent.body, listing(pair) if choices.chance(0.4) else call(op.text, *pair, *op.parts)
                ),
                True,
                True,
            )
        return None

    def _move(self, parent: Specimen) -> Mutant | None:
        """An array op on the subject."""
        known, ops = parent.type, self._language.array_ops
        if not (known.shape and ops):
            return None
        moved = fresh.applied(
            self._choices,
            fresh.any_array_op(self._choices, self._language),
            subject_of(parent.body),
            known.dtype,
            known.shape,
        )
        return Mutant(with_subject(parent.body, moved), reshapes=True)
