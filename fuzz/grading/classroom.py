"""Grades a class from start to end: hunt, freeze, vet, build, run, write, shrink, write again."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from corpus.files import exclusive
from corpus.places import SUITE_FILE
from fuzz.checks.commands import COMMANDS, RENDER_CUDA
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Target
from fuzz.doctor.remote import open_pool
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.flags import first_change
from fuzz.grading import journal
from fuzz.grading import suite as suites
from fuzz.grading.context import SubmissionContext
from fuzz.grading.files import writing
from fuzz.grading.freeze import freeze
from fuzz.grading.gradebook import Gradebook
from fuzz.grading.hand_ins import HandIn, vet_hand_ins
from fuzz.grading.hunt import hunt_class
from fuzz.grading.questions import Question
from fuzz.grading.results import RESULTS_FILE, Results, load_results
from fuzz.grading.scheduler import GradingScheduler, Tick
from fuzz.grading.scoring import Scheme
from fuzz.grading.student import Sections, StudentState
from fuzz.grading.submissions import Submission, Terms, keep_apart, keep_from_each_other, named_as_before
from fuzz.grading.suite import Plan, Suite
from fuzz.grading.weights import Weights
from fuzz.native import checked_toolchain
from fuzz.native.parallel import why_no_cuda
from fuzz.process import Sandbox, anchored, join_command, split_command
from fuzz.process.grants import real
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
    tests: Path | None = None  # The folder of `hand_ins`.
    weights: Weights | None = None  # None for those of the earlier results.
    # Examines the plan's judge, and learns its language.
    examine_judge: Callable[[Plan], tuple[Target, frozenset[str]]] | None = None


class Display(Protocol):
    """Shows people how grading goes, and what comes of it. The terminal's is in `fuzz.report.grades`."""

    def say(self, text: str) -> None: ...

    def show(self, phase: str, done: int, total: int) -> None: ...

    def saved(self, folder: Path, suite: Suite, results: Results) -> None:
        """The results have been written to the folder, and not for the last time if shrinking follows."""


class GradedClass(NamedTuple):
    """The results so far, and whether Ctrl-C ended the run."""

    results: Results
    is_interrupted: bool


def grade_class(request: Request, display: Display) -> GradedClass:
    """Goes on from whatever `request.out` holds. The results are written even if it is interrupted."""
    out, terms, earlier = request.out, request.terms, _earlier_results(request.out)
    submissions = named_as_before(
        request.submissions, [each.name for each in earlier.students] if earlier else []
    )
    keep_apart(submissions, out, "--out")
    private = [out, *filter(None, [request.tests]), *(submission.folder for submission in submissions)]
    sandbox = terms.sandbox(private, display.say)
    if sandbox.denied:
        keep_from_each_other(submissions)
    with _claimed(out):
        if saved := suites.load_suite(out):
            suites.refuse_changes(out, saved, request.plan)
        plan = saved.plan if saved else Plan(**{"seed": secrets.randbelow(10**9), **request.plan})
        if not plan.programs and not request.hand_ins:
            raise SetupError("--programs 0 leaves nothing to run: add --tests, or ask for some programs")
        target = _shared_target(plan, terms, sandbox)
        lacking = frozenset[str]()
        if plan.judge is not None and request.examine_judge is not None:
            judged, lacking = request.examine_judge(plan)
            target = replace(target, judge=judged.judge, language=judged.language).demanding(is_judged=True)
        contexts = [
            SubmissionContext(target, each, terms, replace(sandbox, folder=real(each.folder)))
            for each in submissions
        ]
        journals = [_journal(request, submission, display.say) for submission in submissions]
        display.say(one_line(f"submissions are {sandbox}"))
        if sandbox.denied and terms.build_network:
            display.say("but builds have the network, by --build-network")
        new_pool = partial(open_pool, target, request.jobs, request.scheduler, display.say, sandbox)
        hunted = []
        if plan.hunt and saved is None:
            aimed = replace(plan, skip_ops=(*plan.skip_ops, *sorted(lacking)))
            hunted = hunt_class(aimed, contexts, new_pool, out / journal.FOLDER / "hunt", display.say)
        with closing(new_pool()) as pool:
            suite = saved or _frozen(plan, target, pool, hunted, out, display)
            hand_ins = vet_hand_ins(request.hand_ins, target, pool)
            sections = _sections(suite, hand_ins)
            states = [StudentState(*pair, sections) for pair in zip(contexts, journals, strict=True)]
            scheme = Scheme(sections[0], request.weights or (earlier.weights if earlier else Weights()))
            for name in scheme.unknown_weights():
                display.say(one_line(f"the weight for {name!r} is not used: this suite has no such feature"))
            tests = plural(sum(map(len, sections)), "test")
            display.say(f"grading {plural(len(states), 'submission')} on {tests}, with seed {plan.seed}")
            gradebook = Gradebook(out, suite, hand_ins, scheme, states, earlier)
            return _grade(request, gradebook, pool, display)


def _earlier_results(out: Path) -> Results | None:
    return load_results(out) if (out / RESULTS_FILE).exists() else None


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


