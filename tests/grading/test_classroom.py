import csv
import json
import os
from pathlib import Path

import pytest
from filelock import FileLock

from corpus import Corpus
from fuzz.grading.results import Score, load_results

ACCEPTS_INVALID = 'right "$@"; code=$?; [ $code = 2 ] && exit 0; exit $code'
LENIENT = f'grep -q nonsense "$file" && {{ right "$@"; exit; }}; {ACCEPTS_INVALID}'
COUNTING = 'echo >> calls; right "$@"'


def students(folder="grades"):
    return {student.name: student for student in load_results(Path(folder)).students}


def calls():
    return sum(len(path.read_text()) for path in Path("class").glob("*/calls"))


def test_a_class_is_marked_by_week_and_topic_the_same_at_any_jobs(student, grade):
    student("right")
    student("lenient", LENIENT)
    student("bad-c", '[ "$1" = render ] && { right "$@"; echo "int int;"; exit; }; right "$@"')
    flags = "--week 2 --only run,render,simplify --programs 8"
    ran = grade(f"{flags} --json")
    right, lenient, bad_c = map(students().get, ("right", "lenient", "bad-c"))
    tests = load_results(Path("grades")).tests

    assert ran.code == 1 and ran.json == json.loads(Path("grades/results.json").read_text())
    assert (right.status, right.total, right.bugs) == ("graded", Score(passed=8), ())
    assert right.by_week == {1: Score(passed=4), 2: Score(passed=4)}
    invalid = [test.name for test in tests if test.expected == "invalid"]
    assert [failed.test for failed in lenient.failed_tests] == invalid != []
    assert bad_c.by_topic["render"].failed == bad_c.total.failed > 0
    assert [bug.kind for bug in bad_c.bugs] == ["build-error"]
    rows = {
        row["student"]: row for row in csv.DictReader(Path("grades/results.csv").read_text().splitlines())
    }
    assert (rows["bad-c"]["render_passed"], rows["right"]["week_2_passed"]) == ("0", "4")

    grade(f"{flags} --jobs 3 --out again")
    for name in ("suite.json", "results.json", "results.csv", "failures.csv"):
        assert Path("again", name).read_bytes() == Path("grades", name).read_bytes()


def test_submissions_that_cannot_be_run_are_recorded_and_stop_nobody(student, grade):
    for name, build in {"right": "true", "unbuilt": "echo no rule; exit 2", "missing": "rm mlc"}.items():
        (student(name) / "build").write_text(build)
    (student("silent", "exit 0") / "build").write_text("true")
    (student("hollow", "exec ./absent") / "build").write_text("true")
    assert grade("--build 'sh build'").code == 1
    found = students()
    assert {name: (each.status, each.total.not_run) for name, each in found.items()} == {
        "missing": ("does-not-start", 4),
        "right": ("graded", 0),
        "silent": ("breaks-contract", 0),
        "unbuilt": ("does-not-build", 4),
        "hollow": ("does-not-start", 4),
    }
    assert found["right"].total.passed == 4
    assert Path("grades", found["unbuilt"].build_log).read_text() == "no rule\n"


def test_a_build_that_hangs_does_not_build(student, grade_within):
    student("slow")
    (slow,) = grade_within(1, build="sleep 5", build_seconds=0.1).students
    assert (slow.status, slow.detail) == ("does-not-build", "the build did not finish within 0.1 s")


def test_after_three_time_outs_in_a_row_the_rest_is_not_run(student, grade_within):
    student("hangs", "sleep 5")
    results = grade_within(6, seconds=0.1)
    (hangs,) = results.students
    assert (hangs.status, hangs.total) == ("hangs", Score(failed=3, not_run=3))
    assert [bug.kind for bug in hangs.bugs] == ["timeout"] and results.complete


def test_a_test_that_most_of_the_class_fails_is_flagged(student, grade):
    for name, body in {"a": LENIENT, "b": LENIENT, "c": 'right "$@"', "d": "exit 7", "e": "exit 7"}.items():
        student(name, body)
    ran = grade()
    results = load_results(Path("grades"))
    assert results.likely_unclear == [test for test in results.tests if test.expected == "invalid"] != []
    assert f"{results.likely_unclear[0].file} (" in ran.out and "2 of 3 fail it" in ran.out
    assert [bug.key for bug in students()["a"].bugs] == [bug.key for bug in students()["b"].bugs]


def test_submissions_see_a_clean_environment_and_a_neutral_file_alone(student, grade, hand_in, monkeypatch):
    monkeypatch.setenv("GRADEBOOK", "private")
    monkeypatch.setenv("SHARED", "public")
    folder = student(
        "curious",
        '{ env; ls . "${file%/*}"; cat "$file"; } >> seen; fuzz oracle --dialect bracket "$@"',
    )
    (folder / "build").write_text("env >> seen")
    hand_in("ann/mismatch_sum.uir", "# expect: MISMATCH; %t = assert 3 4  # surely a mismatch")
    ran = grade("--dialect bracket --programs 0 --tests handed --build 'sh build' --env SHARED --env N=1")
    seen = (folder / "seen").read_text()
    assert ran.code == 0 and "%t = assert 3 4" in seen and "case.uir" in seen
    assert "SHARED=public" in seen and "N=1" in seen
    assert "GRADEBOOK" not in seen and "mismatch" not in seen.lower().replace(
        str(folder.parents[1]).lower(), ""
    )
    assert os.environ["GRADEBOOK"] == "private"


