"""`fuzz campaign`."""

import secrets
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError
from fuzz.flags import first_change
from fuzz.text import clock

if TYPE_CHECKING:
    from fuzz.campaign.state import State
    from fuzz.report.junit import Suite

_DEFAULT_SECONDS = 60.0


@click.command(cls=ProjectCommand, epilog="Example: fuzz campaign --compiler ./mlc --week 3 --minutes 2")
@options.several(options.compiler, options.dialect, options.week)
@click.option("--hours", type=options.Duration(), metavar="N", help="How long to run. Default: one minute.")
@click.option("--minutes", type=options.Duration(), metavar="N")
@click.option("--seconds", type=options.Duration(), metavar="N")
@click.option("--programs", type=click.IntRange(min=1), metavar="N", help="Stop after this many programs.")
@click.option("--stop-after", type=click.IntRange(min=1), metavar="N", help="Stop after this many findings.")
@click.option("--resume", is_flag=True, help="Go on with the corpus's last unfinished campaign.")
@options.scheduler
@options.several(options.only, options.skip_ops, options.family, options.disputed, options.stress)
@options.several(options.budgets, options.reference, options.judge, options.seeds)
@options.several(
    options.corpus, options.jobs, options.seed, options.cc, options.gpu, options.sandbox, options.as_json
)
@options.junit
def campaign(
    hours: float | None,
    minutes: float | None,
    seconds: float | None,
    programs: int | None,
    stop_after: int | None,
    resume: bool,
    scheduler: str | None,
    corpus: Path,
    jobs: int | None,
    seed: int | None,
    as_json: bool,
    suite: "Suite",
    **asked: Any,
) -> int:
    """Generate programs, compare, shrink and save.

    Without --compiler it tests the built-in compiler and the oracles against each other. Compilers and
    kernels run with limits on time, memory and output, and reach all your files without --confine.
    """
    started = time.monotonic()
    from fuzz.campaign import early_pool

    with ExitStack() as stack:
        pool = None if scheduler else stack.enter_context(early_pool(jobs))
        from corpus import Corpus
        from fuzz.campaign.evidence import exit_code
        from fuzz.campaign.launch import run_campaign
        from fuzz.campaign.settings import settings_for
        from fuzz.campaign.state import State, latest_unfinished
        from fuzz.campaign.stored import Budget
        from fuzz.cli.seeds import prepare_with_seeds
        from fuzz.doctor.remote import open_pool
        from fuzz.doctor.setup import Options
        from fuzz.report import summary, text
        from fuzz.report.figures import figures_of
        from fuzz.report.status import StatusWatcher, logged_status
        from fuzz.report.testcases import of_campaign

        total = 3600 * (hours or 0) + 60 * (minutes or 0) + (seconds or 0)
        if resume:
            state = latest_unfinished(corpus)
            budgets = {"seconds": total or None, "programs": programs, "stop_after": stop_after}
            _refuse_contradictions(state, {**asked, **budgets, "seed": seed})
            # Saving marks it as running, which keeps a second --resume off it.
            state.save(corpus)
        else:
            budget = Budget(total or (None if programs else _DEFAULT_SECONDS), programs, stop_after)
            state = State(Options(seed=secrets.randbelow(10**9) if seed is None else seed, **asked), budget)
        profile = prepare_with_seeds(state.options, jobs, [corpus])
        settings = settings_for(profile.target, state.options, profile.seeds, profile.lacking)
        saved = Corpus(corpus)
        saved.ensure_writable()
        watcher = stack.enter_context(StatusWatcher(text.progress_stream(as_json)))
        workers = pool or stack.enter_context(
            closing(open_pool(settings.target, jobs, scheduler, watcher.say))
        )
        watcher.say("\n".join(summary.opening(settings, profile, workers.size)))
        if resume:
            watcher.say(f"resuming after {clock(state.seconds)} and {state.counts['programs']:,} programs")
        finished, damaged = run_campaign(settings, profile, state, saved, workers, watcher, started)
    logged_status(finished)
    figures = figures_of(finished, profile)
    suite.counts = figures.outcomes
    suite.add(*of_campaign(finished, figures, damaged))
    echo(*summary.damage_lines(damaged), *summary.closing(figures), err=as_json)
    if as_json:
        echo(text.as_json(figures))
    if finished.stopped_by:
        raise finished.stopped_by
    return exit_code(finished)


def _refuse_contradictions(state: "State", given: dict[str, Any]) -> None:
    """The first command line may be repeated with --resume, but not changed."""
    budget = state.budget
    saved = {**asdict(state.options), "seconds": budget.seconds, "programs": budget.programs}
    saved |= {"only": state.options.commands, "stop_after": budget.findings}
    asked = {name: value for name, value in given.items() if is_typed(name) or (name == "seconds" and value)}
    if had := first_change(saved, asked):
        raise SetupError(
            f"the campaign to resume has {had}, which cannot change: "
            "leave the flag out, or start a new campaign without --resume"
        )
