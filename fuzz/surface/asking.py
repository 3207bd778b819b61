"""Questions that depend on earlier answers, asked side by side so that each round is one call of the judge.

An `Asking[T]` is a generator that yields some files, is sent their verdicts, and in the end returns a T.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TypeVar

from fuzz.surface.tree import Term

T = TypeVar("T")
# None where there was no answer.
Verdicts = Sequence[str | None]
Asking = Generator[list[Term], Verdicts, T]
Ask = Callable[[list[Term]], Verdicts]

ACCEPTED = ("pass", "assert_fail")


def together(askings: Iterable[Asking[T]]) -> Asking[list[T]]:
    waiting = dict(enumerate(askings))
    answers: dict[int, Verdicts] = {}
    results: dict[int, T] = {}
    while True:
        asked: dict[int, list[Term]] = {}
        for at, asking in waiting.items():
            try:
                asked[at] = asking.send(answers[at]) if at in answers else next(asking)
            except StopIteration as end:
                results[at] = end.value
        if not asked:
            return [results[at] for at in sorted(results)]
        verdicts = iter((yield [file for files in asked.values() for file in files]))
        answers = {at: [next(verdicts) for _ in files] for at, files in asked.items()}
        waiting = {at: waiting[at] for at in asked}


def matching(files: Iterable[Term]) -> Asking[list[bool]]:
    return [verdict == "pass" for verdict in (yield list(files))]


def answered(asking: Asking[T], ask: Ask) -> T:
    try:
        files = next(asking)
        while True:
            files = asking.send(ask(files) if files else [])
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
