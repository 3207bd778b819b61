import os
from pathlib import Path

import pytest

FAILING = "%a = add 1 2; %b = mul %a 5; %c = xor %b 9; %t = assert %c 0; %d = max %a 7; %u = assert %d 0"
WITH_COMPILER = "--compiler ./mlc --week 1 --only run"


def test_a_failing_file_is_shrunk_beside_itself_and_still_fails(fuzz, script, uir):
    script('fuzz mutants run last-failing-assert-named "$@"')
    before = uir(FAILING).read_text()
    ran = fuzz(f"shrink a.uir {WITH_COMPILER}")
    assert ran.code == 0 and "shrunk from 6 statements to 2" in ran.out
    assert Path("a.uir").read_text() == before
    assert fuzz(f"check a.min.uir {WITH_COMPILER}").code == 1


def test_a_script_decides_what_is_interesting(fuzz, script, uir):
    script("grep -q xor a.uir", "interesting")
    uir(FAILING)
    ran = fuzz("shrink a.uir --test ./interesting -o 'out/small one.uir' --json")
    assert ran.json == {
        "file": "a.uir",
        "path": "out/small one.uir",
        "statements": 1,
        "finding": None,
        "others": [],
    }
    assert "xor" in Path(ran.json["path"]).read_text()


@pytest.mark.parametrize("out", ["a.uir", "./a.uir", "link.uir"])
def test_the_input_is_never_overwritten(fuzz, uir, out):
    before = uir(FAILING).read_text()
    Path("link.uir").symlink_to("a.uir")
    ran = fuzz(f"shrink a.uir --test true -o {out}")
    assert ran.code == 2 and "never overwritten" in ran.err and Path("a.uir").read_text() == before


@pytest.mark.parametrize(
    ("how", "words"), [(WITH_COMPILER, "does not fail"), ("--test false", "not interesting")]
)
def test_a_file_that_does_not_fail_is_said_not_to(fuzz, script, uir, how, words):
    script('fuzz oracle "$@"')
    uir(FAILING)
    ran = fuzz(f"shrink a.uir {how}")
    assert ran.code == 2 and words in ran.err and not Path("a.min.uir").exists()


def test_an_interrupt_keeps_the_smallest_so_far(fuzz, script, uir, tmp_path):
    interrupt_once = f'mkdir "{tmp_path}/once" && kill -TERM {os.getpid()}'
    script(f'[ -e "{tmp_path}/a.min.uir" ] && {interrupt_once}; grep -q xor a.uir', "interesting")
    before = uir(FAILING).read_text()
    ran = fuzz("shrink a.uir --test ./interesting")
    kept = Path("a.min.uir").read_text()
    assert ran.code == 130 and "the smallest so far is in a.min.uir" in ran.err
    assert "xor" in kept and len(kept) < len(before)


@pytest.mark.slow
def test_shrinking_does_not_end_on_a_failure_that_only_unoptimised_c_has(fuzz, script, uir):
    script("""
        [ "$1" = render ] || { fuzz oracle "$@"; exit; }
        code=$(fuzz oracle "$@") || exit
        grep -q xor "$file" && echo '#undef __OPTIMIZE__'
        printf '%s\\n' '#ifdef __OPTIMIZE__' '#define SLIP' '#else' '#define SLIP __builtin_trap();' '#endif'
        printf '%s\\n' "$code" | sed '/^void kernel(/s/$/ SLIP/'
    """)
    uir(
        "%b = buffer 1 dtype=i32 slot=0 data=[5]; %v = shrink %b 0 shape=[]; %x = load %v; %y = mul %x 3;"
        "%z = xor %y 9; %w = add %z 2; %s = store %v %w; %n = after %b %s"
    )
    assert fuzz("shrink a.uir --compiler ./mlc --week 2 --only render").code == 0
    lines = [line for line in Path("a.min.uir").read_text().splitlines() if line.startswith("%")]
    assert any("xor" in line for line in lines) and len(lines) <= 5


def test_a_bug_of_spelling_is_not_put_down_to_the_op_beside_it(fuzz, script, tmp_path):
    script('fuzz mutants run leading-zero-is-octal "$@"')
    (tmp_path / "a.uir").write_text("%a = mul 1 031 # a comment\n%t = assert %a 31\n")
    assert "rule: leading zeros change no number\n" in fuzz(f"shrink a.uir {WITH_COMPILER}").out
