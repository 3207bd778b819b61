"""`fuzz replay`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import corpus as corpora
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand, is_typed
from fuzz.cli.terminal import echo
from fuzz.errors import FINDINGS, NO_EVIDENCE, SetupError
from fuzz.process import join_command
from fuzz.text import plural, safe

if TYPE_CHECKING:
    from fuzz.doctor.setup import Options
    from fuzz.findings.replay import Replayed
    from fuzz.report.junit import Suite

_SKIP_COMMIT, _ABORT_BISECT = 125, 128


@click.command(cls=ProjectCommand, epilog="Example: fuzz replay --compiler ./mlc")
@click.argument("ids", nargs=-1)
@click.option("--regressions", is_flag=True, help="Run the reproducers that ship with uirfuzz.")
@click.option("--bisect", is_flag=True, help="Exit as a test for `git bisect run`: 125 skips the commit.")
@options.several(
    options.compiler, options.dialect, options.week, options.only, options.budgets, options.judge
)
@options.several(options.corpus, options.jobs, options.cc, options.gpu, options.sandbox, options.as_json)
@options.junit
def replay(
    ids: tuple[str, ...],
    regressions: bool,
    bisect: bool,
    corpus: Path,
    jobs: int | None,
    as_json: bool,
    suite: "Suite",
    **asked: Any,
) -> int:
    """Run saved findings again, and say of each: still failing, flaky, fixed, or not judged."""
    from fuzz.checks.outcome import Failed, NotJudged, Tally
    from fuzz.doctor.setup import Options
    from fuzz.findings.replay import note_replays
    from fuzz.report import text
    from fuzz.report.replayed import ReplayReport, replay_line, replay_row, where_it_is
    from fuzz.report.summary import damage_lines
    from fuzz.report.testcases import of_damaged, of_replayed

    saved = corpora.regressions() if regressions else corpus_of(ids[0] if ids else "", corpus)
    if bisect:
        return _as_bisect_test(ids, saved, Options(**asked), jobs)
    if not saved.path.is_dir():
        raise SetupError(f"there is no corpus at {saved.path}: run a campaign first, or see --corpus")
    entries, damaged = ([saved.get(id_in(word)) for word in ids], []) if ids else saved.entries()
    tally, replays = Tally(), []
    for each in damaged:
        tally.add(NotJudged("damaged"))
        suite.add(of_damaged(each))
        echo(damage_lines([each])[0], err=True)
    for replayed in replay_all(entries, Options(**asked), jobs, regressions):
        tally.add(replayed.outcome)
        suite.add(of_replayed(replayed, asked["compiler"]))
        replays.append(replayed)
        is_noise = regressions and not ids and not isinstance(replayed.outcome, Failed)
        if not as_json and not is_noise:
            echo(replay_line(replayed), *(where_it_is(replayed.entry) if regressions else ()))
    if not regressions:
        note_replays(saved, replays, asked["compiler"])
    suite.conclude(tally)
    shortfall = None if tally.failed else tally.shortfall()
    if not entries and not damaged:
        shortfall = safe(f"{shortfall}: {saved.path} has no findings to replay")
    report = ReplayReport(
        [*map(replay_row, replays)], [str(each.path) for each in damaged], tally.counts(), shortfall
    )
    lines = [*text.outcome_lines(plural(len(entries) + len(damaged), "finding"), tally.counts()), shortfall]
    echo(text.as_json(report) if as_json else "\n".join(filter(None, lines)))
    return FINDINGS if tally.failed else NO_EVIDENCE if shortfall else 0


def replay_all(
    entries: list[corpora.Entry], asked: "Options", jobs: int | None, are_regressions: bool
) -> Iterator["Replayed"]:
    from fuzz.checks.outcome import NotJudged
    from fuzz.doctor.setup import prepare
    from fuzz.findings.replay import Replay, not_replayed
    from fuzz.findings.translating import in_dialect
    from fuzz.workers import run_locally
    from oracle.dialects import DIALECT_NAMES

    by_dialect: dict[str | None, list[corpora.Entry]] = {}
    for entry in entries:
        record = entry.record
        if asked.compiler is None and record.compiler is not None and not are_regressions:
            # Anyone can write a corpus, so the command that it holds is shown and never run.
            why = f"it was found with --compiler {join_command(record.compiler)}; name yours"
            yield not_replayed(entry, NotJudged("no_compiler", f"{why}, or set it in uirfuzz.toml"))
        else:
            # The built-in compiler speaks every dialect, so it is set up once for each.
            speaks_it = asked.compiler is None and record.dialect in DIALECT_NAMES
            by_dialect.setdefault(asked.dialect or (record.dialect if speaks_it else None), []).append(entry)
    for name, chosen in by_dialect.items():
        profile = prepare(replace(asked, dialect=name), jobs, [chosen[0].folder.parent], is_for_replay=True)
        echo(profile.confinement, err=True)
        chosen = [
            in_dialect(entry, profile.target.dialect_name) if are_regressions else entry for entry in chosen
        ]
        tasks = [Replay(profile.target, entry, is_own=not are_regressions) for entry in chosen]
        yield from (done.result for done in run_locally(tasks, jobs))


def corpus_of(word: str, named: Path) -> corpora.Corpus:
    """A path to a finding's folder, or to its file, says which corpus it is in."""
    folder = Path(word).parent if word.endswith(".uir") else Path(word)
    is_a_path = (folder / corpora.RECORD_FILE).is_file() and folder.name and not is_typed("corpus")
    return corpora.Corpus(folder.parent if is_a_path else named)


def id_in(word: str) -> str:
    """A finding goes by its id, its folder, or the file that a campaign names at its end."""
    path = Path(word)
    return path.absolute().parent.name if path.suffix == ".uir" else path.name


def _as_bisect_test(ids: tuple[str, ...], saved: corpora.Corpus, asked: "Options", jobs: int | None) -> int:
    """git takes every other exit code below 128 for "bad", and would blame a commit for our own errors."""
    from fuzz.checks.outcome import Failed, Passed
    from fuzz.report.replayed import replay_line

    try:
        if len(ids) != 1 or asked.compiler is None:
            raise SetupError("--bisect needs one finding, and --compiler or uirfuzz.toml at every commit")
        entry = saved.get(id_in(ids[0]))
    except (SetupError, corpora.CorpusError) as error:
        echo(f"error: {error}", err=True)
        return _ABORT_BISECT
    try:
        # With a week named, an op that is not written yet is a refusal like any other.
        (replayed,) = replay_all([entry], replace(asked, week=asked.week or entry.record.week), jobs, False)
    except SetupError as error:
        echo(f"skipping this commit: {error}", err=True)
        return _SKIP_COMMIT
    echo(replay_line(replayed))
    if (
        isinstance(replayed.outcome, Failed)
        and replayed.outcome.failures[0].signature == entry.record.signature
    ):
        return FINDINGS
    return 0 if isinstance(replayed.outcome, Passed) else _SKIP_COMMIT
