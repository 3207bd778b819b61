"""Files as editors and shells save them."""

import codecs
import shlex

import pytest

CLEAN = {
    "classic": "%b = buffer 2 dtype=i32 slot=0 data=[5 6]\n%v = shrink %b 1 shape=[]\n",
    "bracket": "%b = buffer 2 [5 6] dtype=i32 slot=0\n%v = shrink %b 1 []\n",
}
END = "%x = load %v\n%t = assert %x 6\n"
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace(" = ", "\t=\t").replace("%x", "\t%x").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "comments": lambda text: text.replace("\n", " # “déjà vu” ✓\n").encode(),
}
MARKED_FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
}


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "mes tests" / "été 1.uir"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return shlex.quote(str(path))

    return save


@pytest.mark.parametrize("command", ["explain", "prove"])
@pytest.mark.parametrize(
    ("dialect", "form"),
    [*((name, form) for name in CLEAN for form in FORMS), *(("classic", form) for form in MARKED_FORMS)],
)
def test_a_form_that_the_dialect_takes_gives_the_clean_files_result(fuzz, saved, command, dialect, form):
    text = CLEAN[dialect] + END
    clean = fuzz(f"{command} {saved(text)}")
    assert clean.code == 0 and clean.err == ""
    assert fuzz(f"{command} {saved({**FORMS, **MARKED_FORMS}[form](text))}") == clean


@pytest.mark.parametrize("form", MARKED_FORMS)
def test_a_compiler_gets_a_marked_file_as_plain_utf8_as_from_the_grader(fuzz, saved, script, form):
    script("""
        grep -q "assert %x 6" "$file" && [ "$1" = run ] && { echo "assert failed: %t" >&2; exit 1; }
        fuzz oracle "$@"
    """)
    path = saved(MARKED_FORMS[form](CLEAN["classic"] + END))
    (row,) = fuzz(f"check {path} --compiler ./mlc --week 2 --only run --json").json["files"]
    assert ([found["kind"] for found in row["findings"]], row["remarks"]) == (["wrong-verdict"], [])


@pytest.mark.parametrize(("form", "cause"), [("byte-order mark", "its editor"), ("powershell", "PowerShell")])
def test_a_bracket_test_with_a_mark_stays_rejected_and_is_told_the_cure(fuzz, saved, form, cause):
    ran = fuzz(f"explain {saved(MARKED_FORMS[form](CLEAN['bracket'] + END))}")
    assert "gives REJECTED" in ran.out and cause in ran.out and "plain UTF-8" in ran.out


@pytest.mark.parametrize("command", ["explain", "prove", "check", "shrink"])
@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("%t = assert 1\u00a01\n", "line 1 holds U+00A0 (no-break space)"),
        ("# \u201cfine\u201d\n%p = param 0 dtype=\u201ci32\u201d\n", "line 2 holds U+201C"),
        ("%t = assert \u22121 1\n", "type a plain -"),
        ("%t = assert 1\u200b 1\n", "invisible"),
        ("%t = assert 1 1\n".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        ("%t = assert 1 1 # é\n".encode("latin-1"), "byte 18 is not valid UTF-8; save the file as UTF-8"),
    ],
)
def test_a_stray_character_is_named_with_its_cure(fuzz, saved, command, data, words):
    ran = fuzz(f"{command} {saved(data)}")
    assert words in ran.out + ran.err


@pytest.mark.parametrize(("written", "asked"), [("classic", "bracket"), ("bracket", "classic")])
def test_a_file_in_the_other_dialect_is_told_so(fuzz, saved, written, asked):
    ran = fuzz(f"explain {saved(CLEAN[written] + END)} --dialect {asked}")
    assert ": invalid: " in ran.out and f"it reads as the {written} dialect" in ran.out


@pytest.mark.parametrize("command", ["explain", "prove", "check", "shrink"])
def test_a_dialect_that_the_text_does_not_show_is_said_to_be_assumed(fuzz, uir, command):
    uir("%t = assert 1 1")
    ran = fuzz(f"{command} a.uir")
    assert "classic is assumed" in ran.out + ran.err


@pytest.mark.parametrize("command", ["explain", "prove"])
@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("%a = add 1 2\n\t%t = assert %a %ab # %ab\n", "%ab"),
        ("%a = add 1 2\n%a = add 1 3\n", "%a"),
        ("%a = add 1 1.0  # why\n", "add 1 1.0"),
        ("%frob = frob 1\n", "frob"),
        ("%a = add 1\u00a02\n", "\\xa0"),
        (f"%a = stack {'1 ' * 500}1x {'2 ' * 500}\n", "1x"),
    ],
)
def test_an_error_marks_its_place(fuzz, saved, command, text, marked):
    line, carets = [line for line in fuzz(f"{command} {saved(text)}").out.splitlines() if " | " in line]
    assert line[carets.index("^") : len(carets)] == marked
    assert line[carets.index("^") - 1] != "%" and len(line) < 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lines_that_end_in_a_bare_return_are_not_taken_for_the_other_dialect(fuzz, saved, encoding):
    text = "%b = buffer 1 dtype=i32 slot=0\r%c = stack 1\r%s = store %b %c\r%n = after %b %s\r%k = const 1\r"
    ran = fuzz(f"explain {saved(text.encode(encoding))}")
    assert "a correct classic compiler" in ran.out and "LF line ends" in ran.out and "bracket" not in ran.out


def test_an_equals_sign_without_a_key_is_named(fuzz, saved):
    assert "has no key" in fuzz(f"explain {saved('%b = buffer 1 dtype=i32 = slot=0')}").out