def test_shrinking_is_a_later_phase_that_changes_no_count_and_leaves_a_corpus(student, grade, fuzz):
    student("lenient", LENIENT)
    grade()
    before = students()["lenient"]
    assert not load_results(Path("grades")).shrunk
    grade(shrink=True)
    after = students()["lenient"]
    assert (after.total, after.by_topic) == (before.total, before.by_topic)
    assert load_results(Path("grades")).shrunk and all(bug.shrunk for bug in after.bugs)
    assert sum(bug.statements for bug in after.bugs) < sum(bug.statements for bug in before.bugs)
    entries, _ = Corpus(Path("grades", after.findings)).entries()
    assert {entry.record.id for entry in entries} == {bug.id for bug in after.bugs}
    replayed = fuzz(f"replay --corpus grades/{after.findings} --compiler class/lenient/mlc --only run --json")
    assert {row["state"] for row in replayed.json["replayed"]} == {"still failing"}


def test_a_build_that_fails_only_before_shrinking_changes_no_count(student, grade):
    student("lenient", LENIENT)
    grade("--build 'mkdir built'")
    before = students()
    ran = grade("--build 'mkdir built'", shrink=True)
    assert students() == before and "it ran before, and now the build exited" in ran.out


def test_an_interrupted_run_goes_on_where_it_stopped(student, grade):
    student("first", COUNTING)
    signals = f"[ -e once ] || {{ touch once; kill -INT {os.getpid()}; sleep 2; }}"
    student("second", f'[ $(wc -l < ../first/calls) -ge 6 ] && {{ {signals}; }}; right "$@"')
    assert grade("--no-confine").code == 130
    assert not load_results(Path("grades")).complete and students()["second"].status == "unfinished"
    with Path("grades/.progress/second.jsonl").open("a") as journal:
        journal.write('{"format": 1, "te')

    assert grade("--no-confine --resume").code == 0
    assert [each.total for each in students().values()] == [Score(passed=4)] * 2
    assert calls() == 6 and grade("--no-confine").code == 0


def test_only_a_changed_submission_is_graded_anew_unless_all_are_asked_for(student, grade):
    student("steady", COUNTING)
    student("mends", LENIENT)
    assert grade().code == 1
    student("mends")
    ran = grade()
    assert ran.code == 0 and "mends has changed" in ran.out and calls() == 6
    assert students()["mends"].bugs == () and Corpus("grades/findings/mends").entries()[0]
    assert grade("--regrade --env N=1").code == 0 and calls() == 12


def test_changed_options_are_refused(student, grade):
    student("silent", "exit 0")
    grade()
    changes = {
        "--seed 2": "frozen with --seed 1",
        "--week 2": "frozen with --week 1",
        "--stress": "frozen with no --stress",
        "--only run,simplify": "frozen with --only run,",
        "--strict": "graded with no --strict",
        "--compiler mlc": "graded with --compiler ./mlc",
    }
    for flag, complaint in changes.items():
        ran = grade(flag)
        assert ran.code == 2 and complaint in ran.err


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("nobody", "nobody is not a folder"),
        ("--out class/ann/grades", "could read the expected answers"),
        ("--tests class/ann", "could read the expected answers"),
        ("--out class", "holds other files"),
        ("--tests nothing", "is not a folder"),
        ("--tests class", "holds no .uir file"),
        ("--programs 0", "leaves nothing to run"),
        ("--only render", "leaves nothing to test"),
        ("--skip-ops sqrt,spin", "no op 'spin'"),
        ('--build "\'make"', "check its quotes"),
        ("--env 1=2", "write NAME or NAME=VALUE"),
        ("--wrap ./absent", "--wrap: cannot start './absent': no such file"),
        ("--allow absent", "does not exist"),
        ("--resume", "no run to resume"),
        ("--week 7", "week 7 needs the bracket dialect"),
    ],
)
def test_bad_input_gets_one_line(student, grade, flags, complaint):
    student("ann")
    ran = grade(flags)
    assert ran.code == 2 and complaint in ran.err and ran.err.count("\n") == 1


@pytest.mark.parametrize("flags", ["--week 1", "--dialect classic"])
def test_the_week_and_the_dialect_are_required(fuzz, flags):
    ran = fuzz(f"grade . --compiler ./mlc {flags}")
    assert ran.code == 2 and "Missing option" in ran.err


def test_two_runs_cannot_share_a_folder(student, grade):
    student("ann")
    Path("grades/.progress").mkdir(parents=True)
    with FileLock("grades/.progress/lock"):
        assert "another `fuzz grade` is writing" in grade().err


def test_a_class_can_be_graded_on_a_cluster(student, grade, tmp_path):
    distributed = pytest.importorskip("distributed")
    student("lenient", LENIENT)
    grade()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        grade(f"--scheduler {cluster.scheduler_address} --out far")
    assert load_results(Path("far")) == load_results(Path("grades"))
