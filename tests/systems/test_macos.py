"""What macOS does differently, with its part played by stand-ins."""

import os
import shlex
import shutil
import sys
from dataclasses import replace

import psutil
import pytest

from fuzz.native import NoCCompiler, find_toolchain, packing, probes, self_test, strict_available
from fuzz.native.failures import build_failure
from fuzz.native.platforms import MACOS, MINGW, MSVC, platform_of
from fuzz.process import Finished, Limits, run
from fuzz.process.census import is_running, resident_bytes
from tests.process.test_command import DAEMON

pytestmark = pytest.mark.posix
APPLES_LINKER = b"""unit0.c:3:1: warning: unused function
Undefined symbols for architecture arm64:
  "_nowhere", referenced from:
      _uirfuzz_3_kernel in unit0-1a2b3c.o
ld: symbol(s) not found for architecture arm64
clang: error: linker command failed with exit code 1
"""


@pytest.fixture
def environments(monkeypatch):
    """Takes /proc away, and shows every environment as empty. It lists the processes that were asked."""
    asked = []
    monkeypatch.setattr("fuzz.process.posix.tree.HAS_PROC", False)
    monkeypatch.setattr(psutil.Process, "environ", lambda process: asked.append(process.pid) or {})
    return asked


def test_a_command_reads_the_environment_of_no_older_process(environments):
    older = set(psutil.pids())
    assert run(["sh", "-c", "sleep 0.12"], Limits()).code == 0
    assert not older & {*environments}


def test_a_daemon_whose_environment_is_hidden_is_killed(environments):
    pid = int(run([sys.executable, "-S", "-c", DAEMON], Limits()).stdout)
    assert pid in environments and not is_running(pid)


def test_a_process_that_is_exiting_ends_nothing(environments, monkeypatch):
    def exiting(process):
        raise SystemError("returned a result with an exception set")

    for question in ("environ", "ppid", "status", "memory_info"):
        monkeypatch.setattr(psutil.Process, question, exiting)
    assert run(["sh", "-c", "setsid true; sleep 0.12; echo ok"], Limits()).stdout == b"ok\n"
    assert (resident_bytes([os.getpid()]), is_running(os.getpid())) == (0, False)


def test_a_sanitizer_that_hangs_at_its_start_gets_one_short_try_and_the_right_advice(
    tmp_path, script, monkeypatch
):
    real = find_toolchain()
    hangs = 'echo >>"$0.tries"; printf "#!/bin/sh\\nexec sleep 20" >kernels; chmod +x kernels; exit'
    cc = script(f'case "$*" in *=address*) {hangs};; esac; exec {shlex.join(real.command)} "$@"', "cc")
    monkeypatch.setattr(probes, "_STRICT_SECONDS", 0.1)
    toolchain = replace(real, command=(str(cc),), platform=MACOS)
    assert not strict_available(toolchain)
    assert (tmp_path / "cc.tries").read_text() == "\n" and "Xcode" in toolchain.sanitizer_cure


@pytest.fixture
def apples_stubs(tmp_path, script, monkeypatch):
    """Puts them first on the PATH, before a real C compiler if Xcode `is_installed`. Gives that compiler."""

    def install(is_installed):
        real = find_toolchain().command[0]
        script('echo >"$0.was-run"; exit 1', "bin/clang")
        script('echo >"$0.was-run"; exit 1', "bin/gcc")
        script("exit 0" if is_installed else "exit 2", "bin/xcode-select")
        script(f'[ "$1" = --find ] && echo {shlex.quote(real)} || echo /', "bin/xcrun")
        for tool in filter(None, map(shutil.which, ("as", "ld"))):
            (tmp_path / "bin" / os.path.basename(tool)).symlink_to(tool)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        return real

    yield install
    assert not [*tmp_path.glob("bin/*.was-run")]


@pytest.mark.skipif(sys.platform == "darwin", reason="the real stubs are tried by every other test")
@pytest.mark.parametrize("cc", [None, "clang"])
def test_the_compiler_behind_apples_stub_is_called_directly(apples_stubs, cc):
    real = apples_stubs(is_installed=True)
    self_test(toolchain := find_toolchain(cc))
    assert toolchain.command == (real, "-isysroot", "/")


def test_with_nothing_behind_the_stub_zig_is_tried_or_the_cure_is_named(
    apples_stubs, script, tmp_path, monkeypatch
):
    real = apples_stubs(is_installed=False)
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(NoCCompiler, match="xcode-select --install"):
        find_toolchain()
    zig = script(f'shift 2; exec {shlex.quote(real)} "$@"', "ziglang/zig")
    zig.with_name("__init__.py").touch()
    monkeypatch.delitem(sys.modules, "ziglang")
    monkeypatch.syspath_prepend(tmp_path)
    assert find_toolchain().command[:2] == (str(zig), "cc")


def test_apples_linker_is_understood():
    assert build_failure(Finished(1, b"", APPLES_LINKER, 0)).message.startswith("Undefined symbols")
    assert packing.suspects(APPLES_LINKER.decode()) == {3}


@pytest.mark.skipif(not shutil.which("clang"), reason="only clang builds for every system")
@pytest.mark.parametrize(
    ("triple", "platform"),
    [("arm64-apple-macos14", MACOS), ("x86_64-pc-windows-msvc", MSVC), ("x86_64-w64-mingw32", MINGW)],
)
def test_clang_takes_our_flags_for_each_system(tmp_path, triple, platform):
    toolchain = find_toolchain(f"clang --target={triple}")
    (tmp_path / "a.c").write_text("int next(int x) { return x + 1; }")
    assert toolchain.platform == platform != platform_of([])
    assert toolchain.compile([*toolchain.flags(), *platform.relocatable, "-c", "a.c"], tmp_path).code == 0
