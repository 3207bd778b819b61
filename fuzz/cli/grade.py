"""`fuzz grade`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzz.cli import options
from fuzz.cli.project import is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import FINDINGS, OUR_BUG, SetupError
from oracle.dialects import DIALECT_NAMES
from oracle.ops import LAST_WEEK

if TYPE_CHECKING:
    from fuzz.checks.harness import Target
    from fuzz.grading.results import Results
    from fuzz.grading.suite import Plan

_TERMS = ("compiler", "build", "strict", "env", "cc", "wrap", "no_confine", "allow", "build_network")
_FOLDER = click.Path(path_type=Path)
_WEEK = click.IntRange(1, LAST_WEEK)


@click.command(epilog="Example: fuzz grade class/*/ --build make --compiler ./mlc --dialect classic --week 3")
@click.argument("folders", nargs=-1, required=True, type=_FOLDER)
@click.option("--compiler", required=True, metavar="CMD", help="The command to run in each folder.")
@click.option("--build", metavar="CMD", help="A command to run there first, such as make.")
@click.option("--dialect", required=True, type=click.Choice(DIALECT_NAMES))
@click.option("--week", required=True, type=_WEEK, metavar="N", help="Test weeks 1 to N.")
@click.option("--out", type=_FOLDER, default=Path("grades"), metavar="DIR", help="Default: grades.")
@click.option("--programs", type=click.IntRange(min=0), metavar="N", help="The suite's size. Default: 2,000.")
@click.option(
    "--hunt",
    type=options.Duration(),
    metavar="SECONDS",
    help="Search each submission first, and add what is found to the suite.",
)
@click.option("--weights", type=_FOLDER, metavar="FILE", help="Weights for the marks, in TOML.")
@click.option(
    "--canvas", type=_FOLDER, metavar="FILE", help="Your exported gradebook, to write canvas.csv for."
)
@click.option("--assignment", metavar="TITLE", help="Its column for the marks. Default: Week N.")
@click.option("--tests", type=_FOLDER, metavar="DIR", help="Handed-in tests, in a folder for each author.")
@click.option("--strict", is_flag=True, help="Count bugs that the course's grader cannot see.")
@click.option("--no-shrink", is_flag=True, help="Stop once the counts are final.")
@click.option("--resume", is_flag=True, help="Insist that --out holds an earlier run to go on with.")
@click.option("--regrade", is_flag=True, help="Run everything again, on the same suite.")
@click.option("--no-confine", is_flag=True, help="Let submissions reach all that you can, the answers too.")
@click.option("--build-network", is_flag=True, help="Let builds use the network.")
@options.several(options.allow, options.env, options.wrap)
@options.scheduler
@options.several(
    options.only, options.skip_ops, options.disputed, options.stress, options.judge, options.seeds
)
@options.several(options.jobs, options.seed, options.cc, options.as_json)
def grade(
    folders: tuple[Path, ...],
    out: Path,
    tests: Path | None,
    weights: Path | None,
    canvas: Path | None,
    assignment: str | None,
    no_shrink: bool,
    resume: bool,
    regrade: bool,
    scheduler: str | None,
    jobs: int | None,
    as_json: bool,
    **asked: Any,
) -> int:
    """Judge a class on one frozen suite. Each of FOLDERS is a submission.

    The same command again goes on where it stopped. Disputed and stress tests never count against anyone.
    Each submission is confined to its own folder, the system and the toolchains, with no network.
    """
    from corpus.files import to_document
    from corpus.places import SUITE_FILE
    from fuzz.cli.files import as_graded, load
    from fuzz.grading.classroom import Request, grade_class
    from fuzz.grading.files import replace_file
    from fuzz.grading.hand_ins import read_hand_ins
    from fuzz.grading.results import FORMAT
    from fuzz.grading.submissions import Terms, find_submissions, keep_apart
    from fuzz.grading.weights import read_weights
    from fuzz.report.canvas import CANVAS_FILE, read_roster, upload_for
    from fuzz.report.grades import GradingDisplay, summary
    from fuzz.report.text import progress_stream
    from fuzz.text import one_line

    if resume and not (out / SUITE_FILE).exists():
        raise SetupError(f"{out} has no run to resume: name its folder with --out")
    if assignment is not None and canvas is None:
        raise SetupError("--assignment names a column of the gradebook: give that with --canvas")
    if asked["seeds"] is not None and asked["judge"] is None:
        raise SetupError("--seeds teaches the language of a judge: name that with --judge")
    roster = canvas and read_roster(canvas, assignment or f"Week {asked['week']}")
    submissions = find_submissions(folders)
    terms = Terms(**{name: asked.pop(name) for name in _TERMS})
    plan = {name: value for name, value in asked.items() if is_typed(name) and (value or name != "only")}
    hand_ins = []
    if tests is not None:
        keep_apart(submissions, tests, "--tests")
        if out.resolve().is_relative_to(tests.resolve()):
            raise SetupError(f"--out {out} lies among the handed-in tests: put it elsewhere")
        language = (plan["dialect"], plan["week"])
        hand_ins = read_hand_ins(tests, lambda path, own: as_graded(*load(path, *language, own)[:2]))
    request = Request(
        submissions,
        terms,
        plan,
        out,
        hand_ins,
        not no_shrink,
        regrade,
        jobs,
        scheduler,
        tests,
        read_weights(weights) if weights else None,
        _examine_judge,
    )
    with GradingDisplay(progress_stream(as_json)) as display:
        results, is_interrupted = grade_class(request, display)
    echo(summary(results, out), err=as_json)
    if roster:
        upload = upload_for(roster, results.students)
        replace_file(out / CANVAS_FILE, upload.content)
        echo(
            *(one_line(f"not in {CANVAS_FILE}: {each}") for each in upload.remarks),
            one_line(f"{canvas} has no {roster.assignment!r}, so Canvas will add it; see --assignment")
            if roster.is_new
            else None,
            f"import {out / CANVAS_FILE} into Canvas",
            err=as_json,
        )
    if as_json:
        echo(json.dumps(to_document(results, FORMAT)))
    if is_interrupted:
        raise KeyboardInterrupt
    return _exit_code(results)


def _examine_judge(plan: "Plan") -> tuple["Target", frozenset[str]]:
    """With the features of ours that it lacks. It stands in for the compiler that the doctor needs."""
    from fuzz.cli.seeds import prepare_with_seeds
    from fuzz.doctor.setup import Options

    profile = prepare_with_seeds(
        Options(plan.judge, plan.dialect, plan.week, stress=plan.stress, seeds=plan.seeds, judge=plan.judge)
    )
    return profile.target, profile.lacking


def _exit_code(results: "Results") -> int:
    if results.errors or any(student.not_judged for student in results.students):
        return OUR_BUG
    is_clean = (s.status == "graded" and not any(bug.counts for bug in s.bugs) for s in results.students)
    return 0 if all(is_clean) else FINDINGS
