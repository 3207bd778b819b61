import shlex
from pathlib import Path

import pytest

from corpus import regressions
from fuzz.findings.records import source_of
from fuzz.mutants import MUTANTS
from fuzz.mutants.score import mutant_command
from oracle.dialects import get_dialect
from oracle.verdict import judge


@pytest.mark.parametrize("language", ["classic --week 2", "bracket --week 1", "bracket --week 6"])
def test_the_built_in_compiler_and_the_oracles_agree(fuzz, language):
    ran = fuzz(f"campaign --dialect {language} --programs 50 --seed 1 --json")
    figures = ran.json
    assert (ran.code, figures["findings"], figures["disagreements"], figures["programs"]) == (0, [], [], 50)
    assert figures["z3"]["queries"] > 0
    assert (figures["kernels"] > 0) == (figures["week"] > 1)


def test_a_mutant_is_found_and_shrunk_and_replays_only_on_that_mutant(fuzz, script):
    mutant = shlex.quote(mutant_command("view-offsets-not-added"))
    ran = fuzz(
        f"campaign --compiler {mutant} --week 2 --only render --programs 300 --stop-after 1 --seed 1 --json"
    )
    (finding,) = ran.json["findings"]
    assert ran.code == 1 and finding["statements"] <= 14
    assert "the offsets of nested views add" in ran.err
    assert fuzz(f"replay --compiler {mutant} --week 2").code == 1
    script('fuzz oracle "$@"')
    assert fuzz("replay --compiler ./mlc --week 2").code == 0


@pytest.mark.slow
def test_the_corrected_control_passes_the_regressions_and_a_short_campaign(fuzz, pytestconfig):
    control = shlex.quote(str(pytestconfig.rootpath / "tests" / "control" / "mlc.py"))
    replayed = fuzz(f"replay --regressions --compiler {control} --json")
    assert replayed.code == 0 and "fixed" in {row["state"] for row in replayed.json["replayed"]}
    ran = fuzz(f"campaign --compiler {control} --programs 50 --seed 1 --json")
    assert (ran.code, ran.json["week"]) == (0, 2)


def test_the_bracket_control_passes_a_short_campaign(fuzz, pytestconfig):
    control = shlex.quote(str(pytestconfig.rootpath / "tests" / "control" / "bracket" / "compile"))
    ran = fuzz(f"campaign --compiler {control} --programs 50 --seed 1 --json")
    assert (ran.code, ran.json["dialect"], ran.json["week"]) == (0, "bracket", 3)


@pytest.mark.slow
def test_the_score_of_a_mutant_is_its_time_and_programs_to_the_first_finding(fuzz):
    ran = fuzz("mutants score div-truncates --seeds 1 --jobs 1 --seconds 300 --json")
    (hunt,) = ran.json["hunts"]
    assert (ran.code, ran.json["caught"], hunt["kind"]) == (0, 1, "wrong-verdict")
    assert hunt["programs"] > 0 and hunt["statements"] <= 5


def test_a_regression_shows_a_load_that_cannot_run_before_the_store_that_overwrites_it():
    entries, damaged = regressions().entries()
    rules = {judge(source_of(entry).data, get_dialect(entry.record.dialect)).rule for entry in entries}
    assert "ordering-cycle" in rules and not damaged


def test_a_crash_that_loses_buffered_verdicts_is_pinned_on_the_right_file(fuzz, script):
    flags = "--dialect bracket --week 2 --only run --programs 40 --stop-after 1 --seed 1"
    # The doctor's own probe of shl would be the finding, unless it passes.
    script(
        'for each; do [ "$(wc -l < "$each")" -gt 2 ] && grep -q " shl " "$each" && kill -SEGV $$; done\n'
        'fuzz oracle --dialect bracket "$@"'
    )
    (finding,) = fuzz(f"campaign --compiler ./mlc {flags} --json").json["findings"]
    assert finding["kind"] == "crash" and " shl " in Path(finding["path"]).read_text()


def test_simplify_has_to_refuse_a_program_without_out(fuzz, script):
    script('[ "$1" = simplify ] && ! grep -q %out "$file" && exit 0; fuzz oracle "$@"')
    ran = fuzz("campaign --compiler ./mlc --week 1 --only simplify --programs 10 --seed 1 --json")
    assert [finding["summary"] for finding in ran.json["findings"]] == [
        "it exits 0 on a program with no %out"
    ]


@pytest.mark.parametrize(("family", "dialect"), [("lanes", "bracket"), ("streams", "classic")])
def test_a_family_alone_has_its_model_the_interpreter_and_the_c_agree(fuzz, family, dialect):
    ran = fuzz(f"campaign --family {family} --dialect {dialect} --week 3 --programs 4 --seed 1 --json")
    assert (ran.code, ran.json["counts"]["modelled"], ran.json["kernels"]) == (0, 4, 4)


@pytest.mark.parametrize(
    "command", ["campaign --week 1", "generate --week 1 --out t", "campaign --only simplify"]
)
def test_a_family_that_cannot_be_tested_is_refused_in_one_line(fuzz, command):
    ran = fuzz(f"{command} --family lanes")
    assert ran.code == 2 and "lanes" in ran.err and ran.err.count("\n") == 1


@pytest.mark.slow
def test_data_that_leaks_into_a_later_file_is_found_as_a_state_leak(fuzz):
    mutant = shlex.quote(mutant_command("buffers-leak-between-files"))
    ran = fuzz(
        f"campaign --compiler {mutant} --week 2 --only run --programs 200 --stop-after 1 --seed 1 --json"
    )
    assert [finding["kind"] for finding in ran.json["findings"]] == ["state-leak"]
    (folder,) = Path("findings").glob("state-leak-*")
    assert ran.json["findings"][0]["statements"] <= 6
    assert len((folder / "before-1.uir").read_text().splitlines()) <= 6


def test_each_mutant_ships_with_a_reproducer_of_their_own_dialect():
    records = [entry.record for entry in regressions().entries()[0] if "mutant" in entry.record.extra]
    assert all(MUTANTS[record.extra["mutant"]].dialect == record.dialect for record in records)
    assert sorted(record.extra["mutant"] for record in records) == sorted(MUTANTS)
