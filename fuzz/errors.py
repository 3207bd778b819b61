"""The errors that commands show to the user instead of a traceback."""


class SetupError(Exception):
    """Bad input or a broken set-up. The message is one line that names the cause and the cure."""


class InternalError(Exception):
    """A fault in uirfuzz itself, which says nothing about the compiler under test."""
