"""Programs that show planted bugs are shrunk, explained and grouped, as in a campaign."""

import sys

import pytest

from corpus.explanation import Computed, Explanation, Place
from fuzz.checks.failure import Failure
from fuzz.doctor.setup import Options, prepare
from fuzz.findings.explain.explaining import Explain
from fuzz.findings.finding import Finding
from fuzz.findings.grouping import Bug
from fuzz.findings.minimise import Minimise
from fuzz.findings.own_files import CheckFile
from fuzz.source import Source
from fuzz.workers import WorkerContext
from tests.findings.conftest import CONTROL, with_bug

VIEW = "%b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]"
STORED = f"# render; {VIEW}; {{}}; %s = store %v %x; %n = after %b %s"


@pytest.fixture
def reports(tmp_path):
    def count(*programs, only=("run",), compiler=tmp_path / "mlc.py", week=2, dialect="classic"):
        target, bugs = prepare(Options(str(compiler), dialect, week, only=only), 1).target, []
        with WorkerContext(lambda event: None) as context:
            for text in programs:
                source = Source("".join(f"{line.strip()}\n" for line in text.split(";")).encode())
                finding = context.run(CheckFile(target, source)).result.findings[0]
                finding = context.run(Explain(target, context.run(Minimise(target, finding)).result)).result
                if not any(bug.matches_shrunk(finding) for bug in bugs):
                    bugs.append(Bug(finding, finding.id))
        return len(bugs)

    return count


def test_one_slip_of_the_lexer_is_one_report_whatever_statement_has_it(planted, reports):
    planted("([eE][-+]?[0-9]+)?", "([eE]-?[0-9]+)?")
    programs = ["%x = recip 1e+2", "%x = stack 2.5e+1 1.0", "%b = buffer 1 dtype=f32 slot=0 data=[1E+3]"]
    assert reports(*programs) == 1


@pytest.mark.slow
def test_one_rule_on_stacks_is_one_report_whatever_they_hold(planted, reports):
    planted(
        "need(all(s.type == a.type for s in src),",
        'need(all(s.type == a.type and s.op == "const" for s in src),',
    )
    elements = ["add 1 2", "cmplt 1 2", "recip 2.0", "where true 1 2"]
    assert reports(*(f"%e = {each}; %s = stack %e" for each in elements)) == 1


def test_a_bug_in_what_run_and_render_share_is_one_report(planted, reports):
    planted("return sorted([*node.src, *readers], key=position.get)", "return node.src")
    late = "%c = store %v 5; %d = after %b %c; %e = shrink %d 0 shape=[];"
    late += "%f = load %e; %g = load %v; %h = add %f %g"
    programs = [
        f"{VIEW}; {late}; %t = assert %h 5",
        f"# render; {VIEW}; {late}; %s = store %e %h; %n = after %d %s",
    ]
    assert reports(*programs, only=("run", "render")) == 1


@pytest.mark.parametrize(("lines", "is_one"), [((9, 5), True), ((9, 6), False)])
def test_a_reduce_goes_with_its_wrong_op_only_if_it_shares_the_first_suspect(lines, is_one):
    def finding(op, lines):
        places = tuple(Place("c.py", line) for line in lines)
        known = Explanation(
            computed=Computed("x", "nan", "0.0", op), suspect_lines=places, fingerprints=(op,)
        )
        failure, triggers = Failure("render", "wrong-output", "", ""), frozenset({"max", op})
        return Finding(Source(op.encode()), failure, triggers, None, (), 1, 4, "", explanation=known)

    assert Bug(finding("max", (5, 6)), "id").matches_shrunk(finding("reduce", lines)) == is_one


def test_two_bugs_in_one_op_are_two_reports(planted, reports):
    planted("if math.isnan(a) or math.isnan(b):", "if math.isnan(a):")
    planted("return b if math.copysign(1, a) < 0 else a", "return a")
    zeros = "%m = max -0.0 0.0; %r = recip %m; %t = assert %r inf"
    assert reports("%m = max 1.0 nan; %t = assert %m nan", zeros, "%m = max 7.0 nan; %t = assert %m nan") == 2


