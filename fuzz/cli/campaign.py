"""`fuzz campaign`."""

import json
import secrets
import time
from contextlib import closing as closed_after
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fuzz.cli import options
from fuzz.errors import SetupError
from fuzz.flags import first_change

if TYPE_CHECKING:
    from fuzz.campaign.state import State
    from fuzz.report.junit import Suite

_DEFAULT_SECONDS = 60.0
_POSITIVE = click.FloatRange(min=0, min_open=True, max=1e9)


@click.command(epilog="Example: fuzz campaign --compiler ./mlc --week 3 --minutes 2")
@options.several(options.compiler, options.dialect, options.week)
@click.option("--hours", type=_POSITIVE, metavar="N", help="How long to run. Default: one minute.")
@click.option("--minutes", type=_POSITIVE, metavar="N")
@click.option("--seconds", type=_POSITIVE, metavar="N")
@click.option("--programs", type=click.IntRange(min=1), metavar="N", help="Stop after this many programs.")
@click.option("--stop-after", type=click.IntRange(min=1), metavar="N", help="Stop after this many findings.")
@click.option("--resume", is_flag=True, help="Go on with the corpus's last unfinished campaign.")
@options.scheduler
@options.several(options.only, options.skip_ops, options.family, options.disputed, options.stress)
@options.reference
@options.several(options.corpus, options.jobs, options.seed, options.cc, options.wrap, options.as_json)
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
    kernels run with limits on time, memory and output, but this is not a security sandbox: see --wrap.
    """
    started = time.monotonic()
    from corpus import Corpus
    from fuzz.campaign.launch import open_pool, run_campaign
    from fuzz.campaign.settings import Budget, Options, prepare
    from fuzz.campaign.state import State, latest_unfinished
    from fuzz.report.figures import exit_code, final_figures, status_figures
    from fuzz.report.outcomes import of_campaign
    from fuzz.report.status import StatusWatcher, clock, progress_stream
    from fuzz.report.summary import closing, damage_lines, opening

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
    settings, profile = prepare(state.options)
    findings = Corpus(corpus)
    findings.ensure_writable()
    with (
        StatusWatcher(progress_stream(as_json)) as watcher,
        closed_after(open_pool(settings, jobs, scheduler, watcher.say)) as pool,
    ):
        watcher.say("\n".join(opening(settings, profile, pool.size)))
        if resume:
            watcher.say(f"resuming after {clock(state.seconds)} and {state.counts['programs']:,} programs")
        finished, damaged = run_campaign(settings, profile, state, findings, pool, watcher, started)
    state.log(corpus, status_figures(finished))
    figures = final_figures(finished, profile)
    suite.add(*of_campaign(finished, figures, damaged))
    click.echo("\n".join([*damage_lines(damaged), *closing(figures)]), err=as_json)
    if as_json:
        click.echo(json.dumps(figures))
    return exit_code(finished)


def _refuse_contradictions(state: "State", given: dict[str, Any]) -> None:
    """The first command line may be repeated with --resume, but not changed."""
    context, budget = click.get_current_context(), state.budget
    typed = {name for name in given if context.get_parameter_source(name) != ParameterSource.DEFAULT}
    saved = {**vars(state.options), **budget._asdict(), "stop_after": budget.findings}
    asked = {name: value for name, value in given.items() if name in typed or (name == "seconds" and value)}
    if had := first_change(saved, asked):
        raise SetupError(
            f"the campaign to resume has {had}, which cannot change: "
            "leave the flag out, or start a new campaign without --resume"
        )
