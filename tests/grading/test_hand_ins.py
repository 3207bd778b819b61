from pathlib import Path

from fuzz.grading.hand_ins import MOST_STATEMENTS, read_hand_ins
from fuzz.grading.results import Score, load_results
from fuzz.report.sheets import Author, authors
from fuzz.source import Source

INCREMENT = """# render; %b = buffer 1 dtype=i32 slot=0 data=[2147483647]; %v = shrink %b 0 shape=[];
    %x = load %v; %y = add %x 1; %s = store %v %y; %n = after %b %s"""
UNSET_ALLOC = """# render; %b = buffer 1 dtype=i32 slot=0 data=[7]; %a = alloc 1 dtype=i32;
    %x = load %a; %s = store %b %x; %n = after %b %s"""


def results():
    return load_results(Path("grades"))


def rulings():
    return {test.name: test.ruling for test in results().handed_in}


def test_classic_tests_are_held_to_their_headers_and_their_week(student, hand_in, grade):
    student("ann")
    long = ";".join(f"%x{at} = add {at} 1" for at in range(MOST_STATEMENTS + 1))
    tests = {
        "ann/a.uir": ("# expect: pass; %x = add 1 2; %t = assert %x 3", "accepted"),
        "ann/b.uir": ("%sum  =  add 1 2  # again;; %check = assert %sum 3", "duplicate"),
        "ann/c.uir": ("# expect: pass; %t = assert 1 2", "wrong-claim"),
        "ann/d.uir": ("# expect: maybe; %t = assert 1 2", "wrong-claim"),
        "ann/e.uir": ("# expect: invalid; %t = assert 1", "accepted"),
        "ann/f.uir": ("%b = buffer 1 dtype=i32 slot=0", "later-week"),
        "ann/g.uir": ("# time: 100; %t = assert 1 1", "unsupported"),
        "ann/h.uir": (long, "over-budget"),
        "ann/i.uir": ("# simplify: max_ops=1; %x = add 1 2", "wrong-claim"),
        "bob/week1/a.uir": ("%y = add 1 2; %t = assert %y 3", "accepted"),
    }
    for name, (text, _) in tests.items():
        hand_in(name, text)
    Path("handed/bob/link.uir").symlink_to("../ann/a.uir")
    assert grade("--programs 0 --only run,simplify --tests handed").code == 0
    assert rulings() == {"bob/link.uir": "unsupported", **{name: row[1] for name, row in tests.items()}}
    assert results().handed_in[0].same_as == ("ann/b.uir", "bob/week1/a.uir")
    assert results().students[0].handed_in == Score(passed=3)


def test_bracket_tests_are_held_to_their_names_and_the_budgets(student, hand_in, grade):
    student("ann", "exit 0")
    padded = f"%t = assert 1 1; # {'a' * 4096}"
    tests = {
        "mismatch_a.uir": ("%t = assert 1 2", "accepted"),
        "plain.uir": ("%t = assert 1 3", "wrong-claim"),
        "rejected_a.uir": ("%t = assert 1 1", "wrong-claim"),
        "rejected_float.uir": ("%t = assert 1.0 1.0", "accepted"),
        "padded.uir": (padded, "over-budget"),
        "overbudget_a.uir": (padded, "accepted"),
    }
    for name, (text, _) in tests.items():
        hand_in(name, text)
    grade("--dialect bracket --programs 0 --tests handed")
    assert rulings() == {name: ruling for name, (_, ruling) in tests.items()}


def set_in_hand_ins(patch, name, value):
    patch.setattr(f"fuzz.grading.hand_ins.{name}", value)


def test_a_test_that_runs_long_is_over_budget(student, hand_in, grade, everywhere):
    everywhere(set_in_hand_ins, "MOST_STEPS", 3)
    student("ann", "exit 0")
    loop = "%i = range 50; %x = load %v; %y = add %x %i; %s = store %v %y; %e = end %s %i; %n = after %b %e"
    check = "%w = shrink %n 0 shape=[]; %z = load %w; %t = assert %z 1225"
    hand_in("a.uir", f"%b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; {loop}; {check}")
    grade("--week 3 --programs 0 --tests handed")
    assert rulings() == {"a.uir": "over-budget"}


