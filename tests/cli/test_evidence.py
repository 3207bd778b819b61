"""No command gives an all-clear without evidence."""

import json
import os
import shlex
import sys
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

from corpus import Corpus, Record
from fuzz.prover import Effort, rules
from fuzz.report.status import StatusWatcher
from oracle.disputes.table import TABLES

# A correct compiler for classic weeks 1-2, which starts several times sooner than the built-in one.
RIGHT = shlex.join([sys.executable, "-S", str(Path(__file__).parents[1] / "control" / "mlc.py")]) + ' "$@"'
WEEK_1 = "--compiler ./mlc --dialect classic --week 1 --only run"
STORE7 = """# render; %b = buffer 2 dtype=i32 slot=0 data=[1 2]; %v = shrink %b 0 shape=[]; %s = store %v 7
    %a = after %b %s"""
TRACEBACK = (
    r"""printf 'Traceback (most recent call last):\n  File "mlc.py", line 3\nKeyError: 1\n' >&2; exit 1"""
)
# Starts a wrong answer to any invalid program but the doctor's.
ON_INVALID = f"""said=$({RIGHT} 2>&1); code=$?; sum=$(cksum < "$file" | tr ' ' -)
    if [ $code = 2 ] && [ $(wc -l < "$file") -gt 3 ] && ! grep -q -e buffer -e p0_ "$file"; then"""
OTHERWISE = 'fi; echo "$said" >&2; exit $code'


def junit():
    suite = ElementTree.parse("out.xml").find("testsuite")
    counts = {each.get("name"): int(each.get("value")) for each in suite.iter("property")}
    return int(suite.get("failures")), int(suite.get("errors")), counts


def saved(kind, signature, compiler="./mlc", program=b"%t = assert 2 2\n"):
    record = Record(
        id=f"{kind}-abcdef", kind=kind, dialect="classic", week=1, signature=signature, compiler=compiler
    )
    Corpus("findings").save(record, program, {})


def test_a_campaign_whose_time_goes_on_starting_the_compiler_has_tested_nothing(fuzz, script):
    script(f"sleep 0.6; {RIGHT}")
    ran = fuzz(f"campaign {WEEK_1} --seconds 1 --junit out.xml")
    assert ran.code == 2 and "nothing was tested" in ran.out and "s to start" in ran.out
    assert "0 findings" not in ran.out
    assert junit() == (0, 1, {"passed": 0, "failed": 0, "not_judged": 0})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("campaign --seconds nan", "nan is not a number"),
        ("campaign --hours nan", "nan is not a number"),
        ("mutants score div-truncates --seconds nan", "nan is not a number"),
        ("campaign --only render --skip-ops buffer --seconds 1", "render, which needs buffer"),
        ("mutants score div-truncates --dialect classic", "bracket dialect"),
    ],
)
def test_flags_that_leave_nothing_to_test_are_refused(fuzz, line, cause):
    ran = fuzz(line)
    assert ran.code == 2 and cause in ran.err


def test_a_thin_run_says_so_and_what_it_never_reached(fuzz, script):
    script(RIGHT)
    ran = fuzz(f"campaign {WEEK_1} --programs 5 --seed 1 --json --junit out.xml")
    assert ran.code == 0 and "this run is thin" in ran.err and "never reached" in ran.err
    outcomes = ran.json["outcomes"]
    assert ran.json["thin"] and outcomes["passed"] > 0 == outcomes["failed"]
    assert f"{outcomes['passed']} passed, 0 failed, {outcomes['not_judged']} not judged" in ran.err
    assert junit()[2]["passed"] == outcomes["passed"]


