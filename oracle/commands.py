"""The kinds of answer that a compiler gives. `run` stands for either dialect's verdict command."""

from typing import Literal

Command = Literal["run", "render", "simplify"]
