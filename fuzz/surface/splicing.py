"""Copies of terms that can stand in a body, with the bindings that they need under new names."""

from collections.abc import Callable

from fuzz.choices import Choices
from fuzz.surface import fresh
from fuzz.surface.language import Language, Site, Specimen
from fuzz.surface.names import (
    body_of,
    cut_out,
    fresh_names,
    in_scope,
    renamed,
    subject_of,
)
from fuzz.surface.tree import Path, Term, word
from oracle.literals import literal


class Splicer:
    """Each method gives a term, and the bindings to put before it."""

    def __init__(self, choices: Choices, language: Language) -> None:
        self._choices, self._language = choices, language

    def twin(self, parent: Specimen, site: Site) -> tuple[Term, list[Term]]:
        """A copy of the term with a change or two, and the bindings that it needs copies of."""
        choices, body = self._choices, parent.body
        cut = cut_out(body, site.path)
        twin, bindings = self._imported(
            cut,
            parent,
            lambda each: each.text if choices.chance(0.65) and each.text != site.term.text else None,
        )
        copy = body_of(twin, *bindings)
        # Its first number is most often a position or a size, and its last a value.
        numbers = [(path, item) for path, term in copy.walk() if (item := term.literal) is not None]
        for path, old in dict.fromkeys(
            choices.pick(each)
            for each in (numbers[:1], numbers[-1:], numbers)
            if each and choices.chance(0.45)
        ):
            step = (
                literal("i32", old.bits + choices.pick((1, 1, 2, -1)))
                if old.dtype == "i32" and abs(old.bits) < 99
                else None
            )
            copy = copy.with_parts(path, word(step or fresh.near(choices, old, ())))
        return subject_of(copy), [*copy.parts[:-1]]

    def _imported(
        self, cut: Term, host: Specimen, shared: Callable[[Term], str | None]
    ) -> tuple[Term, list[Term]]:
        """Another body's subject, and its bindings under new names. `shared` may give the host's for each."""
        names, new, bindings = fresh_names(host.body, cut), dict[str, str](), []
        for each in cut.parts[:-1]:
            new[each.text] = (own := shared(each)) or next(names)
            bindings += [each] * (own is None)
        new |= {
            term.text: next(names)
            for _, term in cut.walk()
            if term.kind == "binding" and term.text not in new
        }
        numbers = [
            int(term.parts[0].text)
            for _, term in host.body.walk()
            if term.kind == "attribute" and term.parts[0].text.isdigit()
        ]
        shift = (1 + max(numbers, default=0)) * self._choices.chance(0.93)

        def relabelled(term: Term) -> Term:
            labels = [
                x
                for x in term.attributes
                if (term.text, x.text) in self._language.labels and x.parts[0].text.isdigit()
            ]
            return term._replace(
                parts=tuple(
                    x._replace(parts=(word(int(x.parts[0].text) + shift),)) if x in labels else x
                    for x in term.parts
                )
            )

        copy = renamed(body_of(subject_of(cut), *bindings), new).mapped(relabelled)
        return subject_of(copy), [*copy.parts[:-1]]

    def from_donor(self, donor: Specimen, at: Path, host: Specimen, site: Site) -> tuple[Term, list[Term]]:
        """Where both have a binding of one op, such as memory or a counter, they often share the host's."""
        visible, choices = in_scope(host.body, site.path), self._choices

        def shared(each: Term) -> str | None:
            alike = [own.text for own in visible if own.parts[0][:2] == each.parts[0][:2]]
            alike = alike or [
                own.text
                for own in visible
                if len(own.parts[0].attributes) == len(each.parts[0].attributes) > 1
            ]
            return choices.pick(alike) if alike and choices.chance(0.65) else None

        return self._imported(cut_out(donor.body, at), host, shared)
