"""The comments by which a test tells the course's grader what to demand."""

import re

from oracle.commands import Command

_RENDER = re.compile(rb"^#[ \t]*render[ \t\r]*$", re.MULTILINE)
_SIMPLIFY = re.compile(rb"^#[ \t]*simplify:[ \t]*max_ops=0*(\d+)[ \t\r]*$", re.MULTILINE)
_OWN_LIMITS = re.compile(rb"^#[ \t]*(time|max_bytes|render check):", re.MULTILINE)
# More digits than this allow any program, and int() refuses thousands.
_MOST_DIGITS = 12


def command_of(data: bytes) -> Command:
    return "render" if _RENDER.search(data) else "simplify" if _SIMPLIFY.search(data) else "run"


def max_ops_of(data: bytes) -> int | None:
    header = _SIMPLIFY.search(data)
    return None if header is None else int(header[1][:_MOST_DIGITS])


def changed_demand(data: bytes) -> str | None:
    """Why the file cannot be checked in the usual way."""
    header = _OWN_LIMITS.search(data)
    return None if header is None else f"its header `# {header[1].decode()}:` changes what the grader demands"
