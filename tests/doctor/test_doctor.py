from pathlib import Path

import pytest

from fuzz.doctor.setup import Options, prepare

CLASSIC, BRACKET = 'fuzz oracle "$@"', 'fuzz oracle --dialect bracket "$@"'
BRACKET_WEEK_1 = 'fuzz oracle --dialect bracket --week 1 "$@"'
LACKS_XOR = (
    f"""grep -q '^[^#]*=[[:space:]]*xor' "$file" && {{ echo "invalid: xor?" >&2; exit 2; }}; {CLASSIC}"""
)
CAMPAIGN = "campaign --compiler ./mlc --seed 1 --programs 6"


@pytest.mark.parametrize(("body", "dialect"), [(CLASSIC, "classic"), (BRACKET, "bracket")])
def test_the_dialect_is_detected_and_a_whole_compiler_has_nothing_untested(fuzz, script, body, dialect):
    script(body)
    ran = fuzz("doctor --compiler ./mlc --json")
    assert (ran.code, ran.json["dialect"], ran.json["week"]) == (0, dialect, 6 if body == CLASSIC else 10)
    commands = ["run", "render", "simplify", *["render-cuda"] * (body == BRACKET)]
    assert (ran.json["commands"], ran.json["problems"]) == (commands, [])
    assert not [line for line in ran.json["untested"] if "refuses" in line]


def test_a_bracket_compiler_of_week_1_is_taken_for_that(fuzz, script):
    script(BRACKET_WEEK_1)
    ran = fuzz("doctor --compiler ./mlc --only run")
    assert ran.out.splitlines() == [
        "bracket dialect, week 1; it answers run",
        "not tested: all of weeks 2-6, which the compiler refuses to run",
        "ready for a campaign",
    ]


@pytest.mark.parametrize(
    ("body", "flags", "words"),
    [
        ("fuzz oracle", "", 'pass the arguments on with "$@"'),
        ("exit 0", "", "the same answer for every file"),
        (CLASSIC, "--dialect bracket", "is it really a bracket compiler?"),
        (f'grep -q "1 1" "$file" && exit 7; {CLASSIC}', "", "fails `%t = assert 1 1`"),
    ],
)
def test_a_compiler_that_cannot_be_tested_gets_one_line(fuzz, script, body, flags, words):
    script(body)
    ran = fuzz(f"doctor --compiler ./mlc --week 1 {flags}")
    (line,) = ran.err.splitlines()
    assert ran.code == 2 and words in line


@pytest.mark.parametrize(
    ("body", "flags", "words"),
    [
        (f"{BRACKET_WEEK_1} | tr A-Z a-z", "--week 1 --only run", "lower case"),
        (f"echo parsing; {BRACKET_WEEK_1}", "--week 1 --only run", "other lines on stdout"),
        ('fuzz oracle --dialect bracket "$1"', "--week 1 --only run", "does not answer every file"),
        (f'grep -q "1 true" "$file" && exit 2; {CLASSIC}', "--week 1 --only run", "starts with `invalid:`"),
        (f"echo parsing; {CLASSIC}", "--week 2 --only render", "more than C on stdout (`parsing`)"),
        (f"echo parsing; {CLASSIC}", "--week 1 --only simplify", "more than a program on stdout"),
    ],
)
def test_each_usual_slip_is_named_in_one_line(fuzz, script, body, flags, words):
    script(body)
    ran = fuzz(f"doctor --compiler ./mlc {flags}")
    (line,) = [line for line in ran.out.splitlines() if line.startswith("doctor: ")]
    assert ran.code == 1 and words in line


def test_commands_that_are_not_written_yet_are_left_out_without_blame(fuzz, script):
    script(f'[ "$1" = run ] || {{ echo "to do" >&2; exit 1; }}; {CLASSIC}')
    ran = fuzz("doctor --compiler ./mlc --week 2")
    assert ran.code == 0
    for command in ("render", "simplify"):
        assert (
            f"not tested: {command}, which is not written yet (it exited with code 1, saying: to do)"
            in ran.out
        )


def test_render_can_be_tested_before_run_is_written(script):
    path = script(f'[ "$1" = run ] || {CLASSIC}')
    assert prepare(Options(str(path), week=2, only=("render",))).target.demands.commands == ("render",)


@pytest.mark.slow
def test_without_a_week_refused_ops_are_named_first_and_last_and_are_no_finding(fuzz, script):
    script(LACKS_XOR)
    ran = fuzz(f"{CAMPAIGN} --only run")
    lines = ran.out.splitlines()
    assert ran.code == 0 and lines[1] == lines[-2]
    assert lines[1].startswith("not tested: xor, which the compiler refuses to run; no week is complete")


def test_with_a_week_a_missing_op_is_one_finding_until_it_is_written(fuzz, script):
    script(LACKS_XOR)
    ran = fuzz(f"{CAMPAIGN} --week 1 --json")
    (finding,) = ran.json["findings"]
    assert (ran.code, finding["kind"]) == (1, "missing-op") and "xor" in finding["summary"]
    replay = "replay --compiler ./mlc --week 1"
    assert "still failing" in fuzz(replay).out
    script(CLASSIC)
    assert fuzz(replay).code == 0


def test_an_op_that_is_skipped_is_not_asked_for(script):
    profile = prepare(Options(str(script(LACKS_XOR)), week=1, only=("run",), skip_ops=("xor",)))
    assert (profile.sightings, profile.untested) == ([], [])


def test_a_half_finished_compiler_passes_with_only_and_skip_ops(fuzz, script):
    script(f'[ "$1" = run ] || kill -SEGV $$; {LACKS_XOR}')
    ran = fuzz(f"{CAMPAIGN} --week 1 --only run --skip-ops xor --json")
    assert (ran.code, ran.json["findings"], ran.json["programs"]) == (0, [], 6)


def test_budgets_and_bans_are_asked_only_of_a_compiler_that_is_still_in_week_1(fuzz, script, uir):
    uir("%t = assert 1 1" + "; # padding" * 500)
    script(BRACKET)
    assert "has moved on" in fuzz("check a.uir --compiler ./mlc --week 1 --only run").err
    ran = fuzz("campaign --compiler ./mlc --week 1 --only run --seed 1 --programs 30")
    assert ran.code == 0 and "not tested: week 1's budgets and bans" in ran.out
    script(f"{BRACKET_WEEK_1} | sed s/OVERBUDGET/MATCH/")
    ran = fuzz("check a.uir --compiler ./mlc --only run")
    assert ran.code == 1 and "expected OVERBUDGET" in ran.out


def test_a_wrapper_goes_round_the_compiler_the_c_compiler_and_kernels(fuzz, script, uir, tmp_path):
    script(CLASSIC)
    script(f'echo "$1" >> "{tmp_path}/wrapped"; exec "$@"', "wrap")
    uir("%b = buffer 1 dtype=i32 slot=0")
    assert fuzz("check a.uir --compiler ./mlc --week 2 --wrap ./wrap").code == 0
    wrapped = set((tmp_path / "wrapped").read_text().splitlines())
    assert {"mlc", "run"} < {Path(word).name for word in wrapped} & {"mlc", "run", "clang", "gcc"}
