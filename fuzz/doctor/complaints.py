"""What to tell the user of a compiler whose answers to trivial files cannot be used."""

import re
from dataclasses import replace

from fuzz.checks.failure import shown_stderr
from fuzz.compilers.compiler import GRADER_SECONDS, ProcessCompiler
from fuzz.compilers.replies import Reply, has_crashed, read_verdicts
from fuzz.process import Finished, system
from fuzz.process.diagnosis import is_script_without_arguments, tells_of_carriage_return
from fuzz.text import printable
from oracle.dialect import Contract

_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
# How interpreters and build tools refuse a source file. Most of them print no traceback for it.
_BAD_SOURCE = re.compile(rb"syntax ?error|(?:Indentation|Tab)Error|could not compile", re.IGNORECASE)


def said(finished: Finished) -> str:
    streams = (finished.stderr, finished.stdout) if finished.code else (finished.stdout, finished.stderr)
    lines = [] if finished.exceeded else (streams[0].strip() or streams[1].strip()).splitlines()
    return f"it {finished.describe()}" + (f", saying: {printable(lines[-1], 160)}" if lines else "")


def uncoloured(finished: Finished) -> Finished:
    stdout, stderr = (_COLOUR.sub(b"", stream) for stream in (finished.stdout, finished.stderr))
    return replace(finished, stdout=stdout, stderr=stderr)


def colour_complaint(replies: list[Reply], contract: Contract) -> str | None:
    """None unless one of the replies would read differently without its colours."""
    for reply in replies:
        (plain,) = read_verdicts(uncoloured(reply.finished), contract)
        stream = reply.finished.stdout if contract.prints_verdicts else reply.finished.stderr
        if (plain.verdict, plain.slip) != (reply.verdict, reply.slip) and (code := _COLOUR.search(stream)):
            shown = printable(code[0], 20)
            return f"puts colour codes ({shown}) in its answer, which the grader cannot read: leave them out"
    return None


def same_answer_complaint(compiler: ProcessCompiler, contract: Contract, reply: Reply, doubt: str) -> str:
    """For a compiler that gave `reply` to every file. `doubt` is added where the dialect may be the cause."""
    finished = reply.finished
    is_answer = reply.verdict is not None and reply.slip is None
    if not is_answer and tells_of_carriage_return(finished.stderr):
        return "has a script with Windows line endings: save it with LF line endings"
    if finished.code in system.CANNOT_START:
        return f"cannot start ({said(finished)}): check that it runs from a terminal"
    crash, stderr = (
        f"crashes on every file (it {finished.describe()})",
        f"\n{shown_stderr(finished)}".rstrip(),
    )
    if finished.code and not is_answer and _BAD_SOURCE.search(finished.stderr):
        return f"{crash}{stderr}"
    if _drops_its_arguments(compiler, contract, finished):
        doubt = f': if it is a wrapper script, pass the arguments on with "$@", or %* in a .cmd file{doubt}'
    if has_crashed(finished):
        return f"{crash}{doubt}{stderr}"
    return f"gives the same answer for every file ({said(finished)}){doubt}"


def _drops_its_arguments(compiler: ProcessCompiler, contract: Contract, finished: Finished) -> bool:
    """Whether it is a shell script that lacks "$@", and says the same when it is given no file."""
    if not is_script_without_arguments(compiler.argv, compiler.cwd):
        return False
    return said(compiler.call(contract.verdict_command, [], GRADER_SECONDS)) == said(finished)
