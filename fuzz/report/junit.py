"""A run as JUnit XML, which CI systems show as a list of tests."""

import time
import typing
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from fuzz.report.finding import safe
from fuzz.report.output import require_writable, write_whole

_FLAG = "--junit"
_LONGEST_TEXT = 50_000


class Outcome(NamedTuple):
    """One test. A failure is the compiler's fault, and an error is not."""

    name: str
    state: typing.Literal["passed", "failure", "error", "skipped"]
    message: str = ""  # One line.
    text: str = ""
    kind: str = ""


INTERRUPTED = Outcome("interrupted", "error", "the run was interrupted, so these results are incomplete")


class Suite:
    def __init__(self, command: str) -> None:
        self._command = command
        self._cases: list[tuple[Outcome, float]] = []
        self._last_added = time.monotonic()

    def add(self, *outcomes: Outcome) -> None:
        """Each is given the time since the one before, so that the times add up to the run's."""
        for outcome in outcomes:
            now = time.monotonic()
            self._cases.append((outcome, now - self._last_added))
            self._last_added = now

    def as_xml(self) -> bytes:
        states = Counter(outcome.state for outcome, _ in self._cases)
        totals = {
            "name": f"fuzz {self._command}",
            "tests": str(len(self._cases)),
            "failures": str(states["failure"]),
            "errors": str(states["error"]),
            "time": f"{sum(seconds for _, seconds in self._cases):.3f}",
        }
        root = ElementTree.Element("testsuites", totals)
        suite = ElementTree.SubElement(root, "testsuite", totals, skipped=str(states["skipped"]))
        suite.extend([self._element(outcome, seconds) for outcome, seconds in self._cases])
        ElementTree.indent(root)
        document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
        return document + b"\n"

    def _element(self, outcome: Outcome, seconds: float) -> ElementTree.Element:
        # XML cannot hold most control characters even as references. `safe` spells them out.
        case = ElementTree.Element(
            "testcase", classname=f"fuzz.{self._command}", name=safe(outcome.name), time=f"{seconds:.3f}"
        )
        text = safe(outcome.text, _LONGEST_TEXT)
        if outcome.state != "passed":
            kind = {"type": safe(outcome.kind)} if outcome.kind else {}
            ElementTree.SubElement(case, outcome.state, kind, message=safe(outcome.message)).text = text
        elif text:
            ElementTree.SubElement(case, "system-out").text = text
        return case


@contextmanager
def recording(path: Path | None, command: str) -> Iterator[Suite]:
    """A suite that is written to `path` however the block ends. A run that stops early never looks clean."""
    suite = Suite(command)
    if path is None:
        yield suite
        return
    require_writable(path, _FLAG)
    try:
        yield suite
    except KeyboardInterrupt:
        suite.add(INTERRUPTED)
        raise
    except Exception as error:
        suite.add(Outcome("stopped", "error", str(error).partition("\n")[0], str(error)))
        raise
    finally:
        write_whole(path, suite.as_xml(), _FLAG)
