"""Ties up a patch's loose ends, so that nothing is wrong with the program but the fault."""

from collections.abc import Sequence

from fuzz.generate.faults.patch import ASSERTION, Given, Patch, Term, term_of


def close(p: Patch) -> None:
    """A test file gets everything fed into its one assert. Elsewhere the patch is live or dead by chance."""
    if p.is_closed:
        return
    if p.dialect.has_test_files:
        write_assert(p, *subject(p))
    elif p.choices.chance(0.4):
        _sequence_effects(p)
    else:
        for result in results(p):
            if p.has("buffer", "shrink", "store", "after") and p.choices.chance(0.6):
                output = p.buffer(result.dtype, 1)
                p.after(output, p.put(output, 0, result))
            elif p.has("assert"):
                write_assert(p, result, result)


def write_assert(p: Patch, *operands: Given) -> Term:
    return p.emit("assert", operands, ASSERTION)


def add_failing_assert(p: Patch, *, is_early: bool) -> None:
    """It changes nothing: all static rules come before it, and so does a fault in an earlier assert."""
    write_assert(p, 0, 1)
    if is_early:
        p.preamble.append(p.lines.pop())


def subject(p: Patch) -> tuple[Term, Term]:
    """A scalar and the literal that it equals, for an assert that the caller then writes.

    In a test file this takes the base's assert away, and the scalar depends on all the rest of the file.
    """
    p.is_closed = True
    number = p.some_literal(p.some_dtype())
    if not p.dialect.has_test_files:
        return p.scalar(number), term_of(number)
    name, assertion = p.graph.asserts[0]
    line = p.base_line(len(p.base) - 1)
    p.require(line.name == f"%{name}")
    p.base.pop()
    p.cut = len(p.base)
    actual, expected = (
        Term(word, node.type) for word, node in zip(line.operands, assertion.args, strict=True)
    )
    if expected.text.startswith("%") or (expected.shape and "%" in expected.text):
        p.note(expected)
    if actual.shape or assertion.args[1].literal is None:
        p.note(actual)
        actual = expected = term_of(number)
    else:
        expected = term_of(assertion.args[1].literal)
    return feed(p, actual, results(p)), expected


def feed(p: Patch, kept: Term, extras: Sequence[Term]) -> Term:
    """The value of the scalar `kept`, by a node that also uses `extras`: as spare arguments, or for real."""
    if not extras:
        return kept
    if p.has("param", "call") and (p.choices.chance(0.6) or not p.has("cast", "where")):
        return p.call(p.param_on(0, kept.dtype), kept, *extras)
    for extra in extras:
        if extra.type == kept.type and p.choices.chance(0.5):
            kept = p.op("where", True, kept, extra)
        else:
            kept = p.op("where", p.op("cast", extra, dtype="bool"), kept, kept)
    return kept


def results(p: Patch) -> list[Term]:
    """Scalars outside all loops and bodies that use every loose end between them."""
    p.in_body = False
    _sequence_effects(p)
    scalars = [
        _to_scalar(p, term) for term in list(p.loose.values()) if term.type.kind in ("value", "memory")
    ]
    closed = [term for term in scalars if not term.open]
    inside = [term for term in scalars if term.open and term.open <= p.unended.keys()]
    if inside:
        closed.append(out_of_loops(p, inside))
    return closed


def out_of_loops(p: Patch, scalars: Sequence[Term]) -> Term:
    """Ends the loops that the scalars depend on, and gives what the last iteration left."""
    merged = scalars[0]
    for other in scalars[1:]:
        merged = p.op("where", p.op("cast", other, dtype="bool"), merged, merged)
    cell = p.storage(merged.dtype, 1)
    return p.element(_sequenced(p, cell, p.put(cell, 0, merged)))


def _to_scalar(p: Patch, term: Term) -> Term:
    if term.type.kind == "memory":
        term = p.element(term) if term.shape else p.load(term)
    term = p.first_element(term)
    return p.called(term) if term.has_params else term


def _sequence_effects(p: Patch) -> None:
    for term in list(p.loose.values()):
        if term.type.kind == "effect" and term.version is not None:
            _sequenced(p, term.version, term)


def _sequenced(p: Patch, version: Term, effect: Term) -> Term:
    for name, counter in reversed(list(p.unended.items())):
        if name in effect.open:
            effect = p.end([effect], counter)
    return p.after(version, effect)
