"""Bugs are planted in a copy of the control, and a program that shows each is explained."""

import json
import shutil
from pathlib import Path

import pytest

from tests.findings.conftest import CONTROL, with_bug

SCALAR = "%b = buffer 1 dtype={} slot=0; %v = shrink %b 0 shape=[]; {}; %s = store %v %x; %n = after %b %s"


@pytest.fixture
def explained(fuzz, uir):
    def explain(text, compiler="./mlc.py", flags="--week 2"):
        uir(text)
        only = next((name for name in ("render", "simplify") if text.startswith(f"# {name}")), "run")
        ran = fuzz(f"check a.uir --compiler '{compiler}' {flags} --only {only} --json")
        return ran.json["files"][0]["findings"][0]

    return explain


def leads_to(finding, line):
    return any(
        each["file"] == "mlc.py" and abs(each["line"] - line) <= 2 for each in finding["suspect_lines"]
    )


def values(finding):
    return tuple(finding["computed"][key] for key in ("name", "expected", "actual", "op"))


def test_a_compiler_that_prints_only_verdicts_gives_up_its_first_wrong_value(planted, explained):
    line = planted("return a - b * quotient(a, b)", "return a % b")
    finding = explained("%a = add -1000 -7; %m = mod %a 400; %x = mul %m 2; %t = assert %x -414")
    assert values(finding) == ("m", "-207", "193", "mod") and finding["marked_line"] == 2
    assert finding["rule"].startswith("mod has the sign of its first") and leads_to(finding, line)


def test_wrong_c_is_marked_with_its_line_and_the_template_that_made_it(planted, fuzz, uir):
    line = planted('"max": "mlc_fmax({0}, {1})"', '"max": "fmaxf({0}, {1})"')
    uir("# render; " + SCALAR.format("f32", "%x = max nan 0.0"))
    text = fuzz("check a.uir --compiler ./mlc.py --week 2 --only render").out
    assert "%x = max nan 0.0          <- should be nan; your C computes 0.0" in text
    assert "rule: f32 max is NaN if either" in text and "passes with: 1.0 in place of nan" in text
    lines = {each.split(":")[0].strip(): each for each in reversed(text.splitlines())}
    assert "fmaxf(NAN, 0.0f)" in lines["your C"] and lines["look at"].endswith(f"mlc.py:{line}")
    assert text.count("look at") <= 3 and "yourself: ./mlc.py render a.uir" in text


def test_a_wrong_rewrite_is_named_at_the_node_that_it_changes(planted, explained):
    line = planted("            return const(dtype, ZERO[dtype])", "            return a")
    finding = explained("# simplify; %p = param 0 dtype=i32; %x = xor %p %p; %out = add %x 5")
    assert values(finding)[::3] == ("x", "xor") and leads_to(finding, line)


def test_merged_zeros_are_blamed_on_the_literal_and_not_on_the_recip_that_shows_them(planted, explained):
    planted("repr(arg) if isinstance(arg, float) else arg", "arg")
    finding = explained("%z = add 0.0 1.0; %r = recip -0.0; %x = mul %r %z; %t = assert %x -inf")
    assert values(finding) == ("-0.0", "-0.0", "0.0", "const") and "literal" in finding["rule"]


def test_a_wrong_recip_of_zero_is_not_blamed_on_the_literal(planted, explained):
    planted("math.copysign(math.inf, a) if a == 0", "math.inf if a == 0")
    assert values(explained("%r = recip -0.0; %t = assert %r -inf")) == ("r", "-inf", "inf", "recip")


def test_a_wrong_interval_is_told_from_a_wrong_value(planted, explained):
    line = planted("if a.lo >= 0 else [1 - b.arg, b.arg - 1]", "if a.lo >= 0 else [0, b.arg - 1]")
    finding = explained(
        "%b = buffer 4 dtype=i32 slot=0; %c = shrink %b 0 shape=[]; %x = load %c; %m = mod %x 2;"
        "%o = add %m 0; %v = shrink %b %o shape=[]"
    )
    assert (finding["cause"], finding["marked_line"], finding["computed"]) == ("interval", 4, None)
    assert "%m is in [-1, 1]" in finding["because"] and leads_to(finding, line)


