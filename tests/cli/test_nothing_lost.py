"""No command overwrites or deletes what is the user's, and a bad place to write gets one line."""

import errno
import hashlib
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from corpus import Corpus, Record
from fuzz.report.status import StatusWatcher
from tests.cli.test_evidence import RIGHT, WEEK_1

TWO_LINES = "%a = mul 2 3; %t = assert %a 6"
SHRINK = "shrink a.uir --dialect classic --test 'grep -q mul a.uir'"
REFUSES_XOR = f"""grep -q '^[^#]*xor' "$file" && {{ echo "invalid: xor?" >&2; exit 2; }}; {RIGHT}"""
FINDS_ONE = f"campaign {WEEK_1} --programs 6 --seed 1"
FUZZ = shlex.join([sys.executable, "-m", "fuzz"])


@pytest.mark.parametrize(
    "line", ["check --junit a.uir b.uir", "replay --junit a.uir", "report empty -o a.uir"]
)
def test_no_output_option_replaces_a_file_of_another_kind(fuzz, uir, tmp_path, line):
    (tmp_path / "empty").mkdir()
    before = uir(TWO_LINES).read_text(), uir(TWO_LINES, "b.uir")
    ran = fuzz(line)
    assert (
        ran.code == 2 and "it exists, and is not" in ran.err and (tmp_path / "a.uir").read_text() == before[0]
    )


@pytest.mark.parametrize("line", ["check b.uir --week 1 --junit out", "report empty -o out"])
def test_an_output_option_replaces_its_own_kind(fuzz, uir, tmp_path, line):
    (tmp_path / "empty").mkdir()
    uir(TWO_LINES, "b.uir")
    assert (fuzz(line).code, fuzz(line).code) == (0, 0)


@pytest.mark.parametrize(("flag", "name"), [("", "a.min.uir"), ("-o new.uir", "new.uir")])
def test_shrink_keeps_an_edited_result(fuzz, uir, tmp_path, flag, name):
    uir(TWO_LINES)
    assert [fuzz(f"{SHRINK} {flag} --json").json["path"] for _ in range(2)] == [name, name]
    (tmp_path / name).write_text("edited")
    path = fuzz(f"{SHRINK} {flag} --json").json["path"]
    assert (tmp_path / name).read_text() == "edited" and "mul" in (tmp_path / path).read_text()


def test_shrink_keeps_another_data_file_of_the_same_name(fuzz, uir, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "w.bin").write_bytes(bytes(4))
    (tmp_path / "tests" / "w.bin").write_text("mine")
    uir(f"%b = buffer 1 dtype=i32 slot=0 url=w.bin sha256={hashlib.sha256(bytes(4)).hexdigest()}")
    ran = fuzz("shrink a.uir --test 'grep -q url a.uir' -o tests/new.uir")
    assert ran.code == 2 and (tmp_path / "tests" / "w.bin").read_text() == "mine"


def test_saving_and_retiring_keep_the_files_that_the_user_added_or_edited(tmp_path):
    corpus, record = Corpus(tmp_path), Record(id="crash-000001", kind="crash", dialect="classic", week=1)
    folder = corpus.save(record, b"first", {"kernel.c": b"ours", "stale.txt": b"ours"}).folder
    (folder / "kernel.c").write_text("edited")
    (folder / "notes").mkdir()
    (folder / "notes" / "why.txt").write_text("mine")
    corpus.save(record, b"second", {"kernel.c": b"newer"})
    corpus.retire(record.id, "crash-000002")
    heir = corpus.save(Record(id="crash-000002", kind="crash", dialect="classic", week=1), b"third")
    assert corpus.get(heir.record.id).files == {"kernel.2.c": b"edited", "notes/why.txt": b"mine"}


def test_a_finding_that_is_removed_in_mid_run_still_gets_its_summary(fuzz, script, monkeypatch):
    script(REFUSES_XOR)
    settled = StatusWatcher.settled

    def removing(self, campaign, bug):
        settled(self, campaign, bug)
        shutil.rmtree(campaign.corpus.path / bug.id)

    monkeypatch.setattr(StatusWatcher, "settled", removing)
    ran = fuzz(f"{FINDS_ONE} --json --junit out.xml")
    assert (ran.code, len(ran.json["findings"])) == (1, 1) and "(removed since)" in ran.err


