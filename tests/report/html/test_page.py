import json
import shutil
from pathlib import Path

import pytest

import corpus


def page(path="findings/report.html"):
    return Path(path).read_text(encoding="utf-8")


def test_a_clean_campaign_has_a_page_with_its_coverage(fuzz):
    fuzz("campaign --programs 2 --week 1 --only run --seed 1")
    assert fuzz("report") == (0, "wrote findings/report.html: 0 findings\n", "")
    assert "<h1>No findings</h1>" in page() and "Coverage over time" in page()
    assert fuzz("replay").err == ""


def test_an_empty_corpus_has_a_page_however_often_it_is_asked_for(fuzz):
    Path("findings").mkdir()
    assert [fuzz("report").code, fuzz("report").code] == [0, 0]
    assert "Nothing has been saved" in page()


def test_every_shipped_finding_is_shown_with_the_command_that_repeats_it(fuzz):
    shutil.copytree(corpus.regressions().path, "kept")
    assert fuzz("report --corpus kept -o out.html").code == 0
    entries, _ = corpus.regressions().entries()
    assert all(f"fuzz replay {entry.record.id} " in page("out.html") for entry in entries)


def test_no_raw_markup_or_control_character_reaches_the_page(fuzz, hostile_corpus, graded_class):
    for folder in (hostile_corpus, graded_class):
        ran = fuzz(f"report {folder.name}")
        text = page(folder / "report.html")
        assert "<script" not in text and "<img" not in text and "&lt;script&gt;" in text
        assert (text + ran.out + ran.err).replace("\n", "").isprintable()


def test_damage_is_named_and_skipped(fuzz, save, log_status):
    save("%t = assert 1 1")
    broken = save("%t = assert 2 2")
    broken.path.unlink()
    log_status({}, {"seconds": -1}, {"coverage": 3})
    with open("findings/status.jsonl", "ab") as file:
        file.write(b'\xff{"format": 1, "camp')
    ran = fuzz("report")
    assert (ran.code, ran.out) == (0, "wrote findings/report.html: 1 finding\n")
    for said in (ran.err, page()):
        assert broken.record.id in said and "3 lines cannot be read" in said


def test_a_class_is_told_from_a_corpus_and_survives_the_loss_of_its_findings(fuzz, graded_class):
    shutil.rmtree(graded_class / "a")
    assert fuzz("report class").out == "wrote class/report.html: 4 students\n"
    text = page("class/report.html")
    assert text.count("its finding is not on disk") == 2 and "%unclear = assert 1 1" in text
    assert f"--corpus {graded_class / 'b'}<" in text


def test_the_rarest_of_many_bugs_share_a_column(fuzz, graded_class):
    document = json.loads(page("class/results.json"))
    bugs = document["students"][0]["bugs"]
    bugs += [bugs[0] | {"key": f"rare {number}"} for number in range(100)]
    (graded_class / "results.json").write_text(json.dumps(document))
    assert fuzz("report class").code == 0
    text = page("class/report.html")
    assert ">B40<" in text and ">B41<" not in text and '<td class="figure">62</td>' in text


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("missing", "run a campaign first"),
        (".", "neither findings nor a class's results"),
        ("findings/status.jsonl", "Not a directory"),
        ("findings", "newer uirfuzz"),
        ("findings -o missing/out.html", "its folder does not exist"),
        ("findings --corpus other", "either FOLDER or --corpus"),
    ],
)
def test_bad_input_is_refused_in_one_line(fuzz, log_status, words, said):
    log_status({"format": 2})
    ran = fuzz(f"report {words}")
    assert ran.code == 2 and said in ran.err and ran.err.count("\n") == 1
