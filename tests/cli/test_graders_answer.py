"""On a test file, `fuzz check` says what the course's grader would, and `generate` writes what it takes."""

import hashlib
import re
import shutil
from dataclasses import replace

import pytest

from fuzz.native import toolchain
from oracle import get_dialect, judge
from tests.cli.test_evidence import RIGHT, STORE7

RENDER = "check a.uir --compiler ./mlc --week 2 --only render --json"
KERNEL = "#include <stdint.h>\nvoid kernel(int32_t *b) { b[0] = 7; }\n"


@pytest.fixture
def printing(script, tmp_path):
    """Writes `./mlc`, which answers `command` on the file that is marked `mine` with this text."""

    def write(text, command="render", right=RIGHT):
        (tmp_path / "answer").write_bytes(text.encode("latin-1"))
        script(f'[ "$1" = {command} ] && grep -q mine "$file" && exec cat "{tmp_path}/answer"; {right}')

    return write


def blames(ran):
    (row,) = ran.json["files"]
    assert row["passes_grader"] == all(each["blame"] == "hidden" for each in row["findings"])
    return [(each["kind"], each["blame"]) for each in row["findings"]]


@pytest.mark.parametrize(
    ("header", "code", "found"),
    [
        ("", KERNEL + "/* caf\xe9 */", []),
        ("", KERNEL + " " * 21_000, [("broken-contract", "firm")]),
        ("# max_bytes: 30000", KERNEL + " " * 21_000, []),
        ("# max_bytes: 20", KERNEL, [("broken-contract", "firm")]),
        ("# render check: slot 0 >= 5", KERNEL.replace("7", "6"), []),
        ("# render check: slot 0 >= 5", KERNEL.replace("7", "4"), [("missed-target", "firm")]),
        ("%u = buffer 1 dtype=i32 slot=1", KERNEL, [("broken-contract", "hidden")]),
        ("%u = buffer 1 dtype=i32 slot=1", KERNEL.replace("7", "6"), [("broken-contract", "firm")]),
        ("", KERNEL.replace("b[0] = 7", "int32_t x = 7; memcpy(b, &x, 4)"), [("build-error", "firm")]),
    ],
    ids=range(9),
)
def test_a_render_test_is_held_to_the_graders_limits_and_its_own(fuzz, printing, uir, header, code, found):
    printing(code)
    uir(f"{STORE7}; # mine; {header}")
    ran = fuzz(RENDER)
    assert (ran.code, blames(ran)) == (bool(found), found)
    assert re.fullmatch(r"(clang|gcc) [\d.]+", ran.json["c_compiler"])


def test_the_time_header_replaces_the_limit(fuzz, script, uir):
    script(f'grep -q mine "$file" && sleep 0.7; {RIGHT}')
    uir(f"{STORE7}; # mine; # time: 0.3")
    assert blames(fuzz(RENDER)) == [("timeout", "firm")]


def test_c_that_takes_too_long_to_build_fails_a_users_test(fuzz, printing, script, uir, monkeypatch):
    printing(f"{KERNEL}/* slow */")
    real = shutil.which("clang") or shutil.which("gcc")
    script(f'case "$*" in *-O0*) ;; *) grep -qs slow kernel.c && sleep 30 ;; esac; exec {real} "$@"', "cc")
    monkeypatch.setattr("fuzz.native.toolchain.BUILD_LIMITS", replace(toolchain.BUILD_LIMITS, seconds=1))
    uir(f"{STORE7}; # mine; # time: 1")
    assert blames(fuzz(f"{RENDER} --cc ./cc")) == [("build-error", "firm")]


def test_a_data_file_that_the_program_never_writes_is_not_compared(fuzz, printing, uir, tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(4))
    printing(KERNEL, right='fuzz oracle "$@"')
    uir(
        f"# render; %mine = buffer 1 dtype=i32 slot=0 url=w.bin sha256={hashlib.sha256(bytes(4)).hexdigest()}"
    )
    assert blames(fuzz(RENDER.replace("week 2", "week 6"))) == [("wrong-output", "hidden")]


@pytest.mark.parametrize("cc", ["clang", "gcc"])
@pytest.mark.parametrize(
    "body", ["volatile _Bool x; b[0] = x ? 8 : 7;", "float m; if (!(m > 1)) m = 1; b[0] = m == 1 ? 7 : 8;"]
)
def test_an_unset_variable_shows_with_either_c_compiler(fuzz, printing, uir, cc, body):
    if not shutil.which(cc):
        pytest.skip(f"{cc} is not installed")
    printing(KERNEL.replace("b[0] = 7;", body.replace("!(m > 1)", "m <= 1")))
    uir(f"{STORE7}; # mine")
    assert fuzz(f"{RENDER} --cc {cc}").code == 1


@pytest.mark.parametrize(("data", "found"), [("[{}]", [("broken-contract", "firm")]), ("%list", [])])
def test_a_long_data_list_allows_a_for_only_if_it_has_a_name(fuzz, printing, uir, data, found):
    items = " ".join("1" * 40)
    printing(KERNEL.replace("b[0] = 7", "for (;;) return"), right='fuzz oracle --dialect bracket "$@"')
    named = f"%list = [{items}]" if data == "%list" else ""
    uir(f"# render; {named}; %mine = buffer 40 {data.format(items)} dtype=i32 slot=0")
    assert blames(fuzz(RENDER)) == found


