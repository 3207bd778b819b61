import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from fuzz.cli.prove import prove
from fuzz.errors import SetupError
from oracle.dialects import classic
from oracle.intervals import IntervalRule

CLAMPED = """
%b = buffer 4 dtype=i32 slot=0
%first = shrink %b 0 shape=[]
%x = load %first
%i = max %x 0
%c = cmplt %i 4
%o = where %c %i 0
%v = shrink %b %o shape=[]
"""


def run(*arguments):
    return CliRunner().invoke(prove, list(map(str, arguments)), catch_exceptions=False, standalone_mode=False)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "clamped.uir"
    path.write_text(CLAMPED)
    return path


@pytest.fixture
def unsound_max(monkeypatch):
    intervals = {"max_i32": IntervalRule(lambda ar, a, b: b), "const": classic.INTERVALS["const"]}
    monkeypatch.setattr(classic, "CLASSIC", replace(classic.CLASSIC, intervals=intervals))


def test_a_file_shows_each_offsets_intervals_range_and_class(file):
    result = run(file, "--refine")
    assert result.return_value == 0
    assert "line 8: the offset %o of %v must lie in [0, 3]: safe but unprovable" in result.output
    assert "refined  [0, 3], which proves it" in result.output
    assert "greatest 3 exactly, on slot 0 = [3 0 0 0]" in result.output


def test_json_gives_the_same_facts(file):
    report = json.loads(run(file, "--json").stdout)
    view = report["bounds"][-1]
    assert (report["rule"], view["class"]) == ("view-out-of-bounds", "safe but unprovable")
    assert (view["greatest"]["bound"], view["greatest"]["exact"]) == (3, True)


def test_a_refuted_rule_is_printed_apart_and_exits_3(unsound_max):
    result = run("--dialect", "classic")
    assert result.return_value == 3
    assert "classic interval rules: 1 proved, 1 refuted, 0 unknown" in result.output
    assert "refuted: max_i32: " in result.output


def test_checks_that_disagree_about_a_file_exit_3(unsound_max, file):
    file.write_text(CLAMPED.replace("shrink %b %o", "shrink %b %i"))
    result = run(file)
    assert result.return_value == 3
    assert "our own checks disagree (interval)" in result.output


def test_a_missing_file_is_a_setup_error(tmp_path):
    with pytest.raises(SetupError, match="cannot read"):
        run(tmp_path / "absent.uir")
