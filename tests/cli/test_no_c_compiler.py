import shutil
import sys

import pytest

KERNEL = """# render; %b = buffer 1 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; %s = store %v 1
    %n = after %b %s"""


@pytest.fixture
def bare_machine(script, tmp_path, monkeypatch):
    script("", "bin/apt-get")
    script('fuzz oracle "$@"')
    script('fuzz mutants run redefined-name-accepted "$@"', "wrong")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setitem(sys.modules, "ziglang", None)


def test_verdicts_are_checked_all_the_same_and_the_cure_is_shown(fuzz, uir, bare_machine):
    ran = fuzz("campaign --compiler ./mlc --week 2 --programs 10 --seed 1")
    assert ran.code == 0 and " and 0 kernels" in ran.out
    assert "not tested: render, since no C compiler was found: run `sudo apt-get install clang" in ran.out
    uir("%a = add 1 1; %a = add 1 1; %t = assert %a 2")
    assert fuzz("check a.uir --compiler ./wrong --week 2").code == 1


@pytest.mark.parametrize(
    "line",
    [
        "check a.uir --compiler ./mlc --week 2",
        "campaign --compiler ./mlc --week 2 --only render",
        "grade bin --compiler ./mlc --dialect classic --week 2",
    ],
)
def test_what_needs_a_c_compiler_never_passes_without_one(fuzz, uir, bare_machine, line):
    uir(KERNEL)
    ran = fuzz(line)
    assert ran.code == 2 and "apt-get install clang" in ran.out + ran.err


def test_a_c_compiler_without_cpp_blames_no_cuda(fuzz, script):
    cc = shutil.which("clang") or shutil.which("gcc")
    script(f'case "$*" in *c++*) echo "error: no cc1plus" >&2; exit 1;; esac; exec {cc} "$@"', "cc")
    ran = fuzz("campaign --dialect bracket --week 8 --only render-cuda --cc ./cc")
    assert ran.code == 2 and "cannot run CUDA as C++ here (error: no cc1plus)" in ran.err
