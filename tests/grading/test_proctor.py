import os
import signal
from pathlib import Path

from fuzz.grading import sitting
from fuzz.grading.results import Tally, load_results


def test_a_test_that_kills_its_worker_blames_nobody_and_is_run_next_time(student, grade, monkeypatch):
    attempt = sitting._attempt

    def dies_on_the_second(bench, settings, question):
        if question.name == "t0002":
            os.kill(os.getpid(), signal.SIGKILL)
        return attempt(bench, settings, question)

    student("ann")
    with monkeypatch.context() as patch:
        patch.setattr(sitting, "_attempt", dies_on_the_second)
        assert grade().code == 3
    results = load_results(Path("grades"))
    assert (results.students[0].status, results.students[0].total) == ("unfinished", Tally(3, 0, 1))
    assert len(results.errors) == 1 and results.errors[0].startswith("ann, t0002: ")
    assert grade().code == 0


def test_a_time_out_on_a_busy_machine_is_neither_a_pass_nor_a_failure(student, grade_within, monkeypatch):
    def always_busy(bench):
        bench.counts["excused_timeouts"] += 1
        return True

    monkeypatch.setattr("fuzz.checks.examine._is_machine_busy", always_busy)
    student("ann", "sleep 5")
    results = grade_within(2, seconds=0.05)
    assert results.students[0].total == Tally(not_run=2) and not results.complete
    assert "too busy" in results.errors[0]
