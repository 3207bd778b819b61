"""State that leaks from one file of a call to the next: a bait for it, and shrinking the files that leak."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from fuzz.checks.commands import RUN
from fuzz.checks.failure import Failure
from fuzz.checks.harness import Harness
from fuzz.checks.outcome import failures_in
from fuzz.source import Source
from oracle.graph import Graph
from oracle.limits import Refused
from shrinker import shrink
from shrinker.asserts import with_asserts_holding

Stop = Callable[[], bool]


def without_data(graph: Graph) -> Source:
    """The program with its buffers left at zero. Its assert holds, so any data that leaks in spoils it."""
    empty = tuple(
        s._replace(attrs=s.attrs._replace(data=None, url=None, sha256=None)) if s.op == "buffer" else s
        for s in graph.program
    )
    return Source(graph.dialect.format(with_asserts_holding(empty, graph.dialect)).encode())


def leak_into(harness: Harness, earlier: Sequence[Source], source: Source) -> Failure | None:
    """How `source` fails after the earlier files, if it is right alone."""
    case = harness.case(source)
    case.earlier = tuple(earlier)
    failures = failures_in(RUN.outcome(harness, case, harness.target.search(checks=("batch",))))
    return next((failure for failure in failures if failure.check == "batch"), None)


def fewest_earlier(harness: Harness, earlier: Sequence[Source], source: Source) -> Failure | None:
    """The leak from as few of the earlier files as still spoil `source`. None if they all do not."""
    kept, leak = list(earlier), leak_into(harness, earlier, source)
    chunk = len(kept)
    while leak is not None and chunk > 1:
        chunk = max(1, min(chunk, len(kept)) // 2)
        for start in reversed(range(0, len(kept), chunk)):
            fewer = kept[:start] + kept[start + chunk :]
            if fewer and (smaller := leak_into(harness, fewer, source)):
                kept, leak = fewer, smaller
    return leak


def smallest_pair(harness: Harness, earlier: Source, should_stop: Stop) -> tuple[Source, Source] | None:
    """A file, and itself without its data, which it spoils. Shrunk as one, the two keep the same slots."""

    def twin_of(data: bytes) -> Source | None:
        with suppress(Refused):
            graph = harness.case(Source(data)).graph
            return without_data(graph) if graph is not None and graph.contents else None
        return None

    def spoils(data: bytes) -> bool:
        twin = twin_of(data)
        return twin is not None and leak_into(harness, [Source(data)], twin) is not None

    if not spoils(earlier.data):
        return None
    data = _shrunk(harness, earlier, spoils, should_stop)
    twin = twin_of(data)
    return None if twin is None else (Source(data), twin)


def smallest_earlier(
    harness: Harness, earlier: Sequence[Source], source: Source, should_stop: Stop
) -> list[Source]:
    """The files that go before `source`, each as small as still spoils it."""
    kept = list(earlier)

    def spoils(at: int, data: bytes) -> bool:
        return leak_into(harness, [*kept[:at], Source(data), *kept[at + 1 :]], source) is not None

    for at, before in enumerate(earlier):
        kept[at] = Source(_shrunk(harness, before, partial(spoils, at), should_stop))
    return kept


def _shrunk(harness: Harness, source: Source, spoils: Callable[[bytes], bool], should_stop: Stop) -> bytes:
    def is_fair(data: bytes) -> bool:
        return RUN.why_not(harness.target, harness.case(Source(data))) is None

    result = shrink(
        source.data, harness.dialect, partial(map, spoils), allowed=is_fair, should_stop=should_stop
    )
    harness.counts["shrink_calls"] += result.calls
    return result.source
