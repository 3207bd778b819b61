"""The campaign state as it is on disk. Each field is a stored key, and docs/formats.md explains it."""

from collections import deque
from collections.abc import Mapping, Sequence

from msgspec import Struct

from fuzz.doctor.setup import Options
from fuzz.findings.finding import UnconfirmedFailure
from fuzz.findings.stored import StoredFailure, load_failure, store_failure
from fuzz.source import Source

FORMAT = 1


class Budget(Struct, frozen=True):
    """When a campaign stops: at the first of these that it reaches."""

    seconds: float | None = None
    programs: int | None = None
    findings: int | None = None


class StoredSource(Struct):
    data: str
    files: dict[str, str]


class StoredSuspect(Struct):
    """An unconfirmed failure. Its programs are positions in the state's `sources`, since most are shared."""

    unit: int
    failure: StoredFailure[str]
    source: int | None
    triggers: frozenset[str]
    pack: list[int]
    earlier: list[int]
    is_unoptimised: bool = False


class StoredState(Struct, kw_only=True):
    name: str
    options: Options
    budget: Budget
    process: tuple[str, int, int] | None = None
    seconds: float
    is_over: bool
    first_unfinished: int
    finished: list[int]
    lost_units: list[int]
    counts: dict[str, int | float]
    coverage: dict[str, int]
    suspects: list[StoredSuspect] = []
    sources: list[StoredSource] = []


def _as_text(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: data.decode("latin-1") for name, data in files.items()}


def _as_bytes(files: Mapping[str, str]) -> dict[str, bytes]:
    return {name: text.encode("latin-1") for name, text in files.items()}


def store_failures(
    by_unit: Sequence[tuple[int, UnconfirmedFailure]],
) -> tuple[list[StoredSuspect], list[StoredSource]]:
    positions: dict[tuple[bytes, tuple[tuple[str, bytes], ...]], int] = {}

    def position(source: Source) -> int:
        return positions.setdefault((source.data, tuple(source.files.items())), len(positions))

    suspects = [
        StoredSuspect(
            unit,
            store_failure(seen.failure, _as_text(seen.failure.evidence)),
            None if seen.source is None else position(seen.source),
            seen.triggers,
            pack=[position(source) for source in seen.pack],
            earlier=[position(source) for source in seen.earlier],
            is_unoptimised=seen.is_unoptimised,
        )
        for unit, seen in by_unit
    ]
    return suspects, [
        StoredSource(data.decode("latin-1"), _as_text(dict(files))) for data, files in positions
    ]


def load_failures(
    suspects: list[StoredSuspect], stored: list[StoredSource]
) -> dict[int, deque[UnconfirmedFailure]]:
    sources = [Source(source.data.encode("latin-1"), _as_bytes(source.files)) for source in stored]
    by_unit: dict[int, deque[UnconfirmedFailure]] = {}
    for each in suspects:
        seen = UnconfirmedFailure(
            load_failure(each.failure, _as_bytes(each.failure.evidence)),
            None if each.source is None else sources[each.source],
            each.triggers,
            pack=tuple(sources[at] for at in each.pack),
            earlier=tuple(sources[at] for at in each.earlier),
            is_unoptimised=each.is_unoptimised,
        )
        by_unit.setdefault(each.unit, deque()).append(seen)
    return by_unit
