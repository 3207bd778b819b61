"""The experiments that explain a finding under `--judge`, where only verdicts can be had."""

from collections.abc import Iterator
from dataclasses import replace

from corpus import PASSING_FILE
from corpus.explanation import Computed, Explanation
from fuzz.checks.failure import without_particulars
from fuzz.checks.judged_tests import asking_the_judge
from fuzz.findings.explain import locating
from fuzz.findings.explain.lab import Lab
from fuzz.findings.explain.neighbours import difference
from fuzz.findings.finding import JUDGE_SAYS
from fuzz.findings.grouping import AMONG_OTHERS
from fuzz.findings.judged import asking_the_compiler, is_wrong_value
from fuzz.surface.asking import Asking, answered, together
from fuzz.surface.language import Language, sites_of
from fuzz.surface.lens import Type
from fuzz.surface.names import asserting, split, subject_of
from fuzz.surface.tree import Term, spelled, try_read, word
from oracle.literals import literal

_MOST_NEIGHBOURS = 24


def explain_judged(lab: Lab, plain: Explanation) -> tuple[Explanation, dict[str, bytes]]:
    """With the files to save beside it."""
    harness, failure, data = lab.cold, lab.finding.failure, lab.finding.source.data
    language, file = harness.target.language or Language(), try_read(data)
    body, expected = split(file) if file else (None, None)
    known, files, op = plain, dict[str, bytes](), ""
    if body is not None and expected is not None:
        lens, subject = language.lens, subject_of(body)
        its_type, op = lens.type_of_literal(expected, Type()) or Type(), subject.text
        if is_wrong_value(failure) and failure.detail.startswith("pass"):
            actual = answered(lens.value_of(body, its_type), asking_the_compiler(harness, language))
            if actual is not None and actual != expected:
                computed = Computed(
                    body.parts[-1].text, spelled(expected), spelled(actual), op or subject.kind
                )
                known = replace(known, computed=computed, marked_line=data.rstrip().count(b"\n") + 1)

        def matched(other: Term) -> Asking[tuple[Term, Term | None]]:
            found = yield from lens.type_of(other, its_type, is_thorough=False)
            return other, found and (yield from lens.value_of(other, found, [expected]))

        others = [*dict.fromkeys(_neighbours(body))][:_MOST_NEIGHBOURS]
        valued = answered(together(map(matched, others)), asking_the_judge(harness, language))
        texts = [language.text(asserting(other, value or expected)) for other, value in valued]
        for (other, value), trial in zip(valued, lab.run(texts), strict=True):
            if value is not None and trial.passes and not files:
                story = difference(
                    language.text(asserting(body, expected)), language.text(asserting(other, expected))
                )
                known, files = replace(known, passes_with=story), {PASSING_FILE: trial.case.source.data}
    if lab.is_traced and files:
        known = replace(known, suspect_lines=locating.from_traces(lab, known, op))
    return replace(known, fingerprints=(_fingerprint(lab, plain),)), files


def _neighbours(body: Term) -> Iterator[Term]:
    """With one number changed, or one operand left out."""
    numbers = [(path, item) for path, term in body.walk() if (item := term.literal) is not None][::-1]
    for change in (lambda x: 1, lambda x: x + 1, lambda x: x - 1, lambda x: 0, lambda x: -x):
        for path, item in numbers[:6]:
            is_plain = abs(item.value) < 2**30
            if (new := literal(item.dtype, change(item.value) if is_plain else 1)) != item:
                yield body.with_parts(path, word(new))
        for site in sites_of(body):
            if site.term.kind == "call" and len(site.term.operands) > 2:
                yield body.with_parts((*site.path, 1))


def _fingerprint(lab: Lab, plain: Explanation) -> str:
    """Two findings with one of these are one bug if the ops of one are among those of the other."""
    failure = lab.finding.failure
    if failure.kind != "wrong-verdict":
        return plain.fingerprints[0]
    said = next((note.removeprefix(JUDGE_SAYS) for note in failure.notes if note.startswith(JUDGE_SAYS)), "")
    what = f"refusal: {failure.refusal}" if failure.wrongly == "refused" else "value"
    return (
        f"{f'accepts: {without_particulars(said)}' if failure.wrongly == 'accepted' else what}{AMONG_OTHERS}"
    )
