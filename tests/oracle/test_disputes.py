import codecs
import itertools
import os
import random
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from oracle.check import read
from oracle.checks.bounds import windows
from oracle.diagnostics import Invalid
from oracle.dialects import DIALECT_NAMES, get_dialect
from oracle.disputes import disputed_rows, is_still_run, official_points
from oracle.graph import walk
from oracle.interpreter.arrays import NUMPY_DTYPES, to_json
from oracle.interpreter.machine import Machine
from oracle.interpreter.run import own_outputs
from oracle.limits import Refused
from oracle.verdict import judge

TEXT_SIDE = Path(__file__).parents[1] / "control" / "text_side.py"
# All the random cases take over a minute.
STRIDE = 1 if os.environ.get("UIRFUZZ_ALL_CASES") else 23
CONTROL = runpy.run_path(str(TEXT_SIDE))

GIVEN = {
    "p": "buffer 3 dtype=i32 slot=0 data=[5 6 7]",
    "q": "buffer 3 dtype=i32 slot=1 data=[10 20 30]",
    "i": "range 2",
    "j": "range 2",
    "none": "range 0",
    "x": "mul 2.0 4.0",
}


def spell(short, dialect="classic"):
    """`;` ends a statement, `(op ..)` is a statement of its own, and `%m@o` is a view of one element."""
    lines = [f"%{name} = {body}" for name, body in GIVEN.items() if re.search(rf"%{name}\b", short)]

    def hoist(body):
        lines.append(f"%t{len(lines)} = {body}")
        return lines[-1].split()[0]

    for statement in short.split(";"):
        while found := re.search(r"(%\w+)@(%?\w+)|\(([^()@]*)\)", statement):
            name = hoist(found[3] or f"shrink {found[1]} {found[2]} shape=[]")
            statement = statement[: found.start()] + name + statement[found.end() :]
        statement = statement.strip()
        lines.append(statement if statement.startswith("%") else f"%t{len(lines)} = {statement}")
    text = "\n".join(lines) + "\n"
    if dialect == "bracket":
        text = re.sub(r"(dtype=i32 slot=\d) data=(.*)", r"\2 \1", text).replace("shape=", "")
    return text.encode()


def rows(data, command="run", dialect="classic", week=6, **options):
    dialect = get_dialect(dialect, week)
    return disputed_rows(data, judge(data, dialect), dialect, command, **options)


def answer(data, dialect, command):
    """What the grader would see."""
    if command == "run":
        return judge(data, dialect)[:2]
    try:
        graph = read(data, dialect)
    except Invalid:
        return "refused"
    try:
        return [to_json(items) for items in own_outputs(graph).values()]
    except Invalid:
        return "undefined"


def a_trial_goes_outside(graph, node):
    """Stands in for the prover: all buffers hold one value, and all counters their last."""
    for access, filling in itertools.product(windows(node), (-1, 4, 1000)):
        cone = walk([access.offset])
        if any(part.op in ("after", "alloc") for part in cone) or access.offset.params:
            continue
        machine = Machine({b: np.full(1, filling).astype(NUMPY_DTYPES[b.dtype]) for b in graph.buffers})
        for counter in (part for part in cone if part.op == "range"):
            machine.values[counter] = np.maximum(machine.evaluate(counter.args)[0] - 1, 0)
        if not 0 <= machine.evaluate([access.offset])[0][0] <= access.last and not machine.faults:
            return True
    return False


SUM = "%l = load %p@0; %n = after %p (end (store %p@0 (add %l (add %i 1))) %i)"
HASH = "0" * 64
FLOAT_PARAM = "param [] slot=0 dtype=f32 addrspace=ALU"

