"""Every child process starts here, and none outlives its owner."""

from fuzz.process.backends import system
from fuzz.process.command import Finished, Limits, describe_exit, run
from fuzz.process.command_line import anchored, join_command, split_command
from fuzz.process.sandbox import Sandbox
from fuzz.process.scope import full_disk, require_scratch_space, scratch_dir, scratch_root
from fuzz.process.worker import Worker, WorkerLost, notify, wait

__all__ = [
    "Finished",
    "Limits",
    "Sandbox",
    "Worker",
    "WorkerLost",
    "anchored",
    "describe_exit",
    "full_disk",
    "join_command",
    "notify",
    "require_scratch_space",
    "run",
    "scratch_dir",
    "scratch_root",
    "split_command",
    "system",
    "wait",
]
