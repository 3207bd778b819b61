"""Small pieces of wording, and users' text made safe to show."""

import re


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def printable(data: bytes, limit: int) -> str:
    """At most `limit` characters of `data`, safe for a terminal, then a note if more was cut off."""
    longest_character = 4
    head = data[: (limit + 1) * longest_character]
    text = head.decode("utf-8", "backslashreplace").replace("\r\n", "\n")
    shown = spelled_out(text)
    if len(shown) <= limit and len(head) == len(data):
        return shown
    return f"{shown[:limit]}... ({len(data):,} bytes in all)"


def spelled_out(text: str) -> str:
    """With an escape for each character that could steer a terminal, but for line ends and tabs."""
    return re.sub(
        r"[^ -~\n\t]", lambda found: ascii(found[0])[1:-1] if not found[0].isprintable() else found[0], text
    )


def safe(text: str, limit: int = 2000) -> str:
    """Whatever a compiler or a file holds, with control characters spelled out."""
    return printable(text.encode(errors="backslashreplace"), limit)


def one_line(text: str, limit: int = 2000) -> str:
    """As `safe`, with line ends spelled out too, so that the text cannot forge a line of ours."""
    return safe(text.replace("\r", "\\r").replace("\n", "\\n").replace("\t", "\\t"), limit)


def some_of(items: list[str], most: int) -> str:
    """The first few, and how many more there are."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
