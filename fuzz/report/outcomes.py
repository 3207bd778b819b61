"""What a campaign, a replay or a check found, as tests: the same for JUnit XML and for pytest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from corpus import Damaged, Record
from fuzz.campaign.coordinator import Campaign
from fuzz.campaign.findings import to_record
from fuzz.campaign.own_files import Checked
from fuzz.campaign.replay import Replayed
from fuzz.campaign.settings import Settings
from fuzz.checks.oracles import DISAGREEMENT
from fuzz.report.figures import is_our_bug
from fuzz.report.finding import format_finding, replay_command
from fuzz.report.junit import INTERRUPTED, Outcome
from fuzz.report.status import report_of
from fuzz.report.summary import closing

_OUR_BUG = "error in uirfuzz itself; please report it with the seed"


def _failed(name: str, record: Record, text: str, *, is_ours: bool) -> Outcome:
    message = f"{record.command}: {record.summary}"
    return Outcome(name, "error" if is_ours else "failure", message, text, record.kind)


def of_damaged(damaged: Damaged) -> Outcome:
    return Outcome(damaged.path.name, "skipped", f"damaged: {damaged.reason}")


def of_checked(name: str, checked: Checked, settings: Settings, again: str | None) -> Outcome:
    """A file that was checked only in part is skipped, unless that part fails."""
    records = [to_record(finding, settings, 0) for finding in checked.findings]
    if records:
        texts = [
            format_finding(record, finding.source.data, f"{name}: {record.kind}", again)
            for record, finding in zip(records, checked.findings, strict=True)
        ]
        is_ours = not settings.is_outside or any(record.kind == DISAGREEMENT for record in records)
        return _failed(name, records[0], "\n".join(texts), is_ours=is_ours)
    if checked.unsupported:
        return Outcome(name, "skipped", f"unsupported: {checked.unsupported}")
    return Outcome(name, "skipped" if checked.remarks else "passed", "; ".join(checked.remarks))


def of_replayed(replayed: Replayed, compiler: str | None) -> Outcome:
    """It tells how `compiler` fails now, which may not be how the saved one did."""
    entry = replayed.entry
    if replayed.state in ("fixed", "skipped"):
        return Outcome(entry.record.id, "passed" if replayed.state == "fixed" else "skipped", replayed.detail)
    record = replace(entry.record, compiler=compiler, summary=replayed.detail, notes=(), stderr="")
    if replayed.finding is not None:
        finding, failure = replayed.finding, replayed.finding.failure
        record = replace(
            record,
            kind=failure.kind,
            summary=failure.summary,
            rule=failure.rule or record.rule,
            notes=failure.notes,
            stderr=failure.stderr,
            repeats=finding.repeats,
            repeats_failed=finding.repeats_failed,
        )
    text = format_finding(record, entry.source, record.id, replay_command(record, entry.folder.parent))
    return _failed(record.id, record, text, is_ours=record.kind == DISAGREEMENT)


def of_campaign(campaign: Campaign, figures: dict[str, Any], damaged: list[Damaged]) -> Iterator[Outcome]:
    """The first test is the campaign itself, so that a clean one is not an empty suite."""
    summary = "\n".join(closing(figures)).strip()
    if campaign.state.lost_units and not figures["programs"]:
        yield Outcome("campaign", "error", "no unit of work could be run", summary)
    else:
        yield Outcome("campaign", "passed", text=summary)
    for bug in campaign.bugs:
        record = campaign.corpus.get(bug.id).record
        yield _failed(bug.id, record, report_of(campaign, bug), is_ours=is_our_bug(campaign, bug))
    yield from (Outcome(id, "passed") for id in figures["fixed"])
    yield from (Outcome(f"not tested: {line}", "skipped", line) for line in figures["untested"])
    yield from map(of_damaged, damaged)
    if figures["errors"]:
        yield Outcome("uirfuzz", "error", _OUR_BUG, "\n".join(figures["errors"]))
    if figures["interrupted"]:
        yield INTERRUPTED
