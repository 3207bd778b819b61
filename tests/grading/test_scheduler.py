import os
import signal
from pathlib import Path

from fuzz.grading import running
from fuzz.grading.results import Score, load_results


def die_on_the_second_test(patch):
    outcomes = running._screened

    def dying(harness, questions):
        if any(question.name == "t0002" for question in questions):
            os.kill(os.getpid(), signal.SIGKILL)
        return outcomes(harness, questions)

    patch.setattr(running, "_screened", dying)


def be_always_busy(patch):
    patch.setattr("fuzz.checks.command.is_machine_busy", lambda harness: True)


def test_a_test_that_kills_its_worker_blames_nobody_and_is_run_next_time(
    student, grade, monkeypatch, everywhere
):
    student("ann")
    with monkeypatch.context() as patch:
        everywhere(die_on_the_second_test, patch=patch)
        assert grade().code == 3
    results = load_results(Path("grades"))
    assert (results.students[0].status, results.students[0].total) == ("unfinished", Score(3, 0, 1))
    assert len(results.errors) == 1 and results.errors[0].startswith("ann, t0002: ")
    assert grade().code == 0


def test_a_time_out_on_a_busy_machine_is_neither_a_pass_nor_a_failure(student, grade_within, everywhere):
    everywhere(be_always_busy)
    student("ann", "sleep 5")
    results = grade_within(2, seconds=0.05)
    assert results.students[0].total == Score(not_run=2) and not results.complete
    assert "too busy" in results.errors[0]
