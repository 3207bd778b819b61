"""`fuzz list` and `fuzz show`."""

from pathlib import Path

import click

from corpus import Corpus
from fuzz.cli import options
from fuzz.cli.project import ProjectCommand
from fuzz.cli.replay import corpus_of, id_in
from fuzz.cli.terminal import echo
from fuzz.errors import SetupError


@click.command("list", cls=ProjectCommand, epilog="Example: fuzz list")
@options.several(options.corpus, options.as_json)
def list_findings(corpus: Path, as_json: bool) -> None:
    """Name each saved finding, with whether it is open or fixed and when it was last checked.

    It runs nothing: `fuzz replay` checks them again.
    """
    from fuzz.report import text
    from fuzz.report.listing import cells, listed_row
    from fuzz.report.summary import damage_lines

    if not corpus.is_dir():
        raise SetupError(f"there is no corpus at {corpus}: run a campaign first, or see --corpus")
    entries, damaged = Corpus(corpus).entries()
    states = Corpus(corpus).states(entries)
    pairs = sorted(((entry, states[entry.record.id]) for entry in entries), key=lambda pair: pair[1].is_fixed)
    echo(*damage_lines(damaged), err=True)
    if as_json:
        echo(text.as_json({"findings": [listed_row(*pair) for pair in pairs]}))
    else:
        fixed, heading = (
            sum(state.is_fixed for _, state in pairs),
            ["id", "state", "last checked", "blame", ""],
        )
        table = text.columns([heading, *(cells(*pair) for pair in pairs)]) if pairs else []
        echo(*table, f"{len(pairs) - fixed:,} open, {fixed:,} fixed")


@click.command(cls=ProjectCommand, epilog="Example: fuzz show 3f9a")
@click.argument("id")
@options.several(options.corpus, options.as_json)
def show(id: str, corpus: Path, as_json: bool) -> None:
    """Print one finding in full. ID is its id, the start of its hex digits, or its folder."""
    from fuzz.report import text
    from fuzz.report.finding import format_finding, replay_command
    from fuzz.report.listing import last_checked, listed_row

    saved = corpus_of(id, corpus)
    entry = saved.get(id_in(id))
    record, (state,) = entry.record, saved.states([entry]).values()
    if as_json:
        echo(text.as_json(listed_row(entry, state)))
    else:
        report = format_finding(
            record, entry.source, record.id, replay_command(record, saved.path), entry.path
        )
        echo(f"{report}  {state.word}, last checked {last_checked(entry, state)}")
