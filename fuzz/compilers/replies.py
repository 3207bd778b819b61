"""Reading a compiler's verdicts. One that bends the contract is still understood, and its slip is named."""

import re
from dataclasses import replace
from typing import NamedTuple

from fuzz.process import Finished
from fuzz.process.sandbox import SIGNAL_BASE
from fuzz.source import CASE_FILE
from oracle.dialect import Contract

_FAILED = re.compile(r"assert failed: %([A-Za-z0-9_]+)[ \t]*")
# How the runtimes of Python, OCaml, Go, Rust, Java, .NET, Node and Haskell start to tell of a crash.
CRASH_WORDS = re.compile(
    rb'^Traceback \(most|^ +File ".*", line \d|^Fatal error|^Uncaught exception|^panic:|panicked at'
    rb"|^Exception in thread|^Unhandled exception|^ +at .*:\d+:\d+\)?$|^CallStack \(from",
    re.MULTILINE,
)
_NAMES_A_FILE = re.compile(rb"(?:[/\\](\d+)[/\\])?case\.uir")
# For each slip: what happened, and the rule.
SLIPS: dict[str, tuple[str, str]] = {
    "no-invalid-line": (
        "it exits 2, but no line on stderr starts with `invalid:`",
        "a refusal is exit 2 with a line on stderr that starts `invalid:`",
    ),
    "no-failed-line": (
        "it exits 1, but stderr does not have exactly one line `assert failed: %NAME`",
        "a failing assert is exit 1 with exactly one line `assert failed: %NAME` on stderr",
    ),
    "lower-case-verdict": (
        "it prints its verdict in lower case; the grader wants capitals",
        "verdicts are in capitals",
    ),
    "no-path": (
        "its verdict is not followed by one space and the file's path",
        "a verdict line is the verdict, one space, and the path as given",
    ),
    "noise-on-stdout": (
        "it prints other lines on stdout beside the verdict; send them to stderr",
        "stdout holds exactly one line for each file",
    ),
}


class Reply(NamedTuple):
    """A compiler's answer for one file."""

    verdict: str | None  # None if the compiler gave none.
    failed: str | None  # The assert that it named.
    slip: str | None  # A key of SLIPS.
    finished: Finished


def _lines(output: bytes) -> list[str]:
    return output.decode(errors="replace").replace("\r\n", "\n").split("\n")


def has_crashed(finished: Finished) -> bool:
    """Whether the compiler died of a signal or an exception, as opposed to choosing to exit."""
    if finished.exceeded is not None or finished.code == 0:
        return False
    return not 0 < finished.code <= SIGNAL_BASE or CRASH_WORDS.search(finished.stderr) is not None


def read_verdicts(finished: Finished, contract: Contract, count: int = 1) -> list[Reply]:
    return read_lines(finished, contract, count) if contract.prints_verdicts else [read_exit(finished)]


def read_exit(finished: Finished) -> Reply:
    """The reply of a command that answers with its exit code."""
    lines = _lines(finished.stderr)
    if finished.exceeded is not None:
        return Reply(None, None, None, finished)
    if finished.code == 0:
        return Reply("pass", None, None, finished)
    if finished.code == 2 and any(line.startswith("invalid:") for line in lines):
        return Reply("invalid", None, None, finished)
    names = [match[1] for line in lines if (match := _FAILED.fullmatch(line))]
    if finished.code == 1 and len(names) == 1:
        return Reply("assert_fail", names[0], None, finished)
    if finished.code == 2 and not has_crashed(finished):
        return Reply("invalid", None, "no-invalid-line", finished)
    if finished.code == 1 and not has_crashed(finished):
        return Reply("assert_fail", None, "no-failed-line", finished)
    return Reply(None, None, None, finished)


def read_lines(finished: Finished, contract: Contract, count: int) -> list[Reply]:
    """The replies of a command that prints a line for each of `count` files."""
    verdicts = {word: verdict for verdict, word in contract.words.items()}
    lines = [line.rstrip() for line in _lines(finished.stdout) if line.strip()]
    answers = [line for line in lines if re.split(r"\W", line.lstrip())[0].upper() in verdicts]
    replies: list[Reply] = []
    # Of what a shared call says on stderr, a file has the lines that name it. See `ProcessCompiler.call`.
    said: dict[int, list[bytes]] = {}
    for reason in finished.stderr.splitlines(keepends=True):
        if named := _NAMES_A_FILE.search(reason):
            said.setdefault(int(named[1] or 0), []).append(reason)
    for line in answers[:count]:
        word = re.split(r"\W", line.lstrip())[0]
        slips = {
            "lower-case-verdict": word not in verdicts,
            "no-path": not (line.startswith(f"{word} ") and line.endswith(CASE_FILE)),
            "noise-on-stdout": len(lines) > min(len(answers), count),
        }
        slip = next((name for name, is_made in slips.items() if is_made), None)
        own = finished if count == 1 else replace(finished, stderr=b"".join(said.get(len(replies), ())))
        replies.append(Reply(verdicts[word.upper()], None, slip, own))
    if finished.exceeded is not None:
        # Hanging or flooding after the last line fails that file too.
        replies = replies[: count - 1]
    return replies + [Reply(None, None, None, finished)] * (count - len(replies))
