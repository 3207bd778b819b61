"""Findings and coverage over a campaign's time. Positions are percentages, so that a plot fits any width."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fuzz.campaign.coverage import GROUPS
from fuzz.report.html.history import Status
from fuzz.text import clock, plural

# A campaign of a day has over 8,000 lines.
_MOST_POINTS = 240
_MOST_INTERVALS = 4
_CLOCK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_HOUR = 3600

_Point = tuple[float, float]


class Tick(NamedTuple):
    position: float  # From the left, or from the top.
    text: str


class Series(NamedTuple):
    label: str
    points: str  # As an SVG polyline takes them.


class Plot(NamedTuple):
    title: str
    times: list[Tick]
    levels: list[Tick]
    series: list[Series]


def plots_of(statuses: Sequence[Status]) -> list[Plot]:
    last = statuses[-1]
    sampled = [*statuses[: -1 : math.ceil(len(statuses) / _MOST_POINTS)], last]
    duration = max(last.seconds, 1.0)
    least = duration / _MOST_INTERVALS
    step = next((step for step in _CLOCK_STEPS if step >= least), _HOUR * _round_step(least / _HOUR))
    times = [Tick(_percent(at, duration), clock(at)) for at in range(0, int(duration) + 1, step)]
    return [_findings(sampled, duration, times), _coverage(sampled, duration, times)]


def _percent(part: float, whole: float) -> float:
    return round(min(100, 100 * part / whole), 2) if whole else 0


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20 and so on that is large enough."""
    power: int = 10 ** math.floor(math.log10(max(least, 1)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _series(label: str, points: list[_Point], duration: float, top: float) -> Series:
    placed = (f"{_percent(x, duration):g},{100 - _percent(y, top):g}" for x, y in [(0, 0), *points])
    return Series(label, " ".join(placed))


def _findings(statuses: list[Status], duration: float, times: list[Tick]) -> Plot:
    most = max(1, *(status.distinct_findings for status in statuses))
    step = _round_step(most / _MOST_INTERVALS)
    top = step * math.ceil(most / step)
    points: list[_Point] = []
    for status in statuses:
        # A count moves in steps.
        points += [
            (status.seconds, points[-1][1] if points else 0),
            (status.seconds, status.distinct_findings),
        ]
    levels = [Tick(100 - _percent(level, top), f"{level:,}") for level in range(0, top + 1, step)]
    label = plural(statuses[-1].distinct_findings, "distinct finding")
    return Plot("Findings over time", times, levels, [_series(label, points, duration, top)])


def _coverage(statuses: list[Status], duration: float, times: list[Tick]) -> Plot:
    series = []
    for group, (reached, possible) in statuses[-1].coverage.items():
        if possible:
            points = [(each.seconds, _percent(*each.coverage.get(group, (0, 0)))) for each in statuses]
            label = f"{reached:,} of {possible:,} {GROUPS.get(group, group)}"
            series.append(_series(label, points, duration, 100))
    levels = [Tick(100 - level, f"{level}%") for level in range(0, 101, 25)]
    return Plot("Coverage over time", times, levels, series)