def test_the_again_line_and_a_scripted_shrink_keep_the_wrapper(fuzz, script, uir, tmp_path):
    script(REFUSES_XOR)
    script(f'echo "$1" >> {tmp_path}/wrapped; exec "$@"', "wrap")
    again = fuzz(f"{FINDS_ONE} --wrap ./wrap").out.partition("again: fuzz ")[2].splitlines()[0]
    assert "--wrap ./wrap" in again and "still failing" in fuzz(again).out
    uir(TWO_LINES)
    fuzz(f"{SHRINK} --wrap ./wrap")
    assert "grep" in (tmp_path / "wrapped").read_text().split()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_takes_only_the_findings(fuzz, script):
    script(REFUSES_XOR)
    (finding,) = fuzz(f"{FINDS_ONE} --json").json["findings"]
    fuzz("report")
    added = subprocess.check_output(
        "git init -q && git add -A findings && git ls-files", shell=True, text=True
    )
    assert {name.split("/")[1] for name in added.split()} == {finding["id"], ".gitattributes"}


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_serves(tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr("corpus.workspace.LOCK_SECONDS", 0.1)
    Corpus(tmp_path).save(Record(id="crash-000001", kind="crash", dialect="classic", week=1), b"text")
    assert Corpus(tmp_path).get("crash").source == b"text"


@pytest.mark.parametrize(
    "line", [f"{SHRINK} -o {'x' * 300}", f"{SHRINK} -o loop/x", "shrink loop", "shrink ."]
)
def test_a_path_that_cannot_be_used_gets_one_line(fuzz, uir, tmp_path, line):
    uir(TWO_LINES)
    (tmp_path / "loop").symlink_to("loop")
    ran = fuzz(line)
    assert ran.code == 2 and len(ran.err.splitlines()) == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is always full")
def test_a_full_disk_under_stdout_gets_one_line(uir, tmp_path):
    uir(TWO_LINES)
    ran = subprocess.run(f"{FUZZ} explain a.uir >/dev/full", shell=True, cwd=tmp_path, capture_output=True)
    assert ran.returncode == 2 and ran.stderr.count(b"\n") == 1 and b"No space left" in ran.stderr


@pytest.mark.parametrize("line", ["explain a.uir", "campaign --week 1 --programs 1 --jobs 1"])
def test_a_closed_pipe_is_exit_141(uir, tmp_path, line):
    uir(TWO_LINES)
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run(shlex.split(f"{FUZZ} {line}"), cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (141, b"")


@pytest.mark.parametrize("line", ["explain {}", "prove {}", "shrink {} --test 'grep -rq mul .'", "check {}x"])
def test_an_escape_in_a_files_name_is_spelled_out(fuzz, uir, line):
    uir(TWO_LINES, "a\x1b]0;x\x07.uir")
    ran = fuzz(line.format(shlex.quote("a\x1b]0;x\x07.uir")))
    assert "\x1b" not in ran.out + ran.err and "a\\x1b]" in ran.out + ran.err


def test_a_folder_stands_for_its_tests_each_once(fuzz, uir, tmp_path):
    for name in ("tests/_build", "tests/deeper"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("a.uir", "._a.uir", "_build/a.uir", "deeper/b.uir", "notes.txt"):
        uir(TWO_LINES, f"tests/{name}")
    ran = fuzz("check tests --week 1 --json")
    assert [row["file"] for row in ran.json["files"]] == ["tests/a.uir", "tests/deeper/b.uir"]


def test_a_large_kernel_gets_fewer_inputs():
    from fuzz.checks.cross_check import on_many_inputs
    from fuzz.checks.harness import Harness
    from fuzz.source import Source
    from tests.targets import target_of

    with Harness(target_of(week=2)) as harness:
        cases = [harness.case(Source(b"%%b = buffer %d dtype=i32 slot=0" % size)) for size in (10, 10**6)]
        assert [on_many_inputs(case, 1)[0].rows for case in cases] == [49, 3]


def test_a_file_of_a_later_week_is_passed_over_without_being_run(fuzz, script, uir, monkeypatch):
    script(RIGHT)
    monkeypatch.setattr("oracle.verdict._run_asserts", None)
    uir("%x = exp2 0.0; %t = assert %x 1.0")
    monkeypatch.setattr(
        "fuzz.doctor.setup.diagnose", lambda compiler, dialect, week, demands, **_: _profile(compiler)
    )
    assert "it needs week 6" in fuzz(f"check a.uir {WEEK_1}").out


def _profile(compiler):
    from fuzz.doctor.profile import Profile
    from tests.targets import target_of

    return Profile(target_of(commands=("run",), compiler=compiler.command))
