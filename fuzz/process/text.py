"""Words for what a child process printed and how it ended."""

import signal


def printable(data: bytes, limit: int) -> str:
    """At most `limit` characters of `data`, safe for a terminal, then a note if more was cut off."""
    longest_character = 4
    head = data[: (limit + 1) * longest_character]
    text = head.decode("utf-8", "backslashreplace").replace("\r\n", "\n")
    shown = "".join(_escaped(character) for character in text)
    if len(shown) <= limit and len(head) == len(data):
        return shown
    return f"{shown[:limit]}... ({len(data):,} bytes in all)"


def _escaped(character: str) -> str:
    if character.isprintable() or character in "\n\t":
        return character
    return character.encode("unicode_escape").decode("ascii")


def describe_exit(code: int) -> str:
    """A phrase for an exit code, which is negative for a signal."""
    if code >= 0:
        return f"exited with code {code}"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"
