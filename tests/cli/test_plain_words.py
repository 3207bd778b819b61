"""What `explain`, the doctor and `shrink --test` say must be true of the case at hand."""

import shlex
import sys

import pytest

from corpus import Corpus, Record

CLASSIC, BRACKET = 'fuzz oracle "$@"', 'fuzz oracle --dialect bracket "$@"'
ID = "wrong-verdict-3f9a1c"
# Bracket week 1 bans floats. Every other dialect and week takes this file.
FLOATS = b"%t = assert 1.0 1.0\n"


@pytest.fixture
def finding(tmp_path):
    record = Record(id=ID, kind="wrong-verdict", dialect="bracket", week=1, file="rejected_case.uir")
    return Corpus(tmp_path / "kept").save(record, FLOATS, {"original.uir": FLOATS})


@pytest.fixture
def python_compiler(tmp_path):
    """Writes `./mlc` in Python."""

    def write(text, first_line=f"#!{sys.executable}\n"):
        (tmp_path / "mlc").write_bytes(f"{first_line}import sys\n{text}\n".encode())
        (tmp_path / "mlc").chmod(0o755)

    return write


def refusing(ops, compiler=CLASSIC):
    return f"grep -Eq '{ops}' \"$file\" && {{ echo 'invalid: no' >&2; exit 2; }}; {compiler}"


@pytest.mark.parametrize(
    ("text", "command", "answer"),
    [
        ("# render; %x = add 1 2", "render", "valid"),
        ("# render; %x = add 1 true", "render", "invalid"),
        ("# simplify: max_ops=1; %out = add 1 2", "simplify", "valid"),
        ("# simplify: max_ops=1; %x = add 1 2", "simplify", "invalid"),
    ],
)
def test_explain_gives_the_answer_of_the_headers_command(fuzz, uir, text, command, answer):
    uir(text)
    out, row = (
        fuzz("explain a.uir --dialect bracket").out,
        fuzz("explain a.uir --dialect bracket --json").json,
    )
    assert out.startswith(f"a.uir: {answer}: ") and f"{command} test" in out and "REJECTED" not in out
    assert (row["verdict"], row["header"]["command"], row["header"]["answer"]) == ("invalid", command, answer)
    assert "week 6 is assumed" in out


def test_explain_obeys_typed_flags_then_the_record_then_the_project_file(fuzz, finding, tmp_path):
    (tmp_path / "uirfuzz.toml").write_text('dialect = "classic"\nweek = 4\n')
    rows = [
        fuzz(f"explain {finding.path} --json {flags}").json for flags in ("", "--week 2", "--dialect classic")
    ]
    assert [(row["dialect"], row["week"], row["verdict"]) for row in rows] == [
        ("bracket", 1, "invalid"),
        ("bracket", 2, "pass"),
        ("classic", 1, "pass"),
    ]
    assert "week 1, from the record.json" in fuzz(f"explain {finding.path}").out


def test_explain_says_that_it_ignores_a_damaged_record(fuzz, uir, tmp_path):
    uir("%t = assert 1 1")
    (tmp_path / "record.json").write_text("{")
    ran = fuzz("explain a.uir")
    assert ran.code == 0 and "record.json beside it is ignored" in ran.err


def test_explain_takes_a_findings_id_or_folder_and_a_file_wins(fuzz, finding, uir):
    for word in (ID, f"kept/{ID}"):
        assert fuzz(f"explain {word} --corpus kept --json").json["file"] == f"kept/{ID}/rejected_case.uir"
    uir("%t = assert 1 1", ID)
    ran = fuzz(f"explain nothing {ID} --corpus kept --json")
    assert (ran.code, ran.json["file"]) == (2, ID) and "kept has no finding 'nothing'" in ran.err


def test_explain_marks_a_disputed_verdict(fuzz, uir):
    uir("%a = add 1 2; %b = xor%a 0; %t = assert %b 3")
    uir("%t = assert 1 1", "firm.uir")
    assert "disputed: it rests on" in fuzz("explain a.uir --dialect bracket").out
    assert fuzz("explain a.uir --dialect bracket --json").json["disputed_rows"]
    assert "disputed" not in fuzz("explain firm.uir").out


def test_explain_warns_of_bare_returns_in_json_too(fuzz, tmp_path):
    (tmp_path / "a.uir").write_bytes(b"# a test\r%t = assert 1 2\r")
    (hint,) = fuzz("explain a.uir --json").json["hints"]
    assert "LF line ends" in hint


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def broken(:", ("crashes on every file", "def broken(:", "SyntaxError")),
        ("import no_such_module", ("crashes on every file", "no_such_module")),
        ("for f in sys.argv[1:]: open(f); print('MATCH', f)", ("`./mlc FILE`", "saying: MATCH")),
        ("for f in sys.argv[1:]: open(f); print('to do')", ("`./mlc FILE`", "saying: to do")),
        ("for f in sys.argv[1:]: print('\\x1b[32mMATCH\\x1b[0m', f)", ("colour codes (\\x1b[32m)",)),
    ],
)
def test_a_compiler_that_gets_its_arguments_is_told_what_is_wrong(fuzz, python_compiler, text, words):
    python_compiler(text)
    ran = fuzz("doctor --compiler ./mlc --week 1")
    assert ran.code == 2 and all(each in ran.err for each in words) and "$@" not in ran.err


