"""How small each mutant's reproducer is, how long it takes to shrink, and whether a statement is spare."""

import json
import re
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.measure import FIGURES_FILE, at_most
from corpus import CUDA_FILE, HARNESS_FILE, KERNEL_FILE, Corpus, Entry, make_id, regressions
from corpus.entry import write_entry
from fuzz.checks.commands import owner_of, without_header
from fuzz.checks.harness import Harness
from fuzz.doctor.setup import Options, prepare
from fuzz.findings.records import source_of
from fuzz.findings.repeating import check_again, same_failure
from fuzz.findings.replay import model_of
from fuzz.mutants import Mutant
from fuzz.mutants.score import Hunt, choose, hunt, mutant_command
from oracle.dialect import Dialect
from shrinker.size import count_statements, parse
from shrinker.standing import Standing

_FOLDERS = re.compile(r"(?<![\w.)\]])(?:/[\w.+@~-]+)+/")


class Row(NamedTuple):
    mutant: Mutant
    hunt: Hunt
    has_spare_statement: bool


def _without_one_statement(data: bytes, dialect: Dialect) -> Iterator[bytes]:
    """Dropping a line keeps the spelling, and dropping a statement reaches inside a bracket list."""
    lines = data.splitlines(keepends=True)
    for at in range(len(lines)):
        yield b"".join(lines[:at] + lines[at + 1 :])
    program = parse(data, dialect) or ()
    for at, dropped in enumerate(program):
        if not any(dropped.name in statement.references for statement in program):
            yield dialect.format(program[:at] + program[at + 1 :]).encode()


def has_spare_statement(mutant: Mutant, entry: Entry) -> bool:
    """Whether a program with one statement fewer has the same standing, is firm, and fails the same way."""
    target = prepare(Options(mutant_command(mutant.name), week=mutant.week)).target
    model, source, dialect = model_of(entry), source_of(entry), target.dialect
    data = without_header(source.data)
    with Harness(target) as harness:
        standing = Standing(data, dialect, owner_of(model.check).answer, harness.case(source).folder)
        for candidate in dict.fromkeys(_without_one_statement(data, dialect)):
            is_smaller = count_statements(candidate, dialect) < count_statements(data, dialect)
            if is_smaller and standing.is_shared_by(candidate):
                case = harness.case(source._replace(data=candidate))
                if same_failure(model, check_again(harness, model, [case], target.search())[0]):
                    return True
    return False


def save_regression(mutant: Mutant, entry: Entry, corpus: Corpus) -> None:
    """It takes the place of the mutant's earlier entry."""
    for earlier in corpus.entries()[0]:
        if earlier.record.extra.get("mutant") == mutant.name:
            shutil.rmtree(earlier.folder)
    record = entry.record
    record = replace(
        record,
        id=make_id(record.kind, mutant.name.encode() + entry.source),
        compiler=f"fuzz mutants run {mutant.name}",
        summary=_FOLDERS.sub("", record.summary),
        actual=_FOLDERS.sub("", record.actual),
        stderr=_FOLDERS.sub("", record.stderr),
        notes=tuple(_FOLDERS.sub("", note) for note in record.notes),
        sightings=1,
        suspect_lines=(),
        extra={"mutant": mutant.name},
    )
    files = {
        name: data for name, data in entry.files.items() if name not in (CUDA_FILE, KERNEL_FILE, HARNESS_FILE)
    }
    write_entry(corpus.path / record.id, record, entry.source, files)


def measure(mutant: Mutant, seed: int, seconds: float, jobs: int | None, keeper: Corpus | None) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        corpus = Corpus(folder)
        result = hunt(mutant, seed, seconds, jobs=jobs, corpus=corpus)
        if not result.is_caught:
            return Row(mutant, result, False)
        wanted = (result.kind, result.statements)
        entry = next(
            each for each in corpus.entries()[0] if (each.record.kind, each.record.statements) == wanted
        )
    return _judged(mutant, result, entry, keeper)


