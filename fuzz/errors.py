"""The exit codes, and the errors that commands show to the user instead of a traceback."""

FINDINGS = 1
NO_EVIDENCE = 2  # Bad usage, a broken set-up, or a run that did not test what it should have.
OUR_BUG = 3
INTERRUPTED = 130
PIPE_CLOSED = 141


class SetupError(Exception):
    """Bad input or a broken set-up. The message is one line that names the cause and the cure."""


class InternalError(Exception):
    """A fault in uirfuzz itself, which says nothing about the compiler under test."""