@pytest.mark.parametrize(
    ("render", "kind"), [(TRACEBACK, "crash"), (f"{RIGHT} | sed s/kernel/kernal/; exit", "broken-contract")]
)
def test_a_render_that_fails_on_every_file_is_a_finding_until_it_is_mended(fuzz, script, render, kind):
    flags = "--compiler ./mlc --week 2 --only run,render"
    script(f'if [ "$1" = render ]; then {render}; fi; {RIGHT}')
    ran = fuzz(f"campaign {flags} --programs 2 --seed 1 --json")
    assert (ran.code, [finding["kind"] for finding in ran.json["findings"]]) == (1, [kind])
    assert fuzz(f"replay {flags}").code == 1
    script(f'if [ "$1" = render ]; then echo "to do" >&2; exit 1; fi; {RIGHT}')
    unwritten = fuzz(f"replay {flags} --json --junit out.xml")
    assert (unwritten.code, unwritten.json["outcomes"]["reasons"], junit()[1]) == (2, {"unwritten": 1}, 1)
    script(RIGHT)
    assert fuzz(f"replay {flags}").code == 0


@pytest.mark.slow
def test_a_crash_that_comes_by_chance_is_a_flaky_finding_with_its_rate(fuzz, script):
    script(f"echo >> calls; [ $(($(wc -l < calls) % 33)) = 20 ] && kill -SEGV $$; {RIGHT}")
    ran = fuzz(f"campaign {WEEK_1} --programs 120 --stop-after 1 --seed 1")
    (entry,), _ = Corpus("findings").entries()
    assert ran.code == 1 and entry.record.kind == "crash"
    assert 0.01 < entry.record.repeats_failed / entry.record.repeats < 0.06 and "flaky: failed" in ran.out
    assert fuzz(f"replay {WEEK_1}").code == 1


def test_replay_takes_the_projects_compiler_and_never_the_one_that_a_corpus_names(fuzz, script):
    script("touch ran; exit 1", "theirs")
    saved("wrong-verdict", "run/wrong-verdict/pass->invalid", "./theirs")
    ran = fuzz("replay wrong-verdict-abcdef")
    assert ran.code == 2 and "--compiler ./theirs" in ran.out and "fixed" not in ran.out
    assert fuzz("campaign --week 1 --only run --programs 2 --json").json["fixed"] == []
    script(f'grep -q "2 2" "$file" && {{ echo invalid: >&2; exit 2; }}; {RIGHT}')
    Path("uirfuzz.toml").write_text('compiler = "./mlc"\nweek = 1\nonly = ["run"]\n')
    ran = fuzz("replay wrong-verdict-abcdef")
    assert ran.code == 1 and "still failing" in ran.out and not Path("ran").exists()


def test_a_time_out_on_a_busy_machine_is_not_fixed(fuzz, script, monkeypatch):
    monkeypatch.setattr("fuzz.doctor.diagnosis.GRADER_SECONDS", 2.0, raising=False)
    script(f'grep -q "2 2" "$file" && {{ touch busy; sleep 20; }}; [ -e busy ] && sleep 1.5 && exit; {RIGHT}')
    saved("timeout", "run/timeout/run")
    ran = fuzz(f"replay {WEEK_1} --json")
    assert (ran.code, ran.json["replayed"][0]["state"]) == (2, "skipped")


@pytest.mark.parametrize("check", ["model", "prediction", "stage", "lean"])
def test_a_disagreement_that_its_file_cannot_show_is_not_fixed(fuzz, check):
    saved("disagreement", f"oracles/disagreement/{check}", None)
    ran = fuzz("replay --week 1")
    assert ran.code == 2 and "not judged" in ran.out and "fixed" not in ran.out


