import os
import pickle
import shlex
import shutil
import sys
from dataclasses import replace

import pytest

from fuzz.errors import SetupError
from fuzz.native import find_toolchain, self_test
from fuzz.process import Sandbox, join_command


@pytest.mark.parametrize("name", ["clang", "gcc"])
def test_a_planted_overflow_traps(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    toolchain = pickle.loads(
        pickle.dumps(replace(find_toolchain(name), sandbox=Sandbox(("env",) * (os.name == "posix"))))
    )
    self_test(toolchain)
    # On macOS, and in LLVM-MinGW, `gcc` is clang.
    assert toolchain.name == name or sys.platform != "linux"


@pytest.mark.posix
def test_a_compiler_that_drops_the_checks_is_refused(toolchain, tmp_path, monkeypatch):
    script = tmp_path / "my cc"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(toolchain.command)} "$@" -fno-sanitize=all\n')
    script.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SetupError, match="does not trap"):
        self_test(find_toolchain("./my cc"))


@pytest.mark.posix
def test_a_wrapper_that_runs_nothing_is_refused():
    with pytest.raises(SetupError, match="--wrap"):
        self_test(replace(find_toolchain(), sandbox=Sandbox(("false",))))


@pytest.mark.parametrize(
    ("cc", "cause"),
    [(join_command(sys.executable, "-c", "0"), "like clang"), ("no-such-cc", "PATH"), ("'cc", "quotes")],
)
def test_a_bad_compiler_setting_is_one_line(cc, cause):
    with pytest.raises(SetupError, match=cause):
        find_toolchain(cc)


def test_a_machine_without_a_compiler_is_told_to_install_one(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(SetupError, match="no C compiler was found: run `"):
        find_toolchain()