def _shared_target(plan: Plan, terms: Terms, sandbox: Sandbox) -> Target:
    """What all submissions have in common. Each task puts in its own compiler."""
    features = plan.recipe.features
    only = ("run",) if plan.judge else plan.only
    asked = tuple(name for name, each in COMMANDS.items() if name in only and each.needs <= features)
    if not asked:
        needs = ", ".join(sorted(frozenset[str]().union(*(COMMANDS[name].needs for name in plan.only))))
        raise SetupError(f"--only {','.join(plan.only)} leaves nothing to test without {needs}: see --week")
    toolchain = None
    if any(COMMANDS[name].builds_kernels for name in asked):
        # If the C compiler needs a variable that students do not get, that has to show now.
        toolchain = checked_toolchain(terms.cc, sandbox)
        if terms.strict and not toolchain.has_strict_build:
            raise SetupError(f"--strict needs AddressSanitizer, which fails here: {toolchain.sanitizer_cure}")
        if RENDER_CUDA.name in asked and (why := why_no_cuda(toolchain)):
            raise SetupError(why)
        toolchain = replace(toolchain, has_strict_build=terms.strict)
    # A finding is repeated in the submission's folder, where a relative path would be lost.
    cc, wrap = (each and join_command(*anchored(split_command(each, ""))) for each in (terms.cc, terms.wrap))
    options = Options(dialect=plan.dialect, week=plan.week, cc=cc, wrap=wrap, env=terms.env)
    options = replace(options, confine=True, allow=terms.allow) if sandbox.denied else options
    return Target(plan.dialect, plan.week, Demands(asked), toolchain=toolchain, flags=options.deciding_flags)


def _frozen(
    plan: Plan, target: Target, pool: Pool, hunted: Sequence[Question], out: Path, display: Display
) -> Suite:
    display.say(f"freezing {plural(plan.programs, f'{plan.dialect} test')} up to week {plan.week}")
    suite = freeze(plan, target, pool, hunted)
    suites.save_suite(out, suite)
    return suite


def _journal(request: Request, submission: Submission, say: Callable[[str], None]) -> journal.Journal:
    """What earlier runs found, as far as it still holds."""
    own = journal.Journal(request.out / journal.FOLDER / f"{submission.slug}.jsonl")
    if request.regrade:
        own.forget()
    own.load()
    # Granting more keeps the marks so far. But those that were earned unconfined do not pass for confined.
    free = ("allow", "build_network", *["no_confine"] * request.terms.no_confine)
    asked = {name: value for name, value in asdict(request.terms).items() if name not in free}
    if own.terms is None or own.admission is None or not own.grades:
        # So one that did not build gets another chance, as the fault may have been the machine's.
        own.forget()
    elif had := first_change(asdict(own.terms), asked):
        cure = "keep to that, or start over with --regrade"
        raise SetupError(f"{one_line(submission.name)} was graded with {had}: {cure}")
    elif not own.admission.is_of(submission):
        say(f"{one_line(submission.name)} has changed, and is graded anew")
        own.forget()
    return own


def _sections(suite: Suite, hand_ins: Sequence[HandIn]) -> Sections:
    sections: dict[tuple[str, str | None], list[Question]] = {("firm", None): []}
    authored = [(question, row.author) for row, _, question in hand_ins if question is not None]
    for question, author in [*((question, None) for question in suite.questions), *authored]:
        sections.setdefault((question.standing, author), []).append(question)
    return list(sections.values())


def _grade(request: Request, gradebook: Gradebook, pool: Pool, display: Display) -> GradedClass:
    out, suite, states = request.out, gradebook.suite, gradebook.states
    scheduler = GradingScheduler(pool, states, frozenset(suite.plan.skip_ops))

    def interrupt() -> None:
        scheduler.is_interrupted = True

    def write() -> Results:
        results = gradebook.write(scheduler.errors)
        display.saved(out, suite, results)
        return results

    def meter(phase: str, share: int, left_of: Callable[[StudentState], int]) -> Tick:
        """Shows how much is done, where each submission has the same `share` of the whole."""
        left = {id(state): left_of(state) for state in states}

        def tick(changed: StudentState | None) -> None:
            if changed is not None:
                left[id(changed)] = left_of(changed)
            display.show(phase, share * len(left) - sum(left.values()), share * len(left))

        return tick

    with on_interrupt(interrupt):
        if states[0].context.target.dialect.has_test_files:
            suites.withdraw_tests(out, suite)
        scheduler.run_tests(
            meter("tests", sum(map(len, states[0].sections)), lambda each: each.progress().tests_left)
        )
        suites.write_tests(out, suite)
        results = write()
        if (
            request.shrink
            and any(each.has_more_to_shrink for each in states)
            and not scheduler.is_interrupted
        ):
            display.say("the counts are written; shrinking the findings, which Ctrl-C may cut short")
            scheduler.shrink(meter("students shrunk", 1, lambda each: each.has_more_to_shrink))
            results = write()
    return GradedClass(results, scheduler.is_interrupted)
