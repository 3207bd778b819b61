import shlex

ADDS_ONE = """%b = buffer 1 dtype=i32 slot=0 data=[5]; %v = shrink %b 0 shape=[]; %x = load %v
    %y = add %x %x; %s = store %v %y; %n = after %b %s"""


def test_a_finding_on_another_input_teaches_and_names_the_next_command(fuzz, script, uir):
    script('fuzz mutants run signed-arithmetic "$@"')
    uir(ADDS_ONE)
    ran = fuzz("check a.uir --compiler ./mlc --week 2")
    assert ran.code == 1 and "a.uir: undefined-behaviour   firm" in ran.out and "data=[5]" not in ran.out
    for words in ("signed integer overflow", "kernel.c line", "rule: the C has no undefined behaviour"):
        assert words in ran.out
    again = shlex.split(ran.out.partition("again: ")[2].splitlines()[0])
    assert again == ["fuzz", "shrink", "a.uir", "--compiler", "./mlc", "--week", "2"]


def test_a_file_that_is_not_checked_is_never_called_ok(fuzz, script, uir):
    script('fuzz oracle "$@"')
    uir(ADDS_ONE)
    uir("%t = assert 1 1", "b.uir")
    ran = fuzz("check a.uir b.uir --compiler ./mlc --week 1 --only simplify")
    assert ran.out.splitlines() == [
        "a.uir: not checked: it needs week 2; demand that with --week 2",
        "b.uir: not checked: it needs a command that is not being tested",
        "2 files, 0 with findings, 2 not fully checked",
    ]


def test_files_of_two_dialects_are_not_checked_together(fuzz, uir):
    uir(ADDS_ONE)
    uir("%x = index [1 2] 0; %t = assert %x 1", "b.uir")
    ran = fuzz("check a.uir b.uir")
    assert ran.code == 2 and "one dialect at a time" in ran.err
