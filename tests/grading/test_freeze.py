from contextlib import closing

from fuzz.checks.harness import Harness
from fuzz.grading.freeze import freeze
from fuzz.grading.suite import Plan, load_suite, save_suite
from fuzz.workers import LocalPool
from tests.targets import target_of


def frozen(plan):
    with closing(LocalPool(1)) as pool:
        return freeze(plan, target_of(plan.dialect, plan.week, plan.only), pool)


def test_a_later_week_demands_no_budget_or_ban_of_week_1(tmp_path):
    suite = frozen(Plan("bracket", 2, seed=1, programs=30))
    assert {question.week for question in suite.questions} == {1, 2}
    assert {question.command for question in suite.questions} == {"run", "render", "simplify"}
    with Harness(target_of("bracket", 2)) as harness:
        for question in suite.questions:
            case = harness.case(question.source)
            assert case.judgement.verdict == question.answer.verdict != "overbudget"
            assert not case.disputed_rows(question.command)
            assert question.render_refuses <= (not case.judgement.well_formed)
    assert any(question.render_refuses for question in suite.questions)
    save_suite(tmp_path, suite)
    assert load_suite(tmp_path) == suite


def test_disputed_and_stress_tests_come_last_and_leave_the_firm_ones_alone():
    plain = frozen(Plan("classic", 1, seed=1, programs=3, only=("run",)))
    more = frozen(Plan("classic", 1, seed=1, programs=3, only=("run",), disputed=True, stress=True))
    assert more.questions[:3] == plain.questions
    assert {question.standing for question in more.questions[3:]} <= {"disputed", "stress"}
    assert more.questions[-1].standing == "stress"
