"""The ways to change the built-in compiler from outside."""

from collections.abc import Callable, MutableMapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from oracle.dialect import Dialect

# The function that a patch replaces.
Original = Callable[..., Any]


class Site:
    """A dialect being adapted. Closing `undo` takes back every patch, last first."""

    def __init__(self, dialect: Dialect, undo: ExitStack) -> None:
        self.dialect = dialect
        self._undo = undo

    def change(self, **fields: Any) -> None:
        self.dialect = replace(self.dialect, **fields)

    def change_row(self, table: str, key: object, row: object) -> None:
        """Replace a row in one of the dialect's tables."""
        self.change(**{table: {**getattr(self.dialect, table), key: row}})

    def drop_rule(self, name: str) -> None:
        self.dialect = self.dialect.without(name)

    def set(self, owner: object, name: str, value: object) -> None:
        """Replace an attribute that a module or a class defines itself."""
        self._undo.callback(setattr, owner, name, vars(owner)[name])
        setattr(owner, name, value)

    def set_row(self, table: MutableMapping[str, Any], key: str, row: object) -> None:
        """Replace or add a row in a table that a module holds."""
        if key in table:
            self._undo.callback(table.__setitem__, key, table[key])
        else:
            self._undo.callback(table.__delitem__, key)
        table[key] = row

    def around(self, owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
        """Decorates a stand-in for a function or method. It gets the original first, so patches stack."""

        def install(stand_in: Callable[..., Any]) -> None:
            original = getattr(owner, name)
            self.set(owner, name, lambda *args, **options: stand_in(original, *args, **options))

        return install
