"""Where progress is shown: a terminal that can be redrawn, or a pipe."""

from typing import TextIO

from rich.console import Console
from rich.text import Text

from fuzz.text import spelled_out


class Screen:
    """A stream for progress. `is_live` says whether it can be redrawn."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self.console = Console(file=out, highlight=False)
        self.is_live = out.isatty() and self.console.is_terminal and not self.console.is_dumb_terminal

    def say(self, text: str) -> None:
        """Lines that stay, above whatever is being redrawn."""
        text = spelled_out(text)
        if self.is_live:
            self.console.print(Text(text), soft_wrap=True)
        else:
            print(text, file=self._out, flush=True)
