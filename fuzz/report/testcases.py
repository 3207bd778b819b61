"""What a campaign, a replay or a check found, as test cases: the same for JUnit XML and for pytest."""

from collections.abc import Iterator
from dataclasses import replace

from corpus import Damaged, Record
from fuzz.campaign.coordinator import Campaign
from fuzz.checks.cross_check import DISAGREEMENT, is_our_bug
from fuzz.checks.harness import Target
from fuzz.checks.outcome import NotJudged, Passed
from fuzz.findings.own_files import Checked
from fuzz.findings.records import to_record
from fuzz.findings.replay import Replayed
from fuzz.report.checked import finding_texts, notes, remarks
from fuzz.report.figures import Figures
from fuzz.report.finding import format_finding, replay_command
from fuzz.report.junit import INTERRUPTED, Row
from fuzz.report.status import report_of
from fuzz.report.summary import OUR_BUG, closing


def _failed(name: str, record: Record, text: str, *, is_ours: bool) -> Row:
    message = f"{record.command}: {record.summary}"
    return Row(name, "error" if is_ours else "failure", message, text, record.kind)


def of_not_judged(name: str, why: NotJudged, message: str = "") -> Row:
    return Row(name, "skipped", message or str(why), kind=why.reason)


def of_damaged(damaged: Damaged) -> Row:
    return of_not_judged(damaged.path.name, NotJudged("damaged", f"damaged: {damaged.reason}"))


def of_checked(name: str, checked: Checked, target: Target, again: str | None) -> Row:
    """A file that was checked only in part is skipped, unless that part fails."""
    if checked.findings:
        is_ours = any(is_our_bug(target, finding.failure) for finding in checked.findings)
        text = "\n".join(finding_texts(name, checked, target, again))
        return _failed(name, to_record(checked.findings[0], target), text, is_ours=is_ours)
    if isinstance(checked.outcome, NotJudged):
        row = of_not_judged(name, checked.outcome, "; ".join(remarks(checked)))
        return row._replace(is_partly_passed=Passed in map(type, checked.by_command.values()))
    return Row(name, "passed", text="; ".join(notes(checked)))


def of_replayed(replayed: Replayed, compiler: str | None) -> Row:
    """It tells how `compiler` fails now, which may not be how the saved one did."""
    entry = replayed.entry
    if isinstance(replayed.outcome, Passed):
        return Row(entry.record.id, "passed", text=replayed.detail)
    if isinstance(replayed.outcome, NotJudged):
        return of_not_judged(entry.record.id, replayed.outcome, replayed.detail)
    record = replace(replayed.record, compiler=compiler)
    if replayed.finding is not None:
        record = replace(
            record, repeats=replayed.finding.repeats, repeats_failed=replayed.finding.repeats_failed
        )
    text = format_finding(
        record, entry.source, record.id, replay_command(record, entry.folder.parent), entry.path
    )
    return _failed(record.id, record, text, is_ours=record.kind == DISAGREEMENT)


def of_campaign(campaign: Campaign, figures: Figures, damaged: list[Damaged]) -> Iterator[Row]:
    """The first is the campaign itself, so that a clean one is not an empty suite."""
    whole = Row("campaign", "passed", text="\n".join(closing(figures)).strip())
    shortfall = None if campaign.bugs else figures.shortfall
    yield whole._replace(state="error", message=shortfall) if shortfall else whole
    for bug in campaign.bugs:
        is_ours = is_our_bug(campaign.settings.target, bug.finding.failure)
        record = campaign.triage.saved.entries[bug.id].record
        yield _failed(bug.id, record, report_of(campaign, bug), is_ours=is_ours)
    yield from (Row(id, "passed") for id in figures.fixed)
    for reason, count in figures.outcomes.reasons.items():
        yield of_not_judged(f"not judged: {reason}", NotJudged(reason, f"{count:,}: {NotJudged(reason)}"))
    yield from (Row(f"not tested: {line}", "skipped", line) for line in figures.untested)
    yield from map(of_damaged, damaged)
    if figures.errors:
        yield Row("uirfuzz", "error", OUR_BUG, "\n".join(figures.errors))
    if figures.interrupted:
        yield INTERRUPTED
