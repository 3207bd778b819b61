"""Each misbehaviour here ends by itself within a minute, and the limits are lowered to meet it sooner."""

import os
import subprocess
import sys
import uuid
from functools import partial

import psutil
import pytest

from fuzz.native import batch, driver, find_toolchain, grader
from fuzz.process import Limits, scratch_root

MIB = 2**20
ESCAPES = r"\033[2J\033]0;title\007\377\376"
COMPILERS = {
    "timeout": "sleep 40",
    "fork-bomb": "for n in $(seq 24); do sleep 40 & done; wait",
    "flood": "yes | head -c 4000000",
    "out-of-memory": f"'{sys.executable}' -c 'import time; kept = b\"x\" * 150_000_000; time.sleep(40)'",
    "crash": f"printf '{ESCAPES}'; printf '{ESCAPES}' >&2; kill -SEGV $$",
}
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "unistd"))
KERNELS = {
    "hangs": ("kernel-timeout", "sleep(40);"),
    "forks": ("kernel-crash", "fork(); " * 5 + "sleep(40);"),
    "prints": ("broken-contract", 'puts("debugging");'),
    "floods": ("broken-contract", 'printf("%4000000d", 1);'),
    "eats memory": (
        "kernel-out-of-memory",
        "char *volatile p = malloc(150000000); memset(p, 1, 150000000); sleep(40);",
    ),
    "prints escapes": ("kernel-crash", "fputs((char[]){27, 91, 50, 74, 7, -1, 0}, stderr); abort();"),
}
FILES = {"every file": "%", "some files": " max "}


def lower_the_limits(patch):
    patch.setattr("fuzz.doctor.diagnosis.GRADER_SECONDS", 1.5)
    patch.setattr(
        "fuzz.compilers.compiler.LIMITS", Limits(memory_bytes=100 * MIB, output_bytes=MIB, processes=16)
    )
    patch.setattr("fuzz.doctor.diagnosis.BUILD_SECONDS", 1.5)
    patch.setattr("fuzz.checks.kernels.GRADER_SECONDS", 0.5)
    patch.setitem(batch.run_batch.__kwdefaults__, "seconds", 0.5)
    for module in (driver, grader):
        patch.setattr(module, "MEMORY_BYTES", 100 * MIB)
        patch.setattr(module, "Limits", partial(Limits, processes=16))
    # Repeating a finding, and the strict build, are tested elsewhere.
    patch.setattr("fuzz.findings.repeating._REPEATS", 0)
    patch.setattr("fuzz.doctor.setup.checked_toolchain", lambda cc, sandbox: find_toolchain(cc))


def shrink_nothing(patch):
    patch.setattr("fuzz.findings.minimise._MOST_CALLS", 1)


@pytest.fixture
def contained(fuzz, monkeypatch, everywhere):
    """Runs a campaign, checks that it leaves nothing behind, and gives the kinds of its findings."""
    everywhere(lower_the_limits)
    before = set(scratch_root().rglob("*"))
    mark = uuid.uuid4().hex
    monkeypatch.setenv("CONTAINMENT_TEST", mark)

    def campaign(flags, kind=""):
        # Only their shrunk programs tell time-outs apart. The other kinds need no shrinking for that.
        if "timeout" not in kind:
            everywhere(shrink_nothing)
        ran = fuzz(f"campaign --compiler ./mlc --seed 1 --json {flags}")
        assert ran.code == 1, ran.err
        assert all(line.isprintable() for line in (ran.out + ran.err).replace("\t", " ").split("\n"))
        # The driver is built once, and goes with the scratch root when the process ends.
        lasting = {*before, *scratch_root().rglob("*-driver*"), scratch_root() / "turn"}
        assert set(scratch_root().rglob("*")) <= lasting
        assert [each for each in psutil.process_iter(["environ"]) if is_left_over(each, mark)] == []
        return [finding["kind"] for finding in ran.json["findings"]]

    return campaign


def is_left_over(process, mark):
    return process.pid != os.getpid() and (process.info["environ"] or {}).get("CONTAINMENT_TEST") == mark


@pytest.mark.parametrize("files", ["every file", pytest.param("some files", marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", COMPILERS)
def test_a_compiler_that_misbehaves_costs_one_finding(contained, script, kind, files):
    script(f"""if grep -q '{FILES[files]}' "$file"; then {COMPILERS[kind]}; fi; fuzz oracle "$@" """)
    (found,) = contained("--week 1 --programs 10", kind)
    # A crash on the smallest use of an op cannot be told from that op not being written yet.
    assert found == ("missing-op" if (kind, files) == ("crash", "some files") else kind)


@pytest.mark.parametrize("files", ["every file", pytest.param("some files", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name not in ("prints", "eats memory")))
        for name in KERNELS
    ],
)
def test_a_kernel_that_misbehaves_costs_one_finding(contained, editing_kernels, name, files):
    kind, statements = KERNELS[name]
    editing_kernels(statements, HEADERS, when=FILES[files])
    assert contained("--week 2 --only render --programs 4", kind) == [kind]


def test_flooding_in_both_render_and_simplify_is_one_finding(contained, script):
    script(f'[ "$1" = run ] || {COMPILERS["flood"]}; fuzz oracle "$@"')
    assert contained("--week 2 --programs 2") == ["flood"]


def test_a_compiler_that_dies_on_every_file_passes_neither_replay_nor_check(contained, fuzz, script, uir):
    script(COMPILERS["crash"])
    uir("%t = assert 2 2")
    contained("--week 1 --programs 1")
    replayed, checked = (
        fuzz("replay --compiler ./mlc --week 1"),
        fuzz("check a.uir --compiler ./mlc --week 1"),
    )
    assert replayed.code == 1 and "still failing" in replayed.out
    assert checked.code == 1 and "a.uir: not judged" in checked.out and "SIGSEGV" in checked.out


def test_the_command_leaves_nothing_in_the_temporary_folder(script, tmp_path):
    script(COMPILERS["crash"])
    (tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "fuzz", "campaign", "--compiler=./mlc", "--programs=1", "--jobs=1"]
    environment = {**os.environ, "TMPDIR": str(tmp_path / "scratch")}
    assert subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True).returncode == 1
    assert list((tmp_path / "scratch").iterdir()) == []
