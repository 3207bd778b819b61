"""Whatever a file holds, reading it gives an answer or a named refusal."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from corpus import Corpus, CorpusError, regressions
from fuzz.checks.case import Case
from fuzz.checks.judges import OracleJudge
from fuzz.cli.files import dialects_shown_by
from fuzz.report.explanation import Explanation
from fuzz.source import Source
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.limits import Refused

FIXTURE = Path(__file__).parents[1] / "corpus" / "version-1"
ODD_WORDS = (
    b"[ ] [] = % # - -1 0 2147483648 1e99 nan true shape=[] slot=9 pop=0 \r \n \0 \xff \xef\xbb\xbf".split(
        b" "
    )
)
seeded = settings(
    max_examples=400, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


@st.composite
def mutated(draw, originals):
    """One of the originals, with a few words dropped, or swapped for its own or for odd ones."""
    words = re.split(rb"(\s+|[=\[\]])", draw(st.sampled_from(originals)))
    replacements = st.sampled_from([b"", *words]) | st.sampled_from(ODD_WORDS) | st.binary(max_size=3)
    for _ in range(draw(st.integers(1, 3))):
        words[2 * draw(st.integers(0, len(words) // 2))] = draw(replacements)
    return b"".join(words)


@pytest.mark.parametrize("name", DIALECT_NAMES)
@pytest.mark.parametrize("week", [1, 6])
def test_any_text_is_explained_or_refused(name, week):
    entries, _ = regressions().entries()
    originals = [each.source for each in entries if each.record.dialect == name and len(each.source) < 2000]
    verdicts = set()

    @seeded
    @given(st.binary(max_size=40) | mutated(originals))
    def explain(data):
        try:
            assert dialects_shown_by(data)
            explanation = Explanation(Case(Source(data), get_dialect(name, week), OracleJudge()), week)
            assert all(line.isprintable() for line in explanation.as_lines())
            verdicts.add(explanation.as_json()["verdict"])
        except Refused:
            verdicts.add("refused")

    explain()
    assert "invalid" in verdicts and verdicts & {"pass", "assert_fail"}


def test_any_record_is_read_or_named_as_damaged(tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "corpus")
    (path,) = (tmp_path / "corpus").glob("*/record.json")
    original = path.read_bytes()
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
    values = st.recursive(
        scalars, lambda each: st.lists(each) | st.dictionaries(st.text(max_size=3), each), max_leaves=4
    )
    changes = st.dictionaries(st.sampled_from(sorted(json.loads(original))), values, max_size=2)
    changed = changes.map(lambda fields: json.dumps(json.loads(original) | fields).encode())
    outcomes = set()

    @seeded
    @given(st.binary(max_size=40) | mutated([original]) | changed)
    def read(data):
        path.write_bytes(data)
        try:
            entries, damaged = Corpus(tmp_path / "corpus").entries()
        except CorpusError as error:
            assert "format" in str(error)
        else:
            outcomes.add((len(entries), len(damaged)))
        assert path.read_bytes() == data

    read()
    assert outcomes == {(1, 0), (0, 1)}
