"""`fuzz replay`."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import corpus as corpora
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand
from fuzz.cli.terminal import echo
from fuzz.errors import FINDINGS, NO_EVIDENCE, SetupError
from fuzz.text import plural, safe

if TYPE_CHECKING:
    from fuzz.doctor.setup import Options
    from fuzz.findings.replay import Replayed
    from fuzz.report.junit import Suite


@click.command(cls=ProjectCommand, epilog="Example: fuzz replay --compiler ./mlc")
@click.argument("ids", nargs=-1)
@click.option("--regressions", is_flag=True, help="Run the reproducers that ship with uirfuzz.")
@options.several(options.compiler, options.dialect, options.week, options.only, options.budgets)
@options.several(options.corpus, options.jobs, options.cc, options.sandbox, options.as_json)
@options.junit
def replay(
    ids: tuple[str, ...],
    regressions: bool,
    corpus: Path,
    jobs: int | None,
    as_json: bool,
    suite: "Suite",
    **asked: Any,
) -> int:
    """Run saved findings again, and say of each: still failing, flaky, fixed, or not judged."""
    from fuzz.checks.outcome import Failed, NotJudged, Tally
    from fuzz.doctor.setup import Options
    from fuzz.report import text
    from fuzz.report.replayed import ReplayReport, replay_line, replay_row
    from fuzz.report.summary import damage_lines
    from fuzz.report.testcases import of_damaged, of_replayed

    saved = corpora.regressions() if regressions else corpora.Corpus(corpus)
    if not saved.path.is_dir():
        raise SetupError(f"there is no corpus at {saved.path}: run a campaign first, or see --corpus")
    entries, damaged = ([saved.get(_id_in(word)) for word in ids], []) if ids else saved.entries()
    tally, rows = Tally(), []
    for each in damaged:
        tally.add(NotJudged("damaged"))
        suite.add(of_damaged(each))
        echo(damage_lines([each])[0], err=True)
    for replayed in replay_all(entries, Options(**asked), jobs, regressions):
        tally.add(replayed.outcome)
        suite.add(of_replayed(replayed, asked["compiler"]))
        rows.append(replay_row(replayed))
        is_noise = regressions and not ids and not isinstance(replayed.outcome, Failed)
        if not as_json and not is_noise:
            echo(replay_line(replayed) + safe(f"\n  {replayed.entry.path}") * regressions)
    suite.conclude(tally)
    shortfall = None if tally.failed else tally.shortfall()
    if not entries and not damaged:
        shortfall = safe(f"{shortfall}: {saved.path} has no findings to replay")
    report = ReplayReport(rows, [str(each.path) for each in damaged], tally.counts(), shortfall)
    lines = [*text.outcome_lines(plural(len(entries) + len(damaged), "finding"), tally.counts()), shortfall]
    echo(text.as_json(report) if as_json else "\n".join(filter(None, lines)))
    return FINDINGS if tally.failed else NO_EVIDENCE if shortfall else 0


def replay_all(
    entries: list[corpora.Entry], asked: "Options", jobs: int | None, are_regressions: bool
) -> Iterator["Replayed"]:
    from fuzz.checks.outcome import NotJudged
    from fuzz.doctor.setup import prepare
    from fuzz.findings.replay import Replay, not_replayed
    from fuzz.workers import run_locally
    from oracle.dialects import DIALECT_NAMES

    by_dialect: dict[str | None, list[corpora.Entry]] = {}
    for entry in entries:
        record = entry.record
        if asked.compiler is None and record.compiler is not None and not are_regressions:
            # Anyone can write a corpus, so the command that it holds is shown and never run.
            why = f"it was found with --compiler {shlex.quote(record.compiler)}; name yours"
            yield not_replayed(entry, NotJudged("no_compiler", f"{why}, or set it in uirfuzz.toml"))
        else:
            # The built-in compiler speaks every dialect, so it is set up once for each.
            speaks_it = asked.compiler is None and record.dialect in DIALECT_NAMES
            by_dialect.setdefault(asked.dialect or (record.dialect if speaks_it else None), []).append(entry)
    for name, chosen in by_dialect.items():
        profile = prepare(replace(asked, dialect=name), jobs, [chosen[0].folder.parent])
        echo(profile.confinement, err=True)
        tasks = [Replay(profile.target, entry, is_own=not are_regressions) for entry in chosen]
        yield from (done.result for done in run_locally(tasks, jobs))


def _id_in(word: str) -> str:
    """A finding goes by its id, its folder, or the file that a campaign names at its end."""
    path = Path(word)
    return path.absolute().parent.name if path.suffix == ".uir" else path.name
