"""Corners of the two languages that the random conformance cases do not reach."""

import hashlib

import pytest

from oracle.check import read
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.interpreter.run import own_outputs
from oracle.limits import Refused
from oracle.program import without_lines
from oracle.verdict import judge

CLASSIC, BRACKET = get_dialect("classic"), get_dialect("bracket")
TWO = "%b = buffer 2 dtype=i32 slot=0 data=[1 2]; %c = buffer 2 dtype=i32 slot=1 data=[3 4]; %i = range 2; "
PARAM = "slot=0 dtype=i32 addrspace=ALU"


def lines(text):
    return text.replace("; ", "\n").encode()


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        # An effect that ignores the counter runs once, even if the loop never does.
        (
            "%r = range 0; %u = shrink %b %r shape=[]; %s = store %u 0; %w = shrink %c 0 shape=[]; "
            "%t = store %w 7; %e = end %s %t %r; %n = after %c %e",
            [[1, 2], [7, 4]],
        ),
        # A store counts although no after on its own buffer names it.
        (
            "%u = shrink %b %i shape=[]; %w = shrink %c %i shape=[]; %s = store %u 0; %t = store %w 0; "
            "%e = end %s %t %i; %n = after %b %e",
            [[0, 0], [0, 0]],
        ),
        # An ignored argument is no use of a load, so the load still sinks.
        (
            "%u = shrink %b 0 shape=[]; %l = load %u; %k = add %i 1; %a = add %l %k; %s = store %u %a; "
            "%e = end %s %i; %n = after %b %e; %z = call 1 %l",
            [[4, 2], [3, 4]],
        ),
        # A vector that an assert holds outside the loop is read before the loop overwrites it.
        (
            "%v = load %b; %t = assert %v %v; %k = sub 1 %i; %x = index %v %k; %u = shrink %b %i shape=[]; "
            "%s = store %u %x; %e = end %s %i; %n = after %b %e",
            [[2, 1], [3, 4]],
        ),
    ],
)
def test_classic_placement(text, slots):
    assert [items.tolist() for items in own_outputs(read(lines(TWO + text), CLASSIC)).values()] == slots


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("%a = const-5; %p = param 0 shape=[2]dtype=i32; %b = buffer 1 dtype=i32 slot=0 data=5", None),
        ("", None),
        ("%a = add +1 2", "bad-literal"),
        ("%a = const -nan", "bad-literal"),
        ("%a = const 2147483648", "integer-out-of-range"),
        ("%a = const 1.5 dtype=i32", "dtype-mismatch"),
        ("%a = div 1 0", None),
        ("%a = div 1 0; %m = mul %a 0; %t = assert %m 0", "division-by-zero"),
        ("%a = div 1 0; %c = call 1 %a; %t = assert %c 1", "division-by-zero"),
        (
            "%a = div 1 0; %c = call 1 %a; %b = buffer 1 dtype=i32 slot=0 data=[1]; "
            "%v = shrink %b 0 shape=[]; %l = load %v; %t = assert %c %l",
            None,
        ),
        ("%x = add 1.0 2.0; %v = stack %x; %y = index %v 1; %g = gradient %y %x", "not-differentiable"),
    ],
)
def test_classic_rules(text, rule):
    assert judge(lines(text), CLASSIC).rule == rule


@pytest.mark.parametrize(
    ("text", "week", "verdict"),
    [
        ("%a=add 1 2%t=assert%a 3", 1, "pass"),
        ("%a=index[1 016]0x1 %t=assert %a 16 %u=%t", 1, "pass"),
        ("%a=div -7 2 %b=mod 7 -2 %c=shl 1 32 %d=div 5 0 %t=assert [%a %b %c %d] [-4 -1 1 -1]", 2, "pass"),
        ("%a=neg 1 %b=mul 1 -1 %t=assert %b -1", 6, "invalid"),
        ("%t=assert 0xffffffff -1", 2, "invalid"),
        ("%t=assert 1.0 1.0", 1, "invalid"),
        ("%t=assert 1.0 1.0", 2, "pass"),
        ("\ufeff%t=assert 1 1", 2, "invalid"),
        ("%t=assert 1 1 #".ljust(4096, "x"), 1, "pass"),
        ("%t=assert 1 1 #".ljust(4097, "x"), 1, "overbudget"),
        (f"%p=param [] [0 9] {PARAM} %b=add %p 1 %r=call %b 10 %t=assert %r 11", 1, "invalid"),
    ],
)
def test_bracket_verdicts(text, week, verdict):
    assert judge(text, get_dialect("bracket", week)).verdict == verdict


def test_a_view_diagnostic_gives_the_line_the_interval_and_both_lengths():
    text = (
        "%b = buffer 4 dtype=i32 slot=0; %x = cast true dtype=i32; %o = mul %x 3; %v = shrink %b %o shape=[2]"
    )
    rule, line, facts = judge(lines(text), CLASSIC).diagnostic
    assert (rule, line) == ("view-out-of-bounds", 4)
    assert facts == "offset %o is in [0, 3], the length is 2, and %b has 4"


def test_a_data_file_is_read_from_the_programs_folder_and_held_to_its_hash(tmp_path):
    (tmp_path / "d.bin").write_bytes(contents := b"\x05\0\0\0")
    text = f"%b = buffer 1 dtype=i32 slot=0 url=d.bin sha256={hashlib.sha256(contents).hexdigest()}"
    assert own_outputs(judge(text, CLASSIC, tmp_path).graph)[0].tolist() == [5]
    (tmp_path / "d.bin").write_bytes(b"\x06\0\0\0")
    assert judge(text, CLASSIC, tmp_path).rule == "bad-data-file"


@pytest.mark.parametrize(
    "text",
    [
        "%r = range 2 axis=loop",
        "%a = alloc 1 dtype=i8",
        "%a = mma 1 2",
        f"%b = buffer 1 dtype=i32 slot=0 url=https://example.org/d.bin sha256={'0' * 64}",
        "%b = buffer 2000000000 dtype=i32 slot=0",
        f"%a = const {'0' * 5000}",
        "%b = buffer 1 dtype=i32 slot=0; %r = range 1000000000; %v = shrink %b 0 shape=[]; %s = store %v %r; "
        "%e = end %s %r; %n = after %b %e; %l = load %n; %t = assert %l %l",
    ],
    ids=range(7),
)
def test_later_weeks_and_huge_programs_are_refused_and_get_no_verdict(text):
    with pytest.raises(Refused):
        judge(lines(text), CLASSIC)


def test_nothing_recurses_on_the_depth_of_a_chain_or_of_calls():
    chain = "".join(f"%a{at + 1} = add %a{at} 1\n" for at in range(5000))
    calls = "".join(f"%f{at + 1} = call %f{at} %p\n" for at in range(3000))
    text = f"%a0 = const 0\n{chain}%p = param 0 dtype=i32\n%f0 = add %p 1\n{calls}%r = call %f3000 %a5000\n"
    assert judge(text + "%t = assert %r 5001\n", CLASSIC).verdict == "pass"


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_printing_and_parsing_a_conformance_case_changes_nothing(conformance_cases, name):
    dialect = get_dialect(name)
    for case in [case for case in conformance_cases("random", name)[::4] if case.get("well_formed")]:
        program = without_lines(dialect.parse(case["source"]))
        assert without_lines(dialect.parse(dialect.format(program))) == program
