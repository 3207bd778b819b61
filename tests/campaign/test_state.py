import json
import os
from collections import Counter, deque
from pathlib import Path

import pytest

from corpus import CorpusError
from fuzz.campaign.state import FOLDER, STATUS_FILE, State, latest_unfinished, log_status
from fuzz.campaign.stored import FORMAT, Budget
from fuzz.checks.failure import Failure
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.findings.finding import UnconfirmedFailure
from fuzz.source import Source

# As version 1 wrote it. It must stay readable, so never edit it.
VERSION_1 = """{
"format": 1, "name": "20260101-120000-abcdef", "process": ["elsewhere", 1, 0], "is_over": false,
"options": {"compiler": "./mlc", "dialect": null, "week": 3, "seed": 7, "only": ["run", "render"],
  "skip_ops": [], "disputed": false, "stress": false, "cc": null, "wrap": null, "reference": null},
"budget": {"seconds": 7200.0, "programs": null, "findings": null},
"seconds": 61.5, "first_unfinished": 4, "finished": [6], "lost_units": [2],
"counts": {"programs": 200}, "coverage": {"op:add": 9},
"suspects": [{"unit": 6, "source": 0, "triggers": ["add"], "pack": [], "earlier": [],
  "failure": {"check": "run", "kind": "crash", "detail": "", "summary": "it died", "expected": "",
    "actual": "", "rule": "", "cause": "", "is_hidden": false, "notes": [], "stderr": "", "evidence": {}}}],
"sources": [{"data": "%t = assert 1 1\\n", "files": {}}]
}"""


def write(corpus, text):
    (corpus / FOLDER).mkdir()
    (corpus / FOLDER / "saved.json").write_text(text)


def unconfirmed(data):
    source = Source(data, {"data.bin": bytes(range(256))})
    failure = Failure("run", "crash", "", "it died", notes=("a",), evidence={"kernel.c": b"\xff"})
    return UnconfirmedFailure(
        failure,
        source,
        frozenset({"add"}),
        (source, Source(b"other")),
        (Source(b"earlier"),),
        is_unoptimised=True,
    )


def test_a_state_of_version_1_is_read(tmp_path):
    write(tmp_path, VERSION_1)
    state = latest_unfinished(tmp_path)
    assert state.options == Options("./mlc", week=3, seed=7, only=("run", "render"))
    assert (state.budget, state.seconds, state.lost_units) == (Budget(7200), 61.5, [2])
    assert [index for index in range(8) if not state.is_finished(index)] == [4, 5, 7]
    assert state.held[6][0].source == Source(b"%t = assert 1 1\n")


def test_a_newer_format_is_refused(tmp_path):
    write(tmp_path, json.dumps({"format": FORMAT + 1}))
    with pytest.raises(CorpusError, match="upgrade uirfuzz"):
        latest_unfinished(tmp_path)


@pytest.mark.parametrize("text", ["", "[]", VERSION_1[:200], VERSION_1.replace('"source": 0', '"source": 9')])
def test_a_damaged_state_is_named(tmp_path, text):
    write(tmp_path, text)
    with pytest.raises(CorpusError, match=r"saved\.json is damaged"):
        latest_unfinished(tmp_path)


def test_a_state_comes_back_as_it_was_saved(tmp_path):
    state = State(Options(seed=3, skip_ops=("mul",)), Budget(5.0, 9), counts=Counter(programs=4))
    state.finish(1)
    state.held[1] = deque([unconfirmed(b"\x00\xfe")])
    state.save(tmp_path)
    assert latest_unfinished(tmp_path) == state


def test_failures_in_triage_come_first_and_those_of_unfinished_units_are_dropped(tmp_path):
    state = State(Options(), Budget(5.0), held={0: deque([unconfirmed(b"a")])})
    state.save(tmp_path, [unconfirmed(b"b")])
    assert latest_unfinished(tmp_path).held == {-1: deque([unconfirmed(b"b")])}


def test_a_campaign_that_is_over_is_not_resumed(tmp_path):
    State(Options(), Budget(5.0), is_over=True).save(tmp_path)
    with pytest.raises(SetupError, match="no unfinished campaign"):
        latest_unfinished(tmp_path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_leaves_the_last_state_whole(tmp_path, monkeypatch):
    state = State(Options(), Budget(5.0), seconds=1.0)
    state.save(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: Path("/dev/full").write_bytes(b"x"))
    (tmp_path / STATUS_FILE).symlink_to("/dev/full")
    state.seconds = 2.0
    with pytest.raises(SetupError, match=r"No space left.*--resume"):
        state.save(tmp_path)
    with pytest.raises(SetupError, match="No space left"):
        log_status(tmp_path, b"{}\n")
    assert latest_unfinished(tmp_path).seconds == 1.0
    assert [path.suffix for path in (tmp_path / FOLDER).iterdir()] == [".json"]
