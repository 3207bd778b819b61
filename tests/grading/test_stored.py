import json
import shutil
from pathlib import Path

import pytest

from corpus import CorpusError
from fuzz.checks.outcome import Passed
from fuzz.errors import SetupError
from fuzz.grading.journal import Journal
from fuzz.grading.results import load_results
from fuzz.grading.suite import load_suite

FORMAT_1 = Path(__file__).parent / "data" / "format-1"


def load_journal(folder):
    journal = Journal(folder / "journal.jsonl")
    journal.load()
    return journal


LOADERS = {"results.json": load_results, "suite.json": load_suite, "journal.jsonl": load_journal}


def test_format_1_can_still_be_read():
    results, suite, journal = (load(FORMAT_1) for load in LOADERS.values())
    (student,) = results.students
    assert [test.name for test in results.tests] == [question.name for question in suite.questions]
    failed = [question.name for question in suite.questions if journal.grades[question.key] != Passed()]
    assert failed == [test.test for test in student.failed_tests] != []
    assert {finding.id for finding in journal.shrunk.values()} == {bug.id for bug in student.bugs}
    assert results.handed_in[0].ruling == "accepted"


def test_a_saved_suite_is_used_as_it_is(student, fuzz):
    student("ann")
    Path("grades").mkdir()
    shutil.copy(FORMAT_1 / "suite.json", "grades")
    assert fuzz("grade class/ann --compiler mlc --dialect classic --week 2 --jobs 1").code == 0
    assert Path("grades/suite.json").read_bytes() == (FORMAT_1 / "suite.json").read_bytes()
    assert load_results(Path("grades")).students[0].by_topic["render"].passed > 0


@pytest.mark.parametrize("name", LOADERS)
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{"format": 2}', "has format 2.*upgrade"),
        ('{"format": 1, "week": "3", "test": 1}', "is damaged"),
        ('{"format": 1, "stud', "is damaged"),
        ("[]", "is damaged.*no format version"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, name, content, complaint):
    (tmp_path / name).write_text(content + "\n")
    with pytest.raises(CorpusError, match=complaint):
        LOADERS[name](tmp_path)


def test_results_may_not_point_outside_their_folder(tmp_path):
    document = json.loads((FORMAT_1 / "results.json").read_text())
    document["students"][0]["findings"] = "../elsewhere"
    (tmp_path / "results.json").write_text(json.dumps(document))
    with pytest.raises(SetupError, match="not a path inside"):
        load_results(tmp_path)
