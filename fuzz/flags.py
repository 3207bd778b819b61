"""Flags that were saved with a run, against those of the command that goes on with it."""

from collections.abc import Mapping
from typing import Any


def first_change(saved: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    """The first flag that is asked for otherwise than it was saved, spelled as it was then."""
    for name, value in asked.items():
        was, flag = saved[name], "--" + name.replace("_", "-")
        if isinstance(was, tuple) and sorted(was) != sorted(value):
            return f"{flag} {','.join(was)}" if was else f"no {flag}"
        if not isinstance(was, tuple) and was != value:
            return f"no {flag}" if was is None or was is False else flag if was is True else f"{flag} {was}"
    return None