def test_a_test_that_the_oracle_breaks_down_on_stops_nobody(student, hand_in, grade, everywhere):
    everywhere(set_in_hand_ins, "make_question", None)
    student("ann")
    hand_in("a.uir", "%t = assert 1 1")
    assert grade("--programs 1 --tests handed").code == 0
    assert rulings() == {"a.uir": "unsupported"} and "uirfuzz failed" in results().handed_in[0].detail


def test_a_test_is_credited_with_the_others_whom_it_breaks(student, hand_in, grade):
    for name in ("ann", "bob"):
        student(name, 'fuzz mutants run signed-arithmetic "$@"' if name == "bob" else 'right "$@"')
    student(
        "cat", '[ "$1" = render ] && { right "$@"; echo "void f(void) { while (0); }"; exit; }; right "$@"'
    )
    student("dud", "exit 7")
    hand_in("bob/wraps.uir", INCREMENT)
    grade("--week 2 --only run,render --programs 0 --tests handed")
    (test,) = results().handed_in
    assert (test.breaks, test.breaks_author, test.ran) == (("cat",), True, 3)
    assert authors(results()) == [Author("bob", 1, 1, 1, ("cat",))]
    kinds = [[bug.kind for bug in each.bugs] for each in results().students]
    assert kinds == [[], ["undefined-behaviour"], ["broken-contract"], ["crash"]]


def test_a_disputed_test_is_run_and_counts_against_nobody(student, hand_in, grade):
    student("folds", 'grep -q div "$file" && exit 0; right "$@"')
    hand_in("ann/a.uir", "%d = div 1 0; %m = mul %d 0; %t = assert %m 0")
    assert grade("--programs 0 --tests handed").code == 0
    (folds,) = results().students
    assert rulings() == {"ann/a.uir": "disputed"} and folds.handed_in == Score()
    assert [(bug.blame, bug.counts) for bug in folds.bugs] == [("disputed", False)]
    assert authors(results())[0].broken == ()


def test_a_hidden_bug_counts_only_with_strict(student, hand_in, grade):
    call = "#include <stdlib.h>\\nint f(void) { return rand(); }\\n"
    student("calls", f'right "$@"; printf "{call}"')
    hand_in("ann/a.uir", INCREMENT)
    flags = "--week 2 --only render --programs 0 --tests handed"
    assert grade(flags).code == 0
    (calls,) = results().students
    assert calls.handed_in == Score(passed=1) and [bug.blame for bug in calls.bugs] == ["hidden"]

    student("unset", 'fuzz mutants run alloc-uninitialised "$@"')
    hand_in("ann/a.uir", UNSET_ALLOC)
    assert grade(f"{flags} --strict --regrade").code == 1
    assert [each.handed_in for each in results().students] == [Score(failed=1)] * 2


def test_one_authors_slow_tests_do_not_stop_the_next_authors(student, hand_in, grade_within, tmp_path):
    quick = 'grep -q "1 2" "$file" && { echo "assert failed: %t" >&2; exit 1; }'
    refuses = 'grep -q nonsense "$file" && { echo invalid: >&2; exit 2; }'
    student("slow", f'grep -q add "$file" && sleep 5; {quick}; {refuses}; exit 0')
    for at in range(4):
        hand_in(f"ann/{at}.uir", f"%x = add {at} {at}")
    hand_in("bob/a.uir", "%t = assert 5 5")
    vets = read_hand_ins(tmp_path / "handed", lambda path, _: Source(path.read_bytes()))
    (slow,) = grade_within(0, vets, seconds=0.5).students
    assert (slow.status, slow.handed_in) == ("graded", Score(passed=1, failed=3, not_run=1))


def test_a_test_with_an_odd_name_is_run_named_or_passed_over(student, hand_in, grade):
    student("ann")
    for name in ("ann/UP.UIR", "ann/t.uir.txt", "ann/._x.uir"):
        hand_in(name, "%t = assert 1 1")
    rulings = {
        each["name"]: each["ruling"] for each in grade("--programs 0 --tests handed --json").json["handed_in"]
    }
    assert rulings == {"ann/UP.UIR": "accepted", "ann/t.uir.txt": "unsupported"}
