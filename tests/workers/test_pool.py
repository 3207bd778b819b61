import errno
import os
import signal
import time
from contextlib import closing
from dataclasses import dataclass

import pytest

import fuzz.process
from fuzz.errors import SetupError
from fuzz.workers import LocalPool, run_all


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


ACTIONS = [
    lambda emit: emit("event") or "result",
    lambda emit: os.kill(os.getpid(), signal.SIGKILL),
    lambda emit: time.sleep(60),
    lambda emit: 1 // 0,
    no_space,
]
ANSWER, DIE, HANG, FAIL, FILL = range(len(ACTIONS))


@dataclass
class Act:
    action: int

    def run(self, context):
        return ACTIONS[self.action](context.emit)


@pytest.fixture
def pool():
    with closing(LocalPool(1)) as pool:
        yield pool


def messages_of(pool, action):
    pool.submit(Act(action))
    messages = []
    while pool.tasks:
        messages += pool.poll(0.1)
    return messages


def test_events_come_before_the_result(pool):
    event, done = messages_of(pool, ANSWER)
    assert (event.content, done.kind, done.content) == ("event", "done", "result")


@pytest.mark.parametrize(("action", "kind", "reason"), [(DIE, "lost", "SIGKILL"), (FAIL, "error", "ZeroDiv")])
def test_the_pool_goes_on_after_a_task_that_ends_badly(pool, action, kind, reason):
    (message,) = messages_of(pool, action)
    assert message.kind == kind and reason in message.content
    assert list(run_all(pool, [Act(ANSWER)])) == ["result"]


def test_a_silent_worker_is_given_up(pool, monkeypatch):
    monkeypatch.setattr("fuzz.workers.pool.PATIENCE_SECONDS", 0.2)
    (message,) = messages_of(pool, HANG)
    assert message.kind == "lost" and "silent" in message.content


def test_a_cancelled_task_is_not_heard_of_again(pool):
    task = Act(HANG)
    pool.submit(task)
    pool.cancel(task)
    assert [message.kind for message in messages_of(pool, ANSWER)] == ["event", "done"]


def test_a_full_disk_in_a_task_is_a_setup_error(pool):
    with pytest.raises(SetupError, match="is full"):
        messages_of(pool, FILL)


def test_a_disk_too_full_for_a_new_worker_is_a_setup_error(pool, monkeypatch):
    fuzz.process.scratch_root()
    monkeypatch.setattr("fuzz.process.scope.mkdtemp", no_space)
    with pytest.raises(SetupError, match=r"No space left.*TMPDIR"):
        messages_of(pool, ANSWER)
