import csv
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from fuzz.errors import SetupError
from fuzz.grading.results import Student, load_results
from fuzz.report.canvas import read_roster, upload_for

WRONG_ON_REFUSALS = 'right "$@" 2>/dev/null; [ $? = 1 ] || exit 0; right "$@"'
ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section,Essay (7),Week 3 (42)
,,,,,Manual Posting,Manual Posting
    Points Possible,,,,,10.00,20.00
"Müller, Zoë",11,s11,zmuller@example.edu,A,9,
"Lee, Ann",12,s12,alee,A,,
"Lee, Ann",13,s13,alee2,B,,
"=Smith, Bo",14,s14,bsmith,B,,5
"Ng, Cy",15,s15,cng,B,,5
"""


def upload(tmp_path, text, marks, assignment="Week 3"):
    (tmp_path / "roster.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    students = [Student(name=name, status="graded", findings="f", mark=mark) for name, mark in marks.items()]
    made = upload_for(read_roster(tmp_path / "roster.csv", assignment), students)
    return made.content.decode("utf-8-sig").splitlines(), made.remarks


def test_canvas_gets_its_own_columns_back_and_the_marks_on_its_scale(tmp_path):
    marks = {"zoe-muller": 87.5, "leeann_13_991_hw": 100, "ann lee": 50, "BSmith": 0, "eve": 1, "cng": None}
    lines, remarks = upload(tmp_path, ROSTER, marks)
    assert lines == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Week 3 (42)",
        "Points Possible,,,,,20.00",
        '"Müller, Zoë",11,s11,zmuller@example.edu,A,17.50',
        '"Lee, Ann",13,s13,alee2,B,20.00',
        '"\'=Smith, Bo",14,s14,bsmith,B,0.00',
    ]
    assert remarks == ["ann lee fits several rows", "eve fits no row", "cng has no mark yet"]


def test_the_scale_is_read_in_any_language_and_never_guessed(tmp_path):
    lines, _ = upload(tmp_path, ROSTER.replace("Points Possible", "Mögliche Punkte"), {"cng": 50})
    assert lines[-1].endswith(",10.00")
    with pytest.raises(SetupError, match="Points Possible of 'Week 3"):
        upload(tmp_path, ROSTER.replace("20.00", '"1,000"'), {"cng": 50})


def test_semicolons_split_names_and_a_new_assignment(tmp_path):
    lines, remarks = upload(
        tmp_path, "LastName;FirstName;ID;Section\nLee;Ann;1;A\nNg;Cy;2;A\n", {"annlee": 99.5}, "New"
    )
    assert (lines[0], lines[2], remarks) == (
        "LastName;FirstName;ID;Section;New",
        "Lee;Ann;1;A;99.50",
        ["Ng Cy has no submission"],
    )


@pytest.mark.parametrize("content", [b"", b"name,mark\nann,1\n", "Student,ID\nZoë,1".encode("latin-1")])
def test_a_file_that_is_no_roster_is_refused(tmp_path, content):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(SetupError, match="roster"):
        read_roster(tmp_path / "roster.csv", "Week 1")


def test_each_student_gets_a_mark_feedback_and_a_row_and_a_latecomer_changes_none_of_them(
    student, grade, fuzz
):
    student("Zoë", WRONG_ON_REFUSALS), student("bob")
    Path("roster.csv").write_text("Student,ID,Section\nZoë,1,A\n", encoding="utf-8")
    ran = grade("--seed 123456 --canvas roster.csv", shrink=True)
    before = load_results(Path("grades"))
    zoe, bob = before.students
    assert zoe.mark < bob.mark == 100 and before.version and "not in canvas.csv: bob fits no row" in ran.out
    assert Path("grades/canvas.csv").read_text("utf-8-sig").splitlines()[-1] == f"Zoë,1,A,{zoe.mark:.2f}"
    assert Path("grades/results.csv").read_bytes().startswith(b"\xef\xbb\xbf")

    folder = Path("grades/feedback", Path(zoe.findings).name)
    held = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"bob" not in held and b"123456" not in held
    assert {path.name for path in (folder / "tests").iterdir()} <= {each.test for each in zoe.failed_tests}
    assert json.loads((folder / "results.json").read_text())["score"] == zoe.mark
    assert (
        fuzz(f"check {folder}/tests --compiler class/Zoë/mlc --dialect classic --week 1 --only run").code == 1
    )
    assert fuzz(f"replay --corpus {folder}/findings --compiler class/bob/mlc").code == 0

    shutil.rmtree("class"), student("cat")
    grade("--seed 123456")
    assert load_results(Path("grades")).students[:2] == before.students
    with open("grades/results.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["student"] for row in csv.DictReader(file)] == ["Zoë", "bob", "cat"]


def test_a_resubmission_that_only_adds_a_file_is_graded_anew_and_its_old_feedback_goes(student, grade):
    folder = student("ann", f'if [ -e forgotten ]; then right "$@"; else {WRONG_ON_REFUSALS}; fi')
    assert grade().code == 1 and any(Path("grades/feedback/ann/tests").iterdir())
    (folder / "forgotten").touch(), Path("grades/feedback/ann/notes.txt").write_text("mine")
    assert grade().code == 0
    assert {path.name for path in Path("grades/feedback/ann").rglob("[!.]*.*")} == {
        "index.html",
        "results.json",
        "notes.txt",
    }


def test_the_manuals_autograder_writes_what_gradescope_reads(student, grade, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "grading.md").read_text(encoding="utf-8")
    recipe = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[-1]
    submission = student("ann", WRONG_ON_REFUSALS)
    grade()
    root = tmp_path / "autograder"
    (root / "source").mkdir(parents=True), (root / "results").mkdir()
    shutil.copy("grades/suite.json", root / "source"), shutil.copytree(submission, root / "submission")
    recipe = (
        recipe.replace("/autograder", str(root))
        .replace("--build make", "--no-confine")
        .replace("--week 3", "--week 1")
    )
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-c", recipe], env={**os.environ, "PATH": path}, check=True, timeout=120)
    written = json.loads((root / "results" / "results.json").read_text())
    assert 0 < written["score"] < 100 and sum(
        each["max_score"] for each in written["tests"]
    ) == pytest.approx(100, abs=0.05)


@pytest.mark.slow
def test_what_a_hunt_finds_in_one_submission_is_put_to_all_and_saved(student, grade):
    for name in ("ann", "bob"):
        path = student(name) / "right.py"
        path.write_text(
            path.read_text().replace(
                "return a - b * quotient(a, b)",
                "return a % b" if name == "ann" else "return a - b * quotient(a, b)",
            )
        )
    results = json.loads(grade("--hunt 15 --json").out)
    hunted = {each["name"] for each in results["tests"] if each["hunted"]}
    ann, bob = results["students"]
    assert hunted & {each["test"] for each in ann["failed_tests"]} and bob["total"]["passed"] == 4 + len(
        hunted
    )
    assert "hunted" not in grade("--hunt 15").out
