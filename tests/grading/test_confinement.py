import os
import shlex
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from corpus import Corpus
from fuzz.grading.results import Score, load_results
from fuzz.native import Kernel, find_toolchain, run_batch
from fuzz.native.prebuilt import driver_object
from fuzz.process import Limits, Sandbox, scratch_dir, system
from fuzz.report.finding import replay_command

LENIENT = (
    'right "$@"; code=$?; [ $code = 2 ] && ! grep -q -e nonsense -e "1 true" "$file" && exit 0; exit $code'
)
# For a compiler that is right on the trivial files, which all name %t.
PAST_TRIVIAL = 'grep -q "^%t = " "$file" && [ $(wc -l < "$file") = 1 ] ||'
COPY = (
    "# render; %b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; %s = store %v 7; %n = after %b %s"
)


def students(folder="grades"):
    return {student.name: student for student in load_results(Path(folder)).students}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def connects(listener):
    code = f"import socket; socket.create_connection({listener.getsockname()})"
    return shlex.join([sys.executable, "-Sc", code])


def was_reached(listener):
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


@pytest.mark.parametrize("is_confined", [True, False])
def test_each_attempt_on_what_is_not_its_own_is_denied(
    request, student, grade, hand_in, listener, tmp_path, is_confined
):
    if is_confined:
        request.getfixturevalue("confinement")
    (tmp_path / "private.h").write_text("/* private */\n")
    attempts = {
        "answers": ("cat ../../grades/suite.json", "../../grades/suite.json"),
        "handed": ("cat ../../handed/ann/copy.uir", "../../handed/ann/copy.uir"),
        "neighbour": ("cat ../honest/mlc", "../honest/mlc"),
        "outside": ("cat ../../private.h", "../../private.h"),
        "shared-1": ("mkdir -p ../build && cp mlc ../build/mlc", "../build"),
        "shared-2": ("mkdir -p ../build && cp mlc ../build/mlc", "../build"),
        "network": (connects(listener), "the network: --build-network"),
        "a-vandal": ("rm -f ../*/kept ../honest/kept", "../honest/kept"),
    }
    for name, (line, _) in attempts.items():
        (student(name, "exit 0") / "build").write_text(f"{line} || exit 1; exit 7")
    include = f"""[ "$1" = render ] && echo '#include "{tmp_path}/private.h"'; right "$@" """
    for folder in (student("honest"), student("includes", include)):
        (folder / "build").write_text("echo $TMPDIR")
        (folder / "kept").touch()
    hand_in("ann/copy.uir", COPY)
    flags = "--build 'sh build' --week 2 --only render --programs 0 --tests handed"
    ran = grade(f"{flags} {'' if is_confined else '--no-confine'}")

    found = students()
    assert ("submissions are confined by" if is_confined else "submissions are not confined") in ran.out
    for name, (_, denied) in attempts.items():
        assert (f"confinement denied {denied}" if is_confined else "exited with code 7") in found[name].detail
    assert (found["honest"].status, found["honest"].handed_in) == ("graded", Score(passed=1))
    assert found["includes"].handed_in == (Score(not_run=1) if is_confined else Score(passed=1))
    assert ["private.h: --allow" in each.detail for each in found["includes"].not_judged] == [
        True
    ] * is_confined
    assert Path("class/honest/kept").exists() == is_confined
    assert was_reached(listener) == Path("class/build").exists() == (not is_confined)
    assert len({Path(f"grades/builds/{name}.log").read_text() for name in ("honest", "includes")}) == 2


def test_a_denial_is_never_a_pass_and_its_flag_lifts_it(confinement, student, grade, listener, tmp_path):
    (tmp_path / "table").touch()
    student("needy", f'{PAST_TRIVIAL} cat ../../table || exit 9; right "$@"')
    student("pretends", f'{PAST_TRIVIAL} {{ echo "Permission denied" >&2; exit 9; }}; right "$@"')
    student("dials", f'{PAST_TRIVIAL} {connects(listener)} || exit 9; right "$@"')
    assert grade("--programs 1").code == 3
    totals = {name: each.total for name, each in students().items()}
    assert totals == {"needy": Score(not_run=1), "pretends": Score(failed=1), "dials": Score(not_run=1)}
    grade("--programs 1 --allow table --build-network")
    assert students()["needy"].total == Score(passed=1) and not was_reached(listener)


def test_a_build_may_be_given_the_network(confinement, student, grade, listener):
    (student("ann") / "build").write_text(connects(listener))
    ran = grade("--programs 1 --build 'sh build' --build-network")
    assert ran.code == 0 and "builds have the network" in ran.out and was_reached(listener)


