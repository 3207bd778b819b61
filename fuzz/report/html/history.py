"""The campaigns that a corpus's status file tells of."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from corpus import Damaged
from fuzz.campaign.state import STATUS_FILE
from fuzz.errors import SetupError
from fuzz.report.figures import STATUS_FORMAT
from fuzz.text import plural, safe

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


@dataclass(frozen=True)
class _Versioned:
    format: int


@dataclass(frozen=True)
class Status:
    """One line of the file. docs/campaigns.md explains the keys."""

    campaign: str
    seconds: Annotated[float, msgspec.Meta(ge=0, le=1e12)]
    programs: _Count
    kernels: _Count
    coverage: dict[str, tuple[_Count, _Count]]
    distinct_findings: _Count


def read_history(corpus: Path) -> tuple[list[list[Status]], list[Damaged]]:
    """Each campaign's lines in order of time. The campaign that wrote last comes first."""
    path = corpus / STATUS_FILE
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return [], []
    except OSError as error:
        return [], [Damaged(path, f"it cannot be read ({error.strerror})")]
    campaigns: dict[str, list[Status]] = {}
    unreadable = 0
    for line in filter(bytes.strip, reversed(lines)):
        try:
            if msgspec.json.decode(line, type=_Versioned).format > STATUS_FORMAT:
                raise SetupError(safe(f"{path} was written by a newer uirfuzz: upgrade to report on it"))
            status = msgspec.json.decode(line, type=Status)
        except (msgspec.DecodeError, ValueError, RecursionError):
            unreadable += 1
        else:
            campaigns.setdefault(status.campaign, []).insert(0, status)
    # After a kill, a resumed campaign's clock can step back.
    ordered = [sorted(each, key=lambda status: status.seconds) for each in campaigns.values()]
    damage = Damaged(path, f"{plural(unreadable, 'line')} cannot be read; the others are shown")
    return ordered, [damage] if unreadable else []
