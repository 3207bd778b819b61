"""The slowest call of a run, where it came near the grader's limit."""

from msgspec import Struct

from fuzz.compilers.compiler import GRADER_SECONDS
from fuzz.text import safe


class SlowestCall(Struct):
    """In `--json`."""

    seconds: float
    command: str
    path: str

    def __str__(self) -> str:
        took = f"{self.command} took {self.seconds:.1f} s on {safe(self.path)}"
        return f"slowest call: {took}, and the grader allows {GRADER_SECONDS:g} s"
