"""`fuzz replay` and `fuzz check`."""

import json
import shlex
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from fuzz.cli import options

_REPLAY_TRIES = 3


@click.command(epilog="Example: fuzz replay --compiler ./mlc")
@click.argument("ids", nargs=-1)
@click.option("--regressions", is_flag=True, help="Run the reproducers that ship with uirfuzz.")
@options.several(options.compiler, options.dialect, options.week, options.only, options.corpus, options.jobs)
@options.several(options.cc, options.wrap, options.as_json)
def replay(
    ids: tuple[str, ...], regressions: bool, corpus: Path, jobs: int | None, as_json: bool, **asked: Any
) -> int:
    """Run saved findings again, and say of each: still failing, fixed, or flaky."""
    import corpus as corpora
    from fuzz.campaign.replay import replay_all
    from fuzz.campaign.settings import Options
    from fuzz.errors import SetupError
    from fuzz.report.finding import safe
    from fuzz.report.summary import damage_lines

    saved = corpora.regressions() if regressions else corpora.Corpus(corpus)
    if not saved.path.is_dir():
        raise SetupError(
            f"there is no corpus at {saved.path}: run a campaign first, or name one with --corpus"
        )
    entries, damaged = ([saved.get(Path(id).name) for id in ids], []) if ids else saved.entries()
    for line in damage_lines(damaged):
        click.echo(line, err=True)
    results = []
    for each in replay_all(entries, Options(**asked), jobs, tries=1 if regressions else _REPLAY_TRIES):
        results.append(
            {
                "id": each.entry.record.id,
                "state": each.state,
                "path": str(each.entry.path),
                "detail": each.detail,
            }
        )
        is_noise = regressions and not ids and each.state in ("fixed", "skipped")
        if not as_json and not is_noise:
            click.echo(
                safe(f"{each.entry.record.id}: {each.state}" + (f": {each.detail}" if each.detail else ""))
            )
            click.echo(f"  {each.entry.path}\n" if regressions else "", nl=False)
    states = Counter(row["state"] for row in results)
    tally = ", ".join(
        f"{count} {'passed' if regressions and state == 'fixed' else state}"
        for state, count in states.items()
    )
    click.echo(json.dumps({"replayed": results}) if as_json else tally or "the corpus has no findings")
    return int(states["still failing"] + states["flaky"] > 0)


@click.command(epilog="Example: fuzz check --compiler ./mlc tests/*.uir")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.several(options.compiler, options.dialect, options.week, options.only, options.disputed)
@options.several(options.reference, options.jobs, options.cc, options.wrap, options.as_json)
def check(files: tuple[Path, ...], jobs: int | None, as_json: bool, **asked: Any) -> int:
    """Compare a compiler with the oracle on your own files, as a campaign would."""
    from fuzz.campaign.findings import to_record
    from fuzz.campaign.launch import open_pool
    from fuzz.campaign.own_files import CheckFile
    from fuzz.campaign.pool import run_all
    from fuzz.checks.oracles import DISAGREEMENT
    from fuzz.cli.files import prepare_for_files
    from fuzz.report.finding import format_finding, plural, safe

    settings, sources = prepare_for_files(files, asked)
    compiler = ["--compiler", asked["compiler"]] if asked["compiler"] else []
    rows, codes = [], [0]
    with closing(open_pool(settings, jobs)) as pool:
        for path, checked in zip(
            files, run_all(pool, [CheckFile(source) for source in sources]), strict=True
        ):
            records = [to_record(finding, settings, 0) for finding in checked.findings]
            is_ours = not settings.is_outside or any(record.kind == DISAGREEMENT for record in records)
            codes.append(2 if checked.unsupported else 0 if not records else 3 if is_ours else 1)
            keys = ("kind", "blame", "command", "summary", "expected", "actual", "rule", "disputed_rows")
            found = [{key: getattr(record, key) for key in keys} for record in records]
            rows.append(
                {
                    "file": str(path),
                    "findings": found,
                    "remarks": checked.remarks,
                    "unsupported": checked.unsupported,
                }
            )
            if checked.unsupported:
                click.echo(f"unsupported: {path}: {checked.unsupported}", err=True)
            elif not as_json:
                again = shlex.join(["fuzz", "shrink", str(path), *compiler])
                for record, finding in zip(records, checked.findings, strict=True):
                    click.echo(format_finding(record, finding.source.data, f"{path}: {record.kind}", again))
                for remark in checked.remarks or ([] if records else ["ok"]):
                    click.echo(safe(f"{path}: {remark}"))
    failing = sum(bool(row["findings"]) for row in rows)
    click.echo(
        json.dumps({"files": rows}) if as_json else f"{plural(len(rows), 'file')}, {failing} with findings"
    )
    return max(codes)
