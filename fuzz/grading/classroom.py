"""Grades a class from start to end: freeze, vet, build, run, write, shrink, write again."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from corpus import Corpus
from fuzz.campaign.launch import on_interrupt, open_pool
from fuzz.campaign.pool import Pool
from fuzz.campaign.settings import Settings, checked_toolchain
from fuzz.checks.bench import Target
from fuzz.errors import SetupError
from fuzz.flags import first_change
from fuzz.generate.samples import Recipe
from fuzz.grading import journal, marks
from fuzz.grading.bugs import save_findings
from fuzz.grading.candidate import Candidate, Sections
from fuzz.grading.desk import Desk
from fuzz.grading.freeze import freeze
from fuzz.grading.hand_ins import HandIn, Vet, vet_hand_ins
from fuzz.grading.proctor import Proctor
from fuzz.grading.questions import Question
from fuzz.grading.results import Results, save_results
from fuzz.grading.sheets import save_sheets
from fuzz.grading.stored import replace_file, writing
from fuzz.grading.submissions import Submission, Terms, keep_apart
from fuzz.grading.suite import (
    SUITE_FILE,
    Plan,
    Suite,
    load_suite,
    refuse_changes,
    save_suite,
    write_tests,
)
from fuzz.grading.terminal import Display
from fuzz.grading.text import one_line
from fuzz.report.finding import plural


@dataclass(frozen=True)
class Request:
    submissions: Sequence[Submission]
    terms: Terms
    plan: Mapping[str, Any]  # The fields of a Plan that were asked for. A saved suite gives the others.
    out: Path
    hand_ins: Sequence[Vet] = ()
    shrink: bool = True
    regrade: bool = False
    jobs: int | None = None
    scheduler: str | None = None


class Graded(NamedTuple):
    results: Results
    is_interrupted: bool


def grade_class(request: Request, display: Display) -> Graded:
    """Goes on from whatever `request.out` holds. The results are written even if it is interrupted."""
    out = request.out
    request.terms.check()
    keep_apart(request.submissions, out, "--out")
    with _claimed(out):
        saved = load_suite(out)
        if saved is not None:
            refuse_changes(out, saved, request.plan)
        plan = saved.plan if saved else Plan(**{"seed": secrets.randbelow(10**9), **request.plan})
        if not plan.programs and not request.hand_ins:
            raise SetupError("--programs 0 leaves nothing to run: add --tests, or ask for some programs")
        settings = _settings(plan, request.terms)
        journals = [_journal(request, submission, display.say) for submission in request.submissions]
        with closing(open_pool(settings, request.jobs, request.scheduler, display.say)) as pool:
            suite = saved or _frozen(plan, settings, pool, out, display)
            write_tests(out, suite)
            hand_ins = vet_hand_ins(request.hand_ins, pool)
            sections, terms = _sections(suite, hand_ins), request.terms
            candidates = [
                Candidate(Desk(submission, terms, terms.wrapper), own, sections)
                for submission, own in zip(request.submissions, journals, strict=True)
            ]
            tests = plural(sum(map(len, sections)), "test")
            display.say(f"grading {plural(len(candidates), 'submission')} on {tests}, with seed {plan.seed}")
            return _Class(request, settings, suite, hand_ins, candidates).grade(pool, display)


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """The folder is this run's alone, and held nothing else before."""
    if any(out.glob("[!.]*")) and not (out / SUITE_FILE).exists():
        raise SetupError(f"{out} holds other files: name a new or empty folder with --out")
    path = out / journal.FOLDER / "lock"
    lock = FileLock(path)
    with writing(path):
        path.touch()
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise SetupError(f"another `fuzz grade` is writing to {out}: wait for it, or stop it") from None
    try:
        yield
    finally:
        lock.release()


def _settings(plan: Plan, terms: Terms) -> Settings:
    """What all submissions share. Each task puts in its own compiler."""
    try:
        recipe = Recipe(plan.dialect, plan.week, frozenset(plan.skip_ops))
    except ValueError as error:
        raise SetupError(str(error)) from None
    commands = tuple(
        name for name in sorted(set(plan.only)) if name != "render" or "buffer" in recipe.features
    )
    if not commands:
        raise SetupError("--only render leaves nothing to test without buffers: they come in week 2")
    toolchain, has_strict_build = None, False
    if "render" in commands:
        # If the C compiler needs a variable that students do not get, that has to show now.
        with terms.clean_environment():
            toolchain, has_strict_build = checked_toolchain(terms.cc, terms.wrapper)
        if terms.strict and not has_strict_build:
            raise SetupError(f"--strict needs AddressSanitizer, which fails here: {toolchain.sanitizer_cure}")
    target = Target(plan.dialect, plan.week, None, toolchain, has_strict_build and terms.strict)
    return Settings(target, recipe, plan.seed, commands)


