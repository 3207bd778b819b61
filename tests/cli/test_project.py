"""`uirfuzz.toml`."""

from pathlib import Path

import pytest

SETTINGS = 'compiler = "./mlc"\ndialect = "classic"\nweek = 1\nonly = "run"\n'


@pytest.fixture
def project(script, tmp_path):
    script('touch ran; fuzz oracle "$@"')
    return tmp_path / "uirfuzz.toml"


@pytest.mark.parametrize(
    "saved", [SETTINGS, "\ufeff" + SETTINGS.replace("\n", "\r\n")], ids=["plain", "notepad"]
)
def test_its_settings_stand_for_flags_and_flags_win(fuzz, project, saved):
    project.write_bytes(saved.encode())
    assert fuzz("doctor --json").json["week"] == 1 and Path("ran").exists()
    assert fuzz("doctor --week 2 --json").json["week"] == 2


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("weak = 3", "line 2, 'weak': there is no such setting"),
        ('week = "three"', "line 2, 'week': Expected `int`"),
        ("week = 60", "line 2, 'week': the week is a number from 1 to 10, not 60"),
        ('only = ["fly"]', "line 2, 'only': 'fly' is not a command"),
        ("week = ", "line 2"),
    ],
)
def test_a_mistake_is_named_with_its_line(fuzz, project, line, complaint):
    project.write_text(f"# ours\n{line}\n")
    ran = fuzz("doctor")
    assert ran.code == 2 and "uirfuzz.toml" in ran.err and complaint in ran.err and ran.err.count("\n") == 1
    assert fuzz("doctor --help").code == 0


def test_it_is_not_read_in_a_corpus(fuzz, project):
    project.write_text(SETTINGS)
    Path("status.jsonl").touch()
    assert fuzz("doctor --week 1").code == 0 and not Path("ran").exists()


def test_it_is_not_read_where_a_graded_finding_is_replayed(fuzz, project):
    project.write_text("not even TOML")
    Path("grades/findings/ann").mkdir(parents=True)
    Path("grades/suite.json").touch()
    assert "has no findings" in fuzz("replay --corpus grades/findings/ann --compiler ./mlc").out


def test_its_compiler_does_not_get_in_the_way_of_a_test_script(fuzz, project, uir):
    project.write_text(SETTINGS)
    uir("%a = mul 2 3; %t = assert 1 1")
    assert fuzz("shrink a.uir --test 'grep -q mul a.uir'").code == 0
