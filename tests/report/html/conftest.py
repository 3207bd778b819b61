import json
from dataclasses import replace

import pytest

from corpus import Corpus, Record, make_id
from fuzz.grading import results as graded
from fuzz.grading.questions import Answer, Question
from fuzz.grading.suite import Plan, Suite
from fuzz.report.feedback import save_feedback
from fuzz.source import Source


@pytest.fixture
def typed():
    """What a student might put in any name or message, and how it must be shown."""
    markup = "<script>document.title='x'</script>\"'><img src=x onerror=alert(1)>{{ 7*7 }}=A1[red]"
    return markup + "\x1b[2J\u202e\0\udcff", markup + r"\x1b[2J\u202e\x00\udcff"


@pytest.fixture
def save(tmp_path):
    """Saves a finding whose statements are parted by semicolons."""

    def save_finding(program, corpus="findings", code=None, **fields):
        source = program.replace("; ", "\n").encode(errors="backslashreplace") + b"\n"
        fields = {"kind": "wrong-output", "dialect": "classic", "week": 6, **fields}
        record = Record(id=make_id(fields["kind"], source), **fields)
        files = {"kernel.c": code.encode(errors="backslashreplace")} if code else {}
        return Corpus(tmp_path / corpus).save(record, source, files)

    return save_finding


@pytest.fixture
def log_status(tmp_path):
    def log(*changes):
        usual = {"format": 1, "campaign": "first", "seconds": 10, "programs": 50, "kernels": 20}
        usual |= {"distinct_findings": 0, "coverage": {"op": [5, 10], "rule": [1, 4]}}
        (tmp_path / "findings").mkdir(exist_ok=True)
        with (tmp_path / "findings" / "status.jsonl").open("a") as file:
            file.writelines(json.dumps(usual | change) + "\n" for change in changes)

    return log


@pytest.fixture
def hostile_corpus(save, log_status, typed, tmp_path):
    """Every text is hostile. It has each blame, a marked line of C, and a picture of a long buffer."""
    text, _ = typed
    everywhere = dict.fromkeys(("compiler", "summary", "expected", "actual", "rule", "stderr"), text)
    notes = (f"kernel.c line 2: {text}", "x" * 500)
    save(f"# {text}", code=f"int a;\n// {text}\n", blame="hidden", notes=notes, **everywhere)
    save("%t = assert 1 1", blame="disputed", disputed_rows=(text,), dialect=text)
    save(
        "%a = buffer 4096 dtype=f32 slot=0; %v = shrink %a 2500 shape=[]; "
        "%s = store %v 1.5; %n = after %a %s",
        summary="slot 0, element 500: expected 0.0, your kernel left 1.5",
        actual="<b>1.5",
    )
    name = text.removesuffix("\udcff")
    log_status({"campaign": name}, {"seconds": 5}, {"distinct_findings": 3, "coverage": {name: [1, 2]}})
    (tmp_path / "findings" / "<i>\x1b").mkdir()
    return tmp_path / "findings"


@pytest.fixture
def graded_class(save, typed, tmp_path):
    """Two students share a bug, one of them has a hidden one too, one is right and one does not build."""
    text, _ = typed

    def bug(student, key, tests, counts=True):
        blame = "firm" if counts else "hidden"
        record = save(f"# {key}", f"class/{student}", summary=text, blame=blame).record
        fields = {"kind": record.kind, "blame": blame, "command": "run", "summary": text, "statements": 1}
        return graded.DistinctBug(key=key, id=record.id, shrunk=True, counts=counts, tests=tests, **fields)

    def student(name, folder, tally, status="graded", **fields):
        tallies = {"total": tally, "by_week": {2: tally}, "by_topic": {"views": tally}}
        return graded.Student(name=name, status=status, findings=folder, **tallies, **fields)

    adas = (bug("a", "a masked read", ("t3",), counts=False), bug("a", "nested views", ("t1", "t2")))
    charge = graded.Charge(stage="values", cause=text, points=38.5, is_broken=True, tests=("t1", "t2"))
    students = (
        student(
            "ada",
            "a",
            graded.Score(1, 2),
            bugs=adas,
            mark=61.5,
            by_stage={"values": graded.StageMark(61.5, 100)},
            charges=(charge,),
        ),
        student(text, "b", graded.Score(2, 1), bugs=(bug("b", "nested views", ("t1",)),)),
        student("cy", "c", graded.Score(3)),
        student("di", "d", graded.Score(not_run=3), "does-not-build", detail=text, build_log="d.log"),
    )
    (tmp_path / "class" / "t1.uir").write_text("%unclear = assert 1 1\n")
    about = {"week": 2, "topic": "views", "command": "run", "expected": "pass"}
    unclear = graded.SuiteTest(name="t1", file="t1.uir", ran=3, failed=2, likely_unclear=True, **about)
    handed_in = graded.HandedInTest(name=text, author="cy", ruling="accepted", breaks=("ada", text))
    results = graded.Results(
        dialect="classic", week=2, seed=1, students=students, tests=(unclear,), handed_in=(handed_in,)
    )
    graded.save_results(tmp_path / "class", results)
    return tmp_path / "class"


@pytest.fixture
def feedback(graded_class):
    """The folder of the student who has a mark."""
    results, facts = (
        graded.load_results(graded_class),
        {"week": 2, "topic": "values", "command": "run", "answer": Answer("pass")},
    )
    suite = Suite(
        Plan("classic", 2, 1),
        tuple(Question(name=f"t{at}", source=Source(b"%t = assert 1 1"), **facts) for at in (1, 2, 3)),
    )
    failed = graded.FailedTest(test="t1", bug="nested views", kind="wrong-output", summary="", counts=True)
    save_feedback(graded_class, suite, results, replace(results.students[0], failed_tests=(failed,)))
    return graded_class / "feedback" / "a"
