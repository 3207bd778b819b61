"""Edit, build, replay: the manual's recipes, `list`, `show`, `watch` and `replay --bisect`."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CONTROL = ROOT / "tests" / "control"
RIGHT, WRONG = "return a - b * quotient(a, b)", "return a % b"
SETTINGS = 'compiler = "python3 mlc.py"\nweek = 1\nonly = "run"\n'
FIND = "campaign --seed 1 --stop-after 1 --json"


def recipe(language):
    guide = (ROOT / "docs" / "testing-a-compiler.md").read_text(encoding="utf-8")
    return re.search(rf"### {language}\n.*?```toml\n(.*?)```", guide, re.DOTALL)[1]


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.fixture
def found(fuzz, tmp_path):
    """The id of the one finding of a project whose `mod` is wrong."""
    (tmp_path / "uirfuzz.toml").write_text(SETTINGS)
    edit(shutil.copy(CONTROL / "mlc.py", tmp_path), RIGHT, WRONG)
    return fuzz(FIND).json["findings"][0]["id"]


def test_the_python_recipe_finds_a_bug_and_sees_it_fixed(fuzz, tmp_path):
    (tmp_path / "uirfuzz.toml").write_text(recipe("Python"))
    edit(shutil.copy(CONTROL / "mlc.py", tmp_path), RIGHT, WRONG)
    (finding,) = fuzz(f"{FIND} --week 1 --only run").json["findings"]
    digits = finding["id"].rpartition("-")[2][:4]
    assert "look at: " in fuzz(f"show {digits}").out and "mod" in fuzz(f"explain {digits}").out
    assert fuzz(f"replay {digits} --week 1").code == 1
    assert [row["state"] for row in fuzz("list --json").json["findings"]] == ["open"]
    edit("mlc.py", WRONG, RIGHT)
    assert fuzz(f"replay {digits} --week 1").code == 0
    assert re.search(r"fixed +\d{4}-\d\d-\d\d.*\n0 open, 1 fixed", fuzz("list").out)
    fuzz("report")
    assert "0 open" in (tmp_path / "findings" / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("dune"), reason="dune is not installed")
def test_the_ocaml_recipe_builds_first_and_shows_the_exception_with_its_line(fuzz, uir, tmp_path):
    shutil.copytree(CONTROL / "ocaml", tmp_path, dirs_exist_ok=True)
    (tmp_path / "uirfuzz.toml").write_text(recipe("OCaml with dune"))
    uir("%m = mod -7 4; %t = assert %m -3")
    assert fuzz("check a.uir --only run").code == 0
    source = tmp_path / "bin" / "arith.ml"
    before, found, after = source.read_text().partition("a mod b")
    source.write_text(f"{before}(if a < 0 then raise Not_found else {found}){after}")
    ran = fuzz("check a.uir --only run")
    assert ran.code == 1 and "Not_found" in ran.out
    assert re.search(rf"look at: .*raise Not_found.* bin/arith.ml:{before.count(chr(10)) + 1}\n", ran.out)
    source.write_text("let let")
    ran = fuzz("check a.uir")
    assert ran.code == 2 and "the build" in ran.err and "Syntax error" in ran.err


def test_the_doctor_offers_to_keep_the_settings_and_replaces_no_file(fuzz, script, tmp_path):
    script('fuzz oracle --week 1 "$@"')
    flags = "--compiler ./mlc --build 'touch built' --week 1 --only run"
    assert "--save" in fuzz(f"doctor {flags}").err and not (tmp_path / "uirfuzz.toml").exists()
    assert fuzz(f"doctor {flags} --save").code == 0
    (tmp_path / "built").unlink()
    assert fuzz("doctor --only run --json").json["week"] == 1 and (tmp_path / "built").exists()
    assert fuzz("doctor --only run --save").code == 2


def test_watch_says_what_an_edit_has_fixed_and_goes_on(found):
    command = ["timeout", "120", sys.executable, "-m", "fuzz", "watch", "--jobs", "1", "--seed", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:

        def says(words):
            return any(words in line for line in watch.stdout)

        try:
            assert says(f"{found}: still failing")
            edit("mlc.py", WRONG, "return (")
            assert says("changed: mlc.py") and says("waiting for a change")
            edit("mlc.py", "return (\n", RIGHT + "\n")
            assert says(f"{found}: just fixed") and watch.poll() is None
        finally:
            watch.send_signal(signal.SIGINT)
            watch.communicate()
    assert watch.returncode == 130


def test_git_bisect_finds_the_commit_past_those_that_do_not_build_or_lack_the_op(found):
    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        return subprocess.run(["git", *identity, *words], capture_output=True, text=True, check=True).stdout

    good = (CONTROL / "mlc.py").read_text()
    bad = good.replace(RIGHT, WRONG)
    lacking = good.replace('    "mod": (2, ("i32",)),\n', "")
    git("init")
    for number, text in enumerate([good, lacking, "def (", lacking, good, bad, bad]):
        Path("mlc.py").write_text(f"{text}# {number}\n")
        git("add", "mlc.py")
        git("commit", "-m", f"step {number}")
    git("bisect", "start", "HEAD", "HEAD~6")
    said = git("bisect", "run", sys.executable, "-m", "fuzz", "replay", "--bisect", found)
    assert re.search(r"is the first bad commit.*step 5", said, re.DOTALL) and "# skip" in git("bisect", "log")


def test_a_mistyped_id_stops_a_bisection_and_blames_no_commit(fuzz, tmp_path):
    (tmp_path / "uirfuzz.toml").write_text(SETTINGS)
    assert fuzz("replay --bisect ffff").code == 128


def test_many_fixed_findings_take_a_bounded_share_of_a_campaign_and_a_short_line(
    fuzz, found, tmp_path, monkeypatch
):
    monkeypatch.setattr("fuzz.campaign.coordinator._MOST_REPLAY_SECONDS", 1.5)
    first = tmp_path / "findings" / found
    record = json.loads((first / "record.json").read_text())
    for number in range(300):
        copy = shutil.copytree(first, first.with_name(f"wrong-verdict-{number:06x}"))
        (copy / "record.json").write_text(json.dumps({**record, "id": copy.name}))
    edit("mlc.py", WRONG, RIGHT)
    ran = fuzz("campaign --seconds 600 --programs 5 --seed 1")
    assert "had no turn" in ran.out and "\n5 programs" in ran.out
    assert max(map(len, ran.out.splitlines())) < 600


def test_a_shrink_that_was_cut_short_is_finished_by_the_next_campaign(fuzz, found, tmp_path):
    folder = tmp_path / "findings" / found
    record = json.loads((folder / "record.json").read_text())
    shutil.copy(folder / "original.uir", folder / "case.uir")
    unfinished = {"shrunk": False, "statements": record["original_statements"], "fingerprints": []}
    (folder / "record.json").write_text(json.dumps(record | unfinished))
    (finding,) = fuzz(FIND).json["findings"]
    assert finding["shrunk"] and finding["statements"] == record["statements"] < unfinished["statements"]


@pytest.mark.slow
def test_a_call_that_comes_near_the_graders_limit_is_named(fuzz, script, uir):
    script('grep -q slow "$file" && sleep 5.2; fuzz oracle "$@"')
    uir("%slow = assert 1 1")
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only run")
    assert ran.code == 0 and re.search(r"slowest call: run took [5-9]\.\d s on a.uir", ran.out)


def test_regressions_of_the_other_dialect_are_put_to_use_and_the_rest_say_why_not(fuzz):
    ran = fuzz(f"replay --regressions --compiler {CONTROL / 'mlc.py'} --week 1 --only run --json")
    records = (
        Path(row["path"]).with_name("record.json") for row in ran.json["replayed"] if row["state"] == "fixed"
    )
    assert {json.loads(path.read_text())["dialect"] for path in records} == {"classic", "bracket"}
    assert all(row["reason"] for row in ran.json["replayed"] if row["state"] == "skipped")


def test_shrink_tells_its_progress_and_keeps_another_failure_that_it_meets(fuzz, uir, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["fuzz.cli.shrink"], "_PROGRESS_SECONDS", 0.05)
    edit(shutil.copy(CONTROL / "mlc.py", tmp_path), RIGHT, "return a % b if a < -5 else [][0]")
    uir("%m = mod -700 3; %t = assert %m -1")
    ran = fuzz("shrink a.uir --compiler ./mlc.py --week 1 --only run --json")
    assert "shrinking: " in ran.err and ran.json["others"] == ["a.other.uir"]
    assert "IndexError" in fuzz("check a.other.uir --compiler ./mlc.py --week 1 --only run").out
