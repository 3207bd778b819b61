"""The tests that students hand in, each checked against the oracle before anyone faces it."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fuzz.campaign.pool import Pool
from fuzz.campaign.settings import Settings
from fuzz.campaign.tasks import Emit
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.kernels import expect
from fuzz.checks.simplified import has_out
from fuzz.errors import SetupError
from fuzz.grading.questions import Question, make_question, week_needed
from fuzz.grading.renaming import up_to_renaming
from fuzz.grading.results import HandedInTest, Ruling
from fuzz.grading.text import one_line
from fuzz.headers import changed_demand, command_of
from fuzz.source import Source
from oracle.commands import Command
from oracle.dialect import Contract, has_budgets
from oracle.limits import Refused
from oracle.verdict import judge
from shrinker import count_statements

# Beyond these a file is a stress test, which may count against nobody.
MOST_STATEMENTS = 1000
MOST_STEPS = 100_000

_CLAIM = re.compile(rb"#[ \t]*expect:[ \t]*(\w*)[^\n]*", re.IGNORECASE)
_COMMENT = re.compile(rb"#[^\n]*")


class HandIn(NamedTuple):
    row: HandedInTest
    question: Question | None = None  # None if it is not to be run.


@dataclass(frozen=True)
class Vet:
    row: HandedInTest
    source: Source | None  # None if it could not be read.

    def run(self, bench: Bench, settings: Settings, emit: Emit) -> HandIn:
        if self.source is None:
            return HandIn(self.row)
        try:
            return self._vetted(bench, settings, bench.case(self.source))
        except Refused as error:
            return HandIn(replace(self.row, ruling="unsupported", detail=str(error)))

    def _vetted(self, bench: Bench, settings: Settings, case: Case) -> HandIn:
        data = case.source.data
        command = command_of(data)
        claims = _claims(self.row.name, data, bench.dialect.contract) if command == "run" else []
        verdict = case.judgement.verdict
        claimed = next((claim for claim in claims if claim != verdict), verdict if claims else None)
        row = replace(self.row, command=command, claimed=claimed, expected=verdict)
        for ruling, detail in _objections(settings, case, command, claimed):
            return HandIn(replace(row, ruling=ruling, detail=detail))
        case = _without_hints(bench, case)
        if rows := bench.disputed(case, command):
            row = replace(row, ruling="disputed", detail=f"it rests on {', '.join(rows)}")
        return HandIn(row, make_question(bench, row.name, case, command, "disputed" if rows else "firm"))


def _claims(name: str, data: bytes, contract: Contract) -> list[str]:
    """The verdicts that its name and its header claim. A word that is no verdict is given as written."""
    prefixes = contract.test_prefixes
    named = [verdict for verdict, prefix in prefixes.items() if prefix and Path(name).name.startswith(prefix)]
    by_name = (named or ["pass"]) if any(prefixes.values()) else []
    verdicts = {word.lower(): verdict for verdict, word in contract.words.items()}
    header = _CLAIM.search(data)
    written = [header[1].decode().lower()] if header else []
    return by_name + [verdicts.get(word, word) for word in written]


def _objections(
    settings: Settings, case: Case, command: Command, claimed: str | None
) -> Iterator[tuple[Ruling, str]]:
    """The first is the ruling."""
    judgement, data = case.judgement, case.source.data
    if why_not := changed_demand(data):
        yield "unsupported", why_not
    if count_statements(data, case.dialect) > MOST_STATEMENTS:
        yield "over-budget", f"it has more than {MOST_STATEMENTS:,} statements"
    if command == "run" and not has_budgets(case.dialect) and _runs_long(case):
        yield "over-budget", f"it takes more than {MOST_STEPS:,} evaluation steps"
    if claimed not in (None, judgement.verdict):
        why = f": {judgement.diagnostic}" if judgement.diagnostic else ""
        ruling: Ruling = "over-budget" if judgement.verdict == "overbudget" else "wrong-claim"
        yield ruling, f"it claims {claimed or 'nothing'}, and the verdict is {judgement.verdict}{why}"
    if command != "run" and not judgement.well_formed:
        yield "wrong-claim", f"a {command} test is a valid program: {judgement.diagnostic}"
    if judgement.well_formed and (week := week_needed(case, command)) > settings.target.week:
        yield "later-week", f"it needs week {week}"
    if command not in settings.commands:
        yield "unsupported", f"--only leaves out {command}"
    if command == "render" and expect(case) is None:
        yield "wrong-claim", "its outputs fault, so it has no defined result"
    if command == "simplify" and not has_out(case):
        yield "wrong-claim", "a simplify test defines a value %out that is free of memory and loops"


def _runs_long(case: Case) -> bool:
    try:
        judge(case.source.data, case.dialect, case.folder, MOST_STEPS)
    except Refused:
        return True
    return False


def _without_hints(bench: Bench, case: Case) -> Case:
    """A comment may tell the verdict. Its letters are blotted out, which keeps its size and odd bytes."""

    def blotted(comment: re.Match[bytes]) -> bytes:
        is_header = command_of(comment[0]) != "run"
        return comment[0] if is_header else re.sub(rb"[A-Za-z]", b"x", comment[0])

    for pattern in (_COMMENT, _CLAIM):
        blind = bench.case(case.source._replace(data=pattern.sub(blotted, case.source.data)))
        if (blind.judgement.verdict, blind.judgement.rule) == (case.judgement.verdict, case.judgement.rule):
            return blind
    return case


def read_hand_ins(folder: Path, read: Callable[[Path], Source]) -> list[Vet]:
    """Every `.uir` file below `folder`, in order of path. Its author is the folder that it lies in there."""
    if not folder.is_dir():
        raise SetupError(f"--tests {one_line(str(folder))} is not a folder: give it a folder for each author")
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    vets = []
    for path in sorted(path for path in paths if path.suffix == ".uir"):
        parts = path.relative_to(folder).parts
        row = HandedInTest(name="/".join(parts), author=parts[0] if len(parts) > 1 else "", ruling="accepted")
        try:
            if path.is_symlink() or not path.is_file():
                raise Refused("it is a link or a device, and no plain file")
            vets.append(Vet(row, read(path)))
        except (SetupError, Refused) as error:
            detail = str(error).replace(str(path), row.name)
            vets.append(Vet(replace(row, ruling="unsupported", detail=detail), None))
    if not vets:
        raise SetupError(f"--tests {one_line(str(folder))} holds no .uir file: check the path")
    return vets


def _vet_all(vets: Sequence[Vet], pool: Pool) -> list[HandIn]:
    """A file that the oracle breaks down on is turned away, and does not stop the class."""
    waiting, vetted = deque(vets), {}
    while waiting or pool.tasks:
        while waiting and len(pool.tasks) < pool.size:
            pool.submit(waiting.popleft())
        for task, kind, content in pool.poll(1.0):
            assert isinstance(task, Vet)
            if kind == "done":
                vetted[task.row.name] = content.result
            else:
                detail = f"uirfuzz failed on it: {content.strip().splitlines()[-1]}"
                vetted[task.row.name] = HandIn(replace(task.row, ruling="unsupported", detail=detail))
    return [vetted[vet.row.name] for vet in vets]


def vet_hand_ins(vets: Sequence[Vet], pool: Pool) -> list[HandIn]:
    """Of one author's equal tests only the first is run. Equal tests of two authors both are."""
    hand_ins = _vet_all(vets, pool)
    equals: dict[object, list[int]] = {}
    for at, (row, question) in enumerate(hand_ins):
        if question is not None:
            rule = question.answer.diagnostic and question.answer.diagnostic.rule
            equals.setdefault((row.command, rule, up_to_renaming(question.source)), []).append(at)
    for positions in equals.values():
        firsts: dict[str, str] = {}
        for at in positions:
            row, question = hand_ins[at]
            row = replace(row, same_as=tuple(hand_ins[other].row.name for other in positions if other != at))
            first = firsts.setdefault(row.author, row.name)
            if first != row.name:
                row, question = replace(row, ruling="duplicate", detail=f"it repeats {first}"), None
            hand_ins[at] = HandIn(row, question)
    return hand_ins
