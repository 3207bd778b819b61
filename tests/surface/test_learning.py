"""The nested control is the judge here, and is called in this process."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

from fuzz.choices import seeded
from fuzz.surface.asking import answered
from fuzz.surface.breeding import Breeder
from fuzz.surface.language import Language
from fuzz.surface.learning import learn
from fuzz.surface.lens import Type
from fuzz.surface.names import asserting
from fuzz.surface.tree import read, spelled, word, write

CONTROL = Path(__file__).parents[1] / "control" / "nested"


@pytest.fixture(scope="module")
def ask():
    control = runpy.run_path(str(CONTROL / "nested.py"))

    def verdict(file):
        try:
            return {"MATCH": "pass", "MISMATCH": "assert_fail"}[control["judge"](write(file))]
        except control["Rejected"]:
            return "invalid"

    return lambda files: [*map(verdict, files)]


def learnt(ask, seeds):
    language = Language(frozenset({"nested", "block"}))
    answered(learn(language, [*map(read, seeds)]), ask)
    return language


@pytest.fixture(scope="module")
def language(ask):
    return learnt(ask, [path.read_bytes() for path in sorted((CONTROL / "seeds").iterdir())])


def test_it_learns_what_ops_take_and_which_attributes_only_number_things(language):
    signatures = {(each.example.text, *each.operands, each.result) for each in language.scalar_ops}
    assert {("fdiv", "f32", "f32", "f32"), ("cmplt", "i32", "i32", "bool")} <= signatures
    assert not any(each[:2] == ("shl", "f32") for each in signatures)
    assert language.labels == {("arena", "slot"), ("buffer", "slot"), ("counter", "slot")}
    assert {"reorder", "crop", "fold"} <= {each.example.text for each in language.array_ops}


@pytest.mark.parametrize(
    ("subject", "value"),
    [
        ("fold [-2147483647 -1] op=add", "-2147483648"),
        ("fold [2147483646 1] op=add", "2147483647"),
        ("fold [0.1 0.2] op=add", "0.3"),
        ("fold [-1e-45] op=max", "-1e-45"),
        ("flip [nan -inf inf] axes=[0]", "[inf -inf nan]"),
        ("repeat [true false] [2]", "[[true false] [true false]]"),
        ("reorder [[[1 2 3]] [[4 5 -6]]] order=[2 0 1]", "[[[1] [4]] [[2] [5]] [[3] [-6]]]"),
        ("after %m (store (index %m 1) 70000)", "[0 70000]"),
    ],
)
def test_a_value_is_recovered_from_verdicts_alone(ask, language, subject, value):
    body = read(f"%m = arena [2] slot=0 dtype=i32 %x = {subject}".encode())
    known = answered(language.lens.type_of(body, Type()), ask)
    assert spelled(answered(language.lens.value_of(body, known), ask)) == value


def test_a_digest_tells_two_values_apart_about_half_of_the_time(ask, language):
    bodies = [read(f"%x = [[1 2] [3 {last}]]".encode()) for last in (4, 5)]
    known = answered(language.lens.type_of(bodies[0], Type()), ask)
    digests = [[language.lens.digest(seeded(seed), body, known) for seed in range(60)] for body in bodies]
    one, other = (ask([asserting(each, word("true")) for each in some]) for some in digests)
    assert 20 <= sum(a != b for a, b in zip(one, other, strict=True)) <= 40


def test_without_an_op_for_one_element_a_sum_with_a_mask_serves(ask):
    def without_index(files):
        return ["invalid" if b"index" in write(file) else ask([file])[0] for file in files]

    lens = learnt(without_index, [b"%t = assert (fold (mul [1 2] [3 4]) op=add) 11"]).lens
    body = read(b"%x = flip [[1 2 3] [4 5 6]] axes=[1]")
    known = answered(lens.type_of(body, Type()), without_index)
    assert spelled(answered(lens.value_of(body, known), without_index)) == "[[3 2 1] [6 5 4]]"


def test_most_bred_tests_are_accepted_and_pass(ask, language):
    breeder = Breeder(seeded(1), language, ask)
    verdicts = Counter(ask([*breeder.generation(100), *breeder.generation(100)]))
    assert 2 * verdicts["pass"] > verdicts.total() > 120 and verdicts["invalid"] > 20
