import json
import lzma
import os
from functools import cache
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
# The course's own cases may not be copied into the project.
COURSE_CASES = Path(
    os.environ.get("UIRFUZZ_COURSE_CASES", Path(__file__).parents[2] / "shared" / "conformance")
)


@cache
def _read_cases(origin, dialect):
    if origin == "random":
        text = lzma.decompress((DATA / f"random-{dialect}.jsonl.xz").read_bytes()).decode()
    else:
        path = COURSE_CASES / f"course-{dialect}.jsonl"
        if not path.exists():
            pytest.skip("the course's own cases are absent; set UIRFUZZ_COURSE_CASES to their folder")
        text = path.read_text(encoding="utf-8")
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.fixture
def conformance_cases():
    """A function from ("random" or "course", dialect name) to programs with the reference's answers."""
    return _read_cases
