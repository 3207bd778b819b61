"""The names of a tree: what is in scope where, and moving terms into and out of bindings.

A *body* is a file less its assert: its last binding is the value under test, its *subject*.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from fuzz.surface.tree import Path, Term, binding, call

_DEEPEST_INLINED = 10


def subject_of(body: Term) -> Term:
    return body.parts[-1].parts[0]


def with_subject(body: Term, subject: Term) -> Term:
    return body.with_parts((len(body.parts) - 1, 0), subject)


def body_of(subject: Term, *before: Term) -> Term:
    return Term("block", "", (*before, binding("x", subject)))


def split(file: Term) -> tuple[Term, Term | None]:
    """Its body, and what its assert expects. A file that does not end in an assert is all body."""
    last = subject_of(file)
    if (last.kind, last.text, len(last.parts)) != ("call", "assert", 2) or last.attributes:
        return file, None
    return with_subject(file, last.parts[0]), last.parts[1]


def asserting(body: Term, expected: Term) -> Term:
    return with_subject(body, call("assert", subject_of(body), expected))


def uses(term: Term) -> Counter[str]:
    return Counter(each.text for _, each in term.walk() if each.kind == "name")


def calls(term: Term) -> list[Term]:
    return [each for _, each in term.walk() if each.kind == "call"]


def fresh_names(*terms: Term) -> Iterator[str]:
    taken = {each.text for term in terms for _, each in term.walk() if each.kind in ("name", "binding")}
    return (name for number in itertools.count() if (name := f"v{number}") not in taken)


def renamed(term: Term, new: Mapping[str, str]) -> Term:
    def rename(each: Term) -> Term:
        return each._replace(text=new.get(each.text, each.text)) if each.kind in ("name", "binding") else each

    return term.mapped(rename)


def with_unique_names(file: Term) -> Term:
    """No name is shadowed any more, so a term means the same wherever it is moved."""
    names = fresh_names(file)

    def visit(term: Term, scope: dict[str, str]) -> Term:
        if term.kind == "name":
            return term._replace(text=scope.get(term.text, term.text))
        if term.kind != "block":
            return term._replace(parts=tuple(visit(part, scope) for part in term.parts))
        inner, bindings = dict(scope), []
        for each in term.parts:
            bindings.append(binding(next(names), visit(each.parts[0], inner)))
            inner[each.text] = bindings[-1].text
        return term._replace(parts=tuple(bindings))

    return visit(file, {})


def in_scope(file: Term, path: Path) -> list[Term]:
    """The bindings that the term at `path` can see, outermost first."""
    found: list[Term] = []
    for at in path:
        found += file.parts[:at] if file.kind == "block" else ()
        file = file.parts[at]
    return found


def idle_names(file: Term) -> set[str]:
    """Nothing uses these bindings. In some languages they are effects, which run all the same."""
    return {each.text for _, each in file.walk() if each.kind == "binding"} - uses(file).keys()


def pruned(file: Term, kept: Collection[str] = ()) -> Term:
    """Less the bindings that nothing uses, unless they are `kept`."""

    def prune(term: Term) -> Term:
        if term.kind != "block":
            return term
        needed, bindings = set[str](), list[Term]()
        for each in reversed(term.parts):
            if not bindings or each.text in needed or each.text in kept:
                bindings.append(each)
                needed.update(uses(each))
        return term._replace(parts=tuple(reversed(bindings)))

    return file.mapped(prune)


def cut_out(file: Term, path: Path, kept: Collection[str] = ()) -> Term:
    """The body whose subject is the term at `path`."""
    last = binding(file.parts[-1].text, file.at(path))
    return pruned(Term("block", "", (*in_scope(file, path), last)), kept)


def with_bindings(file: Term, path: Path, new: Term, *bindings: Term) -> Term:
    """With `new` at `path`, and these bindings just before the one that holds it."""
    holder = next(path[:end] for end in range(len(path), 0, -1) if file.at(path[:end]).kind == "binding")
    file = file.with_parts(path, new)
    return file.with_parts(holder, *bindings, file.at(holder))


def flattened(file: Term) -> Term:
    """Each nested call gets a binding of its own, in the block that it is in."""
    names = fresh_names(file)

    def visit(term: Term, made: list[Term], is_bound: bool = False) -> Term:
        if term.kind == "block":
            own: list[Term] = []
            for each in term.parts:
                value = visit(each.parts[0], own, is_bound=True)
                own.append(binding(each.text, value))
            return term._replace(parts=tuple(own))
        if term.parts:
            term = Term(term.kind, term.text, tuple(visit(part, made) for part in term.parts))
        if term.kind != "call" or is_bound:
            return term
        made.append(binding(next(names), term))
        return Term("name", made[-1].text)

    return visit(file, [])


def nested(file: Term) -> Term:
    """Each binding that is used once is written in its place."""
    counts, inlined, kept = uses(file), dict[str, Term](), []
    for each in file.parts:
        each = each.mapped(lambda term: inlined.get(term.text, term) if term.kind == "name" else term)
        if counts[each.text] == 1 and max(len(path) for path, _ in each.walk()) < _DEEPEST_INLINED:
            inlined[each.text] = each.parts[0]
        else:
            kept.append(each)
    return file._replace(parts=tuple(kept) or file.parts)
