"""Argument handling, file reading and exit codes."""

import codecs
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .elaborate import elaborate
from .errors import Invalid
from .render import render
from .simplify import simplify
from .syntax import parse
from .verdict import judge

USAGE = "usage: compile [--week=N] (FILE... | render FILE | simplify FILE)"
STACK_BYTES = 256 * 2**20
RECURSION_LIMIT = 200_000


def _read_text(path):
    try:
        raw = path.read_bytes()
        return raw.decode("utf-16" if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise Invalid(f"cannot read {path}") from error


def _translate(command, path, week1):
    try:
        text = _read_text(path)
        program = elaborate(parse(text, week1), path.parent, week1)
        output = render(program) if command == "render" else simplify(text, program, path.parent)
    except Invalid as error:
        print(f"invalid: {error}", file=sys.stderr)
        return 2
    sys.stdout.buffer.write(output.encode())
    return 0


def _verdict(path, week1):
    try:
        raw = path.read_bytes()
    except OSError:
        return "REJECTED"
    return judge(raw, path.parent, week1)


def _run(arguments):
    weeks = [word.removeprefix("--week=") for word in arguments if word.startswith("--week=")]
    words = [word for word in arguments if not word.startswith("--week=")]
    week1 = weeks[-1:] == ["1"]
    translating = bool(words) and words[0] in ("render", "simplify")
    if not words or (translating and len(words) != 2):
        print(USAGE, file=sys.stderr)
        return 2
    if translating:
        return _translate(words[0], Path(words[1]), week1)
    for word in words:
        print(_verdict(Path(word), week1), word)
    return 0


def main(arguments):
    # The passes recurse along chains of operands, so they run on a thread with a deep stack.
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_run, arguments).result()
