"""Keeps a pool busy with a class, until every test is run or every bug is shrunk.

A submission has one task at a time. So a compiler that writes in its own folder never meets itself, and
time-outs are counted in the suite's order whatever --jobs is.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from fuzz.grading.admission import Admission, Admit
from fuzz.grading.bugs import Shrink
from fuzz.grading.context import PutAside
from fuzz.grading.running import Graded, RunTests
from fuzz.grading.student import StudentState
from fuzz.workers import Message, Pool, Task

_POLL_SECONDS = 0.2
# Is called whenever something may have changed, with the submission that it is about.
Tick = Callable[[StudentState | None], None]


class GradingScheduler:
    """Hands out the tasks of a class."""

    def __init__(self, pool: Pool, states: Sequence[StudentState], skipped: frozenset[str]) -> None:
        self.errors: list[str] = []
        self.is_interrupted = False
        self._pool, self._states, self._skipped = pool, states, skipped
        self._owners: dict[int, StudentState] = {}  # By the id of a running task.
        # By the student's name: who has lost a task since the last outcome, and who is put aside.
        self._unlucky: set[str] = set()
        self._aside: set[str] = set()

    def run_tests(self, tick: Tick) -> None:
        self._run(self._next_tests, tick)

    def shrink(self, tick: Tick) -> None:
        self._run(self._next_shrink, tick)

    def _next_tests(self, state: StudentState) -> Task[Any] | None:
        task = state.next_tests()
        if not state.is_built and (task is not None or state.journal.admission is None):
            return Admit(state.context.shared, state.context)
        if task is None:
            return None
        # After a loss one test goes alone, which shows whether it was the cause.
        is_unlucky = state.context.submission.name in self._unlucky
        return replace(task, questions=task.questions[:1]) if is_unlucky else task

    def _next_shrink(self, state: StudentState) -> Task[Any] | None:
        failed = state.grouping().to_shrink
        if failed is None:
            return None
        shared, context = state.context.shared, state.context
        return Shrink(shared, context, failed, self._skipped) if state.is_built else Admit(shared, context)

    def _run(self, next_task: Callable[[StudentState], Task[Any] | None], tick: Tick) -> None:
        idle = deque(self._states)
        while (idle or self._owners) and not self.is_interrupted:
            while idle and len(self._owners) < self._pool.size:
                state = idle.popleft()
                task = None if state.context.submission.name in self._aside else next_task(state)
                if task is not None:
                    self._owners[id(task)] = state
                    self._pool.submit(task)
            for message in self._pool.poll(_POLL_SECONDS) if self._owners else []:
                state = self._owners[id(message.task)]
                self._receive(state, message)
                if message.kind != "event":
                    del self._owners[id(message.task)]
                    # It goes on at once, while its compiler is still warm.
                    idle.appendleft(state)
                    tick(state)
            tick(None)

    def _receive(self, state: StudentState, message: Message) -> None:
        task, kind, content = message
        if kind in ("lost", "error"):
            # The signal that interrupts the run may have reached a worker too.
            if not self.is_interrupted:
                self._lose(state, task, content)
        elif isinstance(content, Graded):
            state.journal.add_grade(*content)
        elif isinstance(content, PutAside):
            self._put_aside(state, content.reason)
        elif kind == "done":
            self._unlucky.discard(state.context.submission.name)
            if isinstance(task, Admit):
                self._admit(state, content.result)
            elif isinstance(task, Shrink) and content.result:
                state.journal.add_shrunk(task.failed.question.key, content.result)

    def _admit(self, state: StudentState, admission: Admission) -> None:
        if state.journal.grades and not admission.can_run:
            self._put_aside(state, f"it ran before, and now {admission.detail}; see --regrade")
        else:
            state.admit(admission)

    def _lose(self, state: StudentState, task: Task[Any], reason: str) -> None:
        """Each task gets a second try. What fails twice is left for the next run, and blames nobody."""
        name = state.context.submission.name
        if name not in self._unlucky:
            self._unlucky.add(name)
        elif isinstance(task, RunTests):
            self._unlucky.discard(name)
            state.given_up.add(task.questions[0].key)
            self.errors.append(f"{name}, {task.questions[0].name}: {reason.strip()}")
        else:
            self._put_aside(state, reason.strip())

    def _put_aside(self, state: StudentState, reason: str) -> None:
        self._aside.add(state.context.submission.name)
        self.errors.append(f"{state.context.submission.name}: {reason}")
