import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fuzz.process import Limits, Worker, WorkerLost, notify, run, scratch_dir, wait
from fuzz.process.tree import is_running


def eventually(condition):
    deadline = time.monotonic() + 15
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_a_worker_answers_from_one_other_process():
    with Worker(lambda number: (number + 1, os.getpid())) as worker:
        (first, pid), second = worker.call(1, 10), worker.call(2, 10)
    assert (first, second) == (2, (3, pid))
    assert pid != os.getpid()
    assert not is_running(pid)


def test_an_exception_is_raised_in_the_owner_and_the_worker_goes_on():
    with Worker(lambda number: 1 // number) as worker:
        with pytest.raises(ZeroDivisionError) as caught:
            worker.call(0, 10)
        assert "1 // number" in str(caught.value.__cause__)
        assert worker.call(1, 10) == 1


def test_an_exception_that_cannot_be_pickled_keeps_its_words():
    def fail(_):
        raise ValueError("the words", lambda: None)

    with Worker(fail) as worker, pytest.raises(RuntimeError, match="the words"):
        worker.call(None, 10)


def test_a_worker_that_overruns_is_replaced():
    with Worker(time.sleep) as worker:
        with pytest.raises(WorkerLost) as caught:
            worker.call(20, 0.05)
        assert caught.value.overran
        assert not worker.busy
        assert worker.call(0, 10) is None


def test_events_outlast_a_death():
    def die(code):
        notify("last words")
        os._exit(code)

    with Worker(die) as worker:
        with pytest.raises(WorkerLost, match="code 7"):
            worker.call(7, 10)
        assert worker.events() == ["last words"]


def test_wait_returns_only_the_workers_with_news():
    def announce(seconds):
        notify("started")
        time.sleep(seconds)

    with Worker(time.sleep) as silent, Worker(announce) as talking:
        silent.submit(20)
        talking.submit(20)
        assert wait([silent, talking], 10) == [talking]
        assert (talking.events(), talking.done, talking.busy) == (["started"], False, True)
        assert wait([silent, talking], 0.01) == []


def test_a_worker_ignores_sigint():
    with Worker(lambda _: os.kill(os.getpid(), signal.SIGINT) or "alive") as worker:
        assert worker.call(None, 10) == "alive"


def test_a_worker_inherited_by_a_fork_starts_a_process_of_its_own():
    with Worker(lambda _: os.getpid()) as inner, Worker(inner.call) as outer:
        pid = inner.call(None, 10)
        assert outer.call(None, 10) != pid
        outer.kill()
        assert inner.call(None, 10) == pid


def hold_a_command(note):
    with scratch_dir() as folder:
        script = 'echo "$1 $PPID $$ $2" > "$0.new"; mv "$0.new" "$0"; exec sleep 30'
        run(["sh", "-c", script, note, str(os.getppid()), folder], Limits(seconds=30))


def hold_a_worker(note):
    Worker(hold_a_command).call(note, 30)


def read_note(note):
    assert eventually(note.exists)
    *pids, folder = note.read_text().strip().split(maxsplit=3)
    return [int(pid) for pid in pids], Path(folder)


@pytest.mark.parametrize("from_outside", [False, True])
def test_a_killed_worker_takes_its_workers_commands_and_files_along(tmp_path, from_outside):
    with Worker(hold_a_worker) as worker:
        worker.submit(tmp_path / "note")
        pids, folder = read_note(tmp_path / "note")
        if from_outside:
            os.kill(pids[0], signal.SIGKILL)
            with pytest.raises(WorkerLost, match="SIGKILL"):
                worker.result(10)
        else:
            worker.kill()
        assert not any(map(is_running, pids))
        assert not folder.exists()


def test_nothing_outlives_an_owner_killed_with_sigkill(tmp_path):
    code = """
import runpy, sys
tests = runpy.run_path(sys.argv[1])
tests["Worker"](tests["hold_a_worker"]).call(sys.argv[2])
"""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", code, __file__, tmp_path / "note"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "TMPDIR": str(temporary)},
    ) as owner:
        pids, _ = read_note(tmp_path / "note")
        owner.kill()
    assert eventually(lambda: not any(map(is_running, pids)) and not any(temporary.iterdir()))
