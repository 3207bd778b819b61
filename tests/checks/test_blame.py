import shlex
import shutil
import sys
from pathlib import Path

import pytest

from oracle.disputes import ROWS

TEXT_SIDE = shlex.join([sys.executable, str(Path(__file__).parents[1] / "control" / "text_side.py")])
BUFFER = "%b = buffer 4 dtype=i32 slot=0 data=[5 6 7 8]"
ON_A_ROW = {
    "classic-4": f"{BUFFER}; %o = xor 3 1; %v = shrink %b %o shape=[]; %x = load %v; %t = assert %x 7",
    "classic-6": "%f = mod 7 0; %x = mul 0 %f; %t = assert %x 0",
}
COPIES_AN_ALLOC = f"{BUFFER}; %a = alloc 4 dtype=i32; %x = load %a; %s = store %b %x; %n = after %b %s"
PADS = f"""{BUFFER}; %x = load %b; %y = mul %x %x; %p = pad %y pads=[1 1]
    %o = buffer 6 dtype=i32 slot=1; %s = store %o %p; %n = after %o %s"""


def shrink_briefly(patch):
    patch.setattr("fuzz.findings.minimise._MOST_CALLS", 3)


@pytest.fixture(autouse=True)
def brief_shrinks(everywhere):
    """These tests are about blame, not size."""
    everywhere(shrink_briefly)


def findings(ran):
    return [finding for row in ran.json["files"] for finding in row["findings"]]


@pytest.mark.parametrize("row", ON_A_ROW)
@pytest.mark.slow
def test_taking_the_texts_side_is_a_finding_only_with_disputed(fuzz, script, uir, row):
    script(f'{TEXT_SIDE} {row} "$@"')
    uir(ON_A_ROW[row])
    line = "check a.uir --compiler ./mlc --week 2 --only run"
    by_default, disputed = fuzz(line), fuzz(f"{line} --disputed")
    assert by_default.code == 2 and f"it rests on {ROWS[row].name}; see --disputed" in by_default.out
    assert disputed.code == 1 and "a.uir: wrong-verdict   disputed" in disputed.out
    assert f"disputed, as {ROWS[row].name}: " in disputed.out


def test_a_campaign_finds_nothing_in_a_compiler_on_the_texts_side(fuzz, script):
    script(f'{TEXT_SIDE} classic-6 "$@"')
    ran = fuzz("campaign --compiler ./mlc --week 2 --only run --programs 20 --seed 1 --json")
    assert (ran.code, ran.json["findings"], ran.json["programs"]) == (0, [], 20)


@pytest.mark.parametrize(("reference", "words"), [("./right", "confirmed"), ("./mlc", "sides with yours")])
def test_a_reference_confirms_a_finding_or_sides_with_the_student(fuzz, script, uir, reference, words):
    script('fuzz mutants run last-failing-assert-named "$@"')
    script('fuzz oracle "$@"', "right")
    uir("%a = assert 1 2; %b = assert 3 4")
    ran = fuzz(f"check a.uir --compiler ./mlc --week 1 --only run --reference {reference}")
    assert ran.code == 1 and words in ran.out


def test_a_reference_that_cannot_start_is_bad_input(fuzz, script, uir):
    script('fuzz mutants run last-failing-assert-named "$@"')
    uir("%a = assert 1 2; %b = assert 3 4")
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only run --reference ./absent")
    assert ran.code == 2 and "./absent" in ran.err


def test_a_kernel_may_keep_static_arrays_since_the_grader_calls_it_once(fuzz, editing_kernels, uir):
    editing_kernels("static int32_t scratch[1]; if (scratch[0]++) return;")
    uir(COPIES_AN_ALLOC)
    assert fuzz("check a.uir --compiler ./mlc --week 2 --only render").code == 0
    ran = fuzz("campaign --compiler ./mlc --week 2 --only render --programs 4 --seed 1 --json")
    assert (ran.code, ran.json["findings"]) == (0, []) and ran.json["kernels"] > 0
    assert "unconfirmed" not in ran.json["counts"]


def test_a_masked_read_out_of_range_is_hidden(fuzz, script, uir):
    script('fuzz mutants run pad-read-unclamped "$@"')
    uir(PADS)
    (finding,) = findings(fuzz("check a.uir --compiler ./mlc --week 5 --only render --json"))
    assert (finding["kind"], finding["blame"]) == ("undefined-behaviour", "hidden")


def test_an_uninitialised_alloc_that_happens_to_work_is_hidden(fuzz, editing_kernels, uir):
    # No stack holds this pattern by chance, so only the strict build can see the read.
    editing_kernels("volatile uint32_t scratch[1]; if (scratch[0] == 0xAAAAAAAAu) return;")
    uir(COPIES_AN_ALLOC)
    (finding,) = findings(fuzz("check a.uir --compiler ./mlc --week 2 --only render --json"))
    assert (finding["kind"], finding["blame"]) == ("uninitialised-memory", "hidden")


@pytest.mark.parametrize(
    ("prelude", "statement", "words"),
    [
        ("static int down(int n) { return n ? down(n - 1) : 0; }", "down(2);", "down is recursive"),
        ("#include <stdlib.h>", "srand(1);", "the C calls srand"),
    ],
)
def test_recursion_and_foreign_calls_are_hidden(fuzz, editing_kernels, uir, prelude, statement, words):
    editing_kernels(statement, prelude)
    uir(BUFFER)
    ran = fuzz("check a.uir --compiler ./mlc --week 2 --only render")
    assert ran.code == 1 and words in ran.out and "the grader cannot see it" in ran.out