# The row, the command, and a program that depends on it. A row's own dialect is used unless it is shared.
EXAMPLES = [
    ("classic-2", "run", "%n = after %q (store %q@2 1); after %n (end (store %n@%i (load %q@%i)) %i)"),
    ("classic-3", "run", "%o = div 4 2; load %p@%o"),
    ("classic-3", "render", "%o = index (stack 2 0) 1; load %p@%o"),
    ("classic-3", "simplify", "%o = mod 2 16; %out = load %p@%o"),
    ("classic-4", "run", "%o = xor 3 1; load %p@%o"),
    ("classic-6", "run", "assert (mul 0 (mod 7 0)) 0"),
    ("classic-6", "run", "%f = shl 1 40; assert (xor %f %f) 0"),
    ("classic-6", "run", "assert (div 0 0) 0"),
    ("classic-7", "run", "assert (index (mod (stack 4 4) (stack 0 3)) 1) 1"),
    ("classic-7", "run", "assert (where true 2 (div 3 0)) 2"),
    ("classic-7", "run", "%n = after %p (store %p@0 (div 3 0)); assert (load %n@1) 6"),
    ("classic-8", "run", "assert (call 5 (shl 1 32)) (load %p@0)"),
    ("classic-8", "render", "after %p (store %p@0 (call 5 (div 1 (load %q@0))))"),
    ("classic-9", "run", "store %q@1 2; after %q (store %q@1 2)"),
    ("classic-10", "run", "stack %i 4"),
    ("classic-10", "render", "load (shrink %p %i shape=[2])"),
    ("classic-12", "render", "%s = store %q@%i 1; after %q %s; end %s %i"),
    ("classic-14", "render", "%e = end (store %q@%none 1) (store %p@2 9) %none; after %p %e; after %q %e"),
    ("classic-15", "render", "after %q (end (store %p@%i 1) (store %q@%i 2) %i)"),
    ("classic-16", "render", "%m = after %p (store %p@%i 1); after %q (end (store %q@%i (load %m@%i)) %i)"),
    ("classic-17", "render", "%w = store %p@2 9; %e = end (store %q@%i 1) %w %i; after %p %e; after %p %w"),
    (
        "classic-18",
        "render",
        "%o = add %i %j; %e = end (end (store %q@%o (load %p@0)) %j) (store %p@0 %i) %i;"
        "after %p %e; after %q %e",
    ),
    ("classic-19", "render", f"{SUM}; mul %l %j"),
    ("classic-19", "render", f"{SUM}; call 3 %l"),
    ("classic-19", "render", f"{SUM}; mul %l 3"),
    ("classic-20", "run", "%n = after %p (end (store %p@%none (mod 2 0)) %none); assert (load %n@0) 5"),
    ("classic-21", "run", "gradient (detach (call 2.0 %x)) %x"),
    ("classic-21", "run", "gradient (mul %x (detach (reduce (stack %x %x) op=mul))) %x"),
    ("classic-22", "run", "gradient (index (stack %x %x) 2) %x"),
    ("classic-23", "run", "const-1"),
    ("classic-23", "run", "param 0 shape=[3]dtype=f32"),
    ("classic-23", "run", "buffer 1 dtype=bool slot=0 data=true"),
    ("classic-24", "run", f"buffer 1 dtype=i32 slot=0 url=./w.bin sha256={HASH}"),
    ("unsettled-bound", "render", "%r = range (load %p@0); after %p (end (store %p@0 %r) %r)"),
    (
        "unsettled-bound",
        "render",
        "%l = load %p@0; %r = range %l; after %p (end (store %p@0 (add %l %r)) %r)",
    ),
    ("bracket-1", "run", "assert (index (mul [2 3] [4 5]) 1) 15"),
    ("bracket-3", "run", "%t = assert 2 2; %last = %t"),
    ("bracket-4", "run", "relu 3; assert (max 3 0) 3"),
    ("bracket-5", "run", f"%w = {FLOAT_PARAM}; assert (gradient (add %w 1.0) %w) 1.0"),
    ("bracket-6", "run", "assert 1.0 (gradient %x %x)"),
    ("bracket-7", "run", "assert (index [3 4] (stage 1)) 4"),
    ("bracket-7", "run", "assert (index [3 4 5] (reduce [1 1] op=add)) 5"),
    ("bracket-8", "run", "assert (index [3 4] (index [1 5] 0)) 4"),
    ("bracket-9", "render", "shrink [4 5 6] %i [2]"),
    ("bracket-10", "render", "%e = end (store %q@%none 1) (store %p@2 9) %none; after %p %e; after %q %e"),
    (
        "unsettled-empty-loop",
        "render",
        "%w = store %p@2 9; after %q (end (store %q@%none 1) %w %none); after %p %w",
    ),
]


