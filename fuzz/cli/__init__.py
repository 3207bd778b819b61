"""The command line. A command's module imports what it needs only when it runs, so that help is quick."""

import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress

import click

from corpus import CorpusError
from fuzz.cli.campaign import campaign
from fuzz.cli.check import check
from fuzz.cli.compilers import doctor, mutants, oracle
from fuzz.cli.explain import explain
from fuzz.cli.generate import generate
from fuzz.cli.grade import grade
from fuzz.cli.listing import list_findings, show
from fuzz.cli.prove import prove
from fuzz.cli.replay import replay
from fuzz.cli.report import report
from fuzz.cli.shrink import shrink
from fuzz.cli.terminal import echo
from fuzz.cli.watch import watch
from fuzz.errors import INTERRUPTED, NO_EVIDENCE, OUR_BUG, PIPE_CLOSED, InternalError, SetupError
from oracle.limits import Refused


@click.group(
    commands=[
        campaign,
        watch,
        list_findings,
        show,
        replay,
        check,
        shrink,
        explain,
        prove,
        generate,
        oracle,
        mutants,
        doctor,
        grade,
        report,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Example: fuzz campaign --compiler ./mlc --week 3",
)
@click.version_option(package_name="uirfuzz")
def cli() -> None:
    """Find the bugs in a .uir compiler, and get each back as a few lines.

    Exit codes: 0 tested and nothing wrong, 1 findings, 2 usage, set-up or nothing tested, 3 our own checks
    disagree, 130 interrupted, 141 a closed pipe.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Left to read the arguments itself, click expands `*` in them on Windows, whose shells do not."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(cli.main(arguments, prog_name="fuzz", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        return _fail(error.format_message(), NO_EVIDENCE)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "fuzz"
        return _fail(f"error: {error.format_message().rstrip('.')}; see {command} --help", NO_EVIDENCE)
    except (SetupError, CorpusError) as error:
        return _fail(f"error: {error}", NO_EVIDENCE)
    except Refused as error:
        return _fail(f"unsupported: {error}", NO_EVIDENCE)
    except InternalError as error:
        return _fail(f"error in uirfuzz itself; please report it:\n{error}", OUR_BUG)
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", INTERRUPTED)
    except SystemExit as error:
        # click and rich turn a closed pipe into exit 1, which would read as "findings".
        if error.code != 1:
            raise
        return _without_stdout(PIPE_CLOSED)
    except OSError as error:
        from fuzz.process import system

        if system.is_closed_pipe(error):
            return _without_stdout(PIPE_CLOSED)
        place = "go on" if error.filename is None else f"use {error.filename}"
        return _without_stdout(_fail(f"error: cannot {place}: {error.strerror or error}", NO_EVIDENCE))
    except MemoryError:
        return _fail("error: out of memory: give it more, or a smaller input", NO_EVIDENCE)
    except Exception:
        # Python's own exit code would read as "findings".
        return _fail(f"error in uirfuzz itself; please report it:\n{traceback.format_exc()}", OUR_BUG)


def _fail(message: str, code: int) -> int:
    with suppress(OSError):
        echo(message, err=True)
    return code


def _without_stdout(code: int) -> int:
    """Python would otherwise try a broken stdout again on its way out, and report that."""
    try:
        click.echo(nl=False)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code