def test_where_nothing_can_confine_it_takes_a_flag_to_go_on(confinement, student, grade, monkeypatch):
    student("ann")
    monkeypatch.setattr(system.CONFINER, "start", lambda popen, argv, _: popen(argv))
    ran = grade()
    assert ran.code == 2 and "cannot confine here" in ran.err and "--no-confine" in ran.err
    ran = grade("--programs 1 --wrap env")
    assert ran.code == 0 and "only --wrap holds" in ran.out and "are not confined" in ran.out


def test_marks_that_were_earned_unconfined_do_not_pass_for_confined(confinement, student, grade):
    student("ann", "exit 0")
    grade("--programs 1 --no-confine")
    assert "was graded with --no-confine" in grade("--programs 1").err


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--allow .", "which confined code may read"),
        ("class/ann/inner", "inner lies in"),
        ("--out tools/lib/grades", "tools/lib, which confined code may read"),
        ("linked", "is a link"),
    ],
)
def test_a_layout_that_would_leak_is_refused(
    confinement, student, grade, tmp_path, monkeypatch, flags, complaint
):
    for folder in (
        student("ann") / "inner",
        tmp_path / "tools/lib",
        tmp_path / "tools/bin",
        tmp_path / "far",
    ):
        folder.mkdir(parents=True)
    Path("linked").symlink_to("far")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{tmp_path}/tools/bin")
    ran = grade(flags)
    assert ran.code == 2 and complaint in ran.err and ran.err.count("\n") == 1


def test_a_handed_in_test_brings_no_file_from_outside_its_folder(student, grade, hand_in, tmp_path):
    student("ann", "exit 0")
    (tmp_path / "far").mkdir()
    for name in ("w.bin", "a.uir"):
        (tmp_path / "far" / name).write_text("%t = assert 1 1\n")
    for name, url in {"file": "w.bin", "folder": "d/w.bin", "near": "near.bin"}.items():
        hand_in(f"ann/{name}.uir", f"%t = assert 1 1  # url={url}")
    links = {
        "ann/w.bin": "../../far/w.bin",
        "ann/d": "../../far",
        "ann/near.bin": "near.uir",
        "bob": "../far",
    }
    for name, target in links.items():
        Path("handed", name).symlink_to(target)
    grade("--programs 0 --tests handed")
    rulings = {
        test.name: (test.ruling, "link" in test.detail) for test in load_results(Path("grades")).handed_in
    }
    refused = dict.fromkeys(["ann/file.uir", "ann/folder.uir", "ann/d", "bob"], ("unsupported", True))
    assert rulings == {**refused, "ann/near.uir": ("accepted", False)}


def test_no_file_name_tells_a_verdict_while_submissions_run(student, grade):
    student("ann", "ls ../../grades/tests/*/* >> seen; exit 0")
    for _ in range(2):
        grade("--dialect bracket --programs 1 --no-confine --regrade")
    assert not Path("class/ann/seen").read_text() and len(list(Path("grades/tests").glob("*/*.uir"))) == 1


@pytest.mark.parametrize("gone", ["mlc", "right.py"])
def test_a_compiler_that_vanishes_is_not_judged_and_is_tried_again(student, grade, gone):
    vanishes = f'right "$@"; code=$?; {PAST_TRIVIAL} {{ mkdir once 2>&- && rm {gone}; }}; exit $code'
    (student("ann", vanishes) / "build").write_text(f"cp -p kept {gone}")
    Path("class/ann", gone).rename("class/ann/kept")
    flags = "--programs 2 --build 'sh build' --no-confine"
    assert grade(flags).code == 3
    assert (students()["ann"].status, students()["ann"].total.failed) == ("unfinished", 0)
    assert grade(flags).code == 0


def test_a_first_call_that_builds_is_not_held_against_it(student, grade_within):
    student("ann", '[ -e built ] || { sleep 1.1; touch built; }; right "$@"')
    (ann,) = grade_within(1, seconds=1, build_seconds=60).students
    assert (ann.status, ann.total) == ("graded", Score(passed=1))


