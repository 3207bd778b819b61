from dataclasses import replace

import numpy as np
import pytest

from fuzz.prover import IntervalWatcher, cross_check, really_unsafe
from oracle import check, refine, schedule
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.flatten import flatten
from oracle.interpreter.run import run_outputs
from oracle.intervals import Interval, IntervalRule
from oracle.smt import ordering
from oracle.smt.theories import INTEGERS
from oracle.verdict import judge

CLASSIC, BRACKET = get_dialect("classic"), get_dialect("bracket")
LOADED = """
    %b = buffer 4 dtype=i32 slot=0 data=[1 2 3 4]
    %first = shrink %b 0 shape=[]
    %x = load %first
"""
REMAINDER = LOADED + "%o = mod %x 4\n %v = shrink %b %o shape=[]"
CLAMPED = LOADED + "%i = max %x 0\n %c = cmplt %i 4\n %o = where %c %i 0\n %v = shrink %b %o shape=[]"
# The load of the old version needs the new one.
CYCLE = """
    %b = buffer 2 dtype=i32 slot=0 data=[1 2]
    %v = shrink %b 0 shape=[]
    %s = store %v 0
    %n = after %b %s
    %w = shrink %n 0 shape=[]
    %x = load %w
    %o = mul %x 0
    %u = shrink %b %o shape=[]
    %y = load %u
"""
# The load is written after the store that overwrites it.
LATE_LOAD = """
    %b = buffer 1 dtype=i32 slot=0 data=[1]
    %c = buffer 1 dtype=i32 slot=1
    %five = stack 5
    %s = store %b %five
    %n = after %b %s
    %x = load %b
    %t = store %c %x
    %m = after %c %t
"""


def checks(text, dialect, prover, inputs=None):
    data = text.encode()
    return [each.check for each in cross_check(data, judge(data, dialect), dialect, inputs, prover)]


def with_rule(dialect, key, combine):
    return replace(dialect, intervals={**dialect.intervals, key: IntervalRule(combine)})


NEVER_NEGATIVE = with_rule(CLASSIC, "mod_trunc", lambda ar, a, b: Interval(0, b.hi - 1))


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_the_checker_and_z3_agree_on_the_conformance_cases(conformance_cases, prover, name):
    for case in conformance_cases("random", name)[::8]:
        assert checks(case["source"], get_dialect(name, case["week"]), prover) == [], case["id"]
    stats = prover.stats
    assert min(stats["views_proven"], stats["views_unsafe"], stats["schedules_run"]) > 10
    assert stats["unknown"] < stats["queries"] / 100


def test_an_unsound_interval_rule_is_a_disagreement(prover):
    assert checks(REMAINDER, NEVER_NEGATIVE, prover) == ["interval"]


def test_a_counter_whose_top_is_too_small_is_a_disagreement(prover):
    dialect = with_rule(CLASSIC, "range", lambda ar, bound: Interval(0, bound.hi - 2))
    assert checks("%r = range 5", dialect, prover) == ["interval"]


def test_a_missing_bounds_rule_is_a_disagreement(prover):
    assert checks(REMAINDER, CLASSIC.without("view-out-of-bounds"), prover) == ["bounds"]


def test_an_argument_beyond_its_limits_is_a_disagreement(prover):
    text = """
        %p = param [] [0 3] slot=0 dtype=i32 addrspace=ALU  %q = param [] [0 4] slot=0 dtype=i32 addrspace=ALU
        %v = index [5 6 7 8] %p  %f = call %v %q  %r = call %f 1  %t = assert %r 6
    """
    assert checks(text, BRACKET, prover) == []
    assert prover.stats["views_unsafe"] == 1
    assert checks(text, BRACKET.without("argument-outside-limits"), prover) == ["bounds"]


def test_an_unsound_refinement_is_a_disagreement(prover, monkeypatch):
    assert checks(CLAMPED, CLASSIC, prover) == []
    assert (prover.stats["safe_by_standard"], prover.stats["safe_by_refined"]) == (0, 1)
    monkeypatch.setattr(refine, "_learn", lambda comparison, *_: {comparison.args[0]: Interval(0, 3)})
    assert checks(CLAMPED.replace("%i 4", "%i 5"), CLASSIC, prover) == ["refined"]


def test_a_wrong_encoding_of_arithmetic_is_a_disagreement(prover, monkeypatch):
    assert checks(REMAINDER, CLASSIC, prover) == []
    monkeypatch.setitem(INTEGERS.operations, "mod_trunc", "(mod {0} {1})")
    assert checks(REMAINDER, CLASSIC, prover) == ["encoding"]


def test_a_counterexample_that_does_not_replay_is_undecided(prover):
    text = LOADED + "%s = store %first 2\n %n = after %b %s\n %w = shrink %n 0 shape=[]\n %y = load %w\n"
    assert checks(text + "%v = shrink %n %y shape=[]", CLASSIC, prover) == []
    assert (prover.stats["views_undecided"], prover.stats["views_unsafe"]) == (1, 0)


def test_really_unsafe_tells_an_unsafe_view_from_an_unprovable_one(prover):
    lenient = CLASSIC.without("view-out-of-bounds")
    graphs = [check.read(text.encode(), lenient) for text in (REMAINDER, CLAMPED)]
    assert [really_unsafe(graph, graph.names["v"], prover) for graph in graphs] == [True, False]


def test_the_watcher_sees_an_offset_outside_its_interval():
    text = REMAINDER + "\n %s = store %v 0\n %n = after %b %s"
    flat = flatten(check.read(text.encode(), NEVER_NEGATIVE))
    watcher = IntervalWatcher(flat)
    run_outputs(flat, observer=watcher)
    assert watcher.disagreements() == []
    run_outputs(flat, [np.array([[3, 0, 0, 0], [-6, 0, 0, 0]], np.int32)], observer=watcher)
    assert [each.facts for each in watcher.disagreements()] == [
        "%o is said to be in [0, 3], and a run gave -2"
    ]


def test_a_program_rejected_for_a_cycle_has_no_schedule(prover):
    assert checks(CYCLE, CLASSIC, prover) == []
    assert prover.stats["cycles_confirmed"] == 1


def test_a_missing_cycle_test_is_a_disagreement(prover, monkeypatch):
    monkeypatch.setattr(check, "check_cycles", lambda graph: None)
    assert checks(CYCLE, CLASSIC, prover) == ["no-schedule"]


def test_a_scheduler_that_lets_a_store_overtake_a_load_is_a_disagreement(prover, monkeypatch):
    assert checks(LATE_LOAD, CLASSIC, prover) == []
    edges = schedule._edges
    monkeypatch.setattr(schedule, "_edges", lambda cone: (e for e in edges(cone) if e[0] in e[1].inputs))
    assert checks(LATE_LOAD, CLASSIC, prover) == ["schedule"]


def test_a_wrong_encoding_of_order_is_a_disagreement(prover, monkeypatch):
    reasons = ordering.reasons_among
    monkeypatch.setattr(
        ordering, "reasons_among", lambda nodes: (r for r in reasons(nodes) if not r.overwrites)
    )
    assert checks(LATE_LOAD, CLASSIC, prover) == ["versions"]
    assert checks(CYCLE, CLASSIC, prover) == ["cycle"]
