"""What `fuzz check` says of a file, as lines and as JSON."""

from pathlib import Path

from msgspec import Struct

from corpus import Record
from fuzz.checks.harness import Target
from fuzz.checks.outcome import Counts, NotJudged, Passed, word_for
from fuzz.findings.own_files import Checked
from fuzz.findings.records import to_record
from fuzz.report.explained import Explained
from fuzz.report.finding import format_finding
from fuzz.report.slowest import SlowestCall
from fuzz.text import safe


class FindingRow(Explained):
    """A finding in `--json`."""

    kind: str
    blame: str
    command: str
    summary: str
    expected: str
    actual: str
    notes: tuple[str, ...]
    disputed_rows: tuple[str, ...]


class FileRow(Struct, kw_only=True):
    """A file in `--json`."""

    file: str
    outcome: str
    reason: str | None
    verdict: str | None
    passes_grader: bool | None
    findings: list[FindingRow]
    remarks: list[str]
    notes: list[str]
    unsupported: str | None


class CheckReport(Struct):
    """The whole of `--json`."""

    files: list[FileRow]
    outcomes: Counts
    shortfall: str | None
    c_compiler: str | None
    slowest_call: SlowestCall | None


def remarks(checked: Checked) -> list[str]:
    """What was not judged. Commands that were left out for one reason share a line."""
    by_reason: dict[str, list[str]] = {}
    for name, outcome in checked.by_command.items():
        if isinstance(outcome, NotJudged):
            by_reason.setdefault(str(outcome), []).append(name)
    return [
        f"{' and '.join(names)} " * (len(names) < len(checked.by_command)) + f"not judged: {why}"
        for why, names in by_reason.items()
    ]


def notes(checked: Checked) -> list[str]:
    return [each.note for each in checked.by_command.values() if isinstance(each, Passed) and each.note]


def finding_texts(name: str, checked: Checked, target: Target, again: str | None) -> list[str]:
    texts, path = [], Path(name)
    for each in checked.findings:
        # A finding may have other inputs than the file has, and then the file alone does not show it.
        is_as_saved = path.is_file() and path.read_bytes() == each.source.data
        title, data = f"{name}: {each.failure.kind}", each.source.data
        # A shrink takes the first failure that it meets.
        is_alone = all(other.command is each.command for other in checked.findings)
        own = again if is_alone or not again else f"{again} --only {each.command.name}"
        texts.append(format_finding(to_record(each, target), data, title, own, path if is_as_saved else None))
    return texts


def file_lines(name: str, checked: Checked, target: Target, again: str | None) -> list[str]:
    lines = ["; ".join(["ok", *notes(checked)])] if isinstance(checked.outcome, Passed) else remarks(checked)
    if checked.passes_grader and any(finding.blame == "firm" for finding in checked.findings):
        lines.append(
            "the grader passes it as it is, but not with the data above, or as a test of that command"
        )
    return [*finding_texts(name, checked, target, again), *(safe(f"{name}: {line}") for line in lines)]


def finding_row(record: Record) -> FindingRow:
    return FindingRow(**{key: getattr(record, key) for key in FindingRow.__struct_fields__})


def file_row(name: str, checked: Checked, target: Target) -> FileRow:
    outcome, records = checked.outcome, [to_record(finding, target) for finding in checked.findings]
    reason = outcome.reason if isinstance(outcome, NotJudged) else None
    return FileRow(
        file=name,
        outcome=word_for(outcome),
        reason=reason,
        verdict=checked.verdict,
        passes_grader=checked.passes_grader,
        findings=[*map(finding_row, records)],
        remarks=remarks(checked),
        notes=notes(checked),
        unsupported=str(outcome) if reason == "too_large" else None,
    )