@pytest.mark.slow
def test_a_traceback_in_run_and_a_trap_in_render_on_one_cast_are_two_reports(planted, reports):
    planted("    return int(a)\n", "    return int(a) if a >= 0 else [][0]\n")
    planted('"cast": "({ctype}){0}"', '"cast": "({ctype})(uint8_t){0}"')
    cast = "%x = cast {} dtype=i32"
    programs = [cast.format("-1.0") + "; %t = assert %x -1", STORED.format(cast.format("300.0"))]
    assert reports(*programs, only=("run", "render")) == 2


def test_two_refusals_in_other_words_are_two_reports(planted, reports):
    planted('"xor": (2, ("i32", "bool"))', '"xor": (2, ("i32",))')
    planted("last.hi + math.prod(shape) <= a.size", "last.hi + math.prod(shape) < a.size + (last.hi < 9)")
    assert reports("%x = xor true true", "%b = buffer 10 dtype=i32 slot=0; %v = shrink %b 9 shape=[]") == 2


def test_two_missed_rules_of_ordering_are_two_reports(planted, reports):
    planted(
        '    need(len(stores) == len({s.src[0].version for s in stores}), "two stores target one version")\n',
        "",
    )
    planted(
        '    need(stores == {node.src[1] for node in nodes if node.op == "after"}, "a store has no after")\n',
        "",
    )
    stored = f"{VIEW}; %s = store %v 1"
    assert reports(stored, f"{stored}; %n = after %b %s; %t = store %v 2; %m = after %b %t") == 2


def test_ranges_that_are_merged_are_one_report_whatever_the_refusal(tmp_path, reports):
    compiler = with_bug(tmp_path, "reader.py", "self.serial() if op is Op.RANGE else None", "None")
    loop = "%{0} = range 1; %{0}v = shrink %{1} %{0} shape=[]; %{0}s = store %{0}v 0; %{0}e = end %{0}s %{0}"
    in_turn = (
        f"{VIEW}; {loop.format('i', 'b')}; %m = after %b %ie; {loop.format('j', 'm')}; %n = after %m %je"
    )
    nested = f"{VIEW}; %i = range 1; %j = range 1; %x = add %i %j; %s = store %v %x; %e = end %s %j"
    assert reports(in_turn, f"{nested}; %f = end %e %i; %n = after %b %f", compiler=compiler, week=3) == 1


def test_zeros_that_are_merged_are_one_report_in_every_command(planted, reports):
    planted("repr(arg) if isinstance(arg, float) else arg", "arg")
    programs = [
        "%a = add 0.0 1.0; %r = recip -0.0; %x = add %a %r; %t = assert %x -inf",
        "# render; %b = buffer 2 dtype=f32 slot=0; %x = stack 0.0 -0.0; %s = store %b %x; %n = after %b %s",
        "# simplify; %out = mul 0.0 -1.0",
    ]
    assert reports(*programs, only=("run", "render", "simplify")) == 1


def test_one_check_that_words_its_refusal_by_the_value_is_one_report(tmp_path, reports):
    compiler = with_bug(tmp_path, "arith.py", "not I32_MIN <= int(a)", "not I32_MIN < int(a)")
    casts = [
        f"%x = cast {each} dtype=i32; %t = assert %x -2147483648" for each in ("-2147483648", "-2147483648.0")
    ]
    assert reports(*casts, compiler=compiler) == 1


def test_an_interval_that_is_wrong_through_its_operands_is_one_report(tmp_path, reports):
    compiler = with_bug(tmp_path, "arith.py", "Span(max(a.lo, b.lo)", "Span(min(a.lo, b.lo)")
    offsets = ["%o = max -1 0", "%a = shl 0 0; %m = max %a 0; %o = mod %m 2"]
    views = [f"%b = buffer 2 dtype=i32 slot=0; {each}; %v = shrink %b %o shape=[]" for each in offsets]
    assert reports(*views, compiler=compiler) == 1