@pytest.mark.parametrize(("value", "blame"), [(8, "firm"), (31, "hidden")])
def test_simplify_is_firmly_wrong_only_at_the_graders_samples(fuzz, printing, uir, value, blame):
    printing(f"%p = param 0 dtype=i32\n%c = cmpeq %p {value}\n%out = where %c 0 %p\n", "simplify")
    uir("# simplify: max_ops=9; %mine = param 0 dtype=i32; %out = add %mine 0")
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only simplify --json")
    assert blames(ran) == [("wrong-simplify", blame)]


def test_the_classic_grader_never_renders_an_invalid_program(fuzz, printing, uir):
    printing(KERNEL)
    uir("%mine = add 1 true")
    assert blames(fuzz(RENDER.replace("only render", "only run,render"))) == [("wrong-verdict", "hidden")]


def test_output_that_comes_through_a_filter_after_the_exit_is_read(fuzz, script, uir):
    script(f'said=$({RIGHT} 2>&1); code=$?; (sleep 0.05; echo "$said" >&2) & exit $code')
    uir("%t = assert 1 2")
    assert fuzz("check a.uir --compiler ./mlc --week 1 --only run").code == 0


def test_a_child_that_keeps_the_output_open_is_a_time_out(fuzz, script, uir, monkeypatch):
    monkeypatch.setattr("fuzz.doctor.diagnosis.GRADER_SECONDS", 1.0)
    script(f'grep -q mine "$file" && {{ sleep 20 & }}; {RIGHT}')
    uir("%mine = assert 1 1")
    ran = fuzz("check a.uir --compiler ./mlc --week 1 --only run --json")
    assert blames(ran) == [("timeout", "firm")] and "kept its output open" in ran.out


def test_classic_tests_claim_their_verdict_and_are_utf_8(fuzz, tmp_path):
    fuzz("generate --count 150 --out out --week 2 --only run --seed 1")
    for path in (tmp_path / "out").glob("*.uir"):
        verdict = judge(path.read_bytes(), get_dialect("classic"), path.parent).verdict
        assert path.read_bytes().decode().startswith(f"# expect: {verdict}\n")
    assert len([*(tmp_path / "out").glob("*.uir")]) == 150


def test_bracket_tests_of_simplify_have_a_scalar_out(fuzz, tmp_path):
    fuzz("generate --count 10 --out out --dialect bracket --week 5 --only simplify --seed 1")
    graphs = [judge(path.read_bytes(), get_dialect("bracket")).graph for path in (tmp_path / "out").iterdir()]
    assert [graph.names["out"].shape for graph in graphs] == [()] * 10


def test_no_test_is_written_that_the_c_compiler_gets_wrong(fuzz, script, tmp_path, monkeypatch):
    """This C compiler turns each `*` into `+` when it optimises."""
    line = "generate --count 15 --week 2 --only render --seed 1 --out"
    fuzz(f"{line} before")
    spoil = 'for c in uirfuzz_*.c kernel.c; do [ -f "$c" ] && sed -i.old "s/ [*] / + /g" "$c"; done'
    real = shutil.which("clang") or shutil.which("gcc")
    wrong = script(f'case "$*" in *-O0*) ;; *) {spoil} ;; esac; exec {real} "$@"', "bin/clang")
    monkeypatch.setenv("PATH", str(wrong.parent), prepend=":")
    fuzz(f"{line} after")
    before, after = ({path.name for path in (tmp_path / name).iterdir()} for name in ("before", "after"))
    assert len(after) == 15 and before - after
    assert all("mul" in (tmp_path / "before" / name).read_text() for name in before - after)


@pytest.mark.parametrize(
    "text",
    [
        "%l = load %c; %n = neg %l; %s = store %b %n; %b1 = after %b %s; %m = load %b; %u = store %c %m;"
        "%c1 = after %c %u",
        "%v = load %b; %t = assert %v %v; %i = range 2; %j = sub 1 %i; %x = index %v %j;"
        "%w = shrink %b %i shape=[]; %s = store %w %x; %e = end %s %i; %b1 = after %b %e",
        "%p = param 0 dtype=i32 shape=[2]; %r = reduce %p op=add",
    ],
)
def test_what_the_reference_renders_wrongly_is_not_for_handing_in(uir, text):
    from fuzz.checks.handing_in import suits_course
    from fuzz.checks.harness import Harness
    from fuzz.source import Source
    from tests.targets import target_of

    buffers = "%b = buffer 2 dtype=i32 slot=0 data=[1 2]; %c = buffer 2 dtype=i32 slot=1 data=[3 4]"
    with Harness(target_of(week=6).demanding(includes_disputed=True)) as harness:
        plain, defect = (
            harness.case(Source(uir(each).read_bytes())) for each in (buffers, f"{buffers};{text}")
        )
        assert defect.graph and [suits_course(harness, case, "render") for case in (plain, defect)] == [
            True,
            False,
        ]
