"""`fuzz replay`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import corpus as corpora
from fuzz.cli import options
from fuzz.errors import SetupError

if TYPE_CHECKING:
    from fuzz.report.junit import Suite


@click.command(epilog="Example: fuzz replay --compiler ./mlc")
@click.argument("ids", nargs=-1)
@click.option("--regressions", is_flag=True, help="Run the reproducers that ship with uirfuzz.")
@options.several(options.compiler, options.dialect, options.week, options.only, options.corpus, options.jobs)
@options.several(options.cc, options.wrap, options.as_json)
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
    """Run saved findings again, and say of each: still failing, fixed, or flaky."""
    from fuzz.campaign.replay import TRIES, replay_all
    from fuzz.campaign.settings import Options
    from fuzz.report.finding import safe
    from fuzz.report.outcomes import of_damaged, of_replayed
    from fuzz.report.summary import damage_lines

    saved = corpora.regressions() if regressions else corpora.Corpus(corpus)
    if not saved.path.is_dir():
        raise SetupError(
            f"there is no corpus at {saved.path}: run a campaign first, or name one with --corpus"
        )
    entries, damaged = ([saved.get(_id_in(word)) for word in ids], []) if ids else saved.entries()
    suite.add(*map(of_damaged, damaged))
    for line in damage_lines(damaged):
        click.echo(line, err=True)
    if asked["compiler"] is None and not regressions and any(entry.record.compiler for entry in entries):
        click.echo("this replays on the built-in compiler; name yours with --compiler", err=True)
    rows = []
    for replayed in replay_all(entries, Options(**asked), jobs, 1 if regressions else TRIES):
        suite.add(of_replayed(replayed, asked["compiler"]))
        entry, state, _, detail = replayed
        rows.append({"id": entry.record.id, "state": state, "path": str(entry.path), "detail": detail})
        is_noise = regressions and not ids and state in ("fixed", "skipped")
        if not as_json and not is_noise:
            line = ": ".join(filter(None, (entry.record.id, state, detail)))
            click.echo(safe(f"{line}\n  {entry.path}" if regressions else line))
    states = Counter(row["state"] for row in rows)
    words = {"fixed": "passed"} if regressions else {}
    tally = ", ".join(f"{count} {words.get(state, state)}" for state, count in states.items())
    if as_json:
        click.echo(json.dumps({"replayed": rows, "damaged": [str(entry.path) for entry in damaged]}))
    else:
        click.echo(tally or f"{saved.path} has no findings to replay")
    return int(states["still failing"] + states["flaky"] > 0)


def _id_in(word: str) -> str:
    """A finding goes by its id, its folder, or the file that a campaign names at its end."""
    path = Path(word)
    return path.absolute().parent.name if path.suffix == ".uir" else path.name
