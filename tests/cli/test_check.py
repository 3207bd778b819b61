import shlex

import pytest

ADDS_ONE = """%b = buffer 1 dtype=i32 slot=0 data=[5]; %v = shrink %b 0 shape=[]; %x = load %v
    %y = add %x %x; %s = store %v %y; %n = after %b %s"""


def test_a_finding_on_another_input_teaches_and_names_the_next_command(fuzz, script, uir):
    script('fuzz mutants run signed-arithmetic "$@"')
    uir(ADDS_ONE)
    ran = fuzz("check a.uir --compiler ./mlc --week 2")
    assert ran.code == 1 and "a.uir: undefined-behaviour   firm" in ran.out and "data=[5]" not in ran.out
    for words in ("signed integer overflow", "your C: ", "rule: the C has no undefined behaviour"):
        assert words in ran.out
    again = shlex.split(ran.out.partition("again: ")[2].splitlines()[0])
    assert again == ["fuzz", "shrink", "a.uir", "--compiler", "./mlc", "--week", "2"]


def test_a_file_that_is_not_checked_is_never_called_ok(fuzz, script, uir):
    script('fuzz oracle "$@"')
    uir(ADDS_ONE)
    uir("%t = assert 1 1", "b.uir")
    ran = fuzz("check a.uir b.uir --compiler ./mlc --week 1 --only simplify")
    assert ran.code == 2 and ran.out.splitlines() == [
        "a.uir: not judged: it needs week 2",
        "b.uir: not judged: it needs run, which is not being tested",
        "2 files: 0 passed, 0 failed, 2 not judged",
        "  1 not judged: it needs a later week",
        "  1 not judged: it needs a command or an op that is not being tested",
        "nothing was tested",
    ]


def test_files_of_two_dialects_are_not_checked_together(fuzz, uir):
    uir(ADDS_ONE)
    uir("%x = index [1 2] 0; %t = assert %x 1", "b.uir")
    ran = fuzz("check a.uir b.uir")
    assert ran.code == 2 and "one dialect at a time" in ran.err


@pytest.mark.parametrize(("most", "code", "remark"), [(1, 1, "simplify leaves 2 ops"), (2, 0, "a.uir: ok")])
def test_ops_beyond_max_ops_fail_as_they_do_for_the_grader(fuzz, script, tmp_path, most, code, remark):
    script('fuzz oracle "$@"')
    text = "%p = param 0 dtype=i32\n%q = mul %p %p\n%z = add %q 0\n%out = xor %z 5\n"
    (tmp_path / "a.uir").write_text(f"# simplify: fold it, max_ops={most} at most\n{text}")
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only simplify")
    assert ran.code == code and remark in ran.out


def test_a_long_wrong_out_is_told_by_its_first_wrong_element(fuzz, script, uir):
    script("""
        [ "$1" = simplify ] && grep -q "7 8 9" "$file" && { sed "s/7 8 9/7 0 9/" "$file"; exit; }
        fuzz oracle "$@"
    """)
    uir("%out = stack 0 1 2 3 4 5 6 7 8 9")
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only simplify")
    assert "element 8 of %out should be 8, and after simplify is 0" in ran.out