def setting(row):
    is_bracket = row.startswith("bracket-") or row == "unsettled-empty-loop"
    return "bracket" if is_bracket else "classic", 1 if row == "bracket-1" else 6


@pytest.mark.parametrize(("row", "command", "short"), EXAMPLES)
def test_an_example_of_a_row_names_it(row, command, short):
    dialect, week = setting(row)
    assert row in rows(spell(short, dialect), command, dialect, week)


@pytest.mark.parametrize("command", ["run", "render"])
@pytest.mark.parametrize(("dialect", "row"), [("classic", "classic-23"), ("bracket", "bracket-11")])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_disputed(dialect, row, encoding, command):
    assert rows("%t = assert 4 4\n".encode(encoding), command, dialect) == (row,)


@pytest.mark.parametrize(
    ("command", "short"),
    [
        ("run", "%n = after %p (store %p@0 0); %o = mul (load %n@0) 0; load %p@%o"),
        ("run", "shrink (shrink %p 0 shape=[2]) 2 shape=[]"),
        ("run", "stage %i"),
        ("run", "after %p (end (end (store %p@%j 0) %j) %i)"),
        ("render", "after %p (store %p (neg (load %q))); after %q (store %q (load %p))"),
        ("render", "%v = load %p; assert %v %v; after %p (end (store %p@%i (index %v (sub 1 %i))) %i)"),
        ("run", "assert (add (div 1 0) 1) 0"),
        ("run", "assert (where false 2 (div 3 0)) 2"),
        ("run", "assert (call 1 (div 1 0)) 1"),
        ("run", "assert (call 5 (div 4 2)) (load %p@0)"),
        ("run", "assert 1 2; assert (call 5 (div 4 0)) (load %p@0)"),
        ("render", "assert (mul 0 (div 1 0)) 0"),
        ("run", "%o = mod (max (load %q@0) 0) 3; load %p@%o"),
        ("run", "%o = xor 3 1; load %p@%o; add 1 2.0"),
        ("run", "%o = xor 3 1; load %p@%o; load %p@3"),
        ("run", "stack %i 4; assert (div 1 0) 1"),
        ("simplify", "stack %i 4"),
        ("render", SUM),
        ("render", f"{SUM}; assert %l 5"),
        ("render", f"{SUM}; assert (mul %l 3) 15"),
        ("run", f"{SUM}; assert (load %n@0) 7; assert %l 5"),
        ("run", "shrink %p 0 shape=[2147483647]"),
        ("run", "shrink %p (xor 3 1) shape=[4]"),
        ("render", "shrink (stack 1 2) 0 shape=[2147483647]"),
        ("run", "%big = alloc 2000000000 dtype=i32; %big@2000000000"),
        ("simplify", f"{SUM}; %out = mul %l 3"),
        ("render", "%e = end (store %q@%i 1) (store %p@2 9) %i; after %p %e; after %q %e"),
        ("run", f"buffer 1 dtype=i32 slot=0 url=../w.bin sha256={HASH}"),
    ],
)
def test_a_classic_program_beside_a_row_is_firm(command, short):
    assert rows(spell(short), command) == ()


