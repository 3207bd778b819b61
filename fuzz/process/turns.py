"""Taking turns among all the threads and workers of one `fuzz` command."""

from collections.abc import Iterator
from contextlib import contextmanager

from fuzz.process.backends import system
from fuzz.process.scope import scratch_root


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Waits until no other such block is running. A worker that is killed gives up its turn."""
    with (scratch_root() / "turn").open("ab") as file:
        system.lock(file)
        yield
