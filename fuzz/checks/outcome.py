"""The three ways in which a check can end, and their sums. Only `Passed` is evidence that all is well."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from fuzz.checks.failure import Failure
from fuzz.source import Source
from oracle.limits import Refused


class Reason(NamedTuple):
    """Why a case can go unjudged. One that is not `is_on_purpose` means that we tried and could not."""

    sentence: str
    is_on_purpose: bool = False


# The names are keys of `--json` and of the campaign state.
REASONS: dict[str, Reason] = {
    "left_out_as_disputed": Reason("a correct compiler could answer either way (see --disputed)", True),
    "not_asked": Reason("it needs a command or an op that is not being tested", True),
    "later_week": Reason("it needs a later week", True),
    "other_dialect": Reason("it is in a dialect that the compiler does not speak", True),
    "week_1_rules": Reason("it rests on a budget or ban of week 1, which the compiler has left behind", True),
    "no_result": Reason("its outputs fault, so it has no defined result", True),
    "language_race": Reason("the digit rule accepts it, and yet its blocks or threads may race", True),
    "steered_away": Reason("it would only have met a known time-out or limit again", True),
    "replay_share": Reason(
        "it is a saved finding that had no turn before the search; see `fuzz replay`", True
    ),
    "unwritten": Reason("it needs a command or an op that the compiler refuses"),
    "broken": Reason("it needs a command that fails even on a trivial file"),
    "not_started": Reason("the submission does not build, or does not start"),
    "unsupported": Reason("it asks for something that uirfuzz cannot check"),
    "judge_crashed": Reason("the judge crashed on it"),
    "judge_hung": Reason("the judge hung on it, or ran into another limit"),
    "judge_wavered": Reason("the judge gave it one verdict, and then another"),
    "official": Reason("it or the compiler is of the official course's language, which needs --judge"),
    "too_large": Reason("it is past the oracle's limits"),
    "no_c_compiler": Reason("it needs a C compiler, and none works here"),
    "no_sanitizer": Reason("it needs the strict build, which did not work here"),
    "failed_pack": Reason("it shared a file with a program that failed"),
    "unconfirmed": Reason("it failed once, and passed when it was run again alone"),
    "unexamined": Reason("it failed once, and was never run again"),
    "excused_timeouts": Reason("it timed out while even a trivial file was slow"),
    "changed": Reason("it failed while the compiler was being edited or rebuilt"),
    "denied": Reason("it failed for want of something that confinement denies"),
    "miscompiled": Reason("the C is right unoptimised, and the C compiler's optimiser gets it wrong"),
    "unfinished": Reason("the run ended, or the compiler ran into a limit, before its turn came"),
    "lost": Reason("its worker died, or uirfuzz itself failed on it"),
    "damaged": Reason("its folder is damaged"),
    "no_compiler": Reason("no compiler was named"),
    "unrepeatable": Reason("a pass would not show that the failure is gone"),
}


@dataclass(frozen=True)
class Passed:
    """The compiler was asked, and its answer was right. `note` is worth telling a reader."""

    note: str = ""


@dataclass(frozen=True)
class Failed:
    """The compiler's answer was wrong, in one way or several. The other fields say how to see that again."""

    failures: tuple[Failure, ...]
    # The program, with the failing input as its data. None if it is not known which of a pack is to blame.
    source: Source | None
    pack: tuple[Source, ...] = ()  # The programs that shared one file.
    earlier: tuple[Source, ...] = ()  # The files that came before it in the same call.


@dataclass(frozen=True)
class NotJudged:
    """Nothing was shown either way. `reason` is a key of REASONS, and `detail` a more exact sentence."""

    reason: str
    detail: str = ""

    def __str__(self) -> str:
        return self.detail or REASONS[self.reason].sentence


Outcome = Passed | Failed | NotJudged


def why_refused(error: Refused) -> NotJudged:
    return NotJudged(getattr(error, "reason", "too_large"), str(error))


def failures_in(outcome: Outcome) -> tuple[Failure, ...]:
    return outcome.failures if isinstance(outcome, Failed) else ()


def word_for(outcome: Outcome) -> str:
    """As JSON gives it, under the key `outcome`."""
    return {Passed: "passed", Failed: "failed", NotJudged: "not_judged"}[type(outcome)]


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome of a file as a whole, given those of its checks. It passes only if all of them do."""

    def rank(outcome: Outcome) -> int:
        if isinstance(outcome, NotJudged):
            return 1 if REASONS[outcome.reason].is_on_purpose else 2
        return 3 if isinstance(outcome, Failed) else 0

    return max(outcomes, key=rank, default=NotJudged("not_asked"))


class Counts(Struct, frozen=True):
    """A tally as every JSON file gives it, under the key `outcomes`."""

    passed: int
    failed: int
    not_judged: int
    reasons: dict[str, int]


@dataclass
class Tally:
    """How many passed, how many failed, and how many were not judged for each reason."""

    passed: int = 0
    failed: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    partly_passed: int = 0  # Those of the not judged that passed the checks which could be made.

    @property
    def not_judged(self) -> int:
        return sum(self.reasons.values())

    @property
    def undecided(self) -> int:
        """Those that should have been judged, and could not be."""
        return sum(count for name, count in self.reasons.items() if not REASONS[name].is_on_purpose)

    def counts(self) -> Counts:
        return Counts(self.passed, self.failed, self.not_judged, dict(sorted((+self.reasons).items())))

    def add(self, *checks: Outcome) -> None:
        """Count one file or finding, given the outcomes of its checks."""
        outcome = worst(checks)
        if isinstance(outcome, NotJudged):
            self.reasons[outcome.reason] += 1
            self.partly_passed += any(isinstance(check, Passed) for check in checks)
        self.passed += isinstance(outcome, Passed)
        self.failed += isinstance(outcome, Failed)

    def shortfall(self) -> str | None:
        """Why a run over files or findings is no all-clear, even if none of them failed."""
        if not (self.passed or self.failed or self.partly_passed):
            return "nothing was tested"
        return f"{self.undecided:,} could not be judged" if self.undecided else None
