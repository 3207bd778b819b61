"""Campaigns in which one of our own rules is broken, in every process."""

import pytest

from oracle import schedule
from oracle.dialects import get_dialect
from oracle.intervals import Interval
from oracle.smt import ordering

CAMPAIGN = "campaign --week 2 --only run --programs 60 --stop-after 1 --seed 1 --json"


def break_an_interval_rule(monkeypatch):
    intervals = get_dialect("classic").intervals
    sound = intervals["mod_trunc"]

    def never_negative(*operands):
        lo, hi = sound.combine(*operands)
        return Interval(min(max(lo, 0), hi), hi)

    monkeypatch.setitem(intervals, "mod_trunc", sound._replace(combine=never_negative))


def break_an_ordering_rule(monkeypatch):
    edges = schedule._edges
    monkeypatch.setattr(schedule, "_edges", lambda cone: (e for e in edges(cone) if e[0] in e[1].inputs))


def break_the_encoding(monkeypatch):
    reasons = ordering.reasons_among
    monkeypatch.setattr(
        ordering, "reasons_among", lambda nodes: (r for r in reasons(nodes) if not r.overwrites)
    )


@pytest.mark.parametrize("damage", [break_an_interval_rule, break_an_ordering_rule, break_the_encoding])
def test_a_campaign_exits_3_when_our_own_checks_disagree(fuzz, everywhere, damage):
    everywhere(damage)
    ran = fuzz(CAMPAIGN)
    assert (ran.code, ran.json["findings"]) == (3, [])
    assert ran.json["disagreements"] and "a bug in uirfuzz" in ran.err


def test_the_same_campaign_exits_0_when_nothing_is_broken(fuzz):
    assert fuzz(CAMPAIGN).code == 0
