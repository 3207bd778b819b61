"""The mark of a made-up student, whose failures are given."""

from dataclasses import replace

import pytest

from fuzz.checks.failure import Failure
from fuzz.errors import SetupError
from fuzz.findings.finding import Finding
from fuzz.findings.grouping import Bug
from fuzz.generate.selection import most_telling
from fuzz.grading.bugs import FailedQuestion, Group
from fuzz.grading.questions import Answer, Question
from fuzz.grading.scoring import Scheme
from fuzz.grading.weights import Weights, read_weights
from fuzz.source import Source

OPS = ("add i32", "mul f32", "xor i32", "xor bool", "div i32")


def question(name, stage, whats, size, verdict="pass"):
    features = tuple(what if ": " in what else f"{stage}: {what}" for what in whats)
    facts = {"week": 2, "topic": stage, "command": "run", "answer": Answer(verdict)}
    return Question(name=name, source=Source(b" " * size), features=features, **facts)


SUITE = [
    *(
        question(f"plain {s} {op} {n}", s, [op, "store i32"], 1)
        for s in ("values", "render")
        for op in OPS
        for n in range(4)
    ),
    *(
        question(f"sweep {s} {n}", s, [*OPS, "store i32"], 99)
        for s in ("values", "render")
        for n in range(40)
    ),
    *(question(f"rule {rule} {n}", "types", [rule], 1, "invalid") for rule in "ab" for n in range(9)),
    *(
        question(f"odd {what} {n}", "syntax", [what, "values: add i32"], 9)
        for what in ("tab", "comment")
        for n in range(9)
    ),
]


def mark(fails, weights=None, refused=False, skips=lambda each: False, suite=SUITE, shrunk=b""):
    failing = [each for each in suite if fails(each)]
    finding = Finding(
        Source(shrunk), Failure("run", "wrong-verdict", "", ""), frozenset(), None, (), 1, 1, ""
    )
    groups = (
        [
            Group(
                Bug(finding, "id", is_settled=bool(shrunk)),
                [FailedQuestion(each, finding) for each in failing],
            )
        ]
        if failing
        else []
    )
    passed = {each.name for each in suite if not fails(each) and not skips(each)}
    result = Scheme(suite, weights or Weights()).mark(
        passed, {each.name for each in failing if refused}, groups
    )
    assert result.points == pytest.approx(max(0, 100 - sum(each.points for each in result.charges)), abs=0.01)
    return result


def test_a_correct_compiler_loses_nothing():
    assert (mark(lambda each: False).points, mark(lambda each: False).charges) == (100, ())


def test_a_slip_costs_the_same_for_one_test_as_for_forty_and_far_less_than_a_broken_op():
    once, often = (
        mark(lambda each, start=start: each.name.startswith(start))
        for start in ("sweep render 39", "sweep render")
    )
    broken = mark(lambda each: "render: mul f32" in each.features)
    assert once.points == often.points < 100 and 100 - broken.points > 4 * (100 - once.points)
    assert [(each.stage, each.cause, each.is_broken) for each in broken.charges] == [
        ("render", "mul f32", True)
    ]


def test_an_op_that_passes_alone_is_not_broken_by_a_slip_in_its_company():
    alone = replace(question("alone", "render", ["div i32"], 200), is_plain=True)
    result = mark(lambda each: "render: div i32" in each.features and each != alone, suite=[*SUITE, alone])
    assert [each.is_broken for each in result.charges] == [False]


def test_an_op_that_the_reproducer_lacks_is_not_broken():
    def charged(reproducer):
        result = mark(lambda each: "render: mul f32" in each.features, shrunk=reproducer)
        return any(each.is_broken for each in result.charges)

    assert charged(b"%a = mul 1.0 2.0") and not charged(b"%a = call 0 0")


def test_one_op_is_one_charge_at_all_its_dtypes():
    (charge,) = mark(lambda each: any(x.startswith("values: xor") for x in each.features)).charges
    assert charge.cause == "xor bool, xor i32"


def test_a_spelling_is_charged_to_the_syntax_alone():
    assert [(each.stage, each.cause) for each in mark(lambda each: "tab" in each.name).charges] == [
        ("syntax", "tab")
    ]


@pytest.mark.parametrize("how", ["fails", "skips"])
def test_a_stage_of_which_no_test_passes_earns_nothing(how):
    result = mark(**{"fails": lambda each: False, how: lambda each: each.topic == "render"})
    assert {stage for stage, each in result.by_stage.items() if each.earned < each.of} == {"render"}
    assert result.by_stage["render"].earned == 0


def test_refusing_everything_earns_nothing():
    assert mark(lambda each: each.answer.verdict == "pass", refused=True).points == 0


def test_weights_move_the_points(tmp_path):
    (tmp_path / "w.toml").write_bytes(
        b'\xef\xbb\xbfslip = 0.5\r\n[stages]\r\ntypes = 0\r\n[features]\r\n"mul" = 0\r\n'
    )
    weights = read_weights(tmp_path / "w.toml")
    assert (
        mark(lambda each: each.topic == "types" or "render: mul f32" in each.features, weights).points == 100
    )
    assert mark(lambda each: each.name == "sweep values 1", weights).points == pytest.approx(
        100 - 50 * 28 / 64, abs=0.01
    )
    assert Scheme(SUITE, Weights(features={"mull": 2})).unknown_weights() == ["mull"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("slip = 2", "slip"),
        ("slips = 0", "slips"),
        ("[stages]\nrender = -1", "stages"),
        ("[stages]\nc = 1", "no stage 'c'"),
        ("=", "line 1"),
    ],
)
def test_a_bad_file_of_weights_names_its_fault(tmp_path, text, complaint):
    (tmp_path / "w.toml").write_text(text)
    with pytest.raises(SetupError, match=complaint):
        read_weights(tmp_path / "w.toml")


def test_the_chosen_tests_cover_everything_before_they_repeat_anything():
    assert most_telling([{"a", "b"}, {"a", "b"}, {"c"}, {"a", "b", "d"}, {"a"}], 4) == [3, 0, 2, 4]