@pytest.mark.parametrize(
    ("week", "command", "short"),
    [
        (1, "run", "assert (index [3 4] (index [1 5] 0)) 4"),
        (6, "run", "assert (index [3 4] (stage 2)) 4"),
        (6, "run", "assert (index (mul [2 3] [4 5]) 1) 15"),
        (6, "run", "relu 4; assert (max 3 0) 3"),
        (6, "render", "%t = assert 2 2; %last = %t"),
        (
            3,
            "render",
            "%l = load %p@0; %o = mul %i 0; after %p (end (store %p@%o (add %l %o)) %i); assert %l 5",
        ),
        (6, "render", "%o = add %i 1; after %p (end (store (shrink %p %o [1]) (load (shrink %p 0 [1]))) %i)"),
    ],
)
def test_a_bracket_program_beside_a_row_is_firm(week, command, short):
    assert rows(spell(short, "bracket"), command, "bracket", week) == ()


BIG = "%v = [" + "1 " * 300 + "] "
PARAM = "param [] slot=0 dtype=i32 addrspace=ALU"


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("%a=1 %t=assert%a 1", "official-7"),
        ("%a=add 1 2%t=assert %a 4", "official-7"),
        (BIG + "%t=assert 1 1%u=%t", "official-7"),
        ("%a=1 %b=add %a%a %c=index[%b]0 %t=assert %c 2 # 5%a", None),
        ("%a=1 %t=assert%a true", None),
        ("%t=assert 1 1 # \xf4", "official-8"),
        (BIG + "%t=assert 1 1 # \xf4", "official-8"),
        ("%t=assert 1 true # \xf4", None),
        ("%t=assert 1 1 \xf4", None),
    ],
)
def test_a_spelling_that_no_text_decides_is_disputed_and_still_run(text, row):
    found = rows(text.encode("latin-1"), "run", "bracket", 1)
    assert found == ((row,) if row else ())
    assert is_still_run(found) and not is_still_run([*found, "bracket-3"])


@pytest.mark.parametrize(
    ("text", "words", "beside"),
    [
        ("%a=add 0 0 %c=index [%a] 0 %t=assert %c 0", "computed element", ("add 0 0", "0")),
        ("%a=mul 65536 65536 %c=index [7] %a %t=assert %c 7", "that wraps", ("65536 %c", "65537 %c")),
        ("%t=assert [1 2] [1 2]", "assert on vectors", ("[1 2] [", "[1] [")),
        ("%a=assert 1 1 %b=assert 1 1", "written twice", ("1 1 %b", "2 2 %b")),
        (BIG + "%c=cast 1 %t=assert 1 1", "looks at attributes", ("cast 1", "cast 1 dtype=i32")),
        (BIG + "%t=assert 2147483648 0", "before it counts", ("%t=assert", "%t=assent")),
        ("%t=assert 1\f1", "form feed", ("\f", " #\f\n")),
        ("%v=add [1] [3] %x=index %v 0 %t=assert %x 4", "arithmetic on vectors", ("x 4", "x true")),
        ("%a=max true false %t=assert %a true", "on bool", ("max", "xor")),
        ("%t=assert 0xffffffff -1", "beyond i32, which", ("-1", "true")),
        ("%a=add %b 1 %b=2 %t=assert %a 3", "before it is bound", ("%b=2", "%b=%a")),
        (f"%p={PARAM} %t=assert %p 0", "outside any call", ("p 0", "p true")),
        (f"%p={PARAM} %c=call %p 1 %t=assert %c 1".replace("t=0", "t=00"), "leading zeros", ("=00", "=0")),
    ],
    ids=range(13),
)
def test_a_point_of_the_official_handout_is_told_only_where_the_verdict_depends_on_it(text, words, beside):
    dialect = get_dialect("bracket", 1)
    touching, clear = (
        official_points(each.encode(), judge(each, dialect), dialect)
        for each in (text, text.replace(*beside))
    )
    assert [words in sentence for sentence in touching] == [True] and clear == ()


def test_a_refused_view_is_firm_only_if_some_input_takes_it_outside():
    unsafe, safe = (spell(f"%o = {offset}; load %p@%o") for offset in ("load %q@0", "xor 3 1"))
    assert rows(unsafe, is_unsafe=a_trial_goes_outside) == ()
    assert rows(unsafe) == rows(safe, is_unsafe=a_trial_goes_outside) == ("classic-4",)


