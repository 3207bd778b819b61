import os
import shutil
from xml.etree import ElementTree

import pytest

import corpus
from fuzz.campaign.coordinator import Campaign
from fuzz.report.junit import Row, recording

TWO_STORES = "wrong-verdict-8294d9"


def states(path):
    """Each test's name and how it ended, once the totals are seen to agree."""
    suite = ElementTree.parse(path).find("testsuite")
    found = {case.get("name"): case[0].tag if len(case) else "passed" for case in suite.iter("testcase")}
    found = {name: "passed" if tag == "system-out" else tag for name, tag in found.items()}
    tags = list(found.values())
    counts = [len(tags), *map(tags.count, ("failure", "error", "skipped"))]
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")] == counts
    return found


def test_any_bytes_give_well_formed_xml_that_shows_them(tmp_path):
    text = bytes(range(256)).decode(errors="surrogateescape") + "]]><script>&amp;\ufffe\uffff\u202e"
    with recording(tmp_path / "out.xml", "check") as suite:
        suite.add(Row(text, "failure", text, text, text), Row("fine", "passed", text=text))
    failure = ElementTree.parse(tmp_path / "out.xml").find(".//failure")
    assert failure.text == failure.get("message")
    assert failure.text.startswith(r"\x00\x01")
    assert failure.text.endswith(r"]]><script>&amp;\ufffe\uffff\u202e")


def test_an_interrupted_run_keeps_its_results_and_does_not_look_clean(tmp_path):
    with pytest.raises(KeyboardInterrupt), recording(tmp_path / "out.xml", "replay") as suite:
        suite.add(Row("first", "passed"))
        raise KeyboardInterrupt
    assert states(tmp_path / "out.xml") == {"first": "passed", "interrupted": "error"}
    assert os.listdir(tmp_path) == ["out.xml"]


def test_a_bad_set_up_replaces_the_results_of_an_earlier_run(fuzz, tmp_path):
    (tmp_path / "out.xml").write_text("<testsuites/>")
    assert fuzz("replay --junit out.xml").code == 2
    assert states("out.xml") == {"stopped": "error"}


@pytest.mark.parametrize("command", ["campaign", "replay --regressions", "check a.uir"])
@pytest.mark.parametrize("path", ["missing/out.xml", ".", "pipe", "a.uir/out.xml", "x" * 300])
def test_an_unwritable_path_is_refused_before_any_work(fuzz, script, uir, tmp_path, command, path):
    script("touch called")
    uir("%t = assert 1 1")
    os.mkfifo("pipe")
    ran = fuzz(f"{command} --compiler ./mlc --junit {path}")
    assert ran.code == 2
    assert ran.err.count("\n") == 1 and "--junit" in ran.err
    assert sorted(os.listdir(tmp_path)) == ["a.uir", "mlc", "pipe"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link.xml").symlink_to("out.xml")
    with recording(tmp_path / "link.xml", "check") as suite:
        suite.add(Row("first", "passed"))
    assert states(tmp_path / "out.xml") == {"first": "passed"}


def test_check_gives_a_test_for_each_file_whatever_the_compiler_prints(fuzz, script, uir):
    script(r"""
        if grep -q 777 "$file"; then printf '<b>\033[31m\000\377' >&2; exit 7; fi
        fuzz oracle "$@"
    """)
    uir("%t = assert 1 1", "good.uir")
    uir("%t = assert 777 777", "<bad>.uir")
    uir("%a = buffer 1 dtype=i32 slot=0", "later.uir")
    flags = "--compiler ./mlc --dialect classic --week 1 --only run --junit out.xml"
    assert fuzz(f"check good.uir '<bad>.uir' later.uir {flags}").code == 1
    assert states("out.xml") == {"good.uir": "passed", "<bad>.uir": "failure", "later.uir": "skipped"}
    assert r"stderr: <b>\x1b[31m\x00\xff" in ElementTree.parse("out.xml").findtext(".//failure")


def test_replay_gives_a_test_for_each_finding(fuzz, script, tmp_path):
    script('fuzz mutants run two-stores-accepted "$@"')
    for id in (TWO_STORES, "wrong-verdict-c279d4", "wrong-output-d0da2d"):
        shutil.copytree(corpus.regressions().path / id, tmp_path / "findings" / id)
    (tmp_path / "findings" / "crash-000000").mkdir()
    assert fuzz("replay --compiler ./mlc --dialect classic --week 2 --only run --junit out.xml").code == 1
    assert states("out.xml") == {
        TWO_STORES: "failure",
        "wrong-verdict-c279d4": "passed",
        "wrong-output-d0da2d": "skipped",
        "crash-000000": "skipped",
    }
    text = ElementTree.parse("out.xml").findtext(".//failure")
    assert f"again: fuzz replay {TWO_STORES} --compiler ./mlc" in text


def test_a_clean_campaign_is_one_passing_test(fuzz):
    assert fuzz("campaign --programs 2 --week 1 --only run --seed 1 --junit out.xml").code == 0
    assert states("out.xml") == {"campaign": "passed"}


def test_a_campaign_gives_a_failure_for_each_finding(fuzz, script):
    script('[ "$1" = simplify ] && kill -SEGV $$; fuzz oracle "$@"')
    flags = "--dialect classic --week 1 --only simplify --seed 1 --json --junit out.xml"
    ran = fuzz(f"campaign --compiler ./mlc --stop-after 1 {flags}")
    (finding,) = ran.json["findings"]
    assert states("out.xml")[finding["id"]] == "failure"


def test_an_interrupted_campaign_says_so(fuzz, monkeypatch):
    monkeypatch.setattr(Campaign, "run", lambda campaign, *_: setattr(campaign, "is_interrupted", True))
    assert fuzz("campaign --week 1 --only run --junit out.xml").code == 130
    assert states("out.xml") == {"campaign": "error", "interrupted": "error"}