def _frozen(plan: Plan, settings: Settings, pool: Pool, out: Path, display: Display) -> Suite:
    display.say(f"freezing {plural(plan.programs, f'{plan.dialect} test')} up to week {plan.week}")
    suite = freeze(plan, settings, pool)
    save_suite(out, suite)
    return suite


def _journal(request: Request, submission: Submission, say: Callable[[str], None]) -> journal.Journal:
    """What earlier runs found, as far as it still holds."""
    own = journal.Journal(request.out / journal.FOLDER / f"{submission.slug}.jsonl")
    if request.regrade:
        own.forget()
    own.load()
    if own.admission is None or not own.outcomes:
        # So one that did not build gets another chance, as the fault may have been the machine's.
        own.forget()
    elif had := first_change(vars(own.terms), asdict(request.terms)):
        raise SetupError(
            f"{one_line(submission.name)} was graded with {had}: keep to that, or start over with --regrade"
        )
    elif not own.admission.stamps.items() <= submission.stamps().items():
        say(f"{one_line(submission.name)} has changed, and is graded anew")
        own.forget()
    return own


def _sections(suite: Suite, hand_ins: Sequence[HandIn]) -> Sections:
    sections: dict[tuple[str, str | None], list[Question]] = {("firm", None): []}
    authored = [(question, row.author) for row, question in hand_ins if question is not None]
    for question, author in [*((question, None) for question in suite.questions), *authored]:
        sections.setdefault((question.standing, author), []).append(question)
    return list(sections.values())


@dataclass(frozen=True)
class _Class:
    request: Request
    settings: Settings
    suite: Suite
    hand_ins: Sequence[HandIn]
    candidates: Sequence[Candidate]

    def grade(self, pool: Pool, display: Display) -> Graded:
        proctor = Proctor(pool, self.candidates)
        tests = sum(map(len, self.candidates[0].sections))

        def interrupt() -> None:
            proctor.is_interrupted = True

        with on_interrupt(interrupt):
            proctor.run_tests(self._meter(display, "tests", tests, lambda each: each.progress().tests_left))
            results = self._write(proctor.errors)
            if self.request.shrink and not results.shrunk and not proctor.is_interrupted:
                display.say("the counts are written; shrinking the findings, which Ctrl-C may cut short")
                meter = self._meter(display, "students shrunk", 1, _has_more_to_shrink)
                proctor.shrink(meter)
                results = self._write(proctor.errors)
        return Graded(results, proctor.is_interrupted)

    def _meter(
        self, display: Display, phase: str, share: int, left_of: Callable[[Candidate], int]
    ) -> Callable[[Candidate | None], None]:
        """Shows how much is done, where each submission has the same `share` of the whole."""
        left = {id(candidate): left_of(candidate) for candidate in self.candidates}

        def tick(changed: Candidate | None) -> None:
            if changed is not None:
                left[id(changed)] = left_of(changed)
            display.show(phase, share * len(left) - sum(left.values()), share * len(left))

        return tick

    def _write(self, errors: Sequence[str]) -> Results:
        out, plan, students = self.request.out, self.suite.plan, []
        for candidate in self.candidates:
            groups, admission = candidate.grouping().groups, candidate.journal.admission
            student = marks.mark_student(candidate, groups, self.hand_ins)
            save_findings(Corpus(out / student.findings), groups, candidate.desk.settings(self.settings))
            if student.build_log and admission and admission.build_log is not None:
                replace_file(out / student.build_log, admission.build_log.encode())
            students.append(student)
        papers = marks.sound_papers(self.candidates)
        is_complete = all(student.status != "unfinished" for student in students)
        results = Results(
            dialect=plan.dialect,
            week=plan.week,
            seed=plan.seed,
            strict=self.request.terms.strict,
            complete=is_complete,
            shrunk=is_complete and not any(map(_has_more_to_shrink, self.candidates)),
            students=tuple(students),
            tests=tuple(marks.mark_test(self.suite, question, papers) for question in self.suite.questions),
            handed_in=tuple(marks.mark_hand_in(hand_in, papers) for hand_in in self.hand_ins),
            errors=tuple(sorted(errors)),
        )
        save_results(out, results)
        save_sheets(out, results)
        return results


def _has_more_to_shrink(candidate: Candidate) -> bool:
    return candidate.grouping().to_shrink is not None
