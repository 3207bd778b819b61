"""The dialects, by name. A new one is a package with a `for_week` function, and a name here."""

from importlib import import_module

from oracle.dialect import Dialect
from oracle.ops import DEFAULT_WEEK, LAST_WEEK

DIALECT_NAMES = ("classic", "bracket")


def get_dialect(name: str = "classic", week: int = DEFAULT_WEEK) -> Dialect:
    """The dialect as its reference compiler reads it in `week`."""
    if name not in DIALECT_NAMES:
        raise ValueError(f"unknown dialect {name!r}: choose from {', '.join(DIALECT_NAMES)}")
    dialect: Dialect = import_module(f"oracle.dialects.{name}").for_week(week)
    return dialect


def week_problem(name: str | None, week: int) -> str | None:
    """Why the dialect has no such week, if it has none. With no name, any dialect will do."""
    if week not in range(1, LAST_WEEK + 1):
        return f"the week is a number from 1 to {LAST_WEEK}, not {week!r}"
    if name is None or week <= get_dialect(name).last_week:
        return None
    return f"the {name} dialect has weeks 1-{DEFAULT_WEEK}: week {week} needs the bracket dialect"


def dialect_for(week: int | None) -> str:
    """The dialect that is meant where only a week is named: the first that has it."""
    return next((name for name in DIALECT_NAMES if not week_problem(name, week or 1)), DIALECT_NAMES[0])
