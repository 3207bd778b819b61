"""`fuzz prove`: Z3 on one program, or on the interval rules themselves."""

import json
from pathlib import Path

import click

from fuzz.cli import options
from fuzz.cli.files import load, refuse_official, show_hints
from fuzz.cli.project import ProjectCommand
from fuzz.cli.terminal import echo
from fuzz.errors import NO_EVIDENCE, OUR_BUG, SetupError
from fuzz.process import join_command
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.limits import Refused
from oracle.ops import DEFAULT_WEEK


@click.command(cls=ProjectCommand, epilog="Example: fuzz prove kernel.uir --refine")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--dialect", type=click.Choice(DIALECT_NAMES), help="The dialect to prove or read.")
@options.week
@click.option("--refine", is_flag=True, help="Also show intervals narrowed by the condition of each where.")
@options.as_json
def prove(file: Path | None, dialect: str | None, week: int | None, refine: bool, as_json: bool) -> int:
    """Show the true range of every offset in FILE, and explain its ordering.

    With no FILE, prove the interval rules of both dialects sound.
    """
    week = week or DEFAULT_WEEK
    if file is None and refine:
        raise SetupError("--refine narrows the intervals of one program: name a FILE")
    if file is None:
        return _prove_rules([dialect] if dialect else list(DIALECT_NAMES), week, as_json)
    return _prove_file(file, dialect, week, refine, as_json)


def _prove_rules(dialect_names: list[str], week: int, as_json: bool) -> int:
    from fuzz.prover import Prover, prove_rules, show

    with Prover() as prover:
        proofs = {name: prove_rules(get_dialect(name, week), prover) for name in dialect_names}
    echo(json.dumps(show.rules_as_json(proofs)) if as_json else show.rules_as_text(proofs))
    statuses = {proof.status for each in proofs.values() for proof in each}
    if "unknown" in statuses:
        echo("Z3 could not decide every rule, so they are not shown sound: upgrade z3-solver", err=True)
    return OUR_BUG if "refuted" in statuses else NO_EVIDENCE if "unknown" in statuses else 0


def _prove_file(file: Path, dialect_name: str | None, week: int, refine: bool, as_json: bool) -> int:
    from fuzz.prover import THOROUGH, Prover, prove_program, show
    from fuzz.report.place import marked_line

    (data, _), dialect, assumption = load(file, dialect_name, week)
    if dialect_name is None:
        refuse_official(file, data, None, f"check {join_command(file)}")
    echo(assumption, err=True)
    show_hints(file, data, dialect)
    try:
        with Prover(THOROUGH) as prover:
            report = prove_program(data, dialect, prover, file.parent)
    except Refused as error:
        raise Refused(f"{file}: {error}") from None
    if as_json:
        echo(json.dumps({"file": str(file), **show.report_as_json(report, refine)}))
    else:
        first, *rest = show.report_as_text(report, refine).split("\n")
        place = marked_line(report.diagnostic, data) if report.diagnostic else []
        echo(f"{file}: {first}", *place, *rest)
    return OUR_BUG if report.disagreements else 0
