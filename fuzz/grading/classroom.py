"""Grades a class from start to end: freeze, vet, build, run, write, shrink, write again."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from corpus import Corpus
from corpus.files import exclusive
from fuzz.checks.commands import COMMANDS
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Target
from fuzz.doctor.remote import open_pool
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.flags import first_change
from fuzz.grading import journal, marks
from fuzz.grading.bugs import save_findings
from fuzz.grading.context import SubmissionContext
from fuzz.grading.files import replace_file, writing
from fuzz.grading.freeze import freeze
from fuzz.grading.hand_ins import HandIn, vet_hand_ins
from fuzz.grading.questions import Question
from fuzz.grading.results import Results, save_results
from fuzz.grading.scheduler import GradingScheduler
from fuzz.grading.student import Sections, StudentState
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
from fuzz.native import checked_toolchain
from fuzz.process.signals import on_interrupt
from fuzz.text import one_line, plural
from fuzz.workers import Pool


@dataclass(frozen=True)
class Request:
    """What `fuzz grade` was asked to do."""

    submissions: Sequence[Submission]
    terms: Terms
    plan: Mapping[str, Any]  # The fields of a Plan that were asked for. A saved suite gives the others.
    out: Path
    hand_ins: Sequence[HandIn] = ()
    shrink: bool = True
    regrade: bool = False
    jobs: int | None = None
    scheduler: str | None = None


class Display(Protocol):
    """Shows people how grading goes, and what comes of it. The terminal's is in `fuzz.report.grades`."""

    def say(self, text: str) -> None: ...

    def show(self, phase: str, done: int, total: int) -> None: ...

    def saved(self, folder: Path, results: Results) -> None:
        """The results have been written to the folder, and not for the last time if shrinking follows."""


class GradedClass(NamedTuple):
    """The results so far, and whether Ctrl-C ended the run."""

    results: Results
    is_interrupted: bool


def grade_class(request: Request, display: Display) -> GradedClass:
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
        target = _shared_target(plan, request.terms)
        journals = [_journal(request, submission, display.say) for submission in request.submissions]
        with closing(open_pool(target, request.jobs, request.scheduler, display.say)) as pool:
            suite = saved or _frozen(plan, target, pool, out, display)
            write_tests(out, suite)
            hand_ins = vet_hand_ins(request.hand_ins, target, pool)
            sections, terms = _sections(suite, hand_ins), request.terms
            states = [
                StudentState(SubmissionContext(target, submission, terms, terms.sandbox), own, sections)
                for submission, own in zip(request.submissions, journals, strict=True)
            ]
            tests = plural(sum(map(len, sections)), "test")
            display.say(f"grading {plural(len(states), 'submission')} on {tests}, with seed {plan.seed}")
            return _Class(request, suite, hand_ins, states).grade(pool, display)


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """The folder is this run's alone, and held nothing else before."""
    if any(out.glob("[!.]*")) and not (out / SUITE_FILE).exists():
        raise SetupError(f"{out} holds other files: name a new or empty folder with --out")
    path = out / journal.FOLDER / "lock"
    with writing(path):
        path.touch()
    with exclusive(path, 0, f"another `fuzz grade` is writing to {out}: wait for it, or stop it"):
        yield


def _shared_target(plan: Plan, terms: Terms) -> Target:
    """What all submissions have in common. Each task puts in its own compiler."""
    features = plan.recipe.features
    asked = tuple(
        name for name, command in COMMANDS.items() if name in plan.only and command.needs <= features
    )
    if not asked:
        needs = ", ".join(sorted(frozenset[str]().union(*(COMMANDS[name].needs for name in plan.only))))
        raise SetupError(f"--only {','.join(plan.only)} leaves nothing to test without {needs}: see --week")
    toolchain = None
    if any(COMMANDS[name].builds_kernels for name in asked):
        # If the C compiler needs a variable that students do not get, that has to show now.
        with terms.clean_environment():
            toolchain = checked_toolchain(terms.cc, terms.sandbox)
        if terms.strict and not toolchain.has_strict_build:
            raise SetupError(f"--strict needs AddressSanitizer, which fails here: {toolchain.sanitizer_cure}")
        toolchain = replace(toolchain, has_strict_build=terms.strict)
    flags = Options(dialect=plan.dialect, week=plan.week, cc=terms.cc, wrap=terms.wrap).deciding_flags
    return Target(plan.dialect, plan.week, Demands(asked), toolchain=toolchain, flags=flags)