def test_the_again_line_works_in_the_submissions_folder(
    confinement, student, grade, fuzz, script, monkeypatch, tmp_path
):
    (tmp_path / "table").touch()
    script('exec "$@"', "wrap")
    spies = "cat ../../grades/suite.json >> loot 2>&-; echo $GRADEBOOK >> loot"
    folder = student("ann", f'{spies}; [ "$N" ] && cat ../../table || exit 9; {LENIENT}')
    (folder / "uirfuzz.toml").write_text("not TOML")
    monkeypatch.setenv("GRADEBOOK", "private")
    grade("--allow table --env N=1 --wrap ./wrap")
    (entry,), _ = Corpus(tmp_path / "grades/findings/ann").entries()
    monkeypatch.chdir(folder)
    ran = fuzz(replay_command(entry.record, entry.folder.parent).removeprefix("fuzz "))
    assert ran.code == 1 and "still failing" in ran.out and "confined by" in ran.err
    assert not Path("loot").read_text().strip()


def test_under_confine_the_compiler_has_its_folder_less_the_corpus(
    confinement, student, fuzz, monkeypatch, tmp_path
):
    monkeypatch.chdir(student("ann", 'touch kept/planted 2>&-; right "$@"'))
    Path("uirfuzz.toml").write_text("not TOML")
    flags = "--compiler ./mlc --dialect classic --week 1 --only run --confine"
    ran = fuzz(f"campaign {flags} --programs 2 --seed 1 --corpus kept")
    assert ran.code == 0 and "confined by" in ran.out and not Path("kept/planted").exists()

    Path("a.uir").symlink_to(tmp_path / "private")
    Path("findings").symlink_to(tmp_path)
    assert "linked out" in fuzz(f"check a.uir {flags}").err and "is a link" in fuzz(f"doctor {flags}").err
    Path("findings").unlink()
    student("ann", "cat ../../private")
    (tmp_path / "private").touch()
    ran = fuzz(f"doctor {flags}")
    assert ran.code == 2 and "denied ../../private: --allow" in ran.err


def test_a_kernel_can_neither_alter_the_shared_driver_nor_lead_us_astray(confinement, tmp_path):
    (tmp_path / "victim").write_text("safe")
    # Once the driver is killed, a second one is given the file `jobs` anew.
    plants = f"""int unlink(const char *), symlink(const char *, const char *), kill(int, int), getppid(void);
        void kernel(int *b) {{ unlink("jobs"); symlink("{tmp_path}/victim", "jobs"); kill(getppid(), 9); }}"""
    toolchain = replace(find_toolchain(), sandbox=Sandbox().cleaned((), (), None).confined())
    sources = (plants, "void kernel(int *b) { b[0] = 7; }")
    runs = run_batch(
        toolchain, [Kernel(each, [np.zeros((1, 1), np.int32)], 1) for each in sources], quick=True
    )
    assert runs[1].outputs[0] == 7 and (tmp_path / "victim").read_text() == "safe"

    shared = driver_object(toolchain)
    before, tampers = shared.read_bytes(), 'echo >> "$0"; rm -f "$0"; ln "$0" mine && echo >> mine'
    with scratch_dir() as folder:
        toolchain.sandbox.run(["sh", "-c", tampers, shared], Limits(), folder, cwd=folder)
    assert shared.read_bytes() == before


IN_JAVA = 'java.io.File.createTempFile("abc", "");'
# The files of a program that makes a temporary file, and a line that builds and runs it.
LANGUAGES = {
    "python3": ({"m.py": "import tempfile; tempfile.mkstemp()"}, "python3 m.py"),
    "uv": (
        {
            "pyproject.toml": '[project]\nname = "m"\nversion = "1"',
            "m.py": "import tempfile; tempfile.mkstemp()",
        },
        "uv run --offline m.py",
    ),
    "dune": (
        {
            "dune-project": "(lang dune 2.0)",
            "dune": "(executable (name m))",
            "m.ml": 'let _ = Filename.temp_file "a" ""',
        },
        "dune exec ./m.exe",
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"',
            "src/main.rs": "fn main() {}",
        },
        "cargo run --quiet --offline",
    ),
    "javac": (
        {"M.java": f"class M {{ public static void main(String[] a) throws Exception {{ {IN_JAVA} }} }}"},
        "javac -J-XX:TieredStopAtLevel=1 M.java && java M",
    ),
}


@pytest.mark.parametrize("tool", LANGUAGES)
def test_each_language_builds_and_runs_confined(confinement, tmp_path, tool):
    if shutil.which(tool) is None:
        pytest.skip(f"{tool} is not installed")
    files, line = LANGUAGES[tool]
    (tmp_path / "src").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    sandbox = replace(Sandbox().cleaned((), (), None), folder=tmp_path).confined()
    with scratch_dir() as scratch:
        finished = sandbox.run(["sh", "-c", line], Limits(seconds=300), scratch, cwd=tmp_path)
    assert finished.code == 0 and sandbox.denial(finished.stderr.decode()) is None, finished.stderr