def test_a_wrong_order_is_told_from_a_wrong_value(planted, explained):
    planted("return sorted([*node.src, *readers], key=position.get)", "return node.src")
    finding = explained(
        "%a = buffer 1 dtype=i32 slot=0 data=[1]; %b = shrink %a 0 shape=[]; %c = store %b 5;"
        "%d = after %a %c; %e = shrink %d 0 shape=[]; %f = load %e; %g = load %b;"
        "%h = add %f %g; %i = assert %h 6"
    )
    assert (finding["cause"], *values(finding)) == ("order", "g", "1", "5", "load")


def test_a_wrong_spelling_cites_no_rule_of_the_op_that_it_stands_in(planted, explained):
    line = planted("([eE][-+]?[0-9]+)?", "([eE]-?[0-9]+)?")
    finding = explained("%x = max 4e+2 1.0; %t = assert %x 400.0")
    assert (finding["cause"], finding["passes_with"]) == ("spelling", "4e2 in place of 4e+2")
    assert "max" not in finding["rule"] and leads_to(finding, line)


def test_a_lexer_that_needs_a_blank_before_a_name_is_not_told_the_rule_of_the_op(explained, script):
    script("""grep -q '[a-z]%' "$file" && { echo invalid: unknown op >&2; exit 2; }; fuzz oracle "$@" """)
    finding = explained("%a = add 1 2; %x = xor%a 0; %t = assert %x 3", "./mlc", "--week 1 --disputed")
    assert finding["cause"] == "spelling" and "xor" not in finding["rule"]


def test_an_offset_that_is_read_upward_is_not_put_down_to_its_mul(explained):
    """This compiler computes `c - i` rightly, but takes it for `c + i` in a view."""
    machine = shutil.copytree(CONTROL.with_name("classic"), Path("own")) / "uirc" / "machine.py"
    right = "        return Pointer(parent.array, parent.start + offset)"
    upward = """
        match [(each.op.name.lower(), each.arg) for each in node.src[1].src]:
            case [("mul", _), ("const", start)] if node.src[1].open:
                offset = start + abs(offset - start)
"""
    machine.write_text(machine.read_text().replace(right, upward + right))
    finding = explained(
        "%b = buffer 6 dtype=i32 slot=0 data=[1 2 3 4 5 6]; %o = buffer 1 dtype=i32 slot=1; %i = range 2;"
        "%m = mul %i -1; %j = add %m 3; %v = shrink %b %j shape=[]; %x = load %v; %w = shrink %o 0 shape=[];"
        "%s = store %w %x; %e = end %s %i; %n = after %o %e; %u = shrink %n 0 shape=[]; %y = load %u;"
        "%t = assert %y 3",
        "own/compile",
        "--week 3",
    )
    assert values(finding)[1:3] == ("3", "5") and not finding["rule"].startswith(("mul", "i32 mul", "add"))


def test_a_missing_check_is_found_where_like_programs_are_refused(planted, explained):
    line = planted('need(a.dtype == "bool" and src[1].type == last.type,', 'need(a.dtype == "bool",')
    finding = explained("%x = where true 1.0 2")
    assert finding["marked_line"] == 1 and "valid" in finding["passes_with"] and leads_to(finding, line)


@pytest.mark.parametrize(
    ("file", "right", "wrong", "program"),
    [
        (
            "reader.py",
            "I32_MIN <= value <= I32_MAX",
            "abs(value) <= 2**31",
            "%b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; %s = store %v 2147483648;"
            "%n = after %b %s",
        ),
        (
            "arith.py",
            "Span.around(x * y for x in a for y in b)",
            "Span.around((a.lo * b.lo, a.hi * b.hi))",
            "# simplify: max_ops=9; %p = param 0 dtype=i32; %m = mod %p 2; %out = mul %m %m",
        ),
    ],
    ids=["a check that no neighbour fails", "an interval that a value is folded by"],
)
def test_the_fix_is_among_the_suspects_that_are_shown(explained, tmp_path, file, right, wrong, program):
    compiler = with_bug(tmp_path, file, right, wrong)
    shown = explained(program, compiler)["suspect_lines"][:3]
    assert any(wrong in each["text"] for each in shown)


