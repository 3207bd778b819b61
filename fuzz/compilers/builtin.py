"""The oracle as a command that keeps a dialect's contract.

Campaigns start it thousands of times, so each action imports only what it needs.
"""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from fuzz.compilers.translations import TRANSLATIONS, NothingToPrint
from fuzz.errors import INTERRUPTED, PIPE_CLOSED
from oracle import limits
from oracle.check import read
from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.dialects import DIALECT_NAMES, get_dialect, week_problem
from oracle.ops import DEFAULT_WEEK, LAST_WEEK
from oracle.verdict import Judgement, judge

USAGE = f"""\
usage: fuzz oracle [--dialect {"|".join(DIALECT_NAMES)}] [--week N] [--lean] ARGS...

The built-in compiler, for weeks 1-{DEFAULT_WEEK}, and in the bracket dialect 1-{LAST_WEEK}.
The dialect is {DIALECT_NAMES[0]} unless you name another.

  run FILE          classic: exit 0 if every assert holds, 1 if one fails, 2 if the program is invalid
  FILE...           bracket: print MATCH, MISMATCH, REJECTED or OVERBUDGET for each file
  render FILE       print C; with --lean, leave out the guards that intervals show to be needless
  render-cuda FILE  bracket: print CUDA C++
  simplify FILE     print a program whose %out is equivalent

A program that is too large, or classic and from a later week, gets an "unsupported:" line and exit 2.

Example: fuzz oracle --week 2 render kernel.uir
"""

_FAILED, _REFUSED = 1, 2
_WEEKS = [str(week) for week in range(1, LAST_WEEK + 1)]


class Options(NamedTuple):
    dialect: str
    week: int
    lean: bool
    words: list[str]


class _Stop(Exception):
    """Ends the command with this text on stderr, and exit 2."""


def main(argv: Sequence[str], *, adapt: Callable[[Dialect], Dialect] = lambda dialect: dialect) -> int:
    """Gives the exit code. `adapt` may put a variant in place of the chosen dialect."""
    # Starting a pool of threads costs more than most programs do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _answer(argv, adapt)
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        _complain(f"error: cannot write the output: {error.strerror}")
        return _REFUSED


def _answer(argv: Sequence[str], adapt: Callable[[Dialect], Dialect]) -> int:
    if "--help" in argv or "-h" in argv:
        _write(sys.stdout, USAGE)
        return 0
    try:
        options = parse_options(argv)
        return _dispatch(options, adapt(get_dialect(options.dialect, options.week)))
    except _Stop as stop:
        _complain(str(stop))
    except (Invalid, NothingToPrint) as error:
        _complain(f"invalid: {error}")
    except (limits.Refused, MemoryError) as error:
        _complain(f"unsupported: {_reason(error)}")
    return _REFUSED


def parse_options(argv: Sequence[str]) -> Options:
    values = {"--dialect": DIALECT_NAMES[0], "--week": str(DEFAULT_WEEK)}
    words = []
    remaining = iter(argv)
    for word in remaining:
        flag, equals, value = word.partition("=")
        if flag in values:
            values[flag] = value if equals else next(remaining, "")
        elif word.startswith("--") and word != "--lean":
            raise _misuse(f"unknown option {word!r}")
        elif word != "--lean":
            words.append(word)
    dialect, week = values["--dialect"], values["--week"]
    if dialect not in DIALECT_NAMES:
        raise _misuse(f"--dialect takes {' or '.join(DIALECT_NAMES)}, not {dialect!r}")
    if week not in _WEEKS:
        raise _misuse(f"--week takes a number from 1 to {LAST_WEEK}, not {week!r}")
    if problem := week_problem(dialect, int(week)):
        raise limits.Refused(problem)
    return Options(dialect, int(week), "--lean" in argv, words)


def _dispatch(options: Options, dialect: Dialect) -> int:
    words, contract = options.words, dialect.contract
    if words and words[0] in TRANSLATIONS:
        path = _only_file(words[0], words[1:])
        graph = read(_contents(path), dialect, Path(path).parent)
        _write(sys.stdout, TRANSLATIONS[words[0]](graph, options.lean))
        return 0
    command, paths = words[: len(contract.verdict_command)], words[len(contract.verdict_command) :]
    if not words or tuple(command) != contract.verdict_command:
        raise _misuse(f"unknown command {words[0]!r}" if words else "nothing to do")
    if contract.prints_verdicts:
        return _print_verdicts(paths, dialect)
    return _exit_with_verdict(_only_file(" ".join(command), paths), dialect)


def _exit_with_verdict(path: str, dialect: Dialect) -> int:
    judgement = _judge(path, dialect)
    if judgement.diagnostic is not None:
        raise _Stop(f"invalid: {judgement.diagnostic}")
    if judgement.failed is None:
        return 0
    _complain(f"assert failed: %{judgement.failed}")
    return _FAILED


def _print_verdicts(paths: Sequence[str], dialect: Dialect) -> int:
    code = 0
    for path in paths:
        try:
            verdict = _judge(path, dialect).verdict
        except _Stop:
            verdict = "invalid"
        except (limits.Refused, MemoryError) as error:
            _complain(f"unsupported: {path!r}: {_reason(error)}")
            code = _REFUSED
            continue
        _write(sys.stdout, f"{dialect.contract.words[verdict]} {path}\n")
    return code


def _judge(path: str, dialect: Dialect) -> Judgement:
    return judge(_contents(path), dialect, Path(path).parent)


def _contents(path: str) -> bytes:
    """One byte past the limit is enough to know that a file is too large."""
    try:
        with open(path, "rb") as file:
            return file.read(limits.FILE_BYTES.most + 1)
    except OSError as error:
        raise _Stop(f"invalid: cannot read {path!r}: {error.strerror}") from None


def _only_file(command: str, paths: Sequence[str]) -> str:
    if len(paths) != 1:
        raise _misuse(f"{command} takes one file, not {len(paths)}")
    return paths[0]


def _misuse(problem: str) -> _Stop:
    return _Stop(f"{USAGE.splitlines()[0]}\nerror: {problem}; see --help")


def _reason(error: Exception) -> str:
    return "too large: out of memory" if isinstance(error, MemoryError) else str(error)


def _write(stream: TextIO | None, text: str) -> None:
    """Paths come out as the bytes that they came in as, whatever the stream's encoding."""
    if stream is None:
        return
    if text.isascii() or not hasattr(stream, "buffer"):
        stream.write(text)
    else:
        stream.buffer.write(os.fsencode(text))
    stream.flush()


def _complain(text: str) -> None:
    try:
        _write(sys.stderr, text + "\n")
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Python would otherwise try the broken stream again on its way out, and report that."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
