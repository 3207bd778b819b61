"""Failures that show only when a compiler gets several files in one call."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.checks.bench import Bench
from fuzz.checks.case import Case
from fuzz.checks.failure import Failure
from fuzz.checks.verdicts import verdict_failure
from fuzz.source import Source

_EARLIER_FILE = "before-{}.uir"


def batch_failure(bench: Bench, earlier: Sequence[Source], case: Case) -> Failure | None:
    """How `case` fails as the last file of a call."""
    failure = verdict_failure(case, bench.verdicts([*earlier, case.source])[-1])
    if failure is None:
        return None
    evidence = {_EARLIER_FILE.format(at): source.data for at, source in enumerate(earlier, start=1)}
    return replace(
        failure,
        check="batch",
        kind="state-leak",
        detail="",
        summary=f"right alone, but after {' '.join(evidence)} in the same call: {failure.summary}",
        rule="each file of a call is judged by itself: no state leaks from one to the next",
        cause="state-leak",
        evidence=evidence,
    )


def earlier_files(files: dict[str, bytes]) -> list[Source]:
    """The files that went before a saved state leak, taken out of its evidence."""
    earlier: list[Source] = []
    while (name := _EARLIER_FILE.format(len(earlier) + 1)) in files:
        earlier.append(Source(files.pop(name)))
    return earlier


def fewest_earlier(bench: Bench, earlier: Sequence[Source], case: Case) -> list[Source]:
    """As few of the earlier files as still spoil `case`."""
    kept = list(earlier)
    chunk = max(1, len(kept) // 2)
    while True:
        for start in reversed(range(0, len(kept), chunk)):
            fewer = kept[:start] + kept[start + chunk :]
            if fewer and batch_failure(bench, fewer, case):
                kept = fewer
        if chunk == 1:
            return kept
        chunk = max(1, min(chunk, len(kept)) // 2)
