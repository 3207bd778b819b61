import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from fuzz.process import Limits, Worker, WorkerLost, notify, run, scratch_dir, wait
from fuzz.process.census import is_running


def eventually(condition):
    deadline = time.monotonic() + 15
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@contextmanager
def working(function):
    worker = Worker(function)
    try:
        yield worker
    finally:
        worker.kill()


def successor(number):
    return number + 1, os.getpid()


def inverse(number):
    return 1 // number


def fail(_):
    raise ValueError("the words", lambda: None)


def die(code):
    notify("last words")
    os._exit(code)


def announce(seconds):
    notify("started")
    time.sleep(seconds)


def interrupt_itself(_):
    os.kill(os.getpid(), signal.SIGINT)
    return "alive"


def test_a_worker_answers_from_one_other_process():
    with working(successor) as worker:
        (first, pid), second = worker.call(1, 30), worker.call(2, 30)
    assert (first, second) == (2, (3, pid))
    assert pid != os.getpid()
    assert not is_running(pid)


def test_an_exception_is_raised_in_the_owner_and_the_worker_goes_on():
    with working(inverse) as worker:
        with pytest.raises(ZeroDivisionError) as caught:
            worker.call(0, 30)
        assert "1 // number" in str(caught.value.__cause__)
        assert worker.call(1, 30) == 1


def test_an_exception_that_cannot_be_pickled_keeps_its_words():
    with working(fail) as worker, pytest.raises(RuntimeError, match="the words"):
        worker.call(None, 30)


def test_a_worker_that_overruns_is_replaced():
    with working(time.sleep) as worker:
        with pytest.raises(WorkerLost, match="did not finish"):
            worker.call(20, 0.05)
        assert worker.call(0, 30) is None


def test_events_outlast_a_death():
    with working(die) as worker:
        with pytest.raises(WorkerLost, match="code 7"):
            worker.call(7, 30)
        assert worker.events() == ["last words"]


def test_wait_returns_only_the_workers_with_news():
    with working(time.sleep) as silent, working(announce) as talking:
        silent.submit(40)
        talking.submit(40)
        assert wait([silent, talking], 30) == [talking]
        assert (talking.events(), talking.is_done) == (["started"], False)
        assert wait([silent, talking], 0.01) == []


@pytest.mark.posix
def test_a_worker_ignores_sigint():
    with working(interrupt_itself) as worker:
        assert worker.call(None, 30) == "alive"


def test_a_worker_is_spawned_and_so_shares_no_memory_with_its_owner(monkeypatch):
    monkeypatch.setattr(os, "getcwd", lambda: "patched")
    with working(eval) as worker:
        assert worker.call("__import__('os').getcwd()", 30) not in ("patched", None)


NOTES_AND_SLEEPS = """
import os, pathlib, sys, time
note, owner, worker, folder = sys.argv[1:]
pathlib.Path(note + ".new").write_text(f"{owner} {worker} {os.getpid()} {folder}")
os.rename(note + ".new", note)
time.sleep(30)
"""


def hold_a_command(request):
    note, owner = request
    with scratch_dir() as folder:
        words = [note, str(owner), str(os.getpid()), folder]
        run([sys.executable, "-S", "-c", NOTES_AND_SLEEPS, *words], Limits(seconds=30))


def hold_a_worker(note):
    Worker(hold_a_command).call((note, os.getpid()), 30)


def read_note(note):
    assert eventually(note.exists)
    *pids, folder = note.read_text().strip().split(maxsplit=3)
    return [int(pid) for pid in pids], Path(folder)


@pytest.mark.parametrize("from_outside", [False, True])
def test_a_killed_worker_takes_its_workers_commands_and_files_along(tmp_path, from_outside):
    with working(hold_a_worker) as worker:
        worker.submit(tmp_path / "note")
        pids, folder = read_note(tmp_path / "note")
        if from_outside:
            psutil.Process(pids[0]).kill()
            with pytest.raises(WorkerLost, match=r"SIGKILL|exited"):
                worker.result(10)
        else:
            worker.kill()
        assert not any(map(is_running, pids))
        assert not folder.exists()


def test_nothing_outlives_an_owner_killed_with_sigkill(tmp_path):
    code = """
import os, sys
print(os.getpid(), flush=True)
sys.path.append(sys.argv[2])
from tests.process.test_worker import Worker, hold_a_worker
Worker(hold_a_worker).call(sys.argv[1])
"""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", code, tmp_path / "note", Path(__file__).parents[2]],
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(temporary)},
    ) as owner:
        pids, _ = read_note(tmp_path / "note")
        psutil.Process(int(owner.stdout.readline())).kill()
    assert eventually(lambda: not any(map(is_running, pids)) and not any(temporary.iterdir()))
