"""Failures and findings as the campaign state and the grading journal hold them.

Each field is a stored key.
"""

from typing import Generic, Literal, TypeVar

from msgspec import Struct

from corpus.explanation import Explanation
from fuzz.checks.failure import Failure
from fuzz.findings.finding import Finding
from fuzz.source import Source

# The journal writes bytes in base64, and the campaign state as Latin-1 text.
Bytes = TypeVar("Bytes", bytes, str)
_WRONGLY: dict[str, Literal["accepted", "refused"]] = {"accepted": "accepted", "invalid": "refused"}


class StoredFailure(Struct, Generic[Bytes]):
    check: str
    kind: str
    detail: str
    summary: str
    expected: str
    actual: str
    rule: str
    cause: str
    is_hidden: bool
    notes: tuple[str, ...]
    stderr: str
    evidence: dict[str, Bytes]


class StoredFinding(Struct):
    source: Source
    failure: StoredFailure[bytes]
    triggers: frozenset[str]
    static_rule: str | None
    disputed_rows: tuple[str, ...]
    statements: int
    week: int
    file_name: str
    original: "StoredFinding | None"
    is_minimal: bool
    repeats: int
    repeats_failed: int
    explanation: Explanation | None = None
    judged_as: str | None = None


def store_failure(failure: Failure, evidence: dict[str, Bytes]) -> StoredFailure[Bytes]:
    texts = (failure.summary, failure.expected, failure.actual, failure.rule, failure.cause)
    rest = (failure.is_hidden, failure.notes, failure.stderr, evidence)
    return StoredFailure(failure.check, failure.kind, failure.detail, *texts, *rest)


def load_failure(stored: StoredFailure[Bytes], evidence: dict[str, bytes]) -> Failure:
    texts = (stored.summary, stored.expected, stored.actual, stored.rule, stored.cause)
    rest = (stored.is_hidden, stored.notes, stored.stderr, evidence)
    # The format has no key for this: a wrong verdict's detail ends in what the compiler did.
    did = stored.detail.rpartition("->")[2] if stored.kind == "wrong-verdict" else ""
    wrongly = _WRONGLY.get(did)
    return Failure(stored.check, stored.kind, stored.detail, *texts, *rest, wrongly)


def store_finding(finding: Finding) -> StoredFinding:
    return StoredFinding(
        finding.source,
        store_failure(finding.failure, dict(finding.failure.evidence)),
        *(finding.triggers, finding.static_rule, finding.disputed_rows, finding.statements, finding.week),
        finding.file_name,
        None if finding.original is None else store_finding(finding.original),
        *(finding.is_minimal, finding.repeats, finding.repeats_failed, finding.explanation),
        finding.judged_as,
    )


def load_finding(stored: StoredFinding) -> Finding:
    return Finding(
        stored.source,
        load_failure(stored.failure, stored.failure.evidence),
        *(stored.triggers, stored.static_rule, stored.disputed_rows, stored.statements, stored.week),
        stored.file_name,
        None if stored.original is None else load_finding(stored.original),
        *(stored.is_minimal, stored.repeats, stored.repeats_failed, stored.explanation),
        stored.judged_as,
    )
