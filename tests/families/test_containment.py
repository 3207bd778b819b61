import itertools

import pytest

from fuzz.choices import seeded
from fuzz.families.streams import Descriptor, prove_inside
from fuzz.families.streams.drawing import draw_descriptor
from fuzz.prover import Effort, Prover


@pytest.fixture
def prover():
    with Prover() as shared:
        yield shared


def test_z3_finds_the_first_position_that_leaves_as_a_walk_does(prover):
    statuses = set()
    for seed in range(20):
        choices = seeded(seed)
        descriptor, vectors = draw_descriptor(choices, choices.between(1, 24))
        vectors -= choices.below(3)
        positions = itertools.product(*map(range, descriptor.counts))
        first = next((at for at in positions if not 0 <= descriptor.vector_at(at) < vectors), None)
        answer = prove_inside(descriptor, vectors, prover)
        assert (answer.status, answer.position) == ("inside" if first is None else "leaves", first)
        statuses.add(answer.status)
    assert statuses == {"inside", "leaves"}


def test_a_negative_step_leaves_below_the_buffer(prover):
    assert prove_inside(Descriptor((2, 3), (3, -1), base=1), 6, prover) == ("leaves", (0, 2), -1)


def test_a_billion_positions_need_no_walk(prover):
    descriptor = Descriptor((1000, 10**6), (1000, 1000), (1000, 1))
    assert prove_inside(descriptor, 10**9, prover).status == "inside"
    assert prove_inside(descriptor, 10**9 - 1, prover).position == (999, 999, 999)


def test_giving_up_is_not_a_proof(prover, monkeypatch):
    monkeypatch.setattr(prover, "effort", Effort(rlimit=1, seconds=10))
    assert prove_inside(Descriptor((3, 1), (2, 3)), 6, prover).status == "unknown"
