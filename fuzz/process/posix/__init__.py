"""The back end for Linux and macOS."""

from fuzz.process.posix.child import CONFINER, Child, WorkerProcess, has_news, line_to_owner, wait_for_lines
from fuzz.process.posix.conventions import (
    CANNOT_START,
    LONGEST_COMMAND,
    TRAPS,
    clean_variables,
    describe_death,
    find_program,
    is_closed_pipe,
    is_program,
    quote,
    shell,
    split,
    why_file_cannot_start,
)
from fuzz.process.posix.machine import (
    CAN_FORK,
    has_address_limit,
    lock,
    obstacle_to_building,
    remove_stubborn,
    start_janitor,
)

__all__ = [
    "CANNOT_START",
    "CAN_FORK",
    "CONFINER",
    "LONGEST_COMMAND",
    "TRAPS",
    "Child",
    "WorkerProcess",
    "clean_variables",
    "describe_death",
    "find_program",
    "has_address_limit",
    "has_news",
    "is_closed_pipe",
    "is_program",
    "line_to_owner",
    "lock",
    "obstacle_to_building",
    "quote",
    "remove_stubborn",
    "shell",
    "split",
    "start_janitor",
    "wait_for_lines",
    "why_file_cannot_start",
]
