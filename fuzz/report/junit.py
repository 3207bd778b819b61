"""A run as JUnit XML, which CI systems show as a list of tests."""

import time
import typing
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from fuzz.checks.outcome import Counts, Tally
from fuzz.report.output import JUNIT
from fuzz.text import safe

_LONGEST_TEXT = 50_000


class Row(NamedTuple):
    """One test. A failure is the compiler's fault, and an error is not."""

    name: str
    state: typing.Literal["passed", "failure", "error", "skipped"]
    message: str = ""  # One line.
    text: str = ""
    kind: str = ""  # Of the failure, or the reason why it was not judged.
    is_partly_passed: bool = False


INTERRUPTED = Row("interrupted", "error", "the run was interrupted, so these results are incomplete")


class Suite:
    """The test cases of one run, and its three counts."""

    def __init__(self, command: str) -> None:
        self._command = command
        self.counts: Counts = Tally().counts()
        self._cases: list[tuple[Row, float]] = []
        self._last_added = time.monotonic()

    def add(self, *rows: Row) -> None:
        """Each is given the time since the one before, so that the times add up to the run's."""
        for row in rows:
            now = time.monotonic()
            self._cases.append((row, now - self._last_added))
            self._last_added = now

    def conclude(self, tally: Tally) -> None:
        """For a run over files or findings. Skipped cases must not make a green run of one that exits 2."""
        self.counts = tally.counts()
        if not tally.failed and (why := tally.shortfall()):
            self.add(Row("evidence", "error", why))

    def as_xml(self) -> bytes:
        states = Counter(row.state for row, _ in self._cases)
        totals = {
            "name": f"fuzz {self._command}",
            "tests": str(len(self._cases)),
            "failures": str(states["failure"]),
            "errors": str(states["error"]),
            "time": f"{sum(seconds for _, seconds in self._cases):.3f}",
        }
        root = ElementTree.Element("testsuites", totals)
        suite = ElementTree.SubElement(root, "testsuite", totals, skipped=str(states["skipped"]))
        counts, properties = self.counts, ElementTree.SubElement(suite, "properties")
        three = {"passed": counts.passed, "failed": counts.failed, "not_judged": counts.not_judged}
        for name, count in {**three, **{f"not_judged.{why}": n for why, n in counts.reasons.items()}}.items():
            ElementTree.SubElement(properties, "property", name=name, value=str(count))
        suite.extend([self._element(row, seconds) for row, seconds in self._cases])
        ElementTree.indent(root)
        document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
        return document + b"\n"

    def _element(self, row: Row, seconds: float) -> ElementTree.Element:
        # XML cannot hold most control characters even as references. `safe` spells them out.
        case = ElementTree.Element(
            "testcase", classname=f"fuzz.{self._command}", name=safe(row.name), time=f"{seconds:.3f}"
        )
        text = safe(row.text, _LONGEST_TEXT)
        if row.state != "passed":
            kind = {"type": safe(row.kind)} if row.kind else {}
            ElementTree.SubElement(case, row.state, kind, message=safe(row.message)).text = text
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
    JUNIT.require_writable(path)
    try:
        yield suite
    except KeyboardInterrupt:
        suite.add(INTERRUPTED)
        raise
    except Exception as error:
        suite.add(Row("stopped", "error", str(error).partition("\n")[0], str(error)))
        raise
    finally:
        JUNIT.write(path, suite.as_xml())