def test_a_prover_past_a_limit_leaves_the_row_disputed():
    def too_large(graph, node):
        raise Refused("too large")

    assert rows(spell("%o = load %q@0; load %p@%o"), is_unsafe=too_large) == ("classic-4",)


def test_a_bug_in_the_prover_is_not_taken_for_a_dispute():
    with pytest.raises(ZeroDivisionError):
        rows(spell("%o = load %q@0; load %p@%o"), is_unsafe=lambda graph, node: 1 // 0)


def test_a_refusal_under_two_disputed_rules_names_both():
    short = "%o = xor 3 1; load %p@%o; gradient (index (stack %x) 1) %x"
    assert rows(spell(short)) == ("classic-4", "classic-22")


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
@pytest.mark.parametrize("data", [b"", b"\xff\x00", b"%a = ", codecs.BOM_UTF8 + b"\xff", b"[" * 5000])
def test_a_file_that_is_no_program_is_firm(dialect, data):
    for command, week in itertools.product(("run", "render", "simplify"), (1, 6)):
        assert rows(data, command, dialect, week) == ()


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_the_course_cases_are_firm(conformance_cases, dialect):
    named = {}
    for case in conformance_cases("course", dialect):
        header = re.search(r"^# (render|simplify)\b", case["source"], re.MULTILINE)
        command = header[1] if header else "run"
        found = rows(case["source"].encode(), command, dialect, case["week"], is_unsafe=a_trial_goes_outside)
        if found:
            named[case["id"]] = found
    assert not named


def sides_that_differ(data, dialect, command, sides):
    expected = answer(data, dialect, command)
    for row in sides if expected != "undefined" else ():
        with CONTROL["text_side"](row) as adapt:
            if answer(data, adapt(dialect), command) != expected:
                yield row


def test_each_text_side_differs_on_an_example_of_its_row():
    examples = [(row, command, spell(short, setting(row)[0])) for row, command, short in EXAMPLES]
    examples += [(row, "render", codecs.BOM_UTF8 + b"%a = add 1 2") for row in ("classic-23", "bracket-11")]
    differing = {
        row
        for row, command, data in examples
        if row in CONTROL["SIDES"]
        and any(sides_that_differ(data, get_dialect(*setting(row)), command, [row]))
    }
    assert differing == set(CONTROL["SIDES"])


# A text side can differ only on a file that matches its pattern, which saves most of the work.
BEARS_ON = {
    "classic": {
        "classic-3": r"(?s)= (div|mod|index).*= shrink",
        "classic-4": r"(?s)= xor.*= shrink",
        "classic-6": r"= mul.* 0\b(?!\.)",
        "classic-7": r"= (where|index)",
        "classic-8": r"(?s)^(?=.*= load).*= call",
        "classic-14": r"= end \S+ \S+ %",
        "classic-17": r"(?s)= after (%\w+) .*= after \1 ",
    },
    "bracket": {
        "bracket-1": r"(?s)\[.*index",
        "bracket-3": r"=\s*%\w+\s*$",
        "bracket-6": r"gradient",
        "bracket-7": r"detach|stage|expand|reshape|permute|bitcast|shrink",
        "bracket-8": r"index",
        "bracket-9": r"range",
        "bracket-10": r"= end \S+ \S+ %",
    },
    "both": {
        "classic-9": r"(?s)= ((?:store|end) [^\n]*\n).*= \1",
        "classic-10": r"range",
        "classic-15": r"= end \S+ \S+ %",
        "classic-18": r"(?s)range.*range",
        "classic-19": r"range",
        "classic-21": r"gradient",
        "unsettled-bound": r"range %",
    },
}


def unnamed_differences(data, dialect, sides):
    judgement = judge(data, dialect)
    for command in ("run", "render"):
        named = disputed_rows(data, judgement, dialect, command)
        unnamed = [row for row in sides if row not in named]
        yield from ((row, command, named) for row in sides_that_differ(data, dialect, command, unnamed))


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_a_text_side_differs_on_a_random_case_only_where_its_row_is_named(conformance_cases, name):
    missed, patterns = {}, BEARS_ON[name] | BEARS_ON["both"]
    for case in conformance_cases("random", name)[::STRIDE]:
        sides = [row for row, pattern in patterns.items() if re.search(pattern, case["source"])]
        if found := list(
            unnamed_differences(case["source"].encode(), get_dialect(name, case["week"]), sides)
        ):
            missed[case["id"]] = found
    assert not missed


def tangled_loops(rng):
    """Two nested loops over two buffers, with loads, uses and afters in any place."""
    current, values, effects, lines = {"p": "%p", "q": "%q"}, ["%i"], [], []
    written, stored = {}, set()  # `written` has the effect that overwrites each current version.

    def add(body):
        lines.append(f"%n{len(lines)} = {body}")
        return lines[-1].split()[0]

    def advance(buffer):
        current[buffer] = add(f"after {current[buffer]} {written.pop(buffer)}")

    for counter in ("%j", "%i"):
        places, scope = ["0", "0", "%i", counter], [v for v in values if rng.random() < 0.3]
        for buffer in rng.sample("pq", rng.choice([1, 1, 2])):
            if buffer in written:
                advance(buffer)
            place = rng.choice(places)
            scope.append(add(f"load {rng.choice([*current.values()])}@{place}"))
            values += scope[-1:] if place != "%j" else []
            total = add(f"add {rng.choice(scope)} {rng.choice([counter, counter, counter, '%i', '1'])}")
            written[buffer] = add(f"store {current[buffer]}@{rng.choice(places)} {total}")
            effects.append(written[buffer])
            stored.add(buffer)
            if rng.random() < 0.15:
                advance(buffer)
        effects = [add(f"end {' '.join(effects)} {counter}")]
        written = dict.fromkeys(written, effects[0])
    finals = [add(f"after %{buffer} {effects[0]}") for buffer in sorted(stored) if rng.random() < 0.9]
    if rng.random() < 0.3:
        add(f"mul {rng.choice(values)} 3")
    add(f"assert (load {rng.choice(finals or ['%p'])}@0) {rng.choice([6, 7, 11, 12])}")
    return "; ".join(lines)


@pytest.mark.parametrize("name", DIALECT_NAMES)
def test_no_reading_of_the_loop_rules_differs_on_a_firm_tangle_of_loops(name):
    rng, dialect = random.Random(7), get_dialect(name)
    hoisting = "classic-14" if name == "classic" else "bracket-10"
    sides = [hoisting, "classic-15", "classic-17", "classic-18", "classic-19"]
    missed, firm = {}, 0
    for short in (tangled_loops(rng) for _ in range(80)):
        data = spell(short, name)
        judgement = judge(data, dialect)
        for command in ("run", "render"):
            if not disputed_rows(data, judgement, dialect, command):
                firm += judgement.well_formed
                missed |= dict.fromkeys(sides_that_differ(data, dialect, command, sides), short)
    assert firm > 10 and not missed


@pytest.mark.parametrize(
    ("arguments", "short", "code", "output"),
    [
        (["classic-6", "run"], "assert (mul 0 (div 1 0)) 0", 0, ""),
        (["classic-6", "run"], "assert (mul 1 (div 1 0)) 0", 2, ""),
        (["bracket-3"], "%t = assert 2 2; %last = %t", 0, "REJECTED"),
    ],
)
def test_a_text_side_runs_as_a_compiler(tmp_path, arguments, short, code, output):
    (tmp_path / "case.uir").write_bytes(spell(short))
    command = [sys.executable, str(TEXT_SIDE), *arguments, "case.uir"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout.partition(" ")[0]) == (code, output)
