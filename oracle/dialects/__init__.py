"""The dialects, by name. A new one is a package with a `for_week` function, and a name here."""

from importlib import import_module

from oracle.dialect import Dialect
from oracle.ops import LAST_WEEK

DIALECT_NAMES = ("classic", "bracket")


def get_dialect(name: str = "classic", week: int = LAST_WEEK) -> Dialect:
    """The dialect as its reference compiler reads it in `week`."""
    if name not in DIALECT_NAMES:
        raise ValueError(f"unknown dialect {name!r}: choose from {', '.join(DIALECT_NAMES)}")
    dialect: Dialect = import_module(f"oracle.dialects.{name}").for_week(week)
    return dialect
