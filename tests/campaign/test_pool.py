import errno
import os
import signal
import time
from contextlib import closing

import pytest

from fuzz.campaign.pool import LocalPool, run_all
from fuzz.campaign.settings import Settings
from fuzz.campaign.suspects import Steering
from fuzz.campaign.tasks import Unit
from fuzz.checks.bench import Target
from fuzz.errors import SetupError
from fuzz.generate.samples import Recipe
from fuzz.process.estate import Estate

SETTINGS = Settings(Target("classic", 1), Recipe("classic", 1), commands=("run",))


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


ACTIONS = [
    lambda emit: emit("event") or "result",
    lambda emit: os.kill(os.getpid(), signal.SIGKILL),
    lambda emit: time.sleep(60),
    lambda emit: 1 // 0,
    no_space,
]
ANSWER, DIE, HANG, FAIL, FILL = range(len(ACTIONS))


@pytest.fixture
def pool(monkeypatch):
    """A unit's index says what it does."""
    monkeypatch.setattr(Unit, "run", lambda unit, bench, settings, emit: ACTIONS[unit.index](emit))
    with closing(LocalPool(SETTINGS, 1)) as pool:
        yield pool


def messages_of(pool, action):
    pool.submit(Unit(action, Steering()))
    messages = []
    while pool.tasks:
        messages += pool.poll(0.1)
    return messages


def test_events_come_before_the_result(pool):
    event, done = messages_of(pool, ANSWER)
    assert (event.content, done.kind, done.content.result) == ("event", "done", "result")


@pytest.mark.parametrize(("action", "kind", "reason"), [(DIE, "lost", "SIGKILL"), (FAIL, "error", "ZeroDiv")])
def test_the_pool_goes_on_after_a_task_that_ends_badly(pool, action, kind, reason):
    (message,) = messages_of(pool, action)
    assert message.kind == kind and reason in message.content
    assert list(run_all(pool, [Unit(ANSWER, Steering())])) == ["result"]


def test_a_silent_worker_is_given_up(pool):
    with closing(LocalPool(SETTINGS, 1, patience=0.2)) as impatient:
        (message,) = messages_of(impatient, HANG)
    assert message.kind == "lost" and "silent" in message.content


def test_a_cancelled_task_is_not_heard_of_again(pool):
    task = Unit(HANG, Steering())
    pool.submit(task)
    pool.cancel(task)
    assert [message.kind for message in messages_of(pool, ANSWER)] == ["event", "done"]


def test_a_full_disk_in_a_task_is_a_setup_error(pool):
    with pytest.raises(SetupError, match="is full"):
        messages_of(pool, FILL)


def test_a_disk_too_full_for_a_new_worker_is_a_setup_error(pool, monkeypatch):
    monkeypatch.setattr(Estate, "for_worker", no_space)
    with pytest.raises(SetupError, match="is full"):
        messages_of(pool, ANSWER)
