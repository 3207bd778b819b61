import json
import lzma
import os
import shlex
import signal
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).parent / "data"
# The course's own cases may not be copied into the project.
COURSE_CASES = Path(
    os.environ.get("UIRFUZZ_COURSE_CASES", Path(__file__).parents[2] / "shared" / "conformance")
)


def pytest_runtest_setup(item):
    other = "posix" if sys.platform == "win32" else "windows"
    if item.get_closest_marker(other):
        pytest.skip(f"only for {other}")


@cache
def _read_cases(origin, dialect):
    if origin == "random":
        text = lzma.decompress((DATA / f"random-{dialect}.jsonl.xz").read_bytes()).decode()
    else:
        path = COURSE_CASES / f"course-{dialect}.jsonl"
        if not path.exists():
            pytest.skip("the course's own cases are absent; set UIRFUZZ_COURSE_CASES to their folder")
        text = path.read_text(encoding="utf-8")
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.fixture
def conformance_cases():
    """A function from ("random" or "course", dialect name) to programs with the reference's answers."""
    return _read_cases


@cache
def can_confine():
    from fuzz.process.sandbox import Sandbox, Unconfinable

    try:
        return bool(Sandbox().confined())
    except Unconfinable:
        return False


@pytest.fixture
def confinement():
    """Skips the test on a machine that cannot confine."""
    if not can_confine():
        pytest.skip("this machine cannot confine a command")


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def fuzz(tmp_path, monkeypatch, capfd):
    """Runs a `fuzz` command line in `tmp_path` and in this process, which saves importing it each time."""
    from fuzz.cli import main

    def run(line):
        words = shlex.split(line)
        jobs = ["--jobs=1"] if words and words[0] in ("campaign", "check", "replay", "shrink") else []
        unconfined = ["--no-confine"] if words[:1] == ["grade"] and not can_confine() else []
        code = main([*words[:1], *jobs, *unconfined, *words[1:]])
        return Ran(code, *capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def everywhere(monkeypatch):
    """Calls `function(monkeypatch, *arguments)` here, and in each worker that is started from now on.

    A worker is spawned afresh, so it knows nothing of what a test has patched. The function must be a
    global of its module, and the arguments must survive `repr`.
    """
    from fuzz.process import worker

    def apply(function, *arguments, patch=monkeypatch):
        function(patch, *arguments)
        call = f"__import__({function.__module__!r}, fromlist=['_']).{function.__name__}"
        prelude = f"import pytest; {call}(pytest.MonkeyPatch(), *{arguments!r}); "
        patch.setattr(
            worker, "_BOOT", worker._BOOT.replace("from fuzz.process", f"{prelude}from fuzz.process")
        )

    return apply


@pytest.fixture
def script(tmp_path):
    """Writes a shell script, `./mlc` by default. It may use `fuzz`, and `$file`, its last argument."""

    def write(body, name="mlc"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        command = f'PYTHONPATH={shlex.quote(str(ROOT))} {shlex.quote(sys.executable)} -m fuzz "$@"'
        path.write_text(f"#!/bin/sh\nfuzz() {{ {command}; }}\nfor file; do :; done\n{body}\n")
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def editing_kernels(script):
    """Writes `./mlc`, whose kernels start with `statements` for each program that holds the text `when`."""

    def write(statements, prelude="", when="%"):
        edit = shlex.quote(f"/^void kernel(/a\\\n{statements}")
        return script(f"""
            if [ "$1" = render ] && grep -q {shlex.quote(when)} "$file"; then
                code=$(fuzz oracle "$@") || exit
                printf '%s\\n' {shlex.quote(prelude)} "$code" | sed {edit}
            else
                fuzz oracle "$@"
            fi
        """)

    return write


@pytest.fixture
def uir(tmp_path):
    """Writes a program whose statements are parted by semicolons, `a.uir` by default."""

    def write(text, name="a.uir"):
        path = tmp_path / name
        path.write_text("".join(f"{statement.strip()}\n" for statement in text.split(";")))
        return path

    return write
