"""What a compiler can be asked to do. `run` stands for either dialect's verdict command."""

from typing import Literal, get_args

Command = Literal["run", "render", "simplify"]
COMMANDS: tuple[Command, ...] = get_args(Command)
