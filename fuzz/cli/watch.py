"""`fuzz watch`."""

import secrets
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzz.cli import options
from fuzz.cli.project import ProjectCommand
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError

if TYPE_CHECKING:
    from fuzz.compilers.files import SourceFiles
    from fuzz.doctor.setup import Options

_ROUND_SECONDS = 3600.0
_PAUSE_SECONDS = 0.3


@click.command(cls=ProjectCommand, epilog="Example: fuzz watch --compiler ./mlc --build make")
@options.several(options.compiler, options.dialect, options.week, options.only, options.skip_ops)
@options.several(options.disputed, options.budgets, options.reference, options.judge, options.seeds)
@options.several(options.corpus, options.jobs, options.seed, options.cc, options.gpu, options.sandbox)
def watch(corpus: Path, jobs: int | None, seed: int | None, **asked: Any) -> None:
    """Search until Ctrl-C. Whenever you save, rebuild, replay the open findings, and say which are fixed."""
    from fuzz.compilers.files import SourceFiles
    from fuzz.doctor.building import build
    from fuzz.doctor.setup import Options
    from fuzz.process import split_command

    given = Options(seed=secrets.randbelow(10**9) if seed is None else seed, **asked)
    if given.compiler is None:
        raise SetupError("there is nothing to watch: give --compiler, or set it in uirfuzz.toml")
    source = SourceFiles(split_command(given.compiler, "--compiler"))
    while True:
        try:
            with source.building():
                build(given.build, given.sandbox([corpus]))
            _search(replace(given, build=None), corpus, jobs, source)
        except SetupError as error:
            echo(f"error: {error}", "waiting for a change")
            while not source.changes():
                time.sleep(_PAUSE_SECONDS)
        if changes := source.changes():
            echo(f"\nchanged: {changes}")
            # An editor may be in the middle of saving several files.
            time.sleep(_PAUSE_SECONDS)
        given = replace(given, seed=given.seed + 1)


def _search(given: "Options", corpus: Path, jobs: int | None, source: "SourceFiles") -> None:
    """One campaign, which ends when the source changes."""
    from corpus import Corpus
    from fuzz.campaign import early_pool
    from fuzz.campaign.launch import run_campaign
    from fuzz.campaign.settings import settings_for
    from fuzz.campaign.state import State
    from fuzz.campaign.stored import Budget
    from fuzz.cli.seeds import prepare_with_seeds
    from fuzz.report import summary, text
    from fuzz.report.watching import SourceWatcher

    started, state, saved = time.monotonic(), State(given, Budget(_ROUND_SECONDS)), Corpus(corpus)
    with early_pool(jobs) as pool, SourceWatcher(text.progress_stream(False), source) as watcher:
        profile = prepare_with_seeds(given, jobs, [corpus])
        settings = settings_for(profile.target, given, profile.seeds, profile.lacking)
        saved.ensure_writable()
        watcher.say("\n".join(summary.opening(settings, profile, pool.size)))
        campaign, _ = run_campaign(settings, profile, state, saved, pool, watcher, started)
    # Nobody asked for this campaign by name, so --resume should not take it up.
    state.is_over = True
    state.save(corpus, is_running=False)
    echo(*(f"{summary.OUR_BUG}:\n{error}" for error in campaign.errors))
    if campaign.was_signalled:
        raise KeyboardInterrupt
    if campaign.stopped_by or (not watcher.has_stopped_it and campaign.seconds_left > 0):
        raise campaign.stopped_by or SetupError("nothing more can be tested")
