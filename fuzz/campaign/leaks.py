"""State that leaks from one file of a call to the next: a bait for it, and shrinking the file that leaks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from fuzz.checks.batches import batch_failure
from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.examine import screen
from fuzz.checks.failure import Failure
from fuzz.source import Source
from oracle.graph import Graph
from oracle.limits import Refused
from shrinker import shrink
from shrinker.asserts import with_asserts_holding
from shrinker.problem import Filter

Stop = Callable[[], bool]


def without_data(graph: Graph) -> Source:
    """The program with its buffers left at zero. Its assert holds, so any data that leaks in spoils it."""
    empty = tuple(
        s._replace(attrs=s.attrs._replace(data=None, url=None, sha256=None)) if s.op == "buffer" else s
        for s in graph.program
    )
    return Source(graph.dialect.format(with_asserts_holding(empty, graph.dialect)).encode())


def leak_into(bench: Bench, earlier: Sequence[Source], case: Case) -> Failure | None:
    """How `case` fails after the earlier files, if it is right alone."""
    failure = batch_failure(bench, earlier, case)
    return failure if failure is not None and not screen(bench, "run", [case])[0] else None


def smallest_pair(
    bench: Bench, earlier: Source, may: Filter, should_stop: Stop
) -> tuple[Source, Case] | None:
    """A file that spoils itself without its data. Shrunk as one, the two keep the same slots."""

    def twin_of(data: bytes) -> Case | None:
        with suppress(Refused):
            graph = bench.case(Source(data)).graph
            twin = bench.case(without_data(graph)) if graph is not None and graph.contents else None
            return twin if twin is not None and may(twin.source.data) else None
        return None

    def spoils(data: bytes) -> bool:
        twin = twin_of(data)
        return twin is not None and leak_into(bench, [Source(data)], twin) is not None

    if not (may(earlier.data) and spoils(earlier.data)):
        return None
    data = _shrunk(bench, earlier, spoils, may, should_stop)
    twin = twin_of(data)
    return None if twin is None else (Source(data), twin)


def smallest_earlier(
    bench: Bench, earlier: Sequence[Source], case: Case, may: Filter, should_stop: Stop
) -> list[Source]:
    """The files that go before `case`, each as small as still spoils it."""
    kept = list(earlier)

    def spoils(at: int, data: bytes) -> bool:
        return batch_failure(bench, [*kept[:at], Source(data), *kept[at + 1 :]], case) is not None

    for at, source in enumerate(earlier):
        kept[at] = Source(_shrunk(bench, source, partial(spoils, at), may, should_stop))
    return kept


def _shrunk(bench: Bench, source: Source, spoils: Filter, may: Filter, should_stop: Stop) -> bytes:
    result = shrink(source.data, bench.dialect, partial(map, spoils), allowed=may, should_stop=should_stop)
    bench.counts["shrink_calls"] += result.calls
    return result.source