def test_a_missing_check_is_one_report_whether_the_compiler_then_crashes_or_not(planted, reports):
    planted(
        '    need(stores == {node.src[1] for node in nodes if node.op == "after"}, "a store has no after")\n',
        '    assert all(s.src[1].op == "const" for s in stores)\n',
    )
    assert reports(f"{VIEW}; %s = store %v 1", f"{VIEW}; %x = load %v; %s = store %v %x") == 1


def test_a_trap_goes_with_the_wrong_value_that_brings_it_about(tmp_path, reports):
    compiler = with_bug(
        tmp_path, "cgen.py", 'f"({parent} + {offset})"', 'f"({parent.strip(chr(40)).split()[0]} + {offset})"'
    )
    inner = "# render; %b = buffer 2 dtype=i32 slot=0 data=[0 1]; %w = shrink %b 1 shape=[]"
    stored = ["%s = store %v 5", "%x = load %v; %q = div 7 %x; %s = store %v %q"]
    programs = [f"{inner}; %v = shrink %w 0 shape=[]; {each}; %n = after %b %s" for each in stored]
    assert reports(*programs, compiler=compiler, only=("render",)) == 1


@pytest.mark.slow
def test_unsigned_counters_are_one_report_whether_the_kernel_crashes_or_is_wrong(tmp_path, reports):
    compiler = with_bug(tmp_path, "cgen.py", "for (int32_t", "for (uint32_t")
    loop = "%e = end %s %i; %n = after %b %e"
    programs = [
        f"# render; {VIEW}; %i = range 1; %c = cmplt -1 %i; %x = cast %c dtype=i32; %s = store %v %x; {loop}",
        f"# render; {VIEW}; %i = range -1; %w = shrink %b %i shape=[]; %s = store %w 0; {loop}",
    ]
    assert reports(*programs, compiler=compiler, only=("render",), week=3) == 1


@pytest.mark.slow
def test_an_interval_that_overflows_is_one_report_in_simplify_and_in_the_bounds(tmp_path, reports):
    compiler = with_bug(tmp_path, "arith.py", "span.lo < I32_MIN or span.hi", "span.hi")
    programs = [
        "# simplify; %p = param 0 dtype=i32; %x = add %p -2147483648; %out = cmplt 0 %x",
        "%b = buffer 5 dtype=i32 slot=0; %x = add -1 -2147483648; %o = div %x -1073741824;"
        "%v = shrink %b %o shape=[]",
    ]
    assert reports(*programs, compiler=compiler, only=("run", "simplify")) == 1


def test_an_evaluator_that_simplify_shares_is_one_report(tmp_path, reports):
    compiler = with_bug(tmp_path, "arith.py", "    return int(a)\n", "    return math.floor(a)\n")
    programs = ["%x = cast -0.5 dtype=i32; %t = assert %x 0", "# simplify; %out = cast -0.5 dtype=i32"]
    assert reports(*programs, compiler=compiler, only=("run", "simplify")) == 1


def test_a_slip_in_comments_is_one_report_with_or_without_a_statement(tmp_path, reports):
    compiler = with_bug(tmp_path, "reader.py", '.partition("#")[0]', '.rsplit("#", 1)[0]')
    assert reports("##", "%x = add 1 2 # a # b", compiler=compiler) == 1


@pytest.mark.slow
def test_slots_that_are_sorted_as_text_are_one_report_whatever_goes_wrong(tmp_path, reports):
    compiler = with_bug(tmp_path, "order.py", "lambda b: b.arg.slot", "lambda b: str(b.arg.slot)")
    two = "# render; %a = buffer 1 dtype={} slot=2; %b = buffer 1 dtype=i32 slot=10; %x = stack 7"
    programs = [two.format(dtype) + "; %s = store %b %x; %n = after %b %s" for dtype in ("i32", "bool")]
    assert reports(*programs, compiler=compiler, only=("render",)) == 1