def test_a_windows_line_ending_after_env_is_named(fuzz, python_compiler):
    python_compiler("", "#!/usr/bin/env python3\r\n")
    ran = fuzz("doctor --compiler ./mlc --week 1")
    assert ran.code == 2 and "Windows line ending" in ran.err and "$@" not in ran.err


@pytest.mark.parametrize(
    ("body", "words", "is_advised"),
    [
        ("if then", "crashes on every file", False),
        ('echo "MATCH $file"', "saying: MATCH", False),
        ("./not-built", "cannot start", False),
        ('PYTHON -c "import no_such_module" "$@"', "crashes on every file", False),
        ('PYTHON -c "import sys; sys.argv[1]"', "IndexError", True),
    ],
)
def test_only_a_wrapper_that_drops_its_arguments_is_told_to_pass_them(fuzz, script, body, words, is_advised):
    script(body.replace("PYTHON", shlex.quote(sys.executable)))
    ran = fuzz("doctor --compiler ./mlc --week 1")
    assert ran.code == 2 and words in ran.err and ('with "$@"' in ran.err) == is_advised


@pytest.mark.parametrize(
    ("ops", "week", "words"),
    [
        (
            "expand|reduce|stage|reshape|permute|pad|shrink %v|add %v",
            3,
            "higher-rank, which it takes ahead of",
        ),
        ("= pad", 5, "the highest complete week is 4, and week 5 is tested without pad"),
    ],
)
def test_the_week_is_the_highest_that_is_mostly_there(fuzz, script, ops, week, words):
    # No real compiler is needed to tell a trivial file's verdict, and this stub starts far sooner.
    verdicts = """grep -q 'assert 1 2' "$file" && { echo 'assert failed: %t' >&2; exit 1; }; exit 0"""
    week_6 = "sub|cmpeq|exp2|exp |log|sqrt|sin|floor|neg|relu|detach|fdiv|bitcast|matmul|url=|gradient"
    script(refusing(f"assert 1 true|{week_6}|{ops}", verdicts))
    report = fuzz("doctor --compiler ./mlc --only run --json").json
    assert report["week"] == week and words in "\n".join(report["untested"])


@pytest.mark.parametrize(
    "body",
    [
        f'echo "reading $file"; {CLASSIC}',
        f"{CLASSIC} && echo finished",
        f"echo parsing; {BRACKET}",
    ],
)
def test_a_stray_print_that_spoils_both_commands_is_one_finding(fuzz, script, body):
    script(body)
    ran = fuzz("campaign --compiler ./mlc --week 2 --seed 1 --programs 2 --json")
    (found,) = ran.json["findings"]
    assert "prints more than C on stdout" in found["summary"]
    assert {"render", "simplify"} <= {line.partition(",")[0] for line in ran.json["untested"]}


def test_a_stray_print_that_harms_nothing_is_no_finding(fuzz, script):
    script(f'[ "$1" = render ] && echo "volatile int seen;"; [ "$1" = run ] || {CLASSIC}')
    report = fuzz("doctor --compiler ./mlc --week 2 --only render --json").json
    assert (report["commands"], report["problems"]) == (["render"], [])


@pytest.mark.parametrize("body", ["./helper a.uir", "! ./helper a.uir"])
def test_a_test_script_that_needs_a_file_beside_it_is_told_where_it_runs(fuzz, script, uir, body):
    uir("%t = assert 1 1")
    script("exit 0", "helper")
    script(body, "test.sh")
    ran = fuzz("shrink a.uir --test ./test.sh")
    assert ran.code == 2 and "runs in a new folder" in ran.err and "./helper" in ran.err


def test_check_and_the_doctor_say_when_they_test_the_built_in_compiler(fuzz, uir):
    uir("%t = assert 1 1")
    assert "tests the built-in one" in fuzz("check a.uir --week 1").err
    assert "tests the built-in one" in fuzz("doctor --week 1").out


@pytest.mark.parametrize(
    ("claim", "value", "is_told"), [("pass", 2, True), ("invalid", 1, True), ("pass", 1, False)]
)
def test_check_tells_of_a_false_claim(fuzz, uir, claim, value, is_told):
    uir(f"# expect: {claim}; %t = assert 1 {value}")
    ran = fuzz("check a.uir --week 1 --dialect classic")
    assert ran.code == 0 and (f"`# expect:` says {claim}" in ran.out) == is_told
