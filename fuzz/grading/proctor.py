"""Keeps a pool busy with a class, until every test is run or every bug is shrunk.

A submission has one task at a time. So a compiler that writes in its own folder never meets itself, and
time-outs are counted in the suite's order whatever --jobs is.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzz.campaign.pool import Message, Pool
from fuzz.campaign.tasks import Task
from fuzz.grading.admission import Admission, Admit
from fuzz.grading.bugs import Shrink
from fuzz.grading.candidate import Candidate
from fuzz.grading.sitting import Outcome, Sit, TooBusy

_POLL_SECONDS = 0.2


class Proctor:
    """`tick` is called whenever something may have changed, with the submission that it is about."""

    def __init__(self, pool: Pool, candidates: Sequence[Candidate]) -> None:
        self.errors: list[str] = []
        self.is_interrupted = False
        self._pool, self._candidates = pool, candidates
        self._owners: dict[int, Candidate] = {}  # By the id of a running task.
        # By the student's name: who has lost a task since the last outcome, and who is put aside.
        self._unlucky: set[str] = set()
        self._aside: set[str] = set()

    def run_tests(self, tick: Callable[[Candidate | None], None]) -> None:
        self._run(self._next_tests, tick)

    def shrink(self, tick: Callable[[Candidate | None], None]) -> None:
        self._run(self._next_shrink, tick)

    def _next_tests(self, candidate: Candidate) -> Task | None:
        sit = candidate.next_sitting()
        if not candidate.is_built and (sit is not None or candidate.journal.admission is None):
            return Admit(candidate.desk)
        if sit is None:
            return None
        # After a loss one test goes alone, which shows whether it was the cause.
        is_unlucky = candidate.desk.submission.name in self._unlucky
        return replace(sit, questions=sit.questions[:1]) if is_unlucky else sit

    def _next_shrink(self, candidate: Candidate) -> Task | None:
        failed = candidate.grouping().to_shrink
        if failed is None:
            return None
        return Shrink(candidate.desk, failed) if candidate.is_built else Admit(candidate.desk)

    def _run(
        self, next_task: Callable[[Candidate], Task | None], tick: Callable[[Candidate | None], None]
    ) -> None:
        idle = deque(self._candidates)
        while (idle or self._owners) and not self.is_interrupted:
            while idle and len(self._owners) < self._pool.size:
                candidate = idle.popleft()
                task = None if candidate.desk.submission.name in self._aside else next_task(candidate)
                if task is not None:
                    self._owners[id(task)] = candidate
                    self._pool.submit(task)
            for message in self._pool.poll(_POLL_SECONDS) if self._owners else []:
                candidate = self._owners[id(message.task)]
                self._receive(candidate, message)
                if message.kind != "event":
                    del self._owners[id(message.task)]
                    idle.append(candidate)
                    tick(candidate)
            tick(None)

    def _receive(self, candidate: Candidate, message: Message) -> None:
        task, kind, content = message
        if kind in ("lost", "error"):
            # The signal that interrupts the run may have reached a worker too.
            if not self.is_interrupted:
                self._lose(candidate, task, content)
        elif isinstance(content, Outcome):
            candidate.journal.add_outcome(*content)
        elif isinstance(content, TooBusy):
            self._put_aside(
                candidate, "the machine is too busy to judge a time-out; run again with fewer --jobs"
            )
        elif kind == "done":
            self._unlucky.discard(candidate.desk.submission.name)
            if isinstance(task, Admit):
                self._admit(candidate, content.result)
            elif isinstance(task, Shrink):
                candidate.journal.add_shrunk(task.failed.question.key, content.result)

    def _admit(self, candidate: Candidate, admission: Admission) -> None:
        if candidate.journal.outcomes and not admission.can_run:
            self._put_aside(candidate, f"it ran before, and now {admission.detail}; see --regrade")
        else:
            candidate.admit(admission)

    def _lose(self, candidate: Candidate, task: Task, reason: str) -> None:
        """Each task gets a second try. What fails twice is left for the next run, and blames nobody."""
        name = candidate.desk.submission.name
        if name not in self._unlucky:
            self._unlucky.add(name)
        elif isinstance(task, Sit):
            self._unlucky.discard(name)
            candidate.given_up.add(task.questions[0].key)
            self.errors.append(f"{name}, {task.questions[0].name}: {reason.strip()}")
        else:
            self._put_aside(candidate, reason.strip())

    def _put_aside(self, candidate: Candidate, reason: str) -> None:
        self._aside.add(candidate.desk.submission.name)
        self.errors.append(f"{candidate.desk.submission.name}: {reason}")