def test_a_crash_points_first_to_the_line_that_raised(planted, explained):
    line = planted("math.copysign(math.inf, a) if a == 0 else f32(1 / a)", "f32(1 / a)")
    finding = explained("%x = recip 0.0; %t = assert %x inf")
    assert finding["suspect_lines"][0] == {"file": "mlc.py", "line": line, "text": "return f32(1 / a)"}


@pytest.mark.parametrize(
    ("start", "is_traced"), [('cd / && exec python3 "$here/mlc.py"', True), ("exec python3 -I mlc.py", False)]
)
def test_tracing_reaches_through_a_wrapper_and_without_it_only_the_suspects_are_lost(
    planted, explained, script, start, is_traced
):
    line = planted("return a - b * quotient(a, b)", "return a % b")
    script(f'here=$PWD; {start} "$@"')
    finding = explained("%m = mod -7 4; %t = assert %m -3", "./mlc")
    assert values(finding) == ("m", "-3", "1", "mod")
    assert leads_to(finding, line) if is_traced else finding["suspect_lines"] == []


def test_the_users_own_sitecustomize_still_runs(planted, explained, tmp_path, monkeypatch):
    line = planted("return a - b * quotient(a, b)", "return a % b + offset")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import builtins\nbuiltins.offset = 0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert leads_to(explained("%m = mod -7 4; %t = assert %m -3"), line)


@pytest.mark.parametrize("command", ["render", "simplify"])
def test_a_refused_valid_bracket_program_is_called_valid(explained, script, command):
    script(f"""
        [ "$1" = {command} ] && grep -q xor "$file" && {{ echo invalid: no >&2; exit 2; }}
        fuzz oracle --dialect bracket "$@"
    """)
    body = SCALAR.format("i32", "%x = xor 1 2").replace("shape=", "")
    text = f"# {command}; " + (body if command == "render" else "%out = xor 1 2")
    assert explained(text, "./mlc", "--week 2 --dialect bracket")["rule"] == "this program is valid"


@pytest.mark.slow
def test_a_wrong_relu_cites_relu_and_not_the_max_that_it_expands_to(explained, script):
    script(r"""sed -i.old 's/= relu \(.*\)/= max \1 1.0/' "$file"; fuzz oracle "$@" """)
    finding = explained("%r = relu 0.5; %t = assert %r 0.5", "./mlc", "--week 6 --dialect classic")
    assert values(finding) == ("r", "0.5", "1.0", "relu") and finding["rule"].startswith("relu")


def test_a_fault_that_a_wrong_value_hides_is_dropped_from_the_reproducer(planted, fuzz, uir, tmp_path):
    planted("return a - b * quotient(a, b)", "return a % b")
    uir("%m = mod -7 4; %z = add %m 3; %d = div 1 %z; %t = assert %d 0")
    finding = fuzz("shrink a.uir --compiler ./mlc.py --week 2 --only run --json").json["finding"]
    assert "div" not in (tmp_path / "a.min.uir").read_text() and finding["computed"]["op"] == "mod"


def test_the_record_keeps_the_explanation_and_the_nearest_program_that_passes(planted, fuzz, tmp_path):
    line = planted("return a - b * quotient(a, b)", "return a % b")
    flags = "--compiler ./mlc.py --week 1 --only run"
    (finding,) = fuzz(f"campaign {flags} --seed 1 --stop-after 1 --json").json["findings"]
    folder = tmp_path / "findings" / finding["id"]
    record = json.loads((folder / "record.json").read_text())
    assert record["computed"] == finding["computed"] and record["computed"]["op"] == "mod"
    assert leads_to(record, line) and fuzz(f"check {folder / 'passing.uir'} {flags}").code == 0


def test_a_template_of_signs_alone_is_a_suspect_by_the_enumeration_that_keys_it(fuzz, uir, tmp_path):
    cgen = shutil.copytree(CONTROL.parent / "classic", tmp_path / "classic") / "uirc" / "cgen.py"
    line = cgen.read_text().split("\n").index('    Op.ADD: "iadd({0}, {1})",') + 1
    cgen.write_text(cgen.read_text().replace('"iadd({0}, {1})"', '"{0} + {1}"'))
    uir("""# render; %b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; %x = add 2147483647 1
        %s = store %v %x; %n = after %b %s""")
    (file,) = fuzz("check a.uir --compiler classic/compile --week 2 --only render --json").json["files"]
    shown = [(each["file"], each["line"]) for each in file["findings"][0]["suspect_lines"][:3]]
    assert ("classic/uirc/cgen.py", line) in shown


