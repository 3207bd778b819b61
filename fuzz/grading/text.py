"""Student text stays text."""

from fuzz.report.finding import safe

# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def one_line(text: str, limit: int = 2000) -> str:
    """Control characters are spelled out, so it can neither drive a terminal nor forge a line."""
    return safe(text.replace("\r", "\\r").replace("\n", "\\n").replace("\t", "\\t"), limit)


def cell(text: str) -> str:
    shown = one_line(text, limit=30_000)
    return f"'{shown}" if shown.lstrip().startswith(_FORMULA_STARTS) else shown
