"""The tests that students hand in, each checked against the oracle before anyone faces it."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fuzz.checks.case import Case
from fuzz.checks.command import Command
from fuzz.checks.commands import RUN, SIMPLIFY, named_by_header
from fuzz.checks.fairness import rests_on
from fuzz.checks.harness import Emit, Harness, HarnessTask, Target
from fuzz.checks.headers import CLAIM, claimed_in
from fuzz.errors import SetupError
from fuzz.grading.questions import Question, make_question
from fuzz.grading.renaming import up_to_renaming
from fuzz.grading.results import HandedInTest, Ruling
from fuzz.process.grants import real
from fuzz.source import COMMENT, Source
from fuzz.text import one_line
from fuzz.workers import Pool
from oracle.dialect import Contract
from oracle.limits import Refused
from oracle.verdict import judge
from shrinker import count_statements

# Beyond these a file is a stress test, which may count against nobody.
MOST_STATEMENTS = 1000
MOST_STEPS = 100_000

# By the reason why a test may not be put to a compiler. Any other reason makes it "unsupported".
_RULINGS: dict[str, Ruling] = {"later_week": "later-week", "no_result": "wrong-claim"}


class HandIn(NamedTuple):
    """A handed-in test, with its row of the results."""

    row: HandedInTest
    source: Source | None = None  # None if it could not be read.
    question: Question | None = None  # None until it is vetted, and if it is not to be run.


@dataclass(frozen=True)
class _Vet(HarnessTask[HandIn]):
    """The task of ruling on one handed-in test."""

    hand_in: HandIn

    def work(self, harness: Harness, emit: Emit) -> HandIn:
        row, source, _ = self.hand_in
        try:
            return self.hand_in if source is None else _vetted(harness, row, harness.case(source))
        except Refused as error:
            return HandIn(replace(row, ruling="unsupported", detail=str(error)))


def _vetted(harness: Harness, row: HandedInTest, case: Case) -> HandIn:
    command, verdict = (
        RUN if case.has_verdict_only else named_by_header(case.source.data),
        case.judgement.verdict,
    )
    claims = _claims(row.name, case.source.data, harness.dialect.contract) if command is RUN else []
    claimed = next((claim for claim in claims if claim != verdict), verdict if claims else None)
    row = replace(row, command=command.name, claimed=claimed, expected=verdict)
    for ruling, detail in _objections(harness.target, case, command, claimed):
        return HandIn(replace(row, ruling=ruling, detail=detail))
    case = _without_hints(harness, case)
    if rows := case.disputed_rows(command.answer):
        row = replace(row, ruling="disputed", detail=rests_on(rows))
    question = make_question(harness, row.name, case, command, "disputed" if rows else "firm")
    return HandIn(row, case.source, question)


def _claims(name: str, data: bytes, contract: Contract) -> list[str]:
    """The verdicts that its name and its header claim. A word that is no verdict is given as written."""
    prefixes = contract.test_prefixes
    named = [verdict for verdict, prefix in prefixes.items() if prefix and Path(name).name.startswith(prefix)]
    by_name = (named or ["pass"]) if any(prefixes.values()) else []
    return by_name + [each for each in [claimed_in(data, contract)] if each is not None]


def _objections(
    target: Target, case: Case, command: Command, claimed: str | None
) -> Iterator[tuple[Ruling, str]]:
    """The first is the ruling."""
    judgement, data = case.judgement, case.source.data
    if count_statements(data, case.dialect) > MOST_STATEMENTS:
        yield "over-budget", f"it has more than {MOST_STATEMENTS:,} statements"
    if command is RUN and not (case.dialect.has_budgets or case.has_verdict_only) and _runs_long(case):
        yield "over-budget", f"it takes more than {MOST_STEPS:,} evaluation steps"
    if claimed not in (None, judgement.verdict):
        why = f": {judgement.diagnostic}" if judgement.diagnostic else ""
        ruling: Ruling = "over-budget" if judgement.verdict == "overbudget" else "wrong-claim"
        yield ruling, f"it claims {claimed or 'nothing'}, and the verdict is {judgement.verdict}{why}"
    if command is not RUN and not judgement.well_formed:
        yield "wrong-claim", f"a {command.name} test is a valid program: {judgement.diagnostic}"
    if why_not := command.why_not(target.demanding(includes_disputed=True), case):
        yield _RULINGS.get(why_not.reason, "unsupported"), str(why_not)
    if command is SIMPLIFY and not command.applies_to(case):
        yield "wrong-claim", "a simplify test defines %out"


def _runs_long(case: Case) -> bool:
    try:
        judge(case.source.data, case.dialect, case.folder, MOST_STEPS)
    except Refused:
        return True
    return False


def _without_hints(harness: Harness, case: Case) -> Case:
    """A comment may tell the verdict. Its letters are blotted out, which keeps its size and odd bytes."""

    def blotted(comment: re.Match[bytes]) -> bytes:
        is_header = named_by_header(comment[0]) is not RUN
        return comment[0] if is_header else re.sub(rb"[A-Za-z]", b"x", comment[0])

    for pattern in (COMMENT, CLAIM):
        blind = harness.case(case.source._replace(data=pattern.sub(blotted, case.source.data)))
        if (blind.judgement.verdict, blind.judgement.rule) == (case.judgement.verdict, case.judgement.rule):
            return blind
    return case


def read_hand_ins(folder: Path, read: Callable[[Path, Path], Source]) -> list[HandIn]:
    """Every `.uir` file below `folder`, in order of path. Its author is the folder that it lies in there.

    `read` is given each with its author's folder, out of which it must follow no link.
    """
    if not folder.is_dir():
        raise SetupError(f"--tests {one_line(str(folder))} is not a folder: give it a folder for each author")
    unvetted, top = [], real(folder)
    paths = [Path(parent, name) for parent, folders, names in os.walk(top) for name in (*folders, *names)]
    for path in sorted(path for path in paths if _is_listed(path)):
        parts = path.relative_to(top).parts
        row = HandedInTest(name="/".join(parts), author=parts[0] if len(parts) > 1 else "", ruling="accepted")
        try:
            if path.is_symlink() or not path.is_file():
                raise Refused("it is a link or a device, and no plain file")
            if path.suffix.lower() != ".uir":
                raise Refused("its name does not end in .uir")
            unvetted.append(HandIn(row, read(path, top / row.author)))
        except (SetupError, Refused) as error:
            detail = str(error).replace(str(path), row.name)
            unvetted.append(HandIn(replace(row, ruling="unsupported", detail=detail)))
    if not unvetted:
        raise SetupError(f"--tests {one_line(str(folder))} holds no .uir file: check the path")
    return unvetted


def _is_listed(path: Path) -> bool:
    """A linked folder is not entered. It is listed all the same, so that it is refused in words.

    So is `t.uir.txt`. The `._` files that macOS puts in an archive are nobody's work.
    """
    is_test = ".uir" in path.name.lower() and not path.name.startswith("._")
    return path.is_symlink() if os.path.isdir(path) else is_test


def _vet_all(unvetted: Sequence[HandIn], target: Target, pool: Pool) -> list[HandIn]:
    """A file that the oracle breaks down on is turned away, and does not stop the class."""
    waiting, vetted = deque(unvetted), {}
    while waiting or pool.tasks:
        while waiting and len(pool.tasks) < pool.size:
            pool.submit(_Vet(target, waiting.popleft()))
        for task, kind, content in pool.poll(1.0):
            assert isinstance(task, _Vet)
            if kind == "done":
                vetted[task.hand_in.row.name] = content.result
            else:
                detail = f"uirfuzz failed on it: {content.strip().splitlines()[-1]}"
                row = replace(task.hand_in.row, ruling="unsupported", detail=detail)
                vetted[row.name] = HandIn(row)
    return [vetted[each.row.name] for each in unvetted]


def vet_hand_ins(unvetted: Sequence[HandIn], target: Target, pool: Pool) -> list[HandIn]:
    """Of one author's equal tests only the first is run. Equal tests of two authors both are."""
    hand_ins = _vet_all(unvetted, target, pool)
    equals: dict[object, list[int]] = {}
    for at, (row, _, question) in enumerate(hand_ins):
        if question is not None:
            rule = question.answer.diagnostic and question.answer.diagnostic.rule
            equals.setdefault((row.command, rule, up_to_renaming(question.source)), []).append(at)
    for positions in equals.values():
        firsts: dict[str, str] = {}
        for at in positions:
            row, source, question = hand_ins[at]
            row = replace(row, same_as=tuple(hand_ins[other].row.name for other in positions if other != at))
            first = firsts.setdefault(row.author, row.name)
            if first != row.name:
                row, question = replace(row, ruling="duplicate", detail=f"it repeats {first}"), None
            hand_ins[at] = HandIn(row, source, question)
    return hand_ins
