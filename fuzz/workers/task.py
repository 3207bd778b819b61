"""A piece of work that can be sent to any worker, and what it finds there."""

import errno
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Protocol, TypeVar

from fuzz.process import full_disk

T = TypeVar("T")
Result = TypeVar("Result", covariant=True)


class Task(Protocol[Result]):
    """It is pickled, so it carries all that it needs."""

    def run(self, context: "WorkerContext") -> Result: ...


class WorkerContext(ExitStack):
    """What the tasks of one worker share. `emit` hands an event to whoever submitted the task in hand."""

    def __init__(self, emit: Callable[[Any], None] = lambda event: None) -> None:
        super().__init__()
        self.emit = emit
        self._kept: dict[object, Any] = {}

    def keep(self, make: Callable[[], AbstractContextManager[T]]) -> T:
        """A resource, such as a solver with its cache, that is made on first use and lasts as long as the
        worker.
        """
        if make not in self._kept:
            self._kept[make] = self.enter_context(make())
        kept: T = self._kept[make]
        return kept

    def run(self, task: Task[T]) -> T:
        try:
            return task.run(self)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise full_disk() from None
            raise
