import pytest

from fuzz.choices import seeded
from fuzz.generate.faults import at_budget_edge
from oracle.check import read
from oracle.dialects import get_dialect
from oracle.dialects.bracket import WEEK_1_VERDICT_RULES
from oracle.features import features_up_to
from oracle.verdict import judge

WEEK_1 = get_dialect("bracket", 1)
FEATURES = features_up_to(WEEK_1, 1)
BASES = [
    "%t=assert 1 1",
    "%p=param [] [0 9] slot=0 dtype=i32 addrspace=ALU %b=add %p 1 %r=call %b 5 %t=assert %r 6",
    "%n=2 %x=index [1 %n 3] 1 %y=%x %c=cmplt %y %x %f=false %t=assert %c %f",
]


@pytest.fixture(scope="module")
def grown():
    graphs = [judge(source, WEEK_1).graph for source in BASES]
    return [at_budget_edge(seeded(seed), graphs[seed % len(graphs)], FEATURES) for seed in range(120)]


def test_the_checker_names_the_rule_that_the_order_of_the_steps_predicts(grown):
    for edge in grown:
        judgement = judge(edge.data, WEEK_1)
        assert judgement.rule == edge.rule, edge
        assert edge.rule or judgement.verdict == "pass", edge
    assert any("-and-" in edge.fault for edge in grown)


def test_tests_sit_exactly_on_both_sides_of_every_edge(grown):
    seen = set()
    for edge in grown:
        if "-and-" not in edge.fault:
            unit, amount = edge.fault.split("-")
            written = WEEK_1_VERDICT_RULES.written(edge.data.decode())
            graph = read(edge.data, WEEK_1)
            cost = written.cost(len(written.nodes) - 1, graph)
            amounts = {
                "bytes": len(edge.data),
                "nodes": len(written.nodes),
                "edges": written.edges,
                "cost": cost,
            }
            assert amounts[unit] == int(amount), edge
            seen.add(int(amount))
    assert seen == {4096, 4097, 99, 100, 299, 300, 999_999, 1_000_000}


def test_later_weeks_have_no_edge():
    assert at_budget_edge(seeded(0), judge(BASES[0], get_dialect("bracket", 2)).graph, FEATURES) is None