def test_an_unrounded_literal_is_not_taken_for_a_wrong_op(planted, explained):
    planted("f32(float(text))", "float(text)")
    finding = explained("%x = add 0.0 0.1; %t = assert %x 0.1")
    assert (finding["cause"], finding["rule"]) == ("spelling", "an f32 literal stands for the nearest f32")
    assert finding["passes_with"].startswith("0.10000000149011612")
    assert values(finding) == ("0.1", "0.10000000149011612", "something else", "const")


def test_a_literal_that_is_a_double_in_the_c_is_blamed_and_not_the_op_on_it(tmp_path, explained):
    compiler = with_bug(tmp_path, "cgen.py", 'f"{value!r}f"', 'f"{value:.7e}"')
    finding = explained("# render; " + SCALAR.format("f32", "%x = mul -2.33457 5.0451183"), compiler)
    assert finding["cause"] == "c-type" and "without an f is a double" in finding["rule"]
    assert "-2.3345" in finding["c_line"]["text"]


def test_a_bound_that_is_checked_at_one_end_is_not_blamed_on_an_interval(planted, explained):
    planted("last.hi + math.prod(shape) <= a.size", "last.lo + math.prod(shape) <= a.size")
    finding = explained(
        "%b = buffer 2 dtype=i32 slot=0; %c = shrink %b 0 shape=[]; %x = load %c; %f = cmplt %x 0;"
        "%o = where %f 0 2; %v = shrink %b %o shape=[]"
    )
    assert finding["cause"] == "" and finding["marked_line"] == 6


def test_a_bracket_kernel_without_an_assert_has_neighbours_that_pass(explained, tmp_path):
    compiler = with_bug(tmp_path, "render.py", "& 31", "& 63", "bracket")
    kernel = "# render; %b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 []; %x = shl 1 32;"
    finding = explained(
        f"{kernel} %s = store %v %x; %n = after %b %s", compiler, "--dialect bracket --week 2"
    )
    assert finding["passes_with"] == "1 in place of 32"
    assert values(finding) == ("x", "1", "an undefined result", "shl")


@pytest.mark.slow
def test_a_bug_behind_unrounded_literals_is_reported_apart_with_its_floats_in_full(planted, fuzz, tmp_path):
    planted("f32(float(text))", "float(text)")
    line = planted("return f32(float(a))", "return float(a)")
    found = fuzz("campaign --compiler ./mlc.py --week 1 --only run --seed 1 --programs 1500 --json").json
    (cast,) = (each for each in found["findings"] if (each["computed"] or {}).get("op") == "cast")
    assert leads_to(cast, line) and any(each["cause"] == "spelling" for each in found["findings"])


@pytest.mark.parametrize(
    "text",
    [
        "%r = recip -0.0; %t = assert %r -inf",
        "# simplify; %out = where true -0.0 0.0",
        "# render; " + SCALAR.format("f32", "%x = mul -0.0 2.0"),
    ],
)
def test_a_misread_minus_zero_is_one_bug_whatever_shows_it(planted, explained, text):
    planted("f32(float(text))", "f32(float(text) + 0.0)")
    finding = explained(text)
    assert values(finding) == ("-0.0", "-0.0", "0.0", "const") and finding["cause"] == "value"


def test_a_fault_that_a_wrong_value_hides_is_put_down_to_that_value(planted, fuzz, uir):
    line = planted("return f32(float(a))", "return float(a)")
    uir("%a = cast 2147483647 dtype=f32; %b = cast %a dtype=i32; %t = assert 5 %b")
    finding = fuzz("shrink a.uir --compiler ./mlc.py --week 2 --only run --json").json["finding"]
    assert values(finding)[::3] == ("a", "cast") and finding["marked_line"] == 1 and leads_to(finding, line)