def read_kept(mutant: Mutant, folder: Path, keeper: Corpus | None) -> Row:
    """The first finding of a campaign that the reports benchmark kept."""
    figures = json.loads((folder / FIGURES_FILE).read_text())
    if not figures["findings"]:
        return Row(mutant, Hunt(mutant.name, figures["seed"], False, figures["seconds"], 0), False)
    first = figures["findings"][0]
    fields = (
        "found_after_seconds",
        "found_after_programs",
        "kind",
        "statements",
        "shrink_seconds",
        "shrink_calls",
    )
    result = Hunt(mutant.name, figures["seed"], True, *(first[name] for name in fields))
    return _judged(mutant, result, Corpus(folder).get(first["id"]), keeper)


def _judged(mutant: Mutant, result: Hunt, entry: Entry, keeper: Corpus | None) -> Row:
    if keeper is not None:
        save_regression(mutant, entry, keeper)
    return Row(mutant, result, not mutant.large and has_spare_statement(mutant, entry))


def _line(row: Row) -> str:
    result = row.hunt
    if not result.is_caught:
        return f"{result.name:32} SURVIVED"
    effort = f"{result.shrink_seconds:5.1f} s {result.shrink_calls:4} calls"
    spare = "  A STATEMENT IS SPARE" if row.has_spare_statement else ""
    found = f"found in {result.seconds:4.1f} s {result.programs:5} programs"
    return f"{result.name:32}{found}{result.statements:4} statements {effort}  {result.kind}{spare}"


def _show_totals(rows: list[Row]) -> None:
    sizes = [row.hunt.statements or 0 for row in rows]
    print(f"\nover {len(rows)} caught mutants that need no large program:")
    at_most("median statements", statistics.median(sizes), 7)
    at_most("most statements", max(sizes), 20)
    at_most("reproducers with a spare statement", sum(row.has_spare_statement for row in rows), 0)
    at_most("median seconds to shrink", statistics.median(row.hunt.shrink_seconds or 0 for row in rows), 10)


@click.command(help=f"{__doc__} With no NAMES, all mutants.")
@click.argument("names", nargs=-1)
@click.option("--every", default=1, metavar="N", help="Take only every Nth mutant.")
@click.option("--seconds", default=180.0, show_default=True, help="For each mutant, shrinking included.")
@click.option("--seed", default=1, show_default=True)
@click.option("--jobs", type=int)
@click.option("--save-regressions", is_flag=True, help="Keep each reproducer in corpus/regressions.")
@click.option(
    "--kept",
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR",
    help="Run no campaigns: read those of the reports benchmark's --keep.",
)
def main(
    names: tuple[str, ...],
    every: int,
    seconds: float,
    seed: int,
    jobs: int | None,
    save_regressions: bool,
    kept: Path | None,
) -> None:
    keeper = regressions() if save_regressions else None
    mutants, rows = choose(names, None, None)[::every], []
    for heading, is_large in (("ordinary mutants:", False), ("mutants that need a large program:", True)):
        print(heading)
        for mutant in [mutant for mutant in mutants if mutant.large == is_large]:
            rows.append(
                read_kept(mutant, kept / mutant.name, keeper)
                if kept
                else measure(mutant, seed, seconds, jobs, keeper)
            )
            print(f"  {_line(rows[-1])}", flush=True)
    ordinary = [row for row in rows if row.hunt.is_caught and not row.mutant.large]
    if ordinary:
        _show_totals(ordinary)
    if kept is None:
        at_most("median seconds to the first finding", statistics.median(row.hunt.seconds for row in rows), 5)
        at_most("most seconds to the first finding", max(row.hunt.seconds for row in rows), 60)
    at_most("survivors", sum(not row.hunt.is_caught for row in rows), 0)


if __name__ == "__main__":
    main()
