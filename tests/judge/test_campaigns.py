import json
import re
import shutil
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "judge.md").read_text(encoding="utf-8")
BOTH = "--compiler ./compile --judge ./oracle"
FEW_SEEDS = ("arithmetic.uir", "transpose.uir")


def only_a_few_seeds():
    for path in Path("tests").iterdir():
        if path.name not in FEW_SEEDS:
            path.unlink()


@pytest.mark.slow
def test_the_manuals_commands_take_a_student_from_nothing_to_a_fixed_finding(fuzz, course):
    only_a_few_seeds()
    doctor, campaign, replay, check, generate = re.findall(r"^    fuzz (.*)", PAGE, re.MULTILINE)
    seeds = {path: path.read_bytes() for path in Path("tests").iterdir()}
    assert fuzz(doctor).code == 0
    ran = fuzz(f"{campaign} --seed 1 --json")
    (finding,) = ran.json["findings"]
    assert (ran.code, finding["statements"], finding["rule"], finding["computed"]["op"]) == (1, 2, "", "mod")
    assert finding["suspect_lines"] and 2 * ran.json["judge"]["accepted"] > ran.json["programs"]
    shutil.copy("compile", "other")
    course("compile")
    assert "fixed" in fuzz(replay).out and fuzz(check).code == 0

    tests = fuzz(f"{generate.replace('20', '5')} --seed 1 --json").json["tests"]
    assert len(tests) == 10 and tests[0]["breaks"] == ["./other"] and all(each["adds"] for each in tests)
    prefixes = {"pass": "t", "assert_fail": "mismatch_", "invalid": "rejected_"}
    assert all(Path(each["file"]).name.startswith(prefixes[each["verdict"]]) for each in tests)
    assert (fuzz("check hand-in").code, fuzz("check hand-in --compiler ./other").code) == (0, 1)
    assert seeds == {path: path.read_bytes() for path in Path("tests").iterdir()}

    Path("uirfuzz.toml").unlink(), Path("oracle").unlink()
    assert [fuzz(f"replay --compiler ./{name}").code for name in ("compile", "other")] == [0, 1]
    assert fuzz("report").code == 0 and "judged by ./oracle" in Path("findings/report.html").read_text()
    assert "language of its judge" in fuzz(f"explain {finding['id']}").err


@pytest.mark.slow
def test_with_no_seeds_our_generator_and_plain_arithmetic_serve(fuzz):
    mutant = "python -m fuzz mutants run div-truncates --dialect bracket --week 1"
    judge = "python -m fuzz oracle --dialect bracket --week 1"
    ran = fuzz(
        f"campaign --compiler '{mutant}' --judge '{judge}' --seed 1 --stop-after 1 --seconds 120 --json"
    )
    assert ran.json["week"] == 1 and "div" in Path(ran.json["findings"][0]["path"]).read_text()


@pytest.mark.parametrize(
    ("old", "new", "text", "smallest"),
    [
        (
            "return a % b if b else a",
            "return int(math.fmod(a, b)) if b else a",
            "%m = buffer 2 slot=0 dtype=i32; %n = after %m (store (index %m 1) -37); "
            "%t = assert (add (mod (load (index %n 1)) 8) (shl 1 3)) 11",
            "%a = assert (mod -1 2) 1",
        ),
        (
            "need(lo >= 0 and hi + small <= large,",
            "need(lo >= 0 and hi + small <= large - (hi > 0),",
            "%w = flip [5 6 7 8] axes=[0]; %t = assert (fold (crop %w [1] [3]) op=add) 18",
            r"%a = assert \(crop \[0 0\] \[1\] \[1\]\) \[0\]",
        ),
        (
            "for scope in reversed(self.scopes):",
            "for scope in self.scopes:",
            "%x = add 3 4; %t = assert (mul 2 { %x = 8 %y = add %x 1 }) 18",
            r"%a = \d; %b = assert \{ %a = \d %c = %a \} \d",
        ),
    ],
    ids=["value", "refusal", "scope"],
)
def test_a_file_is_shrunk_with_its_assert_recomputed(fuzz, course, uir, old, new, text, smallest):
    course("compile", old, new), uir(text)
    assert fuzz(f"shrink a.uir {BOTH}").code == 0
    result = "; ".join(Path("a.min.uir").read_text().splitlines())
    assert result == smallest or re.fullmatch(smallest, result)