def test_state_that_leaks_between_files_is_reported_as_that_and_replays(fuzz, script):
    right = 'fuzz oracle --dialect bracket --week 1 "$@"'
    script(f"{right} | sed '2,$s/^REJECTED/MATCH/'")
    ran = fuzz("campaign --compiler ./mlc --week 1 --only run --programs 10 --seed 1 --json")
    (finding,) = ran.json["findings"]
    assert finding["kind"] == "state-leak"
    assert [path.name for path in Path(finding["path"]).parent.glob("before-*")] == ["before-1.uir"]
    assert "still failing: right alone, but after" in fuzz("replay --compiler ./mlc --week 1").out
    script(right)
    assert fuzz("replay --compiler ./mlc --week 1").code == 0


def test_a_flaky_compiler_is_labelled_with_its_rate(fuzz, script, tmp_path):
    script(f"""
        said=$(fuzz oracle "$@" 2>&1); code=$?
        if [ $code = 2 ] && ! grep -q 'assert 1 true' "$file"; then
            echo >> "{tmp_path}/calls"
            [ $(($(wc -l < "{tmp_path}/calls") % 3)) = 0 ] || kill -SEGV $$
        fi
        echo "$said" >&2; exit $code
    """)
    ran = fuzz("campaign --compiler ./mlc --week 1 --only run --programs 30 --stop-after 1 --seed 1")
    assert ran.code == 1 and "flaky: failed" in ran.out
    replayed = fuzz("replay --compiler ./mlc --week 1 --only run")
    assert replayed.code == 1 and "flaky: failed" in replayed.out and "of 10 times" in replayed.out


def test_correct_c_is_not_blamed_for_what_the_optimiser_makes_of_it(fuzz, script, uir):
    """The C compiler here spoils a constant whenever it optimises, as clang 14 does with some zeros."""
    script('fuzz oracle "$@"')
    real = shutil.which("clang") or shutil.which("gcc")
    spoil = 'for c in *.c; do [ -f "$c" ] && sed -i.old s/77777/77778/ "$c"; done'
    script(f'case "$*" in *-O0*) ;; *) {spoil} ;; esac; exec {real} "$@"', "cc")
    uir("%b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; %s = store %v 77777; %n = after %b %s")
    ran = fuzz("check a.uir --compiler ./mlc --week 2 --only render --cc ./cc --json")
    (row,) = ran.json["files"]
    assert (ran.code, findings(ran), row["reason"]) == (2, [], "miscompiled")
    assert "your kernel left 77778" in row["remarks"][0] and "is at fault" in row["remarks"][0]


@pytest.mark.parametrize(
    ("text", "size", "rule", "counts"),
    [
        ("%t=assert 1 1", 4096, "at most 4,096 bytes", "nodes 2 of 99, edges 2 of 299, cost 0"),
        ("%t=assert 1 1", 100, "only if a count is above", "bytes 100 of 4,096"),
        ("%t=assert 1 true", 4096, "at most 4,096 bytes", "edges 2 of 299\n"),
        ("%t=nonsense", 4096, "at most 4,096 bytes", "bytes 4,096 of 4,096\n"),
    ],
)
def test_a_test_that_is_wrongly_over_budget_comes_with_our_counts(
    fuzz, script, tmp_path, text, size, rule, counts
):
    script("""
        grep -q '#xxx' "$file" && edit='s/^MATCH|^REJECTED/OVERBUDGET/'
        fuzz oracle --dialect bracket --week 1 "$@" | sed -E "${edit:-}"
    """)
    (tmp_path / "a.uir").write_text(f"{text}\n#".ljust(size - 1, "x") + "\n")
    ran = fuzz("check a.uir --compiler ./mlc --dialect bracket --week 1 --only run")
    assert ran.code == 1 and rule in ran.out and counts in ran.out


def test_an_output_that_differs_from_build_to_build_is_shrunk_as_unset_memory(fuzz, script, uir, tmp_path):
    """So that the test is steady, what lies in memory is played by a number for each build."""
    (tmp_path / "tail.c").write_text("""
        void kernel(int32_t *out) {
            volatile uint32_t unset[1];
        #ifdef __OPTIMIZE__
            out[0] = unset[0] == 0xAAAAAAAAu ? 3 : 1;
        #else
            out[0] = unset[0] == 0xAAAAAAAAu ? 3 : 2;
        #endif
        }
    """)
    script(f"""
        if [ "$1" = render ] && grep -q 'buffer 1 .*data=.77' "$file"; then
            echo '#include <stdint.h>'; cat "{tmp_path}/tail.c"
        else
            fuzz oracle "$@"
        fi
    """)
    uir("%b = buffer 1 dtype=i32 slot=0 data=[77]")
    ran = fuzz("shrink a.uir --compiler ./mlc --week 2 --only render")
    assert ran.out.split()[:2] == ["uninitialised-memory", "firm"]
    assert "the grader's build failed too: slot 0, element 0: expected 77, your kernel left 1" in ran.out
