import json
import shutil
import sys
from pathlib import Path

import pytest

VERSION_1 = Path(__file__).parents[1] / "corpus" / "version-1"
ID = "wrong-output-3f9a1c"
REPLAY = "replay --compiler ./mlc --week 4 --only render"


@pytest.fixture
def entry(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "findings")
    return tmp_path / "findings" / ID


@pytest.mark.parametrize(
    ("compiler", "state", "code"),
    [("mutants run fmaxf-for-max --week 4", "still failing", 1), ("oracle", "fixed", 0)],
)
def test_a_finding_is_still_failing_or_fixed(fuzz, script, entry, compiler, state, code):
    script(f'fuzz {compiler} "$@"')
    ran = fuzz(REPLAY)
    assert ran.code == code and ran.out.startswith(f"{ID}: {state}")
    assert ran.out.endswith(f"1 finding: {1 - code} passed, {code} failed, 0 not judged\n")


@pytest.mark.parametrize("name", [ID, "wrong-o", f"findings/{ID}/", f"findings/{ID}/case.uir"])
def test_a_finding_goes_by_its_id_a_prefix_or_its_path(fuzz, entry, name):
    (row,) = fuzz(f"replay {name} --week 1 --json").json["replayed"]
    assert (row["id"], row["state"], row["reason"]) == (ID, "skipped", "no_compiler")


@pytest.mark.parametrize(("flag", "reason"), [("--week 1", "later_week"), ("", "unwritten")])
def test_a_finding_of_a_later_week_is_left_out_on_purpose_only_if_the_user_named_the_week(
    fuzz, script, entry, flag, reason
):
    script(f'{sys.executable} -S {Path(__file__).parents[1]}/control/mlc.py "$@"')
    assert fuzz(f"replay --compiler ./mlc {flag} --json").json["outcomes"]["reasons"] == {reason: 1}


def test_a_damaged_entry_is_named_and_skipped_and_kept(fuzz, entry):
    damaged = shutil.copytree(entry, entry.with_name("crash-000000"))
    (damaged / "record.json").write_text("{")
    ran = fuzz("replay --week 1 --json")
    assert [row["id"] for row in ran.json["replayed"]] == [ID]
    assert "crash-000000, which is damaged" in ran.err and (damaged / "record.json").read_text() == "{"


def test_a_newer_format_is_refused_in_one_line(fuzz, entry):
    record = entry / "record.json"
    record.write_text(json.dumps({**json.loads(record.read_text()), "format": 99}))
    ran = fuzz("replay")
    (line,) = ran.err.splitlines()
    assert ran.code == 2 and "99" in line


@pytest.fixture
def half_fixed(script, entry):
    """The reproducer's bug is gone, and one that was taken for it is not."""
    script('fuzz mutants run last-failing-assert-named --week 4 "$@"')
    (entry / "also-1.uir").write_text("%a = assert 1 1\n")
    (entry / "also-2.uir").write_text("%a = assert 1 2\n%b = assert 3 4\n")


def test_a_finding_is_not_fixed_while_one_of_its_variants_fails(fuzz, script, half_fixed):
    ran = fuzz("replay --compiler ./mlc --week 4")
    assert ran.code == 1 and f"{ID}: still failing: the reproducer passes, but not also-2.uir" in ran.out
    assert fuzz(REPLAY).out.startswith(f"{ID}: fixed")
    script('fuzz oracle "$@"')
    assert fuzz("replay --compiler ./mlc --week 4").out.startswith(f"{ID}: fixed")


def test_a_campaign_reports_the_variant_that_outlives_its_reproducer(fuzz, half_fixed):
    figures = fuzz("campaign --compiler ./mlc --week 4 --programs 1 --seed 1 --json").json
    assert [finding["kind"] for finding in figures["findings"]] == ["wrong-verdict"]
