import json

import pytest

FIELDS = ("verdict", "failed", "well_formed", "outputs")


@pytest.mark.parametrize("dialect", ["classic", "bracket"])
@pytest.mark.parametrize("week", range(1, 7))
def test_conformance_cases_get_the_references_answers(fuzz, conformance_cases, tmp_path, dialect, week):
    cases = [case for case in conformance_cases("random", dialect) if case["week"] == week][::16]
    for at, case in enumerate(cases):
        (tmp_path / f"{at}.uir").write_bytes(case["source"].encode())
    line = f"explain --dialect {dialect} --week {week} " + " ".join(f"{at}.uir" for at in range(len(cases)))
    ran = fuzz(f"{line} --json")
    rows = [json.loads(row) for row in ran.out.splitlines()]
    assert ran.code == 0 and [row["file"] for row in rows] == [f"{at}.uir" for at in range(len(cases))]
    for row, case in zip(rows, cases, strict=True):
        assert {name: row.get(name) for name in FIELDS} == {name: case.get(name) for name in FIELDS}
        assert (row["rule"] is None) == (case["verdict"] in ("pass", "assert_fail"))
    text = fuzz(line)
    assert text.code == 0 and all(f"{row['file']}: {row['verdict']}" in text.out for row in rows)


def test_each_statement_is_shown_with_its_type_interval_and_value(fuzz, uir):
    uir("""%b = buffer 2 dtype=i32 slot=0 data=[5 6]; %v = shrink %b 1 shape=[]; %x = load %v
        %m = mod %x 4; %y = add %m %m; %s = store %v %y; %n = after %b %s; %t = assert %y 5""")
    ran = fuzz("explain a.uir")
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert ran.code == 0 and lines[0].startswith("a.uir: assert_fail at %t")
    assert "%m = mod %x 4 i32 [-3, 3] 2" in lines
    assert "slot 0 (%b) ends as [5 4]" in lines


def test_a_value_with_two_consumers_is_a_stage_candidate(fuzz, uir):
    uir("""%b = buffer 2 dtype=i32 slot=0 data=[5 6]; %x = load %b; %y = mul %x %x; %p = add %y %x
        %q = max %p %y; %s = store %b %q; %n = after %b %s""")
    assert "%y" in fuzz("explain a.uir --json").json["stage_candidates"]
    assert "stage could materialise" in fuzz("explain a.uir").out


def test_an_invalid_file_gets_its_line_and_its_rule_and_exit_0(fuzz, uir):
    uir("%b = buffer 2 dtype=i32 slot=0; %v = shrink %b 2 shape=[] # \x1b[2J")
    ran = fuzz("explain a.uir")
    assert ran.code == 0 and "view-out-of-bounds" in ran.out and "rule: " in ran.out
    assert "2 | %v = shrink %b 2" in ran.out and "\x1b" not in ran.out


@pytest.mark.parametrize(
    "text",
    [
        f"%b = buffer 1 dtype=i32 slot=0 url=https://example.invalid/b.bin sha256={'0' * 64}",
        "%r = range 4 axis=upcast",
    ],
)
def test_what_is_not_supported_is_exit_2_and_the_other_files_are_still_explained(fuzz, uir, text):
    uir(text)
    uir("%t = assert 1 1", "b.uir")
    ran = fuzz("explain a.uir b.uir --dialect classic --json")
    assert ran.code == 2 and ran.err.startswith("unsupported: a.uir: ")
    assert ran.json["file"] == "b.uir"


def test_a_file_whose_lines_end_in_carriage_returns_is_told_why_it_is_all_one_comment(fuzz, tmp_path):
    (tmp_path / "a.uir").write_bytes(b"# a test\r%t = assert 1 2\r")
    ran = fuzz("explain a.uir")
    assert "pass" in ran.out and "LF line ends" in ran.out