def test_what_is_wrongly_accepted_comes_with_the_judges_reason(fuzz, course, uir):
    course(
        "compile",
        "need(i.bounds[0] >= 0 and i.bounds[1] < size,",
        "need(i.bounds[0] >= 0 and i.bounds[1] < size - 9 or size == 2,",
    )
    uir("%t = assert (index [4 5] (index [0 2] 0)) 4")
    ran = fuzz(f"check a.uir {BOTH}")
    assert ran.code == 1 and "the judge says: " in ran.out and "rule:" not in ran.out


def test_a_judge_that_crashes_or_wavers_is_reported_apart_and_blames_nobody(fuzz, course, uir, script):
    only_a_few_seeds(), course("compile")
    course("oracle", "return a % b if b else a", "return a % b")
    ran = fuzz(f"campaign {BOTH} --seeds tests --programs 400 --seed 1 --json")
    (fault,) = ran.json["judge"]["faults"]
    assert (ran.code, fault["reason"]) == (0, "judge_crashed") and "mod" in Path(fault["path"]).read_text()
    assert "ZeroDivisionError" in fault["detail"] and fault["path"] in ran.err

    flips = "a += a == 77 and bool(os.path.exists('asked') or open('asked', 'w').close()); "
    course("oracle", "return a % b if b else a", f"{flips}return a % b if b else a")
    course("compile", "return a % b if b else a", "return 9")
    script('./oracle "$@"; exit', "cold")
    uir("%t = assert (mod 77 5) 2")
    ran = fuzz("check a.uir --compiler ./compile --judge ./cold --json")
    assert ran.code == 2 and ran.json["outcomes"]["reasons"] == {"judge_wavered": 1}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--compiler ./compile --judge ./missing", "missing"),
        ("--compiler ./compile --judge true", "the judge is of no use"),
        ("--judge ./oracle", "--judge needs a compiler"),
        (f"{BOTH} --only render", "verdicts and nothing else"),
        (f"{BOTH} --seeds nowhere", "--seeds nowhere does not exist"),
        (f"{BOTH} --seeds empty", "holds no .uir file"),
        (f"{BOTH} --seeds refused", "the judge accepts none of the 1 seed"),
    ],
)
def test_a_bad_judge_or_folder_of_seeds_gets_one_line(fuzz, course, uir, flags, complaint):
    Path("empty").mkdir(), Path("refused").mkdir(), uir("%t = assert (what 1) 1", "refused/a.uir")
    ran = fuzz(f"campaign {flags}")
    assert (ran.code, ran.err.count("\n")) == (2, 1) and complaint in ran.err


def test_an_unreadable_seed_is_named_and_skipped(fuzz, course):
    only_a_few_seeds(), Path("tests/gone.uir").symlink_to("nothing")
    Path("tests/bytes.uir").write_bytes(b"\xff\xfe\x00")
    ran = fuzz(f"doctor {BOTH} --seeds tests")
    assert ran.code == 0 and all(
        f"skipped the seed tests/{name}.uir" in ran.err for name in ("gone", "bytes")
    )


@pytest.mark.parametrize("line", ["check", "shrink", "prove", "explain", "explain --json"])
def test_an_official_file_is_named_as_such_unless_a_dialect_is(fuzz, uir, line):
    uir("%t = assert (add 1 1) 2")
    ran = fuzz(f"{line} a.uir")
    assert ran.code == 2 and "nested terms" in ran.err and "--judge ./oracle" in ran.err
    assert json.loads(ran.out)["verdict"] == "invalid" if "json" in line else ran.out == ""
    assert "official" not in fuzz(f"{line} a.uir --dialect bracket").err


@pytest.mark.parametrize("line", ["campaign", "doctor", "check a.uir"])
def test_an_official_compiler_is_not_blamed(fuzz, course, uir, line):
    uir("%t = assert 1 1")
    ran = fuzz(f"{line} --compiler ./compile")
    assert (ran.code, ran.out) == (2, "") and "./compile accepts nested terms" in ran.err


@pytest.mark.slow
def test_a_class_is_graded_by_a_judge(fuzz, course):
    only_a_few_seeds()
    for name, program in (("ann", "oracle"), ("bob", "compile")):
        Path("class", name).mkdir(parents=True), shutil.copy(program, f"class/{name}/compile")
    flags = "--compiler ./compile --dialect bracket --week 2 --programs 600 --seed 1 --jobs 1 --no-confine"
    ann, bob = fuzz(f"grade class/ann class/bob {flags} --judge ./oracle --seeds tests --json").json[
        "students"
    ]
    assert (ann["mark"], ann["total"]["passed"]) == (100, 600) and 80 < bob["mark"] < 100
    assert "mod" in bob["bugs"][0]["key"]