def test_a_check_that_the_commands_share_is_one_report_though_only_run_needs_an_assert(tmp_path, reports):
    compiler = with_bug(tmp_path, "checker.py", " and hi <= param.interval[1]", "", "bracket")
    call = "%p = param [] [2 5] slot=0 dtype=i32 addrspace=ALU; %x = call %p 6"
    programs = f"{call}; %t = assert %x 6", f"# render; {call}"
    assert reports(*programs, only=("run", "render"), compiler=compiler, dialect="bracket") == 1


def test_an_interval_that_is_inside_out_is_one_report_whether_it_lets_in_or_refuses(tmp_path, reports):
    right = "max(src[0].interval[1] - 1, 0)"
    compiler = with_bug(tmp_path, "intervals.py", right, "src[0].interval[1] - 1", "bracket")
    loop = "%b = buffer 1 dtype=i32 slot=0; {}; %v = shrink %b %at []; %s = store %v 1; %e = end %s %r;"
    loop += "%n = after %b %e; %x = load %n; %t = assert %x [0]"
    offsets = "%r = range -1; %at = add %r 1", "%r = range 0; %at = mul %r 1"
    assert reports(*map(loop.format, offsets), compiler=compiler, week=3, dialect="bracket") == 1


def test_any_blank_that_is_refused_in_one_place_is_one_report(tmp_path, reports):
    compiler = with_bug(tmp_path, "lexer.py", r"+)[ \t\r\n]*=", "+) *=", "bracket")
    programs = "%x\t= add 1 2; %t = assert %x 3", "%x\r=\radd 1\t2; %t = assert %x 3"
    assert reports(*programs, compiler=compiler, dialect="bracket") == 1


def test_a_render_that_skips_the_checks_is_one_report_whatever_the_rule(tmp_path, reports):
    unchecked = "render([each for each in parse(text).graph.nodes if not check_node(each)])"
    compiler = with_bug(tmp_path, "cli.py", "render(load_program(text).graph.nodes)", unchecked, "bracket")
    cell = "# render; %b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 []"
    programs = f"{cell}; %c = buffer 2 dtype=i32 slot=0", f"{cell}; %s = store %v 1"
    assert reports(*programs, only=("run", "render"), compiler=compiler, dialect="bracket") == 1


def test_two_crashes_on_bracket_kernels_are_two_reports_though_neither_has_an_assert(tmp_path, reports):
    right = "def render_command(text):\n"
    crashes = '    assert "shl" not in text\n    if "xor" in text:\n        return {}[text]\n'
    compiler = with_bug(
        tmp_path, "cli.py", right, right + crashes.replace("in text", "in text[:200]"), "bracket"
    )
    kernel = STORED.replace("shape=", "")
    programs = (kernel.format(f"%x = {op} 1 2") for op in ("shl", "xor"))
    assert reports(*programs, only=("render",), compiler=compiler, dialect="bracket") == 2


@pytest.mark.slow
def test_a_runaway_loop_is_shrunk_to_the_end(tmp_path):
    compiler = with_bug(tmp_path, "cgen.py", "} < {", "} != {")
    target = prepare(Options(str(compiler), "classic", 3, only=("render",)), 1).target
    steps = [f"%x{n + 1} = {op} %x{n} {n + 2}" for n, op in enumerate(["add", "xor", "max"] * 6)]
    loop = ["%x0 = range -1", *steps, "%s = store %v %x18", "%e = end %s %x0", "%n = after %b %e"]
    source = Source("\n".join(["# render", *VIEW.split("; "), *loop, ""]).encode())
    with WorkerContext(lambda event: None) as context:
        finding = context.run(CheckFile(target, source)).result.findings[0]
        finding = context.run(Minimise(target, finding)).result
    assert finding.is_minimal and finding.statements == 6 and b"range -1" in finding.source.data


