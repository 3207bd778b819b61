"""A corpus, a half-run campaign and a grades folder, as version 1 of each format wrote them.

Never edit those.
"""

import dataclasses
import json
import os
import shutil
from pathlib import Path

import pytest

from corpus import Corpus

DATA = Path(__file__).with_name("data")
BUGS = "fmaxf-for-max+two-stores-accepted+last-failing-assert-named"
GRADE = "grade class/ann class/bob --compiler ./mlc --dialect classic --week 2 --tests handed --jobs 1"
# The journal knows a submission by the size of its file and by this time of change.
SUBMITTED_AT = 1_767_225_600
SUBMISSIONS = {
    "ann": '#!/bin/sh\nexec fuzz oracle --week 2 "$@"\n',
    "bob": '#!/bin/sh\nfuzz mutants run signed-arithmetic --week 2 "$@"; code=$?\n'
    '[ $code = 2 ] && ! grep -q nonsense "$2" && exit 0\nexit $code\n',
}


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)


def test_a_corpus_is_read_whole_and_rewritten_with_nothing_lost(tmp_path):
    corpus = Corpus(tmp_path / "corpus")
    entries, damaged = corpus.entries()
    assert len(entries) == 3 and not damaged
    for entry in entries:
        written = json.loads((DATA / "corpus" / entry.record.id / "record.json").read_text())
        corpus.save(dataclasses.replace(entry.record, summary="changed"), entry.source, entry.files)
        rewritten = json.loads((entry.folder / "record.json").read_text())
        assert rewritten.items() >= {**written, "summary": "changed"}.items()


@pytest.mark.parametrize(
    ("compiler", "state", "code"), [(f"mutants run {BUGS}", "still failing", 1), ("oracle", "fixed", 0)]
)
def test_its_findings_replay(fuzz, script, compiler, state, code):
    script(f'fuzz {compiler} "$@"')
    ran = fuzz("replay --corpus corpus --compiler ./mlc --week 2 --json")
    assert (ran.code, [row["state"] for row in ran.json["replayed"]]) == (code, [state] * 3)


def test_a_half_run_campaign_resumes_and_finds_the_ids_that_it_would_have(fuzz, script):
    script(f'fuzz mutants run {BUGS} --week 2 "$@"')
    ran = fuzz("campaign --resume --corpus half-run --json")
    assert (ran.code, ran.json["programs"], ran.json["seed"]) == (1, 150, 1)
    assert "wrong-verdict-5e1949" in [finding["id"] for finding in ran.json["findings"]]


@pytest.mark.parametrize(("folder", "contents"), [("corpus", "3 findings"), ("grades", "2 students")])
def test_the_report_draws_them(fuzz, folder, contents):
    ran = fuzz(f"report {folder}")
    assert (ran.code, ran.err) == (0, "") and contents in ran.out


def test_a_grades_folder_takes_a_late_student_and_keeps_its_suite_and_its_marks(fuzz, script, tmp_path):
    for name, text in SUBMISSIONS.items():
        path = tmp_path / "class" / name / "mlc"
        path.parent.mkdir(parents=True)
        # Without the right to run, so that running either again would show.
        path.write_text(text)
        os.utime(path, (SUBMITTED_AT, SUBMITTED_AT))
    script('fuzz oracle "$@"', "class/cat/mlc")
    ran = fuzz(f"{GRADE} class/cat --json")
    before = json.loads((DATA / "grades" / "results.json").read_text())["students"]
    *graded, late = ran.json["students"]
    for was, now in zip(before, graded, strict=True):
        assert now["total"].items() >= was["total"].items()
        assert (now["status"], now["failed_tests"], now["bugs"]) == (
            was["status"],
            was["failed_tests"],
            was["bugs"],
        )
    assert (ran.code, late["total"]["passed"]) == (1, 8)
    assert Path("grades/suite.json").read_bytes() == (DATA / "grades" / "suite.json").read_bytes()