def _frozen(plan: Plan, target: Target, pool: Pool, out: Path, display: Display) -> Suite:
    display.say(f"freezing {plural(plan.programs, f'{plan.dialect} test')} up to week {plan.week}")
    suite = freeze(plan, target, pool)
    save_suite(out, suite)
    return suite


def _journal(request: Request, submission: Submission, say: Callable[[str], None]) -> journal.Journal:
    """What earlier runs found, as far as it still holds."""
    own = journal.Journal(request.out / journal.FOLDER / f"{submission.slug}.jsonl")
    if request.regrade:
        own.forget()
    own.load()
    if own.admission is None or not own.grades:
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
    authored = [(question, row.author) for row, _, question in hand_ins if question is not None]
    for question, author in [*((question, None) for question in suite.questions), *authored]:
        sections.setdefault((question.standing, author), []).append(question)
    return list(sections.values())


@dataclass(frozen=True)
class _Class:
    """A class that is ready to be graded."""

    request: Request
    suite: Suite
    hand_ins: Sequence[HandIn]
    states: Sequence[StudentState]

    def grade(self, pool: Pool, display: Display) -> GradedClass:
        scheduler = GradingScheduler(pool, self.states, frozenset(self.suite.plan.skip_ops))
        tests = sum(map(len, self.states[0].sections))

        def interrupt() -> None:
            scheduler.is_interrupted = True

        with on_interrupt(interrupt):
            scheduler.run_tests(self._meter(display, "tests", tests, lambda each: each.progress().tests_left))
            results = self._write(scheduler.errors, display)
            if self.request.shrink and not results.shrunk and not scheduler.is_interrupted:
                display.say("the counts are written; shrinking the findings, which Ctrl-C may cut short")
                meter = self._meter(display, "students shrunk", 1, _has_more_to_shrink)
                scheduler.shrink(meter)
                results = self._write(scheduler.errors, display)
        return GradedClass(results, scheduler.is_interrupted)

    def _meter(
        self, display: Display, phase: str, share: int, left_of: Callable[[StudentState], int]
    ) -> Callable[[StudentState | None], None]:
        """Shows how much is done, where each submission has the same `share` of the whole."""
        left = {id(state): left_of(state) for state in self.states}

        def tick(changed: StudentState | None) -> None:
            if changed is not None:
                left[id(changed)] = left_of(changed)
            display.show(phase, share * len(left) - sum(left.values()), share * len(left))

        return tick

    def _write(self, errors: Sequence[str], display: Display) -> Results:
        out, plan, students = self.request.out, self.suite.plan, []
        for state in self.states:
            groups, admission = state.grouping().groups, state.journal.admission
            student = marks.mark_student(state, groups, self.hand_ins)
            save_findings(Corpus(out / student.findings), groups, state.context.target, plan.seed)
            if student.build_log and admission and admission.build_log is not None:
                replace_file(out / student.build_log, admission.build_log.encode())
            students.append(student)
        classmates = marks.sound_grades(self.states)
        is_complete = all(student.status != "unfinished" for student in students)
        results = Results(
            dialect=plan.dialect,
            week=plan.week,
            seed=plan.seed,
            strict=self.request.terms.strict,
            complete=is_complete,
            shrunk=is_complete and not any(map(_has_more_to_shrink, self.states)),
            students=tuple(students),
            tests=tuple(
                marks.mark_test(self.suite, question, classmates) for question in self.suite.questions
            ),
            handed_in=tuple(marks.mark_hand_in(hand_in, classmates) for hand_in in self.hand_ins),
            outcomes=marks.class_outcomes(students, self.suite),
            errors=tuple(sorted(errors)),
        )
        save_results(out, results)
        display.saved(out, results)
        return results


def _has_more_to_shrink(state: StudentState) -> bool:
    return state.grouping().to_shrink is not None