def test_a_late_load_is_one_report_be_it_a_wrong_value_a_fault_or_a_missed_cycle(planted, reports):
    planted("return sorted([*node.src, *readers], key=position.get)", "return node.src")
    start = f"{VIEW}; %s = store %v 40; %n = after %b %s; %w = shrink %n 0 shape=[]; %new = load %w"
    programs = [
        f"{start}; %old = load %v; %x = add %new %old; %t = assert %x 40",
        f"{start}; %old = load %v; %x = shl %new %old; %t = assert %x 40",
        f"{start}; %o = mul %new 0; %u = shrink %b %o shape=[]; %x = load %u",
    ]
    assert reports(*programs, only=("run", "render")) == 1


def test_one_rewrite_is_one_report_in_all_dtypes_without_a_trace(planted, reports, tmp_path):
    round_trip = 'case "cast" if a.op == "cast" and a.src[0].dtype == dtype:\n            return a.src[0]\n'
    planted('case "cast" if a.dtype == dtype:', round_trip + '        case "cast" if a.dtype == dtype:')
    text = "# simplify; %p = param 0 dtype=i32; %x = cast %p dtype={}; %out = cast %x dtype=i32"
    compiler = f"{sys.executable} -I {tmp_path / 'mlc.py'}"
    assert reports(*map(text.format, ("bool", "f32")), compiler=compiler, only=("simplify",)) == 1


def test_a_const_with_a_dtype_goes_with_the_cast_that_converts_alike(planted, reports):
    planted("return f32(float(a))", "return float(a)")
    text = "%x = {} 16777217 dtype=f32; %y = cast %x dtype=i32; %t = assert %y 16777216"
    assert reports(*map(text.format, ("cast", "const"))) == 1


def test_a_product_that_overflows_goes_with_its_op_if_sums_are_right(planted, reports, tmp_path):
    planted("[x * y for x in (a.lo, a.hi) for y in (b.lo, b.hi)]", "[a.lo * b.lo, a.hi * b.hi]")
    start = "# simplify; %p = param 0 dtype=i32"
    programs = [
        f"{start}; %x = mod %p 2; %out = mul %x %x",
        f"{start}; %m = mod %p 10; %x = add %m -9; %y = max %p 0; %out = mul %x %y",
    ]
    compiler = f"{sys.executable} -I {tmp_path / 'mlc.py'}"
    assert reports(*programs, compiler=compiler, only=("run", "simplify")) == 1


def test_a_wrong_quotient_is_one_report_in_div_and_in_a_mod_of_any_size(planted, reports, tmp_path):
    planted("def quotient(a, b):", "def quotient(a, b):\n    return a // b\n\n\ndef unused(a, b):")
    programs = ["%x = div -7 2; %t = assert %x -3", "%x = mod -36 65536; %t = assert %x -36"]
    assert reports(*programs, compiler=f"{sys.executable} -I {tmp_path / 'mlc.py'}") == 1


def test_a_result_that_is_not_wrapped_is_one_report_on_all_operands_and_when_folded(
    planted, reports, tmp_path
):
    planted("return wrap(a << b)", "return a << b")
    programs = [
        "%x = shl 1 31; %t = assert %x -2147483648",
        "%x = shl -443 30; %t = assert %x 1073741824",
        "# simplify; %out = shl 2147483647 1",
    ]
    compiler = f"{sys.executable} -I {tmp_path / 'mlc.py'}"
    assert reports(*programs, compiler=compiler, only=("run", "simplify")) == 1


@pytest.mark.parametrize(("reason", "count"), [("that is too large", 1), ("", 2)])
def test_untraced_refusals_are_one_report_if_they_give_a_reason_of_their_own(
    tmp_path, reports, reason, count
):
    (tmp_path / "picky.sh").write_text(
        f'grep -Eq "max .* 77$|where .* 77$" "$2" && {{ echo "$1: {reason}" >&2; exit 2; }}\n'
        f'{sys.executable} -I {CONTROL} "$@"\n'
    )
    programs = ["%x = max 1 77", "# simplify; %out = where true 1 77"]
    assert reports(*programs, compiler=f"sh {tmp_path / 'picky.sh'}", only=("run", "simplify")) == count