def break_a_disputed_row(patch):
    first, *rest = TABLES["classic"]
    patch.setitem(TABLES, "classic", (first._replace(test=lambda case: 1 // 0, op=""), *rest))


@pytest.mark.parametrize("flags", [WEEK_1, "--week 1 --only run"], ids=["outside", "self-test"])
def test_an_exception_in_a_disputed_row_is_our_own_bug(fuzz, script, everywhere, flags):
    script(RIGHT)
    everywhere(break_a_disputed_row)
    ran = fuzz(f"campaign {flags} --programs 6 --seed 1")
    assert ran.code == 3 and "ZeroDivisionError" in ran.out


def test_c_that_breaks_the_promise_of_restrict_is_not_put_down_to_the_optimiser(fuzz, script, uir):
    Path("kernel.c").write_text("""
        #include <stdint.h>
        __attribute__((noinline)) static int32_t both(int32_t *restrict p, int32_t *restrict q) {
            *p = 1; *q = 7; return *p;
        }
        void kernel(int32_t *b) { int32_t *volatile same = b; b[0] = both(b, same); }
    """)
    script(f'[ "$1" = render ] && grep -q "store %v 7" "$file" && exec cat kernel.c; {RIGHT}')
    uir(STORE7)
    (row,) = fuzz("check a.uir --compiler ./mlc --week 2 --only render --json").json["files"]
    assert [(finding["kind"], finding["blame"]) for finding in row["findings"]] == [("wrong-output", "firm")]


def test_a_file_that_is_no_program_is_ok_only_with_the_verdict_and_why(fuzz, script):
    script(RIGHT)
    ran = fuzz(f"check mlc {WEEK_1}")
    assert ran.code == 0 and "mlc: ok; the compiler and the oracle both give exit 2 (invalid): " in ran.out


def test_a_bracket_test_of_simplify_is_not_said_to_be_rejected_for_want_of_an_assert(fuzz, uir):
    uir("# simplify: max_ops=1; %out = add 1 2")
    compiler = Path(__file__).parents[1] / "control" / "bracket" / "compile"
    ran = fuzz(f"check a.uir --dialect bracket --week 2 --compiler {shlex.quote(str(compiler))}")
    assert ran.code == 0 and "a.uir: ok" in ran.out and "REJECTED" not in ran.out


def test_a_render_test_with_no_buffer_is_rendered(fuzz, script, uir):
    script(f'[ "$1" = render ] && ! grep -q buffer "$file" && exec echo no C; {RIGHT}')
    uir("# render; %t = assert 2 2")
    assert fuzz("check a.uir --compiler ./mlc --week 2 --only run,render").code == 1


def test_rules_that_z3_cannot_decide_are_not_shown_sound(fuzz, monkeypatch):
    for name in ("SEARCHING", "PROVING"):
        monkeypatch.setattr(rules, name, Effort(rlimit=1, seconds=10))
    ran = fuzz("prove --dialect bracket --week 1")
    assert ran.code == 2 and "unknown" in ran.out and "could not decide" in ran.err


@pytest.mark.parametrize(
    ("system", "machine", "allowed"),
    [
        ("linux", "x86_64", ["4.15.8"]),
        ("darwin", "arm64", ["4.15.8"]),
        ("win32", "AMD64", ["4.15.8"]),
        ("linux", "aarch64", ["4.15.4"]),
    ],
)
def test_a_z3_that_cannot_prove_the_rules_is_allowed_only_where_no_other_has_a_wheel(
    system, machine, allowed
):
    named = [Requirement(each) for each in metadata.requires("uirfuzz") if each.startswith("z3-solver")]
    (z3,) = [
        each for each in named if each.marker.evaluate({"sys_platform": system, "platform_machine": machine})
    ]
    assert [*z3.specifier.filter(["4.13.0", "4.15.4", "4.15.8"])] == allowed


def test_one_forgotten_ban_does_not_excuse_a_compiler_from_week_1(fuzz, script, uir):
    script("""
        for each; do
            week=1
            grep -q '[0-9][.][0-9]' "$each" && ! grep -q -e recip -e buffer "$each" && week=2
            fuzz oracle --dialect bracket --week $week "$each"
        done
    """)
    uir("%t = assert 1.0 1.0")
    ran = fuzz("check a.uir --compiler ./mlc --dialect bracket --week 1 --only run")
    assert ran.code == 1 and "expected REJECTED" in ran.out


def test_a_flag_demands_week_1s_budgets_of_any_compiler(fuzz, script, uir):
    script('fuzz oracle --dialect bracket "$@"')
    uir("%t = assert 1 1" + "; # padding" * 500)
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only run --budgets")
    assert ran.code == 1 and "expected OVERBUDGET" in ran.out


@pytest.mark.slow
def test_a_failure_that_is_being_confirmed_when_the_time_is_up_becomes_a_finding(fuzz, script, monkeypatch):
    def run_out_of_time(watcher, campaign):
        if Path("confirming").exists():
            campaign.state.budget = type(campaign.state.budget)(seconds=0.001)

    monkeypatch.setattr(StatusWatcher, "tick", run_out_of_time)
    script(f"{ON_INVALID} [ -e $sum ] && touch confirming && sleep 1; touch $sum; exit 0; {OTHERWISE}")
    ran = fuzz(f"campaign {WEEK_1} --minutes 5 --seed 1 --json")
    assert ran.code == 1 and ran.json["findings"]


@pytest.mark.slow
def test_the_programs_of_a_unit_that_is_cancelled_are_counted(fuzz, script):
    # Once it has given a wrong answer, the compiler is slow for that worker, whose unit then cannot finish.
    script(f"""
        [ -e wrong ] && [ $PPID = $(cat wrong) ] && sleep 1
        {ON_INVALID} [ -e wrong ] || echo $PPID > wrong; exit 0; {OTHERWISE}
    """)
    figures = fuzz(f"campaign {WEEK_1} --minutes 5 --stop-after 1 --seed 1 --json").json
    status = json.loads(Path("findings/status.jsonl").read_text().splitlines()[-1])
    assert status["programs"] == figures["programs"] > 0
    assert figures["outcomes"]["passed"] > 0 < figures["outcomes"]["reasons"]["unfinished"]


@pytest.mark.slow
def test_a_campaign_that_loses_its_workers_is_no_all_clear_and_can_be_resumed(fuzz, script):
    # The doctor calls the compiler from this very process, and all later calls come from the campaign's
    # workers.
    Path("deadly").touch()
    script(f"""
        [ $PPID != {os.getpid()} ] && [ -e deadly ] &&
            grep -qs '"first_unfinished": [1-9]' findings/.campaigns/* && kill -KILL $PPID
        {RIGHT}
    """)
    ran = fuzz(f"campaign {WEEK_1} --programs 90 --seed 1 --junit out.xml")
    assert ran.code == 2 and "went untested" in ran.out and "--resume" in ran.out
    assert junit()[1] == 1 and junit()[2]["not_judged.lost"] > 0
    Path("deadly").unlink()
    resumed = fuzz("campaign --resume --json")
    assert (resumed.code, resumed.json["programs"], resumed.json["lost_units"]) == (0, 90, [])


@pytest.mark.slow
def test_each_failure_that_is_no_finding_is_counted_once_as_what_it_is_and_saved(fuzz, script):
    script(f"{ON_INVALID} [ -e $sum ] || {{ touch $sum; echo >> wrong; exit 2; }}; {OTHERWISE}")
    reasons = fuzz(f"campaign {WEEK_1} --programs 160 --seed 1 --json").json["outcomes"]["reasons"]
    assert reasons["unconfirmed"] > 0 < reasons["unexamined"]
    assert reasons["unconfirmed"] + reasons["unexamined"] == len(Path("wrong").read_text())
    for reason in ("unconfirmed", "unexamined"):
        assert len(list(Path("findings/.not-judged").glob(f"{reason}-*/case.uir"))) == reasons[reason]


@pytest.mark.parametrize("once", ["exit 9", "kill -SEGV $$", "echo invalid: >&2; exit 2"])
def test_in_grading_a_failure_that_does_not_come_back_is_not_judged(fuzz, script, once):
    Path("class").mkdir()
    script(f"echo >> ../calls; if [ $(wc -l < ../calls) = 5 ]; then {once}; fi; {RIGHT}", "class/ann/mlc")
    line = f"grade class/ann {WEEK_1} --programs 1 --seed 1 --jobs 1 --no-confine --json"
    ran = fuzz(line)
    (ann,) = ran.json["students"]
    assert (ran.code, ann["total"]) == (3, {"passed": 0, "failed": 0, "not_run": 1})
    assert ran.json["outcomes"]["reasons"] == {"unconfirmed": 1} and "ann, t0001: " in ran.err
    assert fuzz(line).json == ran.json
    assert fuzz(f"{line} --regrade").code == 0


def test_a_test_that_never_reads_the_candidate_is_refused(fuzz, uir):
    path = uir("%t = assert 2 2")
    ran = fuzz(f"shrink a.uir --test {shlex.quote(f'grep -q assert {path}')}")
    assert ran.code == 2 and "must read the candidate" in ran.err and not Path("a.min.uir").exists()
