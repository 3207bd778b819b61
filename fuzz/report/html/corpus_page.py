"""What the page shows of a corpus: its findings, and the campaigns that made them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from corpus import Corpus, Damaged
from fuzz.report.html.findings import FindingView, finding_view, most_pressing_first
from fuzz.report.html.history import Status, read_history
from fuzz.report.html.plots import Plot, plots_of
from fuzz.text import clock, plural

_MOST_PLOTTED = 10


class CampaignView(NamedTuple):
    last: Status
    duration: str
    plots: list[Plot]


@dataclass(frozen=True)
class CorpusPage:
    compilers: list[str]
    totals: list[tuple[str, str]]  # Each a name and a figure.
    findings: list[FindingView]
    campaigns: list[CampaignView]  # The latest first.
    damaged: list[Damaged]

    @property
    def sections(self) -> dict[str, list[FindingView]]:
        parts = {
            title: [view for view in self.findings if view.is_fixed == is_fixed]
            for title, is_fixed in (("open", False), ("fixed", True))
        }
        return {title: views for title, views in parts.items() if views}

    @property
    def headline(self) -> str:
        if "fixed" not in self.sections:
            return plural(len(self.findings), "finding") if self.findings else "No findings"
        return ", ".join(f"{len(self.sections.get(title, [])):,} {title}" for title in ("open", "fixed"))


def corpus_page(folder: Path) -> CorpusPage:
    entries, damaged = Corpus(folder).entries()
    history, damaged_lines = read_history(folder)
    states = Corpus(folder).states(entries)
    findings = [
        finding_view(each, each.record.id, states[each.record.id]) for each in most_pressing_first(entries)
    ]
    campaigns = [
        CampaignView(each[-1], clock(each[-1].seconds), plots_of(each) if at < _MOST_PLOTTED else [])
        for at, each in enumerate(history)
    ]
    compilers = sorted({entry.record.compiler or "the built-in compiler" for entry in entries})
    ids = {entry.record.id for entry in entries}
    distinct = [entry.record for entry in entries if entry.record.same_as not in ids]
    totals = [
        ("Findings", f"{len(distinct):,}"),
        ("Open", f"{sum(not states[record.id].is_fixed for record in distinct):,}"),
        ("Sightings", f"{sum(record.sightings for record in distinct):,}"),
        *(_work_done([campaign.last for campaign in campaigns]) if campaigns else []),
    ]
    return CorpusPage(compilers, totals, findings, campaigns, [*damaged, *damaged_lines])


def _work_done(endings: list[Status]) -> list[tuple[str, str]]:
    return [
        ("Programs", f"{sum(status.programs for status in endings):,}"),
        ("Kernels", f"{sum(status.kernels for status in endings):,}"),
        ("Time", clock(sum(status.seconds for status in endings))),
    ]
