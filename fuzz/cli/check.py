"""`fuzz check`."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fuzz.cli import options
from fuzz.cli.files import command_line, prepare_for_files

if TYPE_CHECKING:
    from fuzz.campaign.own_files import Checked
    from fuzz.campaign.settings import Settings
    from fuzz.report.junit import Suite

_FIELDS = ("kind", "blame", "command", "summary", "expected", "actual", "rule", "notes", "disputed_rows")
_DOCTORS_FILE = "the doctor's trivial file"


@click.command(epilog="Example: fuzz check --compiler ./mlc tests/*.uir")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.several(options.compiler, options.dialect, options.week, options.only, options.disputed)
@options.several(options.reference, options.jobs, options.cc, options.wrap, options.as_json)
@options.junit
def check(files: tuple[Path, ...], jobs: int | None, as_json: bool, suite: "Suite", **asked: Any) -> int:
    """Compare a compiler with the oracle on your own files, as a campaign would."""
    from fuzz.campaign.launch import doctors_findings, open_pool
    from fuzz.campaign.own_files import Checked, CheckFile
    from fuzz.campaign.pool import run_all
    from fuzz.report.outcomes import of_checked

    settings, profile, sources = prepare_for_files(files, asked)
    rows = []
    with closing(open_pool(settings, jobs)) as pool:
        results = run_all(pool, [CheckFile(source) for source in sources])
        for path, checked in zip(files, results, strict=True):
            again = command_line(["shrink", str(path)], asked)
            suite.add(of_checked(str(path), checked, settings, again))
            rows.append(_report(str(path), checked, settings, again, as_json))
    # A command that breaks down on any file was not put to these, and must not pass for that.
    broken = doctors_findings(profile, only_breakdowns=True)
    if broken:
        suite.add(of_checked(_DOCTORS_FILE, Checked(broken, []), settings, None))
        rows.append(_report(_DOCTORS_FILE, Checked(broken, []), settings, None, as_json))
    click.echo(json.dumps({"files": rows}) if as_json else _tally(rows))
    return max(_exit_code(row, settings) for row in rows)


def _report(
    name: str, checked: "Checked", settings: "Settings", again: str | None, as_json: bool
) -> dict[str, Any]:
    """Prints what there is to say of one file, and gives its row for `--json`."""
    from fuzz.campaign.findings import to_record
    from fuzz.report.finding import format_finding, safe

    records = [to_record(finding, settings, 0) for finding in checked.findings]
    if checked.unsupported:
        click.echo(safe(f"unsupported: {name}: {checked.unsupported}"), err=True)
    elif not as_json:
        for record, finding in zip(records, checked.findings, strict=True):
            click.echo(format_finding(record, finding.source.data, f"{name}: {record.kind}", again))
        for remark in checked.remarks or ([] if records else ["ok"]):
            click.echo(safe(f"{name}: {remark}"))
    found = [{field: getattr(record, field) for field in _FIELDS} for record in records]
    return {"file": name, "findings": found, "remarks": checked.remarks, "unsupported": checked.unsupported}


def _tally(rows: list[dict[str, Any]]) -> str:
    from fuzz.report.finding import plural

    failing = sum(bool(row["findings"]) for row in rows)
    partial = sum(bool(row["remarks"] or row["unsupported"]) for row in rows)
    return f"{plural(len(rows), 'file')}, {failing} with findings" + (
        f", {partial} not fully checked" if partial else ""
    )


def _exit_code(row: dict[str, Any], settings: "Settings") -> int:
    from fuzz.checks.oracles import DISAGREEMENT

    kinds = [finding["kind"] for finding in row["findings"]]
    if not kinds:
        return 2 if row["unsupported"] else 0
    return 1 if settings.is_outside and DISAGREEMENT not in kinds else 3
