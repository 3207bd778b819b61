"""Programs past the oracle's limits, in a process whose memory and CPU time are capped."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from oracle import limits

ROOT = Path(__file__).parents[2]
MOST_BYTES, MOST_CPU_SECONDS = 2 << 30, 60


def tower(floors):
    calls = "".join(f"%g{at} = call %f{at} %p\n%f{at + 1} = call %f{at} %g{at}\n" for at in range(floors))
    return f"%p = param 0 dtype=i32\n%f0 = add %p 1\n{calls}%r = call %f{floors} 0\n%t = assert %r 1\n"


def loops(trips, depth):
    ends = "".join(f"%e{at + 1} = end %e{at} %i{at}\n" for at in range(depth))
    return (
        "%b = buffer 1 dtype=i32 slot=0\n%v = shrink %b 0 shape=[]\n"
        + "".join(f"%i{at} = range {trips}\n" for at in range(depth))
        + f"%x = load %v\n%y = add %x %i0\n%e0 = store %v %y\n{ends}%n = after %b %e{depth}\n"
        + "%w = shrink %n 0 shape=[]\n%z = load %w\n%t = assert %z 1\n"
    )


TOO_LARGE = {
    "buffer": ("%b = buffer 2000000000 dtype=i32 slot=0\n%t = assert 1 1\n", limits.ELEMENTS),
    "expand": ("%x = expand 1 shape=[100000 100000 100000]\n%t = assert 1 1\n", limits.ELEMENTS),
    "axes": (f"%x = expand 1 shape=[{'1 ' * 70}]\n%t = assert 1 1\n", limits.RANK),
    "iterations": (loops(1_000_000_000, 1), limits.STEPS),
    "tower of calls": (tower(60), limits.STEPS),
    "integer": (f"%t = assert {'1' * 5000} 1\n", limits.DIGITS),
    "float": (f"%t = assert {'1' * 5000}.0 1.0\n", limits.DIGITS),
}


def capped(*words):
    def cap():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))

    command = [sys.executable, "-m", "fuzz", *map(str, words)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, preexec_fn=cap)


def assert_refused(ran, limit):
    (line,) = [line for line in ran.stderr.splitlines() if "assumed" not in line]
    assert (ran.returncode, ran.stdout) == (2, "")
    assert line.startswith("unsupported: ") and line.endswith(f"{limit.most:,} {limit.what}")


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_program_past_a_limit_gets_no_verdict(tmp_path, name):
    text, limit = TOO_LARGE[name]
    (tmp_path / "a.uir").write_text(text)
    assert_refused(capped("oracle", "run", tmp_path / "a.uir"), limit)


@pytest.mark.parametrize("command", ["explain", "prove", "oracle run", "oracle --dialect bracket"])
def test_a_file_of_a_gigabyte_is_refused_unread(tmp_path, command):
    with open(tmp_path / "a.uir", "wb") as file:
        file.truncate(1 << 30)
    assert_refused(capped(*command.split(), tmp_path / "a.uir"), limits.FILE_BYTES)


@pytest.mark.parametrize("command", ["explain", "prove", "check", "shrink"])
def test_every_command_refuses_in_the_same_words(fuzz, tmp_path, command):
    (tmp_path / "a.uir").write_text(TOO_LARGE["buffer"][0])
    ran = fuzz(f"{command} a.uir")
    assert ran.code == 2 and "unsupported: " in ran.err and "too large" in ran.err


def test_a_chain_of_100_000_statements_gets_its_verdict(tmp_path):
    chain = "".join(f"%v{at + 1} = add %v{at} 1\n" for at in range(100_000))
    (tmp_path / "a.uir").write_text(f"%v0 = const 0\n{chain}%t = assert %v100000 99999\n")
    ran = capped("oracle", "run", tmp_path / "a.uir")
    assert (ran.returncode, ran.stderr) == (1, "assert failed: %t\n")


def test_the_manual_states_each_limit():
    manual = (ROOT / "docs" / "language.md").read_text()
    stated = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert [each for each in stated if f"| {each.most:,} | {each.what}" not in manual] == []


@pytest.mark.parametrize("command", ["check", "shrink"])
def test_more_buffers_than_a_kernel_can_be_given_are_refused(fuzz, tmp_path, command):
    slots = range(limits.KERNEL_BUFFERS.most + 1)
    (tmp_path / "a.uir").write_text("".join(f"%b{at} = buffer 1 dtype=i32 slot={at}\n" for at in slots))
    ran = fuzz(f"{command} a.uir")
    assert ran.code == 2 and limits.KERNEL_BUFFERS.what in ran.err
